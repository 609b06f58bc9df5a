"""The grades that `rankgate judge` saves are part of the exam."""

import pytest

from gate.errors import InputError
from gate.judgments.exam import read_loose_exam
from gate.report.markdown import render_markdown
from gate.run.checks import check_exam
from tests.repository import change_in
from tests.values import exam_of, measured, ranked, searched, verdict

HEADER = "query_id,query,document_id,grade,assessor,date\n"


@pytest.fixture
def exam(shop):
    shop.append("rankgate.yml", "judge: {grades: people.csv, model_grades: model.csv}\n")

    def read(**files):
        for name, rows in ({"people": "", "model": ""} | files).items():
            shop.write(f"{name}.csv", HEADER + rows)
        return read_loose_exam(shop.path / "rankgate.yml", None, None)

    return read


def test_files_with_only_a_header_add_no_grades(exam):
    assert exam().queries["q4"].grades == {"p8": 3}


@pytest.mark.parametrize("key", ["grades", "model_grades"])
def test_missing_grade_file_is_an_error_that_names_the_file_and_the_fix(shop, key):
    shop.append("rankgate.yml", f"judge: {{{key}: absent.csv}}\n")
    with pytest.raises(InputError, match=rf'line 7: judge.{key} names "absent.csv".*Commit it.*rankgate judge'):
        change_in(shop)
    assert change_in(shop, allow_missing_grades=True).exam.has_judgments


def test_base_without_the_grade_file_is_valid_so_that_a_pull_request_can_commit_it(shop):
    shop.append("rankgate.yml", "judge: people.csv\n")
    shop.merge()
    shop.write("people.csv", HEADER + "q4,steel kettle,p1,1,rater-a,2027-01-04\n")
    change = change_in(shop)
    assert change.base_exam.queries["q4"].grades == {"p8": 3}
    assert change.exam.queries["q4"].grades == {"p8": 3, "p1": 1}


def test_a_models_grade_never_outranks_a_persons_and_its_share_is_reported(exam):
    kettle = exam(
        people="q4,steel kettle,p1,1,rater-a,2027-01-04\n",
        model="".join(f"q4,steel kettle,{name},2,model-labelled,2027-01-04\n" for name in ("p8", "p1", "p2", "p3")),
    ).queries["q4"]
    assert (kettle.grades, kettle.model_labelled) == ({"p8": 3, "p1": 1, "p2": 2, "p3": 2}, {"p2", "p3"})
    side = searched(ranked(["p8"], names=["q4"]))
    assert "50% of the grades are model-labelled" in render_markdown(verdict(measured(side, side, exam_of(kettle))))


def test_the_last_row_counts_and_a_blank_one_takes_a_grade_back(exam):
    rows = ["p1,1,rater-a", "p1,3,rater-a", "p1,1,rater-b", "p2,2,rater-a", "p2,,rater-a"]
    found = exam(
        people="".join(f"q4,steel kettle,{row},2027-01-04\n" for row in rows) + "q4,copper pot,p3,3,rater-a,\n"
    )
    assert found.queries["q4"].grades == {"p8": 3, "p1": 2}


def test_a_new_teams_first_grades_may_all_be_bad(exam, shop):
    shop.replace("rankgate.yml", "judgments: data/judgments.csv\n", "")
    assert not exam(people="q4,steel kettle,p1,0,rater-a,\n").has_judgments
    assert exam(people="q4,steel kettle,p1,0,rater-a,\nq3,sofa,p6,3,rater-a,\n").queries["q4"].grades == {"p1": 0}


def test_a_wrong_grade_names_its_line(exam):
    with pytest.raises(InputError, match=r"people.csv, line 2: grade .good. is not a number"):
        exam(people="q4,steel kettle,p1,good,rater-a,\n")


def test_grades_for_a_query_that_is_gone_are_counted_in_a_note(exam):
    found = exam(people="q4,steel kettle,p1,1,rater-a,\nq9,copper pot,p3,3,rater-a,\n")
    [note] = [check.message for check in check_exam(found, None) if check.rule == "unused_grades"]
    assert note.startswith("1 saved grade is") and "copper" not in note
