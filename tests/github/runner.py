"""What GitHub and its runner set up for a job on a pull request, made from a test repository."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from tests.github.server import REPOSITORY, TOKEN, FakeGitHub

PROJECT = Path(__file__).parents[2]
ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())
PULL_NUMBER = 7
RUN_ID = "4242"

_MOUNTED_FOLDERS = ("workspace", "home", "workflow", "file_commands", "runner_temp")
_FILE_COMMANDS = {"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_STATE": "state"}


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=GitHub", "-c", "user.email=noreply@example.com"]
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@dataclass(frozen=True)
class Job:
    """`folder` holds what a container action sees as /github."""

    folder: Path
    github: FakeGitHub
    base_sha: str
    head_sha: str
    merge_sha: str  # GITHUB_SHA
    event_name: str = "pull_request"

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    @property
    def mounts(self) -> dict[Path, str]:
        """Host folder to container folder: all that the runner mounts but the Docker socket."""
        return {self.folder / name: f"/github/{name}" for name in _MOUNTED_FOLDERS}

    def environment(self, inputs: Mapping[str, str] | None = None, *, in_container: bool = False) -> dict[str, str]:
        """The step's variables. `inputs` is the step's `with:`, over the defaults of action.yml."""
        root = Path("/github") if in_container else self.folder
        defaults = {
            name: declared.get("default", "").replace("${{ github.token }}", TOKEN)
            for name, declared in ACTION["inputs"].items()
        }
        return {
            **{f"INPUT_{name.upper()}": value for name, value in {**defaults, **(inputs or {})}.items()},
            **{variable: str(root / "file_commands" / name) for variable, name in _FILE_COMMANDS.items()},
            "CI": "true",
            "HOME": str(root / "home"),
            "RUNNER_TEMP": str(root / "runner_temp"),
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKSPACE": str(root / "workspace"),
            "GITHUB_EVENT_NAME": self.event_name,
            "GITHUB_EVENT_PATH": str(root / "workflow" / "event.json"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SHA": self.merge_sha,
            "GITHUB_REF": f"refs/pull/{PULL_NUMBER}/merge",
            "GITHUB_BASE_REF": "main",
            "GITHUB_HEAD_REF": "change",
            "GITHUB_RUN_ID": RUN_ID,
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_GRAPHQL_URL": self.github.graphql_url,
        }

    def run(self, inputs: Mapping[str, str] | None = None, **variables: str) -> subprocess.CompletedProcess[str]:
        """Runs entrypoint.py outside a container. `stdout` is the whole log, both streams."""
        self.empty_file_commands()
        # The user's own home stays, since it holds the installed engines.
        environment = {**os.environ, **self.environment(inputs), "HOME": str(Path.home()), **variables}
        return subprocess.run(
            [sys.executable, PROJECT / "entrypoint.py"],
            cwd=self.workspace,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def started_by(self, event_name: str, payload: Mapping[str, object]) -> Job:
        """A job on the same checkout, for another event. GITHUB_SHA is the commit that is checked out, if any."""
        (self.folder / "workflow" / "event.json").write_text(json.dumps(payload))
        checked_out = (self.workspace / ".git").exists()
        commit = git(self.workspace, "rev-parse", "HEAD") if checked_out else self.base_sha
        return replace(self, event_name=event_name, merge_sha=commit)

    def empty_file_commands(self) -> None:
        for name in _FILE_COMMANDS.values():
            (self.folder / "file_commands" / name).write_text("")

    @property
    def summary(self) -> str:
        return (self.folder / "file_commands" / "summary").read_text()

    @property
    def outputs(self) -> dict[str, str]:
        outputs = {}
        lines = iter((self.folder / "file_commands" / "output").read_text().splitlines())
        for line in lines:
            match = re.fullmatch(r"([\w-]+)(=|<<)(.*)", line)
            assert match, f"The runner rejects this line of GITHUB_OUTPUT: {line}"
            name, form, rest = match.groups()
            outputs[name] = rest if form == "=" else "\n".join(iter(lines.__next__, rest))
        return outputs


def pull_request_job(
    repository: Path,
    github: FakeGitHub,
    folder: Path,
    *,
    check_out_head: bool = False,
    fetch_options: tuple[str, ...] = ("--depth=1",),
    path: str = ".",
) -> Job:
    """Opens a pull request from `change` to `main`, and checks it out at `path` as actions/checkout does."""
    for name in _MOUNTED_FOLDERS:
        (folder / name).mkdir(parents=True)
    origin = github.origin = folder / "origin.git"
    git(folder, "clone", "--bare", str(repository), str(origin))
    git(origin, "config", "uploadpack.allowAnySHA1InWant", "true")
    git(origin, "config", "uploadpack.allowFilter", "true")
    base, head = git(origin, "rev-parse", "main", "change").split()
    tree = git(origin, "merge-tree", "--write-tree", base, head)
    merge = git(origin, "commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
    git(origin, "update-ref", f"refs/pull/{PULL_NUMBER}/head", head)
    git(origin, "update-ref", f"refs/pull/{PULL_NUMBER}/merge", merge)

    github.open_pull(PULL_NUMBER, head)

    job = Job(folder, github, base, head, merge)
    checkout, commit = job.workspace / path, head if check_out_head else merge
    git(folder, "init", f"--object-format={git(origin, 'rev-parse', '--show-object-format')}", str(checkout))
    git(checkout, "remote", "add", "origin", origin.as_uri())
    git(checkout, "fetch", "--no-tags", *fetch_options, "origin", f"+{commit}:refs/remotes/pull/checkout")
    git(checkout, "checkout", "--detach", commit)
    # As with `persist-credentials: false`, the checkout itself can fetch nothing more.
    git(checkout, "remote", "set-url", "origin", f"{github.url}/{REPOSITORY}.git")

    pull_request = {
        "number": PULL_NUMBER,
        "user": {"login": "author"},
        # GitHub's `base.sha` can lag behind the branch. Here it always does, once `main` has moved.
        "base": {"ref": "main", "sha": git(origin, "merge-base", base, head)},
        "head": {"ref": "change", "sha": head, "repo": {"full_name": REPOSITORY}},
    }
    event = {"action": "synchronize", "number": PULL_NUMBER, "pull_request": pull_request}
    (folder / "workflow" / "event.json").write_text(json.dumps(event))
    job.empty_file_commands()
    return job
