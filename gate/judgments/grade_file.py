"""The files that `rankgate judge` adds rows to."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gate.config.rankgate_yml import JudgmentsConfig
from gate.errors import InputError
from gate.judgments.grades import grade_of
from gate.judgments.merging import MergePolicy
from gate.model.joining import id_key, text_key
from gate.model.query import Query
from gate.repo.files import File, UnwrittenFile
from gate.repo.tables import column_name, find_table, looks_like_total, refuse_rounded_id
from gate.safe_text import one_line

COLUMNS = ("query_id", "query", "document_id", "grade", "assessor", "date")
HEADER = ",".join(COLUMNS).encode()
_NEEDED = COLUMNS[:4]

SavedGrades = Mapping[tuple[str, str], Mapping[str, float]]  # by a query's `_key`, and then by document


def read_grade_file(file: File) -> SavedGrades:
    """An assessor's last row for a pair counts, and one with a blank grade takes the grade back."""

    def naming(written: list[str]) -> list[str] | None:
        return columns if set(_NEEDED) <= set(columns := list(map(column_name, written))) else None

    whole = without_cut_off_row(file.read())
    file = UnwrittenFile(file.name, len(whole), whole)
    if not file.size:
        return {}
    if (table := find_table(file, naming)) is None:
        raise InputError(f"{file.name} needs a first line with the columns {','.join(COLUMNS)}.")
    given: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    numbers = JudgmentsConfig(path=file.name)
    for line, row in table.rows(_NEEDED):
        if not (row["query_id"] and row["query"] and row["document_id"]):
            if looks_like_total(row):
                continue
            raise InputError(f"{file.name}, line {line}: a row needs a query_id, a query and a document_id.")
        refuse_rounded_id(row["document_id"], f"{file.name}, line {line}")
        by_assessor, assessor = given[*_key(row["query_id"], row["query"]), row["document_id"]], row.get("assessor", "")
        by_assessor.pop(assessor, None)
        try:
            if row["grade"]:
                by_assessor[assessor] = grade_of(row["grade"], numbers)
        except ValueError as error:
            raise InputError(f"{file.name}, line {line}: {str(error).splitlines()[0]}") from None
    grades: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for (query_id, text, document), by_assessor in given.items():
        if by_assessor:
            grades[query_id, text][document] = MergePolicy().merge_grades(by_assessor.values())
    return grades


def without_cut_off_row(content: bytes) -> bytes:
    """A crash can leave half a row, whose grade was never confirmed. A whole row that lacks its line end stays."""
    if HEADER.startswith(content):
        return b""
    rows, _, last = content.rpartition(b"\n")
    if not (rows and last and content.startswith(HEADER)):
        return content
    try:
        cells = next(csv.reader([last.decode()], strict=True))
    except UnicodeDecodeError, csv.Error:
        cells = []
    return content if any(cells[len(_NEEDED) - 1 :]) else rows + b"\n"


def _key(query_id: str, text: str) -> tuple[str, str]:
    """The file has each on one line."""
    return id_key(one_line(query_id)), text_key(one_line(text))


def with_saved_grades(query: Query, by_people: SavedGrades, by_model: SavedGrades) -> Query:
    """The query's own judgments come first, and a model's last. A grade for another wording of it does not count."""
    key = _key(query.id, query.text)
    if key not in by_people and key not in by_model:
        return query
    people, model = {**by_people.get(key, {}), **query.grades}, by_model.get(key, {})
    return replace(query, grades={**model, **people}, model_labelled=frozenset(model.keys() - people.keys()))


def count_unused(queries: Iterable[Query], *files: SavedGrades) -> int:
    if not any(files):
        return 0
    asked = {_key(query.id, query.text) for query in queries}
    return sum(len(grades) for saved in files for key, grades in saved.items() if key not in asked)
