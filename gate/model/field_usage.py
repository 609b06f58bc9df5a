"""The fields that one revision's requests read, and the clauses that read them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gate.model.search import fingerprint


class Clause(NamedTuple):
    """The smallest part of a request that reads `fields`."""

    fields: frozenset[str]
    text: str  # with the weights that enclose it, and with the value of `now` if it reads the clock


class FieldUsage(NamedTuple):
    """It has only JSON's types, so that the result cache can store it."""

    read_fields: Sequence[str] = ()
    absent_fields: Sequence[str] = ()  # read, with no value in any document, though production's may have one
    undeclared_fields: Sequence[str] = ()  # absent, and not named by the mapping or schema
    time_fields: Sequence[str] = ()  # read, and of a type that can hold a date
    clause_digests: Mapping[str, Sequence[str]] = {}  # for each absent or time field, one digest for each search
    empty_fields: Sequence[str] = ()  # absent, and defined by the mapping or schema


def compute_clause_digests(
    clauses_by_search: Sequence[Iterable[Clause]], fields: Collection[str]
) -> dict[str, list[str]]:
    """Return, for each of `fields`, the digest of each search's clauses that read it. Their order has no effect."""
    compute_digest = cache(lambda texts: fingerprint(texts)[:16])
    digests: dict[str, list[str]] = {field: [] for field in fields}
    for clauses in clauses_by_search if fields else ():
        texts_by_field = defaultdict[str, list[str]](list)
        for clause in clauses:
            for field in clause.fields.intersection(fields):
                texts_by_field[field].append(clause.text)
        for field, field_digests in digests.items():
            field_digests.append(compute_digest(tuple(sorted(texts_by_field[field]))))
    return digests
