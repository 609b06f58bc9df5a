"""A seeded sample of a log's queries, across head, torso and tail."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from random import Random
from typing import NamedTuple
from zlib import crc32

from gate.judgments.log_counts import logged_query_id
from gate.judgments.private import looks_private

SEGMENTS = ("head", "torso", "tail")
MIN_COUNT = 3
# A query that represents at most 1% of the searches cannot exceed the default max_drop of 0.01 alone.
_SAFE_SAMPLE_SIZE = 100
_PRIME = 2**61 - 1

Parts = Iterable[Mapping[str, int]]


class SampledQuery(NamedTuple):
    id: str
    text: str
    segment: str
    weight: float  # the number of searches that it represents


class Sample(NamedTuple):
    queries: list[SampledQuery]  # the most searched first
    min_count: int
    rare: int
    private: int


def sample(parts: Parts, size: int, seed: int, min_count: int | None = None) -> Sample:
    """Reads `parts` more than once."""
    if min_count is None:
        min_count = MIN_COUNT if any(max(part.values(), default=0) > 1 for part in parts) else 1
    queries_by_count, private, rare = Counter[int](), 0, 0
    for part in parts:
        frequent = [text for text, count in part.items() if count >= min_count]
        kept = [part[text] for text in frequent if not looks_private(text)]
        queries_by_count.update(kept)
        rare += len(part) - len(frequent)
        private += len(frequent) - len(kept)
    segments = _segments(queries_by_count)
    available, search_counts = Counter[str](), Counter[str]()
    for count, segment in segments.items():
        available[segment] += queries_by_count[count]
        search_counts[segment] += count * queries_by_count[count]
    quotas = _rebalance_quotas(_quotas(available, size), available, search_counts)
    drawn = sorted(_draw(parts, segments, quotas, seed))
    min_weights = {
        segment: _compute_min_weight([-negated for negated, _, name in drawn if name == segment], search_count)
        for segment, search_count in search_counts.items()
    }
    queries = [
        SampledQuery(logged_query_id(text), text, segment, max(-negated_count, min_weights[segment]))
        for negated_count, text, segment in drawn
    ]
    return Sample(queries, min_count, rare, private)


def _compute_min_weight(descending_counts: Sequence[int], search_count: int) -> float:
    """Return the threshold t for which max(count, t), summed over a segment's sample, is its `search_count`.

    A query's inclusion probability is min(1, count / t), so max(count, t) is its count over that probability.
    """
    for index, count in enumerate(descending_counts):
        threshold = search_count / (len(descending_counts) - index)
        if count <= threshold:
            return threshold
        search_count -= count
    return 0.0


def _segments(queries_by_count: Mapping[int, int]) -> dict[int, str]:
    """The segment for each count. Each has about a third of the searches, and equal counts are never parted."""
    if len(queries_by_count) < 2:
        return dict.fromkeys(queries_by_count, "")
    searches = {count: count * queries_by_count[count] for count in sorted(queries_by_count, reverse=True)}
    total, before, segments = sum(searches.values()), 0, {}
    for count, own in searches.items():
        segments[count] = SEGMENTS[3 * (2 * before + own) // (2 * total)]  # by the middle of its searches
        before += own
    return segments | {max(searches): "head", min(searches): "tail"}


def _quotas(available: Mapping[str, int], size: int) -> dict[str, int]:
    """Equal shares. What a small segment cannot fill goes to the others."""
    quotas: dict[str, int] = {}
    for segment in sorted(available, key=lambda name: (available[name], name)):
        share = -(-(size - sum(quotas.values())) // (len(available) - len(quotas)))
        quotas[segment] = min(available[segment], share)
    return quotas


def _rebalance_quotas(
    quotas: Mapping[str, int], available: Mapping[str, int], search_counts: Counter[str]
) -> dict[str, int]:
    """Return `quotas`, raised for any segment whose sampled queries would each represent too many searches.

    The limit is 1% of the searches or, in a smaller sample, a query's share of the unweighted mean.
    """
    sample_size, balanced = min(sum(quotas.values()), _SAFE_SAMPLE_SIZE), dict(quotas)
    min_quotas = {
        segment: min(available[segment], max(sample_size * search_count // search_counts.total(), 1))
        for segment, search_count in search_counts.items()
    }

    def get_surplus(segment: str) -> int:
        return balanced[segment] - min_quotas[segment]

    for segment in quotas:
        while get_surplus(segment) < 0 < get_surplus(donor := max(quotas, key=get_surplus)):
            balanced[donor] -= 1
            balanced[segment] += 1
    return balanced


def _draw(
    parts: Parts, segments: Mapping[int, str], quotas: Mapping[str, int], seed: int
) -> Iterator[tuple[int, str, str]]:
    """Yield the negated count, text and segment of the queries with the lowest hash / count in each segment.

    This is sequential Poisson sampling (Ohlsson, 1998): the inclusion probability is proportional to the count.
    The log's order has no effect, and a later log gives many of the same queries.
    """
    lowest: dict[str, list[tuple[float, int, str]]] = {segment: [] for segment, quota in quotas.items() if quota}
    limits = dict.fromkeys(quotas, -inf) | dict.fromkeys(lowest, inf)
    # A checksum alone would put like texts in a like order. The seeded factor shuffles them.
    factor = Random(seed).getrandbits(61)
    for part in parts:
        for text, count in part.items():
            if (segment := segments.get(count)) is not None:
                sort_key = crc32(text.lower().encode()) * factor % _PRIME / count
                if sort_key <= limits[segment] and not looks_private(text):
                    lowest[segment].append((sort_key, count, text))
        for segment, found in lowest.items():
            if len(found) > quotas[segment]:
                found.sort()
                del found[quotas[segment] :]
                limits[segment] = found[-1][0]
    for segment, found in lowest.items():
        yield from ((-count, text, segment) for _, count, text in found)
