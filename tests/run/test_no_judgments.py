"""A gate that has only queries."""

import pytest

from gate.model.query import Query
from gate.report.files import rendered_files
from gate.report.markdown import render_markdown
from gate.report.terminal import render_text
from gate.run.exam_edits import exam_edits
from tests.repository import break_search, search_in
from tests.results import assert_error, message_of, rules_at
from tests.values import NAMES, RIGHT, WRONG, exam_of, measured, ranked, searched, verdict

EXAM = exam_of(*(Query(name, f"text {name}", critical=name == "q19") for name in NAMES))


def moved(before=None, **after):
    return verdict(measured(searched(ranked(**before or {})), searched(ranked(**after)), EXAM))


@pytest.mark.parametrize(
    ("lost", "gained", "outcome"), [(1, 0, "pass"), (2, 0, "fail"), (2, 1, "pass"), (4, 2, "fail")]
)
def test_each_query_that_loses_its_hits_warns_and_over_a_twentieth_fail_net(lost, gained, outcome):
    result = moved(dict.fromkeys(NAMES[10 : 10 + gained], ()), **dict.fromkeys(NAMES[:lost], ()))
    warned = [found.query for found in result.findings if (found.rule, found.level) == ("zero_results", "warn")]
    assert (result.verdict, warned) == (outcome, NAMES[:lost])


def test_a_critical_query_may_not_lose_its_hits():
    assert rules_at(moved(q19=()), "fail") == {"zero_results"}


def test_the_report_shows_what_changed_most_side_by_side_and_claims_no_score():
    result = moved(q1=(*RIGHT[:2], "new"), q2=WRONG, q3=())
    comment = render_markdown(result)
    assert (result.metrics, result.regressions) == ({}, []) and "3 of 20 queries changed their hits" in comment
    assert [query.id for query in result.moved_unjudged] == ["q3", "q2", "q1"]
    assert "| 3.&nbsp;`bad` | 3.&nbsp;`new` |" in comment and "| No hits |" in comment
    assert all("cannot tell better from worse" in text for text in (comment, render_text(result)))
    assert {rule.rule for rule in result.rules if rule.outcome == "skipped"} == {"mean", "regressed_share", "per_query"}
    assert "text q1,new" in dict(rendered_files(result))["to-judge.csv"]


def test_wide_churn_warns():
    assert "5 of 20" in message_of(moved(**dict.fromkeys(NAMES[:5], ("x", "y"))), "churn")


@pytest.fixture
def unjudged_shop(shop):
    shop.replace("rankgate.yml", "judgments: data/judgments.csv\n", "")
    shop.merge()
    return shop


def test_a_filter_that_hides_the_corpus_fails_and_a_new_boost_passes(unjudged_shop, gate, dry_gate):
    assert not dry_gate(unjudged_shop).measured
    unjudged_shop.write("search/query.json", search_in("title", "text^9"))
    result = gate(unjudged_shop)
    assert result.verdict == "pass" and "Brass desk lamp" in render_markdown(result)
    unjudged_shop.write("search/query.json", search_in("title", post_filter={"ids": {"values": ["p1"]}}))
    assert "3 of 4 unjudged queries (75%) now return no hits" in message_of(gate(unjudged_shop), "zero_results")


def test_a_pull_request_cannot_pass_by_removing_the_judgments(shop, gate):
    shop.replace("rankgate.yml", "judgments: data/judgments.csv\n", "")
    break_search(shop)
    assert "mean" in rules_at(gate(shop), "fail")


def test_a_config_with_nothing_to_check_is_an_error(unjudged_shop, dry_gate):
    unjudged_shop.append("rankgate.yml", "policy: [{rule: mean, max_drop: 0}]\n")
    assert_error(dry_gate(unjudged_shop), "every rule needs judgments")
    unjudged_shop.replace("rankgate.yml", "queries: data/queries.csv\n", "")
    assert_error(dry_gate(unjudged_shop), '"queries" to start without')


def test_a_first_run_names_the_queries_with_no_hits_and_shows_some_top_hits():
    comment = render_markdown(verdict(measured(None, searched(ranked(q3=())), EXAM)))
    assert "1 query returns nothing: `text q3`." in comment and "| `text q0` | 1.&nbsp;`best`<br>" in comment
    assert "changed most" not in comment


def test_a_new_sample_of_queries_says_how_many_judgments_it_drops():
    old = exam_of(Query("a", "tent", {"p1": 3, "p2": 0}), Query("b", "stove"))
    new = exam_of(Query("b", "stove"), Query("c", "lamp"))
    assert list(exam_edits(old, new))[-1] == "removes 2 judgments"
