"""One spelling for each document's id in the hits, the judgments and the rules. Engines have been asked by now."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from gate.corpus.file_corpus import FileCorpus
from gate.errors import GateError, InputError
from gate.judgments.exam import Exam
from gate.model.broken import Broken, usable
from gate.model.joining import DIFFERENCES, are_plain, id_key
from gate.model.query import Query
from gate.run.measurement import Measurement, Rankings, Saved, Searched
from gate.safe_text import quoted

Spellings = Mapping[str, str]  # for each id that is written another way, the one to use


def with_ids_joined(measurement: Measurement, corpora: Sequence[FileCorpus | Broken]) -> Measurement:
    """The corpus's spelling is the one that is used, or else the candidate's. `corpora` has the base's first."""
    exam, baseline, saved = measurement.exam, usable(measurement.baseline), measurement.baseline_run
    sides = [side.rankings for side in (measurement.candidate, baseline, saved) if side]
    written = [
        *(query.grades for query in exam.queries.values()),
        *(rule.named_documents for rule in exam.policy),
    ]
    hits = [[ranking.ids for ranking in rankings.values()] for rankings in sides]
    if are_plain(map("".join, chain(written, *hits))):
        return measurement
    sources: list[Collection[str]] = []
    for corpus in filter(None, map(usable, reversed(corpora))):
        with suppress(GateError):  # a corpus that cannot be read is reported where it matters
            sources.append(corpus.ids)
    sources += [set(chain(*side)) for side in hits]
    if not (spellings := _spellings(set(chain(*written, *chain(*hits))), sources, exam)):
        return measurement

    def respelled[Side: (Searched, Saved)](side: Side) -> Side:
        return replace(side, rankings=with_spellings(side.rankings, spellings))

    new = measurement.candidate
    return replace(
        measurement,
        exam=replace(
            exam,
            queries={name: _query(query, spellings) for name, query in exam.queries.items()},
            policy=tuple(rule.respelled({}, spellings) for rule in exam.policy),
        ),
        candidate=respelled(new) if isinstance(new, Saved) else new,
        baseline=respelled(baseline) if baseline else measurement.baseline,
        baseline_run=respelled(saved) if saved else None,
        spellings=spellings,
    )


def _spellings(names: set[str], sources: Iterable[Collection[str]], exam: Exam) -> Spellings:
    """Two spellings in one source, which is a corpus or a side's hits, are two documents."""
    keys = {name: id_key(name) for name in names}
    by_key = defaultdict[str, list[str]](list)
    for name, key in keys.items():
        by_key[key].append(name)
    used: dict[str, str] = {}
    distinct = defaultdict[str, set[str]](set)
    for source in sources:
        first: dict[str, str] = {}
        for name in source:
            if (key := keys.get(name) or id_key(name)) in by_key and first.setdefault(key, name) != name:
                distinct[key] |= {first[key], name}
        used = first | used
    for key, different in distinct.items():
        if unclear := set(by_key[key]) - different:
            raise _ambiguous(min(unclear), sorted(different), exam)
    targets = {name: used.get(key) or min(by_key[key]) for name, key in keys.items() if key not in distinct}
    return {name: target for name, target in targets.items() if name != target}


def _ambiguous(name: str, different: list[str], exam: Exam) -> InputError:
    if any(query.holdout and name in query.grades for query in exam.queries.values()):
        return InputError(f"A holdout's judgment could be of two documents, whose ids differ only in {DIFFERENCES}.")
    return InputError(
        f"The document id {quoted(name)} could be {quoted(different[0])} or {quoted(different[1])}, which are two "
        f"documents whose ids differ only in {DIFFERENCES}. Write it exactly as one of them."
    )


def _query(query: Query, spellings: Spellings) -> Query:
    """A person's grade for one spelling outranks a model's for another."""
    if spellings.keys().isdisjoint(query.grades):
        return query
    people: dict[str, float] = {}
    model: dict[str, float] = {}
    for name, grade in query.grades.items():
        document = spellings.get(name, name)
        if name in query.model_labelled:
            model[document] = grade
        elif people.setdefault(document, grade) != grade:
            shown = "a document" if query.holdout else f"the document {quoted(document)}"
            raise InputError(
                f"The judgments give {shown} two grades for {query.label}, under ids that differ only in "
                f"{DIFFERENCES}. Keep one."
            )
    return replace(query, grades=model | people, model_labelled=frozenset(model.keys() - people.keys()))


def with_spellings(rankings: Rankings, spellings: Spellings) -> Rankings:
    return {
        query: replace(ranking, ids=tuple(spellings.get(name, name) for name in ranking.ids))
        for query, ranking in rankings.items()
    }
