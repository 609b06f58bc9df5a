"""A Parquet file's rows, as Python values."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from io import BufferedReader
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

from arro3.core import Array, DataType, Field, RecordBatchReader, list_flatten, struct_field
from arro3.io import read_ipc_stream

from gate.repo.parquet_footer import Marks, read_marks

# At a damaged file, arro3 prints a Rust panic and can abort the process. So a child decodes it to an Arrow stream.
_DECODER = """
import sys
sys.path[:] = sys.argv[1:]
from arro3.io import read_parquet, write_ipc_stream
write_ipc_stream(read_parquet(sys.stdin.buffer, batch_size=2000), sys.stdout.buffer, compression=None)
"""


class TimestampError(ValueError):
    """Its argument is the name of a column with a timestamp that cannot be read rightly."""


def read_records(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    # The file's index is at its end, and git can only stream.
    with TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        try:
            marks = read_marks(copy)
        except Exception as error:  # a damaged footer can fail anywhere
            raise ValueError("Not a whole Parquet file") from error
        copy.seek(0)
        os.lseek(copy.fileno(), 0, os.SEEK_SET)  # a seek within the buffer does not move the child's position
        command = [sys.executable, "-I", "-S", "-c", _DECODER, *sys.path]
        with subprocess.Popen(command, stdin=copy, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as decoder:
            assert isinstance(decoder.stdout, BufferedReader)
            try:
                if decoder.stdout.peek(1):
                    yield from _records(read_ipc_stream(decoder.stdout), marks)
                if decoder.wait() != 0:
                    raise ValueError("Not a whole Parquet file")
            finally:
                decoder.kill()


def _records(batches: RecordBatchReader, marks: Marks) -> Iterator[dict[str, Any]]:
    fields = {place: batches.schema.field(place) for place in range(len(batches.schema))}
    # pandas adds its row numbers under such names.
    fields = {place: field for place, field in fields.items() if not field.name.startswith("__index_level_")}
    names = [field.name for field in fields.values()]
    for batch in batches:
        try:
            columns = [_values(batch.column(place), field, marks) for place, field in fields.items()]
        except BaseException as error:
            # A Rust panic, as at a list view inside a list, is no Exception, and its class cannot be imported.
            if type(error).__name__ == "PanicException":
                raise ValueError(str(error)) from None
            raise
        for row in zip(*columns, strict=True):
            yield dict(zip(names, row, strict=True))


def _values(column: Array, field: Field, marks: Marks) -> list[Any]:
    if DataType.is_list_view(field.type) or DataType.is_large_list_view(field.type):
        column = column.cast(DataType.large_list(_item(field)))  # arro3 cannot convert a view
    if field.name in marks.int96 and _may_have_wrapped(column):
        raise TimestampError(field.name)
    values = list(column.to_pylist())
    return [_with_uuids(value, field) for value in values] if field.name in marks.uuid else values


def _may_have_wrapped(column: Array) -> bool:
    """arro3 reads INT96 as 64 bits of nanoseconds, which wrap outside 1677 to 2262. Spark writes whole microseconds,
    and wrapping leaves a multiple of 8 that is none."""
    kind = column.type
    if DataType.is_struct(kind):
        return any(_may_have_wrapped(struct_field(column, [place])) for place in range(len(kind.fields)))
    if DataType.is_list(kind) or DataType.is_large_list(kind):
        return _may_have_wrapped(list_flatten(column))
    if not DataType.is_timestamp(kind) or kind.time_unit != "ns":
        return False
    return any(value and value % 1000 and not value % 8 for value in column.cast(DataType.int64()).to_pylist())


def _item(field: Field) -> Field:
    item = field.type.value_field
    assert item is not None
    return item


def _is_uuid(field: Field) -> bool:
    """In a column that the file marks as having UUIDs."""
    return field.type == DataType.binary(16)


def _with_uuids(value: Any, field: Field) -> Any:
    """arro3 gives a UUID as its 16 bytes."""
    if isinstance(value, bytes) and _is_uuid(field):
        return UUID(bytes=value)
    if isinstance(value, dict):
        return {member.name: _with_uuids(value[member.name], member) for member in field.type.fields}
    if isinstance(value, list) and (item := field.type.value_field) is not None:
        return [_with_uuids(each, item) for each in value]
    return value
