"""Edits that work only together: a field, an analyzer or a file, and the edits that use it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from gate.explain.edits.file_diff import SECTIONS
from gate.explain.edits.outline import Node

_DEFINING_TAGS = {"field", "fieldType", "fieldtype", "requestHandler", "queryParser", "searchComponent", "transformer"}
_WORD = re.compile(r"[\w-]+")
_BUILT_IN_TYPE = re.compile(r"""type["']?\s*:\s*["']?\w+""")


class Names(NamedTuple):
    """What one side of an edit has."""

    defined: frozenset[str] = frozenset()
    filled: frozenset[str] = frozenset()  # the fields that it copies into
    mentioned: frozenset[str] = frozenset()


def names_in(nodes: Sequence[Node], path: Sequence[str], text: str, *, may_define: bool) -> Names:
    written = _BUILT_IN_TYPE.sub("", " ".join(text[node.start : node.end] for node in nodes))
    defined, filled = set[str](), set[str]()
    for node in nodes if may_define else ():
        # A piece of several nodes has their parent's path.
        parents = path[:-1] if path and path[-1] == node.name else path
        defined.update(_defined(node, parents[-1] if parents else ""))
        if node.tag == "copyField":
            filled.add(dict(node.attributes).get("dest", ""))
        elif "copy_to" in path:
            filled.update(child.text or "" for child in (node, *node.children))
    return Names(frozenset(defined), frozenset(filled), frozenset(_WORD.findall(written)))


def _defined(node: Node, section: str) -> Iterator[str]:
    if node.name and (node.tag in _DEFINING_TAGS or (node.shape == "map" and section in SECTIONS)):
        yield node.name
    elif node.shape == "map" and node.name is None:  # an LTR feature
        yield from (child.text for child in node.children if child.name == "name" and child.text)


class Dependencies:
    """Edits are given by their positions."""

    def __init__(
        self, sides: Sequence[tuple[Names, Names]], contents: dict[int, set[int]], twins: Iterable[Sequence[int]]
    ) -> None:
        """`sides` has each edit's old and new names, and `contents` the words of each added word list."""
        self._contents = contents
        self._users = _users([(new, old) for old, new in sides])
        self._former_users = _users(sides)
        self._twins = {number: set(pair) for pair in twins for number in pair}
        later_twins = {number for number, pair in self._twins.items() if number != min(pair)}
        bound = self._users.keys() | self._former_users.keys() | later_twins
        self.free = [number for number in range(len(sides)) if number not in bound]
        # Definitions that only use each other.
        self.free += sorted(bound - self.together_with(self.free))

    def together_with(self, undone: Collection[int]) -> frozenset[int]:
        """A new definition goes with its last use, and a removed one comes back with its first."""
        found = set(undone)
        while True:
            definitions = {number for number, users in self._users.items() if users <= found}
            definitions |= {number for number, users in self._former_users.items() if users & found}
            more = definitions.union(*(self._users.get(number, ()) for number in found))
            more.update(*(self._twins.get(number, ()) for number in found))
            if more <= found:
                return frozenset(found)
            found |= more

    def with_contents(self, undone: Collection[int]) -> frozenset[int]:
        return frozenset(undone).union(*(self._contents.get(number, ()) for number in undone))


def _users(sides: Iterable[tuple[Names, Names]]) -> dict[int, set[int]]:
    """For each edit whose first side alone defines a name, the edits whose first side alone mentions it."""
    sides = list(sides)
    names = [has.defined - lacks.defined for has, lacks in sides]
    every_name = frozenset().union(*names)
    names = [
        defined | (has.filled - lacks.filled) & every_name for defined, (has, lacks) in zip(names, sides, strict=True)
    ]
    by_first_word = defaultdict[str, set[str]](set)
    for name in every_name:
        if first := _WORD.search(name):
            by_first_word[first[0]].add(name)
    mentions = defaultdict[str, set[int]](set)
    for number, (has, lacks) in enumerate(sides):
        for name in {name for word in has.mentioned for name in by_first_word.get(word, ())} - names[number]:
            words = set(_WORD.findall(name))
            if words <= has.mentioned and not words <= lacks.mentioned:
                mentions[name].add(number)
    users = {number: set().union(*(mentions[name] for name in defined)) for number, defined in enumerate(names)}
    return {number: found for number, found in users.items() if found}
