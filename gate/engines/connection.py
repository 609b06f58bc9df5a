"""HTTP to one node. When the node is gone, the error says what became of it."""

import re
import socket
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import orjson
import urllib3
from urllib3.exceptions import HTTPError, SSLError
from urllib3.exceptions import TimeoutError as NoReplyError

from gate.engines.launch import Access, Node
from gate.engines.redaction import redact_credentials
from gate.engines.watchdog import Watchdog
from gate.errors import EngineError, EngineStartError
from gate.model.search import EngineSpec

START_SECONDS = 300
_SERVICE_START_SECONDS = 60  # a job's service container may still be starting
_CONNECT_SECONDS = 5
# With the watchdog's own wait, a frozen engine is reported within a minute.
SILENT_SECONDS = 40
# For one request, which can hold 200 searches.
SEARCH_SECONDS = 30 * 60
_START_POLL_SECONDS = 10
_POLL_SECONDS = 0.05
_MOST_CONNECTIONS = 64
_SECONDS_TO_DIE = 2
# These notice in 15 s that the network to an engine that we wait for is gone.
_DEAD_PEER_OPTIONS = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 5, "TCP_NODELAY": 1}
_CREDENTIALS_ADVICE = (
    "Check RANKGATE_ENGINE_USER and RANKGATE_ENGINE_PASSWORD, RANKGATE_ENGINE_API_KEY or RANKGATE_ENGINE_TOKEN, "
    "and their rights. For an Amazon domain that requires IAM, set RANKGATE_ENGINE_AWS_REGION."
)
_SIGNED_REQUEST_ADVICE = (
    "Check that RANKGATE_ENGINE_AWS_REGION is the domain's region, that the AWS credentials have not expired, "
    "and that the domain's access policy allows them."
)


class Reply(NamedTuple):
    status: int
    body: Any


def backing_off() -> Iterator[None]:
    """One turn for each attempt at a busy engine, with longer and longer waits between: a minute in all."""
    yield
    for doublings in range(8):
        time.sleep(0.25 * 2**doublings)
        yield


def _pool(access: Access | None) -> urllib3.PoolManager:
    """urllib3 itself: Solr takes one request for each search, and `requests` costs as much CPU as a quick one."""
    options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in _DEAD_PEER_OPTIONS.items()
        if hasattr(socket, name)
    ]
    bundle = access.ca_bundle if access else None
    trust: dict[str, Any] = {"ca_cert_dir" if Path(bundle).is_dir() else "ca_certs": bundle} if bundle else {}
    return urllib3.PoolManager(maxsize=_MOST_CONNECTIONS, socket_options=options, **trust)


# Elasticsearch says this with HTTP 403, and no right would help.
UNLICENSED = re.compile("licen[sc]e is non-compliant", re.IGNORECASE)


class ForbiddenError(EngineError):
    """The engine knows the credentials, and they lack a right."""


