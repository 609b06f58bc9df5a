"""What init adds to the repository besides the config: the workflow, and a line in .gitignore."""

import os
import re
from contextlib import suppress
from pathlib import Path

import orjson

from gate.cli.onboarding.plan import CONFIG, WORKFLOW, Plan
from gate.errors import InputError
from gate.repo.git import Repository
from gate.report.locations import DEFAULT_FOLDER
from gate.report.rendering import template_text

_REPORTS = f"{DEFAULT_FOLDER}/"


def add_workflow(plan: Plan) -> None:
    try:
        repository = Repository.around(CONFIG)
        root, branch = repository.root, repository.default_branch()
    except InputError:
        root, branch = Path.cwd(), "main"
    path, config = Path(os.path.relpath(root / WORKFLOW)), CONFIG.resolve().relative_to(root.resolve())
    if path.exists():
        plan.advice.append(f"{path} is there already, and stays as it is.")
        return
    pattern = re.sub(r"[+!]", r"\\\g<0>", branch)  # the signs of a branch filter that git allows in a name
    values = {'"main"': pattern, f'"{CONFIG}"': config.as_posix()}
    workflow = re.sub(
        "|".join(map(re.escape, values)),
        lambda usual: orjson.dumps(values[usual[0]]).decode(),
        template_text("workflow.yml"),
    )
    plan.files[path] = workflow.encode()
    plan.advice.append(f"Before you push {path}, replace OWNER with the owner of your copy of RankGate.")


def ignore_reports(plan: Plan) -> None:
    path = Path(".gitignore")
    with suppress(InputError):  # git fails unless it is ignored
        Repository(Path.cwd(), {"GIT_LITERAL_PATHSPECS": "0"}).git("check-ignore", _REPORTS)
        return
    if path.is_symlink():  # git reads no such file
        return
    try:
        with path.open("a+b") as file:
            file.seek(0)
            old = file.read()
            if _REPORTS.encode() in old.splitlines():
                return
            gap = "\n" if old and not old.endswith(b"\n") else ""
            file.write(f"{gap}{_REPORTS}\n".encode())
    except OSError as error:
        plan.advice.append(f"Add {_REPORTS} to {path}, which could not be written: {error.strerror}.")
    else:
        plan.advice.append(f"Added {_REPORTS} to {path}.")
