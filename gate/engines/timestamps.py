"""The newest timestamp of a field, found with range counts alone, which every engine and field type supports."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

# Milliseconds for each unit in which an integer field may hold a Unix time.
EPOCH_UNITS = (1, 1000)
DATE_UNITS = (1,)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_MILLISECONDS = 86_400_000
# An integer that would be an earlier Unix time is taken for a count or a price.
_FIRST_INTEGER_DAY = (datetime(2001, 1, 1, tzinfo=UTC) - _EPOCH).days


def find_end_date(count_range: Callable[[int, int], int], today: datetime, *, is_date: bool) -> datetime | None:
    """Return the midnight after the field's newest timestamp that is not after `today`'s date.

    `count_range(start, end)` counts the documents with `start <= value < end`, in epoch milliseconds for a date field.
    Return None if the field has no such timestamp, or has more after `today`, as a field of expiry dates does.
    """
    first_day, end_day = 0 if is_date else _FIRST_INTEGER_DAY, (today - _EPOCH).days + 1
    for unit in DATE_UNITS if is_date else EPOCH_UNITS:
        day_length = _DAY_MILLISECONDS // unit
        end = end_day * day_length
        if count_range(first_day * day_length, end) > count_range(end, 100 * end):
            return _EPOCH + timedelta(days=_find_first_empty_day(count_range, day_length, end_day))
    return None


def _find_first_empty_day(count_range: Callable[[int, int], int], day_length: int, end_day: int) -> int:
    """Return the first day since the epoch from which no document has a timestamp before `end_day`."""
    return bisect_left(range(end_day), True, key=lambda day: not count_range(day * day_length, end_day * day_length))
