"""A loaded index."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote

from gate.engines.loading import Export
from gate.engines.opensearch import coverage, dsl, field_usage, omissions, ranking
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.explainer import OpenSearchExplainer
from gate.engines.opensearch.faults import stored
from gate.engines.opensearch.index_names import MAY_NAME_AN_INDEX
from gate.engines.opensearch.instruments import OpenSearchInstruments
from gate.engines.opensearch.preparing import Preparer
from gate.engines.opensearch.repeatable import Repeatability
from gate.engines.opensearch.repository import export_index
from gate.engines.opensearch.setup import SEARCH_PIPELINES, references
from gate.engines.opensearch.snapshot import OpenSearchSnapshot
from gate.engines.opensearch.warnings import per_shard_warnings, unmapped_fields, unmapped_warning
from gate.model.field_usage import FieldUsage
from gate.model.result import Finding
from gate.model.search import Omission, Ranking, Search

_VECTOR_TYPES = ("knn_vector", "dense_vector", "sparse_vector", "rank_vectors")


class OpenSearchIndex:
    def __init__(
        self,
        client: IndexClient,
        definition: Definition | None,
        warnings: Sequence[Finding] = (),
        notes: dict[str, Any] | None = None,
    ) -> None:
        """An existing index has no definition. `warnings` and `notes` are those of its load."""
        self.name, self._client, self._definition, self._load_warnings = client.name, client, definition, warnings
        self._notes = notes
        self._preparer = Preparer(client, definition)
        self.explainer = OpenSearchExplainer(client, self._preparer)
        self.snapshot = OpenSearchSnapshot(client)
        self.instruments = OpenSearchInstruments(client, self._preparer, definition)

    def rank(self, searches: Sequence[Search]) -> list[Ranking]:
        return ranking.rank(searches, self._client, self._preparer)

    def validate_searches(self) -> None:
        self._preparer.tolerant_steps.validate_steps()

    def is_repeatable(self, search: Search) -> bool:
        if not self._repeatability.holds_for(self._preparer.body(search)):
            return False
        # A tolerant step's failure is judged by its outcome on the other searches, so all of them must run.
        return not self._preparer.tolerant_steps.has_tolerant_steps(self._preparer.request(search))

    def is_approximate(self, search: Search) -> bool:
        semantic = self._semantic_fields
        return dsl.is_approximate(search.request) or bool(semantic and semantic & self._preparer.fields(search))

    @cached_property
    def _semantic_fields(self) -> set[str]:
        """A plain match on one is a vector search."""
        if not (self._definition and self._definition.has_semantic_text):
            return set()
        return {name for name, mapping in self._client.mappings.items() if mapping.get("type") == "semantic_text"}

    def documents_among(self, ids: Sequence[str]) -> set[str]:
        rest = set(ids)
        # Behind an alias, several indexes can have one id, and fill the page with it.
        while rest:
            body = {"query": {"ids": {"values": sorted(rest)}}, "size": len(ids), "_source": False}
            hits = self._client.hits(body)["hits"]
            found = rest & {hit["_id"] for hit in hits}
            rest -= found
            if len(hits) < len(ids) or not found:
                break
        return set(ids) - rest

    @cached_property
    def _repeatability(self) -> Repeatability:
        return Repeatability(self._definition, self._client.field_types)

    def export(self) -> Export | None:
        if self._notes is None or not self._repeatability.holds_for({"query": {"match_all": {}}}):
            return None
        return Export(export_index(self._client.connection, self.name), self._notes | {"name": self.name})

    def discard(self) -> None:
        if not self._client.connection.node.access:
            self._client.connection.send("DELETE", f"/{self.name}")

    def warnings(self, searches: Sequence[Search]) -> list[Finding]:
        unmapped, types = self._unmapped(searches), self._client.field_types
        return [
            *self._load_warnings,
            *(unmapped_warning(field, search, types) for field, search in unmapped.items()),
            *per_shard_warnings((search, self._preparer.body(search)) for search in searches),
        ]

    def dynamic_fields(self, searches: Sequence[Search]) -> set[str]:
        dynamic = str(self._definition.mappings.get("dynamic", True)).lower() if self._definition else "false"
        return set() if dynamic in ("false", "strict") else set(self._unmapped(searches))

    def _unmapped(self, searches: Sequence[Search]) -> dict[str, Search]:
        return unmapped_fields(((search, self._preparer.body(search)) for search in searches), self._client.field_types)

    def coverage(self, fields: Collection[str]) -> dict[str, float]:
        return coverage.coverage(self._client, fields)

    def empty_fields(self, searches: Sequence[Search]) -> set[str]:
        read = {field for search in searches for field in self._preparer.fields(search)}
        return coverage.empty_fields(self._client, read)

    def describe_field_usage(self, searches: Sequence[Search]) -> FieldUsage:
        return field_usage.describe_field_usage(searches, self._client, self._preparer, self._definition)

    def find_end_date(self, field: str, today: datetime) -> datetime | None:
        return field_usage.find_field_end_date(self._client, field, today)

    def vector_fields(self, among: Collection[str]) -> set[str]:
        return {field for field in among if self._client.has_type(field, _VECTOR_TYPES)}

    def omissions(self, searches: Sequence[Search]) -> list[Omission]:
        if self._definition is None:
            return []
        body, is_remote = self._preparer.body, self._client.connection.node.access is not None
        piped = (body(search) for search in searches if b"search_pipeline" in search.request)
        pipelines = {name for request in piped for name in references(request, SEARCH_PIPELINES)}
        naming = ((search, body(search)) for search in searches if MAY_NAME_AN_INDEX.search(search.request))
        return [
            *omissions.of_definition(self._definition, pipelines),
            *(() if is_remote else omissions.find_skipped_pipelines(self._definition)),
            *omissions.of_requests(naming, self.name, self._definition.node_requests, cache(self._filled_indexes)),
        ]

    def _filled_indexes(self, name: str) -> set[str]:
        stats = stored(self._client.connection, f"/{quote(name, safe='')}/_stats/docs").get("indices", {})
        return set(stats) if any(index["primaries"]["docs"]["count"] for index in stats.values()) else set()
