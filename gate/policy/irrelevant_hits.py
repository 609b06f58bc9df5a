"""The rule `irrelevant_hits`. nDCG, MRR and precision do not change when irrelevant hits follow the relevant ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from gate.model.result import Hit
from gate.model.words import counted
from gate.policy.rule import Amount, Doubt, MetricRule, Violation, draws_where, exceeds
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.padding import find_repeated_padding, find_zero_score_padding
from gate.scoring.views import build_judged_view

if TYPE_CHECKING:
    from gate.scoring.estimates.draws import GradeDraws

# The gain in the metric's mean that offsets one more irrelevant hit per query.
_GAIN_PER_HIT = 0.01


@dataclass
class _HitCounts:
    """Irrelevant hits within the cutoff, summed over `query_count` queries: the candidate's minus the baseline's."""

    query_count: int
    estimated_by_draw: list[int]
    measured: int = 0
    zero_score: int = 0  # the part of `measured` that has no grade and a score of 0
    assumed: int = 0  # the part of `measured` that has no grade, where unjudged hits count as irrelevant
    removed_estimated: int = 0
    # Hits with no grade and no estimate that make a ranking longer, each with its index among its query's.
    unknown_hits: list[tuple[int, Hit]] = field(default_factory=list)
    repeated: int = 0  # how many of `unknown_hits` are repeated padding
    appended_relevance: list[bool] = field(default_factory=list)  # of the graded new hits in rankings that grew

    def compute_increase_by_draw(self) -> list[float]:
        return [(self.measured + estimated) / self.query_count for estimated in self.estimated_by_draw]

    def compute_expected_unknown_increase(self) -> float:
        """Return the increase expected from `unknown_hits`, at the rate of the graded new hits (Laplace's rule)."""
        irrelevant_rate = (self.appended_relevance.count(False) + 1) / (len(self.appended_relevance) + 2)
        return (self.repeated + irrelevant_rate * (len(self.unknown_hits) - self.repeated)) / self.query_count


class _HitCounter:
    """Counts the hits that enter and leave the top `cutoff` of a comparison's queries."""

    def __init__(self, comparison: Comparison, cutoff: int) -> None:
        self._comparison, self._cutoff = comparison, cutoff
        self._zero_score_padding = find_zero_score_padding(comparison)
        self._repeated_padding = find_repeated_padding(comparison)

    def count_hits(self, queries: Sequence[QueryComparison]) -> _HitCounts:
        counts = _HitCounts(len(queries), [0] * self._comparison.draws)
        estimated_changes = []
        for compared in queries:
            if compared.baseline != compared.candidate and (estimated_signs := self._add_query(compared, counts)):
                estimated_changes.append((compared, estimated_signs))
        if estimated_changes:
            counts.estimated_by_draw = _sum_estimated_changes(estimated_changes)
        return counts

    def _add_query(self, compared: QueryComparison, counts: _HitCounts) -> dict[str, int]:
        """Add `compared` to `counts`. Return its estimated hits that enter (1) or leave (-1) the top `cutoff`."""
        baseline, candidate = (compared.baseline or ())[: self._cutoff], compared.candidate[: self._cutoff]
        signs = dict.fromkeys(candidate, 1)
        for document_id in baseline:
            if signs.pop(document_id, None) is None:
                signs[document_id] = -1
        grades, growth = compared.query.grades, len(candidate) - len(baseline)
        zero_score_ids = self._zero_score_padding.get(compared.query.id, ())
        estimated_ids = compared.estimates.documents if compared.estimates else ()
        estimated_signs, unknown_signs = {}, {}
        for document_id, sign in signs.items():
            if document_id in zero_score_ids and document_id not in grades:
                counts.measured += sign
                counts.zero_score += sign
            elif document_id in estimated_ids:
                estimated_signs[document_id] = sign
                counts.removed_estimated += sign < 0
            elif document_id in grades:
                is_relevant = compared.scale.is_relevant(grades[document_id])
                counts.measured += 0 if is_relevant else sign
                if sign > 0 and growth > 0:
                    counts.appended_relevance.append(is_relevant)
            elif self._comparison.unjudged_could_be_relevant or compared.is_unjudged:
                unknown_signs[document_id] = sign
            else:
                counts.measured += sign
                counts.assumed += sign
        if unknown_signs:
            self._add_unknown_hits(compared, unknown_signs, growth, counts)
        return estimated_signs

    def _add_unknown_hits(
        self, compared: QueryComparison, signs: dict[str, int], growth: int, counts: _HitCounts
    ) -> None:
        net_count = sum(signs.values())
        repeated_ids = self._repeated_padding.get(compared.query.id, frozenset())
        added_ids = [document_id for document_id, sign in signs.items() if sign > 0]
        if compared.is_unjudged:
            # Nothing is known about this query's hits, so only evidence of padding counts.
            added_ids = [document_id for document_id in added_ids if document_id in repeated_ids]
        else:
            # The removed hits may all have been irrelevant.
            counts.measured += min(net_count, 0)
        added_ids = added_ids[: max(min(net_count, growth), 0)]
        counts.repeated += len(repeated_ids.intersection(added_ids))
        counts.unknown_hits += enumerate(Hit(query=compared.query.id, document=one) for one in added_ids)


def _sum_estimated_changes(changes: Sequence[tuple[QueryComparison, dict[str, int]]]) -> list[int]:
    """Return, for each draw, the sum of the signs of the hits that the draw makes irrelevant."""
    import numpy as np

    def count_by_draw(compared: QueryComparison, estimates: GradeDraws, signs: dict[str, int]) -> np.ndarray:
        is_irrelevant_by_level = np.less(estimates.grades, compared.scale.relevant_from)
        sign_by_document = np.array([signs.get(document_id, 0) for document_id in estimates.documents], np.float32)
        return np.asarray(sign_by_document @ is_irrelevant_by_level.take(estimates.levels))

    counts = [count_by_draw(compared, compared.estimates, signs) for compared, signs in changes if compared.estimates]
    return list(map(int, np.sum(counts, axis=0)))


class IrrelevantHits(MetricRule):
    rule: Literal["irrelevant_hits"] = "irrelevant_hits"
    max_increase: Amount = 0.5
    is_checked_on_each_build = True

    @property
    def needs_judgments(self) -> bool:
        return False

    def demand(self) -> str:
        return (
            f"Irrelevant hits in the top {self.depth}{self.scope} increase by at most {self.max_increase:g} per query, "
            f"unless a gain in {self.metric} offsets them"
        )

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        """Check the judged queries, which a large log would dilute, and then all queries."""
        counter = _HitCounter(comparison, self.depth)
        judged = comparison.judged
        violations = list(self._check_counts(counter.count_hits(judged), comparison, "judged query")) if judged else []
        all_queries = [compared for compared in comparison.queries if compared.baseline is not None]
        if not violations and len(all_queries) > len(judged):
            violations = list(self._check_counts(counter.count_hits(all_queries), comparison, "query"))
        yield from violations

    def _check_counts(self, counts: _HitCounts, comparison: Comparison, unit: str) -> Iterator[Violation]:
        increases = counts.compute_increase_by_draw()
        unknown_increase = counts.compute_expected_unknown_increase()
        if not exceeds(max(increases) + unknown_increase, self.max_increase):
            return
        gains = self._compute_gain_by_draw(comparison)
        occurs = draws_where(exceeds(increase, self.max_increase) for increase in increases)
        blocks = draws_where(map(self._is_blocking, increases, gains, strict=True))
        message = self._describe_increase(counts, unit)
        if occurs:
            excuse = f"This is a warning, since mean {self.metric} rose by {fmean(gains):.4f}."
            yield Violation(message, doubt=Doubt(occurs, blocks), excuse=excuse)
        if len(blocks) == comparison.draws:
            return
        if counts.unknown_hits and self._is_blocking(fmean(increases) + unknown_increase, fmean(gains)):
            yield self._request_grades(counts)
        elif self._depends_on_estimated_gain(counts, comparison):
            yield Violation(f"{message} Only an estimated gain offsets them.", subject="gain", needs_grades=True)

    def _is_blocking(self, increase: float, gain: float) -> bool:
        return exceeds(increase, self.max_increase) and exceeds(_GAIN_PER_HIT * increase, gain)

    def _compute_gain_by_draw(self, comparison: Comparison) -> list[float]:
        if not comparison.judged:
            return [0.0] * comparison.draws
        return [0.0 - fmean(drops) for drops in comparison.drops(self.metric)]

    def _depends_on_estimated_gain(self, counts: _HitCounts, comparison: Comparison) -> bool:
        """Return whether the rule fails with no estimate: on the least possible increase, and the judged hits' gain."""
        min_increase = (counts.measured - counts.removed_estimated) / counts.query_count
        if comparison.draws == 1 or not exceeds(min_increase, self.max_increase):
            return False
        return self._is_blocking(min_increase, fmean(self._compute_gain_by_draw(build_judged_view(comparison))))

    def _describe_increase(self, counts: _HitCounts, unit: str) -> str:
        increase = fmean(counts.compute_increase_by_draw())
        amount = f"an estimated {increase:.2f}" if any(counts.estimated_by_draw) else f"{increase:.2f}"
        sentences = [
            f"Irrelevant hits in the top {self.depth}{self.scope} increased by {amount} per {unit}.",
            f"The limit is {self.max_increase:g}.",
        ]
        if counts.zero_score > 0:
            sentences.append(
                f"{counted(counts.zero_score, 'more hit has', 'more hits have')} a score of 0, "
                "as when a query matches every document."
            )
        if counts.assumed > 0:
            sentences.append(f"The count includes {counted(counts.assumed, 'more unjudged hit')}.")
        return " ".join(sentences)

    def _request_grades(self, counts: _HitCounts) -> Violation:
        message = (
            f"The candidate adds {counted(len(counts.unknown_hits), 'unjudged hit')} to rankings{self.scope} that had "
            f"fewer than {self.depth} hits. If they are irrelevant, they exceed the limit of {self.max_increase:g} "
            "more irrelevant hits per query."
        )
        if counts.repeated:
            message += f" The same few documents account for {counts.repeated:,} of them."
        hits = tuple(hit for _, hit in sorted(counts.unknown_hits, key=lambda indexed_hit: indexed_hit[0]))
        return Violation(message, subject="unjudged", needs_grades=True, hits_to_grade=hits)
