"""Edits to clauses that read the clock, on a corpus whose timestamps end long before `now`."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from gate.judgments.exam import Exam
from gate.model.broken import Broken, or_broken, usable
from gate.model.search import IndexSpec
from gate.run.absent_fields import has_edited_clause
from gate.run.exam_edits import added_grades
from gate.run.measurement import AgedCorpus, Measurement, Searched
from gate.run.plan import Plan, Plans, SidePlan
from gate.searcher.searcher import Searcher

# How far `now` may be from the midnight after the corpus's newest timestamp.
MAX_CLOCK_OFFSET = timedelta(days=1)

SearchSide = Callable[[SidePlan, Collection[str], Searcher], Searched]


def find_aged_corpus(
    plans: Plans, measurement: Measurement, searcher: Searcher, search_side: SearchSide
) -> AgedCorpus | None:
    """Return the `now` to set, if the candidate edits a clause that reads the clock and that `now` changes its effect.

    A `now` in the base's config is trusted. Any other must fit the base's corpus.
    """
    base_exam, plan = usable(plans.base_exam), plans.own
    baseline, candidate = measurement.baseline, measurement.candidate
    if (base_exam and not base_exam.has_default_now) or not (
        isinstance(baseline, Searched) and isinstance(candidate, Searched)
    ):
        return None
    assert isinstance(plan.baseline, SidePlan) and isinstance(plan.candidate, SidePlan)
    if baseline.config_digest == candidate.config_digest:
        return None
    time_fields = {*baseline.field_usage.time_fields, *candidate.field_usage.time_fields}
    edited_fields = sorted(field for field in time_fields if has_edited_clause(baseline, candidate, field))
    today = base_exam.now if base_exam else datetime.now(UTC)
    indexes = (plan.baseline.side.index, plan.candidate.side.index)
    end_dates = {field: date for field in edited_fields if (date := _get_end_date(indexes, field, today, searcher))}
    # With the base's judgments, the rankings were measured only at the base's `now`.
    now = base_exam.now if base_exam and not _edits_only_now(base_exam, plans.exam) else plan.exam.now
    if not end_dates or all(abs(now - end_date) <= MAX_CLOCK_OFFSET for end_date in end_dates.values()):
        return None

    search_at = partial(_search_at, plan, searcher, search_side)
    measured = or_broken(partial(search_at, now))
    for field, end_date in sorted(end_dates.items(), key=lambda item: item[1], reverse=True):
        # Any other time shows whether a clause reads the clock.
        other_time = end_date if end_date != now else now - MAX_CLOCK_OFFSET
        fitted = or_broken(partial(search_at, other_time))
        if isinstance(measured, Broken) or isinstance(fitted, Broken):
            return AgedCorpus(field, end_date)
        if any(has_edited_clause(*pair, field) for pair in zip(measured, fitted, strict=True)):
            # The newest timestamp that a clock clause reads is the best estimate of the export date.
            is_hidden = abs(now - end_date) > MAX_CLOCK_OFFSET and _changes_effect(measured, fitted)
            return AgedCorpus(field, end_date) if is_hidden else None
    return None


def _edits_only_now(base_exam: Exam, exam: Exam) -> bool:
    """Return whether `exam` differs from `base_exam` in no more than `now` and added grades."""
    base_exam = replace(base_exam, now=exam.now)
    return base_exam == exam or bool(added_grades(base_exam, exam))


def _get_end_date(indexes: Collection[IndexSpec], field: str, today: datetime, searcher: Searcher) -> datetime | None:
    """Return the end date of `field` in the first of `indexes` that has timestamps in it."""

    def find_end_date(index: IndexSpec) -> str:
        end_date = usable(or_broken(lambda: searcher.index(index).find_end_date(field, today)))
        return end_date.isoformat() if end_date else ""

    for index in indexes:
        if text := searcher.remembered(index, ["end date", field, str(today.date())], partial(find_end_date, index)):
            return datetime.fromisoformat(text)
    return None


def _search_at(plan: Plan, searcher: Searcher, search_side: SearchSide, now: datetime) -> list[Searched]:
    """Return the baseline's and the candidate's results with the clock at `now`."""
    assert isinstance(plan.baseline, SidePlan) and isinstance(plan.candidate, SidePlan)
    side_plans = [plan.baseline, plan.candidate]
    if now != plan.exam.now:
        side_plans = [_plan_at(side_plan, replace(plan.exam, now=now)) for side_plan in side_plans]
    return [search_side(side_plan, side_plan.searches, searcher) for side_plan in side_plans]


def _plan_at(side_plan: SidePlan, exam: Exam) -> SidePlan:
    """Return the searches of `side_plan`, rendered again with `exam.now`."""
    side = replace(side_plan.side, index=replace(side_plan.side.index, now=exam.now))
    return SidePlan(side, side.searches(exam.only(lambda query: query.id in side_plan.searches)), {})


def _changes_effect(measured: list[Searched], fitted: list[Searched]) -> bool:
    """Return whether, for some query, the edit moves other hits at the fitted time than at the measured time."""

    def list_moved_rankings(baseline: Searched, candidate: Searched) -> dict[str, tuple[tuple[str, ...], ...]]:
        return {
            query_id: (ranking.ids, candidate.rankings[query_id].ids)
            for query_id, ranking in baseline.rankings.items()
            if candidate.rankings.get(query_id, ranking).ids != ranking.ids
        }

    return list_moved_rankings(*measured) != list_moved_rankings(*fitted)
