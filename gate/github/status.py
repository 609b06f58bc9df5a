"""The commit status that shows the verdict among a pull request's checks.

All gates with no name share one context, which may be a required check. It holds a failure while any of them fails.
A gate whose config is not at the default path also has a context of its own.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gate.github.client import Client, Json
from gate.github.identity import GateIdentity
from gate.model.result import Verdict
from gate.safe_text import one_line

# Not "rankgate", a likely name for the job: a check and a status of one name are both required.
CONTEXT = "RankGate verdict"

_STATES: dict[Verdict, str] = {"pass": "success", "fail": "failure", "error": "error"}
# GitHub refuses a description that is longer, or that has a four-byte character.
_DESCRIPTION_LIMIT = 140
_FOUR_BYTE_CHARACTER = re.compile("[\U00010000-\U0010ffff]")
# Starts the description of a status that was copied to the shared context from a gate's own context.
_COPY_PREFIX = "["
_MAX_SHARED_UPDATE_COUNT = 3


class Status(NamedTuple):
    state: str
    description: str
    target_url: str


def build_status(verdict: Verdict, headline: str, details_url: str) -> Status:
    return Status(_STATES[verdict], headline, details_url)


def publish_status(client: Client, commit: str, status: Status, identity: GateIdentity, trigger: str) -> None:
    shared_context = _add_trigger(CONTEXT, trigger)
    if identity.name:
        post_status(client, commit, status, _add_trigger(f"{CONTEXT}: {identity.name}", trigger))
        return
    if label := identity.config_label:
        post_status(client, commit, status, f"{shared_context} for {label}")
        status = _copy_status(status, label)
    # With the default config path, the shared context is the only record of the gate's status.
    if not label or status.state != "success":
        post_status(client, commit, status, shared_context)
    if status.state == "success":
        _update_shared_status(client, commit, status, shared_context, is_posted=not label)


def post_status(client: Client, commit: str, status: Status, context: str = CONTEXT) -> None:
    description = one_line(_FOUR_BYTE_CHARACTER.sub("\ufffd", status.description), _DESCRIPTION_LIMIT)
    client.send("POST", f"statuses/{commit}", {**status._asdict(), "description": description, "context": context})


def _add_trigger(context: str, trigger: str) -> str:
    # A push is compared with the push before it, so its pass must not replace the pull request's failure.
    return context if trigger in ("pull_request", "merge_group") else f"{context} ({trigger})"


def _copy_status(status: Status, label: str) -> Status:
    return status._replace(description=f"{_COPY_PREFIX}{label}] {status.description}")


def _update_shared_status(
    client: Client, commit: str, own_success: Status, shared_context: str, *, is_posted: bool
) -> None:
    """Set `shared_context` to another gate's failure if there is one, and otherwise to `own_success`.

    The statuses are read again after each write, because another gate may have written concurrently.
    """
    for _ in range(_MAX_SHARED_UPDATE_COUNT):
        history = list(client.list_all(f"commits/{commit}/statuses"))  # newest first
        failures = (status for status in _get_gate_statuses(history, shared_context) if status.state != "success")
        expected = next(failures, own_success)
        current_state = next((entry["state"] for entry in history if entry["context"] == shared_context), None)
        if current_state == expected.state or (current_state is None and is_posted):
            return
        post_status(client, commit, expected, shared_context)
        is_posted = True


def _get_gate_statuses(history: Iterable[Json], shared_context: str) -> list[Status]:
    """Return the latest status of each gate that uses `shared_context`, as it would be posted there."""
    own_context_prefix = f"{shared_context} for "
    latest_by_context: dict[str, Status] = {}
    for entry in history:
        context = entry["context"]
        status = Status(entry["state"], entry.get("description") or "", entry.get("target_url") or "")
        if context.startswith(own_context_prefix):
            latest_by_context.setdefault(context, _copy_status(status, context.removeprefix(own_context_prefix)))
        elif context == shared_context and not status.description.startswith(_COPY_PREFIX):
            latest_by_context.setdefault(context, status)
    return list(latest_by_context.values())
