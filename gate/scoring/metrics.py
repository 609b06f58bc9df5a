"""The metrics. Each takes the grades of the top hits in order, with None for an unjudged hit."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import zip_longest
from math import log2
from typing import Literal

from gate.errors import suggestion
from gate.model.query import Grades
from gate.safe_text import quoted

MAX_CUTOFF = 10_000
Hits = Sequence[float | None]


@dataclass(frozen=True)
class Scale:
    gain: Literal["exponential", "linear"] = "exponential"
    relevant_from: float = 1
    top_grade: float = 3

    def gain_of(self, grade: float | None) -> float:
        if grade is None or grade <= 0:
            return 0.0
        return grade if self.gain == "linear" else 2.0**grade - 1

    def is_relevant(self, grade: float | None) -> bool:
        return grade is not None and grade >= self.relevant_from

    def count_relevant(self, grades: Iterable[float | None]) -> int:
        return len([grade for grade in grades if grade is not None and grade >= self.relevant_from])


def dcg(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    return sum((scale.gain_of(grade) / log2(rank + 1) for rank, grade in enumerate(hits, 1) if grade), 0.0)


def ndcg(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    ideal = _ideal_dcg(tuple(sorted(judged, reverse=True)[:cutoff]), scale)
    return dcg(hits, judged, cutoff, scale) / ideal if ideal else 0.0


@lru_cache(maxsize=10_000)
def _ideal_dcg(best: tuple[float, ...], scale: Scale) -> float:
    return dcg(best, best, len(best), scale)


def mrr(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    return next((1 / rank for rank, grade in enumerate(hits, 1) if scale.is_relevant(grade)), 0.0)


def precision(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    return scale.count_relevant(hits) / cutoff


def recall(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    relevant = scale.count_relevant(judged)
    return scale.count_relevant(hits) / relevant if relevant else 0.0


def average_precision(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    ranks = [rank for rank, grade in enumerate(hits, 1) if scale.is_relevant(grade)]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / scale.count_relevant(judged) if ranks else 0.0


def err(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    """Expected reciprocal rank. Its chance of stopping is exponential in the grade, whatever the gain."""
    total, still_looking = 0.0, 1.0
    for rank, grade in enumerate(hits, 1):
        stops = (2.0 ** max(grade or 0, 0) - 1) / 2.0**scale.top_grade
        total += still_looking * stops / rank
        still_looking *= 1 - stops
    return total


def success(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    return float(any(map(scale.is_relevant, hits)))


def judged_share(hits: Hits, judged: Collection[float], cutoff: int, scale: Scale) -> float:
    return (len(hits) - hits.count(None)) / len(hits) if hits else 0.0


_MEASURES: dict[str, Callable[[Hits, Collection[float], int, Scale], float]] = {
    "ndcg": ndcg,
    "dcg": dcg,
    "mrr": mrr,
    "precision": precision,
    "recall": recall,
    "map": average_precision,
    "err": err,
    "success": success,
    "judged": judged_share,
}


@dataclass(frozen=True)
class Metric:
    measure: str
    cutoff: int

    @staticmethod
    @cache
    def parse(name: str) -> Metric:
        measure, _, cutoff = name.lower().replace(" ", "").partition("@")
        if measure not in _MEASURES:
            raise ValueError(f"there is no metric {quoted(name)}. {suggestion(measure, _MEASURES)}")
        if not re.fullmatch("[1-9][0-9]{0,4}", cutoff) or int(cutoff) > MAX_CUTOFF:
            raise ValueError(f"{quoted(name)} needs a cut-off from 1 to {MAX_CUTOFF:,}, as in {measure}@10.")
        return Metric(measure, int(cutoff))

    def __str__(self) -> str:
        return f"{self.measure}@{self.cutoff}"

    def score(self, ids: Sequence[str], grades: Grades, scale: Scale) -> float:
        hits = list(map(grades.get, ids[: self.cutoff]))
        return _MEASURES[self.measure](hits, grades.values(), self.cutoff, scale)


def rank_biased_overlap(first: Sequence[str], second: Sequence[str], persistence: float = 0.9) -> float:
    """1 for equal rankings, 0 for ones with nothing in common. The top ranks weigh most."""
    if first == second:
        return 1.0
    seen: set[str] = set()
    agreement = weights = 0.0
    hits = 0
    for depth, pair in enumerate(zip_longest(first, second), 1):
        for document in pair:
            if document is not None:
                seen.add(document)
                hits += 1
        weight = persistence**depth
        agreement += weight * (hits - len(seen)) / depth
        weights += weight
    return agreement / weights
