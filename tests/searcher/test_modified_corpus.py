"""A corpus that is rewritten during a run is neither scored nor cached under its earlier digest."""

from contextlib import closing
from pathlib import Path

from gate.cli.watch import results_on_save
from gate.pipeline import Cache
from gate.repo.git import Repository
from gate.searcher.searcher import Searcher
from gate.sides.reading import read_change
from gate.system.progress import Progress
from tests.results import assert_error, rankings

CORPUS = "data/products.jsonl"


def test_corpus_rewritten_at_engine_start_does_not_poison_the_cache(shop, gate, shared_runtime, tmp_path):
    cache = Cache(tmp_path / "cache", lambda engine: "sha256:1")

    def rewrite_corpus_and_start(engine, progress):
        shop.replace(CORPUS, "Steel kettle", "Steel teapot")
        return shared_runtime(engine, progress)

    assert_error(gate(shop, runtime=rewrite_corpus_and_start, cache=cache, force=True), f"{CORPUS} was modified")
    shop.replace(CORPUS, "Steel teapot", "Steel kettle")
    cached, uncached = gate(shop, cache=cache, force=True), gate(shop, force=True)
    assert cached.measured
    assert rankings(cached, "candidate") == rankings(uncached, "candidate")
    assert cached.titles == uncached.titles


def test_watch_recovers_after_the_corpus_is_restored(shop, shared_runtime):
    repository = Repository(shop.path)

    def rewrite_corpus_and_start(engine, progress):
        shop.replace(CORPUS, "Steel kettle", "Steel teapot")
        return shared_runtime(engine, progress)

    results = results_on_save(
        lambda: read_change(repository, Path("rankgate.yml"), repository.merge_base("main")),
        lambda: Searcher(rewrite_corpus_and_start, Progress()),
        repository,
    )
    with closing(results):
        assert_error(next(results), f"{CORPUS} was modified")
        shop.replace(CORPUS, "Steel teapot", "Steel kettle")
        recovered = next(results)
    assert (recovered.verdict, recovered.measured) == ("pass", True)
