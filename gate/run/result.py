"""From a decision to the result. Holdouts are taken out here, so no explanation or report knows of them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from math import fsum
from statistics import fmean

from gate.judgments.exam import Exam
from gate.model.broken import usable
from gate.model.query import Query
from gate.model.result import (
    TOLERANCE,
    AddedGrade,
    Answer,
    BuildAverage,
    FallenDocument,
    Finding,
    Hit,
    Means,
    Performance,
    Provenance,
    QueryResult,
    Result,
    Segment,
    Traffic,
    UnjudgedHits,
)
from gate.model.search import fingerprint
from gate.policy.apply import OpenRule
from gate.policy.rule import exceeds
from gate.run.decide import Decision
from gate.run.doubt import estimate_of
from gate.run.exam_edits import added_grades
from gate.run.measurement import Measurement, Measurements
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.metrics import Metric, rank_biased_overlap
from gate.scoring.statistics import paired_statistics
from gate.scoring.traffic import compute_own_shares

_FALLEN_PER_QUERY = 3
_MAX_REQUESTED_HIT_COUNT = 200


def build_result(
    measurements: Measurements, decision: Decision, checks: list[Finding], provenance: Provenance
) -> Result:
    exam, comparison, failures = measurements.own.exam, decision.comparison, decision.failures
    visible = Comparison([compared for compared in comparison.queries if not compared.query.holdout])
    holdouts = Comparison([compared for compared in comparison.judged if compared.query.holdout])
    findings = [
        *_anonymous(decision.findings.values(), measurements),
        *_overfitting(visible, holdouts, exam.metrics[0]),
    ]
    metrics = exam.metrics if comparison.judged else ()
    paired_metrics = metrics if comparison.has_baseline else ()
    base_exam = usable(measurements.base_exam)
    added = added_grades(base_exam, measurements.exam) if base_exam and base_exam != measurements.exam else []
    relative_weights = _compute_relative_weights(comparison)
    return Result(
        verdict="fail" if failures else "pass",
        measured=True,
        metrics=_means(comparison, metrics),
        statistics={metric: paired_statistics(comparison.deltas(metric)) for metric in paired_metrics},
        coverage=_means(comparison, [f"judged@{Metric.parse(metric).cutoff}" for metric in metrics[:1]]),
        unjudged=_unjudged_hits(measurements.own, decision),
        estimate=estimate_of(comparison, exam.metrics[0], decision.open_rules),
        requested_hits=_select_requested_hits(decision.open_rules, visible),
        build_average=_compute_build_average(comparison, exam.metrics[0]),
        traffic=_compute_traffic(comparison, exam.metrics),
        added_grades=[
            AddedGrade(query=query.id, document=document, grade=grade, model_labelled=document in query.model_labelled)
            for query, document, grade in added
            if not exam.queries[query.id].holdout
        ],
        added_holdout_grades=sum(exam.queries[query.id].holdout for query, _, _ in added),
        model_labelled=_model_labelled_share(exam),
        findings=sorted(findings, key=lambda finding: finding.level != "fail"),
        accept_code=_accept_code(decision, provenance, added) if failures else None,
        checks=checks,
        rules=list(decision.rules),
        segments=_segments(comparison, exam),
        holdout=_segment("holdout", holdouts, exam.metrics) if holdouts.queries else None,
        performance=[found for found in comparison.evidence.values() if isinstance(found, Performance)],
        depth=exam.depth,
        provenance=provenance,
        queries=[
            _query_result(compared, exam.metrics, provenance, relative_weights.get(compared.query.id))
            for compared in visible.queries
        ],
    )


def _compute_relative_weights(comparison: Comparison) -> dict[str, float]:
    shares = comparison.traffic_shares or ()
    return {one.query.id: share * len(shares) for one, share in zip(comparison.judged, shares, strict=False)}


def _compute_traffic(comparison: Comparison, metrics: Sequence[str]) -> Traffic | None:
    if not (comparison.has_baseline and (shares := comparison.traffic_shares)):
        return None
    deltas_and_shares = [
        (_query_result(compared, metrics[:1], Provenance()).deciding_delta(metrics[0]), share)
        for compared, share in zip(comparison.judged, shares, strict=True)
        if compared.baseline != compared.candidate or compared.rebuilds
    ]
    own_shares = compute_own_shares([compared.query for compared in comparison.queries])
    # An unjudged query that loses all its hits gets worse, whatever the judged queries' change.
    emptied = (one for one in comparison.queries if one.baseline and not one.candidate and not one.query.grades)
    emptied_share = fsum(own_shares[compared.query.id] for compared in emptied)
    worse_share = fsum(share for delta, share in deltas_and_shares if delta < -TOLERANCE)
    better_share = fsum(share for delta, share in deltas_and_shares if delta > TOLERANCE)
    return Traffic(
        metrics={metric: Means(**comparison.means(metric, shares)._asdict()) for metric in metrics},
        change=0.0 - comparison.compute_mean_drop(metrics[0], shares),
        worse_share=emptied_share + (1 - emptied_share) * worse_share,
        better_share=(1 - emptied_share) * better_share,
        judged_share=fsum(own_shares[compared.query.id] for compared in comparison.judged),
    )


def _select_requested_hits(open_rules: Sequence[OpenRule], visible: Comparison) -> list[Hit]:
    """Return the hits that `open_rules` request, without holdouts and without those that the pull request graded."""
    hits = dict.fromkeys(hit for rule in open_rules for violation in rule.violations for hit in violation.hits_to_grade)
    grades = {compared.query.id: compared.query.grades for compared in visible.queries} if hits else {}
    ungraded_hits = [hit for hit in hits if hit.query in grades and hit.document not in grades[hit.query]]
    return ungraded_hits[:_MAX_REQUESTED_HIT_COUNT]


def _compute_build_average(comparison: Comparison, metric: str) -> BuildAverage | None:
    if not comparison.is_averaged:
        return None
    change = 0.0 - comparison.compute_mean_drop(metric)
    return BuildAverage(change=change, margin=comparison.noise(metric), builds=comparison.builds)


def _compute_confirmed_delta(compared: QueryComparison, metric: str) -> float | None:
    """Return the change that nearly every build shows, or 0 if the builds disagree on its direction."""
    if not compared.rebuilds or not compared.query.grades or compared.estimates:
        return None
    [smallest_drop], [largest_drop] = compared.least_and_most_drops(metric, 1)
    return 0.0 - max(smallest_drop, 0.0) - min(largest_drop, 0.0)


def _model_labelled_share(exam: Exam) -> float:
    by_model = sum(len(query.model_labelled) for query in exam.queries.values())
    return by_model / sum(len(query.grades) for query in exam.queries.values()) if by_model else 0.0


def _accept_code(decision: Decision, provenance: Provenance, added: Sequence[tuple[Query, str, float]]) -> str:
    """An acceptance vouches for the added grades too."""
    grades = sorted(repr((query.id, document, grade)) for query, document, grade in added)
    # The reason that a base is broken can name its commit, which must not void an acceptance.
    failures = {"baseline_broken" if key.startswith("baseline_broken\n") else key for key in decision.failures}
    return fingerprint([repr(provenance.candidate), *sorted(failures), *grades])[:12]


def _unjudged_hits(measurement: Measurement, decision: Decision) -> UnjudgedHits | None:
    unjudged = measurement.unjudged
    if unjudged and unjudged.could_be_relevant and any(found.rule.compares_grades for found in decision.open_rules):
        return unjudged.model_copy(update={"explain_the_fall": True})
    return unjudged


def _anonymous(findings: Iterable[Finding], measurements: Measurements) -> Iterator[Finding]:
    """Messages name a query by its `label`, which hides a holdout already."""
    exams = (found.exam for found in (measurements.own, *measurements.others) if isinstance(found, Measurement))
    holdouts = {query.id for exam in exams for query in exam.queries.values() if query.holdout}
    return (found.model_copy(update={"query": None}) if found.query in holdouts else found for found in findings)


def _overfitting(visible: Comparison, holdouts: Comparison, metric: str) -> Iterator[Finding]:
    if visible.judged and holdouts.judged:
        gain, drop = -fmean(map(fmean, visible.drops(metric))), fmean(map(fmean, holdouts.drops(metric)))
        rose, fell = ("an estimated " if part.is_estimated(metric) else "" for part in (visible, holdouts))
        if exceeds(gain, 0) and exceeds(drop, 0):
            yield Finding.warning(
                "holdout",
                f"Mean {metric} rose by {rose}{gain:.4f} on the visible queries and fell by {fell}{drop:.4f} "
                "on the holdout. The change may be tuned to the queries that it could see.",
            )


def _segments(comparison: Comparison, exam: Exam) -> list[Segment]:
    members: dict[str, list[QueryComparison]] = {}
    for compared in comparison.judged:
        for name in compared.query.segments:
            members.setdefault(name, []).append(compared)
    shown = sorted(members.keys() & exam.visible_segments)
    return [_segment(name, Comparison(members[name]), exam.metrics) for name in shown]


def with_titles(result: Result, find_titles: Callable[[Collection[str]], dict[str, str]]) -> Result:
    answers = (answer.ids for query in result.queries for answer in (query.baseline, query.candidate) if answer)
    probed = (probe.baseline + probe.candidate for probe in result.probes)
    listed = (hit.document for hit in [*result.added_grades, *result.decisive_hits])
    titles = find_titles(set(chain(*answers, *probed, listed)))

    def titled(query: QueryResult) -> QueryResult:
        fallen = [fall.model_copy(update={"title": titles.get(fall.id)}) for fall in query.fallen]
        return query.model_copy(update={"fallen": fallen}) if fallen else query

    return result.model_copy(update={"titles": titles, "queries": list(map(titled, result.queries))})


def _means(comparison: Comparison, metrics: Sequence[str]) -> dict[str, Means]:
    return {metric: Means(**comparison.means(metric)._asdict()) for metric in metrics}


def _segment(name: str, comparison: Comparison, metrics: Sequence[str]) -> Segment:
    return Segment(name=name, queries=len(comparison.queries), metrics=_means(comparison, metrics))


def _query_result(
    compared: QueryComparison, metrics: Sequence[str], provenance: Provenance, relative_weight: float | None = None
) -> QueryResult:
    query, baseline = compared.query, compared.baseline
    scores = {metric: compared.scores(metric) for metric in metrics} if query.grades else {}
    before = {metric: score.baseline for metric, score in scores.items() if score.baseline is not None}
    after = {metric: score.candidate for metric, score in scores.items()}
    cutoff = Metric.parse(metrics[0]).cutoff
    old_top, new_top = (
        set((compared.candidate if baseline is None else baseline)[:cutoff]),
        set(compared.candidate[:cutoff]),
    )

    def answer(ids: Sequence[str], values: dict[str, float], engine: str | None) -> Answer:
        grades = list(map(query.grades.get, ids))
        if engine:
            return Answer(ids=list(ids), grades=grades, metrics=values, shard_failures=0, timed_out=False).slimmed()
        return Answer(ids=list(ids), grades=grades, metrics=values)

    return QueryResult(
        id=query.id,
        text=query.text,
        segments=list(query.segments),
        critical=query.critical,
        weight=query.weight,
        relative_weight=relative_weight,
        baseline=None if baseline is None else answer(baseline, before, provenance.baseline_engine),
        candidate=answer(compared.candidate, after, provenance.candidate_engine),
        overlap=None if baseline is None else rank_biased_overlap(baseline, compared.candidate),
        deltas={metric: after[metric] - value for metric, value in before.items()},
        fallen=[
            FallenDocument(id=name, title=None, grade=query.grades[name], before=was, after=now).slimmed()
            for name, was, now in compared.fallen()[:_FALLEN_PER_QUERY]
        ],
        relevant_lost=compared.scale.count_relevant(map(query.grades.get, old_top - new_top)),
        estimated_delta=-fmean(compared.drops(metrics[0], 1)) if compared.estimates else None,
        confirmed_delta=_compute_confirmed_delta(compared, metrics[0]),
        unjudged_gained=len(new_top - old_top - query.grades.keys()),
    ).slimmed()
