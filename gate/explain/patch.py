"""Edited files as a patch that `git apply` takes at the repository's root."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gate.errors import MissingFileError
from gate.explain.edits import LARGEST_SPLIT_BYTES
from gate.explain.edits.disclosure import Disclosure
from gate.explain.edits.holdouts import Holdouts
from gate.repo.files import File
from gate.repo.git import GitError, Repository
from gate.repo.tables import BINARY_TABLES
from gate.repo.trees import Tree
from gate.repo.uncommitted import split_lines
from gate.safe_text import without_url_secrets
from gate.system.scratch import scratch_folder

_LARGEST_PATCH_BYTES = 1 << 20
_CONTEXT_LINES = (3, 1)
_HUNK = re.compile(r"^@@ .*\n((?:[-+ \\].*\n)*)", re.M)
# git ends a hunk's header with an earlier line of the file, which `git apply` does not need.
_HUNK_HEADER = re.compile(r"^(@@ [^@]* @@).*", re.M)


def patch_of(tree: Tree, files: Mapping[str, File | None], holdouts: Holdouts, disclosure: Disclosure) -> str | None:
    """None if it would be very large, or would show a holdout, a secret or a line that `disclosure` withholds."""
    withheld_lines = {line for name in files for line in disclosure.get_withheld_lines(name)}
    with scratch_folder("rankgate-patch-") as scratch:
        contents = []
        for name, fixed in files.items():
            current, real_name = None, tree.real_name(name)
            with suppress(MissingFileError):
                current = tree.peek(name)
            for side, file in (("a", current), ("b", fixed)):
                (path := scratch / side / real_name).parent.mkdir(parents=True, exist_ok=True)
                if file and file.size > LARGEST_SPLIT_BYTES:
                    return None
                if file:
                    contents.append(file.read())
                    path.write_bytes(contents[-1])
                    path.chmod(0o755 if os.access(tree.repository.root / real_name, os.X_OK) else 0o644)
        # A patch is text, so git must encode what is not. It then holds whole files.
        if not all(map(_is_text, contents)):
            if withheld_lines:
                return None
            if holdouts and any(name.lower().endswith((".gz", ".zip", *BINARY_TABLES)) for name in files):
                return None
            (scratch / "attributes").write_text("* binary\n")
            texts = (content.replace(b"\0", b"").decode(errors="replace") for content in contents)
            if not _are_safe_to_show((line for text in texts for line in text.split("\n")), holdouts):
                return None
        for context in _CONTEXT_LINES:
            patch = _diff(scratch, context)
            lines = [line[1:] for hunk in _HUNK.findall(patch) for line in hunk.split("\n")]
            if not withheld_lines.isdisjoint(split_lines("\n".join(lines))):
                continue
            if 0 < len(patch) <= _LARGEST_PATCH_BYTES and _are_safe_to_show(lines, holdouts):
                return patch
    return None


def _diff(scratch: Path, context: int) -> str:
    """Of its folders a and b."""
    # The user's settings could ask for colours, another diff program or other line ends.
    without_settings = {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(scratch.parent),
    }
    options = ("--no-index", "--no-prefix", "--no-renames", "--binary", f"--unified={context}", "--output=patch")
    with suppress(GitError):  # it exits 1 where the files differ
        Repository(scratch, without_settings).git("-c", "core.attributesFile=attributes", "diff", *options, "a", "b")
    return _HUNK_HEADER.sub(r"\1", (scratch / "patch").read_bytes().decode())


def _is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="ignore").encode() == content


def _are_safe_to_show(lines: Iterable[str], holdouts: Holdouts) -> bool:
    return not any(without_url_secrets(line) != line or (holdouts and holdouts.are_named_in(line)) for line in lines)
