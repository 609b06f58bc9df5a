"""What is wrong with the judgments, before any search."""

import pytest

from gate.errors import InputError
from gate.model.query import Query
from gate.run.checks import check_exam, check_existing_index
from tests.repository import break_search
from tests.results import assert_error
from tests.values import GRADES, exam_of, measured, ranked, searched


def notes(*queries):
    return {finding.rule: finding.message for finding in check_exam(exam_of(*queries), None)}


def test_only_a_query_with_no_gain_is_said_to_score_zero():
    assert "They score 0" in notes(Query("q", "lamp", {"a": 0}))["no_relevant_document"]
    said = notes(Query("q", "lamp", {"a": 0.9}))["no_relevant_document"]
    assert "score 0" not in said and "relevant_from" in said


def test_a_small_segment_of_holdouts_is_counted_and_not_named():
    said = notes(Query("q", "lamp", GRADES, ("shown",)), Query("h", "sofa", GRADES, ("secret",), holdout=True))
    assert "2 segments" in said["small_segment"] and "secret" not in said["small_segment"]


@pytest.mark.parametrize("damage", [",sku-", ",P"])
def test_most_queries_with_no_relevant_document_in_the_corpus_are_an_error(shop, gate, damage):
    shop.write(
        "data/judgments.csv", shop.read("data/judgments.csv").replace(",p", damage).replace(f"q4{damage}", "q4,p")
    )
    shop.merge()
    break_search(shop)
    assert_error(gate(shop), "3 of the 4 judged queries have no relevant document", '"p1"')


def test_an_existing_index_is_blamed_only_if_it_shows_its_hits_and_not_the_judged_documents():
    measurement = measured(searched(), searched(ranked(["other"])))

    def check(held):
        check_existing_index(measurement, "live", held.intersection)

    check({"other", *GRADES})
    check(set())
    with pytest.raises(InputError, match='no relevant document in the index "live"'):
        check({"other"})
