"""Commands that write a queries file."""

from collections import Counter
from pathlib import Path

import click

from gate.cli.csv_output import print_csv
from gate.errors import InputError
from gate.model.words import counted
from gate.safe_text import for_log


@click.group()
def queries() -> None:
    """Make a queries file from a query log."""


@queries.command()
@click.argument("file", type=Path)
@click.option("--size", type=click.IntRange(1, 1_000_000), default=300, show_default=True, help="How many queries.")
@click.option("--seed", type=int, default=0, show_default=True, help="Another seed draws another sample.")
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    help="Leave out queries seen fewer times.  [default: 3, or 1 if none repeats]",
)
@click.option("--query-column", metavar="NAME", help="The column or JSON field that holds the text.")
@click.option("--count-column", metavar="NAME", help='The one that says how often it was searched, or "none".')
def from_log(
    file: Path, size: int, seed: int, min_count: int | None, query_column: str | None, count_column: str | None
) -> None:
    """Print a sample of FILE as query_id,query,segment,weight.

    FILE is a list with one search on each line, a table with or without counts, or UBI queries.
    """
    from gate.judgments.log_counts import tallied
    from gate.judgments.log_sample import SEGMENTS, sample
    from gate.judgments.query_log import Columns, open_log
    from gate.repo.files import loose_file

    with open_log(loose_file(file), Columns(query_column, count_column)) as log, tallied(log.batches) as counts:
        drawn = sample(counts, size, seed, min_count)
    searches = counted(counts.searches, "search", "searches")
    notes = [
        f"Read {file} as {log.kind}: {searches} for {counted(counts.distinct, 'query', 'different queries')}.",
        f"Left out: {counted(counts.blank, 'search', 'searches')} with no text.",
        f"Left out: {counted(drawn.rare, 'query', 'queries')} seen under {drawn.min_count} times.",
        f"Left out: {counted(drawn.private, 'query that looks', 'queries that look')} "
        "like an e-mail address, phone or card number.",
    ]
    notes = [note for note, count in zip(notes, (1, counts.blank, drawn.rare, drawn.private), strict=True) if count]
    if drawn.queries and drawn.min_count == 1 and min_count is None:
        notes.append("No query repeats, so queries seen only once are kept.")
    click.echo(for_log("\n".join(notes)), err=True)
    if not drawn.queries:
        fix = "Use a longer log or, if any of its queries may be committed, add --min-count 1."
        raise InputError(f"{file} has no query to sample. {fix if drawn.rare else 'Is it the right file?'}")
    rows = ((query.id, query.text, query.segment, f"{query.weight:.2f}".removesuffix(".00")) for query in drawn.queries)
    print_csv(("query_id", "query", "segment", "weight"), rows)
    sizes = Counter(query.segment for query in drawn.queries)
    shares = ", ".join(f"{sizes[name]:,} {name}" for name in SEGMENTS if sizes[name])
    click.echo(
        f"Sampled {len(drawn.queries):,}: {shares or 'all were seen equally often, so there are no segments'}. "
        "Read them before you commit them: no filter knows a name or a street address.",
        err=True,
    )
