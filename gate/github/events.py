"""The workflow run that the action is a step of, and the event that started it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gate.errors import InputError
from gate.safe_text import quoted

_ON_DEMAND = ("workflow_dispatch", "repository_dispatch", "schedule")
_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")


@dataclass(frozen=True)
class WorkflowRun:
    id: str
    repository: str  # owner/name
    server_url: str
    api_url: str
    graphql_url: str
    workspace: Path

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        return cls(
            id=_required(variables, "GITHUB_RUN_ID"),
            repository=_required(variables, "GITHUB_REPOSITORY"),
            server_url=_required(variables, "GITHUB_SERVER_URL").rstrip("/"),
            api_url=_required(variables, "GITHUB_API_URL").rstrip("/"),
            graphql_url=_required(variables, "GITHUB_GRAPHQL_URL"),
            workspace=Path(_required(variables, "GITHUB_WORKSPACE")).resolve(),
        )

    @property
    def url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.id}"

    @property
    def clone_url(self) -> str:
        return f"{self.server_url}/{self.repository}.git"


@dataclass(frozen=True)
class PullRequest:
    number: int
    head_commit: str
    merge_commit: str  # GitHub's test merge of the head into the base branch


@dataclass(frozen=True)
class MergeGroup:
    number: int | None  # of the pull request that this entry of the queue adds
    head_commit: str
    base_commit: str


@dataclass(frozen=True)
class Push:
    head_commit: str
    ref: str
    before: str | None  # None for a new branch or tag
    forced: bool
    default_ref: str | None

    @property
    def is_on_default_branch(self) -> bool:
        return self.ref == self.default_ref


@dataclass(frozen=True)
class Deletion:
    """A push that deletes a branch or tag."""


@dataclass(frozen=True)
class OnDemand:
    """A manual or scheduled run. It measures whatever is checked out."""

    default_tip: str | None = None  # if it was started on the default branch

    @property
    def is_on_default_branch(self) -> bool:
        return self.default_tip is not None


@dataclass(frozen=True)
class FinishedRun:
    """Another workflow's run, whose report is to be published."""

    id: str
    trigger: str
    details: dict[str, Any]


Measurable = PullRequest | MergeGroup | Push | OnDemand
Event = Measurable | Deletion | FinishedRun


def read_event(variables: Mapping[str, str]) -> Event:
    name = _required(variables, "GITHUB_EVENT_NAME")
    if name == "pull_request_target":
        raise InputError(
            'RankGate refuses to run on "pull_request_target". That event checks out the default branch, so any '
            "change would pass. Checking out the pull request instead would let a stranger's config choose the "
            'image that runs beside your secrets and a write token. Use "on: pull_request". To comment on '
            'forks\' pull requests, add a "workflow_run" workflow with the input "publish".'
        )
    if name not in (*_READERS, *_ON_DEMAND):
        raise InputError(
            f"RankGate does not run on {quoted(name)}, which started this workflow. "
            "Use pull_request, merge_group, push, workflow_dispatch or schedule."
        )
    path = _required(variables, "GITHUB_EVENT_PATH")
    commit = _required(variables, "GITHUB_SHA")
    try:
        payload = json.loads(Path(path).read_bytes())
        if name in _ON_DEMAND:
            return OnDemand(commit if variables.get("GITHUB_REF", "") == _default_ref(payload) else None)
        return _READERS[name](payload, commit)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{quoted(path)} is not the payload of a {name.replace('_', ' ')} event: {quoted(repr(error))}. "
            "Leave GITHUB_EVENT_PATH as the runner sets it."
        ) from error


def _pull_request(payload: Any, commit: str) -> Event:
    pull_request = payload["pull_request"]
    return PullRequest(int(pull_request["number"]), pull_request["head"]["sha"], commit)


def _merge_group(payload: Any, commit: str) -> Event:
    group = payload["merge_group"]
    # Only the name of the queue's branch tells which pull request this is.
    named = _QUEUE_BRANCH.search(group.get("head_ref", ""))
    return MergeGroup(int(named[1]) if named else None, group["head_sha"], group["base_sha"])


def _push(payload: Any, commit: str) -> Event:
    if payload.get("deleted"):
        return Deletion()
    return Push(
        head_commit=commit,
        ref=payload.get("ref", ""),
        before=payload["before"] if payload["before"].strip("0") else None,
        forced=bool(payload.get("forced")),
        default_ref=_default_ref(payload),
    )


def _default_ref(payload: Any) -> str | None:
    branch = payload.get("repository", {}).get("default_branch")
    return f"refs/heads/{branch}" if branch else None


def _workflow_run(payload: Any, commit: str) -> Event:
    run = payload["workflow_run"]
    return FinishedRun(str(run.get("id", "")), run.get("event", "pull_request"), run)


_READERS = {"pull_request": _pull_request, "merge_group": _merge_group, "push": _push, "workflow_run": _workflow_run}


def _required(variables: Mapping[str, str], name: str) -> str:
    if value := variables.get(name):
        return value
    raise InputError(f'{name} is not set. Outside a GitHub workflow, use "rankgate run".')
