"""The built image, run as GitHub's runner runs it, with a real engine in a container beside it."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.container.harness import RUNNER_USER, Runner
from tests.example_shop import unjudged_pull_request
from tests.github.runner import Job
from tests.github.server import TOKEN
from tests.repository import break_search, small_shop

OpenPullRequest = Callable[..., Job]


def report_of(job: Job) -> dict:
    return json.loads((job.workspace / job.outputs["report-dir"] / "report.json").read_text())


@pytest.fixture
def bad_pull_request(open_pull_request: OpenPullRequest, tmp_path: Path) -> Job:
    shop = small_shop(tmp_path / "shop")
    break_search(shop)
    shop.commit()
    return open_pull_request(shop.path)


def test_a_bad_pull_request_fails_on_the_default_bridge(runner: Runner, bad_pull_request: Job) -> None:
    job = bad_pull_request
    with runner.step(job) as step:
        engine = step.wait_for_engine().attrs
        assert step.exit_code() == 1
        assert step.engines() == []
    assert list(engine["NetworkSettings"]["Networks"]) == ["bridge"]
    assert not engine["HostConfig"]["PortBindings"]
    assert engine["Mounts"] == []
    assert [text for text in (TOKEN, "GITHUB_", "INPUT_") if text in json.dumps(engine)] == []
    assert job.outputs["verdict"] == "fail"
    assert len(job.github.comments_by()) == 1
    assert (job.github.statuses[-1]["sha"], job.github.statuses[-1]["state"]) == (job.head_sha, "failure")


def test_a_re_run_is_answered_from_a_cache_that_the_runner_can_save(runner: Runner, bad_pull_request: Job) -> None:
    job, reports = bad_pull_request, []
    for starts_an_engine in (True, False):
        with runner.step(job) as step:
            assert step.exit_code() == 1
        assert ("Starting" in step.log) == starts_an_engine
        reports.append(report_of(job))
    assert reports[0] == reports[1]
    cache = job.folder / "runner_temp/rankgate-cache"
    owners = {path.stat().st_uid for path in (cache, cache / "rankings.sqlite")}
    assert owners == {os.geteuid() or RUNNER_USER[0]}


def test_a_good_pull_request_with_a_new_analysis_file_passes_on_a_job_network(
    runner: Runner, open_pull_request: OpenPullRequest, job_network: str, tmp_path: Path
) -> None:
    shop = small_shop(tmp_path / "shop")
    shop.replace("data/queries.csv", "sofa", "couch")
    shop.merge()
    analysis = {
        "filter": {"synonyms": {"type": "synonym_graph", "synonyms_path": "synonyms.txt"}},
        "analyzer": {"default_search": {"tokenizer": "standard", "filter": ["lowercase", "synonyms"]}},
    }
    shop.write("search/index.json", {"settings": {"analysis": analysis}})
    shop.write("search/synonyms.txt", "sofa, couch\n")
    shop.commit()
    job = open_pull_request(shop.path)
    with runner.step(job, network=job_network) as step:
        engine = step.wait_for_engine().attrs
        assert step.exit_code() == 0
        assert step.engines() == []
    assert list(engine["NetworkSettings"]["Networks"]) == [job_network]
    assert not engine["HostConfig"]["PortBindings"]
    scores = report_of(job)["metrics"]["ndcg@10"]
    assert scores["candidate"] > scores["baseline"]
    assert len(job.github.comments_by()) == 1
    assert (job.github.statuses[-1]["sha"], job.github.statuses[-1]["state"]) == (job.head_sha, "success")


def test_an_unrelated_pull_request_needs_no_docker_and_cannot_replace_our_modules(
    runner: Runner, open_pull_request: OpenPullRequest, tmp_path: Path
) -> None:
    shop = small_shop(tmp_path / "shop")
    for module in ("gate/__init__.py", "yaml.py", "sitecustomize.py"):
        shop.write(module, "raise SystemExit('imported from the workspace')\n")
    shop.commit("Add modules that have familiar names")
    job = open_pull_request(shop.path)
    with runner.step(job, variables={"PYTHONPATH": "/github/workspace"}, with_docker=False) as step:
        assert step.exit_code() == 0
    assert (report_of(job)["verdict"], report_of(job)["measured"]) == ("pass", False)


def test_a_runner_without_docker_gives_an_error_that_says_what_to_do(runner: Runner, bad_pull_request: Job) -> None:
    with runner.step(bad_pull_request, with_docker=False) as step:
        assert step.exit_code() == 2
    assert "Docker does not answer" in step.log
    assert "Traceback" not in step.log
    assert bad_pull_request.outputs["verdict"] == "error"


def test_the_reports_and_their_new_folders_belong_to_the_owner_of_the_workspace(
    runner: Runner, open_pull_request: OpenPullRequest, tmp_path: Path
) -> None:
    shop = small_shop(tmp_path / "shop")
    shop.commit()
    job = open_pull_request(shop.path)
    with runner.step(job, {"out": "build/search/report"}) as step:
        assert step.exit_code() == 0
    assert (job.workspace / "build/search/report/report.json").exists()
    owner = job.workspace.stat()
    assert owner.st_uid != 0
    owners = {path: (path.lstat().st_uid, path.lstat().st_gid) for path in job.workspace.rglob("*")}
    assert [path for path, found in owners.items() if found != (owner.st_uid, owner.st_gid)] == []


def test_the_action_estimates_unjudged_hits_and_asks_for_the_decisive_ones(
    runner: Runner, open_pull_request: OpenPullRequest, tmp_path: Path
) -> None:
    job = open_pull_request(unjudged_pull_request(tmp_path / "shop").path)
    with runner.step(job) as step:
        assert step.exit_code() == 1
    report = report_of(job)
    assert report["unjudged"]["treated_as"] == "estimated"
    assert [finding["rule"] for finding in report["findings"] if finding["level"] == "fail"] == ["needs_judgments"]
    [comment] = job.github.comments_by()
    assert "| `tents` | `p169` | `Four-Person Tipi` |" in str(comment)


def test_an_engine_url_on_localhost_is_refused_with_the_services_label(runner: Runner, bad_pull_request: Job) -> None:
    with runner.step(bad_pull_request, inputs={"engine-url": "http://localhost:9200"}, with_docker=False) as step:
        assert step.exit_code() == 2
    assert "label of the service" in step.log and bad_pull_request.outputs["verdict"] == "error"
