"""A loaded core or collection: its rankings, and what they can be trusted for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from gate.engines.loading import Export
from gate.engines.solr import field_usage, ltr, reads
from gate.engines.solr.explainer import SolrExplainer
from gate.engines.solr.fields import Fields
from gate.engines.solr.instruments import SolrInstruments
from gate.engines.solr.layout import by_name
from gate.engines.solr.omissions import Omissions, of_joins
from gate.engines.solr.parameters import DEFAULT_ROWS, Request, check_page, first, is_on
from gate.engines.solr.plugins import Plugins
from gate.engines.solr.reranking import EXPLAINED, PARSED, Reranker, has_reranked
from gate.engines.solr.schema import VECTOR_FIELD
from gate.engines.solr.searching import CoreSearcher, shape_of
from gate.engines.solr.snapshot import SolrSnapshot
from gate.engines.solr.syntax import Params
from gate.errors import InputError
from gate.model.field_usage import FieldUsage
from gate.model.result import Finding
from gate.model.search import IndexSpec, Omission, Ranking, Search
from gate.safe_text import quoted

_PAGES_TO_RERANK = 3
_ID_SEPARATOR = "\x1f"  # an id may hold a comma
_NEED_EVERY_HIT = ("rq", "sort", "group", "expand", "cursorMark", "json", "minExactCount")


class SolrIndex:
    def __init__(
        self,
        searcher: CoreSearcher,
        spec: IndexSpec,
        *,
        in_cloud: bool,
        corpus_reads_clock: bool = False,
        notes: dict[str, Any] | None = None,
    ) -> None:
        """`notes` are those of its load."""
        self._notes = notes
        self.core, self._key, self._searcher, self._spec = searcher.core, searcher.key, searcher, spec
        self._in_cloud, self._corpus_reads_clock = in_cloud, corpus_reads_clock
        self._is_sharded = in_cloud and (bool(spec.existing) or spec.engine.shards > 1)
        self._required_values = ltr.required_values(spec.files)
        self._fields = Fields(searcher)
        self._proven: set[tuple[str, ...]] = set()
        self._repeatable_models: dict[str, bool] = {}
        self.explainer = SolrExplainer(searcher, self._fields)
        self.snapshot = SolrSnapshot(searcher)
        self.instruments = SolrInstruments(searcher, self._fields, spec.engine.shards)

    def rank(self, searches: Sequence[Search]) -> list[Ranking]:
        return [self._rank(search) for search in searches]

    def validate_searches(self) -> None:
        """Solr reports every failure in the response to its search."""

    def _rank(self, search: Search) -> Ranking:
        request = Request.of(search.request)
        self._check_target(search, request.params)
        in_effect = self._searcher.parameters_in_effect(search, request)
        self._check_target(search, in_effect)
        self._refuse_random_fields(search, in_effect)
        try:
            check_page(in_effect, search.depth)
        except InputError as error:
            raise InputError(
                f"{search.origin}: with the defaults and invariants of the handler {request.handler}, {error}"
            ) from None
        reranker = Reranker.of(in_effect)
        reranker.check(self._required_values, search.origin)

        sent = request.params | self._lean(in_effect, search.depth)
        found = self._searcher.hits(search, self._searcher.send(search, request.handler, sent), in_effect)
        if reranker.model and found and (proof := (reranker.model, *shape_of(request))) not in self._proven:
            self._prove_reranking(search, request.handler, sent, in_effect)
            self._proven.add(proof)
        keys = [str(hit[self._key]) for hit in found]
        return Ranking(
            tuple(self._searcher.corpus_ids.get(key, key) for key in keys), tuple(hit.get("score") for hit in found)
        )

    def _in_effect(self, search: Search) -> Params:
        return self._searcher.parameters_in_effect(search, Request.of(search.request))

    def _check_target(self, search: Search, params: Params) -> None:
        elsewhere = [name for name in ("collection", "shards") if name in params]
        if elsewhere and not self._spec.existing:
            raise InputError(f'{search.origin}: "{elsewhere[0]}" leads away from the index under test. Remove it.')
        if self._is_sharded and first(params, "distrib") == "false":
            raise InputError(f'{search.origin}: "distrib" limits the search to one shard. Remove it.')

    def _may_be_random(self, in_effect: Params) -> bool:
        if (names := self._fields.random_names) is None:
            return False
        model = Reranker.of(in_effect).model
        return bool(names.search(str(in_effect)) or (model and names.search(self._fields.features_text(model))))

    def _refuse_random_fields(self, search: Search, in_effect: Params) -> None:
        """Solr seeds them with the index's version, which no one can set. An existing index has one for both sides."""
        if self._spec.existing or not self._may_be_random(in_effect):
            return
        if random := self._fields.of_class(self._fields.read_by(in_effect), "RandomSortField"):
            raise InputError(
                f"{search.origin}: {quoted(random[0])} is a RandomSortField, which orders each side's index in another "
                "way, so no run repeats. Take it out of the request, or use a field that holds a random number."
            )

    def _lean(self, in_effect: Params, depth: int) -> dict[str, list[str]]:
        """Parameters that save work and move no hit."""
        rows = first(in_effect, "rows", str(max(depth, DEFAULT_ROWS)))
        lean = {"rows": [rows], "fl": [f"{self._key},score"], "echoParams": ["none"]}
        # Skipping hits that cannot reach the page is safe only if the first score alone decides.
        has_post_filter = any("{!" in text for text in in_effect.get("fq", ()))
        if not (has_post_filter or self._is_sharded or any(name in in_effect for name in _NEED_EVERY_HIT)):
            lean["minExactCount"] = [rows]
        return lean

    def _prove_reranking(self, search: Search, handler: str, sent: Params, in_effect: Params) -> None:
        # A shard explains with its own term statistics, and an existing index may have a cache that breaks explaining.
        can_explain = not (self._is_sharded or self._spec.existing)
        if is_on(in_effect, "group") and not can_explain:
            raise InputError(f"{search.origin}: with grouping, Solr may ignore rq. Use {{!collapse}} in its place.")
        explained = self._searcher.send(search, handler, {**sent, **(EXPLAINED if can_explain else PARSED)})
        if "debug" not in explained:
            raise InputError(
                f'{search.origin}: the handler {handler} cannot show that the model ran. Add "debug" to its components.'
            )
        for hit in self._searcher.hits(search, explained, in_effect)[: Reranker.of(in_effect).window]:
            if not has_reranked(explained, str(hit[self._key]), hit.get("score")):
                raise InputError(
                    f"{search.origin}: {self.core.engine} accepted rq, and the hits do not have the model's scores. "
                    "Look for grouping, or a search component, that takes the place of reranking."
                )

    def is_repeatable(self, search: Search) -> bool:
        """NOW is in each request, and in the key of an index whose config reads it."""
        if not self._has_repeatable_index:
            return False
        in_effect = self._in_effect(search)
        model = Reranker.of(in_effect).model
        return (
            reads.has_repeatable_parsers(in_effect)
            and not self._may_be_random(in_effect)
            and (model is None or self._is_repeatable_model(model))
        )

    def is_approximate(self, search: Search) -> bool:
        if not self._has_vectors:
            return False
        in_effect = self._in_effect(search)
        model = Reranker.of(in_effect).model
        features = {"q": [self._fields.features_text(model)]} if model else {}
        return reads.may_search_vectors(in_effect) or reads.may_search_vectors(features)

    @cached_property
    def _has_vectors(self) -> bool:
        schema = self._fields.schema
        return any(schema.class_of(field) == VECTOR_FIELD for field in schema.all_fields())

    def documents_among(self, ids: Sequence[str]) -> set[str]:
        query = f"{{!terms f={self._key} separator='{_ID_SEPARATOR}'}}{_ID_SEPARATOR.join(ids)}"
        return {str(hit.get(self._key)) for hit in self._searcher.look_up(query, len(ids))["docs"]} & set(ids)

    @cached_property
    def _has_repeatable_index(self) -> bool:
        if self._spec.existing or self._corpus_reads_clock:
            return False
        return Plugins(by_name(self._spec.files)).are_repeatable()

    def _is_repeatable_model(self, model: str) -> bool:
        if model not in self._repeatable_models:
            self._repeatable_models[model] = reads.has_repeatable_parsers({"q": [self._fields.features_text(model)]})
        return self._repeatable_models[model]

    def export(self) -> Export | None:
        """The core's whole folder: `setup`, LTR uploads and a schemaless load all write to its conf."""
        if self._notes is None or self._in_cloud or not self._has_repeatable_index:
            return None
        # With core.properties, a starting Solr would open the copy before it is whole.
        return Export(self.core.name, self._notes | {"corpus_ids": self._searcher.corpus_ids}, ("core.properties",))

    def discard(self) -> None:
        if not self.core.connection.node.access:
            unload = {"action": "UNLOAD", "core": self.core.name, "deleteInstanceDir": "true"}
            self.core.connection.send("POST", "/solr/admin/cores", params=unload)

    def warnings(self, searches: Sequence[Search]) -> Iterator[Finding]:
        narrow: set[tuple[int, int]] = set()
        uses_a_model = False
        for search in searches:
            in_effect = self._in_effect(search)
            reranker, rows = Reranker.of(in_effect), first(in_effect, "rows")
            page = int(rows) if rows.isdecimal() else max(search.depth, DEFAULT_ROWS)
            uses_a_model |= reranker.model is not None
            if reranker.window is not None and reranker.window < _PAGES_TO_RERANK * page:
                narrow.add((reranker.window, page))
        if narrow:
            window, page = min(narrow)
            yield Finding.warning(
                "rerank_window",
                f"reRankDocs is {window} for a page of {page}, so reranking can bring up few documents from below it. "
                f"Raise it to at least {_PAGES_TO_RERANK * page}.",
            )
        if self._required_values and not uses_a_model:
            yield Finding.warning(
                "ltr_unused", "The config has ltr models, and no search reranks with one. Name a model in rq."
            )

    def dynamic_fields(self, searches: Sequence[Search]) -> set[str]:
        """Solr refuses a field that no pattern of its schema covers, and the others are among the empty ones."""
        return set()

    def empty_fields(self, searches: Sequence[Search]) -> set[str]:
        return self._fields.empty(self._fields_read(map(self._in_effect, searches)))

    def describe_field_usage(self, searches: Sequence[Search]) -> FieldUsage:
        requests = [self._in_effect(search) for search in searches]
        return field_usage.describe_field_usage(requests, self._fields, self._spec)

    def find_end_date(self, field: str, today: datetime) -> datetime | None:
        return field_usage.find_field_end_date(self._searcher, self._fields, field, today)

    def vector_fields(self, among: Collection[str]) -> set[str]:
        return set(self._fields.of_class(among, VECTOR_FIELD))

    def _fields_read(self, requests: Iterable[Params]) -> set[str]:
        return {name for names in set(map(self._fields.read_by, requests)) for name in names}

    def omissions(self, searches: Sequence[Search]) -> Iterator[Omission]:
        if self._spec.existing:
            return
        omissions = Omissions(self._spec, in_cloud=self._in_cloud)
        schema = self._fields.schema
        # Reading every request takes time, which most schemas give no reason for.
        classes = {schema.class_of(field) for field in schema.all_fields()}
        must_read = classes & {VECTOR_FIELD, "ExternalFileField"}
        fields = self._fields_read(map(self._in_effect, searches)) if must_read else set()
        yield from omissions.of_config(searches_vectors=bool(self.vector_fields(fields)))
        yield from omissions.of_exact_statistics()
        yield from omissions.of_external_fields(self._fields.of_class(fields, "ExternalFileField"))
        # An engine of ours has no other collection, and refuses such a join.
        if self.core.connection.node.access:
            yield from of_joins({name for search in searches for name in self._joined(search)}, "the query")

    def _joined(self, search: Search) -> set[str]:
        """A request's own join with this index goes to our copy. One in a handler's defaults does not."""
        renamed = reads.other_collections(Request.of(search.request).params) & {self._searcher.production_name}
        return reads.other_collections(self._in_effect(search)) - renamed - {self.core.name}

    def coverage(self, fields: Collection[str]) -> dict[str, float]:
        return self._fields.coverage(fields)
