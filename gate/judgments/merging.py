"""Merging of several raters' grades for one document, by Quepid's rules."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import floor
from statistics import fmean, median, multimode


def _merge_classic(grades: Collection[float]) -> float:
    """Return the mean of one or two grades, and otherwise the third highest."""
    return fmean(grades) if len(grades) < 3 else sorted(grades)[-3]


def _merge_by_majority(grades: Collection[float]) -> float:
    """Return the most frequent grade, or the median of all grades if there is a tie."""
    modes = multimode(grades)
    return modes[0] if len(modes) == 1 else median(grades)


DEFAULT_MERGE_RULE = "quepid_classic"
# The keys are values of `judgement_merge_rule` in a Quepid book.
MERGE_RULES: dict[str, Callable[[Collection[float]], float]] = {
    DEFAULT_MERGE_RULE: _merge_classic,
    "mean": fmean,
    "median": median,
    "min": min,
    "max": max,
    "majority": _merge_by_majority,
}


@dataclass(frozen=True)
class MergePolicy:
    rule: str = DEFAULT_MERGE_RULE
    rounds_result: bool = True
    scale: tuple[float, ...] = ()  # the valid grades, if the file lists them

    def merge_grades(self, grades: Collection[float]) -> float:
        """Apply `rule`, and round half up to a value of `scale` or an integer. Decimal grades are not rounded."""
        grade = MERGE_RULES[self.rule](grades)
        if self.rounds_result and all(given in self.scale for given in grades):
            return float(min(self.scale, key=lambda value: (abs(value - grade), -value)))
        if self.rounds_result and all(given % 1 == 0 for given in grades):
            return float(floor(grade + 0.5))
        return grade
