"""The weights of a sample from a query log."""

from collections import Counter
from random import Random

import pytest

from gate.judgments.log_sample import sample


def generate_log(random):
    exponent, max_count = random.uniform(0.3, 1.3), random.choice([20, 500, 50_000])
    return {f"item {rank}": 3 + int(max_count / rank**exponent) for rank in range(1, random.randint(5, 1500))}


@pytest.mark.parametrize("seed", range(30))
def test_weights_reproduce_each_segments_searches_and_inflate_no_query(seed):
    random = Random(seed)
    log, size = generate_log(random), random.choice([30, 100, 300])
    expected_searches, actual_searches = Counter(), Counter()
    for query in sample([log], len(log), seed).queries:
        assert query.weight == log[query.text]
        expected_searches[query.segment] += log[query.text]
    queries = sample([log], size, seed).queries
    for query in queries:
        actual_searches[query.segment] += query.weight
    assert len(queries) == min(size, len(log)) and actual_searches == pytest.approx(expected_searches)
    max_weight = 1.15 * sum(log.values()) / min(size, 100)  # quotas are rounded down
    assert all(log[query.text] <= query.weight <= max(log[query.text], max_weight) for query in queries)


def test_most_frequent_query_is_always_sampled_with_its_own_count():
    log = {"most frequent": 2000} | {f"item {index}": 10 + index % 20 for index in range(3000)}
    for seed in range(20):
        first_query = sample([log], 300, seed).queries[0]
        assert (first_query.text, first_query.weight) == ("most frequent", 2000)


def test_weighted_share_of_any_query_subset_is_unbiased():
    log = {f"item {rank}": 3 + 3000 // rank for rank in range(1, 801)}
    subset = {text for text, count in log.items() if count < 10}
    samples = (sample([log], 60, seed).queries for seed in range(100))
    mean_weight = sum(query.weight for queries in samples for query in queries if query.text in subset) / 100
    assert mean_weight == pytest.approx(sum(log[text] for text in subset), rel=0.1)
