"""An edit as the report lists it, which shows no holdout and no secret."""

from itertools import takewhile, zip_longest

from gate.explain.edits.file_diff import FileDiff, Piece
from gate.explain.edits.holdouts import Holdouts
from gate.explain.edits.outline import Node
from gate.model.result import Edit
from gate.safe_text import one_line, without_url_secrets

LONGEST_VALUE = 200
_CONTEXT = 20
_SEARCHED_CHARACTERS = 2000  # more than is shown, so that a holdout is found even where the value is cut short


def described(whole: Edit, diff: FileDiff, piece: Piece, holdouts: Holdouts) -> Edit:
    # In a file that is keyed by query, the key ends before the holdout.
    path = tuple(takewhile(lambda step: not holdouts.are_named_in(f'"{step}"'), piece.path))
    key = one_line(without_url_secrets(".".join(path))) or None
    placed = whole.model_copy(update={"key": key, "line": diff.new.count("\n", 0, piece.position) + 1})
    before, after = _from_the_difference(_shown(piece, piece.old, diff.old), _shown(piece, piece.new, diff.new))
    values = {name: text for name, text in (("before", before), ("after", after)) if text is not None}
    if path != piece.path or any(holdouts.are_named_in(text[:_SEARCHED_CHARACTERS]) for text in values.values()):
        return placed
    return placed.model_copy(update={name: one_line(text, LONGEST_VALUE) for name, text in values.items()})


def _shown(piece: Piece, nodes: list[Node], text: str) -> str | None:
    def written(node: Node) -> str:
        if piece.only_start_tag:
            return text[node.start : node.children[0].start]
        is_whole = len(piece.old + piece.new) > 1 and node.name and node.name not in piece.path[-1:]
        if node.text is not None and not is_whole:
            return node.text
        return text[node.start : node.end] if is_whole else text[slice(*node.value)]

    return without_url_secrets(" ".join(" ".join(map(written, nodes)).split())) if nodes else None


def _from_the_difference(before: str | None, after: str | None) -> tuple[str | None, str | None]:
    """Long values are cut short, so they start just before they differ."""
    if not (before and after) or max(len(before), len(after)) <= LONGEST_VALUE:
        return before, after
    same = next((at for at, pair in enumerate(zip_longest(before, after)) if pair[0] != pair[1]), 0)
    start = max(before.rfind(" ", 0, max(same - _CONTEXT, 0)), 0)
    return (f"…{before[start:]}", f"…{after[start:]}") if start else (before, after)
