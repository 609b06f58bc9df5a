"""The engine's own reason for a refusal, and whose fault it is."""

import re
from http import HTTPStatus
from typing import Any

from gate.engines.connection import UNLICENSED, Connection, Reply
from gate.errors import EngineError, GateError, InputError
from gate.repo.structured import entries
from gate.safe_text import one_line

# A bad request can come back as a 500, so the status alone does not tell.
_ENGINE_TROUBLE = re.compile(
    "circuit_breaking|rejected_execution|out_of_memory|node_|no_shard_available|unavailable_shards|cancelled|"
    "cluster_block|index_not_found|already_closed|connect_transport|search_context_missing|corrupt|"
    "shard_not_found|illegal_index_shard_state|send_request_transport|timeout_|not_discovered|^transport_"
)
_REQUEST_TROUBLE = re.compile(
    "script|query_shard|illegal_argument|pars|number_format|too_many|json|mapper|settings|validation|processor|"
    "class_not_found|no_class_def_found"
)
_BUSY_OR_DOWN = (429, 502, 503, 504)
_UNAUTHORISED = r"action \[.*\] is unauthorized|no permissions for \["  # in one item of a batch that has HTTP 200
# Causes that we know, by the error's types and reasons. The first that fits gives the advice.
_INPUT_ADVICE = {
    UNLICENSED.pattern: (
        "Elasticsearch's free licence lacks this. Query rules and the rrf, linear and text_similarity_reranker "
        "retrievers need a paid or trial licence. Use a cluster that has one, with an engine URL, or an "
        "engine.image that sets xpack.license.self_generated.type=trial."
    ),
    r"settings? \[.*not available when running in serverless": (
        "Elasticsearch Serverless refuses the shard settings that RankGate gives an index of its own. "
        "Use the docker runtime, or a cluster that is not Serverless."
    ),
    "class_not_found|no_class_def_found": "The engine lacks a class. Use an engine.image with the plugin that has it.",
}
_ENGINE_ADVICE = {
    "Too many dynamic script compilations": "Pass what differs between searches in the script's params.",
    "Data too large|out_of_memory": "The engine is short of memory. Raise engine.heap.",
    "flood.stage|disk usage exceeded": "The engine's disk is nearly full. Free some space.",
    _UNAUTHORISED: "The credentials lack a right. docs/opensearch.md gives a role that works.",
    "rejected_execution": "The engine is too busy. Run the gate again.",
    "node_(not_connected|disconnected|closed)|no_shard_available|unavailable_shards|connect_transport|not_discovered": (
        "A node or a shard is down. Run the gate again when it is back."
    ),
}


def refusal(what: str, details: Any, status: int = 400) -> GateError:
    """`what` names the place."""
    texts = [(key, value) for key, value in entries({"error": details}) if isinstance(value, str)]
    types = [value for key, value in texts if key == "type"]
    reasons = [value for key, value in texts if key in ("reason", "error") and value != "all shards failed"]
    # A wrapping exception often repeats its cause.
    said = list(dict.fromkeys(one_line(text, 600) for text in reasons or types))
    shown = [text for text in said if not any(text in other and text != other for other in said)]
    signs = "\n".join([*types, *reasons])
    is_of_engine = _is_engine_trouble(types, status) or re.search(_UNAUTHORISED, signs)
    causes = _ENGINE_ADVICE if is_of_engine else _INPUT_ADVICE
    advice = [text for cause, text in causes.items() if re.search(cause, signs, re.IGNORECASE)]
    return (EngineError if is_of_engine else InputError)("\n".join([f"{what}:", *shown[:5], *advice[:1]]))


def _is_engine_trouble(types: list[str], status: int) -> bool:
    """Also a server error that we do not recognise, since an InputError could be blamed on the base branch."""
    if status in _BUSY_OR_DOWN or any(map(_ENGINE_TROUBLE.search, types)):
        return True
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR and not any(map(_REQUEST_TROUBLE.search, types))


def dropped(where: str) -> InputError:
    return InputError(
        f"{where}: an ingest pipeline dropped the document, so fewer are indexed than were sent. "
        "Take it out of the corpus, or change the pipeline."
    )


def accepted(reply: Reply, what: str) -> Any:
    if reply.status >= 300:
        raise refusal(what, reply.body.get("error", reply.body), reply.status)
    return reply.body


def stored(connection: Connection, path: str) -> Any:
    """Empty if the engine has nothing there."""
    reply = connection.send("GET", path)
    return {} if reply.status == HTTPStatus.NOT_FOUND else accepted(reply, f"{connection.engine} refused GET {path}")


def check_shards(reply: dict[str, Any], what: str) -> None:
    """A search that only some shards answered is an HTTP 200."""
    shards = reply["_shards"]
    if shards["failed"] or shards["successful"] < shards["total"]:
        raise refusal(what, shards.get("failures") or [{"type": "some shards did not answer"}], 500)
