"""Where an engine runs."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

from gate.engines import kind_of
from gate.engines.launch import Node
from gate.errors import InputError
from gate.model.search import EngineSpec
from gate.system.progress import Progress

# Entering starts the engine without waiting for it. Leaving removes every trace of it.
Runtime = Callable[[EngineSpec, Progress], AbstractContextManager[Node]]
# Exactly what would run, such as an image's digest. None if that cannot be known.
Identify = Callable[[EngineSpec], str | None]


def choose_runtime(requested: str | None, default: str | None = None, engine_url: str | None = None) -> Runtime:
    """The caller's request wins, then `engine.runtime`, then the default, then whatever can run it."""
    if engine_url:
        from gate.runtimes.url import BorrowedEngine

        if requested:
            raise InputError("Give a runtime or an engine URL, not both.")
        return BorrowedEngine(engine_url, os.environ)

    def start(engine: EngineSpec, progress: Progress) -> AbstractContextManager[Node]:
        distribution = kind_of(engine).distribution
        if _is_local(engine, requested, default):
            from gate.runtimes.local import run_locally

            return run_locally(distribution, engine, progress)
        from gate.runtimes.docker import run_in_docker

        return run_in_docker(distribution.container_launch(engine), progress)

    return start


def identify_engines(requested: str | None, default: str | None = None, engine_url: str | None = None) -> Identify:
    """For the runtime that `choose_runtime` gives. What a user's own engine has installed cannot be known."""

    def identify(engine: EngineSpec) -> str | None:
        distribution = kind_of(engine).distribution
        if engine_url:
            return None
        if _is_local(engine, requested, default):
            return None if engine.image else repr(distribution.package(engine))
        from gate.runtimes.docker import image_digest

        return image_digest(distribution.container_launch(engine).image)

    return identify


def _is_local(engine: EngineSpec, requested: str | None, default: str | None) -> bool:
    packaged = engine.image is None and kind_of(engine).distribution.package(engine) is not None
    return (requested or engine.runtime or default or ("local" if packaged else "docker")) == "local"
