"""Configsets and corpora as teams have them."""

import io
import random
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from gate.config.rankgate_yml import Config, SearchConfig
from gate.corpus.file_corpus import FileCorpus
from gate.engines.solr import Solr
from gate.model.search import EngineSpec
from gate.repo.git import Repository
from gate.repo.trees import Folder, WorkingTree
from gate.runtimes.packages import install
from gate.searcher.searcher import Searcher
from gate.sides.side import read_side
from gate.system.progress import Progress
from tests.engines.solr.conftest import ask, configure, extend_schema, on_both_majors
from tests.repository import PRODUCTS, json_lines
from tests.results import assert_error, rankings


def solr_home(version):
    return install(Solr.distribution.package(EngineSpec("solr", version)), Progress()) / "libexec/apache-solr"


def use_bundled(repo, version, name):
    shutil.rmtree(repo.path / "search/conf")
    shutil.copytree(solr_home(version) / "server/solr/configsets" / name / "conf", repo.path / "search/conf")


def index_of(repo):
    folder = Folder(WorkingTree(Repository(Path(repo.path))), "")
    corpus = FileCorpus((folder.file("data/products.jsonl"),), "id", "title")
    return read_side(Config(folder.file("rankgate.yml")).part(SearchConfig), folder, corpus).index


@on_both_majors
def test_the_bundled_default_configset_works_as_it_is(solr, gate, version):
    use_bundled(solr, version, "_default")
    ask(solr, defType="edismax", qf="title^3 text")
    assert gate(solr).metrics["mrr@10"].candidate == 1


def test_conf_and_its_parent_are_the_same_index(solr, dry_gate):
    solr.replace("rankgate.yml", "index: search", "index: search/conf")
    result = dry_gate(solr)
    assert (result.verdict, result.measured) == ("pass", False)


def test_only_modules_that_load_with_the_core_are_enabled(solr):
    configure(solr, '<!-- <a class="solr.ltr.X"/> --><a enable="${on:false}" class="solr.ClusteringComponent"/>')
    solr.replace("search/conf/schema.xml", 'name="lowercase"', 'name="icuFolding"')
    solr.replace("rankgate.yml", "kind: solr", "kind: solr, modules: [langid]")
    assert index_of(solr).engine.modules == ("analysis-extras", "langid")


@on_both_majors
def test_jars_in_lib_load(solr, gate):
    jar = io.BytesIO()
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("packed.txt", "sofa, kettle\n")
    solr.write("search/lib/words.jar", jar.getvalue())
    solr.replace("search/conf/schema.xml", "synonyms.txt", "packed.txt")
    assert "p8" in rankings(gate(solr), "candidate")["q3"]


def test_files_includes_and_core_properties_reach_the_core(solr, gate):
    solr.write("words.txt", "sofa, kettle\n")
    solr.append("rankgate.yml", "files: {lang/words.txt: words.txt}\n")
    solr.write("search/core.properties", "name=shop\nwords=lang/words.txt\n")
    solr.replace("search/conf/schema.xml", "synonyms.txt", "${words}")
    solr.write("search/conf/indexing.xml", "<indexConfig><ramBufferSizeMB>1</ramBufferSizeMB></indexConfig>")
    configure(solr, '<xi:include href="indexing.xml" xmlns:xi="http://www.w3.org/2001/XInclude"/>')
    assert "p8" in rankings(gate(solr), "candidate")["q3"]


@on_both_majors
def test_setup_changes_only_its_own_side(solr, gate):
    managed = 'name="managedSynonymGraph" managed="shop"'
    solr.replace("search/conf/schema.xml", 'name="synonymGraph" synonyms="synonyms.txt"', managed)
    solr.merge()
    solr.write("search/setup.yml", "- {method: PUT, path: /schema/analysis/synonyms/shop, body: more.json}\n")
    solr.write("search/more.json", ["sofa", "kettle"])
    solr.append("rankgate.yml", "setup: search/setup.yml\n")
    result = gate(solr)
    assert "p8" in rankings(result, "candidate")["q3"]
    assert "p8" not in rankings(result, "baseline")["q3"]


@pytest.mark.parametrize("path", ["/../live/update", "/solr/live/update", "/%2e%2e/live", "/update?collection=live"])
def test_setup_cannot_leave_its_core(solr, dry_gate, path):
    solr.write("setup.json", [{"path": path}])
    solr.append("rankgate.yml", "setup: setup.json\n")
    assert_error(dry_gate(solr), "setup.json, request 1", "own core")


