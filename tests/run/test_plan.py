"""Which searches a verdict needs."""

import json
from pathlib import Path

from gate.repo.git import Repository
from gate.report.headline import headline
from gate.run.plan import Purpose, plan_change
from gate.sides.reading import read_change
from tests.repository import PRODUCTS, QUERIES, TEXT, break_search, json_lines, search_in
from tests.results import message_of, rules_at

TEXTS = {"q1": "desk lamp", "q2": "running shoes", "q3": "sofa", "q4": "steel kettle"}


def plans_of(shop):
    repository = Repository(shop.path)
    return plan_change(read_change(repository, Path("rankgate.yml"), repository.merge_base("main")))


def commit_requests(shop, texts, *, keyed):
    bodies = {name: {"query": {"match": {"title": text}}} for name, text in texts.items()}
    lines = [{"query_id": name, "request": body} for name, body in bodies.items()] if keyed else bodies.values()
    shop.write("new.jsonl", json_lines(lines))
    if "requests" not in shop.read("rankgate.yml"):
        shop.replace("rankgate.yml", "search/query.json", "{requests: {baseline: base.jsonl, candidate: new.jsonl}}")
        shop.merge()


def test_requests_without_ids_follow_their_own_sides_queries(shop):
    commit_requests(shop, TEXTS, keyed=False)
    header, *rows = QUERIES.splitlines(keepends=True)
    shop.write("data/queries.csv", "".join([header, *reversed(rows)]))
    plans = plans_of(shop)
    assert not plans.sides_are_equal
    assert b"desk lamp" in plans.own.baseline.searches["q1"].request
    commit_requests(shop, dict(reversed(TEXTS.items())), keyed=False)
    assert plans_of(shop).sides_are_equal


def test_adding_a_judged_query_to_committed_requests_passes(shop, gate):
    commit_requests(shop, TEXTS, keyed=True)
    commit_requests(shop, TEXTS | {"q5": "throw"}, keyed=True)
    shop.append("data/queries.csv", "q5,throw,category,\n")
    shop.append("data/judgments.csv", "q5,p7,3\n")
    result = gate(shop)
    assert (result.verdict, len(result.queries)) == ("pass", 5) and "1 new query" in message_of(result, "new_queries")


def test_a_pull_request_cannot_commit_its_own_baseline_requests(shop):
    shop.replace("rankgate.yml", "search/query.json", "{requests: {baseline: base.jsonl, candidate: new.jsonl}}")
    shop.merge()
    commit_requests(shop, TEXTS, keyed=True)
    shop.write("base.jsonl", shop.read("new.jsonl"))
    shop.commit()
    assert "supply its own baseline" in plans_of(shop).own.baseline.reason


def test_a_template_that_crashes_on_a_removed_query_is_the_pull_requests_fault(shop, gate):
    shop.replace("rankgate.yml", "search/query.json", "search/query.j2")
    shop.write("search/query.j2", shop.read("search/query.json"))
    shop.merge()
    shop.append("search/query.j2", '{{ 1 / 0 if query_id == "q3" }}')
    shop.replace("data/queries.csv", "q3,sofa,category,\n", "")
    shop.replace("data/judgments.csv", "q3,p6,3\nq3,p7,1\n", "")
    result = gate(shop)
    assert rules_at(result, "fail") == {"unmeasured_change"}
    assert "division by zero" in message_of(result, "unmeasured_change")


def test_an_edit_to_what_a_second_engines_template_includes_is_not_unrelated(shop):
    shop.write("other/query.j2", '{% include "part.j2" %}')
    shop.write("other/part.j2", search_in("title"))
    rule = {"rule": "parity", "engine": {"kind": "opensearch", "version": "2.19.1"}, "query": "other/query.j2"}
    shop.append("rankgate.yml", f"policy: [{json.dumps(rule)}]\n")
    shop.merge()
    assert plans_of(shop).sides_are_equal
    shop.write("other/part.j2", search_in("text"))
    assert not plans_of(shop).sides_are_equal


def test_the_base_corpus_is_planned_only_when_corpus_and_config_both_change(shop):
    shop.write("data/products.jsonl", json_lines(PRODUCTS[:-1]))
    assert plans_of(shop).others == ()
    break_search(shop)
    assert [plan.purpose for plan in plans_of(shop).others] == [Purpose.BASE_CORPUS]


def test_pruning_the_corpus_does_not_hide_a_harmful_query(shop, gate):
    shop.write("search/query.json", search_in("title", "text^9"))
    easy = (item | {"text": item["title"]} if item["id"] != "p7" else item for item in PRODUCTS)
    shop.write("data/products.jsonl", json_lines(item for item in easy if item["id"] not in ("p2", "p5")))
    result = gate(shop)
    assert "On the base's corpus: Mean" in message_of(result, "mean")
    assert headline(result) == "It fails on the base branch's corpus"


def test_a_field_that_is_renamed_in_corpus_and_config_together_passes(shop, gate):
    for name in ("data/products.jsonl", "search/index.json", "search/query.json"):
        shop.replace(name, '"title', '"name')
    result = gate(shop)
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"corpus_changed", "untested_change"})


def test_a_renamed_field_that_is_searched_through_a_copy_is_not_graded_on_the_old_corpus(shop, gate):
    fields = {"title": TEXT | {"copy_to": "all"}, "text": TEXT | {"copy_to": "all"}, "all": TEXT}
    shop.write("search/index.json", {"mappings": {"properties": fields}})
    shop.write("search/query.json", search_in("all"))
    shop.merge()
    for name in ("data/products.jsonl", "search/index.json"):
        shop.replace(name, '"title', '"name')
    result = gate(shop)
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"corpus_changed", "untested_change"})


def test_searching_a_field_that_the_corpus_lacks_is_not_measured(shop, gate):
    shop.replace("search/index.json", '"properties": {', '"properties": {"tags": {"type": "text"},')
    shop.merge()
    shop.write("search/query.json", search_in("title^3", "text", "tags"))
    assert '"tags"' in message_of(gate(shop), "unmeasured_change")


def test_an_edit_to_the_params_beside_a_search_template_is_not_unrelated(shop):
    source = '{"query": {"match": {"{{field}}": "{{query}}"}}}'
    shop.replace("rankgate.yml", "search/query.json", "search/query.mustache")
    shop.write("search/query.mustache", {"source": source, "params": {"field": "title", "query": "an example"}})
    shop.merge()
    shop.replace("search/query.mustache", '"title"', '"text"')
    plans = plans_of(shop)
    assert not plans.sides_are_equal
    assert json.loads(plans.own.candidate.searches["q3"].request)["params"] == {"field": "text", "query": "sofa"}


def test_under_a_dynamic_mapping_adding_or_removing_an_unknown_field_is_not_measured(shop, gate):
    shop.write("search/query.json", search_in("title^3", "text", "reviews^100"))
    assert '"reviews"' in message_of(gate(shop), "unmeasured_change")
    shop.merge()
    shop.write("search/query.json", search_in("title^3", "text"))
    assert '"reviews"' in message_of(gate(shop), "unmeasured_change")
