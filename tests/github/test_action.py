"""The action on each event and input. All is real but the measurement, which would need an engine."""

import json
import os
import shutil
from contextlib import nullcontext

import pytest

from gate.github import action
from gate.github.leftovers import remove_leftovers, traceable
from gate.model.result import Finding, Fix, Provenance, Result
from gate.runtimes.docker import starter
from gate.sides.reading import read_change
from tests.github.runner import PULL_NUMBER, Job, git, pull_request_job
from tests.github.server import READ_ONLY_TOKEN, REPOSITORY, FakeGitHub
from tests.repository import break_search

NO_COMMIT = "0" * 40
CODE = "9f2c41d07ab3"
FIX = Fix(outcome="found", patch="--- a/q\n+++ b/q\n@@ -1 +1 @@\n-a\n+b\n")


@pytest.fixture(autouse=True)
def any_change_to_search_fails(monkeypatch):
    def measure(repository, config, base_commit, runtime, progress, **options):
        change = read_change(repository, config, base_commit)
        provenance = Provenance(
            config=change.config,
            base_commit=base_commit,
            baseline_engine=None,
            candidate_engine="opensearch",
            changed_files=change.changed_files,
        )
        if not change.changed_files:
            return Result(verdict="pass", provenance=provenance)
        findings = [Finding(rule="max_drop", level="fail", message="Search got worse.")]
        return Result(
            verdict="fail", measured=True, findings=findings, accept_code=CODE, provenance=provenance, fix=FIX
        )

    monkeypatch.setattr(action, "run_job", measure)


@pytest.fixture
def bad_job(shop, github, tmp_path) -> Job:
    break_search(shop)
    shop.commit("Stop searching titles")
    return pull_request_job(shop.path, github, tmp_path / "job")


@pytest.fixture
def rebased(shop, github, tmp_path) -> tuple[Job, str]:
    """An unrelated branch on top of someone else's regression, and its tip before the rebase."""
    old_tip = shop.git("rev-parse", "change")
    shop.git("checkout", "main")
    break_search(shop)
    shop.commit("Stop searching titles")
    shop.git("rebase", "main", "change")
    return pull_request_job(shop.path, github, tmp_path / "job", check_out_head=True), old_tip


def run(job: Job, inputs: dict[str, str] | None = None) -> int:
    job.empty_file_commands()
    return action.run_action(job.environment(inputs))


def report_of(job: Job) -> dict:
    return json.loads((job.workspace / job.outputs["report-dir"] / "report.json").read_text())


def statuses(github: FakeGitHub) -> list[tuple[str, str, str]]:
    return [(status["context"], status["state"], status["sha"]) for status in github.statuses]


def queued(job: Job) -> Job:
    branch = f"refs/heads/gh-readonly-queue/release/pr-1-a/pr-{PULL_NUMBER}-{job.base_sha}"
    group = {"head_sha": job.merge_sha, "base_sha": job.base_sha, "head_ref": branch}
    return job.started_by("merge_group", {"merge_group": group})


def pushed(job: Job, before: str, branch: str = "change", **flags: bool) -> Job:
    payload = {"ref": f"refs/heads/{branch}", "before": before, "repository": {"default_branch": "main"}}
    return job.started_by("push", payload | flags)


def test_a_merge_group_gets_the_pull_requests_status_and_no_comment(bad_job, github):
    assert run(queued(bad_job)) == 1
    assert report_of(bad_job)["provenance"]["base_commit"] == bad_job.base_sha
    assert statuses(github) == [("RankGate verdict", "failure", bad_job.merge_sha)]
    assert github.comments == []


@pytest.mark.parametrize("in_queue", [False, True])
def test_a_maintainers_acceptance_reaches_the_exit_code_and_the_report(bad_job, github, in_queue):
    github.permissions["maintainer"] = "write"
    github.add_comment(PULL_NUMBER, "maintainer", f"/rankgate accept {CODE} Titles are going away")

    assert run(queued(bad_job) if in_queue else bad_job) == 0
    assert "Titles are going away" in json.dumps(report_of(bad_job)["accepted"])


