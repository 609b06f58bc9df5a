import shutil

import pytest

from gate.cli.demo import EXAMPLES
from gate.report.causes import cause_groups
from gate.report.markdown import render_markdown
from tests.planted import PLANTED
from tests.repository import ENGINES, PRODUCTS, break_search, json_lines, move_to, search_in
from tests.results import message_of


def apply(repo, edits):
    for name, old, new in edits:
        repo.replace(name, old, new) if old else repo.write(name, new)


def planted_in(shop, planted):
    shutil.copytree(EXAMPLES, shop.path, dirs_exist_ok=True)
    apply(shop, planted.prepared)
    shop.merge()
    apply(shop, planted.edits)
    return shop


@pytest.mark.parametrize("name", PLANTED)
def test_the_worst_query_gets_the_planted_cause(shop, gate, name):
    planted = PLANTED[name]
    result = gate(planted_in(shop, planted), planted.config)
    assert not result.error and not message_of(result, "explain")
    cause = result.worst_queries[0].cause
    print(cause.sentence, [(group.title, len(group.queries)) for group in cause_groups(result)])
    assert cause.kind in planted.kind.split("|") and planted.told in cause.sentence
    [edit] = [result.edits[number] for number in cause.edits]
    assert edit.file == planted.edits[0][0]
    if cause.kind != "corpus":
        assert (
            planted.edits[0][2].split("\n")[-2:][0] in shop.read(edit.file).split("\n")[edit.line - 1]
            or "\n" in planted.edits[0][2]
        )


def test_the_comment_says_what_broke_which_line_and_what_to_do(shop, gate):
    result = gate(planted_in(shop, PLANTED["signal"]), "shop/rankgate.yml")
    comment = render_markdown(result)
    assert "`shop/search/query.json`, line 13, `query.function_score.boost_mode`: `sum` became `multiply`." in comment
    assert "`Glide Cordless Vacuum` (grade 3) fell from rank 1 to 4.<br>`" in comment
    assert " overtook `Glide Cordless Vacuum`." in comment
    assert [len(group.queries) for group in cause_groups(result)] == [len(result.regressions)]


def test_a_tie_is_called_one_and_a_rank_past_the_cut_off_is_found(shop, gate):
    rivals = [{"id": f"r{number}", "title": "Cover", "text": "sofa"} for number in range(15)]
    shop.write("data/products.jsonl", json_lines(rivals + PRODUCTS))
    shop.merge()
    shop.write("search/query.json", {"query": {"constant_score": {"filter": search_in("title", "text")["query"]}}})
    [sofa] = [query for query in gate(shop).queries if query.id == "q3"]
    assert (sofa.cause.kind, sofa.fallen[0].after) == ("tie", 16)


def test_an_order_that_scores_do_not_decide_is_left_unsettled(shop, gate):
    shop.write("search/query.json", search_in("title^3", "text", sort=[{"_score": "asc"}]))
    assert {query.cause.kind for query in gate(shop).regressions} == {"unsettled"}


@pytest.mark.parametrize(("kind", "version"), [ENGINES[0], ENGINES[2]])
def test_a_synonym_that_no_query_exercises_is_probed(shop, gate, kind, version):
    move_to(shop, kind, version)
    shop.merge()
    shop.append("search/conf/synonyms.txt", "blanket => throw\n")
    result = gate(shop)
    probe = result.probes[0]
    assert (result.verdict, probe.text, probe.baseline, probe.candidate) == ("pass", "blanket", [], ["p7"])
    assert "| `blanket` | Now finds `Wool throw`. |" in render_markdown(result)


def test_explaining_is_bounded_and_its_failure_changes_no_verdict(shop, gate, monkeypatch):
    break_search(shop)
    monkeypatch.setattr("gate.explain.cases.MOST_QUERIES", 2)
    explained = gate(shop)
    assert sum(query.cause is not None for query in explained.queries) == 2
    assert "2 other queries got worse, and were not examined" in render_markdown(explained)
    monkeypatch.setattr("gate.engines.opensearch.explainer.OpenSearchExplainer.explain", lambda *_: 1 / 0)
    result = gate(shop)
    assert (result.verdict, result.accept_code) == ("fail", explained.accept_code)
    assert "The verdict stands" in message_of(result, "explain")
