"""Commands that write judgments."""

from pathlib import Path

import click

from gate.cli.csv_output import print_csv
from gate.errors import InputError
from gate.safe_text import for_log, quoted

_HEADER = ("query_id", "query", "document_id", "grade")


@click.group()
def judgments() -> None:
    """Convert judgments, or make them from clicks."""


@judgments.command()
@click.argument("file", type=Path)
@click.option("--queries", type=Path, metavar="FILE", help="The queries' texts, for a format that has only ids.")
@click.option("--grades", metavar="LABEL=N,...", default="", help="Numbers for text labels: Exact=2,Partial=1.")
@click.option("--all-columns", is_flag=True, help="Add each query's other columns, such as its segment.")
def convert(file: Path, queries: Path | None, grades: str, all_columns: bool) -> None:
    """Convert another tool's judgments to CSV.

    It prints FILE, in any known format, as query_id,query,document_id,grade.
    """
    from gate.judgments.exam import read_loose_queries

    found = read_loose_queries(file, queries, _labels(grades))
    marks = ({"critical": _mark(query.critical), "holdout": _mark(query.holdout)} for query in found)
    others = [
        {**query.notes, **query.variables, "segment": "|".join(query.segments), **mark}
        for query, mark in zip(found, marks, strict=True)
    ]
    # A holdout that lost its mark would be named in every report.
    kept = {name for cells in others for name, cell in cells.items() if cell and (all_columns or name == "holdout")}
    columns = sorted(kept - set(_HEADER))
    rows = (
        [query.id, query.text, document, _number(grade), *(cells.get(name, "") for name in columns)]
        for query, cells in zip(found, others, strict=True)
        for document, grade in query.grades.items()
    )
    print_csv([*_HEADER, *columns], rows)
    if not all(query.text for query in found):
        click.echo("Some queries have only an id, so their text is blank. Give the texts with --queries.", err=True)


@judgments.command()
@click.argument("files", type=Path, nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--min-looks",
    type=click.FloatRange(min=1),
    default=20,
    show_default=True,
    metavar="N",
    help="Grade a document only if it has this many impressions, after discounting for position.",
)
def from_clicks(files: tuple[Path, ...], min_looks: float) -> None:
    """Print grades from 0 to 3 for a click log.

    FILE has the columns query,document_id,position,impressions,clicks.
    It also reads UBI events. Add the UBI queries as a second file if the events lack the text or the impressions.
    """
    from gate.judgments.clicks import grades_from, read_log
    from gate.repo.files import loose_file

    notes: list[str] = []
    try:
        graded = list(grades_from(read_log(list(map(loose_file, files)), notes), min_looks))
    finally:
        for note in notes:
            click.echo(for_log(note), err=True)
    if not graded:
        click.echo("No document has enough clicks for a grade. Use a longer log.", err=True)
    print_csv(_HEADER, ([query, query, document, str(grade)] for query, document, grade in graded))


def _labels(written: str) -> dict[str, float]:
    try:
        return {
            label.strip(): float(grade) for label, grade in (pair.split("=") for pair in written.split(",") if pair)
        }
    except ValueError:
        raise InputError(f"--grades is {quoted(written)}. Write it like Exact=2,Partial=1,Irrelevant=0.") from None


def _mark(is_set: bool) -> str:
    return "true" if is_set else ""


def _number(grade: float) -> str:
    return repr(grade).removesuffix(".0")
