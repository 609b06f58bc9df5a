"""The share of searches that each judged query represents."""

from random import Random

import pytest

from gate.model.query import Query
from gate.scoring.traffic import compute_traffic_shares


def build_queries(segment, weights):
    return [Query(f"{segment}{index}", "", segments=(segment,), weight=weight) for index, weight in enumerate(weights)]


def test_fully_judged_queries_have_their_normalised_weights():
    queries = build_queries("a", [6, 3, 1, 0, None])
    shares = compute_traffic_shares(queries, {query.id for query in queries})
    assert list(shares.values()) == pytest.approx([0.6, 0.3, 0.1, 0, 0])


def test_queries_without_weights_have_no_shares():
    assert compute_traffic_shares(build_queries("a", [None, None]), {"a0"}) == {}


def test_judged_queries_represent_the_unjudged_queries_of_their_segment():
    queries = [*build_queries("head", [100]), *build_queries("torso", [10] * 10), *build_queries("tail", [2] * 50)]
    judged_ids = {"head0", *(f"torso{index}" for index in range(5)), *(f"tail{index}" for index in range(4))}
    shares = compute_traffic_shares(queries, judged_ids)
    assert [shares["head0"], shares["torso0"], shares["tail0"]] == pytest.approx([1 / 3, 1 / 15, 1 / 12])


def test_copies_of_a_query_in_two_judgment_sets_split_its_weight():
    queries = [Query("a", "", weight=1), Query("a@new", "", written_id="a", weight=1), Query("b", "", weight=1)]
    assert compute_traffic_shares(queries, {"a", "a@new", "b"}) == {"a": 0.25, "a@new": 0.25, "b": 0.5}


def test_imputation_never_raises_a_query_above_its_share_of_the_unweighted_mean():
    random = Random(0)
    for _ in range(200):
        queries = [
            Query(str(index), "", segments=tuple(random.sample("abcd", random.randint(0, 2))), weight=weight)
            for index, weight in enumerate(random.paretovariate(0.7) for _ in range(random.randint(1, 40)))
        ]
        judged = random.sample(queries, random.randint(1, len(queries)))
        shares = compute_traffic_shares(queries, {query.id for query in judged})
        total_weight = sum(query.weight for query in queries)
        assert sum(shares.values()) == pytest.approx(1)
        for query in judged:
            own_share = query.weight / total_weight
            assert own_share - 1e-12 <= shares[query.id] <= max(own_share, 1 / len(judged)) + 1e-12
