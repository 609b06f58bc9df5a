"""Search files that a pull request moves, or that it edits while its config points to another file."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from gate.errors import InputError
from gate.model.broken import usable
from gate.repo.files import File
from gate.repo.trees import CommitTree, Tree, WorkingTree
from gate.sides.baseline import BaseTree
from gate.sides.change import Change

MIN_SIMILARITY = 0.5  # git's default for a rename
MAX_COMPARED_BYTES = 100_000


class OverlaidBaseTree(BaseTree):
    """The base commit, with `files` under names that only the pull request has."""

    def __init__(self, base: CommitTree, files: Mapping[str, File]) -> None:
        super().__init__(base.repository, base.commit)
        self._files = files

    def _find(self, name: str) -> File:
        return self._files.get(name) or super()._find(name)

    def _children(self, name: str) -> list[str] | None:
        paths = (path for path in map(PurePosixPath, self._files) if PurePosixPath(name) in path.parents)
        overlaid = {path.relative_to(name).parts[0] for path in paths}
        committed = super()._children(name)
        return sorted({*overlaid, *(committed or ())}) if overlaid else committed


def find_new_files(base: CommitTree, working: Tree) -> dict[str, File]:
    """Return the files that were read from `working` and that `base` lacks."""
    return {name: file for name, file in working.seen.items() if not _peek_file(base, name)}


def find_origins(base: CommitTree, new_files: Mapping[str, File]) -> dict[str, File]:
    """Return the base's version of each of `new_files` that was moved, or that is a copy of an edited file."""
    if not new_files:
        return {}
    working = WorkingTree(base.repository)
    deleted_files = _peek_files(base, _list_changed_names(base, "DT"))
    edited_files = _peek_files(working, _list_changed_names(base, "M"))
    origins = {}
    for name, file in new_files.items():
        copied_names = (other.name for other in edited_files if other.size == file.size and other.digest == file.digest)
        if origin := _find_most_similar(file, deleted_files) or next(iter(_peek_files(base, copied_names)), None):
            origins[name] = origin
    return origins


def find_unmeasured_files(change: Change) -> tuple[str, ...]:
    """Return the edited search files of the baseline that the candidate replaces with other files.

    Production may still read them. Call this after both templates have rendered, since that reads their includes.
    """
    baseline, candidate = usable(change.baseline), change.candidate
    if change.base_commit and (change.baseline is None or change.adds_the_gate):
        return _find_edited_originals(change, BaseTree(candidate.folder.tree.repository, change.base_commit))
    if not baseline:
        return ()
    base, working = baseline.folder.tree, candidate.folder.tree
    assert isinstance(base, CommitTree)
    ignored_names = {change.config, *change.exam_files}
    ignored_names.update(side.template.name for side in (baseline, candidate) if side.config.query.requests)
    corpus_files = {file.name: file for file in candidate.corpus.files} if candidate.corpus else {}
    read_files = working.seen | corpus_files
    dropped_names = base.seen.keys() - read_files.keys() - ignored_names
    if not (dropped_names and read_files.keys() - base.seen.keys() - ignored_names):
        return ()
    measured_digests = {file.digest for file in (*read_files.values(), *base.seen.values())}
    edited_files = _peek_files(working, dropped_names.intersection(_list_changed_names(base, "MT")))
    if deleted_names := dropped_names.intersection(_list_changed_names(base, "D")):
        added_files = _peek_files(working, set(_list_changed_names(base, "A")) - ignored_names)
        replacements = [file for name, file in read_files.items() if name not in base.seen]
        for name in deleted_names:
            old_file = base.seen[name]
            replacement = _find_most_similar(old_file, replacements)
            # If the config points to an unedited copy, the file's edited successor may be another one.
            if replacement and replacement.digest == old_file.digest:
                unread_files = [file for file in added_files if file.digest not in measured_digests]
                edited_files += filter(None, [_find_most_similar(old_file, unread_files)])
    return tuple(sorted({file.name for file in edited_files if file.digest not in measured_digests}))


def _find_edited_originals(change: Change, base: CommitTree) -> tuple[str, ...]:
    """Return the edited files of a base with no config, of which the new config names only an unedited copy."""
    working = change.candidate.folder.tree
    new_files = find_new_files(base, working)
    copies = [file for name, file in new_files.items() if name not in {change.config, *change.exam_files} and file.size]
    if not copies:
        return ()
    copied_names = (
        original.name
        for original in _peek_files(base, set(_list_changed_names(base, "M")) - working.seen.keys())
        if any(copy.size == original.size and copy.digest == original.digest for copy in copies)
    )
    measured_digests = {file.digest for file in working.seen.values()}
    return tuple(file.name for file in _peek_files(working, copied_names) if file.digest not in measured_digests)


def _list_changed_names(base: CommitTree, statuses: str) -> list[str]:
    """Return the files whose status in `git diff` against `base` is one of the letters in `statuses`."""
    options = ("-z", "--name-only", "--no-renames", f"--diff-filter={statuses}")
    return [name for name in base.repository.git("diff", *options, base.commit, "--").split("\0") if name]


def _find_most_similar(file: File, others: Collection[File]) -> File | None:
    """Return the likeliest other version of `file`: one with its content, its base name, or similar content.

    git's rename detection misses untracked files, and short files with an edit on their only line.
    """
    same_type = [other for other in others if posixpath.splitext(other.name)[1] == posixpath.splitext(file.name)[1]]
    same_name = [other for other in same_type if posixpath.basename(other.name) == posixpath.basename(file.name)]
    similarities = [(_compute_similarity(file, other), other) for other in same_name or same_type]
    similarity, most_similar = max(similarities, key=lambda pair: pair[0], default=(0, None))
    return most_similar if same_name or similarity >= MIN_SIMILARITY else None


def _compute_similarity(file: File, other: File) -> float:
    if file.size == other.size and file.digest == other.digest:
        return 1
    if max(file.size, other.size) > MAX_COMPARED_BYTES:
        return 0
    tokens, other_tokens = (re.findall(rb"\w+", version.read()) for version in (file, other))
    return SequenceMatcher(None, tokens, other_tokens).quick_ratio()


def _peek_files(tree: Tree, names: Iterable[str]) -> list[File]:
    return [file for name in sorted(names) if (file := _peek_file(tree, name))]


def _peek_file(tree: Tree, name: str) -> File | None:
    with suppress(InputError):
        return tree.peek(name)
    return None
