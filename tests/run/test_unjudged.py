"""A hit that no one has seen is not a bad hit."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from gate.model.query import Query
from gate.model.result import UnjudgedHits
from gate.policy.hits import Critical
from gate.policy.scores import Mean, PerQuery
from gate.report.files import rendered_files
from gate.report.markdown import render_markdown
from gate.report.terminal import render_text
from gate.report.to_judge import hits_to_judge
from gate.report.wording import headline
from gate.run.gaps import pair_rankings
from gate.run.measurement import Rebuild
from gate.run.plan import Purpose
from gate.run.unjudged import _unjudged_hits
from gate.scoring.estimates.draws import GradeDraws
from tests.pools import BETTER, SEEN, WORSE, Pool
from tests.repository import json_lines, workload
from tests.results import message_of, rules_at
from tests.values import GRADES, NAMES, exam_of, measured, ranked, searched, verdict

POOL = Pool.made()
DISPLACING = ("new", "best", "fair")


def test_good_unjudged_hits_pass_and_the_scores_stay_as_trec_eval_gives_them(tmp_path):
    result, plain = POOL.compare(tmp_path, BETTER), POOL.compare(tmp_path, BETTER, unjudged="irrelevant")
    assert (result.verdict, plain.verdict, plain.estimate) == ("pass", "fail", None)
    assert result.metrics == plain.metrics and result.statistics["ndcg@10"].mean_delta < 0 < result.estimate.interval[0]
    assert [query.candidate for query in result.queries] == [query.candidate for query in plain.queries]
    assert headline(result) == "Passed: search probably gets better for 30 of 30 queries"
    assert "changes by an estimated +0." in render_markdown(result)
    assert "pool of seen hits" in render_markdown(result) and "the config says so" in render_text(plain)


def test_bad_unjudged_hits_fail_and_a_rerun_agrees(tmp_path):
    result = POOL.compare(tmp_path, WORSE)
    assert "an estimated" in message_of(result, "mean") and "needs_judgments" not in rules_at(result, "fail")
    assert result == POOL.compare(tmp_path, WORSE)


def test_an_estimate_is_never_written_as_a_judgment(tmp_path):
    rows = list(csv.DictReader(io.StringIO(dict(rendered_files(POOL.compare(tmp_path, BETTER)))["to-judge.csv"])))
    assert len(rows) == 4 * 30 and {row["rating"] for row in rows} == {""} and all(row["title"] for row in rows)


def test_confidence_does_not_support_a_drop_that_only_unjudged_hits_make(tmp_path):
    policy = [{"rule": "mean", "max_drop": 0, "confidence": 0.95}]
    assert POOL.compare(tmp_path, BETTER, policy=policy).findings == []
    assert "test supports" in message_of(POOL.compare(tmp_path, WORSE, policy=policy), "mean")


def test_a_minimum_counts_the_estimated_change(tmp_path):
    policy = [{"rule": "mean", "min": 0.8}]
    assert [POOL.compare(tmp_path, hits, policy=policy).verdict for hits in (BETTER, WORSE)] == ["pass", "fail"]


@pytest.mark.parametrize(("corpus", "reason"), [(None, "names no corpus"), ("gone.jsonl", "cannot be read")])
def test_with_no_text_the_comment_first_says_that_only_unjudged_hits_make_the_fall(tmp_path, corpus, reason):
    result = POOL.compare(tmp_path, BETTER, corpus=corpus)
    assert result.verdict == "fail" and reason in result.unjudged.reason
    assert render_markdown(result).split("\n\n")[1].startswith("**The fall comes only from hits that no one has judged")


def test_a_fall_among_the_judged_hits_is_not_put_down_to_unjudged_ones(tmp_path):
    result = POOL.compare(tmp_path, ["item4", *reversed(SEEN[:-1])][:5] + SEEN[:5], corpus=None)
    assert result.verdict == "fail" and "comes only" not in render_text(result)


def with_chances(chances, exam=None, candidate=DISPLACING):
    """In each of these queries the hit "new" comes first, and is as good as the best in that share of 100 draws."""
    estimates = {
        name: GradeDraws(["new"], np.roll([[1] * good + [0] * (100 - good)], 7 * at).astype(np.uint8), [0, 3])
        for at, (name, good) in enumerate(chances.items())
    }
    unjudged = UnjudgedHits(treated_as="estimated", reason="it is a test")
    new = searched(ranked(**dict.fromkeys(chances, candidate)))
    return measured(searched(), new, exam, estimates=estimates, unjudged=unjudged)


CRITICAL = exam_of(*(Query(name, name, GRADES, critical=True) for name in NAMES), policy=[Critical(top=1)])


@pytest.mark.parametrize(
    "exam", [exam_of(policy=[Mean(max_drop=0.01)]), exam_of(policy=[PerQuery(max_drop=0.2)]), CRITICAL]
)
@pytest.mark.parametrize(("good", "outcome"), [(100, "pass"), (90, "pass"), (89, "open"), (11, "open"), (10, "fail")])
def test_a_rule_passes_fails_or_stays_open_by_the_share_of_draws(exam, good, outcome):
    result = verdict(with_chances({"q0": good}, exam))
    assert [rule.outcome for rule in result.rules] == [outcome]
    failing = {"pass": set(), "open": {"needs_judgments"}, "fail": {exam.policy[0].rule}}
    assert rules_at(result, "fail") == failing[outcome]


@pytest.mark.parametrize(("good", "failing"), [(100, set()), (50, {"needs_judgments"}), (0, {"mean"})])
def test_a_hit_that_only_rebuilds_return_is_estimated_and_can_be_graded(good, failing):
    chances = dict.fromkeys(NAMES[:3], good)
    first = replace(with_chances(chances, exam_of(policy=[Mean(max_drop=0.02)])), candidate=searched())
    other = Rebuild(ranked(), ranked(**dict.fromkeys(chances, DISPLACING)))
    measurement = replace(first, rebuilds=(other,) * 9)
    assert dict(_unjudged_hits(measurement, pair_rankings(measurement))) == {name: {"new"} for name in chances}
    result = verdict(measurement)
    assert rules_at(result, "fail") == failing
    if good == 50:
        assert {(hit.query.id, hit.document) for hit in hits_to_judge(result)} == {(name, "new") for name in chances}


def test_an_open_verdict_is_no_regression_and_lists_the_hits_that_settle_it_first():
    result = verdict(with_chances({"q1": 98, "q2": 50, "q3": 80}, exam_of(policy=[PerQuery(max_drop=0.2)])))
    comment, files = render_markdown(result), dict(rendered_files(result))
    assert result.exit_code == 1 and result.accept_code and headline(result).startswith("Needs judgments")
    assert "no regression yet" in comment and comment.index("`text q2` | `new`") < comment.index("`text q3` | `new`")
    assert [row["query_id"] for row in csv.DictReader(io.StringIO(files["to-judge.csv"]))] == ["q2", "q3", "q1"]
    assert "`per_query`: Query" not in comment


def test_an_open_rule_beside_a_failing_one_asks_for_no_grades():
    exam = exam_of(policy=[PerQuery(max_drop=0.2), Mean(max_drop=0.01)])
    assert rules_at(verdict(with_chances({"q0": 0, "q1": 50}, exam)), "fail") == {"per_query"}


def test_a_holdout_whose_hit_is_decisive_is_counted_and_not_listed():
    exam = exam_of(*(Query(name, f"text {name}", GRADES, holdout=name == "q7") for name in NAMES))
    result = verdict(with_chances({"q7": 50}, exam))
    assert result.is_open and "holdouts" in message_of(result, "needs_judgments")
    assert not any("q7" in text for _, text in rendered_files(result))


def graded(grade, **changes):
    """A pull request whose open verdict it settles itself."""
    old = exam_of()
    new = replace(
        old, queries=old.queries | {"q0": replace(old.queries["q0"], grades=GRADES | {"new": grade, **changes})}
    )
    under_base = replace(with_chances({"q0": 50}), purpose=Purpose.BASE_EXAM)
    return verdict(measured(under_base.baseline, under_base.candidate, new), under_base, base_exam=old)


def test_added_grades_are_shown_and_one_acceptance_vouches_for_exactly_those():
    result = graded(3)
    assert result.is_open and headline(result).startswith("Needs a check of its new grades")
    assert "| `text q0` | `new` |  | 3 |" in render_markdown(
        result
    ) and "pull request of their own" not in render_markdown(result)
    assert graded(2.9).accept_code not in (None, result.accept_code)


def test_to_judge_omits_pairs_that_the_pull_request_has_graded():
    assert hits_to_judge(graded(3)) == []


def test_hits_that_the_pull_request_graded_are_not_said_to_lack_grades():
    unjudged = UnjudgedHits(treated_as="irrelevant", reason="there are too few", explain_the_fall=True)
    assert "The fall comes only" not in render_markdown(graded(3).model_copy(update={"unjudged": unjudged}))


def test_grades_beside_a_regrade_are_not_offered_for_vouching():
    assert graded(3, fair=2).added_grades == []


def test_a_real_engine_passes_good_unjudged_hits_and_fails_bad_ones(shop, gate):
    POOL.write(shop.path)
    shop.write(
        "queries.jsonl",
        json_lines({"query_id": name, "query": text, "shelf": int(name[1:])} for name, text in POOL.queries.items()),
    )
    config = {
        "index": "search/index.json",
        "query": "search/query.json",
        "corpus": "corpus.jsonl",
        "queries": "queries.jsonl",
    }
    shop.write(
        "rankgate.yml",
        json.dumps({"engine": {"kind": "opensearch", "version": "3.5.0"}, "judgments": "judgments.csv", **config}),
    )

    def write_query(hits):
        clauses = [
            {"constant_score": {"filter": {"term": {"_id": "q{{ shelf }}-" + hit}}, "boost": 20 - rank}}
            for rank, hit in enumerate(hits)
        ]
        shop.write("search/query.json", {"query": {"bool": {"should": clauses}}})

    write_query(SEEN)
    shop.merge()
    for hits, expected in ((BETTER, "pass"), (WORSE, "fail")):
        write_query(hits)
        result = gate(shop)
        assert (result.verdict, result.unjudged.treated_as) == (expected, "estimated")


def test_a_list_of_known_answers_gets_no_estimates(gate, tmp_path):
    result = gate(workload("cranfield", "title-only", tmp_path / "repo"))
    assert (result.verdict, result.estimate) == ("fail", None) and "known answers" in result.unjudged.reason


def test_a_synonym_that_finds_unjudged_products_is_no_regression(gate, tmp_path):
    repo = workload("chorus-icecat", "unrelated", tmp_path / "repo")
    index = json.loads(repo.read("search/index.json"))
    filters = {
        "same": {"type": "synonym", "synonyms": ["earbuds, earphones, in-ear"]},
        "possessive": {"type": "stemmer", "language": "possessive_english"},
    }
    analyzer = {"tokenizer": "standard", "filter": ["possessive", "lowercase", "same", "stop", "porter_stem"]}
    index["settings"] = {"analysis": {"filter": filters, "analyzer": {"with_synonyms": analyzer}}}
    for field in index["mappings"]["properties"].values():
        field["analyzer"] = "with_synonyms"
    repo.write("search/index.json", index)
    assert rules_at(gate(repo), "fail") <= {"needs_judgments"}
    repo.append("rankgate.yml", "unjudged: irrelevant\n")
    assert "per_query" in rules_at(gate(repo), "fail")


@pytest.mark.parametrize(
    "rule", [{"rule": "mean", "min": 0.9}, {"rule": "mean", "max_drop": 0.1}, {"rule": "per_query", "max_drop": 0.1}]
)
def test_an_estimated_hit_does_not_count_as_judged(tmp_path, rule):
    result = POOL.compare(tmp_path, BETTER, policy=[{**rule, "metric": "judged@10"}])
    assert rules_at(result, "fail") == {rule["rule"]} and "estimated" not in result.findings[0].message


def without_text(*hits):
    kept = {name: fields for name, fields in POOL.documents.items() if not name.split("-")[1].startswith(hits)}
    return replace(POOL, documents=kept)


@pytest.mark.parametrize("missing", [("item",), ("item4", "item5", "item6", "item7")])
def test_a_corpus_that_lacks_the_good_documents_gives_no_estimate_and_the_comment_says_so_first(tmp_path, missing):
    result = without_text(*missing).compare(tmp_path, BETTER)
    assert (result.verdict, result.estimate) == ("fail", None) and result.unjudged.explain_the_fall


def test_hits_that_get_no_estimate_beside_others_are_counted(tmp_path):
    assert "30 more hits" in render_markdown(without_text("item4").compare(tmp_path, BETTER))


def test_a_fall_that_the_best_grades_would_not_undo_is_not_put_down_to_unjudged_hits(tmp_path):
    sunk = [hit for hit in SEEN if not hit.startswith("item")] + ["item4", "item5", "item6", "item7"]
    result = POOL.compare(tmp_path, sunk, corpus=None)
    assert result.verdict == "fail" and "comes only" not in render_text(result)


def test_on_a_scale_from_1_one_bad_hit_for_another_is_no_fall(tmp_path):
    judged = {name: {hit: 2 if grade else 1 for hit, grade in grades.items()} for name, grades in POOL.judged.items()}
    result = replace(POOL, judged=judged).compare(tmp_path, [*SEEN[:7], "other1", "other2", "other3"], relevant_from=2)
    assert result.verdict == "pass" and abs(result.estimate.change) < 0.01


def test_an_older_pool_on_a_scale_from_1_is_no_list_of_known_answers(tmp_path):
    judged = {name: {hit: grade + 1 for hit, grade in [*grades.items()][:7]} for name, grades in POOL.judged.items()}
    assert replace(POOL, judged=judged).compare(tmp_path, BETTER, relevant_from=2).verdict == "pass"


def test_a_holdout_whose_new_hits_are_likely_good_is_not_said_to_fall():
    exam = exam_of(*(Query(name, name, GRADES, holdout=name == "q7") for name in NAMES))
    old, new = ranked(q0=("fair", "best"), q7=("fair",)), ranked(q7=("new",))
    estimated = replace(with_chances({"q7": 100}, exam), baseline=searched(old), candidate=searched(new))
    assert "holdout" in rules_at(verdict(replace(estimated, estimates={})), "warn")
    assert "holdout" not in rules_at(verdict(estimated), "warn")


def test_a_reviewer_is_told_of_added_grades_that_belong_to_holdouts():
    old = exam_of(*(Query(name, name, GRADES, holdout=name == "q7") for name in NAMES))
    added = {name: replace(old.queries[name], grades=GRADES | {"new": 3}) for name in ("q0", "q7")}
    under_base = replace(with_chances({"q0": 50, "q7": 50}, old), purpose=Purpose.BASE_EXAM)
    own = measured(under_base.baseline, under_base.candidate, replace(old, queries=old.queries | added))
    comment = render_markdown(verdict(own, under_base, base_exam=old))
    assert "the 2 grades that it adds" in comment and "1 grade for holdouts" in comment and "q7" not in comment


def test_on_a_fine_scale_an_unjudged_hit_may_be_one_of_a_critical_querys_best(tmp_path):
    grades = dict(zip(SEEN, (5, 0, 5, 1, 5, 2, 4, 3, 1, 1), strict=True))
    pool = replace(POOL, judged={name: {f"{name}-{hit}": grades[hit] for hit in SEEN} for name in POOL.queries})
    result = pool.compare(tmp_path, lambda name: ["item4", *SEEN[1:]] if name == "q1" else SEEN, critical=["q1"])
    assert rules_at(result, "fail") <= {"needs_judgments"}


def test_an_open_verdict_warns_of_no_fall_that_hangs_on_an_estimate():
    result = verdict(with_chances({"q0": 40}))
    assert result.is_open and rules_at(result, "warn") == set()
