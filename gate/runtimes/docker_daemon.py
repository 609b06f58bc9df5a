"""Reaching the Docker daemon, and turning its failures into our errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from docker import DockerClient, from_env
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

from gate.errors import EngineError

_WAYS_OUT = (
    "Start Docker, and check that this user may use it (docker info). In a workflow, use a Linux runner "
    "that has Docker, such as ubuntu-latest. On the command line, --runtime local needs no Docker."
)


def connect() -> DockerClient:
    # The API version is negotiated: runners upgrade their daemon without notice.
    with asking("tell its version"):
        return from_env()


@contextmanager
def asking(to: str, refusal: type[EngineError] = EngineError, fix: str = "") -> Iterator[None]:
    """A daemon that says no raises `refusal`. One that says nothing is never the fault of the inputs."""
    try:
        yield
    except APIError as error:
        raise refusal(f"Docker could not {to}: {error.explanation or error}\n{fix}".strip()) from error
    # The SDK's streams let urllib3's errors through. Those of requests are OSErrors.
    except (DockerException, HTTPError, OSError) as error:
        raise EngineError(f"Docker does not answer: {_root_cause(error)}\n{_WAYS_OUT}") from error


def _root_cause(error: BaseException) -> BaseException:
    while earlier := error.__cause__ or error.__context__:
        # What lies beyond is only what we were handling when the request was made.
        if not isinstance(earlier, DockerException | HTTPError | OSError):
            break
        error = earlier
    return error
