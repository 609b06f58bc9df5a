"""What estimating unjudged hits adds to a run, in time and in memory.

python -m benchmarks.estimates
"""

import csv
import json
import shutil
import subprocess
import tempfile
import tracemalloc
from pathlib import Path
from statistics import median

from benchmarks.timing import GIT, RANKGATE, RUNS, seconds, workload
from gate.cli.demo import EXAMPLES
from gate.pipeline import compare_runs


def commit_on_both_sides(repo: Path, files: dict[str, str]) -> None:
    subprocess.run([*GIT, "checkout", "-q", "main"], cwd=repo, check=True)
    for name, text in files.items():
        (repo / name).write_text(text)
    for arguments in (["commit", "-qam", "Judge"], ["checkout", "-q", "change"], ["rebase", "-q", "main"]):
        subprocess.run([*GIT, *arguments], cwd=repo, check=True)


def pooled(collection: str, engine: str, scratch: Path) -> Path:
    """Its judgments are the baseline's hits, with the collection's grade or else 0."""
    repo = workload(collection, engine, "boost", scratch)
    seconds(RANKGATE, "run", "--cache-dir", scratch / "first", folder=repo)
    with (repo / "data/judgments.csv").open() as table:
        grades = {(row["query_id"], row["document_id"]): row["grade"] for row in csv.DictReader(table)}
    queries = json.loads((repo / "rankgate-report/report.json").read_text())["queries"]
    pairs = ((query["id"], hit) for query in queries for hit in query["baseline"]["ids"])
    rows = "".join(f"{query},{hit},{grades.get((query, hit), 0)}\n" for query, hit in pairs)
    commit_on_both_sides(repo, {"data/judgments.csv": "query_id,document_id,grade\n" + rows})
    return repo


def _demo(scratch: Path) -> Path:
    repo = shutil.copytree(EXAMPLES / "shop", scratch / "demo")
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Open"], ["checkout", "-qb", "change"]):
        subprocess.run([*GIT, *arguments], cwd=repo, check=True)
    shutil.copytree(EXAMPLES / "changes/unjudged", repo, dirs_exist_ok=True)
    for arguments in (["add", "."], ["commit", "-qm", "Change"]):
        subprocess.run([*GIT, *arguments], cwd=repo, check=True)
    return repo


def _row(name: str, repo: Path, scratch: Path) -> str:
    """The cost is taken from runs that the cache answers, since an engine's times vary by more than it."""
    plain = shutil.copytree(repo, repo.with_name(f"{repo.name}-plain"))
    commit_on_both_sides(plain, {"rankgate.yml": (repo / "rankgate.yml").read_text() + "unjudged: irrelevant\n"})
    cache = tempfile.mkdtemp(dir=scratch)

    def run(folder: Path) -> float:
        return seconds(RANKGATE, "run", "--cache-dir", cache, folder=folder)

    cold = run(plain)
    run(repo)
    added = median(run(repo) - run(plain) for _ in range(2 * RUNS - 1))
    return f"| {name} | {cold:.1f} s | {added:.2f} s | {added / cold:.0%} |"


def _peak_megabytes(repo: Path, unjudged: str, copies: int) -> float:
    """Of `compare` on the run's own rankings, with a corpus that has each document this many times."""
    lines = (repo / "data/corpus.jsonl").read_text()
    (repo / "more.jsonl").write_text(
        "".join(lines.replace('"id": "', f'"id": "{"x" * copy}') for copy in range(copies))
    )
    config = repo / "more.yml"
    config.write_text((repo / "rankgate.yml").read_text().replace("data/corpus", "more") + f"unjudged: {unjudged}\n")
    tracemalloc.start()
    compare_runs(repo / "rankgate-report/baseline.run", repo / "rankgate-report/candidate.run", config, None, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> None:
    print("| Input | A first run without | Estimating adds | Share |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory(prefix="rankgate-bench-") as folder:
        scratch = Path(folder)
        print(_row("The demo's third pull request", _demo(scratch), scratch), flush=True)
        for engine, name in (("opensearch", "OpenSearch"), ("solr", "Solr")):
            repo = pooled("generated:100000:2000:11", engine, scratch)
            print(_row(f"100,000 documents and 2,000 queries, {name}", repo, scratch), flush=True)
        for copies in (1, 3):
            with_estimates, without = (_peak_megabytes(repo, setting, copies) for setting in ("auto", "irrelevant"))
            print(
                f"{copies}00,000 documents: {with_estimates:.0f} MB at the peak, and {without:.0f} MB without estimates"
            )


if __name__ == "__main__":
    main()
