"""Views of a comparison that need no estimate: its judged hits, its measured changes and its best case."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gate.scoring.comparison import Comparison, QueryComparison


def build_judged_view(comparison: Comparison) -> Comparison:
    """Return the comparison of condensed lists (Sakai, 2007), in which unjudged hits neither gain nor lose."""
    return _map_queries(comparison, partial(_condense_rankings, comparison.depth))


def build_measured_view(comparison: Comparison, metric: str) -> Comparison:
    """Return the comparison in which each query keeps only the change in `metric` that needs no estimate.

    That is a loss that remains in the best case, or a gain that remains with unjudged hits as irrelevant.
    """

    def select_measured_change(compared: QueryComparison) -> QueryComparison:
        if compared.scores(metric).drop <= 0:
            return compared
        best_case = _grade_promoted_hits(compared)
        return best_case if best_case.scores(metric).drop > 0 else replace(compared, candidate=compared.baseline or ())

    return _map_queries(comparison, select_measured_change)


def build_best_case_view(comparison: Comparison) -> Comparison:
    """Return the comparison in which each unjudged hit that the candidate promotes has its query's best grade."""
    return _map_queries(comparison, _grade_promoted_hits)


def _map_queries(comparison: Comparison, transform: Callable[[QueryComparison], QueryComparison]) -> Comparison:
    def transform_builds(compared: QueryComparison) -> QueryComparison:
        if compared.baseline is None or not compared.query.grades:
            return compared
        if compared.baseline == compared.candidate and not compared.rebuilds:
            return compared
        return transform(replace(compared, estimates=None, rebuilds=list(map(transform_builds, compared.rebuilds))))

    queries = [
        replace(one, estimates=None) if one.estimates else one for one in map(transform_builds, comparison.queries)
    ]
    return replace(comparison, queries=queries, unjudged_could_be_relevant=False)


def _condense_rankings(depth: int, compared: QueryComparison) -> QueryComparison:
    grades, baseline, candidate = compared.query.grades, compared.baseline or (), compared.candidate

    def condense(ranking: Sequence[str], other_ranking: Sequence[str]) -> list[str]:
        if len(other_ranking) < depth:  # A document that it lacks has stopped matching, and was not displaced.
            return [document for document in ranking if document in grades]
        # Each unjudged hit that only `other_ranking` has displaced one judged hit, taken to be the best one.
        displaced_count = sum(document not in grades and document not in ranking for document in other_ranking)
        absent_ids = [document for document in ranking if document in grades and document not in other_ranking]
        displaced_ids = sorted(absent_ids, key=grades.__getitem__, reverse=True)[:displaced_count]
        return [document for document in ranking if document in grades and document not in displaced_ids]

    return replace(compared, baseline=condense(baseline, candidate), candidate=condense(candidate, baseline))


def _grade_promoted_hits(compared: QueryComparison) -> QueryComparison:
    grades = compared.query.grades
    best_grade = max(*grades.values(), compared.scale.relevant_from)
    baseline_ranks = {document: rank for rank, document in enumerate(compared.baseline or ())}
    promoted_ids = [one for rank, one in enumerate(compared.candidate) if rank < baseline_ranks.get(one, rank + 1)]
    return replace(
        compared, query=replace(compared.query, grades={**dict.fromkeys(promoted_ids, best_grade), **grades})
    )
