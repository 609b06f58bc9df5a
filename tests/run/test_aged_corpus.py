"""An edit to a clause that reads the clock, on a corpus whose dates end long before today."""

import pytest

from tests.repository import CONFIG, PRODUCTS, json_lines
from tests.results import message_of, rules_at

NEW_PRODUCTS = ("p2", "p5", "p7")  # accessories that outrank the best product under a freshness boost


def write_query(shop, freshness_boost, title_boost=3, start="now-7d"):
    match = {"multi_match": {"query": "{{ query }}", "fields": [f"title^{title_boost}", "text"]}}
    freshness = {"range": {"added": {"gte": start, "boost": freshness_boost}}}
    shop.write("search/query.json", {"query": {"bool": {"must": match, "should": freshness}}})


@pytest.fixture
def aged_shop(shop):
    dates = ({"added": "2024-03-01" if product["id"] in NEW_PRODUCTS else "2023-01-01"} for product in PRODUCTS)
    shop.write("data/products.jsonl", json_lines(product | date for product, date in zip(PRODUCTS, dates, strict=True)))
    write_query(shop, 0.01)
    shop.merge()
    return shop


@pytest.mark.parametrize("start", ["now-7d", "{{ now }}||-7d"])
def test_a_freshness_boost_fails_with_the_now_to_set(aged_shop, gate, start):
    write_query(aged_shop, 100, start=start)
    result = gate(aged_shop)
    assert rules_at(result, "fail") == {"unmeasured_change"}
    assert '"now: 2024-03-02"' in message_of(result, "unmeasured_change")


def test_a_pull_request_can_set_only_the_now_that_fits_the_corpus(aged_shop, gate):
    write_query(aged_shop, 100)
    for now in ("2020-01-01", "2025-01-01"):
        aged_shop.write("rankgate.yml", f"{CONFIG}now: {now}\n")
        assert "unmeasured_change" in rules_at(gate(aged_shop), "fail")
    aged_shop.write("rankgate.yml", f"{CONFIG}now: 2024-03-02\n")
    failures = rules_at(gate(aged_shop), "fail")
    assert "mean" in failures and "unmeasured_change" not in failures


def test_a_now_beside_edited_judgments_is_not_trusted(aged_shop, gate):
    write_query(aged_shop, 100)
    aged_shop.write("rankgate.yml", f"{CONFIG}now: 2024-03-02\npolicy: [{{rule: zero_results}}]\n")
    assert rules_at(gate(aged_shop), "fail") == {"unmeasured_change"}


def test_the_now_of_the_base_is_trusted(aged_shop, gate):
    aged_shop.append("rankgate.yml", "now: 2025-01-01\n")
    aged_shop.merge()
    write_query(aged_shop, 100)
    assert gate(aged_shop).verdict == "pass"


@pytest.mark.parametrize("edit", [{"freshness_boost": 0.01, "title_boost": 4}, {"freshness_boost": 0.02}])
def test_an_edit_whose_effect_does_not_depend_on_now_passes(aged_shop, gate, edit):
    write_query(aged_shop, **edit)
    assert gate(aged_shop).verdict == "pass"
