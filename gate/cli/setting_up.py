"""Commands for setting a repository up."""

import json
from pathlib import Path
from typing import Any

import click

from gate.cli.options import config_option, progress, refuse_options
from gate.safe_text import for_log

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--from", "url", metavar="URL", help="Copy the config and a corpus from this live engine, read-only.")
@click.option(
    "--index",
    multiple=True,
    metavar="PATH|NAME",
    help="The index config or configset. With --from, the index, alias, core or collection there.",
)
@click.option("--query", type=_FILE, help="The search request, with {{ query }} for the text.")
@click.option("--corpus", type=_FILE, multiple=True, help="The documents. Repeat it for several files.")
@click.option("--queries", type=_FILE, help="The queries.")
@click.option("--judgments", type=_FILE, help="The judgments, if you have any.")
@click.option("--engine", metavar="KIND:VERSION", help="The engine that production runs, such as solr:9.10.1.")
@click.option(
    "--sample",
    type=click.IntRange(min=0),
    default=10_000,
    show_default=True,
    metavar="N",
    help="With --from, how many random documents to copy beside the judged ones and the top hits.",
)
def init(**given: Any) -> None:
    """Write rankgate.yml and the workflow, and check them. Nothing is overwritten.

    Files that no option names are looked for under this folder, and recognised by their content.
    """
    from gate.cli.onboarding.init import Options, initialise

    options = Options(**given)
    if options.url and len(options.index) != 1:
        raise click.UsageError("Give --from and one --index together.")
    if not options.url:
        refuse_options(["sample"], "works only with --from")
    if options.url and options.corpus:
        raise click.UsageError("--from takes the corpus from the engine. Drop --corpus.")
    click.echo(for_log("\n".join(initialise(options, progress())).strip()))


@click.command()
@config_option
def check(config: Path) -> None:
    """Validate the config and the files that it names. No engine starts."""
    from gate.cli.onboarding.check import check_config

    click.echo(for_log("\n".join(check_config(config))))


@click.command()
def schema() -> None:
    """Print the JSON Schema of rankgate.yml, for editors."""
    import gate.engines  # noqa: F401 - it registers the kinds that the schema lists
    from gate.config.json_schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))
