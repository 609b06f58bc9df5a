"""Commands that measure."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gate.cli.options import (
    base_option,
    cache_option,
    config_option,
    engine_url_option,
    out_option,
    progress,
    runtime_option,
)
from gate.report.locations import USUAL, Locations
from gate.safe_text import for_log
from gate.system.process import COULD_NOT_MEASURE

if TYPE_CHECKING:
    from gate.model.result import Result

_DEFAULT_CONFIG = Path("rankgate.yml")
_COLOURS = {"pass": "green", "fail": "red", "error": "yellow"}


@click.command()
@config_option
@base_option
@runtime_option
@engine_url_option
@out_option
@cache_option
@click.option("--baseline-run", type=Path, metavar="FILE", help="Compare with a saved run, such as the last release's.")
@click.option("--force", is_flag=True, help="Measure even if search did not change.")
def run(
    config: Path,
    base: str | None,
    runtime: str | None,
    engine_url: str | None,
    out: Path,
    cache_dir: Path,
    baseline_run: Path | None,
    force: bool,
) -> int:
    """Gate the working tree against its merge base."""
    from gate.pipeline import Cache, run_job
    from gate.repo.git import Repository
    from gate.runtimes import choose_runtime, identify_engines

    def measure() -> Result:
        repository, engines = Repository.around(config), choose_runtime(runtime, engine_url=engine_url)
        base_commit, saved = repository.merge_base(base), baseline_run and baseline_run.absolute()
        cache = Cache(cache_dir, identify_engines(runtime, engine_url=engine_url))
        return run_job(
            repository,
            config.absolute(),
            base_commit,
            engines,
            progress(),
            force=force,
            baseline_run=saved,
            cache=cache,
            is_ci=_is_ci(),
        )

    return _measure_and_report(measure, out, config, baseline_run)


@click.command()
@click.argument("baseline", type=Path)
@click.argument("candidate", type=Path)
@click.option(
    "--config",
    type=Path,
    metavar="FILE",
    help="For the judgments, metrics and policy.  [default: rankgate.yml, if it exists]",
)
@click.option("--judgments", type=Path, metavar="FILE", help="In place of the config's.")
@click.option("--queries", type=Path, metavar="FILE", help="In place of the config's.")
@out_option
def compare(
    baseline: Path, candidate: Path, config: Path | None, judgments: Path | None, queries: Path | None, out: Path
) -> int:
    """Apply the policy to two TREC run files, with no engine."""
    from gate.pipeline import compare_runs

    found = config or (_DEFAULT_CONFIG if _DEFAULT_CONFIG.exists() else None)
    return _measure_and_report(
        lambda: compare_runs(baseline, candidate, found, judgments, queries),
        out,
        found,
        baseline,
        candidate,
        judgments=judgments,
    )


@click.command()
@click.argument("query")
@click.argument("document", required=False)
@click.option("--trees", is_flag=True, help="Add the engine's own score trees.")
@config_option
@base_option
@runtime_option
@engine_url_option
def explain(
    query: str,
    document: str | None,
    trees: bool,
    config: Path,
    base: str | None,
    runtime: str | None,
    engine_url: str | None,
) -> int:
    """Say why a document fell for QUERY, an id or any text."""
    from gate.explain.inspection import inspect
    from gate.repo.git import Repository
    from gate.runtimes import choose_runtime
    from gate.searcher.searcher import Searcher
    from gate.sides.reading import read_change

    repository = Repository.around(config)
    change = read_change(repository, config.absolute(), repository.merge_base(base))
    with Searcher(choose_runtime(runtime, engine_url=engine_url), progress()) as searcher:
        click.echo(inspect(change, searcher, query, document, trees=trees))
    return 0


@click.command()
@config_option
@base_option
@runtime_option
@engine_url_option
@cache_option
def watch(config: Path, base: str | None, runtime: str | None, engine_url: str | None, cache_dir: Path) -> None:
    """Gate the working tree on each save. The engine stays running."""
    from gate.cli.watch import results_on_save
    from gate.pipeline import Cache, open_searcher
    from gate.repo.git import Repository
    from gate.report.terminal import render_movement
    from gate.runtimes import choose_runtime, identify_engines
    from gate.sides.reading import read_change

    repository, cache = Repository.around(config), Cache(cache_dir, identify_engines(runtime, engine_url=engine_url))
    base_commit, engines = repository.merge_base(base), choose_runtime(runtime, engine_url=engine_url)
    results = results_on_save(
        lambda: read_change(repository, config.absolute(), base_commit, cache=cache_dir),
        lambda: open_searcher(repository, engines, progress(), cache),
        repository,
    )
    previous = None
    with closing(results), suppress(KeyboardInterrupt):
        for result in results:
            _show(result)
            if previous and result.measured:
                click.echo(render_movement(previous, result) + "\n")
            previous = result if result.measured else previous
            click.secho("Watching for a save. Ctrl-C stops.", dim=True)


@click.command()
@runtime_option
@out_option
def demo(runtime: str | None, out: Path) -> int:
    """Gate three changes to an example shop, on a real engine."""
    from gate.cli.demo import EXAMPLE_CHANGES, gate_examples
    from gate.report.folder import clear_report
    from gate.runtimes import choose_runtime

    for name in EXAMPLE_CHANGES:
        _show_notes(clear_report(out / name))
    with closing(gate_examples(choose_runtime(runtime), progress())) as examples:
        for name, title, measure in examples:
            click.secho(f"\nPull request: {title}", bold=True)
            if _measure_and_report(measure, out / name, None) == COULD_NOT_MEASURE:
                return COULD_NOT_MEASURE
    return 0


def _measure_and_report(
    measure: Callable[[], Result], out: Path, config: Path | None, *runs: Path | None, judgments: Path | None = None
) -> int:
    from gate.pipeline import result_of
    from gate.report.folder import refuse_to_overwrite
    from gate.report.saving import judgments_in_report, measure_and_save

    for path in runs:
        refuse_to_overwrite(out, path)
    keep = [judgments] if judgments else judgments_in_report(config, out)
    result, comment, notes, where = measure_and_save(lambda: result_of(measure), out, keep=keep)
    _show(result, where)
    _show_notes(notes)
    click.echo(f"Report: {for_log(str(comment))}\n", err=result.verdict == "error")
    return result.exit_code


def _is_ci() -> bool:
    """Azure Pipelines sets `TF_BUILD`. Most other CI systems set `CI`."""
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in ("CI", "TF_BUILD"))


def _show_notes(notes: list[str]) -> None:
    for note in notes:
        click.echo(for_log(note), err=True)


def _show(result: Result, where: Locations = USUAL) -> None:
    from gate.report.terminal import render_text

    verdict, newline, rest = render_text(result, where).partition("\n")
    styled = click.style(verdict, fg=_COLOURS[result.verdict], bold=True)
    click.echo(f"{styled}{newline}{rest}\n", err=result.verdict == "error")
