"""The engine's evidence about a document and about a text."""

from collections.abc import Sequence
from functools import cached_property
from http import HTTPStatus
from urllib.parse import quote

import orjson

from gate.engines.explanation import Explanation, ScoreTree, Token
from gate.engines.neighbours import Neighbours
from gate.engines.opensearch import vectors
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.dsl import Body, is_hybrid
from gate.engines.opensearch.faults import accepted
from gate.engines.opensearch.preparing import Preparer
from gate.engines.opensearch.request import Request
from gate.model.search import Search

_NOT_ABOUT_SCORES = ("aggs", "aggregations", "highlight", "suggest", "collapse")
# k-NN's native engines give every document this description and the value 1.0, whether it matches or not.
_PLACEHOLDER_DESCRIPTION = "No Explanation"


class OpenSearchExplainer:
    def __init__(self, client: IndexClient, preparer: Preparer) -> None:
        self._client, self._preparer = client, preparer

    def explain(self, search: Search, documents: Sequence[str]) -> dict[str, Explanation]:
        request = self._preparer.request(search)
        # A retriever explains only its first pass. Fused scores depend on the other hits, which a filter changes.
        if is_hybrid(request) or (sent := Request(orjson.loads(request)).without_retrievers()) is None:
            return dict.fromkeys(documents, Explanation(None))
        body = {key: value for key, value in sent.items() if key not in _NOT_ABOUT_SCORES}
        filters = [{"ids": {"values": list(documents)}}, *filter(None, [body.get("post_filter")])]
        # Only a search explains a rescore or a pipeline, and only _explain explains a document that is no hit.
        asked = body | {"explain": True, "post_filter": {"bool": {"filter": filters}}}
        hits = accepted(self._client.search(orjson.dumps(asked)), f"{search.origin} was not explained")["hits"]["hits"]
        found = {hit["_id"]: Explanation(ScoreTree.of(hit["_explanation"])) for hit in hits}
        missing = {document: self._no_hit(body, document) for document in documents if document not in found}
        explanations = found | {document: explanation for document, explanation in missing.items() if explanation}
        return {
            document: Explanation(None) if explanation.tree and _has_placeholder(explanation.tree) else explanation
            for document, explanation in explanations.items()
        }

    def neighbours(self, search: Search) -> list[Neighbours]:
        return list(vectors.neighbours(self._client, orjson.loads(self._preparer.request(search))))

    def _no_hit(self, body: Body, document: str) -> Explanation | None:
        connection, query = self._client.connection, _as_one_query(body)
        path = f"/{self._client.searched_name}/_explain/{quote(document, safe='')}"
        reply = connection.send("POST", path, orjson.dumps({"query": query}))
        is_unrouted = reply.status == HTTPStatus.NOT_FOUND or "routing_missing" in str(reply.body.get("error"))
        if is_unrouted:
            hits = self._client.hits({"query": {"ids": {"values": [document]}}, "size": 1})["hits"]
            if not hits:
                return None
            routing = {"routing": hits[0].get("_routing", document)}
            reply = connection.send("POST", path, orjson.dumps({"query": query}), params=routing)
        if reply.status == HTTPStatus.NOT_FOUND:
            return None
        if "knn" in body and reply.status == HTTPStatus.BAD_REQUEST:  # before 8.15, or with inner_hits
            return Explanation(None)
        found = accepted(reply, f"{connection.engine} could not explain a document")
        tree, dropped_by = ScoreTree.of(found["explanation"]), None
        if found["matched"] and tree.value < float(body.get("min_score", 0)):
            dropped_by = f"min_score: {body['min_score']}"
        elif found["matched"] and "post_filter" in body and not self._passes(document, body["post_filter"]):
            dropped_by = orjson.dumps(body["post_filter"]).decode()
        return Explanation(tree, matches=False, dropped_by=dropped_by)

    def _passes(self, document: str, clause: Body) -> bool:
        return bool(self._client.count({"bool": {"filter": [{"ids": {"values": [document]}}, clause]}}))

    def analyze(self, field: str, text: str, *, as_query: bool) -> list[Token] | None:
        if (mapping := self._client.mappings.get(field)) is None:
            return None
        analyzer = mapping.get("search_analyzer") if as_query else None
        if (
            as_query
            and not analyzer
            and mapping.get("type") == "text"
            and "analyzer" not in mapping
            and self._has_search_default
        ):
            analyzer = "default_search"
        reply = self._client.ask(
            "POST", "_analyze", {"text": text} | ({"analyzer": analyzer} if analyzer else {"field": field})
        )
        return [
            Token(token["token"], token["start_offset"], token["end_offset"], token["type"] == "SYNONYM")
            for token in reply["tokens"]
        ]

    @cached_property
    def _has_search_default(self) -> bool:
        indexes = self._client.ask("GET", "_settings/index.analysis.analyzer.default_search.*").values()
        return any(index["settings"] for index in indexes)


def _has_placeholder(tree: ScoreTree) -> bool:
    return tree.description == _PLACEHOLDER_DESCRIPTION or any(map(_has_placeholder, tree.children))


def _as_one_query(body: Body) -> Body:
    """_explain refuses a top-level knn, and takes the knn query, which has the same options."""
    if "knn" not in body:
        return dict(body.get("query", {"match_all": {}}))
    vector_searches = ({"knn": knn} for knn in (body["knn"] if isinstance(body["knn"], list) else [body["knn"]]))
    return {"bool": {"should": [*filter(None, [body.get("query")]), *vector_searches]}}
