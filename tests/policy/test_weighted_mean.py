"""The traffic-weighted mean: its verdicts, its report and its fix."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import scipy.stats

from gate.model.query import Query
from gate.policy import DEFAULT_POLICY
from gate.policy.scores import Mean
from gate.report.markdown import render_markdown
from gate.report.terminal import render_text
from gate.scoring.estimates.draws import GradeDraws
from gate.scoring.statistics import p_value
from tests.repository import json_lines
from tests.results import message_of, rules_at
from tests.values import GRADES, RIGHT, WRONG, exam_of, measured, ranked, searched, verdict

QUERY_IDS = [f"q{index}" for index in range(101)]
# q0 has half of the searches.
QUERIES = [Query(query_id, query_id, GRADES, weight=100 if query_id == "q0" else 1) for query_id in QUERY_IDS]
WEIGHTED_POLICY = [Mean(max_drop=0.01, weighted=True)]


def build_rankings(*wrong_ids):
    return ranked(names=QUERY_IDS, **dict.fromkeys(wrong_ids, WRONG))


def evaluate_candidate(rankings, queries=QUERIES, policy=DEFAULT_POLICY, **options):
    return verdict(
        measured(searched(build_rankings()), searched(rankings), exam_of(*queries, policy=policy), **options)
    )


def test_default_policy_fails_a_loss_on_the_most_frequent_query_and_metrics_stay_unweighted():
    unweighted = evaluate_candidate(build_rankings("q0"), [replace(query, weight=None) for query in QUERIES])
    weighted = evaluate_candidate(build_rankings("q0"))
    assert (unweighted.verdict, unweighted.traffic, weighted.verdict) == ("pass", None, "fail")
    assert weighted.metrics == unweighted.metrics and len(weighted.rules) == len(unweighted.rules) + 1
    assert message_of(weighted, "mean").startswith("Traffic-weighted mean ndcg@3 fell by 0.2")
    assert "traffic" not in render_markdown(unweighted).lower()


def test_every_output_has_the_share_of_searches_that_get_worse():
    result = evaluate_candidate(build_rankings("q0", "q1"))
    assert result.model_dump()["traffic"]["worse_share"] == pytest.approx(0.505)
    for output in (render_markdown(result), render_text(result)):
        assert "50.5% of searches get worse" in output


def test_worst_queries_are_ordered_by_lost_traffic():
    result = evaluate_candidate(build_rankings("q0") | ranked(("bad", "fair"), names=["q1"]), policy=WEIGHTED_POLICY)
    assert [query.id for query in result.worst_queries] == ["q0", "q1"]


def test_only_judged_tail_query_does_not_represent_the_whole_tail():
    head = [Query(query_id, query_id, GRADES, ("head",), weight=10) for query_id in QUERY_IDS[:60]]
    tail = [Query(query_id, query_id, {}, ("tail",), weight=10) for query_id in QUERY_IDS[60:]]
    tail[0] = replace(tail[0], grades=GRADES)
    result = evaluate_candidate(build_rankings("q60"), [*head, *tail])
    assert (result.verdict, result.traffic.worse_share) == ("pass", pytest.approx(1 / 61))
    assert "an estimated 1.6% of searches" in render_text(result)


@pytest.mark.parametrize(("wrong_id", "expected"), [("q0", "fail"), ("q1", "pass")])
def test_min_applies_to_the_weighted_mean(wrong_id, expected):
    assert evaluate_candidate(build_rankings(wrong_id), policy=[Mean(min=0.9, weighted=True)]).verdict == expected


def test_confidence_tests_the_weighted_mean():
    queries = [replace(query, weight=100 if index < 10 else 1) for index, query in enumerate(QUERIES)]
    policy = [Mean(max_drop=0, confidence=0.95, weighted=True)]
    assert evaluate_candidate(build_rankings(*QUERY_IDS[:8]), queries, policy).verdict == "fail"
    assert rules_at(evaluate_candidate(build_rankings("q0"), queries, policy), "warn") == {"mean"}


def test_weighted_p_value_reduces_to_the_t_test_of_the_queries_with_a_weight():
    random = Random(0)
    deltas = [random.gauss(0.1, 0.3) for _ in range(30)]
    expected = scipy.stats.ttest_1samp(deltas[:20], 0).pvalue
    assert p_value(deltas, [0.05] * 20 + [0] * 10) == pytest.approx(expected)


@pytest.mark.parametrize(("rebuilt_ranking", "expected"), [(RIGHT, "pass"), (WRONG, "fail")])
def test_vector_noise_of_a_frequent_query_is_weighted_too(rebuilt_ranking, expected):
    rebuilds = [(build_rankings(), build_rankings() | ranked(rebuilt_ranking, names=["q0"]))] * 2
    assert evaluate_candidate(build_rankings("q0"), policy=WEIGHTED_POLICY, rebuilds=rebuilds).verdict == expected


def test_open_weighted_rule_requests_the_grades_of_frequent_queries_first():
    queries = [replace(query, weight=100 if query.id == "q7" else 1) for query in QUERIES]
    rankings = build_rankings() | ranked(("new", "best", "fair"), names=["q1", "q7", "q9"])
    estimates = dict.fromkeys(["q1", "q7", "q9"], GradeDraws(["new"], np.array([[0, 1] * 50], np.uint8), [0, 3]))
    result = evaluate_candidate(rankings, queries, WEIGHTED_POLICY, estimates=estimates)
    assert result.is_open and result.estimate.decisive[0].query == "q7"


def test_fix_undoes_the_edit_that_harms_the_most_frequent_query(shop, gate):
    # One edit costs the frequent query a little. Another costs 45 rare queries more, and is within the limit.
    def build_request(frequent_boost, rare_boost):
        clauses = [
            {"constant_score": {"filter": {"match": {"text": text}}, "boost": boost}}
            for text, boost in (("frequent", frequent_boost), ("rare", rare_boost), ("best", 2))
        ]
        return {"query": {"bool": {"filter": {"match": {"title": "{{ query }}"}}, "should": clauses}}}

    terms = [f"term{index}" for index in range(46)]
    documents, judgments = [], "query,document_id,grade\n"
    for term in terms:
        text, grade = ("frequent", 2) if term == "term0" else ("rare", 0)
        documents += [{"id": term + name, "title": term, "text": name} for name in ("best", text)]
        judgments += f"{term},{term}best,3\n{term},{term}{text},{grade}\n"
    shop.write("data/products.jsonl", json_lines(documents))
    shop.write("data/judgments.csv", judgments)
    shop.write("data/queries.csv", "query,weight\nterm0,10000\n" + "".join(f"{term},1\n" for term in terms[1:]))
    shop.append("rankgate.yml", "policy: [{rule: mean, max_drop: 0.01, weighted: true}]\n")
    shop.write("search/query.json", build_request(1, 1))
    shop.merge()
    shop.write("search/query.json", build_request(3, 4))
    result = gate(shop)
    assert (result.verdict, result.fix.outcome) == ("fail", "found")
    assert [result.edits[index].after for index in result.fix.guilty] == ["3"]
    assert result.worst_queries[0].text == "term0" and result.worst_queries[0].cause.edits == result.fix.guilty
