"""entrypoint.py as a process, with the variables and files that a runner gives it."""

import json
import re
import signal
from html import unescape

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from gate.github import action
from gate.github.comment import MARKER
from tests.github.runner import ACTION, PULL_NUMBER, pull_request_job
from tests.github.server import BOT, READ_ONLY_TOKEN, TOKEN, Reply
from tests.repository import break_search

# Only a title has the word "kettle", so each of these loses its one hit when titles are not searched.
# The log shows only the first few.
AWKWARD_QUERIES = [
    "kettle ##[error]boom",
    "::error::kettle",
    "kettle | pipes || x \\| y",
    "`kettle` ``backticks` ```",
    "kettle <img src=x> </details> <!--",
    "kettle @octocat #12",
]


def commands_in(log: str) -> list[str]:
    """The names of the commands that the runner would obey."""
    return [first or second for first, second in re.findall(r"(?m)^\s*::([\w-]+)|##\[([\w-]*)", log)]


@pytest.mark.slow
def test_two_runs_among_130_comments_leave_one_of_ours_that_shows_queries_as_plain_text(shop, github, tmp_path):
    for number, text in enumerate(AWKWARD_QUERIES):
        shop.append("data/queries.csv", f"awkward{number},{text},category,\n")
        shop.append("data/judgments.csv", f"awkward{number},p8,3\n")
    shop.merge()
    break_search(shop)
    shop.commit("Stop searching titles")
    job = pull_request_job(shop.path, github, tmp_path / "job")
    for number in range(130):
        github.add_comment(PULL_NUMBER, "reviewer", f"Remark {number}")

    runs = [job.run({"runtime": "local"}) for _ in range(2)]

    assert [run.returncode for run in runs] == [1, 1], runs[0].stdout
    [comment] = github.comments_by(BOT)
    assert len(github.comments) == 131

    html = cmarkgfm.github_flavored_markdown_to_html(comment["body"], options=Options.CMARK_OPT_UNSAFE)
    code = re.compile(r"<code[^>]*>(.*?)</code>", re.DOTALL)
    assert set(AWKWARD_QUERIES) <= {unescape(span) for span in code.findall(html)}
    for live in ("kettle", "<img", "@octocat", "#12"):
        assert live not in code.sub("", html)
    assert html.count("<details") == html.count("</details>")
    for run in runs:
        assert "boom" in run.stdout
        assert commands_in(run.stdout) == ["add-mask", "error", "error"]
        assert "\n::error title=RankGate::" in run.stdout

    report = json.loads((job.workspace / "rankgate-report/report.json").read_text())
    assert (report["verdict"], report["provenance"]["base_commit"]) == ("fail", job.base_sha)
    assert int(job.outputs["regressions"]) > len(AWKWARD_QUERIES)
    assert "@octocat" in job.summary
    assert {(status["state"], status["sha"]) for status in github.statuses} == {("failure", job.head_sha)}


def test_an_unrelated_pull_request_passes_and_sets_every_output(shop, github, tmp_path):
    job = pull_request_job(shop.path, github, tmp_path / "job")

    run = job.run({"out": "reports/search"})

    assert run.returncode == 0, run.stdout
    assert job.outputs == {
        "verdict": "pass",
        "report-dir": "reports/search",
        "regressions": "0",
        "cache-changed": "false",
    }
    assert job.outputs.keys() == ACTION["outputs"].keys()
    assert job.summary.strip() == (job.workspace / "reports/search/report.md").read_text().strip()
    assert [status["state"] for status in github.statuses] == ["success"]
    assert commands_in(run.stdout) == ["add-mask"]
    assert TOKEN not in run.stdout


def test_someone_elses_change_to_search_on_the_base_is_not_measured(shop, github, tmp_path):
    shop.git("checkout", "main")
    break_search(shop)
    shop.commit("Stop searching titles")
    job = pull_request_job(shop.path, github, tmp_path / "job")

    run = job.run()

    assert run.returncode == 0, run.stdout
    assert not json.loads((job.workspace / "rankgate-report/report.json").read_text())["measured"]


def test_a_checkout_in_a_subfolder_is_found_from_the_config(shop, github, tmp_path):
    job = pull_request_job(shop.path, github, tmp_path / "job", path="app")

    assert job.run({"config": "app/rankgate.yml"}).returncode == 0
    assert job.run().returncode == 2
    assert "actions/checkout" in job.summary


def test_a_config_error_exits_2_and_is_reported_everywhere(shop, github, tmp_path):
    shop.append("rankgate.yml", "metrcs: [ndcg@10]\n")
    shop.commit("Misspell a key")
    job = pull_request_job(shop.path, github, tmp_path / "job")

    run = job.run()

    assert run.returncode == 2
    saved = (job.workspace / "rankgate-report/report.md").read_text()
    for text in (run.stdout, job.summary, github.comments[0]["body"], saved):
        assert "metrcs" in text
    assert "Traceback" not in run.stdout
    assert (job.outputs["verdict"], github.statuses[0]["state"]) == ("error", "error")


