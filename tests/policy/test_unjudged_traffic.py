"""A frequent query that has no judgments is protected by its traffic."""

import pytest

from gate.model.query import Query
from tests.results import rules_at
from tests.values import GRADES, exam_of, measured, ranked, searched, verdict

QUERY_IDS = [f"q{number}" for number in range(40)]


def gate_unjudged_query(weight, candidate_hits):
    """Gate a change to q0, one of 25 unjudged queries. Every other query has a weight of 1."""
    queries = (
        Query(name, name, GRADES if number >= 25 else {}, weight=weight if name == "q0" else 1)
        for number, name in enumerate(QUERY_IDS)
    )
    baseline = {name: [f"{name}-a", f"{name}-b"] for name in QUERY_IDS[:25]}
    sides = (searched(ranked(names=QUERY_IDS, **hits)) for hits in (baseline, baseline | {"q0": candidate_hits}))
    return verdict(measured(*sides, exam_of(*queries)))


@pytest.mark.parametrize(("candidate_hits", "expected_rule"), [((), "zero_results"), (("x", "y"), "needs_judgments")])
def test_frequent_query_cannot_lose_its_hits_unnoticed(candidate_hits, expected_rule):
    assert rules_at(gate_unjudged_query(61, candidate_hits), "fail") == {expected_rule}
    assert gate_unjudged_query(1, candidate_hits).verdict == "pass"


def test_emptied_query_counts_in_the_share_of_worse_searches():
    assert gate_unjudged_query(61, ()).traffic.worse_share == pytest.approx(0.61)
