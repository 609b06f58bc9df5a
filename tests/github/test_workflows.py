"""The project's workflows, and those that readers paste from the manual."""

import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml

from tests.tools import install_tool
from tests.workflows import PROJECT, workflows_in

OWN = {path.name: path.read_text() for path in sorted(PROJECT.glob(".github/workflows/*"))}
SHOWN = {
    f"{page.name}-{number}": workflow
    for page in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
    for number, workflow in enumerate(workflows_in(page), start=1)
}
WORKFLOWS = OWN | SHOWN

Lint = Callable[[str], tuple[int, str]]


@pytest.fixture(scope="session")
def actionlint() -> Path:
    return install_tool("actionlint", "1.7.12")


@pytest.fixture
def lint(actionlint: Path, tmp_path: Path) -> Lint:
    """The action is made a local one, since only then are its inputs and outputs checked too."""
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    shutil.copy(PROJECT / "Dockerfile", tmp_path)
    # actionlint would look for this file in the repository, but it is a path inside the image.
    declared = re.sub(r"(?m)^ *post-entrypoint:.*\n", "", (PROJECT / "action.yml").read_text())
    (tmp_path / "action.yml").write_text(declared)
    path = tmp_path / ".github/workflows/workflow.yml"
    path.parent.mkdir(parents=True)

    def run(workflow: str) -> tuple[int, str]:
        path.write_text(re.sub(r"OWNER/rankgate@\S+", "./", workflow))
        done = subprocess.run([actionlint, path], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.parametrize("name", WORKFLOWS)
def test_actionlint_accepts_the_workflow(lint: Lint, name: str) -> None:
    assert lint(WORKFLOWS[name]) == (0, "")


def test_an_input_that_the_action_lacks_would_be_noticed(lint: Lint) -> None:
    code, complaints = lint(SHOWN["README.md-1"].replace("config:", "confg:"))
    assert code == 1
    assert 'input "confg" is not defined' in complaints


def test_python_version_matches_python_version_file() -> None:
    version = (PROJECT / ".python-version").read_text().strip()
    assert f"ARG BASE_IMAGE=python:{version}-" in (PROJECT / "Dockerfile").read_text()
    assert tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["requires-python"] == f">={version}"

    jobs = [job for workflow in OWN.values() for job in yaml.safe_load(workflow)["jobs"].values()]
    setup_steps = [step for job in jobs for step in job["steps"] if "setup-python" in step.get("uses", "")]
    assert setup_steps
    assert all(step["with"] == {"python-version-file": ".python-version"} for step in setup_steps)
