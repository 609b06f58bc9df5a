"""Fills the cache with what a later change will ask of this one, once it is the baseline."""

from gate.run.checks import check_exam
from gate.run.measure import search_side
from gate.run.plan import SidePlan, plan_change
from gate.searcher.searcher import Searcher
from gate.sides.change import Change


def warm_cache(alone: Change, searcher: Searcher) -> None:
    """`alone` has no baseline, which would lend it a corpus order and queries that a later change lacks."""
    plan = plan_change(alone).own
    side = plan.candidate
    assert isinstance(side, SidePlan)
    if not searcher.caches(side.side.index):
        return
    with searcher.keeping_scan(alone.candidate.corpus):
        searcher.expect(plan.searches)
        check_exam(plan.exam, alone.candidate.corpus)
    search_side(side, side.searches, searcher)
    searcher.save_index(side.side.index)
