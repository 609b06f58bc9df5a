"""The copy of a side's tree that `query.command` runs in. Every path into the checkout is led to the copy."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gate.repo.export import export
from gate.repo.trees import Tree
from gate.sides.templates import import_hook
from gate.sides.templates.external import External

_ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"=:;|&<>(`])/[^\s'":;|&<>`]+(?<!\))""")
# What pip, uv and Poetry write for a project that is installed from a folder.
_INSTALL_RECORDS = ("*.pth", "*.egg-link", "__editable__*.py", "*.dist-info/direct_url.json")
_SCRIPT_BYTES = 1 << 16
_SOURCE_BYTES = 1 << 20
# In a file, a single name such as "/search" is more often a URL's path than a folder.
_WRITTEN_PATH = re.compile(rb"""(?:(?<![\w./}$)~*-])|(?<=:-))(?:/[\w.@+-]+){2,}""")


class SideCopy:
    def __init__(self, tree: Tree, scratch: Path, declared: Sequence[str]) -> None:
        self._checkout, scratch = tree.repository.root.resolve(), scratch.resolve()
        self._external, self._started = External(declared, self._checkout), scratch / "started"
        self.root, self._home, self._hook, self._programs = (scratch / name for name in ("tree", "home", "hook", "bin"))
        export(tree, self.root)
        for folder in (self._home, self._hook, self._programs):
            folder.mkdir()
        shutil.copyfile(import_hook.__file__, self._hook / "sitecustomize.py")
        self._redirect_symlinks()
        for file in self._files():
            os.utime(file, (0, file.lstat().st_mtime), follow_symlinks=False)  # so that a read shows
        self._started.touch()
        self._made = time.time()
        self._path = [self._redirected(folder) for folder in os.get_exec_path()]
        self._link_programs()

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.pathsep.join([str(self._programs), *self._path]),
            "HOME": str(self._home),
            "TMPDIR": str(self._home),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            # The fixed seed keeps the order of Python's sets, so that both sides' requests compare.
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": str(self._hook),
            "RANKGATE_CHECKOUT": str(self._checkout),
            "RANKGATE_COPY": str(self.root),
        }

    def argument(self, written: str) -> str:
        if (whole := self._redirected(written)) != written:
            return whole
        return _ABSOLUTE_PATH.sub(lambda path: self._redirected(path[0]), written)

    def unguarded_install(self, command: Sequence[str], cwd: Path) -> Path | None:
        """After the command has run: an install of the checkout that a Python without our hook may have imported."""
        if (self._hook / import_hook.LOADED_MARK).exists():
            return None
        search_path = self.environment["PATH"]
        words = [word for argument in command for word in argument.split()]
        files = [Path(shutil.which(word, path=search_path) or cwd / word) for word in words]
        if not any(b"python" in text for text in (*map(os.fsencode, words), *map(_script_text, files))):
            return None
        folders = {*map(Path, self._path), *(file.parent for file in files)}
        return next((record for record in _install_records(folders) if self._names_the_checkout(record)), None)

    def shared_with_other_side(self, command: Sequence[str], cwd: Path) -> Path | None:
        """After the command has run: a file outside the copy that it used or names, and that could be our build."""
        named = [Path(path.rstrip("*")) for argument in command for path in _ABSOLUTE_PATH.findall(argument)]
        named += [Path(argument) for argument in command if argument.startswith("/")]
        # Without access times, as under noatime, only the files in the arguments are known to have been read.
        arguments = {cwd / word for argument in command for word in argument.split()}
        for file in self._files():
            if file.lstat().st_atime or file in arguments:
                named += [file.resolve()] if file.is_symlink() else _paths_in(file)
        started = map(Path, self._started.read_text(errors="surrogateescape").splitlines())
        outside = (path for path in dict.fromkeys([*started, *named]) if self._was_there(path))
        return next((path for path in outside if not self._external.allows(path)), None)

    def _was_there(self, path: Path) -> bool:
        """Outside the copy, and not something that the command wrote, such as a log."""
        if path.is_relative_to(self.root.parent) or path == Path("/tmp"):
            return False
        if not path.parts[1:] or path.parts[1] == "..":  # the operator //, or the end of a path, as in dir + "/../.."
            return False
        with suppress(OSError):
            return path.is_dir() or path.stat().st_ctime < self._made
        return False

    def _files(self) -> Iterator[Path]:
        for parent, folders, files in os.walk(self.root):
            yield from (Path(parent, name) for name in files)
            yield from (link for name in folders if (link := Path(parent, name)).is_symlink())

    def _names_the_checkout(self, record: Path) -> bool:
        text = record.read_text(errors="replace")
        return any(self.argument(line) != line for line in text.splitlines())

    def _redirected(self, path: str) -> str:
        own = import_hook.in_copy(path, self._checkout, self.root) if path.startswith("/") else None
        return str(own or path)

    def _redirect_symlinks(self) -> None:
        for link in self._files():
            if link.is_symlink() and (own := import_hook.in_copy(str(link), self._checkout, self.root)):
                link.unlink()
                link.symlink_to(own)

    def _link_programs(self) -> None:
        """Puts a script before each program on the PATH that leads into the checkout, or that we must see start."""
        seen: set[str] = set()
        for folder in self._path:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name not in seen and (script := self._script_for(entry)):
                        (program := self._programs / entry.name).write_bytes(os.fsencode(script))
                        program.chmod(0o755)
                    seen.add(entry.name)

    def _script_for(self, program: os.DirEntry[str]) -> str | None:
        # As `npm link` makes them. The shell would pass over a symlink to a program that this side lacks.
        if program.is_symlink() and (own := self._redirected(program.path)) != program.path:
            return f'#!/bin/sh\nexec {shlex.quote(own)} "$@"\n'
        path = Path(program.path)
        if not (path.is_absolute() and program.is_file() and self._was_there(path)) or self._external.allows(path):
            return None
        if not os.access(path, os.X_OK):
            return None
        name, log = shlex.quote(program.path), shlex.quote(str(self._started))
        return f'#!/bin/sh\nprintf "%s\\n" {name} >> {log}\nexec {name} "$@"\n'


def _paths_in(file: Path) -> list[Path]:
    with suppress(OSError):
        if file.stat().st_size <= _SOURCE_BYTES:
            return [Path(os.fsdecode(path)) for path in _WRITTEN_PATH.findall(file.read_bytes())]
    return []


def _script_text(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as stream:
        if (text := stream.read(_SCRIPT_BYTES)).startswith(b"#!") or file.suffix == ".sh":
            return text
    return b""


def _install_records(program_folders: set[Path]) -> Iterator[Path]:
    for folder in sorted(program_folders):
        for pattern in _INSTALL_RECORDS:
            with suppress(OSError):
                yield from folder.parent.glob(f"lib/python*/*-packages/{pattern}")
