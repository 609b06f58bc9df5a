"""The rule `zero_results`: queries that had hits on the baseline, and have none on the candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal

from gate.model.words import capitalised
from gate.policy.rule import EVEN, Doubt, MetricRule, Share, Violation, draws_where, exceeds
from gate.policy.unjudged_queries import describe_unjudged_share
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.padding import find_repeated_padding, find_zero_score_padding, is_only_padding
from gate.scoring.traffic import compute_own_shares
from gate.scoring.views import build_judged_view

# Under `net`, only gains this large offset the loss of a query that scored more. It is the default `per_query` limit.
_LARGE_CHANGE = 0.70


class ZeroResults(MetricRule):
    rule: Literal["zero_results"] = "zero_results"
    max_share: Share = 0.05  # of the unjudged queries. Under `net`, it also limits the losses that a gain offsets.
    net: bool = False
    is_checked_on_each_build = True

    @property
    def needs_judgments(self) -> bool:
        return False

    @property
    def depth(self) -> int:
        return super().depth if self.net else 1

    def demand(self) -> str:
        exception = f", unless a gain in {self.metric} offsets it" if self.net else ""
        return (
            f"No query{self.scope} with a relevant hit loses all its hits{exception}, "
            f"and at most {self.max_share * 100:g}% of the unjudged queries do"
        )

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        emptied = [compared for compared in comparison.queries if compared.baseline and not compared.candidate]
        if judged := [compared for compared in emptied if compared.has_relevant(compared.baseline)]:
            yield from self._check_judged(judged, comparison)
        if unjudged := [compared for compared in emptied if compared.is_unjudged]:
            yield from self._check_unjudged(unjudged, comparison)

    def _check_judged(self, emptied: Sequence[QueryComparison], comparison: Comparison) -> Iterator[Violation]:
        is_few = len(emptied) == 1 or not exceeds(len(emptied) / len(comparison.judged), self.max_share)
        can_offset = self.net and is_few
        for compared in emptied:
            message = f"{capitalised(compared.query.label)} had a relevant hit, and now returns no hits."
            violation = Violation(message, compared.query)
            if can_offset and not compared.query.critical:
                violation = self._offset_by_gain(
                    violation, comparison, self._find_large_loss_draws(compared, comparison)
                )
            yield violation
        if can_offset:
            yield from self._check_judged_gain(comparison)

    def _offset_by_gain(
        self, violation: Violation, comparison: Comparison, blocking_draws: frozenset[int] = frozenset()
    ) -> Violation:
        """Return `violation`, blocking only in `blocking_draws` and in the draws where the mean does not rise."""
        gains = [0.0 - fmean(drops) for drops in comparison.drops(self.metric)]
        blocks = blocking_draws | draws_where(not exceeds(gain, 0) for gain in gains)
        amount = f"an estimated {fmean(gains):.4f}" if comparison.is_estimated(self.metric) else f"{fmean(gains):.4f}"
        return replace(
            violation,
            doubt=Doubt(frozenset(range(comparison.draws)), blocks, EVEN),
            excuse=f"This is a warning, since mean {self.metric}{self.scope} rose by {amount}.",
        )

    def _find_large_loss_draws(self, compared: QueryComparison, comparison: Comparison) -> frozenset[int]:
        """Return the draws in which `compared` drops by over `_LARGE_CHANGE`, and too few queries gain as much."""
        draws = draws_where(exceeds(drop, _LARGE_CHANGE) for drop in compared.drops(self.metric, comparison.draws))
        return draws and draws & draws_where(map(_has_more_large_drops_than_gains, comparison.drops(self.metric)))

    def _check_judged_gain(self, comparison: Comparison) -> Iterator[Violation]:
        if comparison.draws > 1 and exceeds(build_judged_view(comparison).means(self.metric).drop, 0):
            message = "A query that had hits now returns none, and only an estimated gain offsets that."
            yield Violation(message, subject="gain", needs_grades=True)

    def _check_unjudged(self, emptied: Sequence[QueryComparison], comparison: Comparison) -> Iterator[Violation]:
        zero_score, repeated = find_zero_score_padding(comparison), find_repeated_padding(comparison)
        lost = [compared for compared in emptied if not is_only_padding(compared, zero_score, repeated)]
        unjudged = comparison.unjudged
        # A query that gains only padding still matches nothing, so it offsets no loss.
        gained_count = sum(
            not compared.baseline and not zero_score.get(compared.query.id, frozenset()).issuperset(compared.candidate)
            for compared in unjudged
        )
        if lost and exceeds((len(lost) - gained_count) / len(unjudged), self.max_share):
            offset = (
                f", after subtracting the {gained_count:,} that had no hits and now have some" if gained_count else ""
            )
            violation = Violation(
                f"{describe_unjudged_share(lost, unjudged)}{self.scope} now return no hits. "
                f"The limit is {self.max_share * 100:g}%{offset}."
            )
            if self.net and comparison.judged and not exceeds(len(lost) / len(comparison.queries), self.max_share):
                yield self._offset_by_gain(violation, comparison)
                yield from self._check_judged_gain(comparison)
            else:
                yield violation
        if self.net and lost:
            yield from self._check_traffic(lost, comparison)
        for compared in lost:
            message = f"{capitalised(compared.query.label)} had hits, and now returns none."
            yield Violation(message, compared.query, advisory=not compared.query.critical)

    def _check_traffic(self, lost: Sequence[QueryComparison], comparison: Comparison) -> Iterator[Violation]:
        if not (shares := compute_own_shares([compared.query for compared in comparison.queries])):
            return
        gained = (compared for compared in comparison.unjudged if compared.candidate and not compared.baseline)
        lost_share, gained_share = (sum(shares[compared.query.id] for compared in group) for group in (lost, gained))
        if exceeds(lost_share - gained_share, self.max_share):
            yield Violation(
                f"Unjudged queries{self.scope} with {lost_share:.0%} of the searches now return no hits. "
                f"The limit is {self.max_share * 100:g}%.",
                subject="traffic",
            )


def _has_more_large_drops_than_gains(drops: Sequence[float]) -> bool:
    return sum(exceeds(drop, _LARGE_CHANGE) - exceeds(-drop, _LARGE_CHANGE) for drop in drops) > 0
