"""Edits to clauses on fields that no document of the corpus has, whose effect the rankings cannot show."""

from collections.abc import Callable, Collection
from difflib import get_close_matches

from gate.run.measurement import Searched

# Returns those of the given fields that no document of one revision's index has.
FindAbsent = Callable[[Collection[str]], set[str]]


def find_unmeasured_fields(
    baseline: Searched, candidate: Searched, find_absent_in_baseline: FindAbsent, find_absent_in_candidate: FindAbsent
) -> set[str]:
    """Return the fields that both corpora lack, and whose clauses the candidate adds, edits or removes.

    If one revision has values in a field, the edit filled or emptied that field, and the rankings show it.
    """
    old, new = baseline.field_usage, candidate.field_usage
    old_absent, new_absent = set(old.absent_fields), set(new.absent_fields)
    edited = {field for field in old_absent & new_absent if has_edited_clause(baseline, candidate, field)}
    added = new_absent.difference(old.read_fields)
    removed = {
        field for field in old_absent.difference(new.read_fields) if not _is_corrected(field, baseline, candidate)
    }
    return edited | find_absent_in_baseline(added) | find_absent_in_candidate(removed)


def has_edited_clause(first: Searched, second: Searched, field: str) -> bool:
    """Return whether, for a query that both have a request for, the clauses that read `field` differ."""
    first_digests, second_digests = first.get_clause_digests(field), second.get_clause_digests(field)
    if not first_digests or not second_digests:
        return first_digests != second_digests
    return any(second_digests.get(query_id, digest) != digest for query_id, digest in first_digests.items())


def _is_corrected(field: str, baseline: Searched, candidate: Searched) -> bool:
    """Return whether `field` is a wrong name, which the candidate replaces by a field that has values.

    A name that the mapping or schema declares is not wrong. The replacement is newly read, or is spelt similarly.
    """
    old, new = baseline.field_usage, candidate.field_usage
    if field not in old.undeclared_fields:
        return False
    populated_fields = set(new.read_fields).difference(new.absent_fields)
    return bool(populated_fields.difference(old.read_fields) or get_close_matches(field, populated_fields, cutoff=0.8))
