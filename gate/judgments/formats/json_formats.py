"""Quepid, RRE, `_rank_eval`, the Search Relevance Workbench, BEIR's queries, plain records and maps."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from gate.errors import InputError
from gate.judgments.formats import quepid_book, workbench
from gate.judgments.formats.columns import copied_columns, judgment_columns
from gate.judgments.formats.headers import OF_QUERIES, Named, former_names, position_of, with_our_names
from gate.judgments.formats.source import Source
from gate.model.section import as_written
from gate.repo.structured import entries, parse_structured, to_json
from gate.repo.tables import Row, column_name

Json = dict[str, Any]
Rows = Callable[[Any], Iterable[Json]]  # those of one entry

_RRE_DEFAULT_GAIN = 2
_TEXT_PARAMETERS = ("query", "query_string", "query_text", "q", "keywords", "text")


def _parsed(name: str, text: str) -> Any:
    """None for what is no JSON. JSON Lines become a list."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    lines = [
        (number, line)
        for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
        if line.strip()
    ]
    if (
        len(lines) > 1
        and lines[0][1].rstrip().endswith("}")
        and lines[0][1].lstrip().startswith("{")
        and lines[1][1].lstrip().startswith("{")
    ):
        return [
            parse_structured(line, name, is_json=True, first_line=number, hides_keys=True) for number, line in lines
        ]
    return parse_structured(text, name, is_json=True, hides_keys=True)


def _source(name: str, items: Any, unit: str, rows_of: Rows, **rules: Any) -> Source:
    def rows() -> Iterator[tuple[int, Row]]:
        for number, item in enumerate(items, 1):
            try:
                yield from ((number, {key: _cell(value) for key, value in row.items()}) for row in rows_of(item))
            except KeyError as error:
                raise InputError(f"{name}, {unit} {number}: it lacks the key {error}. Export the file again.") from None
            except TypeError, AttributeError:
                raise InputError(
                    f"{name}, {unit} {number}: a part of it has the wrong shape. Export the file again."
                ) from None

    return Source(name, rows(), unit, **rules)


def _cell(value: Any) -> str:
    written = "" if value is None else value if isinstance(value, bool) else as_written(value)
    return written.strip() if isinstance(written, str) else to_json(written).decode()


def _unwrapped(name: str, document: Any) -> Any:
    """The Workbench's API gives a judgment list or a query set inside a search reply."""
    match document:
        case {"hits": {"hits": [{"_source": {"judgmentRatings": _} | {"querySetQueries": _}}, _, *_] as hits}}:
            raise InputError(f"{name} holds {len(hits)} of the Workbench's lists. Save the reply for one id.")
        case {"hits": {"hits": [{"_source": dict(source)}]}} | {"_source": dict(source)}:
            workbench.check_status(name, source)
            return source
        case {"judgmentRatings": _} | {"querySetQueries": _}:
            workbench.check_status(name, document)
    return document


def judgments(name: str, text: str, named: Named) -> Source | None:
    match document := _unwrapped(name, _parsed(name, text)):
        case None:
            return None
        case {"query_doc_pairs": list(pairs)}:
            pair_rows = partial(_quepid_pair, quepid_book.read_merge_tiers(name, document))
            return _source(name, pairs, "pair", pair_rows, merge_policy=quepid_book.read_merge_policy(name, document))
        case {"judgmentRatings": list(items)}:
            return _read_workbench_judgments(name, items, workbench.has_plain_text_suffixes(document))
        case {"requests": list(requests)}:
            return _source(name, requests, "request", _rank_eval_request)
        case {"topics": list(items)} | {"query_groups": list(items)}:
            return _source(name, items, "topic", _Rre().rows)
        case {"queries": [{"placeholders": _}, *_]}:
            return _source(name, [document], "topic", _Rre().rows)
        case {"queries": list(items)}:
            return _source(name, items, "query", _quepid_query)
        case {"querySetQueries": _} | [{"queryText": _} | {"_id": _, "text": _}, *_]:
            raise InputError(f"{name} has queries and no grades for documents. Name it as the queries file.")
        case dict() if document and all(isinstance(grades, dict) for grades in document.values()):
            if not any(isinstance(grade, dict | list) for grades in document.values() for grade in grades.values()):
                return _source(name, document.items(), "query", _mapped_query, ids_may_be_texts=True)
        case [dict(record), *_] | dict(record) if _is_judgment(name, list(record), named):
            records = document if isinstance(document, list) else [document]
            return _source(name, records, "record", _judgment_records(name, named))
    raise InputError(
        f"{name} is JSON of no known kind. It can be from Quepid, RRE, _rank_eval or the Search Relevance Workbench, "
        "a list of records with query, document_id and grade, or {query: {document_id: grade}}."
    )


