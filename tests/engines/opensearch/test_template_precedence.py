"""Edits to the shard count and to the keys that select index templates."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.engines.opensearch.definition import Definition
from gate.engines.opensearch.omissions import of_definition
from gate.engines.opensearch.template_precedence import do_patterns_overlap
from gate.model.index_patterns import covers_pattern
from tests.engines.opensearch.built import spec_of
from tests.results import rules_at
from tests.values import measured, searched, verdict


def build_template(*patterns, shard_count=2, **keys):
    return {"index_patterns": list(patterns), "template": {"settings": {"number_of_shards": shard_count}}, **keys}


def build_revision(templates, stored=()):
    files = {f"template{index}.json": template for index, template in enumerate(templates)}
    setup = {"setup.json": [{"path": "_index_template/other", "body": body} for body in stored]}
    omissions = of_definition(Definition.of(spec_of(files | setup, index=list(files))), ())
    return searched(omissions=tuple(omissions))


SHOP, COMMON = build_template("shop-*", priority=5), build_template("*", priority=1)


@pytest.mark.parametrize(
    ("old", "new", "stored", "passes"),
    [
        ([SHOP], [build_template("shop-*", shard_count=1, priority=5)], [], True),
        ([SHOP], [build_template("shop-*", "store-*", priority=9)], [], True),
        ([SHOP], [build_template("shop*")], [], True),
        ([SHOP], [build_template("shop-v2-*", priority=5)], [], False),
        ([SHOP], [build_template("store-*", priority=5)], [], False),
        ([COMMON, SHOP], [COMMON, SHOP | {"priority": 2}], [], True),
        ([COMMON, SHOP], [COMMON | {"priority": 9}, SHOP], [], False),
        (
            [build_template("*"), build_template("s*", order=1)],
            [build_template("*", order=1), build_template("s*")],
            [],
            False,
        ),
        ([build_template("logs-*"), SHOP], [build_template("logs-*", "shop-eu"), SHOP], [], False),
        ([SHOP], [SHOP | {"priority": 0}], [COMMON], False),
        ([SHOP], [SHOP | {"priority": 0}], [build_template("logs-*", priority=1)], True),
    ],
)
def test_an_edit_passes_only_if_the_same_templates_apply_in_the_same_order(old, new, stored, passes):
    result = verdict(measured(build_revision(old, stored), build_revision(new, stored)))
    assert rules_at(result, "fail") == (set() if passes else {"unmeasured_change"})
    assert not passes or any("this pull request edits it" in finding.message for finding in result.findings)


PATTERNS = st.text("ab*", min_size=1, max_size=4)
INDEX_NAMES = ["".join(letters) for length in range(1, 8) for letters in product("ab", repeat=length)]


@given(PATTERNS, PATTERNS)
def test_overlap_agrees_with_an_exhaustive_search(first, second):
    expected = any(covers_pattern(first, name) and covers_pattern(second, name) for name in INDEX_NAMES)
    assert do_patterns_overlap(first, second) == expected
