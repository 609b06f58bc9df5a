"""A user's own cluster, of two nodes that these tests start."""

import signal
import socket
import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest
import requests

from gate.engines.connection import Connection
from gate.engines.opensearch.index import OpenSearchIndex
from gate.engines.opensearch.launch import OpenSearchDistribution
from gate.model.search import EngineSpec
from gate.runtimes import choose_runtime
from gate.runtimes.local import run_locally
from gate.system.interrupts import interruptible
from gate.system.progress import Progress
from tests.engines.opensearch.test_config import set_up, sofa_rankings
from tests.repository import INDEX, PRODUCTS, break_search, json_lines, move_to
from tests.results import assert_error, rankings, rules_at

ENGINE = EngineSpec("opensearch", "3.5.0", heap="400m")


class Member(OpenSearchDistribution):
    def __init__(self, *settings):
        self._flags = [f"-E{setting}" for setting in settings]

    def local_launch(self, engine, home, work):
        launch = super().local_launch(engine, home, work)
        ours = {flag.partition("=")[0] for flag in self._flags} | {"-Ediscovery.type"}
        command = [word for word in launch.command if word.partition("=")[0] not in ours]
        options = launch.environment["OPENSEARCH_JAVA_OPTS"] + " -XX:TieredStopAtLevel=1"
        environment = launch.environment | {"OPENSEARCH_JAVA_OPTS": options}
        return replace(launch, command=command + self._flags, environment=environment)


class Cluster:
    def __init__(self, first, second):
        self.url, self.second = first.url(), second

    def ask(self, method, path, body=None):
        reply = requests.request(method, self.url + path, json=body)
        assert reply.ok or reply.status_code == 404, reply.text
        return reply.json()

    def state(self):
        paths = ("/_all", "/_index_template", "/_template", "/_ingest/pipeline", "/_search/pipeline")
        counts = "/_stats/docs,indexing?filter_path=indices.*.primaries.docs,indices.*.primaries.indexing.index_total"
        return [self.ask("GET", path) for path in (*paths, counts, "/_cluster/state/metadata?filter_path=*.stored_*")]


@pytest.fixture(scope="module")
def cluster():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    seed = f"discovery.seed_hosts=127.0.0.1:{port}"
    members = [
        Member(seed, "node.name=one", "cluster.initial_cluster_manager_nodes=one", f"transport.port={port}"),
        Member(seed, "node.name=two", "node.roles=data,ingest"),
    ]
    with ExitStack() as running:
        nodes = [running.enter_context(run_locally(member, ENGINE, Progress())) for member in members]
        Connection(nodes[0], ENGINE, "/_cluster/health?wait_for_nodes=2")
        cluster = Cluster(*nodes)
        settings = {"number_of_shards": 2, "number_of_replicas": 0}
        cluster.ask("PUT", "/products-7", INDEX | {"settings": settings, "aliases": {"products": {}}})
        for product in PRODUCTS:
            cluster.ask("PUT", f"/products/_doc/{product['id']}?refresh", product)
        cluster.ask("PUT", "/_ingest/pipeline/tidy", {"processors": [{"drop": {}}]})
        harmful = {"aliases": {"products": {}}, "settings": {"default_pipeline": "tidy"}}
        cluster.ask("PUT", "/_template/everything", {"index_patterns": ["*"], **harmful})
        cluster.ask("PUT", "/_index_template/most", {"index_patterns": ["r*"], "priority": 7, "template": harmful})
        yield cluster


@pytest.fixture
def cluster_gate(cluster, gate):
    return lambda shop, **options: gate(shop, runtime=choose_runtime(None, engine_url=cluster.url), **options)


@pytest.fixture
def untouched(cluster):
    before = cluster.state()
    yield
    assert cluster.state() == before


def with_pipeline(shop, *processors):
    set_up(shop, ("_ingest/pipeline/tidy", {"processors": processors}))
    shop.write("search/index.json", INDEX | {"settings": {"default_pipeline": "tidy"}, "aliases": {"products": {}}})


def test_a_run_inherits_nothing_and_leaves_nothing(shop, cluster_gate, untouched):
    with_pipeline(shop, {"set": {"field": "title", "value": "untitled"}})
    assert sofa_rankings(cluster_gate(shop)) == (["p6", "p7"], ["p7"])


def test_analysis_files_are_inlined(shop, cluster_gate, untouched):
    move_to(shop, "opensearch", "3.5.0")
    shop.write("search/conf/synonyms.txt", "# None yet\n")
    shop.merge()
    shop.write("search/conf/synonyms.txt", "# Seats\r\n\r\nsofa => kettle\r\n")
    assert sofa_rankings(cluster_gate(shop)) == (["p6", "p7"], ["p8"])


def test_a_file_that_cannot_be_inlined_is_an_error(shop, cluster_gate, untouched):
    hyphens = {"type": "hyphenation_decompounder", "hyphenation_patterns_path": "de.xml"}
    shop.write("search/index.json", {"analysis": {"filter": {"parts": hyphens}}})
    shop.write("search/de.xml", "<hyphenation-info/>")
    assert_error(cluster_gate(shop), "search/de.xml", "Run without the URL")


@pytest.mark.parametrize(
    "processor",
    [
        {"set": {"field": "_index", "value": "products"}},
        {"script": {"source": "ctx.putAll(params)", "params": {"_index": "products"}}},
        {"script": {"source": "if (ctx.id == 'p8') ctx['_in' + 'dex'] = 'elsewhere'"}},
    ],
)
def test_a_pipeline_may_not_write_to_another_index(shop, cluster_gate, untouched, processor):
    with_pipeline(shop, processor)
    assert_error(cluster_gate(shop), '"tidy" sends documents to another index')


