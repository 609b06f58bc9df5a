"""Whatever of the user's could move a ranking is applied, or is named as an omission."""

from pathlib import Path

import pytest

from gate.engines.opensearch import analysis, harmless
from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.omissions import of_definition
from gate.errors import InputError
from tests.engines.opensearch.built import Built, search, spec_of

MAIN, PART = {"term": {"kind": "main"}}, {"term": {"kind": "part"}}
DOCUMENTS = [{"id": "a", "kind": "part", "likes": ["b"]}, {"id": "b", "kind": "main"}]
STOPS = {"analysis": {"filter": {"stops": {"type": "stop", "stopwords_path": "stop.txt"}}}}


def omitted(written, **keys):
    return {omission.key: omission.digest for omission in of_definition(Definition.of(spec_of(written, **keys)), ())}


@pytest.mark.parametrize(
    ("index", "keys"),
    [
        ({"settings": {"number_of_shards": "1", "number_of_replicas": 2, "sort.field": "a"}}, []),
        ({"settings": {"routing.allocation.include.zone": "a", "blocks.read_only": True}}, []),
        (
            {"settings": {"number_of_shards": 3, "blocks.read": True}},
            ["settings.number_of_shards", "settings.blocks.read"],
        ),
        ({"settings": {"merge.policy": "tiered"}}, ["settings.merge.policy"]),
        ({"aliases": {"shop": {"filter": MAIN}, "writing": {"is_write_index": True}}}, []),
        ({"aliases": {"shop": {"filter": MAIN}, "all": {}}}, ["aliases.shop.filter"]),
        ({"aliases": {"shop": {"filter": {"term": {"_index": "news"}}}}}, ["aliases.shop.filter"]),
        ({"aliases": {"shop": {"search_routing": "1"}}}, ["aliases.shop.search_routing"]),
        ({"template": {}, "index_patterns": ["a*"], "priority": 1, "version": 2}, ["index_patterns", "priority"]),
        ({"template": {}, "data_stream": {}, "settings": {"a": 1}}, ["data_stream", "settings"]),
        ({"mappings": {"_doc": {"_all": {"analyzer": "english"}}}}, ["mappings._all"]),
        ({"mappings": {"_doc": {"_all": {"enabled": False}}}}, []),
    ],
)
def test_an_index_configs_omissions_are_named(index, keys):
    assert list(omitted({"index.json": index})) == keys


def test_what_setup_and_files_hold_in_vain_is_named():
    by_index = {"processors": [{"drop": {"if": "ctx._index == 'old'"}}]}
    setup = [
        {"path": "_ingest/pipeline/used?timeout=1s&if_version=2", "body": by_index},
        {"path": "_search/pipeline/unused", "body": {}},
        {"path": "_scripts/query", "body": {"script": {"lang": "mustache", "source": "{}", "options": {"a": "b"}}}},
    ]
    files = {"index.json": {"default_pipeline": "used"}, "setup.json": setup, "words.dic": b"a"}
    assert omitted(files, query={"id": "query"}, files={"ik/words.dic": "words.dic"}).keys() == {
        *("files: ik/words.dic", "_ingest/pipeline/used", "_ingest/pipeline/used?if_version"),
        *("_search/pipeline/unused", "_scripts/query: script.options"),
    }


def composed(*names):
    fields = {"a": {"type": "text", "analyzer": "english"}, "b": {"type": "text", "norms": False}}
    files = {f"{name}.json": {"template": {"mappings": {"properties": {"title": fields[name]}}}} for name in fields}
    files["template.json"] = {"composed_of": names, "index_patterns": ["*"], "template": {}}
    definition = Definition.of(spec_of(files, index=list(files)))
    return definition.mappings["properties"]["title"], definition.left_out.get("composed_of")


def test_components_are_composed_in_the_templates_order_and_a_later_field_replaces_an_earlier():
    assert composed("a", "b") == ({"type": "text", "norms": False}, None)
    assert composed("b", "a") == ({"type": "text", "analyzer": "english"}, None)


@pytest.mark.parametrize("names", [[], ["a"], ["a", "other"]])
def test_a_composition_that_the_files_do_not_match_is_left_out(names):
    assert composed(*names)[1] == [names]


def inlined(content):
    definition = Definition.of(spec_of({"index.json": STOPS, "stop.txt": content}))
    assert definition.analysis_files[0].content == content
    return analysis.inlined(definition.settings, definition.analysis_files)["analysis.filter.stops.stopwords"]


def test_an_analysis_file_is_inlined_as_the_engine_would_read_it():
    assert inlined("\ufeffthe\r\n# no\n #yes \rof\u00a0\n\n".encode()) == ["\ufeffthe", "#yes", "of\u00a0"]
    with pytest.raises(InputError, match=r"stop\.txt: the engine reads only UTF-8"):
        inlined("the".encode("utf-16"))


def test_searches_go_through_the_alias_filter(node):
    built = Built(node, {"index.json": {"aliases": {"shop": {"filter": MAIN}}}}, DOCUMENTS)
    assert built.ids({"match_all": {}}) == ["b"]
    explained = built.index.explainer.explain(search(built.spec, {}), ["a", "b"])
    assert {name: found.matches for name, found in explained.items()} == {"a": False, "b": True}


def test_an_alias_in_a_request_means_the_index_under_test_and_any_other_name_is_an_omission(node):
    built = Built(node, {"index.json": {"aliases": {"shop": {}}}}, DOCUMENTS)

    def keys(body):
        return [(omission.file, omission.key) for omission in built.index.omissions([search(built.spec, body)])]

    def liked(index):
        return {"terms": {"id": {"index": index, "id": "a", "path": "likes"}}}

    assert (built.ids(liked("shop")), keys({"query": liked("shop")})) == (["b"], [])
    assert built.ids({"terms": {"_index": ["shop"]}}) == ["a", "b"]
    with pytest.raises(InputError, match='has no index "users"'):
        built.ids(liked("users"))
    assert built.ids(PART, indices_boost=[{"news": 2}]) == ["a"]
    assert keys({"indices_boost": [{"news": 2}]}) == [("q.json", "query: indices_boost")]
    for query in [
        {"term": {"_index": "news"}},
        {"more_like_this": {"like": [{"_index": "news", "_id": "1"}]}},
        {"query_string": {"query": "_index:news"}},
    ]:
        assert keys({"query": query}) == [("q.json", "query: _index")]
    assert keys({"query": {"match": {"index": "an _index: of books"}}}) == []


def test_the_docs_show_the_whole_harmless_list():
    page = (Path(__file__).parents[3] / "docs/opensearch.md").read_text(encoding="utf-8")
    names = [name for key, listed in vars(harmless).items() if key.startswith("HARMLESS") for name in listed]
    assert [name for name in names if f"`{name}" not in page] == []


def test_the_keys_that_choose_a_templates_indexes_matter_only_when_edited():
    template = {"template": {}, "index_patterns": ["a*"], "priority": 1, "data_stream": {}}
    omissions = of_definition(Definition.of(spec_of({"index.json": template})), ())
    assert [omission.key for omission in omissions if not omission.only_edits_matter] == ["data_stream"]
