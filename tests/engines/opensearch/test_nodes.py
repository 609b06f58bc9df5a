"""Configs that need more of a node: a plugin, or `setup` requests that change all of it."""

import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from gate.engines.connection import Connection
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.omissions import of_requests
from gate.errors import InputError
from gate.repo.git import Repository
from gate.runtimes import choose_runtime, identify_engines
from gate.runtimes.docker import _cause_of_exit
from gate.searcher.searcher import Searcher
from gate.sides.reading import read_change
from gate.system.progress import SilentProgress
from tests.engines.opensearch.built import ENGINE, KIND, Built, search, spec_of
from tests.engines.opensearch.test_config import set_up, sofa_rankings
from tests.repository import search_in
from tests.results import assert_error, rules_at

VECTORS = {"mappings": {"properties": {"v": {"type": "knn_vector", "dimension": 2}}}}
PINNED = {"query": {"terms": {"_id": {"index": "pins", "id": "all", "path": "ids"}}}}


def analysis(**components):
    return {"settings": {"analysis": components}}


@pytest.mark.parametrize(
    ("index", "setup", "plugins"),
    [
        (VECTORS, [], ("k-NN",)),
        ({"settings": {"index.knn": True}}, [], ("k-NN",)),
        (analysis(analyzer={"a": {"filter": ["lowercase", "icu_folding"]}}), [], ("analysis-icu",)),
        (analysis(filter={"phonetic": {"type": "phonetic"}}), [], ("analysis-phonetic",)),
        (analysis(filter={"polish": {"type": "stop"}}, analyzer={"a": {"filter": "polish"}}), [], ()),
        ({"mappings": {"properties": {"type": {"type": "text"}, "semantic": {"type": "text"}}}}, [], ()),
        ({}, [{"path": "_ltr"}], ("LTR",)),
        ({}, [{"path": "_search/pipeline/p", "body": {"response_processors": [{"rerank": {}}]}}], ("neural-search",)),
        ({}, [{"path": "_ingest/pipeline/p", "body": {"processors": [{"text_embedding": {}}]}}], ("neural-search",)),
    ],
)
def test_the_plugins_that_a_config_needs_rule_out_the_package(index, setup, plugins):
    assert spec_of({"index.json": index, "setup.json": setup}).files[0].modules == plugins
    assert (KIND.distribution.package(replace(ENGINE, modules=plugins)) is None) == bool(plugins)


def test_a_vector_config_takes_docker_unless_local_is_asked_for(shop, gate, monkeypatch):
    shop.write("search/index.json", VECTORS)
    shop.merge()
    engine = read_change(Repository(shop.path), Path("rankgate.yml"), None).candidate.index.engine
    monkeypatch.setattr("gate.runtimes.docker.image_digest", str)
    assert identify_engines(None)(engine) == "opensearchproject/opensearch:3.5.0"
    assert_error(gate(shop, runtime=choose_runtime("local"), force=True), "needs k-NN", "Use the docker runtime")


def test_an_image_whose_java_is_too_old_says_so():
    log = "java.lang.NullPointerException\n\tat jdk.internal.platform.cgroupv2.CgroupV2Subsystem.getInstance"
    assert "Early OpenSearch 2.x" in _cause_of_exit({"ExitCode": 1, "OOMKilled": False}, log)


def test_sides_share_a_node_only_if_their_other_requests_are_the_same(shop):
    def nodes(*setup):
        set_up(shop, *setup)
        change = read_change(Repository(shop.path), Path("rankgate.yml"), "main")
        return {change.baseline.index.engine, change.candidate.index.engine}

    first, second = ("pins/_doc/all", {"ids": ["p1"]}), ("pins/_doc/all", {"ids": ["p2"]})
    set_up(shop, first, second)
    shop.merge()
    assert len(nodes(first, second, ("_ingest/pipeline/tidy", {"processors": []}))) == 1
    assert [len(nodes(*setup)) for setup in ([second, first], [first], [])] == [2, 2, 2]