@pytest.mark.parametrize("event", ["pull_request", "head checked out", "merge_group"])
def test_someone_elses_regression_is_not_charged_to_a_change_to_search(shop, github, tmp_path, event):
    shop.replace("search/index.json", "english", "standard")
    shop.commit("Change the analyzer")
    shop.git("checkout", "main")
    break_search(shop)
    shop.commit("Stop searching titles")
    job = pull_request_job(shop.path, github, tmp_path / "job", check_out_head=event == "head checked out")

    run(queued(job) if event == "merge_group" else job)

    assert report_of(job)["provenance"]["changed_files"] == ["search/index.json"]


def test_a_push_is_compared_with_the_tip_before_it_under_a_status_of_its_own(bad_job, github):
    assert run(pushed(bad_job, bad_job.base_sha, "main")) == 1
    assert run(pushed(bad_job, bad_job.head_sha)) == 0
    assert statuses(github) == [
        ("RankGate verdict (push)", "failure", bad_job.merge_sha),
        ("RankGate verdict (push)", "success", bad_job.merge_sha),
    ]
    assert github.comments == []


@pytest.mark.parametrize("forced", [False, True], ids=["new", "rebased"])
def test_a_new_or_rebased_branch_is_compared_with_where_it_left_the_default_branch(rebased, forced):
    job, old_tip = rebased

    assert run(pushed(job, old_tip if forced else NO_COMMIT, forced=forced)) == 0
    assert report_of(job)["provenance"]["base_commit"] == job.base_sha


def test_a_force_push_to_the_default_branch_is_compared_with_what_it_replaces(rebased):
    job, old_tip = rebased

    assert run(pushed(job, old_tip, "main", forced=True)) == 1
    assert report_of(job)["provenance"]["base_commit"] == old_tip


def test_a_repositorys_first_push_has_no_baseline(bad_job):
    run(pushed(bad_job, NO_COMMIT, "main"))

    assert report_of(bad_job)["provenance"]["base_commit"] is None


def test_deleting_a_branch_passes_and_marks_no_commit(bad_job, github):
    assert run(pushed(bad_job, bad_job.head_sha, deleted=True)) == 0
    assert not report_of(bad_job)["measured"]
    assert github.requests == []


def test_a_merge_group_with_another_commit_checked_out_is_an_error(bad_job):
    job = queued(bad_job)
    git(job.workspace, "commit", "--allow-empty", "--message=Later")

    assert run(job) == 2
    assert "not the commit that started this workflow" in report_of(job)["error"]


@pytest.mark.parametrize("event", ["workflow_dispatch", "schedule"])
def test_a_manual_or_scheduled_run_needs_a_base_and_posts_nothing(shop, github, tmp_path, event):
    break_search(shop)
    shop.commit("Stop searching titles")
    job = pull_request_job(shop.path, github, tmp_path / "job", check_out_head=True).started_by(event, {})

    assert run(job) == 2
    assert 'input "base"' in report_of(job)["error"]
    assert run(job, {"base": "main"}) == 1
    assert (github.comments, github.statuses) == ([], [])


def test_annotations_name_files_from_the_repositorys_root(shop, github, tmp_path, capsys):
    (shop.path / "shop").mkdir()
    shop.git("mv", "rankgate.yml", "search", "data", "shop")
    shop.merge()
    shop.replace("shop/search/query.json", "title^3", "title")
    shop.commit("Drop the boost")
    job = pull_request_job(shop.path, github, tmp_path / "job", path="app")

    assert run(job, {"config": "app/shop/rankgate.yml"}) == 1
    assert "\n::error title=RankGate,file=shop/search/query.json,line=1::Search " in capsys.readouterr().out


