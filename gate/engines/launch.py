"""Where engines and runtimes meet: how to start an engine, and what a started one offers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from gate.model.search import EngineSpec, Jit


@dataclass(frozen=True)
class Package:
    """An engine on conda-forge."""

    name: str
    version: str
    java: int
    empty_folders: tuple[str, ...] = ()  # that the engine needs and the package leaves out


@dataclass(frozen=True)
class LocalLaunch:
    command: Sequence[str]
    environment: Mapping[str, str]
    files_folder: Path
    port: Callable[[], int | None]  # None until the engine has bound one
    indexes_folder: Path | None = None  # for saved indexes, if that is not `files_folder`


@dataclass(frozen=True)
class ContainerLaunch:
    image: str
    command: Sequence[str]
    environment: Mapping[str, str]
    files_folder: str
    port: int
    owner: tuple[int, int]  # the user and group that the engine runs as
    indexes_folder: str | None = None  # for saved indexes, if that is not `files_folder`


# A JVM refuses to start on a flag that it no longer has, and an engine's image determines the JVM version.
_IGNORE_REMOVED_FLAGS = "-XX:+IgnoreUnrecognizedVMOptions"
# The engine's own classes need no verifying.
_UNVERIFIED = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
JIT_OPTIONS: dict[Jit, list[str]] = {
    "normal": [_IGNORE_REMOVED_FLAGS],
    # On few cores, optimising code that runs only at start-up delays it.
    "late": [
        _IGNORE_REMOVED_FLAGS,
        *_UNVERIFIED,
        *("-XX:Tier4InvocationThreshold=30000", "-XX:Tier4MinInvocationThreshold=5000"),
        *("-XX:Tier4CompileThreshold=60000", "-XX:Tier4BackEdgeThreshold=200000"),
    ],
    "quick": [_IGNORE_REMOVED_FLAGS, *_UNVERIFIED, "-XX:TieredStopAtLevel=1"],
}


class Distribution(Protocol):
    """How one kind of engine is obtained and started."""

    def package(self, engine: EngineSpec) -> Package | None:
        """None when conda-forge lacks this version, or its package lacks a plugin that the config needs."""

    def local_launch(self, engine: EngineSpec, home: Path, work: Path) -> LocalLaunch:
        """Prepares the empty folder `work` for the engine installed in `home`."""

    def container_launch(self, engine: EngineSpec) -> ContainerLaunch: ...


# Takes a request's method, URL and body, and returns the headers that authenticate it.
RequestSigner = Callable[[str, str, bytes | None], dict[str, str]]


@dataclass(frozen=True)
class Access:
    """How to reach an engine that is the user's own."""

    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    ca_bundle: str | None
    sign_request: RequestSigner | None = field(default=None, repr=False)


class StreamedFile(NamedTuple):
    name: str  # a relative path
    size: int
    content: IO[bytes]  # can be read until the next file is asked for


class Node(Protocol):
    """An engine that was started, and may not answer yet."""

    @property
    def access(self) -> Access | None:
        """None for an engine of ours. Any other holds the user's data, which must stay as it is."""

    def url(self) -> str | None:
        """Scheme, host and port. None while the address is not known."""

    def put_files(self, files: Mapping[str, bytes]) -> None:
        """Writes files, named by relative paths, under the launch's `files_folder`."""

    def put_folder(self, folder: str, files: Iterable[StreamedFile]) -> None:
        """Makes a folder in the launch's `indexes_folder`. The engine may still be starting."""

    def get_folder(self, folder: str) -> Iterator[StreamedFile]:
        """The files of a folder in the launch's `indexes_folder`."""

    def exit_reason(self) -> str | None:
        """None while the engine runs. Then why it ended, and the last lines of its log."""
