"""Gates on a real approximate vector index, whose graph differs from build to build."""

import math
import random
import re
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

from gate.repo.git import Repository
from gate.report.folder import write_report
from gate.searcher.searcher import Searcher
from gate.sides.reading import read_change
from gate.system.progress import Progress
from tests.repository import json_lines, move_to
from tests.results import message_of, rankings, rules_at


@pytest.fixture
def vector_shop(shop):
    """A graph so sparse that it misses neighbours, judged by the true nearest ones."""
    chance = random.Random(1)
    vectors = [[round(chance.gauss(0, 1), 2) for _ in range(16)] for _ in range(3040)]
    documents, queries = vectors[:3000], vectors[3000:]
    move_to(shop, "solr", "9.10.1")
    vector_type = (
        '<fieldType name="vector" class="solr.DenseVectorField" vectorDimension="16" hnswMaxConnections="4" '
        'hnswBeamWidth="20"/><field name="vector" type="vector" indexed="true"/></schema>'
    )
    shop.replace("search/conf/schema.xml", "</schema>", vector_type)
    shop.write("search/query.json", {"q": "{!knn f=vector topK=10}{{ vector }}", "defType": "lucene"})
    shop.write("data/products.jsonl", json_lines({"id": at, "vector": vector} for at, vector in enumerate(documents)))
    shop.write(
        "data/queries.csv", "query_id,query,vector\n" + "".join(f'{n},text {n},"{v}"\n' for n, v in enumerate(queries))
    )
    nearest = (
        sorted(range(3000), key=lambda at, query=query: math.dist(query, documents[at]))[:10] for query in queries
    )
    shop.write(
        "data/judgments.csv",
        "query_id,document_id,grade\n" + "".join(f"{n},{at},1\n" for n, ids in enumerate(nearest) for at in ids),
    )
    shop.merge()
    return shop


def test_the_noise_of_a_vector_rebuild_is_shown_and_is_no_regression(vector_shop, gate):
    vector_shop.replace("search/conf/schema.xml", 'hnswBeamWidth="20"', 'hnswBeamWidth="21"')
    result = gate(vector_shop)
    assert result.verdict == "pass" and rankings(result, "baseline") != rankings(result, "candidate")
    assert f"built {result.build_average.builds} times" in message_of(result, "vector_noise")
    assert "moves 0 of" not in message_of(result, "vector_noise")


@pytest.fixture
def release(vector_shop, gate, tmp_path):
    vector_shop.append("rankgate.yml", "fix: {seconds: 0}\n")
    vector_shop.merge()
    write_report(gate(vector_shop, force=True), tmp_path / "release")
    return tmp_path / "release/candidate.run"


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (("search/conf/schema.xml", 'hnswBeamWidth="20"', 'hnswBeamWidth="21"'), "pass"),
        (("search/conf/schema.xml", '"4" hnswBeamWidth="20"', '"1" hnswBeamWidth="1"'), "fail"),
        (("search/query.json", "topK=10", "topK=8"), "fail"),
    ],
)
def test_what_merged_since_a_saved_run_is_allowed_noise_and_no_more(vector_shop, gate, release, edit, verdict):
    vector_shop.replace(*edit)
    vector_shop.merge()
    result = gate(vector_shop, baseline_run=release)
    assert (result.verdict, "mean" in rules_at(result, "fail")) == (verdict, verdict == "fail")
    assert "since the saved run" in message_of(result, "vector_noise")


def test_a_saved_run_that_the_base_reproduces_excuses_no_edit_to_the_request(vector_shop, gate, release):
    vector_shop.replace("search/query.json", "topK=10", "topK=9")
    result = gate(vector_shop, baseline_run=release)
    assert "mean" in rules_at(result, "fail") and rules_at(result, "warn").isdisjoint({"vector_noise", "saved_run"})


def test_a_saved_run_that_the_base_reproduces_gives_the_same_rebuilds_however_it_spells_ids(vector_shop, gate, release):
    release.write_text(re.sub(r" Q0 (\d+)", r" Q0 \1.0", release.read_text()))
    vector_shop.replace("search/conf/schema.xml", 'hnswBeamWidth="20"', 'hnswBeamWidth="21"')
    plain, saved = (message_of(gate(vector_shop, baseline_run=run), "vector_noise") for run in (None, release))
    assert plain == saved and plain.startswith("Each side's")


