"""A run on the default branch fills the cache for the pull requests that follow."""

import pytest

from gate.errors import EngineError
from gate.github import action
from gate.pipeline import Cache
from gate.searcher.searcher import Searcher
from tests.github.runner import Job, pull_request_job
from tests.repository import break_search

REPOSITORY = {"repository": {"default_branch": "main"}}


def pushed(job: Job, branch: str = "main", before: str | None = None) -> Job:
    return job.started_by("push", {"ref": f"refs/heads/{branch}", "before": before or job.base_sha, **REPOSITORY})


@pytest.fixture
def run(tmp_path):
    def run(job: Job, **variables: str) -> tuple[int, str]:
        job.empty_file_commands()
        inputs = {"runtime": "local", "cache-dir": str(tmp_path / "cache")}
        return action.run_action(job.environment(inputs) | variables), job.outputs["cache-changed"]

    return run


@pytest.fixture
def refuse_engines(monkeypatch):
    def refuse() -> list:
        asked = []

        def runtime(spec, progress):
            asked.append(spec)
            raise EngineError("No engine today.")

        monkeypatch.setattr(action, "choose_runtime", lambda *_: runtime)
        return asked

    return refuse


@pytest.mark.slow
def test_an_unrelated_push_leaves_the_baseline_of_the_next_pull_request(
    shop, github, tmp_path, run, refuse_engines, monkeypatch
):
    job = pull_request_job(shop.path, github, tmp_path / "push", check_out_head=True)
    monkeypatch.setattr("gate.searcher.saved_indexes.LEAST_BUILD_SECONDS", 0)
    assert run(pushed(job)) == (0, "true")
    assert github.comments == []

    [index] = (tmp_path / "cache").glob("index-*")
    index.unlink()
    assert run(pushed(job)) == (0, "true")
    assert index.exists()

    asked = refuse_engines()
    assert run(pushed(job)) == run(pushed(job, before="0" * 40)) == (0, "false")
    assert run(job.started_by("schedule", REPOSITORY), GITHUB_REF="refs/heads/main") == (0, "false")
    assert asked == []

    missed, expect = [], Searcher.expect

    def counting(searcher, searches):
        missing = expect(searcher, searches)
        missed.append(sum(map(len, missing.values())))
        return missing

    monkeypatch.setattr(Searcher, "expect", counting)
    shop.merge()
    break_search(shop)
    shop.commit("Stop searching titles")
    run(pull_request_job(shop.path, github, tmp_path / "pull"))
    queries = len(shop.read("data/queries.csv").splitlines()) - 1
    assert missed[0] == queries  # the candidate's, and none of the baseline's


@pytest.mark.parametrize("event", ["push", "schedule", "workflow_dispatch"])
def test_a_failure_to_fill_the_cache_fails_nothing(shop, github, tmp_path, run, refuse_engines, capsys, event):
    job, asked = pull_request_job(shop.path, github, tmp_path / "job", check_out_head=True), refuse_engines()
    job = pushed(job) if event == "push" else job.started_by(event, REPOSITORY)

    assert run(job, GITHUB_REF="refs/heads/main")[0] == 0
    assert len(asked) == 1
    assert "The cache was not filled. No engine today." in "".join(capsys.readouterr())


def test_an_unrelated_push_to_another_branch_starts_no_engine(shop, github, tmp_path, run, refuse_engines):
    job, asked = pull_request_job(shop.path, github, tmp_path / "job", check_out_head=True), refuse_engines()

    assert run(pushed(job, "change")) == (0, "false")
    assert asked == []


def test_a_forced_run_does_not_build_again_an_index_that_is_too_small_to_save(shop, gate, tmp_path, monkeypatch):
    monkeypatch.setattr("gate.searcher.saved_indexes.LEAST_BUILD_SECONDS", float("inf"))
    cache, asked = Cache(tmp_path / "cache", lambda engine: "sha256:1"), []
    assert gate(shop, cache=cache, force=True).measured

    assert gate(shop, cache=cache, force=True, runtime=lambda *engine: asked.append(engine)).measured
    assert asked == []
