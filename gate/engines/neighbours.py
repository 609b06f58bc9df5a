"""What an approximate vector search found, beside what an exact one finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

# Exact search returns this many more than k, so that a found document that ties with the k-th is seen to.
SPARE_HITS = 100


@dataclass(frozen=True)
class Neighbours:
    """Of one vector search in a request, run by itself with its filter."""

    field: str
    k: int
    found: Sequence[str]
    exact: Mapping[str, float]  # similarity by id, the nearest first
    options: str = ""  # those of the request that trade recall for speed

    @property
    def nearest(self) -> list[str]:
        return list(self.exact)[: self.k]

    @property
    def recall(self) -> float:
        """A document as near as the k-th counts as one of the nearest."""
        if not (nearest := self.nearest):
            return 1.0
        near = sum(self.exact.get(document, -inf) >= self.exact[nearest[-1]] for document in self.found)
        return min(1.0, near / len(nearest))

    def misses(self, document: str) -> bool:
        """Whether it is among the nearest, and its place went to a farther document or to none."""
        if document in self.found or document not in self.nearest:
            return False
        return len(self.found) < len(self.nearest) or any(
            self.exact.get(other, -inf) < self.exact[document] for other in self.found
        )
