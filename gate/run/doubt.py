"""What unjudged hits leave open, and which grades would settle it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, quantiles

from gate.model.result import Estimate, Finding, Hit
from gate.model.words import counted
from gate.policy.apply import OpenRule
from gate.policy.rule import MetricRule, exceeds
from gate.policy.scores import Mean, PerQuery
from gate.scoring.comparison import Comparison, QueryComparison

_MOST_DECISIVE = 200
_MAX_DESCRIBED_GROUP_COUNT = 3


def needs_judgments(open_rules: Sequence[OpenRule]) -> Finding:
    reasons = dict.fromkeys([*_describe_unsupported_hits(open_rules), *(found.reason for found in open_rules)])
    message = " ".join(["This is no regression yet: the verdict depends on hits that no person has graded.", *reasons])
    shares = _shares_of_doubt(open_rules)
    holdouts = {compared.query.id for rule in open_rules for compared in rule.scope.queries if compared.query.holdout}
    if hidden := sum(query in holdouts for (query, _), _ in shares.most_common(10)):
        message += f" The list leaves out {counted(hidden, 'hit')} of holdouts, among the ten that matter most."
    return Finding(rule="needs_judgments", level="fail", message=message)


def _describe_unsupported_hits(open_rules: Sequence[OpenRule]) -> Iterator[str]:
    """Yield a sentence for each of the largest groups of hits that are unlike the judged ones, without holdouts."""
    estimates = {
        compared.query.id: compared.estimates
        for found in open_rules
        for compared in found.scope.queries
        if compared.estimates and not compared.query.holdout
    }
    hit_counts = Counter(trait for draws in estimates.values() for trait in draws.unsupported.values())
    for (description, population, judged_count), hit_count in hit_counts.most_common(_MAX_DESCRIBED_GROUP_COUNT):
        judged = {0: "no judged hit does", 1: "1 judged hit does"}.get(judged_count, f"{judged_count:,} judged hits do")
        if hit_count > 1:
            yield f"{hit_count:,} {population} hits {description}, and {judged}."
        else:
            yield f"1 {population} hit is among those that {description}, and {judged}."


def estimate_of(comparison: Comparison, metric: str, open_rules: Sequence[OpenRule]) -> Estimate | None:
    if comparison.draws == 1:
        return None
    changes = [-fmean(drops) for drops in comparison.drops(metric)]
    low, *_, high = quantiles(changes, n=20, method="inclusive")
    shares = _shares_of_doubt(open_rules) or Counter(dict(_of_the_mean(comparison, metric)))
    visible = {compared.query.id: compared.query for compared in comparison.queries if not compared.query.holdout}
    unsupported_pairs = {
        (compared.query.id, document)
        for scope in (comparison, *(found.scope for found in open_rules))
        for compared in scope.queries
        if compared.estimates
        for document in compared.estimates.unsupported
    }

    def needs_grade(query_id: str, document: str) -> bool:
        """A rule that is open under the base's judgments can depend on hits that the pull request has graded."""
        query = visible.get(query_id)
        return query is not None and (document not in query.grades or document in query.model_labelled)

    pairs = [pair for pair, share in shares.most_common() if share and needs_grade(*pair)]
    decisive = sorted(pairs, key=lambda pair: pair not in unsupported_pairs)[:_MOST_DECISIVE]
    return Estimate(
        metric=metric,
        change=fmean(changes),
        interval=(low, high),
        hits=sum(len(compared.estimates.documents) for compared in comparison.queries if compared.estimates),
        decisive=[Hit(query=query, document=document) for query, document in decisive],
    )


def _shares_of_doubt(open_rules: Sequence[OpenRule]) -> Counter[tuple[str, str]]:
    """For each query and document, the share of the open rules' variance that its grade accounts for."""
    shares: Counter[tuple[str, str]] = Counter()
    for rule, scope, violations, _ in open_rules:
        by_id = {compared.query.id: compared for compared in scope.queries}
        explained: dict[tuple[str, str], float] = {}
        for violation in violations:
            if violation.query and violation.doubt:
                occurs = [float(draw in violation.doubt.occurs) for draw in range(scope.draws)]
                explained |= _explained(by_id[violation.query.id], occurs)
        if isinstance(rule, PerQuery) and rule.net:
            explained |= _explain_large_rises(scope, rule)
        if isinstance(rule, MetricRule):
            weights = rule.get_weights(scope) if isinstance(rule, Mean) else None
            shares.update(dict(_of_the_mean(scope, rule.metric, weights)))
        total = sum(explained.values())
        shares.update({pair: variance / total for pair, variance in explained.items() if variance})
    return shares


def _explain_large_rises(scope: Comparison, rule: PerQuery) -> dict[tuple[str, str], float]:
    """Under `net`, a query that rises past the limit offsets a fall. Weigh its hits by that rise's probability."""
    explained: dict[tuple[str, str], float] = {}
    for compared in scope.judged:
        drops = compared.drops(rule.metric, scope.draws) if compared.estimates else ()
        if rise_count := sum(exceeds(-drop, rule.max_drop) for drop in drops):
            variances = _explained(compared, drops)
            scale = rise_count / len(drops) / (sum(variances.values()) or 1)
            explained |= {pair: scale * variance for pair, variance in variances.items()}
    return explained


def _of_the_mean(
    scope: Comparison, metric: str, weights: Sequence[float] | None = None
) -> Iterator[tuple[tuple[str, str], float]]:
    explained: dict[tuple[str, str], float] = {}
    for compared, weight in zip(scope.judged, weights or [1.0] * len(scope.judged), strict=True):
        variances = _explained(compared, compared.drops(metric, scope.draws))
        explained |= {pair: weight**2 * variance for pair, variance in variances.items()}
    total = sum(explained.values())
    return ((pair, variance / total) for pair, variance in explained.items() if variance)


def _explained(compared: QueryComparison, values: Sequence[float]) -> dict[tuple[str, str], float]:
    by_document = compared.estimates.explained_variance(values) if compared.estimates else {}
    return {(compared.query.id, document): variance for document, variance in by_document.items()}
