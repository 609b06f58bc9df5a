"""Elasticsearch's retrievers, and its top-level `knn`."""

import json

import pytest

from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.contract.datasets import (
    DENSE_GRAPH,
    build_knn_request,
    find_nearest_ids,
    generate_documents,
    generate_queries,
    initialise_from_cluster,
    render_request,
    search_rankings,
    write_dataset,
    write_vector_index,
)
from tests.contract.engines import ELASTICSEARCH, ELASTICSEARCH_9, parametrize_engines
from tests.repository import change_in
from tests.results import message_of, rankings, rules_at

DOCUMENTS, QUERIES = generate_documents(100, with_vectors=True), generate_queries(8)
NEAREST_IDS = find_nearest_ids(DOCUMENTS, QUERIES)

TEXT_QUERY, TITLE_FILTER = {"match": {"text": "{{ query }}"}}, {"term": {"title": "w1"}}
# As many candidates as documents make the search exhaustive.
KNN = build_knn_request(ELASTICSEARCH_9)["knn"] | {"num_candidates": len(DOCUMENTS)}
STANDARD = {"standard": {"query": TEXT_QUERY}}
RESCORE = {
    "window_size": 20,
    "query": {"rescore_query": {"match": {"title": "{{ query }}"}}, "rescore_query_weight": 5},
}
REQUESTS = {
    "standard": {"retriever": STANDARD},
    "knn": {"retriever": {"knn": KNN | {"filter": TITLE_FILTER}}},
    "rescorer": {"retriever": {"rescorer": {"rescore": RESCORE, "filter": TITLE_FILTER, "retriever": STANDARD}}},
    "top_level_knn": {"query": TEXT_QUERY, "knn": KNN | {"boost": 50}},
}


@pytest.fixture
def retriever_shop(engine_shop, engine):
    """The baseline is a `knn` retriever that finds every relevant document."""
    write_vector_index(engine_shop, engine, DENSE_GRAPH)
    engine_shop.write("search/query.json", {"retriever": {"knn": KNN}})
    write_dataset(engine_shop, DOCUMENTS, QUERIES, NEAREST_IDS)
    engine_shop.merge()
    return engine_shop


@parametrize_engines(ELASTICSEARCH)
@pytest.mark.parametrize("name", REQUESTS)
def test_rankings_and_explained_scores_equal_the_servers(retriever_shop, reference_cluster, gate, shared_runtime, name):
    reference_cluster.create_index(retriever_shop, DOCUMENTS)
    retriever_shop.write("search/query.json", REQUESTS[name])
    result = gate(retriever_shop)
    assert rankings(result, "baseline") == NEAREST_IDS
    assert rankings(result, "candidate") == search_rankings(reference_cluster, retriever_shop, QUERIES)
    assert "mean" in rules_at(result, "fail") and "explain" not in rules_at(result, "warn")

    query = QUERIES[0]
    hit_scores = reference_cluster.search_scores(render_request(retriever_shop, query), size=3)
    unmatched_id = next(
        document["id"]
        for document in DOCUMENTS
        if document["id"] not in NEAREST_IDS[query["query_id"]]
        and "w1" not in document["title"].split()
        and {*query["query"].split()}.isdisjoint(document["text"].split())
    )
    change = change_in(retriever_shop)
    search = change.candidate.searches(change.exam)[query["query_id"]]
    with Searcher(shared_runtime, Progress()) as searcher:
        explanations = searcher.index(search.index).explainer.explain(search, [*hit_scores, unmatched_id])
    assert {document_id: explanations[document_id].score for document_id in hit_scores} == pytest.approx(hit_scores)
    assert not explanations[unmatched_id].matches


@parametrize_engines(ELASTICSEARCH)
@pytest.mark.parametrize(
    "request_body",
    [{"knn": KNN}, {"query": {"knn": KNN}}, {"retriever": {"knn": KNN}}],
    ids=["top_level", "query", "retriever"],
)
def test_knn_on_several_shards_is_ranked_and_explained(retriever_shop, gate, request_body):
    # The server rejects `search_type` in the URL beside a top-level `knn`.
    retriever_shop.replace("rankgate.yml", "engine: {", "engine: {shards: 2, ")
    retriever_shop.write("search/query.json", request_body)
    retriever_shop.merge()
    retriever_shop.write("search/query.json", {"retriever": STANDARD})
    result = gate(retriever_shop)
    assert rankings(result, "baseline") == NEAREST_IDS
    assert result.worst_queries[0].cause.kind == "vector_match" and "explain" not in rules_at(result, "warn")


@parametrize_engines(ELASTICSEARCH)
def test_rerank_rule_fails_on_a_rescorer_that_lowers_the_mean(retriever_shop, gate):
    retriever_shop.append("rankgate.yml", "policy: [{rule: rerank, min_gain: 0}]\n")
    retriever_shop.merge()
    knn_retriever = {"knn": KNN | {"k": 20}}
    retriever_shop.write(
        "search/query.json", {"retriever": {"rescorer": {"rescore": RESCORE, "retriever": knn_retriever}}}
    )
    result = gate(retriever_shop)
    assert rules_at(result, "fail") == {"rerank"}
    assert f"{result.metrics['ndcg@10'].candidate - 1:.4f}" in message_of(result, "rerank")


@parametrize_engines(ELASTICSEARCH)
def test_init_from_stays_within_the_rescorers_window(retriever_shop, reference_cluster, monkeypatch):
    reference_cluster.create_index(retriever_shop, DOCUMENTS)
    retriever_shop.write("search/query.json", REQUESTS["rescorer"])
    repo, _ = initialise_from_cluster(reference_cluster, retriever_shop, monkeypatch, sample_size=0)
    top_ids = {name for ids in search_rankings(reference_cluster, retriever_shop, QUERIES).values() for name in ids}
    assert top_ids <= {json.loads(line)["id"] for line in repo.read("data/corpus.jsonl").splitlines()}


@parametrize_engines([ELASTICSEARCH_9])
def test_fallen_document_is_sought_only_among_the_hits_of_diversify(retriever_shop, reference_cluster, gate):
    reference_cluster.create_index(retriever_shop, DOCUMENTS)
    diversify = {"type": "mmr", "field": "vector", "lambda": 0.5, "rank_window_size": 50, "retriever": STANDARD}
    retriever_shop.write("search/query.json", {"retriever": {"diversify": diversify}})
    result = gate(retriever_shop)
    assert rankings(result, "candidate") == search_rankings(reference_cluster, retriever_shop, QUERIES)
    assert {fall.looked_at for query in result.worst_queries for fall in query.fallen} == {10}
