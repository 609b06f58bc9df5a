"""init, check, the schema, and grades from clicks."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from benchmarks import clicks
from gate.cli.demo import EXAMPLES
from gate.config.json_schema import config_schema
from gate.errors import InputError
from gate.pipeline import run_job
from gate.repo.git import Repository
from gate.searcher.searcher import Searcher
from gate.sides.reading import read_change
from gate.system.progress import Progress
from tests.repository import CONFIG, ENGINES, PRODUCTS, Repo, json_lines, move_to

DOCS = Path(__file__).parents[2] / "docs"


def without_stub_line(text):
    return "".join(line for line in text.splitlines(keepends=True) if "rankgate_stub" not in line)


def test_init_finds_a_repositorys_files_and_overwrites_nothing(shop, run_in):
    (shop.path / "rankgate.yml").unlink()
    shop.write("package.json", {"id": "app", "dependencies": {}})
    shop.write(".github/workflows/rankgate.yml", "mine")
    assert "there already" in run_in(shop.path, "init")
    assert yaml.safe_load(shop.read("rankgate.yml")) == yaml.safe_load(CONFIG)
    shop.append("rankgate.yml", "# mine\n")
    (shop.path / ".github/workflows/rankgate.yml").unlink()
    run_in(shop.path, "init")
    assert shop.read("rankgate.yml").endswith("# mine\n") and "merge_group" in shop.read(
        ".github/workflows/rankgate.yml"
    )


def test_init_in_a_subfolder_maps_labels_and_writes_a_template(tmp_path, run_in):
    repo = Repo(tmp_path)
    repo.git("init", "--quiet")
    repo.write("app/mapping.yml", "mappings: {properties: {name: {type: text}, size: {type: long}}}")
    repo.write("app/product.csv", "product_id\tname\n1\tBed\n2\tLamp\n")
    repo.write("app/label.csv", "id\tquery_id\tproduct_id\tlabel\n0\t0\t1\tExact\n1\t0\t2\tPartial\n")
    repo.write("app/query.csv", "query_id\tquery\n0\tbed\n")
    assert "app/search/query.json is a stub" in run_in(tmp_path / "app", "init")
    with pytest.raises(InputError, match="delete the rankgate_stub line"):
        run_in(tmp_path / "app", "check")
    repo.write("app/search/query.json", without_stub_line(repo.read("app/search/query.json")))
    assert "valid: 2 documents, 1 query, 2 judgments" in run_in(tmp_path / "app", "check")
    assert json.loads(repo.read("app/search/query.json"))["query"]["multi_match"]["fields"] == ["name"]
    steps = yaml.safe_load(repo.read(".github/workflows/rankgate.yml"))["jobs"]["rankgate"]["steps"]
    assert steps[2]["with"]["config"] == "app/rankgate.yml"


@pytest.mark.parametrize(("kind", "version"), [ENGINES[0], ENGINES[2], ENGINES[3]])
def test_a_quepid_export_and_a_live_engine_give_a_report_once_the_stub_is_confirmed(
    shop, shared_runtime, run_in, tmp_path, kind, version
):
    if kind == "solr":
        move_to(shop, kind, version)
    shop.write("data/products.jsonl", json_lines(PRODUCTS + [{"id": f"f {n}", "title": "Filler"} for n in range(200)]))
    spec = read_change(Repository(shop.path), Path("rankgate.yml"), None).candidate.index
    with Searcher(shared_runtime, Progress()) as searcher, shared_runtime(spec.engine, Progress()) as node:
        index = searcher.index(spec)
        name = index.core.name if kind == "solr" else index.name
    corpora = []
    for folder in ("first", "second"):
        repo = Repo(tmp_path / folder)
        repo.write("Shop_basic.csv", "query,docid,rating\nsofa,p6,3.0\nsofa,p8,0\nsofa,sold-out,2\nrug,,")
        repo.git("init", "--quiet")
        run_in(repo.path, "init", "--from", node.url(), "--index", name, "--sample", "20")
        corpora.append([json.loads(line) for line in repo.read("data/corpus.jsonl").splitlines()])
    assert corpora[0] == corpora[1] and 20 <= len(corpora[0]) <= 23
    assert all({**product, "_id": product["id"]} in corpora[0] or product in corpora[0] for product in PRODUCTS[5:])
    repo.write("search/query.json", without_stub_line(repo.read("search/query.json")))
    assert '"sold-out"' in run_in(repo.path, "check")
    result = run_job(Repository(repo.path), Path("rankgate.yml"), None, shared_runtime, Progress())
    assert (result.error, result.metrics["mrr@10"].candidate) == (None, 1)

    unjudged = Repo(tmp_path / "unjudged")
    unjudged.write("query.json", shop.read("search/query.json"))
    unjudged.write("queries.csv", "query\nkettle\n")
    unjudged.git("init", "--quiet")
    printed = run_in(unjudged.path, "init", "--from", node.url(), "--index", name, "--sample", "0")
    assert "valid: 1 document, 1 query, 0 judgments" in printed and "Steel kettle" in unjudged.read("data/corpus.jsonl")


def test_check_reports_what_would_weaken_the_gate(shop, run_in):
    shop.append("data/queries.csv", "q5,rug,category,\n")
    shop.append("data/judgments.csv", "q5,p1,0\nq1,gone,100\n")
    report = run_in(shop.path, "check")
    for phrase in (
        'lacks 1 of the 9 judged documents, such as "gone"',
        'for 1 query, such as "rug"',
        "Grades reach 100",
        "2 segments have under 10",
    ):
        assert phrase in report
    shop.replace("data/judgments.csv", ",p", ",sku-")
    with pytest.raises(InputError, match="No judged document is in"):
        run_in(shop.path, "check")


def test_the_schema_is_current_and_takes_every_form_in_the_manual():
    schema = json.loads((DOCS / "rankgate.schema.json").read_text())
    assert schema == json.loads(json.dumps(config_schema())), "Run: rankgate schema > docs/rankgate.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for config in EXAMPLES.glob("*/rankgate.yml"):
        validator.validate(yaml.load(config.read_text(), yaml.BaseLoader))
    examples = [
        line.split("`")[1] for line in (DOCS / "policy.md").read_text().splitlines() if line.startswith("| `{rule:")
    ]
    policy = json.loads(json.dumps([yaml.safe_load(example) for example in examples], default=str))
    validator.validate(
        {"judgments": [{"name": 2025, "path": "a"}], "corpus": ["a", "b"], "metrics": "mrr@5", "policy": policy}
    )
    assert len(policy) >= 11
    for wrong in ({"polcy": []}, {"policy": [{"rule": "mean", "top": 3}]}, {"engine": {"kind": "grep", "version": 1}}):
        assert not validator.is_valid({"judgments": "a", **wrong})


def test_grades_from_clicks_order_documents_better_than_the_click_rate():
    shares = clicks.compare(seed=11, queries=40)
    assert min(shares["the grades"], shares["the model's estimate"]) > shares["raw click rate"]


def test_a_document_with_too_little_evidence_stays_unjudged(tmp_path, run_in):
    rows = [
        "lamp,top,1,1000,100",
        "lamp,top,2,1000,50",
        "lamp,buried,2,1000,150",
        "lamp,ignored,1,1000,0",
        "lamp,rare,1,3,3",
    ]
    (tmp_path / "log.csv").write_text("\n".join(["Query,Doc ID,Rank,Impressions,Clicks", *rows]))
    printed = run_in(tmp_path, "judgments", "from-clicks", "log.csv").splitlines()
    assert printed[1:] == ["lamp,lamp,top,1", "lamp,lamp,buried,3", "lamp,lamp,ignored,0"]


def test_the_schema_command_lists_the_engines_in_a_process_of_its_own():
    done = subprocess.run([Path(sys.executable).with_name("rankgate"), "schema"], capture_output=True, check=True)
    assert json.loads(done.stdout)["$defs"]["EngineConfig"]["properties"]["kind"]["enum"][-1] == "solr"
