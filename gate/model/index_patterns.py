"""Patterns of index names, whose only wildcard is `*`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

PatternsByTemplate = Sequence[Sequence[str]]


def covers_pattern(outer: str, inner: str) -> bool:
    """Return whether `outer` matches every index name that `inner` matches."""
    return fnmatchcase(inner, outer.replace("[", "[[]").replace("?", "[?]"))


def covers_templates(new: PatternsByTemplate, old: PatternsByTemplate) -> bool:
    """Return whether each template matches, with its `new` patterns, every index that its `old` patterns match."""
    return len(new) == len(old) and all(
        any(covers_pattern(outer, inner) for outer in new_patterns)
        for new_patterns, old_patterns in zip(new, old, strict=True)
        for inner in old_patterns
    )
