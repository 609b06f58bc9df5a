"""What approximate vector search costs: one document that it misses, and its recall against exact search."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from statistics import fmean

from gate.engines.neighbours import Neighbours
from gate.errors import GateError
from gate.explain.evidence import Evidence, View
from gate.explain.mechanism import Mechanism
from gate.model.result import Finding, Recall, Result, VectorRecall
from gate.model.search import Search, fingerprint
from gate.run.plan import Plan, SidePlan
from gate.safe_text import quoted
from gate.searcher.searcher import Searcher

_MOST_QUERIES = 50
# Exact search reads every vector, so a large corpus gets fewer queries.
_MOST_COMPARISONS, _FEWEST_QUERIES = 10_000_000, 10

_ByField = dict[str, list[Neighbours]]


def vector_cause(evidence: Evidence) -> Mechanism | None:
    """The baseline's vector search found the document, and the candidate's does not."""
    fallen = evidence.fallen
    with suppress(GateError):  # the other causes need no exact search
        if old := next((search for search in _neighbours(evidence.before) if fallen in search.found), None):
            new = _neighbours(evidence.after)
            if not any(fallen in search.found for search in new):
                return _missed(evidence, new) or _no_longer_near(evidence, old, new)
    return None


def _missed(evidence: Evidence, searches: Sequence[Neighbours]) -> Mechanism | None:
    if not (search := next((search for search in searches if search.misses(evidence.fallen)), None)):
        return None
    field, rank = quoted(search.field), search.nearest.index(evidence.fallen) + 1
    sentence = (
        f"Exact search would have found {evidence.names[evidence.fallen]}, as neighbour {rank} in {field}. "
        "The approximate search now misses it."
    )
    return Mechanism("missed_neighbour", field, sentence)


def _no_longer_near(evidence: Evidence, old: Neighbours, searches: Sequence[Neighbours]) -> Mechanism | None:
    after, name, field = evidence.after, evidence.names[evidence.fallen], quoted(old.field)
    if not after.index.is_approximate(after.search):
        sentence = f"The vector search in {field} found {name}, and the request no longer has one."
        return Mechanism("vector_match", field, sentence)
    new = next((search for search in searches if search.field == old.field), None)
    if new and new.k < old.k and evidence.fallen in (nearest := list(new.exact))[new.k :]:
        sentence = (
            f"{name} is neighbour {nearest.index(evidence.fallen) + 1} in {field}, "
            f"and the vector search now takes the nearest {new.k} (was {old.k})."
        )
        return Mechanism("vector_match", field, sentence)
    return None


def _neighbours(view: View) -> Sequence[Neighbours]:
    return view.index.explainer.neighbours(view.search) if view.index.is_approximate(view.search) else ()


def with_vector_recall(result: Result, plan: Plan, approximate: Collection[str], searcher: Searcher) -> Result:
    """`approximate` has the ids of the queries that search an approximate index on either side."""
    old, new = plan.baseline, plan.candidate
    if not (approximate and isinstance(old, SidePlan) and isinstance(new, SidePlan)):
        return result
    try:
        names = [name for name in approximate if name in old.searches and name in new.searches]
        pairs = [(old.searches[name], new.searches[name]) for name in sorted(names, key=lambda n: fingerprint([n]))]
        pairs = [pair for pair in pairs if pair[0] != pair[1] and not (pair[0].holdout or pair[1].holdout)]
        size = new.side.corpus.size if new.side.corpus else _MOST_COMPARISONS
        sample = pairs[: min(_MOST_QUERIES, max(_FEWEST_QUERIES, _MOST_COMPARISONS // max(size, 1)))]
        return result.model_copy(update={"vector_recall": _recalls(sample, searcher) if sample else []})
    except Exception as error:
        message = f"Recall against exact search could not be measured. The verdict stands.\n{error}"
        return result.model_copy(update={"findings": [*result.findings, Finding.warning("vector_recall", message)]})


def _recalls(pairs: Sequence[tuple[Search, Search]], searcher: Searcher) -> list[VectorRecall]:
    old, new = pairs[0]
    if old.index == new.index and _settings(old, searcher) == _settings(new, searcher):
        return []  # the edit is to another part of the request
    with searcher.progress.step("Comparing with exact vector search"):
        before, after = (_by_field(searches, searcher) for searches in zip(*pairs, strict=True))
    return [
        VectorRecall(field=field, baseline=_recall(before.get(field)), candidate=_recall(after.get(field)))
        for field in {**after, **before}
    ]


def _settings(search: Search, searcher: Searcher) -> list[tuple[str, int, str]]:
    return [(one.field, one.k, one.options) for one in searcher.index(search.index).explainer.neighbours(search)]


def _by_field(searches: Sequence[Search], searcher: Searcher) -> _ByField:
    found: _ByField = defaultdict(list)
    for search in searches:
        for one in searcher.index(search.index).explainer.neighbours(search):
            if one.exact:
                found[one.field].append(one)
    return found


def _recall(searches: Sequence[Neighbours] | None) -> Recall | None:
    if not searches:
        return None
    return Recall(
        recall=fmean(one.recall for one in searches), k=max(one.k for one in searches), searches=len(searches)
    )
