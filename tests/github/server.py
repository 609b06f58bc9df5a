"""A GitHub for tests: the REST, GraphQL and git endpoints that the action uses, and their limits."""

import json
import os
import re
import subprocess
import threading
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

REPOSITORY = "acme/shop"
BOT = "github-actions[bot]"
TOKEN = "ghs_workflow"
READ_ONLY_TOKEN = "ghs_fork"

Json = dict[str, Any]


@dataclass(frozen=True)
class Account:
    login: str
    can_write: bool = True

    @property
    def is_app(self) -> bool:
        return self.login.endswith("[bot]")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any = b""  # bytes, or a value to send as JSON
    headers: dict[str, str] = field(default_factory=dict)


def _refusal(status: int, message: str) -> Reply:
    return Reply(status, {"message": message})


def _invalid(message: str) -> Reply:
    return Reply(422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]})


class FakeGitHub:
    """`url` is GITHUB_SERVER_URL. With `enterprise`, the API answers only under /api/v3 and /api/graphql.

    `comments` and `statuses` hold what GitHub would return, oldest first. A comment also has its
    `issue` number, and a status its `sha`.
    """

    def __init__(self, host: str = "127.0.0.1", *, enterprise: bool = False) -> None:
        self.comments: list[Json] = []
        self.statuses: list[Json] = []
        self.pulls: dict[int, Json] = {}
        self.permissions: dict[str, str] = {}  # by login; everyone else can read
        self.requests: list[Request] = []
        self.accounts = {TOKEN: Account(BOT), READ_ONLY_TOKEN: Account(BOT, can_write=False)}
        self.origin: Path | None = None  # the bare repository that git clients are served
        self.git_bytes_sent = 0
        self._edited_at: dict[str, str] = {}  # by node id; only GraphQL shows it
        self._faults: list[tuple[str, str, Reply, bool]] = []
        self._ids = count(1001)
        self._lock = threading.Lock()
        self._rest_prefix = "/api/v3" if enterprise else ""
        self._graphql_path = "/api/graphql" if enterprise else "/graphql"
        self._server = ThreadingHTTPServer((host, 0), _handler_for(self))
        self.url = f"http://{host}:{self._server.server_port}"
        self.api_url = self.url + self._rest_prefix
        self.graphql_url = self.url + self._graphql_path

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add_comment(self, issue: int, login: str, body: str) -> Json:
        user = {"login": login, "type": "Bot" if Account(login).is_app else "User"}
        self.comments.append({"id": next(self._ids), "issue": issue, "user": user, "body": body})
        self.comments[-1] |= {"created_at": "2026-01-01T10:00:00Z", "updated_at": "2026-01-01T10:00:00Z"}
        self.comments[-1]["node_id"] = f"IC_{self.comments[-1]['id']}"
        return self.comments[-1]

    def open_pull(self, number: int, head_sha: str, author: str = "author", head: str = "acme:change") -> None:
        self.pulls[number] = {"number": number, "user": {"login": author}, "head": {"sha": head_sha, "label": head}}

    def comments_by(self, login: str = BOT) -> list[Json]:
        return [comment for comment in self.comments if comment["user"]["login"] == login]

    def fail_once(self, method: str, path_part: str, reply: Reply, *, takes_effect: bool = False) -> None:
        """The next such request gets this reply."""
        self._faults.append((method, path_part, reply, takes_effect))

    def answer(self, request: Request) -> Reply:
        with self._lock:
            self.requests.append(request)
            for fault in self._faults:
                method, path_part, reply, takes_effect = fault
                if method == request.method and path_part in request.path:
                    self._faults.remove(fault)
                    if takes_effect:
                        self._api(request)
                    return reply
            if request.path.startswith(f"/{REPOSITORY}.git/"):
                return self._git(request)
            return self._api(request)

    def _api(self, request: Request) -> Reply:
        if not request.headers["User-Agent"]:
            return _refusal(403, "Please make sure your request has a User-Agent header")
        if request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            return _refusal(400, "The API version is not supported")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token") or token not in self.accounts:
            return _refusal(401, "Bad credentials")
        rest = f"{self._rest_prefix}/repos/{REPOSITORY}"
        routes = {
            f"POST {self._graphql_path}": self._graphql,
            f"GET {self._rest_prefix}/user": self._user,
            rf"GET {rest}/issues/(\d+)/comments": self._list_comments,
            rf"POST {rest}/issues/(\d+)/comments": self._create_comment,
            rf"(?:PATCH|DELETE) {rest}/issues/comments/(\d+)": self._change_comment,
            rf"POST {rest}/statuses/(\w+)": self._create_status,
            rf"GET {rest}/commits/(\w+)/statuses": self._list_statuses,
            rf"GET {rest}/pulls": self._list_pulls,
            rf"GET {rest}/pulls/(\d+)": self._pull,
            rf"GET {rest}/collaborators/([^/]+)/permission": self._permission,
        }
        account = self.accounts[token]
        for route, endpoint in routes.items():
            if match := re.fullmatch(route, f"{request.method} {request.path}"):
                if request.method != "GET" and request.path.startswith(rest) and not account.can_write:
                    return _refusal(403, "Resource not accessible by integration")
                return endpoint(request, account, *match.groups())
        return _refusal(404, "Not Found")

    def _graphql(self, request: Request, account: Account) -> Reply:
        asked = json.loads(request.body)
        query = "".join(asked["query"].split())
        if query == "query($id:ID!){node(id:$id){...onIssueComment{lastEditedAt}}}":
            node = asked["variables"]["id"]
            if all(comment["node_id"] != node for comment in self.comments):
                return Reply(200, {"data": {"node": None}, "errors": [{"type": "NOT_FOUND"}]})
            return Reply(200, {"data": {"node": {"lastEditedAt": self._edited_at.get(node)}}})
        if re.fullmatch(r"(query)?\{viewer\{login\}\}", query):
            return Reply(200, {"data": {"viewer": {"login": account.login}}})
        return Reply(200, {"errors": [{"message": "This server does not know that query"}]})

    def _user(self, request: Request, account: Account) -> Reply:
        if account.is_app:
            return _refusal(403, "Resource not accessible by integration")
        return Reply(200, {"login": account.login})

    def _list_pulls(self, request: Request, account: Account) -> Reply:
        head = dict(parse_qsl(request.query)).get("head")
        return Reply(200, [pull for pull in self.pulls.values() if head in (None, pull["head"]["label"])])

    def _pull(self, request: Request, account: Account, number: str) -> Reply:
        return Reply(200, self.pulls[int(number)]) if int(number) in self.pulls else _refusal(404, "Not Found")

    def _permission(self, request: Request, account: Account, login: str) -> Reply:
        role = self.permissions.get(login, "read")
        return Reply(200, {"permission": {"maintain": "write", "triage": "read"}.get(role, role), "role_name": role})

    def _list_comments(self, request: Request, account: Account, issue: str) -> Reply:
        query = dict(parse_qsl(request.query))
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        comments = [comment for comment in self.comments if comment["issue"] == int(issue)]
        link = f'<{self.url}{request.path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"Link": link} if page * size < len(comments) else {}
        return Reply(200, comments[(page - 1) * size : page * size], headers)

    def _create_comment(self, request: Request, account: Account, issue: str) -> Reply:
        body = json.loads(request.body)["body"]
        return _refusal_of_body(body) or Reply(201, self.add_comment(int(issue), account.login, body))

    def _change_comment(self, request: Request, account: Account, comment_id: str) -> Reply:
        # As on GitHub, write access is enough to change anyone's comment.
        comment = next((comment for comment in self.comments if comment["id"] == int(comment_id)), None)
        if comment is None:
            return _refusal(404, "Not Found")
        if request.method == "DELETE":
            self.comments.remove(comment)
            return Reply(204)
        body = json.loads(request.body)["body"]
        if refusal := _refusal_of_body(body):
            return refusal
        comment |= {"body": body, "updated_at": "2026-01-01T11:00:00Z"}
        self._edited_at[comment["node_id"]] = comment["updated_at"]
        return Reply(200, comment)

    def _list_statuses(self, request: Request, account: Account, sha: str) -> Reply:
        return Reply(200, [status for status in reversed(self.statuses) if status["sha"] == sha])

    def _create_status(self, request: Request, account: Account, sha: str) -> Reply:
        status = json.loads(request.body)
        description = status.get("description", "")
        if status["state"] not in ("error", "failure", "pending", "success"):
            return _invalid("state is not included in the list")
        if len(description) > 140:
            return _invalid("description is too long (maximum is 140 characters)")
        if any(ord(character) > 0xFFFF for character in description):
            return _invalid("description doesn't accept 4-byte Unicode")
        self.statuses.append({**status, "sha": sha, "creator": {"login": account.login}})
        return Reply(201, self.statuses[-1])

    def _git(self, request: Request) -> Reply:
        """A private repository, served by git's own CGI program."""
        accepted = {b64encode(f"x-access-token:{token}".encode()).decode() for token in self.accounts}
        offered = request.headers.get_all("Authorization", [])
        if len(offered) > 1:
            return Reply(400, b'Duplicate header: "Authorization"')
        if not offered or offered[0].partition(" ")[2] not in accepted:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        if self.origin is None:
            return Reply(404)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.origin),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path.removeprefix(f"/{REPOSITORY}.git"),
            "QUERY_STRING": request.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        backend = subprocess.run(["git", "http-backend"], input=request.body, env=variables, capture_output=True)
        head, _, body = backend.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        self.git_bytes_sent += len(body)
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)


def _refusal_of_body(body: str) -> Reply | None:
    if not body.strip():
        return _invalid("Body cannot be blank")
    # GitHub says "characters". Bytes are the stricter reading.
    if len(body.encode()) > 65_536:
        return _invalid("Body is too long (maximum is 65536 characters)")
    return None


def _handler_for(github: FakeGitHub) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            address = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = github.answer(Request(self.command, address.path, address.query, self.headers, sent))
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            headers = {"Content-Type": "application/json", "Content-Length": str(len(body)), **reply.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            with suppress(ConnectionError):  # a client that timed out
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, format: str, *args: Any) -> None:
            """Requests are kept in `FakeGitHub.requests` instead."""

    return Handler
