"""`rankgate judgments from-clicks`."""

import json

import pytest
from click.testing import CliRunner

from gate.cli.commands import rankgate
from gate.config.rankgate_yml import JudgmentsConfig
from gate.errors import InputError
from gate.judgments.clicks import read_log
from gate.judgments.log_counts import logged_query_id
from gate.judgments.queries import QuerySet
from tests.cli.test_queries import file_of, json_lines, table

HEADER = "query,document_id,position,impressions,clicks\n"
# Two searches showed a and b. In one of them, b was clicked.
TOTALS = {("lamp", "a", 1): [2, 0], ("lamp", "b", 2): [2, 1]}


def event(action, query_id, document, ordinal, **others):
    attributes = {"object": {"object_id": document}, "position": {"ordinal": ordinal}}
    return {"action_name": action, "query_id": query_id, "event_attributes": attributes, **others}


def impressions(first=1, **others):
    return [event("impression", query, name, at, **others) for query in "12" for at, name in enumerate("ab", first)]


def queries(**hits):
    return [{"query_id": query, "user_query": "lamp", **hits} for query in "12"]


def read(*contents):
    notes = []
    return read_log([file_of("log", content) for content in contents], notes), " ".join(notes)


CLICK = event("click", "1", "b", 2)
FLAT = ["action_name", "query_id", "event_attributes.object.object_id"]
UBI = {
    "events alone": [json_lines([*impressions(user_query="lamp"), CLICK])],
    "a double click": [json_lines([*impressions(user_query="lamp"), CLICK, CLICK])],
    "ordinals from 0": [json_lines([*impressions(0, user_query="lamp"), CLICK])],
    "text in the queries": [json_lines([*impressions(), CLICK]), json_lines(queries())],
    "hits in the queries": [json_lines(queries(query_response_hit_ids=["a", "b"])), json_lines([CLICK])],
    "Solr's hits": [json_lines([CLICK]), json.dumps({"response": {"docs": queries(doc_ids=["a,b"])}})],
    "a table of events": [table(FLAT, ["click", "1", "b"]), json_lines(queries(doc_ids="a,b"))],
    "one bulk file": [json_lines(line for item in [*queries(doc_ids="a,b"), CLICK] for line in ({"index": {}}, item))],
}


@pytest.mark.parametrize("name", UBI)
def test_ubi_exports_give_impressions_and_clicks(name):
    assert read(*UBI[name]) == (TOTALS, "")


def test_hits_of_a_second_page_keep_their_positions():
    log, _ = read(json_lines([*queries(query_response_hit_ids=["b"], query='{"from":10}'), CLICK]))
    assert log == {("lamp", "b", 11): [2, 1]}


PRICE_FILTER = {"range": {"price": {"from": 50, "to": None, "include_lower": True}}}


@pytest.mark.parametrize(
    ("fields", "expected_position"),
    [
        ({"query": json.dumps({"query": PRICE_FILTER})}, 1),
        ({"query": json.dumps({"query": PRICE_FILTER, "from": 20})}, 21),
        ({"query": json.dumps({"collapse": {"inner_hits": {"from": 3}}, "from": -1})}, 1),
        ({"query": {"query": PRICE_FILTER, "from": "20"}}, 21),
        ({"query.from": 20}, 21),
        ({"query": "lamp from ikea"}, 1),
    ],
)
def test_page_offset_is_top_level_from(fields, expected_position):
    log, notes = read(json_lines([*queries(query_response_hit_ids=["b"], **fields), CLICK]))
    assert (log, notes) == ({("lamp", "b", expected_position): [2, 1]}, "")


@pytest.mark.parametrize("logged_request", ['{"search_after":[7]}', '{"from":10,"query":{"ma', '{"from":"x"}'])
def test_hits_with_unknown_page_offset_are_excluded_and_counted(logged_request):
    later_page = {"query_id": "3", "user_query": "lamp", "query": logged_request, "query_response_hit_ids": ["c"]}
    log, notes = read(json_lines([*queries(query_response_hit_ids=["a", "b"]), later_page, CLICK]))
    assert log == TOTALS
    assert "1 logged request with an unknown page offset" in notes


def test_events_that_cannot_be_used_are_counted():
    others = [event("add_to_cart", "1", "a", 1), event("click", "9", "a", 1), event("click", None, "a", 1)]
    log, notes = read(json_lines([*impressions(user_query="lamp"), CLICK, *others]))
    assert log == TOTALS
    assert '"add_to_cart"' in notes and "1 event with no query_id" in notes and "1 click with no query" in notes


def test_clicks_with_nothing_shown_ask_for_the_queries():
    with pytest.raises(InputError, match="Add the export of ubi_queries"):
        read(json_lines([{**CLICK, "user_query": "lamp"}]))


def test_more_clicks_than_impressions_are_capped_and_counted():
    log, notes = read(HEADER + "lamp,a,1,10,12\nlamp,b,2,10,3\n")
    assert log == {("lamp", "a", 1): [10, 10], ("lamp", "b", 2): [10, 3]}
    assert "1 rows have more clicks than impressions" in notes


def test_totals_with_no_impressions_column_are_not_read_as_single_clicks():
    with pytest.raises(InputError, match="impressions missing"):
        read("query,document_id,position,shown,clicks\nlamp,a,1,90,12\nlamp,b,2,90,3\n")


def test_grades_from_clicks_name_no_private_query_and_join_a_sample_of_the_log(tmp_path):
    (tmp_path / "c.csv").write_text(HEADER + "Lamp,a,1,90,30\nlamp,a,1,10,3\njo@example.com,a,1,100,30\n")
    result = CliRunner().invoke(rankgate, ["judgments", "from-clicks", str(tmp_path / "c.csv")])
    assert "1 query that looks like" in result.stderr and "example" not in result.output
    joined = QuerySet(["segment"])
    joined.read_queries(file_of("q.csv", f"query_id,query,segment\n{logged_query_id('lamp')},LAMP,head\n"))
    joined.read_judgments(file_of("j.csv", result.stdout), JudgmentsConfig(path="j.csv"))
    [query] = joined.queries(need_text=True)
    assert (query.text, query.segments, query.grades) == ("LAMP", ("head",), {"a": 3})
