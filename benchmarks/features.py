"""Estimates, the search for a fix, `judge` and `from-log` on the command line, on a small and a large input."""

import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.estimates import commit_on_both_sides, pooled
from benchmarks.logs import write_log
from benchmarks.timing import GIT, RANKGATE, median_of, seconds, timed, workload

SIZES = {"generated:1000:100:16": 10_000, "generated:100000:2000:16": 1_000_000}  # and the lines of its log


def with_one_bad_edit_of_three(size: str, scratch: Path) -> Path:
    """A spare field, which needs an index of its own, a nudge, and titles that no longer count."""
    repo = workload(size, "solr", "same-scores", scratch)
    query = repo / "search/query.json"
    query.write_text(query.read_text().replace("title^1", "title^0.01").replace("0.3", "0.35"))
    seconds(*GIT, "commit", "-qam", "Three edits", folder=repo)
    return repo


def _until_the_judging_page(repo: Path, cache: Path) -> float:
    started, command = time.perf_counter(), [RANKGATE, "judge", "--no-browser", "--assessor=a", "--cache-dir", cache]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as judge:
        next(line for line in judge.stdout or () if line.startswith("Judge at"))
        took = time.perf_counter() - started
        judge.send_signal(signal.SIGTERM)
    return took


def _times(size: str, lines: int, scratch: Path) -> dict[str, str]:
    failing = with_one_bad_edit_of_three(size, scratch)
    run = timed(RANKGATE, "run", "--cache-dir", tempfile.mkdtemp(dir=scratch), folder=failing)
    fix, searching = json.loads((failing / "rankgate-report/report.json").read_text())["fix"], run.in_steps("Trying")
    repo, cache = pooled(size, "solr", scratch), scratch / "first"

    def from_the_cache() -> float:
        return median_of(lambda _: seconds(RANKGATE, "run", "--cache-dir", cache, folder=repo))

    commit_on_both_sides(repo, {"rankgate.yml": (config := (repo / "rankgate.yml").read_text() + "fix: 0\n")})
    seconds(RANKGATE, "run", "--cache-dir", cache, folder=repo)
    estimating = from_the_cache()
    commit_on_both_sides(repo, {"rankgate.yml": config + "unjudged: irrelevant\n"})
    seconds(RANKGATE, "run", "--cache-dir", cache, folder=repo)
    estimating -= from_the_cache()
    commit_on_both_sides(repo, {"rankgate.yml": config})
    write_log(log := scratch / f"{lines}.log", lines, all_differ=False)
    sampling = seconds(RANKGATE, "queries", "from-log", log, folder=repo)
    found = f"`{fix['outcome']}`, {fix['versions_tried']} versions"
    return {
        "A cold run that fails, without the search for a fix": f"{run.seconds - searching:.1f} s",
        "The search for a fix, among three edits": f"{searching:.1f} s: {found}",
        "What estimates add": f"{estimating:.2f} s",
        "`judge`, until its page is served, from the cache": f"{_until_the_judging_page(repo, cache):.1f} s",
        "`queries from-log`, 10,000 and 1,000,000 lines": f"{sampling:.1f} s",
    }


def time_features(scratch: Path) -> Iterator[str]:
    small, large = (_times(size, lines, scratch) for size, lines in SIZES.items())
    yield "\n| On Solr | 1,000 documents | 100,000 documents |\n|---|--:|--:|"
    yield from (f"| {name} | {small[name]} | {large[name]} |" for name in small)
