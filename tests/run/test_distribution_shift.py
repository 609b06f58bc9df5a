"""An estimate stands in for a grade only where judged hits of the same kind support it."""

import csv
import io
from dataclasses import replace
from random import Random

import pytest

from gate.corpus.text import text_of
from gate.model.query import DocumentText
from gate.report.files import rendered_files
from gate.report.markdown import render_markdown
from gate.report.to_judge import hits_to_judge
from gate.scoring.estimates.shift import RankedQuery, find_shifted_groups
from gate.scoring.estimates.traits import Contrast, RankedHit, iter_traits
from tests.pools import BETTER, SEEN, WORSE, Pool
from tests.results import message_of, rules_at

POOL = Pool.made()
ADMITTED = ("item4", "item5", "item6", "item7")
# Each returns a document's extra fields, given whether the baseline's filter excludes it, and the expected reason.
FILTERS = {
    "boolean": (lambda excluded, random: {"in_stock": not excluded}, 'have "in_stock: false", and no judged hit does'),
    "keyword": (lambda excluded, random: {"status": "draft" if excluded else random.choice("ab")}, '"status: draft"'),
    "number": (lambda excluded, random: {"price": random.random() + excluded}, 'have "price" from "1.'),
    "numeric text": (lambda excluded, random: {"price": f"{random.random() + excluded:.6f}"}, '"price" from "1.'),
    "date": (
        lambda excluded, random: {"expires": f"{random.randrange(2000, 2030) - 30 * excluded}-01-01"},
        'have "expires" from "19',
    ),
    "missing": (lambda excluded, random: {} if excluded else {"image": "a.png"}, 'have no "image"'),
    "present": (lambda excluded, random: {"deleted": random.random()} if excluded else {}, 'a value in "deleted"'),
    "nested": (
        lambda excluded, random: {"offers": [{"stock": 0 if excluded else random.randint(1, 9)}]},
        '"offers.stock: 0"',
    ),
    "many values": (
        lambda excluded, random: {"region": f"r{random.randrange(5, 500) if excluded else random.randrange(5)}"},
        'an unusual value in "region"',
    ),
    "required value": (
        lambda excluded, random: {"markets": ["de", "fr"] if excluded else ["de", "fr", "uk"]},
        'lack "markets: uk"',
    ),
    "word": (
        lambda excluded, random: {"note": f"{random.random()} {'recalled' * excluded} " + "filler " * 10},
        'the word "recalled" in "note"',
    ),
}


def add_fields(build_fields, admitted=ADMITTED):
    random = Random(1)
    documents = {
        name: fields | build_fields(name.split("-")[1] in admitted, random) for name, fields in POOL.documents.items()
    }
    return replace(POOL, documents=documents)


def add_grades(pool, result, grade, count=20):
    """Grade the first `count` rows of to-judge.csv."""
    judged = {name: dict(grades) for name, grades in pool.judged.items()}
    for hit in hits_to_judge(result)[:count]:
        judged[hit.query.id][hit.document] = grade
    return replace(pool, judged=judged)


@pytest.mark.parametrize("kind", FILTERS)
def test_removed_filter_needs_judgments_and_names_the_difference(tmp_path, kind):
    build_fields, expected_reason = FILTERS[kind]
    result = add_fields(build_fields).compare(tmp_path, BETTER)
    assert rules_at(result, "fail") == {"needs_judgments"}
    assert "120 new hits " in message_of(result, "needs_judgments")
    assert expected_reason in message_of(result, "needs_judgments")


@pytest.mark.parametrize("seed", range(3))
def test_fields_that_are_unrelated_to_the_change_do_not_open_the_verdict(tmp_path, seed):
    random = Random(seed)
    pool = add_fields(
        lambda *_: {"in_stock": random.random() < 0.8, "price": random.random(), "brand": f"b{random.randrange(40)}"}
    )
    assert pool.compare(tmp_path, BETTER).verdict == "pass"


@pytest.mark.parametrize(("grade", "expected_failure"), [(0, True), (1, True), (3, False)])
def test_few_grades_decide_for_the_whole_group(tmp_path, grade, expected_failure):
    pool = add_fields(FILTERS["boolean"][0])
    result = add_grades(pool, pool.compare(tmp_path, BETTER), grade).compare(tmp_path, BETTER)
    assert not result.is_open
    assert ("mean" in rules_at(result, "fail")) is expected_failure


def test_removed_filter_beside_an_improvement_is_graded_first_and_then_fails(tmp_path):
    pool = add_fields(FILTERS["boolean"][0], admitted=["item4"])
    candidate = ["item4", *SEEN[:8], "item5"]
    result = pool.compare(tmp_path, candidate)
    assert result.is_open
    assert {hit.document.split("-")[1] for hit in hits_to_judge(result)[:20]} == {"item4"}
    assert "mean" in rules_at(add_grades(pool, result, 0).compare(tmp_path, candidate), "fail")


@pytest.mark.parametrize(
    ("build_document", "expected_reason"),
    [
        (lambda top_hit, text: top_hit, "are copies of another hit"),
        (lambda top_hit, text: top_hit | {"title": top_hit["title"] + text[0]}, 'the same "about.text"'),
        (
            lambda top_hit, text: {"title": f"{text} " * 6, "about": {"text": [f"{text} " + "filler " * 9]}},
            "repeat their query's",
        ),
    ],
)
def test_duplicates_and_repeated_terms_need_judgments(tmp_path, build_document, expected_reason):
    added = {
        f"{name}-new": build_document(POOL.documents[f"{name}-item0"], text) for name, text in POOL.queries.items()
    }
    result = replace(POOL, documents=POOL.documents | added).compare(tmp_path, ["new", *SEEN[:9]])
    assert result.is_open
    assert expected_reason in message_of(result, "needs_judgments")