@pytest.mark.parametrize(("config", "exit_code"), [("rankgate.yml", 0), ("missing.yml", 2)])
def test_a_failure_to_post_never_changes_the_exit_code(shop, github, tmp_path, config, exit_code):
    job = pull_request_job(shop.path, github, tmp_path / "job")
    github.fail_once("POST", "/statuses/", Reply(422))

    run = job.run({"config": config, "github-token": READ_ONLY_TOKEN})

    assert run.returncode == exit_code
    assert "Could not set the commit status. GitHub answered 422" in run.stdout
    assert (github.comments, github.statuses) == ([], [])
    assert job.summary


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("out", "../elsewhere"),
        ("out", "link/reports"),
        ("out", ".git/hooks"),
        ("config", "{elsewhere}/rankgate.yml"),
        ("config", "link/rankgate.yml"),
    ],
)
def test_a_path_that_leaves_the_workspace_is_neither_read_nor_written(shop, github, tmp_path, name, path):
    elsewhere = tmp_path / "job/elsewhere"
    (shop.path / "link").symlink_to(elsewhere)
    shop.commit("Add a link")
    job = pull_request_job(shop.path, github, tmp_path / "job")
    elsewhere.mkdir()
    (elsewhere / "rankgate.yml").write_text("private_key: 1\n")
    earlier = github.add_comment(PULL_NUMBER, BOT, f"{MARKER}\nPassed.")

    run = job.run({name: path.format(elsewhere=elsewhere)})

    assert run.returncode == 2
    assert "leads outside the workspace" in earlier["body"]
    assert "private_key" not in run.stdout
    assert [file.name for file in elsewhere.iterdir()] == ["rankgate.yml"]


def test_a_committed_symlink_in_the_report_folder_is_not_written_through(shop, github, tmp_path):
    target = tmp_path / "precious.txt"
    target.write_text("Keep me.")
    (shop.path / "rankgate-report").mkdir()
    (shop.path / "rankgate-report/report.md").symlink_to(target)
    shop.commit("Add a link")

    run = pull_request_job(shop.path, github, tmp_path / "job").run()

    assert run.returncode == 0, run.stdout
    assert target.read_text() == "Keep me."


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, "would let a stranger's config choose"),
        ({"GITHUB_EVENT_NAME": "issue_comment"}, 'does not run on "issue_comment"'),
        ({"INPUT_PUBLISH": "true"}, 'works only on a "workflow_run" event'),
        ({"GITHUB_EVENT_NAME": ""}, 'use "rankgate run"'),
        ({"GITHUB_EVENT_PATH": "rankgate.yml"}, "is not the payload of a pull request event"),
        ({"INPUT_COMMENT": "maybe"}, '"comment" cannot be "maybe"'),
    ],
)
def test_a_workflow_that_cannot_be_served_gets_an_error_and_no_request(shop, github, tmp_path, variables, message):
    job = pull_request_job(shop.path, github, tmp_path / "job")

    run = job.run(**variables)

    assert run.returncode == 2
    assert message in run.stdout
    assert job.outputs == {"verdict": "error", "report-dir": "", "regressions": "0", "cache-changed": "false"}
    assert github.requests == []


def test_a_cancelled_job_is_no_pass_and_posts_nothing(shop, github, tmp_path, monkeypatch):
    job = pull_request_job(shop.path, github, tmp_path / "job")
    for name, value in job.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(action, "run_job", lambda *arguments, **options: signal.raise_signal(signal.SIGTERM))

    assert action.main() == 2
    assert job.outputs["verdict"] == "error"
    assert (github.comments, github.statuses) == ([], [])


def test_the_repositorys_own_modules_are_never_imported(shop, github, tmp_path):
    for name in ("gate/__init__.py", "gate/github/action.py", "yaml.py", "json.py", "sitecustomize.py"):
        shop.write(name, "raise SystemExit('the repository was imported')\n")
    shop.commit("Add modules")

    run = pull_request_job(shop.path, github, tmp_path / "job").run()

    assert run.returncode == 0, run.stdout
    assert "was imported" not in run.stdout


@pytest.mark.parametrize("file", ["search/query.json", "data/products.jsonl", "data/judgments.csv"])
@pytest.mark.parametrize("way", ["dots", "symlink"])
def test_a_config_that_points_outside_the_repository_prints_nothing_from_there(shop, github, tmp_path, file, way):
    private = tmp_path / "private" / file
    private.parent.mkdir(parents=True)
    private.write_text("hunter2\n")
    if way == "dots":
        shop.replace("rankgate.yml", file, f"../../private/{file}")
    else:
        (shop.path / file).unlink()
        (shop.path / file).symlink_to(private)
    shop.commit("Point outside")
    job = pull_request_job(shop.path, github, tmp_path / "job")

    run = job.run()

    assert run.returncode == 2
    saved = (job.workspace / "rankgate-report/report.json").read_text()
    for text in (run.stdout, job.summary, github.comments[0]["body"], saved):
        assert "leads outside the repository" in text
        assert "hunter2" not in text
