"""The share of all searches that each judged query represents."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from math import fsum

from gate.model.query import Query


def compute_traffic_shares(queries: Sequence[Query], judged_ids: Collection[str]) -> dict[str, float]:
    """Return the share of each of `judged_ids`. The shares sum to 1. The result is empty if no query has a weight.

    A judged query keeps its own share. The share of an unjudged query is imputed to the judged queries of its
    segments (post-stratification), and any remainder to all judged queries. Imputation never raises a query above
    its share of the unweighted mean, so a few judged queries cannot represent a large segment alone.
    """
    own_shares = compute_own_shares(queries)
    if not (own_shares and judged_ids):
        return {}
    shares = {query.id: own_shares[query.id] for query in queries if query.id in judged_ids}
    recipient_ids = [query_id for query_id, share in shares.items() if share] or list(shares)
    capacities = {query_id: max(1 / len(recipient_ids) - shares[query_id], 0.0) for query_id in recipient_ids}

    def impute_share(share: float, query_ids: Collection[str]) -> float:
        """Distribute `share` over `query_ids` in proportion to their capacities, and return the remainder."""
        total_capacity = fsum(capacities[query_id] for query_id in query_ids)
        imputed_share = min(share, total_capacity)
        for query_id in query_ids if imputed_share > 0 else ():
            increment = capacities[query_id] * (imputed_share / total_capacity)
            shares[query_id] += increment
            capacities[query_id] -= increment
        return share - imputed_share

    recipients_by_segment: dict[str, set[str]] = defaultdict(set)
    unjudged_shares: dict[tuple[str, ...], float] = defaultdict(float)
    for query in queries:
        if query.id not in shares:
            unjudged_shares[query.segments] += own_shares[query.id]
        elif query.id in capacities:
            for segment in query.segments:
                recipients_by_segment[segment].add(query.id)
    remainder = unjudged_shares.pop((), 0.0)
    for segments, share in sorted(unjudged_shares.items()):
        remainder += impute_share(share, set.intersection(*(recipients_by_segment[name] for name in segments)))
    impute_share(remainder, recipient_ids)
    return shares


def select_frequent_queries(queries: Sequence[Query]) -> list[Query]:
    """Return the queries with over 1% of the traffic and over three times the mean, the most frequent first."""
    shares = compute_own_shares(queries)
    frequent = [query for query in queries if shares and shares[query.id] > max(0.01, 3 / len(queries))]
    return sorted(frequent, key=lambda query: -shares[query.id])


def compute_own_shares(queries: Sequence[Query]) -> dict[str, float]:
    """Return each query's weight over the total, by id, or nothing if the total is 0.

    A query that several judgment sets score has one copy for each set, and the copies split its weight.
    """
    if not any(query.weight for query in queries):
        return {}
    copy_counts = Counter(query.file_id for query in queries)
    weights = {query.id: (query.weight or 0.0) / copy_counts[query.file_id] for query in queries}
    total_weight = fsum(weights.values())
    return {query_id: weight / total_weight for query_id, weight in weights.items()}
