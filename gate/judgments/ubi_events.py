"""Impressions and clicks from User Behavior Insights (UBI): the export of ubi_events, and of ubi_queries."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from gate.corpus.formats import records_of
from gate.errors import InputError
from gate.judgments.query_log import single_value, starts_as_json, text_stream
from gate.model.joining import id_key
from gate.model.words import counted
from gate.repo.files import File
from gate.repo.tables import BINARY_TABLES, column_name, find_table, refuse_rounded_id
from gate.safe_text import quoted

_CLICK = re.compile(r"((product|item|result|search_result)_)?click(_?through)?")
_IMPRESSION = re.compile(r"((product|item|result|search_result)_)?impression")
_HIT_FIELDS = ("query_response_hit_ids", "query_response_object_ids", "doc_ids")  # the last is Solr's
_PAGINATION_KEY = re.compile(r"""["'](from|search_after)\\*["']\s*:""")

Fields = Mapping[str, Any]
ClickRow = tuple[str, str, int, int, int]  # a query, a document, a position, impressions and clicks


@dataclass(slots=True)
class _Search:
    text: str = ""
    shown: dict[str, int] = field(default_factory=dict)  # each document's position
    clicked: set[str] = field(default_factory=set)


def ubi_records(file: File) -> Iterator[tuple[str, Fields]] | None:
    """Each record with its place, or None if the file is neither JSON nor a table with UBI's columns."""

    def naming(written: list[str]) -> list[str] | None:
        columns = [column_name(name).removeprefix("_source.") for name in written]
        return columns if "query_id" in columns and {"action_name", "user_query"} & set(columns) else None

    if file.suffix not in BINARY_TABLES:
        with text_stream(file) as stream:
            if starts_as_json(stream.read(4096)):
                return ((record.place_in(file), record.fields) for record in records_of(file, "query_id"))
    table = find_table(file, naming)
    return ((f"{file.name}, line {line}", row) for line, row in table.rows(["query_id"])) if table else None


def click_rows(records: Iterable[tuple[str, Fields]], notes: list[str]) -> Iterator[ClickRow]:
    """One row for each hit that a search showed. Adds a note on each kind of event that it leaves out."""
    queries: dict[str, _Search] = defaultdict(_Search)
    # Some sites give one query_id to all searches for a text, so the session tells them apart.
    searches: dict[tuple[str, str], _Search] = defaultdict(_Search)
    ignored, incomplete = Counter[str](), 0
    unknown_offset_count = 0
    for place, fields in records:
        query_id, text = id_key(single_value(fields.get("query_id"))), single_value(fields.get("user_query"))
        if not (action := column_name(single_value(fields.get("action_name")))):
            if "event_attributes" in fields:
                incomplete += 1
            elif query_id:
                query = queries[query_id]
                query.text = query.text or text
                if (page_offset := _read_page_offset(fields)) is None:
                    unknown_offset_count += 1
                else:
                    query.shown = _hits(fields, page_offset) | query.shown
            continue
        if not (is_click := bool(_CLICK.fullmatch(action))) and not _IMPRESSION.fullmatch(action):
            ignored[action] += 1
            continue
        document = _nested(fields, "event_attributes.object.object_id")
        ordinal = id_key(_nested(fields, "event_attributes.position.ordinal"))
        if not (query_id and document and (is_click or (ordinal.isdecimal() and len(ordinal) < 10))):
            incomplete += 1
            continue
        refuse_rounded_id(document, place)
        search = searches[query_id, single_value(fields.get("session_id"))]
        search.text = search.text or text
        if is_click:
            search.clicked.add(document)
        else:
            search.shown.setdefault(document, int(ordinal))
    if ignored:
        names = ", ".join(quoted(name, 40) for name, _ in ignored.most_common(5))
        events = counted(ignored.total(), "event that is", "events that are")
        notes.append(f"Left out: {events} no click or impression, such as {names}.")
    if incomplete:
        notes.append(f"Left out: {counted(incomplete, 'event')} with no query_id, action_name, object_id or ordinal.")
    if unknown_offset_count:
        notes.append(
            f"Left out: the hit lists of {counted(unknown_offset_count, 'logged request')} with an unknown page "
            "offset, because of search_after, invalid JSON or an invalid value of from."
        )
    yield from _rows(_joined(searches, queries), notes)


def _joined(searches: Mapping[tuple[str, str], _Search], queries: Mapping[str, _Search]) -> list[_Search]:
    """A search's impressions say what it showed. With none, its query's hits do, also if nothing was clicked."""
    counts_from_zero = any(0 in search.shown.values() for search in searches.values())
    for (query_id, _), search in searches.items():
        query = queries.get(query_id) or _Search()
        search.text = query.text or search.text
        search.shown = {name: at + counts_from_zero for name, at in search.shown.items()} or query.shown
    with_events = {query_id for query_id, _ in searches}
    return [*searches.values(), *(query for query_id, query in queries.items() if query_id not in with_events)]


def _rows(searches: Sequence[_Search], notes: list[str]) -> Iterator[ClickRow]:
    clicks = sum(len(search.clicked) for search in searches)
    known = [search for search in searches if search.text.strip()]
    placed = sum(len(search.clicked & search.shown.keys()) for search in known)
    if not clicks:
        raise InputError(
            "There is no UBI event with the action_name click, a query_id and an event_attributes.object.object_id. "
            "Give the export of ubi_events."
        )
    # To grade from the few that are left would call the clicked documents ignored.
    if 2 * placed < clicks:
        raise InputError(
            f"Of {clicks:,} clicks, {clicks - placed:,} lack the query's text, or are on no hit that their search is "
            "known to have shown. Add the export of ubi_queries for the same days: from-clicks EVENTS QUERIES. "
            "Its hits must have the ids that the events have as object_id."
        )
    if placed < clicks:
        unplaced = counted(clicks - placed, "click")
        notes.append(f"Left out: {unplaced} with no query text, or on no hit known to have been shown.")
    for search in known:
        yield from ((search.text, name, at, 1, int(name in search.clicked)) for name, at in search.shown.items())


def _hits(fields: Fields, page_offset: int) -> dict[str, int]:
    hits: Any = next(filter(None, map(fields.get, _HIT_FIELDS)), [])
    if isinstance(hits, str) and hits.startswith("["):  # a list in a table's cell
        with suppress(orjson.JSONDecodeError):
            hits = orjson.loads(hits)
    if not isinstance(hits, list) or (len(hits) == 1 and "doc_ids" in fields):
        hits = single_value(hits).split(",")
    return {single_value(hit).strip(): at for at, hit in enumerate(hits, page_offset + 1) if hit}


def _read_page_offset(fields: Fields) -> int | None:
    """Return the top-level `from` of the logged request, or None if the positions of its hits are unknown.

    UBI logs the request as the engine serialises it, and there every range query has a nested `from`.
    """
    request = fields.get("query")
    if not isinstance(request, dict):
        request_text = single_value(request)
        if _PAGINATION_KEY.search(request_text):
            try:
                request = orjson.loads(request_text)
            except orjson.JSONDecodeError:
                return None
        else:  # a flattened export has a column for each key
            request = {key: fields.get(f"query.{key}") for key in ("from", "search_after")}
    if not isinstance(request, dict) or request.get("search_after"):
        return None
    page_offset = id_key(single_value(request.get("from")))
    if page_offset in ("", "-1"):  # -1 is the engine's value for "not set"
        return 0
    return int(page_offset) if page_offset.isdecimal() and len(page_offset) < 10 else None


def _nested(fields: Fields, path: str) -> str:
    """Solr and tables have the dotted path as one name."""
    value: Any = fields
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return single_value(fields.get(path) if value is None else value).strip()
