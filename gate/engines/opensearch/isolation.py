"""On a user's cluster, our index takes nothing from the others and writes nothing into them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from itertools import batched
from typing import Any
from urllib.parse import quote

import orjson

from gate.engines.connection import Connection
from gate.engines.opensearch.faults import accepted, dropped, refusal, stored
from gate.engines.opensearch.replicas import create_with_fewest_replicas
from gate.engines.opensearch.setup import INGEST_PIPELINES
from gate.engines.opensearch.tolerant_ingest import IngestMonitor
from gate.engines.opensearch.workspace import Workspace
from gate.errors import InputError
from gate.model.search import Corpus, Document
from gate.safe_text import quoted

_KEPT = ("_index", "_id", "_routing", "_source")
# The engine calls a model for all documents of a request at once, and fails those that wait too long for a connection.
_MAX_CONCURRENT_MODEL_CALLS = 100


def shield_from_templates(connection: Connection, workspace: Workspace, index: str) -> None:
    """Only the composable template of the highest priority applies, and then no legacy one. Ours is empty."""
    wanted = "index_templates.index_template.index_patterns,index_templates.index_template.priority"
    composable = stored(connection, f"/_index_template?filter_path={wanted}").get("index_templates", [])
    legacy = stored(connection, "/_template?filter_path=*.index_patterns").values()
    priorities = [
        int(template.get("priority") or 0)
        for template in [*(entry["index_template"] for entry in composable), *legacy]
        if any(fnmatchcase(index, pattern) for pattern in template["index_patterns"])
    ]

    def create_template(replica_count: int) -> None:
        # A zone-balanced cluster validates a template's replica count too.
        template = {"settings": {"number_of_replicas": replica_count}}
        workspace.create(
            f"/_index_template/{index}",
            {"index_patterns": [index], "priority": max(priorities) + 1, "template": template},
            f"{connection.engine} refused the empty template that keeps the cluster's own from the gate's index",
        )

    if priorities:
        create_with_fewest_replicas(create_template)


class SimulatedIngest:
    """An ingest pipeline can send a document to any index. So the cluster only simulates the pipelines, which writes
    nothing, and their output is then indexed with no pipeline."""

    def __init__(self, connection: Connection, index: str, pipelines: Sequence[str], monitor: IngestMonitor) -> None:
        self._connection, self._index, self._pipelines = connection, index, pipelines
        self.monitor = monitor

    def bulk_lines(self, corpus: Corpus, batch: Sequence[Document]) -> list[bytes]:
        """For each document, its action and its source."""
        chunk_size = _MAX_CONCURRENT_MODEL_CALLS if self.monitor.may_call_model else len(batch)
        return [lines for chunk in batched(batch, chunk_size, strict=False) for lines in self._simulate(corpus, chunk)]

    def _simulate(self, corpus: Corpus, batch: Sequence[Document]) -> list[bytes]:
        outputs: list[dict[str, Any]] = [
            {"_index": self._index, "_id": doc.id, "_source": orjson.Fragment(doc.source)}
            | ({"_routing": doc.routing} if doc.routing else {})
            for doc in batch
        ]
        for pipeline in self._pipelines:
            outputs = self._through(pipeline, outputs, corpus, batch)
        return [bulk_lines(out.get("_id"), out.get("_routing"), orjson.dumps(out["_source"])) for out in outputs]

    def _through(
        self, pipeline: str, inputs: list[dict[str, Any]], corpus: Corpus, batch: Sequence[Document]
    ) -> list[dict[str, Any]]:
        engine, name = self._connection.engine, quoted(pipeline.removeprefix(f"{self._index}-"))
        simulated_name = self.monitor.get_copy_name(pipeline) if self.monitor.has_steps else pipeline
        path = f"/{INGEST_PIPELINES}/{quote(simulated_name, safe='')}/_simulate"
        reply = self._connection.send("POST", path, orjson.dumps({"docs": inputs}))
        outputs = []
        results = accepted(reply, f"{engine} could not run the ingest pipeline {name}")["docs"]
        if len(results) != len(batch):
            raise dropped(f"{corpus.where(batch[0])} or one after it")
        for document, result in zip(batch, results, strict=True):
            if not result:
                raise dropped(corpus.where(document))
            if "error" in result:
                raise refusal(f"{corpus.where(document)}: {engine} rejected the document", result["error"])
            if result["doc"].get("_index") != self._index:
                raise InputError(
                    f"{corpus.where(document)}: the pipeline {name} sends documents to another index, and on your own "
                    "cluster the gate writes only to its own. Remove that step."
                )
            self.monitor.record_outcomes(result["doc"].get("_ingest", {}), partial(corpus.where, document))
            outputs.append({key: value for key, value in result["doc"].items() if key in _KEPT})
        return outputs


def bulk_lines(identifier: str | None, routing: str | None, source: bytes) -> bytes:
    """The action names no index, so the document goes to the one in the request's path."""
    target = {"_id": identifier, "routing": routing} if routing else {"_id": identifier}
    return b"%b\n%b\n" % (orjson.dumps({"index": target}), source)
