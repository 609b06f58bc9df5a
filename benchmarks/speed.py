"""RankGate against the script that it replaces, as ratios of whole processes.

python -m benchmarks.speed [opensearch] [solr] [watch] [compare] [scale] [image] [features] [commands]
"""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks.commands import time_commands
from benchmarks.features import time_features
from benchmarks.timing import RANKGATE, RELEASE, RUNS, TOOLS, Timed, median_of, recipe, seconds, timed, workload

# A seed that nothing was tuned on.
LARGE = "generated:100000:2000:15"
_MOST_MEGABYTES = 400
_RANX = """
from ranx import Qrels, Run, compare
runs = [Run.from_file(name, kind="trec") for name in ("a.run", "b.run")]
qrels = Qrels.from_file("qrels.txt", kind="trec")
print(compare(qrels, runs, ["ndcg_burges@10", "mrr@10", "precision@5"], stat_test="student"))
"""
_OWN_COST = """
import atexit, resource, sys
usage = lambda: resource.getrusage(resource.RUSAGE_SELF)
atexit.register(lambda: print("own cost", sum(usage()[:2]), usage().ru_maxrss / 1024))
from gate.cli.main import main
main()
"""


class Row(NamedTuple):
    case: str
    against: str
    theirs: float
    ours: float
    target: float

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        outcome = "met" if ratio >= self.target else "**missed**"
        times = f"{self.theirs:.1f} s | {self.ours:.2f} s"
        return f"| {self.case} | {self.against} | {times} | {ratio:.2f}x | {self.target:g}x, {outcome} |"


def _set_boost(repo: Path, boost: int) -> None:
    query = repo / "search/query.json"
    query.write_text(re.sub(r"title\^\d+", f"title^{boost}", query.read_text()))


def _default_branchs_cache(repo: Path) -> Path:
    checkout, cache = repo.with_name(f"{repo.name}-main"), repo.with_name(f"{repo.name}-cache")
    seconds("git", "clone", "--quiet", "--branch=main", repo, checkout, folder=repo)
    seconds(RANKGATE, "run", "--force", "--cache-dir", cache, folder=checkout)
    return cache


def _released(scratch: Path) -> list[str | Path]:
    """The command of the last release."""
    (folder := scratch / "release").mkdir()
    seconds("git", "archive", f"--output={folder}/files.tar", RELEASE, folder=Path(__file__).parents[1])
    seconds(
        "sh", "-c", 'tar xf files.tar && mv templates gate && "$0" -m compileall -q gate', sys.executable, folder=folder
    )
    return [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(folder)!r}); from gate.cli import main; main()"]


def _own_share(run: Timed) -> float:
    return run.seconds - run.in_steps("Starting", "Loading", "Restoring", "Running")


def _gates(engine: str, scratch: Path) -> Iterator[Row]:
    name, cache = {"opensearch": "OpenSearch", "solr": "Solr"}[engine], scratch / "cache"
    boost, stemming = (workload(LARGE, engine, change, scratch) for change in ("boost", "stemming"))
    _install(engine, scratch)
    caches = {repo: _default_branchs_cache(repo) for repo in (boost, stemming)}
    faster = ["--rank-eval"] if engine == "opensearch" else []
    release = _released(scratch) if engine == "solr" else None

    def gate(repo: Path, start: Path | None) -> Timed:
        """With a copy of the cache `start`, and without the search for a fix."""
        shutil.rmtree(cache, ignore_errors=True)
        if start:
            shutil.copytree(start, cache)
        written = (repo / "rankgate.yml").read_text()
        (repo / "rankgate.yml").write_text(written + "fix: 0\n")
        run = timed(RANKGATE, "run", "--cache-dir", cache, folder=repo)
        (repo / "rankgate.yml").write_text(written)
        return run

    def one_round() -> dict[str, float]:
        """All take turns, so that a slow minute falls on each."""
        times = {"plain": recipe(boost)}
        times["faster"] = recipe(boost, *faster) if faster else times["plain"]
        times["push"] = gate(boost, caches[boost]).seconds
        cold = gate(boost, None)
        times |= {"cold": cold.seconds, "own": _own_share(cold)}
        times["again"] = gate(boost, cache.rename(tempfile.mkdtemp(dir=scratch))).seconds
        if release:
            options = ["--cache-dir", tempfile.mkdtemp(dir=scratch), "--out", tempfile.mkdtemp(dir=scratch)]
            times["own before"] = _own_share(timed(*release, "run", *options, folder=boost, may_fail=True))
        times["stemming recipe"] = recipe(stemming, *faster)
        times["stemming"] = gate(stemming, caches[stemming]).seconds
        print(f"{name}:", *(f"{key} {value:.1f} s," for key, value in times.items()), file=sys.stderr, flush=True)
        return times

    rounds = [one_round() for _ in range(RUNS)]
    took = {key: median(times[key] for times in rounds) for key in rounds[0]}
    rival = "the recipe with `--rank-eval`" if faster else "the recipe"
    yield Row(f"Any push, {name}", rival, took["faster"], took["push"], 2 if faster else 3)
    yield Row(f"Any push that changes stemming, {name}", rival, took["stemming recipe"], took["stemming"], 2)
    yield Row(f"Cold, {name}", "the recipe", took["plain"], took["cold"], 2.2)
    yield Row(f"Re-run, {name}", rival, took["faster"], took["again"], 10)
    if release:
        yield Row("Our own share of a cold run, Solr", "version 0.1.0's", took["own before"], took["own"], 2)
        unrelated = workload(LARGE, engine, "unrelated", scratch)
        ours = median_of(lambda _: gate(unrelated, None).seconds)
        yield Row("Unrelated pull request", "the recipe on Solr", took["plain"], ours, 30)


