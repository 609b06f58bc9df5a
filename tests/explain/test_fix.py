"""The guilty edits and the fix, on real engines. Each patch is applied with git and gated again."""

import subprocess

import pytest

from tests.repository import CONFIG, ENGINES, INDEX, TEXT, break_search, move_to, search_in
from tests.results import message_of

BOTH = pytest.mark.parametrize(("kind", "version"), [ENGINES[0], ENGINES[2]])
SYNONYMS = "search/conf/synonyms.txt"


def guilty(result):
    assert not result.error and not message_of(result, "explain")
    return [(result.edits[number].file, result.edits[number].after) for number in result.fix.guilty]


def apply_fix(repo, result, gate):
    subprocess.run(["git", "apply"], cwd=repo.path, input=result.fix.patch.encode(), check=True)
    fixed = gate(repo)
    assert (fixed.verdict, fixed.fix) == ("pass", None)
    assert not fixed.measured or fixed.metrics == result.fix.metrics
    return fixed


@BOTH
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_one_bad_line_among_many_synonyms_is_named_and_removed(shop, gate, kind, version, line_end):
    move_to(shop, kind, version)
    shop.append("rankgate.yml", "unjudged: irrelevant\npolicy: [{rule: mean, max_drop: 0.01}]\n")
    shop.merge()
    lines = ["pot, pan", *(f"word{number}, other{number}" for number in range(12)), "# Cookware"]
    shop.write(SYNONYMS, line_end.join([*lines[:9], "kettle => oak", "steel => desk", *lines[9:], ""]))
    result = gate(shop)
    [(file, line)] = guilty(result)
    assert file == SYNONYMS and line in ("kettle => oak", "steel => desk")
    assert (result.fix.outcome, result.fix.kept, len(result.fix.ruled_out)) == ("found", 13, 13)
    assert result.worst_queries[0].cause.edits == result.fix.guilty
    before = (shop.path / SYNONYMS).read_bytes()
    apply_fix(shop, result, gate)
    assert (shop.path / SYNONYMS).read_bytes() == before.replace(f"{line}{line_end}".encode(), b"")


def test_a_new_field_and_its_use_go_together_and_a_spare_field_stays(shop, gate):
    move_to(shop, "solr", "9.10.1")
    shop.merge()
    added = '<field name="all" type="text"/><copyField source="text" dest="all"/><field name="spare" type="string"/>'
    shop.replace("search/conf/schema.xml", "</schema>", f"{added}</schema>")
    shop.replace("search/conf/solrconfig.xml", "title^3 text", "title^3 text all^90")
    result = gate(shop)
    assert {after for _, after in guilty(result)} == {
        '<field name="all" type="text"/>',
        '<copyField source="text" dest="all"/>',
        "all^90",
    }
    apply_fix(shop, result, gate)
    assert "spare" in shop.read("search/conf/schema.xml") and "all^90" not in shop.read("search/conf/solrconfig.xml")


def test_a_boost_is_moved_part_of_the_way_back(shop, gate):
    shop.write("search/query.json", search_in("title^3", "text^9"))
    result = gate(shop)
    [adjusted] = result.fix.adjusted
    assert guilty(result) == [("search/query.json", "text^9")] and result.fix.undone == []
    apply_fix(shop, result, gate)
    assert adjusted.value in shop.read("search/query.json") and 1 < float(adjusted.value.partition("^")[2]) < 9


def test_a_parameter_in_the_config_is_undone_and_the_pull_requests_policy_stays(shop, gate):
    shop.write("search/query.json", search_in("title^3", "text", min_score="{{ floor }}"))
    shop.replace("rankgate.yml", "search/query.json", "{path: search/query.json, params: {floor: 0, unused: a}}")
    shop.merge()
    shop.replace("rankgate.yml", "floor: 0, unused: a}}", "floor: 1000, unused: b}}\nmetrics: [ndcg@10]")
    result = gate(shop)
    assert guilty(result) == [("rankgate.yml", "1000")]
    apply_fix(shop, result, gate)
    assert "unused: b}}\nmetrics: [ndcg@10]" in shop.read("rankgate.yml")


