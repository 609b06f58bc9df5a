"""Detects ingest processors that need a model or another resource, and whose failure the engine would suppress.

The pipelines get extra processors that record each such step's outcome in the `_ingest` metadata. `_simulate` returns
that metadata, and it is never indexed.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gate.engines.opensearch.dsl import Body
from gate.engines.opensearch.setup import INGEST_PIPELINES, references
from gate.engines.opensearch.step_failures import (
    create_never_ran_error,
    create_outage_error,
    describe_step,
    is_enabled,
    is_outage,
)
from gate.safe_text import quoted

# The outcome of these depends only on the document, so production suppresses the same failures. One may fail on every
# document, as `remove` does for an obsolete field.
_SELF_CONTAINED_PROCESSORS = frozenset(
    (
        *("append", "attachment", "bytes", "circle", "community_id", "convert", "copy", "csv", "date"),
        *("date_index_name", "dissect", "dot_expander", "drop", "fail", "fingerprint", "geo_grid", "geoip", "grok"),
        *("gsub", "html_strip", "ip_location", "join", "json", "kv", "lowercase", "network_direction", "redact"),
        *("registered_domain", "remove", "remove_by_pattern", "rename", "reroute", "script", "set", "sort", "split"),
        *("terminate", "text_chunking", "trim", "uppercase", "uri_parts", "urldecode", "user_agent"),
    )
)
_FAILURE_MESSAGE = "{{{_ingest.on_failure_message}}}"


def load_pipelines(names: Iterable[str], get_pipeline: Callable[[str], Body | None]) -> dict[str, Body]:
    """Return the pipelines in `names` and all that they call, without those that do not exist."""
    pipelines: dict[str, Body | None] = {}
    pending_names = list(names)
    while pending_names:
        name = pending_names.pop()
        if name not in pipelines and "{{" not in name:
            pipelines[name] = get_pipeline(name)
            pending_names += references(pipelines[name], INGEST_PIPELINES)
    return {name: pipeline for name, pipeline in pipelines.items() if pipeline is not None}


@dataclass
class _MonitoredStep:
    description: str
    key: str  # the prefix of its keys in the `_ingest` metadata
    has_changed_document: bool = False
    first_failure: tuple[str, str] | None = None  # the document's location and the reason

    def create_recorder(self, suffix: str, template: str) -> Body:
        return {"set": {"field": f"_ingest.{self.key}_{suffix}", "value": template, "ignore_failure": True}}


class IngestMonitor:
    def __init__(self, pipelines: Mapping[str, Body], index_name: str) -> None:
        """`pipelines` are keyed by their names on the engine. Those from `setup` start with `index_name`."""
        self._prefix = f"{index_name}-"
        self._steps: list[_MonitoredStep] = []
        self.may_call_model = False
        self._copy_names = {
            name: name if name.startswith(self._prefix) else f"{index_name}.{name}" for name in pipelines
        }
        # A failure in a called pipeline reaches the handlers of its callers.
        self._guarded_pipelines: set[str] = set()
        guarded_count = -1
        while guarded_count < len(self._guarded_pipelines):
            guarded_count, self._steps = len(self._guarded_pipelines), []
            self.instrumented_pipelines = {
                self._copy_names[name]: self._instrument_pipeline(name, body) for name, body in pipelines.items()
            }

    @property
    def has_steps(self) -> bool:
        return bool(self._steps)

    def get_copy_name(self, pipeline_name: str) -> str:
        """Return the name of the pipeline's instrumented copy, which never replaces one of the cluster's own."""
        return self._copy_names.get(pipeline_name, pipeline_name)

    def record_outcomes(self, ingest_metadata: Mapping[str, Any], get_location: Callable[[], str]) -> None:
        """Record what each step did to one document. Raise an error if a service that a step calls is down."""
        for step in self._steps:
            before, after, reason = (ingest_metadata.get(f"{step.key}_{key}") for key in ("before", "after", "failure"))
            if reason is None:
                # Success alone proves nothing: a step does not call its model for a document that lacks its input.
                step.has_changed_document |= after not in (None, before)
            elif is_outage(reason):
                raise create_outage_error(get_location(), step.description, reason)
            elif step.first_failure is None:
                step.first_failure = get_location(), reason

    def check_steps(self) -> None:
        """After the last document, raise an error for a step that failed and never changed a document."""
        for step in self._steps:
            if step.first_failure and not step.has_changed_document:
                location, reason = step.first_failure
                raise create_never_ran_error(location, step.description, reason.replace(self._prefix, ""))

    def _instrument_pipeline(self, name: str, pipeline: Body) -> Body:
        has_guarded_caller = name in self._guarded_pipelines
        # Elasticsearch returns read-only dates with a stored pipeline, and rejects them in a PUT.
        copy = {key: pipeline[key] for key in pipeline if not key.startswith(("created_date", "modified_date"))}
        for key, is_guarded in (
            ("processors", has_guarded_caller or "on_failure" in pipeline),
            ("on_failure", has_guarded_caller),
        ):
            if key in pipeline:
                copy[key] = self._instrument_processors(pipeline[key], name, is_guarded)
        return copy

    def _instrument_processors(self, processors: list[Body], pipeline_name: str, is_guarded: bool) -> list[Body]:
        """`is_guarded` says whether an enclosing handler suppresses failures of `processors`."""
        result = []
        for processor in processors:
            for kind, options in processor.items():
                instrumented, step = self._instrument_processor(kind, options, pipeline_name, is_guarded)
                if step:
                    before, after = (step.create_recorder(key, "{{{_source}}}") for key in ("before", "after"))
                    result += [before, instrumented, after]
                else:
                    result.append(instrumented)
        return result

    def _instrument_processor(
        self, kind: str, options: Any, pipeline_name: str, is_guarded: bool
    ) -> tuple[Body, _MonitoredStep | None]:
        if not isinstance(options, dict):  # the short form of `script`
            return {kind: options}, None
        options = dict(options)
        ignores_failure = is_enabled(options.get("ignore_failure"))
        is_tolerant = is_guarded or ignores_failure or "on_failure" in options
        handlers = options.pop("on_failure", [])
        description = describe_step(kind, options).replace(self._prefix, "")
        if handlers:
            options["on_failure"] = self._instrument_processors(handlers, pipeline_name, is_guarded)

        if kind == "foreach":
            inner_kind, inner_options = next(iter(options["processor"].items()))
            options["processor"], step = self._instrument_processor(
                inner_kind, inner_options, pipeline_name, is_tolerant
            )
            return {kind: options}, step
        if kind == "pipeline":
            callee = str(options.get("name"))
            if is_tolerant:
                self._guarded_pipelines.update(self._copy_names if "{{" in callee else [callee])
            if callee in self._copy_names:
                return {kind: options | {"name": self._copy_names[callee]}}, None
        self.may_call_model |= kind not in _SELF_CONTAINED_PROCESSORS
        if kind in _SELF_CONTAINED_PROCESSORS or not is_tolerant:
            return {kind: options}, None

        step = _MonitoredStep(
            f"the step {description} of the ingest pipeline {quoted(pipeline_name.removeprefix(self._prefix))}",
            f"rankgate_{len(self._steps)}",
        )
        self._steps.append(step)
        # The engine skips a step's handlers under `ignore_failure`. With neither, an enclosing handler must run.
        own_handlers = [] if ignores_failure else options.get("on_failure", [{"fail": {"message": _FAILURE_MESSAGE}}])
        recorder = step.create_recorder("failure", _FAILURE_MESSAGE)
        return {kind: options | {"ignore_failure": False, "on_failure": [recorder, *own_handlers]}}, step
