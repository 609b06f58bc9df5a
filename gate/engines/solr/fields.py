"""The fields of a loaded index: which a search reads, which are empty, and which are random."""

import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from typing import Any

import orjson

from gate.engines.solr.parameters import first
from gate.engines.solr.reads import ReadClause, Reads, is_keyword
from gate.engines.solr.reranking import Reranker
from gate.engines.solr.schema import VECTOR_FIELD, Schema
from gate.engines.solr.searching import CoreSearcher
from gate.engines.solr.syntax import Params
from gate.errors import InputError
from gate.model.field_usage import Clause
from gate.model.search import fingerprint
from gate.repo.structured import entries

# Their values are not in the index under their own names.
_NOT_INDEXED = ("ExternalFileField", "RandomSortField")
# These have an existence query, `field:*`, and no open range.
_WITHOUT_RANGES = ("RankField", "LatLonPointSpatialField")
# For these, a count of 0 is sure to mean that no document has a value.
_COUNTABLE = re.compile(
    r"(Str|Text|SortableText|Bool|UUID|DenseVector|Trie\w+|(Int|Long|Float|Double|Date)Point|Rank|DateRange"
    r"|LatLonPointSpatial)Field|EnumFieldType"
)
_READS_CLOCK = re.compile(r"\bNOW\b|\bms\(\s*\)")
_MOST_FORMS = 1000


class Fields:
    def __init__(self, searcher: CoreSearcher) -> None:
        self._searcher, self._core = searcher, searcher.core
        self.features_of = cache(self._features_of)
        self.features_text = cache(self._features_text)
        self._get_models = cache(self._fetch_models)
        self._get_model_clauses = cache(self._read_model_clauses)
        self._clauses_by_form: dict[str, tuple[Clause, ...]] = {}

    @cached_property
    def schema(self) -> Schema:
        """First read after the load, which can add fields."""
        return self._core.schema()

    def read_by(self, in_effect: Params) -> frozenset[str]:
        return frozenset[str]().union(*(clause.fields for clause in self.read_clauses(in_effect)))

    def read_clauses(self, in_effect: Params) -> tuple[Clause, ...]:
        """Return the clauses of a request and of its LTR model that read fields of the schema."""
        # Most requests differ only in a plain text, which names no field.
        text = first(in_effect, "q")
        is_plain = re.fullmatch(r"\w[^{:]*", text) and first(in_effect, "defType") != "func"
        params = {**in_effect, "q": ["text"]} if is_plain else in_effect
        form = repr(params)
        if (clauses := self._clauses_by_form.get(form)) is None:
            found = Reads.of_request(params).clauses
            if model := Reranker.of(in_effect).model:
                found += self._get_model_clauses(model)
            clauses = tuple(self._resolve_clause(clause, first(params, "NOW")) for clause in found)
            if len(self._clauses_by_form) < _MOST_FORMS:
                self._clauses_by_form[form] = clauses
        return clauses

    def _resolve_clause(self, clause: ReadClause, now: str) -> Clause:
        searched = (name for name in clause.searched - {"_query_", "_val_"} if self.schema.field(name))
        fields = frozenset([*searched, *self.in_functions(clause.computed)])
        return Clause(fields, f"{clause.text} {now}" if _READS_CLOCK.search(clause.text) else clause.text)

    def in_functions(self, names: Iterable[str]) -> set[str]:
        """A function's other words, such as NOW and true, would match a catch-all field."""
        fields = ((name, self.schema.field(name)) for name in names)
        return {name for name, field in fields if field and not (field["name"] == "*" and is_keyword(name))}

    def _fetch_models(self) -> list[dict[str, Any]]:
        return list(self._core.send("GET", "/schema/model-store").body.get("models", ()))

    def _features_of(self, name: str) -> list[dict[str, Any]]:
        """A wrapper lists no features of its own, so all of its store's count."""
        features: list[dict[str, Any]] = []
        for model in self._get_models():
            if model["name"] == name:
                used = {feature["name"] for feature in model.get("features") or ()}
                stored = self._core.ask("GET", f"/schema/feature-store/{model['store']}")["features"]
                features += (feature for feature in stored if feature["name"] in used or not used)
        return features

    def _features_text(self, model: str) -> str:
        """All the text in its features' parameters."""
        params = [feature.get("params") or {} for feature in self.features_of(model)]
        return "\n".join(str(value) for _, value in entries(params) if not isinstance(value, dict))

    def _read_model_clauses(self, name: str) -> list[ReadClause]:
        """A feature's clauses include its weight in a linear model, or all parameters of any other model."""
        reads = Reads({})
        model_params = next((model.get("params") or {} for model in self._get_models() if model["name"] == name), {})
        for feature in self.features_of(name):
            params = feature.get("params") or {}
            weight = model_params["weights"].get(feature["name"]) if "weights" in model_params else model_params
            with reads.enclose(fingerprint([orjson.dumps(weight, option=orjson.OPT_SORT_KEYS)])):
                reads.add_query([params.get("q"), params.get("fq")])
                reads.add_clause(feature["class"], [str(params.get("field", "_val_"))])
        return reads.clauses

    @cached_property
    def random_names(self) -> re.Pattern[str] | None:
        """Finds the name of a RandomSortField, or the fixed part of it, in any text."""
        fields = (field for field in self.schema.all_fields() if self.schema.class_of(field) == "RandomSortField")
        parts = [re.escape(field["name"].strip("*")) for field in fields]
        return re.compile("|".join(parts)) if parts else None

    def of_class(self, names: Iterable[str], kind: str) -> list[str]:
        return sorted(name for name in names if self.schema.class_of(self.schema.field(name)) == kind)

    def empty(self, names: Iterable[str]) -> set[str]:
        if not self._searcher.look_up("*:*")["numFound"]:  # an existing index's /select can hide every document
            return set()
        countable = [name for name in names if _COUNTABLE.fullmatch(self.schema.class_of(self.schema.field(name)))]
        return {name for name, share in self.coverage(countable).items() if not share}

    def _has_no_vectors(self, name: str) -> bool:
        field = self.schema.field(name)
        anywhere = [1] * int(self.schema.type_of(field)["vectorDimension"])
        try:
            return not self._searcher.look_up(f"{{!knn f={name} topK=1}}{anywhere}")["numFound"]
        except InputError:  # it is only stored
            return False

    def coverage(self, names: Collection[str]) -> dict[str, float]:
        documents = self._searcher.look_up("*:*")["numFound"] or 1
        shares: dict[str, float] = {}
        for name in names:
            field = self.schema.field(name)
            is_searchable = field.get("indexed") or field.get("docValues") or self.schema.class_of(field) == "RankField"
            if field and (not is_searchable or self.schema.class_of(field) in _NOT_INDEXED):
                continue
            if self.schema.class_of(field) == VECTOR_FIELD:  # Solr cannot count them, but can find one
                shares |= {name: 0.0} if self._has_no_vectors(name) else {}
                continue
            try:
                any_value = "*" if self.schema.class_of(field) in _WITHOUT_RANGES else "[* TO *]"
                shares[name] = self._searcher.look_up(f"{name}:{any_value}")["numFound"] / documents
            except InputError as error:
                # An alias, or a type with no range search, is no sign of a missing field.
                if "undefined field" in str(error):
                    shares[name] = 0.0
        return shares
