"""The clock, chance, and which rankings may be cached."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from gate.engines.adapter import RequestOptions
from gate.engines.solr import Solr
from gate.engines.solr.layout import by_name
from gate.engines.solr.parameters import Request
from gate.engines.solr.plugins import Plugins
from gate.engines.solr.reads import has_repeatable_parsers, may_search_vectors, other_collections
from gate.model.search import Search
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.engines.solr.conftest import add_handler, ask, configure, extend_schema, on_both_majors
from tests.engines.solr.test_configsets import CHAIN, index_of, use_bundled
from tests.engines.solr.test_ltr import FEATURES, RERANK, add_ltr
from tests.repository import PRODUCTS, json_lines
from tests.results import assert_error, message_of, rankings

DAYS = [datetime(2001, 9, day, tzinfo=UTC) for day in (9, 10)]
DATE = '<fieldType name="date" class="solr.DatePointField"/><field name="added" type="date" {}/>'
STAMP = '<processor class="solr.TimestampUpdateProcessorFactory"><str name="fieldName">added</str></processor>'


def encoded(body):
    return Solr.request(body, RequestOptions(10, DAYS[0], None))


def params_of(body):
    return Request.of(encoded(body)).params


def has_known_plugins(repo):
    return Plugins(by_name(index_of(repo).files)).are_repeatable()


def keys_on_two_days(repo):
    return {replace(index_of(repo), now=day).key for day in DAYS}


@pytest.mark.parametrize(
    ("body", "is_known"),
    [
        ({"q": "lamp knn", "defType": "edismax", "fq": ["{!tag=a}a:b", "{!collapse field=a}"], "rq": RERANK}, True),
        ({"query": {"bool": {"must": {"edismax": "lamp"}}}, "filter": [{"#a": "a:b"}, {"param": "b"}]}, True),
        ({"q": "{!join from=a to=b}lamp"}, True),
        ({"q": "{!join fromIndex=brands from=a to=b}lamp"}, False),
        ({"q": "[1,2]", "defType": "knn"}, False),
        ({"q": "{!bool should=$a}", "a": "{! type=vectorSimilarity f=v}[1]"}, False),
        ({"q": "lamp", "bq": 'a _query_:"{!tomorrows_parser}b"'}, False),
        ({"q": "{!query defType=shop v=a}"}, False),
        ({"query": {"bool": {"should": [{"knn": {"f": "v"}}]}}}, False),
        ({"query": {"param": "a"}, "queries": {"a": {"shop": "b"}}}, False),
        ({"json": "{query: loose}"}, False),
    ],
)
def test_only_known_parsers_are_cached(body, is_known):
    assert has_repeatable_parsers(params_of(body)) == is_known


def test_a_join_names_its_collection_in_any_form():
    body = {"query": {"join": {"fromIndex": "a"}}, "filter": "{!join fromIndex=$b}c", "params": {"b": "brands"}}
    assert other_collections(params_of(body)) == {"a", "brands"}


@pytest.mark.slow
@on_both_majors
@pytest.mark.parametrize("name", ["_default", "sample_techproducts_configs"])
def test_a_stock_configset_is_cached_past_midnight(solr, version, name):
    use_bundled(solr, version, name)
    solr.replace("rankgate.yml", "kind: solr", "kind: solr, modules: [ltr]")
    assert has_known_plugins(solr) and len(keys_on_two_days(solr)) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("search/conf/configoverlay.json", {"searchComponent": {"a": {"class": "shop.Shuffle"}}}),
        ("search/lib/shop.jar", b"any class"),
        ("ltr/features.json", [FEATURES[0], FEATURES[1] | {"class": "shop.LiveStockFeature"}]),
        ("search/conf/solrconfig.xml", '<requestHandler name="/a" class="shop.Handler" startup="lazy"/>'),
        ("search/conf/solrconfig.xml", '<updateProcessor class="solr.TomorrowsUpdateProcessorFactory"/>'),
    ],
)
def test_an_unknown_class_is_never_cached(solr, name, content):
    add_ltr(solr)
    assert has_known_plugins(solr)
    configure(solr, content) if name.endswith(".xml") else solr.write(name, content)
    assert not has_known_plugins(solr)


def test_the_date_is_in_the_key_only_if_the_load_reads_it(solr):
    add_handler(solr, "defaults", bf="ms(NOW,added)")
    extend_schema(solr, DATE.format("") + '<!-- default="NOW" -->')
    assert len(keys_on_two_days(solr)) == 1
    solr.append("rankgate.yml", "setup: setup.json\n")
    solr.write("setup.json", [{"path": "/schema", "body": {"add-field": {"name": "seen", "default": "NOW/DAY"}}}])
    assert len(keys_on_two_days(solr)) == 2


@pytest.mark.parametrize("source", ["default", "processor", "corpus"])
def test_documents_are_loaded_at_the_exams_time(solr, gate, source):
    solr.append("rankgate.yml", "now: 2001-09-09T01:46:40\n")
    extend_schema(solr, DATE.format('default="NOW"' if source == "default" else ""))
    if source == "processor":
        configure(solr, CHAIN.format(STAMP))
    if source == "corpus":
        solr.write("data/products.jsonl", json_lines(product | {"added": "NOW"} for product in PRODUCTS))
    ask(solr, fq='added:"2001-09-09T01:46:40Z"')
    solr.merge()
    assert rankings(gate(solr, force=True), "candidate")["q4"][0] == "p8"


def test_ltr_is_cached_unless_a_document_reads_the_clock(solr, shared_runtime):
    add_ltr(solr)
    extend_schema(solr, DATE.format(""))
    request, found = encoded({"q": "lamp", "rq": "{!ltr model=shop efi.query=$q}"}), []
    with Searcher(shared_runtime, Progress()) as searcher:
        for added in ("2001-01-01T00:00:00Z", "NOW-1DAY"):
            solr.write("data/products.jsonl", json_lines(product | {"added": added} for product in PRODUCTS))
            spec = index_of(solr)
            found.append(searcher.index(spec).is_repeatable(Search(spec, request, 10, "")))
    assert found == [True, False]


def test_a_random_field_is_refused_but_its_name_in_a_text_is_not(solr, gate):
    extend_schema(solr, '<fieldType name="r" class="solr.RandomSortField"/><dynamicField name="random_*" type="r"/>')
    ask(solr, q="{{ query }} random_1")
    assert gate(solr).measured
    add_handler(solr, "defaults", sort="score desc, random_1 asc")
    assert_error(gate(solr), '"random_1" is a RandomSortField')


def test_an_update_script_with_its_own_clock_is_refused(solr, dry_gate):
    script = '<processor class="solr.ScriptUpdateProcessorFactory"><str name="script">load.js</str></processor>'
    configure(solr, CHAIN.format(script))
    solr.write(
        "search/conf/load.js", "// Math.random()\nfunction processAdd(c) { c.solrDoc.addField('a', new Date()) }"
    )
    assert_error(dry_gate(solr), "search/conf/load.js", "new Date()")


@pytest.mark.parametrize(
    ("body", "has_one"),
    [
        ({"q": "{!knn f=v}[1,2]"}, True),
        ({"q": "{!f=v type=$parser v=$vector}", "parser": "knn", "vector": "[1,2]"}, True),
        ({"q": "[1,2]", "defType": "vectorSimilarity"}, True),
        ({"query": {"bool": {"should": [{"knn": {"f": "v"}}]}}}, True),
        ({"q": "{!shop f=v}[1,2]"}, True),
        ({"q": "knn lamp", "defType": "edismax"}, False),
    ],
)
def test_a_vector_parser_is_found_in_any_form(body, has_one):
    assert may_search_vectors(params_of(body)) == has_one


def test_a_vector_search_that_only_the_handler_names_is_rebuilt_and_not_cached(solr, gate, shared_runtime):
    vectors = '<fieldType name="v" class="solr.DenseVectorField" vectorDimension="2"/><field name="v" type="v"/>'
    extend_schema(solr, vectors)
    solr.write("data/products.jsonl", json_lines(product | {"v": [1, at]} for at, product in enumerate(PRODUCTS)))
    add_handler(solr, "invariants", fq="{!knn f=v topK=50}[1,2]")
    solr.merge()
    solr.append("data/products.jsonl", json_lines([{"id": "new", "title": "sofa", "v": [1, 2]}]))
    assert "of 4 rankings" in message_of(gate(solr), "vector_noise")
    with Searcher(shared_runtime, Progress()) as searcher:
        spec, request = index_of(solr), Solr.request({"q": "title:lamp"}, RequestOptions(10, DAYS[0], "/shop"))
        assert not searcher.index(spec).is_repeatable(Search(spec, request, 10, ""))


def test_an_index_tells_which_ids_it_has(solr, shared_runtime):
    solr.append("data/products.jsonl", json_lines([{"id": "a, b", "title": "odd"}]))
    with Searcher(shared_runtime, Progress()) as searcher:
        assert searcher.index(index_of(solr)).documents_among(["p1", "gone", "a, b", "p2,p3"]) == {"p1", "a, b"}
