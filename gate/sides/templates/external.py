"""What `query.command` may use from outside its side's copy. Both sides get the same, so none of it may be built
from the repository. RankGate cannot tell where a file came from, so it allows only what is known or declared."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# Interpreters, compilers and build tools, with or without a version, as in python3.12.
_TOOLCHAIN = re.compile(
    r"(python|pypy|pip|uvx?|poetry|pdm|hatch|pipenv|pixi|conda|(micro)?mamba|pyenv"
    r"|node|npm|npx|pnpm|yarn|corepack|deno|bunx?|tsx|tsc|ts-node"
    r"|go|cargo|rustc|rustup|cc|gcc|g\+\+|clang|clang\+\+|ld|make|cmake|ninja|bazel(isk)?"
    r"|javac?|jar|mvn|gradle|kotlinc?|scala|sbt|groovy|clojure|dotnet"
    r"|ruby|bundle|rake|rbenv|php|composer|perl|elixir|mix|erl|lua|Rscript"
    r"|(ba|da|z)?sh|env|jq|yq|jsonnet|git|asdf|mise)[\d.-]*"
)
_SYSTEM_PROGRAMS = tuple(map(Path, ("/usr/bin", "/bin", "/usr/sbin", "/sbin")))
_SYSTEM_FOLDERS = (
    *_SYSTEM_PROGRAMS,
    *map(Path, ("/usr/lib", "/lib", "/usr/libexec", "/usr/share", "/usr/include", "/etc")),
)
_DEVICES = tuple(map(Path, ("/dev", "/proc", "/sys")))
# These are new on every fresh machine or container.
_MACHINE_FILES = tuple(Path("/etc", name) for name in ("hosts", "hostname", "resolv.conf", "passwd", "group", "ssl"))
# A distribution's files carry the date of their build, and one that an earlier step put among them is newer.
_OLDEST_OWN_BUILD_SECONDS = 24 * 3600
# What pip writes for a console script. The import hook leads its import to the side's copy.
_PYTHON_ENTRY_POINT = re.compile(
    rb"\A#!.*python.*^from [\w.]+ import \w+$.*^ +sys\.exit\([\w.]+\(\)\)\s*\Z", re.S | re.M
)
_ENTRY_POINT_BYTES = 1024


class External:
    def __init__(self, declared: Sequence[str], checkout: Path) -> None:
        self._declared, self._checkout = set(map(Path, declared)), checkout

    def allows(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return (
            not self._declared.isdisjoint([Path(path.name), path, *path.parents, real, *real.parents])
            or bool(_TOOLCHAIN.fullmatch(path.name) and real.is_file())
            or (any(map(path.is_relative_to, _DEVICES + _MACHINE_FILES)) and not path.is_relative_to("/dev/shm"))
            or _is_the_systems(real)
            or (real.is_relative_to(self._checkout) and "node_modules" in real.parts)
            or _is_another_build_of_a_system_program(real)
            or _is_python_entry_point(real)
        )


def _is_the_systems(path: Path) -> bool:
    return any(map(path.is_relative_to, _SYSTEM_FOLDERS)) and (path.is_dir() or _is_old(path))


def _is_old(path: Path) -> bool:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime > _OLDEST_OWN_BUILD_SECONDS
    return False


def _is_another_build_of_a_system_program(path: Path) -> bool:
    """Such as Homebrew's sed."""
    is_known = any(_is_the_systems(folder / path.name) for folder in _SYSTEM_PROGRAMS)
    return is_known and path.parent.name == "bin" and _is_old(path)


def _is_python_entry_point(path: Path) -> bool:
    with suppress(OSError):
        return (
            path.is_file()
            and path.stat().st_size < _ENTRY_POINT_BYTES
            and bool(_PYTHON_ENTRY_POINT.match(path.read_bytes()))
        )
    return False
