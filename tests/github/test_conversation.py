"""What the action reads from a pull request and writes to it: its comment, acceptances, a fork's report."""

import json
import threading
from types import SimpleNamespace

import pytest

from gate.errors import InputError
from gate.github.acceptance import with_acceptance
from gate.github.client import Client, GitHubError
from gate.github.comment import keep_comment
from gate.github.identity import GateIdentity
from gate.github.publish import read_published
from gate.model.result import Acceptance, Finding, Result
from gate.report.markdown import render_markdown
from tests.github.server import BOT, REPOSITORY, TOKEN, Reply

HEAD, CODE = "a" * 40, "9f2c41d07ab3"
FAILED = Result(
    verdict="fail", measured=True, accept_code=CODE, findings=[Finding(rule="mean", level="fail", message="It fell.")]
)
FORK_RUN = {"head_sha": HEAD, "head_branch": "fix/a&b", "head_repository": {"owner": {"login": "fork"}}}


@pytest.fixture
def client(github):
    github.open_pull(7, HEAD, head="fork:fix/a&b")
    github.permissions = {"author": "admin", "maintainer": "maintain", "triager": "triage", BOT: "write"}
    return Client(SimpleNamespace(api_url=github.api_url, graphql_url=github.graphql_url, repository=REPOSITORY), TOKEN)


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr("gate.github.client.time", SimpleNamespace(sleep=waited.append, time=lambda: 1000))
    return waited


def comment(client, text="Hello", head_commit=HEAD, name=None, only_update=False):
    keep_comment(client, 7, text, head_commit=head_commit, identity=GateIdentity(name), only_update=only_update)


def texts(github):
    return [comment["body"].partition("\n")[2].partition("\n\n<!-- rankgate-config")[0] for comment in github.comments]


def test_a_slow_run_for_an_old_commit_leaves_the_comment_alone(github, client):
    comment(client, "new")
    comment(client, "old", head_commit="b" * 40)
    assert texts(github) == ["new"]


def test_each_gate_keeps_its_own_comment(github, client):
    for name in (None, "shop", "shop-2", "shop", None):
        comment(client, f"{name} {len(github.comments)}", name=name)
    assert texts(github) == ["None 3", "shop 3", "shop-2 2"]


def test_an_unrelated_pull_request_only_updates_a_comment_that_is_there(github, client):
    comment(client, "unrelated", only_update=True)
    assert texts(github) == []
    comment(client, "failed")
    comment(client, "unrelated", only_update=True)
    assert texts(github) == ["unrelated"]


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (Reply(502), 1),
        (Reply(429, headers={"Retry-After": "7"}), 7),
        (Reply(403, {"message": "You have exceeded a secondary rate limit"}), 60),
        (Reply(403, headers={"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1020"}), 21),
        (Reply(201, b"{", {"Content-Length": "99"}), 1),
    ],
    ids=["5xx", "retry-after", "secondary-limit", "primary-limit", "cut-off"],
)
@pytest.mark.parametrize("takes_effect", [False, True])
def test_a_passing_fault_is_retried_and_never_doubles_the_comment(github, client, waits, reply, wait, takes_effect):
    github.fail_once("POST", "/comments", reply, takes_effect=takes_effect)
    comment(client)
    assert (texts(github), waits) == (["Hello"], [wait])


def test_a_post_that_times_out_after_taking_effect_is_not_repeated(github, client, waits, monkeypatch):
    answer, released = github.answer, threading.Event()

    def stall_the_post(request):
        reply = answer(request)
        if request.method == "POST" and "/comments" in request.path:
            released.wait()
        return reply

    monkeypatch.setattr(github, "answer", stall_the_post)
    monkeypatch.setattr("gate.github.client._TIMEOUT_SECONDS", 1)
    comment(client)
    released.set()
    assert texts(github) == ["Hello"] and waits


@pytest.mark.parametrize(
    ("reply", "waited"),
    [(Reply(500), [1, 2, 4]), (Reply(429, headers={"Retry-After": "3600"}), []), (Reply(403, {"message": "No"}), [])],
)
def test_retries_have_a_bound(github, client, waits, reply, waited):
    for _ in range(50):
        github.fail_once("GET", "/comments", reply)
    with pytest.raises(GitHubError):
        comment(client)
    assert waits == waited


def test_a_maintainer_can_accept_and_the_report_says_who_and_why(github, client):
    assert f"/rankgate accept {CODE} REASON" in render_markdown(FAILED)
    github.add_comment(7, "maintainer", f"/rankgate accept {CODE} Old stock\r\nis @meant to sink.")
    result = with_acceptance(FAILED, client, 7)
    assert (result.exit_code, result.accepted) == (
        0,
        Acceptance(by="maintainer", reason="Old stock is @meant to sink."),
    )
    assert "Accepted by `maintainer`: `Old stock is @meant to sink.`" in render_markdown(result)


