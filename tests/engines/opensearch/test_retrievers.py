"""How requests with retrievers are read, and how errors are classified. tests/contract runs retrievers on servers."""

import json
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from gate.engines.opensearch import dsl
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.faults import check_shards, refusal
from gate.engines.opensearch.index import OpenSearchIndex
from gate.engines.opensearch.instruments import OpenSearchInstruments
from gate.engines.opensearch.repeatable import Repeatability
from gate.engines.opensearch.request import Request
from gate.engines.opensearch.warnings import per_shard_warnings
from gate.errors import EngineError, InputError
from gate.explain.diagnosis import _looked_at
from gate.runtimes.engine_log import is_short_of_heap, with_ending
from gate.searcher.jit import choose_jit
from tests.engines.opensearch.built import ENGINE, search, spec_of

MATCH = {"match": {"title": "lamp"}}
STANDARD = {"standard": {"query": MATCH}}
KNN = {"field": "vec", "query_vector": [1, 0], "k": 2}
HYBRID = {"query": {"hybrid": {"queries": [MATCH, MATCH]}}}
RESCORE = {"window_size": 20, "query": {"rescore_query": MATCH}}
SPEC = spec_of({"index.json": {"mappings": {}}})
RERANKERS = {
    "rescorer": lambda inner: {"rescorer": {"rescore": RESCORE, "retriever": inner}},
    "similarity": lambda inner: {"text_similarity_reranker": {"field": "text", "retriever": inner}},
}
WRAPPERS = RERANKERS | {
    "rrf": lambda inner: {"rrf": {"retrievers": [{"knn": KNN}, inner], "rank_window_size": 50}},
    "weighted rrf": lambda inner: {"rrf": {"retrievers": [{"retriever": inner, "weight": 2}]}},
    "linear": lambda inner: {"linear": {"retrievers": [{"retriever": inner, "weight": 2}]}},
    "rule": lambda inner: {"rule": {"ruleset_ids": ["a"], "retriever": inner}},
    "diversify": lambda inner: {"diversify": {"type": "mmr", "size": 15, "rank_window_size": 50, "retriever": inner}},
    "pinned": lambda inner: {"pinned": {"ids": ["p1"], "retriever": inner}},
}
NO_PIPELINES = SimpleNamespace(without_rerankers=lambda body: None)
INSTRUMENTS = OpenSearchInstruments(None, SimpleNamespace(body=lambda body: body, pipelines=NO_PIPELINES), None)


def wrapped(names, retriever=STANDARD):
    for name in names:
        retriever = WRAPPERS[name](retriever)
    return {"retriever": retriever}


def nestings():
    random = Random(18)
    return [random.choices(list(WRAPPERS), k=random.randrange(5)) for _ in range(200)]


def test_the_first_pass_lacks_every_reranker_and_nothing_else():
    for names in nestings():
        body, rest = wrapped(names), [name for name in names if name not in RERANKERS]
        assert json.loads(INSTRUMENTS.without_reranking(body) or "null") == (None if rest == names else wrapped(rest))
        assert body == wrapped(names)


def test_the_first_pass_keeps_a_rerankers_filter():
    own, outer = {"term": {"a": 1}}, {"term": {"b": 1}}
    body = wrapped(["rescorer"], {"standard": {"filter": own}})
    body["retriever"]["rescorer"]["filter"] = outer
    assert Request(body).first_pass() == {"retriever": {"standard": {"filter": [own, outer]}}}


def test_only_a_retriever_that_fuses_nothing_has_a_top_level_form():
    for names in nestings():
        steps = {"rescore": [RESCORE] * len(names)} if names else {}
        expected = {"knn": KNN | {"filter": []}, **steps} if set(names) <= {"rescorer"} else None
        assert Request(wrapped(names, {"knn": KNN})).without_retrievers() == expected


@pytest.mark.parametrize("option", [{"terminate_after": 1}, {"timeout": "1ms"}, {"search_after": [1]}])
def test_a_partial_ranking_is_refused_in_any_retriever(option):
    for names in nestings():
        assert dsl.first_page(wrapped(names, {"standard": {"terminate_after": 0}}), 10)["size"] == 10
        with pytest.raises(InputError, match=next(iter(option))):
            dsl.first_page(wrapped(names, {"standard": option}), 10)


def test_fields_are_found_in_any_retriever():
    inner = {
        "query": {"function_score": {"query": MATCH, "field_value_factor": {"field": "sales"}}},
        "sort": ["price", {"_script": {"script": "doc['stars'].value"}}],
        "collapse": {"field": "family"},
    }
    for names in nestings():
        body = wrapped(names, {"standard": inner})
        assert dsl.fields_read(body) >= {"title", "sales", "price", "family"}
        assert INSTRUMENTS.signal_fields([body]) == {"sales", "stars"}


