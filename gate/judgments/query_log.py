"""A query log as batches of searches: a plain list, a table, or JSON such as UBI's queries."""

import io
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO, cast

import orjson

from gate.corpus.formats import records_of
from gate.errors import InputError, suggestion
from gate.judgments.log_counts import Batch, query_key
from gate.repo.files import File, refuse_lfs_pointer
from gate.repo.tables import BINARY_TABLES, MAX_LINE_CHARACTERS, Table, column_name, find_table, table_in
from gate.safe_text import quoted

_BATCH, _FIRST_ROWS = 5000, 1000
_LOG_SUFFIXES = ("", ".txt", ".log", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", *BINARY_TABLES)
# Without spaces and underscores. Of several in one header, the first here is taken.
_QUERY_NAMES = (
    *("userquery", "query", "queries", "searchquery", "searchqueries", "searchterm", "searchterms", "topqueries"),
    *("querytext", "querystring", "querystr", "searchtext", "searchphrase", "searchkeyword", "keyword", "keywords"),
    *("q", "term", "terms", "search", "phrase", "question", "text"),
)
_COUNT_NAMES = (
    *("searches", "searchcount", "querycount", "numsearches", "numberofsearches", "totalsearches"),
    *("totaluniquesearches", "uniquesearches", "count", "counts", "frequency", "freq", "occurrences", "doccount"),
    *("eventcount", "searchvolume", "volume", "popularity", "impressions", "cnt", "n", "times", "total"),
)
_NOT_A_COUNT = re.compile(r"^$|id$|time|date|^ts$|day|year|result|found|latency|took|ms$|status|page|position|rank")
_DOCUMENT_NAMES = frozenset({"documentid", "productid", "itemid", "objectid", "sku"})
_PER_DOCUMENT_NAMES = frozenset({"grade", "label", "relevance", "judgment", "impressions", "clicks", "clicked"})
_TOTAL_ROWS = frozenset({"Total", "Totals", "TOTAL", "total", "Grand total", "Grand Total"})
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*("|\]\s*$)')
_WHOLE_NUMBER = re.compile(r"(\d{1,15}|[1-9]\d{0,2}(?:[,.'\u2019 \xa0\u202f]\d{3}){1,4})(?:[.,]00?)?")
_COUNT_FIRST, _COUNT_LAST = re.compile(r"\s*(\d{1,15})(?:\s(.*))?", re.S), re.compile(r"(?:.*\s)?(\d{1,15})\s*")
_NUMBER_OR_TIME = re.compile(r"\s*\d[\d\WTZ]*")
_UNIQ_LINE = re.compile(r" +\d+ ")
_QUOTED_CELL = re.compile(r'\s*"((?:[^"]|"")*)"\s*')
# A request, an address, a parameter, a time, markup, JSON or a control character.
_MACHINE_TEXT = re.compile(
    r"\b(GET|POST|HEAD) /|^\s*(https?:/)?/\S|\b(q|query)=|\d\d:\d\d:\d\d|^\s*(\d{4}-\d\d-\d\d|1\d{9}(\d{3})?)\s+\S"
    r'|^\s*<[\w/?!]|\{\s*"|^\s*"[^"]*"\s*:|^\s*[\[\]{}],?\s*$|=>|[\x00-\x08]'
)
_WHAT_IS_READ = "Give a list with only the query on each line, a table with a column named query, or UBI queries."


class Columns(NamedTuple):
    """Those that the user named."""

    query: str | None = None
    counts: str | None = None


class QueryLog(NamedTuple):
    kind: str  # how it is read, for the user
    batches: Iterator[Batch]
    first: Sequence[str]  # the texts of its first rows
    has_counts: bool = False


def reads_as_query_log(file: File) -> bool:
    """From its first rows. Any text is a list of lines, so a list needs a name that says so, or many repeats."""
    if file.suffix not in _LOG_SUFFIXES:
        return False
    try:
        with open_log(file) as log:
            texts = list(filter(None, map(query_key, log.first)))
    except InputError:
        return False
    if not _most([len(text) < 100 and text[0] not in "#{}[]" and "=" not in text for text in texts]):
        return False
    repeats = len(texts) - len(set(texts))
    if log.kind != "a plain list":
        return log.has_counts or log.kind == "UBI queries" or repeats > 0
    name = posixpath.basename(file.name).lower()
    return bool(re.search(r"quer(y|ies)|search(es|.?(log|term))", name)) or (5 * repeats >= len(texts) >= 10)


@contextmanager
def open_log(file: File, named: Columns = Columns()) -> Iterator[QueryLog]:  # noqa: B008
    if file.suffix in BINARY_TABLES:
        table = find_table(file, partial(_header, named))
        if table is None:
            raise _no_query_column(file, named)
        yield _checked(file, _of_table(table, named))
        return
    with text_stream(file) as stream:
        head = list(islice(iter(partial(stream.readline, MAX_LINE_CHARACTERS), ""), _FIRST_ROWS))
        refuse_lfs_pointer(file.name, "".join(head[:1]))
        is_json = starts_as_json("".join(head))
        yield _checked(file, _of_json(file, head, stream, named) if is_json else _of_lines(file, head, stream, named))


@contextmanager
def text_stream(file: File) -> Iterator[TextIO]:
    with file.open_unpacked() as stream:
        try:
            yield io.TextIOWrapper(stream, json.detect_encoding(cast(io.BufferedReader, stream).peek(4)[:4]))
        except UnicodeDecodeError:
            raise InputError(
                f"{file.name} is not UTF-8 text. Save it as UTF-8 or, if it is gzipped, end its name in .gz."
            ) from None


def starts_as_json(start: str) -> bool:
    return bool(_JSON_START.match(start))


def single_value(value: Any) -> str:
    """A JSON field as text. Solr wraps the value of a field that it guessed in a list."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return "" if value is None or isinstance(value, dict | list) else str(value)


def _checked(file: File, log: QueryLog) -> QueryLog:
    texts = [text for text in log.first if text.strip()]
    if 3 * sum(bool(_MACHINE_TEXT.search(text)) for text in texts) > len(texts):
        raise InputError(
            f"{file.name} holds requests, times or code, as a server's log does, and not just what people typed. "
            + _WHAT_IS_READ
        )
    return log


def _most(truths: Sequence[object]) -> bool:
    return bool(truths) and 5 * sum(map(bool, truths)) >= 4 * len(truths)


def _in_batches[Item](items: Iterator[Item]) -> Iterator[list[Item]]:
    return iter(lambda: list(islice(items, _BATCH)), [])


def _of_lines(file: File, head: list[str], rest: TextIO, named: Columns) -> QueryLog:
    filled = [line for line in head if line.strip(" \t\n,;|")]
    if not filled:
        raise InputError(f"{file.name} is empty. {_WHAT_IS_READ}")
    lines = chain(head, rest)
    has_header = _has_wide_header(filled, named)
    if not has_header and _query_column([filled[0]], named) is not None:
        return _of_list(file, islice(lines, head.index(filled[0]) + 1, None), header=filled[0])
    if has_header or any(_most([mark in _QUOTED_CELL.sub("", line) for line in filled]) for mark in ",;\t|"):
        if table := table_in(file.name, lines, partial(_wide_header, named)):
            return _of_table(table, named)
        _checked(file, QueryLog("", iter(()), filled))
        raise _no_query_column(file, named)
    if named.query:
        raise _no_query_column(file, named)
    if all(_COUNT_FIRST.fullmatch(line) for line in filled) and any(map(_UNIQ_LINE.match, filled)):
        texts = [line.strip().partition(" ")[2] for line in filled]
        return QueryLog("the output of uniq -c", _summed(file.name, _uniq_rows(lines), "the count"), texts, True)
    if _seems_counted(filled):
        raise InputError(
            f"{file.name} seems to have a count on each line. Part it from the query with a tab, and name the two "
            "columns query and count in a first line. If the numbers belong to the queries, add the first line: query"
        )
    return _of_list(file, lines)


def _has_wide_header(filled: list[str], named: Columns) -> bool:
    """Whether a table's header is among the first lines, with rows of its kind below it."""
    for at, line in enumerate(filled[:50]):
        for mark in ",;\t|":
            if _wide_header(named, line.split(mark)) and _most([mark in row for row in filled[at + 1 :]]):
                return True
    return False


def _seems_counted(filled: list[str]) -> bool:
    """Many queries end in a number, so there it takes a header or a falling order."""
    if _column(filled[0].split(), _COUNT_NAMES) is not None and _most(
        [_COUNT_LAST.fullmatch(row) for row in filled[1:]]
    ):
        return True
    if len(rows := filled[1:]) < 2:
        return False
    if all(" " in row.strip() and _COUNT_FIRST.fullmatch(row) for row in rows):
        return True
    numbers = [int(found[1]) for row in rows if " " in row.strip() and (found := _COUNT_LAST.fullmatch(row))]
    return len(numbers) == len(rows) and numbers == sorted(numbers, reverse=True) and numbers[0] > numbers[-1]


def _of_list(file: File, lines: Iterator[str], header: str | None = None) -> QueryLog:
    if header:
        lines = (line for line in lines if line.lstrip("\ufeff") != header)  # it comes again where files were joined
    if file.suffix in (".csv", ".tsv") or '"' in (header or ""):  # elsewhere, quotation marks ask for a phrase
        lines = (
            cell[1].replace('""', '"') if '"' in line and (cell := _QUOTED_CELL.fullmatch(line)) else line
            for line in lines
        )
    first = list(islice(lines, _FIRST_ROWS))
    return QueryLog("a table of one column" if header else "a plain list", chain([first], _in_batches(lines)), first)


def _uniq_rows(lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(lines, 1):
        count, _, text = line.strip().partition(" ")
        if count:
            yield number, text, count


def _plain_name(written: str) -> str:
    return re.sub(r"[\W_]", "", column_name(written).removeprefix("_source.").split(".keyword")[0])


def _column(written: Sequence[str], names: Iterable[str]) -> int | None:
    plain = list(map(_plain_name, written))
    return next((plain.index(name) for name in names if name in plain), None)


def _query_column(written: Sequence[str], named: Columns) -> int | None:
    return _column(written, [_plain_name(named.query)] if named.query else _QUERY_NAMES)


def _header(named: Columns, written: list[str]) -> list[str] | None:
    """Columns are named by their place, since those that are not read may share a name."""
    if any(map(_NUMBER_OR_TIME.fullmatch, written)):  # no header, but the row of a search for a word such as "text"
        return None
    return None if _query_column(written, named) is None else [str(at) for at in range(len(written))]


def _wide_header(named: Columns, written: list[str]) -> list[str] | None:
    return _header(named, written) if len(written) > 1 else None


def _no_query_column(file: File, named: Columns) -> InputError:
    if named.query:
        return InputError(f"{file.name} has no column or field {quoted(named.query)}. Check --query-column.")
    return InputError(
        f"{file.name} has several columns or fields, and none is named query or user_query. Name yours with "
        "--query-column, or add a first line such as query,count. If each whole line is a query, add the line: query"
    )


def _count_column(name: str, written: Sequence[str], query: int, rows: list[list[str]], named: Columns) -> int | None:
    plain = list(map(_plain_name, written))
    if "actionname" in plain:
        raise _events_error(name)
    if _DOCUMENT_NAMES.intersection(plain) and _PER_DOCUMENT_NAMES.intersection(plain) and not named.counts:
        raise InputError(
            f"{name} has a row for each document, as judgments and click logs do, so it does not say how often a "
            "query was searched. If each row is one search, add --count-column none."
        )
    if named.counts == "none":
        return None
    if (found := _column(written, [_plain_name(named.counts)] if named.counts else _COUNT_NAMES)) is not None:
        return found
    if named.counts:
        raise InputError(f"{name} has no column {quoted(named.counts)}. {suggestion(named.counts, written)}")
    if len({row[query] for row in rows}) == len(rows):
        # To miss the counts would be to commit the rare queries.
        for at, column in enumerate(plain):
            if at != query and not _NOT_A_COUNT.search(column) and _most([_is_number(row[at]) for row in rows]):
                raise InputError(
                    f"{name}: does {quoted(written[at])} say how often each query was searched? "
                    "Name the column that does with --count-column, or add --count-column none."
                )
    return None


def _is_number(cell: str) -> bool:
    return bool(_WHOLE_NUMBER.fullmatch(cell))


def _events_error(name: str) -> InputError:
    return InputError(
        f"{name} holds UBI events, of which one search has many. Give the export of ubi_queries. "
        "`rankgate judgments from-clicks` reads the events."
    )


def _of_table(table: Table, named: Columns) -> QueryLog:
    query = cast(int, _query_column(table.written, named))
    batches = table.batches([str(query)])
    first = next(batches, [])
    cells = [stripped for _, row in first if any(stripped := list(map(str.strip, row)))]
    count = _count_column(table.name, table.written, query, cells, named)
    texts, batches = [row[query] for row in cells], chain([first], batches)
    kind = f"a table with queries in {quoted(table.written[query].strip())}"
    if count is None:
        searches = ([row[query] for _, row in batch] for batch in batches)
        return QueryLog(f"{kind} and one search in each row", searches, texts)
    counted = ((line, row[query], row[count]) for line, row in chain.from_iterable(batches))
    column = quoted(table.written[count].strip())
    return QueryLog(f"{kind} and counts in {column}", _summed(table.name, counted, column), texts, True)


def _summed(name: str, rows: Iterator[tuple[int, str, str]], column: str, unit: str = "line") -> Iterator[Batch]:
    so_far = 0
    for batch in _in_batches(rows):
        totals: dict[str, int] = {}
        for line, text, written in batch:
            if not (written.isdecimal() and len(written) < 16):
                if not (text + written).strip():
                    continue
                if not (number := _WHOLE_NUMBER.fullmatch(written.strip())):
                    # The cell is not shown: after a stray comma it holds a part of the query.
                    raise InputError(f"{name}, {unit} {line}: {column} is not a whole number. Write one, like 1200.")
                written = re.sub(r"\D", "", number[1])
            totals[text] = totals.get(text, 0) + int(written)
        so_far += sum(totals.values())
        for label in _TOTAL_ROWS.intersection(totals):
            if so_far == 2 * totals[label]:  # a report's last row, which adds up the others
                del totals[label]
        yield totals


def _records(file: File, head: list[str], rest: TextIO) -> Iterator[dict[str, Any]]:
    """Lines of bare UBI queries, which come in millions, are read at twice the speed of `records_of`."""
    done = 0
    if '"user_query"' in head[0]:
        with suppress(orjson.JSONDecodeError):
            for fields in map(orjson.loads, filter(str.strip, chain(head, rest))):
                if type(fields) is not dict or "query_id" not in fields:
                    break
                done += 1
                yield fields
            else:
                return
    yield from (record.fields for record in islice(records_of(file, "user_query"), done, None))


def _of_json(file: File, head: list[str], rest: TextIO, named: Columns) -> QueryLog:
    records = _records(file, head, rest)
    searches: Iterator[Mapping[str, Any]] = (fields for fields in records if "action_name" not in fields)
    first = list(islice(searches, _FIRST_ROWS))
    if not first and next(records_of(file, "user_query"), None):
        raise _events_error(file.name)
    names = list(Counter(chain.from_iterable(first)))
    if (query := _query_column(names, named)) is None:
        raise InputError(
            f"{file.name} has no field {quoted(named.query or 'user_query')}. Give UBI queries, "
            "or name the field that holds the text with --query-column."
        )
    field, searches = names[query], chain(first, searches)
    texts = [single_value(fields.get(field)) for fields in first]
    count = None
    if field != "user_query" or named.counts:
        cells = [[single_value(fields.get(name)) for name in names] for fields in first]
        count = _count_column(file.name, names, query, cells, named)
    kind = "UBI queries" if field == "user_query" else f"JSON with queries in {quoted(field)}"
    if count is None:
        values = (fields.get(field) for fields in searches)
        return QueryLog(kind, _in_batches(text if type(text) is str else single_value(text) for text in values), texts)
    rows = (
        (number, single_value(fields.get(field)), single_value(fields.get(names[count])))
        for number, fields in enumerate(searches, 1)
    )
    column = quoted(names[count])
    return QueryLog(f"{kind} and counts in {column}", _summed(file.name, rows, column, "record"), texts, True)
