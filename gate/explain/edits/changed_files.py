"""The files under test that a pull request changes, each with the base's version of it."""

import posixpath
from collections import Counter
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from gate.errors import InputError
from gate.model.result import Part
from gate.repo.files import File
from gate.repo.trees import Tree
from gate.sides.change import Change
from gate.sides.side import Side


class ChangedFile(NamedTuple):
    name: str
    part: Part
    old: File | None  # it has another name if the file was renamed, or a new version put beside it
    new: File | None
    may_be_secret: bool = False  # such as an .npmrc, to which an earlier step added a token


def changed_files(change: Change, baseline: Side) -> list[ChangedFile]:
    candidate = change.candidate
    old_tree, new_tree = baseline.folder.tree, candidate.folder.tree
    was_read, is_read = set(old_tree.seen), set(new_tree.seen)
    corpora = {file.name for side in (baseline, candidate) if side.corpus for file in side.corpus.files}
    parts: dict[str, Part] = dict.fromkeys(baseline.index_files | candidate.index_files, "index")
    parts |= dict.fromkeys(corpora, "corpus")
    rendered = {side.template.name for side in (baseline, candidate) if side.config.query.requests}
    unread = _of_a_command(change) - was_read - is_read

    def changed(name: str) -> ChangedFile:
        is_hidden = any(step.startswith(".") for step in name.split("/"))
        old, new = _in(old_tree, name), _in(new_tree, name)
        return ChangedFile(name, parts.get(name, "query"), old, new, may_be_secret=is_hidden and name in unread)

    names = {*change.changed_files, *unread} - rendered - change.exam_files
    found = [file for file in map(changed, sorted(names)) if _digest(file.old) != _digest(file.new)]
    dropped = [changed(name) for name in sorted(was_read - is_read - rendered - change.exam_files)]
    added = Counter(_kind(file) for file in found if not file.old)
    found = [file if file.old else file._replace(old=_replaced_by(file, dropped, added)) for file in found]
    # A corpus that was only moved is not among the changed files, since both sides share it.
    for file in map(changed, sorted(corpora - was_read - names) if dropped else ()):
        if file.new and not file.old and (old := _replaced_by(file, dropped, added)):
            found.append(file._replace(old=old))
    renamed = {file.old.name for file in found if file.old and file.old.name != file.name}
    return [file for file in found if file.new or file.name not in renamed]


def _replaced_by(file: ChangedFile, dropped: list[ChangedFile], added: Counter[tuple[Part, str]]) -> File | None:
    """The file whose place a new one takes, among those that only the base reads."""
    if same := next((other.old for other in dropped if _digest(other.old) == _digest(file.new)), None):
        return same
    alike = [other for other in dropped if _kind(other) == _kind(file)]
    named = [other for other in alike if posixpath.basename(other.name) == posixpath.basename(file.name)]
    if len(named) == 1:
        return named[0].old
    # To go back to another corpus is an edit to the config.
    return alike[0].old if file.part != "corpus" and len(alike) == added[_kind(file)] == 1 else None


def _of_a_command(change: Change) -> set[str]:
    """Any file can matter to it, but for the report of an earlier run."""
    if not (change.candidate.config.query.command and change.base_commit):
        return set()
    git = change.candidate.folder.tree.repository.git
    edited = git("diff", "-z", "--name-only", "--no-renames", change.base_commit, "--").split("\0")
    untracked = git("ls-files", "--others", "--exclude-standard", "-z").split("\0")
    reports = {PurePosixPath(name).parent for name in untracked if name.endswith("/report.json")}
    added = (name for name in untracked if reports.isdisjoint(PurePosixPath(name).parents))
    return {*edited, *added} - {"", change.config}


def _in(tree: Tree, name: str) -> File | None:
    """Without counting as read."""
    with suppress(InputError):
        return tree.seen.get(name) or tree.peek(name)
    return None


def _digest(file: File | None) -> str | None:
    return file.digest if file else None


def _kind(file: ChangedFile) -> tuple[Part, str]:
    return file.part, posixpath.splitext(file.name)[1].lower()
