"""A one-node SolrCloud, which unlike a standalone Solr accepts a configset at an engine URL."""

import socket
from contextlib import contextmanager
from dataclasses import replace

from gate.engines import kind_of
from gate.engines.solr.launch import SolrDistribution, major
from gate.runtimes.local import run_locally
from gate.system.progress import Progress


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class SolrCloudDistribution(SolrDistribution):
    """Launches Solr with an embedded ZooKeeper. A node registers its port there, so the port cannot be 0."""

    def local_launch(self, engine, home, work):
        launch = super().local_launch(engine, home, work)
        zookeeper_config = f"clientPort={find_free_port()}\nclientPortAddress=127.0.0.1\ntickTime=2000\n"
        (launch.files_folder / "zoo.cfg").write_text(zookeeper_config)
        port = find_free_port()
        if major(engine) >= 10:
            properties = [
                "solr.zookeeper.server.enabled=true",
                "solr.host.advertise=127.0.0.1",
                f"solr.port.listen={port}",
            ]
        else:
            properties = ["zkRun", "host=127.0.0.1", f"jetty.port={port}"]
        options = [f"-D{item}" for item in (*properties, "zookeeper.admin.enableServer=false")]
        jar_index = launch.command.index("-jar")
        return replace(launch, command=[*launch.command[:jar_index], *options, *launch.command[jar_index:]])


@contextmanager
def run_solr_cloud(engine):
    """Yield the node once it is ready."""
    with run_locally(SolrCloudDistribution(), replace(engine, heap="512m", jit="quick"), Progress()) as node:
        kind_of(engine).connect(node, engine)
        yield node
