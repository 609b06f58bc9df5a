"""Run files: `rankgate compare`, and a saved run as the baseline."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gate.cli.commands import rankgate
from gate.model.result import Result
from gate.report.folder import write_report
from tests.repository import JUDGMENTS, SHARED, break_search, search_in
from tests.results import assert_error, message_of, rankings, rules_at

GOOD = "q1 Q0 p1 1 9 a\nq2 Q0 p4 1 9 a\nq3 Q0 p6 1 9 a\nq4 Q0 p8 1 9 a\n"


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("judgments.csv").write_text(JUDGMENTS)

    def run(baseline, candidate, *options, config=None):
        Path("a.run").write_text(baseline)
        Path("b.run").write_text(candidate)
        if config:
            Path("rankgate.yml").write_text(config)
        arguments = ["compare", "a.run", "b.run", *(options if config or options else ["--judgments", "judgments.csv"])]
        code = CliRunner().invoke(rankgate, arguments, standalone_mode=False, catch_exceptions=False).return_value
        result = Result.model_validate_json(Path("rankgate-report/report.json").read_text())
        assert code == result.exit_code
        return result

    return run


def test_a_run_is_ordered_by_score_and_then_by_id_descending(compare):
    result = compare(
        GOOD + "q1 Q0 p3 2 1 a\n", GOOD + "# a note\n\nq1\tQ0 p2 1 9.0 a\nq1 Q0 p3 9 1e1 a\nq9 Q0 p1 1 1 a\n"
    )
    assert rankings(result, "candidate")["q1"] == ["p3", "p2", "p1"]
    [unjudged] = [query for query in result.queries if query.id == "q9"]
    assert (unjudged.candidate.metrics, unjudged.overlap) == ({}, 0)


def test_a_judged_query_that_a_run_lacks_has_no_hits(compare):
    result = compare(GOOD, GOOD.replace("q4 Q0 p8 1 9 a\n", ""))
    assert "zero_results" in rules_at(result, "fail") and result.metrics["mrr@10"].candidate == 0.75


def test_worse_is_told_from_unjudged(compare):
    result = compare(GOOD, GOOD.replace("p1", "p2") + "q2 Q0 new 1 10 a\n")
    causes = {query.id: (query.relevant_lost, query.unjudged_gained) for query in result.regressions}
    assert causes == {"q1": (1, 0), "q2": (0, 1)}
    assert (result.coverage["judged@10"].baseline, result.coverage["judged@10"].candidate) == (1, 0.875)
    assert result.queries[1].candidate.grades == [None, 3]


@pytest.mark.parametrize(
    ("baseline", "phrase"),
    [
        (GOOD + "q1 Q0 p2 2", "a.run, line 5"),
        (GOOD + "q1 Q0 p2 2 nan a", "a.run, line 5"),
        (GOOD + "q1 Q0 p1 2 1 a", '"p1" twice'),
        (GOOD.replace("q", ""), "no line for any judged query"),
        ("", "no line for any judged query"),
    ],
)
def test_a_wrong_run_file_is_an_error(compare, baseline, phrase):
    assert_error(compare(baseline, GOOD), phrase)


def test_no_rule_counts_as_added_and_one_that_needs_an_engine_is_not_passed_over_in_silence(compare):
    config = "judgments: judgments.csv\npolicy: [{rule: mean, min: 0.99}, {rule: pinned, settings: {a: 1}}]"
    result = compare(GOOD, GOOD, config=config)
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"mean", "pinned", "saved_run"})


def test_each_judgment_set_is_a_segment_with_its_own_grades(compare):
    Path("new.csv").write_text("query_id,document_id,grade\nq1,p1,0\nq1,p2,3\n")
    config = """\
