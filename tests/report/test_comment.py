"""What a reviewer reads before the folds, in the comment and in the terminal."""

import re
import subprocess
from pathlib import Path
from random import Random
from typing import get_args

import cmarkgfm
import pytest

from gate.model.result import (
    Acceptance,
    AddedGrade,
    Adjustment,
    Answer,
    Cause,
    Edit,
    Estimate,
    FallenDocument,
    Finding,
    Fix,
    FixOutcome,
    Hit,
    Means,
    Probe,
    Provenance,
    QueryResult,
    Result,
    UnjudgedHits,
)
from gate.report import causes, fix, markdown, rendering, wording
from gate.report.folder import write_report
from gate.report.markdown import render_markdown
from gate.report.terminal import render_text
from gate.report.wording import delta, headline
from tests.report.test_report import failing

METRIC = "ndcg@10"
FAILURES = ["mean", "per_query", "critical", "needs_judgments", "performance", "unmeasured_change", "pinned", "expect"]
WARNINGS = ["per_query", "exam_changed", "corpus_not_compared", "not_reproduced", "empty_field", "holdout", "churn"]
PATCH = "--- a/q.txt\n+++ b/q.txt\n@@ -1,2 +1,2 @@\n keep\r\n-    title^9\r\n+    title^3\r\n"
EDITS = [
    Edit(part="query", file="q.txt", line=2, key="fields", before="title^2", after="title^9"),
    Edit(part="index", file="synonyms.txt", line=4, after="sofa, couch"),
]
FOUND = Fix(
    outcome="found",
    guilty=[0],
    adjusted=[Adjustment(edit=0, value="title^3")],
    kept=1,
    patch=PATCH,
    metrics={METRIC: Means(baseline=0.5, candidate=0.52)},
)


def with_fix(found, **changes):
    return failing("sofa").model_copy(update={"edits": EDITS, "fix": found, **changes})


def opening(result):
    return render_markdown(result).partition("<details>")[0]


