"""Detects padding: hits that do not match their query, and only fill its ranking, as a match-all clause returns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gate.model.search import Ranking
from gate.scoring.comparison import Comparison, QueryComparison

type PaddingByQuery = Mapping[str, frozenset[str]]  # document ids, by query id

# Min-max normalisation gives the last hit of any ranking a score of 0, so a single 0 is no evidence.
_MIN_ZERO_SCORE_COUNT = 2
_MIN_REPEAT_COUNT = 5
_MIN_REPEAT_SHARE = 0.5
_MIN_CONTRADICTING_GRADE_COUNT = 3


def has_positive_score(rankings: Iterable[Ranking]) -> bool:
    """Return whether a top hit scores above 0. If none does, as with filters alone, a score of 0 means nothing."""
    return any(ranking.scores and (ranking.scores[0] or 0) > 0 for ranking in rankings)


def select_zero_score_ids(rankings: Sequence[tuple[Ranking, bool]]) -> frozenset[str]:
    """Return the ids that tie at a score of 0 in each of one query's `rankings` that contains them.

    Each ranking is paired with `has_positive_score` of its source.
    """
    if all(ranking.scores.count(0) < _MIN_ZERO_SCORE_COUNT for ranking, _ in rankings):
        return frozenset()
    zero_score_ids, other_ids = set[str](), set[str]()
    for ranking, is_scored in rankings:
        has_tie = is_scored and ranking.scores.count(0) >= _MIN_ZERO_SCORE_COUNT and ranking.scores[-1] == 0
        for document_id, score in zip(ranking.ids, ranking.scores, strict=False):
            (zero_score_ids if has_tie and score == 0 else other_ids).add(document_id)
    return frozenset(zero_score_ids - other_ids)


def find_zero_score_padding(comparison: Comparison) -> PaddingByQuery:
    """Return the hits with a score of 0, unless their grades show that matching documents score 0 too."""
    padding = {compared.query.id: compared.zero_score_ids for compared in comparison.queries if compared.zero_score_ids}
    return {} if _is_contradicted_by_grades(padding, comparison) else padding


def find_repeated_padding(comparison: Comparison) -> PaddingByQuery:
    """Return the hits that only one side has, where that side appends the same documents to many rankings.

    This needs no scores. Stemming, synonyms and fuzziness append different documents to different queries.
    """
    padding: dict[str, frozenset[str]] = {}
    changed = [one for one in comparison.queries if one.baseline is not None and one.baseline != one.candidate]
    baselines, candidates = [one.baseline or () for one in changed], [one.candidate for one in changed]
    for rankings, other_rankings in ((baselines, candidates), (candidates, baselines)):
        if not (repeated_ids := _find_repeated_ids(rankings, other_rankings)):
            continue
        for compared, ranking, other_ranking in zip(changed, rankings, other_rankings, strict=True):
            if len(ranking) > len(other_ranking):
                padding[compared.query.id] = repeated_ids.intersection(ranking).difference(other_ranking)
    return {} if _is_contradicted_by_grades(padding, comparison) else padding


def is_only_padding(compared: QueryComparison, zero_score: PaddingByQuery, repeated: PaddingByQuery) -> bool:
    """Return whether no baseline hit of `compared` matched its query."""
    hits, query_id = compared.baseline or (), compared.query.id
    if zero_score.get(query_id, frozenset()).issuperset(hits):
        return True
    # A ranking of padding alone is longer than the padding of other rankings, so its last hits are not repeated.
    repeated_ids = repeated.get(query_id, frozenset())
    return hits[0] in repeated_ids and 2 * len(repeated_ids) >= len(hits)


def _find_repeated_ids(rankings: Iterable[Sequence[str]], other_rankings: Iterable[Sequence[str]]) -> frozenset[str]:
    """Return the ids that most of `rankings` append, among those that extend their match in `other_rankings`."""
    suffixes = [
        ranking[len(other) :]
        for ranking, other in zip(rankings, other_rankings, strict=True)
        if 0 < len(other) < len(ranking) and set(ranking[: len(other)]) == set(other)
    ]
    query_counts = Counter(document_id for suffix in suffixes for document_id in suffix)
    min_count = max(_MIN_REPEAT_COUNT, _MIN_REPEAT_SHARE * len(suffixes))
    return frozenset(document_id for document_id, count in query_counts.items() if count >= min_count)


def _is_contradicted_by_grades(padding: PaddingByQuery, comparison: Comparison) -> bool:
    """Return whether several graded hits in `padding` are relevant, and they are the majority."""
    if not padding:
        return False
    is_relevant = [
        compared.scale.is_relevant(compared.query.grades[document_id])
        for compared in comparison.queries
        for document_id in padding.get(compared.query.id, ())
        if document_id in compared.query.grades
    ]
    return sum(is_relevant) >= _MIN_CONTRADICTING_GRADE_COUNT and 2 * sum(is_relevant) > len(is_relevant)
