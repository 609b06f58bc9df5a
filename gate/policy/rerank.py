"""A reranker has to beat its own first pass."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Literal

from gate.model.evidence import Need, Sides
from gate.model.query import Grades
from gate.model.search import Ranking
from gate.policy.rule import WITHIN_NOISE, Doubt, MetricRule, Violation, draws_where, exceeds
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.metrics import Metric
from gate.scoring.statistics import compute_margin_of_error


@dataclass(frozen=True)
class FirstPass(Need[Sides[Mapping[str, Ranking]]]):
    """The rankings without reranking, for the queries that are reranked."""


class Rerank(MetricRule):
    rule: Literal["rerank"] = "rerank"
    min_gain: float = 0

    @property
    def needs_baseline(self) -> bool:
        return False

    @property
    def need(self) -> FirstPass:
        return FirstPass()

    def demand(self) -> str:
        return f"Reranking raises mean {self.metric}{self.scope} by at least {self.min_gain:g}"

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        first = comparison.evidence_for(self.need)
        if not any(compared.query.id in first.candidate for compared in comparison.judged):
            # Never an old fault: a reranker that we cannot see would then go unchecked for ever.
            yield Violation(
                f"No request is reranked for a judged query{self.scope}, so there is no gain to measure. "
                "Add a reranker, or remove this rule. It measures rescore, a reranking retriever, "
                "a search pipeline's rerank processor and Solr's rq."
            )
            return
        gains = list(map(fmean, zip(*self._gains(comparison, first.candidate, "candidate"), strict=True)))
        if occurs := draws_where(exceeds(self.min_gain, gain) for gain in gains):
            gain = fmean(gains)
            amount = f"an estimated {gain:+.4f}" if comparison.draws > 1 else f"{gain:+.4f}"
            message = (
                f"Reranking changes mean {self.metric}{self.scope} by {amount} against its own first pass. "
                f"It must gain at least {self.min_gain:g}."
            )
            is_no_worse = is_noise = False
            if first.baseline is not None:
                old_gain = fmean(map(fmean, self._gains(comparison, first.baseline, "baseline")))
                is_no_worse = self._gains_no_less(comparison)
                is_noise = is_no_worse and comparison.builds > 1 and not exceeds(self.min_gain, old_gain)
            yield Violation(
                f"{message} {WITHIN_NOISE}" if is_noise else message,
                old=is_no_worse and not is_noise,
                advisory=is_noise,
                doubt=Doubt(occurs, occurs),
            )

    def _gains_no_less(self, comparison: Comparison) -> bool:
        """Whether the candidate's reranker gains as much as the baseline's, within the 95% interval over builds."""

        def losses(build: Comparison) -> list[float]:
            first = build.evidence_for(self.need)
            old, new = (
                self._gains(build, first.baseline or {}, "baseline"),
                self._gains(build, first.candidate, "candidate"),
            )
            return [fmean(before) - fmean(after) for before, after in zip(old, new, strict=True)]

        mean_losses = [fmean(losses(build)) for build in (comparison, *comparison.rebuilds)]
        return not exceeds(fmean(mean_losses), compute_margin_of_error(mean_losses))

    def _gains(self, comparison: Comparison, first_pass: Mapping[str, Ranking], side: str) -> list[list[float]]:
        """For each judged query, one for each draw."""
        score = Metric.parse(self.metric).score

        def gain(compared: QueryComparison, grades: Grades) -> float:
            reranked, plain = getattr(compared, side), first_pass.get(compared.query.id)
            if reranked is None or plain is None:
                return 0.0
            return score(reranked, grades, compared.scale) - score(plain.ids, grades, compared.scale)

        return [compared.in_each_draw(partial(gain, compared), comparison.draws) for compared in comparison.judged]