def _install(engine: str, scratch: Path) -> None:
    """The download is charged to neither side."""
    tiny = workload("generated:50:5", engine, "boost", scratch)
    recipe(tiny)
    seconds(RANKGATE, "run", "--cache-dir", scratch / "cache", folder=tiny)


def _watch(scratch: Path) -> Iterator[Row]:
    repo = workload("cranfield", "opensearch", "boost", scratch)
    theirs = median_of(lambda _: recipe(repo))
    command = [RANKGATE, "watch", "--cache-dir", scratch / "watch-cache"]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as watch:
        finished = (line for line in watch.stdout or () if line.startswith("Watching"))
        next(finished)

        def edit(number: int) -> float:
            time.sleep(1)
            started = time.perf_counter()
            _set_boost(repo, 6 + number)
            next(finished)
            return time.perf_counter() - started

        ours = median_of(edit)
        watch.send_signal(signal.SIGINT)
    yield Row("`watch`, one query edit on Cranfield", "the recipe", theirs, ours, 10)


def write_runs(folder: Path, queries: int = 7000, hits: int = 100) -> None:
    chance = Random(7)
    with (
        (folder / "qrels.txt").open("w") as qrels,
        (folder / "a.run").open("w") as a,
        (folder / "b.run").open("w") as b,
    ):
        for query in range(queries):
            documents = chance.sample(range(9_000_000), hits)
            qrels.writelines(
                f"q{query} 0 d{name} {chance.randrange(4)}\n" for name in chance.sample(documents[:30], 10)
            )
            for run in (a, b):
                scored = sorted(
                    ((hits - at + chance.gauss(0, 3), name) for at, name in enumerate(documents)), reverse=True
                )
                run.writelines(
                    f"q{query} Q0 d{name} {rank} {score:.5f} {run.name[-5]}\n"
                    for rank, (score, name) in enumerate(scored, 1)
                )


def _compare(scratch: Path) -> Iterator[Row]:
    python = Path(sys.prefix, "tools/ranx/bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "ranx"], check=True)
    write_runs(scratch)
    seconds(python, "-c", _RANX, folder=scratch)  # it compiles its metrics once
    theirs = median_of(lambda _: seconds(python, "-c", _RANX, folder=scratch))
    ours = median_of(
        lambda _: seconds(RANKGATE, "compare", "a.run", "b.run", "--judgments", "qrels.txt", folder=scratch)
    )
    yield Row("`compare`, 7,000 queries by 100 hits", "ranx, warm", theirs, ours, 4)


def _scale(scratch: Path) -> Iterator[str]:
    """Once, since it keeps the engine busy for minutes."""

    def own_cost(collection: str) -> tuple[float, ...]:
        command = [sys.executable, "-c", _OWN_COST, "run", "--cache-dir", tempfile.mkdtemp(dir=scratch)]
        done = subprocess.run(
            command, cwd=workload(collection, "solr", "boost", scratch), capture_output=True, text=True
        )
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        return tuple(map(float, done.stdout.rpartition("own cost")[2].split()))

    seconds, memory = own_cost("generated:1000000:20000:15")
    outcome = "met" if memory < _MOST_MEGABYTES else "**missed**"
    yield (
        f"| Our memory, 1,000,000 documents and 20,000 queries, Solr | | | {memory:.0f} MB, {seconds:.0f} s of CPU | "
        f"| {_MOST_MEGABYTES} MB, {outcome} |"
    )


def _image(scratch: Path) -> Iterator[str]:
    """pytest lends it the container tests' fixtures."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qs",
        "-p",
        "tests.container.conftest",
        "benchmarks/action.py",
        "-k",
        "build",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    yield from re.findall(r"^\|.*", done.stdout, re.M) or ["| The image | not timed: it needs Docker | | | | |"]


CASES: dict[str, Callable[[Path], Iterator[object]]] = {
    "opensearch": lambda scratch: _gates("opensearch", scratch),
    "solr": lambda scratch: _gates("solr", scratch),
    "watch": _watch,
    "compare": _compare,
    "scale": _scale,
    "image": _image,
    "features": time_features,
    "commands": time_commands,
}


def main(names: list[str]) -> None:
    if not TOOLS.exists() or not set(names) <= set(CASES):
        sys.exit(f"This needs the baseline script in {TOOLS}, and takes any of: {', '.join(CASES)}.")
    print("| Case | Against | Theirs | Ours | Ratio | Target |\n|---|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory(prefix="rankgate-bench-") as scratch:
        for name in names or CASES:
            for row in CASES[name](Path(scratch)):
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
