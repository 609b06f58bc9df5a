"""The settings of a Quepid book that determine how its judgements are merged."""

from collections.abc import Mapping, Sequence
from typing import Any

from gate.errors import InputError
from gate.judgments.merging import DEFAULT_MERGE_RULE, MERGE_RULES, MergePolicy
from gate.safe_text import quoted

Judgement = Mapping[str, Any]

_JUDGE_KINDS = ("human", "ai", "anonymous")
_EXPORT_ADVICE = "Export the ratings of a case that uses the book instead: Quepid has already merged those."


def read_merge_policy(file_name: str, book: Mapping[str, Any]) -> MergePolicy:
    """Return the merge policy of `book`. Raise `InputError` for one that cannot be reproduced from the export."""
    rounds_result = not book.get("support_implicit_judgements")
    if book.get("weight_by_confidence"):
        raise InputError(f"{file_name}: weight_by_confidence is not supported. {_EXPORT_ADVICE}")
    if not (rule := book.get("judgement_merge_rule")):
        # Quepid versions without this key round to an integer, whatever the scale is.
        return MergePolicy(DEFAULT_MERGE_RULE, rounds_result)
    # This also rejects the rule `first`, which needs creation times that the export lacks.
    if not isinstance(rule, str) or rule not in MERGE_RULES:
        raise InputError(
            f"{file_name}: judgement_merge_rule {quoted(str(rule))} is not supported. "
            f"The supported rules are {', '.join(MERGE_RULES)}. {_EXPORT_ADVICE}"
        )
    try:
        scale = tuple(map(float, book.get("scale") or ()))
    except TypeError, ValueError:
        raise InputError(f"{file_name}: scale is not a list of numbers. Export the book again.") from None
    return MergePolicy(rule, rounds_result, scale)


def read_merge_tiers(file_name: str, book: Mapping[str, Any]) -> list[str]:
    """Return the judge kinds of `book` in order of precedence. The list is empty if all judges count."""
    tiers = book.get("judgement_merge_tiers") or []
    if not isinstance(tiers, list) or any(kind not in _JUDGE_KINDS for kind in tiers):
        raise InputError(
            f"{file_name}: judgement_merge_tiers must be a list of {', '.join(_JUDGE_KINDS)}. {_EXPORT_ADVICE}"
        )
    return tiers


def select_judgements(judgements: Sequence[Judgement], tiers: Sequence[str]) -> list[Judgement]:
    """Return the rated judgements of the first of `tiers` that has any, or else all rated judgements."""
    rated_judgements = [
        judgement
        for judgement in judgements
        if judgement.get("rating") not in (None, "")
        and not (judgement.get("unrateable") or judgement.get("judge_later"))
    ]
    for kind in tiers:
        if selected := [judgement for judgement in rated_judgements if _get_judge_kind(judgement) == kind]:
            return selected
    return rated_judgements


def _get_judge_kind(judgement: Judgement) -> str:
    """Quepid exports `judge_name` only for an AI judge, and `user_email` only for a human one."""
    if judgement.get("judge_name"):
        return "ai"
    return "human" if judgement.get("user_email") else "anonymous"
