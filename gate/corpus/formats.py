"""One file of a corpus as a stream of records."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from types import SimpleNamespace
from typing import IO, Any, NamedTuple, cast

import orjson

from gate.corpus.fields import field_of
from gate.corpus.solr_xml import solr_documents
from gate.errors import InputError
from gate.repo.files import File, refuse_lfs_pointer
from gate.repo.nesting import JsonNestingChecker, NestingError
from gate.repo.tables import MAX_LINE_CHARACTERS, looks_like_total, refuse_rounded_id, table_in
from gate.safe_text import quoted

MAX_UNPACKED_BYTES = 50 << 30
_CHUNK_CHARACTERS = 1 << 16
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")
_NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."
_BULK_ACTIONS = frozenset({"index", "create", "update", "delete"})


class Record(NamedTuple):
    number: int
    fields: dict[str, Any]
    text: str | None = None  # its JSON, where that is exactly `fields`
    engine_id: Any = None  # the `_id` beside it, in a bulk file or a search hit
    unit: str = "line"  # what `number` counts: "document" in a format that has no line for each
    routing: Any = None  # beside it, like `engine_id`

    def place_in(self, file: File) -> str:
        return place(file, self.number, self.unit)


def place(file: File, number: int, unit: str = "line") -> str:
    return f"{file.name}, {unit} {number}"


def records_of(file: File, id_field: str, shared_id_field: str | None = None) -> Iterator[Record]:
    """Variants have an id of their own, and one that they share."""
    if file.suffix == ".parquet":
        from gate.repo.binary_tables import parquet_records

        for number, fields in enumerate(parquet_records(file), 1):
            yield Record(number, {name: value for name, value in fields.items() if value is not None}, unit="document")
        return
    with file.open_unpacked() as stream:
        start = cast(io.BufferedReader, stream).peek(4096)[:4096]
        encoding = json.detect_encoding(start[:4])
        beginning = start.decode(encoding, errors="ignore").lstrip()
        refuse_lfs_pointer(file.name, beginning)
        if start.startswith(b"PK\x03\x04"):
            raise InputError(
                f"{file.name} is a zip file or a workbook. Unpack it or save it as CSV. It may be gzipped."
            )
        if file.suffix in (".csv", ".tsv"):
            yield from _of_table(file, _lines(file, stream, encoding), id_field, shared_id_field or id_field)
        elif beginning.startswith("<"):
            declared = _DECLARED_ENCODING.match(start)
            chunks = _xml_chunks(file, stream, declared[1].decode() if declared else encoding)
            yield from (Record(*found) for found in solr_documents(file.name, chunks))
        elif beginning.startswith("[") or beginning.partition("\n")[0].strip() == "{":
            yield from _documents(file, _of_indented_json(file, stream, encoding, beginning[0] == "["), id_field)
        else:
            yield from _documents(file, _of_json_lines(file, _lines(file, stream, encoding)), id_field)


def _xml_chunks(file: File, stream: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(stream, encoding, newline="")
        for count, chunk in enumerate(iter(partial(text.read, _CHUNK_CHARACTERS), "")):
            if count * _CHUNK_CHARACTERS > MAX_UNPACKED_BYTES:
                raise _too_large(file)
            yield chunk
    except UnicodeError, LookupError:
        raise InputError(
            f"{file.name} cannot be read as {quoted(encoding)}. Save it as UTF-8, and declare that in its first line."
        ) from None


def _too_large(file: File) -> InputError:
    return InputError(f"{file.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")


def _lines(file: File, stream: IO[bytes], encoding: str) -> Iterator[str]:
    decoded = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    number = total = 0
    try:
        for number, line in enumerate(iter(partial(decoded.readline, MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{place(file, number)}: it is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
            if (total := total + len(line)) > MAX_UNPACKED_BYTES:
                raise _too_large(file)
            yield line
    except UnicodeError:
        raise InputError(f"{place(file, number + 1)}: {_NOT_UTF8}") from None


def _of_json_lines(file: File, lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            try:
                yield Record(number, orjson.loads(text), text)
            except orjson.JSONDecodeError as error:
                problem = f"not JSON: {error.msg} at column {error.colno}. Each line needs one whole document."
                raise InputError(f"{place(file, number)}: {_NOT_UTF8 if 'UTF-8' in error.msg else problem}") from None


def _of_indented_json(file: File, stream: IO[bytes], encoding: str, is_array: bool) -> Iterator[Record]:
    import ijson

    text = io.TextIOWrapper(stream, encoding)
    nesting_checker = JsonNestingChecker()

    def read_chunk(size: int) -> bytes:
        chunk = text.read(size).encode()
        nesting_checker.check_chunk(chunk)  # ijson has no depth limit of its own
        return chunk

    as_utf8 = SimpleNamespace(read=read_chunk)
    number = 0
    try:
        for number, fields in enumerate(
            ijson.items(as_utf8, "item" if is_array else "", use_float=True, multiple_values=True), 1
        ):
            yield Record(number, fields, unit="document")
    except NestingError as error:
        raise InputError(f"{place(file, number + 1, 'document')} or a later one: {error}.") from None
    except (ijson.JSONError, UnicodeError) as error:
        reason = (
            _NOT_UTF8
            if isinstance(error, UnicodeError)
            else f"not JSON: {quoted(str(error), 60)}. Is the file cut off?"
        )
        raise InputError(f"{place(file, number + 1, 'document')}: {reason}") from None


def _documents(file: File, records: Iterator[Record], id_field: str) -> Iterator[Record]:
    """Unwraps bulk actions, search hits and whole replies."""
    for record in records:
        if not isinstance(fields := record.fields, dict):
            raise InputError(f"{record.place_in(file)}: this is no JSON object. Write one for each document.")
        if (id_field in fields or field_of(fields, id_field) is not None) and "_source" not in fields:
            yield record
            continue
        match fields:
            case {"_source": dict(source)}:
                yield Record(record.number, source, None, fields.get("_id"), record.unit, fields.get("_routing"))
            case {"hits": {"hits": list(listed)}} | {"response": {"docs": list(listed)}} | {"docs": list(listed)}:
                yield from _documents(
                    file, (Record(record.number, item, unit=record.unit) for item in listed), id_field
                )
            case _ if len(fields) == 1 and fields.keys() <= _BULK_ACTIONS:
                yield _bulk_document(file, record, next(records, None))
            case _:
                yield record


def _bulk_document(file: File, action: Record, document: Record | None) -> Record:
    [(verb, target)] = action.fields.items()
    if verb not in ("index", "create") or not isinstance(target, dict):
        raise InputError(f"{action.place_in(file)}: a corpus takes only the actions index and create. Remove this one.")
    if document is None or not isinstance(document.fields, dict):
        raise InputError(f"{action.place_in(file)}: no document follows this action. Is the file cut off?")
    return document._replace(engine_id=target.get("_id"), routing=target.get("routing", target.get("_routing")))


def _of_table(file: File, lines: Iterator[str], id_field: str, shared_id_field: str) -> Iterator[Record]:
    id_fields = {name.lower(): name for name in (shared_id_field, id_field)}

    def naming(written: list[str]) -> list[str] | None:
        columns = [id_fields.get(name.strip().lower(), name.strip()) for name in written]
        return columns if id_field in columns or "_id" in columns else None

    if (table := table_in(file.name, lines, naming)) is None:
        raise InputError(
            f"{file.name} has no header with the column {quoted(id_field)}. "
            "Name yours: corpus: {path: ..., id_field: sku}"
        )
    for (line, row), following in pairwise(chain(table.rows(filter(None, table.columns)), [(0, {})])):
        if not following[0] and looks_like_total(row) and not (row.get(id_field) or "")[:1].isdigit():
            return
        try:
            "".join(chain(row, row.values())).encode()
        except UnicodeError:
            raise InputError(f"{place(file, line)}: {_NOT_UTF8}") from None
        for name in id_fields.values():
            if "+" in (identifier := row.get(name) or row.get("_id", "")):
                refuse_rounded_id(identifier, place(file, line))
        yield Record(line, {name: _value(cell) for name, cell in row.items() if name and cell})


def _value(cell: str) -> Any:
    """Text, which engines turn into what the field's type needs. Only a JSON list cannot be given so."""
    if cell.startswith("["):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(cell)
    return cell
