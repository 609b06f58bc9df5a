"""Both sides' rankings for the queries of one exam."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log2, sqrt, sumprod
from statistics import fmean, variance
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from gate.model.evidence import Need
from gate.model.query import Grades, Query
from gate.scoring.metrics import Metric, Scale
from gate.scoring.statistics import compute_margin_of_error
from gate.scoring.traffic import compute_traffic_shares

if TYPE_CHECKING:  # numpy takes a tenth of a second to import
    from gate.scoring.estimates.draws import GradeDraws


_BUILDS_PER_EXCEPTION = 6


def compute_confirmed_value[Value: float](values_by_build: Sequence[Value]) -> Value:
    """Return the largest value that nearly every build of a vector index reaches: all but one build in six."""
    return sorted(values_by_build)[len(values_by_build) // _BUILDS_PER_EXCEPTION]


class Scores(NamedTuple):
    baseline: float | None
    candidate: float

    @property
    def drop(self) -> float:
        return 0.0 if self.baseline is None else self.baseline - self.candidate


@dataclass(frozen=True, slots=True)
class QueryComparison:
    """One query, and what each side returned for it."""

    query: Query
    baseline: Sequence[str] | None  # None where the baseline's ranking is not known
    candidate: Sequence[str]
    scale: Scale
    top_scores: tuple[float | None, float | None] = (None, None)  # the baseline's and the candidate's
    rebuilds: Sequence[QueryComparison] = ()  # on each further build of the approximate vector indexes
    estimates: GradeDraws | None = None
    baseline_is_saved: bool = False  # it comes from a run file, so no rebuild changes it
    zero_score_ids: frozenset[str] = frozenset()  # hits that score 0 on each side that returns them
    _drops: dict[str, Sequence[float]] = field(default_factory=dict, init=False, compare=False)
    _build_drops: dict[str, Sequence[Sequence[float]]] = field(default_factory=dict, init=False, compare=False)
    _scores: dict[str, Scores] = field(default_factory=dict, init=False, compare=False)

    def scores(self, metric: str) -> Scores:
        if metric not in self._scores:
            score, grades = Metric.parse(metric).score, self.query.grades
            baseline = None if self.baseline is None else score(self.baseline, grades, self.scale)
            self._scores[metric] = Scores(baseline, score(self.candidate, grades, self.scale))
        return self._scores[metric]

    def in_each_draw[Found](self, evaluate: Callable[[Grades], Found], draws: int) -> list[Found]:
        grades = self.query.grades
        return self.estimates.map(evaluate, grades) if self.estimates else [evaluate(grades)] * draws

    def is_estimated(self, metric: str) -> bool:
        """An estimate does not make a hit judged."""
        return self.estimates is not None and Metric.parse(metric).measure != "judged"

    @property
    def is_averaged(self) -> bool:
        """Not against a saved run, which may come from the same graph as the first build."""
        return bool(self.rebuilds) and not self.baseline_is_saved

    def drops(self, metric: str, draws: int) -> Sequence[float]:
        """One for each draw of the unjudged hits' grades."""
        if self.is_averaged:
            return list(map(fmean, self.build_drops(metric, draws)))
        if not self.is_estimated(metric) or self.baseline is None:
            return [self.scores(metric).drop] * draws
        if metric not in self._drops:
            score, old, new, scale = Metric.parse(metric).score, self.baseline, self.candidate, self.scale
            self._drops[metric] = self.in_each_draw(
                lambda grades: score(old, grades, scale) - score(new, grades, scale), draws
            )
        return self._drops[metric]

    def build_drops(self, metric: str, draws: int) -> Sequence[Sequence[float]]:
        """For each draw, the drop on each build."""
        score = Metric.parse(metric).score
        builds = [(build.baseline or (), build.candidate) for build in (self, *self.rebuilds)]

        def on_each_build(grades: Grades) -> list[float]:
            return [score(old, grades, self.scale) - score(new, grades, self.scale) for old, new in builds]

        if metric not in self._build_drops:
            known = self.query.grades
            by_draw = self.in_each_draw(on_each_build, draws) if self.is_estimated(metric) else [on_each_build(known)]
            self._build_drops[metric] = by_draw
        return self._build_drops[metric] if self.is_estimated(metric) else [*self._build_drops[metric]] * draws

    @property
    def varies_between_builds(self) -> bool:
        return any((build.baseline, build.candidate) != (self.baseline, self.candidate) for build in self.rebuilds)

    def compute_drop_per_build(self, metric: str) -> list[float]:
        """Return the drop in `metric` on each build, averaged over the samples of estimated grades."""
        return list(map(fmean, zip(*self.build_drops(metric, 1), strict=True)))

    def drop_variance(self, metric: str) -> float:
        """An estimate of the variance that rebuilding gives `drops`. Only its sum over many queries is of use."""
        if not self.rebuilds:
            return 0.0
        first, *others = drops = self.compute_drop_per_build(metric)
        if self.is_averaged:
            return variance(drops) / len(drops)
        # A drop that is the first build's bad luck comes with a gain on the other builds, and a real one does not.
        # The covariance of the two is half the variance between the saved run's graph and the first build's.
        return 2 * first * (first - fmean(others))

    def least_and_most_drops(self, metric: str, draws: int) -> tuple[Sequence[float], Sequence[float]]:
        """Among the builds, for each draw, without the outliers that `compute_confirmed_value` allows."""
        if not self.rebuilds:
            return (drops := self.drops(metric, draws)), drops
        by_draw = self.build_drops(metric, draws)
        confirmed_gains = (compute_confirmed_value([-drop for drop in drops]) for drops in by_draw)
        return list(map(compute_confirmed_value, by_draw)), [-gain for gain in confirmed_gains]

    def has_relevant(self, ids: Sequence[str] | None) -> bool:
        return any(self.scale.is_relevant(self.query.grades.get(document)) for document in ids or ())

    @property
    def is_unjudged(self) -> bool:
        """A few bad grades, as when someone stops judging midway, say little about the baseline's other hits."""
        grades, hits = self.query.grades, self.baseline
        if hits is None or any(map(self.scale.is_relevant, grades.values())):
            return False
        return not grades or 2 * sum(document in grades for document in hits) < len(hits)

    def fallen(self) -> list[tuple[str, int, int | None]]:
        """Relevant documents that lost rank, with the ranks before and after: the greatest loss first."""
        after = {document: rank for rank, document in enumerate(self.candidate, 1)}
        fallen = [
            (document, rank, after.get(document))
            for rank, document in enumerate(self.baseline or (), 1)
            if self.scale.is_relevant(self.query.grades.get(document)) and after.get(document, rank + 1) > rank
        ]

        def loss(fall: tuple[str, int, int | None]) -> float:
            document, was, now = fall
            return self.scale.gain_of(self.query.grades[document]) * (
                1 / log2(was + 1) - (1 / log2(now + 1) if now else 0)
            )

        return sorted(fallen, key=loss, reverse=True)


