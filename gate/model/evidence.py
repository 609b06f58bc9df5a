"""What rules need beyond rankings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Need[Found]:
    """A rule's question to the engines. The parameter is the type of the answer."""


@dataclass(frozen=True)
class Sides[Found]:
    baseline: Found | None
    candidate: Found
