from dataclasses import replace
from datetime import date

import pytest

from gate.model.evidence import Sides
from gate.model.query import Query
from gate.model.result import Cost, Performance, Rise
from gate.model.search import Ranking
from gate.policy import Churn, Critical, Expect, Parity, PerformanceBudget, Pinned, Rerank, Signals, ZeroResults
from gate.policy.apply import apply_policy
from gate.policy.scores import Mean, PerQuery, RegressedShare
from gate.policy.signals import FoundSignals
from gate.scoring.comparison import Comparison, QueryComparison
from gate.scoring.metrics import Scale

GRADES = {f"r{number}": 3 for number in range(10)} | {"fair": 1, "bad": 0}


def compared(baseline, candidate, name="q", grades=GRADES, **marks):
    return QueryComparison(Query(name, name, grades, **marks), baseline, candidate, Scale())


def falling(before, after, name="q", **marks):
    """precision@10 goes from before/10 to after/10."""
    return compared(list(GRADES)[:before], list(GRADES)[:after], name, **marks)


def findings(rule, *queries, established=True):
    rule = rule.with_main_metric("precision@10")
    found = apply_policy([rule], Comparison(queries), [rule] if established else []).findings.values()
    return [(finding.level, finding.query) for finding in found]


@pytest.mark.parametrize(("after", "fails"), [(9, False), (7, False), (6, True)])
def test_a_drop_exactly_at_the_limit_passes(after, fails):
    assert 0.8 - 0.7 > 0.1
    assert findings(Mean(max_drop=0.1), falling(8, after)) == [("fail", None)] * fails
    assert findings(PerQuery(max_drop=0.1), falling(8, after)) == [("fail", "q")] * fails
    assert findings(RegressedShare(drop=0.1, max_share=0), falling(8, after)) == [("fail", None)] * fails


@pytest.mark.parametrize(("regressed", "fails"), [(1, False), (2, False), (3, True)])
def test_the_share_of_regressions_counts_whichever_way_the_mean_goes(regressed, fails):
    queries = [falling(5, 3 if number < regressed else 10, f"q{number}") for number in range(10)]
    assert findings(RegressedShare(drop=0.1, max_share=0.2), *queries) == [("fail", None)] * fails


@pytest.mark.parametrize(
    ("before", "after", "established", "levels"),
    [(9, 7, True, []), (7, 6, True, ["fail"]), (5, 5, True, ["warn"]), (5, 4, True, ["fail"]), (5, 5, False, ["fail"])],
)
def test_an_old_fault_only_warns_unless_it_grows_or_the_rule_is_new(before, after, established, levels):
    found = findings(Mean(min=0.7), falling(before, after), established=established)
    assert [level for level, _ in found] == levels


def test_a_query_with_no_judgments_stays_out_of_the_mean():
    assert findings(Mean(min=0.8), falling(8, 8), compared(["a"], [], "unjudged", grades={})) == []


def test_a_rule_sees_only_its_segment():
    queries = [falling(8, 2, "brand", segments=("brand",)), falling(1, 10, "other")]
    assert findings(Mean(max_drop=0.1), *queries) == []
    assert findings(Mean(max_drop=0.1, segment="brand"), *queries) == [("fail", None)]


@pytest.mark.parametrize(
    ("after", "fails"),
    [(["bad", "fair", "r0"], False), (["r5"], False), (["bad", "fair", "x", "r0"], True), (["fair"], True)],
)
def test_a_critical_query_keeps_its_count_of_best_documents(after, fails):
    assert findings(Critical(top=3), compared(["r0", "fair"], after, critical=True)) == [("fail", "q")] * fails
    assert findings(Critical(top=3), compared(["r0", "fair"], after)) == []


def test_a_critical_query_with_nothing_relevant_warns():
    assert findings(Critical(), compared(["bad"], [], grades={"bad": 0}, critical=True)) == [("warn", "q")]


@pytest.mark.parametrize(
    ("before", "after", "fails"), [(["fair"], [], True), (["bad"], [], False), (["r0"], ["bad"], False)]
)
def test_zero_results_needs_a_relevant_hit_before_and_no_hit_after(before, after, fails):
    assert findings(ZeroResults(), compared(before, after)) == [("fail", "q")] * fails


def levels(rule, *queries, evidence=None, established=True):
    rule = rule.with_main_metric("precision@10")
    comparison = Comparison(queries or [falling(5, 5)], {rule.need: evidence})
    return [finding.level for finding in apply_policy([rule], comparison, [rule] * established).findings.values()]


@pytest.mark.parametrize(("queries", "expected"), [(1, ["warn"]), (3, ["warn"]), (4, ["fail"])])
def test_with_confidence_only_a_supported_drop_fails(queries, expected):
    queries = [falling(8, 4 if number < queries else 8, f"q{number}") for number in range(12)]
    assert levels(Mean(max_drop=0.01, confidence=0.95), *queries) == expected


