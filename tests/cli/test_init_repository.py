from pathlib import Path

import pytest
import yaml

from gate.cli.onboarding.plan import WORKFLOW, Plan
from gate.cli.onboarding.repository import add_workflow, ignore_reports
from tests.repository import small_shop
from tests.workflows import PROJECT, workflows_in


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = small_shop(tmp_path / "shop")
    monkeypatch.chdir(shop.path)
    return shop


def workflow() -> str:
    add_workflow(plan := Plan())
    return plan.files[WORKFLOW].decode()


def branches() -> list[str]:
    return yaml.safe_load(workflow())[True]["push"]["branches"]  # YAML 1.1 reads `on` as true


def test_init_writes_the_readmes_only_workflow(shop):
    assert [workflow()] == workflows_in(PROJECT / "README.md")


def test_the_workflow_names_the_remotes_default_branch(shop):
    shop.git("update-ref", "refs/remotes/origin/release/c++", "HEAD")
    shop.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/c++")
    assert branches() == [r"release/c\+\+"]


def test_without_a_remote_it_names_a_usual_branch_or_else_the_current_one(shop):
    shop.git("branch", "--move", "main", "master")
    assert branches() == ["master"]
    shop.git("branch", "--move", "master", "trunk")
    shop.git("checkout", "trunk")
    assert branches() == ["trunk"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "rankgate-report/\n"), ("*.log", "*.log\nrankgate-report/\n"), ("rankgate-*/", "rankgate-*/")],
)
def test_reports_are_ignored_once_and_the_users_lines_stay(shop, before, after):
    Path(".gitignore").write_text(before)
    for _ in range(2):
        ignore_reports(Plan())
    assert Path(".gitignore").read_text() == after
