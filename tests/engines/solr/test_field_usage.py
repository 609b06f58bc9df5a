"""The clauses that read absent fields and time fields, on a real core."""

from datetime import UTC, datetime

import pytest

from gate.engines.solr.syntax import split_clauses
from gate.model.search import Search
from gate.searcher.searcher import Searcher
from gate.system.progress import Progress
from tests.engines.solr.conftest import extend_schema
from tests.engines.solr.test_configsets import index_of
from tests.engines.solr.test_repeatable import encoded
from tests.repository import PRODUCTS, json_lines

FIELD_TYPES = {
    "i": 'class="solr.IntPointField"',
    "l": 'class="solr.LongPointField"',
    "dt": 'class="solr.DatePointField"',
    "dr": 'class="solr.DateRangeField"',
    "rank": 'class="solr.RankField"',
    "eff": 'class="solr.ExternalFileField" defVal="1"',
    "geo": 'class="solr.LatLonPointSpatialField" docValues="true"',
}
VALUES = {"full_i": 1, "full_rank": 2, "full_geo": "1,1", "full_dr": "2024-01", "full_l": 1_700_000_000_000}


def list_boosts(weight, other):
    """Return each form of boost on an absent field, with that field's name. `other` weights another clause."""
    return [
        ("sold_i", {"bq": f"full_i:1^{other} sold_i:[1 TO *]^{weight}"}),
        ("sold_i", {"bq": f"(sold_i:1 OR sold_i:2)^{weight} full_i:1^{other}"}),
        ("sold_i", {"bf": f"full_i^{other} log(sum(sold_i,1))^{weight}"}),
        ("sold_i", {"boost": [f"def(full_i,{other})", "mul($w,def(sold_i,1))"], "w": weight}),
        ("sold_i", {"boost": f"if(query($x),{weight},1)", "x": "{!lucene}sold_i:1", "bf": f"full_i^{other}"}),
        ("sold_i", {"boost": f"if(exists(query({{!v='sold_i:1'}})),{weight},1)"}),
        ("sold_i", {"q": f"lamp^{other} sold_i:1^{weight}"}),
        ("sold_i", {"rq": f"{{!rerank reRankQuery=$x reRankWeight={weight}}}", "x": "sold_i:1"}),
        ("sold_i", {"sort": f"score desc, sold_i {'asc' if weight == 2 else 'desc'}"}),
        ("brand", {"qf": f"title^{other} brand^{weight}"}),
        ("brand", {"bf": f"mul(termfreq('brand','acme'),{weight})"}),
        ("fame_rank", {"bq": [f"{{!rank f=fame_rank weight={weight}}}", f"{{!rank f=full_rank weight={other}}}"]}),
        ("store_geo", {"bf": f"recip(geodist(),{weight},1,1)", "sfield": "store_geo", "pt": "0,0"}),
        ("sales_eff", {"boost": f"mul(sales_eff,{weight})"}),
        ("season_dr", {"bq": f"season_dr:2024^{weight} full_dr:2024 full_geo:*"}),
    ]


def test_field_usage_on_a_real_core(solr, shared_runtime, subtests):
    dynamic_fields = (
        f'<fieldType name="{name}" {options}/><dynamicField name="*_{name}" type="{name}"/>'
        for name, options in FIELD_TYPES.items()
    )
    extend_schema(solr, '<field name="brand" type="text"/>' + "".join(dynamic_fields))
    dates = {"added_dt": "2024-03-01T23:59:59Z", "expires_dt": "2030-01-01T00:00:00Z"}
    solr.write("data/products.jsonl", json_lines(product | VALUES | dates for product in PRODUCTS))
    spec = index_of(solr)
    with Searcher(shared_runtime, Progress()) as searcher:
        index = searcher.index(spec)

        def describe(params):
            return index.describe_field_usage([Search(spec, encoded({"q": "lamp"} | params), 10, "")])

        variants = zip(list_boosts(2, 1), list_boosts(9, 1), list_boosts(2, 5), strict=True)
        for (field, params), (_, reweighted), (_, edited_elsewhere) in variants:
            with subtests.test("a digest changes only with its clause", params=params):
                usage = describe(params)
                assert (usage.absent_fields, usage.undeclared_fields) == ([field], [field] if "_" in field else [])
                assert describe(reweighted).clause_digests[field] != usage.clause_digests[field]
                assert describe(edited_elsewhere).clause_digests[field] == usage.clause_digests[field]

        for params, reads_clock in [
            ({"bq": "added_dt:[NOW-7DAYS TO NOW]^9"}, True),
            ({"boost": "recip(ms(NOW/DAY,added_dt),3.16e-11,1,1)"}, True),
            ({"bf": "sub(ms(),ms(added_dt))"}, True),
            ({"sort": "score desc, added_dt desc"}, False),
        ]:
            with subtests.test("a digest changes with NOW only if its clause reads the clock", params=params):
                digests = [describe(params | {"NOW": now}).clause_digests["added_dt"] for now in ("1000", "2000")]
                assert (digests[0] != digests[1]) == reads_clock

        for field, expected in [
            ("added_dt", datetime(2024, 3, 2, tzinfo=UTC)),
            ("full_dr", datetime(2024, 2, 1, tzinfo=UTC)),
            ("full_l", datetime(2023, 11, 15, tzinfo=UTC)),
            *((field, None) for field in ("expires_dt", "empty_dt", "title")),
        ]:
            with subtests.test("the end date follows the newest past timestamp", field=field):
                assert index.find_end_date(field, datetime(2024, 6, 1, tzinfo=UTC)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a:"x y"^2  b:[1 TO 2} (c:1 d:2)^3', ['a:"x y"^2', "b:[1 TO 2}", "(c:1 d:2)^3"]),
        ("sum(a, b) desc,c asc", ["sum(a, b) desc", "c asc"]),
        (r"a: 1 b:x\ y :)", ["a:1", r"b:x\ y", ":)"]),
    ],
)
def test_text_is_split_only_outside_brackets_and_phrases(text, expected):
    assert split_clauses(text) == expected
