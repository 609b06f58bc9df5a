"""Calls to GitHub's API, for one repository."""

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any
from urllib.parse import urlencode

import requests

from gate.errors import GateError
from gate.github.events import WorkflowRun
from gate.safe_text import quoted
from gate.system.replies import json_in

_PAGE_SIZE = 100  # GitHub's most
_TIMEOUT_SECONDS = 15  # GitHub itself gives up after 10
_ATTEMPTS = 4
_PATIENCE_SECONDS = 150  # all waits of one run together
_LOST_ON_THE_WAY = (requests.Timeout, requests.ConnectionError, requests.exceptions.ChunkedEncodingError)

Json = dict[str, Any]


class GitHubError(GateError):
    """A call failed. That is worth a warning, and never changes the verdict."""


class DeniedError(GitHubError):
    """The token may not do this."""


class NotFoundError(DeniedError):
    """It is gone, or hidden from the token: GitHub does not say which."""


class TransientError(GitHubError):
    """A rate limit, a 5xx or a time-out. The call may or may not have had its effect."""

    def __init__(self, message: str, wait_seconds: float | None = None) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class Client:
    def __init__(self, run: WorkflowRun, token: str) -> None:
        self._repository_url = f"{run.api_url}/repos/{run.repository}"
        self._graphql_url = run.graphql_url
        self._token = token
        self._patience: float = _PATIENCE_SECONDS
        self._session = requests.Session()
        self._session.headers.update(
            {
                "Accept": "application/vnd.github+json",
                "User-Agent": "rankgate",
                "X-GitHub-Api-Version": "2022-11-28",
            }
        )
        # Set as a plain header, the token would lose to an entry in ~/.netrc.
        self._session.auth = self._authorize

    def own_login(self) -> str:
        """Who the token posts as. REST's /user refuses a workflow's token, and GraphQL does not."""
        response = self._request("POST", self._graphql_url, body={"query": "query { viewer { login } }"})
        match json_in(response):
            case {"data": {"viewer": {"login": str(login)}}}:
                return login
        raise GitHubError(f"GitHub did not say whose token this is: {quoted(response.text, 300)}.")

    def is_unedited(self, comment: Json) -> bool:
        """REST cannot tell: `updated_at` can differ from `created_at` with no edit, and equal it after a quick one."""
        query = "query($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }"
        body = {"query": query, "variables": {"id": comment.get("node_id")}}
        response = self._request("POST", self._graphql_url, body)
        match json_in(response):
            # A field that failed is null too.
            case {"data": {"node": {"lastEditedAt": edited_at}}, **rest} if not rest.get("errors"):
                return edited_at is None
        raise GitHubError(f"GitHub did not say whether the comment was edited: {quoted(response.text, 300)}.")

    def get(self, path: str) -> Json:
        response = self._request("GET", f"{self._repository_url}/{path}")
        if not isinstance(found := json_in(response), dict):
            raise GitHubError(f"GitHub's reply is not an object: {quoted(response.text, 300)}.")
        return found

    def list_all(self, path: str, **filters: str) -> Iterator[Json]:
        # Pages are asked for by number, so the token goes to no address that a reply names.
        for page in count(1):
            query = urlencode({**filters, "per_page": _PAGE_SIZE, "page": page})
            response = self._request("GET", f"{self._repository_url}/{path}?{query}")
            items = json_in(response)
            if not isinstance(items, list):
                raise GitHubError(f"GitHub's reply is not a list: {quoted(response.text, 300)}.")
            yield from items
            if "next" not in response.links:
                return

    def send(self, method: str, path: str, body: Mapping[str, str] | None = None) -> None:
        self._request(method, f"{self._repository_url}/{path}", body)

    def send_once(self, method: str, path: str, body: Mapping[str, str]) -> None:
        """For a call that does harm if it takes effect twice."""
        self._attempt(method, f"{self._repository_url}/{path}", body)

    def retrying[Outcome](self, call: Callable[[], Outcome]) -> Outcome:
        attempt = 0
        while True:
            attempt += 1
            try:
                return call()
            except TransientError as error:
                wait = 2 ** (attempt - 1) if error.wait_seconds is None else error.wait_seconds
                if attempt == _ATTEMPTS or wait > self._patience:
                    raise GitHubError(str(error)) from error
                self._patience -= wait
                time.sleep(wait)

    def _request(self, method: str, url: str, body: Mapping[str, object] | None = None) -> requests.Response:
        return self.retrying(lambda: self._attempt(method, url, body))

    def _attempt(self, method: str, url: str, body: Mapping[str, object] | None) -> requests.Response:
        if not self._token:
            raise GitHubError('The input "github-token" is empty. Leave it out to use the workflow\'s own.')
        try:
            response = self._session.request(method, url, json=body, timeout=_TIMEOUT_SECONDS)
        except OSError as error:  # requests' own errors, and an unreadable CA bundle
            passing = isinstance(error, _LOST_ON_THE_WAY) and not isinstance(error, requests.exceptions.SSLError)
            message = f"GitHub did not answer: {quoted(str(error), 300)}."
            raise (TransientError if passing else GitHubError)(message) from error
        if not response.ok:
            raise _refusal(response)
        return response

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _refusal(response: requests.Response) -> GitHubError:
    match json_in(response):
        case {"errors": [{"message": str(reason)}, *_]} | {"message": str(reason)}:
            pass
        case _:
            reason = response.reason
    message = f"GitHub answered {response.status_code}, {quoted(reason, 300)}."
    if response.status_code == 404:
        return NotFoundError(message)
    if response.status_code >= 500:
        return TransientError(message)
    wait = _announced_wait(response.headers)
    if response.status_code == 429 or (
        response.status_code == 403 and (wait is not None or "rate limit" in reason.lower())
    ):
        # Where GitHub names no time, it asks for a minute.
        return TransientError(message, 60 if wait is None else wait)
    return DeniedError(message) if response.status_code == 403 else GitHubError(message)


def _announced_wait(headers: Mapping[str, str]) -> float | None:
    if (seconds := headers.get("Retry-After", "")).isdecimal():
        return int(seconds)
    if headers.get("X-RateLimit-Remaining") == "0" and (reset := headers.get("X-RateLimit-Reset", "")).isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return None