@dataclass(frozen=True)
class Comparison:
    queries: Sequence[QueryComparison]
    evidence: Mapping[Need[Any], Any] = field(default_factory=dict)
    rebuilt_evidence: Sequence[Mapping[Need[Any], Any]] = ()  # what differs on each further build
    unjudged_could_be_relevant: bool = False  # they count as irrelevant only since no estimate could be made
    depth: int = 0  # the number of hits that each search requested

    def evidence_for[Found](self, need: Need[Found]) -> Found:
        return cast(Found, self.evidence[need])

    @property
    def finds_anything_relevant(self) -> bool:
        """With no judgments, any hit may be."""
        if not self.judged:
            return any(compared.baseline or compared.candidate for compared in self.queries)
        return any(
            compared.has_relevant(compared.baseline) or compared.has_relevant(compared.candidate)
            for compared in self.queries
        )

    @cached_property
    def has_baseline(self) -> bool:
        return any(compared.baseline is not None for compared in self.queries)

    @cached_property
    def judged(self) -> list[QueryComparison]:
        """Those that count in a mean. A gap in the baseline is neither a gain nor a loss."""
        return [
            compared
            for compared in self.queries
            if compared.query.grades and (compared.baseline is not None or not self.has_baseline)
        ]

    @cached_property
    def traffic_shares(self) -> list[float] | None:
        """The share of all searches that each of `judged` represents, or None if there are no weights."""
        judged_ids = dict.fromkeys(compared.query.id for compared in self.judged)
        shares = compute_traffic_shares([compared.query for compared in self.queries], judged_ids)
        return [shares[query_id] for query_id in judged_ids] if shares else None

    @property
    def unjudged(self) -> list[QueryComparison]:
        """Those whose baseline is known, and not whether it is good."""
        return [compared for compared in self.queries if compared.is_unjudged]

    @cached_property
    def draws(self) -> int:
        """With no estimates there is one, in which unjudged hits are irrelevant."""
        return next((len(compared.estimates) for compared in self.queries if compared.estimates), 1)

    def is_estimated(self, metric: str) -> bool:
        return any(compared.is_estimated(metric) for compared in self.queries)

    def drops(self, metric: str) -> list[Sequence[float]]:
        """For each draw, the drop of each judged query."""
        return list(zip(*(compared.drops(metric, self.draws) for compared in self.judged), strict=True))

    def within(self, segment: str | None) -> Comparison:
        queries = [compared for compared in self.queries if segment is None or segment in compared.query.segments]
        return replace(self, queries=queries)

    def named(self, name: str) -> list[QueryComparison]:
        """The queries with this id, or else with this exact text."""
        by_id = [compared for compared in self.queries if name in (compared.query.id, compared.query.file_id)]
        return by_id or [compared for compared in self.queries if compared.query.text == name]

    def deltas(self, metric: str) -> list[float]:
        return [0.0 - compared.scores(metric).drop for compared in self.judged]

    @cached_property
    def builds(self) -> int:
        """Of each side's index."""
        return 1 + max((len(compared.rebuilds) for compared in self.queries), default=0)

    @property
    def is_averaged(self) -> bool:
        return any(compared.is_averaged for compared in self.judged)

    @property
    def rebuilds(self) -> list[Comparison]:
        """One for each further build."""
        return [
            Comparison(
                [one.rebuilds[at] if one.rebuilds else one for one in self.queries],
                {**self.evidence, **found},
                unjudged_could_be_relevant=self.unjudged_could_be_relevant,
                depth=self.depth,
            )
            for at, found in enumerate(self.rebuilt_evidence[: self.builds - 1])
        ]

    def compute_mean_drop(self, metric: str, weights: Sequence[float] | None = None) -> float:
        """Return the drop that the rules use: averaged over queries, builds and samples of estimated grades."""
        return fmean(fmean(drops, weights) for drops in self.drops(metric))

    def noise(self, metric: str, weights: Sequence[float] | None = None) -> float:
        """Return the half-width of the 95% interval that rebuilding a vector index gives the mean drop.

        A build moves all queries together, so each build's mean is one sample. A few builds can agree by chance,
        so the variance that independent queries would give is a lower bound. `weights` has one for each of `judged`.
        """
        weights = weights or [1.0] * len(self.judged)
        weighted_queries = list(zip(self.judged, weights, strict=True))
        independent_variance = sum(weight**2 * compared.drop_variance(metric) for compared, weight in weighted_queries)
        lower_bound = 2 * sqrt(max(independent_variance, 0))
        drops_by_query = [compared.compute_drop_per_build(metric) for compared in self.judged if compared.is_averaged]
        averaged_weights = [weight for compared, weight in weighted_queries if compared.is_averaged]
        totals_by_build = [sumprod(drops, averaged_weights) for drops in zip(*drops_by_query, strict=True)]
        return max(lower_bound, compute_margin_of_error(totals_by_build)) / (sum(weights) or 1)

    def means(self, metric: str, weights: Sequence[float] | None = None) -> Scores:
        scores = [compared.scores(metric) for compared in self.judged]
        before = [score.baseline for score in scores if score.baseline is not None]
        return Scores(fmean(before, weights) if before else None, fmean([score.candidate for score in scores], weights))
