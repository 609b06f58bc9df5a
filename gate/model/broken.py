"""A part of the base that cannot be used. It is a value and no error, so that its repair can merge."""

from collections.abc import Callable
from dataclasses import dataclass

from gate.errors import EngineStartError, InputError


@dataclass(frozen=True)
class Broken:
    reason: str


def or_broken[Part](make: Callable[[], Part]) -> Part | Broken:
    """An engine that fails once it runs is no fault of any file, and stays an error."""
    try:
        return make()
    except (InputError, EngineStartError) as error:
        return Broken(str(error))


def usable[Part](part: Part | Broken | None) -> Part | None:
    return None if isinstance(part, Broken) else part