def test_a_p_value_exactly_at_the_limit_supports_the_drop():
    queries = [falling(8, 4, "a"), falling(8, 8, "b")]  # t is 1 with one degree of freedom, so p is 0.5
    assert levels(Mean(max_drop=0, confidence=0.5), *queries) == ["fail"]
    assert levels(Mean(max_drop=0, confidence=0.51), *queries) == ["warn"]


@pytest.mark.parametrize(
    ("keys", "before", "after", "expected"),
    [
        ({"include": "b"}, "abc", "abc", []),
        ({"include": "b"}, "abc", "acb", ["fail"]),
        ({"include": "c"}, "abc", "bac", ["warn"]),
        ({"include": "c"}, "abc", "abdc", ["fail"]),
        ({"exclude": "c"}, "abc", "abc", []),
        ({"exclude": "c"}, "abc", "acb", ["fail"]),
        ({"exclude": "c"}, "acb", "cab", ["fail"]),
        ({"exclude": "c"}, "cab", "acb", ["warn"]),
        ({"order": ["a", "b"]}, "ab", "ac", []),
        ({"order": ["a", "b"]}, "ab", "ba", ["fail"]),
        ({"order": ["a", "b"]}, "ab", "", ["fail"]),
    ],
)
def test_expect_looks_at_the_top_n(keys, before, after, expected):
    assert levels(Expect(query="q", top=2, **keys), compared(list(before), list(after))) == expected


@pytest.mark.parametrize(("score", "expected"), [(0.9, []), (0.1 + 0.7, []), (0.79, ["fail"]), (None, ["fail"])])
def test_expect_has_a_floor_for_the_top_score(score, expected):
    scored = replace(compared(["a"], ["a"]), top_scores=(1, score))
    assert levels(Expect(query="q", min_score=0.8), scored) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("0.3", "0.30", []),
        ("0.3", "0.31", ["fail"]),
        ("0.3", None, ["fail"]),
        ("1", "1", ["warn"]),
        ("1", "2", ["fail"]),
    ],
)
def test_pinned_compares_values_as_the_engine_writes_them(before, after, expected):
    others = {"qf": " title^3\n  text ", "a.on": "true"}
    rule = Pinned(settings={"tie": 0.3, "qf": "title^3 text", "a": {"on": True}, "bq": None})
    assert levels(rule, evidence=Sides(others | {"tie": before}, others | {"tie": after})) == expected


def first_pass(relevant):
    return {"q": Ranking(tuple(GRADES)[:relevant], ())}


@pytest.mark.parametrize(
    ("old_first", "new_first", "expected"),
    [(2, 5, []), (2, 6, []), (2, 7, ["fail"]), (7, 7, ["warn"]), (7, 8, ["fail"])],
)
def test_a_reranker_must_beat_its_first_pass(old_first, new_first, expected):
    assert 0.7 - 0.6 < 0.1
    evidence = Sides(first_pass(old_first), first_pass(new_first))
    assert levels(Rerank(min_gain=0.1), falling(7, 7), evidence=evidence) == expected


@pytest.mark.parametrize("reranked", [{}, {"some other query": None}])
def test_nothing_to_rerank_is_never_an_old_fault(reranked):
    assert levels(Rerank(), evidence=Sides(reranked, reranked)) == ["fail"]


def test_a_setting_that_neither_side_has_is_never_an_old_fault():
    assert levels(Pinned(settings={"misspelt": 1}), evidence=Sides({}, {})) == ["fail"]


def test_a_score_that_neither_side_has_is_never_an_old_fault():
    assert levels(Expect(query="q", min_score=1), compared(("r0",), ("r0",))) == ["fail"]


def test_removing_the_reranker_fails():
    assert levels(Rerank(), evidence=Sides(first_pass(1), {})) == ["fail"]


@pytest.mark.parametrize(
    ("declared", "coverage", "expected"),
    [
        ({"refreshed": "2026-12-01"}, 1, []),
        ({"refreshed": "2026-11-24"}, 0.1 + 0.7, []),
        ({"refreshed": "2026-11-23"}, 1, ["fail"]),
        ({"refreshed": "2026-12-01"}, 0.79, ["fail"]),
        ({"refreshed": "2026-12-01", "source": None}, 1, ["fail"]),
        ({}, 1, ["fail"]),
        (None, 1, ["fail"]),
    ],
)
def test_a_signal_is_declared_fresh_and_full(declared, coverage, expected):
    fields = (
        {} if declared is None else {"sales": {"source": "orders", "max_age_days": 7, "min_coverage": 0.8} | declared}
    )
    assert levels(Signals(fields=fields), evidence=FoundSignals(date(2026, 12, 1), {"sales": coverage})) == expected


