"""Canned Elasticsearch responses, for what the servers in tests/contract cannot produce.

They lack synonym sets, query rules, Querqy and licensed retrievers, and do not reject chosen items of a batch.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from gate.engines import kind_of
from gate.model.search import EngineSpec
from gate.runtimes import choose_runtime
from tests.engines.opensearch.test_config import set_up
from tests.repository import PRODUCTS
from tests.results import assert_error, rankings

SHARDS = {"total": 1, "successful": 1, "skipped": 0, "failed": 0}
REJECTED = {"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "rejected execution"}}
SYNONYMS = {
    "filter": {"same": {"type": "synonym_graph", "synonyms_set": "words", "updateable": True}},
    "analyzer": {"searching": {"tokenizer": "standard", "filter": ["lowercase", "same"]}},
}
SEARCHED = {"type": "text", "analyzer": "standard", "search_analyzer": "searching"}


def hits(*ids, total=None):
    found = [{"_index": "any", "_id": name, "_score": 1.0} for name in ids]
    counted = {"value": len(ids) if total is None else total, "relation": "eq"}
    return {"took": 1, "timed_out": False, "_shards": SHARDS, "hits": {"total": counted, "hits": found}}


class Replies(BaseHTTPRequestHandler):
    """Canned replies, which rank nothing. The server keeps what it was sent."""

    def answer(self):
        url, server = urlsplit(self.path), self.server
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        lines = [json.loads(line) for line in content.splitlines()]
        server.seen.append((self.command, url.path, lines))
        status, endpoint = 200, url.path.rpartition("/")[2]
        if url.path == "/":
            reply = {
                "version": {"number": server.version, "build_flavor": "default"},
                "tagline": "You Know, for Search",
            }
        elif endpoint == "_bulk":
            created = {"result": "created", "status": 201}
            reply = {"items": [{"index": server.take("_bulk", created)} for _ in lines[::2]]}
        elif endpoint == "_msearch":
            reply = {"responses": [server.take("_msearch", hits("p1") | {"status": 200}) for _ in lines[::2]]}
        elif endpoint == "_search":
            reply = hits(*lines[0]["query"].get("ids", {}).get("values", []), total=len(PRODUCTS))
        elif endpoint == "_field_caps":
            reply = {"fields": {name: {"text": {"type": "text"}} for name in ("title", "text")}}
        elif self.command == "GET":
            reply = {}
        else:
            is_rules = url.path.startswith(("/_synonyms", "/_query_rules")) and self.command == "PUT"
            status = 201 if is_rules else 200
            reply = {"result": "created"} if is_rules else {"acknowledged": True, "shards_acknowledged": True}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("X-Elastic-Product", "Elasticsearch")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        """Quiet."""


@pytest.fixture
def canned(shop, gate):
    with ThreadingHTTPServer(("127.0.0.1", 0), Replies) as server:
        server.seen, server.version, server.first = [], "9.2.4", {}
        server.take = lambda endpoint, usual: server.first[endpoint].pop(0) if server.first.get(endpoint) else usual

        def run():
            shop.replace("rankgate.yml", "opensearch, version: 3.5.0", f"elasticsearch, version: {server.version}")
            shop.merge()
            url = f"http://127.0.0.1:{server.server_port}"
            return gate(shop, runtime=choose_runtime(None, engine_url=url), force=True)

        server.gate = run
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def with_synonym_set(shop, rule):
    set_up(shop, ("_synonyms/words", {"synonyms_set": [{"synonyms": rule}]}))
    mappings = {"properties": {"title": SEARCHED, "text": SEARCHED}}
    shop.write("search/index.json", {"settings": {"analysis": SYNONYMS}, "mappings": mappings})


def test_version_before_8_8_is_sent_no_merge_policy(canned):
    canned.version = "8.7.1"
    assert canned.gate().measured
    [[index]] = [lines for method, _, lines in canned.seen if method == "PUT"]
    assert not [name for name in index["settings"] if name.startswith(("merge", "search"))]


def test_synonym_sets_and_rules_have_names_of_their_own_and_are_removed(shop, canned):
    with_synonym_set(shop, "sofa, couch")
    set_up(
        shop,
        ("_synonyms/words", {"synonyms_set": []}),
        ("_query_rules/pins", {"rules": []}),
        ("_querqy/rewriter/typos", {"class": "any"}),
    )
    querqy = {"querqy": {"matching_query": {"query": "{{ query }}"}, "rewriters": ["typos", {"name": "typos"}]}}
    rule = {"ruleset_ids": ["pins", "shared"], "retriever": {"standard": {"query": querqy}}}
    shop.write("search/query.json", {"retriever": {"rule": rule}})
    shop.replace("data/queries.csv", "desk lamp", "pins")
    assert canned.gate().measured
    created = {path: lines[0] for method, path, lines in canned.seen if method == "PUT"}
    *resources, index = created
    own = index[1:]
    assert resources == [f"/_synonyms/{own}-words", f"/_query_rules/{own}-pins", f"/_querqy/rewriter/{own}-typos"]
    assert created[index]["settings"]["analysis.filter.same.synonyms_set"] == f"{own}-words"
    sent = next(lines[1] for _, path, lines in canned.seen if path.endswith("_msearch"))["retriever"]["rule"]
    assert sent["ruleset_ids"] == [f"{own}-pins", "shared"]
    assert sent["retriever"]["standard"]["query"]["querqy"] == {
        "matching_query": {"query": "pins"},
        "rewriters": [f"{own}-typos", {"name": f"{own}-typos"}],
    }
    assert [path for method, path, _ in canned.seen if method == "DELETE"] == list(reversed(created))


def test_only_the_items_that_were_too_much_are_sent_again(canned):
    canned.first = {"_bulk": [REJECTED] * 3, "_msearch": [REJECTED]}
    assert rankings(canned.gate(), "candidate")["q1"] == ["p1"]
    sizes = [len(lines) // 2 for _, path, lines in canned.seen if path.endswith(("_bulk", "_msearch"))]
    assert sizes == [8, 3, 4, 1]


def test_a_licence_that_lacks_a_feature_is_named(canned):
    reason = "current license is non-compliant for [Reciprocal Rank Fusion (RRF)]"
    canned.first = {"_msearch": [{"status": 403, "error": {"type": "security_exception", "reason": reason}}]}
    assert_error(canned.gate(), "search/query.json", "Elasticsearch 9.2.4", reason)


def test_its_image_is_started_as_one_node_without_security():
    engine = EngineSpec("elasticsearch", "3.5.0", heap="2g")
    distribution = kind_of(engine).distribution
    launch = distribution.container_launch(engine)
    assert distribution.package(engine) is None
    assert (launch.image, launch.owner) == ("docker.elastic.co/elasticsearch/elasticsearch:3.5.0", (1000, 0))
    assert launch.environment.items() >= {"discovery.type": "single-node", "xpack.security.enabled": "false"}.items()
    assert "-Xmx2g" in launch.environment["ES_JAVA_OPTS"]
