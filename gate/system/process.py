"""What both entry points run inside, so that no crash prints a traceback or exits 1."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from gate.errors import catching, message_for
from gate.safe_text import for_log
from gate.system.interrupts import interruptible

COULD_NOT_MEASURE = 2
INTERRUPTED = 130


def run_program(program: Callable[[], int]) -> int:
    _force_exit_code(COULD_NOT_MEASURE)
    code = _run_to_the_end(program)
    _force_exit_code(code)
    return code


def _force_exit_code(code: int) -> None:
    """Overrides what is passed to C's exit(), until the next call. numpy's OpenBLAS passes 1 when memory is short."""
    with suppress(ImportError, MemoryError, AttributeError):
        import ctypes

        libc = ctypes.CDLL(None)
        libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(code), None)


def _run_to_the_end(program: Callable[[], int]) -> int:
    gc.set_threshold(2_000_000, 50, 100)  # a run makes millions of small objects and almost no cycles
    # OpenBLAS would reserve memory for a thread on each core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threading.excepthook = lambda crash: _print_crash(crash.exc_value)
    sys.unraisablehook = lambda crash: _print_crash(crash.exc_value)
    try:
        with interruptible():
            return catching(lambda: _run(program), _give_up)
    except KeyboardInterrupt:
        _print_error("Interrupted. Nothing was measured.")
        return INTERRUPTED
    finally:
        _drop_unwritable_output()


def _run(program: Callable[[], int]) -> int:
    from gate.system.memory import keeping_headroom
    from gate.system.scratch import sweep_scratch_folders

    sweep_scratch_folders()
    try:
        with keeping_headroom():
            code = program()
        print(end="", flush=True)  # output that is lost to a full disk is an error
    except BrokenPipeError:  # the reader has seen enough, as `head` has
        return COULD_NOT_MEASURE
    return code


def _give_up(message: str) -> int:
    _print_error(message)
    return COULD_NOT_MEASURE


def _print_crash(error: BaseException | None) -> None:
    if error:
        _print_error(message_for(error))


def _print_error(message: str) -> None:
    with suppress(OSError, MemoryError):
        print(for_log(message), file=sys.stderr, flush=True)


def _drop_unwritable_output() -> None:
    """The interpreter would try it again as it exits, and change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
