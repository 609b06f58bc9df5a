"""The files under the current folder, and choosing among those that could fill a key of the config."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from gate.cli.onboarding.plan import Plan
from gate.errors import InputError
from gate.repo.git import Repository
from gate.report.locations import DEFAULT_FOLDER
from gate.safe_text import for_log
from gate.sides.reading import TODO

_NOT_OURS = ("node_modules", "vendor", "venv", "site-packages", "target", DEFAULT_FOLDER.name)
_MOST_LISTED = 20


@dataclass(frozen=True)
class Candidate:
    name: str
    value: Any  # as rankgate.yml would have it
    paths: tuple[Path, ...] = ()
    doubt: str = ""  # why it is never taken without asking

    def __str__(self) -> str:
        return f"{self.name} ({self.doubt})" if self.doubt else self.name


def candidate(paths: Sequence[Path], value: Any, doubt: str = "") -> Candidate:
    return Candidate(" + ".join(path.as_posix() for path in paths), value, tuple(paths), doubt)


class Discovery:
    """Paths are from the current folder."""

    def __init__(self) -> None:
        self.paths = sorted(_files(), key=lambda path: (len(path.parts), path))
        self._ignored = _ignored()

    def read_each(self, suffixes: tuple[str, ...], read: Callable[[Path], Candidate | None]) -> list[Candidate]:
        found = []
        for path in self.paths:
            if path.name.lower().removesuffix(".gz").endswith(suffixes):
                with suppress(InputError):
                    found.append(read(path))
        return list(filter(None, found))

    def doubting_ignored(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """A file that git ignores is neither on the base branch nor in CI."""

        def is_ignored(path: Path) -> bool:
            return not self._ignored.isdisjoint([path, *path.parents])

        return [
            replace(found, doubt="git ignores it") if any(map(is_ignored, found.paths)) else found
            for found in candidates
        ]


def choose(plan: Plan, key: str, candidates: Sequence[Candidate]) -> Candidate | None:
    """Fills the key with the only sure candidate, or the user's choice, or TODO. With no candidate it stays unset."""
    sure = [found for found in candidates if not found.doubt]
    doubted = [found for found in candidates if found.doubt]
    if len(sure) == 1:
        plan.keys[key] = sure[0].value
        plan.advice += [f"{key}: {sure[0]}", *_listed([f"passed over {found}" for found in doubted])]
        return sure[0]
    if not candidates:
        return None
    offered = [*sure, *doubted]
    if not is_terminal():
        plan.keys[key] = TODO
        plan.advice += [f"{key}: none was chosen. Name it in rankgate.yml. It could be:", *_listed(offered)]
        return None
    menu = [f"  {number}. {found}" for number, found in enumerate(offered, 1)]
    click.echo(for_log("\n".join([f"Which is your {key}?", *menu, "  0. None of these"])))
    if number := click.prompt("Number", type=click.IntRange(0, len(offered))):
        plan.keys[key] = offered[number - 1].value
        return offered[number - 1]
    return None


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _listed(items: Sequence[object]) -> list[str]:
    more = [f"and {len(items) - _MOST_LISTED:,} more"] if len(items) > _MOST_LISTED else []
    return [f"  {item}" for item in (*items[:_MOST_LISTED], *more)]


def _files() -> Iterator[Path]:
    for folder, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_OURS]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if os.access(path, os.R_OK) and path.is_file())


def _ignored() -> set[Path]:
    """Files, and whole folders."""
    try:
        names = Repository(Path.cwd()).git(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
    except InputError:
        return set()
    return {Path(name) for name in names.split("\0") if name}
