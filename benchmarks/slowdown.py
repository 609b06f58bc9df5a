"""How `max_slowdown: 0.2` behaves on a real engine: with sides of equal cost, and with one twice as slow.

python -m benchmarks.slowdown
"""

import json
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import median

from gate.cli.demo import EXAMPLES
from gate.model.result import Rise
from gate.repo.git import Repository
from gate.run.timed_run import timed_rounds
from gate.runtimes import choose_runtime
from gate.scoring.timings import rise
from gate.searcher.searcher import Searcher
from gate.sides.reading import read_change
from gate.sides.side import Searches
from gate.system.progress import Progress

RUNS, RESAMPLES, BUDGET = 20, 10_000, 0.2
_SCRIPT = "double x = 1; for (int i = 0; i < params.steps; i++) { x += Math.sin(x) } return _score + x * 0"


def with_work(searches: Searches, steps: int) -> Searches:
    def slowed(request: bytes) -> bytes:
        script = {"source": _SCRIPT, "params": {"steps": steps}}
        return json.dumps(
            {"query": {"script_score": {"query": json.loads(request)["query"], "script": script}}}
        ).encode()

    return {name: replace(search, request=slowed(search.request)) for name, search in searches.items()}


def totals(searcher: Searcher, baseline: Searches, candidate: Searches) -> list[tuple[float, float]]:
    old, new = timed_rounds([baseline, candidate], list(baseline), 1, searcher)
    return [(sum(a.latencies), sum(b.latencies)) for a, b in zip(old, new, strict=True)]


def slowdown(pairs: list[tuple[float, float]]) -> Rise:
    found = rise([old for old, _ in pairs], [new for _, new in pairs])
    assert found
    return found


def main() -> None:
    config = EXAMPLES / "shop/rankgate.yml"
    change = read_change(Repository.around(config), Path(config), None)
    searches = change.candidate.searches(change.exam)
    with Searcher(choose_runtime("local"), Progress()) as searcher:
        searcher.prepare_for_timings()
        baseline = with_work(searches, 1)
        # Two indexes, as two sides have.
        twin = {name: replace(search, index=replace(search.index, rebuild=1)) for name, search in baseline.items()}
        equal = [totals(searcher, baseline, twin) for _ in range(RUNS)]
        steps = 4000
        for _ in range(2):  # finds the work that doubles the latency
            steps = int(steps / slowdown(totals(searcher, baseline, with_work(searches, steps))).estimate)
        slow = [totals(searcher, baseline, with_work(searches, steps)) for _ in range(RUNS)]

    for name, runs in (("Equal cost", equal), ("Twice as slow", slow)):
        rises = [slowdown(pairs) for pairs in runs]
        failed = sum(found.low > BUDGET for found in rises)
        print(f"{name}: {failed} of {RUNS} runs failed; median slowdown {median(r.estimate for r in rises):+.0%}")
    chance = Random(0)
    resampled = (chance.choices(pairs, k=len(pairs)) for pairs in chance.choices(equal, k=RESAMPLES))
    print(f"Resampled, equal cost: {sum(slowdown(pairs).low > BUDGET for pairs in resampled)} of {RESAMPLES:,} failed")


if __name__ == "__main__":
    main()
