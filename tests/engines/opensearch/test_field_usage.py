"""The clauses that read absent fields and time fields, on a real node."""

from datetime import UTC, datetime, timedelta

from tests.engines.opensearch.built import NOW, Built, search

PROPERTIES = {
    "title": {"type": "text"},
    "tags": {"type": "text"},
    "sold": {"type": "long"},
    "fame": {"type": "rank_feature"},
    "topics": {"type": "rank_features"},
    "location": {"type": "geo_point"},
    "closed": {"type": "object", "dynamic": False},
    "added": {"type": "date", "format": "yyyy-MM-dd"},
    "expires": {"type": "date_nanos"},
    "seconds": {"type": "long"},
    "views": {"type": "long"},
    "offers": {"type": "nested", "properties": {"start": {"type": "date"}}},
}
FILES = {
    "index.json": {"properties": PROPERTIES},
    "setup.json": [
        {"path": "_scripts/sold", "body": {"script": {"lang": "painless", "source": "doc.sold.value * params.w"}}}
    ],
}
DOCUMENTS = [
    {"id": "a", "title": "lamp", "topics": {"home": 1}, "added": "2024-03-01", "expires": "2030-01-01", "views": 7},
    {"id": "b", "added": "2023-01-01", "seconds": 1_700_000_000, "offers": [{"start": "2024-02-03T10:00:00Z"}]},
    {"id": "c", "added": "2099-01-01"},
]
MATCH = {"match": {"title": "lamp"}}


def build_should(clause, main):
    return {"query": {"bool": {"must": main, "should": [clause]}}}


def build_function(function, main):
    return {"query": {"function_score": {"query": main, "functions": [function]}}}


def build_script(script, main):
    return {"query": {"script_score": {"query": main, "script": script}}}


def list_boosts(weight, main):
    """Return each form of boost on an absent field, with that field's name."""
    term, dynamic_term = {"term": {"sold": 1}}, {"term": {"promoted": True}}
    rescore = {"query": {"rescore_query": term, "rescore_query_weight": weight}}
    derived = {"popular": {"type": "long", "script": f"emit(doc['sold'].value * {weight})"}}
    pipeline = {"request_processors": [{"filter_query": {"query": {"bool": {"must_not": {"term": {"sold": weight}}}}}}]}
    return [
        ("sold", build_should({"term": {"sold": {"value": 1, "boost": weight}}}, main)),
        ("promoted", build_should({"constant_score": {"filter": dynamic_term, "boost": weight}}, main)),
        ("tags", build_should({"multi_match": {"query": "a", "fields": ["title", f"tags^{weight}"]}}, main)),
        ("tags", build_should({"multi_match": {"query": "a", "fields": [f"t*^{weight}"]}}, main)),
        ("promoted", build_should({"query_string": {"query": f"re: zero promoted:true^{weight}"}}, main)),
        ("fame", build_should({"rank_feature": {"field": "fame", "boost": weight}}, main)),
        ("topics.sport", build_should({"rank_feature": {"field": "topics.sport", "boost": weight}}, main)),
        ("location", build_should({"geo_distance": {"distance": f"{weight}km", "location": [0, 0]}}, main)),
        ("promoted", build_function({"filter": dynamic_term, "weight": weight}, main)),
        ("sold", build_function({"filter": term, "field_value_factor": {"field": "views", "factor": weight}}, main)),
        ("rating", build_function({"field_value_factor": {"field": "rating", "missing": weight}}, main)),
        ("sold", build_script({"id": "sold", "params": {"w": weight}}, main)),
        ("rating", build_script({"source": f"doc.containsKey('rating') ? doc['rating'].value * {weight} : 1"}, main)),
        (
            "sold",
            build_script({"source": "doc[params.f].size() * params.w", "params": {"f": "sold", "w": weight}}, main),
        ),
        ("sold", {"query": {"boosting": {"positive": main, "negative": term, "negative_boost": weight / 10}}}),
        ("sold", {"query": main, "rescore": rescore}),
        ("sold", {"query": main, "sort": ["_score", {"sold": {"missing": weight}}]}),
        ("sold", {"query": main, "derived": derived, "sort": "popular"}),
        ("sold", {"query": main, "search_pipeline": pipeline}),
    ]


def test_field_usage_on_a_real_node(node, subtests):
    built = Built(node, FILES, DOCUMENTS)

    def describe(body, now=NOW):
        return built.index.describe_field_usage([search(built.spec, body, now)])

    other_main = {"match": {"title": {"query": "lamp", "boost": 3}}}
    variants = zip(list_boosts(2, MATCH), list_boosts(9, MATCH), list_boosts(2, other_main), strict=True)
    for (field, body), (_, reweighted), (_, edited_elsewhere) in variants:
        with subtests.test("a digest changes only with its clause", body=body):
            assert describe(body).absent_fields == [field]
            digests = describe(body).clause_digests[field]
            assert describe(reweighted).clause_digests[field] != digests
            assert describe(edited_elsewhere).clause_digests[field] == digests

    with subtests.test("a field that production cannot index, and a key with values, are not absent"):
        clauses = [{"term": {"closed.flag": True}}, {"rank_feature": {"field": "topics.home"}}]
        assert describe({"query": {"bool": {"should": clauses}}}).absent_fields == []

    with subtests.test("the fields of a response processor are not read"):
        pipeline = {"response_processors": [{"rename_field": {"field": "label", "target_field": "name"}}]}
        assert describe({"query": MATCH, "search_pipeline": pipeline}).read_fields == ["title"]

    for clause, reads_clock in [
        ({"range": {"added": {"gte": "now-7d"}}}, True),
        ({"function_score": {"gauss": {"added": {"scale": "7d"}}}}, True),
        ({"script_score": {"script": "System.currentTimeMillis() - doc['added'].value.millis"}}, True),
        ({"range": {"added": {"gte": "2020-01-01"}}}, False),
    ]:
        with subtests.test("a digest changes with now only if its clause reads the clock", clause=clause):
            digests = [describe({"query": clause}, now).clause_digests["added"] for now in (NOW, NOW - timedelta(9))]
            assert (digests[0] != digests[1]) == reads_clock

    for field, expected in [
        ("added", datetime(2024, 3, 2, tzinfo=UTC)),
        ("offers.start", datetime(2024, 2, 4, tzinfo=UTC)),
        ("seconds", datetime(2023, 11, 15, tzinfo=UTC)),
        *((field, None) for field in ("expires", "views", "title", "unmapped")),
    ]:
        with subtests.test("the end date follows the newest past timestamp", field=field):
            assert built.index.find_end_date(field, NOW) == expected
