"""Faults that an engine cannot be made to show at will. Real loads are in each adapter's tests."""

from types import SimpleNamespace

import pytest

from gate.engines import batches
from gate.engines.loading import OrderError, load
from gate.errors import InputError
from gate.model.search import Document, EngineSpec, IndexSpec

IDS = [f"d{number}" for number in range(250)]


class ListIndex:
    origin, processor = "index.json", "a pipeline"

    def __init__(self, after_load=list, can_restore=False):
        self.sent, self.ids, self.cuts = [], [], []
        self._after_load, self._can_restore = after_load, can_restore

    def prepare(self, documents):
        return [document.id for document in documents]

    def send(self, batch):
        self.sent += batch
        return [batch[0], batch[-1]]

    def end_segment(self):
        self.cuts.append(len(self.sent))
        self.ids = self._after_load(list(dict.fromkeys(self.sent)))

    def counts(self):
        return len(set(self.sent)), len(self.ids)

    def in_index_order(self, ids):
        return [name for name in self.ids if name in ids]

    def restore_order(self):
        if self._can_restore:
            self.ids = self.sent


@pytest.fixture(autouse=True)
def one_document_in_a_batch(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_DOCUMENTS", 1)


def load_into(index, rebuild=0, check_order=True):
    corpus = SimpleNamespace(size=len(IDS), documents=lambda: (Document(name, b"{}", 0) for name in IDS))
    counts, spec = [], IndexSpec(EngineSpec("solr", "9.10.1"), (), corpus, rebuild=rebuild)
    load(index, spec, corpus, counts.append, check_order=check_order)
    return sum(counts)


def swapped(ids):
    """Across the boundary of two order checks."""
    return [*ids[:99], ids[100], ids[99], *ids[101:]]


@pytest.mark.parametrize("rebuild", [0, 1, 5, 300])
def test_rebuild_sends_leading_documents_twice_and_keeps_order_in_one_segment(rebuild):
    index = ListIndex()
    assert load_into(index, rebuild) == len(IDS)
    assert (index.sent, index.ids, len(index.cuts)) == (IDS[:rebuild] + IDS, IDS, 1)


def test_a_dropped_document_is_an_error():
    with pytest.raises(InputError, match="250 documents were sent and 249 are in the index"):
        load_into(ListIndex(lambda ids: ids[1:]))


def test_documents_out_of_order_are_an_error_unless_the_order_is_restored_or_not_promised():
    with pytest.raises(OrderError):
        load_into(ListIndex(swapped))
    assert load_into(ListIndex(swapped, can_restore=True)) == load_into(ListIndex(swapped), check_order=False)
