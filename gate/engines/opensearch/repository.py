"""An index into a snapshot repository in the node's indexes folder, and back."""

from secrets import token_hex
from typing import Any

import orjson

from gate.engines.connection import Connection
from gate.engines.opensearch.faults import accepted
from gate.errors import EngineError

_UNTHROTTLED = {"max_snapshot_bytes_per_sec": "0", "max_restore_bytes_per_sec": "0"}


def export_index(connection: Connection, index: str) -> str:
    """Returns the repository's folder."""
    folder = f"rankgate-{token_hex(8)}"
    _through_repository(connection, folder, "", {"indices": index})
    return folder


def restore_index(connection: Connection, index: str, folder: str) -> None:
    _through_repository(connection, folder, "/_restore", {"indices": index, "include_aliases": False})


def _through_repository(connection: Connection, folder: str, action: str, options: dict[str, Any]) -> None:
    def post(path: str, body: dict[str, Any]) -> Any:
        reply = connection.send("POST", f"/_snapshot/{folder}{path}", orjson.dumps(body))
        return accepted(reply, f"{connection.engine} refused a snapshot request")

    post("?verify=false", {"type": "fs", "settings": {"location": folder, "compress": False, **_UNTHROTTLED}})
    done = post(f"/index{action}?wait_for_completion=true", options | {"include_global_state": False})
    if done["snapshot"]["shards"]["successful"] != 1:
        raise EngineError(f"{connection.engine} did not copy the index's shard.")
