"""A file is parsed before it is known which of its queries are holdouts."""

import pytest

from tests.results import assert_error


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{"secret": {"p1": 1},\n "a \\"}": {"p1": 1},\n "secret": {"p2": 1}}', "line 3, column 2"),
        ('{"a": {"secret": 1},\n "b": {"secret": 1, "secret": 2}}', "line 2, column 21"),
    ],
)
def test_a_repeated_key_is_placed_and_not_named(shop, dry_gate, text, place):
    shop.write("data/judgments.json", text)
    shop.replace("rankgate.yml", "data/judgments.csv", "data/judgments.json")
    result = dry_gate(shop)
    assert_error(result, f"data/judgments.json, {place}: this key is repeated")
    assert "secret" not in result.error
