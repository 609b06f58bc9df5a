"""The `setup` requests that change a whole node. Sides share a node only if theirs are the same."""

from collections.abc import Sequence
from threading import Lock

import orjson

from gate.engines.connection import Connection
from gate.engines.opensearch.faults import accepted
from gate.engines.opensearch.setup import NAMED_PATHS, NodeRequest
from gate.errors import GateError, InputError
from gate.safe_text import quoted


class NodeSetup:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, Lock()
        self._is_sent = False
        self._error: GateError | None = None

    def ensure(self, requests: Sequence[NodeRequest]) -> None:
        """Sends them once, before the node's first index. Many, such as creating an index, cannot be repeated."""
        if not requests:
            return
        if self._connection.node.access:
            raise InputError(
                f"{requests[0].origin}: {quoted(str(requests[0]))} is not allowed at an engine URL, since it could "
                f"reach the other side or the cluster's own data. Run without the URL, or keep to {NAMED_PATHS}."
            )
        with self._lock:
            if not self._is_sent:
                self._is_sent = True
                try:
                    self._send(requests)
                except GateError as error:
                    self._error = error
            if self._error:
                raise self._error

    def _send(self, requests: Sequence[NodeRequest]) -> None:
        engine = self._connection.engine
        for request in requests:
            body = None if request.body is None else orjson.dumps(request.body)
            reply = self._connection.send(request.method, f"/{request.path}", body)
            accepted(reply, f"{request.origin}: {engine} rejected {quoted(str(request))}")
        # Searches must see the documents that those requests stored.
        accepted(self._connection.send("POST", "/_refresh"), f"{engine} refused to refresh after setup")
