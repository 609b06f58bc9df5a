"""An engine in a container of its own, beside the action's or on a developer's machine."""

import os
import secrets
import socket
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any

from docker import APIClient, DockerClient, from_env
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig

from gate.engines.launch import ContainerLaunch, Node, StreamedFile
from gate.errors import EngineError, EngineStartError
from gate.runtimes.archives import files_in, streamed, write_archive
from gate.runtimes.docker_daemon import asking, connect
from gate.runtimes.docker_network import Route, choose_route, own_container_id
from gate.runtimes.engine_log import is_short_of_heap, with_ending
from gate.runtimes.pause import PauseTimer
from gate.safe_text import for_log, quoted
from gate.system.interrupts import uninterrupted
from gate.system.pids import is_dead, pid_scope
from gate.system.progress import Progress

# On every container we create. Its value is `starter()`, so what a killed run left can be found.
STARTER_LABEL = "rankgate.started-by"
# For the next run, which has no post step to tell it whom to look for.
_SCOPE_LABEL, _PID_LABEL = "rankgate.pid-scope", "rankgate.pid"

_LOG_LINES = 200
_KILLED = 137
_FOLDER_SECONDS = 20
_EMPTY_ARCHIVE = bytes(1024)
_SWEEP_TIMEOUT_SECONDS = 15
_PULL_FIX = (
    "Check engine.version and engine.image in the config. "
    "Pull a private image in an earlier step: one that is already present is used as it is."
)


@contextmanager
def run_in_docker(launch: ContainerLaunch, progress: Progress) -> Iterator[Node]:
    with closing(connect()) as client:
        with asking("find our own container"):
            route = choose_route(client.api, launch.port)
        _sweep(client.api)
        _pull_if_absent(client, launch.image, progress)
        # We choose the name, so the container can be removed even if the reply that announces it is lost.
        container = _Container(client.api, f"rankgate-engine-{secrets.token_hex(6)}", launch, route)
        try:
            container.start()
            yield container
        finally:
            container.remove()


def image_digest(image: str) -> str | None:
    """The same before and after a pull, so that a run from the cache pulls nothing."""
    with suppress(EngineError), closing(connect()) as client, asking("identify the image"):
        with suppress(NotFound):
            present = client.images.get(image).attrs
            return str(min(present.get("RepoDigests") or [present["Id"]]).rpartition("@")[2])
        return str(client.images.get_registry_data(image).id)
    return None


def starter() -> str:
    return own_container_id() or f"{socket.gethostname()}:{os.getpid()}"


def remove_started_by(started_by: str) -> list[str]:
    """Removes the containers that a killed run left, and gives their names. With no daemon there are none."""
    try:
        client = from_env(timeout=_SWEEP_TIMEOUT_SECONDS)
    except DockerException:
        return []
    label = f"{STARTER_LABEL}={started_by}"
    removed = []
    with closing(client), asking(f"remove the containers labelled {quoted(label)}"):
        for container in client.api.containers(all=True, filters={"label": label}):
            if container["State"] != "removing":
                with suppress(NotFound):
                    client.api.remove_container(container["Id"], force=True, v=True)
                    removed.append(container["Names"][0].lstrip("/"))
    return removed


def _sweep(daemon: APIClient) -> None:
    """Removes the containers of this user's killed runs on this machine."""
    with suppress(EngineError), asking("list the containers"):
        for container in daemon.containers(all=True, filters={"label": f"{_SCOPE_LABEL}={pid_scope()}"}):
            if is_dead(container["Labels"].get(_PID_LABEL, "")):
                with suppress(APIError):  # another run is removing it
                    daemon.remove_container(container["Id"], force=True, v=True)