def test_a_new_version_of_a_file_is_compared_with_the_one_that_it_replaces(shop, gate):
    shop.write("search/query-v2.json", search_in("text", track_total_hits=False))
    shop.replace("rankgate.yml", "query.json", "query-v2.json")
    result = gate(shop)
    assert guilty(result) == [("search/query-v2.json", None)]
    apply_fix(shop, result, gate)
    assert "title^3" in shop.read("search/query-v2.json") and "track_total_hits" in shop.read("search/query-v2.json")


def test_a_line_of_a_commands_code_is_found(shop, gate):
    code = (
        "import json, sys\nFIELDS = ['title^3', 'text']\n\nfor line in sys.stdin:\n"
        "    match = {'query': json.loads(line)['query'], 'fields': FIELDS}\n"
        "    print(json.dumps({'query': {'multi_match': match}}))\n"
    )
    shop.write("render.py", code)
    shop.replace("rankgate.yml", "search/query.json", "{command: [/usr/bin/python3, render.py]}")
    shop.merge()
    shop.write("render.py", code.replace("'title^3', ", "") + "# The end\n")
    shop.write("NOTES.md", "Faster.\n")
    result = gate(shop)
    assert guilty(result) == [("render.py", "FIELDS = ['text']")]
    apply_fix(shop, result, gate)
    assert shop.read("render.py") == code + "# The end\n"


def test_a_document_that_was_removed_is_put_back(shop, gate):
    shop.replace("data/products.jsonl", "Steel kettle", "Pot")
    shop.write("search/query.json", search_in("title^3.1", "text"))
    result = gate(shop)
    assert guilty(result) == [("data/products.jsonl", None)]
    apply_fix(shop, result, gate)


def test_an_edit_that_cannot_be_measured_is_found_though_no_query_fell(shop, gate):
    spare = {"properties": {**INDEX["mappings"]["properties"], "spare": TEXT}}
    shop.write("search/index.json", {"settings": {"routing_partition_size": 3}, "mappings": spare})
    result = gate(shop)
    assert guilty(result) == [("search/index.json", "3")]
    apply_fix(shop, result, gate)


def test_a_lone_edit_has_no_patch(shop, gate):
    break_search(shop)
    result = gate(shop)
    assert (result.fix.outcome, result.fix.patch, result.fix.guilty) == ("undo_all", None, [0])


def test_no_fix_is_offered_that_fails_a_holdout(shop, gate):
    shop.replace("data/queries.csv", "critical", "holdout")
    move_to(shop, "opensearch", "3.5.0")
    shop.merge()
    shop.append(SYNONYMS, "kettle => oak\nsteel => desk\nlamp => oil\n")
    result = gate(shop)
    assert (result.fix.outcome, result.fix.patch) == ("holdouts", None)
    assert guilty(result) == [(SYNONYMS, "lamp => oil")]
    shop.replace(SYNONYMS, "lamp => oil\n", "")
    assert (gate(shop).fix.outcome, gate(shop).fix.guilty) == ("holdouts", [])


def test_the_budget_changes_no_verdict(shop, gate):
    shop.write("search/query.json", search_in("text", track_total_hits=False))
    whole = gate(shop)
    shop.write("rankgate.yml", CONFIG + "fix: {seconds: 0.000001}\n")
    short = gate(shop)
    shop.write("rankgate.yml", CONFIG + "fix: {seconds: 0}\n")
    off = gate(shop)
    assert (whole.fix.outcome, short.fix.outcome, short.fix.guilty, off.fix) == ("found", "out_of_time", [], None)
    assert whole.findings == short.findings == off.findings and whole.accept_code == short.accept_code
    assert not any(query.cause.edits for query in short.worst_queries)
