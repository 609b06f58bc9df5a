"""Noise is no loss, it hides no loss, and it never lifts the baseline."""

from random import Random

import pytest
import scipy.stats

from gate.model.evidence import Sides
from gate.model.query import Query
from gate.model.search import Ranking
from gate.policy import Churn, Critical, ZeroResults
from gate.policy.expect import Expect
from gate.policy.rerank import FirstPass, Rerank
from gate.policy.scores import Mean, PerQuery
from gate.report.wording import headline, overview
from gate.run.decide import compare
from tests.results import message_of, rules_at
from tests.values import GRADES, NAMES, RIGHT, WRONG, exam_of, measured, ranked, saved, searched, verdict


def built(*builds, exam=None):
    """Each build has the names of the baseline's wrong rankings, and of the candidate's."""
    first, *rebuilds = (tuple(ranked(**dict.fromkeys(side.split(), WRONG)) for side in build) for build in builds)
    return verdict(measured(*map(searched, first), exam, rebuilds=tuple(rebuilds)))


@pytest.mark.parametrize("rebuild", [("q0", ""), ("q0", "q0"), ("", "")])
def test_a_drop_that_one_build_shows_passes_and_the_baseline_stays_as_measured(rebuild):
    result = built(("", "q0"), rebuild, ("", ""))
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"vector_noise"})
    assert result.metrics["ndcg@3"].baseline == 1


@pytest.mark.parametrize("rule", [PerQuery(max_drop=0.1), Critical(top=1)])
def test_one_noisy_query_does_not_excuse_another(rule):
    exam = exam_of(*(Query(name, name, GRADES, critical=True) for name in ranked()), policy=[rule])
    result = built(("", "q0 q1"), ("q0", "q1"), ("", "q1"), exam=exam)
    assert [finding.query for finding in result.findings if finding.level == "fail"] == ["q1"]


def test_a_critical_querys_loss_that_another_build_lacks_still_warns():
    exam = exam_of(*(Query(name, name, GRADES, critical=True) for name in ranked()), policy=[Critical(top=1)])
    result = built(("", "q0"), ("", "q0"), ("", ""), exam=exam)
    assert result.verdict == "pass" and "another build" in message_of(result, "critical")


@pytest.mark.parametrize(("rebuilt", "expected"), [(RIGHT, "pass"), (WRONG, "fail")])
def test_a_rerankers_old_shortfall_is_worse_only_beyond_the_noise(rebuilt, expected):
    first_pass = {FirstPass(): Sides(ranked(), ranked())}
    rebuilds = [(ranked(), ranked(q0=rebuilt), first_pass)] * 2
    exam = exam_of(policy=[Rerank(min_gain=0.05)])
    measurement = measured(searched(), searched(ranked(q0=WRONG)), exam, evidence=first_pass, rebuilds=rebuilds)
    assert verdict(measurement).verdict == expected


def test_noise_that_both_sides_share_does_not_widen_the_means_limit():
    chance, others = Random(18), list(ranked())[1:]
    for _ in range(20):
        shared = [" ".join(chance.sample(others, chance.randrange(len(others)))) for _ in range(3)]
        result = built(*((names, f"q0 {names}") for names in shared), exam=exam_of(policy=[Mean(max_drop=0.01)]))
        assert "on average over 3 builds" in message_of(result, "mean")
        assert "± 0.0000" in message_of(result, "vector_noise")


def test_a_lucky_first_build_does_not_hide_a_drop_of_the_mean():
    every = " ".join(ranked())
    assert "mean" in rules_at(built(("q0", "q1"), *[("", every)] * 5), "fail")


def test_margin_is_the_t_interval_of_build_means_when_a_build_moves_all_queries():
    all_queries = " ".join(ranked())
    result = built((all_queries, ""), ("", ""), ("", ""))
    first_change = result.statistics["ndcg@3"].mean_delta
    low, high = scipy.stats.ttest_1samp([first_change, 0, 0], 0).confidence_interval()
    assert result.build_average.change == pytest.approx(first_change / 3)
    assert result.build_average.margin == pytest.approx((high - low) / 2)


def test_margin_is_not_zero_when_build_means_agree_by_chance():
    assert built(("", "q0"), ("", "q1"), ("", "q2")).build_average.margin > 0.01


def test_opening_gives_the_change_averaged_over_builds():
    result = built(("q0 q1 q2 q3", ""), ("q0", ""), ("q0", ""))
    assert headline(result) == "Passed: search gets better for 1 of 20 queries"
    assert overview(result).startswith("Mean ndcg@3 changes by +0.046 ± ")
    assert overview(result).endswith("on average over 3 builds of the vector index.")


@pytest.mark.parametrize("rule", [Critical(top=1), PerQuery(max_drop=0.1), Expect(query="q0", top=1, include="best")])
def test_loss_counts_if_all_but_one_build_in_six_show_it(rule):
    exam = exam_of(*(Query(name, name, GRADES, critical=True) for name in ranked()), policy=[rule])
    assert rules_at(built(*[("", "q0")] * 5, ("q0", "q0"), exam=exam), "fail") == {rule.rule}
    assert built(*[("", "q0")] * 4, *[("q0", "q0")] * 2, exam=exam).verdict == "pass"


