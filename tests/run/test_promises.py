"""What every verdict promises, on values. Each engine's own tests show that it yields such values."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.errors import InputError
from gate.model.broken import Broken
from gate.model.query import Query
from gate.model.search import Omission
from gate.policy.scores import Mean
from gate.report.markdown import render_markdown
from gate.run.plan import Purpose, Unmeasured
from tests.results import message_of, rules_at
from tests.values import GRADES, NAMES, RIGHT, WRONG, exam_of, measured, ranked, saved, searched, verdict

rankings = st.lists(st.sampled_from([*GRADES, "new", "other"]), unique=True, max_size=3).map(tuple)
sides = st.fixed_dictionaries(dict.fromkeys(NAMES[1:], rankings)).map(lambda found: ranked(**found))


@given(sides)
def test_no_false_alarm_equal_rankings_give_a_delta_of_exactly_zero(side):
    result = verdict(measured(searched(side), searched(side)))
    assert (result.verdict, result.statistics["ndcg@3"].mean_delta, result.regressions) == ("pass", 0, [])


@given(sides, sides)
def test_no_false_alarm_the_same_measurement_gives_the_same_result(old, new):
    assert verdict(measured(searched(old), searched(new))) == verdict(measured(searched(old), searched(new)))


@given(sides, sides)
def test_run_files_and_searches_give_one_verdict(old, new):
    as_files = [replace(saved(), rankings=side) for side in (old, new)]
    from_files, from_engine = verdict(measured(*as_files)), verdict(measured(searched(old), searched(new)))
    assert (from_files.verdict, from_files.metrics) == (from_engine.verdict, from_engine.metrics)


@pytest.mark.parametrize(("before", "after"), [("a", "b"), ("a", None), (None, "b")])
def test_no_blind_pass_an_edit_to_what_was_left_out_fails_and_can_be_accepted(before, after):
    old, new = (
        searched(omissions=(Omission("index.json", "aliases.shop", value, "It is not applied."),) if value else ())
        for value in (before, after)
    )
    result = verdict(measured(old, new))
    assert rules_at(result, "fail") == {"unmeasured_change"} and result.accept_code
    assert '"index.json", "aliases.shop"' in message_of(result, "unmeasured_change")


def test_no_blind_pass_what_both_sides_leave_out_is_said():
    side = searched(omissions=(Omission("index.json", "aliases.shop", "a", "It is not applied."),))
    result = verdict(measured(side, side))
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"not_reproduced"})


def test_no_blind_pass_an_empty_field_is_named_and_an_edit_to_its_use_fails():
    empty = searched(empty_fields=frozenset({"tags"}))
    assert '"tags"' in message_of(verdict(measured(empty, empty)), "empty_field")
    for old, new in ((empty, searched()), (searched(), empty)):
        result = verdict(measured(old, new, unmeasured_fields=frozenset({"tags"})))
        assert rules_at(result, "fail") == {"unmeasured_change"}


def test_no_blind_pass_a_broken_baseline_fails_and_nothing_relevant_is_an_error():
    assert rules_at(verdict(measured(Broken("No such analyzer."), searched())), "fail") == {"baseline_broken"}
    with pytest.raises(InputError, match="nothing to compare"):
        verdict(measured(searched(("x",)), searched(("y",))))


def test_a_pull_request_cannot_grade_itself_with_a_looser_policy():
    own = measured(searched(), searched(WRONG), exam_of(policy=[Mean(max_drop=1)]))
    result = verdict(own, replace(own, exam=exam_of(), purpose=Purpose.BASE_EXAM), base_exam=exam_of())
    assert {(finding.rule, finding.exam) for finding in result.findings} >= {("mean", "base"), ("exam_changed", None)}
    assert result.verdict == "fail"


def test_a_pull_request_cannot_grade_itself_with_an_easier_corpus():
    on_old_corpus = measured(searched(), searched(WRONG), purpose=Purpose.BASE_CORPUS)
    assert message_of(verdict(measured(searched(), searched()), on_old_corpus), "mean").startswith(
        "On the base's corpus"
    )


def test_a_config_that_finds_nothing_in_the_old_corpus_is_an_unmeasured_change():
    on_old_corpus = measured(searched(), searched(()), purpose=Purpose.BASE_CORPUS)
    result = verdict(measured(searched(), searched()), on_old_corpus)
    assert (result.verdict, rules_at(result, "fail")) == ("fail", {"unmeasured_change"})


@pytest.mark.parametrize(
    ("purpose", "level", "rule"),
    [(Purpose.BASE_EXAM, "fail", "unmeasured_change"), (Purpose.BASE_CORPUS, "fail", "unmeasured_change")],
)
def test_what_the_candidate_cannot_be_run_on_is_not_blamed_on_the_base(purpose, level, rule):
    result = verdict(measured(searched(), searched()), Unmeasured(purpose, "It crashed."))
    assert [(finding.level, finding.rule) for finding in result.findings] == [(level, rule)]


def test_an_unjudged_hit_is_told_from_a_bad_one():
    result = verdict(measured(searched(), searched(ranked(q0=("new", *RIGHT[:2]), q1=("bad", "fair")))))
    assert {query.id: (query.unjudged_gained, query.relevant_lost) for query in result.regressions} == {
        "q0": (1, 0),
        "q1": (0, 1),
    }


@given(sides, sides)
def test_a_document_that_is_said_to_fall_did_fall(old, new):
    for query in verdict(measured(searched(old), searched(new))).queries:
        for fall in query.fallen:
            assert old[query.id].ids[fall.before - 1] == fall.id
            assert fall.id not in new[query.id].ids[: fall.before]


def test_an_unrelated_pull_request_starts_no_engine_and_reads_no_document(shop, dry_gate, monkeypatch):
    monkeypatch.setattr("gate.corpus.file_corpus.records_of", lambda *_: pytest.fail("the corpus was read"))
    shop.write("README.md", "Hello\n")
    assert dry_gate(shop).verdict == "pass"


def test_a_holdout_is_not_named_by_its_segment_or_by_the_base_exam():
    hidden = Query("h1", "secret sofa", GRADES, segments=("secret sofa",), holdout=True)
    exam = exam_of(Query("q0", "lamp", GRADES, segments=("lamp",)), hidden)
    own = measured(searched(ranked(names=exam.queries)), searched(ranked(names=["q0"], h1=())), exam)
    shorter = measured(searched(ranked(names=["q0"])), searched(ranked(names=["q0"])), exam_of(exam.queries["q0"]))
    for result in (verdict(own), verdict(shorter, replace(own, purpose=Purpose.BASE_EXAM), base_exam=exam)):
        assert "zero_results" in rules_at(result, "fail")
        assert not any(name in result.model_dump_json() + render_markdown(result) for name in ("secret", "h1"))
