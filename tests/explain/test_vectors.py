"""Approximate vector search against exact search."""

import math
import random
import runpy
import shutil
from types import SimpleNamespace

import pytest

from gate.cli.demo import EXAMPLES
from gate.engines.explanation import ScoreTree
from gate.engines.neighbours import Neighbours
from gate.engines.opensearch.vectors import neighbours
from gate.errors import EngineError, InputError
from gate.explain.shares import shares_of
from gate.report.markdown import render_markdown
from gate.report.page import page_parts
from gate.report.terminal import render_text
from tests.repository import json_lines, move_to
from tests.results import message_of, rankings

SCHEMA, DENSE, SPARSE = "search/conf/schema.xml", '"32" hnswBeamWidth="200"', '"2" hnswBeamWidth="4"'
HYBRID_CONFIG = "examples/shop-hybrid/rankgate.yml"
CHANCE = random.Random(2)
VECTORS = [[round(CHANCE.gauss(0, 1), 3) for _ in range(16)] for _ in range(612)]
DOCUMENTS, QUERIES = VECTORS[:600], VECTORS[600:]


def nearest(query):
    """Among the documents that the filter keeps."""
    return [str(at) for at in sorted(range(0, 600, 2), key=lambda at: math.dist(query, DOCUMENTS[at]))[:10]]


@pytest.fixture
def vector_shop(shop):
    move_to(shop, "solr", "9.10.1")
    kind = f'<fieldType name="v" class="solr.DenseVectorField" vectorDimension="16" hnswMaxConnections={DENSE}/>'
    shop.replace(SCHEMA, "</schema>", kind + '<field name="v" type="v"/></schema>')
    shop.write("search/query.json", {"q": "{!knn f=v topK=10}{{ vector }}", "defType": "lucene", "fq": "title:even"})
    documents = [{"id": at, "v": v, "title": "odd" if at % 2 else "even"} for at, v in enumerate(DOCUMENTS)]
    shop.write("data/products.jsonl", json_lines([*documents, {"id": "no-vector", "title": "even"}]))
    rows = (f'{n},text {n},"{v}",{n >= 10}\n' for n, v in enumerate(QUERIES))
    shop.write("data/queries.csv", "query_id,query,vector,holdout\n" + "".join(rows))
    grades = (f"{n},{at},1\n" for n, v in enumerate(QUERIES) for at in nearest(v))
    shop.write("data/judgments.csv", "query_id,document_id,grade\n" + "".join(grades))
    shop.append("rankgate.yml", "unjudged: irrelevant\nfix: {seconds: 0}\n")
    shop.merge()
    return shop


@pytest.fixture
def hybrid_example(shop):
    shutil.copytree(EXAMPLES, shop.path / "examples")
    shop.merge()
    return shop


def test_a_sparser_graph_is_told_by_what_exact_search_finds(vector_shop, gate):
    vector_shop.replace(SCHEMA, DENSE, SPARSE)
    result = gate(vector_shop)
    [found] = result.vector_recall
    for side in ("baseline", "candidate"):
        hits = sum(len({*rankings(result, side)[str(n)]} & {*nearest(QUERIES[n])}) for n in range(10))
        assert getattr(found, side).model_dump() == {"recall": pytest.approx(hits / 100), "k": 10, "searches": 10}
    assert result.verdict == "fail" and found.candidate.recall < found.baseline.recall
    assert {query.cause.kind for query in result.queries if query.cause} == {"missed_neighbour"}
    for text in (render_markdown(result).split("<details>")[0], render_text(result), "".join(page_parts(result))):
        assert "Exact search would have found" in text and f"{found.candidate.recall:.1%} of the nearest 10 now" in text


def test_a_pass_gives_recall_too_and_a_failure_to_measure_it_only_warns(vector_shop, gate, monkeypatch):
    knn = "{!knn f=v topK=20}{{ vector }}"
    vector_shop.write("search/query.json", {"query": knn, "filter": ["title:even"], "params": {"defType": "lucene"}})
    result = gate(vector_shop)
    assert result.verdict == "pass", result.error
    assert "of the nearest 20 now" in render_markdown(result).split("<details>")[0]

    def refuse(*_):
        raise EngineError("no such function")

    monkeypatch.setattr("gate.engines.solr.vectors.neighbours", refuse)
    result = gate(vector_shop)
    assert (result.verdict, result.vector_recall) == ("pass", [])
    assert "no such function" in message_of(result, "vector_recall")