@pytest.mark.parametrize(
    ("login", "body", "objection"),
    [
        ("author", f"/rankgate accept {CODE} fine", "other than the author"),
        ("reader", f"/rankgate accept {CODE} fine", "write access"),
        ("triager", f"/rankgate accept {CODE} fine", "write access"),
        (BOT, f"/rankgate accept {CODE} fine", "from a person"),
        ("maintainer", f"/rankgate accept {'0' * 12} fine", "another version"),
        ("maintainer", f"/rankgate accept {CODE}", "no reason"),
        ("maintainer", f"> /rankgate accept {CODE} fine\n\nNo.", "It fell."),
        ("maintainer", f"Do not write\n/rankgate accept {CODE} fine", "It fell."),
    ],
)
def test_no_one_else_can_accept(github, client, login, body, objection):
    github.add_comment(7, login, body)
    result = with_acceptance(FAILED, client, 7)
    assert result.verdict == "fail" and objection in result.findings[-1].message


def test_a_command_edited_into_a_maintainers_comment_does_not_count(github, client):
    theirs = github.add_comment(7, "maintainer", "Looks risky.")
    client.send("PATCH", f"issues/comments/{theirs['id']}", {"body": f"/rankgate accept {CODE} fine"})
    theirs["updated_at"] = theirs["created_at"]  # as after an edit in the same second
    result = with_acceptance(FAILED, client, 7)
    assert result.verdict == "fail" and "it was edited" in result.findings[-1].message


def test_an_unedited_acceptance_counts_though_its_timestamps_differ(github, client):
    github.add_comment(7, "maintainer", f"/rankgate accept {CODE} fine")["updated_at"] = "2026-01-01T10:00:01Z"
    assert with_acceptance(FAILED, client, 7).verdict == "pass"


@pytest.mark.parametrize(
    "reply",
    [
        Reply(403, {"message": "No"}),
        Reply(200, {"data": {"node": None}}),
        Reply(200, {"data": {"node": {}}}),
        Reply(200, {"data": {"node": {"lastEditedAt": None}}, "errors": [{"message": "Timed out"}]}),
    ],
)
def test_an_acceptance_that_cannot_be_checked_for_edits_does_not_count(github, client, reply):
    github.add_comment(7, "maintainer", f"/rankgate accept {CODE} fine")
    github.fail_once("POST", "/graphql", reply)
    result = with_acceptance(FAILED, client, 7)
    assert result.verdict == "fail" and "could not be checked for edits" in result.findings[-1].message


def test_an_error_cannot_be_accepted(github, client):
    github.add_comment(7, "maintainer", f"/rankgate accept {CODE} fine")
    assert with_acceptance(FAILED.model_copy(update={"verdict": "error"}), client, 7).verdict == "error"


def test_only_the_base_can_let_the_author_accept(github, client, shop, dry_gate):
    github.add_comment(7, "author", f"/rankgate accept {CODE} fine")
    shop.append("rankgate.yml", "accept: {allow_author: true}\n")

    def verdict():
        return with_acceptance(FAILED.model_copy(update={"provenance": dry_gate(shop).provenance}), client, 7).verdict

    assert verdict() == "fail"
    shop.merge()
    assert verdict() == "pass"


def publish(client, folder, report, run=FORK_RUN):
    (folder / "report.json").write_text(report if isinstance(report, str) else report.model_dump_json())
    return read_published(folder, client, run)


def test_a_forks_pull_request_is_found_by_its_head_commit(github, client, tmp_path):
    github.open_pull(8, HEAD, head="other:fix")
    report = json.dumps(json.loads(FAILED.model_dump_json()) | {"pull_request": 8})
    assert publish(client, tmp_path, report).pull_number == 7
    assert publish(client, tmp_path, report, FORK_RUN | {"head_sha": "b" * 40}).pull_number is None


def test_a_report_cannot_vouch_for_its_own_acceptance(github, client, tmp_path):
    forged = FAILED.model_copy(update={"verdict": "pass", "accepted": Acceptance(by="maintainer", reason="trust me")})
    assert publish(client, tmp_path, forged).result == FAILED
    github.add_comment(7, "maintainer", f"/rankgate accept {CODE} really")
    assert publish(client, tmp_path, forged).result.accepted.reason == "really"


@pytest.mark.parametrize("report", ["", "[]", '{"verdict": "great"}', '{"verdict": "fail", "accept_code": "`@all`"}'])
def test_what_is_no_report_is_refused(client, tmp_path, report):
    with pytest.raises(InputError, match="not a report"):
        publish(client, tmp_path, report)
