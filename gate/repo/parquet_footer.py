"""What a Parquet file says about its columns' types, and arro3 drops. The footer is in Thrift's compact protocol."""

import os
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any, NamedTuple

# Field numbers and values of parquet.thrift.
_SCHEMA, _TYPE, _NAME, _CHILDREN, _LOGICAL_TYPE = 2, 1, 4, 5, 10
_INT96, _UUID = 3, 14
# The protocol's own types.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _BINARY, _LIST, _STRUCT = 1, 2, 3, 4, 5, 6, 8, 9, 12


class Marks(NamedTuple):
    """Names of the columns that hold such a type, at any depth."""

    int96: set[str]
    uuid: set[str]


def read_marks(file: IO[bytes]) -> Marks:
    file.seek(-8, os.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-8 - length, os.SEEK_END)
    elements = iter(next(value for number, value in _fields(BytesIO(file.read(length))) if number == _SCHEMA))
    marks = Marks(set(), set())
    next(elements)  # the root
    for column in elements:
        for leaf in _leaves(column, elements):
            if leaf.get(_TYPE) == _INT96:
                marks.int96.add(column[_NAME].decode())
            if _UUID in leaf.get(_LOGICAL_TYPE, ()):
                marks.uuid.add(column[_NAME].decode())
    return marks


def _leaves(element: dict[int, Any], following: Iterator[dict[int, Any]]) -> Iterator[dict[int, Any]]:
    if not element.get(_CHILDREN):
        yield element
    for _ in range(element.get(_CHILDREN, 0)):
        yield from _leaves(next(following), following)


def _fields(stream: BytesIO) -> Iterator[tuple[int, Any]]:
    number = 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _value(stream, _I16)
        yield number, kind == _TRUE if kind in (_TRUE, _FALSE) else _value(stream, kind)


def _value(stream: BytesIO, kind: int) -> Any:
    if kind == _BYTE:
        return stream.read(1)[0]
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _BINARY:
        return stream.read(_varint(stream))
    if kind == _LIST:
        count, item = divmod(stream.read(1)[0], 16)
        return [_value(stream, item) for _ in range(_varint(stream) if count == 15 else count)]
    if kind == _STRUCT:
        return dict(_fields(stream))
    raise ValueError("Not a Parquet schema")


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ValueError("Not a Parquet schema")
