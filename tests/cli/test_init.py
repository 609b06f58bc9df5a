"""What init takes, what it leaves, and the path from a query log to a first comment."""

import json
import socket

import pytest
import yaml

from gate.cli.onboarding import discovery
from gate.errors import InputError
from gate.report.markdown import render_markdown
from tests.repository import INDEX, PRODUCTS, SOLR_CONFIG, SOLR_SCHEMA, Repo, json_lines, search_in

LOG = "desk lamp\nsofa\nkettle\nrunning shoes\ndesk lamp\n" * 4
RATINGS = "query,docid,rating\nsofa,p6,3\nsofa,p7,1\n"
DECOYS = {
    "package.json": {"id": "app", "title": "App", "dependencies": {}},
    "package-lock.json": {"name": "app", "packages": {"": {"id": "a"}}},
    "schema.json": {"properties": {"title": {"type": "string"}}},
    "dashboards/documents.ndjson": json_lines(
        {"id": f"v{n}", "type": "visualization", "attributes": {"title": "Sales", "visState": "{}"}} for n in range(3)
    ),
    "search/templates.json": [{"id": f"t{n}", "title": "By name", "source": search_in("title")} for n in range(3)],
    "data/users.csv": "id,email\n1,a@example.invalid\n2,b@example.invalid\n",
    "data/faq.csv": "id,question,score\n1,Why?,3\n2,How?,1\n",
    "relevance/query-boosts.json": {"title": {"boost": 3}, "text": {"boost": 1}},
    "es/count.json": {"query": {"match_all": {}}},
    "logs/queries.csv": "query,count\nsofa,12\nlamp,7\n",
}


def clone(path, kind="opensearch"):
    """An index config, a query, a corpus and a plain log."""
    repo = Repo(path)
    if kind == "solr":
        repo.write("solr/conf/solrconfig.xml", SOLR_CONFIG)
        repo.write("solr/conf/schema.xml", SOLR_SCHEMA)
        repo.write("solr/conf/synonyms.txt", "pot, pan\n")
        repo.write("solr/query.json", {"q": "{{ query }}"})
    else:
        repo.write("es/index.json", INDEX)
        repo.write("es/query.json", search_in("title^3", "text"))
    repo.write("export.jsonl", json_lines(PRODUCTS))
    repo.write("searches.log", LOG)
    repo.git("init", "--quiet", "--initial-branch=main")
    repo.commit()
    repo.git("checkout", "--quiet", "-b", "change")
    return repo


@pytest.fixture
def repo(tmp_path):
    return clone(tmp_path)


@pytest.fixture
def init(repo, run_in):
    def run(*arguments, **options):
        printed = run_in(repo.path, "init", *arguments, **options)
        return yaml.safe_load(repo.read("rankgate.yml")), printed

    return run


@pytest.mark.parametrize("kind", ["opensearch", "solr"])
@pytest.mark.parametrize("init_first", [True, False])
def test_a_clone_with_a_log_gets_a_comment_with_no_edit(tmp_path, run_in, gate, kind, init_first):
    repo = clone(tmp_path, kind)
    if init_first:
        assert run_in(repo.path, "init").endswith("Next: rankgate queries from-log searches.log > queries.csv\n")
    repo.write("queries.csv", "")  # as the shell does
    repo.write("queries.csv", run_in(repo.path, "queries", "from-log", "searches.log"))
    if not init_first:
        assert run_in(repo.path, "init").endswith("4 queries, 0 judgments.\nNext: rankgate run\n")
    result = gate(repo)
    assert result.verdict == "pass" and "4 queries ran" in render_markdown(result)

    if kind == "solr":
        repo.replace("solr/conf/solrconfig.xml", "title^3 text", "text")
    else:
        repo.write("es/query.json", search_in("text"))
    result = gate(repo)
    assert result.verdict == "fail" and "Steel kettle" in render_markdown(result)


