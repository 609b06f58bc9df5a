"""Finding the base branch's config, corpus and saved run. None of them may come from the pull request."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.config.rankgate_yml import CorpusConfig
from gate.corpus.download import RemoteFile
from gate.corpus.file_corpus import FileCorpus
from gate.errors import InputError, MissingFileError
from gate.model.engine_kinds import known_kinds
from gate.repo.files import File, loose_file
from gate.repo.lfs import behind_lfs_pointer
from gate.repo.trees import CommitTree, Folder, WorkingTree, is_glob
from gate.safe_text import quoted


class CommittedFileError(InputError):
    """The base needs a file that only the pull request commits."""


class BaseTree(CommitTree):
    """The base commit, with the files that its Git LFS pointers stand for."""

    def _find(self, name: str) -> File:
        return behind_lfs_pointer(super()._find(name), self.repository)


def tracked_by_base(tree: CommitTree, name: str) -> File | None:
    """The base's version of a file that an earlier step may write. None if neither side tracks it."""
    with suppress(MissingFileError):
        return tree.file(name)
    repository, linked = tree.repository, tree.real_name(name)
    if not repository.tracks(linked):
        # A symlink that git does not track may lead to a file that it does.
        target = repository.name_of((repository.root / linked).resolve())
        if target is None:
            return None
        with suppress(MissingFileError):
            return tree.file(target)
        if not repository.tracks(target):
            return None
    raise CommittedFileError(
        f"It has no {quoted(name)}, and this pull request commits that file, so it cannot be the baseline's."
    )


def find_saved_run(tree: CommitTree | None, path: Path) -> File:
    """A committed one is read from the base, or a pull request could lower the bar itself."""
    if tree and (name := tree.repository.name_of(path.absolute())) and (file := tracked_by_base(tree, name)):
        return file
    return loose_file(path)


def find_base_config(tree: CommitTree, name: str) -> File | None:
    """`name` is as the user gave it, with no symlink replaced. None when the base has no gate yet."""
    real_name = WorkingTree(tree.repository).in_real_folder(name)
    for known in (name, real_name):
        with suppress(MissingFileError):
            return tree.file(tree.in_real_folder(known))
    return _moved_config(tree, real_name)


def _moved_config(tree: CommitTree, name: str) -> File | None:
    repository = tree.repository
    names = repository.git("ls-tree", "-r", "-z", "--name-only", "--full-tree", tree.commit).split("\0")
    config, unrecorded = repository.root / name, CommitTree(repository, tree.commit)
    gone = []
    for old in names:
        if not old.lower().endswith((".yml", ".yaml", ".json")):
            continue
        if not (path := repository.root / old).is_file():
            gone.append(old)
        # The old name is now a symlink, or differs only in case on a file system that ignores case.
        elif path.samefile(config) and _is_config(unrecorded, old):
            return tree.file(old)
    if not (gone := [old for old in gone if _is_config(unrecorded, old)]):
        return None
    renames = ("diff", "-z", "--find-renames", "--diff-filter=R", "--name-status", tree.commit, "--")
    match repository.git(*renames, name, *gone).split("\0"):
        case [_, old, new, ""] if new == name:
            return tree.file(old)
    raise InputError(
        f"Its config {quoted(gone[0])} is gone, and git does not see {quoted(name)} as that file moved. "
        "Move the file and edit it in separate pull requests."
    )


def _is_config(tree: CommitTree, name: str) -> bool:
    try:
        text = tree.file(name).text()
    except InputError:
        return False
    return all(re.search(rf"\b{key}[\"']?\s*:", text) for key in ("engine", "index", "(judgments|queries)"))


def find_corpus(config: CorpusConfig, kind: str, folder: Folder, cache: Path) -> FileCorpus:
    files: list[File]
    if config.address and config.sha256:
        files = [RemoteFile(config.address, config.sha256, cache)]
    else:
        files = [file for path in config.path for file in folder.tree.matching(folder.name_of(path))]
    return _corpus_of(files, config, kind)


def _corpus_of(files: list[File], config: CorpusConfig, kind: str) -> FileCorpus:
    has_children = known_kinds()[kind].has_child_documents
    return FileCorpus(tuple(files), config.id_field, config.title_field, config.variant_id_field, has_children)


def find_base_corpus(
    config: CorpusConfig, kind: str, folder: Folder, working: Folder, candidate: FileCorpus | None, cache: Path
) -> tuple[FileCorpus, tuple[str, ...]]:
    """The baseline's corpus, and the names of its files that neither side tracks. `working` holds the new config."""
    files: list[File] = []
    if config.address:
        corpus = find_corpus(config, kind, folder, cache)
    else:
        files = _base_corpus_files(config, folder, working, candidate)
        corpus = _corpus_of(files, config, kind)
    if candidate and corpus.digest == candidate.digest:  # so that it is read once, and from disk
        same = corpus.scan_key == candidate.scan_key
        corpus = (
            candidate if same else replace(candidate, title_field=corpus.title_field, has_children=corpus.has_children)
        )
    tracked = {file.name for file in folder.tree.seen.values()}
    return corpus, tuple(file.name for file in files if file.name not in tracked)


def _base_corpus_files(
    config: CorpusConfig, folder: Folder, working: Folder, candidate: FileCorpus | None
) -> list[File]:
    tree = folder.tree
    assert isinstance(tree, CommitTree)
    found = {path: _files_at(path, tree, folder, working) for path in config.path}
    files = [file for path in config.path for file in found[path]]
    if missing := [path for path in config.path if not found[path]]:
        # The pull request may have renamed what an earlier step writes.
        names = {file.name for file in files}
        renamed = [file for file in candidate.files if file.name not in names] if candidate else []
        if not (untracked := [file for file in renamed if _is_untracked(tree, file.name)]):
            raise MissingFileError(f"Commit {tree.commit[:7]} has no file {quoted(folder.name_of(missing[0]))}.")
        files += untracked
    return files


def _files_at(path: str, tree: CommitTree, folder: Folder, working: Folder) -> list[File]:
    """Those that the base tracks, and those that neither side does."""
    pattern, files = folder.name_of(path), []
    for name in sorted({*tree.names_matching(pattern), *working.tree.names_matching(pattern)}):
        with suppress(MissingFileError, CommittedFileError):
            files.append(tracked_by_base(tree, name) or working.tree.file(name))
    # When the config's folder moves, so does what an earlier step writes into it.
    if working.name_of(path) != pattern and (is_glob(path) or not files):
        written = {working.tree.real_name(file.name) for file in files}
        for name in working.tree.names_matching(working.name_of(path)):
            with suppress(MissingFileError):
                if working.tree.real_name(name) not in written and _is_untracked(tree, name):
                    files.append(working.tree.file(name))
    if not (files or is_glob(path)):
        tracked_by_base(tree, pattern)  # raises if the pull request commits it. Under a glob, that adds documents.
    return files


def _is_untracked(tree: CommitTree, name: str) -> bool:
    try:
        return tracked_by_base(tree, name) is None
    except CommittedFileError:
        return False
