"""A remote-store cluster that is balanced over two zones, as Amazon OpenSearch Service domains can be."""

import socket
from contextlib import ExitStack
from dataclasses import replace

import pytest
import requests

from gate.engines.connection import Connection
from gate.engines.opensearch.launch import OpenSearchDistribution
from gate.model.search import EngineSpec
from gate.runtimes import choose_runtime
from gate.runtimes.local import run_locally
from gate.system.progress import Progress
from tests.repository import break_search
from tests.results import rankings
from tests.servers.model_endpoint import send_request

pytestmark = pytest.mark.slow

ENGINE = EngineSpec("opensearch", "3.5.0", heap="400m", jit="quick")


class ZoneDistribution(OpenSearchDistribution):
    """Launches the node of one zone on each call. All nodes use the first node's snapshot directory as their store."""

    def __init__(self, transport_port):
        self._transport_port = transport_port
        self._store_directory = None

    def local_launch(self, engine, home, work):
        launch = super().local_launch(engine, home, work)
        is_first = self._store_directory is None
        self._store_directory = self._store_directory or work / "snapshots"
        settings = {
            "node.name": "a" if is_first else "b",
            "node.attr.zone": "a" if is_first else "b",
            "transport.port": self._transport_port if is_first else 0,
            "discovery.type": "zen",
            "discovery.seed_hosts": f"127.0.0.1:{self._transport_port}",
            "cluster.initial_cluster_manager_nodes": "a",
            "cluster.routing.allocation.awareness.attributes": "zone",
            "cluster.routing.allocation.awareness.force.zone.values": "a,b",
            "cluster.routing.allocation.awareness.balance": "true",
            "cluster.default_number_of_replicas": 0,
            "cluster.remote_store.index.restrict.async-durability": "true",
            "path.repo": self._store_directory,
            "node.attr.remote_store.repository.store.type": "fs",
            "node.attr.remote_store.repository.store.settings.location": self._store_directory,
            **{f"node.attr.remote_store.{kind}.repository": "store" for kind in ("segment", "translog", "state")},
        }
        command = [word for word in launch.command if word.removeprefix("-E").partition("=")[0] not in settings]
        return replace(launch, command=command + [f"-E{name}={value}" for name, value in settings.items()])


@pytest.fixture(scope="module")
def engine_url():
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        distribution = ZoneDistribution(free_socket.getsockname()[1])
    with ExitStack() as stack:
        nodes = [stack.enter_context(run_locally(distribution, ENGINE, Progress())) for _ in range(2)]
        Connection(nodes[0], ENGINE, "/_cluster/health?wait_for_nodes=2")
        yield nodes[0].url()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"number_of_replicas": 0}, "multiple of total awareness attributes [2]"),
        ({"number_of_replicas": 1, "translog.durability": "async"}, "restrict.async-durability"),
    ],
)
def test_cluster_rejects_the_settings_of_a_local_index(engine_url, settings, reason):
    assert reason in requests.put(f"{engine_url}/rejected", json={"settings": settings}, timeout=60).text


def test_gate_runs_and_cleans_up(shop, gate, engine_url):
    template = {"index_patterns": ["*"], "template": {"settings": {"number_of_replicas": 1}}}
    send_request(engine_url, "PUT", "/_index_template/everything", template)
    break_search(shop)
    result = gate(shop, runtime=choose_runtime(None, engine_url=engine_url))
    assert (rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]) == (["p6", "p7"], ["p7"])
    assert send_request(engine_url, "GET", "/rankgate-*") == {}
    templates = send_request(engine_url, "GET", "/_index_template")["index_templates"]
    assert [template["name"] for template in templates] == ["everything"]
