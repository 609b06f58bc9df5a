"""The rules `irrelevant_hits`, `zero_results` and `unjudged_change`, on values."""

import csv
import io

import numpy as np
import pytest

from gate.cli.judge.queue import order_pairs
from gate.model.query import Query
from gate.model.search import Ranking
from gate.policy import DEFAULT_POLICY, Churn, IrrelevantHits, ZeroResults
from gate.report.files import rendered_files
from gate.report.markdown import render_markdown
from gate.report.terminal import render_text
from gate.scoring.estimates.draws import GradeDraws
from gate.scoring.pool import cannot_estimate
from tests.results import message_of, rules_at
from tests.values import exam_of, measured, searched, verdict

QUERY_IDS = [f"q{number}" for number in range(20)]
TOO_FEW_JUDGMENTS = cannot_estimate("there are too few judgments")
DRAW_COUNT = 100


def make_ids(prefix, count):
    return [f"{prefix}{index}" for index in range(count)]


def make_ranking(matching_ids, padding_ids=(), padding_score=0.0):
    scores = [2.0] * len(matching_ids) + [padding_score] * len(padding_ids)
    return Ranking((*matching_ids, *padding_ids), tuple(scores))


def run_policy(grades, baseline, candidate, policy=DEFAULT_POLICY, critical=(), holdouts=(), **facts):
    """`grades`, `baseline` and `candidate` are functions of a query id. A ranking may be a list of ids."""
    queries = [
        Query(
            query_id, f"text {query_id}", grades(query_id), critical=query_id in critical, holdout=query_id in holdouts
        )
        for query_id in QUERY_IDS
    ]

    def search(get_ranking):
        rankings = {query_id: get_ranking(query_id) for query_id in QUERY_IDS}
        return searched({key: one if isinstance(one, Ranking) else make_ranking(one) for key, one in rankings.items()})

    exam = exam_of(*queries, policy=policy, metric="ndcg@10")
    return verdict(measured(search(baseline), search(candidate), exam, **facts))


def get_best_hit(query_id):
    return [f"{query_id}-best"]


def grade_best_hit(query_id):
    return {f"{query_id}-best": 3}


def grade_nothing(query_id):
    return {}


def append_hits(count):
    return lambda query_id: get_best_hit(query_id) + make_ids(f"{query_id}-new", count)


def grade_new_hits(count, grade):
    return lambda query_id: grade_best_hit(query_id) | dict.fromkeys(make_ids(f"{query_id}-new", count), grade)


def append_padding(score):
    return lambda query_id: make_ranking(get_best_hit(query_id), make_ids("padding", 9), score)


def make_estimates(document_ids, grade):
    return GradeDraws(document_ids, np.full((len(document_ids), DRAW_COUNT), grade, np.uint8), [0, 1, 2, 3])


@pytest.mark.parametrize(("query_count", "expected"), [(10, set()), (11, {"irrelevant_hits"})])
def test_irrelevant_hits_after_the_relevant_ones_fail_above_the_limit(query_count, expected):
    def search_candidate(query_id):
        return append_hits(query_id in QUERY_IDS[:query_count])(query_id)

    assert rules_at(run_policy(grade_new_hits(1, 0), get_best_hit, search_candidate), "fail") == expected


def test_irrelevant_hits_past_the_cutoff_are_not_counted():
    assert run_policy(grade_new_hits(15, 0), append_hits(9), append_hits(15)).verdict == "pass"


@pytest.mark.parametrize(("rescued_count", "level"), [(1, "fail"), (2, "warn")])
def test_gain_offsets_irrelevant_hits_in_proportion(rescued_count, level):
    def search_baseline(query_id):
        return [] if query_id in QUERY_IDS[:rescued_count] else get_best_hit(query_id)

    assert rules_at(run_policy(grade_new_hits(9, 0), search_baseline, append_hits(9)), level) == {"irrelevant_hits"}


def test_unjudged_hits_are_irrelevant_for_a_list_of_known_answers():
    assert "180 more unjudged hits" in message_of(
        run_policy(grade_best_hit, get_best_hit, append_hits(9)), "irrelevant_hits"
    )


@pytest.mark.parametrize("grades", [grade_best_hit, grade_nothing])
def test_hits_with_a_score_of_zero_fail_without_grades(grades):
    result = run_policy(grades, get_best_hit, append_padding(0.0), unjudged=TOO_FEW_JUDGMENTS)
    assert rules_at(result, "fail") == {"irrelevant_hits"}
    assert "180 more hits have a score of 0" in message_of(result, "irrelevant_hits")


@pytest.mark.parametrize("grades", [grade_best_hit, grade_nothing])
@pytest.mark.parametrize("score", [1.0, None])
def test_same_documents_appended_to_every_query_need_judgments(grades, score):
    result = run_policy(grades, get_best_hit, append_padding(score), unjudged=TOO_FEW_JUDGMENTS)
    assert result.is_open
    assert [hit.document for hit in result.decisive_hits[:20]] == ["padding0"] * 20


