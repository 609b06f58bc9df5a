from dataclasses import replace
from pathlib import Path

import pytest

from gate.github.announce import Subject, annotate_failure, announce_in_job, announce_on_github
from gate.github.client import Client
from gate.github.comment import MARKER
from gate.github.events import WorkflowRun
from gate.github.inputs import Inputs
from gate.github.status import build_status, post_status
from gate.model.result import Answer, Finding, Means, Provenance, QueryResult, Result
from gate.report.locations import Locations
from tests.github.server import BOT, READ_ONLY_TOKEN, REPOSITORY, TOKEN, Account, FakeGitHub, Reply

HEAD = "a" * 40
PASSED = Result(verdict="pass", measured=True)
UNRELATED = Result(verdict="pass")


def failure(queries: int) -> Result:
    fallen = [
        QueryResult(
            id=f"q{number}",
            text=f"防水ジャケット {number} " * 8,
            segments=[],
            baseline=Answer(ids=["p1"], metrics={"ndcg@10": 1.0}),
            candidate=Answer(ids=[], metrics={"ndcg@10": 0.0}),
        )
        for number in range(queries)
    ]
    findings = [
        Finding(rule="zero_results", level="fail", query=query.id, message=f'"{query.text}" finds nothing.')
        for query in fallen
    ]
    metrics = {"ndcg@10": Means(baseline=1.0, candidate=0.0)}
    return Result(verdict="fail", measured=True, metrics=metrics, findings=findings, queries=fallen)


def run_on(github: FakeGitHub) -> WorkflowRun:
    return WorkflowRun("42", REPOSITORY, github.url, github.api_url, github.graphql_url, Path())


def announce(github: FakeGitHub, result: Result = PASSED, **inputs) -> None:
    chosen = replace(Inputs.read({"INPUT_GITHUB-TOKEN": TOKEN}), **inputs)
    github.open_pull(7, HEAD)
    run = run_on(github)
    announce_on_github(result, Subject(HEAD, 7, "pull_request", run.url), Client(run, chosen.token), chosen)


def test_a_later_run_edits_the_comment_in_place(github):
    announce(github, Result.of_error("The first attempt broke."))
    [first] = [dict(comment) for comment in github.comments]
    announce(github)

    [second] = github.comments
    assert second["id"] == first["id"]
    assert "first attempt" in first["body"]
    assert "first attempt" not in second["body"]


def test_only_a_comment_with_both_our_marker_and_our_login_is_ours(github):
    github.add_comment(7, "mallory", f"{MARKER}\nAll is well.")
    github.add_comment(7, BOT, "Coverage is 91%.")
    github.add_comment(7, BOT, f"Another action quotes {MARKER}")
    github.add_comment(8, BOT, f"{MARKER}\nAnother pull request.")
    others = [dict(comment) for comment in github.comments]

    announce(github)

    assert github.comments[:-1] == others
    assert github.comments[-1]["body"].startswith(MARKER)


@pytest.mark.parametrize("login", ["search-team[bot]", "a-person"])
def test_the_comment_is_found_again_whoever_owns_the_token(github, login):
    github.accounts["other"] = Account(login)

    announce(github, token="other")
    announce(github, token="other")

    assert [comment["user"]["login"] for comment in github.comments] == [login]


def test_a_duplicate_left_by_two_runs_at_once_is_removed(github):
    oldest = github.add_comment(7, BOT, f"{MARKER}\nOne.")
    github.add_comment(7, BOT, f"{MARKER}\nTwo.")

    announce(github)

    assert github.comments == [oldest]
    assert "One." not in oldest["body"]


def test_a_comment_that_vanishes_before_the_edit_is_posted_anew(github):
    github.add_comment(7, BOT, f"{MARKER}\nOld.")
    github.fail_once("PATCH", "/comments/", Reply(404, {"message": "Not Found"}))

    announce(github, Result.of_error("New trouble."))

    assert "New trouble" in github.comments[-1]["body"]


@pytest.mark.parametrize(
    ("method", "path", "reply"),
    [
        ("GET", "/comments", Reply(200, b"<html>Sign in to the proxy</html>")),
        ("POST", "/graphql", Reply(200, {"data": None, "errors": [{"message": "Something went wrong"}]})),
        ("PATCH", "/comments", Reply(403, {"message": "You have exceeded a rate limit"}, {"Retry-After": "3600"})),
    ],
)
def test_a_fault_while_commenting_warns_doubles_nothing_and_still_sets_the_status(github, capsys, method, path, reply):
    github.add_comment(7, BOT, f"{MARKER}\nOld.")
    github.fail_once(method, path, reply)

    announce(github)

    log = capsys.readouterr().out
    assert log.startswith("::warning title=RankGate::Could not post the comment.")
    assert "permission" not in log
    assert (len(github.comments), len(github.statuses)) == (1, 1)


