"""How much of a result the comment's opening and the terminal show, and what they give up first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Room:
    rules: int = 5  # that fail, with their findings. The others are only named.
    findings: int = 3  # for each rule
    warnings: int = 3  # rules, as above
    edits: int = 3
    causes: int = 2
    diff_lines: int = 12
    rows: int = 5  # of a table of queries
    hits: int = 10  # to grade, or to vouch for
    words: int = 90  # of one sentence
    details: int = 20  # lines after a finding's sentence, such as an engine's log

    def clipped(self, sentence: str) -> str:
        words = sentence.split(" ")
        return sentence if len(words) <= self.words else " ".join(words[: self.words]) + " …"


_CUTS: tuple[dict[str, int], ...] = (
    {"findings": 1},
    {"causes": 1, "details": 5},
    {"rows": 3, "warnings": 2},
    {"warnings": 0, "diff_lines": 8},
    {"rules": 3, "hits": 5, "details": 0},
    {"rows": 2, "words": 45, "edits": 2},
    {"rules": 2, "diff_lines": 4, "hits": 3},
    {"rules": 1},
    {"rows": 1},
    {"rows": 0},
    {"words": 25, "edits": 1, "diff_lines": 2, "hits": 1},
    {"causes": 0, "diff_lines": 0, "hits": 0},
    {"words": 12, "rules": 0},
)


def fullest(render: Callable[[Room], str], fits: Callable[[str], bool]) -> str:
    """The first rendering that fits, or else the barest."""
    for room in _rooms():
        if fits(text := render(room)):
            break
    return text


def _rooms() -> Iterator[Room]:
    yield (room := Room())
    for cut in _CUTS:
        yield (room := replace(room, **cut))
