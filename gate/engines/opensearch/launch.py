"""How OpenSearch and Elasticsearch are started, from a package and from an image."""

import re
import shutil
from pathlib import Path

from gate.engines.launch import JIT_OPTIONS, ContainerLaunch, LocalLaunch, Package
from gate.engines.opensearch.products import PRODUCTS
from gate.model.search import EngineSpec

_JAVA_OF_PACKAGE = {("opensearch", "2.19.1"): 21, ("opensearch", "3.5.0"): 25}
_SETTINGS = {
    "discovery.type": "single-node",
    # Runners' disks are often over the watermarks.
    "cluster.routing.allocation.disk.threshold_enabled": "false",
    # It counts garbage that the parallel collector has not cleared yet.
    "indices.breaker.total.use_real_memory": "false",
    # It would slow the restoring of a saved index to 40 MB a second.
    "indices.recovery.max_bytes_per_sec": "0",
}
_SNAPSHOTS_IN_CONTAINER = "/tmp"  # Elasticsearch may not write to its config folder


def _java_options(engine: EngineSpec) -> str:
    """For throughput in a short life."""
    return (
        f"-Xms{engine.heap} -Xmx{engine.heap} -XX:-AlwaysPreTouch -XX:-HeapDumpOnOutOfMemoryError "
        f"-XX:+ExitOnOutOfMemoryError {PRODUCTS[engine.kind].image.java_options} {' '.join(JIT_OPTIONS[engine.jit])}"
    )


def _flags(settings: dict[str, str]) -> list[str]:
    return [f"-E{name}={value}" for name, value in (_SETTINGS | settings).items()]


class OpenSearchDistribution:
    def package(self, engine: EngineSpec) -> Package | None:
        if engine.modules:  # the plugins that the config needs
            return None
        java = _JAVA_OF_PACKAGE.get((engine.kind, engine.version))
        return Package("opensearch", engine.version, java, empty_folders=("plugins",)) if java else None

    def local_launch(self, engine: EngineSpec, home: Path, work: Path) -> LocalLaunch:
        config, logs, snapshots = work / "config", work / "logs", work / "snapshots"
        shutil.copytree(home / "config", config)
        logs.mkdir()
        snapshots.mkdir()
        # The stock options write logs into the installation, which runs share.
        options = config / "jvm.options"
        options.write_text(re.sub(r"(?m)^.*logs/.*$", "", options.read_text()))

        def port() -> int | None:
            ports = logs / "http.ports"
            return int(ports.read_text().split(":")[-1]) if ports.exists() else None

        settings = {
            "network.host": "127.0.0.1",
            # The system picks the ports, so two runs cannot pick the same one.
            "http.port": "0",
            "transport.port": "0",
            "node.portsfile": "true",
            "path.data": str(work / "data"),
            "path.logs": str(logs),
            "path.repo": str(snapshots),
        }
        environment = {
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(work),
            "OPENSEARCH_JAVA_OPTS": f"{_java_options(engine)} -XX:ErrorFile=/dev/stderr",
        }
        return LocalLaunch([str(home / "bin/opensearch"), *_flags(settings)], environment, config, port, snapshots)

    def container_launch(self, engine: EngineSpec) -> ContainerLaunch:
        image, settings = PRODUCTS[engine.kind].image, {"network.host": "0.0.0.0", "path.repo": _SNAPSHOTS_IN_CONTAINER}
        return ContainerLaunch(
            image=engine.image or f"{image.repository}:{engine.version}",
            command=[image.command, *(_flags(settings) if image.takes_flags else ())],
            environment={
                image.java_variable: _java_options(engine),
                **image.environment,
                # The entrypoint makes a flag of each such variable in a team's image, unless it is empty,
                # and OpenSearch refuses a flag that is given twice.
                **(dict.fromkeys(_SETTINGS | settings, "") if image.takes_flags else _SETTINGS | settings),
            },
            files_folder=image.config_folder,
            port=9200,
            owner=image.owner,
            indexes_folder=_SNAPSHOTS_IN_CONTAINER,
        )
