"""A side's files: from the working tree or from a commit, and never from outside the repository."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gate.errors import InputError, MissingFileError
from gate.repo.files import DiskFile, File, GitFile, UnwrittenFile, loose_file
from gate.repo.git import Repository
from gate.safe_text import quoted, without_url_secrets

_MAX_LINKS = 40
_LINK, _FOLDER, _SUBMODULE = "120000", "040000", "160000"


class Tree(ABC):
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.seen: dict[str, File] = {}

    def file(self, name: str) -> File:
        if name not in self.seen:
            self.seen[name] = self.peek(name)
        return self.seen[name]

    def peek(self, name: str) -> File:
        """As `file`, without counting it among those that the side has read."""
        _check_inside(name, name)
        return self.seen.get(name) or self._find(name)

    def verify_reads(self) -> None:
        """Raise `FileModifiedError` if any read of a file in `seen` has raised it."""
        for file in list(self.seen.values()):
            if isinstance(file, DiskFile):
                file.checksums.verify_no_mismatch()

    def matching(self, pattern: str) -> list[File]:
        """In the order of their names. `**` stands for any number of folders."""
        if not (names := self.names_matching(pattern)):
            raise MissingFileError(f"No file matches {quoted(pattern)}.")
        return [self.file(name) for name in names]

    def names_matching(self, pattern: str) -> list[str]:
        """A name without wildcards matches itself, whether or not there is such a file."""
        if not is_glob(pattern):
            return [pattern]
        _check_inside(pattern, pattern)
        return sorted(name for name in set(self._matches(".", pattern.split("/"))) if self._children(name) is None)

    def _matches(self, folder: str, parts: list[str]) -> Iterator[str]:
        if not parts:
            yield folder
            return
        if parts[0] == "**" and parts[1:]:
            yield from self._matches(folder, parts[1:])
        for child in self._children(folder) or () if folder.count("/") < _MAX_LINKS // 2 else ():
            if child == parts[0] or (fnmatchcase(child, parts[0]) and not child.startswith(".")):
                name = posixpath.normpath(posixpath.join(folder, child))
                yield from self._matches(name, parts[1:])
                if parts[0] == "**":
                    yield from self._matches(name, parts)

    def files_under(self, name: str) -> dict[str, File]:
        """Every file in a folder, at any depth, by its path from there. Hidden ones are left out."""
        _check_inside(name, name)
        found: dict[str, File] = {}
        waiting = [""]
        while waiting:
            inner = waiting.pop()
            children = self._children(posixpath.normpath(posixpath.join(name, inner)))
            if children is None and inner:
                found[inner] = self.file(posixpath.normpath(posixpath.join(name, inner)))
            elif inner.count("/") > _MAX_LINKS // 4:
                raise InputError(f"{quoted(posixpath.join(name, inner))} is too deep. Does a symlink lead in a circle?")
            else:
                waiting += (posixpath.join(inner, child) for child in children or () if not child.startswith("."))
        return dict(sorted(found.items()))

    def in_real_folder(self, name: str) -> str:
        """The name with the symlinks among its folders replaced, so that `..` beside it leads where it should."""
        _check_inside(name, name)
        folder, last = posixpath.split(name)
        return posixpath.normpath(posixpath.join(self.real_name(folder), last))

    @abstractmethod
    def real_name(self, name: str) -> str:
        """Where this side's symlinks lead, whether or not it has a file there."""

    @abstractmethod
    def _find(self, name: str) -> File: ...

    @abstractmethod
    def _children(self, name: str) -> list[str] | None:
        """None if this is no folder."""


def is_glob(pattern: str) -> bool:
    return any(sign in pattern for sign in "*?")


def _check_inside(name: str, target: str) -> None:
    # .git holds the checkout's credentials.
    parts = PurePosixPath(target.lower()).parts
    if target.startswith("/") or ".." in parts or ".git" in parts or "\0" in target:
        raise InputError(f"{quoted(name)} leads outside the repository's files. Keep the file in the repository.")


class WorkingTree(Tree):
    def real_name(self, name: str) -> str:
        return os.path.relpath(self._real_path(name), self.repository.root.resolve())

    def _real_path(self, name: str) -> str:
        root = self.repository.root.resolve()
        path = os.path.realpath(root / name)
        _check_inside(name, os.path.relpath(path, root))
        return path

    def _children(self, name: str) -> list[str] | None:
        path = Path(self._real_path(name))
        return [child.name for child in path.iterdir()] if path.is_dir() else None

    def _find(self, name: str) -> File:
        path = self._real_path(name)
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            raise MissingFileError(f"There is no file {quoted(name)}.")
        return DiskFile(name, Path(path), self.repository.hash_name)


