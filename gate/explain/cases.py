"""Which queries get explained, and which two documents stand for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gate.model.query import Grades
from gate.model.result import Part, QueryResult, Result
from gate.model.search import Search
from gate.sides.side import Searches

MOST_QUERIES = 20


@dataclass(frozen=True)
class Case:
    query_id: str
    text: str
    baseline: Search  # the candidate's with the guilty edits undone, where those are known
    candidate: Search
    fallen: tuple[str, ...]  # the greatest loss first
    overtakers: tuple[str, ...]  # of that first one
    hits: tuple[str, ...] = ()  # of both sides, from which a sentence must tell its documents apart

    @property
    def documents(self) -> list[str]:
        return list(dict.fromkeys([self.fallen[0], *self.overtakers, *self.hits]))

    @property
    def parts(self) -> tuple[Part, ...]:
        """In which its two searches differ."""
        old, new = self.baseline.index, self.candidate.index
        differs: dict[Part, bool] = {
            "corpus": replace(old, corpus=new.corpus) != old,
            "index": replace(new, corpus=old.corpus) != old,
            "query": self.baseline.request != self.candidate.request,
        }
        return tuple(part for part in differs if differs[part])


def worst_cases(result: Result, baseline: Searches, candidate: Searches) -> list[Case]:
    return [
        Case(
            query.id,
            query.text,
            baseline[query.id],
            candidate[query.id],
            tuple(fall.id for fall in query.fallen),
            _overtakers(query),
            (*(query.baseline.ids if query.baseline else ()), *query.candidate.ids),
        )
        for query in result.worst_queries[:MOST_QUERIES]
        if query.fallen
    ]


def _overtakers(query: QueryResult) -> tuple[str, ...]:
    fall, now = query.fallen[0], query.candidate
    grades = {document: grade or 0 for document, grade in zip(now.ids, now.grades, strict=True)}
    return overtakers_of(fall.id, query.baseline.ids if query.baseline else (), now.ids, grades | {fall.id: fall.grade})


def overtakers_of(document: str, old: Sequence[str], new: Sequence[str], grades: Grades) -> tuple[str, ...]:
    """Those that were behind it and are now ahead. Worse ones come first, since an equal one costs nothing."""
    were_ahead = set(ids_above(document, old))
    passers = [hit for hit in ids_above(document, new) if hit not in were_ahead]
    return tuple(sorted(passers, key=lambda hit: grades.get(hit, 0) >= grades.get(document, 0)))


def ids_above(document: str, ids: Sequence[str]) -> Sequence[str]:
    return ids[: ids.index(document)] if document in ids else ids