@dataclass(frozen=True)
class _Container:
    daemon: APIClient
    name: str
    launch: ContainerLaunch
    route: Route
    access: None = None
    pause: PauseTimer = field(default_factory=PauseTimer)

    def start(self) -> None:
        launch = self.launch
        # Whatever the daemon's default driver, the log stays readable after a crash.
        log = LogConfig(type="json-file")
        with asking(f"start {quoted(launch.image)}", EngineStartError, "Check engine.image in the config."):
            # A removal that overtook the creation would find nothing to remove.
            with uninterrupted():
                self.daemon.create_container(
                    launch.image,
                    list(launch.command),
                    name=self.name,
                    user="{}:{}".format(*launch.owner),
                    environment=dict(launch.environment),
                    use_config_proxy=False,  # a proxy's address can hold a password
                    labels={STARTER_LABEL: starter(), _SCOPE_LABEL: pid_scope(), _PID_LABEL: str(os.getpid())},
                    ports=[launch.port],
                    host_config=self.daemon.create_host_config(log_config=log, **self.route.host_options()),
                    tty=True,  # one stream: Docker's log does not keep the order of two
                    detach=True,
                )
            self.daemon.start(self.name)

    def url(self) -> str | None:
        details = self._inspect()
        return self.route.url(details["NetworkSettings"]) if details else None

    def put_files(self, files: Mapping[str, bytes]) -> None:
        self._copy_in(self.launch.files_folder, streamed(files))

    def put_folder(self, folder: str, files: Iterable[StreamedFile]) -> None:
        self._wait_for_folder(self._indexes_folder)
        self._copy_in(self._indexes_folder, (file._replace(name=f"{folder}/{file.name}") for file in files))

    def get_folder(self, folder: str) -> Iterator[StreamedFile]:
        with TemporaryFile() as archive:
            with asking("copy an index from the engine's container"):
                archive.writelines(self.daemon.get_archive(self.name, f"{self._indexes_folder}/{folder}")[0])
            archive.seek(0)
            for file in files_in(archive):
                yield file._replace(name=file.name.removeprefix(f"{folder}/"))

    @property
    def _indexes_folder(self) -> str:
        return self.launch.indexes_folder or self.launch.files_folder

    def _wait_for_folder(self, folder: str) -> None:
        """Solr's image makes its data folder only once the container runs."""
        deadline = time.monotonic() + _FOLDER_SECONDS
        while time.monotonic() < deadline and not self.exit_reason():
            with asking(f"find {quoted(folder)} in the engine's container"), suppress(NotFound):
                self.daemon.put_archive(self.name, folder, _EMPTY_ARCHIVE)
                return
            time.sleep(0.1)

    def _copy_in(self, folder: str, files: Iterable[StreamedFile]) -> None:
        # Copied, not mounted: the daemon cannot see a path inside the action's container.
        with TemporaryFile() as archive:
            write_archive(archive, files, self.launch.owner)
            archive.seek(0)
            with asking(f"copy files to {quoted(folder)} in the engine's container"):
                self.daemon.put_archive(self.name, folder, archive)

    def exit_reason(self) -> str | None:
        details = self._inspect()
        if details and details["State"]["Running"]:
            return self.pause.exit_reason(is_paused=details["State"]["Paused"])
        if details is None or details["State"]["Status"] in ("removing", "dead"):
            return "Something else removed its container."
        with asking("read the engine's log"):
            log = self.daemon.logs(self.name, tail=_LOG_LINES).decode(errors="replace")
        return with_ending(_cause_of_exit(details["State"], log), log)

    def remove(self) -> None:
        try:
            # No graceful stop: a cancelled job has only seconds, and the data is of no further use.
            with uninterrupted(), asking("remove it"), suppress(NotFound):
                self.daemon.remove_container(self.name, force=True, v=True)
        except EngineError as error:
            # Raising would replace the verdict, or the error that brought us here.
            left = f"The engine's container may remain: docker rm --force --volumes {self.name}"
            print(for_log(f"{left}\n{error}"), file=sys.stderr)

    def _inspect(self) -> dict[str, Any] | None:
        with asking("inspect the engine's container"), suppress(NotFound):
            return dict(self.daemon.inspect_container(self.name))
        return None


def _pull_if_absent(client: DockerClient, image: str, progress: Progress) -> None:
    with asking(f"pull {quoted(image)}", EngineStartError, _PULL_FIX):
        with suppress(NotFound):
            client.images.get(image)
            return
        with progress.step(f"Pulling {image}"):
            for event in client.api.pull(image, stream=True, decode=True):
                # A pull that fails half way has already answered 200.
                if "error" in event:
                    raise APIError(event["error"], explanation=event["error"])


def _cause_of_exit(state: Mapping[str, Any], log: str) -> str:
    exited = f"Its container exited with code {state['ExitCode']}"
    if is_short_of_heap(log):
        return f"{exited}, out of heap. Raise engine.heap in the config."
    if state["OOMKilled"] or "insufficient memory for the Java Runtime" in log:
        return f"{exited}, out of memory. Lower engine.heap in the config, or give Docker more memory."
    if "NullPointerException" in log and "jdk.internal.platform.cgroupv2" in log.lower():
        return (
            f"{exited}: its Java is too old for this machine's cgroups. Early OpenSearch 2.x and Elasticsearch 7 "
            "images crash so on current runners. Name a later engine.version, or an engine.image with a newer Java."
        )
    if state["ExitCode"] == _KILLED:
        return f"{exited}: it was killed, most often for lack of memory."
    return f"{exited}."
