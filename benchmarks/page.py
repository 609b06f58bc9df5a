"""How long report.html takes to open from a file with 10,000 queries, every one of which moved."""

import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser

from benchmarks.timing import RUNS, median_of
from gate.model.result import Answer, FallenDocument, Means, QueryResult, Result
from gate.report.page import page_parts
from tests.browser import launched_browser

QUERIES, DOCUMENTS, DEPTH = 10_000, 50_000, 10
METRICS = ("ndcg@10", "mrr@10", "precision@5")
LIMIT_SECONDS = 1
ADDRESSES = {"Open": "", "Open a link to a query": f"#q=q{QUERIES - 1}", "Open a link to a search": "#text=lamp%2012"}
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def generated() -> Result:
    random = Random(1)
    titles = {f"d{number}": f"Brass reading lamp with a linen shade, model {number}" for number in range(DOCUMENTS)}
    names = list(titles)

    def query(number: int) -> QueryResult:
        hits = random.sample(names, DEPTH + 1)
        old, new = (
            Answer(ids=ids, grades=[1] * DEPTH, metrics={name: random.random() for name in METRICS})
            for ids in (hits[:DEPTH], hits[1:])
        )
        return QueryResult(
            id=f"q{number}",
            text=f"reading lamp {number}",
            segments=[f"segment {number % 10}"],
            baseline=old,
            candidate=new,
            fallen=[FallenDocument(id=hits[0], title=titles[hits[0]], grade=1, before=1, after=None)],
        )

    metrics = dict.fromkeys(METRICS, Means(baseline=0.5, candidate=0.5))
    queries = list(map(query, range(QUERIES)))
    return Result(verdict="pass", measured=True, metrics=metrics, depth=DEPTH, titles=titles, queries=queries)


def seconds_to_open(browser: Browser, address: str) -> float:
    """From asking for the file, in a new profile, until the table is painted."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(address)
        page.evaluate(_PAINTED)
        seconds = time.perf_counter() - started
        if not page.locator(".detail").count():
            sys.exit(f"{address} shows no query.")
        return seconds


def main() -> None:
    with TemporaryDirectory() as folder, launched_browser() as browser:
        file = Path(folder, "report.html")
        file.write_text("".join(page_parts(generated())), encoding="utf-8")
        print(f"{QUERIES:,} queries, {file.stat().st_size / 1e6:.1f} MB, Chromium {browser.version}, median of {RUNS}")

        def median_at(fragment: str) -> float:
            return median_of(lambda _: seconds_to_open(browser, file.as_uri() + fragment))

        medians = {name: median_at(fragment) for name, fragment in ADDRESSES.items()}
    for name, seconds in medians.items():
        print(f"{name}: {seconds:.2f} s")
    if max(medians.values()) >= LIMIT_SECONDS:
        sys.exit(f"The limit is {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    main()
