"""A frozen engine against a slow one. A small server plays it, since no engine can be made slow on demand."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gate.engines import connection, watchdog
from gate.engines.connection import Connection
from gate.errors import EngineError
from gate.model.search import EngineSpec
from gate.runtimes.url import BorrowedEngine

LARGER_THAN_A_SOCKETS_BUFFER = b" " * (32 << 20)


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setattr(watchdog, "OVERDUE_SECONDS", 0.02)
    probes, ended = threading.Semaphore(0), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if server.frozen:
                ended.wait()
            else:
                probes.release()
                self.reply(server.status)

        def do_POST(self):
            if server.frozen:
                ended.wait()
                return
            for _ in range(20):  # it is slow for as long as it takes to be probed this often
                probes.acquire()
            self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(200)

        def reply(self, status):
            self.send_response(status)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        def log_message(self, *arguments):
            """Quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.frozen, server.status = False, 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        node = BorrowedEngine(f"http://127.0.0.1:{server.server_port}", {}).node
        yield server, Connection(node, EngineSpec("solr", "9.10.1"), "/status")
        ended.set()
        server.shutdown()


@pytest.mark.parametrize("body", [b"{}", LARGER_THAN_A_SOCKETS_BUFFER], ids=["searching", "loading"])
def test_a_frozen_engine_is_reported_and_not_waited_for_again(engine, monkeypatch, body):
    server, connected = engine
    monkeypatch.setattr(connection, "SILENT_SECONDS", 0.1)
    server.frozen = True
    for _ in range(2):
        with pytest.raises(EngineError, match=r"Solr 9\.10\.1 stopped answering.*frozen"):
            connected.send("POST", "/work", body)


@pytest.mark.parametrize(
    ("body", "status"), [(b"{}", 200), (LARGER_THAN_A_SOCKETS_BUFFER, 503)], ids=["search", "load"]
)
def test_a_slow_engine_is_not_cut_off(engine, monkeypatch, body, status):
    server, connected = engine
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.2)
    server.status = status
    assert connected.send("POST", "/work", body).status == 200


def test_a_search_that_hangs_on_a_live_engine_ends_at_the_limit(engine, monkeypatch):
    _, connected = engine
    monkeypatch.setattr(connection, "SEARCH_SECONDS", 0.1)
    with pytest.raises(EngineError, match=r"did not answer POST /select within the limit of 0\.1 s"):
        connected.search("/select", b"{}")