judgments: [{name: 2025, path: judgments.csv}, {name: 2026, path: new.csv}]
metrics: mrr@10
policy: [{rule: mean, max_drop: 0, segment: 2025}]
"""
    result = compare(GOOD, GOOD.replace("p1", "p2"), config=config)
    means = {segment.name: tuple(segment.metrics["mrr@10"].model_dump().values()) for segment in result.segments}
    assert (result.verdict, means) == ("fail", {"2025": (1, 0.75), "2026": (0, 1)})


def test_a_gain_on_the_visible_queries_with_a_drop_on_the_holdout_warns(compare):
    Path("queries.csv").write_text("query_id,query,holdout\nq4,steel kettle,true\n")
    options = ("--judgments", "judgments.csv", "--queries", "queries.csv")
    result = compare(GOOD.replace("p1", "p2"), GOOD + "q4 Q0 secret 1 10 a\n", *options)
    assert "fell by 0.3691 on the holdout" in message_of(result, "holdout")
    outputs = "".join(path.read_text() for path in Path("rankgate-report").iterdir())
    assert not any(name in outputs for name in ("kettle", "q4", "p8", "secret"))


def test_our_own_run_files_read_back_with_spaces_in_their_ids(compare):
    Path("judgments.csv").write_text("query,doc_id,rating\n#1 sofa,p 1,3\n")
    run = "%231%20sofa Q0 z 1 2 a\n%231%20sofa Q0 p%201 2 1 a\n"
    assert rankings(compare(run, run), "baseline") == {"#1 sofa": ["z", "p 1"]}
    assert Path("rankgate-report/baseline.run").read_text() == run.replace(" a\n", " baseline\n")


def test_our_own_run_files_tell_a_query_with_no_hits_from_a_gap(compare):
    some = "q1 Q0 p1 1 9 a\nq2 Q0 p4 1 9 a\n"
    compare(GOOD, some)
    saved = Path("rankgate-report/candidate.run").read_text()
    result = compare(saved, GOOD)
    assert result.verdict == "pass" and rankings(result, "baseline")["q3"] == []
    assert "zero_results" in rules_at(compare(GOOD, saved), "fail")


@pytest.mark.skipif(not SHARED.exists(), reason="needs trec_eval's test data in ../shared")
def test_trec_evals_own_expected_output_is_reproduced(compare):
    data = SHARED / "data/trec_eval"
    families = {"P": "precision", "recall": "recall", "ndcg_cut": "ndcg", "map_cut": "map"}
    names = {
        f"{theirs}_{k}": f"{ours}@{k}"
        for theirs, ours in families.items()
        for k in (5, 10, 15, 20, 30, 100, 200, 500, 1000)
    }
    names |= {f"success_{k}": f"success@{k}" for k in (1, 5, 10)} | {"recip_rank": "mrr@1000"}
    run = (data / "results.test").read_text()
    result = compare(
        run,
        run,
        config=json.dumps({"judgments": str(data / "qrels.test"), "gain": "linear", "metrics": list(names.values())}),
    )
    ours = {query.id: query.candidate.metrics for query in result.queries}
    ours["all"] = {name: means.candidate for name, means in result.metrics.items()}
    expected = [row for line in (data / "out.test.aq").read_text().splitlines() if (row := line.split())[0] in names]
    assert len(expected) == 4 * len(names)
    assert [[name, query, f"{ours[query][names[name]]:.4f}"] for name, query, _ in expected] == expected


def test_a_drop_that_merged_earlier_shows_against_the_saved_release(shop, gate, tmp_path):
    write_report(gate(shop, force=True), tmp_path / "release")
    break_search(shop)
    shop.append("data/queries.csv", "q5,study\n")
    shop.append("data/judgments.csv", "q5,p1,3\n")
    shop.merge()
    result = gate(shop, baseline_run=tmp_path / "release/candidate.run")
    assert "critical" in rules_at(result, "fail")
    assert rankings(result, "baseline")["q5"] == ["p1"] and "lacks 1 of the queries" in message_of(result, "saved_run")


@pytest.mark.parametrize(
    ("least", "fields", "verdict"), [(40, ["title^3", "text"], "fail"), (9_000, ["title^300", "text"], "pass")]
)
def test_min_score_takes_the_bases_score_and_not_a_saved_runs(shop, gate, tmp_path, least, fields, verdict):
    """The base scores in the hundreds, and the file's scores are at most 10."""
    shop.write("search/query.json", search_in("title^300", "text"))
    shop.append("rankgate.yml", f"policy: [{{rule: expect, query: q1, min_score: {least}}}]\n")
    shop.merge()
    write_report(gate(shop, force=True), tmp_path / "release")
    shop.write("search/query.json", search_in(*fields))
    assert gate(shop, baseline_run=tmp_path / "release/candidate.run").verdict == verdict


def test_scores_that_only_count_down_to_one_cannot_meet_min_score(compare):
    config = "judgments: judgments.csv\npolicy: [{rule: expect, query: q1, min_score: 0.5}]\n"
    assert compare(GOOD, GOOD, config=config).verdict == "pass"
    ordered = GOOD.replace(" 9 a", " 1 a")
    assert "has no top score" in message_of(compare(ordered, ordered, config=config), "expect")


def test_a_pull_request_cannot_lower_a_committed_saved_run(shop, gate):
    shop.write("release.run", GOOD)
    shop.merge()
    shop.write("release.run", "q3 Q0 p7 1 1 a\n")
    break_search(shop)
    assert "critical" in rules_at(gate(shop, baseline_run=shop.path / "release.run"), "fail")


def test_the_record_says_exactly_what_was_compared(shop, gate):
    break_search(shop)
    head, record = shop.commit(), gate(shop).provenance
    assert (record.base_commit, record.candidate_commit) == (shop.git("rev-parse", "main"), head)
    assert (record.rollback.commit, record.rollback.files) == (record.base_commit, ["search/query.json"])
    assert record.baseline.model_copy(update={"query": record.candidate.query}) == record.candidate != record.baseline
    shop.commit("Nothing")
    assert gate(shop).provenance.experiment_id == record.experiment_id
    shop.write("search/query.json", search_in("title"))
    assert gate(shop).provenance.experiment_id != record.experiment_id


@pytest.mark.parametrize(
    ("ranks", "scores", "warns"), [("12", "11", True), ("12", "12", True), ("21", "12", False), ("00", "12", False)]
)
def test_ranks_that_contradict_the_scores_are_warned_of(compare, ranks, scores, warns):
    run = GOOD + "".join(f"q1 Q0 x{at} {ranks[at]}0 {scores[at]} a\n" for at in range(2))
    run = run.replace(" 1 9 ", " 0 9 ")
    assert ("contradict" in message_of(compare(run, run), "saved_run")) == warns


def test_a_filled_in_list_is_read_from_the_report_and_survives(compare):
    unjudged = GOOD + "q1 Q0 p9 2 1 a\n"
    compare(unjudged, unjudged)
    listed = Path("rankgate-report/to-judge.csv")
    listed.write_text(rated := listed.read_text().replace(",p9,,", ",p9,2,"))
    result = compare(unjudged, unjudged, config=f"judgments: [judgments.csv, {listed}]\n")
    assert result.queries[0].candidate.grades == [3, 2]
    assert listed.read_text() == rated and listed.with_name("to-judge-2.csv").exists()
