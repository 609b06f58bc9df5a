"""Serves the judging page on loopback, to no one but the holder of its address."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from gate.cli.judge.grading import Grading
from gate.errors import InputError
from gate.report.rendering import template_text
from gate.system.background import in_background

_LONGEST_BODY = 1000
_FILES = {
    "": ("judge.html", "text/html"),
    "judge.js": ("judge.js", "text/javascript"),
    "hit.js": ("hit.js", "text/javascript"),
    "hit.css": ("hit.css", "text/css"),
    "judge.css": ("judge.css", "text/css"),
    "report.css": ("report.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src http: https: data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


class PageServer(ThreadingTCPServer):
    """It takes its port at once, so that one in use is reported before an engine starts."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64
    grading: Grading

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Leave out --port for a free one."
            ) from None
        self.token = secrets.token_urlsafe(24)

    @contextmanager
    def serving(self, grading: Grading) -> Iterator[str]:
        """Gives the page's address."""
        self.grading = grading
        in_background(lambda: self.serve_forever(poll_interval=0.1))
        try:
            yield f"http://127.0.0.1:{self.server_address[1]}/{self.token}/"
        finally:
            self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line holds the token."""

    def do_GET(self) -> None:
        name = self._allowed_name()
        if name == "state":
            self._send_state(HTTPStatus.OK)
        elif name in _FILES:
            file, kind = _FILES[name]
            self._send(HTTPStatus.OK, kind, template_text(file))
        else:
            self._refuse()

    def do_POST(self) -> None:
        if self._allowed_name() != "act" or "Origin" not in self.headers:
            self._refuse()
            return
        try:
            length = int(self.headers.get("Content-Length", ""))
            body = json.loads(self.rfile.read(length) if 0 < length <= _LONGEST_BODY else b"")
            turn, action = body["turn"], body["action"]
        except ValueError, TypeError, KeyError:
            self._send(HTTPStatus.BAD_REQUEST, "text/plain", "Send JSON with a turn and an action.")
            return
        try:
            self.server.grading.act(turn, action)
        except InputError as error:
            self._send_state(HTTPStatus.CONFLICT, problem=str(error))
        else:
            self._send_state(HTTPStatus.OK)

    def _allowed_name(self) -> str | None:
        """The path after the token. The Host check stops DNS rebinding, and allows any port for an SSH tunnel."""
        host = self.headers.get("Host", "")
        token, slash, name = self.path.removeprefix("/").partition("/")
        is_allowed = (
            host.partition(":")[0] in ("127.0.0.1", "localhost")
            and self.headers.get("Origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self.server.token.encode())
        )
        return name if is_allowed and slash else None

    def _refuse(self) -> None:
        self._send(HTTPStatus.FORBIDDEN, "text/plain", "Open the address that `rankgate judge` printed.")

    def _send_state(self, status: HTTPStatus, **more: str) -> None:
        self._send(status, "application/json", json.dumps(self.server.grading.state() | more))

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
