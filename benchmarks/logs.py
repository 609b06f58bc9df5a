"""`rankgate queries from-log` on generated logs: its time, and its peak memory.

python -m benchmarks.logs [LINES]
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

LINES = 10_000_000
_CHUNK = 100_000
_WORDS = (
    *("oak", "pine", "red", "black", "small", "large", "wireless", "outdoor"),
    *("desk", "lamp", "sofa", "table", "chair", "café", "kids", "55"),
)
_PHRASES = [f"{first} {second} {third}" for first in _WORDS for second in _WORDS for third in _WORDS]
_UBI = '{"query_id":"5f0c7a1e","timestamp":"2026-03-01T10:00:00Z","query_response_hit_ids":["a1","b2"],"user_query":"'
# The file's header, what stands before and after each query, and which searches it holds.
_LOGS = {
    "A plain list": ("log.txt", "", "", "", "zipf"),
    "A table, one search in each row": (
        "log.csv",
        "time,user,query,results\n",
        "2026-03-01T10:00:00Z,u7,",
        ",12",
        "zipf",
    ),
    "A table with counts for each day": ("log.csv", "day,query,count\n", "2026-03-01,", ",1", "zipf"),
    "UBI queries, as JSON lines": ("log.jsonl", "", _UBI, '"}', "zipf"),
    "A plain list in which every line differs": ("log.txt", "", "", "", "distinct"),
}
_WITH_MEMORY = """
import atexit, resource, sys
atexit.register(lambda: print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, file=sys.stderr))
from gate.cli.main import main
main()
"""


def write_log(path: Path, lines: int, all_differ: bool) -> None:
    """Zipf's law, over so many queries that a third of the lines differ. One search in twenty has a capital."""
    chance = np.random.default_rng(7)
    for start in range(0, lines, _CHUNK):
        size = min(_CHUNK, lines - start)
        ranks = np.arange(start, start + size) if all_differ else (10.0 * lines) ** chance.random(size)
        texts = [f"{_PHRASES[rank & 4095]} m{rank >> 12}" for rank in ranks.astype(int).tolist()]
        texts[::20] = map(str.capitalize, texts[::20])
        with path.open("a", encoding="utf-8") as file:
            file.write("\n".join(texts) + "\n")


def measure(scratch: Path, lines: int) -> Iterator[tuple[str, str, float, int]]:
    """For each log: its name, its number of different queries, the seconds and the megabytes."""
    write_log(scratch / "zipf", lines, all_differ=False)
    write_log(scratch / "distinct", lines, all_differ=True)
    for name, (file_name, header, before, after, source) in _LOGS.items():
        path = scratch / file_name
        with path.open("wb") as file, (scratch / source).open("rb") as searches:
            file.write(header.encode())
            while chunk := searches.read(1 << 20) + searches.readline():
                file.write(before.encode() + chunk[:-1].replace(b"\n", f"{after}\n{before}".encode()))
                file.write(f"{after}\n".encode())
        started = time.perf_counter()
        command = [sys.executable, "-c", _WITH_MEMORY, "queries", "from-log", path]
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        path.unlink()
        found = re.search(rf"{lines:,} searches for ([\d,]+) .*peak (\d+)", done.stderr, re.S)
        if done.returncode or not found or len(done.stdout.splitlines()) != 301:
            sys.exit(f"{name} was not sampled:\n{done.stderr}")
        yield name, found[1], seconds, int(found[2])


if __name__ == "__main__":
    print("| Log | Different queries | Time | Memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory(prefix="rankgate-bench-") as folder:
        for row in measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else LINES):
            print("| {} | {} | {:.1f} s | {} MB |".format(*row), flush=True)
