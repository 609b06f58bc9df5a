"""`rankgate watch`: the gate again on each save, in a searcher that stays open."""

import os
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from pathlib import Path

from gate.errors import EngineError, FileModifiedError
from gate.model.result import Result
from gate.pipeline import result_of, run_gate
from gate.repo.git import Repository
from gate.searcher.searcher import Searcher
from gate.sides.change import Change

_POLL_SECONDS = 0.05


def results_on_save(
    read: Callable[[], Change], open_searcher: Callable[[], Searcher], repository: Repository
) -> Generator[Result]:
    """The first at once, and then one for each save. It never ends."""
    watched, engine_failed = _Watched(repository), False

    def measure(searcher: Searcher) -> Result:
        nonlocal engine_failed
        try:
            change = read()
            old, new = change.indexes(change.exam)
            searcher.keep_only([old, new] if old else [new])
            searcher.prepare([new])  # also when this run is answered from the cache
            result = run_gate(change, searcher, force=True, tries_edits=False)
        except FileModifiedError:
            watched.mark_modified()
            raise
        except EngineError:
            engine_failed = True
            raise
        watched.add(change)
        return result

    while True:
        engine_failed = False
        with open_searcher() as searcher:
            searcher.prepare_for_watching()
            while not engine_failed:
                watched.remember()
                yield result_of(partial(measure, searcher))
                watched.wait()


class _Watched:
    """The files that the last run read. After an error, every file of the repository."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._read: set[str] = set()
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._is_modified = False

    def mark_modified(self) -> None:
        """End the next `wait` without a save, since a restored file can have its old timestamp and size."""
        self._is_modified = True

    def add(self, change: Change) -> None:
        # A command can import any file.
        self._read = set() if change.candidate.config.query.command else set(change.candidate.folder.tree.seen)
        self._read |= {os.path.dirname(name) for name in self._read}  # noqa: PTH120 - a new file changes its folder
        self._stamps = {name: self._stamps.get(name) or self._stamp(name) for name in self._read} or self._stamps

    def remember(self) -> None:
        """Before reading, so that a save during the run is not missed."""
        listed = self._repository.git("ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0")
        self._stamps = {name: self._stamp(name) for name in {*listed, *self._read}}

    def wait(self) -> None:
        while not self._is_modified and all(self._stamp(name) == stamp for name, stamp in self._stamps.items()):
            time.sleep(_POLL_SECONDS)
        self._is_modified = False
        time.sleep(_POLL_SECONDS)  # an editor saves in several steps

    def _stamp(self, name: str) -> tuple[int, int] | None:
        with suppress(OSError):
            status = Path(self._repository.root, name).stat()
            return status.st_ctime_ns, status.st_size  # unlike mtime, `cp -p` cannot preserve ctime
        return None
