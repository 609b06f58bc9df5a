"""The action from start to finish. Its exit code is the required check, and all else reports it."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.errors import InputError, catching
from gate.github import commands
from gate.github.acceptance import with_acceptance
from gate.github.announce import Subject, annotate_failure, announce_cache, announce_in_job, announce_on_github
from gate.github.baseline import Remote, fetched_baseline
from gate.github.client import Client
from gate.github.container import check_reach
from gate.github.events import (
    Deletion,
    FinishedRun,
    Measurable,
    MergeGroup,
    OnDemand,
    PullRequest,
    Push,
    WorkflowRun,
    read_event,
)
from gate.github.identity import normalize_config_path
from gate.github.inputs import Inputs
from gate.github.leftovers import traceable
from gate.github.publish import read_published
from gate.github.workspace import checkout_holding, hand_over, path_inside
from gate.model.result import Result
from gate.pipeline import Cache, result_of, run_job
from gate.report.folder import refuse_to_overwrite
from gate.report.locations import USUAL, Locations
from gate.report.saving import judgments_in_report, measure_and_save
from gate.runtimes import choose_runtime, identify_engines
from gate.runtimes.aws_signing import get_aws_secrets
from gate.searcher.cache_folder import refuse_planted_cache
from gate.system.folders import default_cache_folder
from gate.system.interrupts import interruptible
from gate.system.progress import Progress


def main() -> int:
    with interruptible():
        try:
            return run_action(os.environ)
        except KeyboardInterrupt:
            # Nothing is posted: a job is mostly cancelled because a newer one has started.
            return _conclude(Result.of_error("The job was cancelled."), None, os.environ)


def run_action(variables: Mapping[str, str]) -> int:
    enforce = True  # until the inputs are known to be valid

    def act() -> int:
        nonlocal enforce
        announce_cache(variables, changed=False)
        inputs = Inputs.read(variables)
        enforce = inputs.enforce
        check_reach(inputs.engine_url, variables)
        event, run = read_event(variables), WorkflowRun.read(variables)
        if isinstance(event, FinishedRun):
            return _publish(event, run, inputs, variables)
        if inputs.publish:
            raise InputError(
                'The workflow\'s input "publish" works only on a "workflow_run" event. '
                "Remove it from this step, which can then measure the change."
            )
        return _gate(event, run, inputs, variables)

    return catching(act, lambda message: _conclude(Result.of_error(message), None, variables, enforce=enforce))


def _gate(event: Measurable | Deletion, run: WorkflowRun, inputs: Inputs, variables: Mapping[str, str]) -> int:
    client, subject = Client(run, inputs.token), _subject_of(event, run)

    def add_config_path(result: Result) -> Result:
        return result.model_copy(update={"action_config": normalize_config_path(run.workspace, inputs.config)})

    def measure() -> Result:
        result = Result(verdict="pass") if isinstance(event, Deletion) else _measure(event, run, inputs, variables)
        if isinstance(event, PullRequest | MergeGroup) and event.number is not None:
            return with_acceptance(result, client, event.number)
        return result

    def announce(result: Result, where: Locations | None = None) -> int:
        exit_code = _conclude(result, where, variables, enforce=inputs.enforce)
        if subject:
            announce_on_github(add_config_path(result), subject, client, inputs, where or USUAL)
        return exit_code

    def report(outcome: Callable[[], Result]) -> int:
        return announce(
            *_save(lambda: add_config_path(result_of(outcome)), run, inputs, subject.commit if subject else None)
        )

    def report_crash(message: str) -> int:
        """Replaces whatever part of the verdict was written or posted before the crash."""
        error = Result.of_error(message)
        return catching(lambda: report(lambda: error), lambda _: announce(error))

    return catching(lambda: report(measure), report_crash)


def _conclude(result: Result, where: Locations | None, variables: Mapping[str, str], *, enforce: bool = True) -> int:
    announce_in_job(result, where, variables)
    annotate_failure(result, enforce=enforce)
    return result.exit_code if enforce else 0


def _subject_of(event: Measurable | Deletion, run: WorkflowRun) -> Subject | None:
    match event:
        case PullRequest():
            return Subject(event.head_commit, event.number, "pull_request", run.url)
        case MergeGroup():
            return Subject(event.head_commit, None, "merge_group", run.url)
        case Push():
            return Subject(event.head_commit, None, "push", run.url)
    return None


def _save(
    measure: Callable[[], Result], run: WorkflowRun, inputs: Inputs, commit: str | None
) -> tuple[Result, Locations]:
    folder = path_inside(run.workspace, "out", inputs.out)
    refuse_to_overwrite(folder, run.workspace / (inputs.baseline_run or ""))

    def hand_over_and_measure() -> Result:
        hand_over(run.workspace, folder)  # a killed step gets no later chance
        return measure()

    keep: list[Path] = []
    with suppress(InputError):  # measuring reports a config outside the workspace
        keep = judgments_in_report(path_inside(run.workspace, "config", inputs.config), folder)
    # The workspace has another path outside the container, where later steps run.
    shown_as = folder.relative_to(run.workspace)
    try:
        saved = measure_and_save(hand_over_and_measure, folder, keep=keep, commit=commit, shown_as=shown_as)
    finally:
        hand_over(run.workspace, folder)
    for note in saved.notes:
        commands.annotate("warning", note.replace(f"{run.workspace}/", ""))
    return saved.result, saved.where


def _measure(event: Measurable, run: WorkflowRun, inputs: Inputs, variables: Mapping[str, str]) -> Result:
    progress = Progress()
    remote = Remote(run.clone_url, inputs.token)
    # The runner hides the token, but not this encoding of it.
    commands.mask(remote.credentials)
    for secret in get_aws_secrets(variables):
        commands.mask(secret)
    runtime = traceable(choose_runtime(inputs.runtime, "docker", inputs.engine_url), variables)
    config = path_inside(run.workspace, "config", inputs.config)
    saved = path_inside(run.workspace, "baseline-run", inputs.baseline_run) if inputs.baseline_run else None
    root = checkout_holding(run.workspace, config)
    with fetched_baseline(root, event, inputs.base, remote, progress) as baseline:
        cache = Cache(
            _cache_folder(run, inputs, variables), identify_engines(inputs.runtime, "docker", inputs.engine_url)
        )
        refuse_planted_cache(cache.folder, baseline.repository)
        try:
            return run_job(
                baseline.repository,
                config,
                baseline.commit,
                runtime,
                progress,
                baseline_run=saved,
                cache=cache,
                # Only the default branch's cache is offered to every pull request.
                warms_cache=isinstance(event, Push | OnDemand) and event.is_on_default_branch,
                on_cache_change=lambda: announce_cache(variables, changed=True),
                is_ci=True,
            )
        finally:
            # actions/cache reads it as the runner's user.
            hand_over(run.workspace, cache.folder / "corpora")
            hand_over(run.workspace, cache.folder)


def _cache_folder(run: WorkflowRun, inputs: Inputs, variables: Mapping[str, str]) -> Path:
    if inputs.cache_dir:
        return run.workspace / inputs.cache_dir
    return Path(variables["RUNNER_TEMP"], "rankgate-cache") if variables.get("RUNNER_TEMP") else default_cache_folder()


def _publish(finished: FinishedRun, run: WorkflowRun, inputs: Inputs, variables: Mapping[str, str]) -> int:
    """The job that measured is the required check. This one fails only if it cannot post."""
    if inputs.publish is None:
        raise InputError(
            'On "workflow_run", RankGate only posts a report that another workflow made. '
            'Download that report, and set the workflow\'s input "publish" to its folder.'
        )
    report = path_inside(run.workspace, "publish", inputs.publish)
    if report.is_dir():
        report = path_inside(run.workspace, "publish", f"{inputs.publish}/report.json")
    client = Client(run, inputs.token)
    published = read_published(report, client, finished.details)
    announce_in_job(published.result, Locations(report.parent.relative_to(run.workspace)), variables)
    measuring_run = replace(run, id=finished.id or run.id)
    subject = Subject(published.head_commit, published.pull_number, finished.trigger, measuring_run.url)
    posted = announce_on_github(published.result, subject, client, inputs, Locations(Path(inputs.out)))
    return 0 if posted or not inputs.enforce else 2
