"""A live index's config and documents."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import orjson

from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.definition import is_left_out
from gate.engines.opensearch.faults import accepted, stored
from gate.engines.opensearch.setup import INGEST_SETTINGS, SYNONYMS, references
from gate.engines.snapshot import LiveConfig, id_batches
from gate.errors import InputError
from gate.model.section import one_or_many
from gate.repo.structured import entries
from gate.safe_text import quoted

_MOST_SYNONYM_RULES = 10_000  # that the engine hands out
_ELASTIC_VECTORS = {"dense_vector", "sparse_vector", "rank_vectors"}


def _indented(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _source_fields(mapping: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, field in mapping.get("properties", {}).items():
        if "properties" in field:
            yield from _source_fields(field, f"{prefix}{name}.")
        elif field.get("type") not in ("alias", "constant_keyword") and "script" not in field:
            yield prefix + name


def _relatives_of(ids: Sequence[str], relations: Sequence[tuple[str, str]]) -> dict[str, Any]:
    among = {"ids": {"values": ids}}
    parents = ({"has_child": {"type": child, "query": among}} for _, child in relations)
    children = ({"has_parent": {"parent_type": parent, "query": among}} for parent, _ in relations)
    return {"bool": {"should": [*parents, *children]}}


class OpenSearchSnapshot:
    def __init__(self, client: IndexClient) -> None:
        self._client = client

    def config(self) -> LiveConfig:
        connection, name = self._client.connection, self._client.name
        reply = connection.send("GET", f"/{name}", params={"flat_settings": "true"})
        indexes = accepted(reply, f"{connection.engine} did not show {quoted(name)}")
        live = indexes[max(indexes)]  # behind an alias, the newest
        named = ((key.removeprefix("index."), value) for key, value in live["settings"].items())
        # The documents that we fetch have been through the ingest pipelines already.
        settings = {key: value for key, value in named if not is_left_out(key) and key not in INGEST_SETTINGS}
        files = {"search/index.json": _indented({"settings": settings, "mappings": live["mappings"]})}
        keys = {"index": "search/index.json"}
        setup = [self._synonym_set(name) for name in sorted(set(references(settings, SYNONYMS)))]
        if (pipeline := settings.get("search.default_pipeline", "_none")) != "_none":
            path = f"_search/pipeline/{quote(pipeline, safe='')}"
            body = accepted(connection.send("GET", f"/{path}"), f"{connection.engine} did not show {path}")[pipeline]
            setup.append({"method": "PUT", "path": path, "body": body})
        if setup:
            files["search/setup.json"] = _indented(setup)
            keys["setup"] = "search/setup.json"
        advice = [
            f"The engine does not hand out the file {quoted(value)}. Put a copy of it in search/."
            for key, value in settings.items()
            if re.fullmatch(r"analysis\..*_path", key)
        ]
        fields = self._client.field_types
        nested = tuple(f"{field}." for field, types in fields.items() if "nested" in types)
        # `_field_caps` reports a `semantic_text` field as `text`, and `multi_match` rejects it.
        semantic = {field for field, mapping in self._client.mappings.items() if mapping.get("type") == "semantic_text"}
        texts = sorted(
            field
            for field, types in fields.items()
            if "text" in types and not field.startswith(nested) and field not in semantic
        )
        copies = (one_or_many(value) for key, value in entries(live["mappings"]) if key == "copy_to")
        copied_to = {str(target) for targets in copies for target in targets}
        own = [field for field in _source_fields(live["mappings"]) if field not in copied_to]
        return LiveConfig(files, keys, "_id", texts, advice, own)

    def _synonym_set(self, name: str) -> dict[str, Any]:
        """The request that stores it."""
        connection, path = self._client.connection, f"{SYNONYMS}/{quote(name, safe='')}"
        found = stored(connection, f"/{path}?size={_MOST_SYNONYM_RULES}")
        if "synonyms_set" not in found:
            raise InputError(
                f"The index names the synonym set {quoted(name)}, which {connection.engine} does not have. "
                "Create the set, or take it out of the index's settings."
            )
        rules = found["synonyms_set"]
        if len(rules) < found.get("count", 0):
            raise InputError(
                f"{connection.engine} handed out {len(rules):,} of the {found['count']:,} rules in the synonym set "
                f"{quoted(name)}. Export the index yourself, and put the whole set in setup."
            )
        return {"method": "PUT", "path": path, "body": {"synonyms_set": rules}}

    def sample(self, count: int) -> list[str]:
        return self._ids({"match_all": {}}, count)

    def _ids(self, among: dict[str, Any], count: int) -> list[str]:
        """In a random order, which is the same for the same index."""
        shuffle = {"random_score": {"seed": 1, "field": "_seq_no"}, "boost_mode": "replace"}
        query = {"function_score": {"query": among, **shuffle}}
        ids: list[str] = []
        after: dict[str, Any] = {}
        while len(ids) < count:
            page = {"size": min(count - len(ids), 5000), "sort": ["_score", "_seq_no"], "_source": False}
            if not (hits := self._client.hits({"query": query, **page, **after})["hits"]):
                break
            ids += (hit["_id"] for hit in hits)
            after = {"search_after": hits[-1]["sort"]}
        return ids

    def documents(self, ids: Sequence[str]) -> Iterator[dict[str, Any]]:
        for wanted in id_batches(self._with_relatives(ids)):
            hits = {hit["_id"]: hit for hit in self._whole_hits(wanted)}
            for name in filter(hits.__contains__, wanted):
                if "_source" not in hits[name]:
                    raise InputError(
                        "The index keeps no _source, so its documents cannot be read. Export them yourself."
                    )
                routing = {"_routing": hits[name]["_routing"]} if "_routing" in hits[name] else {}
                yield {"_id": name, **routing, **hits[name]["_source"]}

    def _with_relatives(self, ids: Sequence[str]) -> Sequence[str]:
        """Under a join field, a document ranks by its parents and its children."""
        if not any("join" in types for types in self._client.field_types.values()):
            return ids
        relations = [
            (parent, child)
            for mapping in self._client.mappings.values()
            for parent, children in mapping.get("relations", {}).items()
            for child in one_or_many(children)
        ]
        known, new = set(ids), set(ids)
        while new and relations:
            queries = (_relatives_of(batch, relations) for batch in id_batches(sorted(new)))
            new = {relative for query in queries for relative in self._ids(query, sys.maxsize)} - known
            known |= new
        return sorted(known)

    def _whole_hits(self, ids: Sequence[str]) -> Any:
        """Return the hits for `ids`, with their vectors in `_source`.

        Elasticsearch 9 excludes vectors by default, and no setting shows that. The `knn_default_excludes` processor
        of k-NN 3.8 excludes them unless the request has `"_source": true`.
        """
        body = {"query": {"ids": {"values": ids}}, "size": len(ids)}
        if self._client.connection.engine.kind == "elasticsearch" and self._has_vectors:
            with suppress(InputError):  # a version that refuses the option leaves nothing out
                return self._client.hits(body | {"_source": {"exclude_vectors": False}})["hits"]
        return self._client.hits(body | {"_source": True})["hits"]

    @property
    def _has_vectors(self) -> bool:
        return any(_ELASTIC_VECTORS & types.keys() for types in self._client.field_types.values())
