"""Engine containers that outlive a killed step. The runner removes only containers of its own."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from gate.github import commands

# The post step runs in every job, and mostly has nothing to do: it imports as little as it can.
if TYPE_CHECKING:
    from gate.engines.launch import Node
    from gate.model.search import EngineSpec
    from gate.runtimes import Runtime
    from gate.system.progress import Progress

_STATE = "starter"


def traceable(runtime: Runtime, variables: Mapping[str, str]) -> Runtime:
    """Before an engine starts, tells the post step which label to look for."""

    def start(engine: EngineSpec, progress: Progress) -> AbstractContextManager[Node]:
        from gate.runtimes.docker import starter

        with suppress(OSError):  # the step still removes its own engines, unless it is killed
            commands.save_state(variables, _STATE, starter())
        return runtime(engine, progress)

    return start


def remove_leftovers(variables: Mapping[str, str]) -> None:
    """Never raises: the verdict has been given, and a failed post step would fail the job."""
    if not (started_by := variables.get(f"STATE_{_STATE}")):
        return
    try:
        from gate.runtimes.docker import remove_started_by

        for name in remove_started_by(started_by):
            print(f"Removed the engine's container {name}.")
    except Exception as error:
        commands.annotate("warning", f"An engine's container may remain. {error}")
