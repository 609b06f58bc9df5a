"""The list of edits reaches the comment, so it shows no secret."""

import json

import pytest

from gate.errors import InputError
from gate.explain.edits import Edits
from tests.repository import CONFIG, change_in, json_lines, search_in


@pytest.fixture
def secretive(shop):
    """Its holdouts are "steel kettle" (q4) and "rug" (17)."""
    shop.replace("data/queries.csv", "critical", "holdout")
    shop.append("data/queries.csv", "17,rug,,true\n")
    return shop


def edits_between(shop, name, before, after):
    shop.write(name, before)
    shop.merge()
    shop.write(name, after)
    edits = Edits(change_in(shop))
    records = map(edits.record, range(len(edits)))
    return [edit.model_dump(exclude_none=True, exclude={"part", "file", "line"}) for edit in records]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ({"q4": 1, "q1": 1}, {"q4": 2, "q1": 2}, [{"key": "pins"}, {"key": "pins.q1", "before": "1", "after": "2"}]),
        ({"17": 1}, {"17": 2}, [{"key": "pins"}]),
        ({"Steel_Kettle": {"id": "p8"}}, {"Steel_Kettle": {"id": "p7"}}, [{"key": "pins"}]),
        ([], [{"text": "steel kettle"}], [{"key": "pins"}]),
        ([], [{"query_id": 17}], [{"key": "pins"}]),
        ("a", "a " * 96 + "steel kettle", [{"key": "pins"}]),
        (16, 17, [{"key": "pins", "before": "16", "after": "17"}]),
        ("drug", "drugs", [{"key": "pins", "before": "drug", "after": "drugs"}]),
    ],
)
def test_a_parameter_that_names_a_holdout_is_not_shown(secretive, before, after, shown):
    secretive.replace("rankgate.yml", "search/query.json", "{path: search/query.json, params: params.json}")
    assert edits_between(secretive, "params.json", {"pins": before}, {"pins": after}) == shown


def test_a_line_that_names_a_holdout_is_not_shown(secretive):
    secretive.replace("rankgate.yml", "search/query.json", "query.j2")
    assert edits_between(secretive, "query.j2", "{}", '{}\n{% if query == "steel kettle" %}{% endif %}') == [{}]


def test_committed_requests_are_not_shown_when_there_are_holdouts(secretive):
    secretive.replace("rankgate.yml", "search/query.json", "{requests: {baseline: a.jsonl, candidate: b.jsonl}}")
    before, after = (json_lines([search_in(field)] * 5) for field in ("title", "text"))
    assert edits_between(secretive, "b.jsonl", before, after) == [{}]


def test_a_signed_url_is_shown_without_its_query(shop):
    before, after = (
        CONFIG.replace("data/products.jsonl", json.dumps({"url": url, "sha256": "a" * 64}))
        for url in ("https://example.invalid/a.jsonl?sig=SECRET", "https://example.invalid/b.jsonl?sig=SECRET")
    )
    [edit] = edits_between(shop, "rankgate.yml", before, after)
    assert edit["after"] == "https://example.invalid/b.jsonl?…" and "SECRET" not in edit["before"]


@pytest.mark.parametrize("written", ["data/products.jsonl", "data/judgments.csv", "search/index.json"])
@pytest.mark.parametrize("form", ["'{}'", "{{'{}'}}", "{{url: '{}'}}"])
def test_an_error_in_the_config_shows_no_secret_of_a_url(shop, written, form):
    shop.replace("rankgate.yml", written, form.format("https://me:SECRET@example.invalid/a.json?sig=SECRET"))
    with pytest.raises(InputError) as error:
        change_in(shop)
    assert "SECRET" not in str(error.value)
