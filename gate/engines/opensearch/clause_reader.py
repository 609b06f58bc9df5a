"""Splits a search body into the clauses that read fields."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from gate.engines.opensearch import dsl
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.pinning import may_vary
from gate.engines.opensearch.setup import SCRIPTS, SEARCH_PIPELINES, references
from gate.model.field_usage import Clause
from gate.model.section import one_or_many
from gate.repo.structured import entries

# Options that scale the score of every clause inside their object.
_QUERY_WEIGHTS = frozenset({"boost", "negative_boost", "rescore_query_weight", "weight"})
# Options that scale a function_score's functions, and not its query.
_FUNCTION_WEIGHTS = ("boost_mode", "score_mode", "max_boost")
_NEGATIONS = ("must_not", "negative")
_FIELD_KEYS = frozenset({"field", "default_field"})
_SKIPPED_KEYS = ("params", "inner_hits", "runtime_mappings", "derived", "ext", "doc", "document", "documents")
_GEO_CLAUSES = ("_geo_distance", "geo_distance", "geo_bounding_box", "geo_polygon", "geo_shape")
_OPTIONS_BESIDE_A_FIELD = frozenset(
    {"boost", "_name", "multi_value_mode", "order", "unit", "mode", "distance", "distance_type", "type"}
    | {"ignore_unmapped", "validation_method", "nested"}
)
_QUERY_STRING_CLAUSE = re.compile(
    r'"[^"]*"|[+-]?(?:_exists_:(?P<existing>[\w@.]+)|(?P<field>[\w@][\w.@-]*):\s*(?:[\[{][^\]}]*.|\([^)]*\)|"[^"]*"|[^\s()^]+))'
    r"(?P<boost>\^[\d.]+)?"
)
_FIELD_FROM_PARAMETER = re.compile(r"""doc(?:\[|\.get\()\s*params(?:\.(\w+)|\[['"](\w+))""")


class BodyClause(NamedTuple):
    fields: frozenset[str]  # may hold wildcards
    value: Any
    weights: tuple[Any, ...]  # of the enclosing clauses

    def serialize(self, fields: frozenset[str], now: datetime | None) -> Clause:
        """Stored scripts, pipelines and alias filters may still have date math, so the text then includes `now`."""
        text = orjson.dumps([self.value, self.weights], option=orjson.OPT_SORT_KEYS)
        return Clause(fields, f"{text.decode()} {now if may_vary(text) else ''}")


class ClauseReader:
    def __init__(self, definition: Definition | None, mapped_fields: frozenset[str]) -> None:
        self._mapped_fields = mapped_fields
        self._scripts = definition.scripts if definition else {}
        self._alias_filter = definition.alias_filter if definition else None
        self._default_pipeline = definition.settings.get("search.default_pipeline") if definition else None
        resources = definition.resources if definition else ()
        self._pipelines = {resource.name: resource.body for resource in resources if resource.api == SEARCH_PIPELINES}
        self._computed_fields = dsl.fields_defined(definition.mappings) if definition else {}

    def read_clauses(self, body: dsl.Body) -> list[BodyClause]:
        """Return the clauses of `body`, of its search pipeline's filters and of the alias filter."""
        parts = dsl.ranking_parts(body)
        pipeline = parts.pop("search_pipeline", self._default_pipeline)
        pipeline = self._pipelines.get(pipeline) if isinstance(pipeline, str) else pipeline
        pipeline_filters = [value for key, value in entries(pipeline) if key == "filter_query"] if pipeline else []
        clauses = list(self._walk([parts, *pipeline_filters, self._alias_filter], ()))
        if computed_fields := self._computed_fields | dsl.fields_defined(body):
            return [self._expand_computed_fields(clause, computed_fields) for clause in clauses]
        return clauses

    def _expand_computed_fields(self, clause: BodyClause, computed_fields: dict[str, Any]) -> BodyClause:
        """Replace each runtime or derived field that has a script by the fields that the script reads."""
        # A composite field's name is the first segment of its subfields' names.
        names = sorted(name for name in clause.fields if computed_fields.keys() & {name, name.partition(".")[0]})
        definitions = [computed_fields.get(name) or computed_fields.get(name.partition(".")[0]) for name in names]
        inputs = {field for inner in self._walk(definitions, ()) for field in inner.fields}
        return BodyClause(clause.fields.difference(names) | inputs, [clause.value, *definitions], clause.weights)

    def _walk(self, value: Any, weights: tuple[Any, ...]) -> Iterator[BodyClause]:
        if isinstance(value, list):
            for child in value:
                yield from self._walk(child, weights)
        elif isinstance(value, dict):
            if own_weights := sorted(_QUERY_WEIGHTS.intersection(value)):
                weights = (*weights, *((key, value[key]) for key in own_weights))
            for key, child in value.items():
                if key in _FIELD_KEYS and isinstance(child, str):
                    yield BodyClause(frozenset([child]), value, weights)
                elif key.endswith("script"):
                    yield self._read_script(child, weights)
                elif key in ("sort", "fields", "query_fields"):
                    yield from self._read_field_list(key, child, weights)
                elif isinstance(child, dict | list) and key not in _SKIPPED_KEYS:
                    yield from self._read_object(key, child, weights)

    def _read_object(self, key: str, value: Any, weights: tuple[Any, ...]) -> Iterator[BodyClause]:
        if dsl.is_keyed_by_field(key, value) or (key in _GEO_CLAUSES and isinstance(value, dict)):
            yield BodyClause(frozenset(value.keys() - _OPTIONS_BESIDE_A_FIELD), {key: value}, weights)
            if key in ("knn", "neural"):
                yield from self._walk(
                    [part.get("filter") for part in value.values() if isinstance(part, dict)], weights
                )
        elif key == "function_score" and isinstance(value, dict):
            yield from self._read_function_score(value, weights)
        else:
            if key == "query_string" and isinstance(value, dict):
                yield from self._read_query_string(value, weights)
            yield from self._walk(value, (*weights, key) if key in _NEGATIONS else weights)

    def _read_function_score(self, options: dsl.Body, weights: tuple[Any, ...]) -> Iterator[BodyClause]:
        """A function is one clause with its filter and weight, since the three multiply."""
        if "boost" in options:
            weights = (*weights, ("boost", options["boost"]))
        yield from self._walk(options.get("query"), weights)
        weights = (*weights, *(options.get(key) for key in _FUNCTION_WEIGHTS))
        excluded_keys = ("query", "functions", "boost", "min_score", "_name", *_FUNCTION_WEIGHTS)
        inline_function = {key: value for key, value in options.items() if key not in excluded_keys}
        for function in [*one_or_many(options.get("functions", [])), inline_function]:
            if parts := list(self._walk(function, ())):
                fields = frozenset(field for part in parts for field in part.fields)
                yield BodyClause(fields, [function, [part.value for part in parts]], weights)

    def _read_field_list(self, key: str, field_list: Any, weights: tuple[Any, ...]) -> Iterator[BodyClause]:
        """Each entry of `fields` or `sort` is a clause of its own."""
        for entry in one_or_many(field_list):
            if isinstance(entry, str):
                yield BodyClause(frozenset([entry.partition("^")[0]]), entry, weights)
            elif isinstance(entry, dict) and key == "sort":
                fields = {*entry, *(field for part in self._walk(entry, ()) for field in part.fields)}
                yield BodyClause(frozenset(fields), entry, weights)

    def _read_script(self, script: Any, weights: tuple[Any, ...]) -> BodyClause:
        inline = {"script": script}
        sources = [inline, *(self._scripts.get(name) for name in references(inline, SCRIPTS))]
        fields = set(dsl.fields_in_scripts(sources))
        parameters = script.get("params") if isinstance(script, dict) else None
        if isinstance(parameters, dict):
            code = " ".join(source for key, source in entries(sources) if key == "source" and isinstance(source, str))
            names = ("".join(groups) for groups in _FIELD_FROM_PARAMETER.findall(code))
            fields.update(parameters[name] for name in names if isinstance(parameters.get(name), str))
        return BodyClause(frozenset(fields), sources, weights)

    def _read_query_string(self, options: dsl.Body, weights: tuple[Any, ...]) -> Iterator[BodyClause]:
        """An unmapped name counts only with a boost. Without one it may be a user's text, as in `re: zero`."""
        for match in _QUERY_STRING_CLAUSE.finditer(str(options.get("query", ""))):
            field = match["existing"] or match["field"]
            if field and (field in self._mapped_fields or match["boost"]):
                yield BodyClause(frozenset([field]), match[0], (*weights, options.get("boost")))
