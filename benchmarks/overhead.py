"""Measures how much longer a run takes than it did at an earlier commit.

    python -m benchmarks.overhead COMMIT

An engine's time varies by more than the difference, so the added time is that outside the engine's steps.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from tabulate import tabulate

from benchmarks.estimates import pooled
from benchmarks.timing import RUNS, Timed, timed, workload

PROJECT = Path(__file__).resolve().parents[1]
COLLECTION = "generated:100000:2000"
ENGINE_STEPS = ("Starting", "Loading", "Restoring", "Running")


def export_source(commit: str, directory: Path) -> Path:
    """Write the package at `commit` into `directory`, compiled as an install would."""
    directory.mkdir()
    archive = subprocess.check_output(["git", "archive", commit, "gate", "templates"], cwd=PROJECT)
    subprocess.run(["tar", "--extract"], input=archive, cwd=directory, check=True)
    (directory / "templates").rename(directory / "gate/templates")
    subprocess.run([sys.executable, "-m", "compileall", "-q", directory], check=True)
    return directory


def run_gate(source_directory: Path, repo: Path) -> Timed:
    """Time one run with an empty cache."""
    program = f"import sys; sys.path.insert(0, {str(source_directory)!r}); from gate.cli.main import main; main()"
    with tempfile.TemporaryDirectory() as cache_directory:
        return timed(sys.executable, "-c", program, "run", "--cache-dir", cache_directory, folder=repo, may_fail=True)


def iter_rows(commit: str, directory: Path) -> Iterator[list[str]]:
    sources = [export_source(commit, directory / "old"), export_source("HEAD", directory / "new")]
    repos = {
        "Known answers": workload(COLLECTION, "solr", "stemming", directory),
        "A pool, with estimates": pooled(COLLECTION, "solr", directory),
    }
    for name, repo in repos.items():
        with (repo / "rankgate.yml").open("a") as config:
            config.write("fix: {seconds: 0}\n")
        pairs = [[run_gate(source, repo) for source in sources] for _ in range(RUNS)]
        old_seconds, new_seconds = (median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
        own_seconds = [[run.seconds - run.in_steps(*ENGINE_STEPS) for run in pair] for pair in pairs]
        added_seconds = median(new - old for old, new in own_seconds)
        cells = [f"{old_seconds:.1f} s", f"{new_seconds:.1f} s", f"{added_seconds:.2f} s"]
        yield [name, *cells, f"{added_seconds / old_seconds:.1%}"]


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory(prefix="rankgate-bench-") as directory:
        rows = list(iter_rows(commit, Path(directory)))
    print(tabulate(rows, ["Judgments", commit, "HEAD", "Added outside the engine", "Share"], "github"))


if __name__ == "__main__":
    main(sys.argv[1])