def generated(seed):
    rng = Random(seed)
    longest = rng.choice([2, 8, 300])

    def text():
        return " ".join(rng.choices(["a", "sofa", '"b c"', 'x"y', "|"], k=rng.randint(1, longest)))

    def some(make, most):
        return [make(number) for number in range(rng.choice([0, 1, rng.randint(0, most)]))]

    def maybe(value):
        return value if rng.random() < 0.3 else None

    judged = rng.random() < 0.8

    def answer():
        ids = rng.sample("abcdef", rng.randint(0, 6))
        return Answer(ids=ids, metrics={METRIC: rng.choice([0.5, 0.4999, rng.random()])} if judged else {})

    def query(number):
        return QueryResult(
            id=f"q{number}",
            text=text(),
            segments=[],
            baseline=answer(),
            candidate=answer(),
            overlap=rng.random(),
            estimated_delta=maybe(rng.uniform(-0.02, 0.02)),
            fallen=[FallenDocument(id="a", title=text(), grade=3, before=1, after=None)],
            cause=Cause(kind=rng.choice(["scoring", "tie"]), sentence=text(), edits=[number % 9]),
        )

    def findings(level, rules):
        exam = maybe("base")
        return some(
            lambda n: Finding(
                rule=rng.choice(rules), level=level, exam=exam, message="\n".join([text(), *some(lambda _: text(), 30)])
            ),
            12,
        )

    if seed % 20 == 0:
        return Result.of_error("\n".join(text() for _ in range(30)))
    failures = findings("fail", FAILURES)
    accepted = maybe(Acceptance(by="ann", reason=text())) if failures else None
    hunk = "".join(f"{rng.choice('-+')}{text()}\n" for _ in range(40))
    return Result(
        verdict="fail" if failures and not accepted else "pass",
        measured=True,
        accepted=accepted,
        accept_code="0" * 12 if failures else None,
        metrics={METRIC: Means(baseline=0.5, candidate=rng.choice([0.49999, rng.random()]))} if judged else {},
        findings=failures + findings("warn", WARNINGS),
        queries=some(query, 12),
        titles={name: text() for name in "abc"},
        edits=[Edit(part="query", file=text(), key=text(), before=text(), after=text()) for _ in range(9)],
        fix=Fix(
            outcome=rng.choice(get_args(FixOutcome)),
            guilty=some(int, 9),
            undone=some(int, 9),
            ruled_out=some(int, 9),
            patch=maybe(f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n{hunk}"),
        ),
        probes=some(lambda _: Probe(text=text(), baseline=["a"], candidate=["b"]), 9),
        added_grades=some(lambda n: AddedGrade(query=f"q{n}", document="a", grade=1), 30),
        unjudged=maybe(UnjudgedHits(treated_as="irrelevant", reason="there are few", explain_the_fall=True)),
        estimate=maybe(
            Estimate(
                metric=METRIC, change=-1e-5, interval=(-1, 1), hits=9, decisive=[Hit(query="q0", document="a")] * 9
            )
        ),
        model_labelled=rng.choice([0, 0.5]),
    )


def test_any_result_is_250_words_before_the_folds_and_one_screen_and_hides_no_rule():
    for seed in range(150):
        result = generated(seed)
        comment, text = render_markdown(result), render_text(result)
        shown = comment.partition("<details>")[0]
        html = cmarkgfm.github_flavored_markdown_to_html(shown, cmarkgfm.Options.CMARK_OPT_UNSAFE)
        assert len(re.sub("<[^>]*>", " ", re.sub("</?code>", "", html)).split()) <= 250, seed
        assert len(headline(result)) <= 140 - len("Not enforced. ")
        assert not re.search(r"-0\.0+\b", comment + text), seed
        assert result.error or len(text.split("\n")) <= 40, seed
        for finding in result.findings:
            if (finding.rule, finding.level) != ("per_query", "warn"):
                assert f"`{finding.rule}`" in shown and finding.rule in text, seed
        if result.verdict == "fail" and not result.accepted:
            assert "/rankgate accept" in shown and "**Fix**" in shown, seed
        else:
            assert "**Fix**" not in comment and "FIX" not in text, seed


def test_a_failure_reads_from_the_headline_to_how_to_accept():
    shown = opening(with_fix(FOUND, accept_code="0" * 12))
    parts = [
        "Search gets worse for 1 of 1 query",
        "- `per_query`: ",
        "`q.txt`, line 2, `fields`: `title^2` became `title^9`.",
        "With `title^3`, it passes, and gains 0.020 in `ndcg@10` against the base branch.",
        "The rest of the change stays.",
        "```diff\n- title^9\n+ title^3\n```",
        "`git apply rankgate-report/fix.patch`",
        "| Worst queries | `ndcg@10` |",
        "/rankgate accept",
    ]
    places = [shown.index(part) for part in parts]
    assert places == sorted(places) and "synonyms.txt" not in shown and "Baseline" not in shown


def test_every_view_names_the_patch_that_this_run_wrote(tmp_path):
    (tmp_path / "fix.patch").write_text("mine")
    result = with_fix(FOUND, provenance=Provenance(config="shop/gate.yml"))
    written = write_report(result, tmp_path, shown_as=Path("a b"))
    comment = written.paths["report.md"].read_text()
    assert "`git apply 'a b/fix-2.patch'`" in comment and "`rankgate run --config shop/gate.yml --out 'a b'`" in comment
    assert "<code>fix-2.patch</code>" in written.paths["report.html"].read_text()
    assert "+ title^3\n      git apply 'a b/fix-2.patch'" in render_text(result, written.where)


@pytest.mark.parametrize(
    "asking",
    [
        {"unjudged": UnjudgedHits(treated_as="irrelevant", reason="", explain_the_fall=True)},
        {
            "findings": [Finding(rule="needs_judgments", level="fail", message="Open.")],
            "estimate": Estimate(
                metric=METRIC, change=0, interval=(-1, 1), hits=1, decisive=[Hit(query="q0", document="a")]
            ),
        },
    ],
)
def test_the_reader_is_sent_to_this_runs_hits_and_not_to_a_filled_in_list(tmp_path, asking):
    (tmp_path / "to-judge.csv").write_text("query,docid,rating\nlamp,p1,3\n")
    result = with_fix(None).model_copy(update=asking)
    written = write_report(result, tmp_path)
    for text in (written.paths["report.md"].read_text(), render_text(result, written.where)):
        assert (
            set(re.findall(r"to-judge[-\d]*\.csv", text)) == {written.paths["to-judge.csv"].name} == {"to-judge-2.csv"}
        )


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (Fix(outcome="undo_all"), "only undoing the whole change"),
        (Fix(outcome="none"), "fails even with every edit"),
        (Fix(outcome="holdouts"), "the holdouts fail"),
        (Fix(outcome="out_of_time", ruled_out=[1]), "Ruled out: the edit to `synonyms.txt` at line 4."),
        (Fix(outcome="found", undone=[0, 0]), "With 2 edits to `fields` undone"),
        (Fix(outcome="out_of_time"), "`fix: {seconds: N}` gives it longer"),
        (
            Fix(outcome="found", undone=[0], estimated_change=-0.004),
            "`fields` undone, it passes, and loses an estimated",
        ),
    ],
)
def test_without_a_patch_the_outcome_is_one_line(found, words):
    shown = opening(with_fix(found))
    assert words in shown and "git apply" not in shown and "```" not in shown


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("performance", "Search does not meet its performance budget"),
        ("unmeasured_change", "Part of this change could not be measured"),
        ("needs_judgments", "Needs judgments for hits that no one has graded"),
    ],
)
def test_a_failure_that_is_no_fall_is_not_called_one(rule, expected):
    assert headline(with_fix(None, findings=[Finding(rule=rule, level="fail", message="No.")])) == expected