class Connection:
    def __init__(self, node: Node, engine: EngineSpec, ready_path: str | None) -> None:
        """Waits until `ready_path`, if there is one, answers."""
        self.node, self.engine = node, engine
        self._pool, self._probe_pool = _pool(node.access), _pool(node.access)
        self._probe_path = (ready_path or "/").partition("?")[0]
        self._watchdog = Watchdog(self._is_silent)
        self._watchdog.guard(self._pool)
        self._headers = (
            {"Authorization": node.access.authorization} if node.access and node.access.authorization else {}
        )
        self._url = self._wait_until_ready(ready_path) if ready_path else str(node.url())

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        params: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        seconds: float | None = None,
    ) -> Reply:
        """With no `seconds`, it waits for as long as the engine shows signs of life."""
        reply = self._exchange(method, path, body, params, content_type, seconds)
        try:
            return Reply(reply.status, orjson.loads(reply.data if reply.status < 400 else self._text(reply)))
        except orjson.JSONDecodeError:
            if reply.status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):  # Solr's are pages of HTML
                return Reply(reply.status, {})
            raise EngineError(
                f"{self.engine} answered {method} {path} with HTTP {reply.status} and no JSON:\n"
                + self._text(reply)[:500]
            ) from None

    def search(
        self, path: str, body: bytes, *, params: Mapping[str, str] | None = None, content_type: str = "application/json"
    ) -> Reply:
        """A search can hang on a node that shows signs of life, so it has a time limit."""
        return self.send("POST", path, body, params=params, content_type=content_type, seconds=SEARCH_SECONDS)

    def get_bytes(self, path: str, params: Mapping[str, str]) -> bytes:
        reply = self._exchange("GET", path, None, params, "text/plain", None)
        if reply.status >= 400:
            raise EngineError(f"{self.engine} answered GET {path} with HTTP {reply.status}:\n{self._text(reply)[:500]}")
        return reply.data

    def _exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        params: Mapping[str, str] | None,
        content_type: str,
        seconds: float | None,
    ) -> urllib3.BaseHTTPResponse:
        # SigV4 requires %20, and not +, for a space.
        url = self._url + path + (f"?{urlencode(params, quote_via=quote)}" if params else "")
        for _ in backing_off():
            sent_at = time.monotonic()
            try:
                with self._watchdog.waiting():
                    reply = self._request(self._pool, method, url, body, content_type, seconds)
            except HTTPError as error:
                if seconds and time.monotonic() - sent_at >= seconds and not self._watchdog.frozen:
                    raise EngineError(
                        f"{self.engine} did not answer {method} {path} within the limit of {seconds:,g} s, so nothing "
                        "was scored. Look for a script or a query that never ends, or an overloaded engine."
                    ) from None
                raise self._lost(error) from None
            if reply.status != HTTPStatus.TOO_MANY_REQUESTS:
                break
        self._check_allowed(reply, f"{method} {path}")
        return reply

    def _request(
        self,
        pool: urllib3.PoolManager,
        method: str,
        url: str,
        body: bytes | None,
        content_type: str,
        seconds: float | None,
    ) -> urllib3.BaseHTTPResponse:
        headers = self._headers | {"Content-Type": content_type}
        if self.node.access and self.node.access.sign_request:
            headers |= self.node.access.sign_request(method, url, body)
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=seconds)
        return pool.urlopen(method, url, body=body, headers=headers, timeout=timeout, retries=False, redirect=False)

    def _probe(self, url: str, seconds: float) -> urllib3.BaseHTTPResponse:
        return self._request(self._probe_pool, "GET", url, None, "application/json", seconds)

    def _is_silent(self) -> bool:
        """Any reply is a sign of life, and so is a refusal. A host that is out of reach is tried again."""
        deadline = time.monotonic() + SILENT_SECONDS
        while (seconds := deadline - time.monotonic()) > 0:
            try:
                self._probe(self._url + self._probe_path, seconds)
            except HTTPError as error:
                if isinstance(error.__cause__, ConnectionRefusedError) or not isinstance(error, NoReplyError):
                    return False
                time.sleep(_POLL_SECONDS)
            else:
                return False
        return True

    def _wait_until_ready(self, path: str) -> str:
        seconds = _SERVICE_START_SECONDS if self.node.access else START_SECONDS
        deadline, last = time.monotonic() + seconds, "no answer"
        while time.monotonic() < deadline:
            if exit_reason := self.node.exit_reason():
                raise EngineStartError(f"{self.engine} did not start. {exit_reason}")
            try:
                if url := self.node.url():
                    patience = min(SILENT_SECONDS, max(deadline - time.monotonic(), 1))
                    # An engine of ours is asked again sooner, to notice that it was paused.
                    reply = self._probe(url + path, patience if self.node.access else _START_POLL_SECONDS)
                    # Credentials that may only search are refused here, by an engine that is up.
                    if reply.status == HTTPStatus.OK or (self.node.access and reply.status == HTTPStatus.FORBIDDEN):
                        return url
                    self._check_allowed(reply, f"GET {path}")
                    last = f"HTTP {reply.status}: {self._text(reply)[:500]}"
                    if self.node.access and reply.status < 500 and reply.status not in (408, 429):
                        raise EngineError(f"The engine URL is not that of {self.engine}. GET {path} gave:\n{last}")
            except SSLError as error:
                raise EngineError(
                    f"No secure connection to the engine. "
                    f"For a private authority, set RANKGATE_ENGINE_CA_BUNDLE.\n{error}"
                ) from None
            except HTTPError:
                pass
            time.sleep(_POLL_SECONDS * (10 if self.node.access else 1))
        advice = " Check the engine URL's scheme, host and port." if self.node.access else ""
        raise EngineStartError(f"{self.engine} was not ready after {seconds} s.{advice} Last seen: {last}")

    def _check_allowed(self, reply: urllib3.BaseHTTPResponse, request: str) -> None:
        is_refused = self.node.access and reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        if is_refused and not UNLICENSED.search(self._text(reply)):
            kind = ForbiddenError if reply.status == HTTPStatus.FORBIDDEN else EngineError
            is_signed = self.node.access and self.node.access.sign_request
            advice = _SIGNED_REQUEST_ADVICE if is_signed else _CREDENTIALS_ADVICE
            raise kind(f"{self.engine} refused {request} with HTTP {reply.status}. {advice}\n{self._text(reply)[:500]}")

    def _text(self, reply: urllib3.BaseHTTPResponse) -> str:
        """A proxy's refusal can repeat the credentials, and Amazon's signature error repeats the session token."""
        text = reply.data.decode(errors="replace")
        return redact_credentials(text, self.node.access.secrets) if self.node.access else text

    def _lost(self, error: HTTPError) -> EngineError:
        if self._watchdog.frozen:
            return EngineError(
                f"{self.engine} stopped answering, so nothing was scored. It is frozen or out of reach: "
                f"not even a request for its status got a reply in {SILENT_SECONDS} s. Run the gate again."
            )
        # Its sockets close a moment before its process is gone.
        for _ in range(int(_SECONDS_TO_DIE / _POLL_SECONDS)):
            if exit_reason := self.node.exit_reason():
                return EngineError(f"{self.engine} stopped in the middle of the run. {exit_reason}")
            time.sleep(_POLL_SECONDS)
        return EngineError(f"{self.engine} stopped answering, so nothing was scored. Run the gate again.\n{error}")
