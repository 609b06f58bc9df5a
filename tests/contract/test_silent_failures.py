"""Steps whose failures the engine suppresses, on OpenSearch with neural-search and no model."""

import pytest

from gate.engines import kind_of
from gate.model.search import EngineSpec
from gate.runtimes import choose_runtime
from gate.system.progress import Progress
from tests.contract.pipeline_config import write_ingest_pipelines, write_setup
from tests.repository import INDEX, PRODUCTS, json_lines, search_in
from tests.results import assert_error, rankings
from tests.servers.model_endpoint import send_request

ENGINE = EngineSpec("opensearch", "2.19.1")
RERANK_CONTEXT = {"rerank": {"query_context": {"query_text": "{{ query }}"}}}
EMBEDDING = {"model_id": "production-only", "field_map": {"title": "vector"}}
FALLBACK = [{"set": {"field": "status", "value": "failed"}}]


@pytest.fixture(autouse=True)
def use_plugin_version(shop):
    shop.replace("rankgate.yml", "3.5.0", ENGINE.version)


@pytest.fixture
def engine_url(shared_runtime):
    with shared_runtime(ENGINE, Progress()) as node:
        kind_of(ENGINE).connect(node, ENGINE)
        yield node.url()


def build_model_reranker(document_field):
    options = {"ml_opensearch": {"model_id": "production-only"}, "context": {"document_fields": [document_field]}}
    return {"response_processors": [{"rerank": options | {"ignore_failure": True}}]}


def build_field_reranker(field):
    return {"rerank": {"by_field": {"target_field": field}, "ignore_failure": True}}


@pytest.mark.parametrize("location", ["named", "inline", "default"])
def test_change_to_reranker_without_model_is_an_error(shop, gate, location):
    def write_config(pipeline):
        reference = {"named": {"search_pipeline": "rerank"}, "inline": {"search_pipeline": pipeline}, "default": {}}
        shop.write("search/query.json", search_in("title^3", "text", ext=RERANK_CONTEXT, **reference[location]))
        if location != "inline":
            write_setup(shop, {"_search/pipeline/rerank": pipeline})
        if location == "default":
            shop.write("search/index.json", INDEX | {"settings": {"search.default_pipeline": "rerank"}})

    write_config(build_model_reranker("title"))
    shop.merge()
    write_config(build_model_reranker("text"))
    assert_error(gate(shop), '"rerank" (model_id "production-only"), did not run', "engine URL")


def test_reranker_stored_on_remote_cluster_is_checked_and_left_unchanged(shop, gate, engine_url):
    path, pipeline = "/_search/pipeline/stored-reranker", build_model_reranker("title")
    send_request(engine_url, "PUT", path, pipeline)
    shop.write("search/query.json", search_in("title", ext=RERANK_CONTEXT, search_pipeline="stored-reranker"))
    shop.merge()
    result = gate(shop, runtime=choose_runtime(None, engine_url=engine_url), force=True)
    assert send_request(engine_url, "GET", path) == {"stored-reranker": pipeline}
    send_request(engine_url, "DELETE", path)
    assert_error(result, '"rerank" (model_id "production-only"), did not run')


def test_query_without_hits_does_not_count_as_a_reranker_run(shop, gate):
    shop.append("data/queries.csv", "q5,xylophone,category,\n")
    shop.write(
        "search/query.json", search_in("title", ext=RERANK_CONTEXT, search_pipeline=build_model_reranker("text"))
    )
    shop.merge()
    assert_error(gate(shop, force=True), "did not run")


def test_reranker_that_succeeds_only_in_the_last_batch_has_run(shop, gate, monkeypatch):
    monkeypatch.setattr("gate.searcher.searcher._SEARCHES_IN_BATCH", 1)
    monkeypatch.setattr("gate.searcher.searcher._BATCHES_AT_ONCE", 1)
    shop.write("data/products.jsonl", json_lines([*PRODUCTS[:-1], PRODUCTS[-1] | {"popularity": 1}]))
    pipeline = {"response_processors": [build_field_reranker("popularity")]}
    shop.write("search/query.json", search_in("title^3", "text", search_pipeline=pipeline))
    shop.merge()
    assert gate(shop, force=True).verdict == "pass"


def test_step_that_needs_only_the_request_may_fail_as_in_production(shop, gate):
    pipeline = {"response_processors": [{"truncate_hits": {"ignore_failure": True}}]}
    shop.write("search/query.json", search_in("title^3", "text", search_pipeline=pipeline))
    assert gate(shop).verdict == "pass"


@pytest.mark.parametrize("batch_size", [1, 200])
def test_reranker_that_fails_on_some_queries_ranks_as_in_production(shop, gate, monkeypatch, batch_size):
    monkeypatch.setattr("gate.searcher.searcher._SEARCHES_IN_BATCH", batch_size)
    # The first query finds p1, which has no popularity.
    products = [PRODUCTS[0], *(product | {"popularity": number} for number, product in enumerate(PRODUCTS[1:], 1))]
    shop.write("data/products.jsonl", json_lines(products))
    shop.merge()
    pipeline = {"response_processors": [build_field_reranker("popularity")]}
    shop.write("search/query.json", search_in("title^3", "text", search_pipeline=pipeline))
    result = gate(shop)
    baseline, candidate = rankings(result, "baseline"), rankings(result, "candidate")
    assert candidate["q1"] == baseline["q1"]
    assert (baseline["q3"], candidate["q3"]) == (["p6", "p7"], ["p7", "p6"])


