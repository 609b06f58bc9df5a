"""Rankings, and other answers of an engine, by content."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from gate.corpus.file_corpus import FileCorpus
from gate.model.search import IndexSpec, Ranking, Search, fingerprint, trimmed
from gate.runtimes import Identify
from gate.searcher.store import Store


@cache
def loader_version() -> str:
    """Of our own code, so that no one has to remember to raise a number."""
    return fingerprint(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))


class Answers:
    def __init__(self, store: Store, identify: Identify) -> None:
        self.store, self._identify = store, cache(identify)

    def rankings(self, searches: Iterable[Search]) -> dict[Search, Ranking]:
        by_key = {key: search for search in searches if (key := self._search_key(search))}
        found = self.store.get(list(by_key)) if by_key else {}
        return {by_key[key]: Ranking(*map(tuple, orjson.loads(value))) for key, value in found.items()}

    def keep_rankings(self, rankings: Mapping[Search, Ranking]) -> None:
        keyed = ((self._search_key(search), ranking) for search, ranking in rankings.items())
        if values := {key: trimmed(orjson.dumps([found.ids, found.scores])) for key, found in keyed if key}:
            self.store.put(values)

    def fact(self, index: IndexSpec, question: str) -> Any:
        """None if it is not known."""
        key = self._key(index, question.encode())
        return orjson.loads(self.store.get([key]).get(key, b"null")) if key else None

    def keep_fact(self, index: IndexSpec, question: str, answer: Any) -> None:
        if key := self._key(index, question.encode()):
            self.store.put({key: orjson.dumps(answer, default=float)})

    @contextmanager
    def keeping_scan(self, corpus: FileCorpus) -> Iterator[None]:
        key = sha256(f"scan {loader_version()} {corpus.scan_key}".encode()).digest()
        if known := self.store.get([key]).get(key):
            corpus.adopt_scan(known)
        yield
        with suppress(TypeError):  # a title that is no valid Unicode
            if not known and (scan := corpus.scan):
                self.store.put({key: scan})

    def identity(self, index: IndexSpec) -> str | None:
        """None for an index that is not ours alone, or whose equal scores have no order."""
        if index.existing or index.engine.shards > 1 or not (engine := self._identify(index.engine)):
            return None
        return f"{loader_version()} {index.key} {engine}"

    def _search_key(self, search: Search) -> bytes | None:
        return self._key(search.index, b"search %d %b" % (search.depth, search.request))

    def _key(self, index: IndexSpec, question: bytes) -> bytes | None:
        return sha256(f"{identity}\0".encode() + question).digest() if (identity := self.identity(index)) else None