@pytest.mark.parametrize(
    ("wrong_counts", "expected"), [((0, 0, 0), False), ((10, 10, 10), False), ((0, 1, 4), True), ((1, 9, 2), True)]
)
@pytest.mark.parametrize("rule", [Mean(metric="ndcg@3", max_drop=0.01), Mean(metric="ndcg@3", min=0.99)])
def test_mean_needs_more_builds_while_its_interval_contains_the_limit(rule, wrong_counts, expected):
    first, *others = (ranked(**dict.fromkeys(NAMES[:count], WRONG)) for count in wrong_counts)
    comparison, _ = compare(measured(searched(), searched(first), rebuilds=[(ranked(), other) for other in others]))
    assert rule.needs_more_builds(comparison) is expected


def test_a_minimum_that_only_noise_misses_is_not_called_the_baselines_fault():
    result = built(("", "q0"), ("", ""), ("", ""), exam=exam_of(policy=[Mean(min=0.999)]))
    assert result.verdict == "pass" and message_of(result, "mean").endswith("alone can move it that far.")


def _builds_with(rule, *builds, exam_queries=()):
    """Each build has the baseline's hits for q0, and the candidate's."""
    first, *rebuilds = (tuple(ranked(q0=hits) for hits in build) for build in builds)
    exam = exam_of(*exam_queries, policy=[rule])
    return verdict(measured(*map(searched, first), exam, rebuilds=tuple(rebuilds)))


_Q0_UNJUDGED = [Query(name, name, {} if name == "q0" else GRADES) for name in ranked()]
_RULES_ABOUT_HITS = [
    (Expect(query="q0", top=1, include="best"), WRONG, ()),
    (Expect(query="q0", top=1, exclude="bad"), WRONG, ()),
    (ZeroResults(), (), ()),
    (Churn(), ("x", "y", "z"), _Q0_UNJUDGED),
]


@pytest.mark.parametrize(("rule", "worse", "queries"), _RULES_ABOUT_HITS)
def test_a_rule_about_hits_fails_only_if_every_build_breaks_it(rule, worse, queries):
    noisy = _builds_with(rule, (RIGHT, worse), (RIGHT, worse), (RIGHT, RIGHT), exam_queries=queries)
    assert noisy.verdict == "pass" and "another build" in message_of(noisy, rule.rule)
    assert rules_at(_builds_with(rule, *[(RIGHT, worse)] * 3, exam_queries=queries), "fail") == {rule.rule}


def test_a_fault_that_the_baseline_has_on_another_build_excuses_only_an_established_rule():
    exam = exam_of(policy=[Expect(query="q0", top=1, include="best")])
    wrong = ranked(q0=WRONG)
    measurement = measured(searched(), searched(wrong), exam, rebuilds=((wrong, wrong),) * 2)
    assert verdict(measurement).verdict == "pass"
    assert rules_at(verdict(measurement, base_exam=exam_of(policy=[])), "fail") == {"expect"}


@pytest.mark.parametrize(("rebuilt_score", "expected"), [(0.9, "pass"), (0.4, "fail")])
def test_a_top_score_is_each_builds_own(rebuilt_score, expected):
    first, rebuilt = (ranked() | {"q0": Ranking(RIGHT, (score,) * 3)} for score in (0.4, rebuilt_score))
    exam = exam_of(policy=[Expect(query="q0", min_score=0.5)])
    assert verdict(measured(searched(), searched(first), exam, rebuilds=((ranked(), rebuilt),) * 2)).verdict == expected


def _against_saved_run(*builds):
    """Each build has the names of the candidate's wrong rankings."""
    first, *rebuilds = (ranked(**dict.fromkeys(names.split(), WRONG)) for names in builds)
    return verdict(measured(saved(), searched(first), rebuilds=tuple(({}, after) for after in rebuilds)))


def test_a_fall_from_a_saved_run_that_one_build_shows_is_noise():
    result = _against_saved_run("q0", "", "")
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"vector_noise"})
    assert message_of(result, "vector_noise").startswith("The candidate's vector index was built 3 times")


def test_a_saved_run_is_compared_with_the_first_build():
    result = _against_saved_run(" ".join(ranked()), "q0", "q0")
    assert f"from 1.0000 to {result.metrics['ndcg@3'].candidate:.4f}" in message_of(result, "mean")
    assert "mean" in rules_at(result, "fail")


def test_a_small_drop_from_a_saved_run_of_the_same_graph_is_not_hidden_by_noisy_rebuilds():
    slightly_worse = ranked(("best", "bad", "fair"))
    rebuilds = (({}, ranked(())), ({}, ranked()))
    assert "mean" in rules_at(verdict(measured(saved(), searched(slightly_worse), rebuilds=rebuilds)), "fail")
