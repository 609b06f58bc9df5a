"""Which files in a report's folder RankGate wrote. A pull request can commit any of them, the record too."""

import csv
import io
import re
from hashlib import sha256
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from gate.errors import catching
from gate.judgments.runs import NO_DOCUMENT
from gate.model.result import Result
from gate.report.files import FORMER_QUEPID_TABLE, RUNS, TO_JUDGE, VERDICT, VIEWS, rendered_files, usual_name
from gate.report.locations import PATCH, Locations
from gate.report.to_judge import former_quepid_table

# Not a hidden file, which actions/upload-artifact would leave out.
RECORD = "rankgate-files.json"

_HEADING = re.compile(rb'### \S+ RankGate |<testsuites name="RankGate"|<!doctype html>.*?<title>RankGate', re.I | re.S)
# Version 0.1.0 writes no such line.
_NO_HITS_LINE = re.compile(rf"^\S+ Q0 {NO_DOCUMENT} 1 0 \w+\n", re.M)


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    files: dict[str, str]  # each name's SHA-256
    commit: str | None = None


def digest_of(*parts: bytes) -> str:
    digest = sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def read_record(folder: Path) -> Record | None:
    try:
        return Record.model_validate_json(_content(folder / RECORD) or b"")
    except ValidationError:
        return None


def is_a_report(path: Path) -> bool:
    content = _content(path) or b""
    return b'"schema"' in content and b'"verdict"' in content


def sort_out(folder: Path) -> tuple[list[Path], list[Path]]:
    """Our files that no one has edited, and ours of which that cannot be told. All others are the user's."""
    record = read_record(folder)
    unedited = [folder / name for name, digest in (record.files if record else {}).items() if _is(folder, name, digest)]
    if folder / VERDICT in unedited:
        return unedited, []
    # Version 0.1.0 keeps no record. Whatever is wrong with its report.json only means that nothing can be told.
    same, doubtful = catching(lambda: _compare_with_verdict(folder), lambda message: ([], []))
    if same and not (record and VERDICT in record.files):
        same.append(folder / VERDICT)
    return list({*unedited, *same}), [path for path in doubtful if path not in unedited]


def _is(folder: Path, name: str, digest: str) -> bool:
    usual = usual_name(name)
    if usual is None or (content := _content(folder / name)) is None:
        return False
    return digest_of(content) == digest and _has_our_form(usual, content)


def _compare_with_verdict(folder: Path) -> tuple[list[Path], list[Path]]:
    """Every other file is rendered from report.json, so rendering it again shows whether it was edited."""
    verdict = folder / VERDICT
    content = _content(verdict) or b""
    if not _has_our_form(VERDICT, content):
        return [], []
    same, doubtful = [], []
    result = Result.model_validate_json(content)
    for name, text in chain(
        rendered_files(result, Locations(folder)), [(FORMER_QUEPID_TABLE, former_quepid_table(result))]
    ):
        path = folder / name
        if name == VERDICT or (found := _content(path)) is None:
            continue
        if found == text.encode() or (name in RUNS and found == _NO_HITS_LINE.sub("", text).encode()):
            same.append(path)
        elif _has_our_form(name, found) and name in VIEWS and path.stat().st_mtime <= verdict.stat().st_mtime:
            doubtful.append(path)  # most likely only the wording has changed between the versions
    return same, doubtful


def _has_our_form(name: str, content: bytes) -> bool:
    """So that a forged record cannot claim another tool's file, or someone's ratings."""
    if name in TO_JUDGE and name.endswith(".json"):
        return content.startswith(b'{"name":"RankGate') and b'"judgements":' not in content
    if name in (*TO_JUDGE, FORMER_QUEPID_TABLE):
        rows = csv.reader(io.StringIO(content.decode(errors="replace")))
        try:
            return next(rows, [])[:3] == ["query", "docid", "rating"] and all(row[2:3] == [""] for row in rows)
        except csv.Error:
            return False
    if name in RUNS:
        return not content or content.endswith((b" baseline\n", b" candidate\n"))
    if name == PATCH:
        return content.startswith((b"diff --git ", b"--- "))
    if name in VIEWS:
        return bool(_HEADING.match(content))
    return content.startswith(b'{"schema":')


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None
