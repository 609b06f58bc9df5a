"""How the difference between a case's two searches made its document fall."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gate.corpus.file_corpus import titles_in
from gate.engines import kind_of
from gate.errors import GateError, InputError
from gate.explain.analysis import analysis_cause
from gate.explain.breakdowns import breakdown
from gate.explain.cases import Case, ids_above
from gate.explain.empty_fields import empty_field_cause
from gate.explain.evidence import Evidence, View, listed, names_of
from gate.explain.fuzzy import fuzzy_cause, may_be_fuzzy
from gate.explain.matching import matching_cause
from gate.explain.mechanism import UNEXPLAINED, UNSETTLED, Mechanism
from gate.explain.scoring import scoring_cause
from gate.explain.vectors import vector_cause
from gate.model.broken import usable
from gate.model.result import Breakdown, CauseKind, Part, Record
from gate.model.search import Ranking, Search
from gate.searcher import variants
from gate.searcher.searcher import Searcher
from gate.sides.change import Change
from gate.system.background import map_ahead

LOOKED_AT = 100
_CASES_AT_ONCE = 3


class Diagnosis(Record):
    kind: CauseKind
    subject: str
    sentence: str
    ranks: dict[str, int]  # of the fallen documents, past the cut-off
    looked_at: int | None
    breakdowns: list[Breakdown]


def diagnose(cases: Sequence[Case], change: Change, searcher: Searcher) -> list[Diagnosis | GateError]:
    """Return each case's diagnosis, or the error that prevented it. A cached diagnosis needs no engine."""
    titles = titles_in(change.corpora, {name for case in cases for name in case.documents})

    def subject(case: Case) -> tuple[list[Search], str]:
        named = names_of(case.documents, titles)
        return [case.baseline, case.candidate], repr((case.text, case.fallen, case.overtakers, named))

    known: dict[Case, Diagnosis | GateError] = {
        case: Diagnosis.model_validate(kept) for case in cases if (kept := searcher.recall(*subject(case)))
    }
    if new := [case for case in cases if case not in known]:
        for case, diagnosis in zip(new, _examine(new, titles, change, searcher), strict=True):
            known[case] = diagnosis
            if isinstance(diagnosis, Diagnosis):
                searcher.note(*subject(case), diagnosis.model_dump())
    return [known[case] for case in cases]


def _examine(
    cases: Sequence[Case], titles: Mapping[str, str], change: Change, searcher: Searcher
) -> list[Diagnosis | GateError]:
    deeper = _deeper_rankings(cases, searcher)
    rankings = [searcher.rank({"old": case.baseline, "new": case.candidate}) for case in cases]
    overtakers = [_overtaker(case, *found.values()) for case, found in zip(cases, rankings, strict=True)]
    # Reading the corpus takes time, and a change to the query alone has no use for it but to spell a fuzzy match.
    reads_documents = any(
        case.parts != ("query",) or may_be_fuzzy(case.baseline) or may_be_fuzzy(case.candidate) for case in cases
    )
    wanted = {*filter(None, overtakers), *(case.fallen[0] for case in cases)} if reads_documents else set()
    corpora = {
        side.corpus.digest: side.corpus for side in (usable(change.baseline), change.candidate) if side and side.corpus
    }
    sources = {digest: corpus.find(wanted) for digest, corpus in corpora.items()}
    indexes = {
        search.index: searcher.index(search.index) for case in cases for search in (case.baseline, case.candidate)
    }

    def one(at: int) -> Diagnosis:
        case, overtaker = cases[at], overtakers[at]
        documents = [case.fallen[0], *filter(None, [overtaker])]

        def view(search: Search, ranking: Ranking) -> View:
            index, corpus = indexes[search.index], search.index.corpus
            explanations = variants.explain(index, search, documents)
            return View(index, search, case.text, ranking, explanations, sources[corpus.digest] if corpus else {})

        before = view(case.baseline, rankings[at]["old"])
        after = view(case.candidate, deeper.get(case.query_id, rankings[at]["new"]))
        names = names_of(case.documents, titles)
        evidence = Evidence(before, after, case.fallen[0], overtaker, {name: names[name] for name in documents})
        ids = deeper[case.query_id].ids if case.query_id in deeper else ()
        mechanism = _mechanism(evidence, case.parts)
        # Asked about two documents alone, a vector search finds the one that it missed among all.
        shown = documents if _has_trees(evidence) and mechanism.kind not in ("missed_neighbour", "vector_match") else []
        return Diagnosis(
            **mechanism._asdict(),
            ranks={name: ids.index(name) + 1 for name in case.fallen if name in ids},
            looked_at=_looked_at(case.candidate, len(ids)) if case.query_id in deeper else None,
            breakdowns=[breakdown(name, before.explanations.get(name), after.explanations.get(name)) for name in shown],
        )

    def diagnose_case(case_index: int) -> Diagnosis | GateError:
        try:
            return one(case_index)
        except GateError as error:
            return error

    with searcher.progress.step(f"Explaining the {len(cases)} worst"):
        return list(map_ahead(diagnose_case, range(len(cases)), _CASES_AT_ONCE))


