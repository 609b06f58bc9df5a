"""The image's build, and the action in its container. Each is timed once."""

import secrets
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from docker import DockerClient

from benchmarks.estimates import commit_on_both_sides, pooled
from benchmarks.features import SIZES, with_one_bad_edit_of_three
from benchmarks.speed import Row
from benchmarks.timing import RELEASE, Timed, seconds
from tests.container.harness import Runner
from tests.container.images import NAMESPACE, PROJECT
from tests.container.test_action import OpenPullRequest, report_of
from tests.github.runner import Job

_MOST_MEGABYTES = 170


def test_the_build(docker: DockerClient, python_image: str, tmp_path: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=tmp_path, input=archive, check=True)
    base = docker.images.get(python_image).attrs["Size"]
    sizes, times = [], []
    for folder in (tmp_path, PROJECT):
        image = f"{NAMESPACE}/timed:{secrets.token_hex(6)}"
        options = (
            "--no-cache",
            "--force-rm",
            "--network=host",
            f"--tag={image}",
            f"--build-arg=BASE_IMAGE={python_image}",
        )
        took = seconds("docker", "build", *options, ".", folder=folder)
        added = docker.images.get(image).attrs["Size"] - base
        docker.images.remove(image)
        assert added > 0
        sizes.append(added / 1e6)
        times.append(took)
    outcome = "met" if sizes[1] <= _MOST_MEGABYTES else "**missed**"
    figures = f"{sizes[0]:.0f} MB | {sizes[1]:.0f} MB | {sizes[0] / sizes[1]:.2f}x"
    print(f"\n| What the image adds to its base | version 0.1.0's | {figures} | {_MOST_MEGABYTES} MB, {outcome} |")
    print(Row("The image's build", "version 0.1.0's", *times, 2))


def _run(runner: Runner, job: Job) -> Timed:
    with runner.step(job) as step:
        started = time.perf_counter()
        assert step.exit_code() in (0, 1)
        took = time.perf_counter() - started
    return Timed(took, step.log.replace("\r", ""))


@pytest.mark.parametrize("size", SIZES)
def test_the_action(runner: Runner, open_pull_request: OpenPullRequest, size: str, tmp_path: Path) -> None:
    job = open_pull_request(with_one_bad_edit_of_three(size, tmp_path))
    cold, again = _run(runner, job), _run(runner, job)
    searching = cold.in_steps("Trying")
    print(f"\n{size}: cold {cold.seconds - searching:.1f} s, the fix {searching:.1f} s, a re-run {again.seconds:.1f} s")


@pytest.mark.parametrize("size", SIZES)
def test_the_action_with_estimates(
    runner: Runner, open_pull_request: OpenPullRequest, size: str, tmp_path: Path
) -> None:
    repo = pooled(size, "solr", tmp_path)
    shutil.rmtree(repo / "rankgate-report")
    commit_on_both_sides(repo, {"rankgate.yml": (repo / "rankgate.yml").read_text() + "fix: 0\n"})
    job = open_pull_request(repo)
    cold, again = _run(runner, job), _run(runner, job)
    assert report_of(job)["estimate"]
    print(f"\n{size}, with estimates: cold {cold.seconds:.1f} s, a re-run {again.seconds:.1f} s")
