"""Index configs and setup, as teams keep them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import requests

from gate.engines import kind_of
from gate.repo.git import Repository
from gate.sides.reading import read_change
from tests.repository import INDEX, TEXT, search_in
from tests.results import assert_error, rankings

MAPPINGS = INDEX["mappings"]
SETTINGS = {"similarity": {"default": {"type": "BM25", "b": 0.5}}}
WHOLE = {"settings": SETTINGS, "mappings": MAPPINGS}
TEMPLATE = {"_meta": {"owner": "search"}, "template": WHOLE | {"lifecycle": {"data_retention": "7d"}}}


def sofa_rankings(result):
    return rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]


def set_up(shop, *requests):
    if "setup:" not in shop.read("rankgate.yml"):
        shop.append("rankgate.yml", "setup: search/setup.json\n")
    shop.write("search/setup.json", [{"method": "PUT", "path": path, "body": body} for path, body in requests])


@pytest.mark.parametrize(
    "files",
    [
        [TEMPLATE],
        [{"index_templates": [{"name": "shop", "index_template": TEMPLATE}]}],
        [{"version": 3, **WHOLE}],
        [{"shop-7": WHOLE}],
        [{"settings": {"index": SETTINGS}, "mappings": {"product": MAPPINGS}}],
        [SETTINGS, MAPPINGS],
        [{"index.similarity.default": {"type": "BM25", "b": 0.5}}, {"_doc": MAPPINGS}],
        [
            {"template": {"mappings": {"properties": {"title": {"type": "keyword", "ignore_above": 9}}}}},
            {"composed_of": ["0"], "template": {"settings": SETTINGS, "mappings": {"properties": {"title": TEXT}}}},
            {"properties": {"text": TEXT}},
        ],
    ],
    ids=["template", "get-template", "legacy-template", "get-index", "old-type", "bare", "bare-typed", "merged"],
)
def test_every_form_of_one_config_is_the_same_index(shop, dry_gate, files):
    shop.write("search/index.json", WHOLE)
    shop.merge()
    for number, content in enumerate(files):
        shop.write(f"search/{number}.yml", content)
    shop.replace("rankgate.yml", "search/index.json", json.dumps([f"search/{n}.yml" for n in range(len(files))]))
    result = dry_gate(shop)
    assert (result.verdict, result.measured) == ("pass", False), result.error


def test_a_template_whose_components_are_missing_is_an_error(shop, dry_gate):
    shop.write("search/index.json", TEMPLATE | {"composed_of": ["analysis"]})
    assert_error(dry_gate(shop), "search/index.json", "composed_of")


def test_what_the_engine_prints_of_an_index_can_be_pasted(shop, gate, node):
    body = INDEX | {"aliases": {"pasted-alias": {}}, "settings": {"blocks.write": True}}
    requests.put(f"{node.url()}/pasted", json=body).raise_for_status()
    shop.write("search/index.json", requests.get(f"{node.url()}/pasted").json())
    assert sofa_rankings(gate(shop)) == (["p6", "p7"], ["p6", "p7"])
    assert list(requests.get(f"{node.url()}/_alias/pasted-alias").json()) == ["pasted"]


def test_each_side_has_its_own_hunspell_dictionary(shop, gate):
    analysis = {
        "filter": {"stems": {"type": "hunspell", "locale": "en"}},
        "analyzer": {"default": {"tokenizer": "standard", "filter": ["lowercase", "stems"]}},
    }
    shop.write("search/index.json", {"analysis": analysis})
    shop.append("rankgate.yml", "files: {hunspell/en/en.aff: en.aff, hunspell/en/en.dic: en.dic}\n")
    shop.write("en.aff", "SET UTF-8\nSFX S Y 1\nSFX S 0 s .\n")
    shop.write("en.dic", "1\nsofa/S\n")
    shop.replace("data/queries.csv", "sofa", "sofas")
    shop.merge()
    shop.write("en.dic", "1\nlamp/S\n")
    assert sofa_rankings(gate(shop)) == (["p6", "p7"], [])


def test_a_change_to_only_an_ingest_pipeline_is_measured(any_shop, gate):
    def retitling(product):
        script = {"script": {"lang": "painless", "source": f"if (ctx.id == '{product}') ctx.title = 'sofa'"}}
        set_up(
            any_shop,
            ("_scripts/retitle", script),
            ("_ingest/pipeline/inner", {"processors": [{"script": {"id": "retitle"}}]}),
            ("/_ingest/pipeline/outer", {"processors": [{"pipeline": {"name": "inner"}}]}),
        )

    any_shop.write("search/index.json", INDEX | {"settings": {"default_pipeline": "outer"}})
    retitling("p1")
    any_shop.merge()
    retitling("p2")
    assert sofa_rankings(gate(any_shop)) == (["p1", "p6", "p7"], ["p2", "p6", "p7"])


@pytest.mark.parametrize("named_in", ["body", "settings"])
def test_a_change_to_only_a_search_pipeline_is_measured(any_shop, gate, named_in):
    hiding = {"filter_query": {"query": {"bool": {"must_not": {"ids": {"values": ["p6"]}}}}}}
    any_shop.write("search/hide.json", {"request_processors": [hiding]})
    set_up(any_shop, ("_search/pipeline/hide", "hide.json"))
    if named_in == "body":
        any_shop.write("search/query.json", search_in("title", "text", search_pipeline="hide"))
    else:
        any_shop.write("search/index.json", INDEX | {"settings": {"index.search.default_pipeline": "hide"}})
    any_shop.merge()
    any_shop.replace("search/hide.json", "p6", "p7")
    assert sofa_rankings(gate(any_shop)) == (["p7"], ["p6"])


def test_each_side_has_its_own_stored_script(any_shop, gate):
    set_up(any_shop, ("_scripts/score", "search/score.painless"))
    any_shop.write("search/score.painless", "_score")
    any_shop.write(
        "search/query.json", {"query": {"script_score": search_in("title^3", "text", script={"id": "score"})}}
    )
    any_shop.merge()
    any_shop.write("search/score.painless", "1 / _score")
    assert sofa_rankings(gate(any_shop)) == (["p6", "p7"], ["p7", "p6"])


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("DELETE", "_ingest/pipeline/live"),
        ("PUT", "two words"),
        ("PUT", "_scripts/../products"),
    ],
)
def test_setup_sends_only_a_put_or_post_of_a_plain_path(shop, dry_gate, method, path):
    shop.append("rankgate.yml", "setup: setup.yml\n")
    shop.write("setup.yml", f"# First\n- {{method: {method}, path: {path}, body: {{}}}}\n")
    assert_error(dry_gate(shop), "setup.yml, line 2", "is not allowed", "_search/pipeline/NAME")


def test_a_rejected_pipeline_gives_its_file_and_the_reason(shop, gate):
    set_up(shop, ("_ingest/pipeline/tidy", {"processors": [{"polish": {}}]}))
    assert_error(gate(shop), "search/setup.json", "_ingest/pipeline/tidy", "[polish]")


def test_a_rebuild_adds_no_segment_and_nested_fields_are_seen(shop, node):
    shop.write("search/index.json", {"properties": {"parts": {"type": "nested"}}})
    shop.append("data/products.jsonl", '{"id": "p9", "parts": [{"name": "leg"}]}\n')
    spec = read_change(Repository(shop.path), Path("rankgate.yml"), None).candidate.index
    engine = kind_of(spec.engine).connect(node, spec.engine)
    indexes = [engine.build(replace(spec, rebuild=number), lambda count: None) for number in range(3)]
    assert [len(requests.get(f"{node.url()}/_cat/segments/{i.name}?format=json").json()) for i in indexes] == [1, 1, 1]
    assert indexes[0].coverage({"parts.name", "title", "colour"}) == {"parts.name": 1 / 9, "title": 8 / 9, "colour": 0}
