"""A new index, as the shared load loop sees it."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from gate.engines.connection import backing_off
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.faults import accepted, dropped, refusal
from gate.engines.opensearch.isolation import SimulatedIngest, bulk_lines
from gate.engines.opensearch.replicas import wait_for_replicas
from gate.engines.opensearch.workspace import Workspace
from gate.model.search import Corpus, Document

Batch = list[tuple[Document, bytes]]  # each document with its two lines of a bulk request

_LEAN_REPLY = {"filter_path": "error,items.*.error,items.*.status,items.*.result"}


class NewIndex:
    processor = "an ingest pipeline"

    def __init__(
        self,
        client: IndexClient,
        workspace: Workspace,
        corpus: Corpus,
        origin: str,
        ingest: SimulatedIngest | None = None,
        replica_count: int = 0,
    ) -> None:
        """`ingest` simulates the ingest pipelines that the index was not given."""
        self._client, self._workspace, self._corpus, self.origin = client, workspace, corpus, origin
        self._engine, self._is_borrowed = client.connection.engine, client.connection.node.access is not None
        self._ingest = ingest
        self._replica_count = replica_count

    def prepare(self, documents: list[Document]) -> Batch:
        if self._ingest:
            return list(zip(documents, self._ingest.bulk_lines(self._corpus, documents), strict=True))
        return [(doc, bulk_lines(doc.id, doc.routing, doc.source)) for doc in documents]

    def send(self, batch: Batch) -> list[str]:
        outcomes: dict[str, dict[str, Any]] = {}
        waiting, checked = batch, [batch[0], batch[-1]]
        for _ in backing_off():
            outcomes.update(zip((doc.id for doc, _ in waiting), self._bulk(waiting), strict=True))
            waiting = [item for item in waiting if outcomes[item[0].id]["status"] == HTTPStatus.TOO_MANY_REQUESTS]
            if not waiting:
                break
            if len(waiting) < len(batch):  # these will lie behind their neighbours
                checked = batch
        for document, _ in batch:
            if "error" in (outcome := outcomes[document.id]):
                what = f"{self._corpus.where(document)}: {self._engine} rejected the document"
                raise refusal(what, outcome["error"], outcome["status"])
            if outcome["result"] == "noop":
                raise dropped(self._corpus.where(document))
        return [document.id for document, _ in checked]

    def _bulk(self, batch: Batch) -> list[dict[str, Any]]:
        params = _LEAN_REPLY | {"pipeline": "_none"} if self._is_borrowed else _LEAN_REPLY
        reply = self._workspace.bulk(self._client.name, b"".join(lines for _, lines in batch), params)
        what = f"{self._corpus.where(batch[0][0])}: {self._engine} rejected the documents from here on"
        return [outcome for item in accepted(reply, what)["items"] for outcome in item.values()]

    def end_segment(self) -> None:
        self._client.ask("POST", "_refresh")
        if self._replica_count:
            wait_for_replicas(self._client)

    def counts(self) -> tuple[int, int]:
        return self._corpus.size, self._client.count({"match_all": {}})

    def in_index_order(self, ids: Sequence[str]) -> list[str]:
        body = {"query": {"ids": {"values": list(ids)}}, "sort": ["_doc"], "size": len(ids), "_source": False}
        return [hit["_id"] for hit in self._client.hits(body)["hits"]]

    def restore_order(self) -> None:
        """With an @timestamp field, the engine searches the newest segment first."""
        if not self._is_borrowed:  # only an engine of ours is told not to shuffle in a forced merge
            self.merge_segments()

    def segments(self) -> int:
        return int(self._client.ask("GET", "_stats/segments")["_all"]["primaries"]["segments"]["count"])

    def merge_segments(self) -> None:
        self._client.ask("POST", "_forcemerge?max_num_segments=1")
        self.end_segment()
