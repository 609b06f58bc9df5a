import csv
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.model.result import (
    Answer,
    Cause,
    Edit,
    FallenDocument,
    Finding,
    Fix,
    Means,
    Probe,
    Provenance,
    QueryResult,
    Result,
    Rollback,
    RuleOutcome,
    Segment,
)
from gate.report.folder import write_report
from gate.report.junit import render_junit
from gate.report.markdown import render_markdown
from gate.report.terminal import render_text
from gate.report.to_judge import to_judge_parts
from gate.safe_text import for_log, quoted
from tests.repository import search_in

PIECES = [
    *'`|\\"*_$#:\n\r\x1b\x00\uffff=+ (',
    "<b>",
    "@team",
    "#12",
    "##[error]",
    "::error::",
    "[a](b)",
    "www.a.com",
    "&amp;",
    "1.",
    "x",
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def failing(text, queries=1):
    means = {"ndcg@10": Means(baseline=1, candidate=0.5)}
    return Result(
        verdict="fail",
        measured=True,
        metrics=means,
        depth=10,
        titles={"b c": text},
        edits=[Edit(part="query", file=text, key=text, before=text, after=text)],
        fix=Fix(outcome="found", guilty=[0], undone=[0], patch=f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-{text}\n+```{text}\n"),
        probes=[Probe(text=text, baseline=[], candidate=["b c"])],
        findings=[
            Finding(rule="per_query", level="fail", query=f"q {n}", message=f"Query {quoted(text)} fell: a {text}")
            for n in range(queries)
        ],
        rules=[RuleOutcome(rule="mean", demand=f"In {quoted(text)}", outcome="pass")],
        segments=[Segment(name=text, queries=1, metrics=means)],
        provenance=Provenance(
            config=text,
            base_commit="0" * 40,
            baseline_engine="A",
            candidate_engine="A",
            rollback=Rollback(commit="0" * 40, files=[text]),
        ),
        queries=[
            QueryResult(
                id=f"q {n}",
                text=text,
                segments=[],
                baseline=Answer(ids=["a", "b c"], metrics={"ndcg@10": 1}),
                candidate=Answer(ids=["b c"], grades=[None], metrics={"ndcg@10": 0.5}),
                fallen=[FallenDocument(id="a", title=text, grade=3, before=1, after=None)],
                cause=Cause(
                    kind="scoring", subject=quoted(text), sentence=f"By {quoted(text)}.", edits=[0], overtakers=["b c"]
                ),
            )
            for n in range(queries)
        ],
    )


class Page(HTMLParser):
    """A comment as GitHub renders it: its tags, and its text in and out of code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.prose, self._in_code = [], [], "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self._in_code = tag == "code"
        if tag not in ("code", "pre"):
            self.tags.append(tag)

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, text):
        if self._in_code:
            self.code.append(text)
        else:
            self.prose += text


@settings(max_examples=300)
@given(hostile)
def test_users_text_adds_no_markup_mention_or_link_to_a_comment(text):
    page = Page(render_markdown(failing(text.replace("\n", "\r"))))
    assert page.tags == Page(render_markdown(failing("plain"))).tags
    assert not re.search(r"[@#$<`|]|www", page.prose)


@given(hostile)
def test_an_error_of_any_text_stays_text(text):
    page = Page(render_markdown(Result.of_error(f"Line 1: {text}")))
    assert page.tags == ["h3", "p"]
    assert not re.search(r"[@#$<`|]|www", page.prose)


def test_a_query_shows_as_it_was_typed():
    text = 'a|b \\| `c` <b> @team "d"'
    shown = [code for code in Page(render_markdown(failing(text))).code if "@team" in code]
    assert shown.count(text) >= 10 and all(text in code or code == "@team" for code in shown)


@given(hostile)
def test_users_text_is_no_command_in_a_log(text):
    for log in (for_log(text), render_text(failing(text)), render_text(Result.of_error(text))):
        assert not re.search(r"(?m)^\s*::|##\[|[\x1b\r]", log)


@pytest.mark.parametrize("limit", [64_500, 8000, 3000, 300])
def test_a_comment_shrinks_to_its_limit_with_the_verdict_first(limit):
    comment = render_markdown(failing("𝄞" * 500, queries=500), limit)
    assert len(comment.encode()) <= limit
    assert "Search gets worse for 500 of 500 queries" in comment.splitlines()[0]


def test_the_files_keep_the_order_and_an_error_leaves_none_of_an_earlier_run(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_report(failing("sofa"), tmp_path)
    assert (tmp_path / "baseline.run").read_text() == "q%200 Q0 a 1 2 baseline\nq%200 Q0 b%20c 2 1 baseline\n"
    assert Result.model_validate_json((tmp_path / "report.json").read_text()) == failing("sofa")

    write_report(Result.of_error("No luck."), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        "notes.txt",
        "rankgate-files.json",
        "report.md",
        "report.json",
        "report.html",
        "junit.xml",
    }
    expected = {"schema": 1, "verdict": "error", "measured": False, "error": "No luck.", "metrics": {}, "queries": []}
    assert expected.items() <= json.loads((tmp_path / "report.json").read_text()).items()


@given(hostile)
def test_users_text_is_no_formula_in_a_spreadsheet_and_no_markup_in_junit(text):
    table, book = map("".join, to_judge_parts(failing(text)))
    _, row = csv.reader(table.splitlines())
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in row)
    assert json.loads(book)["query_doc_pairs"][0]["query_text"] == text
    suite = ElementTree.fromstring(render_junit(failing(text)))[0]
    assert [element.tag for element in suite.iter()] == ["testsuite", "testcase", "testcase", "failure"]


def test_junit_has_a_case_for_each_rule_and_to_judge_reads_back(shop, gate, tmp_path):
    shop.replace("data/judgments.csv", "q2,p5,0\n", "")
    shop.replace("data/judgments.csv", "q1,p3,1\n", "")
    shop.merge()
    shop.write("search/query.json", search_in("title^0.1", "text"))
    result = gate(shop)
    write_report(result, tmp_path)
    cases = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase")
    assert [case.find("failure") is not None for case in cases] == [rule.outcome == "fail" for rule in result.rules]
    assert cases[0].find("failure").get("message").startswith("Mean ndcg@10 fell")

    to_judge = (tmp_path / "to-judge.csv").read_text()
    assert to_judge.splitlines()[1] == "running shoes,p5,,Boot polish,q2,2,1"
    book = json.loads((tmp_path / "to-judge-quepid.json").read_text())
    pair = {"query_text": "running shoes", "doc_id": "p5", "position": 1, "document_fields": '{"title":"Boot polish"}'}
    assert (book["scale"], book["query_doc_pairs"][0]) == ([0, 1, 2, 3], pair)
    shop.write("data/more.csv", to_judge.replace(",,", ",2,", 1))
    shop.replace("rankgate.yml", "data/judgments.csv", "[data/judgments.csv, data/more.csv]")
    assert gate(shop).queries[1].candidate.grades == [2, 3]