@pytest.mark.parametrize("kind", ["boolean", "number", "missing", "word"])
def test_group_in_one_critical_query_is_not_diluted_by_other_new_hits(tmp_path, kind):
    pool = add_fields(FILTERS[kind][0], admitted=["item4", "item5", "item6"])
    critical = ["q0", "q1", "q2"] if kind == "word" else ["q0"]

    def select_hits(name):
        return ["item4", "item5", "item6", *SEEN[:7]] if name in critical else [*SEEN[:6], "item7", "part5", "part6"]

    policy = [{"rule": "critical"}]
    assert POOL.compare(tmp_path, select_hits, critical=critical, policy=policy).verdict == "pass"
    assert pool.compare(tmp_path, select_hits, critical=critical, policy=policy).is_open


def test_range_quotes_no_value_that_only_a_holdout_returns():
    def build_hit(number, is_holdout=False):
        return RankedHit(f"q{number}", "text", str(number), (), is_holdout)

    documents = {str(number): DocumentText("", "", {"barcode": (number,)}) for number in range(120)}
    target = [build_hit(number, is_holdout=number in (100, 119)) for number in range(100, 120)]
    traits = iter_traits(Contrast(target, list(map(build_hit, range(100)))), documents)
    assert 'have "barcode" from "101" to "118"' in [trait.description for trait in traits]


def test_one_document_in_many_rankings_is_no_group_of_words():
    documents = POOL.documents | {"q0-hub": POOL.documents["q0-other1"]}
    rankings = [
        RankedQuery(query, tuple(query.grades), (*list(query.grades)[:9], "q0-hub")) for query in POOL.as_queries()
    ]
    texts = {name: text_of(fields, "id", "title") for name, fields in documents.items()}
    assert find_shifted_groups(rankings, texts) == []


def test_added_filter_that_removes_unjudged_hits_is_not_called_a_regression(tmp_path):
    pool = add_fields(FILTERS["boolean"][0], admitted=["item0"])
    judged = {name: {hit: g for hit, g in grades.items() if "item0" not in hit} for name, grades in pool.judged.items()}
    result = replace(pool, judged=judged).compare(tmp_path, [*SEEN[1:], "part5"])
    assert result.is_open
    assert '30 removed hits have "in_stock: false"' in message_of(result, "needs_judgments")


def test_estimated_gain_does_not_offset_a_loss_among_judged_hits(tmp_path):
    demoted = sorted(SEEN, reverse=True)
    result = POOL.compare(tmp_path, lambda name: demoted if int(name[1:]) < 2 else ["item4", "item5", *SEEN[:8]])
    assert result.estimate.interval[0] > 0
    assert rules_at(result, "fail") == {"needs_judgments"}
    assert "judged hits alone" in message_of(result, "needs_judgments")


def compare_with_model_grades(pool, directory, candidate, grade):
    rows = (
        f"{name},{text},{name}-{hit},{grade},m (model-labelled),2027-01-01\n"
        for name, text in pool.queries.items()
        for hit in candidate
        if hit not in SEEN
    )
    (directory / "model.csv").write_text("query_id,query,document_id,grade,assessor,date\n" + "".join(rows))
    return pool.compare(directory, candidate, judge={"model_grades": "model.csv"})


def test_model_grades_alone_do_not_clear_a_removed_filter(tmp_path):
    pool = add_fields(FILTERS["boolean"][0])
    result = compare_with_model_grades(pool, tmp_path, BETTER, 3)
    assert result.is_open
    first_row = next(csv.DictReader(io.StringIO(dict(rendered_files(result))["to-judge.csv"])))
    assert first_row["docid"].split("-")[1] in ADMITTED and first_row["candidate_rank"]
    assert compare_with_model_grades(add_grades(pool, result, 3, 10), tmp_path, BETTER, 3).verdict == "pass"


@pytest.mark.parametrize(("candidate", "grade", "expected"), [(BETTER, 3, "pass"), (WORSE, 0, "fail")])
def test_model_grades_decide_a_clear_change(tmp_path, candidate, grade, expected):
    result = compare_with_model_grades(POOL, tmp_path, candidate, grade)
    assert (result.verdict, result.is_open) == (expected, False)


def test_model_grade_that_the_text_contradicts_is_discounted(tmp_path):
    result = compare_with_model_grades(POOL, tmp_path, WORSE, 3)
    assert result.estimate.change < result.statistics["ndcg@10"].mean_delta - 0.02


def test_small_pool_asks_for_grades_unless_judged_hits_show_the_loss(tmp_path):
    pool = Pool.made(size=9)
    result = pool.compare(tmp_path, BETTER)
    assert (rules_at(result, "fail"), rules_at(result, "warn")) == ({"needs_judgments"}, set())
    assert "mean" in rules_at(pool.compare(tmp_path, ["item4", *sorted(SEEN[:9], reverse=True)]), "fail")


def test_relevant_document_that_stops_matching_is_a_measured_loss(tmp_path):
    assert "mean" in rules_at(
        Pool.made(size=9).compare(tmp_path, ["item4", "item5", "item6", "item7", "part0"]), "fail"
    )


def test_opening_gives_the_measured_change_and_the_review_step(tmp_path):
    passing, undecided = (pool.compare(tmp_path, BETTER) for pool in (POOL, add_fields(FILTERS["boolean"][0])))
    for result in (passing, undecided):
        means, opening = result.metrics["ndcg@10"], render_markdown(result).split("<details>")[0]
        assert f"from {means.baseline:.3f} to {means.candidate:.3f}" in opening
        assert ("need a reviewer's acceptance" in opening) is (result is undecided)
    assert "got better" not in render_markdown(undecided).split("<details>")[0]
