"""Search bodies."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from gate.engines.opensearch.request import Request
from gate.errors import InputError
from gate.model.section import one_or_many
from gate.repo.structured import entries, to_json
from gate.safe_text import quoted

Body = dict[str, Any]

DECAY_FUNCTIONS = ("gauss", "exp", "linear")
_DEFAULT_SIZE = 10
_PARTS_THAT_RANK = ("query", "post_filter", "rescore", "knn", "retriever")
_CLAUSES_KEYED_BY_FIELD = re.compile(
    "match(_phrase|_phrase_prefix|_bool_prefix)?|(span_)?term|terms(_set)?|range|prefix|wildcard|regexp|fuzzy|"
    "intervals|gauss|exp|linear|knn|neural(_sparse)?|text_expansion"
)
_CLAUSE_OPTIONS = ("boost", "_name", "multi_value_mode")
_NO_CLAUSES_INSIDE = ("params", "inner_hits", "match_criteria", "doc", "document", "documents")
_APPROXIMATE_CLAUSE = re.compile(rb'(?<!\\)"(knn|neural|semantic)"\s*:')
_SECTION_TAG, _VALUE_TAG = r"\{\{[#^/!].*?\}\}", r"\{\{#toJson\}\}.*?\{\{/toJson\}\}|\{\{\{.*?\}\}\}|\{\{\s*\w.*?\}\}"
_FIELD_IN_SCRIPT = re.compile(
    r"""(?:\bdoc|_source|_fields)(?:\[\s*|\.get\(\s*)['"]([^'"]+)|\b(?:doc|_source)\.(\w+)\b(?!\()|"""
    r"""(?:\bfield|\$)\(['"]([^'"]+)|(?:Similarity|dotProduct|l[12]norm|hamming)\([^,()]+,\s*['"]([^'"]+)"""
)
_NO_PART_IN_RANKING = (
    *("aggs", "aggregations", "highlight", "suggest", "_source", "fields", "docvalue_fields", "script_fields"),
    *("stored_fields", "stats"),
)
_UNKNOWN_VALUE = "918273645"  # valid JSON both inside a string and outside


def is_template(body: Body) -> bool:
    """Whether it is a search template with its parameters, which the engine has yet to render."""
    return "source" in body or "id" in body


def first_page(body: Body, depth: int) -> Body:
    """The body as production sends it, so that what production would be refused is refused here."""
    if str(body.get("from", 0)) != "0":
        raise InputError('"from" skips the first hits, and the gate measures the first page. Set it to 0.')
    request = Request(body)
    if any(request.values("search_after")):
        raise InputError('"search_after" skips the first hits, and the gate measures the first page. Remove it.')
    for limit in ("terminate_after", "timeout"):
        # At the top level, the reply says whether the limit was reached. A retriever that wraps others does not.
        if kind := request.retriever_with(limit):
            raise InputError(
                f'"{limit}" in the {quoted(kind)} retriever can end the search early, '
                "and a part of a ranking is never scored. Remove it."
            )
    if "pit" in body:
        raise InputError('"pit" searches a snapshot of some other index. Remove it.')
    size = str(body.get("size", max(depth, _DEFAULT_SIZE)))
    if not size.isdecimal() or len(size) > 9:
        raise InputError('"size" is not a whole number. Write one, such as 10.')
    if int(size) < depth:
        raise InputError(
            f'"size" is {size}, and the metrics and rules look at {depth} hits. '
            f"Raise or remove it, or use cut-offs of at most {size} in rankgate.yml."
        )
    return body | {"size": int(size)}


def deepened(request: bytes, depth: int) -> bytes:
    """No deeper than its retriever's window. A template that sets no size gets one when it is rendered."""
    body = orjson.loads(request)
    if is_template(body):
        return request
    if (window := Request(body).window) is not None:
        depth = min(depth, max(window, body.get("size", 0)))
    return to_json(body | {"size": depth})


def is_hybrid(request: bytes) -> bool:
    """Whether a rendered body has OpenSearch's `hybrid` query."""
    return b'"hybrid"' in request and any(
        key == "hybrid" and isinstance(value, dict) and "queries" in value
        for key, value in clauses(orjson.loads(request))
    )


def is_pipeline_hybrid(request: bytes) -> bool:
    """Return whether a `hybrid` query leaves the combining of scores to a search pipeline's phase results processor.

    With `fusion` (OpenSearch 3.10), the query combines them itself, and the engine rejects one that it cannot combine.
    """
    return b'"hybrid"' in request and any(
        key == "hybrid" and isinstance(value, dict) and "queries" in value and "fusion" not in value
        for key, value in clauses(orjson.loads(request))
    )


def remove_query_logging(body: Body) -> None:
    """Delete `ext.ubi`, which makes the UBI plugin log the search as a user's. It has no effect on the ranking."""
    extensions = body.get("ext")
    if isinstance(extensions, dict) and "ubi" in extensions:
        del extensions["ubi"]
        if not extensions:
            del body["ext"]


def is_approximate(request: bytes) -> bool:
    source = orjson.loads(request).get("source")
    return bool(_APPROXIMATE_CLAUSE.search(source.encode() if isinstance(source, str) else request))


def searched_fields(request: bytes) -> set[str]:
    body = orjson.loads(request)
    if is_template(body):
        return {field for field in fields_of(_outline(body.get("source"))) if _UNKNOWN_VALUE not in field}
    return fields_of(body)


def _outline(source: Any) -> Body:
    """A template's body with every section kept, as far as that can be had without the engine."""
    text = source if isinstance(source, str) else to_json(source).decode()
    with suppress(orjson.JSONDecodeError):
        if isinstance(body := orjson.loads(re.sub(_SECTION_TAG, "", re.sub(_VALUE_TAG, _UNKNOWN_VALUE, text))), dict):
            return body
    return {}


def fields_of(body: Body) -> set[str]:
    fields: set[str] = set()
    for key, value in clauses(body):
        if is_keyed_by_field(key, value):
            fields.update(name for name in value if name not in _CLAUSE_OPTIONS)
        elif key in ("fields", "query_fields") and isinstance(value, list):
            fields.update(name.partition("^")[0] for name in value if isinstance(name, str))
        elif key in ("field", "default_field") and isinstance(value, str):
            fields.add(value)
    return fields


def fields_read(body: Body) -> set[str]:
    """The mapped fields that it searches, sorts by or collapses on."""
    fields, request = fields_of(body), Request(body)
    for order in (order for sort in request.values("sort") for order in one_or_many(sort)):
        fields.update(order if isinstance(order, dict) else [str(order)])
        if isinstance(order, dict):
            fields.update(order.get("_geo_distance", ()))
    fields.update(str(collapse.get("field")) for collapse in request.values("collapse") if isinstance(collapse, dict))
    return fields - fields_defined(body).keys()


def fields_defined(body: Body) -> dict[str, Any]:
    """Those that a request or a mapping computes at search time."""
    parts = (body.get(part) for part in ("runtime_mappings", "runtime", "derived"))
    return {name: field for part in parts if isinstance(part, dict) for name, field in part.items()}


def fields_in_scripts(value: Any) -> Iterator[str]:
    for key, source in entries(value):
        if key in ("script", "source") and isinstance(source, str):
            yield from ("".join(groups) for groups in _FIELD_IN_SCRIPT.findall(source))


def ranking_parts(body: Body) -> Body:
    """Without what only shapes the reply."""
    return {key: value for key, value in body.items() if key not in _NO_PART_IN_RANKING}


def objects(value: Any) -> Iterator[Body]:
    """Every object that can hold a clause, outermost first. The caller may edit each as it gets it."""
    if isinstance(value, list):
        for child in value:
            yield from objects(child)
    elif isinstance(value, dict):
        yield value
        for key, child in value.items():
            if key not in _NO_CLAUSES_INSIDE and key not in _NO_PART_IN_RANKING:
                yield from objects(child)


def clauses(body: Body) -> Iterator[tuple[str, Any]]:
    """Every key and value that decides the ranking, down to where the keys are names of fields."""
    return _clauses({part: body[part] for part in _PARTS_THAT_RANK if part in body})


def _clauses(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for child in value:
            yield from _clauses(child)
    elif isinstance(value, dict):
        for key, child in value.items():
            yield key, child
            if is_keyed_by_field(key, child):
                if key in ("knn", "neural"):
                    yield from _clauses([part.get("filter") for part in child.values() if isinstance(part, dict)])
            elif key not in _NO_CLAUSES_INSIDE:
                yield from _clauses(child)


def is_keyed_by_field(key: str, value: Any) -> bool:
    if not isinstance(value, dict) or not _CLAUSES_KEYED_BY_FIELD.fullmatch(key):
        return False
    # Elasticsearch's `knn` and its `linear` retriever share their names with clauses that are.
    return not (key in ("knn", "linear") and value.keys() & {"field", "fields", "retrievers"})
