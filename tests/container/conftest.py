import secrets
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from docker import DockerClient

from gate.errors import EngineError
from gate.runtimes.docker_daemon import connect
from tests.container import images
from tests.container.harness import Runner
from tests.github.runner import Job, git, pull_request_job
from tests.github.server import FakeGitHub
from tests.repository import SHARED

collect_ignore = [] if (SHARED / "tools/workloads.py").exists() else ["test_cranfield.py"]


@pytest.fixture(scope="session")
def docker() -> Iterator[DockerClient]:
    try:
        client = connect()
    except EngineError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with closing(client):
        yield client


@pytest.fixture(scope="session")
def python_image(docker: DockerClient) -> str:
    return images.official_python() if images.OFFICIAL else images.python_stand_in(images.debian_stand_in())


@pytest.fixture(scope="session")
def opensearch_image(docker: DockerClient) -> str:
    return images.engine_image("opensearch")


@pytest.fixture(scope="session")
def action_image(python_image: str) -> str:
    return images.action_image(python_image)


@pytest.fixture
def runner(docker: DockerClient, action_image: str) -> Runner:
    return Runner(docker, action_image)


@pytest.fixture
def job_network(docker: DockerClient) -> Iterator[str]:
    """What the runner creates for a job that has `services:` or `container:`."""
    name = f"github_network_{secrets.token_hex(16)}"
    network = docker.networks.create(name)
    yield name
    network.remove()


@pytest.fixture
def github(docker: DockerClient, action_image: str) -> Iterator[FakeGitHub]:
    """Listens on this machine's end of the default bridge, which a job network reaches too."""
    # Docker names the gateway to a running container, but not always in the network's own description.
    probe = docker.containers.run(action_image, ["60"], entrypoint="sleep", detach=True)
    try:
        probe.reload()
        gateway = probe.attrs["NetworkSettings"]["Networks"]["bridge"]["Gateway"]
    finally:
        probe.remove(force=True)
    with FakeGitHub(host=gateway) as server:
        yield server


@pytest.fixture
def open_pull_request(github: FakeGitHub, tmp_path: Path) -> Callable[..., Job]:
    """A job for a repository's `change` branch. Both sides get the stand-in image and any `engine` keys."""

    def open_for(repository: Path, **engine: str) -> Job:
        git(repository, "checkout", "main")
        path = repository / "rankgate.yml"
        config = yaml.safe_load(path.read_text())
        config["engine"] |= {"image": images.engine_image(config["engine"]["kind"]), **engine}
        path.write_text(yaml.safe_dump(config))
        git(repository, "commit", "--all", "--message=Choose the engine's image")
        git(repository, "checkout", "change")
        git(repository, "merge", "--no-edit", "main")
        return pull_request_job(repository, github, tmp_path / "job")

    return open_for
