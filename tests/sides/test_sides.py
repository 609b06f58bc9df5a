"""Which files each side is read from, and who grades."""

import pytest

from tests.repository import CONFIG, INDEX, break_search, search_in
from tests.results import assert_error, message_of, rules_at

LOOSE_POLICY = "policy: [{rule: mean, max_drop: 1}]\n"


def test_an_unrelated_change_starts_no_engine(shop, dry_gate):
    shop.write("README.md", "Hello\n")
    shop.write("search/query.json", shop.read("search/query.json").replace("\n", ""))
    shop.append("rankgate.yml", "gain: exponential  # the default\n")
    result = dry_gate(shop)
    assert (result.verdict, result.measured, result.metrics, result.queries) == ("pass", False, {}, [])


def test_force_measures_an_unrelated_change(shop, gate):
    result = gate(shop, force=True)
    assert (result.verdict, result.findings) == ("pass", [])
    assert result.metrics["mrr@10"].baseline == result.metrics["mrr@10"].candidate == 1


def test_a_bad_change_fails_and_its_reverse_passes(shop, gate):
    break_search(shop)
    result = gate(shop)
    assert rules_at(result, "fail") == {"mean", "regressed_share", "per_query", "critical", "zero_results"}
    assert result.provenance.changed_files == ["search/query.json"]
    [kettle] = [query for query in result.queries if query.id == "q4"]
    assert [(fall.title, fall.before, fall.after) for fall in kettle.fallen] == [("Steel kettle", 1, None)]
    shop.merge()
    shop.write("search/query.json", search_in("title^3", "text"))
    result = gate(shop)
    assert (result.verdict, result.accept_code) == ("pass", None)


def test_the_baseline_is_the_merge_base(shop, dry_gate):
    shop.git("checkout", "--quiet", "main")
    break_search(shop)
    shop.commit()
    shop.git("checkout", "--quiet", "change")
    assert dry_gate(shop).verdict == "pass"


def test_a_change_that_moves_nothing_is_untested(shop, gate):
    shop.write("search/query.json", search_in("title^3.01", "text"))
    result = gate(shop)
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"untested_change"})


def loosen_the_policy(shop):
    shop.append("rankgate.yml", LOOSE_POLICY)


def drop_the_queries(shop):
    shop.write("data/queries.csv", "query_id,query\nq3,sofa\n")
    shop.write("data/judgments.csv", "query_id,document_id,grade\nq3,p7,3\n")


def reword_the_queries(shop):
    for old, new in {"desk lamp": "study", "running shoes": "gravel", "sofa": "seats", "steel kettle": "boils"}.items():
        shop.replace("data/queries.csv", old, new)


def regrade(shop):
    shop.write("data/judgments.csv", "query_id,document_id,grade\nq1,p2,3\nq2,p5,3\nq3,p7,3\n")


def move_the_config(shop):
    shop.git("mv", "rankgate.yml", "gate.yml")
    shop.append("gate.yml", LOOSE_POLICY)
    return "gate.yml"


@pytest.mark.parametrize(
    ("cheat", "told"),
    [
        (loosen_the_policy, "removes the blocking rule that each critical query"),
        (drop_the_queries, "removes 3 queries"),
        (reword_the_queries, "rewords 4 queries"),
        (regrade, "regrades 3 judgments"),
        (move_the_config, "adds the blocking rule that mean ndcg@10 falls by at most 1"),
    ],
)
def test_a_pull_request_cannot_grade_itself(shop, gate, cheat, told):
    break_search(shop)
    result = gate(shop, cheat(shop) or "rankgate.yml")
    assert {"mean", "critical"} <= rules_at(result, "fail")
    assert {finding.exam for finding in result.findings if finding.rule == "mean"} == {"base"}
    assert told in message_of(result, "exam_changed")


def test_adding_judgments_passes(shop, gate):
    shop.append("data/queries.csv", "q5,throw,category,\n")
    shop.append("data/judgments.csv", "q5,p7,3\nq4,p2,1\n")
    result = gate(shop)
    assert (result.verdict, len(result.queries)) == ("pass", 5)
    assert "adds 1 query; adds 1 judgment" in message_of(result, "exam_changed")


def test_a_new_variable_serves_the_base_exam_too(shop, gate):
    shop.write(
        "data/queries.csv",
        "query_id,query,operator\nq1,desk lamp,or\nq2,running shoes,or\nq3,sofa,or\nq4,steel kettle,and\n",
    )
    shop.replace("search/query.json", '"fields"', '"operator": "{{ operator }}", "fields"')
    assert rules_at(gate(shop), "fail") == set()


@pytest.mark.parametrize(
    ("name", "broken", "reason"),
    [
        ("search/index.json", {"mappings": {"properties": {"title": {"type": "txet"}}}}, "txet"),
        ("search/query.json", {"query": {"mtach": {"title": "{{ query }}"}}}, "mtach"),
        ("data/judgments.csv", "", "is empty"),
        ("rankgate.yml", CONFIG + "polcy: 1\n", "polcy"),
        ("rankgate.yml", CONFIG.replace("3.5.0", "0.0.1, runtime: local"), "no package"),
    ],
    ids=["mapping", "query", "exam", "config", "engine"],
)
def test_a_repair_of_the_base_is_a_failure_that_can_be_accepted(shop, gate, name, broken, reason):
    working = shop.read(name)
    shop.write(name, broken)
    shop.merge()
    shop.write(name, working)
    result = gate(shop)
    assert rules_at(result, "fail") == {"baseline_broken"}
    assert reason in message_of(result, "baseline_broken")
    assert result.accept_code and result.metrics["mrr@10"].candidate == 1


