"""The judgments files and the queries file, joined into queries."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gate.config.rankgate_yml import JudgmentsConfig
from gate.errors import InputError
from gate.judgments.formats import judgments_in, queries_in
from gate.judgments.formats.headers import marks_among, resembles
from gate.judgments.formats.source import Source
from gate.judgments.grades import grade_of
from gate.judgments.log_counts import logged_query_id
from gate.judgments.weight_usage import WeightUsage
from gate.judgments.weights import WEIGHT_COLUMN, WeightCell, parse_weights
from gate.model.joining import DIFFERENCES, id_key, text_key
from gate.model.query import Query
from gate.repo.files import File
from gate.repo.tables import Row, column_name, refuse_rounded_id
from gate.safe_text import quoted

MAX_QUERIES, MAX_JUDGMENTS = 1_000_000, 20_000_000
_FLAGS = dict.fromkeys(["true", "yes", "y", "x", "1", "1.0"], True) | dict.fromkeys(
    ["false", "no", "n", "0", "0.0", ""], False
)
_OWN_COLUMNS = frozenset({"", "query_id", "query", "document_id", "grade", "critical", "holdout"})
_LOCALES = ("locale", "product_locale")  # the second is ESCI's
_PLAIN_ROW = frozenset({"query_id", "document_id", "grade"})
_ID_LIKE = re.compile(r"\S*\d\S*")
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)+")


@dataclass
class _Draft:
    """A query, while the rows that speak of it are read."""

    id: str
    place: str
    text: str = ""
    grades: dict[str, float] = field(default_factory=dict)
    segments: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    variables: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str | None] = field(default_factory=dict)  # None where its rows disagree
    weight: float | None = None

    def finished(self) -> Query:
        notes = {name: cell for name, cell in self.notes.items() if cell}
        critical, holdout, segments = "critical" in self.flags, "holdout" in self.flags, tuple(sorted(self.segments))
        text = self.text or self.id
        return Query(self.id, text, self.grades, segments, critical, holdout, self.variables, notes, weight=self.weight)


class QuerySet:
    """Read the queries file, if there is one, before the judgments."""

    def __init__(self, segment_columns: Sequence[str]) -> None:
        self.columns: set[str] = set()
        self.doubts: dict[str, None] = {}  # sentences on columns that look like a mark and were not read as one
        self._segment_columns = segment_columns
        self._drafts: dict[str, _Draft] = {}
        self._ids_by_key: dict[str, list[str]] = {}
        self._ids_by_text: dict[str, list[str]] = {}  # by the text's key
        self._named: Mapping[str, str | None] = {}  # the config's `columns` for the file that is being read
        self._marks: dict[tuple[str, ...], dict[str, list[str]]] = {}  # by a row's columns, in that file
        self._listed: Source | None = None
        self._pseudonyms: dict[str, str] = {}
        self._spellings: dict[tuple[str, str], str] = {}  # the first of each segment, by column

    def queries(self, *, need_text: bool) -> tuple[Query, ...]:
        drafts = self._drafts.values()
        if nameless := [draft for draft in drafts if not draft.text]:
            self._refuse_nameless(nameless, need_text=need_text)
        keep_all = not (self._listed and self._listed.holds_other_splits and any(draft.grades for draft in drafts))
        return tuple(draft.finished() for draft in drafts if keep_all or draft.grades)

    @property
    def ids_without_text(self) -> set[str]:
        return {draft.id for draft in self._drafts.values() if not draft.text}

    def _refuse_nameless(self, nameless: list[_Draft], *, need_text: bool) -> None:
        problem = f"{nameless[0].place}: query {_named(nameless[0].id, nameless[0])} has no text."
        if self._listed and (unjudged := sum(not draft.grades for draft in self._drafts.values() if draft.text)):
            raise InputError(
                f"{problem} {self._listed.name} lacks {len(nameless):,} of the judged ids, and has {unjudged:,} that "
                "no judgment has. If the two files number their queries differently, renumber one."
            )
        if need_text:
            raise InputError(f"{problem} Give it one in a query column, or in the file that the key `queries` names.")

    def read_queries(
        self,
        file: File,
        named: Mapping[Any, str | None] | None = None,
        weight_usage: WeightUsage = WeightUsage.TRAFFIC,
    ) -> None:
        """Two spellings that the file lists are two queries: an engine may treat them differently."""
        named = dict(named or {})
        is_weight_configured = WEIGHT_COLUMN in named
        weight_header = named.pop(WEIGHT_COLUMN, WEIGHT_COLUMN)
        weight_column = column_name(weight_header) if weight_header else None
        source = self._listed = queries_in(file, named)
        self._named, self._marks = named, {}
        weight_cells: list[WeightCell] = []
        for number, row in source.rows:
            self.columns.update(row)
            row = self._without_addresses(row)
            identifier = row.get("query_id", row["query"])
            variables = {name: cell for name, cell in row.items() if name not in ("", "query", "critical", "holdout")}
            if identifier in self._drafts and self._drafts[identifier].variables != variables:
                raise source.error(number, "this query is listed twice. Give each row its own query_id.")
            self._note(identifier, row, source, number).variables = variables
            if weight_column:
                weight_cells.append(WeightCell(number, identifier, row.get(weight_column, "")))
        self._refuse_unread(source, self.columns)
        if weight_header and is_weight_configured:
            if weight_column not in self.columns:
                raise InputError(
                    f"{source.name} has no column {quoted(weight_header)}. Correct `columns` in the config."
                )
            for query_id, weight in parse_weights(weight_cells, source).items():
                self._drafts[query_id].weight = weight
                if weight_column == WEIGHT_COLUMN:  # so that it cannot override a parameter of that name
                    del self._drafts[query_id].variables[WEIGHT_COLUMN]
        elif weight_column in self.columns:
            for query_id, weight in self._parse_unconfigured_weights(weight_cells, source, weight_usage).items():
                self._drafts[query_id].weight = weight

    def _parse_unconfigured_weights(
        self, cells: Sequence[WeightCell], source: Source, usage: WeightUsage
    ) -> dict[str, float]:
        """Return the weights in a column `weight` that `columns` does not mention, unless it is a template variable."""
        fix = 'Give the file "columns: {weight: weight}" in the config if it is traffic, or "columns: {weight: null}".'
        if usage is WeightUsage.PARAMETER and all(
            cell.text and cell.query_id == logged_query_id(self._drafts[cell.query_id].text) for cell in cells
        ):
            raise InputError(
                f'{source.name}: the column "weight" from the query log would override the query parameter "weight". '
                f"{fix}"
            )
        reason = "the query template reads it"
        if usage in (WeightUsage.TRAFFIC, WeightUsage.UNKNOWN):
            try:
                return parse_weights(cells, source)
            except InputError as error:
                if usage is WeightUsage.TRAFFIC:
                    raise
                reason = f"it is invalid as traffic ({str(error).partition('. ')[0]})"
        self.doubts.setdefault(f'In {quoted(source.name)}, the column "weight" is only a variable: {reason}. {fix}')
        return {}

    def read_judgments(self, file: File, config: JudgmentsConfig) -> None:
        source, numbers = judgments_in(file, config.columns), dict[str, float]()
        self._named, self._marks = {str(name): column for name, column in config.columns.items()}, {}
        rows = self._with_texts(source) if source.ids_may_be_texts else source.rows
        by_rater: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for count, (number, row) in enumerate(rows, 1):
            if count > MAX_JUDGMENTS:
                raise source.error(number, f"the file is over the limit of {MAX_JUDGMENTS:,} judgments.")
            draft = self._drafts.get(row["query_id"]) if row.keys() == _PLAIN_ROW else None
            draft = draft or self._note_judged(row, source, number)
            document, written = row["document_id"], row["grade"]
            if not written:
                continue
            if not document:
                raise source.error(number, "there is a grade and no document id. Add the id, or remove the row.")
            if "+" in document:
                refuse_rounded_id(document, source.place(number))
            if (grade := numbers.get(written)) is None:
                try:
                    grade = numbers[written] = grade_of(written, config)
                except ValueError as error:
                    raise source.error(number, str(error)) from None
            grades, key = (by_rater[draft.id, document], row["rater"]) if "rater" in row else (draft.grades, document)
            if grades.setdefault(key, grade) != grade:
                if source.on_conflict == "error":
                    shown = "this document" if "holdout" in row else f"document {_named(document, draft)}"
                    raise source.error(
                        number,
                        f"{shown} has the grade {grade:g} here, "
                        f"and {grades[key]:g} for the same query further up. Keep one.",
                    )
                grades[key] = grade if source.on_conflict == "last" else grades[key]
        for (identifier, document), given in by_rater.items():
            grade = source.merge_policy.merge_grades(given.values())
            if self._drafts[identifier].grades.setdefault(document, grade) != grade:
                raise InputError(
                    f"{file.name}: another file gives document {_named(document, self._drafts[identifier])} "
                    "another grade. Keep one."
                )
        if not numbers:
            raise InputError(f"{file.name} holds no judgments. Add rows with a query, a document id and a grade.")
        self._refuse_unread(source, self.columns)

    def _refuse_unread(self, source: Source, columns: set[str]) -> None:
        """JSON has no header in which a misspelt name would be missed."""
        for name, column in self._named.items():
            if column and name not in columns:
                raise InputError(f"{source.name} has no column {quoted(column)}. Correct `columns` in the config.")

    def _with_texts(self, source: Source) -> Iterator[tuple[int, Row]]:
        """A name is a query's text unless a query has it as its id, or all of the file's look like q1 or 42."""
        rows = list(source.rows)
        names = {row["query_id"] for _, row in rows}
        unknown = {name for name in names if id_key(name) not in self._ids_by_key}
        are_ids = unknown != names or all(map(_ID_LIKE.fullmatch, names))
        # Where the queries file has no ids, its texts stand in for them.
        are_ids = are_ids and not any(self._ids_by_text.get(text_key(name)) for name in names)
        for number, row in rows:
            name = row["query_id"]
            is_text = name in unknown and not are_ids
            yield number, {"query": name, "document_id": row["document_id"], "grade": row["grade"]} if is_text else row

    def _note_judged(self, row: Row, source: Source, number: int) -> _Draft:
        self.columns.update(row)
        row = self._without_addresses(row)
        identifier = row["query_id"] if "query_id" in row else self._id_of(row, source, number)
        # Grades that name a query by its text, as those from clicks do, join a query that was sampled from a log.
        if identifier not in self._drafts and identifier == row.get("query"):
            identifier = logged if (logged := logged_query_id(identifier)) in self._drafts else identifier
        if identifier not in self._drafts:
            identifier = self._known_spelling(identifier, row.get("query", ""), source, number)
        draft = self._note(identifier, row, source, number)
        for name in row.keys() - _OWN_COLUMNS:
            if row[name] and (noted := draft.notes.setdefault(name, row[name])) != row[name]:
                draft.notes[name] = noted if noted and name in _LOCALES and noted.lower() == row[name].lower() else None
        return draft

    def _known_spelling(self, identifier: str, text: str, source: Source, number: int) -> str:
        """The ids 1 and 1.0 are one query, unless their texts differ."""
        ids = [
            name
            for name in self._ids_by_key.get(id_key(identifier), ())
            if not text or text_key(self._drafts[name].text) in ("", text_key(text))
        ]
        if len(ids) > 1:
            raise source.error(number, f"several queries have this id, apart from {DIFFERENCES}. Write it as one does.")
        return ids[0] if ids else identifier

    def _id_of(self, row: Row, source: Source, number: int) -> str:
        text, locale = row.get("query", ""), _locale_in(row)
        ids = self._ids_by_text.get(text_key(text), [text])
        if locale:  # one text in two locales is two queries
            drafts = [self._drafts.get(name) for name in ids]
            ids = [
                name
                for name, draft in zip(ids, drafts, strict=True)
                if not draft or _locale_of(draft).lower() in ("", locale.lower())
            ]
        if len(ids) > 1:
            ids = [name for name in ids if self._drafts[name].text == text] or ids
        if len(ids) > 1:
            raise source.error(number, "several queries in the other files have this text. Add a query_id column.")
        return ids[0] if ids else f"{text} ({self._spelling('locale', locale)})"

    def _spelling(self, column: str, value: str) -> str:
        return self._spellings.setdefault((column, id_key(value).casefold().removesuffix(".")), value)

    def _without_addresses(self, row: Row) -> Row:
        """Any column can be a segment, and a rater's address must reach no output."""

        def pseudonym(address: re.Match[str]) -> str:
            return self._pseudonyms.setdefault(address[0].lower(), f"rater {len(self._pseudonyms) + 1}")

        hidden = {
            name: _ADDRESS.sub(pseudonym, cell)
            for name, cell in row.items()
            if "@" in cell and name not in _OWN_COLUMNS
        }
        return {**row, **hidden} if hidden else row

    def _note(self, identifier: str, row: Row, source: Source, number: int) -> _Draft:
        if not identifier:
            raise source.error(number, "the row names no query. Fill in the cell, or remove the row.")
        if (draft := self._drafts.get(identifier)) is None:
            if len(self._drafts) == MAX_QUERIES:
                raise source.error(number, f"the file is over the limit of {MAX_QUERIES:,} queries.")
            draft = self._drafts[identifier] = _Draft(identifier, source.place(number))
            self._ids_by_key.setdefault(id_key(identifier), []).append(identifier)
        if (text := row.get("query")) and text != draft.text:
            if not draft.text:
                draft.text, ids = text, self._ids_by_text.setdefault(text_key(text), [])
                # Not one that `_id_of` made up for another locale.
                if not ids or "query_id" in row or identifier == text:
                    ids.append(identifier)
            elif text_key(draft.text) != text_key(text) and not (
                identifier == logged_query_id(text) == logged_query_id(draft.text)  # a later log's spelling
            ):
                # It is not named, since this row or a later one may make it a holdout.
                raise source.error(number, f"this query has another text in {draft.place}. Use one text for each id.")
        marks = self._marks.get(tuple(row)) or self._find_marks(tuple(row), source)
        for column in marks["segment"]:
            if cell := row.get(column):
                for segment in filter(None, map(str.strip, cell.split("|"))):
                    draft.segments.add(self._spelling(column, segment))
        for flag in ("critical", "holdout"):
            for column in marks[flag]:
                if (cell := row.get(column)) and self._is_set(flag, column, cell, source, number):
                    draft.flags.add(flag)
        return draft

    def _find_marks(self, columns: tuple[str, ...], source: Source) -> dict[str, list[str]]:
        marks = self._marks[columns] = marks_among(columns, self._named)
        others = [name for name in self._segment_columns if name != "segment"]
        marks["segment"] = others + marks["segment"] if "segment" in self._segment_columns else others
        for flag in ("critical", "holdout"):
            for column in () if marks[flag] else columns:
                if resembles(column, flag):
                    self._doubt(flag, column, source, "is only a variable")
        return marks

    def _is_set(self, flag: str, column: str, cell: str, source: Source, number: int) -> bool:
        if cell.lower() in _FLAGS:
            return _FLAGS[cell.lower()]
        if column != flag == "critical":
            self._doubt(flag, column, source, "has values other than true and false, which mark no query")
            return False
        # The cell is not shown: after a stray comma it holds a part of the text, perhaps a holdout's.
        way_out = "" if column == flag else f" If it marks no holdouts, give the file `columns: {{{flag}: null}}`."
        raise source.error(number, f"write true or false in the column {column}, or leave it blank.{way_out}")

    def _doubt(self, flag: str, column: str, source: Source, problem: str) -> None:
        self.doubts.setdefault(
            f"In {quoted(source.name)}, the column {quoted(column)} {problem}. To mark {flag} queries, write true "
            f'in a column "{flag}". Otherwise give the file "columns: {{{flag}: null}}" in the config.'
        )


def _locale_in(cells: Mapping[str, str | None]) -> str:
    return cells.get(_LOCALES[0]) or cells.get(_LOCALES[1]) or ""


def _locale_of(draft: _Draft) -> str:
    return _locale_in(draft.variables) or _locale_in(draft.notes)


def _named(identifier: str, draft: _Draft) -> str:
    return "(of a holdout)" if "holdout" in draft.flags else quoted(identifier)
