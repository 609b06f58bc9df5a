"""Decides whether a failure that a pipeline or a retriever suppresses would also occur in production.

A step that runs on some inputs and fails on others fails because of those inputs, as it does in production. A step
that fails and never runs lacks something on this engine, such as its model, so a change to it would go unmeasured.
"""

import re
from typing import Any

from gate.errors import EngineError, InputError
from gate.repo.structured import entries
from gate.safe_text import one_line, quoted

_IDENTIFYING_OPTIONS = ("tag", "model_id", "inference_id", "policy_name", "name", "target_field")
# These failures depend on the state of a service, whatever the input.
_OUTAGE_REASON = re.compile(
    r"throttl|rate.?limit|too many requests|timed out|time-?out|service unavailable|communicating with remote|"
    r"server.error|bad gateway|circuit.?break|rejected.execution",
    re.IGNORECASE,
)


def is_enabled(option_value: Any) -> bool:
    """Return whether a boolean option is true. The engines also accept the string "true"."""
    return option_value in (True, "true")


def describe_step(step_type: str, options: dict[str, Any]) -> str:
    """Return the step's type with the options that tell it from other steps of that type."""
    details = [
        f"{key} {quoted(value)}"
        for key, value in entries(options)
        if key in _IDENTIFYING_OPTIONS and isinstance(value, str)
    ]
    return quoted(step_type) + (f" ({', '.join(details)})" if details else "")


def is_outage(reason: str) -> bool:
    # `ml_inference` appends the source of the hit, which may contain any text.
    return bool(_OUTAGE_REASON.search(reason.partition(" in hit:")[0]))


def create_outage_error(location: str, step_description: str, reason: str) -> EngineError:
    return EngineError(
        f"{location}: {step_description} did not run, because a service that it calls is overloaded or unreachable. "
        f"Check that service, and run the gate again.\n{one_line(reason, 600)}"
    )


def create_never_ran_error(location: str, step_description: str, reason: str) -> InputError:
    return InputError(
        f"{location}: {step_description} did not run. Its failure is suppressed and it succeeded on no input, so a "
        "change to it cannot be measured. Supply the model, pipeline or field that it needs, in setup or the corpus, "
        f"or give the engine URL of a cluster that has it. Otherwise remove the step.\n{one_line(reason, 600)}"
    )