def test_the_output_of_both_pipelines_is_indexed_and_no_pipeline_runs_on_a_write(
    shop, cluster, cluster_gate, untouched
):
    retitle = {"set": {"field": "title", "value": "{{word}}", "if": "ctx.id == 'p1'"}}
    set_up(
        shop,
        ("_ingest/pipeline/first", {"processors": [{"set": {"field": "word", "value": "sofa"}}]}),
        ("_ingest/pipeline/last", {"processors": [retitle]}),
    )
    hiding = {"products": {"filter": {"bool": {"must_not": {"ids": {"values": ["p7"]}}}}}}
    settings = {"default_pipeline": "first", "final_pipeline": "last"}
    shop.write("search/index.json", INDEX | {"settings": settings, "aliases": hiding})
    ingested = "/_nodes/stats/ingest?filter_path=nodes.*.ingest.total.count"
    before = cluster.ask("GET", ingested)
    assert sofa_rankings(cluster_gate(shop)) == (["p6", "p7"], ["p1", "p6"])
    assert cluster.ask("GET", ingested) == before


@pytest.mark.parametrize(
    ("processor", "phrases"),
    [
        ({"drop": {"if": "ctx.id == 'p2'"}}, ['line 2 (id "p2")', "dropped"]),
        ({"fail": {"if": "ctx.id == 'p3'", "message": "no desks"}}, ['line 3 (id "p3")', "no desks"]),
    ],
)
def test_a_document_that_a_pipeline_drops_or_fails_is_named(shop, cluster_gate, untouched, processor, phrases):
    with_pipeline(shop, processor)
    assert_error(cluster_gate(shop), *phrases)


def test_shards_score_with_global_statistics(shop, cluster_gate, untouched, monkeypatch):
    scores, rank = {}, OpenSearchIndex.rank

    def recording(index, searches):
        answers = rank(index, searches)
        scores[searches[0].index.engine.shards] = [answer.scores for answer in answers]
        return answers

    monkeypatch.setattr(OpenSearchIndex, "rank", recording)
    shop.replace("rankgate.yml", "3.5.0", "3.5.0, shards: 4")
    assert "unordered_ties" in rules_at(cluster_gate(shop), "warn")
    assert scores[4] == scores[1]


def test_an_existing_index_is_only_searched(shop, cluster_gate, untouched):
    shop.replace("rankgate.yml", "search/index.json", "{existing: products}")
    shop.replace("rankgate.yml", "corpus: data/products.jsonl\n", "")
    shop.merge()
    break_search(shop)
    assert rankings(cluster_gate(shop), "candidate")["q3"] == ["p7"]
    shop.replace("rankgate.yml", "existing: products", "existing: absent")
    assert_error(cluster_gate(shop), 'no index or alias "absent"')


def test_an_existing_index_that_lacks_most_relevant_documents_is_an_error(shop, cluster_gate, untouched):
    shop.replace("rankgate.yml", "search/index.json", "{existing: products}")
    shop.replace("rankgate.yml", "corpus: data/products.jsonl\n", "")
    shop.write("data/judgments.csv", shop.read("data/judgments.csv").replace(",p", ",sku-").replace("q4,sku-", "q4,p"))
    shop.merge()
    assert_error(cluster_gate(shop, force=True), '3 of the 4 judged queries have no relevant document in the index "pr')


def test_another_product_at_the_url_is_an_error(shop, cluster_gate):
    shop.replace("rankgate.yml", "opensearch, version: 3.5.0", "elasticsearch, version: 9.2.4")
    shop.merge()
    assert_error(cluster_gate(shop, force=True), "names Elasticsearch 9.2.4", "is OpenSearch 3.5.0")


def test_ctrl_c_leaves_nothing_even_when_a_bulk_arrives_late(shop, cluster_gate, untouched, monkeypatch):
    send, deleted, landed = Connection.send, threading.Event(), threading.Event()
    first = threading.Lock()

    def interrupting(connection, method, path, *arguments, **options):
        is_held = path.endswith("_bulk") and first.acquire(blocking=False)
        if is_held:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            deleted.wait(60)
        reply = send(connection, method, path, *arguments, **options)
        if is_held:
            landed.set()
        elif method == "DELETE" and path.startswith("/rankgate-"):
            deleted.set()
        return reply

    monkeypatch.setattr(Connection, "send", interrupting)
    monkeypatch.setattr("gate.engines.cleanup._SECONDS_FOR_WRITES", 0)
    shop.write("data/products.jsonl", json_lines(PRODUCTS + [{"id": n} for n in range(12_000)]))
    with_pipeline(shop)
    shop.merge()
    with pytest.raises(KeyboardInterrupt), interruptible():
        cluster_gate(shop, force=True)
    assert landed.is_set()


# The last, since the cluster does not survive it.
def test_a_node_that_stops_during_the_searches_is_an_error(shop, cluster, cluster_gate, monkeypatch):
    rank = OpenSearchIndex.rank

    def stopping(index, searches):
        # The baseline's turn, where a fault of the inputs would be a finding and no error.
        if b"title" in searches[0].request:
            cluster.second.stop()
        return rank(index, searches)

    monkeypatch.setattr(OpenSearchIndex, "rank", stopping)
    shop.replace("rankgate.yml", "3.5.0", "3.5.0, shards: 4")
    shop.merge()
    break_search(shop)
    assert_error(cluster_gate(shop), "searched only a part of the index")
    assert not cluster.ask("GET", "/rankgate-*")
