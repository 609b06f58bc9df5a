"""Gives the config a file for grades, and leaves the rest of its text as it is."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import yaml

from gate.config.rankgate_yml import Config, ExamConfig
from gate.errors import InputError
from gate.repo.files import DiskFile
from gate.repo.trees import Folder
from gate.system.interrupts import uninterrupted


def name_grade_file(config: Config, folder: Folder, *, by_model: bool) -> tuple[str, list[str]]:
    """The file's path from the config's folder, and what to tell the user."""
    key, stem = ("model_grades", "model-grades") if by_model else ("grades", "grades")
    notes = list(_describe_missing_files(config, folder, key))
    if named := getattr(config.part(ExamConfig).judge, key):
        return named, notes
    names = (f"{stem}-{number}.csv" if number > 1 else f"{stem}.csv" for number in count(1))
    path = next(name for name in names if not (folder.tree.repository.root / folder.name_of(name)).exists())
    assert isinstance(config.file, DiskFile)
    with suppress(UnicodeDecodeError, yaml.YAMLError):
        if edited := with_judge_key(config.file.read().decode(), key, path):
            with uninterrupted():
                config.file.path.write_bytes(edited.encode())
            return path, [f"Added {key}: {path} under the key judge in {config.name}. Commit both files.", *notes]
    raise InputError(f"{config.name} names no file for the grades. Add: judge: {{{key}: {path}}}")


def _describe_missing_files(config: Config, directory: Folder, output_key: str) -> Iterator[str]:
    """Yield a note for each missing file of grades. The command creates only the file that `output_key` names."""
    for key in ("grades", "model_grades"):
        path = getattr(config.part(ExamConfig).judge, key)
        if path and not (directory.tree.repository.root / directory.name_of(path)).exists():
            consequence = "It is created now, so commit it" if key == output_key else "rankgate run requires it"
            yield f"judge.{key} in {config.name} names {path}, which does not exist. {consequence}."


def with_judge_key(text: str, key: str, path: str) -> str | None:
    """None if the edit would change anything else."""
    root, newline = yaml.compose(text, yaml.SafeLoader), "\r\n" if "\r\n" in text else "\n"
    assert isinstance(root, yaml.MappingNode)
    node = next((value for name, value in root.value if name.value == "judge"), None)
    # A config in braces may be JSON.
    entry = json.dumps({key: path})[1:-1] if root.flow_style else f"{key}: {path}"
    if node is None and not root.flow_style:
        start = end = len(text)
        added = ("" if text.endswith("\n") else newline) + f"judge:{newline}  {entry}{newline}"
    elif node is None:
        start = end = root.start_mark.index + 1
        added = f'"judge": {{{entry}}}, '
    elif isinstance(node, yaml.ScalarNode):
        start, end = node.start_mark.index, node.end_mark.index
        added = json.dumps({"grades": node.value, key: path})
    elif node.flow_style:
        start = end = node.start_mark.index + 1
        added = f"{entry}, " if node.value else entry
    else:
        first = node.value[0][0].start_mark
        start = end = first.index
        added = entry + newline + " " * first.column
    edited, before = text[:start] + added + text[end:], yaml.safe_load(text)
    judge = before.get("judge", {})
    wanted = before | {"judge": (judge if isinstance(judge, dict) else {"grades": judge}) | {key: path}}
    return edited if yaml.safe_load(edited) == wanted else None