def test_a_pass_says_what_got_better_and_folds_the_warnings_that_repeat_its_table():
    [fell] = failing("sofa").queries
    rose = fell.model_copy(update={"id": "up", "text": "rug", "baseline": fell.candidate, "candidate": fell.baseline})
    warning = Finding.warning("per_query", "It fell.")
    result = with_fix(None, verdict="pass", findings=[warning], queries=[fell, rose])
    shown = opening(result)
    assert "Passed: search gets better for 1 of 2 queries, and worse for 1" in shown
    assert shown.index("`rug`") < shown.index("| `sofa` | 1.000") and "Cause" not in shown
    assert "It fell." not in shown and "It fell." in render_markdown(result)


def test_a_long_error_is_whole_in_a_fold():
    result = Result.of_error("\n".join(f"line {number} " + "word " * 30 for number in range(15)))
    assert "line 14" not in opening(result) and "line 14" in render_markdown(result)


def test_a_long_edit_is_quoted_where_it_differs():
    shared = "lowercase, " * 30
    assert "stemmer" in causes.edit_in_words(Edit(part="index", file="a", before=shared, after=f"{shared}stemmer"))
    long_lines = FOUND.model_copy(update={"patch": PATCH.replace("title", shared)})
    assert [line[-2:] for line in fix.short_diff(with_fix(long_lines), 2)] == ["^9", "^3"]


def test_a_diff_of_several_files_names_them_and_counts_what_it_leaves_out():
    second = "diff --git a/s.txt b/s.txt\n--- a/s.txt\n+++ b/s.txt\n@@ -1,2 +0,0 @@\n--- a\n-b\n"
    result = with_fix(FOUND.model_copy(update={"patch": PATCH + second}))
    assert fix.short_diff(result, 5)[::3] == ["@@ q.txt @@", "@@ s.txt @@"]
    assert fix.short_diff(result, 5)[4:] == ["- -- a", "… and 1 more line"]


def test_a_hit_that_was_ahead_already_did_not_overtake():
    query = QueryResult(
        id="q",
        text="knife",
        segments=[],
        baseline=Answer(ids=["ahead", "rack", "behind"], metrics={}),
        candidate=Answer(ids=["ahead", "behind", "rack"], metrics={}),
        fallen=[FallenDocument(id="rack", title=None, grade=1, before=2, after=3)],
        cause=Cause(kind="scoring", sentence="", overtakers=["ahead", "behind"]),
    )
    assert wording.overtaking(query, Result(verdict="fail")).startswith('"behind" (unjudged) overtook ')


def test_a_change_too_small_to_show_has_no_sign():
    assert [delta(change, 3) for change in (-0.0004, 0.0004, -0.0006, 0)] == ["0.000", "0.000", "-0.001", "0"]


def test_an_unrelated_pull_request_compiles_one_template(monkeypatch):
    loaded, read = [], rendering.template_text
    monkeypatch.setattr(rendering, "template_text", lambda name: loaded.append(name) or read(name))
    monkeypatch.setattr(markdown, "_templates", markdown._templates.__wrapped__)
    assert "does not affect search" in render_markdown(Result(verdict="pass"))
    assert loaded == ["comment.md.j2"]


def test_the_patch_applies_with_its_line_ends_and_goes_with_the_next_report(tmp_path):
    (tmp_path / "q.txt").write_bytes(b"keep\r\n    title^9\r\n")
    patch = write_report(with_fix(FOUND), tmp_path / "out").paths["fix.patch"]
    subprocess.run(["git", "apply", patch], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "q.txt").read_bytes() == b"keep\r\n    title^3\r\n"
    write_report(with_fix(None), tmp_path / "out")
    assert not patch.exists()


@pytest.mark.parametrize("after_a_report", [False, True])
def test_a_users_own_patch_stays(tmp_path, after_a_report):
    if after_a_report:
        write_report(with_fix(FOUND), tmp_path)
    mine = PATCH.replace("^3", "^4").encode()
    (tmp_path / "fix.patch").write_bytes(mine)
    assert write_report(with_fix(FOUND), tmp_path).paths["fix.patch"].name == "fix-2.patch"
    write_report(with_fix(None), tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("*.patch")] == [mine]
