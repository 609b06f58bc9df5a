"""OpenSearch's `hybrid` query and search pipelines, with the neural-search plugin."""

import pytest

from gate.runtimes import choose_runtime
from tests.contract.datasets import (
    DENSE_GRAPH,
    NEIGHBOUR_COUNT,
    SPARSE_GRAPH,
    build_knn_request,
    compute_recall,
    find_nearest_ids,
    generate_documents,
    generate_queries,
    initialise_from_cluster,
    search_rankings,
    write_dataset,
    write_vector_index,
)
from tests.contract.engines import WITH_HYBRID_QUERY, parametrize_engines
from tests.repository import json_lines
from tests.results import message_of, rankings, rules_at

pytestmark = parametrize_engines(WITH_HYBRID_QUERY)

QUERIES = generate_queries(12)
DOCUMENTS = [
    document | {"popularity": (row * 37 % 300) + 1.0}
    for row, document in enumerate(generate_documents(300, with_vectors=True))
]
NEAREST_IDS = find_nearest_ids(DOCUMENTS, QUERIES)
TEXT_QUERY = {"match": {"text": "{{ query }}"}}
RANK_FUSION = {"phase_results_processors": [{"score-ranker-processor": {"combination": {"technique": "rrf"}}}]}
RERANKER = {"rerank": {"by_field": {"target_field": "popularity"}}}


def build_normalisation_pipeline(text_weight, vector_weight):
    combination = {"technique": "arithmetic_mean", "parameters": {"weights": [text_weight, vector_weight]}}
    processor = {"normalization": {"technique": "min_max"}, "combination": combination}
    return {"phase_results_processors": [{"normalization-processor": processor}]}


def write_pipeline(repo, pipeline):
    repo.write("search/setup.json", [{"method": "PUT", "path": "_search/pipeline/hybrid", "body": pipeline}])


def write_hybrid_request(repo, engine, ef_search):
    knn_query = build_knn_request(engine)["query"]
    knn_query["knn"]["vector"]["method_parameters"] = {"ef_search": ef_search}
    repo.write("search/query.json", {"query": {"hybrid": {"queries": [TEXT_QUERY, knn_query]}}})


@pytest.fixture
def hybrid_shop(engine_shop, engine):
    """The nearest neighbours are the relevant documents, and the vector search is exhaustive."""
    write_vector_index(engine_shop, engine, DENSE_GRAPH)
    set_default_pipeline(engine_shop)
    write_hybrid_request(engine_shop, engine, ef_search=len(DOCUMENTS))
    write_pipeline(engine_shop, build_normalisation_pipeline(0.1, 0.9))
    write_dataset(engine_shop, DOCUMENTS, QUERIES, NEAREST_IDS)
    engine_shop.append("rankgate.yml", "setup: search/setup.json\n")
    engine_shop.merge()
    return engine_shop


def set_default_pipeline(repo):
    repo.replace("search/index.json", '"knn": true', '"knn": true, "search.default_pipeline": "hybrid"')


@pytest.fixture
def search_with_pipeline(hybrid_shop, reference_cluster):
    """A function that stores a pipeline on the server, and returns the server's own rankings through it."""
    path = "/_search/pipeline/hybrid"
    reference_cluster.send_request("PUT", path, json=RANK_FUSION)
    reference_cluster.create_index(hybrid_shop, DOCUMENTS)

    def search(pipeline):
        reference_cluster.send_request("PUT", path, json=pipeline)
        return search_rankings(reference_cluster, hybrid_shop, QUERIES)

    yield search
    reference_cluster.send_request("DELETE", path)


@pytest.mark.parametrize(
    "pipeline",
    [
        build_normalisation_pipeline(0.9, 0.1),
        RANK_FUSION,
        build_normalisation_pipeline(0.1, 0.9) | {"response_processors": [RERANKER]},
    ],
    ids=["weights", "rank_fusion", "reranker"],
)
def test_worse_pipeline_fails_with_the_servers_own_rankings(hybrid_shop, search_with_pipeline, gate, pipeline):
    write_pipeline(hybrid_shop, pipeline)
    result = gate(hybrid_shop)
    assert rankings(result, "baseline") == search_with_pipeline(build_normalisation_pipeline(0.1, 0.9))
    assert rankings(result, "candidate") == search_with_pipeline(pipeline)
    assert "mean" in rules_at(result, "fail")


