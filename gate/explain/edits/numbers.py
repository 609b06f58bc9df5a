"""An edit that changes one number can be undone part of the way."""

import re
from dataclasses import dataclass
from math import floor, log10, sqrt

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)(?![\d.])")
_FIELD = re.compile(r"""(["']?[\w.*-]+)(["']?)""")
_WIDE_RATIO = 6


@dataclass(frozen=True)
class ChangedNumber:
    before: float
    after: float
    _around: tuple[str, str]
    _is_whole: bool  # as a count or a percentage is

    def written(self, number: float) -> str:
        return f"{self._around[0]}{number:.10g}{self._around[1]}"

    def between(self, first: float, second: float) -> float | None:
        """A round number about halfway, on a log scale if they are far apart."""
        low, high = sorted((first, second))
        if low == high:
            return None
        middle = sqrt(low * high) if low > 0 and high / low > _WIDE_RATIO else (low + high) / 2
        coarsest = -floor(log10(middle))
        for digits in range(coarsest, 1 if self._is_whole else coarsest + 2):
            if low < (rounded := round(middle, digits)) < high:
                return rounded
        return None


def changed_number(before: str | None, after: str) -> ChangedNumber | None:
    """`before` is None for something new, of which only a boost has a way back: towards 1."""
    if "^" in after and "^" not in (before or ""):
        plain = re.sub(r"\^[\d.]+", "", after)
        if (field := _FIELD.fullmatch(plain)) is None or before not in (None, plain):
            return None
        before = f"{field[1]}^1{field[2]}"
    old, new = _NUMBER.split(before or ""), _NUMBER.split(after)
    if len(old) != len(new) or old[::2] != new[::2]:
        return None
    changed = [at for at in range(1, len(new), 2) if float(old[at]) != float(new[at])]
    if len(changed) != 1:
        return None
    [at] = changed
    numbers, start = (float(old[at]), float(new[at])), "".join(new[:at])
    is_whole = "." not in old[at] + new[at] and not start.endswith("^") and max(numbers) > 1
    return ChangedNumber(*numbers, (start, "".join(new[at + 1 :])), is_whole)
