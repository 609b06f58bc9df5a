"""Runs the action's image as GitHub's runner does, and lets a test watch and disturb it."""

import os
import secrets
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from docker import DockerClient
from docker.models.containers import Container

from gate.runtimes.docker import STARTER_LABEL
from tests.github.runner import ACTION, Job

RUNNER_USER = (1001, 118)  # the owner of the workspace on GitHub's hosted runners
SOCKET = "/var/run/docker.sock"


def wait_for[Found](look: Callable[[], Found | None], what: str, seconds: float = 120) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(0.05)
    return found


def started_by(docker: DockerClient, starter: str) -> list[Container]:
    """Running or not. Other people's containers on the same daemon are never among them."""
    return docker.containers.list(all=True, filters={"label": f"{STARTER_LABEL}={starter}"}, ignore_removed=True)


@dataclass(frozen=True)
class Step:
    """One run of the action. `client` is its `docker run`, which the runner signals to cancel a job."""

    docker: DockerClient
    client: subprocess.Popen[bytes]
    folder: Path

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    @property
    def container_id(self) -> str:
        """Empty until the container exists."""
        id_file = self.folder / "id"
        return id_file.read_text() if id_file.exists() else ""

    def engines(self) -> list[Container]:
        return started_by(self.docker, self.container_id) if self.container_id else []

    def wait_for_engine(self) -> Container:
        def running() -> Container | None:
            assert self.client.poll() is None, f"The action ended before an engine ran:\n{self.log}"
            return next((engine for engine in self.engines() if engine.status == "running"), None)

        return wait_for(running, "an engine container")

    def wait_for_log(self, text: str) -> None:
        wait_for(lambda: text in self.log or self.client.poll() is not None, f"{text!r} in the log")
        assert text in self.log, self.log

    def exit_code(self, seconds: float = 300) -> int:
        return self.client.wait(seconds)


@dataclass(frozen=True)
class Runner:
    docker: DockerClient
    image: str

    @contextmanager
    def step(
        self,
        job: Job,
        inputs: Mapping[str, str] | None = None,
        *,
        variables: Mapping[str, str] | None = None,
        network: str | None = None,
        with_docker: bool = True,
        entrypoint: str | None = None,
    ) -> Iterator[Step]:
        """Leaving removes what the step left, so look for leftovers before that."""
        folder = job.folder / f"step-{secrets.token_hex(4)}"
        folder.mkdir()
        job.empty_file_commands()
        _give_to_runner_user(job.workspace)
        environment = {**job.environment(inputs, in_container=True), **(variables or {})}
        mounts = {**job.mounts, **({Path(SOCKET): SOCKET} if with_docker else {})}
        command = [
            *("docker", "run", "--rm", "--workdir=/github/workspace", f"--cidfile={folder / 'id'}"),
            *(f"--env={name}={value}" for name, value in environment.items()),
            *(f"--volume={host}:{inside}" for host, inside in mounts.items()),
            *([f"--network={network}"] if network else []),
            *([f"--entrypoint={entrypoint}"] if entrypoint else []),
            self.image,
        ]
        with (folder / "log").open("wb") as log:
            step = Step(self.docker, subprocess.Popen(command, stdout=log, stderr=log), folder)
        try:
            yield step
        finally:
            if step.client.poll() is None and step.container_id:
                subprocess.run(["docker", "rm", "--force", step.container_id], capture_output=True)
            step.client.kill()
            step.client.wait()
            for engine in step.engines():
                engine.remove(force=True, v=True)
            print(step.log)  # shown if the test fails

    def post_step(self, job: Job) -> AbstractContextManager[Step]:
        """What the runner starts at the end of the job, with the state that the last step saved."""
        saved = (job.folder / "file_commands" / "state").read_text()
        state = dict(f"STATE_{line}".split("=", 1) for line in saved.splitlines())
        return self.step(job, variables=state, entrypoint=ACTION["runs"]["post-entrypoint"])


def _give_to_runner_user(workspace: Path) -> None:
    """git distrusts a checkout that is not its user's, and the action is root."""
    if os.geteuid() == 0:
        for path in [workspace, *workspace.rglob("*")]:
            os.lchown(path, *RUNNER_USER)
