"""Rankings as TREC run files."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from gate.judgments.runs import NO_DOCUMENT, run_field
from gate.model.result import Answer, Result


def run_parts(result: Result, side: Literal["baseline", "candidate"]) -> Iterator[str]:
    answers = ((query.id, getattr(query, side)) for query in result.queries)
    return (_lines(run_field(name), answer, side) for name, answer in answers if answer)


def _lines(query: str, answer: Answer, side: str) -> str:
    if not answer.ids:  # or it would be read as a gap
        return f"{query} Q0 {NO_DOCUMENT} 1 0 {side}\n"
    ends = _line_ends(len(answer.ids), side)
    return "".join([f"{query} Q0 {run_field(name)}{end}" for name, end in zip(answer.ids, ends, strict=True)])


@lru_cache(maxsize=200)
def _line_ends(hits: int, side: str) -> list[str]:
    """Readers sort by score and break ties their own way, so the scores fall strictly."""
    return [f" {rank} {hits - rank + 1} {side}\n" for rank in range(1, hits + 1)]