def test_vectors_inside_a_linear_retriever_are_not_cached():
    known = Repeatability(Definition.of(SPEC), {})
    assert known.holds_for(wrapped(["linear"]))
    assert not known.holds_for(wrapped(["linear"], {"knn": KNN}))


def test_a_match_on_semantic_text_is_a_vector_search():
    fields = {"title": {"type": "semantic_text"}, "text": {"type": "text"}}
    spec = spec_of({"index.json": {"mappings": {"properties": fields}}})
    client = SimpleNamespace(
        name="own", connection=None, mappings=fields, field_types={"title": {"text": {}}}, successful_steps=set()
    )
    index = OpenSearchIndex(client, Definition.of(spec))
    semantic, lexical = (search(spec, {"query": {"match": {field: "lamp"}}}) for field in fields)
    assert index.is_approximate(semantic) and not index.is_repeatable(semantic)
    assert not index.is_approximate(lexical)


@pytest.mark.parametrize(
    ("names", "size"), [([], 100), (["rescorer"], 20), (["rrf"], 50), (["linear"], 10), (["diversify"], 15)]
)
def test_a_deeper_page_stays_within_the_window(names, size):
    assert json.loads(dsl.deepened(search(SPEC, wrapped(names)).request, 100))["size"] == size


@pytest.mark.parametrize(("shards", "body", "count"), [(2, HYBRID, 1), (1, HYBRID, 0), (2, {"query": MATCH}, 0)])
def test_a_hybrid_query_on_several_shards_warns_once(shards, body, count):
    spec = replace(SPEC, engine=replace(ENGINE, shards=shards))
    assert len(per_shard_warnings([(search(spec, body), body)] * 2)) == count


def test_only_a_tiny_job_with_vectors_gets_the_quick_compiler():
    vectors = spec_of({"index.json": {"mappings": {"properties": {"vec": {"type": "knn_vector"}}}}})
    plain = search(SPEC, {"query": MATCH})
    assert choose_jit({SPEC: [plain]}) == "quick"
    assert choose_jit({SPEC: [plain] * 20_000}) == "late"
    assert choose_jit({SPEC: [plain], vectors: []}) == "quick"
    assert choose_jit({SPEC: [plain] * 300}) == "quick"
    assert choose_jit({SPEC: [plain] * 300, vectors: []}) == "normal"
    assert choose_jit({SPEC: [search(SPEC, {"knn": KNN})] * 300}) == "normal"


@pytest.mark.parametrize(
    ("status", "kind", "reason", "error", "advice"),
    [
        (403, "security_exception", "current license is non-compliant for [linear retriever]", InputError, "trial"),
        (403, "status_exception", "Current license is non-compliant for query rules", InputError, "trial"),
        (
            400,
            "illegal_argument_exception",
            "Settings [index.number_of_shards] are not available when running in serverless mode",
            InputError,
            "docker runtime",
        ),
        (403, "security_exception", "action [indices:data/write/bulk[s]] is unauthorized", EngineError, "a role"),
        (429, "circuit_breaking_exception", "Data too large", EngineError, "engine.heap"),
        (429, "circuit_breaking_exception", "[script] Too many dynamic script compilations", EngineError, "params"),
        (429, "cluster_block_exception", "disk usage exceeded flood-stage watermark", EngineError, "Free some"),
        (500, "script_exception", "runtime error", InputError, None),
        (500, "null_pointer_exception", "it is null", EngineError, None),
        (503, "novel_exception", "who knows", EngineError, None),
    ],
)
def test_a_refusal_is_said_once_with_advice_only_for_a_known_cause(status, kind, reason, error, advice):
    cause = {"type": kind, "reason": reason}
    refused = refusal("q.json", {"root_cause": [cause], "type": kind, "reason": f"failed: {reason}"}, status)
    _, said, *rest = str(refused).splitlines()
    assert (type(refused), said) == (error, f"failed: {reason}")
    assert [advice in line for line in rest] == ([True] if advice else [])


def test_memory_is_blamed_only_when_the_engine_names_it():
    with pytest.raises(EngineError, match=r"did not answer$"):
        check_shards({"_shards": {"total": 2, "successful": 1, "failed": 0}}, "q.json")
    assert is_short_of_heap("java.lang.OutOfMemoryError: Java heap space")
    assert not is_short_of_heap("java.lang.OutOfMemoryError: unable to create native thread")


def test_an_old_jdks_crash_is_named():
    log = 'java.lang.NullPointerException: Cannot invoke "jdk.internal.platform.CgroupInfo.getMountPoint()"'
    assert "newer engine.version" in with_ending("It exited.", log)
    assert "newer" not in with_ending("It exited.", "java.lang.NullPointerException")


def test_a_fall_is_told_only_as_deep_as_the_window():
    assert _looked_at(search(SPEC, wrapped(["rescorer"])), 20) == 20
    assert _looked_at(search(SPEC, {"query": MATCH}), 20) == 100
