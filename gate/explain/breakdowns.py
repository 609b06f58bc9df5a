"""A document's score on both sides, part by part."""

from math import isclose

from gate.engines.explanation import Explanation
from gate.explain.shares import shares_of, totals
from gate.model.result import Breakdown, Contribution


def breakdown(document: str, old: Explanation | None, new: Explanation | None) -> Breakdown:
    return Breakdown(
        id=document,
        baseline=contributions(old),
        candidate=contributions(new),
        baseline_score=old.score if old else None,
        candidate_score=new.score if new else None,
    )


def contributions(found: Explanation | None) -> list[Contribution] | None:
    if not (found and found.matches and found.tree):
        return None
    return [
        Contribution(
            name=name,
            value=share.value,
            is_factor=share.is_factor,
            own_value=None if isclose(share.value, share.own_value) else share.own_value,
        )
        for name, share in totals(shares_of(found.tree)).items()
    ]
