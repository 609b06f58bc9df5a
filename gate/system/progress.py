"""What a run is doing, on standard error: live in a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gate.safe_text import for_log

Advance = Callable[[int], None]


class Progress:
    """Plain lines, one when a step starts and one when it ends."""

    @contextmanager
    def step(self, doing: str, total: int | None = None) -> Iterator[Advance]:
        started = time.monotonic()
        with self._showing(for_log(doing), total) as advance:
            yield advance
        self.say(f"{doing}: done in {time.monotonic() - started:.1f} s")

    def say(self, line: str) -> None:
        print(for_log(line), file=sys.stderr, flush=True)

    @contextmanager
    def _showing(self, doing: str, total: int | None) -> Iterator[Advance]:
        print(doing, file=sys.stderr, flush=True)
        yield lambda count: None


class SilentProgress(Progress):
    @contextmanager
    def step(self, doing: str, total: int | None = None) -> Iterator[Advance]:
        yield lambda count: None


class TerminalProgress(Progress):
    """A spinner and a bar while a step runs."""

    @contextmanager
    def _showing(self, doing: str, total: int | None) -> Iterator[Advance]:
        from rich import console, progress

        columns = (
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(doing, total=total)
            yield lambda count: bar.advance(task, count)
