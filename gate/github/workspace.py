"""Paths in the job's workspace, where the pull request decides what is a symlink and where it leads."""

import os
from contextlib import suppress
from pathlib import Path

from gate.errors import InputError
from gate.safe_text import quoted


def path_inside(workspace: Path, input_name: str, given: str) -> Path:
    """The path as it was named, with no symlink replaced: the base branch is searched for that name."""
    path = Path(os.path.normpath(workspace / given))
    target = Path(os.path.realpath(path))
    for place in (path, target):
        if not place.is_relative_to(workspace) or ".git" in place.relative_to(workspace).parts:
            raise InputError(
                f"The workflow's input {quoted(input_name)} is {quoted(given)}, which leads outside the "
                'workspace or into ".git". Name a path in the workspace, with no symlink that leaves it.'
            )
    return path


def checkout_holding(workspace: Path, config: Path) -> Path:
    """The repository's root, which is below the workspace when actions/checkout has a `path`."""
    for folder in (config, *config.parents):
        if folder.is_relative_to(workspace) and (folder / ".git").exists():
            return folder
    raise InputError(
        f"No git checkout in the workspace holds {quoted(str(config.relative_to(workspace)))}. "
        'Put "uses: actions/checkout" before this step. If that has a "path", start "config" with it.'
    )


def hand_over(workspace: Path, folder: Path) -> None:
    """Gives our files in the folder, and our folders on the way to it, to the workspace's owner.

    The container runs as root, and a self-hosted runner's next checkout cannot delete what root owns.
    """
    # A file system that has no owners refuses, and then there is no such trouble.
    with suppress(OSError):
        owner, folder = workspace.stat(), Path(os.path.realpath(folder))
        if owner.st_uid == os.geteuid():
            return
        way = [
            path
            for path in (folder, *folder.parents)
            if (path == folder != workspace or workspace in path.parents) and path.exists()
        ]
        for path in (*way, *folder.glob("*")):
            if path.lstat().st_uid == os.geteuid():
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
