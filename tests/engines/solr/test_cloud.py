"""A user's own Solr, given by its URL."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests

from gate.engines.adapter import RequestOptions
from gate.engines.solr import Solr
from gate.engines.solr.index import SolrIndex
from gate.engines.solr.launch import SolrDistribution
from gate.model.search import EngineSpec, Search
from gate.runtimes import choose_runtime
from gate.runtimes.local import run_locally
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.engines.solr.conftest import VERSIONS, ask, extend_schema
from tests.engines.solr.test_configsets import index_of
from tests.engines.solr.test_ltr import add_ltr, assert_text_now_wins, linear
from tests.repository import json_lines, move_to, small_shop
from tests.results import assert_error, message_of

ENGINE = EngineSpec("solr", VERSIONS[0], heap="512m", modules=("ltr",))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class CloudNode(SolrDistribution):
    def __init__(self, zookeeper_port, runs_zookeeper):
        self._options = ["-Dhost=127.0.0.1", "-XX:TieredStopAtLevel=1"]
        self._options += [] if runs_zookeeper else [f"-DzkHost=127.0.0.1:{zookeeper_port}"]
        self._zookeeper_port = zookeeper_port if runs_zookeeper else None

    def local_launch(self, engine, home, work):
        launch = super().local_launch(engine, home, work)
        options = [*self._options, f"-Djetty.port={free_port()}"]
        if self._zookeeper_port:
            settings = f"clientPort={self._zookeeper_port}\nclientPortAddress=127.0.0.1\ntickTime=2000\n"
            (launch.files_folder / "zoo.cfg").write_text(settings)
            options += ["-DzkRun", "-Dzookeeper.admin.enableServer=false"]
        at = launch.command.index("-jar")
        return replace(launch, command=[*launch.command[:at], *options, *launch.command[at:]])


@contextmanager
def cloud_node(zookeeper_port, runs_zookeeper=False):
    with run_locally(CloudNode(zookeeper_port, runs_zookeeper), ENGINE, Progress()) as node:
        Solr().connect(node, ENGINE)
        yield node


class Cluster:
    def __init__(self, url, zookeeper_port):
        self.url, self.zookeeper_port = url, zookeeper_port
        self.live = None

    @property
    def runtime(self):
        return choose_runtime(None, engine_url=self.url + "/solr")

    def get(self, path, **params):
        return requests.get(f"{self.url}/solr/{path}", params=params, timeout=60).json()

    def collections(self):
        return sorted(self.get("admin/collections", action="LIST")["collections"])

    def state(self):
        documents = self.get(f"{self.live}/select", q="*:*", fl="*,_version_", sort="id asc")["response"]["docs"]
        return self.collections(), sorted(self.get("admin/configs", action="LIST")["configSets"]), documents


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With a collection that stands for production."""
    repo, port = small_shop(tmp_path_factory.mktemp("live")), free_port()
    move_to(repo, "solr", ENGINE.version)
    with cloud_node(port, runs_zookeeper=True) as node:
        cluster = Cluster(node.url(), port)
        with Searcher(cluster.runtime, Progress()) as searcher:
            cluster.live = searcher.index(index_of(repo)).core.name
            yield cluster


@pytest.fixture
def cloud(cluster):
    before = cluster.state()
    assert len(before[2]) == 8
    yield cluster
    assert cluster.state() == before


def use_shards(repo):
    repo.replace("rankgate.yml", "kind: solr", "kind: solr, shards: 2")


def test_children_are_copied_from_shards_with_exact_statistics(solr, cloud):
    use_shards(solr)  # which brings ExactStatsCache
    extend_schema(solr, '<field name="_root_" type="string" stored="false" docValues="false"/>')
    parents = [
        {"id": f"p{n}", "_childDocuments_": [{"id": f"c{n}-{at}"} for at in range(size)]}
        for n, size in enumerate([600, 2, 1])
    ]
    solr.write("data/products.jsonl", json_lines(parents))
    with Searcher(cloud.runtime, Progress()) as searcher:
        assert list(searcher.index(index_of(solr)).snapshot.documents(["c0-7", "p1"])) == parents[:2]