def test_the_first_pull_request_is_measured_alone(shop, gate):
    (shop.path / "rankgate.yml").unlink()
    shop.merge()
    shop.write("rankgate.yml", CONFIG)
    result = gate(shop)
    assert (result.verdict, result.metrics["ndcg@10"].baseline, result.queries[0].baseline) == ("pass", None, None)
    shop.append("rankgate.yml", "policy: [{rule: mean, metric: precision@5, min: 0.9}]\n")
    assert rules_at(gate(shop), "fail") == {"mean"}


def test_the_first_pull_request_is_compared_with_the_bases_files_and_excuses_no_old_fault(shop, gate):
    (shop.path / "rankgate.yml").unlink()
    shop.merge()
    shop.write("rankgate.yml", CONFIG)
    break_search(shop)
    result = gate(shop)
    assert "mean" in rules_at(result, "fail") and result.metrics["mrr@10"].baseline == 1
    assert result.provenance.rollback.files == ["search/query.json"]
    shop.write("search/query.json", search_in("title^4", "text"))
    shop.append("rankgate.yml", "policy: [{rule: mean, metric: precision@5, min: 0.9}]\n")
    assert rules_at(gate(shop), "fail") == {"mean"}


def test_a_first_pull_request_that_brings_the_corpus_is_compared_on_it(shop, gate):
    corpus = shop.read("data/products.jsonl")
    shop.git("rm", "--quiet", "rankgate.yml", "data/products.jsonl")
    shop.merge()
    shop.write("rankgate.yml", CONFIG)
    shop.write("data/products.jsonl", corpus)
    shop.git("add", "--all")
    break_search(shop)
    result = gate(shop)
    assert "mean" in rules_at(result, "fail") and result.provenance.rollback.files == ["search/query.json"]


@pytest.mark.parametrize("old_query", [None, {"query": {"match": {"title": "lamp"}}}, {"query": {"no": "{{ query }}"}}])
def test_the_first_pull_request_is_measured_alone_if_the_bases_files_do_not_run(shop, gate, old_query):
    query = shop.read("search/query.json")
    shop.git("rm", "--quiet", "rankgate.yml", "search/query.json")
    if old_query:
        shop.write("search/query.json", old_query)
    shop.merge()
    shop.write("rankgate.yml", CONFIG)
    shop.write("search/query.json", query)
    result = gate(shop)
    assert (result.verdict, result.metrics["ndcg@10"].baseline) == ("pass", None)
    said = [(finding.rule, "search/query.json" in finding.message) for finding in result.findings]
    assert said == ([("no_baseline", True)] if old_query else [])


def test_replacing_the_config_is_no_first_pull_request(shop, gate):
    (shop.path / "rankgate.yml").unlink()
    shop.write("other.yml", CONFIG + LOOSE_POLICY)
    assert "is gone" in message_of(gate(shop, "other.yml"), "baseline_broken")


def test_the_accept_code_follows_the_search_files_and_the_findings(shop, gate):
    break_search(shop)
    code = gate(shop).accept_code
    shop.write("README.md", "Hello\n")
    assert gate(shop).accept_code == code
    shop.write("search/index.json", INDEX | {"settings": {"max_result_window": 500}})
    assert (second := gate(shop).accept_code) != code
    shop.replace("data/queries.csv", "sofa,category,", "sofa,category,true")
    assert gate(shop).accept_code not in (code, second)


def test_a_holdout_counts_and_is_named_nowhere(shop, gate):
    shop.write(
        "data/queries.csv", "query_id,query,holdout\nq1,desk lamp,\nq2,running shoes,\nq3,sofa,\nq4,steel kettle,true\n"
    )
    shop.merge()
    shop.replace("data/queries.csv", "true", "")
    break_search(shop)
    result = gate(shop)
    assert "zero_results" in rules_at(result, "fail")
    assert result.holdout.metrics["ndcg@10"].candidate == 0
    assert not any(secret in result.model_dump_json() for secret in ("kettle", '"q4"', '"p8"'))


def test_judgments_that_match_nothing_are_an_error(shop, gate):
    shop.replace("data/judgments.csv", ",p", ",sku-")
    shop.merge()
    break_search(shop)
    assert_error(gate(shop), "nothing to compare", '"p1"')


def test_a_new_column_cannot_mask_a_changed_parameter(shop, gate):
    shop.replace("rankgate.yml", "search/query.json", "{path: search/query.json, params: {field: title}}")
    shop.write("search/query.json", search_in("{{ field }}"))
    shop.merge()
    shop.replace("rankgate.yml", "field: title", "field: text")
    shop.write(
        "data/queries.csv",
        "query_id,query,field\nq1,desk lamp,title\nq2,running shoes,title\nq3,sofa,title\nq4,steel kettle,title\n",
    )
    assert "mean" in rules_at(gate(shop), "fail")


def test_a_column_of_the_judgments_is_part_of_the_exam(shop, gate):
    shop.write("data/judgments.csv", "query_id,document_id,grade,room\nq1,p1,3,study\n")
    shop.merge()
    shop.replace("data/judgments.csv", "study", "hall")
    assert "other columns of 1 query" in message_of(gate(shop), "exam_changed")


def test_a_removed_rule_does_not_name_a_new_holdout(shop, gate):
    shop.append("rankgate.yml", "policy: [{rule: expect, query: steel kettle, include: p8}]\n")
    shop.merge()
    shop.write("rankgate.yml", CONFIG)
    shop.replace("data/queries.csv", "critical", "holdout")
    assert not any(secret in gate(shop).model_dump_json() for secret in ("kettle", "p8"))