def test_score_of_zero_is_no_evidence_where_every_hit_has_it():
    def search_candidate(query_id):
        return make_ranking([], append_hits(9)(query_id))

    assert run_policy(grade_nothing, get_best_hit, search_candidate).verdict == "pass"


def test_score_of_zero_is_no_evidence_where_relevant_hits_have_it():
    def search(new_count):
        return lambda query_id: make_ranking(get_best_hit(query_id), make_ids(f"{query_id}-new", new_count))

    result = run_policy(grade_new_hits(2, 1), search(2), search(4), unjudged=TOO_FEW_JUDGMENTS)
    assert "irrelevant_hits" not in rules_at(result, "fail")


@pytest.mark.parametrize(("grades", "new_count"), [(grade_nothing, 9), (grade_best_hit, 1)])
def test_recall_gain_with_no_sign_of_padding_passes(grades, new_count):
    assert run_policy(grades, get_best_hit, append_hits(new_count), unjudged=TOO_FEW_JUDGMENTS).verdict == "pass"


@pytest.mark.parametrize(("grade", "expected"), [(2, set()), (0, {"irrelevant_hits"})])
def test_many_unjudged_hits_in_short_rankings_need_judgments_until_graded(grade, expected):
    assert run_policy(grade_best_hit, get_best_hit, append_hits(6), unjudged=TOO_FEW_JUDGMENTS).is_open
    result = run_policy(grade_new_hits(1, grade), get_best_hit, append_hits(6), unjudged=TOO_FEW_JUDGMENTS)
    assert rules_at(result, "fail") == expected


@pytest.mark.parametrize(("grade", "expected"), [(2, set()), (0, {"irrelevant_hits"})])
def test_estimates_decide_unjudged_hits(grade, expected):
    estimates = {query_id: make_estimates(make_ids(f"{query_id}-new", 6), grade) for query_id in QUERY_IDS}
    assert rules_at(run_policy(grade_best_hit, get_best_hit, append_hits(6), estimates=estimates), "fail") == expected


def test_estimated_gain_does_not_offset_judged_irrelevant_hits():
    estimates = {query_id: make_estimates([f"{query_id}-new5"], 3) for query_id in QUERY_IDS}
    policy = [IrrelevantHits()]
    assert run_policy(grade_new_hits(5, 0), get_best_hit, append_hits(6), policy, estimates=estimates).is_open


@pytest.mark.parametrize("score", [0.0, 1.0, None])
def test_removing_padding_passes_although_queries_lose_all_hits(score):
    def search_candidate(query_id):
        return [] if query_id in QUERY_IDS[:4] else get_best_hit(query_id)

    def search_baseline(query_id):
        matching_ids = search_candidate(query_id)
        return make_ranking(matching_ids, make_ids("padding", 10 - len(matching_ids)), score)

    result = run_policy(grade_nothing, search_baseline, search_candidate)
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"churn"})


def test_query_that_loses_matching_hits_with_its_padding_still_fails():
    def search_candidate(query_id):
        return [] if query_id in QUERY_IDS[:4] else get_best_hit(query_id)

    assert rules_at(run_policy(grade_nothing, append_padding(0.0), search_candidate), "fail") == {"zero_results"}


def run_with_lost_queries(lost_ids=("q0",), lost_rank=10, others_gain=True, **options):
    """The queries in `lost_ids` had their relevant hit at `lost_rank`, and now have no hits."""

    def rank_best_hit(query_id, rank):
        return make_ids(f"{query_id}-new", rank - 1) + get_best_hit(query_id)

    def search_baseline(query_id):
        return rank_best_hit(query_id, lost_rank if query_id in lost_ids else 2)

    def search_candidate(query_id):
        return [] if query_id in lost_ids else rank_best_hit(query_id, 1 if others_gain else 2)

    return run_policy(grade_new_hits(9, 0), search_baseline, search_candidate, **options)


def test_loss_of_a_low_scoring_query_warns_if_the_mean_rises():
    result = run_with_lost_queries()
    assert result.verdict == "pass"
    assert "rose by 0.3362" in message_of(result, "zero_results")


@pytest.mark.parametrize(
    "options",
    [
        {"critical": ["q0"]},
        {"lost_rank": 1},
        {"lost_ids": ["q0", "q1"]},
        {"others_gain": False},
        {"policy": [ZeroResults()]},
    ],
    ids=str,
)
def test_loss_of_all_hits_fails_if_it_cannot_be_offset(options):
    assert "zero_results" in rules_at(run_with_lost_queries(**options), "fail")


def test_loss_of_a_high_scoring_query_warns_if_another_gains_as_much():
    def search_except(missing_ids):
        return lambda query_id: [] if query_id in missing_ids else get_best_hit(query_id)

    result = run_policy(grade_best_hit, search_except({"q1", "q2"}), search_except({"q0"}))
    assert result.verdict == "pass"
    assert "zero_results" in rules_at(result, "warn")


