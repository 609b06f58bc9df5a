"""Versions of a pull request with some of its edits undone, measured on the same path as the pull request."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import sumprod
from statistics import fmean
from typing import NamedTuple

from gate.errors import EngineStartError, InputError
from gate.explain.edits import Edits, Version
from gate.explain.migrated_fields import MigratedFields
from gate.explain.search import Numbers, Outcome
from gate.judgments.exam import Exam
from gate.model.broken import or_broken, usable
from gate.model.result import TOLERANCE, Means, QueryResult, Result
from gate.model.search import Search
from gate.policy.performance import TimedRun
from gate.run.checks import check_exam
from gate.run.decide import Decision, decide
from gate.run.measure import measure_all
from gate.run.plan import plan_change
from gate.scoring.metrics import Metric, rank_biased_overlap
from gate.searcher.searcher import Searcher
from gate.sides.change import Change
from gate.sides.reading import with_files

_FALLEN_QUERIES = 40


class Retried(NamedTuple):
    """A fallen query in another version."""

    search: Search
    loss: float  # in the pull request
    regained: float


class Checked(NamedTuple):
    outcome: Outcome
    metrics: dict[str, Means]
    is_estimated: bool
    failed_rules: set[str]


class EngineTrials:
    def __init__(self, change: Change, edits: Edits, result: Result, exam: Exam, searcher: Searcher) -> None:
        """`exam` is the plan's, which knows the holdouts of both sides."""
        self._change, self._edits, self._exam, self._searcher = change, edits, exam, searcher
        self._migrated_fields = MigratedFields(change)
        self._fallen = _fallen_queries(result)
        self._holdouts = {query.id for query in exam.queries.values() if query.holdout}
        self._failed_rules = {finding.rule for finding in result.findings if finding.level == "fail"}
        self._visible = _with_exams(change, self._for_the_search)
        self.retried: dict[frozenset[int], Mapping[str, Retried] | None] = {}
        self._checked: dict[tuple[frozenset[int], Numbers], Checked | None] = {}

    @property
    def sees_everything(self) -> bool:
        """Whether a version that passes the search's trial has passed the whole policy on all queries."""
        return (self._visible.exam, self._visible.base_exam) == (self._change.exam, self._change.base_exam)

    @property
    def has_holdouts(self) -> bool:
        base = usable(self._change.base_exam)
        return bool(self._holdouts) or any(query.holdout for query in (base.queries.values() if base else ()))

    @property
    def versions_tried(self) -> int:
        return len({*((undone, ()) for undone in self.retried), *self._checked})

    def version(self, undone: Collection[int], numbers: Numbers = ()) -> Version:
        return dict.fromkeys(self._edits.dependencies.together_with(undone)) | dict(numbers)

    def recovery(self, undone: Collection[int]) -> float | None:
        if (key := frozenset(undone)) not in self.retried:
            self.retried[key] = usable(or_broken(lambda: self._retry(key))) if self._fallen else None
        if (retried := self.retried[key]) is None:
            return None
        importances = [self._fallen[query_id].importance for query_id in retried]
        regained = sumprod([query.regained for query in retried.values()], importances)
        return regained / sumprod([query.loss for query in retried.values()], importances)

    def outcome(self, undone: Collection[int], numbers: Numbers = ()) -> Outcome | None:
        if (key := (frozenset(undone), numbers)) not in self._checked:
            self._checked[key] = self._check(self._visible, self.version(undone, numbers))
        checked = self._checked[key]
        return checked.outcome if checked else None

    def on_all_queries(self, undone: Collection[int], numbers: Numbers) -> Checked | None:
        if self.sees_everything:
            return self._checked[frozenset(undone), numbers]
        return self._check(self._change, self.version(undone, numbers))

    def _for_the_search(self, exam: Exam) -> Exam:
        """No holdout may steer it. A timed run takes long, and is left for the end unless it is what fails."""
        policy = (
            rule for rule in exam.policy if not isinstance(rule.need, TimedRun) or rule.rule in self._failed_rules
        )
        visible = exam.only(lambda query: not query.holdout and query.id not in self._holdouts)
        return replace(visible, policy=tuple(policy))

    def _edited(self, change: Change, version: Version) -> Change:
        self._searcher.check_time()
        edited, baseline = with_files(change, self._edits.files_of(version)), usable(change.baseline)
        if baseline and self._edits.rendered in version:
            return replace(edited, candidate=replace(edited.candidate, template=baseline.template))
        return edited

    def _retry(self, undone: frozenset[int]) -> dict[str, Retried]:
        exam = self._exam.only(lambda query: query.id in self._fallen)
        edited = self._edited(self._change, self.version(undone))
        side = replace(edited.candidate, index=edited.indexes(exam)[1])
        searches = side.searches(exam)
        rankings = self._searcher.rank(searches)
        return {
            name: Retried(searches[name], *self._loss_and_regained(query, rankings[name].ids))
            for name, query in self._fallen.items()
        }

    def _loss_and_regained(self, query: QueryResult, ids: Sequence[str]) -> tuple[float, float]:
        """By the main metric, or where that did not fall, by the overlap with the baseline's ranking."""
        assert query.baseline
        score, grades = Metric.parse(self._exam.metrics[0]).score, self._exam.queries[query.id].grades
        rankings = query.baseline.ids, query.candidate.ids, ids
        before, after, now = (score(hits, grades, self._exam.scale) for hits in rankings)
        if before - after <= TOLERANCE:
            before, after, now = (rank_biased_overlap(query.baseline.ids, list(hits)) for hits in rankings)
        return before - after, min(now, before) - after

    def _check(self, change: Change, version: Version) -> Checked | None:
        try:
            edited = self._edited(change, version)
            plans = plan_change(edited)
            if not self._migrated_fields.is_consistent(plans.own):
                return None
            if edited.candidate.corpus is not change.candidate.corpus:
                check_exam(plans.own.exam, edited.candidate.corpus)
            decision = decide(measure_all(plans, self._searcher))
        except InputError, EngineStartError:
            return None
        return _checked(decision, plans.own.exam.metrics)


def _checked(decision: Decision, metrics: Sequence[str]) -> Checked:
    failed = {finding.rule for finding in decision.findings.values() if finding.level == "fail"}
    comparison = decision.comparison
    if not comparison.judged:
        return Checked(Outcome(not failed, False, 0.0), {}, False, failed)
    gain = -fmean(map(fmean, comparison.drops(metrics[0])))
    means = {metric: Means(**comparison.means(metric)._asdict()) for metric in metrics}
    return Checked(
        Outcome(not failed, failed == {"needs_judgments"}, gain), means, comparison.is_estimated(metrics[0]), failed
    )


def _fallen_queries(result: Result) -> dict[str, QueryResult]:
    moved = (
        query
        for query in (*result.worst_queries, *result.moved_unjudged)
        if query.baseline and query.baseline.ids != query.candidate.ids
    )
    return {query.id: query for query in islice(moved, _FALLEN_QUERIES)}


def _with_exams(change: Change, altered: Callable[[Exam], Exam]) -> Change:
    base = usable(change.base_exam)
    return replace(change, exam=altered(change.exam), base_exam=altered(base) if base else change.base_exam)
