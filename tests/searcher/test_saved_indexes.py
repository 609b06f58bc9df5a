"""Built indexes that are kept between runs."""

import io
import os
import shutil
import tarfile
import threading

import pytest

from gate.cli.demo import EXAMPLES
from gate.engines import loading
from gate.engines.launch import StreamedFile
from gate.engines.opensearch.loading import NewIndex
from gate.pipeline import Cache
from gate.runtimes.archives import files_in, write_archive
from gate.searcher.answers import Answers
from gate.searcher.store import Store
from tests.repository import ENGINES, PRODUCTS, json_lines, move_to
from tests.results import rankings

BOTH = pytest.mark.parametrize(("kind", "version"), [ENGINES[0], ENGINES[2]])


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", lambda engine: "sha256:1")


@pytest.fixture
def run(gate, monkeypatch):
    """The result, and how many indexes were loaded. Only indexes come from the cache, however small they are."""
    loads, send_all, fact = [], loading._send_all, Answers.fact
    monkeypatch.setattr("gate.searcher.saved_indexes.LEAST_BUILD_SECONDS", 0)
    monkeypatch.setattr(Answers, "rankings", lambda *_: {})
    monkeypatch.setattr(Answers, "fact", lambda *asked: fact(*asked) if asked[2] == "saved index" else None)
    earlier = set(threading.enumerate())  # an earlier test's run can end before a build that it had no use for

    def counted(*given):
        if threading.current_thread() not in earlier:
            loads.append(given[0])
        return send_all(*given)

    monkeypatch.setattr(loading, "_send_all", counted)

    def counting_loads(*arguments, **options):
        loads.clear()
        result = gate(*arguments, force=True, **options)
        assert result.measured, result.error
        # The tests' engines stay up, and OpenSearch restores an index under the name that it had.
        built.extend(load._client for load in loads if isinstance(load, NewIndex))
        for client in built:
            client.connection.send("DELETE", f"/{client.name}")
        return result, len(loads)

    built = []
    return counting_loads


@BOTH
def test_a_restored_index_ranks_and_explains_as_a_fresh_one(shop, run, cache, tmp_path, kind, version):
    move_to(shop, kind, version)
    twins = [{"id": f"twin-{number * 7 % 30}", "title": "sofa"} for number in range(30)]
    shop.write("data/products.jsonl", json_lines([*PRODUCTS, *twins]))
    shop.merge()
    shop.write("search/conf/synonyms.txt", "sofa => kettle\n")
    fresh, loads = run(shop, cache=cache)
    assert len(list(cache.folder.glob("index-*"))) == 2  # not those of the fix search
    assert {"twin-0", "twin-7"} <= set(rankings(fresh, "baseline")["q3"])
    moved = cache._replace(folder=cache.folder.rename(tmp_path / "elsewhere"))
    assert run(shop, cache=moved) == (fresh, loads - 2)


def test_ltr_stores_are_restored(shop, run, cache):
    shutil.copytree(EXAMPLES, shop.path, dirs_exist_ok=True)
    shop.merge()
    fresh, _ = run(shop, "shop-solr/rankgate.yml", cache=cache)
    assert run(shop, "shop-solr/rankgate.yml", cache=cache) == (fresh, 0)


def test_pipelines_work_after_a_restore(shop, run, cache):
    move_to(shop, *ENGINES[0])
    rename = {"processors": [{"set": {"field": "title", "value": "sofa"}}]}
    hide = {"request_processors": [{"filter_query": {"query": {"ids": {"values": ["p1", "p6"]}}}}]}
    steps = {"_ingest/pipeline/rename": rename, "_search/pipeline/hide": hide}
    shop.write("search/setup.json", [{"method": "PUT", "path": path, "body": body} for path, body in steps.items()])
    shop.write("search/index.json", {"settings": {"default_pipeline": "rename", "search.default_pipeline": "hide"}})
    shop.append("rankgate.yml", "setup: search/setup.json\n")
    shop.merge()
    fresh, _ = run(shop, cache=cache)
    assert sorted(rankings(fresh, "baseline")["q3"]) == ["p1", "p6"]
    assert run(shop, cache=cache) == (fresh, 0)


def test_a_damaged_cut_or_foreign_index_is_a_miss_and_is_replaced(shop, run, cache):
    move_to(shop, *ENGINES[2])
    shop.merge()
    fresh, _ = run(shop, cache=cache)
    (file,) = cache.folder.glob("index-*")
    whole, foreign = file.read_bytes(), io.BytesIO()
    write_archive(foreign, [StreamedFile("conf/a", 1, io.BytesIO(b"a"))])
    for content in (whole.replace(b"Lucene", b"Lucend", 1), whole[: len(whole) // 2], foreign.getvalue()):
        file.write_bytes(content)
        assert run(shop, cache=cache) == (fresh, 1)
    assert run(shop, cache=cache) == (fresh, 0)


@BOTH
def test_an_index_with_another_count_or_order_is_a_miss(shop, run, cache, monkeypatch, kind, version):
    move_to(shop, kind, version)
    shop.merge()
    fresh, _ = run(shop, cache=cache)
    fact = Answers.fact
    for wrong in ({"count": 1}, {"order_check_ids": ["p2", "p1"]}):

        def altered(*asked, wrong=wrong):
            return (saved := fact(*asked)) and saved | {"notes": saved["notes"] | wrong}

        monkeypatch.setattr(Answers, "fact", altered)
        assert run(shop, cache=cache) == (fresh, 1)


def test_an_index_over_the_limit_is_not_saved(shop, run, cache, monkeypatch):
    monkeypatch.setattr("gate.searcher.store.MAX_INDEXES_BYTES", 100)
    run(shop, cache=cache)
    assert not list(cache.folder.glob("index-*"))


def test_the_indexes_used_longest_ago_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr("gate.searcher.store.MAX_INDEXES_BYTES", 25)
    store = Store(tmp_path)
    files = [store.index_file(digit * 64) for digit in "abc"]
    for file, used in zip(files, (3, 1, 2), strict=True):
        file.write_bytes(b"x" * 10)
        os.utime(file, (used, used))
    store.trim()
    assert [file.exists() for file in files] == [True, False, True]


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b"])
def test_no_path_leads_out_of_an_archive(name):
    archive = io.BytesIO()
    write_archive(archive, [StreamedFile(name, 1, io.BytesIO(b"a"))])
    archive.seek(0)
    with pytest.raises(tarfile.TarError):
        list(files_in(archive))
