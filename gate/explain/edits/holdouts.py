"""Whether a piece of an edited file gives a holdout query away."""

import re
from collections.abc import Iterable

from gate.model.query import Query

_WORD = re.compile(r"[^\W_]+")
_ESCAPED = re.compile(r"\\u([0-9a-fA-F]{4})")
# A number is an id only where it is quoted, labelled or starts a row. Elsewhere it is a boost or a size.
_NUMBER_AS_ID = re.compile(r"""["'](\d+)["']|id\W{1,5}(\d+)|^(\d+)[\s,;:|=]""", re.I)


class Holdouts:
    def __init__(self, queries: Iterable[Query]) -> None:
        holdouts = [query for query in queries if query.holdout]
        self._ids = {query.file_id for query in holdouts}
        names = {query.text for query in holdouts} | {name for name in self._ids if not name.isdigit()}
        self._phrases = set(map(_phrase, names))

    def __bool__(self) -> bool:
        return bool(self._ids)

    def are_named_in(self, text: str) -> bool:
        """In any letter case, and with any signs between the words."""
        words = _phrase(_ESCAPED.sub(lambda code: chr(int(code[1], 16)), text))
        numbers = {number for found in _NUMBER_AS_ID.findall(text) for number in found}
        return not numbers.isdisjoint(self._ids) or any(phrase in words for phrase in self._phrases)


def _phrase(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold())) or text} "
