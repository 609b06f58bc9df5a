"""Large JSON in parts, so that its items are never all in memory as objects."""

from collections.abc import Iterable, Iterator


def with_last_list(start: str, key: str, items: Iterable[str]) -> Iterator[str]:
    """The JSON object `start`, which is not empty, with one more key that lists `items`, which are JSON too."""
    yield start.removesuffix("}")
    del start
    yield f',"{key}":['
    for at, item in enumerate(items):
        yield f",{item}" if at else item
    yield "]}"
