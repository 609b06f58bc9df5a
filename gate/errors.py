"""Everything that stops a measurement. The text of each error is written for the user."""

import errno
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from gate.safe_text import quoted

_OUT_OF_MEMORY = "RankGate ran out of memory, and gave no verdict. Give it more memory, or smaller inputs."
# What the loader and `threading` say when memory is short.
_SIGNS_OF_NO_MEMORY = ("failed to map segment", "cannot allocate memory", "can't start new thread")


class GateError(Exception):
    """RankGate could not measure. Says where, what, and how to fix it."""


class InputError(GateError):
    """A file or an option is wrong, whether we noticed or the engine did."""


class MissingFileError(InputError):
    """A path leads to no file."""


class FileModifiedError(GateError):
    """A file differs between two reads in one run. It is no `InputError`, which could excuse the baseline."""


class EngineError(GateError):
    """The engine, or what it runs on, failed through no fault of the inputs."""


class EngineStartError(EngineError):
    """The engine could not be installed, pulled or started."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them."""
    names = sorted(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {quoted(nearest[0])}?"
    return f"Choose from: {', '.join(names[:30])}." if names else "There are none."


def catching[Outcome](work: Callable[[], Outcome], failed: Callable[[str], Outcome]) -> Outcome:
    """Whatever stops `work`, but for an interrupt, goes to `failed` as a message for the user."""
    try:
        return work()
    except BaseException as error:
        if not is_failure(error):
            raise
        message = message_for(error)
    # Only here is the memory free that the traceback held.
    return failed(message)


def is_failure(error: BaseException) -> bool:
    """A panic in a library written in Rust is no Exception, and each has a class of its own for it."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def message_for(error: BaseException) -> str:
    try:
        if isinstance(error, GateError):
            return str(error)
        if _is_out_of_memory(error):
            return _OUT_OF_MEMORY
        if isinstance(error, OSError):
            return str(error)
        return f"RankGate has a bug, and gave no verdict. Please report it.\n{_origin(error)}"
    except MemoryError:
        return _OUT_OF_MEMORY


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return True
    return any(sign in str(error).lower() for sign in _SIGNS_OF_NO_MEMORY)


def _origin(error: BaseException) -> str:
    place, step = "", error.__traceback__
    while step:
        place = f" in {step.tb_frame.f_code.co_filename.rpartition('/')[2]}, line {step.tb_lineno}"
        step = step.tb_next
    return f"{type(error).__name__}{place}: {error}"
