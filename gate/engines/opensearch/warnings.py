"""What the engine accepts in silence, and a team should hear about."""

import re
from collections.abc import Iterable
from fnmatch import filter as matching

import orjson

from gate.engines.opensearch.client import FieldTypes
from gate.engines.opensearch.dsl import Body, fields_defined, fields_of, is_pipeline_hybrid
from gate.errors import suggestion
from gate.model.result import Finding
from gate.model.search import Search
from gate.safe_text import quoted

_HOLDS_ANY_KEY = {"flattened", "flat_object", "rank_features", "sparse_vector"}


def unmapped_fields(searches: Iterable[tuple[Search, Body]], types: FieldTypes) -> dict[str, Search]:
    """Each with the first search that reads it."""
    found: dict[str, Search] = {}
    checked: set[str] = set()
    for search, body in searches:
        fields = fields_of(body) - checked - fields_defined(body).keys()
        checked |= fields
        found |= {field: search for field in sorted(fields) if not is_mapped(field, types)}
    return found


def unmapped_warning(field: str, search: Search, types: FieldTypes) -> Finding:
    hint = suggestion(field, (name for name in types if not name.startswith("_")))
    problem = f"it searches the field {quoted(field)}, which the mapping lacks, so that matches nothing."
    return Finding.warning("unmapped_field", f"{search.origin}: {problem} {hint}".strip())


def per_shard_warnings(searches: Iterable[tuple[Search, Body]]) -> list[Finding]:
    for search, body in searches:
        if (shards := search.index.engine.shards) > 1 and is_pipeline_hybrid(orjson.dumps(body)):
            problem = (
                f"a hybrid query cannot use dfs_query_then_fetch, so each of the {shards} shards scores by its own "
                "term statistics. On a small corpus those differ widely. Set engine.shards to 1 to avoid that."
            )
            return [Finding.warning("per_shard_statistics", f"{search.origin}: {problem}")]
    return []


def is_mapped(field: str, types: FieldTypes) -> bool:
    if field in types or field.startswith("_") or ("*" in field and matching(types, field)):
        return True
    parents = (field[: dot.start()] for dot in re.finditer(r"\.", field))
    return any(_HOLDS_ANY_KEY.intersection(types.get(parent, ())) for parent in parents)
