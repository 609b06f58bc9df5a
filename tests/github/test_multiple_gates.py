"""Several gates with no `name` on one pull request. Only the measurement is replaced."""

import random

import pytest

from gate.errors import InputError
from gate.github import action
from gate.github.client import Client
from gate.github.comment import MARKER
from gate.github.identity import GateIdentity
from gate.github.status import CONTEXT
from gate.model.result import Finding, Result
from tests.github.runner import PULL_NUMBER, pull_request_job
from tests.github.server import BOT, READ_ONLY_TOKEN

DEFAULT, PRODUCTS, ARTICLES = "rankgate.yml", "products/rankgate.yml", "articles/rankgate.yml"
ACCEPT_CODES = {DEFAULT: "a" * 12, PRODUCTS: "b" * 12, ARTICLES: "c" * 12}


@pytest.fixture
def job(shop, github, tmp_path):
    return pull_request_job(shop.path, github, tmp_path / "job")


@pytest.fixture
def run_gate(job, monkeypatch):
    def run_with_verdict(config, verdict, **inputs):
        def measure(*arguments):
            if verdict == "error":
                raise InputError(f"Error in {config}.")
            if verdict == "pass":
                return Result(verdict="pass")
            findings = [Finding(rule="max_drop", level="fail", message=f"Regression in {config}.")]
            return Result(verdict="fail", measured=True, findings=findings, accept_code=ACCEPT_CODES[config])

        monkeypatch.setattr(action, "_measure", measure)
        return action.run_action(job.environment({"config": config, **inputs}))

    return run_with_verdict


def get_states(github):
    return {status["context"]: status["state"] for status in github.statuses}


@pytest.mark.parametrize("config", [DEFAULT, "./rankgate.yml"])
def test_default_config_uses_only_the_shared_context(run_gate, github, config):
    run_gate(DEFAULT, "fail")
    run_gate(config, "pass")
    [comment] = github.comments
    assert comment["body"].startswith(f"{MARKER}\n") and "Regression" not in comment["body"]
    assert [(status["context"], status["state"]) for status in github.statuses] == [
        (CONTEXT, "failure"),
        (CONTEXT, "success"),
    ]


def test_single_gate_with_another_config_sets_the_shared_context(run_gate, github):
    for verdict, state in [("pass", "success"), ("fail", "failure"), ("pass", "success")]:
        run_gate(PRODUCTS, verdict)
        assert get_states(github) == {CONTEXT: state, f"{CONTEXT} for {PRODUCTS}": state}


def test_comment_from_an_earlier_version_is_updated(run_gate, github):
    github.add_comment(PULL_NUMBER, BOT, f"{MARKER}\nEarlier verdict")
    run_gate(PRODUCTS, "fail")
    [comment] = github.comments
    assert "Regression" in comment["body"]


@pytest.mark.parametrize("seed", range(4))
def test_failure_remains_until_its_own_gate_passes(run_gate, github, seed):
    generator, verdicts = random.Random(seed), {}
    for _ in range(12):
        config = generator.choice([DEFAULT, PRODUCTS, ARTICLES])
        verdicts[config] = generator.choice(["pass", "pass", "fail", "error"])
        run_gate(config, verdicts[config])
        failing_configs = {config for config, verdict in verdicts.items() if verdict != "pass"}
        bodies = "".join(comment["body"] for comment in github.comments).replace("`", "")
        assert {config for config in verdicts if f"in {config}" in bodies} == failing_configs
        assert (get_states(github)[CONTEXT] != "success") == bool(failing_configs)


def test_failure_posted_between_a_read_and_a_write_is_restored(run_gate, github, job, monkeypatch):
    send = Client.send

    def send_after_concurrent_failure(client, method, path, body):
        if body["context"] == CONTEXT and body["state"] == "success":
            send(client, method, path, {**body, "state": "failure", "description": "Search gets worse"})
        send(client, method, path, body)

    monkeypatch.setattr(Client, "send", send_after_concurrent_failure)
    run_gate(ARTICLES, "pass")
    assert get_states(github)[CONTEXT] == "failure"


def test_acceptance_applies_to_one_gate(run_gate, github):
    github.permissions["maintainer"] = "write"
    github.add_comment(PULL_NUMBER, "maintainer", f"/rankgate accept {ACCEPT_CODES[ARTICLES]} Intended")
    assert [run_gate(PRODUCTS, "fail"), run_gate(ARTICLES, "fail")] == [1, 0]
    assert get_states(github) == {
        CONTEXT: "failure",
        f"{CONTEXT} for {PRODUCTS}": "failure",
        f"{CONTEXT} for {ARTICLES}": "success",
    }


@pytest.mark.parametrize(("verdict", "state"), [("fail", "failure"), ("error", "error")])
def test_publisher_takes_the_config_path_from_the_report(run_gate, github, job, verdict, state):
    run_gate(PRODUCTS, verdict, **{"github-token": READ_ONLY_TOKEN, "out": "products-report"})
    run_gate(ARTICLES, "pass", **{"github-token": READ_ONLY_TOKEN, "out": "articles-report"})
    run = {"head_sha": job.head_sha, "head_branch": "change", "head_repository": {"owner": {"login": "acme"}}}
    publisher = job.started_by("workflow_run", {"workflow_run": run})
    for directory in ("products-report", "articles-report"):
        assert action.run_action(publisher.environment({"publish": directory})) == 0
    [comment] = github.comments
    assert PRODUCTS in comment["body"] and get_states(github)[CONTEXT] == state


def test_config_labels_are_distinct_and_valid_in_a_status():
    paths = ["a b.yml", "a_b.yml", "A_b.yml", "a👟b.yml", "a/" + "x" * 300, "b/" + "x" * 300, "`-->\n.yml"]
    labels = [GateIdentity(config_path=path).config_label for path in paths]
    assert len({label.lower() for label in labels}) == len(paths)
    assert all(label.isascii() and label.isprintable() and len(label) < 80 for label in labels)
