"""How often RankGate names the guilty edits of a generated pull request, and writes a fix that passes."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.causes.datasets import FOLDER
from benchmarks.causes.generator import PullRequest, generate
from benchmarks.causes.scoring import Outcome, try_out
from benchmarks.causes.truth import Truth
from gate.pipeline import Cache
from gate.runtimes import choose_runtime, identify_engines
from tests.warm_engines import kept_warm


def _print_table(tried: list[tuple[PullRequest, Outcome]], dropped: int) -> None:
    seconds = [outcome.seconds for _, outcome in tried]
    versions = [outcome.result.fix.versions_tried if outcome.result.fix else 0 for _, outcome in tried]
    with_helpful = [outcome for pull, outcome in tried if pull.helpful]
    rows = {
        "Pull requests": len(tried),
        "Draws dropped, without one or two clearly guilty edits": dropped,
        "Guilty edits named exactly": sum(outcome.named == pull.guilty for pull, outcome in tried),
        "An innocent edit blamed": sum(bool(outcome.named - pull.guilty) for pull, outcome in tried),
        "The fix passes, or rightly is to undo all": sum(outcome.fix_passes for _, outcome in tried),
        "The fix keeps every helpful edit": f"{sum(one.keeps_helpful for one in with_helpful)} of {len(with_helpful)}",
        "Seconds on a warm engine, median and worst": f"{median(seconds):.1f}, {max(seconds):.1f}",
        "Versions tried, median and most": f"{median(versions):g}, {max(versions)}",
    }
    print("\n| | |\n|---|--:|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.causes", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="the numbers of the pull requests to gate")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the repositories and reports")
    options = parser.parse_args()
    if not FOLDER.exists():
        sys.exit(f"This needs the collections in {FOLDER}.")
    if options.count < 1:
        parser.error("--count must be 1 or more")

    numbers = options.only or range(1, options.count + 1)
    with Truth() as truth:
        generated = {number: generate(options.seed, number, truth) for number in numbers}
    tried = []
    with tempfile.TemporaryDirectory(prefix="rankgate-bench-") as scratch, kept_warm(choose_runtime(None)) as runtime:
        cache = Cache(Path(scratch, "cache"), identify_engines(None))
        for number, (pull_request, _) in generated.items():
            folder = (options.keep or Path(scratch)).absolute() / f"{options.seed}-{number}"
            outcome = try_out(pull_request, folder, runtime, cache)
            (folder / "report.json").write_text(outcome.result.model_dump_json(indent=2))
            tried.append((pull_request, outcome))
            print(f"{number}. {pull_request}: {outcome.seconds:.1f} s", file=sys.stderr, flush=True)
            if outcome.misses:
                again = f"{parser.prog} --seed {options.seed} --only {number}"
                print(f"Miss: {pull_request}: {'; '.join(outcome.misses)}. Run it alone: {again}", flush=True)
    _print_table(tried, sum(dropped for _, dropped in generated.values()))


if __name__ == "__main__":
    main()
