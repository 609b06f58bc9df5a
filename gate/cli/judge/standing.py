"""The verdict so far, and whether to go on grading. It names no query and no document."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from gate.cli.judge.queue import Pair, group_by_segment, moved_pairs, pairs_of
from gate.model.result import QueryResult, Result
from gate.model.words import counted

_ENOUGH_QUERIES = 50  # the usual size of a TREC topic set
_ENOUGH_OF_A_QUERY = 0.8  # so that a skipped hit does not keep it from counting
# One grade can tip a verdict that the next tips back, so stopping at the first pass would favour the change.
_GRADES_TO_CONFIRM = 10
_ACCEPTANCE = "A pull request cannot grade itself, so it may need one acceptance, which vouches for its new grades."


class Standing(NamedTuple):
    outcome: Literal["pass", "fail", "open", "none"]  # none: there is no verdict to give
    headline: str
    advice: str
    should_stop: bool


def standing_of(
    result: Result,
    graded: Collection[Pair],
    *,
    compares: bool,
    is_new_team: bool,
    edits_exam: bool,
    graded_when_open: int | None,
) -> Standing:
    """`graded_when_open` is how many grades there were when the verdict was last open, if it ever was."""
    if not compares or is_new_team:
        done, wanted = _graded_queries(result, graded)
        if done < wanted:
            advice = "Each graded query makes the gate surer. You can stop at any time, and go on later."
            return Standing("none", f"{done:,} of {counted(wanted, 'query', 'queries')} graded", advice, False)
        if not compares:
            advice = "You can stop: that is enough for a gate. Commit the grades. More make it surer."
            return Standing("none", f"{counted(done, 'query', 'queries')} graded", advice, True)
    if result.is_open:
        return Standing("open", "Needs judgments", "Keep going: the verdict hangs on hits that have no grade.", False)
    left = 0 if graded_when_open is None else graded_when_open + _GRADES_TO_CONFIRM - len(graded)
    if left > 0 and (left := min(left, sum(pair not in graded for pair in moved_pairs(result)))):
        headline = "Passes so far" if result.verdict == "pass" else "Fails so far"
        return Standing("open", headline, f"Keep going: {counted(left, 'more grade')} will show if that holds.", False)
    if result.verdict == "pass" and (segment_count := _count_unsampled_segments(result, graded)):
        advice = f"Keep going: rankings change in {counted(segment_count, 'segment')} with no graded query."
        return Standing("open", "Passes so far", advice, False)
    if result.verdict == "pass":
        advice = f"You can stop. Commit the grades. {_ACCEPTANCE}" if edits_exam else "You can stop."
        return Standing("pass", "Passes with these judgments", advice, True)
    rules = ", ".join(dict.fromkeys(finding.rule for finding in result.findings if finding.level == "fail"))
    if not result.estimate and moved_pairs(result):
        advice = "Keep going: hits that have no grade count as irrelevant here, so grades may change this."
        return Standing("open", f"Fails so far: {rules}", advice, False)
    advice = "You can stop: more grades are unlikely to change this. `rankgate run` says why."
    return Standing("fail", f"Fails: {rules}", advice, True)


def _graded_queries(result: Result, graded: Collection[Pair]) -> tuple[int, int]:
    """Return the number of graded queries, and the number required: 50 in all, and an equal quota of each segment."""
    groups = [{query.id for query in queries} for queries in group_by_segment(result.queries).values()]
    query_ids = set[str]().union(*groups)
    graded_ids = {query.id for query in result.queries if query.id in query_ids and _is_graded(query, graded)}
    quota = max(_ENOUGH_QUERIES // max(len(groups), 1), 1)
    missing_count = sum(max(min(quota, len(group)) - len(group & graded_ids), 0) for group in groups)
    return len(graded_ids), min(len(query_ids), max(_ENOUGH_QUERIES, len(graded_ids) + missing_count))


def _count_unsampled_segments(result: Result, graded: Collection[Pair]) -> int:
    """Return the number of segments in which a ranking changes, and no query has grades that could show a loss."""

    def is_sampled(query: QueryResult) -> bool:
        return bool(query.baseline and any(query.baseline.metrics.values())) or _is_graded(query, graded)

    return sum(
        any(query.has_moved for query in queries) and not any(map(is_sampled, queries))
        for queries in group_by_segment(result.queries).values()
    )


def _is_graded(query: QueryResult, graded: Collection[Pair]) -> bool:
    pairs = list(pairs_of(query))
    return sum(pair in graded for pair in pairs) / len(pairs) >= _ENOUGH_OF_A_QUERY