def test_a_whole_saved_run_needs_no_working_vector_search_on_the_base(vector_shop, gate, release):
    vector_shop.replace("search/query.json", "topK=10", "topK=ten")
    vector_shop.merge()
    vector_shop.replace("search/query.json", "topK=ten", "topK=10")
    assert gate(vector_shop, baseline_run=release).verdict == "pass"


def test_a_rebuild_keeps_equal_scores_in_corpus_order(vector_shop, shared_runtime):
    vector_shop.write("search/query.json", {"q": "*:*", "defType": "lucene", "text": "{{ query }}"})
    change = read_change(Repository(vector_shop.path), Path("rankgate.yml"), None)
    search = replace(change.candidate.searches(change.exam)["0"], index=replace(change.candidate.index, rebuild=2))
    with Searcher(shared_runtime, Progress()) as searcher:
        assert searcher.rank({"0": search})["0"].ids == tuple(map(str, range(10)))


def test_a_rebuild_finds_no_more_than_the_first_build_and_so_hides_no_loss(vector_shop, shared_runtime):
    change = read_change(Repository(vector_shop.path), Path("rankgate.yml"), None)
    searches, found = change.candidate.searches(change.exam), []
    with Searcher(shared_runtime, Progress()) as searcher:
        for number in range(3):
            index = replace(change.candidate.index, rebuild=number)
            hits = searcher.rank({name: replace(search, index=index) for name, search in searches.items()})
            found.append(fmean(hit in change.exam.queries[name].grades for name in hits for hit in hits[name].ids))
    assert len(set(found)) > 1 and found[1:] == pytest.approx([found[0]] * 2, abs=0.07)


def test_the_noise_of_a_second_engines_graph_is_measured_for_parity(vector_shop, gate):
    shutil.copytree(vector_shop.path / "search/conf", vector_shop.path / "second")
    rule = "{rule: parity, engine: {kind: solr, version: 9.10.1}, index: second, min_overlap: 0.5}"
    vector_shop.append("rankgate.yml", f"policy: [{rule}]\nfix: {{seconds: 0}}\n")
    vector_shop.merge()
    vector_shop.replace("second/schema.xml", 'hnswBeamWidth="20"', 'hnswBeamWidth="21"')
    result = gate(vector_shop)
    assert result.verdict == "pass" and "another build" in message_of(result, "parity")
    vector_shop.replace("second/schema.xml", '"4" hnswBeamWidth="21"', '"1" hnswBeamWidth="1"')
    assert rules_at(gate(vector_shop), "fail") == {"parity"}


def test_an_edit_that_leaves_the_graph_alone_needs_no_rebuild_and_excuses_nothing(vector_shop, gate):
    vector_shop.replace("search/conf/schema.xml", "</schema>", '<field name="spare" type="string"/></schema>')
    result = gate(vector_shop)
    assert (result.verdict, "vector_noise" in rules_at(result, "warn")) == ("pass", False)
    vector_shop.replace("search/query.json", "topK=10", "topK=9")
    vector_shop.append("rankgate.yml", "fix: {seconds: 0}\n")
    assert "mean" in rules_at(gate(vector_shop), "fail")


def test_a_hybrid_query_ranks_by_text_and_by_each_querys_vector(vector_shop, gate):
    vector_shop.append("data/products.jsonl", '{"id": "by-text", "title": "text"}\n')
    parts = {
        "words": "{!edismax qf=title^50 v=$text}",
        "near": "{!knn f=vector topK=10}{{ vector }}",
        "text": "{{ query }}",
    }
    vector_shop.write("search/query.json", {"q": "{!bool should=$words should=$near}", "defType": "lucene", **parts})
    result = gate(vector_shop)
    before, after = rankings(result, "baseline")["0"], rankings(result, "candidate")["0"]
    assert after[0] == "by-text" and set(after) & set(before)


def test_a_worse_vector_index_still_fails(vector_shop, gate):
    vector_shop.replace("search/conf/schema.xml", '"4" hnswBeamWidth="20"', '"1" hnswBeamWidth="1"')
    assert "mean" in rules_at(gate(vector_shop), "fail")
