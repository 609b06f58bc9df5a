"""`neural` queries on ML Commons, through a connector to a loopback embedding endpoint."""

import pytest

from gate.engines.connection import Connection
from gate.model.search import EngineSpec
from gate.runtimes import choose_runtime
from tests.contract.pipeline_config import write_setup
from tests.repository import INDEX, PRODUCTS, QUERIES, json_lines, search_in
from tests.results import assert_error, rankings
from tests.servers.model_endpoint import (
    DIMENSION,
    ML_PLUGINS,
    register_embedding_model,
    run_model_endpoint,
    send_request,
)
from tests.servers.runtime import run_opensearch

ENGINE = EngineSpec("opensearch", "2.19.1")
VECTOR = {
    "type": "knn_vector",
    "dimension": DIMENSION,
    "method": {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"},
}
MAPPINGS = {"properties": INDEX["mappings"]["properties"] | {"vector": VECTOR}}


@pytest.fixture(scope="module")
def engine_url():
    with run_opensearch(ENGINE, ML_PLUGINS) as node:
        Connection(node, ENGINE, "/_cluster/health?wait_for_status=yellow")
        yield node.url()


@pytest.fixture(scope="module")
def endpoint():
    with run_model_endpoint() as server:
        yield server


@pytest.fixture(scope="module")
def model_id(engine_url, endpoint):
    return register_embedding_model(engine_url, endpoint.server_port)


@pytest.fixture
def remote_gate(shop, gate, engine_url, endpoint):
    endpoint.error_statuses.clear()
    shop.replace("rankgate.yml", "3.5.0", ENGINE.version)
    # Only the model knows that a couch is a sofa.
    shop.write("data/queries.csv", QUERIES.replace("sofa", "couch"))
    return lambda **options: gate(shop, runtime=choose_runtime(None, engine_url=engine_url), **options)


def build_query(text="{{ query }}", **options):
    return {"query": {"neural": {"vector": {"query_text": text, "k": 8, **options}}}}


def build_ingest_pipeline(model_id, field="title", **options):
    return {"processors": [{"text_embedding": {"model_id": model_id, "field_map": {field: "vector"}, **options}}]}


def write_neural_config(shop, model_id, has_default_model=False, **embedding_options):
    settings = {"knn": True, "default_pipeline": "embed"}
    setup = {"_ingest/pipeline/embed": build_ingest_pipeline(model_id, **embedding_options)}
    if has_default_model:
        settings["search.default_pipeline"] = "default-model"
        enricher = {"neural_query_enricher": {"default_model_id": model_id}}
        setup["_search/pipeline/default-model"] = {"request_processors": [enricher]}
    write_setup(shop, setup)
    shop.write("search/index.json", {"settings": settings, "mappings": MAPPINGS})
    shop.write("search/query.json", build_query() if has_default_model else build_query(model_id=model_id))


def test_rankings_equal_those_of_the_server(shop, remote_gate, engine_url, model_id):
    write_neural_config(shop, model_id)
    shop.merge()
    result = remote_gate(force=True)
    assert result.verdict == "pass", result.error
    assert rankings(result, "candidate")["q3"][0] == "p6"

    send_request(engine_url, "PUT", "/_ingest/pipeline/live", build_ingest_pipeline(model_id))
    send_request(engine_url, "PUT", "/live", {"settings": {"knn": True}, "mappings": MAPPINGS})
    for product in PRODUCTS:
        send_request(engine_url, "PUT", f"/live/_doc/{product['id']}?pipeline=live", product)
    send_request(engine_url, "POST", "/live/_refresh")
    for query_id, text in {"q1": "desk lamp", "q2": "running shoes", "q3": "couch", "q4": "steel kettle"}.items():
        hits = send_request(engine_url, "POST", "/live/_search", build_query(text, model_id=model_id))["hits"]["hits"]
        assert rankings(result, "candidate")[query_id] == [hit["_id"] for hit in hits]
    assert send_request(engine_url, "GET", "/rankgate-*") == {}


@pytest.mark.parametrize("has_default_model", [False, True])
def test_embedding_another_field_fails_with_its_cause(shop, remote_gate, model_id, has_default_model):
    write_neural_config(shop, model_id, has_default_model)
    shop.merge()
    write_neural_config(shop, model_id, has_default_model, field="text")
    result = remote_gate()
    assert result.verdict == "fail", result.error
    assert rankings(result, "candidate")["q3"][0] == "p7"
    [query] = [query for query in result.queries if query.id == "q3"]
    assert {result.edits[position].file for position in query.cause.edits} == {"search/setup.json"}


def test_document_that_the_model_rejects_is_indexed_as_in_production(shop, remote_gate, endpoint, model_id):
    endpoint.error_statuses["Wool throw"] = 400
    fallback = [{"set": {"field": "title", "value": "unembedded"}}]
    write_neural_config(shop, model_id, on_failure=fallback)
    query = {"bool": {"should": [build_query(model_id=model_id)["query"], {"match": {"title": "unembedded"}}]}}
    shop.write("search/query.json", {"query": query})
    shop.merge()
    assert rankings(remote_gate(force=True), "candidate")["q3"][:2] == ["p7", "p6"]


def test_model_outage_during_ingest_is_an_error(shop, remote_gate, endpoint, model_id):
    endpoint.error_statuses["Wool throw"] = 429
    write_neural_config(shop, model_id, ignore_failure=True)
    shop.merge()
    assert_error(remote_gate(force=True), "line 7", '"text_embedding"', "overloaded or unreachable")


def test_ml_inference_ingest_step_without_model_is_an_error(shop, remote_gate):
    inference = {
        "model_id": "absent",
        "input_map": [{"input": "title"}],
        "ignore_missing": True,
        "ignore_failure": True,
    }
    write_setup(shop, {"_ingest/pipeline/infer": {"processors": [{"ml_inference": inference}]}})
    shop.write("search/index.json", INDEX | {"settings": {"default_pipeline": "infer"}})
    shop.merge()
    assert_error(remote_gate(force=True), '"ml_inference" (model_id "absent")', "did not run")


@pytest.mark.parametrize("ignore_failure", [False, True])
def test_ml_inference_search_step_without_model_is_an_error(shop, remote_gate, ignore_failure):
    """`ignore_missing` does not suppress the failure, even if no hit has the input field."""
    inference = {"model_id": "absent", "input_map": [{"input": "summary"}], "output_map": [{"score": "score"}]}
    step = {"ml_inference": inference | {"ignore_missing": True, "ignore_failure": ignore_failure}}
    shop.write("search/query.json", search_in("title", search_pipeline={"response_processors": [step]}))
    shop.merge()
    assert_error(remote_gate(force=True), "did not run" if ignore_failure else "rejected the search")


def test_corpus_larger_than_one_simulate_request_is_embedded(shop, remote_gate, model_id):
    shop.append("data/products.jsonl", json_lines({"id": f"x{number}", "title": "plain item"} for number in range(100)))
    write_neural_config(shop, model_id, ignore_failure=True)
    shop.write("search/query.json", build_query(model_id=model_id, k=200))
    shop.merge()
    assert rankings(remote_gate(force=True), "candidate")["q3"][0] == "p6"
