"""Rules about metrics. Each is checked in every draw of the unjudged hits' grades."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median_low
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from gate.model.result import TOLERANCE
from gate.model.words import capitalised
from gate.policy.rule import EVEN, WITHIN_NOISE, Amount, Doubt, MetricRule, Rule, Share, Violation, draws_where, exceeds
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.statistics import p_value


class Mean(MetricRule):
    rule: Literal["mean"] = "mean"
    max_drop: Amount | None = None
    min: Amount | None = None
    confidence: float | None = Field(default=None, ge=0.5, lt=1)
    weighted: bool = False
    compares_grades = True

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.max_drop is None and self.min is None:
            raise ValueError("this rule needs max_drop, min or both.")
        if self.confidence and self.max_drop is None:
            raise ValueError("confidence applies to max_drop. Add that, even as 0.")
        return self

    @property
    def needs_baseline(self) -> bool:
        return self.min is None

    def demand(self) -> str:
        limits = [f"falls by at most {self.max_drop:g}"] if self.max_drop is not None else []
        if self.confidence:
            limits[0] += f", or by what could be chance at {self.confidence * 100:g}% confidence"
        limits += [f"is at least {self.min:g}"] if self.min is not None else []
        return f"{self._label} {' and '.join(limits)}"

    @property
    def display_name(self) -> str:
        return super().display_name + (" (traffic-weighted)" if self.weighted else "")

    @property
    def _label(self) -> str:
        return f"{'Traffic-weighted mean' if self.weighted else 'Mean'} {self.metric}{self.scope}"

    def get_weights(self, comparison: Comparison) -> Sequence[float] | None:
        return comparison.traffic_shares if self.weighted else None

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        weights = self.get_weights(comparison)
        if self.weighted and weights is None:
            return
        by_draw = comparison.drops(self.metric)
        drops = [fmean(query_drops, weights) for query_drops in by_draw]
        if self.max_drop is not None:
            yield from self._fall(self.max_drop, comparison, drops, by_draw)
        if self.min is not None:
            yield from self._shortfall(self.min, comparison, drops)

    def needs_more_builds(self, comparison: Comparison) -> bool:
        if not comparison.is_averaged:
            return False
        weights = self.get_weights(comparison)
        baseline_mean = comparison.means(self.metric, weights).baseline or 0.0
        drop_limits = [self.max_drop, None if self.min is None else max(baseline_mean - self.min, 0)]
        drop, margin = comparison.compute_mean_drop(self.metric, weights), comparison.noise(self.metric, weights)
        return any(exceeds(margin, abs(drop - limit)) for limit in drop_limits if limit is not None)

    def _fall(
        self, limit: float, comparison: Comparison, drops: Sequence[float], by_draw: Sequence[Sequence[float]]
    ) -> Iterator[Violation]:
        weights = self.get_weights(comparison)
        means, noise = comparison.means(self.metric, weights), comparison.noise(self.metric, weights)
        if not (occurs := draws_where(exceeds(drop, max(limit, noise)) for drop in drops)):
            return
        amount = f"{means.drop:.4f}, from {means.baseline:.4f} to {means.candidate:.4f}"
        if comparison.is_estimated(self.metric):
            amount = f"an estimated {fmean(drops):.4f}"
        elif comparison.is_averaged:
            amount = f"{fmean(drops):.4f}, on average over {comparison.builds} builds of the vector index"
        message, blocks = f"{self._label} fell by {amount}. The limit is {limit:g}.", occurs
        if self.confidence:
            chances = {draw: p_value(by_draw[draw], weights) for draw in occurs}
            blocks = frozenset(draw for draw, chance in chances.items() if not exceeds(chance, 1 - self.confidence))
            verb = "supports" if len(blocks) > comparison.draws / 2 else "does not support"
            message += f" A paired test {verb} the drop (p is {median_low(chances.values()):.3f})."
        yield Violation(message, subject="max_drop", doubt=Doubt(occurs, blocks))

    def _shortfall(self, least: float, comparison: Comparison, drops: Sequence[float]) -> Iterator[Violation]:
        weights = self.get_weights(comparison)
        means = comparison.means(self.metric, weights)
        # The minimum was chosen for scores with no estimates, so the estimated change is added to such a score.
        values = [means.candidate + means.drop - drop for drop in drops]
        if not (occurs := draws_where(exceeds(least, value) for value in values)):
            return
        is_estimated = comparison.is_estimated(self.metric) or comparison.is_averaged
        amount = f"an estimated {fmean(values):.4f}" if is_estimated else f"{means.candidate:.4f}"
        message = f"{self._label} is {amount}, under the minimum of {least:g}."
        is_no_worse = means.baseline is not None and not exceeds(fmean(drops), comparison.noise(self.metric, weights))
        is_noise = is_no_worse and comparison.builds > 1 and not exceeds(least, means.candidate + means.drop)
        yield Violation(
            f"{message} {WITHIN_NOISE}" if is_noise else message,
            old=is_no_worse and not is_noise,
            advisory=is_noise,
            subject="min",
            is_absolute=True,
            doubt=Doubt(occurs, occurs),
        )


def drop_redundant_weighted_rules(policy: Sequence[Rule]) -> tuple[Rule, ...]:
    """Return `policy` for queries with no weights: without each weighted mean that it also has unweighted."""
    return tuple(
        rule
        for rule in policy
        if not (isinstance(rule, Mean) and rule.weighted and rule.model_copy(update={"weighted": False}) in policy)
    )


class _Moves(NamedTuple):
    """The queries that moved by more than some limit."""

    fell: list[tuple[QueryComparison, frozenset[int]]]  # each with the draws in which it did
    falls: list[int]  # by draw
    rises: list[int]

    @property
    def more_fell(self) -> frozenset[int]:
        return draws_where(falls > rises for falls, rises in zip(self.falls, self.rises, strict=True))

    @property
    def offset(self) -> str:
        return f"That only warns, since {median_low(self.rises):,} rose by as much."


def _moves(comparison: Comparison, metric: str, limit: float) -> _Moves:
    moves = _Moves([], [0] * comparison.draws, [0] * comparison.draws)
    for compared in comparison.judged:
        if compared.baseline == compared.candidate:
            continue
        # A move counts only as far as nearly every build of a vector index shows it.
        (least, most), far = compared.least_and_most_drops(metric, comparison.draws), limit + TOLERANCE
        if max(least) > far:
            moves.fell.append((compared, fell := draws_where(drop > far for drop in least)))
            for draw in fell:
                moves.falls[draw] += 1
        if min(most) < -far:
            for draw in draws_where(drop < -far for drop in most):
                moves.rises[draw] += 1
    return moves


class NetRule(MetricRule):
    net: bool = False
    compares_grades = True

    @property
    def unless_offset(self) -> str:
        return ", unless as many rise by that much" if self.net else ""


class PerQuery(NetRule):
    rule: Literal["per_query"] = "per_query"
    max_drop: Amount

    def demand(self) -> str:
        return f"No query{self.scope} falls by more than {self.max_drop:g} in {self.metric}{self.unless_offset}"

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        moves = _moves(comparison, self.metric, self.max_drop)
        more_fell, offset = moves.more_fell, moves.offset
        falls = [(fmean(compared.drops(self.metric, 1)), compared, occurs) for compared, occurs in moves.fell]
        for drop, compared, occurs in sorted(falls, key=lambda fall: -fall[0]):
            scores = compared.scores(self.metric)
            fall = f"fell by {scores.drop:.3f} in {self.metric}, from {scores.baseline:.3f} to {scores.candidate:.3f}"
            if compared.estimates:
                share = len(occurs) / comparison.draws
                fall = f"falls too far in {share:.0%} of the estimates, and by {drop:.3f} in {self.metric} on average"
            can_be_offset = self.net and not compared.query.critical
            yield Violation(
                f"{capitalised(compared.query.label)} {fall}. The limit is {self.max_drop:g}.",
                compared.query,
                doubt=Doubt(occurs, occurs & more_fell, EVEN) if can_be_offset else Doubt(occurs, occurs),
                excuse=offset if can_be_offset else "",
            )


class RegressedShare(NetRule):
    rule: Literal["regressed_share"] = "regressed_share"
    drop: Amount = 0.10
    max_share: Share = 0.20

    def demand(self) -> str:
        return (
            f"At most {self.max_share * 100:g}% of the queries{self.scope} "
            f"fall by more than {self.drop:g} in {self.metric}{self.unless_offset}"
        )

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        moves, judged = _moves(comparison, self.metric, self.drop), len(comparison.judged)
        if not (occurs := draws_where(exceeds(falls / judged, self.max_share) for falls in moves.falls)):
            return
        critical = (draws for compared, draws in moves.fell if compared.query.critical)
        regressed = median_low(moves.falls)
        amount = f"An estimated {regressed:,}" if comparison.is_estimated(self.metric) else f"{regressed:,}"
        yield Violation(
            f"{amount} of {judged:,} queries{self.scope} ({regressed / judged:.1%}) fell by more "
            f"than {self.drop:g} in {self.metric}. The limit is {self.max_share * 100:g}%.",
            doubt=Doubt(occurs, occurs & moves.more_fell.union(*critical), EVEN) if self.net else Doubt(occurs, occurs),
            excuse=moves.offset if self.net else "",
        )
