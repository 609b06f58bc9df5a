"""Sending searches, and taking only whole rankings from the replies."""

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from typing import Any

import orjson

from gate.engines.connection import backing_off
from gate.engines.opensearch.client import IndexClient
from gate.engines.opensearch.faults import check_shards, refusal
from gate.engines.opensearch.preparing import Preparer
from gate.engines.opensearch.workspace import NDJSON
from gate.errors import EngineError, InputError
from gate.model.search import Ranking, Search
from gate.repo.structured import entries
from gate.safe_text import quoted

_NEEDED = "status error timed_out terminated_early _shards hits.hits._id hits.hits._score"
_LEAN_REPLY = {"filter_path": ",".join(["error", *(f"responses.{part}" for part in _NEEDED.split())])}


def rank(searches: Sequence[Search], client: IndexClient, preparer: Preparer) -> list[Ranking]:
    requests = [preparer.request(search) for search in searches]
    replies = preparer.tolerant_steps.send_checked(searches, requests, partial(_send_with_retries, client))
    return [whole_ranking(search, reply, client, preparer) for search, reply in zip(searches, replies, strict=True)]


def _send_with_retries(client: IndexClient, requests: Sequence[bytes]) -> list[dict[str, Any]]:
    replies: dict[int, dict[str, Any]] = {}
    waiting = list(range(len(requests)))
    for _ in backing_off():
        replies.update(zip(waiting, _send(client, [requests[at] for at in waiting]), strict=True))
        if not (waiting := [at for at in waiting if _was_too_busy(replies[at])]):
            break
    return [replies[position] for position in range(len(requests))]


def _send(client: IndexClient, requests: Sequence[bytes]) -> list[dict[str, Any]]:
    path = f"/{client.searched_name}/_msearch"
    lines = b"".join(b"%b\n%b\n" % (orjson.dumps(client.search_options(request)), request) for request in requests)
    reply = client.connection.search(path, lines, params=_LEAN_REPLY, content_type=NDJSON)
    if reply.status < 300:
        return list(reply.body["responses"])
    if reply.status == HTTPStatus.TOO_MANY_REQUESTS:  # the connection has waited already
        raise refusal(f"{client.connection.engine} stayed too busy", reply.body, reply.status)
    failure = {"error": reply.body.get("error"), "status": reply.status}
    if len(requests) == 1 or reply.status > HTTPStatus.INTERNAL_SERVER_ERROR:
        return [failure] * len(requests)
    # One body that does not parse fails the whole batch, and the reply does not say which.
    half = len(requests) // 2
    first = _send(client, requests[:half])
    if fault := next((item for item in first if "error" in item and not _was_too_busy(item)), None):
        return first + [fault] * (len(requests) - half)
    return first + _send(client, requests[half:])


def whole_ranking(search: Search, reply: dict[str, Any], client: IndexClient, preparer: Preparer) -> Ranking:
    subject = f"{search.origin}: {client.connection.engine}"
    if "error" in reply:
        if (missing := _missing_index(reply["error"])) not in (None, client.name, client.searched_name):
            raise InputError(
                f"{subject} has no index {quoted(str(missing))}, which the request reads. If that is the index under "
                'test, add the name to its "aliases". Otherwise run on a cluster that has it, with an engine URL.'
            )
        raise refusal(f"{subject} rejected the search", reply["error"], reply["status"])
    check_shards(reply, f"{subject} searched only a part of the index")
    if reply["timed_out"]:
        raise (InputError if "timeout" in preparer.body(search) else EngineError)(
            f'{subject} timed out, and a part of a ranking is never scored. Raise or remove "timeout".'
        )
    if reply.get("terminated_early") and "terminate_after" in preparer.body(search):
        raise InputError(
            f'{subject} terminated early, and a part of a ranking is never scored. Remove "terminate_after".'
        )
    hits = reply.get("hits", {}).get("hits", [])[: search.depth]
    if not all("_id" in hit for hit in hits):
        raise InputError(f'{subject} returned hits without ids. Remove "stored_fields": "_none_".')
    return Ranking(tuple(hit["_id"] for hit in hits), tuple(hit.get("_score") for hit in hits))


def _missing_index(error: Any) -> str | None:
    causes = (cause for _, cause in entries({"error": error}) if isinstance(cause, dict))
    return next((cause.get("index") for cause in causes if cause.get("type") == "index_not_found_exception"), None)


def _was_too_busy(reply: dict[str, Any]) -> bool:
    failures = reply.get("_shards", {}).get("failures", ())
    return reply.get("status") == HTTPStatus.TOO_MANY_REQUESTS or any(
        "rejected_execution" in str(failure.get("reason", {}).get("type")) for failure in failures
    )