def test_files_that_only_look_the_part_are_left(repo, init):
    for name, content in DECOYS.items():
        repo.write(name, content)
    repo.write("ratings.csv", RATINGS)
    config, printed = init()
    assert config == {
        "engine": {"kind": "opensearch", "version": "3.5.0"},
        "index": "es/index.json",
        "query": "es/query.json",
        "corpus": "export.jsonl",
        "judgments": "ratings.csv",
    }
    assert "3.5.0 is assumed" in printed and printed.endswith("Next: rankgate run\n")


def test_with_no_corpus_none_is_taken_and_the_gate_says_what_to_edit(repo, init, dry_gate):
    (repo.path / "export.jsonl").unlink()
    for name, content in {**DECOYS, "ratings.json": [{"id": n, "query": "a", "title": "b"} for n in "12"]}.items():
        repo.write(name, content)
    config, printed = init()
    assert config["corpus"] == "TODO" and "corpus: none was found" in printed
    assert "rankgate.yml, line 4: corpus is still TODO" in dry_gate(repo).error


def test_several_candidates_are_listed_and_none_is_taken(repo, init):
    repo.write("es/other.json", search_in("text"))
    config, printed = init()
    assert config["query"] == "TODO" and "  es/other.json\n  es/query.json\n" in printed
    assert not (repo.path / "search").exists()


def test_a_terminal_is_asked(repo, init, monkeypatch):
    monkeypatch.setattr(discovery, "is_terminal", lambda: True)
    repo.write("es/other.json", search_in("text"))
    config, printed = init(typed="7\n2\n")
    assert config["query"] == "es/query.json" and "2. es/query.json" in printed


def test_options_name_each_file_outright(repo, init):
    repo.write("b/index.json", INDEX)
    repo.write("b/q.json", {"query": {"match": {"title": "{{ keywords }}"}}})
    repo.write("b/1.csv", "sku,name\na,Lamp\nb,Bed\n")
    repo.write("b/2.csv", "sku,name\nc,Rug\n")
    repo.write("b/list.csv", "text\nrug\n")
    files = "--index b/index.json --query b/q.json --corpus b/1.csv --corpus b/2.csv --queries b/list.csv"
    config, printed = init(*files.split(), "--engine", "elasticsearch:8.15.0")
    assert config["engine"] == {"kind": "elasticsearch", "version": "8.15.0"}
    assert config["corpus"] == {"path": ["b/1.csv", "b/2.csv"], "id_field": "sku", "title_field": "name"}
    assert "valid: 3 documents, 1 query" in printed


@pytest.mark.parametrize("option", ["--index", "--query", "--corpus", "--queries", "--judgments"])
def test_a_file_outside_the_repository_is_refused_before_anything_is_written(tmp_path, run_in, option):
    repo = clone(tmp_path / "shop")
    (tmp_path / "outside.csv").write_text(RATINGS)
    with pytest.raises(InputError, match=f'{option} "../outside.csv" is outside the repository'):
        run_in(repo.path, "init", option, "../outside.csv")
    assert not repo.git("status", "--porcelain")


def test_a_live_engine_that_is_out_of_reach_is_blamed_on_the_url(init, monkeypatch):
    monkeypatch.setattr("gate.engines.connection._SECONDS_TO_DIE", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"(?s)Cannot connect to the URL of --from.*refused"):
            init("--from", f"http://127.0.0.1:{closed.getsockname()[1]}", "--index", "products")


@pytest.mark.parametrize("text", ["desk lamp", "$query"])
def test_a_request_with_an_example_text_is_not_replaced_by_a_stub(repo, init, text):
    repo.write("es/query.json", {"query": {"match": {"title": text}}})
    config, _ = init()
    assert config["query"] == "es/query.json" and not (repo.path / "search").exists()
    repo.write("queries.csv", "query\nsofa\n")
    assert 'Put "{{ query }}" where the text goes' in init()[1]


