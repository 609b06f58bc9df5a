"""Whole processes, timed, on repositories from the shared workloads."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

TOOLS = Path(__file__).resolve().parents[2] / "shared/tools"
RANKGATE = Path(sys.executable).with_name("rankgate")
RELEASE = "59a1541"  # version 0.1.0
RUNS = int(os.environ.get("RUNS", 3))
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]


class Timed(NamedTuple):
    seconds: float
    log: str

    def in_steps(self, *names: str) -> float:
        """The seconds of the steps that start with these words, as RankGate's progress lines give them."""
        return sum(map(float, re.findall(rf"^(?:{'|'.join(names)}).*: done in ([\d.]+) s$", self.log, re.M)))


def timed(*command: str | Path, folder: Path, may_fail: bool = False) -> Timed:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in ((0, 1) if may_fail or command[0] == RANKGATE else (0,)):
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return Timed(time.perf_counter() - started, done.stderr)


def seconds(*command: str | Path, folder: Path) -> float:
    return timed(*command, folder=folder).seconds


def median_of(run: Callable[[int], float]) -> float:
    return median(map(run, range(RUNS)))


def workload(collection: str, engine: str, change: str, scratch: Path) -> Path:
    repo = scratch / f"{collection.replace(':', '-')}-{engine}-{change}"
    if not repo.exists():
        subprocess.run([sys.executable, TOOLS / "workloads.py", collection, engine, change, repo], check=True)
    return repo


def recipe(repo: Path, *options: str) -> float:
    return seconds(sys.executable, TOOLS / "plain_recipe.py", repo, *options, folder=repo)