def _looked_at(search: Search, hits: int) -> int:
    """Fewer than were asked for where the request caps its page, as a reranker's window does."""
    deepened = kind_of(search.index.engine).deepened
    is_capped = deepened(search.request, LOOKED_AT) == deepened(search.request, LOOKED_AT - 1)
    return max(hits, search.depth) if is_capped else LOOKED_AT


def _deeper_rankings(cases: Sequence[Case], searcher: Searcher) -> dict[str, Ranking]:
    shown = searcher.rank({case.query_id: case.candidate for case in cases})
    searches = {
        case.query_id: replace(
            search, request=kind_of(search.index.engine).deepened(search.request, LOOKED_AT), depth=LOOKED_AT
        )
        for case in cases
        if (search := case.candidate).depth < LOOKED_AT and not set(case.fallen) <= set(shown[case.query_id].ids)
    }
    with suppress(InputError):  # the config may cap the page's size
        # Where the page's size alters the ranking, deeper ranks would mislead.
        return {
            name: deep
            for name, deep in searcher.rank(searches).items()
            if deep.ids[: len(shown[name].ids)] == shown[name].ids
        }
    return {}


def _overtaker(case: Case, old: Ranking, new: Ranking) -> str | None:
    """One that passes the fallen document both in the whole pull request and under the guilty edits alone."""
    were_ahead, ahead = (ids_above(case.fallen[0], ranking.ids) for ranking in (old, new))
    return next((name for name in case.overtakers if name in ahead and name not in were_ahead), None)


def _has_trees(evidence: Evidence) -> bool:
    return all(found.tree for view in (evidence.before, evidence.after) for found in view.explanations.values())


def _mechanism(evidence: Evidence, parts: tuple[Part, ...]) -> Mechanism:
    before, after, fallen = evidence.before, evidence.after, evidence.fallen
    if "corpus" in parts and fallen not in after.sources:
        return Mechanism("corpus", "", f"{evidence.names[fallen]} is no longer in the corpus.")
    if empty := empty_field_cause(evidence):
        return empty
    if parts == ("corpus",) and (edited := _corpus_cause(evidence)):
        return edited
    is_filtered_out = fallen in after.explanations and after.explanations[fallen].dropped_by
    if not is_filtered_out and (by_vector := vector_cause(evidence)):
        return by_vector
    if not _has_trees(evidence):
        return UNEXPLAINED
    if fallen not in after.explanations or not before.matches(fallen):
        return UNSETTLED
    if after.explanations[fallen].dropped_by:  # whatever else changed
        return matching_cause(evidence)
    if found := (analysis_cause(evidence) if "index" in parts else None) or fuzzy_cause(evidence):
        return found
    if not after.matches(fallen):
        return matching_cause(evidence)
    return scoring_cause(evidence, evidence.overtaker) if evidence.overtaker else UNSETTLED


def _corpus_cause(evidence: Evidence) -> Mechanism | None:
    old, new = evidence.before.sources, evidence.after.sources
    for document, name in evidence.names.items():
        if document in new and document not in old:
            return Mechanism("corpus", "", f"{name} is new in the corpus.")
        if old.get(document) != new.get(document):
            was, now = old[document], new[document]
            keys = (key for key in {**was, **now} if was.get(key) != now.get(key))
            return Mechanism("corpus", "", f"{name} was edited, in {listed(keys)}.")
    return None
