"""How the rankings of queries with no judgments moved. All of it is plain text."""

from typing import NamedTuple

from gate.model.result import Answer, QueryResult, Result
from gate.model.words import counted
from gate.safe_text import quoted

_HITS_SHOWN, _EMPTY_SHOWN = 3, 10


class SideBySide(NamedTuple):
    first_rank: int
    before: list[str]  # titles, or ids
    after: list[str]


def no_judgments(result: Result) -> str:
    """Empty for a result that has scores, or that the base's judgments fail."""
    if result.metrics or not result.measured or any(finding.exam for finding in result.findings):
        return ""
    return "There are no judgments, so RankGate cannot tell better from worse. rankgate judge collects them."


def without_hits(result: Result) -> str:
    """For a first run, which has nothing else to show."""
    empty = [quoted(query.text, 40) for query in result.queries if not query.candidate.ids]
    if not (is_first_run(result) and empty):
        return ""
    others = f" and {len(empty) - _EMPTY_SHOWN:,} more" if len(empty) > _EMPTY_SHOWN else ""
    return (
        f"{counted(len(empty), 'query returns', 'queries return')} nothing: {', '.join(empty[:_EMPTY_SHOWN])}{others}."
    )


def is_first_run(result: Result) -> bool:
    return result.measured and not result.metrics and not any(query.baseline for query in result.queries)


def summary(result: Result) -> str:
    if is_first_run(result):
        return f"{counted(len(result.queries), 'query', 'queries')} ran, with no baseline to compare"
    return f"{len(result.moved_unjudged):,} of {counted(len(result.queries), 'query', 'queries')} changed their hits"


def side_by_side(query: QueryResult, result: Result) -> SideBySide:
    """A few hits of each side, from the first rank at which they differ."""
    old, new = query.baseline.ids if query.baseline else [], query.candidate.ids
    same = next(
        (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )

    def named(answer: Answer | None) -> list[str]:
        return [result.titles.get(name, name) for name in (answer.ids if answer else [])[same : same + _HITS_SHOWN]]

    return SideBySide(same + 1, named(query.baseline), named(query.candidate))


def nothing_from(rank: int) -> str:
    return "No hits" if rank == 1 else f"No hits after rank {rank - 1}"
