"""Appends to a file of grades, so that neither a kill nor a second writer loses one."""

import codecs
import csv
import fcntl
import io
import os
from datetime import UTC, datetime
from pathlib import Path

from gate.cli.judge.queue import Pair
from gate.errors import InputError
from gate.judgments.grade_file import HEADER, without_cut_off_row
from gate.safe_text import for_spreadsheet


class GradeWriter:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        if path.suffix.lower() != ".csv":
            raise InputError(f"Grades are saved as CSV. In the key judge, give {name} a name that ends in .csv.")
        if path.exists():
            self._check_header(without_cut_off_row(path.read_bytes()))

    def create_file(self) -> None:
        """Write the header if the file does not exist, since a config that names a missing file is invalid."""
        try:
            if not self._path.exists():
                self._append(b"")
        except OSError as error:
            raise InputError(f"{self._name} cannot be created: {error}") from None

    def append(self, pair: Pair, grade: float | None, assessor: str) -> None:
        written = "" if grade is None else f"{grade:g}"
        row = io.StringIO()
        cells = [*map(for_spreadsheet, pair), written, for_spreadsheet(assessor), datetime.now(UTC).date()]
        csv.writer(row, lineterminator="\n").writerow(cells)
        try:
            self._append(row.getvalue().encode())
        except OSError as error:
            raise InputError(f"The grade was not saved, since {self._name} cannot be written: {error}") from None

    def _append(self, row: bytes) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Opened each time, since an editor or git may have replaced the file.
        with self._path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            content = file.read()
            whole = without_cut_off_row(content)
            self._check_header(whole)
            if whole != content:
                file.truncate(len(whole))
            start = HEADER + b"\n" if not whole else b"" if whole.endswith(b"\n") else b"\n"
            file.write(start + row)
            file.flush()
            os.fsync(file.fileno())
        if not whole:
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _check_header(self, content: bytes) -> None:
        if content and content.removeprefix(codecs.BOM_UTF8).partition(b"\n")[0].rstrip() != HEADER:
            raise InputError(
                f"{self._name}: to add rows, judge needs UTF-8 and the first line {HEADER.decode()}. "
                "Save it that way, or move it to the key judgments."
            )
