"""What is wrong with an exam, whatever the change under test."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING

from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError
from gate.judgments.exam import Exam
from gate.model.broken import Broken, or_broken
from gate.model.joining import id_key, other_spellings
from gate.model.query import Query
from gate.model.result import Finding
from gate.model.words import counted
from gate.safe_text import quoted

if TYPE_CHECKING:  # `rankgate check` measures nothing, and need not load it
    from gate.run.measurement import Measurement

_SMALLEST_SEGMENT = 10
_IDS_IN_LOOK_UP = 500
_HIGHEST_FOR_EXPONENTIAL_GAIN = 10


def check_exam(exam: Exam, corpus: FileCorpus | None) -> list[Finding]:
    _ = corpus and corpus.size  # checks every document, also if the index is built from the other side's copy
    found = {
        "unknown_documents": _unknown_documents(exam, corpus) if corpus and exam.has_judgments else (),
        "no_relevant_document": _without_relevant_documents(exam),
        "unused_grades": _unused_grades(exam),
        "unread_column": exam.doubts,
        "gain_scale": _steep_scale(exam),
        "small_segment": _small_segments(exam),
    }
    return [
        Finding(rule=rule, level="warn", message=message) for rule, messages in found.items() for message in messages
    ]


def _such_as(names: Collection[str]) -> str:
    return f", such as {', '.join(map(quoted, list(names)[:3]))}" if names else ""


def _unknown_documents(exam: Exam, corpus: FileCorpus) -> Iterator[str]:
    judged, ids = exam.judged_documents, corpus.ids
    lacking = set(filterfalse(ids.__contains__, judged))
    lacking -= {name for name, others in other_spellings(lacking, ids).items() if len(others) == 1}
    visible = _visible(exam, lacking)
    if lacking == judged:
        raise InputError(
            f"No judged document is in {corpus.name}, so there is nothing to compare. The judgments have ids"
            f"{_such_as(visible)}, and the field {quoted(corpus.id_field)} has ids such as "
            f"{quoted(next(iter(corpus.ids)))}. Name the right field: corpus: {{path: ..., id_field: sku}}"
        )
    _refuse_mostly_unknown(exam, corpus.name, lacking, lambda: next(iter(corpus.ids)))
    if lacking:
        yield f"The corpus lacks {len(lacking):,} of the {len(judged):,} judged documents{_such_as(visible)}."


def _visible(exam: Exam, documents: set[str]) -> Collection[str]:
    shown = (query for query in exam.queries.values() if not query.holdout)
    return {name: None for query in shown for name in query.grades if name in documents}


def check_existing_index(measurement: Measurement, name: str, among: Callable[[Sequence[str]], set[str]]) -> None:
    """There is no corpus to read, so `among` asks the index which of some ids it has."""
    exam, rankings = measurement.exam, measurement.candidate.rankings
    hits = {hit for ranking in rankings.values() for hit in ranking.ids}
    shown = [hit for query, ranking in rankings.items() if not exam.queries[query].holdout for hit in ranking.ids]
    if not exam.has_judgments or not shown:
        return
    unseen = exam.judged_documents - hits
    # The invariants and filters of Solr's /select can hide documents. A look-up that misses a hit proves nothing.
    controls = list(dict.fromkeys(shown))[:_IDS_IN_LOOK_UP]
    if not _are_mostly_blind(exam, unseen) or or_broken(lambda: among(controls)) != set(controls):
        return
    asked = sorted(unseen | set(map(id_key, unseen)))
    batches = (asked[at : at + _IDS_IN_LOOK_UP] for at in range(0, len(asked), _IDS_IN_LOOK_UP))
    found = or_broken(lambda: {document for batch in batches for document in among(batch)})
    if not isinstance(found, Broken):  # a numeric key refuses an id that is no number
        lacking = {document for document in unseen - found if id_key(document) not in found}
        _refuse_mostly_unknown(exam, f"the index {quoted(name)}", lacking, lambda: shown[0])


def _blind_and_judged(exam: Exam, lacking: set[str]) -> tuple[int, int]:
    """A query with no relevant document scores 0 on both sides, whatever a change does to it."""
    judged = [query for query in exam.queries.values() if query.grades]
    if exam.is_being_judged:
        judged = [query for query in judged if max(query.grades.values()) > 0]
    blind = sum(
        not any(grade > 0 and document not in lacking for document, grade in query.grades.items()) for query in judged
    )
    return blind, len(judged)


def _are_mostly_blind(exam: Exam, lacking: set[str]) -> bool:
    blind, judged = _blind_and_judged(exam, lacking)
    return blind > judged / 2


def _refuse_mostly_unknown(exam: Exam, source: str, lacking: set[str], known_id: Callable[[], str]) -> None:
    if _are_mostly_blind(exam, lacking):
        blind, judged = _blind_and_judged(exam, lacking)
        fix = "Judge more hits, or remove those queries."
        if lacking:
            fix = (
                f"It lacks {len(lacking):,} judged documents{_such_as(_visible(exam, lacking))}, and has ids such as "
                f"{quoted(known_id())}. Correct the ids, or add the documents."
            )
        raise InputError(
            f"{blind:,} of the {judged:,} judged queries have no relevant document in {source}, "
            f"so no change could lower their scores. {fix}"
        )


def _without_relevant_documents(exam: Exam) -> Iterator[str]:
    barren = [
        query
        for query in exam.queries.values()
        if query.grades and not exam.scale.is_relevant(max(query.grades.values()))
    ]
    without_gain = [query for query in barren if max(query.grades.values()) <= 0]
    under_threshold = [query for query in barren if max(query.grades.values()) > 0]

    def named(queries: list[Query]) -> str:
        return counted(len(queries), "query", "queries") + _such_as([q.text for q in queries if not q.holdout])

    if without_gain:
        yield f"No document has a grade above 0 for {named(without_gain)}. They score 0."
    if under_threshold:
        yield (
            f"No grade reaches relevant_from, which is {exam.scale.relevant_from:g}, for {named(under_threshold)}. "
            "nDCG counts their grades, and MRR, precision and the critical rule do not. Lower relevant_from."
        )


def _unused_grades(exam: Exam) -> Iterator[str]:
    if exam.unused_grades:
        yield (
            f"{counted(exam.unused_grades, 'saved grade is', 'saved grades are')} for queries that were removed or "
            "reworded. To count them, put those queries back."
        )


def _steep_scale(exam: Exam) -> Iterator[str]:
    if exam.scale.gain == "exponential" and exam.scale.top_grade > _HIGHEST_FOR_EXPONENTIAL_GAIN:
        yield (
            f"Grades reach {exam.scale.top_grade:g}, so under exponential gain only the top grade counts. "
            "Set gain: linear, or map the grades to 0-3 with judgments.grades."
        )


def _small_segments(exam: Exam) -> Iterator[str]:
    sizes = Counter(segment for query in exam.queries.values() if query.grades for segment in query.segments)
    if small := [name for name, size in sorted(sizes.items()) if size < _SMALLEST_SEGMENT]:
        named = sorted(exam.visible_segments.intersection(small))
        yield (
            f"{counted(len(small), 'segment has', 'segments have')} under {_SMALLEST_SEGMENT} judged queries"
            f"{_such_as(named)}. That is too few to protect: one query decides the mean."
        )
