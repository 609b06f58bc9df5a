"""The built image on a public collection. Collected only where that collection is present."""

from pathlib import Path

import pytest

from tests.container.harness import Runner
from tests.container.test_action import OpenPullRequest, report_of
from tests.repository import workload


def test_the_cranfield_boost_pull_request_fails_and_gets_a_comment(
    runner: Runner, open_pull_request: OpenPullRequest, tmp_path: Path
) -> None:
    job = open_pull_request(workload("cranfield", "boost", tmp_path / "cranfield").path)
    with runner.step(job) as step:
        step.wait_for_engine()
        assert step.exit_code() == 1
        assert step.engines() == []
    expected = {"baseline": 0.3685, "candidate": 0.3156}
    assert report_of(job)["metrics"]["ndcg@10"] == pytest.approx(expected, abs=0.00005)
    (comment,) = job.github.comments_by()
    assert "0.316" in comment["body"] or "0.3156" in comment["body"]
