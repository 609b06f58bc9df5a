"""What rules ask of an index beyond rankings."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import orjson

from gate.engines.adapter import Meters
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.dsl import DECAY_FUNCTIONS, clauses, fields_in_scripts, is_keyed_by_field
from gate.engines.opensearch.faults import accepted
from gate.engines.opensearch.preparing import Preparer
from gate.engines.opensearch.ranking import whole_ranking
from gate.engines.opensearch.request import Request
from gate.engines.opensearch.setup import SCRIPTS, references
from gate.model.search import Search

_FUNCTIONS_OF_A_FIELD = ("field_value_factor", "rank_feature", "distance_feature")
_STOCK_VALUES = {
    "number_of_shards": 1,
    "number_of_replicas": 1,
    "refresh_interval": "1s",
    "translog.durability": "request",
}


class OpenSearchInstruments:
    def __init__(self, client: IndexClient, preparer: Preparer, definition: Definition | None) -> None:
        self._client, self._preparer, self._definition = client, preparer, definition

    def settings(self, handler: str | None) -> dict[str, Any]:
        live: dict[str, Any] = {}
        flat = {"flat_settings": "true", "include_defaults": "true"}
        for index in self._client.ask("GET", "_settings", params=flat).values():
            live |= index["defaults"] | index["settings"]
        named = {name.removeprefix("index."): value for name, value in live.items()}
        if self._definition:
            # For what we override or rename, the user's own value is the one that would ship.
            named |= _STOCK_VALUES | self._definition.settings
        return named | {f"index.{name}": value for name, value in named.items()}

    def without_reranking(self, search: Search) -> bytes | None:
        body = self._preparer.body(search)
        plain = Request(body).first_pass()
        if pipeline := self._preparer.pipelines.without_rerankers(body):
            plain = (plain or body) | {"search_pipeline": pipeline}
        return None if plain is None else orjson.dumps(plain)

    def signal_fields(self, searches: Sequence[Search]) -> set[str]:
        stored = self._definition.scripts if self._definition else {}
        fields: set[str] = set()
        for body in map(self._preparer.body, searches):
            for key, value in clauses(body):
                if key in _FUNCTIONS_OF_A_FIELD and isinstance(value, dict):
                    fields.add(value["field"])
                elif key in DECAY_FUNCTIONS and is_keyed_by_field(key, value):
                    fields.update(name for name, options in value.items() if isinstance(options, dict))
                elif key == "script_score" and isinstance(value, dict):
                    script = {"script": value.get("script")}
                    fields.update(
                        fields_in_scripts([script, *(stored.get(name) for name in references(script, SCRIPTS))])
                    )
            fields.update(fields_in_scripts(Request(body).values("sort")))
        return fields

    def time(self, search: Search) -> float:
        request = self._preparer.request(search)
        started = perf_counter()
        reply = self._client.search(request, request_cache="false")
        seconds = perf_counter() - started
        whole_ranking(search, {"status": reply.status} | reply.body, self._client, self._preparer)
        return seconds

    def meters(self) -> Meters:
        stats = self._client.ask("GET", "_stats/search,query_cache,request_cache")
        totals, connection = stats["_all"]["total"], self._client.connection
        reply = connection.send("GET", "/_nodes/stats/jvm", params={"filter_path": "nodes.*.jvm.mem.pools"})
        nodes = accepted(reply, f"{connection.engine} did not show its heap")["nodes"].values()
        return Meters(
            # The process's own CPU time is refreshed only once a second, and is not for one index.
            cpu_seconds=(totals["search"]["query_time_in_millis"] + totals["search"]["fetch_time_in_millis"]) / 1000,
            heap_bytes=max(_retained(node["jvm"]["mem"]["pools"]) for node in nodes),
            cache_hits=totals["query_cache"]["hit_count"] + totals["request_cache"]["hit_count"],
            shards=stats["_shards"]["total"],
        )


def _retained(pools: dict[str, Any]) -> int:
    return sum(pool["used_in_bytes"] for name, pool in pools.items() if name != "young")
