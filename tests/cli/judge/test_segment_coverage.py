"""`judge` samples every segment before it says to stop."""

from collections import Counter

import pytest

from gate.cli.judge.queue import order_pairs, pairs_of
from gate.cli.judge.standing import standing_of
from gate.model.query import Query
from tests.values import GRADES, exam_of, measured, ranked, searched, verdict


def build_result(queries, **candidate_rankings):
    query_ids = [query.id for query in queries]
    baseline, candidate = ranked(["best"], query_ids), ranked(["best"], query_ids, **candidate_rankings)
    return verdict(measured(searched(baseline), searched(candidate), exam_of(*queries)))


def build_queries(segment_sizes):
    return [
        Query(f"{segment}-{index}", f"{segment} {index}", segments=tuple(filter(None, [segment])))
        for segment, size in segment_sizes.items()
        for index in range(size)
    ]


def should_stop(result, graded, *, compares=False):
    options = {"is_new_team": not compares, "edits_exam": False, "graded_when_open": None}
    return standing_of(result, graded, compares=compares, **options).should_stop


def grade_until_stop(result, graded):
    while not should_stop(result, graded):
        graded.add(order_pairs(result, graded, decisive_first=False)[0])
    return Counter(pair.query_id.partition("-")[0] for pair in graded)


@pytest.mark.parametrize(
    ("segment_sizes", "expected"),
    [
        ({"tail": 60, "torso": 60, "head": 60}, {"head": 17, "torso": 17, "tail": 16}),
        ({"brand": 70, "sku": 2, "": 70}, {"brand": 24, "sku": 2, "": 24}),
        ({f"category{index}": 2 for index in range(60)}, {f"category{index}": 1 for index in range(60)}),
    ],
)
def test_every_segment_is_sampled_before_the_stop(segment_sizes, expected):
    assert grade_until_stop(build_result(build_queries(segment_sizes)), set()) == expected


def test_earlier_grades_for_one_segment_do_not_suffice():
    result = build_result(build_queries({"head": 60, "tail": 60}))
    graded = {pair for query in result.queries[:50] for pair in pairs_of(query)}
    assert grade_until_stop(result, graded) == {"head": 50, "tail": 25}


def test_most_frequent_query_of_a_segment_is_first():
    result = build_result([Query(str(weight), "text", weight=weight) for weight in (2, 90, 5)])
    assert [pair.query_id for pair in order_pairs(result, set(), decisive_first=False)] == ["90", "5", "2"]


def test_pass_is_not_final_while_a_changed_segment_has_no_graded_query():
    queries = [*(Query(f"q{index}", "text", GRADES, ("head",)) for index in range(5)), *build_queries({"tail": 20})]
    assert should_stop(build_result(queries), set(), compares=True)
    result = build_result(queries, **{"tail-0": ["best", "other"]})
    assert result.verdict == "pass" and not should_stop(result, set(), compares=True)
    assert should_stop(result, set(pairs_of(result.queries[-1])), compares=True)
