"""Options that only Elasticsearch's inference and ingest modules have. Its test distribution lacks both."""

from types import SimpleNamespace

import orjson
import pytest

from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.dsl import is_hybrid, is_pipeline_hybrid
from gate.engines.opensearch.omissions import find_skipped_pipelines
from gate.engines.opensearch.tolerant_search import TolerantSearchChecker
from gate.errors import EngineError, InputError
from tests.engines.opensearch.built import search, spec_of

HITS = {"status": 200, "hits": {"hits": [{"_id": "a"}]}}


def send_reranked_searches(failures_by_text):
    """Run one search for each text, against a reranker that fails with the given (status, reason) or succeeds."""

    def build_search(text):
        reranker = {"retriever": {"standard": {}}, "inference_id": "ranker", "inference_text": text}
        retriever = {"text_similarity_reranker": reranker | {"allow_rerank_failures": True}}
        return search(spec_of({"index.json": {}}), {"retriever": {"rrf": {"retrievers": [retriever]}}})

    def respond(request):
        options = orjson.loads(request)["retriever"]["rrf"]["retrievers"][0]["text_similarity_reranker"]
        failure = failures_by_text[options["inference_text"]]
        if failure is None or options["allow_rerank_failures"]:
            return HITS
        return {"status": failure[0], "error": {"reason": failure[1]}}

    searches = [build_search(text) for text in failures_by_text]
    checker = TolerantSearchChecker(SimpleNamespace(of=lambda body: {}), set())
    requests = [item.request for item in searches]
    responses = checker.send_checked(searches, requests, lambda batch: list(map(respond, batch)))
    checker.validate_steps()
    return responses


def test_retriever_that_never_reranks_is_an_error():
    with pytest.raises(InputError, match=r'"text_similarity_reranker" \(inference_id "ranker"\), did not run'):
        send_reranked_searches({"sofa": (404, "Inference endpoint not found [ranker]")})


def test_retriever_that_rejects_one_query_returns_the_first_pass():
    assert send_reranked_searches({"sofa": (400, "Input too large"), "lamp": None}) == [HITS, HITS]


def test_retriever_outage_on_one_query_is_an_error():
    with pytest.raises(EngineError, match="overloaded or unreachable"):
        send_reranked_searches({"sofa": (503, "No capacity"), "lamp": None})


def test_optional_sub_pipeline_is_an_omission_only_if_setup_lacks_it():
    calls = [{"pipeline": {"name": name, "ignore_missing_pipeline": True}} for name in ("present", "absent")]
    setup = [
        {"path": "_ingest/pipeline/present", "body": {"processors": []}},
        {"path": "_ingest/pipeline/main", "body": {"processors": calls}},
    ]
    definition = Definition.of(spec_of({"index.json": {}, "setup.json": setup}))
    assert [omission.key for omission in find_skipped_pipelines(definition)] == ["_ingest/pipeline/absent"]


@pytest.mark.parametrize("fusion", [{}, "pipeline", {"normalization": {"technique": "min_max"}}])
def test_hybrid_query_with_fusion_needs_no_phase_results_processor(fusion):
    request = orjson.dumps({"query": {"hybrid": {"queries": [{"match_all": {}}], "fusion": fusion}}})
    assert is_hybrid(request)
    assert not is_pipeline_hybrid(request)
