"""Which edits are guilty, and the best version without them. It knows edits only as numbers, and does no I/O."""

from collections.abc import Callable, Collection, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, islice
from typing import NamedTuple, Protocol

from gate.explain.edits.numbers import ChangedNumber

_TRIED_SINGLY = 8  # more edits than this are tried in halves
_CLEAR_RECOVERY = 0.75  # such an edit is put to the whole policy before any other is tried
_LEAST_HARM = 0.001
_NUMBERS_TRIED = 3

Numbers = tuple[tuple[int, float], ...]  # edits, each with the number to which it is moved back


class Outcome(NamedTuple):
    """Of one version, under the policy."""

    passes: bool
    is_open: bool  # nothing fails but for hits that lack grades
    gain: float  # of the main metric, over the baseline


class Trials(Protocol):
    """Both give None for a version that does not run."""

    def recovery(self, undone: Collection[int]) -> float | None:
        """The share of the fallen queries' loss that comes back."""

    def outcome(self, undone: Collection[int], numbers: Numbers = ()) -> Outcome | None: ...


class GuiltSearch:
    """Any trial may run out of time, so each step leaves what it has learned in the attributes."""

    def __init__(self, groups: Sequence[Sequence[int]], trials: Trials, preferred: Collection[int] = ()) -> None:
        """The cheapest group comes first. An edit in `preferred` is a part of another, and so the finer cause."""
        self._groups, self._trials, self._preferred = groups, trials, preferred
        self._edits = [edit for group in groups for edit in group]
        self._suspects, self._seen = self._by_recovery(), list[int]()
        self._promising: set[int] = set()
        self.guilty: list[int] = []
        self.ruled_out: set[int] = set()
        self.undone: list[int] | None = None  # in the best version that passes
        self.numbers: Numbers = ()

    def find(self) -> None:
        self.guilty = self._fewest(self._clears) or []
        self._settle()

    def prefer_one_list(self, word_list: Collection[int]) -> None:
        """Where a list's harm is spread over its lines, an edit that merely adds to it is not to blame."""
        if set(word_list).isdisjoint(self.guilty):
            return
        rest = [edit for edit in self.guilty if edit in word_list or self._fails_alone(edit)]
        if rest != self.guilty:
            lines = [edit for edit in dict.fromkeys([*self._seen, *word_list]) if edit in word_list]
            if self._clears(undone := list(dict.fromkeys(rest + lines))):
                self.guilty = _without_needless(undone, self._clears)
                self._settle()

    def add_masked(self) -> None:
        """Another edit's gain can hide one that would fail the policy by itself."""
        few = len(self._edits) <= _TRIED_SINGLY
        first = list(self.guilty)
        for edit in self._edits if few else self._first(len(first) + _TRIED_SINGLY):
            if edit not in self.guilty and (few or edit in self._promising):
                now, without = self._trials.outcome(self.guilty), self._trials.outcome([*self.guilty, edit])
                is_better = now and without and without.gain > now.gain + _LEAST_HARM
                if is_better and self._clears([*self.guilty, edit]) and self._fails_alone(edit):
                    self.guilty.append(edit)
                    self._settle()
        for edit in first if self.guilty != first else ():
            rest = [other for other in self.guilty if other != edit]
            if not self._fails_alone(edit) and self._clears(rest):
                self.guilty = rest
                self._settle()

    def move_numbers_back(self, number_in: Callable[[int], ChangedNumber | None]) -> None:
        for edit in list(self.undone or ()):
            if changed := number_in(edit):
                self._move_back(edit, changed)

    def _move_back(self, edit: int, changed: ChangedNumber) -> None:
        assert self.undone is not None
        rest, others = [other for other in self.undone if other != edit], self.numbers
        whole = self._trials.outcome(self.undone, others)
        # To keep a part of the pull request is better than to keep none.
        best = whole.gain if whole and len(self.undone) < len(self._edits) else float("-inf")
        safe, unsafe = changed.before, changed.after
        for _ in range(_NUMBERS_TRIED):
            if (number := changed.between(safe, unsafe)) is None:
                return
            numbers = (*others, (edit, number))
            outcome = self._trials.outcome(rest, numbers)
            if outcome and outcome.passes and outcome.gain >= best:
                self.undone, self.numbers, best = rest, numbers, outcome.gain
            if outcome and outcome.passes and outcome.gain >= max(best, whole.gain if whole else 0):
                safe = number
            else:
                unsafe = number

    def _settle(self) -> None:
        guilty = list(self.guilty)
        if guilty and self._passes(guilty):
            self.undone = guilty
        elif guilty and (more := self._fewest(lambda undone: self._passes({*guilty, *undone}))):
            self.undone = list(dict.fromkeys(guilty + more))

    def _passes(self, undone: Collection[int]) -> bool:
        outcome = self._trials.outcome(undone)
        return bool(outcome and outcome.passes)

    def _clears(self, undone: Collection[int]) -> bool:
        outcome = self._trials.outcome(undone)
        return bool(outcome and (outcome.passes or outcome.is_open))

    def _fails_alone(self, edit: int) -> bool:
        outcome = self._trials.outcome([other for other in self._edits if other != edit])
        return bool(outcome and not (outcome.passes or outcome.is_open))

    def _fewest(self, is_enough: Callable[[Collection[int]], bool]) -> list[int] | None:
        """The likeliest edits until they are enough, without each that they can do without."""
        size = 1
        while not is_enough(undone := self._first(size)):
            if size >= len(self._edits):
                return None
            size += (size + 1) // 2
        return _without_needless(undone, is_enough)

    def _first(self, size: int) -> list[int]:
        self._seen += islice(self._suspects, max(size - len(self._seen), 0))
        return self._seen[:size]

    def _by_recovery(self) -> Iterator[int]:
        """The edits, those first whose undoing brings the fallen queries back most. Only the best half is split."""
        if len(self._edits) == 1:
            yield from self._edits
            return
        waiting: list[tuple[float, int, Sequence[int]]] = []
        order, few = count(), len(self._edits) <= _TRIED_SINGLY
        untried: list[Sequence[int]] = (
            [[edit] for edit in self._edits] if few else [group for group in self._groups if group]
        )
        while untried or waiting:
            while untried:
                group = untried.pop(0)
                recovery = self._trials.recovery(group)
                if recovery is not None and recovery <= 0:
                    self.ruled_out.update(group)
                if recovery and all(edit in self._preferred for edit in group):
                    recovery *= 2
                heappush(waiting, (-1e-9 if recovery is None else -recovery, next(order), group))
                if (recovery or 0) >= _CLEAR_RECOVERY and not self._preferred:
                    break
            loss, _, group = heappop(waiting)
            if len(group) > 1 and loss < 0:
                untried[:0] = [group[: len(group) // 2], group[len(group) // 2 :]]
            else:
                self._promising.update(group if loss < 0 else ())
                yield from group


def _without_needless(undone: list[int], is_enough: Callable[[Collection[int]], bool]) -> list[int]:
    """The last are put back first, many at a time and then singly."""
    step = len(undone)
    while step > 1:
        step = (step + 1) // 2
        for start in reversed(range(0, len(undone), step)):
            if (rest := undone[:start] + undone[start + step :]) and is_enough(rest):
                undone = rest
    return undone