@pytest.mark.parametrize("has_own_key", [False, True])
def test_rankings_hold_corpus_ids_whatever_the_unique_key(solr, gate, has_own_key):
    solr.replace("search/conf/schema.xml", "<uniqueKey>id", "<uniqueKey>sku")
    solr.replace("search/conf/schema.xml", 'field name="id"', 'field name="sku"')
    if has_own_key:
        solr.write("data/products.jsonl", json_lines(p | {"sku": f'"{p["id"]}" \\'} for p in PRODUCTS))
    result = gate(solr)
    assert rankings(result, "candidate") == rankings(result, "baseline")


def test_an_export_is_indexed_as_its_source_was(solr, gate):
    extend_schema(solr, '<field name="all" type="text"/><copyField source="title" dest="all"/>')
    ask(solr, qf="all")
    solr.merge()
    solr.write("data/products.jsonl", json_lines(p | {"_version_": 17, "all": p["title"]} for p in PRODUCTS))
    result = gate(solr)
    assert rankings(result, "candidate") == rankings(result, "baseline")


TOLERANT = '<processor class="solr.TolerantUpdateProcessorFactory"/>'
CHAIN = """<updateRequestProcessorChain default="true">{}<processor class="solr.RunUpdateProcessorFactory"/>
</updateRequestProcessorChain>"""


@pytest.mark.parametrize("processor", ["", TOLERANT])
def test_a_rejected_document_is_named(solr, gate, processor):
    configure(solr, CHAIN.format(processor))
    solr.replace("data/products.jsonl", '"id": "p6"', '"id": "p6", "colour": "red"')
    assert_error(gate(solr), "data/products.jsonl, line 6", "colour")


def test_documents_that_are_not_indexed_are_missed(solr, gate):
    configure(
        solr,
        CHAIN.format(
            '<processor class="solr.IgnoreCommitOptimizeUpdateProcessorFactory">'
            '<int name="statusCode">200</int></processor>'
        ),
    )
    assert_error(gate(solr), "8 documents were sent and 0")


@on_both_majors
def test_a_rejected_configset_gives_the_reason_and_the_fix(solr, gate):
    solr.replace("search/conf/schema.xml", "synonyms.txt", "gone.txt")
    assert_error(gate(solr), "search/conf/solrconfig.xml", "gone.txt", "Add the file")


def test_equal_scores_keep_corpus_order_across_batches(solr, gate):
    configure(solr, "<indexConfig><maxBufferedDocs>7</maxBufferedDocs></indexConfig>")
    twins = [{"id": f"t{number * 7919 % 12000}", "title": "sofa"} for number in range(12000)]
    solr.append("data/products.jsonl", json_lines(twins))
    ask(solr, qf="title")
    assert list(rankings(gate(solr), "candidate")["q3"]) == [twin["id"] for twin in twins[:10]]


@on_both_majors
def test_a_vector_index_is_cut_by_document_counts_alone(solr, gate, shared_runtime):
    seeded = random.Random(1)
    extend_schema(
        solr,
        '<fieldType name="v" class="solr.DenseVectorField" vectorDimension="2"/><field name="vector" type="v"/>',
    )
    points = [{"id": f"v{n}", "vector": [seeded.random(), seeded.random()]} for n in range(92)]
    placed = [product | {"vector": [n + 5.0, 0.5]} for n, product in enumerate(PRODUCTS)]
    solr.write("data/products.jsonl", json_lines(placed + points))
    rows = "".join(f'q{n},text {n},"[{x}, 0.5]"\n' for n, x in enumerate([5, 8, 10, 12], 1))
    solr.write("data/queries.csv", "query_id,query,vector\n" + rows)
    ask(solr, q="{!knn f=vector topK=10}{{ vector }}", defType="lucene")
    solr.merge()
    assert gate(solr, force=True).metrics["mrr@10"].candidate == 1

    with Searcher(shared_runtime, Progress()) as searcher:
        cores = [searcher.index(replace(index_of(solr), rebuild=rebuild)).core for rebuild in range(3)]
        listings = [core.ask("GET", "/admin/segments")["segments"].values() for core in cores]
    assert [sorted(segment["size"] for segment in listing) for listing in listings] == [[100], [101], [102]]
