"""Loading a corpus, and checking that all of it is there and that equal scores come back in corpus order."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol

from gate.engines.batches import batches
from gate.errors import EngineError, InputError
from gate.model.search import Corpus, Document, IndexSpec
from gate.system.background import map_ahead
from gate.system.progress import Advance

_IDS_AT_ONCE = 100


class OrderError(EngineError):
    """Every document was loaded, but they do not lie in corpus order."""


class Export(NamedTuple):
    """A built index as files, from which another engine can restore it."""

    folder: str  # in the node's indexes folder
    notes: dict[str, Any]  # what the load learned, in JSON's types
    left_out: tuple[str, ...] = ()  # files of the folder that a copy must not have


class Destination[Batch](Protocol):
    """A new, empty index. Its ids are the engine's own."""

    @property
    def origin(self) -> str:
        """The user's file that defines it, for messages."""

    @property
    def processor(self) -> str:
        """The engine's name for what can change a document on its way in, such as "an ingest pipeline"."""

    def prepare(self, documents: list[Document]) -> Batch:
        """Runs while the batch before is being sent."""

    def send(self, batch: Batch) -> Sequence[str]:
        """Returns the ids whose order is checked: the first and last, or all if some had to be sent again."""

    def end_segment(self) -> None:
        """Makes all that was sent searchable."""

    def counts(self) -> tuple[int, int]:
        """How many documents were sent, and how many the index holds."""

    def in_index_order(self, ids: Sequence[str]) -> list[str]:
        """These ids, in the order in which the index returns equal scores."""

    def restore_order(self) -> None:
        """Does what it can, if anything, about documents that lie out of order."""


def load[Batch](
    destination: Destination[Batch], spec: IndexSpec, corpus: Corpus, loaded: Advance, *, check_order: bool
) -> dict[str, Any]:
    """Returns the notes for `check_restored`. Several shards, or a user's index sort, have no corpus order to check."""
    order_check_ids = _send_all(destination, corpus, spec.rebuild, loaded)
    sent, indexed = destination.counts()
    if indexed != sent:
        raise InputError(
            f"{destination.origin}: {sent:,} documents were sent and {indexed:,} are in the index. "
            f"Look for {destination.processor} that drops documents or changes their ids."
        )
    notes = {"count": indexed, "order_check_ids": order_check_ids if check_order else []}
    if not check_order or _is_in_order(destination, order_check_ids):
        return notes
    destination.restore_order()
    if not _is_in_order(destination, order_check_ids):
        raise OrderError(
            f"{destination.origin}: {spec.engine} did not keep the documents in corpus order, so equal scores could "
            f"rank differently from run to run. Look for {destination.processor} that changes their ids."
        )
    return notes


def check_restored[Batch](destination: Destination[Batch], notes: dict[str, Any]) -> None:
    if destination.counts()[1] != notes["count"] or not _is_in_order(destination, notes["order_check_ids"]):
        raise EngineError("The restored index does not have the documents, or the order, that it was saved with.")


def _iter_prepared_batches[Batch](
    destination: Destination[Batch], corpus: Corpus, rebuild: int
) -> Iterator[tuple[int, Batch]]:
    """Yield each batch with the number of documents that it adds. The first `rebuild` documents are sent twice.

    Their overwritten copies take the first HNSW nodes, so every other document draws another level and gets other
    neighbours. A shuffled load would change the order of equal scores, and another segment would raise recall.
    """
    documents = corpus.documents()
    if leading_documents := list(islice(documents, rebuild)):
        leading_batch = destination.prepare(leading_documents)
        yield 0, leading_batch
        yield len(leading_documents), leading_batch
    for batch in batches(documents):
        yield len(batch), destination.prepare(batch)


def _send_all[Batch](destination: Destination[Batch], corpus: Corpus, rebuild: int, loaded: Advance) -> list[str]:
    """Returns the ids whose order is checked."""

    def send(counted: tuple[int, Batch]) -> tuple[int, Sequence[str]]:
        return counted[0], destination.send(counted[1])

    order_check_ids: dict[str, None] = {}
    # One batch at a time keeps the order.
    for count, ids in map_ahead(send, _iter_prepared_batches(destination, corpus, rebuild), width=1):
        order_check_ids |= dict.fromkeys(ids)
        loaded(count)
    destination.end_segment()
    return list(order_check_ids)


def _is_in_order[Batch](destination: Destination[Batch], ids: Sequence[str]) -> bool:
    # Each group begins with the last id of the one before.
    groups = (list(ids[start : start + _IDS_AT_ONCE]) for start in range(0, len(ids), _IDS_AT_ONCE - 1))
    return all(destination.in_index_order(group) == group for group in groups)