def queries(name: str, text: str, named: Named) -> Source | None:
    record_row = _query_records(named)
    match document := _unwrapped(name, _parsed(name, text)):
        case None:
            return None
        case {"querySetQueries": list(items)}:
            return _read_workbench_queries(name, items, record_row)
        case list(items):
            pass
        case _:
            items = [document]
    if any(isinstance(item, dict) and {"queryText", "customFields"} <= item.keys() for item in items):
        return _read_workbench_queries(name, items, record_row)
    is_beir = any(isinstance(item, dict) and "_id" in item for item in items[:1])
    return _source(name, items, "query", record_row, holds_other_splits=is_beir)


def _query_records(named: Named) -> Rows:
    @cache
    def naming(*keys: str) -> tuple[list[str], dict[str, str]]:
        columns = with_our_names(keys, OF_QUERIES, _among(named, keys)) or []
        return columns, former_names(keys, columns)

    def rows(record: Json | str) -> Iterator[Json]:
        row = {"query": record} if isinstance(record, str) else _renamed(record, *naming(*record.keys()))
        row.pop("metadata", None)  # BEIR keeps its evidence there
        yield row | {"query": row["query"]}

    return rows


def _judgment_records(name: str, named: Named) -> Rows:
    @cache
    def naming(*keys: str) -> tuple[list[str], dict[str, str]]:
        columns = judgment_columns(name, list(keys), _among(named, keys)) or list(map(column_name, keys))
        return columns, copied_columns(list(keys), columns, named)

    def rows(record: Json) -> Iterator[Json]:
        row = _renamed(record, *naming(*record.keys()))
        yield row | {"document_id": row["document_id"], "grade": row["grade"]}

    return rows


def _is_judgment(name: str, keys: list[str], named: Named) -> bool:
    return "grade" in (judgment_columns(name, keys, _among(named, keys)) or ())


def _among(named: Named, keys: Sequence[str]) -> Named:
    """A record may leave out a key that others have."""
    return {name: key if key and position_of(key, keys) is not None else None for name, key in named.items()}


def _renamed(record: Json, columns: list[str], copies: dict[str, str]) -> Json:
    row = dict(zip(columns, record.values(), strict=True))
    return row | {copy: row[name] for copy, name in copies.items()}


def _mapped_query(entry: tuple[str, Json]) -> Iterator[Json]:
    query, grades = entry
    return _graded({"query_id": query}, ({"document_id": name, "grade": grade} for name, grade in grades.items()))


def _graded(query: Json, grades: Iterable[Json]) -> Iterator[Json]:
    """A query with no grades is still a query."""
    yield from [query | grade for grade in grades] or [query | {"document_id": "", "grade": ""}]


def _quepid_pair(tiers: Sequence[str], pair: Json) -> Iterator[Json]:
    given = quepid_book.select_judgements(pair.get("judgements") or (), tiers)
    grades = (
        {"document_id": pair["doc_id"], "grade": found.get("rating"), "rater": f"rater {at}"}
        for at, found in enumerate(given)
    )
    return _graded({"query": pair["query_text"], "information_need": pair.get("information_need")}, grades)


def _quepid_query(query: Json) -> Iterator[Json]:
    ratings = query.get("ratings") or {}
    grades: Iterable[Json]
    if isinstance(ratings, dict):
        grades = ({"document_id": document, "grade": grade} for document, grade in ratings.items())
    else:
        grades = (
            {"document_id": found["doc_id"], "grade": found["rating"], "rater": f"rater {at}"}
            for at, found in enumerate(ratings)
        )
    return _graded(
        {"query": query.get("query_text") or query["query"], "information_need": query.get("information_need")}, grades
    )


