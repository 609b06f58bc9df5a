"""A person's way through the queue: the pair on show, skips and undo. All of their tabs share it."""

from contextlib import suppress
from threading import Event, Lock
from typing import Any, NamedTuple, NoReturn

from gate.cli.judge.queue import Pair
from gate.cli.judge.scale import Choice
from gate.cli.judge.session import Session
from gate.cli.judge.standing import Standing
from gate.errors import InputError, catching

_POLL_SECONDS = 0.5


class _Step(NamedTuple):
    pair: Pair
    choice: Choice | None  # None is a skip


class Grading:
    def __init__(self, session: Session, assessor: str) -> None:
        self._session, self._assessor = session, assessor
        self._lock, self._saved = Lock(), Event()
        self._steps: list[_Step] = []
        self._shown: Pair | None = None  # it stays, however the queue is reordered meanwhile
        self._turn = 0
        self._standing = session.standing
        self._saves = self._saves_counted = 0

    @property
    def graded(self) -> int:
        return sum(step.choice is not None for step in self._steps)

    def state(self) -> dict[str, Any]:
        """All that the page learns. It holds no side, rank, estimate or holdout mark."""
        with self._lock:
            skipped = {step.pair for step in self._steps if step.choice is None}
            pair = self._shown = self._shown or next((new for new in self._session.queue() if new not in skipped), None)
            return {
                "turn": self._turn,
                "query": pair and pair.query,
                "document": pair and self._session.document(pair).model_dump(),
                "choices": [choice._asdict() for choice in self._session.choices],
                "guidelines": self._session.guidelines,
                "assessor": self._assessor,
                "file": self._session.file_name,
                "graded": self.graded,
                "skipped": len(skipped),
                "standing": self._standing._asdict(),
                "is_updating": self._saves != self._saves_counted,
            }

    def act(self, turn: object, action: object) -> None:
        """`action` is a choice's key, "skip" or "undo". `turn` is that of the state which the person saw."""
        with self._lock:
            if turn != self._turn:
                raise InputError("That was not saved, since another tab had moved on. This is the current hit.")
            if action == "undo":
                self._undo()
            else:
                self._answer(action)
            self._turn += 1

    def keep_verdict_current(self) -> NoReturn:
        """On a thread other than those that act, so that no key press waits for it."""
        stamp = None
        while True:
            if self._saved.wait(_POLL_SECONDS) or stamp != self._file_stamp():  # another judge may add rows too
                self._saved.clear()
                saves, stamp = self._saves, self._file_stamp()
                standing = catching(self._session.refresh, lambda reason: Standing("none", "No verdict", reason, False))
                with self._lock:
                    self._standing, self._saves_counted = standing, saves

    def _answer(self, action: object) -> None:
        choice = next((choice for choice in self._session.choices if choice.key == action), None)
        if self._shown is None or not (choice or action == "skip"):
            raise InputError("There is no such grade, or no hit to give it to.")
        if choice:
            self._save(self._shown, choice.grade)
        self._steps.append(_Step(self._shown, choice))
        self._shown = None

    def _undo(self) -> None:
        if not self._steps:
            raise InputError("There is nothing to undo.")
        pair, choice = self._steps[-1]
        if choice:
            self._save(pair, None)
        self._steps.pop()
        self._shown = pair

    def _save(self, pair: Pair, grade: float | None) -> None:
        self._session.save(pair, grade, self._assessor)
        self._saves += 1
        self._saved.set()

    def _file_stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = self._session.path.stat()
            return status.st_mtime_ns, status.st_size
        return None