def test_the_corpus_and_its_id_field_are_those_that_hold_the_judged_ids(repo, init):
    repo.write("ratings.csv", RATINGS.replace(",p", ",X"))
    repo.write("new.jsonl", json_lines({**found, "code": found["id"].replace("p", "X")} for found in PRODUCTS))
    config, printed = init()
    assert config["corpus"] == {"path": "new.jsonl", "id_field": "code"}
    assert "passed over export.jsonl (it holds no judged id)" in printed


def test_an_index_that_declares_no_fields_takes_the_corpus_that_the_query_searches(repo, init):
    repo.write("es/index.json", {"settings": {"number_of_shards": 1}})
    repo.write("users.csv", DECOYS["data/users.csv"])
    assert init()[0]["corpus"] == "export.jsonl"


def test_only_the_corpus_may_be_ignored_by_git(repo, init):
    repo.git("rm", "--quiet", "--cached", "export.jsonl")
    repo.write(".gitignore", "*.jsonl\nout/\n")
    repo.write("out/es/index.json", INDEX)
    repo.write("out/es/query.json", search_in("title"))
    config, _ = init()
    assert (config["index"], config["query"], config["corpus"]) == ("es/index.json", "es/query.json", "export.jsonl")


def test_settings_beside_the_mappings_are_part_of_the_index(repo, init):
    repo.write("es/settings.json", {"analysis": {"analyzer": {"default": {"type": "english"}}}})
    assert init()[0]["index"] == ["es/settings.json", "es/index.json"]


def test_a_sample_with_no_segments_is_taken_and_its_log_is_not(repo, init, run_in):
    repo.write("top-queries.csv", "query,count\nsofa,5\nlamp,5\n")
    repo.write("data/sample.csv", run_in(repo.path, "queries", "from-log", "top-queries.csv"))
    assert init()[0]["queries"] == "data/sample.csv"


def test_the_sample_is_never_written_over_a_log(repo, init):
    repo.git("mv", "searches.log", "queries.csv")
    assert init()[1].endswith("from-log queries.csv > queries2.csv\n")


VECTORS = json.dumps({"mappings": {"properties": {"title": {"type": "text"}, "v": {"type": "dense_vector"}}}})


@pytest.mark.parametrize(
    ("kind", "name", "content", "engine"),
    [
        ("opensearch", "compose.yml", "a:\n  image: opensearchproject/opensearch:2.11.1\n", "opensearch 2.11.1"),
        ("opensearch", "compose.yml", "a:\n  image: 'opensearchproject/opensearch:${V:-2}'\n", "opensearch 2.19.1"),
        ("opensearch", "compose.yml", "image: a/opensearch-dashboards:2.1.0\nurl: opensearch:9200", "opensearch 3.5.0"),
        ("opensearch", "es/Dockerfile", "FROM a.example/elasticsearch/elasticsearch:8.6.2", "elasticsearch 8.6.2"),
        ("opensearch", "es/index.json", VECTORS, "elasticsearch 9.2.4"),
        ("opensearch", "all.yml", "- image: a/opensearch:2.1.0\n- image: elasticsearch:8.1.0", "TODO"),
        ("solr", "compose.yml", "- image: solr:9.8.1-slim\n- image: elasticsearch:8.1.0", "solr 9.8.1"),
        ("solr", "solr/conf/solrconfig.xml", SOLR_CONFIG.replace("9.12", "10.3"), "solr 10.0.0"),
    ],
)
def test_the_engine_follows_the_evidence(tmp_path, run_in, kind, name, content, engine):
    repo = clone(tmp_path, kind)
    repo.write(name, content)
    run_in(repo.path, "init")
    written = yaml.safe_load(repo.read("rankgate.yml"))["engine"]
    assert (written if written == "TODO" else " ".join(written.values())) == engine


def test_a_wrong_option_writes_nothing(repo, init):
    with pytest.raises(InputError, match="Write --engine like"):
        init("--engine", "grep")
    with pytest.raises(InputError, match="add --from URL"):
        init("--index", "products")
    assert not repo.git("status", "--porcelain")