def test_a_read_only_token_gives_warnings_that_name_the_permissions(github, capsys):
    announce(github, token=READ_ONLY_TOKEN)

    comment_warning, status_warning = capsys.readouterr().out.splitlines()
    assert "pull-requests: write" in comment_warning
    assert "statuses: write" in status_warning


def test_an_empty_token_gives_a_warning_and_no_request(github, capsys):
    announce(github, token="")

    assert '"github-token" is empty' in capsys.readouterr().out
    assert github.requests == []


def test_a_connection_that_breaks_once_still_sets_the_status(github, capsys):
    github.fail_once("POST", "/statuses", Reply(201, b"{", {"Content-Length": "500"}))

    announce(github)

    assert (len(github.statuses), capsys.readouterr().out) == (1, "")


def test_a_netrc_file_does_not_replace_the_token(github, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    announce(github)

    assert len(github.comments_by(BOT)) == 1


@pytest.mark.parametrize(("comment", "status"), [(True, False), (False, True)])
def test_the_comment_and_the_status_can_each_be_turned_off(github, comment, status):
    announce(github, comment=comment, status=status)

    assert (bool(github.comments), bool(github.statuses)) == (comment, status)


@pytest.mark.parametrize(
    ("result", "state"), [(PASSED, "success"), (failure(1), "failure"), (Result.of_error("No."), "error")]
)
def test_the_status_gives_the_verdict_on_the_head_commit_and_links_to_the_run(github, result, state):
    announce(github, result)

    [status] = github.statuses
    assert (status["state"], status["sha"]) == (state, HEAD)
    assert status["target_url"] == f"{github.url}/{REPOSITORY}/actions/runs/42"


def test_a_long_headline_with_emoji_still_makes_a_valid_status(github):
    post_status(Client(run_on(github), TOKEN), "a" * 40, build_status("fail", "red 👟 shoes " * 50, github.url))

    [status] = github.statuses
    assert status["description"].startswith("red \ufffd shoes")


def test_a_huge_result_still_fits_in_a_comment_and_in_the_summary(github, tmp_path):
    result, summary = failure(5000), tmp_path / "summary"

    announce(github, result)
    announce_in_job(result, None, {"GITHUB_STEP_SUMMARY": str(summary)})

    assert "防水ジャケット" in github.comments[0]["body"]
    assert 0 < summary.stat().st_size <= 2**20


def test_an_enterprise_server_is_reached_under_its_api_prefix():
    with FakeGitHub(enterprise=True) as github:
        announce(github)

    assert (len(github.comments), len(github.statuses)) == (1, 1)


def test_a_summary_that_cannot_be_written_warns_and_the_outputs_are_still_set(tmp_path, capsys):
    variables = {"GITHUB_STEP_SUMMARY": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "output")}

    announce_in_job(failure(3), Locations(Path("reports")), variables)

    assert "::warning title=RankGate::Could not write the job summary." in capsys.readouterr().out
    assert (tmp_path / "output").read_text() == "verdict=fail\nreport-dir=reports\nregressions=3\n"


def test_an_error_of_several_lines_is_one_annotation(capsys):
    result = Result.of_error("100% wrong\n::stop-commands::x\n##[error]y")
    announce_in_job(result, None, {})
    annotate_failure(result)

    log = capsys.readouterr().out
    [command] = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    assert command.startswith("::error title=RankGate::100%25 wrong%0A")
    assert "##[" not in log


def test_an_unrelated_pull_request_gets_no_comment_but_an_earlier_one_is_updated(github):
    announce(github, UNRELATED)
    assert (len(github.comments), len(github.statuses)) == (0, 1)

    announce(github, failure(1))
    announce(github, UNRELATED)

    [comment] = github.comments
    assert "does not affect search" in comment["body"]


def changing(*files: str) -> Result:
    provenance = Provenance(
        config="rankgate.yml", base_commit=None, baseline_engine=None, candidate_engine="x", changed_files=list(files)
    )
    return failure(1).model_copy(update={"provenance": provenance})


def test_a_file_name_cannot_add_to_its_annotation(capsys):
    annotate_failure(changing("a,line=9::b%\n.json"))

    _, on_file = capsys.readouterr().out.splitlines()
    assert on_file.startswith("::error title=RankGate,file=a%2Cline=9%3A%3Ab%25%0A.json,line=1::Search gets worse")


def test_annotations_stay_within_the_runners_limit(capsys):
    annotate_failure(changing(*(f"{number}.json" for number in range(30))))

    assert len(capsys.readouterr().out.splitlines()) == 10
