"""The daemon's lifecycle under .ci/with_docker, with fake executables so that no Docker is needed."""

import os
import subprocess

import pytest

from tests.workflows import PROJECT

FAKE_DAEMON = """
echo "$@" > flags
trap 'rm ready; exit' TERM
touch ready
while :; do sleep 0.05; done
"""


def run_with_docker(directory, command, daemon_script=FAKE_DAEMON):
    for name, script in {"docker": "test -e ready", "dockerd": daemon_script, "sudo": 'exec "$@"'}.items():
        (directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / name).chmod(0o755)
    return subprocess.run(
        [PROJECT / ".ci/with_docker", "sh", "-c", command],
        cwd=directory,
        env={"PATH": f"{directory}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("exit_code", [0, 7])
def test_daemon_runs_only_during_command(tmp_path, exit_code):
    assert run_with_docker(tmp_path, f"docker info && exit {exit_code}").returncode == exit_code
    assert not (tmp_path / "ready").exists()
    flags = set((tmp_path / "flags").read_text().split())
    assert flags >= {"--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"}


def test_existing_daemon_is_used_and_left_running(tmp_path):
    (tmp_path / "ready").touch()
    assert run_with_docker(tmp_path, "exit 7").returncode == 7
    assert (tmp_path / "ready").exists()
    assert not (tmp_path / "flags").exists()


def test_daemon_startup_failure_fails_with_its_log(tmp_path):
    result = run_with_docker(tmp_path, "touch executed", daemon_script="echo no cgroups; exit 1")
    assert result.returncode == 1
    assert "no cgroups" in result.stderr
    assert not (tmp_path / "executed").exists()
