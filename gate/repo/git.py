"""Asking git. Nothing here writes to the repository."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Self

from gate.errors import InputError
from gate.safe_text import quoted

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


class GitError(InputError):
    """git refused, or is not there."""


@dataclass(frozen=True)
class Repository:
    root: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def around(cls, path: Path) -> Self:
        folder = next(parent for parent in path.absolute().parents if parent.is_dir())
        try:
            repository = cls(Path(cls(folder).git("rev-parse", "--show-toplevel")))
        except GitError as error:
            raise InputError(f"The baseline comes from git, so {path} must be in a repository.\n{error}") from None
        # Seen from outside, a submodule's baseline is the commit that the base pins, and not a branch of its own.
        while not Path.cwd().is_relative_to(repository.root):
            if not (outer := repository.git("rev-parse", "--show-superproject-working-tree")):
                break
            repository = cls(Path(outer))
        return repository

    def git(self, *arguments: str) -> str:
        with self.stream(*arguments) as output:
            return os.fsdecode(output.read()).strip()

    @contextmanager
    def stream(self, *arguments: str) -> Iterator[IO[bytes]]:
        """Standard output, which must be read to its end unless an exception stops the reading."""
        quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        try:
            process = subprocess.Popen(
                ["git", "-C", self.root, *arguments],
                env={**os.environ, **quiet, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise GitError("git is not on the PATH. Install it.") from None
        with process:
            assert process.stdout and process.stderr
            try:
                yield process.stdout
                complaint = process.stderr.read().decode(errors="replace").strip()
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            raise GitError(f"git {arguments[0]} failed: {complaint}")

    def commit_of(self, ref: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            return None

    def default_branch(self) -> str:
        """As far as this clone knows it. Without a usual name, it is the branch that is checked out."""
        for ref in (*filter(self.commit_of, _DEFAULT_BRANCHES), "HEAD"):
            if ref not in ("origin/HEAD", "HEAD"):
                return ref.removeprefix("origin/")
            with suppress(GitError):
                full = self.git("symbolic-ref", ref if ref == "HEAD" else f"refs/remotes/{ref}")
                return full.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
        return "main"

    def merge_base(self, ref: str | None) -> str | None:
        """Where HEAD left `ref`, by default the default branch. None before the first commit."""
        if ref is None and self.commit_of("HEAD") is None:
            return None
        tip = next(filter(None, map(self.commit_of, [ref] if ref else _DEFAULT_BRANCHES)), None)
        if tip is None:
            missing = f"no branch or commit {quoted(ref)}" if ref else "no branch main or master"
            raise InputError(f"The repository has {missing}. Fetch the base branch, and name it with --base.")
        try:
            return self.git("merge-base", tip, "HEAD")
        except GitError:
            raise InputError(
                f"HEAD and {ref or 'the default branch'} share no commit. "
                "In a shallow clone, run: git fetch --unshallow"
            ) from None

    def submodule(self, name: str, commit: str) -> Self:
        inner = replace(self, root=self.root / name)
        if inner.commit_of(commit) is None:
            raise InputError(
                f"The submodule {quoted(name)} lacks its commit {commit[:12]}. "
                "Check it out with its history, as actions/checkout does with `submodules: true` and `fetch-depth: 0`."
            )
        return inner

    def name_of(self, path: Path) -> str | None:
        """From the root, with the repository's own symlinks kept, since a commit may have other ones. None outside."""
        root, path = self.root.resolve(), Path(os.path.abspath(self.root / path))  # noqa: PTH100 - keeps symlinks
        for start in (*reversed(path.parents), path):
            if (real := Path(os.path.realpath(start))).is_relative_to(root):
                return (real.relative_to(root) / path.relative_to(start)).as_posix()
        return None

    def tracks(self, name: str) -> bool:
        """Whether the index has this file, or a symlink in place of one of its folders."""
        path = PurePosixPath(name)
        return any(str(step) in self._tracked for step in (path, *path.parents))

    def tracks_within(self, folder: str) -> bool:
        return any(PurePosixPath(name).is_relative_to(folder) for name in self._tracked if name)

    @cached_property
    def _tracked(self) -> frozenset[str]:
        return frozenset(self.git("ls-files", "--recurse-submodules", "-z").split("\0"))

    @cached_property
    def hash_name(self) -> str:
        return self.git("rev-parse", "--show-object-format")
