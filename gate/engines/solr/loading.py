"""A new core, as the shared load loop sees it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gate.engines.loading import check_restored, load
from gate.engines.solr import copy_fields, solrconfig
from gate.engines.solr.core import Core
from gate.engines.solr.documents import Preparer
from gate.engines.solr.faults import has_failed, refusal
from gate.engines.solr.index import SolrIndex
from gate.engines.solr.layout import SOLRCONFIG, by_name, properties_of
from gate.engines.solr.parameters import clock_at
from gate.engines.solr.plugins import Plugins
from gate.engines.solr.searching import CoreSearcher
from gate.engines.solr.syntax import escaped
from gate.errors import InputError
from gate.model.search import Corpus, Document, IndexSpec
from gate.system.progress import Advance


class _Prepared(NamedTuple):
    document: Document
    key: str
    json: bytes


def load_core(core: Core, spec: IndexSpec, corpus: Corpus, loaded: Advance, *, in_cloud: bool) -> SolrIndex:
    files = by_name(spec.files)
    searcher, preparer = _searcher_and_preparer(core, spec, corpus)
    is_sorted = solrconfig.index_sort(solrconfig.parse(SOLRCONFIG, files), properties_of(files)) is not None
    is_sharded = in_cloud and spec.engine.shards > 1
    destination = _NewCore(searcher, preparer, spec, corpus)
    notes = load(destination, spec, corpus, loaded, check_order=not (is_sorted or is_sharded))
    if is_sorted:
        # Each segment is sorted by itself, so only in a single one do equal scores not depend on the cuts.
        destination.update(b'{"optimize":{}}')
    return SolrIndex(searcher, spec, in_cloud=in_cloud, corpus_reads_clock=preparer.reads_clock, notes=notes)


def restored_core(core: Core, spec: IndexSpec, corpus: Corpus, notes: dict[str, Any]) -> SolrIndex:
    searcher, preparer = _searcher_and_preparer(core, spec, corpus)
    preparer.corpus_ids.update(notes["corpus_ids"])
    check_restored(_NewCore(searcher, preparer, spec, corpus), notes)
    return SolrIndex(searcher, spec, in_cloud=False)


def _searcher_and_preparer(core: Core, spec: IndexSpec, corpus: Corpus) -> tuple[CoreSearcher, Preparer]:
    files, schema = by_name(spec.files), core.schema()
    properties = properties_of(files)
    copies = copy_fields.Copies([*schema.exported_copies(), *copy_fields.recorded(files)])
    preparer = Preparer(schema, copies, Plugins(files).uuid_fields(), corpus)
    name = properties.get("collection") or properties.get("name")
    return CoreSearcher(core, preparer.key, preparer.corpus_ids, is_ours=True, production_name=name), preparer


class _NewCore:
    processor = "an update processor"

    def __init__(self, searcher: CoreSearcher, preparer: Preparer, spec: IndexSpec, corpus: Corpus) -> None:
        self._searcher, self._core, self._preparer, self._corpus = searcher, searcher.core, preparer, corpus
        self._clock = clock_at(spec.now) if spec.now else {}
        self.origin = spec.files[0].origin

    def prepare(self, documents: list[Document]) -> list[_Prepared]:
        return [_Prepared(document, *self._preparer.prepare(document)) for document in documents]

    def send(self, batch: list[_Prepared]) -> list[str]:
        reply = self._core.send("POST", "/update", b"[%b]" % b",".join(item.json for item in batch), self._clock)
        if not has_failed(reply):
            return [batch[0].key, batch[-1].key]
        error = refusal(f"{self._corpus.where(batch[0].document)}: {self._core.engine} rejected the document", reply)
        if not isinstance(error, InputError):
            raise refusal(f"{self._core.engine} failed while it loaded the corpus", reply)
        if len(batch) > 1:
            # Not every reason names the document. The half that holds it fails again.
            self.send(batch[: len(batch) // 2])
            self.send(batch[len(batch) // 2 :])
        raise error

    def end_segment(self) -> None:
        self.update(b'{"commit":{}}')

    def update(self, command: bytes) -> None:
        self._core.ask("POST", "/update", command, what=f"{self.origin}: {self._core.engine} refused the commit")

    def counts(self) -> tuple[int, int]:
        return self._preparer.count, self._searcher.look_up("*:*")["numFound"]

    def in_index_order(self, ids: Sequence[str]) -> list[str]:
        key = self._searcher.key
        phrases = " OR ".join('"' + escaped(name, '"') + '"' for name in ids)
        return [str(found.get(key)) for found in self._searcher.look_up(f"{key}:({phrases})", rows=len(ids))["docs"]]

    def restore_order(self) -> None:
        """Our merge policy keeps the order, so there is nothing to restore."""
