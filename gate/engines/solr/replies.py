"""The hits of a reply, or the fault that came with HTTP 200."""

from typing import Any

from gate.engines.solr.parameters import is_on
from gate.engines.solr.syntax import Params
from gate.errors import EngineError, InputError

_LIMITS = ("timeAllowed", "cpuAllowed", "memAllowed", "maxHitsAllowed", "segmentTerminateEarly")
_SIGNS_OF_A_PART = ("partialResults", "segmentTerminatedEarly", "maxHitsTerminatedEarly")


def hits(reply: dict[str, Any], params: Params, depth: int, subject: str) -> list[dict[str, Any]]:
    """`params` are those in effect. `subject` names the search and the engine."""
    if "responseHeader" not in reply:
        raise InputError(f'{subject} sent no header, which hides partial results. Remove the invariant "omitHeader".')
    if any(map(reply["responseHeader"].get, _SIGNS_OF_A_PART)):
        problem = f"{subject} returned partial results, and a part of a ranking is never scored."
        if limit := next(filter(params.__contains__, _LIMITS), None):
            raise InputError(f'{problem} Raise or remove "{limit}".')
        raise EngineError(f"{problem} Check that every shard is up, and run the gate again.")
    if "grouped" in reply:
        return _grouped(reply["grouped"], subject)[:depth]
    if not isinstance(page := reply.get("response"), dict):
        raise InputError(f"{subject} returned no list of documents. Set query.handler to a search handler.")
    if page["start"]:
        raise InputError(f'{subject} skipped the first hits. Set "start" to 0, also in the handler\'s invariants.')
    # With groups, numFound counts their members.
    if len(page["docs"]) < min(depth, page["numFound"]) and not is_on(params, "group"):
        raise InputError(
            f"{subject} returned {len(page['docs'])} hits, and the metrics and rules look at {depth}. "
            'Raise "rows", also in the handler\'s invariants.'
        )
    return list(page["docs"][:depth])


def _grouped(groupings: dict[str, Any], subject: str) -> list[dict[str, Any]]:
    if len(groupings) != 1:
        raise InputError(
            f"{subject} returned {len(groupings)} groupings, and the gate scores one ranking. "
            "Keep one group.field, group.func or group.query."
        )
    [grouping] = groupings.values()
    return [document for group in grouping.get("groups", [grouping]) for document in group["doclist"]["docs"]]
