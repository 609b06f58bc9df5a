"""The installed command with a real model. `make test-model` runs this, and its name keeps it out of `make test`."""

import re

import pytest

from tests.cli.judge.llama_cpp import llama_server
from tests.cli.test_command import finish, start
from tests.example_shop import unjudged_pull_request

MODEL, KEY = "HuggingFaceTB/SmolLM2-360M-Instruct", "not-a-secret"


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_small_model_is_found_out_and_grades_only_when_trusted(tmp_path, monkeypatch):
    repo = unjudged_pull_request(tmp_path / "shop")

    def judge(*options, model=MODEL, key=KEY):
        monkeypatch.setenv("RANKGATE_MODEL_KEY", key)
        code, output = finish(start(repo.path, "judge", "--base", "main", "--model", model, "--sample", "30", *options))
        print(output)
        assert key not in output
        return code, output

    with llama_server(MODEL, KEY) as url:
        monkeypatch.setenv("RANKGATE_MODEL_ENDPOINT", url)
        assert "Check RANKGATE_MODEL_KEY" in judge(key="mistyped")[1]
        assert f'serves "{MODEL}"' in judge(model="another")[1]
        assert "answered 404" in judge("--endpoint", url + "/wrong")[1]

        code, output = judge()
        assert code == 2
        assert "Agreement on 30 pairs" in output
        assert "no better than always guessing" in output
        assert repo.read("model-grades.csv").splitlines()[1:] == []

        code, output = judge("--trust-model", "--budget", "5")
    rows = repo.read("model-grades.csv").splitlines()[1:]
    assert code == 0
    assert f"Asked about {len(rows)} pair" in output
    assert rows and all(re.search(rf",[0-3],{MODEL} \(model-labelled\),", row) for row in rows)
