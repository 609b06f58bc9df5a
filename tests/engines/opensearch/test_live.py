"""`init --from` against canned responses, for versions, modules and services that tests/contract cannot run."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from gate.cli.onboarding.init import Options, initialise
from gate.errors import InputError
from gate.runtimes import choose_runtime
from gate.system.progress import SilentProgress
from tests.engines.opensearch.built import Built
from tests.engines.opensearch.test_elasticsearch import SYNONYMS, hits
from tests.results import assert_error

FIELDS = {
    "title": {"type": "text"},
    "vec": {"type": "dense_vector"},
}
SOURCE = {"title": "desk lamp"}
RULES = [{"id": f"r{n}", "synonyms": f"a{n}, b{n}"} for n in range(25)]
AMAZON = {"version": {"number": "7.10.2"}, "tagline": "The OpenSearch Project: https://opensearch.org/"}
FORBIDDEN = 403, {"error": {"type": "security_exception", "reason": "action is unauthorized"}}


class Replies(BaseHTTPRequestHandler):
    def reply(self, url, lines):
        server, endpoint = self.server, url.path.rpartition("/")[2]
        if url.path in server.pages:
            return server.pages[url.path]
        if url.path == "/_synonyms/words":
            return 200, {"count": len(RULES), "synonyms_set": RULES[: int(parse_qs(url.query).get("size", [10])[0])]}
        if endpoint == "_field_caps":
            return 200, {"fields": {name: {field["type"]: {"searchable": True}} for name, field in FIELDS.items()}}
        if endpoint == "_msearch":
            found = (hits("p1" if "title" in str(body) else "p2") for body in lines[1::2])
            return 200, {"responses": [each | {"status": 200} for each in found]}
        if endpoint != "_search":
            return 404, {}
        body = lines[0]
        if body.get("_source") == {"exclude_vectors": False}:
            return 400, {"error": {"type": "parsing_exception", "reason": "Unknown key [exclude_vectors]"}}
        found = hits() if "search_after" in body else hits(*body["query"].get("ids", {}).get("values", ["p1"]))
        vectors = {"vec": [1.0, 0.0]} if body.get("_source") is True or not server.excludes_vectors else {}
        for hit in found["hits"]["hits"]:
            hit |= {"_source": SOURCE | vectors, "sort": [1, 1]}
        return 200, found

    def answer(self):
        lines = self.rfile.read(int(self.headers.get("Content-Length", 0))).splitlines()
        status, reply = self.reply(urlsplit(self.path), list(map(json.loads, lines)))
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        """Quiet."""


@pytest.fixture
def live():
    with ThreadingHTTPServer(("127.0.0.1", 0), Replies) as server:
        index = {"settings": {"index.analysis.filter.same.synonyms_set": "words"}, "mappings": {"properties": FIELDS}}
        server.pages = {"/": (200, {"version": {"number": "9.5.3"}}), "/shop": (200, {"shop": index})}
        server.pages["/shop/_mapping/field/*"] = 200, {}
        server.excludes_vectors = False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def init(live, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda engine=None: "\n".join(
        initialise(Options(live.url, ("shop",), None, (), None, None, engine, 5), SilentProgress())
    )


@pytest.fixture
def gate_existing(shop, gate, live):
    def run(before, after):
        config = [line for line in shop.read("rankgate.yml").splitlines() if not line.startswith(("engine", "index"))]
        own = ["engine: {kind: elasticsearch, version: 9.5.3}", "index: {existing: shop}"]
        shop.write("rankgate.yml", "\n".join([*own, *config, ""]))
        shop.write("search/query.json", before)
        shop.merge()
        shop.write("search/query.json", after)
        return gate(shop, runtime=choose_runtime(None, engine_url=live.url), force=True)

    return run


def match(field):
    return {"query": {"match": {field: "{{ query }}"}}}


def test_vectors_are_copied_from_elasticsearch_that_rejects_exclude_vectors(init, tmp_path):
    init()
    assert json.loads((tmp_path / "data/corpus.jsonl").read_text())["vec"] == [1.0, 0.0]


def test_vectors_are_copied_from_knn_that_excludes_them_by_default(live, init, tmp_path):
    live.pages["/"] = 200, {"version": {"number": "3.8.0", "distribution": "opensearch"}}
    live.excludes_vectors = True
    init()
    assert json.loads((tmp_path / "data/corpus.jsonl").read_text())["vec"] == [1.0, 0.0]


def test_semantic_text_field_is_left_out_of_multi_match(live, init, tmp_path):
    capabilities = {name: {"text": {"searchable": True}} for name in ("summary", "title")}
    mappings = {"summary": {"mapping": {"summary": {"type": "semantic_text"}}}}
    live.pages["/shop/_field_caps"] = 200, {"fields": capabilities}
    live.pages["/shop/_mapping/field/*"] = 200, {"shop": {"mappings": mappings}}
    init()
    assert json.loads((tmp_path / "search/query.json").read_text())["query"]["multi_match"]["fields"] == ["title"]


def test_a_whole_synonym_set_is_copied(init, tmp_path):
    init()
    setup = json.loads((tmp_path / "search/setup.json").read_text())
    assert setup == [{"method": "PUT", "path": "_synonyms/words", "body": {"synonyms_set": RULES}}]


@pytest.mark.parametrize(
    ("reply", "said"), [((404, {}), "does not have"), ((200, {"count": 30, "synonyms_set": RULES}), "25 of the 30")]
)
def test_a_synonym_set_is_never_copied_in_part(live, init, reply, said):
    live.pages["/_synonyms/words"] = reply
    with pytest.raises(InputError, match=said):
        init()


def test_a_synonym_set_that_setup_lacks_is_an_error(node):
    with pytest.raises(InputError, match='names the synonym set "words", which setup lacks'):
        Built(node, {"index.json": {"settings": {"analysis": SYNONYMS}}}, [{"id": "p1"}])


def test_compatibility_mode_gives_the_version_of_the_nodes(live, init, tmp_path):
    live.pages |= {"/": (200, AMAZON), "/_nodes": (200, {"nodes": {"a": {"version": "2.17.0"}}})}
    init()
    assert "2.17.0" in (tmp_path / "rankgate.yml").read_text()


@pytest.mark.parametrize("nodes", [FORBIDDEN, (200, {"nodes": {"a": {"version": "7.10.2"}}})])
def test_a_hidden_version_is_asked_for(live, init, tmp_path, nodes):
    live.pages |= {"/": (200, AMAZON), "/_nodes": nodes}
    with pytest.raises(InputError, match="Add --engine opensearch:VERSION"):
        init()
    init("opensearch:2.15.0")
    assert "2.15.0" in (tmp_path / "rankgate.yml").read_text()


def test_a_missing_licence_is_not_blamed_on_the_key(live, gate_existing):
    reason = "current license is non-compliant for [Reciprocal Rank Fusion (RRF)]"
    live.pages["/shop/_msearch"] = 403, {"error": {"type": "security_exception", "reason": reason}}
    result = gate_existing(match("title"), match("all"))
    assert_error(result, reason, "paid or trial licence")
    assert "RANKGATE_ENGINE" not in result.error
