"""Tells people and later steps the result. A channel that fails stops no other, and changes no verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from gate.github import commands
from gate.github.client import Client, DeniedError, GitHubError
from gate.github.comment import keep_comment
from gate.github.identity import DEFAULT_CONFIG_PATH, GateIdentity
from gate.github.inputs import Inputs
from gate.github.status import build_status, publish_status
from gate.model.result import Result
from gate.report.locations import USUAL, Locations
from gate.report.markdown import COMMENT_BYTES, render_markdown
from gate.report.terminal import render_text
from gate.report.wording import headline
from gate.safe_text import code_span

_NOT_ENFORCED = "\nThis verdict blocks nothing: the workflow has `enforce: false`.\n"


@dataclass(frozen=True)
class Subject:
    """What a verdict is posted on."""

    commit: str  # never a pull request's test merge, where a status would hide every check of its head
    pull_number: int | None
    trigger: str
    details_url: str


def announce_in_job(result: Result, where: Locations | None, variables: Mapping[str, str]) -> None:
    """Needs no token, so it also serves a fork's pull request. `where` is None if no report was written."""
    print(render_text(result, where or USUAL), flush=True)
    outputs = {
        "verdict": result.verdict,
        "report-dir": where.folder.as_posix() if where else "",
        "regressions": str(len(result.regressions)),
    }
    summary = render_markdown(result, limit=commands.SUMMARY_LIMIT, where=where or USUAL)
    _attempt("set the outputs", lambda: commands.set_outputs(variables, outputs))
    _attempt("write the job summary", lambda: commands.add_summary(variables, summary))


def announce_cache(variables: Mapping[str, str], *, changed: bool) -> None:
    """The runner takes an output's last value."""
    _attempt("set the outputs", lambda: commands.set_outputs(variables, {"cache-changed": str(changed).lower()}))


def annotate_failure(result: Result, *, enforce: bool = True) -> None:
    if result.verdict == "pass":
        return
    level: Literal["error", "warning"] = "error" if enforce else "warning"
    commands.annotate(level, result.error or headline(result))
    if result.verdict == "fail" and result.provenance:
        message = f"{headline(result)}. This file is part of the change. The job summary has the details."
        for file in result.provenance.changed_files[: commands.ANNOTATION_LIMIT - 1]:
            commands.annotate(level, message, file)


def announce_on_github(
    result: Result, subject: Subject, client: Client, inputs: Inputs, where: Locations = USUAL
) -> bool:
    """Whether all that the inputs ask for was posted."""
    commented = not inputs.comment or _attempt(
        "post the comment", lambda: _comment(result, subject, client, inputs, where), _needs("pull-requests", "comment")
    )
    marked = not inputs.status or _attempt(
        "set the commit status", lambda: _status(result, subject, client, inputs), _needs("statuses", "status")
    )
    return commented and marked


def _comment(result: Result, subject: Subject, client: Client, inputs: Inputs, where: Locations) -> None:
    if subject.pull_number is None:
        return
    identity = _get_identity(result, inputs)
    gate_label = identity.name or identity.config_label
    label = f" ({code_span(gate_label)})" if gate_label else ""
    note = "" if inputs.enforce or result.verdict == "pass" else _NOT_ENFORCED
    rendered = render_markdown(result, COMMENT_BYTES - len(label + note), subject.details_url, where)
    heading, _, body = rendered.partition("\n")
    markdown = f"{heading}{label}\n{body}{note}"
    unrelated = result.verdict == "pass" and not result.measured and not result.findings
    keep_comment(
        client, subject.pull_number, markdown, head_commit=subject.commit, identity=identity, only_update=unrelated
    )


def _status(result: Result, subject: Subject, client: Client, inputs: Inputs) -> None:
    verdict, description = result.verdict, headline(result)
    if verdict != "pass" and not inputs.enforce:
        verdict, description = "pass", f"Not enforced. {description}"
    status = build_status(verdict, description, subject.details_url)
    publish_status(client, subject.commit, status, _get_identity(result, inputs), subject.trigger)


def _get_identity(result: Result, inputs: Inputs) -> GateIdentity:
    """The config path comes from `result`, because a step that publishes a fork's report has no `config` input."""
    return GateIdentity(inputs.name, result.action_config or DEFAULT_CONFIG_PATH)


def _attempt(doing: str, step: Callable[[], None], if_denied: str = "") -> bool:
    try:
        step()
    except DeniedError as error:
        commands.annotate("warning", f"Could not {doing}. {error} {if_denied}")
    except (GitHubError, OSError) as error:
        commands.annotate("warning", f"Could not {doing}. {error}")
    else:
        return True
    return False


def _needs(permission: str, switch: str) -> str:
    return (
        f'Give the job the permission "{permission}: write", or set the input "{switch}: false". '
        "A fork's pull request never gets that permission: post its report from another workflow, with the input "
        '"publish". The verdict stands, and is in the job summary.'
    )
