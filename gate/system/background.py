"""Work on daemon threads, so that a cancelled run never waits for a request in flight."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from threading import Thread
from typing import Any


class OutOfTimeError(Exception):
    """A budget has run out. The work that was waited for goes on, unheeded."""


def wait_until(deadline: float | None, futures: Iterable[Future[Any]]) -> set[Future[Any]]:
    """Those that are done, as soon as one is. `deadline` is on the monotonic clock."""
    seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
    if not (done := wait(futures, seconds, FIRST_COMPLETED).done):
        raise OutOfTimeError
    return done


def in_background[Outcome](work: Callable[[], Outcome]) -> Future[Outcome]:
    future: Future[Outcome] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # whoever waits for it would otherwise wait for ever
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def map_ahead[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item], width: int, deadline: float | None = None
) -> Iterator[Outcome]:
    """Outcomes in order. At most `width` items are worked on while the next is produced."""
    running: deque[Future[Outcome]] = deque()
    for item in items:
        if len(running) == width:
            yield wait_until(deadline, [running.popleft()]).pop().result()
        running.append(in_background(partial(work, item)))
    while running:
        yield wait_until(deadline, [running.popleft()]).pop().result()
