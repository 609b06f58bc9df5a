"""Replicas, for a remote cluster that requires a copy of each shard in every availability zone."""

import re
from collections.abc import Callable
from typing import Any

from gate.engines.connection import backing_off
from gate.engines.opensearch.client import IndexClient
from gate.errors import EngineError, InputError

_REQUIRED_COPY_COUNT = re.compile(r"total copies needs to be a multiple of total awareness attributes \[(\d+)\]")


def create_with_fewest_replicas(create: Callable[[int], Any]) -> tuple[Any, int]:
    """Call `create` with a replica count of 0, or the lowest that the cluster allows. Return its result and the count.

    The count is read from the rejection, since reading the cluster's settings needs another privilege.
    """
    try:
        return create(0), 0
    except InputError as error:
        if not (match := _REQUIRED_COPY_COUNT.search(str(error))):
            raise
    replica_count = int(match[1]) - 1
    return create(replica_count), replica_count


def wait_for_replicas(client: IndexClient) -> None:
    """Wait until all copies of each shard hold the same number of documents. Segment replication lags a refresh."""
    params = {"level": "shards", "filter_path": "indices.*.shards.*.docs.count"}
    for _ in backing_off():
        shards = client.ask("GET", "_stats/docs", params=params)["indices"][client.name]["shards"]
        if all(len({copy["docs"]["count"] for copy in copies}) == 1 for copies in shards.values()):
            return
    raise EngineError(
        f"{client.connection.engine} did not copy the new index to its replicas within a minute. "
        "Check the cluster's health, and run the gate again."
    )
