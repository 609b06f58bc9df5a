"""The lines of working-tree files that no commit has. An earlier CI step may have written a secret there."""

from collections.abc import Iterable
from contextlib import suppress

from gate.errors import InputError
from gate.repo.trees import CommitTree, Tree

MAX_COMPARED_BYTES = 8 << 20


class UncommittedContent:
    def __init__(self, working_tree: Tree, commits: Iterable[str | None]) -> None:
        """A line of a file is committed if that file has the same line in any of `commits`."""
        self._working_tree = working_tree
        self._commit_trees = [CommitTree(working_tree.repository, commit) for commit in commits if commit]
        self._lines_by_file: dict[str, frozenset[str]] = {}

    def get_lines(self, file_name: str) -> frozenset[str]:
        """Return the uncommitted lines, stripped. A missing file, or one over `MAX_COMPARED_BYTES`, has none."""
        if file_name not in self._lines_by_file:
            lines = split_lines(_read_text(self._working_tree, file_name))
            if lines:
                lines -= split_lines(self.read_committed_text(file_name))
            self._lines_by_file[file_name] = lines
        return self._lines_by_file[file_name]

    def read_committed_text(self, file_name: str) -> str:
        """Return the concatenated committed versions of the file."""
        return "\n".join(_read_text(tree, file_name) for tree in self._commit_trees)


def split_lines(text: str) -> frozenset[str]:
    """Return the non-blank lines, stripped, so that indentation and line endings do not affect a comparison."""
    return frozenset(map(str.strip, text.split("\n"))) - {""}


def _read_text(tree: Tree, file_name: str) -> str:
    with suppress(InputError):
        file = tree.peek(file_name)
        if file.size <= MAX_COMPARED_BYTES:
            return file.read().decode(errors="surrogateescape")
    return ""
