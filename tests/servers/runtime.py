"""A runtime that starts every supported engine as a local process."""

import re
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from gate.engines import kind_of
from gate.engines.launch import LocalLaunch
from gate.runtimes.local import LocalNode, run_locally
from tests.servers.installation import install_elasticsearch, install_opensearch
from tests.servers.root_endpoint_proxy import run_root_endpoint_proxy

# Maven artifact ids, by OpenSearch version. Maven Central has no neural-search for 3.5.0.
OPENSEARCH_PLUGINS = {"2.19.1": ("opensearch-knn", "neural-search"), "3.5.0": ("opensearch-knn",)}


class ElasticsearchNode(LocalNode):
    """A local Elasticsearch whose URL is that of the proxy that supplies `GET /`."""

    proxy_url = None

    def get_direct_url(self):
        return super().url()

    def url(self):
        return self.get_direct_url() and self.proxy_url


def run_server(engine, progress):
    """Return a context manager for a node of `engine`. This function is a `Runtime`."""
    if engine.kind == "elasticsearch":
        return run_elasticsearch(engine)
    if engine.kind == "opensearch":
        return run_opensearch(engine, OPENSEARCH_PLUGINS[engine.version])
    return run_locally(kind_of(engine).distribution, engine, progress)


@contextmanager
def run_opensearch(engine, plugins):
    home, java_home = install_opensearch(engine.version, plugins)
    with ExitStack() as stack:
        node = LocalNode()
        stack.callback(node.stop)
        node.start(kind_of(engine).distribution.local_launch(engine, home, node.make_folder(home)), java_home)
        yield node


@contextmanager
def run_elasticsearch(engine, settings=None):
    """Yield a node. `settings` override the node settings of the product's container launch."""
    home, java_home = install_elasticsearch(engine.version)
    with ExitStack() as stack:
        node = ElasticsearchNode()
        stack.callback(node.stop)
        node.proxy_url = stack.enter_context(run_root_endpoint_proxy(node.get_direct_url))
        launch = build_elasticsearch_launch(engine, home, node.make_folder(home), settings or {})
        node.start(replace(launch, environment={**launch.environment, "ES_JAVA_HOME": str(java_home)}), java_home)
        yield node


def build_elasticsearch_launch(engine, home, work_directory, extra_settings):
    """Use the settings and JVM options that the product gives the official image, with local paths and ports."""
    config_directory, log_directory = work_directory / "config", work_directory / "logs"
    # Elasticsearch refuses a temporary directory that contains its config directory.
    snapshot_directory, temporary_directory = work_directory / "snapshots", work_directory / "tmp"
    shutil.copytree(home / "config", config_directory)
    for directory in (log_directory, snapshot_directory, temporary_directory):
        directory.mkdir()
    # The default options write logs into `home`, which is shared and read-only.
    jvm_options = config_directory / "jvm.options"
    jvm_options.write_text(re.sub(r"(?m)^.*(Xlog:gc|ErrorFile|HeapDumpPath).*$", "", jvm_options.read_text()))

    image_environment = kind_of(engine).distribution.container_launch(engine).environment
    settings = {name: value for name, value in image_environment.items() if "." in name}
    del settings["ingest.geoip.downloader.enabled"]  # The distribution lacks the module that defines it.
    settings |= {
        "network.host": "127.0.0.1",
        "http.port": "0",
        "transport.port": "0",
        "node.portsfile": "true",
        "path.data": work_directory / "data",
        "path.logs": log_directory,
        "path.repo": snapshot_directory,
        **extra_settings,
    }
    environment = {
        "ES_PATH_CONF": str(config_directory),
        "ES_TMPDIR": str(temporary_directory),
        "ES_JAVA_OPTS": image_environment["ES_JAVA_OPTS"],
    }

    def read_port():
        ports_file = log_directory / "http.ports"
        return int(ports_file.read_text().split(":")[-1]) if ports_file.exists() else None

    command = [str(home / "bin/elasticsearch"), *(f"-E{name}={value}" for name, value in settings.items())]
    return LocalLaunch(command, environment, config_directory, read_port, snapshot_directory)
