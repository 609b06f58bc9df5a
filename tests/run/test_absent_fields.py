"""An edit to a clause on a field that the corpus lacks is `unmeasured_change`, and no other edit is."""

import pytest

from gate.model.field_usage import FieldUsage
from gate.run.absent_fields import find_unmeasured_fields
from gate.run.measurement import Searched
from tests.results import message_of, rules_at


def build_revision(populated=("title",), declared=None, undeclared=None, query_ids=("q1",)):
    """`declared` and `undeclared` map each absent field to the digest of its clause."""
    digests = {field: [digest] * len(query_ids) for field, digest in ((declared or {}) | (undeclared or {})).items()}
    usage = FieldUsage([*populated, *digests], list(digests), list(undeclared or ()), [], digests)
    return Searched({}, field_usage=usage, visible_query_ids=query_ids)


PLAIN = build_revision()
DECLARED = build_revision(declared={"promoted": "^2"})
UNDECLARED = build_revision(undeclared={"titel": "^2", "promoted": "^2"})


@pytest.mark.parametrize(
    ("baseline", "candidate", "expected"),
    [
        pytest.param(PLAIN, DECLARED, {"promoted"}, id="added"),
        pytest.param(DECLARED, PLAIN, {"promoted"}, id="removed"),
        pytest.param(DECLARED, build_revision(declared={"promoted": "^9"}), {"promoted"}, id="reweighted"),
        pytest.param(DECLARED, build_revision(["title", "text"], {"promoted": "^2"}), set(), id="other clause"),
        pytest.param(DECLARED, build_revision(declared={"promoted": "^2"}, query_ids=("q1", "q2")), set(), id="query"),
        pytest.param(DECLARED, build_revision(["title", "promoted"]), set(), id="filled"),
        pytest.param(DECLARED, build_revision(["title", "featured"]), {"promoted"}, id="declared name replaced"),
        pytest.param(UNDECLARED, PLAIN, {"promoted"}, id="misspelt duplicate removed"),
        pytest.param(UNDECLARED, build_revision(["title", "featured"]), set(), id="wrong name replaced"),
    ],
)
def test_only_an_edited_clause_is_unmeasured(baseline, candidate, expected):
    assert find_unmeasured_fields(baseline, candidate, set, set) == expected


def test_a_field_that_the_other_corpus_has_is_measured():
    assert find_unmeasured_fields(PLAIN, DECLARED, lambda fields: set(), set) == set()


def test_only_the_weight_of_an_absent_field_is_unmeasured_on_a_real_engine(shop, gate):
    def write_query(title_field, promotion_boost):
        match = {"multi_match": {"query": "{{ query }}", "fields": [title_field, "text"]}}
        promotion = {"term": {"promoted": {"value": True, "boost": promotion_boost}}}
        shop.write("search/query.json", {"query": {"bool": {"must": match, "should": promotion}}})

    write_query("titel^3", 2)
    shop.merge()
    write_query("title^3", 2)
    assert gate(shop).verdict == "pass"
    write_query("titel^3", 50)
    result = gate(shop)
    assert rules_at(result, "fail") == {"unmeasured_change"}
    assert '"promoted", so the effect of editing a clause' in message_of(result, "unmeasured_change")