def test_an_enterprise_server_serves_the_baseline_the_comment_and_the_status(shop, tmp_path):
    break_search(shop)
    shop.commit("Stop searching titles")
    with FakeGitHub(enterprise=True) as github:
        assert run(pull_request_job(shop.path, github, tmp_path / "job")) == 1

    assert github.git_bytes_sent > 0
    assert len(github.comments) == 1
    assert github.statuses[0]["target_url"].startswith(f"{github.url}/{REPOSITORY}/")


def test_each_named_gate_has_its_own_comment_status_and_folder(bad_job, github):
    for name in ("products", "help", "products"):
        assert run(bad_job, {"name": name}) == 1
        assert bad_job.outputs["report-dir"] == f"rankgate-report/{name}"

    assert [comment["body"].splitlines()[1].split()[-1] for comment in github.comments] == ["(`products`)", "(`help`)"]
    assert {status["context"] for status in github.statuses} == {"RankGate verdict: products", "RankGate verdict: help"}
    assert (bad_job.workspace / "rankgate-report/help/report.json").exists()


def test_the_patch_is_named_by_its_path_in_the_workspace(bad_job, github, capsys):
    run(bad_job, {"out": "build/search", "name": "products"})

    saved = (bad_job.workspace / "build/search/products/report.md").read_text()
    for text in (github.comments[0]["body"], bad_job.summary, saved, capsys.readouterr().out):
        assert "git apply build/search/products/fix.patch" in text


@pytest.mark.parametrize(("config", "verdict"), [("rankgate.yml", "fail"), ("missing.yml", "error")])
def test_a_gate_that_is_not_enforced_reports_and_blocks_nothing(bad_job, github, capsys, config, verdict):
    assert run(bad_job, {"enforce": "false", "config": config}) == 0

    assert bad_job.outputs["verdict"] == report_of(bad_job)["verdict"] == verdict
    assert {status["state"] for status in github.statuses} == {"success"}
    assert github.statuses[0]["description"].startswith("Not enforced.")
    assert "blocks nothing" in github.comments[0]["body"]
    assert "::error" not in capsys.readouterr().out


def test_dependabot_gets_a_comment_and_a_status_with_the_workflows_permissions(bad_job, github):
    github.open_pull(PULL_NUMBER, bad_job.head_sha, author="dependabot[bot]")
    assert action.run_action(bad_job.environment() | {"GITHUB_ACTOR": "dependabot[bot]"}) == 1
    assert (len(github.comments), len(github.statuses)) == (1, 1)


def test_a_fork_gets_its_verdict_and_summary_without_a_write_token(bad_job, github):
    assert run(bad_job, {"github-token": READ_ONLY_TOKEN}) == 1
    assert "Search got worse" in bad_job.summary
    assert (github.comments, github.statuses) == ([], [])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_report_and_its_new_folders_belong_to_the_workspaces_owner(bad_job):
    os.chown(bad_job.workspace, 1234, 4321)

    run(bad_job, {"out": "build/search", "name": "products"})

    made = [bad_job.workspace / "build", *(bad_job.workspace / "build").rglob("*")]
    assert "report.json" in [path.name for path in made]
    assert {(path.stat().st_uid, path.stat().st_gid) for path in made} == {(1234, 4321)}


@pytest.fixture
def publishing(bad_job, github) -> Job:
    """A workspace with no checkout, only the report of a fork's failed run."""
    run(bad_job, {"github-token": READ_ONLY_TOKEN})
    for path in bad_job.workspace.iterdir():
        if path.name != "rankgate-report":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    finished = {
        "id": 99,
        "event": "pull_request",
        "conclusion": "failure",
        "head_sha": bad_job.head_sha,
        "head_branch": "change",
        "head_repository": {"full_name": REPOSITORY, "owner": {"login": "acme"}},
        "pull_requests": [],
    }
    return bad_job.started_by("workflow_run", {"workflow_run": finished})


