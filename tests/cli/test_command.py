"""The installed command, with engines of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.repository import PRODUCTS, break_search, json_lines

RANKGATE = Path(sys.executable).with_name("rankgate")


def start(folder, *arguments):
    return subprocess.Popen(
        [RANKGATE, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert "Traceback" not in output and "\x1b" not in output
    return process.returncode, output


def report(folder):
    return json.loads((folder / "report.json").read_text())


def processes():
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,pgid=,stat=,args="], capture_output=True, text=True)
    return [row for line in listing.stdout.splitlines() if not (row := line.split(maxsplit=4))[3].startswith("Z")]


def engine_of(process, once_it_says):
    """The engine's process group and folder."""
    assert any(line.startswith(once_it_says) for line in process.stdout)
    [(group, command)] = [(int(row[2]), row[4]) for row in processes() if row[1] == str(process.pid)]
    return group, Path(command.partition("-Epath.data=")[2].split()[0]).parent


def is_gone(group):
    for _ in range(100):
        if not any(row[2] == str(group) for row in processes()):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.slow
def test_the_demo_and_a_failing_run_at_once_do_not_collide(shop, tmp_path):
    break_search(shop)
    demo, run = start(tmp_path, "demo"), start(shop.path / "data", "run", "--config", "../rankgate.yml", "--out", "out")
    group, folder = engine_of(run, "Starting")

    code, output = finish(run)
    assert code == 1 and '"steel kettle"' in output
    assert {path.name for path in (shop.path / "data/out").iterdir()} >= {"report.md", "baseline.run", "candidate.run"}
    assert is_gone(group) and not folder.exists()

    assert finish(demo)[0] == 0
    good, bad, unjudged = (report(tmp_path / "rankgate-report" / name) for name in ("good", "bad", "unjudged"))
    assert (good["verdict"], bad["verdict"], unjudged["verdict"]) == ("pass", "fail", "fail")
    assert {finding["rule"] for finding in unjudged["findings"] if finding["level"] == "fail"} == {"needs_judgments"}
    assert good["estimate"] is None and bad["estimate"] is None
    assert {finding["rule"] for finding in bad["findings"] if finding["level"] == "fail"} == {"critical"}
    assert bad["metrics"]["ndcg@10"]["candidate"] > bad["metrics"]["ndcg@10"]["baseline"]
    patch = (tmp_path / "rankgate-report/bad/fix.patch").read_text()
    assert '+      "boost_mode": "sum"' in patch and "index.json" not in patch
    assert bad["fix"]["metrics"]["ndcg@10"]["candidate"] > bad["metrics"]["ndcg@10"]["baseline"] + 0.01


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
@pytest.mark.slow
def test_an_interrupted_run_leaves_no_engine_and_no_old_verdict(shop, number):
    assert finish(start(shop.path, "run"))[0] == 0
    run = start(shop.path, "run", "--force")
    group, folder = engine_of(run, "Starting")
    run.send_signal(number)
    assert finish(run)[0] == 130
    assert is_gone(group) and not folder.exists()
    assert not (shop.path / "rankgate-report/report.json").exists()


@pytest.mark.slow
def test_the_engine_does_not_outlive_a_killed_run(shop):
    run = start(shop.path, "run", "--force")
    group, folder = engine_of(run, "Starting")
    run.kill()
    finish(run)
    assert is_gone(group)
    assert finish(start(shop.path, "check"))[0] == 0
    assert not folder.exists()


@pytest.mark.slow
def test_an_engine_that_dies_while_loading_is_an_error(shop):
    shop.write("data/products.jsonl", json_lines(PRODUCTS + [{"id": n, "text": f"lamp {n}"} for n in range(100_000)]))
    run = start(shop.path, "run")
    group, folder = engine_of(run, "Loading")
    os.kill(group, signal.SIGKILL)
    code, output = finish(run)
    assert code == 2 and "killed by SIGKILL" in output
    assert report(shop.path / "rankgate-report")["verdict"] == "error"
    assert is_gone(group) and not folder.exists()


@pytest.mark.slow
def test_an_engine_short_of_memory_says_so(shop):
    shop.replace("rankgate.yml", "3.5.0", "3.5.0, heap: 8m")
    shop.merge()
    code, output = finish(start(shop.path, "run", "--force"))
    assert code == 2 and "raise engine.heap" in output


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--base", "nowhere"], 'no branch or commit "nowhere"'),
        (["--config", "other.yml"], 'no config "other.yml"'),
        (["--config", "../rankgate.yml"], "must be in a repository"),
        (["--out", "rankgate.yml"], "Cannot write the report"),
        (["--forse"], "--force"),
    ],
)
def test_a_wrong_option_exits_2(shop, arguments, phrase):
    code, output = finish(start(shop.path, "run", *arguments))
    assert code == 2 and phrase in output
