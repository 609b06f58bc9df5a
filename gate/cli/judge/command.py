"""The command's options."""

from pathlib import Path
from typing import Any

import click

from gate.cli.judge.model_options import model_options
from gate.cli.options import (
    base_option,
    cache_option,
    config_option,
    engine_url_option,
    progress,
    refuse_options,
    runtime_option,
)


@click.command()
@config_option
@base_option
@runtime_option
@engine_url_option
@cache_option
@click.option("--assessor", metavar="NAME", help="Saved with each grade.  [default: git's user.name]")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The page's port.  [default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@model_options
def judge(
    config: Path,
    base: str | None,
    runtime: str | None,
    engine_url: str | None,
    cache_dir: Path,
    assessor: str | None,
    port: int,
    no_browser: bool,
    **by_model: Any,
) -> None:
    """Grade the hits that matter most. It opens a page, or with --model asks a language model."""
    from gate.cli.judge.in_browser import default_assessor, judge_in_browser
    from gate.cli.judge.session import open_session
    from gate.pipeline import Cache
    from gate.runtimes import choose_runtime, identify_engines

    if by_model["model"] is None:
        refuse_options(by_model, "works only with --model")
    else:
        refuse_options(["assessor", "port", "no_browser"], "is for grading in a browser, so drop it or --model")
    cache = Cache(cache_dir, identify_engines(runtime, engine_url=engine_url))
    engine = choose_runtime(runtime, engine_url=engine_url)
    if by_model["model"] is not None:
        from gate.cli.judge.model import judge_by_model

        judge_by_model(open_session(config, base, engine, progress(), cache, by_model=True), progress(), **by_model)
        return
    opening = open_session(config, base, engine, progress(), cache)
    judge_in_browser(opening, assessor or default_assessor(config), port, opens_browser=not no_browser)
