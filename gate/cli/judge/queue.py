"""The order in which hits are graded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from gate.model.result import QueryResult, Result
from gate.model.search import fingerprint
from gate.report.to_judge import hits_to_judge

_SEGMENT_ORDER = ("head", "torso", "tail")


class Pair(NamedTuple):
    query_id: str
    query: str
    document_id: str


def order_pairs(result: Result, graded: Collection[Pair], *, decisive_first: bool) -> list[Pair]:
    first = moved_pairs(result) if decisive_first else []
    rest = (pair for query in _interleave_segments(result.queries, graded) for pair in pairs_of(query))
    return [pair for pair in dict.fromkeys([*first, *rest]) if pair not in graded]


def moved_pairs(result: Result) -> list[Pair]:
    """The unjudged hits whose grades could change the verdict, the most decisive first."""
    decisive = {(hit.query, hit.document) for hit in result.decisive_hits}
    return [
        Pair(hit.query.id, hit.query.text, hit.document)
        for hit in hits_to_judge(result)
        if (hit.query.id, hit.document) in decisive
        or (hit.query.candidate.metrics and hit.query.baseline and hit.baseline_rank != hit.candidate_rank)
    ]


def pairs_of(query: QueryResult) -> Iterator[Pair]:
    """The baseline's hits and then the candidate's, each shuffled, so that the order gives no rank away."""
    ids = (
        document
        for answer in filter(None, (query.baseline, query.candidate))
        for document in sorted(answer.ids, key=lambda document: fingerprint([query.id, document]))
    )
    return (Pair(query.id, query.text, document) for document in dict.fromkeys(ids))


def group_by_segment(queries: Iterable[QueryResult]) -> dict[str, list[QueryResult]]:
    """Return the queries that have hits, by segment. Those with no segment are under the empty name."""
    groups: dict[str, list[QueryResult]] = defaultdict(list)
    for query in queries:
        if query.candidate.ids or (query.baseline and query.baseline.ids):
            for segment in query.segments or [""]:
                groups[segment].append(query)
    return groups


def _interleave_segments(queries: Iterable[QueryResult], graded: Collection[Pair]) -> list[QueryResult]:
    """Return the queries round-robin across segments, so that any prefix is a stratified sample."""
    started_ids = {pair.query_id for pair in graded}

    def get_query_order(query: QueryResult) -> tuple[bool, float, str]:
        # A file from a log is sorted by frequency, so its order would bias the sample.
        shuffle_key = fingerprint([query.id]) if query.segments or query.weight is not None else ""
        return query.id not in started_ids, -(query.weight or 0.0), shuffle_key

    def get_segment_order(segment: str) -> int:
        return _SEGMENT_ORDER.index(segment) if segment in _SEGMENT_ORDER else len(_SEGMENT_ORDER)

    groups = group_by_segment(queries)
    ordered_groups = (sorted(groups[segment], key=get_query_order) for segment in sorted(groups, key=get_segment_order))
    return list({query.id: query for batch in zip_longest(*ordered_groups) for query in batch if query}.values())
