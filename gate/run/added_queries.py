"""Queries that a pull request adds and that the baseline's engine rejects, such as a fix's regression query."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from gate.model.broken import Broken, or_broken
from gate.run.plan import Plan, Plans, SidePlan
from gate.searcher.searcher import Searcher

# A base with no queries of its own is taken not to run at all once it rejects this many.
MAX_REJECTED_COUNT = 50


def exclude_rejected_queries(plans: Plans, searcher: Searcher) -> Plans:
    """Return `plans` without the baseline's searches for the added queries that its engine rejects."""
    others = (_exclude_from_plan(plan, searcher) if isinstance(plan, Plan) else plan for plan in plans.others)
    return replace(plans, own=_exclude_from_plan(plans.own, searcher), others=tuple(others))


def _exclude_from_plan(plan: Plan, searcher: Searcher) -> Plan:
    baseline = plan.baseline
    if not isinstance(baseline, SidePlan):
        return plan
    added_ids = [query_id for query_id in baseline.searches if query_id in plan.added_query_ids]
    own_ids = [query_id for query_id in baseline.searches if query_id not in plan.added_query_ids]
    if plan.baseline_run and added_ids:
        saved_rankings, _ = plan.baseline_run.rankings(plan.exam.queries.values(), plan.exam.depth)
        added_ids = [query_id for query_id in added_ids if query_id not in saved_rankings]
    if not added_ids or not _find_error(baseline, added_ids if plan.baseline_run else own_ids + added_ids, searcher):
        return plan
    if _find_error(baseline, own_ids, searcher):
        return plan  # `measure` reports the broken baseline
    limit = len(added_ids) if own_ids else min(len(added_ids), MAX_REJECTED_COUNT)
    errors = dict(islice(_find_rejected_queries(baseline, added_ids, searcher), limit))
    if not errors or (not own_ids and len(errors) == limit):
        return plan
    searches = {query_id: search for query_id, search in baseline.searches.items() if query_id not in errors}
    second_engines = {
        engine: {query_id: search for query_id, search in engine_searches.items() if query_id not in errors}
        for engine, engine_searches in baseline.second_engines.items()
    }
    reason = baseline.unanswered or next(iter(errors.values())).reason
    return replace(plan, baseline=SidePlan(baseline.side, searches, second_engines, reason))


def _find_rejected_queries(
    baseline: SidePlan, query_ids: Sequence[str], searcher: Searcher
) -> Iterator[tuple[str, Broken]]:
    """Bisect `query_ids`, since one rejected search fails its whole batch."""
    if error := _find_error(baseline, query_ids, searcher):
        if len(query_ids) == 1:
            yield query_ids[0], error
        else:
            middle = len(query_ids) // 2
            yield from _find_rejected_queries(baseline, query_ids[:middle], searcher)
            yield from _find_rejected_queries(baseline, query_ids[middle:], searcher)


def _find_error(baseline: SidePlan, query_ids: Sequence[str], searcher: Searcher) -> Broken | None:
    outcome = or_broken(lambda: searcher.rank({query_id: baseline.searches[query_id] for query_id in query_ids}))
    return outcome if isinstance(outcome, Broken) else None
