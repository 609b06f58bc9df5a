"""A secret that an earlier CI step writes into the working tree reaches no report."""

import pytest
from click.testing import CliRunner

from gate.cli import gating
from gate.explain.edits import Edits
from gate.explain.patch import patch_of
from gate.explain.redaction import redact_uncommitted_values
from gate.model.result import Breakdown, Cause, Contribution, Finding, QueryResult, Result
from gate.repo.git import Repository
from tests.repository import change_in, search_in

SECRET = "Xq7-4F9a27c1d05b"
PLACEHOLDER = "PLACEHOLDER"
RENDER_SCRIPT = f"""\
token={PLACEHOLDER}
size=10
field=title
while read -r line; do
  text=$(echo "$line" | sed 's/.*"query":"\\([^"]*\\)".*/\\1/')
  echo "{{\\"query\\": {{\\"match\\": {{\\"$field\\": \\"$text\\"}}}}}}"
done
"""


@pytest.fixture
def command_shop(shop):
    shop.replace("rankgate.yml", "search/query.json", "{command: [sh, render.sh]}")
    shop.write("render.sh", RENDER_SCRIPT)
    shop.write("deploy/settings.yml", f"api_token: {PLACEHOLDER}\n")
    shop.merge()
    return shop


def dump_edits(edits):
    return "".join(edits.record(index).model_dump_json() for index in range(len(edits)))


def build_patch(change, edits, edit_indices):
    files = edits.files_of(dict.fromkeys(edit_indices))
    return patch_of(change.candidate.folder.tree, files, edits.holdouts, edits.disclosure)


@pytest.mark.parametrize(
    ("file_name", "old", "new"),
    [
        ("search/query.json", '"text"', f'"{SECRET}"'),
        ("search/query.json", '"fields"', f'"{SECRET}"'),
        ("search/index.json", '"text": {', f'"{SECRET}": {{'),
        ("search/index.json", "english", SECRET),
        ("rankgate.yml", "search/query.json", f"{{path: search/query.json, params: {{key: {SECRET}}}}}"),
    ],
)
def test_uncommitted_edit_is_quoted_locally_and_not_in_ci(shop, file_name, old, new):
    shop.replace(file_name, old, new)
    change = change_in(shop)
    local_edits, ci_edits = Edits(change), Edits(change, is_ci=True)
    ci_edits.disclose_causes(range(len(ci_edits)))
    assert SECRET in dump_edits(local_edits)
    assert SECRET in build_patch(change, local_edits, range(len(local_edits)))
    assert file_name in dump_edits(ci_edits) and SECRET not in dump_edits(ci_edits)
    assert build_patch(change, ci_edits, range(len(ci_edits))) is None


@pytest.mark.parametrize("content", [SECRET, f"\0{SECRET}"], ids=["text", "binary"])
def test_patch_does_not_delete_an_untracked_file_in_ci(command_shop, content):
    command_shop.write("credentials.json", content)
    change = change_in(command_shop)
    assert build_patch(change, Edits(change, is_ci=True), [0]) is None


def test_crlf_checkout_counts_as_committed(shop):
    shop.write("search/query.json", search_in("title^9", "text"))
    shop.commit()
    shop.replace("search/query.json", "\n", "\r\n")
    assert "title^9" in dump_edits(Edits(change_in(shop), is_ci=True))


@pytest.mark.parametrize("is_ci", [True, False])
def test_committed_regression_is_fixed_without_quoting_a_secret(command_shop, gate, is_ci):
    command_shop.replace("render.sh", "field=title", "field=text")
    command_shop.commit()
    for file_name in ("render.sh", "deploy/settings.yml"):
        command_shop.replace(file_name, PLACEHOLDER, SECRET)
    result = gate(command_shop, is_ci=is_ci)
    assert SECRET not in result.model_dump_json()
    assert [result.edits[index].after for index in result.fix.guilty] == ["field=text"]
    command_shop.git("restore", ".")
    command_shop.write("fix.patch", result.fix.patch)
    command_shop.git("apply", "fix.patch")
    assert command_shop.read("render.sh") == RENDER_SCRIPT


def test_local_uncommitted_regression_gets_its_cause_and_patch(command_shop, gate):
    command_shop.replace("render.sh", "field=title", "field=text")
    command_shop.replace("deploy/settings.yml", PLACEHOLDER, SECRET)
    result = gate(command_shop)
    assert [result.edits[index].after for index in result.fix.guilty] == ["field=text"]
    assert "+field=title" in result.fix.patch and SECRET not in result.model_dump_json()


def test_command_error_is_redacted_in_ci(command_shop, dry_gate):
    command_shop.write("render.sh", "cat deploy/settings.yml >&2; exit 1\n")
    command_shop.commit()
    command_shop.replace("deploy/settings.yml", PLACEHOLDER, SECRET)
    assert "api_token: ***" in dry_gate(command_shop, is_ci=True).error


@pytest.mark.parametrize(("ci_value", "is_quoted"), [("true", False), ("false", True)])
def test_run_command_redacts_a_config_error_if_ci_is_set(shop, monkeypatch, ci_value, is_quoted):
    shop.replace("rankgate.yml", "search/index.json", f"search/{SECRET}.json")
    monkeypatch.chdir(shop.path)
    output = CliRunner().invoke(gating.run, [], env={"CI": ci_value}).output
    report = shop.read("rankgate-report/report.json")
    assert "There is no file" in report
    assert (SECRET[4:] in report + output) == is_quoted


@pytest.mark.parametrize("quoted_text", [SECRET, f"key:{SECRET.lower()}", SECRET[4:].lower(), f"{SECRET[:12]}…"])
def test_cause_and_finding_are_redacted(shop, quoted_text):
    shop.replace("search/query.json", '"text"', f'"{SECRET}"')
    breakdown = Breakdown(id="p1", baseline=None, candidate=[Contribution(name=quoted_text, value=1)])
    cause = Cause(kind="matching", subject=quoted_text, sentence=f"It needs {quoted_text}.", breakdowns=[breakdown])
    query = QueryResult(
        id="q", text="sofa", segments=[], baseline=None, candidate={"ids": [], "metrics": {}}, cause=cause
    )
    result = Result(verdict="fail", findings=[Finding.warning("explain", quoted_text)], queries=[query])
    redacted = redact_uncommitted_values(result, Repository(shop.path), change_in(shop))
    assert "4f9a27" not in redacted.model_dump_json().lower()
    assert redacted.queries[0].cause.sentence.startswith("It needs ")
