"""Possible grades for one query's unjudged hits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gate.model.query import Grades


class UnsupportedTrait(NamedTuple):
    """How a group of hits differs from the judged hits, where too few of the group are graded to estimate it."""

    description: str  # Completes "N hits ...".
    population: str  # "new", "removed" or "unjudged"
    judged_count: int


@dataclass(frozen=True, eq=False)
class GradeDraws:
    documents: Sequence[str]
    levels: NDArray[np.uint8]  # by document and draw
    grades: Sequence[float]  # by level
    unsupported: Mapping[str, UnsupportedTrait] = field(default_factory=dict)  # by document

    def __len__(self) -> int:
        return int(self.levels.shape[1])

    def map[Value](self, evaluate: Callable[[Grades], Value], known: Grades) -> list[Value]:
        """A value for each draw. Most draws repeat another, and are evaluated once."""
        packed, width = self.levels.T.tobytes(), len(self.documents)
        draws = [packed[at : at + width] for at in range(0, len(packed), width)]
        grades, values = dict(known), {}
        for draw in set(draws):
            grades.update(zip(self.documents, map(self.grades.__getitem__, draw), strict=True))
            values[draw] = evaluate(grades)
        return list(map(values.__getitem__, draws))

    def explained_variance(self, values: Sequence[float]) -> dict[str, float]:
        """How much of the variance of `values`, one for each draw, each document's grade accounts for."""
        levels = self.levels - self.levels.mean(1, keepdims=True)
        explained = (levels @ np.asarray(values, float)) ** 2 / ((levels**2).sum(1) + 1e-9) / len(self)
        return dict(zip(self.documents, explained.tolist(), strict=True))
