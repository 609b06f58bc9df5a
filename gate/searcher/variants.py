"""An engine knows each variant by its own id, and judgments have the id that variants share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gate.engines.adapter import Index
from gate.engines.explanation import Explanation
from gate.model.search import Ranking, Search


def shared_ids(search: Search) -> Mapping[str, str]:
    return search.index.corpus.shared_ids if search.index.corpus else {}


def as_judged(search: Search, ranking: Ranking) -> Ranking:
    shared = shared_ids(search)
    return replace(ranking, ids=tuple(shared.get(hit, hit) for hit in ranking.ids)) if shared else ranking


def explain(index: Index, search: Search, documents: Sequence[str]) -> dict[str, Explanation]:
    """Variants are explained by the one that is a hit, or else by the one with the best score."""
    if not (shared := shared_ids(search)):
        return index.explainer.explain(search, documents)
    hits = {shared.get(hit, hit): hit for hit in index.rank([search])[0].ids}
    variants = [own for own, name in shared.items() if name in documents and hits.get(name, own) == own]
    found = index.explainer.explain(search, variants) if variants else {}
    worst_first = sorted(found.items(), key=lambda item: (item[1].matches, item[1].tree.value if item[1].tree else 0))
    return {shared[own]: explanation for own, explanation in worst_first}
