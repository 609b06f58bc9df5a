"""Features that only Elasticsearch's official image has. Collected with RANKGATE_TEST_RUNTIME=docker."""

from tests.contract.engines import ELASTICSEARCH, parametrize_engines
from tests.results import rankings, rules_at

pytestmark = parametrize_engines(ELASTICSEARCH)

ANALYSIS = {
    "filter": {"synonyms": {"type": "synonym_graph", "synonyms_set": "words", "updateable": True}},
    "analyzer": {"search": {"tokenizer": "standard", "filter": ["lowercase", "synonyms"]}},
}
TEXT_FIELD = {"type": "text", "analyzer": "standard", "search_analyzer": "search"}
TEMPLATE = '{"query": {"multi_match": {"query": "{{words}}", "fields": {{#toJson}}fields{{/toJson}} }}}'


def write_synonym_set(repo, rule):
    body = {"synonyms_set": [{"synonyms": rule}]}
    repo.write("search/setup.json", [{"method": "PUT", "path": "_synonyms/words", "body": body}])


def test_each_revision_has_its_own_synonym_set(engine_shop, gate):
    mappings = {"properties": {"title": TEXT_FIELD, "text": TEXT_FIELD}}
    engine_shop.write("search/index.json", {"settings": {"analysis": ANALYSIS}, "mappings": mappings})
    engine_shop.append("rankgate.yml", "setup: search/setup.json\n")
    write_synonym_set(engine_shop, "pot, pan")
    engine_shop.merge()
    write_synonym_set(engine_shop, "sofa => kettle")
    result = gate(engine_shop)
    assert (rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]) == (["p6", "p7"], ["p8"])


def test_search_template_is_rendered(engine_shop, gate):
    engine_shop.write("search/query.mustache", TEMPLATE)
    query_config = "{path: search/query.mustache, text_param: words, params: {fields: [text, titel]}}"
    engine_shop.replace("rankgate.yml", "search/query.json", query_config)
    result = gate(engine_shop)
    assert (rankings(result, "baseline")["q3"], rankings(result, "candidate")["q3"]) == (["p6", "p7"], ["p7"])
    assert "unmapped_field" in rules_at(result, "warn")
