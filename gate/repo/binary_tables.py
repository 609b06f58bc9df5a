"""Spreadsheets and Parquet files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any
from zipfile import ZipFile

import orjson

from gate.errors import GateError, InputError
from gate.repo.cells import Cells
from gate.repo.files import MAX_WHOLE_FILE_BYTES, File, refuse_lfs_pointer
from gate.safe_text import quoted


@contextmanager
def _reading(file: File, kind: str) -> Iterator[None]:
    try:
        yield
    except GateError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in these libraries
        with file.open() as stream:
            refuse_lfs_pointer(file.name, stream.read().decode("latin-1") if file.size < 1024 else "")
            stream.read()
        raise InputError(
            f"{file.name} cannot be read as {kind} ({type(error).__name__}). Save or export it again."
        ) from None


def sheets_of(file: File) -> Iterator[Cells]:
    from openpyxl import load_workbook

    content = io.BytesIO(file.read())
    with _reading(file, "a spreadsheet"), warnings.catch_warnings(action="ignore"):
        if sum(part.file_size for part in ZipFile(content).infolist()) > MAX_WHOLE_FILE_BYTES:
            raise InputError(f"{file.name} unpacks to more than the limit of {MAX_WHOLE_FILE_BYTES >> 20} MiB.")
        sheets = load_workbook(content, read_only=True, data_only=True).worksheets
    return (_sheet_cells(file, sheet) for sheet in sheets)


def _sheet_cells(file: File, sheet: Any) -> Cells:
    with _reading(file, "a spreadsheet"):
        sheet.reset_dimensions()  # some programs write wrong ones
        width = 0
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            width = max(width, len(values))
            yield line, [as_cell(value) for value in values] + [""] * (width - len(values))


def parquet_records(file: File) -> Iterator[dict[str, Any]]:
    from gate.repo.parquet import TimestampError, read_records

    with _reading(file, "Parquet"), file.open_unpacked() as stream:
        try:
            yield from read_records(stream)
        except TimestampError as error:
            raise InputError(
                f"{file.name}: the column {quoted(str(error))} has an INT96 timestamp outside the years 1677 to 2262, "
                "or finer than a microsecond. In Spark, set spark.sql.parquet.outputTimestampType to TIMESTAMP_MICROS."
            ) from None


def parquet_cells(file: File) -> Cells:
    for line, record in enumerate(parquet_records(file), 2):
        if line == 2:
            yield 1, list(record)
        yield line, [as_cell(value) for value in record.values()]


def as_cell(value: Any) -> str:
    """As it would stand in a CSV file. A spreadsheet holds the id 42 as 42.0."""
    if value is None or value != value:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return orjson.dumps(value, default=str).decode() if isinstance(value, bool | list | dict) else str(value)
