"""RankGate against an index that the test builds itself, on every engine."""

import json

import pytest

from gate.runtimes import choose_runtime
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.contract.clusters import INDEX_NAME
from tests.contract.datasets import (
    generate_documents,
    generate_queries,
    initialise_from_cluster,
    render_request,
    search_rankings,
    write_dataset,
)
from tests.contract.engines import ELASTICSEARCH, OPENSEARCH, parametrize_engines
from tests.repository import change_in, search_in
from tests.results import assert_error, rankings, rules_at

DOCUMENTS, QUERIES = generate_documents(400), generate_queries(20)
INDEX = {"mappings": {"properties": {"title": {"type": "text"}, "text": {"type": "text"}}}}


@pytest.fixture
def expected_rankings(engine_shop, engine, reference_cluster):
    """The server's own rankings. The shop gets the same documents, and each query's top 3 as its judgments."""
    if engine.kind != "solr":
        engine_shop.write("search/index.json", INDEX)
    reference_cluster.create_index(engine_shop, DOCUMENTS)
    server_rankings = search_rankings(reference_cluster, engine_shop, QUERIES)
    assert all(len(ids) == 10 for ids in server_rankings.values())
    write_dataset(engine_shop, DOCUMENTS, QUERIES, {name: ids[:3] for name, ids in server_rankings.items()})
    engine_shop.merge()
    return server_rankings


def add_unused_field(repo, engine):
    if engine.kind == "solr":
        repo.replace("search/conf/schema.xml", "</schema>", '<field name="unused" type="string"/></schema>')
    else:
        properties = INDEX["mappings"]["properties"] | {"unused": {"type": "keyword"}}
        repo.write("search/index.json", {"mappings": {"properties": properties}})


def search_text_only(repo, engine):
    repo.write("search/query.json", {"q": "{{ query }}", "qf": "text"} if engine.kind == "solr" else search_in("text"))


def test_rankings_of_both_revisions_equal_the_servers(engine_shop, engine, reference_cluster, expected_rankings, gate):
    search_text_only(engine_shop, engine)
    result = gate(engine_shop)
    assert rankings(result, "baseline") == expected_rankings
    assert rankings(result, "candidate") == search_rankings(reference_cluster, engine_shop, QUERIES)
    assert result.verdict == "fail"


def test_harmless_rebuild_changes_no_ranking(engine_shop, engine, expected_rankings, gate):
    add_unused_field(engine_shop, engine)
    result = gate(engine_shop)
    assert rankings(result, "baseline") == rankings(result, "candidate") == expected_rankings
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"untested_change"})


def test_three_shards_score_as_one_shard_does(engine_shop, engine, reference_cluster, expected_rankings):
    engine_shop.replace("rankgate.yml", "engine: {", "engine: {shards: 3, ")
    change = change_in(engine_shop)
    previous_indexes = reference_cluster.get_shard_counts()
    with Searcher(choose_runtime(None, engine_url=reference_cluster.url), Progress()) as searcher:
        sharded_rankings = searcher.rank(change.candidate.searches(change.exam))
        shard_counts = reference_cluster.get_shard_counts()
    assert [count for name, count in shard_counts.items() if name not in previous_indexes] == [3]
    for query in QUERIES:
        # Equal scores have no fixed order across shards, so the comparison is by score.
        scores = reference_cluster.search_scores(render_request(engine_shop, query), len(DOCUMENTS))
        actual_scores = [scores[document_id] for document_id in sharded_rankings[query["query_id"]].ids]
        assert actual_scores == pytest.approx(list(scores.values())[:10])


def test_run_at_engine_url_leaves_cluster_unchanged(engine_shop, engine, reference_cluster, expected_rankings, gate):
    previous_state = reference_cluster.get_state()
    add_unused_field(engine_shop, engine)
    result = gate(engine_shop, runtime=choose_runtime(None, engine_url=reference_cluster.url))
    assert rankings(result, "baseline") == rankings(result, "candidate") == expected_rankings
    assert reference_cluster.get_state() == previous_state

    engine_shop.append("data/products.jsonl", '{"id": "malformed", "title": {"odd": 1}}\n')
    assert_error(gate(engine_shop, runtime=choose_runtime(None, engine_url=reference_cluster.url)), "malformed")
    assert reference_cluster.get_state() == previous_state


def test_existing_index_is_searched_and_not_modified(engine_shop, engine, reference_cluster, expected_rankings, gate):
    previous_state = reference_cluster.get_state()
    index_path = "search" if engine.kind == "solr" else "search/index.json"
    engine_shop.replace("rankgate.yml", f"index: {index_path}", f"index: {{existing: {INDEX_NAME}}}")
    engine_shop.merge()
    search_text_only(engine_shop, engine)
    result = gate(engine_shop, runtime=choose_runtime(None, engine_url=reference_cluster.url))
    assert (result.verdict, rankings(result, "baseline")) == ("fail", expected_rankings)
    assert reference_cluster.get_state() == previous_state


def test_init_from_reproduces_the_live_index(
    engine_shop, engine, reference_cluster, expected_rankings, gate, monkeypatch
):
    previous_state = reference_cluster.get_state()
    repo, _ = initialise_from_cluster(reference_cluster, engine_shop, monkeypatch, len(DOCUMENTS))
    assert reference_cluster.get_state() == previous_state
    copied_documents = [json.loads(line) for line in repo.read("data/corpus.jsonl").splitlines()]
    assert {document["id"]: (document["title"], document["text"]) for document in copied_documents} == {
        document["id"]: (document["title"], document["text"]) for document in DOCUMENTS
    }
    result = gate(repo, force=True)
    assert engine.version in result.provenance.candidate_engine
    for query in QUERIES:
        # The copy is sorted by id, which reorders equal scores.
        scores = reference_cluster.search_scores(render_request(engine_shop, query), len(DOCUMENTS))
        actual_scores = [scores[document_id] for document_id in rankings(result, "candidate")[query["query_id"]]]
        assert actual_scores == list(scores.values())[:10]


@parametrize_engines([*ELASTICSEARCH, *OPENSEARCH])
def test_init_from_names_mapped_fields_without_values(engine_shop, reference_cluster, monkeypatch):
    properties = {
        "title": {"type": "text", "copy_to": "all"},
        "all": {"type": "text"},
        "name": {"type": "alias", "path": "title"},
        "hidden": {"type": "keyword"},
        "parts": {"type": "nested", "properties": {"size": {"type": "long"}, "colour": {"type": "keyword"}}},
    }
    engine_shop.write("search/index.json", {"mappings": {"properties": properties}})
    reference_cluster.create_index(
        engine_shop, [{"id": "p1", "title": "lamp", "hidden": None, "parts": [{}, {"size": 0}]}]
    )
    _, output = initialise_from_cluster(reference_cluster, engine_shop, monkeypatch, sample_size=1)
    assert 'No copied document has these mapped fields: "hidden", "parts.colour". ' in output
