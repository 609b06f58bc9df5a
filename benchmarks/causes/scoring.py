"""Gates a generated pull request, applies its fix, and compares both with the truth."""

import csv
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.causes.generator import PullRequest
from gate.model.result import Edit, Result
from gate.pipeline import Cache, open_searcher, result_of, run_gate
from gate.repo.git import Repository
from gate.runtimes import Runtime
from gate.sides.reading import read_change
from gate.system.progress import SilentProgress
from tests.repository import Repo


@dataclass
class Outcome:
    result: Result
    seconds: float
    named: set[str]
    fix_passes: bool = False
    keeps_helpful: bool = False
    misses: list[str] = field(default_factory=list)


def try_out(pull_request: PullRequest, folder: Path, runtime: Runtime, cache: Cache | None = None) -> Outcome:
    repo = _build_repository(pull_request, folder)
    result, seconds = _gate(repo, runtime, cache)
    positions = {at for query in result.queries if query.cause for at in query.cause.edits}
    positions.update(result.fix.guilty if result.fix else ())
    outcome = Outcome(result, seconds, {name for at in positions for name in _names(result.edits[at], pull_request)})
    if result.verdict != "fail":
        outcome.misses.append(f"the verdict is {result.verdict} {result.error or ''}")
        return outcome
    if blamed := outcome.named - pull_request.guilty:
        outcome.misses.append(f"blames {', '.join(sorted(blamed))}")
    if unnamed := pull_request.guilty - outcome.named:
        outcome.misses.append(f"does not name {', '.join(sorted(unnamed))}")

    if result.fix and result.fix.outcome == "undo_all" and not pull_request.fixable:
        outcome.fix_passes = outcome.keeps_helpful = True
    elif result.fix and result.fix.patch:
        repo.write(".git/fix.patch", result.fix.patch)
        repo.git("apply", ".git/fix.patch")
        files = {name: repo.read(name) for name in pull_request.setup.base}
        lost = pull_request.helpful - {edit.name for edit in pull_request.edits if edit.is_in(files)}
        fixed, _ = _gate(repo, runtime, cache)
        outcome.fix_passes, outcome.keeps_helpful = fixed.verdict == "pass", not lost
        if not outcome.fix_passes:
            outcome.misses.append(f"with the fix, the verdict is {fixed.verdict} {fixed.error or ''}")
        if lost:
            outcome.misses.append(f"the fix loses {', '.join(sorted(lost))}")
    else:
        outcome.misses.append(f"no patch ({result.fix.outcome if result.fix else 'no fix'})")
    return outcome


def _names(reported: Edit, pull_request: PullRequest) -> list[str]:
    """The generator's edits that a reported one is part of. If there is none, its place, which counts as innocent."""
    before, after = (set(re.findall(r"[\w.^%]+", value or "")) for value in (reported.before, reported.after))
    words = " ".join([reported.key or "", *sorted(before ^ after)])
    in_file = [edit for edit in pull_request.edits if any(file == reported.file for file, _, _ in edit.replacements)]
    is_whole_file = reported.before is None and reported.after is None
    matching = [edit.name for edit in in_file if is_whole_file or re.search(edit.sign, words)]
    return matching or [f"{reported.file}:{reported.line} ({words})"]


def _gate(repo: Repo, runtime: Runtime, cache: Cache | None) -> tuple[Result, float]:
    repository, started = Repository(repo.path), time.perf_counter()
    with open_searcher(repository, runtime, SilentProgress(), cache) as searcher:
        base = repository.merge_base("main")
        result = result_of(lambda: run_gate(read_change(repository, Path("rankgate.yml"), base), searcher))
        seconds = time.perf_counter() - started
        searcher.keep_only(())  # the engine outlives this run
    return result, seconds


def _build_repository(pull_request: PullRequest, folder: Path) -> Repo:
    setup, collection, repo = pull_request.setup, pull_request.setup.collection, Repo(folder)
    repo.write("data/corpus.jsonl", collection.corpus.read_bytes())
    grades = [(query, *graded) for query, documents in collection.grades.items() for graded in documents.items()]
    tables = {
        "queries": [("query_id", "query"), *collection.queries.items()],
        "judgments": [("query_id", "document_id", "grade"), *grades],
    }
    for name, rows in tables.items():
        with (folder / f"data/{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    repo.git("init", "--quiet", "--initial-branch=main")
    repo.git("config", "core.compression", "0")
    for name, text in setup.base.items():
        repo.write(name, text)
    repo.commit("Set up search")
    repo.git("checkout", "--quiet", "-b", "change")
    for name, text in setup.files_with(pull_request.edits).items():
        repo.write(name, text)
    repo.commit("Tune search")
    return repo