@pytest.mark.parametrize(
    ("lost_count", "has_gain", "expected"), [(1, True, "pass"), (1, False, "fail"), (2, True, "fail")]
)
def test_gain_offsets_unjudged_queries_that_lose_all_hits_if_they_are_few_overall(lost_count, has_gain, expected):
    def get_grades(query_id):
        return {} if query_id in QUERY_IDS[:4] else grade_best_hit(query_id)

    def search_baseline(query_id):
        return [] if has_gain and query_id == "q19" else get_best_hit(query_id)

    def search_candidate(query_id):
        return [] if query_id in QUERY_IDS[:lost_count] else get_best_hit(query_id)

    assert run_policy(get_grades, search_baseline, search_candidate).verdict == expected


def test_estimated_gain_does_not_offset_the_loss_of_all_hits():
    def search_baseline(query_id):
        return ["q0-new0", "q0-best"] if query_id == "q0" else get_best_hit(query_id)

    def search_candidate(query_id):
        return [] if query_id == "q0" else append_hits(1)(query_id)

    estimates = {query_id: make_estimates([f"{query_id}-new0"], 3) for query_id in QUERY_IDS[1:]}
    grades = lambda query_id: grade_new_hits(query_id == "q0", 0)(query_id)  # noqa: E731
    assert run_policy(grades, search_baseline, search_candidate, [ZeroResults(net=True)], estimates=estimates).is_open


def get_old_hits(query_id):
    return make_ids(f"{query_id}-old", 10)


def replace_hits(query_ids):
    return lambda query_id: make_ids(f"{query_id}-new", 10) if query_id in query_ids else get_old_hits(query_id)


def grade_old_hit(query_ids):
    return lambda query_id: {f"{query_id}-old0": 3} if query_id in query_ids else {}


@pytest.mark.parametrize(
    ("judged_count", "replaced_count", "is_open"),
    [(0, 20, True), (0, 11, True), (0, 10, False), (3, 17, True), (15, 5, True), (18, 2, False)],
)
def test_replacing_the_hits_of_most_unjudged_queries_needs_judgments(judged_count, replaced_count, is_open):
    grades = grade_old_hit(QUERY_IDS[20 - judged_count :])
    result = run_policy(grades, get_old_hits, replace_hits(QUERY_IDS[:replaced_count]))
    assert rules_at(result, "fail") == ({"needs_judgments"} if is_open else set())
    assert "churn" in rules_at(result, "warn")


def test_reordering_the_same_hits_only_warns():
    result = run_policy(grade_nothing, get_old_hits, lambda query_id: get_old_hits(query_id)[::-1])
    assert (result.verdict, rules_at(result, "warn")) == ("pass", {"churn"})


def test_explicit_churn_rule_fails():
    assert rules_at(run_policy(grade_nothing, get_old_hits, replace_hits(QUERY_IDS), [Churn()]), "fail") == {"churn"}


def test_every_output_starts_with_the_requested_hits():
    result = run_policy(grade_nothing, get_old_hits, replace_hits(QUERY_IDS))
    expected = [(hit.query, hit.document) for hit in result.requested_hits]
    rows = csv.DictReader(io.StringIO(dict(rendered_files(result))["to-judge.csv"].lstrip("\ufeff")))
    assert len(expected) == 40
    assert [(row["query_id"], row["docid"]) for row in rows][:40] == expected
    assert [(pair.query_id, pair.document_id) for pair in order_pairs(result, (), decisive_first=True)][:40] == expected
    for text in (render_markdown(result), render_text(result)):
        assert expected[0][1] in text.partition("Grade these first")[2]


def test_requested_hits_exclude_holdouts():
    result = run_policy(grade_nothing, get_old_hits, replace_hits(QUERY_IDS), holdouts=QUERY_IDS[:15])
    assert {hit.query for hit in result.requested_hits} == set(QUERY_IDS[15:])


@pytest.mark.parametrize(("relevant_side", "expected"), [("new", "pass"), ("old", "fail")])
def test_grading_the_requested_hits_decides_the_verdict(relevant_side, expected):
    requested_hits = run_policy(grade_nothing, get_old_hits, replace_hits(QUERY_IDS)).requested_hits

    def grade_requested_hits(query_id):
        return {hit.document: 3 * (relevant_side in hit.document) for hit in requested_hits if hit.query == query_id}

    result = run_policy(grade_requested_hits, get_old_hits, replace_hits(QUERY_IDS))
    assert (result.verdict, result.is_open) == (expected, False)


def test_counts_of_judged_and_unjudged_queries_are_disjoint():
    def get_grades(query_id):
        number = QUERY_IDS.index(query_id)
        return {f"{query_id}-old0": 3 if number < 12 else 0} if number < 16 else {}

    message = message_of(run_policy(get_grades, get_old_hits, replace_hits(QUERY_IDS[12:])), "churn")
    assert message.startswith("4 of 4 unjudged queries and 4 of 4 queries with only irrelevant grades (100%)")
