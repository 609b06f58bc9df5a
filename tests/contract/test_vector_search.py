"""Approximate vector search on every engine, checked against numpy's exact search."""

import json

import pytest

from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.contract.datasets import (
    DENSE_GRAPH,
    DIMENSION_COUNT,
    SPARSE_GRAPH,
    build_knn_request,
    compute_recall,
    find_nearest_ids,
    generate_documents,
    generate_queries,
    initialise_from_cluster,
    search_rankings,
    write_dataset,
    write_index,
    write_vector_index,
)
from tests.contract.engines import ELASTICSEARCH, OPENSEARCH, OPENSEARCH_2, parametrize_engines
from tests.repository import change_in, json_lines, search_in
from tests.results import rankings, rules_at

# Elasticsearch 9 builds no graph for a segment of about 1,000 vectors or fewer.
DOCUMENTS, QUERIES = generate_documents(2000, with_vectors=True), generate_queries(12)
NEAREST_IDS = find_nearest_ids(DOCUMENTS, QUERIES)


@pytest.fixture
def vector_shop(engine_shop, engine):
    write_vector_index(engine_shop, engine, DENSE_GRAPH)
    engine_shop.write("search/query.json", build_knn_request(engine))
    write_dataset(engine_shop, DOCUMENTS, QUERIES, NEAREST_IDS)
    engine_shop.merge()
    return engine_shop


def find_exact_neighbours(repo, runtime):
    """Return the ids that RankGate's exact search finds, by query id."""
    change = change_in(repo)
    with Searcher(runtime, Progress()) as searcher:
        return {
            query_id: neighbours.nearest
            for query_id, search in change.candidate.searches(change.exam).items()
            for neighbours in searcher.index(search.index).explainer.neighbours(search)
        }


def test_sparse_graph_fails_with_the_recall_that_numpy_computes(vector_shop, engine, gate):
    write_vector_index(vector_shop, engine, SPARSE_GRAPH)
    result = gate(vector_shop)
    assert "mean" in rules_at(result, "fail")
    [recall] = result.vector_recall
    assert recall.baseline.recall == pytest.approx(compute_recall(rankings(result, "baseline"), NEAREST_IDS))
    assert recall.candidate.recall == pytest.approx(compute_recall(rankings(result, "candidate"), NEAREST_IDS))
    assert recall.candidate.recall < recall.baseline.recall
    assert {query.cause.kind for query in result.queries if query.cause} == {"missed_neighbour"}


def test_harmless_rebuild_keeps_the_servers_own_rankings(vector_shop, engine, reference_cluster, gate):
    # With 100 documents and k = 100 the search is exhaustive, so the graph's shape cannot matter.
    documents = DOCUMENTS[:100]
    vector_shop.write("data/products.jsonl", json_lines(documents))
    nearest_ids = find_nearest_ids(documents, QUERIES)
    vector_shop.write(
        "data/judgments.csv",
        "query_id,document_id,grade\n" + "".join(f"{name},{ids[0]},1\n" for name, ids in nearest_ids.items()),
    )
    vector_shop.write("search/query.json", build_knn_request(engine, neighbour_count=100))
    vector_shop.merge()
    reference_cluster.create_index(vector_shop, documents)
    write_vector_index(vector_shop, engine, DENSE_GRAPH | {"ef_construction": 120})
    result = gate(vector_shop)
    assert result.verdict == "pass"
    assert rankings(result, "candidate") == search_rankings(reference_cluster, vector_shop, QUERIES) == nearest_ids


def test_init_from_copies_vectors(vector_shop, reference_cluster, gate, monkeypatch):
    reference_cluster.create_index(vector_shop, DOCUMENTS)
    repo, _ = initialise_from_cluster(reference_cluster, vector_shop, monkeypatch, sample_size=20)
    copied_documents = [json.loads(line) for line in repo.read("data/corpus.jsonl").splitlines()]
    expected_vectors = {document["id"]: document["vector"] for document in DOCUMENTS}
    for document in copied_documents:
        assert document["vector"] == pytest.approx(expected_vectors[document["id"]])
    assert compute_recall(rankings(gate(repo, force=True), "candidate"), NEAREST_IDS) > 0.8


@parametrize_engines([*ELASTICSEARCH, *OPENSEARCH])
def test_exact_search_applies_filter_and_cosine_similarity(vector_shop, engine, shared_runtime):
    request, title_filter = build_knn_request(engine), {"term": {"title": "w1"}}
    if engine.kind == "opensearch":
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
        write_index(vector_shop, {"type": "knn_vector", "dimension": DIMENSION_COUNT, "method": method}, {"knn": True})
        request["query"]["knn"]["vector"] |= {"filter": title_filter, "boost": 3}
    else:  # The defaults are cosine similarity and quantised vectors.
        write_index(vector_shop, {"type": "dense_vector", "dims": DIMENSION_COUNT}, {})
        request = {"query": {"bool": {"should": [{"knn": request["knn"] | {"filter": title_filter, "boost": 3}}]}}}
    vector_shop.write("search/query.json", request)
    matching_documents = [document for document in DOCUMENTS if "w1" in document["title"].split()]
    assert find_exact_neighbours(vector_shop, shared_runtime) == find_nearest_ids(matching_documents, QUERIES, "cosine")


def write_native_index(repo, settings):
    """Use k-NN's default engine, Faiss. With no graph it needs no native library, which the test plugin lacks."""
    all_settings = {"knn": True, "knn.advanced.approximate_threshold": -1, **settings}
    write_index(repo, {"type": "knn_vector", "dimension": DIMENSION_COUNT}, all_settings)


@parametrize_engines([OPENSEARCH_2])
def test_exact_search_uses_space_type_of_index_setting(vector_shop, shared_runtime):
    write_native_index(vector_shop, {"knn.space_type": "cosinesimil"})
    assert find_exact_neighbours(vector_shop, shared_runtime) == find_nearest_ids(DOCUMENTS, QUERIES, "cosine")


@parametrize_engines([OPENSEARCH_2])
def test_placeholder_explanation_of_native_engine_is_discarded(vector_shop, shared_runtime):
    # The server explains a radial search as a match of 1.0, "No Explanation", even for a document outside the radius.
    write_native_index(vector_shop, {})
    radial_search = {"knn": {"vector": {"vector": "{{ vector }}", "max_distance": 0.1}}}
    vector_shop.write(
        "search/query.json", {"query": {"bool": {"should": [radial_search, {"ids": {"values": ["d0"]}}]}}}
    )
    change = change_in(vector_shop)
    search = change.candidate.searches(change.exam)["q0"]
    with Searcher(shared_runtime, Progress()) as searcher:
        explanations = searcher.index(search.index).explainer.explain(search, ["d0", "d1"])
    assert {name: explanation.tree for name, explanation in explanations.items()} == {"d0": None, "d1": None}


@parametrize_engines(ELASTICSEARCH)
def test_edit_to_knn_on_empty_field_is_unmeasured(vector_shop, engine, gate):
    vector_shop.write("data/products.jsonl", json_lines(generate_documents(len(DOCUMENTS))))
    request = search_in("title") | build_knn_request(engine)
    vector_shop.write("search/query.json", request)
    vector_shop.merge()
    assert "empty_field" in rules_at(gate(vector_shop, force=True), "warn")
    for edited_request in (search_in("title") | build_knn_request(engine, neighbour_count=1), search_in("title")):
        vector_shop.write("search/query.json", edited_request)
        assert "unmeasured_change" in rules_at(gate(vector_shop), "fail")
