"""Which of the fields that searches read are absent from the corpus, and which hold timestamps."""

from collections.abc import Sequence
from datetime import UTC, datetime

from gate.engines.solr.fields import Fields
from gate.engines.solr.layout import by_name
from gate.engines.solr.omissions import has_external_file
from gate.engines.solr.searching import CoreSearcher
from gate.engines.solr.syntax import Params
from gate.engines.timestamps import find_end_date
from gate.model.field_usage import FieldUsage, compute_clause_digests
from gate.model.search import IndexSpec

_DATE_CLASSES = ("DatePointField", "TrieDateField", "DateRangeField")
_TIME_CLASSES = (*_DATE_CLASSES, "LongPointField", "TrieLongField")


def describe_field_usage(requests: Sequence[Params], fields: Fields, spec: IndexSpec) -> FieldUsage:
    """`requests` include the parameters that their handlers add."""
    schema = fields.schema
    clauses_by_search = [fields.read_clauses(request) for request in requests]
    read_fields = {field for clauses in set(clauses_by_search) for clause in clauses for field in clause.fields}
    external_fields = [] if spec.existing else fields.of_class(read_fields, "ExternalFileField")
    fields_without_file = {field for field in external_fields if not has_external_file(by_name(spec.files), field)}
    empty_fields = fields.empty(read_fields)
    absent_fields = empty_fields | fields_without_file
    time_fields = {
        field for field in read_fields - absent_fields if schema.class_of(schema.field(field)) in _TIME_CLASSES
    }
    return FieldUsage(
        sorted(read_fields),
        sorted(absent_fields),
        sorted(absent_fields - schema.fields.keys()),
        sorted(time_fields),
        compute_clause_digests(clauses_by_search, absent_fields | time_fields),
        sorted(empty_fields),
    )


def find_field_end_date(searcher: CoreSearcher, fields: Fields, field: str, today: datetime) -> datetime | None:
    field_class = fields.schema.class_of(fields.schema.field(field))
    if field_class not in _TIME_CLASSES:
        return None
    is_date = field_class in _DATE_CLASSES

    def format_bound(value: int) -> str:
        return f"{datetime.fromtimestamp(value / 1000, UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z" if is_date else str(value)

    def count_range(start: int, end: int) -> int:
        return int(searcher.look_up(f"{field}:[{format_bound(start)} TO {format_bound(end - 1)}]")["numFound"])

    return find_end_date(count_range, today, is_date=is_date)
