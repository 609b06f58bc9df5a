"""Requests to one index, and what it says about its fields."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import orjson

from gate.engines.connection import Connection, Reply
from gate.engines.opensearch.dsl import is_pipeline_hybrid
from gate.engines.opensearch.faults import accepted, check_shards
from gate.engines.opensearch.products import Release

# field -> type -> capabilities. An alias over several indexes can give a field several types.
FieldTypes = Mapping[str, Mapping[str, Mapping[str, Any]]]

_DATE_TYPES = ("date", "date_nanos", "date_range")
_DEFAULT_DATE_FORMAT = "strict_date_optional_time||epoch_millis"


class IndexClient:
    def __init__(
        self,
        connection: Connection,
        release: Release,
        name: str,
        alias: str | None = None,
        successful_steps: set[str] | None = None,
    ) -> None:
        """`successful_steps` has the failure-tolerant search steps that have run on any index of this engine."""
        self.successful_steps = set() if successful_steps is None else successful_steps
        self.connection, self.release, self.name = connection, release, name
        self.searched_name = alias or name  # where the user's searches go

    def search_options(self, request: bytes) -> dict[str, str]:
        """As an `_msearch` header takes them."""
        # Replicas differ in their deleted documents, and so in their scores. Both sides ask the same ones.
        options = {"preference": "rankgate"}
        # Under this type, OpenSearch does not normalise a hybrid query's scores, or refuses it.
        if self.connection.engine.shards > 1 and not is_pipeline_hybrid(request):
            options["search_type"] = "dfs_query_then_fetch"
        return options

    def ask(
        self, method: str, endpoint: str, body: dict[str, Any] | None = None, params: Mapping[str, str] | None = None
    ) -> Any:
        content = orjson.dumps(body) if body else None
        reply = self.connection.send(method, f"/{self.name}/{endpoint}", content, params=params)
        return accepted(reply, f"{self.connection.engine} refused {method} {endpoint}")

    def search(self, request: bytes, **params: str) -> Reply:
        """One of the user's searches, with the alias filter and the search pipeline."""
        path, options = f"/{self.searched_name}/_search", self.search_options(request)
        if "search_type" in options and b'"knn"' in request and "knn" in orjson.loads(request):
            del options["search_type"]  # Elasticsearch chooses it for a top-level knn, and refuses it in the URL
        return self.connection.search(path, request, params=options | params)

    def hits(self, body: dict[str, Any]) -> Any:
        # The index's search pipeline would filter these too, and even `_count`.
        reply = self.ask("POST", "_search", body, self.release.unpiped_search)
        check_shards(reply, f"{self.connection.engine} searched only a part of the index")
        return reply["hits"]

    def count(self, query: dict[str, Any]) -> int:
        return int(self.hits({"query": query, "size": 0, "track_total_hits": True})["total"]["value"])

    @cached_property
    def field_types(self) -> FieldTypes:
        fields: FieldTypes = self.ask("GET", "_field_caps", params={"fields": "*"})["fields"]
        return fields

    def has_type(self, field: str, types: Collection[str]) -> bool:
        return any(name in types for name in self.field_types.get(field, ()))

    def date_format(self, field: str, computed: Mapping[str, Any] | None = None) -> str | None:
        """None for a field that holds no dates. `computed` has the fields that a request defines."""
        if computed and isinstance(mapping := computed.get(field), dict):
            if mapping.get("type") not in _DATE_TYPES:
                return None
        elif self.has_type(field, _DATE_TYPES):
            mapping = self.mappings.get(field, {})
            mapping = self.mappings.get(mapping.get("path", field), {})  # a field alias has its target's
        else:
            return None
        return str(mapping.get("format", _DEFAULT_DATE_FORMAT))

    @cached_property
    def knn_space_type(self) -> str | None:
        """The setting `index.knn.space_type`, which k-NN 2.x applies to a field whose mapping has no `space_type`."""
        indexes = self.ask("GET", "_settings", params={"flat_settings": "true"})
        return next((index["settings"].get("index.knn.space_type") for index in indexes.values()), None)

    @cached_property
    def mappings(self) -> dict[str, dict[str, Any]]:
        """Each field's, by its dotted name."""
        return {
            name: next(iter(field["mapping"].values()), {})
            for index in self.ask("GET", "_mapping/field/*").values()
            for name, field in index["mappings"].items()
        }