class EditedTree(WorkingTree):
    """The working tree with other contents for some files, or without them. Nothing is written to it."""

    def __init__(self, repository: Repository, files: Mapping[str, File | None], original: Tree | None = None) -> None:
        """Other files are read through `original`, so that they have the content that was measured there."""
        super().__init__(repository)
        self._original = original or WorkingTree(repository)
        self.edited = {self.real_name(name): file for name, file in files.items()}

    def _children(self, name: str) -> list[str] | None:
        folder, on_disk = PurePosixPath(self.real_name(name)), super()._children(name)
        children = set(on_disk or ())
        for edited, file in self.edited.items():
            if folder in (path := PurePosixPath(edited)).parents:
                if file:
                    children.add(path.relative_to(folder).parts[0])
                elif path.parent == folder:
                    children.discard(path.name)
        return list(children) if children or on_disk is not None else None

    def _find(self, name: str) -> File:
        if (real := self.real_name(name)) not in self.edited:
            return self._original.peek(name)
        if (file := self.edited[real]) is None:
            raise MissingFileError(f"There is no file {quoted(name)}.")
        return file if file.name == name else UnwrittenFile(name, file.size, file.read())


class LooseTree(WorkingTree):
    """The current folder, with files that are about to be written to it."""

    def __init__(self, unwritten: Mapping[Path, bytes]) -> None:
        super().__init__(Repository(Path.cwd()))
        self.seen |= {
            path.as_posix(): UnwrittenFile(path.as_posix(), len(content), content)
            for path, content in unwritten.items()
        }

    def _find(self, name: str) -> DiskFile:
        return loose_file(Path(name))


class _Entry(NamedTuple):
    mode: str
    id: str
    size: str


class CommitTree(Tree):
    """Read from git's objects, since an archive leaves out `export-ignore` files."""

    def __init__(self, repository: Repository, commit: str) -> None:
        super().__init__(repository)
        self.commit = commit
        self._listings: dict[str, dict[str, _Entry]] = {}

    def real_name(self, name: str) -> str:
        return self._walk(name, name, _MAX_LINKS)[0]

    def _find(self, name: str) -> File:
        _, repository, entry = self._walk(name, name, _MAX_LINKS)
        if entry is None or entry.mode in (_FOLDER, _SUBMODULE):
            raise MissingFileError(f"Commit {self.commit[:7]} has no file {quoted(name)}.")
        return GitFile(name, int(entry.size), repository, entry.id)

    def _children(self, name: str) -> list[str] | None:
        real_name, repository, entry = self._walk(name, name, _MAX_LINKS)
        if entry and entry.mode == _SUBMODULE:
            repository = self._submodule(real_name, entry)
        return list(self._listing(repository, entry.id)) if entry and entry.mode in (_FOLDER, _SUBMODULE) else None

    def _walk(self, name: str, path: str, links_left: int) -> tuple[str, Repository, _Entry | None]:
        repository, parts = self.repository, PurePosixPath(path).parts
        entry: _Entry | None = _Entry(_FOLDER, self.commit, "-")
        for depth, part in enumerate(parts):
            if entry is None or entry.mode not in (_FOLDER, _SUBMODULE) or not links_left:
                return path, repository, None
            if entry.mode == _SUBMODULE:
                repository = self._submodule("/".join(parts[:depth]), entry)
            entry = self._listing(repository, entry.id).get(part)
            if entry and entry.mode == _LINK:
                link = repository.git("cat-file", "blob", entry.id)
                target = posixpath.normpath(posixpath.join("", *parts[:depth], link, *parts[depth + 1 :]))
                _check_inside(name, target)
                return self._walk(name, target, links_left - 1)
        return path, repository, entry

    def _submodule(self, name: str, entry: _Entry) -> Repository:
        if entry.id in self._listings:
            return replace(self.repository, root=self.repository.root / name)
        return self.repository.submodule(name, entry.id)

    def _listing(self, repository: Repository, tree: str) -> dict[str, _Entry]:
        if tree not in self._listings:
            rows = repository.git("ls-tree", "-z", "--long", "--full-tree", tree).split("\0")[:-1]
            self._listings[tree] = {
                part: _Entry(mode, identifier, size)
                for facts, part in (row.split("\t", 1) for row in rows)
                for mode, _, identifier, size in [facts.split()]
            }
        return self._listings[tree]


@dataclass(frozen=True)
class Folder:
    """The place that a file's relative paths start from."""

    tree: Tree = field(repr=False)
    name: str

    def name_of(self, path: str) -> str:
        if "://" in path:
            raise InputError(
                f"{quoted(without_url_secrets(path))} is a URL, and only a corpus can be downloaded. "
                "Keep the file in the repository."
            )
        return posixpath.normpath(posixpath.join(self.name, path.replace("\\", "/")))

    def file(self, path: str) -> File:
        return self.tree.file(self.name_of(path))

    def file_named_in(self, naming: File, path: str) -> File:
        """Beside the file that names it, or else from here."""
        with suppress(MissingFileError):
            return self.beside(naming).file(path)
        return self.file(path)

    def files_under(self, path: str) -> dict[str, File]:
        return self.tree.files_under(self.name_of(path))

    def beside(self, file: File) -> Folder:
        return Folder(self.tree, posixpath.dirname(file.name))