def _read_workbench_judgments(name: str, items: list[Any], has_plain_text_suffixes: bool) -> Source:
    def parse_entry(entry: Json) -> workbench.WorkbenchQuery:
        return workbench.parse_query(_cell(entry["query"]), has_plain_text_suffix=has_plain_text_suffixes)

    def read_rows(entry: Json) -> Iterator[Json]:
        grades = ({"document_id": rating["docId"], "grade": rating["rating"]} for rating in entry["ratings"])
        return _graded(parse_entry(entry).to_row(ambiguous_texts), grades)

    ambiguous_texts = workbench.find_ambiguous_texts(_parse_valid_entries(items, parse_entry))
    return _source(name, items, "query", read_rows, on_conflict="last")


def _read_workbench_queries(name: str, items: list[Any], read_record: Rows) -> Source:
    def parse_entry(entry: Json) -> workbench.WorkbenchQuery:
        [row] = read_record(entry)
        custom_fields = {**(row["customfields"] or {})} if "customfields" in row else None
        return workbench.parse_query(_cell(row["query"]), custom_fields)

    def read_rows(entry: Json) -> Iterator[Json]:
        [row] = read_record(entry)
        row.pop("customfields", None)
        # An id that the entry has takes precedence over a generated one.
        yield row | parse_entry(entry).to_row(set() if "query_id" in row else ambiguous_texts)

    ambiguous_texts = workbench.find_ambiguous_texts(_parse_valid_entries(items, parse_entry))
    return _source(name, items, "query", read_rows)


def _parse_valid_entries[T](items: list[Any], parse_entry: Callable[[Json], T]) -> Iterator[T]:
    """Skip malformed entries, which `_source` reports with their location."""
    for entry in items:
        with suppress(KeyError, TypeError, AttributeError):
            yield parse_entry(entry)


def _text_among(values: Json) -> str | None:
    """The name of the parameter that holds the query's text."""
    texts = [name for name, value in values.items() if isinstance(value, str)]
    return next(filter(values.__contains__, _TEXT_PARAMETERS), texts[0] if len(texts) == 1 else None)


def _rank_eval_request(request: Json) -> Iterator[Json]:
    params = {column_name(name): value for name, value in (request.get("params") or {}).items()}
    text = params.pop(name) if (name := _text_among(params)) else _text_in(request.get("request"))
    grades = ({"document_id": found["_id"], "grade": found["rating"]} for found in request.get("ratings") or ())
    return _graded(params | {"query_id": request["id"], "query": text}, grades)


def _text_in(body: Any) -> str:
    """Empty unless every full-text clause searches for the same text."""
    texts = set()
    for key, value in entries(body):
        if key == "query" and isinstance(value, str):
            texts.add(value)
        elif key.startswith("match") and isinstance(value, dict):
            texts.update(text for text in value.values() if isinstance(text, str))
    return texts.pop() if len(texts) == 1 else ""


class _Rre:
    """Documents may be listed at any level, and hold for each query below it."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def rows(self, node: Json, inherited: Json | None = None, labels: Json | None = None) -> Iterator[Json]:
        documents, labels = node.get("relevant_documents") or inherited or {}, dict(labels or {})
        if "placeholders" in node:
            yield from _graded(labels | self._query(node["placeholders"]), self._grades(documents))
            return
        if label := node.get("name") or node.get("description"):
            labels["group" if "name" in node else "topic"] = label
        for child in node.get("query_groups") or node["queries"]:
            yield from self.rows(child, documents, labels)

    def _query(self, placeholders: Json) -> Json:
        values = {column_name(name.lstrip("$")): value for name, value in placeholders.items()}
        text = _cell(values.pop(_text_among(values) or "query"))
        # One text can recur with other filters, or in another group.
        self._seen[text] += 1
        return values | {"query": text} | ({"query_id": f"{text} #{self._seen[text]}"} if self._seen[text] > 1 else {})

    def _grades(self, documents: Json) -> Iterator[Json]:
        for key, value in documents.items():
            if isinstance(value, list):
                yield from ({"document_id": document, "grade": key} for document in value)
            else:
                yield {"document_id": key, "grade": value.get("gain", value.get("rating", _RRE_DEFAULT_GAIN))}
