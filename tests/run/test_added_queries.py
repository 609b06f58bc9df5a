"""A pull request that adds a query which the baseline's engine rejects."""

import pytest

from tests.repository import move_to
from tests.results import message_of, rules_at

REQUESTS = {
    ("opensearch", "3.5.0"): [
        {"query": {parser: {"query": "{{ query }}", "fields": ["title"]}}}
        for parser in ("query_string", "simple_query_string")
    ],
    ("solr", "9.10.1"): [{"q": "{{ query }}", "defType": parser, "df": "title"} for parser in ("lucene", "edismax")],
}


@pytest.mark.parametrize("engine", REQUESTS, ids=lambda engine: engine[0])
def test_rejected_query_is_excluded_only_if_the_pull_request_adds_it(shop, gate, engine):
    strict_request, lenient_request = REQUESTS[engine]
    move_to(shop, *engine)
    shop.write("search/query.json", strict_request)
    shop.merge()
    shop.append("data/queries.csv", "q5,wool (throw,category,\nq6,oak,category,\n")
    shop.append("data/judgments.csv", "q5,p7,3\nq6,p3,3\n")
    shop.write("search/query.json", lenient_request)
    result = gate(shop)
    assert result.verdict == "pass" and "1 new query" in message_of(result, "new_queries")
    assert [query.id for query in result.queries if query.baseline is None] == ["q5"]

    shop.write("search/query.json", strict_request)
    shop.merge()
    shop.append("data/queries.csv", "q7,oak (desk,category,\n")
    shop.write("search/query.json", lenient_request)
    assert rules_at(gate(shop), "fail") == {"baseline_broken"}
