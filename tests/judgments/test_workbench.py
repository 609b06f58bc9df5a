"""Query suffixes, custom fields and statuses of the Search Relevance Workbench."""

import json
from datetime import UTC, datetime

import pytest

from gate.errors import InputError
from gate.judgments.exam import read_loose_queries
from gate.sides.templates.template import variables

CURRENT_METADATA = {"tokenLimit": 4000, "llmJudgmentRatingType": "SCORE0_1"}


@pytest.fixture
def read_queries(tmp_path):
    def read_files(judgment_list, query_set=None):
        (tmp_path / "j.json").write_text(json.dumps(judgment_list))
        (tmp_path / "q.json").write_text(json.dumps(query_set))
        return read_loose_queries(tmp_path / "j.json", query_set and tmp_path / "q.json", {})

    return read_files


def build_list(*stored_texts, **properties):
    entries = [
        {"query": text, "ratings": [{"docId": "a", "rating": str(grade)}]} for grade, text in enumerate(stored_texts, 1)
    ]
    return {"type": "LLM_JUDGMENT", "metadata": CURRENT_METADATA, "judgmentRatings": entries, **properties}


def get_variables(query):
    return variables(query, datetime.now(UTC), {})


@pytest.mark.parametrize("text", ["C#programming", "What is C#?", "c# book", "#1 dad", 'ruby #{"name"}', "a#{b}"])
@pytest.mark.parametrize("suffix", ["", '#{"referenceAnswer":"#{\\"x\\"} #1"}'])
def test_only_json_suffix_is_removed(read_queries, text, suffix):
    [query] = read_queries(build_list(text + suffix), {"querySetQueries": [{"queryText": text + suffix}]})
    assert (query.text, query.grades) == (text, {"a": 1})


@pytest.mark.parametrize("status", ["PROCESSING", "RETRYING", "TIMEOUT", "ERROR"])
def test_incomplete_list_is_rejected(read_queries, status):
    judgment_list = build_list("sofa", status=status)
    for document in (judgment_list, {"hits": {"hits": [{"_source": judgment_list}]}}):
        with pytest.raises(InputError, match=f'status "{status}"'):
            read_queries(document)


def test_json_suffix_fields_are_variables(read_queries):
    [query] = read_queries(build_list('sofa#{"brand":"Acme","rating":"4","query":"x"}', status="COMPLETED"))
    assert (query.text, query.grades) == ("sofa", {"a": 1})
    assert get_variables(query).items() >= {"brand": "Acme", "other_grade": 4, "other_query": "x"}.items()


@pytest.mark.parametrize("wrap_entries", [list, lambda entries: {"querySetQueries": entries}])
def test_custom_fields_are_variables(read_queries, wrap_entries):
    entries = [{"queryText": "sofa", "customFields": {"brand": "Acme", "id": "7", "holdout": "true"}}]
    [query] = read_queries(build_list("sofa"), wrap_entries(entries))
    assert (query.id, query.holdout, query.variables) == ("sofa", True, {"brand": "Acme", "id": "7"})


def test_text_with_different_custom_fields_is_separate_queries(read_queries):
    judgment_list = build_list('sofa#{"size":"2","brand":"A"}', 'sofa#{"brand":"B"}', "sofa")
    fields = [{}, {"brand": "B"}, {"brand": "A", "size": "2"}]
    query_set = {"querySetQueries": [{"queryText": "sofa", "customFields": entry} for entry in fields]}
    for queries in (read_queries(judgment_list), read_queries(judgment_list, query_set)):
        assert [query.text for query in queries] == ["sofa"] * 3
        assert {get_variables(query).get("brand"): query.grades["a"] for query in queries} == {"A": 1, "B": 2, None: 3}


def test_malformed_custom_fields_error_has_location(read_queries):
    with pytest.raises(InputError, match=r"q\.json, query 1"):
        read_queries(build_list("sofa"), {"querySetQueries": [{"queryText": "sofa", "customFields": ["a"]}]})
