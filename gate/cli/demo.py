"""The bundled shop and its three pull requests, gated as any repository would be."""

import os
import shutil
from collections.abc import Callable, Generator
from functools import partial
from importlib.resources import files
from pathlib import Path

from gate.model.result import Result
from gate.pipeline import run_gate
from gate.repo.git import Repository
from gate.runtimes import Runtime
from gate.searcher.searcher import Searcher
from gate.sides.reading import read_change
from gate.system.progress import Progress
from gate.system.scratch import scratch_folder

EXAMPLES = Path(str(files("gate.examples")))
EXAMPLE_CHANGES = ("good", "bad", "unjudged")


def gate_examples(runtime: Runtime, progress: Progress) -> Generator[tuple[str, str, Callable[[], Result]]]:
    """Each pull request's name and title, and what gates it. One engine serves them all."""
    with scratch_folder("rankgate-demo-") as scratch, Searcher(runtime, progress) as searcher:
        for name in EXAMPLE_CHANGES:
            repository, edits = _committed_shop(Path(scratch, name)), EXAMPLES / "changes" / name
            _copy(edits, repository.root)
            change = read_change(repository, Path("rankgate.yml"), repository.commit_of("HEAD"))
            yield name, (edits / "title.txt").read_text(encoding="utf-8").strip(), partial(run_gate, change, searcher)


def _committed_shop(folder: Path) -> Repository:
    _copy(EXAMPLES / "shop", folder)
    # The user's own settings could ask to sign the commit, or run hooks.
    repository = Repository(folder, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    repository.git("init", "--quiet", "--initial-branch=main")
    repository.git("add", "--all")
    repository.git(
        "-c", "user.name=RankGate", "-c", "user.email=demo@example.invalid", "commit", "-qm", "Open the shop"
    )
    return repository


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
