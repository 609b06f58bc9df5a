"""Which of the fields that searches read are absent from the corpus, and which hold timestamps."""

from collections.abc import Sequence
from datetime import datetime
from fnmatch import filter as filter_names
from functools import cache
from typing import Any

from gate.engines.opensearch import coverage
from gate.engines.opensearch.clause_reader import ClauseReader
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.preparing import Preparer
from gate.engines.opensearch.warnings import is_mapped
from gate.engines.timestamps import find_end_date
from gate.model.field_usage import FieldUsage, compute_clause_digests
from gate.model.search import Search

_DATE_TYPES = ("date", "date_nanos", "date_range")
_TIME_TYPES = (*_DATE_TYPES, "long")
_TYPES_WITH_KEYS = ("rank_features", "flattened")


def describe_field_usage(
    searches: Sequence[Search], client: IndexClient, preparer: Preparer, definition: Definition | None
) -> FieldUsage:
    mapped_fields = frozenset(client.field_types)
    reader = ClauseReader(definition, mapped_fields)
    clauses_by_search = [reader.read_clauses(preparer.body(search)) for search in searches]
    fields_by_search = [{field for clause in clauses for field in clause.fields} for clauses in clauses_by_search]
    read_fields = set[str]().union(*fields_by_search)

    undeclared_fields = {
        field
        for field in read_fields
        if definition and not is_mapped(field, client.field_types) and _is_dynamic(field, definition.mappings)
    }
    # A key that only some searches read comes from the query, and the corpus need not have every such key.
    for field in read_fields.intersection(*fields_by_search) - mapped_fields:
        if client.has_type(field.partition(".")[0], _TYPES_WITH_KEYS) and not coverage.count_key(client, field):
            undeclared_fields.add(field)
    empty_fields = coverage.empty_fields(client, read_fields)
    absent_fields = empty_fields | undeclared_fields
    time_fields = {field for field in read_fields - absent_fields if client.has_type(field, _TIME_TYPES)}

    tracked_fields = absent_fields | time_fields

    @cache
    def select_tracked(patterns: frozenset[str]) -> frozenset[str]:
        matches = (field for pattern in patterns if "*" in pattern for field in filter_names(absent_fields, pattern))
        return patterns.intersection(tracked_fields).union(matches)

    serialized = [
        [clause.serialize(fields, search.index.now) for clause in clauses if (fields := select_tracked(clause.fields))]
        for search, clauses in zip(searches, clauses_by_search, strict=True)
    ]
    return FieldUsage(
        sorted(read_fields | absent_fields),
        sorted(absent_fields),
        sorted(undeclared_fields),
        sorted(time_fields),
        compute_clause_digests(serialized, tracked_fields),
        sorted(empty_fields),
    )


def find_field_end_date(client: IndexClient, field: str, today: datetime) -> datetime | None:
    if not client.has_type(field, _TIME_TYPES):
        return None
    is_date = client.has_type(field, _DATE_TYPES)

    def count_range(start: int, end: int) -> int:
        # `date_nanos` rejects a bound after the year 2262.
        bounds = {"gte": start, "lt": min(end, 9 * 10**12)} | ({"format": "epoch_millis"} if is_date else {})
        return client.count(coverage.wrap_nested(client, field, {"range": {field: bounds}}))

    return find_end_date(count_range, today, is_date=is_date)


def _is_dynamic(field: str, mapping: dict[str, Any]) -> bool:
    """Return whether the engine would map `field` if a document had it. An object inherits its parent's `dynamic`."""
    dynamic = mapping.get("dynamic", True)
    for name in field.split("."):
        mapping = mapping.get("properties", {}).get(name, {})
        if str(mapping.get("enabled")).lower() == "false":
            return False
        dynamic = mapping.get("dynamic", dynamic)
    return str(dynamic).lower() not in ("false", "strict")
