"""Decides which lines of the working tree an edit or a patch may quote."""

from collections.abc import Iterable

from gate.explain.edits.file_diff import FileDiff, Piece
from gate.repo.uncommitted import UncommittedContent, split_lines
from gate.sides.change import Change


class Disclosure:
    """In CI, every uncommitted line is withheld.

    Elsewhere, uncommitted lines are the engineer's edits. They are withheld only in a file that RankGate does not
    read itself, which under `query.command` can be any file, and only until `disclose_file` is called for it.
    """

    def __init__(self, change: Change, *, is_ci: bool) -> None:
        tree = change.candidate.folder.tree
        self._is_ci = is_ci
        self._uncommitted = UncommittedContent(tree, (change.head_commit, change.base_commit))
        self._disclosed_files = set() if is_ci else set(tree.seen)

    def disclose_file(self, file_name: str) -> None:
        """Record that an uncommitted edit to the file affects search. This has no effect in CI."""
        if not self._is_ci:
            self._disclosed_files.add(file_name)

    def get_withheld_lines(self, file_name: str) -> frozenset[str]:
        return frozenset() if file_name in self._disclosed_files else self._uncommitted.get_lines(file_name)

    def is_value_withheld(self, file_name: str, diff: FileDiff, piece: Piece) -> bool:
        withheld_lines = self.get_withheld_lines(file_name)
        if not withheld_lines:
            return False
        for node in piece.new:
            start = diff.new.rfind("\n", 0, node.start) + 1
            end = diff.new.find("\n", max(node.end - 1, node.start))
            if not withheld_lines.isdisjoint(split_lines(diff.new[start : end if end >= 0 else None])):
                return True
        return False

    def is_key_withheld(self, file_name: str, key_path: Iterable[str]) -> bool:
        if not self.get_withheld_lines(file_name):
            return False
        committed_text = self._uncommitted.read_committed_text(file_name)
        return any(key not in committed_text for key in key_path)