def test_shards_score_as_one_core_does(solr, cloud):
    request = Solr.request({"q": "desk lamp sofa"}, RequestOptions(10, datetime.now(UTC), None))
    whole = index_of(solr)
    use_shards(solr)
    with Searcher(cloud.runtime, Progress()) as searcher:
        found = searcher.rank({"one": Search(whole, request, 10, ""), "two": Search(index_of(solr), request, 10, "")})
    one, two = (dict(zip(ranking.ids, ranking.scores, strict=True)) for ranking in found.values())
    assert len(one) == 5 and two == pytest.approx(one)


def test_each_side_has_its_own_model_on_every_shard(solr, gate, cloud):
    use_shards(solr)
    add_ltr(solr)
    solr.write("ltr/model.json", linear(0.0, 1.0))
    assert_text_now_wins(gate(solr, runtime=cloud.runtime))


def test_a_new_join_with_a_live_collection_is_unmeasured(solr, gate, cloud):
    ask(solr, fq=f"{{!join fromIndex={cloud.live} from=id to=id}}*:*")
    assert cloud.live in message_of(gate(solr, runtime=cloud.runtime), "unmeasured_change")


def test_a_rejected_configset_leaves_nothing(solr, gate, cloud):
    solr.replace("search/conf/schema.xml", "synonyms.txt", "gone.txt")
    assert_error(gate(solr, runtime=cloud.runtime), "rejected the configset", "without the engine URL")


def search_existing(repo, name):
    repo.replace("rankgate.yml", "index: search", f"index: {{existing: {name}}}")
    repo.replace("rankgate.yml", "corpus: data/products.jsonl\n", "")
    repo.merge()
    ask(repo, qf="text")


def test_an_existing_collection_is_only_searched(solr, gate, cloud):
    search_existing(solr, cloud.live)
    assert_text_now_wins(gate(solr, runtime=cloud.runtime))
    solr.replace("rankgate.yml", cloud.live, "gone")
    assert_error(gate(solr, runtime=cloud.runtime), '"gone"', "index.existing")


def test_a_standalone_solr_is_searched_but_takes_no_configset(solr, gate, shared_runtime):
    with Searcher(shared_runtime, Progress()) as searcher:
        core = searcher.index(index_of(solr)).core
        url = core.connection.node.url()
        assert_error(gate(solr, runtime=choose_runtime(None, engine_url=url), force=True), "standalone", "existing")
        search_existing(solr, core.name)
        assert_text_now_wins(gate(solr, runtime=choose_runtime(None, engine_url=url)))


def test_ctrl_c_during_a_build_leaves_nothing(solr, cloud):
    solr.append("data/products.jsonl", json_lines({"id": f"x{n}", "title": "filler"} for n in range(50_000)))
    command = [Path(sys.executable).with_name("rankgate"), "run", "--base", "main", "--engine-url", cloud.url]
    with subprocess.Popen(command, cwd=solr.path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        while cloud.collections() == [cloud.live]:
            assert run.poll() is None, run.stdout.read()
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        output = run.communicate(timeout=90)[0]
    assert run.returncode not in (0, 1) and b"Traceback" not in output


def test_a_node_that_stops_during_the_searches_is_an_error(solr, gate, cloud, monkeypatch):
    use_shards(solr)
    solr.merge()
    ask(solr, **{"shards.tolerant": True})
    rank = SolrIndex.rank
    with ExitStack() as running:
        second = running.enter_context(cloud_node(cloud.zookeeper_port))

        def rank_while_a_node_stops(index, searches):
            answered = rank(index, searches[:1])
            second.process.terminate()
            second.process.wait()
            return answered + rank(index, searches[1:])

        monkeypatch.setattr(SolrIndex, "rank", rank_while_a_node_stops)
        assert_error(gate(solr, runtime=cloud.runtime), "partial results")
