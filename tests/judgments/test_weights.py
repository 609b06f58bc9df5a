"""The column `weight` of the queries file."""

import json

import pytest

from gate.errors import InputError
from gate.judgments.log_counts import logged_query_id
from gate.judgments.queries import QuerySet
from gate.policy.scores import Mean
from gate.repo.files import UnwrittenFile
from gate.run.exam_edits import added_grades, exam_edits
from gate.run.plan import Purpose, plan_change
from tests.repository import QUERIES, change_in


def read_weights(content, name="queries.csv", columns=None):
    query_set = QuerySet(["segment"])
    query_set.read_queries(UnwrittenFile(name, len(content), content.encode()), columns)
    return [query.weight for query in query_set.queries(need_text=True)]


def build_table(*cells):
    return "query;Weight\n" + "".join(f"text {index};{cell}\n" for index, cell in enumerate(cells))


def write_weights(repository, *cells):
    rows = zip(QUERIES.splitlines(), ["weight", *cells], strict=True)
    repository.write("data/queries.csv", "".join(f"{row},{cell}\n" for row, cell in rows))


def has_weighted_rule(exam):
    return any(isinstance(rule, Mean) and rule.weighted for rule in exam.policy)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("1200", "0.5", "0", "1e-3"), [1200, 0.5, 0, 0.001]),
        (("0,125", "1,250", "3"), [0.125, 1.25, 3]),
        (("1,200", "3.5", "1,000,000"), [1200, 3.5, 1_000_000]),
        (("1.200", "3,5"), [1200, 3.5]),
        (("1 200", "1'500", "35"), [1200, 1500, 35]),
        (("12.5%", "3 %"), [12.5, 3]),
        (("1.200", "2.400", "0"), [1.2, 2.4, 0]),
        (("\uff11\uff12", "3"), [12, 3]),
        (("", ""), [None, None]),
    ],
)
def test_number_formats_are_parsed(cells, expected):
    assert read_weights(build_table(*cells)) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("1", "-2"), "line 3: the weight is negative"),
        (("1", "1e999"), "line 3: the weight is negative or over"),
        (("1", "many"), "line 3: the weight is not a number"),
        (("nan", "1"), "line 2: the weight is not a number"),
        (("0.5", "0,5"), "line 3: .* not in the format of the rows above"),
        (("", "2"), "line 2: the weight is blank"),
        (("5%", "0.2"), "line 3: only some weights are percentages"),
        (("35", "1,200"), "line 3: .* thousands or decimals"),
        (("0", "0"), "every weight is 0"),
    ],
)
def test_invalid_weights_are_errors_with_a_location(cells, message):
    with pytest.raises(InputError, match=message):
        read_weights(build_table(*cells))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"query": "a", "weight": 3}, {"query": "b", "Weight": 0.5}]),
        '{"_id": "1", "text": "a", "weight": 3}\n{"_id": "2", "text": "b", "weight": "0.5"}',
        json.dumps({"querySetQueries": [{"queryText": 'a#{"weight": "3"}'}, {"queryText": 'b#{"weight": "0.5"}'}]}),
    ],
)
def test_json_formats_have_weights(content):
    assert read_weights(content, "queries.json") == [3, 0.5]


def test_json_record_without_a_weight_is_an_error():
    with pytest.raises(InputError, match="query 2: the weight is blank"):
        read_weights(json.dumps([{"query": "a", "weight": 3}, {"query": "b"}]), "queries.json")


def test_columns_selects_or_disables_the_weight_column():
    content = "query,weight,Search Count\na,5 kg,7\n"
    assert read_weights(content, columns={"weight": "Search Count"}) == [7]
    assert read_weights(content, columns={"weight": None}) == [None]
    with pytest.raises(InputError, match='no column "Searches"'):
        read_weights(content, columns={"weight": "Searches"})


def test_default_policy_has_the_weighted_mean_only_with_weights(shop):
    assert not has_weighted_rule(change_in(shop).exam)
    write_weights(shop, 9, 1, 1, 1)
    assert has_weighted_rule(change_in(shop).exam)


def test_weighted_rule_without_weights_is_an_error(shop):
    shop.append("rankgate.yml", "policy: [{rule: mean, max_drop: 0.01, weighted: true}]\n")
    with pytest.raises(InputError, match="line 7: this rule is weighted, and no query has a weight"):
        change_in(shop)


@pytest.mark.parametrize("cells", [(5, 1, 2, 3), ("5 kg", "", -2, "heavy")])
def test_column_that_the_template_reads_is_only_a_variable(shop, cells):
    write_weights(shop, *cells)
    shop.write("search/query.json", {"query": {"match": {"title": "{{ query }} {{ weight }}"}}})
    change = change_in(shop)
    assert not change.exam.has_weights and "only a variable" in change.exam.doubts[0]
    assert f"desk lamp {cells[0]}" in repr(change.candidate.searches(change.exam)["q1"])


def test_function_score_weight_is_not_a_template_variable(shop):
    write_weights(shop, 9, 1, 1, 1)
    function_score = {"query": {"match": {"title": "{{ query }}"}}, "weight": 2}
    shop.write("search/query.json", {"query": {"function_score": function_score}})
    assert change_in(shop).exam.has_weights


def test_invalid_weights_are_only_a_variable_for_a_command(shop):
    write_weights(shop, "5 kg", "", "", "")
    shop.replace("rankgate.yml", "query: search/query.json", "query: {command: [cat]}")
    exam = change_in(shop).exam
    assert exam.queries["q1"].variables["weight"] == "5 kg" and "line 2" in exam.doubts[0]


def test_weights_from_a_log_never_override_a_parameter(shop):
    shop.write("data/queries.csv", f"query_id,query,weight\n{logged_query_id('sofa')},sofa,40\n")
    shop.write("search/query.json", {"query": {"match": {"title": "{{ query }} {{ weight }}"}}})
    shop.replace("rankgate.yml", "judgments: data/judgments.csv\n", "")
    shop.replace("rankgate.yml", "search/query.json", "{path: search/query.json, params: {weight: 2}}")
    with pytest.raises(InputError, match="would override the query parameter"):
        change_in(shop)
    shop.replace("rankgate.yml", "data/queries.csv", "{path: data/queries.csv, columns: {weight: weight}}")
    change = change_in(shop)
    assert change.exam.has_weights and "sofa 2" in repr(change.candidate.searches(change.exam))


def test_pull_request_that_edits_weights_is_also_checked_with_the_base_weights(shop):
    write_weights(shop, 9, 1, 1, 1)
    shop.merge()
    write_weights(shop, 0, 1, 1, 1)
    change = change_in(shop)
    assert list(exam_edits(change.base_exam, change.exam)) == ["changes the weight of 1 query"]
    assert added_grades(change.base_exam, change.exam) == []
    [base_plan] = plan_change(change).others
    assert (base_plan.purpose, base_plan.exam.queries["q1"].weight) == (Purpose.BASE_EXAM, 9)
