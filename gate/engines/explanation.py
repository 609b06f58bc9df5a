"""What an engine can tell about one document and one text."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class ScoreTree(NamedTuple):
    """Lucene's explanation, which every engine passes on in the same shape."""

    value: float
    description: str
    children: tuple[ScoreTree, ...] = ()

    @staticmethod
    def of(reply: Mapping[str, Any]) -> ScoreTree:
        children = tuple(map(ScoreTree.of, reply.get("details", ())))
        return ScoreTree(float(reply["value"]), reply["description"].strip(), children)


class Explanation(NamedTuple):
    tree: ScoreTree | None  # None where the engine's tree would not be that of the ranking. Nothing is then known.
    matches: bool = True
    dropped_by: str | None = None  # a filter that removes the document outside the scored query

    @property
    def score(self) -> float | None:
        return self.tree.value if self.tree and self.matches else None


class Token(NamedTuple):
    text: str
    start: int
    end: int
    is_synonym: bool
