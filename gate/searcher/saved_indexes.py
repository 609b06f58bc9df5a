"""Built indexes in the cache. Each is a tar file, whose checksum is among the cache's facts about that index."""

import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from secrets import token_hex

from gate.engines.adapter import Engine, Index
from gate.engines.launch import Node, StreamedFile
from gate.engines.loading import Export
from gate.errors import GateError
from gate.model.search import IndexSpec
from gate.runtimes.archives import files_in, write_archive
from gate.searcher import store
from gate.searcher.answers import Answers

# An index that is built sooner than this is not worth its room in the cache.
LEAST_BUILD_SECONDS = 1.0

_FACT = "saved index"
_LEFT_OUT = "index left out"
_TROUBLE = (GateError, OSError, tarfile.TarError)


class SavedIndexes:
    """Any trouble is a miss, and never an error."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers

    def restore(self, spec: IndexSpec, node: Node, started: Callable[[], Engine]) -> Index | None:
        """The files are verified and copied before `started` waits for the engine."""
        if not (path := self._path(spec)) or not (saved := self._answers.fact(spec, _FACT)):
            return None
        folder = f"rankgate-{token_hex(8)}"
        with suppress(*_TROUBLE):
            if not path.is_file():
                return None
            with path.open("rb") as archive:
                # Lucene does not verify a whole file when it opens an index.
                if file_digest(archive, "sha256").hexdigest() != saved["sha256"]:
                    return None
                archive.seek(0)
                node.put_folder(folder, files_in(archive))
            with suppress(OSError):  # another user's file
                os.utime(path)
            return started().restore(spec, Export(folder, saved["notes"]))
        return None

    def has(self, spec: IndexSpec) -> bool:
        with suppress(OSError):
            return bool((path := self._path(spec)) and path.is_file())
        return False

    def lacks(self, spec: IndexSpec) -> bool:
        """Whether building this index would add it to the cache."""
        with suppress(OSError):
            if path := self._path(spec):
                return not path.is_file() and not self._answers.fact(spec, _LEFT_OUT)
        return False

    def save(self, spec: IndexSpec, node: Node, index: Index, build_seconds: float) -> None:
        self._write(spec, node, index, build_seconds)
        if self.lacks(spec):  # too small, too large, or the engine cannot export it
            self._answers.keep_fact(spec, _LEFT_OUT, True)

    def _write(self, spec: IndexSpec, node: Node, index: Index, build_seconds: float) -> None:
        if build_seconds < LEAST_BUILD_SECONDS or not (path := self._path(spec)):
            return
        unfinished = path.with_suffix(f".{token_hex(4)}.part")
        try:
            with suppress(*_TROUBLE):
                if export := index.export():
                    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    with unfinished.open("x+b") as archive:
                        write_archive(archive, _within_limit(node.get_folder(export.folder), export))
                        archive.seek(0)
                        checksum = file_digest(archive, "sha256").hexdigest()
                    unfinished.replace(path)
                    self._answers.keep_fact(spec, _FACT, {"sha256": checksum, "notes": export.notes})
        finally:
            with suppress(OSError):
                unfinished.unlink()

    def _path(self, spec: IndexSpec) -> Path | None:
        if spec.rebuild or not (identity := self._answers.identity(spec)):
            return None
        return self._answers.store.index_file(sha256(identity.encode()).hexdigest())


def _within_limit(files: Iterator[StreamedFile], export: Export) -> Iterator[StreamedFile]:
    room = store.MAX_INDEXES_BYTES
    for file in files:
        if file.name not in export.left_out:
            room -= file.size
            if room < 0:
                raise OSError("The index is larger than the cache.")
            yield file