def test_better_weights_pass_and_leave_the_users_pipeline_unchanged(
    hybrid_shop, search_with_pipeline, reference_cluster, gate
):
    previous_state = reference_cluster.get_state()
    pipeline = build_normalisation_pipeline(0.01, 0.99)
    write_pipeline(hybrid_shop, pipeline)
    result = gate(hybrid_shop, runtime=choose_runtime(None, engine_url=reference_cluster.url))
    assert reference_cluster.get_state() == previous_state
    assert (result.verdict, rankings(result, "candidate")) == ("pass", search_with_pipeline(pipeline))


def test_init_from_copies_the_default_pipeline(hybrid_shop, search_with_pipeline, reference_cluster, gate, monkeypatch):
    pipeline = build_normalisation_pipeline(0.0, 1.0)
    expected_rankings = search_with_pipeline(pipeline)
    repo, _ = initialise_from_cluster(reference_cluster, hybrid_shop, monkeypatch, len(DOCUMENTS))
    actual_rankings = rankings(gate(repo, force=True), "candidate")
    # The last neighbour is normalised to nearly 0, where it can tie with the text query's hits.
    assert {name: ids[:9] for name, ids in actual_rankings.items()} == {
        name: ids[:9] for name, ids in expected_rankings.items()
    }


def test_recall_of_vector_clause_equals_numpys(hybrid_shop, engine, gate):
    write_hybrid_request(hybrid_shop, engine, ef_search=NEIGHBOUR_COUNT)
    hybrid_shop.merge()
    write_vector_index(hybrid_shop, engine, SPARSE_GRAPH)
    set_default_pipeline(hybrid_shop)
    result = gate(hybrid_shop)
    assert "mean" in rules_at(result, "fail")
    assert "missed_neighbour" in {query.cause.kind for query in result.queries if query.cause}
    [recall] = result.vector_recall

    # The same documents in the same order give the same graph, so the clause alone shows what it found.
    hybrid_shop.write("search/query.json", build_knn_request(engine))
    vector_rankings = rankings(gate(hybrid_shop), "candidate")
    assert recall.candidate.recall == pytest.approx(compute_recall(vector_rankings, NEAREST_IDS))
    assert recall.candidate.recall < recall.baseline.recall


def test_hybrid_query_on_several_shards_is_normalised_and_warns_once(hybrid_shop, gate):
    hybrid_shop.replace("rankgate.yml", "engine: {", "engine: {shards: 2, ")
    write_pipeline(hybrid_shop, build_normalisation_pipeline(0.0, 1.0))
    hybrid_shop.merge()
    result = gate(hybrid_shop, force=True)
    assert rankings(result, "candidate") == NEAREST_IDS
    assert len([finding for finding in result.findings if "hybrid" in finding.message]) == 1


@pytest.mark.parametrize("named_in", ["index", "request", "inline"])
def test_rerank_rule_removes_only_the_pipelines_reranker(engine_shop, gate, named_in):
    # Only with the filter kept and the reranker removed does the first pass put the relevant document second.
    documents = [
        {"id": "sold-out", "title": "lamp", "stock": 0, "popularity": 9.0},
        {"id": "unpopular", "title": "old lamp", "stock": 1, "popularity": 1.0},
        {"id": "popular", "title": "brass desk lamp", "stock": 1, "popularity": 5.0},
    ]
    pipeline = {
        "request_processors": [{"filter_query": {"query": {"term": {"stock": 1}}}}],
        "response_processors": [RERANKER],
    }
    pipeline_option = {"index": {}, "request": {"search_pipeline": "hybrid"}, "inline": {"search_pipeline": pipeline}}
    engine_shop.write(
        "search/index.json", {"settings": {"search.default_pipeline": "hybrid"} if named_in == "index" else {}}
    )
    engine_shop.write("search/query.json", {"query": {"match": {"title": "{{ query }}"}}, **pipeline_option[named_in]})
    engine_shop.write("data/products.jsonl", json_lines(documents))
    engine_shop.write("data/queries.csv", "query_id,query\nq1,lamp\n")
    engine_shop.write("data/judgments.csv", "query_id,document_id,grade\nq1,popular,1\nq1,unpopular,0\nq1,sold-out,0\n")
    write_pipeline(engine_shop, pipeline)
    engine_shop.append("rankgate.yml", "setup: search/setup.json\npolicy: [{rule: rerank, min_gain: 0.9}]\n")
    engine_shop.merge()
    result = gate(engine_shop, force=True)
    assert rankings(result, "candidate") == {"q1": ["popular", "unpopular"]}
    assert "0.369" in message_of(result, "rerank")  # 1 - 1 / log2(3)
