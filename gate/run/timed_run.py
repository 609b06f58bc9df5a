"""A timed run of its own: warmed up, with result caches off and the two sides taking turns."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

from gate.engines.adapter import Instruments
from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.model.result import Performance
from gate.model.search import Search
from gate.policy.performance import TimedRun
from gate.run.plan import SidePlan
from gate.safe_text import quoted
from gate.scoring.timings import Round, cost, rise
from gate.searcher.searcher import Searcher, hiding_holdouts
from gate.sides.side import Searches
from gate.system.background import in_background

ROUNDS = 30
_WARM_UP_SEARCHES, _WARM_UP_SECONDS = 400, 15
_SEARCHES_IN_ROUND, _MEASURING_SECONDS = 30, 60
_SHORTEST_ROUND_SECONDS = 0.05  # engines count CPU time in hundredths of a second


@dataclass(frozen=True)
class _Contestant:
    instruments: Instruments
    searches: Searches
    concurrency: int

    def _time(self, search: Search) -> float:
        with hiding_holdouts([search]):
            return self.instruments.time(search)

    def play(self, names: Sequence[str]) -> Round:
        waiting: Iterator[Search] = iter([self.searches[name] for name in names])
        before, started = self.instruments.meters(), time.perf_counter()
        clients: list[Future[list[float]]] = [
            in_background(lambda: [self._time(search) for search in waiting]) for _ in range(self.concurrency)
        ]
        latencies = [latency for client in clients for latency in client.result()]
        seconds, after = time.perf_counter() - started, self.instruments.meters()
        cpu, hits = after.cpu_seconds - before.cpu_seconds, after.cache_hits - before.cache_hits
        return Round(latencies, seconds, cpu, hits, after.heap_bytes, after.shards)


def time_sides(
    need: TimedRun, exam: Exam, baseline: SidePlan | None, candidate: SidePlan, searcher: Searcher
) -> Performance:
    names = [name for name in candidate.searches if need.segment in (None, *exam.queries[name].segments)]
    if not names:
        raise InputError(f"No search is in the segment {quoted(need.segment or '')}, so it cannot be timed.")
    plans = [candidate]
    if baseline and (shared := [name for name in names if name in baseline.searches]):
        names, plans = shared, [baseline, candidate]
    sides = [{name: plan.searches[name] for name in names} for plan in plans]
    # Both exams may ask the same of the same searches, and a timed run is long.
    key = (need, *(tuple(searches.values()) for searches in sides))
    return searcher.once(key, lambda: _time(need, sides, searcher))


def _time(need: TimedRun, sides: Sequence[Searches], searcher: Searcher) -> Performance:
    *others, candidate = timed_rounds(sides, list(sides[0]), need.concurrency, searcher)
    run = Performance(concurrency=need.concurrency, segment=need.segment, candidate=cost(candidate))
    if not others:
        return run
    [baseline] = others
    old_node, new_node = (next(iter(searches.values())).index.engine for searches in sides)
    compared = {
        "baseline": cost(baseline),
        "slowdown": rise([sum(old.latencies) for old in baseline], [sum(new.latencies) for new in candidate]),
        "cpu_increase": rise([old.cpu_seconds for old in baseline], [new.cpu_seconds for new in candidate]),
        "shared_heap": sides[0] != sides[1] and (old_node == new_node or not searcher.starts_engines),
    }
    run = run.model_copy(update=compared)
    if (
        run.shared_heap
        and searcher.starts_engines
        and need.heap_mb is not None
        and run.candidate.heap_mb > need.heap_mb
    ):
        old, new = (_heap_alone(searches, node, need, searcher) for node, searches in enumerate(sides, 1))
        own_heaps = {
            "baseline": cost(baseline).model_copy(update={"heap_mb": old}),
            "candidate": run.candidate.model_copy(update={"heap_mb": new}),
        }
        return run.model_copy(update=own_heaps | {"shared_heap": False})
    return run


def _heap_alone(searches: Searches, node: int, need: TimedRun, searcher: Searcher) -> float:
    """On an engine that holds nothing else."""
    shared = next(iter(searches.values())).index
    index = replace(shared, engine=replace(shared.engine, node=shared.engine.node + node))
    alone = {name: replace(search, index=index) for name, search in searches.items()}
    [rounds] = timed_rounds([alone], list(alone), need.concurrency, searcher)
    return cost(rounds).heap_mb


def timed_rounds(
    sides: Sequence[Searches], names: Sequence[str], concurrency: int, searcher: Searcher
) -> list[list[Round]]:
    """Each side's rounds. In one round, all sides answer the same queries."""
    contestants = [
        _Contestant(searcher.index(searches[names[0]].index).instruments, searches, concurrency) for searches in sides
    ]
    upcoming = cycle(Random(0).sample(names, len(names)))
    rounds: list[list[Round]] = [[] for _ in sides]
    with searcher.progress.step("Timing searches", ROUNDS) as advance:
        size = _warm_up(contestants, upcoming, concurrency)
        for number in range(ROUNDS):
            asked = list(islice(upcoming, size))
            turns = list(zip(contestants, rounds, strict=True))
            # Whoever goes second finds warmer caches, so they alternate.
            for contestant, played in turns[:: -1 if number % 2 else 1]:
                played.append(contestant.play(asked))
            advance(1)
    return rounds


def _warm_up(contestants: Sequence[_Contestant], upcoming: Iterator[str], concurrency: int) -> int:
    """Lets the JIT compile. Returns how many searches a round should have."""
    least = 4 * concurrency
    size, deadline = max(least, 20), time.monotonic() + _WARM_UP_SECONDS
    for _ in range(max(1, _WARM_UP_SEARCHES // size)):
        asked = list(islice(upcoming, size))
        paces = [contestant.play(asked).seconds / size for contestant in contestants]
        if time.monotonic() > deadline:
            break
    wanted = max(_SEARCHES_IN_ROUND, _SHORTEST_ROUND_SECONDS / min(paces))
    return max(least, int(min(wanted, _MEASURING_SECONDS / ROUNDS / sum(paces))))