@pytest.mark.parametrize(
    ("found", "recall", "missed"), [("ab", 1, ""), ("ac", 1, ""), ("ad", 0.5, "b"), ("c", 0.5, "ab")]
)
def test_a_document_that_ties_with_the_last_neighbour_is_as_good(found, recall, missed):
    search = Neighbours("v", 2, list(found), {"a": 0.9, "b": 0.5, "c": 0.5, "d": 0.1})
    assert (search.recall, "".join(filter(search.misses, "abcd"))) == (recall, missed)


FILTER = {"term": {"colour": "red"}}
KNN = {"field": "v", "query_vector": [1, 0], "k": 2, "filter": FILTER}
DENSE_VECTOR = {"type": "dense_vector", "similarity": "l2_norm"}


@pytest.mark.parametrize(
    ("body", "mapping", "function_name"),
    [
        ({"knn": [KNN]}, {"type": "dense_vector"}, "cosineSimilarity"),
        ({"retriever": {"rrf": {"retrievers": [{"knn": KNN}]}}}, DENSE_VECTOR, "l2norm"),
    ],
)
def test_elasticsearch_script_has_the_filter_and_similarity_of_the_knn_clause(body, mapping, function_name):
    # The responses are canned, since the Elasticsearch in tests/contract has neither scripts nor `rrf`.
    requests = []

    def record_request(request):
        requests.append(request)
        return {"hits": []}

    list(neighbours(SimpleNamespace(mappings={"v": mapping}, hits=record_request), body))
    script_score = requests[1]["query"]["script_score"]
    assert FILTER in script_score["query"]["bool"]["filter"] and function_name in script_score["script"]["source"]


@pytest.mark.parametrize(("vector_count", "message"), [(3, "2 of its 3"), (10_001, "painless")])
def test_exact_search_without_scripts_fails_unless_knn_reaches_every_vector(vector_count, message):
    def search(request):
        if "query" in request:
            raise InputError("script_lang not supported [painless]")
        return {"hits": [], "total": {"value": 2}}

    client = SimpleNamespace(mappings={"v": DENSE_VECTOR}, hits=search, count=lambda query: vector_count)
    with pytest.raises(InputError, match=message):
        list(neighbours(client, {"knn": KNN}))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("topK=10", "topK=2", "the vector search now takes the nearest 2 (was 10)."),
        (" should=$near", "", "and the request no longer has one."),
    ],
)
def test_a_smaller_k_or_no_vector_search_is_the_cause(hybrid_example, gate, old, new, said):
    hybrid_example.replace("examples/shop-hybrid/query.yml", old, new)
    hybrid_example.append(HYBRID_CONFIG, "fix: {seconds: 0}\n")
    result = gate(hybrid_example, HYBRID_CONFIG)
    cause = result.worst_queries[0].cause
    assert (result.verdict, cause.kind) == ("fail", "vector_match") and cause.sentence.endswith(said)


@pytest.mark.parametrize("description", ["within top k documents", "within top 2 docs"])
def test_a_vector_match_is_never_called_a_boost(description):
    match = ScoreTree(0.5, description)
    for tree in (match, ScoreTree(1.5, "product of:", (ScoreTree(3, "boost"), match))):
        assert [(share.name, share.value) for share in shares_of(tree)] == [("the vector match", tree.value)]


def test_the_hybrid_example_shows_what_a_sparser_graph_costs(hybrid_example, gate):
    hybrid_example.replace("examples/shop-hybrid/conf/schema.xml", '"16" hnswBeamWidth="100"', SPARSE)
    result = gate(hybrid_example, HYBRID_CONFIG)
    [found] = result.vector_recall
    assert found.baseline.recall > 0.9 > found.candidate.recall
    assert "missed_neighbour" in {query.cause.kind for query in result.queries if query.cause}


def test_the_hybrid_examples_vectors_are_those_that_its_script_makes(tmp_path):
    copy = shutil.copytree(EXAMPLES, tmp_path / "examples") / "shop-hybrid"
    runpy.run_path(str(copy / "make_vectors.py"), run_name="__main__")
    for name in ("products.jsonl", "queries.jsonl"):
        assert (copy / name).read_bytes() == (EXAMPLES / "shop-hybrid" / name).read_bytes()