def test_each_side_searches_what_its_own_requests_stored(shop, gate):
    shop.write(
        "search/query.json",
        {"query": {"bool": {"filter": PINNED["query"], "should": {"match": {"title": "{{ query }}"}}}}},
    )
    set_up(shop, ("pins", None), ("pins/_doc/all", {"ids": ["p6"]}))
    shop.merge()
    set_up(shop, ("pins", None), ("pins/_doc/all", {"ids": ["p7"]}))
    # Not the shared runtime, which would keep both nodes until the last test.
    result = gate(shop, runtime=choose_runtime(None))
    assert sofa_rankings(result) == (["p6"], ["p7"])
    assert not {"not_reproduced", "unmeasured_change"} & {finding.rule for finding in result.findings}


def test_a_request_to_an_index_that_no_search_reads_is_not_reproduced():
    paths = ["pins", "pins/_doc/all", "places", "products", "products/_settings", "_settings", "_template/t", "_ltr"]
    setup = [
        *({"path": path} for path in paths),
        {"path": "_enrich/policy/near", "body": {"match": {"indices": "places"}}},
        {
            "path": "_aliases",
            "body": {"actions": [{"add": {"index": "products", "alias": name}} for name in ("pins", "shop")]},
        },
    ]
    spec = spec_of({"index.json": {}, "setup.json": setup})

    def omitted(*filled):
        requests = Definition.of(spec).node_requests
        found = of_requests([(search(spec, PINNED), PINNED)], "own", requests, lambda name: set(filled))
        return {omission.key for omission in found if not omission.is_reproduced}

    assert omitted("pins") == {*paths[3:7], "_aliases: shop"}
    assert omitted() == {*paths[:2], *paths[3:7], "_aliases: pins", "_aliases: shop", "query: index"}


def test_a_search_may_start_to_look_up_what_setup_stores_behind_an_alias(shop, gate):
    set_up(shop, ("lists-v1", {"aliases": {"lists": {}}}), ("lists-v1/_doc/all", {"ids": ["p6"]}))
    shop.merge()
    pinned = {"terms": {"_id": {"index": "lists", "id": "all", "path": "ids"}}}
    shop.write("search/query.json", {"query": {"bool": {"should": [search_in("title^3", "text")["query"], pinned]}}})
    result = gate(shop, runtime=choose_runtime(None))
    assert result.verdict == "pass" and "not_reproduced" not in rules_at(result, "warn")


@pytest.mark.parametrize("path", ["_query_rules/pins/_rule/sofa", "/_synonyms/words/sofa"])
def test_a_part_of_a_renamed_resource_cannot_be_sent_alone(path):
    with pytest.raises(InputError, match="the one request that stores all of it"):
        spec_of({"index.json": {}, "setup.json": [{"path": path, "body": {}}]})


def test_other_requests_are_sent_once_and_their_indexes_are_not_cached(node):
    files = {"index.json": {}, "setup.json": [{"path": "sent-once"}]}
    spec, server = spec_of(files, [{"id": "p1"}]), KIND.connect(node, ENGINE)
    for _ in range(2):
        index = server.build(spec, lambda count: None)
        assert index.export() is None and not index.is_repeatable(search(spec, {"query": {"match_all": {}}}))
    with pytest.raises(InputError, match=r'(?s)setup\.json: .* rejected "PUT sent-once".*already exists'):
        Built(node, files, [{"id": "p1"}])


def test_other_requests_are_never_sent_to_an_engine_url(shop, gate, node):
    set_up(shop, ("never-created", None))
    shop.merge()
    result = gate(shop, runtime=choose_runtime(None, engine_url=node.url()), force=True)
    assert_error(result, "search/setup.json", "not allowed at an engine URL")
    assert Connection(node, ENGINE, None).send("GET", "/never-created").status == 404


def test_the_nodes_of_drafts_and_of_tried_versions_do_not_add_up(node):
    running = set()

    @contextmanager
    def runtime(engine, progress):
        running.add(engine.node)
        yield node
        running.remove(engine.node)

    plain = spec_of({"index.json": {}}, [{"id": "p1"}])
    base, first, second, third = (replace(plain, engine=replace(ENGINE, node=number)) for number in range(1, 5))
    with Searcher(runtime, SilentProgress()) as searcher:
        for side in (base, first):
            searcher.index(side)
        with searcher.until(time.monotonic() + 600):
            for version in (second, third, second):
                assert searcher.index(version).documents_among(["p1"]) == {"p1"}
                assert running == {1, 2, version.engine.node}
        searcher.keep_only([base, second])
        assert running == {1, 3}
    assert not running
