"""Answers searches. It starts an engine, builds an index or sends a search only when it must."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import Any, Self

from gate.corpus.file_corpus import FileCorpus
from gate.engines import kind_of
from gate.engines.adapter import Engine, Index
from gate.engines.launch import Node
from gate.errors import EngineError, FileModifiedError, GateError, InputError
from gate.model.query import HIDDEN_REASON
from gate.model.search import EngineSpec, IndexSpec, Ranking, Search, fingerprint
from gate.runtimes import Runtime
from gate.runtimes.url import BorrowedEngine
from gate.safe_text import quoted
from gate.searcher.answers import Answers
from gate.searcher.jit import choose_jit
from gate.searcher.saved_indexes import SavedIndexes
from gate.searcher.variants import as_judged, shared_ids
from gate.system.background import OutOfTimeError, in_background, map_ahead, wait_until
from gate.system.interrupts import uninterrupted
from gate.system.progress import Progress, SilentProgress

_SEARCHES_IN_BATCH = 200
_BATCHES_AT_ONCE = 3


class Searcher:
    """A context manager. Leaving it stops every engine."""

    def __init__(self, runtime: Runtime, progress: Progress, answers: Answers | None = None) -> None:
        self._runtime, self.progress, self._answers = runtime, progress, answers
        self._keeps_normal_jit, self._restores_indexes, self._saves_indexes = False, True, True
        self._nodes = ExitStack()
        self._node_exits: dict[EngineSpec, ExitStack] = {}
        self._of_versions: set[EngineSpec] = set()  # started by the search for a fix
        self._engines: dict[EngineSpec, Future[Engine]] = {}
        self._connected: dict[EngineSpec, Engine] = {}
        self._started: dict[EngineSpec, Node] = {}
        self._saving: list[Future[None]] = []
        self._closed = False
        self._deadline: float | None = None
        self._indexes: dict[IndexSpec, Future[Index]] = {}
        self._loaded: Counter[IndexSpec] = Counter()
        self._rankings: dict[Search, Ranking] = {}
        self._unrepeatable: set[Search] = set()
        self._facts: dict[Hashable, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                wait(self._saving)
        finally:
            with self._nodes, uninterrupted():
                self._closed = True
                for engine in list(self._connected.values()):
                    engine.close()
        if self._answers:
            self._answers.store.trim()

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Within it, no step is shown, and a wait past the deadline raises OutOfTimeError."""
        shown, self.progress, self._deadline = self.progress, SilentProgress(), deadline
        try:
            yield
        finally:
            self.progress, self._deadline = shown, None

    @property
    def _tries_versions(self) -> bool:
        """Only the search for a fix has a deadline. No later run needs what it builds."""
        return self._deadline is not None

    def check_time(self) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise OutOfTimeError

    def version(self, index: IndexSpec) -> str:
        """As the engine reports it."""

        def ask() -> str:
            self.index(index)
            return self._connected[index.engine].version

        return self.remembered(index, ["version"], ask)

    def remembered[Fact](self, index: IndexSpec, question: Iterable[str | bytes], ask: Callable[[], Fact]) -> Fact:
        """An answer, in JSON's types, that depends on the index and the question alone."""
        key = fingerprint(question)

        def from_cache() -> Fact:
            answer: Fact | None = self._answers.fact(index, key) if self._answers else None
            if answer is None:
                answer = ask()
                if self._answers:
                    self._answers.keep_fact(index, key, answer)
            return answer

        return self.once((index, key), from_cache)

    def keeping_scan(self, corpus: FileCorpus | None) -> AbstractContextManager[None]:
        """Within it, a corpus that an earlier run has checked is not read for its ids and titles."""
        return self._answers.keeping_scan(corpus) if self._answers and corpus else nullcontext()

    def once[Fact](self, key: Hashable, ask: Callable[[], Fact]) -> Fact:
        """An answer that holds for as long as this searcher is open."""
        if key not in self._facts:
            self._facts[key] = ask()
        answer: Fact = self._facts[key]
        return answer

    @property
    def starts_engines(self) -> bool:
        """False at an engine URL, where there is only the user's own."""
        return not isinstance(self._runtime, BorrowedEngine)

    @property
    def has_changed_cache(self) -> bool:
        return bool(self._answers and self._answers.store.has_news)

    def caches(self, index: IndexSpec) -> bool:
        return bool(self._answers and self._answers.identity(index))

    def save_index(self, spec: IndexSpec) -> None:
        """Builds it only if the cache lacks it and would take it."""
        if (saved := self._saved_indexes) and self._saves_indexes and saved.lacks(spec):
            self.index(spec)

    def recall(self, searches: Sequence[Search], question: str) -> Any:
        """What `note` has kept about these searches, or None."""
        key = self._key_of(searches, question)
        return self._answers.fact(searches[0].index, key) if self._answers and key else None

    def note(self, searches: Sequence[Search], question: str, answer: Any) -> None:
        if self._answers and (key := self._key_of(searches, question)):
            self._answers.keep_fact(searches[0].index, key, answer)

    def _key_of(self, searches: Sequence[Search], question: str) -> str | None:
        identities = [self._answers.identity(search.index) if self._answers else None for search in searches]
        if not all(identities) or not self._unrepeatable.isdisjoint(searches):
            return None
        return fingerprint(
            [question, *map(str, identities), *(b"%d %b" % (search.depth, search.request) for search in searches)]
        )

    def prepare_for_watching(self) -> None:
        """The engine will run for long, and each draft's index would crowd the cache."""
        self._keeps_normal_jit, self._saves_indexes = True, False

    def prepare_for_timings(self) -> None:
        """They need the compiler that production uses, both sides built alike, and no copying beside them."""
        self._keeps_normal_jit, self._restores_indexes, self._saves_indexes = True, False, False

    def prepare(self, specs: Iterable[IndexSpec]) -> None:
        """Starts building these side by side. A fault in one is raised when that one is used."""
        self._prepare(dict.fromkeys(specs, ()))

    def _prepare(self, job: Mapping[IndexSpec, Sequence[Search]]) -> None:
        for spec in filterfalse(self._lacks_url, job):
            if spec.engine not in self._engines:
                if self._tries_versions:
                    self._stop_own_nodes(self._of_versions - {wanted.engine for wanted in job})
                    self._of_versions.add(spec.engine)
                self._engines[spec.engine] = self._start(spec.engine, job)
            if spec not in self._indexes:
                self._indexes[spec] = self._build(spec)

    def _lacks_url(self, spec: IndexSpec) -> bool:
        return bool(spec.existing) and self.starts_engines

    def keep_only(self, specs: Sequence[IndexSpec]) -> None:
        """Frees the other indexes, for a searcher that stays open."""
        self._stop_own_nodes(self._engines.keys() - {spec.engine for spec in specs})
        for spec in self._indexes.keys() - set(specs):
            if self._indexes[spec].done() and not (built := self._indexes.pop(spec)).exception():
                built.result().discard()
        for spec, build in list(self._indexes.items()):
            # A restored corpus has the same key again, and its build must be retried.
            if build.done() and isinstance(build.exception(), FileModifiedError):
                del self._indexes[spec], self._loaded[spec]

    def _stop_own_nodes(self, engines: Iterable[EngineSpec]) -> None:
        """Each version of a `setup` that changes the node has one, so they would add up. A later use starts it anew."""
        for spec in [spec for spec in engines if spec.node and spec in self._node_exits]:
            self._indexes = {index: built for index, built in self._indexes.items() if index.engine != spec}
            del self._engines[spec], self._started[spec]
            with self._node_exits.pop(spec), uninterrupted():
                if engine := self._connected.pop(spec, None):
                    engine.close()

    def expect(self, searches: Iterable[Search]) -> dict[IndexSpec, list[Search]]:
        """Starts what these searches will need, and returns those that have no answer yet."""
        unknown = [search for search in dict.fromkeys(searches) if search not in self._rankings]
        if self._answers:
            self._rankings |= self._answers.rankings(unknown)
        missing: dict[IndexSpec, list[Search]] = {}
        for search in unknown:
            if search not in self._rankings:
                missing.setdefault(search.index, []).append(search)
        self._prepare(missing)
        return missing

    def rank(self, searches: Mapping[str, Search]) -> dict[str, Ranking]:
        for spec, unanswered in self.expect(searches.values()).items():
            self._answer(self.index(spec), unanswered)
            self.version(spec)  # so that a run from the cache can name it
        return {name: self._rankings[search] for name, search in searches.items()}

    def index(self, spec: IndexSpec) -> Index:
        if self._lacks_url(spec):
            raise InputError(
                f"index.existing names {quoted(str(spec.existing))}, which needs an engine URL. "
                "Give the cluster's with --engine-url, or as the action's engine-url."
            )
        self.prepare([spec])
        engine, index = self._engines[spec.engine], self._indexes[spec]
        if not engine.done():
            with self.progress.step(f"Starting {spec.engine}"):
                # A fault in the corpus need not wait for the engine.
                for finished in wait_until(self._deadline, [engine, index]):
                    finished.result()
        if spec.corpus and not index.done():
            verb = "Restoring" if (saved := self._saved_indexes) and saved.has(spec) else "Loading"
            with self.progress.step(f"{verb} {spec.corpus.size:,} documents", spec.corpus.size) as advance:
                shown = 0
                while not wait([index], timeout=0.1).done:
                    self.check_time()
                    loaded = self._loaded[spec]
                    advance(loaded - shown)
                    shown = loaded
                index.result()
        return index.result()

    def _start(self, spec: EngineSpec, job: Mapping[IndexSpec, Sequence[Search]]) -> Future[Engine]:
        jit = "normal" if self._keeps_normal_jit else choose_jit(job)
        node_exit = self._nodes.enter_context(ExitStack())
        try:
            node = node_exit.enter_context(self._runtime(replace(spec, jit=jit), self.progress))
        except GateError as error:
            failed: Future[Engine] = Future()
            failed.set_exception(error)
            return failed
        self._started[spec], self._node_exits[spec] = node, node_exit

        def connect() -> Engine:
            engine = kind_of(spec).connect(node, spec)
            self._connected[spec] = engine
            if self._closed:
                raise EngineError("The run has ended.")
            return engine

        return in_background(connect)

    @property
    def _saved_indexes(self) -> SavedIndexes | None:
        return SavedIndexes(self._answers) if self._answers and self._restores_indexes else None

    def _build(self, spec: IndexSpec) -> Future[Index]:
        engine, node = self._engines[spec.engine], self._started.get(spec.engine)
        saved = self._saved_indexes
        saves = self._saves_indexes and not self._tries_versions

        def build() -> Index:
            if saved and node and (restored := saved.restore(spec, node, engine.result)):
                return restored
            _ = spec.corpus and spec.corpus.size  # checks every document while the engine starts
            started, began = engine.result(), time.monotonic()
            index = started.build(spec, lambda count: self._loaded.update({spec: count}))
            if saved and node and saves:
                self._saving.append(in_background(partial(saved.save, spec, node, index, time.monotonic() - began)))
            return index

        return in_background(build)

    def _answer(self, index: Index, searches: Sequence[Search]) -> None:
        # Holdouts go last, in batches of their own, so that a fault that any other query has is told in full.
        groups = [[search for search in searches if search.holdout == wanted] for wanted in (False, True)]
        batches = [
            group[at : at + _SEARCHES_IN_BATCH] for group in groups for at in range(0, len(group), _SEARCHES_IN_BATCH)
        ]

        def rank(batch: Sequence[Search]) -> list[Ranking]:
            with hiding_holdouts(batch):
                rankings = [as_judged(search, found) for search, found in zip(batch, index.rank(batch), strict=True)]
                for search, ranking in zip(batch, rankings, strict=True):
                    _refuse_repeats(search, ranking)
                return rankings

        answered: dict[Search, Ranking] = {}
        with self.progress.step(f"Running {len(searches):,} searches", len(searches)) as advance:
            for batch, rankings in zip(
                batches, map_ahead(rank, batches, _BATCHES_AT_ONCE, self._deadline), strict=True
            ):
                answered.update(zip(batch, rankings, strict=True))
                advance(len(batch))
            index.validate_searches()
        self._rankings |= answered
        if self._answers:
            self._unrepeatable.update(search for search in searches if not index.is_repeatable(search))
            self._answers.keep_rankings({s: self._rankings[s] for s in searches if s not in self._unrepeatable})


@contextmanager
def hiding_holdouts(searches: Sequence[Search]) -> Iterator[None]:
    """An engine's reason for a refusal repeats the request, so adapters leave it to this one place to hide it."""
    try:
        yield
    except Exception as error:
        if holdout := next((search for search in searches if search.holdout), None):
            kind = InputError if isinstance(error, InputError) else EngineError
            raise kind(f"{holdout.origin}: the search failed. {HIDDEN_REASON}") from None
        raise


def _refuse_repeats(search: Search, ranking: Ranking) -> None:
    if len(set(ranking.ids)) < len(ranking.ids):
        [(repeated, _)] = Counter(ranking.ids).most_common(1)
        fix = "A hybrid query needs a search pipeline that combines its parts."
        if shared_ids(search):
            fix = "Variants share that id, so collapse the hits on the field in corpus.id_field."
        raise InputError(f"{search.origin}: the ranking holds {quoted(repeated)} twice, so it cannot be scored. {fix}")