def test_error_names_the_failing_step_among_several(shop, gate):
    shop.write("data/products.jsonl", json_lines(product | {"popularity": 1} for product in PRODUCTS))
    pipeline = {"response_processors": [build_field_reranker("popularity"), build_field_reranker("margin")]}
    shop.write("search/query.json", search_in("title", search_pipeline=pipeline))
    shop.merge()
    assert_error(gate(shop, force=True), "step 2 of", 'target_field "margin"')


def test_failure_of_step_that_cannot_affect_ranking_is_ignored(shop, gate):
    shop.merge()
    rename = {"rename_field": {"field": "absent", "target_field": "other", "ignore_failure": True}}
    shop.write("search/query.json", search_in("title^3", "text", search_pipeline={"response_processors": [rename]}))
    assert gate(shop).verdict == "pass"


def test_invalid_request_is_not_blamed_on_tolerant_step(shop, gate):
    shop.merge()
    pipeline = {"response_processors": [build_field_reranker("popularity")]}
    shop.write("search/query.json", search_in("title", sort=["absent"], search_pipeline=pipeline))
    assert_error(gate(shop), "rejected the search", "absent")


TOLERANT_INGEST_PIPELINES = {
    "ignore_failure": {"main": {"processors": [{"text_embedding": EMBEDDING | {"ignore_failure": True}}]}},
    "step_handler": {"main": {"processors": [{"text_embedding": EMBEDDING | {"on_failure": FALLBACK}}]}},
    "pipeline_handler": {"main": {"processors": [{"text_embedding": EMBEDDING}], "on_failure": FALLBACK}},
    "tolerant_caller": {
        "inner": {"processors": [{"text_embedding": EMBEDDING}]},
        "outer": {"processors": [{"pipeline": {"name": "inner"}}]},
        "main": {"processors": [{"pipeline": {"name": "outer", "ignore_failure": True}}]},
    },
    "foreach": {
        "main": {
            "processors": [
                {"set": {"field": "parts", "value": ["a"]}},
                {"foreach": {"field": "parts", "processor": {"text_embedding": EMBEDDING | {"ignore_failure": True}}}},
            ]
        }
    },
}


@pytest.mark.parametrize("form", TOLERANT_INGEST_PIPELINES)
def test_ingest_step_without_model_is_an_error(shop, gate, form):
    # The step succeeds on this document without calling its model.
    shop.append("data/products.jsonl", json_lines([{"id": "p9", "text": "No title"}]))
    write_ingest_pipelines(shop, **TOLERANT_INGEST_PIPELINES[form])
    shop.merge()
    assert_error(gate(shop, force=True), '"text_embedding" (model_id "production-only")', "did not run", "line 1")


def test_ingest_pipeline_stored_on_remote_cluster_is_checked_and_left_unchanged(shop, gate, engine_url):
    path = "/_ingest/pipeline/stored-embedder"
    send_request(engine_url, "PUT", path, TOLERANT_INGEST_PIPELINES["ignore_failure"]["main"])
    pipelines_before = send_request(engine_url, "GET", "/_ingest/pipeline")
    shop.write("search/index.json", INDEX | {"settings": {"default_pipeline": "stored-embedder"}})
    shop.merge()
    result = gate(shop, runtime=choose_runtime(None, engine_url=engine_url), force=True)
    assert send_request(engine_url, "GET", "/_ingest/pipeline") == pipelines_before
    send_request(engine_url, "DELETE", path)
    assert_error(result, 'of the ingest pipeline "stored-embedder" did not run')


def test_missing_sub_pipeline_is_an_error(shop, gate):
    write_ingest_pipelines(shop, main={"processors": [{"pipeline": {"name": "enrich", "ignore_failure": True}}]})
    shop.merge()
    assert_error(gate(shop, force=True), '"pipeline" (name "enrich")', "did not run")


def test_ingest_steps_that_fail_because_of_documents_keep_working(shop, gate):
    shop.write("data/products.jsonl", json_lines(p | {"size": "3" if p["id"] == "p8" else "big"} for p in PRODUCTS))
    shop.merge()
    processors = [
        {"convert": {"field": "size", "type": "integer", "target_field": "count", "ignore_failure": True}},
        {"remove": {"field": "obsolete", "ignore_failure": True}},
        {"text_embedding": EMBEDDING | {"if": "ctx.id == 'absent'", "ignore_failure": True}},
        {"set": {"field": "title", "value": "sofa", "if": "ctx.count == 3"}},
    ]
    write_ingest_pipelines(shop, main={"processors": processors})
    assert rankings(gate(shop), "candidate")["q3"] == ["p8", "p6", "p7"]


def test_ubi_extension_is_not_sent(shop, gate):
    """This node has no UBI plugin, so it rejects any request that has the extension."""
    shop.merge()
    shop.write("search/query.json", search_in("text", ext={"ubi": {"user_query": "{{ query }}"}}))
    assert rankings(gate(shop), "candidate")["q3"] == ["p7"]


def test_hybrid_query_with_fusion_reaches_the_engine_without_a_pipeline(shop, gate):
    """`fusion` needs OpenSearch 3.10, so the expected outcome here is the engine's own rejection."""
    shop.merge()
    shop.write("search/query.json", {"query": {"hybrid": {"queries": [search_in("title")["query"]], "fusion": {}}}})
    assert_error(gate(shop), "rejected the search", "not supported by [hybrid]")