@pytest.mark.parametrize("publish", ["true", "rankgate-report", "rankgate-report/report.json"])
def test_a_published_failure_is_posted_and_the_publishing_job_passes(publishing, github, publish):
    assert run(publishing, {"publish": publish}) == 0

    [comment] = github.comments
    assert (comment["issue"], publishing.outputs["verdict"]) == (PULL_NUMBER, "fail")
    assert "Search got worse" in comment["body"]
    assert statuses(github) == [("RankGate verdict", "failure", publishing.head_sha)]
    assert github.statuses[0]["target_url"].endswith("/runs/99")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, 'input "publish"'),
        ({"publish": "missing"}, "missing"),
        ({"publish": "linked"}, "leads outside the workspace"),
        ({"publish": "true", "github-token": READ_ONLY_TOKEN}, "pull-requests: write"),
    ],
)
def test_publishing_fails_when_it_cannot_post(publishing, github, tmp_path, capsys, inputs, message):
    outside = shutil.copy(publishing.workspace / "rankgate-report/report.json", tmp_path)
    (publishing.workspace / "linked").mkdir()
    (publishing.workspace / "linked/report.json").symlink_to(outside)
    capsys.readouterr()

    assert run(publishing, inputs) == 2
    assert message in capsys.readouterr().out
    assert (github.comments, github.statuses) == ([], [])


def test_the_post_step_learns_the_label_before_an_engine_starts(tmp_path):
    state = tmp_path / "state"
    runtime = traceable(lambda engine, progress: nullcontext(state.read_text()), {"GITHUB_STATE": str(state)})
    assert not state.exists()

    with runtime(None, None) as state_at_start:
        assert state_at_start == f"starter={starter()}\n"


@pytest.mark.parametrize("state", [{}, {"STATE_starter": "gone"}])
def test_the_post_step_is_silent_without_docker(state, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")

    remove_leftovers(state)

    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("step", ["fetched_baseline", "with_acceptance", "announce_in_job", "announce_on_github"])
def test_a_crash_at_any_step_is_an_error_everywhere(bad_job, github, monkeypatch, step):
    working = getattr(action, step)

    def crash_once(*arguments):
        monkeypatch.setattr(action, step, working)
        raise MemoryError

    monkeypatch.setattr(action, step, crash_once)

    assert run(bad_job) == 2
    assert bad_job.outputs["verdict"] == report_of(bad_job)["verdict"] == github.statuses[-1]["state"] == "error"
    assert "out of memory" in github.comments[0]["body"]


def test_a_re_run_replaces_its_report_and_keeps_the_ratings(bad_job):
    run(bad_job)
    folder = bad_job.workspace / "rankgate-report"
    (folder / "to-judge.csv").write_text("query,docid,rating\nsofa,p1,2\n")

    assert run(bad_job, {"config": "missing.yml"}) == 2
    assert report_of(bad_job)["verdict"] == "error"
    assert [path.name for path in folder.glob("*.csv")] == ["to-judge.csv"]


def test_the_report_of_another_commit_is_not_published(publishing, github, capsys):
    later = publishing.started_by("workflow_run", {"workflow_run": {"head_sha": "1" * 40}})

    assert run(later, {"publish": "true"}) == 2
    assert "not written by the run" in capsys.readouterr().out and github.statuses == []


def test_a_committed_verdict_is_not_published(bad_job, github):
    (bad_job.workspace / "rankgate-report").mkdir()
    (bad_job.workspace / "rankgate-report/report.json").write_text('{"verdict": "pass"}')
    assert run(bad_job, {"github-token": READ_ONLY_TOKEN}) == 2
    finished = bad_job.started_by("workflow_run", {"workflow_run": {"head_sha": bad_job.head_sha}})

    assert run(finished, {"publish": "true"}) == 2
    assert github.statuses == []
