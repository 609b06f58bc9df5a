import json

import pytest

from gate.explain.edits import Edits
from tests.repository import change_in, move_to


def solr_type(name, stemmer):
    chain = f'<tokenizer name="standard"/><filter name="lowercase"/>{stemmer}'
    analyzers = "".join(f'<analyzer type="{kind}">{chain}</analyzer>' for kind in ("index", "query"))
    return f'<fieldType name="{name}" class="solr.TextField">{analyzers}</fieldType>'


def groups(shop):
    dependencies = Edits(change_in(shop)).dependencies
    return [sorted(dependencies.together_with([number])) for number in dependencies.free]


def test_a_filter_that_leaves_both_analyzers_of_a_solr_type_is_one_edit(shop):
    move_to(shop, "solr", "9.10.1")
    stemmer = '<filter name="porterStem"/>'
    shop.replace("search/conf/schema.xml", "</schema>", f"{solr_type('a', stemmer)}{solr_type('b', stemmer)}</schema>")
    shop.merge()
    shop.replace("search/conf/schema.xml", stemmer, "")
    assert groups(shop) == [[0, 1], [2, 3]]


@pytest.mark.parametrize(("second", "expected"), [("default_search", [[0, 1]]), ("of_brands", [[0], [1]])])
def test_opensearchs_analyzers_are_a_pair_only_beside_a_search_analyzer(shop, second, expected):
    chain = {"tokenizer": "standard", "filter": ["lowercase", "kstem"]}
    shop.write(
        "search/index.json", json.dumps({"settings": {"analysis": {"analyzer": {"default": chain, second: chain}}}})
    )
    shop.merge()
    shop.replace("search/index.json", ', "kstem"', "")
    assert groups(shop) == expected