@pytest.mark.parametrize(
    ("keys", "old", "new", "expected"),
    [
        ({}, "ab", "ab", []),
        ({}, "ab", "ba", ["fail"]),
        ({"min_overlap": 0.9 / 1.9}, "ab", "ba", []),
        ({"allow": "q"}, "ab", "ba", []),
        ({}, "ba", "ba", ["warn"]),
    ],
)
def test_parity_is_by_overlap_outside_the_allowed_queries(keys, old, new, expected):
    rule = Parity(engine={"kind": "solr", "version": "10.0.0"}, **keys)
    evidence = Sides({"q": Ranking(tuple(old), ())}, {"q": Ranking(tuple(new), ())})
    assert levels(rule, compared(("a", "b"), ("a", "b")), evidence=evidence) == expected


def timed(before, after, low):
    def costing(figure):
        return Cost(**dict.fromkeys(Cost.model_fields, figure))

    rise = None if low is None else Rise(estimate=low + 1, low=low, high=low + 2)
    return Performance(
        concurrency=1, baseline=costing(before), candidate=costing(after), slowdown=rise, cpu_increase=rise
    )


@pytest.mark.parametrize("budget", ["p95_ms", "p99_ms", "heap_mb"])
@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (timed(9, 9, 0), []),
        (timed(9, 50, 4), []),
        (timed(9, 51, 4), ["fail"]),
        (timed(60, 61, 0), ["warn"]),
        (timed(60, 90, 0.4), ["fail"]),
    ],
)
def test_an_absolute_budget(budget, run, expected):
    assert levels(PerformanceBudget(**{budget: 50}), evidence=run) == expected


@pytest.mark.parametrize("budget", ["max_slowdown", "max_cpu_increase"])
@pytest.mark.parametrize(("low", "expected"), [(-0.1, []), (0.8 - 0.6, []), (0.21, ["fail"]), (None, ["fail"])])
def test_a_relative_budget_fails_only_when_the_whole_interval_is_beyond_it(budget, low, expected):
    assert levels(PerformanceBudget(**{budget: 0.2}), evidence=timed(1, 2, low)) == expected


def test_a_heap_that_both_sides_share_is_no_old_fault():
    run = timed(60, 60, 0).model_copy(update={"shared_heap": True})
    assert levels(PerformanceBudget(heap_mb=50), evidence=run) == ["fail"]


@pytest.mark.parametrize(("fell", "rose", "level"), [(1, 0, "fail"), (2, 1, "fail"), (1, 1, "warn"), (2, 3, "warn")])
def test_a_net_rule_only_warns_unless_more_queries_fell_than_rose(fell, rose, level):
    moved = [*(falling(9, 1, f"down{n}") for n in range(fell)), *(falling(1, 9, f"up{n}") for n in range(rose))]
    assert levels(PerQuery(max_drop=0.7, net=True), *moved) == [level] * fell
    assert levels(RegressedShare(drop=0.7, max_share=0, net=True), *moved) == [level]
    assert levels(PerQuery(max_drop=0.7), *moved) == ["fail"] * fell


def test_a_smaller_rise_offsets_nothing_and_a_critical_query_is_never_offset():
    for rule in (PerQuery(max_drop=0.7, net=True), RegressedShare(drop=0.7, max_share=0, net=True)):
        assert levels(rule, falling(9, 1, "down"), falling(2, 9, "up")) == ["fail"]
        assert levels(rule, falling(9, 1, "down", critical=True), falling(1, 9, "a"), falling(1, 9, "b")) == ["fail"]


@pytest.mark.parametrize(("changed", "expected"), [(0, []), (1, []), (2, ["fail"])])
def test_churn_counts_the_unjudged_queries_whose_hits_changed(changed, expected):
    unjudged = [compared(["a", "b"], ["x"] if n < changed else ["a", "c"], f"u{n}", grades={}) for n in range(5)]
    assert levels(Churn(max_share=0.2, min_overlap=0.5), falling(9, 0), *unjudged) == expected


@pytest.mark.parametrize(
    ("grades", "is_watched"), [({"a": 0}, True), ({"x": 0}, True), ({"a": 0, "b": 0}, False), ({"x": 3}, False)]
)
def test_a_query_counts_as_unjudged_while_its_only_grades_are_a_few_bad_ones(grades, is_watched):
    emptied = compared(["a", "b", "c"], [], grades=grades)
    assert findings(ZeroResults(), emptied) == [("fail", None), ("warn", "q")] * is_watched
    assert findings(Churn(), emptied) == [("fail", None)] * is_watched
    critical = compared(["a", "b", "c"], [], grades=grades, critical=True)
    assert findings(ZeroResults(max_share=1), critical) == [("fail", "q")] * is_watched
    promises = ["loss of all its hits" in found.message for found in Critical().check(Comparison([critical]))]
    assert any(promises) == is_watched
