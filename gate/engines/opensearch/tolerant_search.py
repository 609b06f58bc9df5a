"""Detects search pipeline processors and retrievers whose failure the engine would suppress."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import orjson

from gate.engines.opensearch.dsl import Body
from gate.engines.opensearch.request import Request
from gate.engines.opensearch.search_pipeline import SearchPipelines
from gate.engines.opensearch.step_failures import (
    create_never_ran_error,
    create_outage_error,
    describe_step,
    is_enabled,
    is_outage,
)
from gate.errors import InputError
from gate.model.query import HIDDEN_REASON
from gate.model.search import Search
from gate.repo.structured import entries

Response = dict[str, Any]
SendRequests = Callable[[Sequence[bytes]], list[Response]]

_PROCESSOR_LISTS = ("request_processors", "phase_results_processors", "response_processors")
# These edit the fields of hits or add to the response. They cannot add, remove or reorder hits.
_NON_RANKING_PROCESSORS = (
    *("rename_field", "split", "sort", "hybrid_score_explanation", "retrieval_augmented_generation"),
    "semantic-highlighter",
)
# These need nothing outside the request, so they fail in production too.
_SELF_CONTAINED_PROCESSORS = ("truncate_hits", "oversample", "filter_query")
_OUTAGE_STATUSES = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


def _find_tolerant_steps(body: Body) -> Iterator[tuple[str, Body, str]]:
    """Yield the description and the options of each step that may fail silently, and the option that allows it."""
    for position, (kind, options) in enumerate(Request(body).retrievers, 1):
        if is_enabled(options.get("allow_rerank_failures")):
            own_options = {key: value for key, value in options.items() if key != "retriever"}
            yield f"retriever {position}, {describe_step(kind, own_options)},", options, "allow_rerank_failures"
    pipeline = body.get("search_pipeline")
    for list_name in _PROCESSOR_LISTS:
        processors = pipeline.get(list_name) if isinstance(pipeline, dict) else None
        for position, processor in enumerate(processors if isinstance(processors, list) else [], 1):
            for kind, options in processor.items() if isinstance(processor, dict) else ():
                is_tolerant = isinstance(options, dict) and is_enabled(options.get("ignore_failure"))
                if is_tolerant and kind not in (*_NON_RANKING_PROCESSORS, *_SELF_CONTAINED_PROCESSORS):
                    step = f"step {position} of the search pipeline's {list_name}, {describe_step(kind, options)},"
                    yield step, options, "ignore_failure"


@dataclass
class _TolerantRequest:
    body: Body  # has its search pipeline inline
    steps: list[str]
    failures: dict[str, Response] = field(default_factory=dict)  # by step

    def encode(self, strict_steps: Collection[str]) -> bytes:
        """Return the request in which a failure of one of `strict_steps` is an error."""
        body = deepcopy(self.body)
        for step, options, option_name in _find_tolerant_steps(body):
            if step in strict_steps:
                options[option_name] = False
        return orjson.dumps(body)

    @property
    def passing_steps(self) -> list[str]:
        return [step for step in self.steps if step not in self.failures]


class TolerantSearchChecker:
    """Sends one index's searches with their tolerant steps made strict, and records which steps have run."""

    def __init__(self, pipelines: SearchPipelines, successful_steps: set[str]) -> None:
        """`successful_steps` is shared by the engine's indexes, since a rebuild gets only some of the queries."""
        self._pipelines, self._successful_steps = pipelines, successful_steps
        self._errors_by_step: dict[str, InputError] = {}

    def has_tolerant_steps(self, request: bytes) -> bool:
        return self._parse_request(request) is not None

    def send_checked(self, searches: Sequence[Search], requests: Sequence[bytes], send: SendRequests) -> list[Response]:
        """Return the response that production gives to each request. Call `validate_steps` after the last batch."""
        parsed = [self._parse_request(request) for request in requests]
        tolerant = {position: request for position, request in enumerate(parsed) if request}
        strict_requests = list(requests)
        for position, request in tolerant.items():
            strict_requests[position] = request.encode(request.steps)
        responses = send(strict_requests)

        failed = {position: request for position, request in tolerant.items() if "error" in responses[position]}
        for position, response in zip(failed, _retry_failed(list(failed.values()), send), strict=True):
            responses[position] = response
        for position, request in tolerant.items():
            # A reranker succeeds on an empty result without calling its model.
            if responses[position].get("hits", {}).get("hits"):
                self._successful_steps.update(request.passing_steps)

        for position, request in failed.items():
            if "error" not in responses[position]:  # otherwise the request fails in production too
                for step, failure in request.failures.items():
                    self._record_failure(searches[position], step, failure)
        return responses

    def _parse_request(self, request: bytes) -> _TolerantRequest | None:
        """Return None if `request` has no tolerant step."""
        has_own_steps = b"search_pipeline" in request or b"allow_rerank_failures" in request
        if not has_own_steps and not self._pipelines.of({}):
            return None
        body = orjson.loads(request)
        if pipeline := self._pipelines.of(body):
            body["search_pipeline"] = pipeline
        steps = [step for step, _, _ in _find_tolerant_steps(body)]
        return _TolerantRequest(body, steps) if steps else None

    def _record_failure(self, search: Search, step: str, failure: Response) -> None:
        reasons = [value for key, value in entries(failure) if key in ("reason", "error") and isinstance(value, str)]
        reason = " ".join(dict.fromkeys(reasons))
        if failure.get("status") in _OUTAGE_STATUSES or is_outage(reason):
            raise create_outage_error(search.origin, step, reason)
        error = create_never_ran_error(search.origin, step, HIDDEN_REASON if search.holdout else reason)
        self._errors_by_step.setdefault(step, error)

    def validate_steps(self) -> None:
        """Raise an error for a step that has failed since the last call, and has never succeeded on the engine."""
        errors_by_step, self._errors_by_step = self._errors_by_step, {}
        for step, error in errors_by_step.items():
            if step not in self._successful_steps:
                raise error


def _retry_failed(requests: Sequence[_TolerantRequest], send: SendRequests) -> list[Response]:
    """Fill in each request's `failures`, and return its response with only those steps tolerant."""
    if not requests:
        return []
    probes = [(request, step) for request in requests for step in request.steps]
    responses = send([request.encode([step]) for request, step in probes])
    for (request, step), response in zip(probes, responses, strict=True):
        if "error" in response:
            request.failures[step] = response
    return send([request.encode(request.passing_steps) for request in requests])
