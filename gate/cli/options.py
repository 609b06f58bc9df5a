"""Options that several commands take."""

import sys
from collections.abc import Collection
from pathlib import Path

import click
from click.core import ParameterSource

from gate.model.engine_kinds import RUNTIME_NAMES
from gate.report.locations import DEFAULT_FOLDER
from gate.system.folders import default_cache_folder
from gate.system.progress import Progress, TerminalProgress

config_option = click.option(
    "--config", type=Path, metavar="FILE", default="rankgate.yml", show_default=True, help="The config."
)
base_option = click.option("--base", metavar="REF", help="The branch to merge into.  [default: the default branch]")
engine_url_option = click.option(
    "--engine-url", metavar="URL", help="Use your own node or cluster. Credentials come from the environment."
)
runtime_option = click.option(
    "--runtime",
    type=click.Choice(RUNTIME_NAMES),
    help="Where the engine runs.  [default: local, if it is packaged]",
)
out_option = click.option(
    "--out",
    type=Path,
    metavar="DIR",
    default=str(DEFAULT_FOLDER),
    show_default=True,
    help="Where the report goes.",
)


cache_option = click.option(
    "--cache-dir",
    type=Path,
    metavar="DIR",
    default=default_cache_folder,
    help="Keeps rankings and indexes between runs.  [default: ~/.cache/rankgate/cache]",
)


def refuse_options(names: Collection[str], reason: str) -> None:
    """For options that would have no effect. One that comes from the environment is no mistake."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) == ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} {reason}.")


def progress() -> Progress:
    return TerminalProgress() if sys.stderr.isatty() else Progress()
