"""The base's set of documents in the pull request's fields and units, on which a new search config is checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import ceil
from typing import Any

import orjson

from gate.corpus.file_corpus import FileCorpus
from gate.corpus.migration import Migration, flatten_fields, infer_migration
from gate.model.search import Document, fingerprint

MAX_SAMPLE_SIZE = 2000  # of the documents from which a migration is inferred


@dataclass(frozen=True)
class MergedCorpus:
    """Streams the documents of `base`, with the migrated fields of `candidate`, or else with converted values."""

    base: FileCorpus
    candidate: FileCorpus  # loaded in the order of `base`

    @property
    def digest(self) -> str:
        return fingerprint(["merged", self.base.digest, self.candidate.digest])

    @property
    def size(self) -> int:
        return self.base.size

    @property
    def key_field(self) -> str:
        return self.candidate.key_field

    @cached_property
    def shared_ids(self) -> Mapping[str, str]:
        candidate_ids = self.candidate.shared_ids
        return {key: candidate_ids.get(key, shared_id) for key, shared_id in self.base.shared_ids.items()}

    @property
    def stored_bytes(self) -> int:
        return self.base.stored_bytes

    @cached_property
    def migration(self) -> Migration:
        """The conversion of each field, inferred from evenly spaced documents that both corpora have."""
        shared_count = self.base.size - self.candidate.edit_since(self.base).removed
        pairs = ((old, new) for old, new in self._pair_documents() if new)
        sample = islice(pairs, 0, None, max(1, ceil(shared_count / MAX_SAMPLE_SIZE)))
        return infer_migration(
            [
                (flatten_fields(orjson.loads(old.source)), flatten_fields(orjson.loads(new.source)))
                for old, new in sample
            ]
        )

    def documents(self) -> Iterator[Document]:
        for old, new in self._pair_documents():
            if new and new.source == old.source:
                yield new
            elif new:
                yield new._replace(source=orjson.dumps(self._merge_versions(old, new)))
            else:
                source = orjson.dumps(self.migration.convert_document(orjson.loads(old.source)))
                yield old._replace(source=source, part=old.part + len(self.candidate.files))

    def equals_candidate(self) -> bool:
        """Return whether the migration accounts for every edit. Call it only if both corpora have the same ids."""
        return all(
            new and flatten_fields(self._merge_versions(old, new)) == flatten_fields(orjson.loads(new.source))
            for old, new in self._pair_documents()
        )

    def _merge_versions(self, old: Document, new: Document) -> dict[str, Any]:
        return self.migration.convert_document(orjson.loads(old.source), orjson.loads(new.source))

    def where(self, document: Document) -> str:
        base_part = document.part - len(self.candidate.files)
        if base_part < 0:
            return self.candidate.where(document)
        return f"The base's {self.base.where(document._replace(part=base_part))}"

    def _pair_documents(self) -> Iterator[tuple[Document, Document | None]]:
        """Yield each base document with the candidate's version. `candidate` yields those first, in the same order."""
        new_documents = self.candidate.documents()
        next_document = next(new_documents, None)
        for old in self.base.documents():
            if next_document and next_document.id == old.id:
                yield old, next_document
                next_document = next(new_documents, None)
            else:
                yield old, None
        # A file is verified against its first read only when it is read to the end.
        for _ in new_documents:
            pass


def merge_corpora(base: FileCorpus, candidate: FileCorpus) -> MergedCorpus:
    ordered = candidate if candidate.base else candidate.in_order_of(base)
    return MergedCorpus(ordered.base or base, ordered)


def select_base_documents(base: FileCorpus, candidate: FileCorpus) -> FileCorpus | MergedCorpus:
    """Return the documents of `base`, migrated as in `candidate`. An equal input is reused, to share its index."""
    edit = candidate.edit_since(base)
    if not edit.edited or not (merged := merge_corpora(base, candidate)).migration.fields:
        return base
    return candidate if not (edit.added or edit.removed) and merged.equals_candidate() else merged
