"""Whether a ranking may be cached: only if all that makes it is known to give the same answer each time."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.dsl import Body, is_keyed_by_field, ranking_parts
from gate.engines.opensearch.setup import INGEST_PIPELINES, INGEST_SETTINGS, SEARCH_PIPELINES, references
from gate.model.section import one_or_many
from gate.repo.structured import entries, to_json


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These hold only fields, values and options. By the time that they are sent, their date math is pinned.
_LEAVES = _words(
    "match match_phrase match_phrase_prefix match_bool_prefix multi_match combined_fields query_string "
    "simple_query_string term range prefix wildcard regexp fuzzy exists ids match_all match_none span_term parent_id "
    "rank_feature distance_feature geo_distance geo_bounding_box geo_polygon field_value_factor gauss exp linear "
    "inner_hits collapse _geo_distance normalization-processor score-ranker-processor oversample truncate_hits"
)
# These hold other clauses.
_BRANCHES = _words(
    "query post_filter rescore rescore_query bool must should filter must_not dis_max queries boosting positive "
    "negative constant_score function_score functions script_score nested has_child has_parent hybrid pinned organic "
    "span_near span_or span_not span_first span_multi span_containing span_within field_masking_span clauses include "
    "exclude big little more_like_this all_of any_of retriever retrievers standard rrf rescorer _script "
    "request_processors response_processors phase_results_processors filter_query"
)
# These hold clauses or options under the names of fields.
_BRANCHES_BY_FIELD = _words("sort terms_set intervals runtime_mappings derived")
_INGEST_PROCESSORS = _words(
    "append bytes convert copy csv date dissect dot_expander drop fail fingerprint foreach grok gsub html_strip join "
    "json kv lowercase pipeline remove remove_by_pattern rename script set sort split trim uppercase urldecode"
)
_FIELD_TYPES = _words(
    "text match_only_text search_as_you_type keyword constant_keyword wildcard icu_collation_keyword completion "
    "token_count long integer short byte double float half_float scaled_float unsigned_long boolean binary date "
    "date_nanos ip version integer_range long_range float_range double_range date_range ip_range geo_point geo_shape "
    "object nested flattened flat_object join alias rank_feature rank_features sparse_vector percolator "
    # Only a knn clause searches these approximately.
    "knn_vector dense_vector"
)
_SCRIPT_CALLS = _words(
    "if for while return catch abs ceil floor round rint exp expm1 log log10 log1p ln logn pow sqrt cbrt min max "
    "signum sin cos tan tanh atan atan2 saturation sigmoid randomScore cosineSimilarity dotProduct l1norm l2norm "
    "hamming decayNumericLinear decayNumericExp decayNumericGauss decayGeoLinear decayGeoExp decayGeoGauss "
    "decayDateLinear decayDateExp decayDateGauss arcDistance planeDistance termFreq totalTermFreq sumTotalTermFreq "
    "emit field $ "
    "get getOrDefault getValue size length isEmpty contains containsKey indexOf equals equalsIgnoreCase compareTo "
    "startsWith endsWith substring replace trim toLowerCase toUpperCase splitOnToken toString join add addAll put "
    "remove ArrayList HashMap parseInt parseLong parseDouble parseFloat valueOf intValue longValue floatValue "
    "doubleValue parse toInstant toEpochMilli toEpochSecond getMillis getYear ofEpochMilli between isBefore isAfter"
)
# A call or a method reference. `new Date(` with a number is what pinning leaves.
_CALL = re.compile(r"(?<![\w$])(?!Date\(\d)([\w$]+)\s*\(|::\s*(\w+)")
# Painless reads `Calendar.instance` as a call of getInstance.
_CLASS = re.compile(r"(?<![\w.'\"])([A-Z]\w*)\s*\.")
_SCRIPT_CLASSES = _words("Math String Integer Long Float Double Boolean Instant ZonedDateTime Duration ChronoUnit")


class Repeatability:
    def __init__(self, definition: Definition | None, field_types: Mapping[str, Mapping[str, Any]]) -> None:
        """An existing index has no definition, and its documents can change at any time."""
        self._scripts = definition.scripts if definition else {}
        resources = definition.resources if definition else []
        self._pipelines = {(item.api, item.name): item.body for item in resources}
        self._is_index_known = definition is not None and self._is_known_index(definition, field_types)

    def holds_for(self, body: Body) -> bool:
        """`body` is pinned."""
        return self._is_index_known and self._is_known(ranking_parts(body))

    def _is_known_index(self, definition: Definition, field_types: Mapping[str, Mapping[str, Any]]) -> bool:
        settings = definition.settings
        types = {kind for field, kinds in field_types.items() if not field.startswith("_") for kind in kinds}
        scripts = [value for key, value in entries(definition.mappings) if key == "script" and _is_script(value)]
        scripts += (value for name, value in settings.items() if name.endswith("script.source"))
        return (
            not definition.node_requests  # what they leave on the node is unknown, and no saved index holds it
            and not definition.has_semantic_text
            and types <= _FIELD_TYPES
            and all(map(self._is_known_script, scripts))
            and self._is_known(definition.alias_filter)
            and self._is_known_entry("search_pipeline", settings.get("search.default_pipeline", "_none"))
            and all(self._is_known_ingest(str(settings.get(name) or "_none"), ()) for name in INGEST_SETTINGS)
        )

    def _is_known(self, value: Any) -> bool:
        if isinstance(value, dict):
            return all(self._is_known_entry(key, child) for key, child in value.items())
        return not isinstance(value, list) or all(map(self._is_known, value))

    def _is_known_entry(self, key: str, value: Any) -> bool:
        if key == "linear" and not is_keyed_by_field(key, value):  # the retriever, and not the decay
            return self._is_known(value)
        if key in _LEAVES:
            return True
        if key in _BRANCHES:
            return self._is_known(value)
        if key.endswith("script"):
            return self._is_known_script(value)
        if key == "search_pipeline":
            pipeline = self._pipelines.get((SEARCH_PIPELINES, value)) if isinstance(value, str) else value
            return value == "_none" or (pipeline is not None and self._is_known(pipeline))
        if key in _BRANCHES_BY_FIELD:
            return all(self._is_known(list(item.values())) for item in one_or_many(value) if isinstance(item, dict))
        if isinstance(value, dict):
            if key == "random_score":
                return "seed" in value
            # An object in a terms clause is a lookup in some index.
            return key == "terms" and not any(isinstance(terms, dict) for terms in value.values())
        return not any(isinstance(item, dict) for item in one_or_many(value))  # a plain option

    def _is_known_script(self, script: Any) -> bool:
        match script:
            case str(source):
                return _calls_only_known(source)
            case {"script": inner}:
                return self._is_known_script(inner)
            case {"id": str(name)}:
                stored = self._scripts.get(name, {}).get("script")
                return not (isinstance(stored, dict) and "id" in stored) and self._is_known_script(stored)
            case {"source": str(source)}:
                return script.get("lang", "painless") in ("painless", "expression", "knn") and _calls_only_known(source)
        return False

    def _is_known_ingest(self, name: str, callers: tuple[str, ...]) -> bool:
        if name == "_none":
            return True
        if name in callers or (pipeline := self._pipelines.get((INGEST_PIPELINES, name))) is None:
            return False
        steps = [
            step
            for key, value in entries(pipeline)
            if key in ("processors", "processor", "on_failure")
            for step in one_or_many(value)
        ]
        return (
            all(isinstance(step, dict) and step.keys() <= _INGEST_PROCESSORS for step in steps)
            and not re.search(rb"_ingest(?!\._value)", to_json(pipeline))
            and all(self._is_known_script(value) for key, value in entries(pipeline) if key in ("script", "if"))
            and all(self._is_known_ingest(inner, (*callers, name)) for inner in references(pipeline, INGEST_PIPELINES))
        )


def _is_script(value: Any) -> bool:
    """As against the mapping of a field whose name is "script"."""
    return isinstance(value, str) or (isinstance(value, dict) and bool(value.keys() & {"source", "id"}))


@lru_cache(maxsize=256)
def _calls_only_known(source: str) -> bool:
    calls = {called or referred for called, referred in _CALL.findall(source)}
    return calls <= _SCRIPT_CALLS and set(_CLASS.findall(source)) <= _SCRIPT_CLASSES
