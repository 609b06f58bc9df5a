"""What `rankgate init` asks of each kind of engine."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from gate.model.search import EngineSpec

if TYPE_CHECKING:
    from gate.engines.connection import Connection


class FoundIndex(NamedTuple):
    paths: tuple[Path, ...]
    fields: list[str]  # those that documents fill. A name may have the wildcard *.
    text_fields: list[str]
    id_field: str | None = None
    engine: EngineSpec | None = None  # the one that the config points to. Its version is only a likely one.
    evidence: str = ""  # what points to it


class Onboarding(Protocol):
    @property
    def usual_engines(self) -> Sequence[EngineSpec]:
        """Versions to assume. Of those that fit the evidence, the first is taken."""

    def find_indexes(self, files: Sequence[Path]) -> Iterator[FoundIndex]:
        """Every index config among these files."""

    def is_search(self, body: dict[str, Any]) -> bool:
        """Whether it has the shape of a search request."""

    def plain_query(self, text_fields: Sequence[str]) -> dict[str, Any]:
        """A template that searches these fields, or all if there are none."""

    def identify(self, connection: Connection) -> EngineSpec | None:
        """None if what answers is another kind's."""
