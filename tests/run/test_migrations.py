"""Pull requests that change the corpus's fields together with the search config."""

from gate.explain.migrated_fields import MigratedFields
from gate.run.plan import plan_change
from tests.repository import PRODUCTS, change_in, json_lines, search_in

IRRELEVANT_IDS = ("p2", "p5")


def write_corpus(shop, scale, removed_ids=()):
    products = (product | {"price": scale * (900 if product["id"] in IRRELEVANT_IDS else 40)} for product in PRODUCTS)
    shop.write("data/products.jsonl", json_lines(product for product in products if product["id"] not in removed_ids))


def write_query(shop, scale, fields=("title^3", "text")):
    boost = {"range": {"price": {"lte": 100 * scale, "boost": 0.5}}}
    shop.write("search/query.json", {"query": {"bool": {"must": search_in(*fields)["query"], "should": boost}}})


def commit_dollar_prices(shop):
    write_corpus(shop, 1)
    write_query(shop, 1)
    shop.merge()


def test_rescaled_field_passes_with_a_removed_document(shop, gate):
    commit_dollar_prices(shop)
    write_corpus(shop, 100, removed_ids=["p2"])
    write_query(shop, 100)
    result = gate(shop)
    assert result.verdict == "pass"
    assert "corpus_not_compared" not in {finding.rule for finding in result.findings}


def test_new_field_does_not_hide_a_loss_on_removed_documents(shop, gate):
    shop.append("rankgate.yml", "policy: [{rule: per_query, max_drop: 0.2}]\n")
    shop.merge()
    shop.write("search/query.json", search_in("title", "text^9", "brand"))
    products = (product | {"brand": "acme"} for product in PRODUCTS if product["id"] not in IRRELEVANT_IDS)
    shop.write("data/products.jsonl", json_lines(products))
    failures = [finding for finding in gate(shop).findings if finding.level == "fail"]
    assert ("per_query", "q2", "base") in {(finding.rule, finding.query, finding.corpus) for finding in failures}


def test_fix_search_rejects_versions_that_mix_units(shop):
    commit_dollar_prices(shop)

    def build_change(corpus_scale, query_scale, fields):
        write_corpus(shop, corpus_scale)
        write_query(shop, query_scale, fields)
        return change_in(shop)

    migrated_fields = MigratedFields(build_change(100, 100, ["text"]))
    assert migrated_fields.is_consistent(plan_change(change_in(shop)).own)
    for corpus_scale, query_scale in [(100, 100), (1, 1), (100, 1), (1, 100), (100, 50)]:
        version = plan_change(build_change(corpus_scale, query_scale, ["title^3", "text"])).own
        assert migrated_fields.is_consistent(version) == (corpus_scale == query_scale)
