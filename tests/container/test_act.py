"""The README's workflow under act, a runner that we did not write. Nothing is pulled or cloned."""

import os
import re
import secrets
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml

from tests.container.harness import SOCKET
from tests.github.runner import Job
from tests.github.server import TOKEN
from tests.repository import break_search, small_shop
from tests.tools import install_tool
from tests.workflows import PROJECT, PUBLISHED_ACTION, workflows_in

Act = Callable[[Job], subprocess.CompletedProcess[str]]


@pytest.fixture
def action_directory(action_image: str, tmp_path: Path) -> Path:
    """The action as a release has it, naming a prebuilt image, since act cannot build on the host's network."""
    directory = tmp_path / "action"
    directory.mkdir()
    metadata = yaml.safe_load((PROJECT / "action.yml").read_text())
    metadata["runs"]["image"] = f"docker://{action_image}"
    (directory / "action.yml").write_text(yaml.safe_dump(metadata))
    return directory


@pytest.fixture
def act(action_image: str, action_directory: Path, tmp_path: Path) -> Act:
    program = install_tool("act", "0.2.87")
    # act names its containers after the workflow's file.
    unique = f"test{secrets.token_hex(4)}"
    action = PUBLISHED_ACTION.replace("OWNER", unique)
    workflow = tmp_path / f"{unique}.yml"
    shown = workflows_in(PROJECT / "README.md")[0].replace(PUBLISHED_ACTION, action)
    # act would clone these actions. Their conditions stay.
    cloned = r"uses: actions/(cache/\w+|upload-artifact)@\S+\n((?: +(?:id|if): .*\n)*) +with:.*\n(?: {10}.*\n)*"
    workflow.write_text(re.sub(cloned, r"run: echo reached-\1\n\2", shown))

    def run(job: Job) -> subprocess.CompletedProcess[str]:
        variables = job.environment()
        of_github = ("GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL")
        command = [
            *(program, "pull_request", f"--workflows={workflow}", f"--eventpath={variables['GITHUB_EVENT_PATH']}"),
            *(f"--platform=ubuntu-latest={action_image}", f"--local-repository={action}={action_directory}"),
            *("--pull=false", "--no-cache-server", "--rm", f"--secret=GITHUB_TOKEN={TOKEN}"),
            *(f"--env={name}={variables[name]}" for name in of_github),
        ]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": variables["HOME"],
            "DOCKER_HOST": f"unix://{SOCKET}",
            "ACT_DISABLE_VERSION_CHECK": "1",
        }
        done = subprocess.run(
            command, cwd=job.workspace, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        print(done.stdout)  # shown if the test fails
        return done

    return run


def test_the_readme_workflow_fails_a_bad_pull_request_and_comments(
    act: Act, open_pull_request: Callable[..., Job], tmp_path: Path
) -> None:
    shop = small_shop(tmp_path / "shop")
    break_search(shop)
    shop.commit()
    job = open_pull_request(shop.path)
    done = act(job)
    assert done.returncode == 1
    assert "verdict=fail" in done.stdout
    assert "| reached-cache/save" in done.stdout
    (comment,) = job.github.comments_by()
    assert "steel kettle" in comment["body"]
    assert (job.github.statuses[-1]["sha"], job.github.statuses[-1]["state"]) == (job.head_sha, "failure")
