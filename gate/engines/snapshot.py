"""What `rankgate init --from` needs from a live index. All of it only reads."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

IDS_AT_ONCE = 500


def id_batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + IDS_AT_ONCE] for start in range(0, len(ids), IDS_AT_ONCE))


class LiveConfig(NamedTuple):
    files: dict[str, bytes]  # by their paths in the repository
    keys: dict[str, Any]  # for rankgate.yml
    id_field: str
    text_fields: list[str]
    advice: list[str]  # about what cannot be fetched
    source_fields: Sequence[str] = ()  # the mapped fields whose values a document has to bring, by their dotted names


class Snapshot(Protocol):
    def config(self) -> LiveConfig: ...

    def sample(self, count: int) -> list[str]:
        """Ids, the same for the same index."""

    def documents(self, ids: Sequence[str]) -> Iterator[dict[str, Any]]:
        """Those that exist, with those that they are joined to, and without the engine's own bookkeeping."""
