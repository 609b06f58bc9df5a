"""The smallest edits between two versions of a text, and the new text with any of them undone."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from gate.explain.edits.outline import WORD_LISTS, Node, outline
from gate.explain.edits.pairing import Pair, paired

# Keys that only hold other things. Adding one is as many edits as it holds.
SECTIONS = {"analyzer", "filter", "tokenizer", "char_filter", "normalizer", "similarity", "properties", "fields"}
_GROUPING_KEYS = {*SECTIONS, "settings", "index", "analysis", "mappings", "template"}
_SEPARATOR = re.compile(r"[\s,-]*")
_LINE_START = re.compile(r"(?:\r?\n[ \t]*)?(?:- +)?\Z")


@dataclass(eq=False)
class Piece:
    """One edit. Several nodes belong to it if they were moved, or are lines of code."""

    path: tuple[str, ...]
    old: list[Node]
    new: list[Node]
    position: int  # in the new text
    is_word: bool = False  # an entry of a word list
    within: Piece | None = None  # the added definition whose word list holds it
    only_start_tag: bool = False


# For each edit that is not kept: None to undo it, or the text to write for its value.
Choices = Mapping[Piece, str | None]


@dataclass
class _Slot:
    old: Node | None
    new: Node | None
    piece: Piece | None = None
    children: list[_Slot] = field(default_factory=list)
    holds: set[Piece] = field(default_factory=set)  # every edit at or below it


class FileDiff:
    def __init__(self, name: str, old: str, new: str, *, of_index: bool) -> None:
        self.old, self.new, self._of_index = old, new, of_index
        self.pieces: list[Piece] = []
        before, after = (outline(name, text, is_word_list=of_index) for text in (old, new))
        self._root = self._slot(before, after, (), 0, is_word=False)

    def written(self, choices: Choices) -> str:
        return self._written(self._root, choices) or ""

    def _piece(self, path: tuple[str, ...], old: Node | None, new: Node | None, position: int, is_word: bool) -> Piece:
        piece = Piece(path, [old] if old else [], [new] if new else [], new.start if new else position, is_word)
        self.pieces.append(piece)
        return piece

    def _slot(self, old: Node | None, new: Node | None, path: tuple[str, ...], position: int, is_word: bool) -> _Slot:
        slot = _Slot(old, new)
        if old and new and old.content == new.content:
            return slot
        if self._is_split(old, new, path):
            if old and new and old.attributes != new.attributes:
                slot.piece = self._piece(path, old, new, position, is_word)
                slot.piece.only_start_tag = True
            slot.children = self._children(old, new, path, position)
        else:
            slot.piece = self._piece(path, old, new, position, is_word)
            if new and not old and self._of_index:
                slot.children = self._words_in(new, path, slot.piece)
        slot.holds = {slot.piece} if slot.piece else set()
        slot.holds.update(*(child.holds for child in slot.children))
        return slot

    def _is_split(self, old: Node | None, new: Node | None, path: tuple[str, ...]) -> bool:
        if not (old and new):
            node = old or new
            assert node
            return self._of_index and node.shape == "map" and node.name in _GROUPING_KEYS and bool(node.children)
        if old.shape != new.shape or old.shape == "leaf":
            return False
        if not (old.children and new.children):
            return bool(old.children or new.children) and old.attributes == new.attributes
        if old.has_brackets != new.has_brackets:
            return False
        if old.shape == "map" and path and old.name not in _GROUPING_KEYS:
            # With no key in common they are two different things, such as two kinds of query.
            return not {child.name for child in old.children}.isdisjoint(child.name for child in new.children)
        return old.identity == new.identity or not old.tag

    def _children(self, old: Node | None, new: Node | None, path: tuple[str, ...], position: int) -> list[_Slot]:
        parent = new or old
        assert parent
        pairs = paired(old.children if old else (), new.children if new else (), parent.shape)
        are_words = self._of_index and parent.shape == "set" and (not path or parent.name in WORD_LISTS)
        position, slots = new.start if new else position, []
        shared: dict[Hashable, Piece] = {}
        for (gone, come), group in zip(pairs, _groups(pairs, parent), strict=True):
            node = come or gone
            assert node
            step = node.name or node.tag
            inner = (*path, step) if step else path
            if group is None:
                slots.append(self._slot(gone, come, inner, position, are_words))
            else:
                if group not in shared:
                    shared[group] = self._piece(path, None, None, come.start if come else position, are_words)
                (shared[group].new if come else shared[group].old).append(node)
                slots.append(_Slot(gone, come, shared[group], holds={shared[group]}))
            position = come.end if come else position
        return slots

    def _words_in(self, added: Node, path: tuple[str, ...], owner: Piece) -> list[_Slot]:
        """One bad line of a new synonym filter can go, and the filter stay."""
        slots = []
        for child in added.children:
            slot = _Slot(None, child)
            if added.shape == "set" and added.name in WORD_LISTS and len(added.children) > 1:
                slot.piece = self._piece(path, None, child, 0, is_word=True)
                slot.piece.within, slot.holds = owner, {slot.piece}
            else:
                slot.children = self._words_in(child, (*path, child.name) if child.name else path, owner)
                slot.holds.update(*(inner.holds for inner in slot.children))
            slots.append(slot)
        return slots

    def _written(self, slot: _Slot, choices: Choices, column: int | None = None) -> str | None:
        """None if it is not there."""
        old, new, piece = slot.old, slot.new, slot.piece
        if not any(held in choices for held in slot.holds):
            return self.new[new.start : new.end] if new else None
        if piece is None or piece not in choices or piece.only_start_tag:
            return self._joined(slot, choices)
        if new and (value := choices[piece]) is not None:
            return self._with_value(new, value)
        if old is None:
            return None
        value = self.old[slice(*old.value)]
        is_simple = (
            new and (old.name, old.attributes) == (new.name, new.attributes) and old.shape == new.shape == "leaf"
        )
        if new and is_simple and value and new.value[1] > new.value[0] and "\n" not in value:
            return self._with_value(new, value)
        return _indented(self.old, old, _column(self.new, new) if new else column)

    def _with_value(self, node: Node, value: str) -> str:
        return self.new[node.start : node.value[0]] + value + self.new[node.value[1] : node.end]

    def _joined(self, slot: _Slot, choices: Choices) -> str | None:
        """The children that are left, between the brackets and separators of the side that has any."""
        is_new = bool(slot.new and slot.new.children)
        frame, text = (slot.new, self.new) if is_new else (slot.old, self.old)
        assert frame
        column = _column(text, frame.children[0])
        gaps = {after.start: text[before.end : after.start] for before, after in _neighbours(frame)}
        separator = _separator(frame, text, slot.old, self.old)
        head, body = text[frame.start : frame.children[0].start], list[str]()
        if slot.piece and slot.piece in choices and slot.old:
            head = self.old[slot.old.start : slot.old.children[0].start]
        has_child = False
        for child in slot.children:
            node = child.new if is_new else child.old
            comments, lead = _split_gap(gaps.get(node.start, separator) if node else separator)
            if comments and not body:
                head = _LINE_START.sub("", head, 1)
            body += [comments] if comments else []
            if (written := self._written(child, choices, column)) is not None:
                body += [lead if body else "", written]
                has_child = True
        if has_child:
            return head + "".join(body) + text[frame.children[-1].end : frame.end]
        if slot.old and not slot.old.children:
            return self.old[slot.old.start : slot.old.end]
        if slot.old is None and frame.shape == "map":
            return None
        return head.rstrip() + "".join(body) + text[frame.children[-1].end : frame.end]


def _groups(pairs: Sequence[Pair], parent: Node) -> list[Hashable]:
    """For each pair, a key that it shares with those of the same edit. None for one that stands alone."""
    if parent.shape == "text":
        runs = [list(run) for _, run in groupby(pairs, key=all)]
        return [None if all(pair) else number for number, run in enumerate(runs) for pair in run]
    gone, come = [old for old, new in pairs if old and not new], [new for old, new in pairs if new and not old]
    contents, identities = (
        {getattr(node, key) for node in gone} & {getattr(node, key) for node in come} for key in ("content", "identity")
    )

    def group(old: Node | None, new: Node | None) -> Hashable:
        node = old or new
        if node is None or (old and new):
            return None
        if parent.shape == "map":
            return ("renamed", node.content) if node.content in contents and node.children else None
        if node.content in contents:
            return "reordered"
        return ("moved", node.identity) if node.identity in identities else None

    return [group(*pair) for pair in pairs]


def _neighbours(node: Node) -> Iterator[tuple[Node, Node]]:
    return zip(node.children, node.children[1:], strict=False)


def _split_gap(gap: str) -> tuple[str, str]:
    """The comments between two children, and what leads in the second."""
    lead = None if _SEPARATOR.fullmatch(gap) else _LINE_START.search(gap)
    return (gap[: lead.start()], lead[0]) if lead else ("", gap)


def _separator(frame: Node, text: str, old: Node | None, old_text: str) -> str:
    """What goes before a child that is put back."""
    for node, source in ((frame, text), (old, old_text)):
        if node and len(node.children) > 1:
            gaps = (_split_gap(source[before.end : after.start])[1] for before, after in _neighbours(node))
            if node is frame or _column(source, node.children[0]) == _column(text, frame.children[0]):
                return min(gaps, key=lambda gap: ("," not in gap, len(gap)))
    head = text[frame.start : frame.children[0].start]
    lead = "".join(_LINE_START.findall(head))
    if frame.has_brackets:
        return "," + (lead or " ")
    if frame.text is not None:
        return " "
    if frame.tag or "\n" in lead:
        return lead
    return "\n" + " " * (_column(text, frame.children[0]) - len(lead)) + lead


def _column(text: str, node: Node) -> int:
    return node.start - text.rfind("\n", 0, node.start) - 1


def _indented(text: str, node: Node, column: int | None) -> str:
    """Its later lines follow its first, where the file was indented anew."""
    written, was = text[node.start : node.end], _column(text, node)
    starts_line = not text[node.start - was : node.start].strip(" -")
    if column is None or not starts_line:
        return written
    return written.replace("\n" + " " * was, "\n" + " " * column)
