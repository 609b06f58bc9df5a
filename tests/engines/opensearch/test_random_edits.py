"""No edit to what is under test is dropped in silence, unless it is on the harmless list."""

from contextlib import suppress
from copy import deepcopy
from random import Random

import pytest

from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.omissions import of_definition
from gate.errors import EngineError, InputError
from tests.engines.opensearch.built import search, spec_of
from tests.repository import CONFIG, TEXT, search_in
from tests.results import message_of, rankings, rules_at

SETTINGS = {
    "analysis": {
        "filter": {"stops": {"type": "stop", "stopwords_path": "stop.txt"}},
        "analyzer": {"plain": {"tokenizer": "standard", "filter": ["lowercase", "stops"]}},
    },
    "index": {"number_of_shards": 3, "number_of_replicas": 1, "refresh_interval": "1s", "default_pipeline": "tidy"},
    "sort": {"field": "id", "order": "asc"},
    "merge.policy.floor_segment": "2mb",
    "blocks": {"read": False, "write": False},
}
FIELDS = {"id": {"type": "keyword"}, "title": TEXT, "text": {"type": "text", "analyzer": "plain"}}
FILES = {
    "analysis.json": {"template": {"settings": SETTINGS}, "version": 1},
    "fields.json": {"template": {"mappings": {"properties": FIELDS, "_source": {"excludes": ["text"]}}}},
    "template.json": {
        "index_patterns": ["shop-*"],
        "priority": 5,
        "composed_of": ["analysis", "fields"],
        "template": {"aliases": {"shop": {"filter": {"exists": {"field": "title"}}, "search_routing": "1"}}},
        "_meta": {"owner": "search"},
    },
    "setup.json": [
        {"path": "_ingest/pipeline/tidy", "body": {"processors": [{"trim": {"field": "title"}}]}},
        {"path": "_search/pipeline/spare", "body": {"request_processors": [{"oversample": {"sample_factor": 2}}]}},
    ],
    "query.json": search_in("title^3", "text", indices_boost=[{"news": 2}], min_score=0),
    "stop.txt": b"the\nof\n",
}
INDEX_FILES = ["analysis.json", "fields.json", "template.json"]
HARMLESS = {"number_of_replicas", "refresh_interval", "write", "version", "_meta"}


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def edited(path, random):
    files = holder = deepcopy(FILES)
    for key in path[:-1]:
        holder = holder[key]
    match holder[path[-1]]:
        case bytes(content):
            holder[path[-1]] = random.choice([b"\xef\xbb\xbf" + content, content.decode().encode("utf-16"), b"of\n"])
        case _ if len(path) > 1 and random.random() < 0.3:
            del holder[path[-1]]
        case bool(flag):
            holder[path[-1]] = not flag
        case int(number):
            holder[path[-1]] = number + random.randint(1, 9)
        case str(text):
            holder[path[-1]] = text + random.choice("sxz")
        case list(items):
            del items[random.randrange(len(items))]
        case dict(options):
            options["other"] = random.choice([1, "a", {"a": 1}])
    return files


def edits(count):
    random = Random(11)
    paths = [path for path in places(FILES) if HARMLESS.isdisjoint(path)]
    return [(path, edited(path, random)) for path in random.choices(paths, k=count)]


def write(shop, files):
    for name, content in files.items():
        shop.write(name, content)


@pytest.fixture
def full_shop(shop):
    config = CONFIG.replace("search/index.json", str(INDEX_FILES)).replace("search/query.json", "query.json")
    shop.write("rankgate.yml", config + "setup: setup.json\n")
    write(shop, FILES)
    shop.merge()
    return shop


def sent_and_omitted(files):
    spec = spec_of(files, index=INDEX_FILES)
    definition = Definition.of(spec)
    sent = [definition.settings_to_send(1), definition.mappings, definition.alias_filter, definition.analysis_files]
    resources = [(resource.api, resource.name, resource.body) for resource in definition.resources]
    omitted = {(omission.key, omission.digest) for omission in of_definition(definition, ())}
    return sent, resources, search(spec, files["query.json"]).request, omitted


def test_every_edit_is_sent_to_the_engine_or_changes_the_omissions_or_is_an_error():
    before, read = sent_and_omitted(FILES), 0
    for path, files in edits(400):
        with suppress(InputError):
            assert sent_and_omitted(files) != before, path
            read += 1
    assert read > 300


def test_no_edit_passes_without_an_engine(full_shop, gate):
    def no_engine(engine, progress):
        raise EngineError("an engine was wanted")

    assert gate(full_shop, runtime=no_engine).verdict == "pass"
    errors = []
    for path, files in edits(25):
        write(full_shop, files)
        result = gate(full_shop, runtime=no_engine)
        assert result.verdict == "error" and "has a bug" not in result.error, path
        errors.append(result.error)
    assert sum("an engine was wanted" in error for error in errors) > 15


def test_on_the_engine_an_edit_is_applied_or_fails_as_unmeasured(full_shop, gate):
    def gated(name, old, new):
        write(full_shop, FILES)
        full_shop.replace(name, old, new)
        return gate(full_shop)

    assert rankings(gated("template.json", '"title"', '"colour"'), "candidate")["q3"] == []
    assert rankings(gated("stop.txt", "of", "sofa"), "candidate")["q3"] == ["p6"]
    for name, old, new, key in [
        ("template.json", "shop-*", "store-*", "index_patterns"),
        ("query.json", '"news": 2', '"news": 3', "indices_boost"),
    ]:
        result = gated(name, old, new)
        assert rules_at(result, "fail") == {"unmeasured_change"}
        assert key in message_of(result, "unmeasured_change")
    assert gated("analysis.json", '"1s"', '"30s"').verdict == "pass"
    assert gated("analysis.json", '"number_of_shards": 3', '"number_of_shards": 5').verdict == "pass"
