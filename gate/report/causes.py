"""Causes in words, and queries grouped by the cause that they share."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.model.result import Cause, CauseKind, Edit, QueryResult, Result
from gate.model.words import counted
from gate.report.fix import guilty_edits
from gate.report.wording import differing_parts, fall_of
from gate.safe_text import quoted

_TITLES: dict[CauseKind, str] = {
    "analysis": "Words are reduced to other forms",
    "synonym": "A synonym came or went",
    "stop_word": "A stop word came or went",
    "empty_field": "A searched field is empty",
    "fuzzy": "Fuzzy matching finds other words",
    "missed_neighbour": "Approximate vector search misses near neighbours",
    "vector_match": "Vector search no longer finds documents",
    "more_matches": "More documents match",
    "upgrade": "The new engine scales text scores differently",
    "matching": "Documents no longer match",
    "scoring": "Scores are weighted differently",
    "tie": "Scores now tie",
    "corpus": "Documents changed",
    "unsettled": "The evidence does not settle why",
}
_EDITS_SHOWN = 3


@dataclass(frozen=True)
class CauseGroup:
    title: str
    edits: list[str]
    queries: list[QueryResult]  # the worst first


def cause_groups(result: Result) -> list[CauseGroup]:
    """The group that holds the worst query comes first."""
    if result.is_open:  # nothing is known to have fallen
        return []
    members: dict[tuple[CauseKind, tuple[int, ...]], list[QueryResult]] = {}
    for query, cause in _worst_causes(result):
        members.setdefault((cause.kind, tuple(cause.edits)), []).append(query)
    groups = []
    for (kind, numbers), queries in members.items():
        subjects = list(dict.fromkeys(query.cause.subject for query in queries if query.cause and query.cause.subject))
        edits = [result.edits[number] for number in numbers if 0 <= number < len(result.edits)]
        title = _TITLES[kind] + (f": {', '.join(subjects[:3])}" if subjects else "")
        groups.append(CauseGroup(title, edit_lines(edits), queries))
    return groups


def _worst_causes(result: Result) -> list[tuple[QueryResult, Cause]]:
    """Only the few queries that have a cause are sorted."""
    examined = result.model_copy(update={"queries": [query for query in result.queries if query.cause]})
    return [(query, query.cause) for query in examined.worst_queries if query.cause]


def blamed_edits(result: Result) -> list[Edit]:
    """Only those whose undoing was seen to help."""
    if result.fix:
        return guilty_edits(result)
    numbers = (number for _, cause in _worst_causes(result) for number in cause.edits)
    return [result.edits[number] for number in dict.fromkeys(numbers) if 0 <= number < len(result.edits)]


def mechanisms(result: Result) -> list[str]:
    """How the worst query of each group fell. Groups that are traced to an edit come first."""
    groups = sorted(cause_groups(result), key=lambda group: not group.edits)
    worst = (group.queries[0] for group in groups)
    return [
        f"For {quoted(query.text, 60)}: {query.cause.sentence}"
        for query in worst
        if query.cause and query.cause.kind != "unsettled"
    ]


def example(group: CauseGroup, result: Result) -> str:
    query = group.queries[0]
    fell = f", the document {fall_of(query.fallen[0], query, result)}" if query.fallen else ""
    return f"In the search for {quoted(query.text, 60)}{fell}. {query.cause.sentence if query.cause else ''}"


def unexamined(result: Result) -> str:
    """About the regressions past the bound on explaining."""
    examined = len(_worst_causes(result))
    left = len(result.worst_queries) - examined if examined else 0
    if not left:
        return ""
    sentence = (
        f"{counted(left, 'other query', 'other queries')} got worse, and {'was' if left == 1 else 'were'} not examined."
    )
    return f"{sentence} This is the only edit to search, so it moved them too." if len(result.edits) == 1 else sentence


def edit_lines(edits: Sequence[Edit], shown: int = _EDITS_SHOWN) -> list[str]:
    more = len(edits) - shown
    lines = [edit_in_words(edit) for edit in edits[:shown]]
    return [*lines, f"And {counted(more, 'more edit')}."] if more > 0 else lines


def edit_in_words(edit: Edit) -> str:
    place = (
        quoted(edit.file) + (f", line {edit.line}" if edit.line else "") + (f", {quoted(edit.key)}" if edit.key else "")
    )
    if edit.before is not None and edit.after is not None:
        before, after = differing_parts(edit.before, edit.after)
        return f"{place}: {quoted(before)} became {quoted(after)}."
    if edit.after is not None:
        return f"{place}: adds {quoted(edit.after)}."
    return f"{place}: removes {quoted(edit.before)}." if edit.before is not None else f"{place} changed."


def vector_recalls(result: Result) -> list[str]:
    """A sentence for each vector field."""
    sentences = []
    for found in result.vector_recall:
        sides = {"before": found.baseline, "now": found.candidate}
        figures = (f"{side.recall:.1%} of the nearest {side.k} {when}" for when, side in sides.items() if side)
        sentences.append(f"Recall against exact search in {quoted(found.field, 60)}: {', '.join(figures)}.")
    return sentences


def probe_in_words(baseline: Sequence[str], candidate: Sequence[str], result: Result) -> str:
    def named(ids: Sequence[str]) -> str:
        first = ", ".join(quoted(result.titles.get(name, name), 50) for name in ids[:2])
        return f"{first} and {len(ids) - 2} more" if len(ids) > 2 else first

    come, gone = (
        [name for name in candidate if name not in baseline],
        [name for name in baseline if name not in candidate],
    )
    moves = [f"{verb} {named(ids)}." for verb, ids in (("Now finds", come), ("No longer finds", gone)) if ids]
    return " ".join(moves) or ("Nothing moved." if baseline == candidate else "The same hits, in another order.")
