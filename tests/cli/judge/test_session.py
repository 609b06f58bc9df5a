import pytest

from gate.errors import InputError
from tests.example_shop import true_grades, unjudged_pull_request
from tests.repository import CONFIG, break_search


def test_the_hits_of_holdouts_are_graded_too_and_settle_the_verdict(tmp_path, session_in, gate):
    repo, truth = unjudged_pull_request(tmp_path / "shop"), true_grades()
    decisive = gate(repo).estimate.decisive
    assert [(pair.query_id, pair.document_id) for pair in session_in(repo).queue()][:10] == [
        (hit.query, hit.document) for hit in decisive[:10]
    ]
    secret = decisive[0].query
    header, *rows = repo.read("data/queries.csv").splitlines()
    rows = [f"{row},{str(row.startswith(secret + ',')).lower()}" for row in rows]
    repo.write("data/queries.csv", "\n".join([f"{header},holdout", *rows, ""]))

    session = session_in(repo)
    first = next(session.queue())
    assert (first.query_id, session.standing.outcome) == (secret, "open")
    while not session.standing.should_stop:
        pair = next(session.queue())
        session.save(pair, truth[pair.query_id, pair.document_id], "rater-a")
        assert first.query not in repr(session.refresh())
    assert session.standing.outcome == "pass"
    assert "acceptance" in session.standing.advice


def test_a_new_team_grades_query_by_query_from_the_head_and_keeps_its_first_bad_grades(shop, session_in):
    shop.write("rankgate.yml", CONFIG.replace("judgments: data/judgments.csv\n", ""))
    shop.write("data/queries.csv", "query,segment\ndesk lamp,tail\nsofa,head\n")
    shop.merge()
    session = session_in(shop)
    queue = list(session.queue())
    assert [pair.query for pair in queue] == ["sofa"] * 2 + ["desk lamp"] * 3
    assert "grades.csv" in session.notes[0]
    assert {session.document(pair).title for pair in queue[:2]} == {"Linen sofa", "Wool throw"}

    session.save(queue[0], 0, "rater-a")
    again = session_in(shop)
    assert (list(again.queue()), again.notes, again.standing.should_stop) == (queue[1:], [], False)

    model = session_in(shop, by_model=True)
    for pair in queue[1:]:
        model.save(pair, 2, "a model")
    assert model.refresh().should_stop
    assert (shop.read("grades.csv").count("\n"), shop.read("model-grades.csv").count("\n")) == (2, 5)


def test_session_creates_the_missing_grade_file_that_the_config_names(shop, session_in):
    shop.append("rankgate.yml", "judge: {grades: data/people.csv, model_grades: model.csv}\n")
    created_note, missing_note = session_in(shop).notes
    assert "data/people.csv" in created_note and "model.csv" in missing_note
    assert shop.read("data/people.csv") == "query_id,query,document_id,grade,assessor,date\n"
    assert not (shop.path / "model.csv").exists()


def test_model_stops_when_its_grades_leave_the_verdict_open_and_a_person_gets_them(tmp_path, session_in):
    repo, truth = unjudged_pull_request(tmp_path / "shop"), true_grades()
    repo.append("rankgate.yml", "policy: [{rule: per_query, max_drop: 0.1}]\n")
    model = session_in(repo, by_model=True)
    labelled_pairs = list(model.queue())
    for pair in labelled_pairs:
        model.save(pair, max(truth.values()), "a model")
    standing = model.refresh()
    assert (standing.outcome, standing.should_stop) == ("open", True)
    assert "only a model" in standing.advice
    assert next(session_in(repo).queue()) in labelled_pairs


def test_a_misspelt_field_is_an_error(shop, session_in):
    shop.append("rankgate.yml", "judge: {fields: [titel]}\n")
    shop.append("data/queries.csv", "q5,oak,category,\n")
    with pytest.raises(InputError, match=r'No hit has the field "titel".*\. Did you mean "title"'):
        session_in(shop)


def test_a_failure_among_judged_hits_needs_no_grade(shop, session_in):
    break_search(shop)
    standing = session_in(shop).standing
    assert (standing.outcome, standing.should_stop) == ("fail", True)


def test_a_new_team_with_a_change_gets_no_pass_before_its_queries_are_graded(shop, session_in):
    shop.write("rankgate.yml", CONFIG.replace("judgments: data/judgments.csv\n", ""))
    shop.write("data/queries.csv", "query\ndesk lamp\nsofa\n")
    shop.merge()
    break_search(shop)
    session = session_in(shop)
    assert session.standing[:2] == ("none", "0 of 2 queries graded")
    for pair in list(session.queue()):
        session.save(pair, 3 if pair.document_id in ("p1", "p6") else 0, "rater-a")
    standing = session.refresh()
    assert (standing.outcome, standing.should_stop) == ("fail", True)
