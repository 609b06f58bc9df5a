"""An index that one container built, restored into another."""

import os
import shutil
from dataclasses import replace

import pytest

from gate.pipeline import Cache
from gate.runtimes import choose_runtime
from gate.searcher.answers import Answers
from tests.container import images
from tests.repository import ENGINES, PRODUCTS, json_lines, move_to
from tests.results import rankings


@pytest.mark.parametrize(("kind", "version"), [ENGINES[0], ENGINES[2]])
def test_a_restored_index_ranks_as_a_fresh_one(docker, shop, gate, tmp_path, monkeypatch, kind, version):
    image, in_docker = images.engine_image(kind), choose_runtime("docker")

    def run(folder):
        return gate(
            shop,
            runtime=lambda engine, progress: in_docker(replace(engine, image=image), progress),
            cache=Cache(folder, lambda engine: image),
            force=True,
        )

    move_to(shop, kind, version)
    twins = [{"id": f"twin-{number * 7 % 30}", "title": "sofa"} for number in range(30)]
    shop.write("data/products.jsonl", json_lines([*PRODUCTS, *twins]))
    shop.merge()
    monkeypatch.setattr("gate.searcher.saved_indexes.LEAST_BUILD_SECONDS", 0)
    monkeypatch.setattr(Answers, "rankings", lambda *_: {})
    fresh = run(tmp_path / "cache")
    assert {"twin-0", "twin-7"} <= set(rankings(fresh, "baseline")["q3"])

    carried = shutil.copytree(tmp_path / "cache", tmp_path / "elsewhere")
    if os.geteuid() == 0:
        for path in (carried, *carried.iterdir()):
            os.chown(path, 1234, 1234)
    monkeypatch.setattr("gate.engines.loading._send_all", lambda *_: pytest.fail("the corpus was loaded"))
    assert run(carried) == fresh
