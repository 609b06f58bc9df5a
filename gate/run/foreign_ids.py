"""A run file whose ids are not the judgments' scores too low, and so flatters the other side."""

from itertools import islice
from math import sqrt

from gate.judgments.exam import Exam
from gate.model.words import counted
from gate.run.measurement import Rankings, Saved
from gate.safe_text import quoted

# Of the queries for which the other side has a judged hit. Wrong ids still match a few by chance.
_LEAST_JUDGED_SHARE = 0.2
_QUERIES_TO_SHIFT, _HITS_TO_SHIFT = 200, 10
_STANDARD_ERRORS = 4  # of a sign test, so that chance does not accuse a weak retriever
_LONGEST_NUMBER = 18


def foreign_ids(exam: Exam, run: Saved, other_side: Rankings) -> str | None:
    """A message, if the file's ids are probably not the judgments'."""
    return _off_by_one(exam, run) or _seldom_judged(exam, run, other_side)


def _off_by_one(exam: Exam, run: Saved) -> str | None:
    """Row numbers that count from 0, where the judgments count from 1, still name real queries and documents."""
    sample = [name for name in islice(run.rankings, _QUERIES_TO_SHIFT) if exam.queries[name].grades]

    def relevant_hits(name: str, query_shift: int = 0, document_shift: int = 0) -> int:
        query = exam.queries.get(_shifted(name, query_shift))
        grades, hits = query.grades if query else {}, run.rankings[name].ids[:_HITS_TO_SHIFT]
        return sum(exam.scale.is_relevant(grades.get(_shifted(hit, document_shift))) for hit in hits)

    as_written = {name: relevant_hits(name) for name in sample}
    for shift, fix in ((1, "add 1 to"), (-1, "subtract 1 from")):
        for kind, shifts in (("query", (shift, 0)), ("document", (0, shift))):
            gains = [relevant_hits(name, *shifts) - as_written[name] for name in sample]
            better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
            if better - worse > _STANDARD_ERRORS * sqrt(better + worse):
                return (
                    f"The {kind} ids in {quoted(run.name)} seem to be off by one. If you {fix} each, {better:,} "
                    f"queries have more relevant hits, and {worse:,} have fewer. Write the judgments' ids in it."
                )
    return None


def _shifted(identifier: str, shift: int) -> str:
    is_number = identifier.isdecimal() and len(identifier) <= _LONGEST_NUMBER
    return str(int(identifier) + shift) if shift and is_number else identifier


def _seldom_judged(exam: Exam, run: Saved, other_side: Rankings) -> str | None:
    with_hits = [name for name, ranking in run.rankings.items() if ranking.ids and name in other_side]

    def with_judged_hit(rankings: Rankings) -> int:
        return sum(not exam.queries[name].grades.keys().isdisjoint(rankings[name].ids) for name in with_hits)

    own = with_judged_hit(run.rankings)
    if own >= _LEAST_JUDGED_SHARE * len(with_hits) or own >= _LEAST_JUDGED_SHARE * (
        other := with_judged_hit(other_side)
    ):
        return None
    message = (
        f"{quoted(run.name)} has a judged hit for {counted(own, 'query', 'queries')}, "
        f"and the other side for {other:,}. Check that its query and document ids are the judgments'."
    )
    for name in with_hits:
        if not exam.queries[name].holdout and other_side[name].ids:
            first, others_first = (quoted(rankings[name].ids[0]) for rankings in (run.rankings, other_side))
            return f"{message} For the query {quoted(name)}, it starts with {first} and the other with {others_first}."
    return message
