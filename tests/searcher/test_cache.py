"""Rankings that are kept between runs, and `watch`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gate.cli.demo import EXAMPLES
from gate.cli.watch import results_on_save
from gate.pipeline import Cache
from gate.repo.git import Repository
from gate.report.terminal import render_movement
from gate.searcher.searcher import Searcher
from gate.searcher.store import Store
from gate.sides.reading import read_change
from gate.system.progress import Progress
from tests.repository import ENGINES, INDEX, PRODUCTS, break_search, json_lines, move_to, search_in
from tests.results import assert_error, rankings

MATCH = search_in("title", "text")["query"]


class EngineStartedError(BaseException):
    """Not an Exception, so that nothing on the way can swallow it."""


def no_engine(engine, progress):
    raise EngineStartedError


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", lambda engine: "sha256:1")


@pytest.fixture
def is_hit(gate, cache):
    def answered_without_an_engine(repo, cache=cache, **options):
        try:
            return gate(repo, runtime=no_engine, cache=cache, force=True, **options).measured
        except EngineStartedError:
            return False

    return answered_without_an_engine


@pytest.mark.parametrize(("kind", "version"), [ENGINES[0], ENGINES[2]])
def test_a_run_from_the_cache_is_the_fresh_run_and_needs_no_engine(shop, gate, cache, is_hit, kind, version):
    move_to(shop, kind, version)
    shop.append(
        "rankgate.yml",
        "policy: [{rule: mean, max_drop: 0}, {rule: signals}, {rule: rerank}, {rule: pinned, settings: {a: 1}}]\n",
    )
    shop.merge()
    shop.write("search/query.json", {"q": "{{ query }}", "qf": "text"} if kind == "solr" else search_in("text", "typo"))
    fresh = gate(shop)
    assert fresh.regressions[0].cause and gate(shop, cache=cache) == fresh
    assert gate(shop, cache=cache, runtime=no_engine) == fresh
    shop.replace("rankgate.yml", "max_drop: 0", "max_drop: 0.9")
    shop.append("data/judgments.csv", "q4,p1,0\n")
    assert is_hit(shop)


def test_a_run_from_the_cache_reads_no_document_and_follows_the_title_field(shop, gate, cache, monkeypatch):
    break_search(shop)
    fresh = gate(shop, cache=cache)
    with monkeypatch.context() as patch:
        patch.setattr("gate.corpus.file_corpus.records_of", lambda *_: pytest.fail("the corpus was read"))
        assert gate(shop, cache=cache, runtime=no_engine) == fresh
    shop.replace("rankgate.yml", "data/products.jsonl", "{path: data/products.jsonl, title_field: text}")
    shop.merge()
    assert gate(shop, cache=cache, force=True).titles["p2"].startswith("Fuel for any lamp")


SETUP = "[{method: PUT, path: _scripts/a, body: {script: {lang: painless, source: '1'}}}]"
EDITS = {
    "engine": ("rankgate.yml", "3.5.0", "2.19.1"),
    "image": ("rankgate.yml", "3.5.0", "3.5.0, image: ours"),
    "corpus": ("data/products.jsonl", "Oak", "Elm"),
    "id-field": ("rankgate.yml", "data/products.jsonl", "{path: data/products.jsonl, id_field: title}"),
    "index": ("search/index.json", '"lowercase",', ""),
    "analysis-file": ("search/conf/synonyms.txt", "pot", "wok"),
    "setup": ("search/setup.yml", "'1'", "'2'"),
    "now": ("rankgate.yml", "2026-12-01", "2026-12-02"),
    "request": ("search/query.json", "title", "title^2"),
    "query-text": ("data/queries.csv", "sofa", "couch"),
    "depth": ("rankgate.yml", "now:", "metrics: [ndcg@5]\nnow:"),
}


def test_each_part_of_the_key_causes_a_miss(shop, gate, cache, is_hit, monkeypatch):
    move_to(shop, *ENGINES[0])
    shop.append("rankgate.yml", "setup: search/setup.yml\nnow: 2026-12-01\n")
    shop.write("search/setup.yml", SETUP)
    shop.write("search/query.json", {"query": {"bool": {"must": MATCH, "_name": "{{ now }}"}}})
    shop.merge()
    assert gate(shop, cache=cache, force=True).measured
    for part, (name, old, new) in EDITS.items():
        assert is_hit(shop)
        whole = shop.read(name)
        shop.replace(name, old, new)
        assert not is_hit(shop), part
        shop.write(name, whole)
    for digest in ("sha256:2", None):
        assert not is_hit(shop, cache._replace(identify=lambda engine, digest=digest: digest))
    monkeypatch.setattr("gate.searcher.answers.loader_version", lambda: "next")
    assert not is_hit(shop)


def test_an_ltr_weight_and_solrs_now_are_parts_of_the_key(shop, gate, cache, is_hit):
    shutil.copytree(EXAMPLES, shop.path, dirs_exist_ok=True)
    shop.merge()
    config = "shop-solr/rankgate.yml"
    assert gate(shop, config, cache=cache, force=True).measured
    for name, old, new in [("shop-solr/ltr/model.json", "0.5", "0.6"), (config, "12-01", "12-02")]:
        assert is_hit(shop, config=config)
        shop.replace(name, old, new)
        assert not is_hit(shop, config=config)
        shop.replace(name, new, old)


@pytest.mark.parametrize(
    ("clause", "is_kept"),
    [
        ({"range": {"added": {"lte": "now-1d"}}}, True),
        ({"function_score": {"gauss": {"added": {"scale": "9d"}}}}, True),
        ({"function_score": {"random_score": {}}}, True),
        ({"function_score": {"script_score": {"script": "1 + new Random(7).nextInt(2)"}}}, False),
        ({"match": {"title": "buy now"}}, True),
    ],
    ids=["now", "decay-from-now", "random-score", "unknown-script", "the-word-now"],
)
def test_only_a_request_that_is_known_to_repeat_is_kept(shop, gate, cache, is_hit, clause, is_kept):
    shop.write("search/index.json", {"mappings": {"properties": {"added": {"type": "date"}}}})
    shop.write("search/query.json", {"query": {"bool": {"must": MATCH, "should": clause}}})
    shop.merge()
    assert gate(shop, cache=cache, force=True).measured
    assert is_hit(shop) == is_kept


@pytest.mark.parametrize(
    ("field", "defaults"),
    [
        (
            '<fieldType name="r" class="solr.RandomSortField"/><dynamicField name="random_*" type="r"/>',
            '<str name="unused">random_1 asc</str>',
        ),
        (
            '<fieldType name="v" class="solr.DenseVectorField" vectorDimension="2"/><field name="v" type="v"/>',
            '<str name="bq">{!knn f=v}[1,2]</str>',
        ),
    ],
    ids=["random", "vector"],
)
def test_nor_is_one_that_solrs_handler_makes_so(shop, gate, cache, is_hit, field, defaults):
    move_to(shop, *ENGINES[2])
    shop.replace("search/conf/schema.xml", "</schema>", field + "</schema>")
    shop.replace("search/conf/solrconfig.xml", "</lst>", defaults + "</lst>")
    shop.merge()
    assert gate(shop, cache=cache, force=True).error is None
    assert not is_hit(shop)


def test_a_seeded_random_score_ranks_alike_on_two_indexes(shop, gate):
    random_score = {"seed": 7, "field": "_seq_no"}
    shop.write(
        "search/query.json",
        {
            "query": {
                "function_score": {
                    "query": {"bool": {"should": [MATCH, {"match_all": {}}]}},
                    "random_score": random_score,
                }
            }
        },
    )
    shop.merge()
    shop.write("search/index.json", INDEX | {"settings": {"max_result_window": 500}})
    result = gate(shop)
    assert rankings(result, "baseline") == rankings(result, "candidate")


def test_a_damaged_entry_or_file_is_a_miss(shop, gate, cache, is_hit):
    break_search(shop)
    fresh, file = gate(shop, cache=cache), cache.folder / "rankings.sqlite"
    with closing(sqlite3.connect(file)) as database, database:
        assert database.execute("UPDATE entries SET value = CAST(replace(value, 'p7', 'p6') AS BLOB)").rowcount
    assert not is_hit(shop) and gate(shop, cache=cache) == fresh
    file.write_bytes(b"damaged" * 999)
    assert gate(shop, cache=cache) == fresh and is_hit(shop)


def test_a_pull_request_cannot_bring_its_own_cache(shop, dry_gate, cache):
    shop.write(".cache/rankings.sqlite", "planted")
    (shop.path / "link").symlink_to(shop.path.parent)
    shop.commit()
    for folder in (".cache", "link/cache"):
        assert_error(dry_gate(shop, cache=cache._replace(folder=shop.path / folder)), "outside the repository")


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr("gate.searcher.store.MAX_STORE_BYTES", 200_000)
    store, keys = Store(tmp_path), [b"%d" % number for number in range(300)]
    store.put(dict.fromkeys(keys, b"x" * 1000))
    store.get(keys[:1])
    store.trim()
    assert (tmp_path / "rankings.sqlite").stat().st_size < 200_000
    assert {b"0", b"1", b"299"} & store.get(keys).keys() == {b"0", b"299"}


def test_watch_redoes_only_what_each_save_touches(shop, shared_runtime, capsys):
    repository = Repository(shop.path)
    results = results_on_save(
        lambda: read_change(repository, Path("rankgate.yml"), repository.merge_base("main")),
        lambda: Searcher(shared_runtime, Progress()),
        repository,
    )
    with closing(results):
        first = next(results)
        capsys.readouterr()
        break_search(shop)
        broken = next(results)
        steps = capsys.readouterr().err
        assert (
            (first.verdict, broken.verdict) == ("pass", "fail")
            and "Running 4 searches" in steps
            and "Loading" not in steps
        )
        assert "Since the last save, 4 rankings moved." in render_movement(first, broken)
        shop.write("search/query.json", "{")
        assert_error(next(results), "search/query.json")
        shop.write("search/query.json", search_in("title^3", "text"))
        assert next(results).verdict == "pass" and "Running" not in capsys.readouterr().err
        shop.write("search/index.json", {})
        assert next(results).measured
        shop.write("search/index.json", INDEX)
        assert next(results).findings == []


def test_the_order_of_the_base_corpus_is_part_of_the_key(shop, gate, cache, is_hit):
    assert gate(shop, cache=cache, force=True).measured and is_hit(shop)
    shop.write("data/products.jsonl", json_lines(PRODUCTS[::-1]))
    shop.merge()
    assert not is_hit(shop)


def test_a_schema_that_is_no_longer_text_is_a_miss_and_is_replaced(tmp_path):
    store, file = Store(tmp_path), tmp_path / "rankings.sqlite"
    store.put({b"key": b"value"})
    file.write_bytes(file.read_bytes().replace(b"CREATE TABLE", b"CREATE \xffABLE"))
    assert store.get([b"key"]) == {}
    store.put({b"key": b"value"})
    assert store.get([b"key"]) == {b"key": b"value"}
