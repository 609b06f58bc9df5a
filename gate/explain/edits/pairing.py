"""Which part of the old file each part of the new one stands for."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter

from gate.explain.edits.outline import Node, Shape

Pair = tuple[Node | None, Node | None]  # old and new


def paired(old: Sequence[Node], new: Sequence[Node], shape: Shape) -> list[Pair]:
    """In the new file's order, with what was removed where it stood."""
    if shape == "map":
        return _by_name(old, new)

    def by_position(gone: Sequence[Node], come: Sequence[Node]) -> Iterator[Pair]:
        stand_in = shape != "set" and len(gone) == len(come)
        if stand_in and all(_is_replaced(*pair) for pair in zip(gone, come, strict=True)):
            yield from zip(gone, come, strict=True)
        else:
            yield from ((node, None) for node in gone)
            yield from ((None, node) for node in come)

    def _is_replaced(gone: Node, come: Node) -> bool:
        moved = gone.content in new_contents or come.content in old_contents
        return (
            gone.tag == come.tag and not moved and (not gone.tag or gone.tag in ("filter", "tokenizer", "similarity"))
        )

    def by_identity(gone: Sequence[Node], come: Sequence[Node]) -> Iterator[Pair]:
        return _aligned(gone, come, attrgetter("identity"), by_position)

    old_contents, new_contents = ({node.content for node in side} for side in (old, new))
    return list(_aligned(old, new, attrgetter("content"), by_position if shape == "text" else by_identity))


def _by_name(old: Sequence[Node], new: Sequence[Node]) -> list[Pair]:
    before, kept = {node.identity: node for node in old}, {node.identity for node in new}
    removed_after: dict[Hashable, list[Pair]] = {}
    previous = None
    for node in old:
        if node.identity in kept:
            previous = node.identity
        else:
            removed_after.setdefault(previous, []).append((node, None))
    pairs = list(removed_after.get(None, ()))
    for node in new:
        pairs += [(before.get(node.identity), node), *removed_after.get(node.identity, ())]
    return pairs


def _aligned(
    old: Sequence[Node],
    new: Sequence[Node],
    key: Callable[[Node], Hashable],
    between: Callable[[Sequence[Node], Sequence[Node]], Iterator[Pair]],
) -> Iterator[Pair]:
    """A patience diff. difflib takes quadratic time on a word list that was sorted."""
    old_start = new_start = 0
    for old_end, new_end in [*_anchors(list(map(key, old)), list(map(key, new))), (len(old), len(new))]:
        gone, come = old[old_start:old_end], new[new_start:new_end]
        shortest, first, last = min(len(gone), len(come)), 0, 0
        while first < shortest and key(gone[first]) == key(come[first]):
            first += 1
        while first + last < shortest and key(gone[-last - 1]) == key(come[-last - 1]):
            last += 1
        yield from zip(gone[:first], come[:first], strict=True)
        if len(gone) + len(come) > 2 * (first + last):
            yield from between(gone[first : len(gone) - last], come[first : len(come) - last])
        yield from zip(old[old_end - last : old_end + 1], new[new_end - last : new_end + 1], strict=True)
        old_start, new_start = old_end + 1, new_end + 1


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions of the most keys that each side has once, and both have in the same order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {key: at for at, key in enumerate(old) if old_counts[key] == new_counts[key] == 1}
    ends: list[tuple[int, int]] = []  # for each length, the last anchor of the best chain
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for anchor in ((places[key], at) for at, key in enumerate(new) if key in places):
        length = bisect_left(ends, anchor)
        previous[anchor] = ends[length - 1] if length else None
        ends[length : length + 1] = [anchor]
    chain, link = [], ends[-1] if ends else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]
