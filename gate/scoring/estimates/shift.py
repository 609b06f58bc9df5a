"""Detects distribution shift: groups of hits that differ from the judged hits on which estimates are trained."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Literal, NamedTuple

from gate.model.query import DocumentText, Query
from gate.scoring.estimates.traits import Contrast, RankedHit, Trait, iter_traits
from gate.scoring.traffic import select_frequent_queries

_MAX_SAMPLED_HIT_COUNT = 3000
_MAX_GROUPS_PER_CONTRAST = 8

type Population = Literal["new", "removed", "unjudged"]


class RankedQuery(NamedTuple):
    query: Query
    baseline: tuple[str, ...]
    candidate: tuple[str, ...]

    def build_hit(self, document_id: str) -> RankedHit:
        ranking = self.baseline if document_id in self.baseline else self.candidate
        return RankedHit(self.query.id, self.query.text, document_id, ranking, self.query.holdout)

    def is_judged(self, document_id: str) -> bool:
        """Return whether a person graded it."""
        return document_id in self.query.grades and document_id not in self.query.model_labelled

    def select_target(self, population: Population) -> list[str]:
        if population == "new":
            return [document_id for document_id in self.candidate if document_id not in self.baseline]
        if population == "removed":
            return [document_id for document_id in self.baseline if document_id not in self.candidate]
        return [one for one in dict.fromkeys(self.candidate + self.baseline) if not self.is_judged(one)]

    def select_reference(self, population: Population) -> Sequence[str]:
        """New hits are compared with the baseline's hits, so that a group outlasts the grading of some of them."""
        if population == "unjudged":
            return sorted(filter(self.is_judged, self.query.grades))
        return self.baseline if population == "new" else self.candidate


@dataclass(frozen=True)
class ShiftedGroup:
    """The hits with a trait that is enriched in `population`."""

    trait: Trait
    population: Population
    # The share of the group that the reference's own rate of the trait accounts for. Only that share is like the
    # reference's hits, so their grades count as evidence with this weight.
    reference_weight: float

    def get_evidence_weight(self, ranked: RankedQuery, document_id: str) -> float:
        is_reference = self.population != "unjudged" and document_id in ranked.select_reference(self.population)
        return self.reference_weight if is_reference else 1.0


def find_shifted_groups(queries: Sequence[RankedQuery], documents: Mapping[str, DocumentText]) -> list[ShiftedGroup]:
    """Return the groups, the most significant first. A hit belongs to the first group whose trait it has."""
    sample = _sample_queries(queries)
    unjudged_hits = set(_collect_hits(((ranked, ranked.select_target("unjudged")) for ranked in sample), documents))
    # The other queries' new hits would dilute a group among those of the few queries that can decide alone.
    important_ids = {query.id for query in select_frequent_queries([ranked.query for ranked in queries])}
    important = [ranked for ranked in sample if ranked.query.critical or ranked.query.id in important_ids]
    targets: list[tuple[Population, Sequence[RankedQuery]]] = [("new", sample), ("new", important)]
    # If the baseline's hits are all judged, the other two populations show nothing more.
    if not all(ranked.is_judged(document_id) for ranked in sample for document_id in ranked.baseline):
        targets += [("removed", sample), ("unjudged", sample)]
    groups: list[ShiftedGroup] = []
    for population, target_queries in targets:
        hits = _collect_hits(((ranked, ranked.select_target(population)) for ranked in target_queries), documents)
        target = [hit for hit in hits if not any(group.trait.matches(hit) for group in groups)]
        reference = list(_collect_hits(((ranked, ranked.select_reference(population)) for ranked in sample), documents))
        if reference and not unjudged_hits.isdisjoint(target):
            groups += _iter_groups(Contrast(target, reference), population, documents)
    return groups


def _sample_queries(queries: Sequence[RankedQuery]) -> list[RankedQuery]:
    """Return queries with about _MAX_SAMPLED_HIT_COUNT hits: first those with new hits, by criticality and weight."""
    ordered = sorted(
        queries, key=lambda one: (not one.select_target("new"), not one.query.critical, -(one.query.weight or 0))
    )
    hit_counts = accumulate((len(ranked.candidate) for ranked in ordered), initial=0)
    return ordered[: sum(1 for _ in takewhile(lambda count: count < _MAX_SAMPLED_HIT_COUNT, hit_counts))]


def _collect_hits(
    selections: Iterable[tuple[RankedQuery, Sequence[str]]], documents: Mapping[str, DocumentText]
) -> Iterator[RankedHit]:
    return (ranked.build_hit(one) for ranked, document_ids in selections for one in document_ids if one in documents)


class _Candidate(NamedTuple):
    trait: Trait
    target_hits: set[RankedHit]
    reference_count: int


def _iter_groups(
    contrast: Contrast, population: Population, documents: Mapping[str, DocumentText]
) -> Iterator[ShiftedGroup]:
    """Select traits greedily, each on the hits that no earlier one covers."""
    candidates = []
    for trait in iter_traits(contrast, documents):
        target_hits = set(filter(trait.matches, contrast.target))
        if target_hits and contrast.is_significant(
            contrast.compute_enrichment(len(target_hits), 0), 0, trait.family_size
        ):
            candidates.append(_Candidate(trait, target_hits, sum(map(trait.matches, contrast.reference))))
    covered_hits: set[RankedHit] = set()

    def score_candidate(candidate: _Candidate) -> float:
        hits = candidate.target_hits - covered_hits
        enrichment = contrast.compute_enrichment(len(hits), candidate.reference_count)
        # The hits of one query count as one observation, and so do those of one document.
        observation_count = min(len({hit.query_id for hit in hits}), len({hit.document_id for hit in hits}))
        score = enrichment and enrichment * observation_count / len(hits)
        is_significant = contrast.is_significant(score, candidate.reference_count, candidate.trait.family_size)
        return enrichment if is_significant else 0.0

    for _ in range(_MAX_GROUPS_PER_CONTRAST):
        best = max(candidates, key=score_candidate, default=None)
        if best is None or not score_candidate(best):
            return
        expected_count = best.reference_count * len(contrast.target) / len(contrast.reference)
        yield ShiftedGroup(best.trait, population, expected_count / len(best.target_hits - covered_hits))
        covered_hits |= best.target_hits
