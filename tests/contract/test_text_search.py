"""Rankings, verdicts and errors of a text search, on every engine."""

import random
import re
import shutil

import pytest

from gate.cli.demo import EXAMPLES
from tests.contract.engines import (
    ELASTICSEARCH,
    ELASTICSEARCH_8,
    ELASTICSEARCH_9,
    OPENSEARCH,
    OPENSEARCH_2,
    OPENSEARCH_3,
    SOLR,
    SOLR_9,
    SOLR_10,
    WITH_MODULES,
    configure_engine,
    format_engine_id,
    parametrize_engines,
)
from tests.repository import PRODUCTS, json_lines, search_in
from tests.results import assert_error, message_of, rankings, rules_at


def get_sofa_rankings(result):
    return rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]


def write_query_fields(repo, engine, *fields):
    request = {"q": "{{ query }}", "qf": " ".join(fields)} if engine.kind == "solr" else search_in(*fields)
    repo.write("search/query.json", request)


def test_harmless_boost_change_passes(engine_shop, engine, gate):
    write_query_fields(engine_shop, engine, "title^4", "text")
    result = gate(engine_shop)
    assert (result.verdict, result.exit_code) == ("pass", 0)
    assert get_sofa_rankings(result) == (["p6", "p7"], ["p6", "p7"])
    assert engine.version in result.provenance.candidate_engine


def test_removed_field_fails_with_its_cause(engine_shop, engine, gate):
    write_query_fields(engine_shop, engine, "text")
    result = gate(engine_shop)
    assert {"mean", "critical"} <= rules_at(result, "fail")
    assert get_sofa_rankings(result) == (["p6", "p7"], ["p7"])
    [cause] = [query.cause for query in result.queries if query.id == "q3"]
    assert cause.kind == "matching" and 'It had matched in "title"' in cause.sentence
    assert [result.edits[index].file for index in cause.edits] == ["search/query.json"]


@parametrize_engines(OPENSEARCH)
def test_failed_explain_request_loses_only_its_own_cause(engine_shop, gate):
    # `_explain` skips the pipeline's filter, so it runs the script on p4, which has no `stock`, and fails.
    in_stock = [product if product["id"] == "p4" else product | {"stock": 1} for product in PRODUCTS]
    engine_shop.write("data/products.jsonl", json_lines(in_stock))
    engine_shop.append("rankgate.yml", "fix: {seconds: 0}\n")
    engine_shop.replace("data/judgments.csv", "q2,p5,0", "q2,p5,0\nq2,p8,0")
    engine_shop.replace("data/queries.csv", "running shoes", "running shoes mud")
    engine_shop.merge()
    pipeline = {"request_processors": [{"filter_query": {"query": {"exists": {"field": "stock"}}}}]}
    script_score = search_in("text") | {"script": {"source": "_score * doc['stock'].value"}}
    engine_shop.write("search/query.json", {"query": {"script_score": script_score}, "search_pipeline": pipeline})
    result = gate(engine_shop)
    assert result.verdict == "fail"
    assert {query.id for query in result.worst_queries if query.cause is None} == {"q2"}
    assert {"q3", "q4"} <= {query.id for query in result.queries if query.cause}
    assert "running shoes mud" in message_of(result, "explain")


@parametrize_engines(WITH_MODULES)
def test_each_revision_has_its_own_synonyms_file(engine_shop, gate):
    engine_shop.write("search/conf/synonyms.txt", "sofa => kettle\n")
    result = gate(engine_shop)
    baseline_ids, candidate_ids = get_sofa_rankings(result)
    assert baseline_ids == ["p6", "p7"] and "p8" in candidate_ids
    assert result.provenance.changed_files == ["search/conf/synonyms.txt"]


@parametrize_engines(ELASTICSEARCH)
def test_each_revision_has_its_own_stopwords_file(engine_shop, gate):
    analyzer = {"type": "standard", "stopwords_path": "conf/stopwords.txt"}
    engine_shop.write("search/index.json", {"settings": {"analysis": {"analyzer": {"default": analyzer}}}})
    engine_shop.write("search/conf/stopwords.txt", "the\n")
    engine_shop.merge()
    engine_shop.write("search/conf/stopwords.txt", "sofa\n")
    assert get_sofa_rankings(gate(engine_shop)) == (["p6", "p7"], [])


def test_unrelated_change_starts_no_engine(engine_shop, dry_gate):
    engine_shop.write("README.md", "Hello\n")
    assert dry_gate(engine_shop).verdict == "pass"


def test_existing_index_without_engine_url_is_rejected_before_engine_starts(engine_shop, dry_gate):
    config = engine_shop.read("rankgate.yml")
    engine_shop.write("rankgate.yml", re.sub(r"(?m)^index: .*", "index: {existing: products}", config))
    engine_shop.merge()
    assert_error(dry_gate(engine_shop, force=True), '"products", which needs an engine URL', "--engine-url")


def test_equal_scores_rank_in_corpus_order(engine_shop, gate):
    ids = [f"tied-{number}" for number in random.Random(1).sample(range(12_000), 12_000)]
    documents = [{"id": name, "title": "tied" if row % 1200 == 0 else "other"} for row, name in enumerate(ids)]
    engine_shop.write("data/products.jsonl", json_lines(PRODUCTS + documents))
    engine_shop.append("data/queries.csv", "q5,tied\n")
    engine_shop.merge()
    assert rankings(gate(engine_shop, force=True), "candidate")["q5"] == ids[::1200]


def test_rejected_document_is_named_in_error(engine_shop, gate):
    engine_shop.append("data/products.jsonl", '{"id": "p9", "title": {"odd": 1}}\n{"id": "p10"}\n')
    assert_error(gate(engine_shop), 'data/products.jsonl, line 9 (id "p9")')


def test_query_text_is_not_parsed_as_syntax(engine_shop, gate):
    engine_shop.replace("data/queries.csv", "sofa", "{!lucene df=text} sofa")
    engine_shop.merge()
    assert rankings(gate(engine_shop, force=True), "candidate")["q3"][0] == "p6"


@parametrize_engines(SOLR)
def test_change_to_handler_defaults_is_measured(engine_shop, gate):
    engine_shop.replace("search/conf/solrconfig.xml", "title^3 text", "text")
    assert get_sofa_rankings(gate(engine_shop)) == (["p6", "p7"], ["p7"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ELASTICSEARCH_8, ELASTICSEARCH_9),
        (OPENSEARCH_2, OPENSEARCH_3),
        (SOLR_9, SOLR_10),
        (SOLR_9, OPENSEARCH_3),
        (ELASTICSEARCH_8, OPENSEARCH_3),
    ],
    ids=format_engine_id,
)
def test_upgrade_or_migration_runs_on_both_engines(shop, gate, old, new):
    configure_engine(shop, old)
    shop.merge()
    configure_engine(shop, new)
    result = gate(shop)
    assert (result.verdict, get_sofa_rankings(result)) == ("pass", (["p6", "p7"], ["p6", "p7"]))
    # These are the versions that the servers report.
    assert old.version in result.provenance.baseline_engine and new.version in result.provenance.candidate_engine


def test_solr_example_fails_on_changed_ltr_weight(shop, gate):
    shutil.copytree(EXAMPLES, shop.path / "examples")
    shop.merge()
    shop.replace("examples/shop-solr/ltr/model.json", '"popularity": 1.0', '"popularity": 30.0')
    result = gate(shop, "examples/shop-solr/rankgate.yml")
    assert "mean" in rules_at(result, "fail") and result.metrics["ndcg@10"].baseline > 0.75
