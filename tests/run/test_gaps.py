"""A gap in the baseline is no gain."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.model.query import Query
from gate.model.search import Ranking
from gate.policy.expect import Expect
from gate.policy.scores import Mean
from gate.run.foreign_ids import foreign_ids
from gate.run.measurement import Saved
from tests.results import message_of, rules_at
from tests.values import GRADES, NAMES, RIGHT, WRONG, exam_of, measured, ranked, saved, searched, verdict


@given(st.sets(st.sampled_from(NAMES)), st.integers(1, 3), st.booleans())
def test_no_damage_to_a_baseline_file_lets_a_regression_pass(lost, depth, is_file):
    baseline = saved(RIGHT[:depth], **dict.fromkeys(lost))
    worse = ("best", "bad", "fair")
    try:
        assert verdict(measured(baseline, saved(worse) if is_file else searched(worse))).verdict == "fail"
    except InputError as error:
        assert str(error).startswith("old.run has")


@pytest.mark.parametrize("still_right", [0, 3])
@pytest.mark.parametrize("candidate", [saved(WRONG), searched(WRONG)])
def test_a_baseline_file_whose_ids_are_not_the_judgments_is_an_error(still_right, candidate):
    baseline = saved([name.upper() for name in RIGHT], **dict.fromkeys(NAMES[:still_right], RIGHT))
    with pytest.raises(InputError, match=f"has a judged hit for {still_right} queries, and the other side for 20"):
        verdict(measured(baseline, candidate))


def _numbered(query_shift=0, document_shift=0):
    """Neighbouring queries and documents share some grades, as in real collections."""
    queries = [Query(str(n), f"text {n}", dict.fromkeys(map(str, range(2 * n, 2 * n + 3)), 1)) for n in range(1, 41)]
    hits = {str(n + query_shift): [str(2 * n + at + document_shift) for at in range(3)] for n in range(2, 40)}
    return exam_of(*queries), Saved("old.run", ranked(names=(), **hits))


@pytest.mark.parametrize(
    ("shifts", "words"),
    [((0, -1), "document ids .* add 1"), ((0, 1), "document ids .* subtract 1"), ((-1, 0), "query ids .* add 1")],
)
def test_a_baseline_file_whose_ids_are_off_by_one_is_an_error(shifts, words):
    exam, right = _numbered()
    assert verdict(measured(right, right, exam)).verdict == "pass"
    with pytest.raises(InputError, match=words):
        verdict(measured(_numbered(*shifts)[1], right, exam))


def test_a_weak_retriever_is_not_taken_for_ids_that_are_off_by_one():
    exam, chance = _numbered()[0], Random(7)
    for _ in range(200):
        hits = {name: list(map(str, chance.sample(range(85), 10))) for name in exam.queries}
        weak = Saved("old.run", ranked(names=(), **hits))
        assert foreign_ids(exam, weak, weak.rankings) is None


def test_a_candidate_file_whose_ids_are_not_the_judgments_fails_and_shows_them():
    result = verdict(measured(saved(), saved(["BEST"], "new.run")))
    assert result.verdict == "fail" and 'starts with "BEST" and the other with "best"' in message_of(
        result, "saved_run"
    )


def test_a_saved_runs_own_scores_count_for_min_score_though_the_base_ranks_alike():
    halved = searched({name: Ranking(RIGHT, (0.5,) * 3) for name in NAMES})
    exam = exam_of(policy=[Expect(query="q0", min_score=0.8)])
    assert rules_at(verdict(measured(saved(), halved, exam, filling=halved)), "fail") == {"expect"}


def test_a_query_that_only_the_candidate_has_hits_for_stays_out_of_the_means():
    result = verdict(measured(saved(q0=None), saved(q1=WRONG)))
    assert rules_at(result, "fail") == {"mean"} and result.improvements == []
    assert "1 judged query" in message_of(result, "saved_run")


def test_a_query_that_has_no_hits_in_either_file_scores_zero():
    result = verdict(measured(saved(q0=None), saved(q0=None)))
    assert (result.verdict, result.findings, result.metrics["ndcg@3"].candidate) == ("pass", [], 0.95)


def test_two_files_that_lack_most_queries_are_an_error():
    both = saved(**dict.fromkeys(NAMES[5:]))
    with pytest.raises(InputError, match="no line for 15 of the 20"):
        verdict(measured(both, both))


def test_a_short_ranking_that_holds_every_relevant_document_is_no_gap():
    result = verdict(measured(saved(RIGHT[:2]), saved()))
    assert result.metrics["ndcg@3"].baseline == 1
    assert {finding.rule for finding in result.findings if finding.level == "fail"} == {"irrelevant_hits"}


def test_the_base_branch_fills_the_gaps_of_a_saved_run():
    result = verdict(measured(saved(RIGHT[:1]), searched(("best", "bad", "fair")), filling=searched()))
    assert rules_at(result, "fail") == {"mean"} and "base branch answered" in message_of(result, "saved_run")


def test_a_rule_for_a_segment_of_withheld_holdouts_is_skipped_aloud():
    hidden = Query("h1", "secret", GRADES, segments=("hidden",), holdout=True)
    exam = exam_of(Query("q0", "lamp", GRADES), hidden, policy=[Mean(max_drop=0, min=0.5, segment="hidden")])
    files = saved(names=["q0"])
    result = verdict(measured(files, files, exam))
    assert [rule.outcome for rule in result.rules] == ["skipped"] and rules_at(result, "warn") == {"holdout", "mean"}


def test_a_new_query_that_the_base_cannot_ask_neither_fails_nor_hides_a_drop():
    baseline = searched(ranked(q0=None), unanswered="base.jsonl has no request for it.")
    result = verdict(measured(baseline, searched()))
    assert (result.verdict, rules_at(result, "warn"), len(result.queries)) == ("pass", {"new_queries"}, 20)
    assert verdict(measured(baseline, searched(ranked(q1=WRONG)))).verdict == "fail"
