"""The manual's links, and its agreement with the command line."""

import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from gate.cli.commands import rankgate
from tests.workflows import PROJECT

PAGES = [PROJECT / "README.md", PROJECT / "examples/README.md", *sorted(PROJECT.glob("docs/*.md"))]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    return {
        re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def commands(group: click.Group) -> list[click.Command]:
    return [
        leaf
        for command in group.commands.values()
        for leaf in (commands(command) if isinstance(command, click.Group) else [command])
    ]


def test_every_relative_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_pages_that_set_up_the_action_say_that_a_private_copy_must_be_shared(page):
    assert "action.md#a-private-copy-of-the-action" in prose(PROJECT / page)


def test_the_manual_has_every_option_and_no_other():
    pages = ("command-line", "query-logs", "judging", "model-grades")
    documented = {name for page in pages for name in re.findall(r"--[a-z][a-z-]+", prose(PROJECT / f"docs/{page}.md"))}
    options = {name for command in commands(rankgate) for option in command.params for name in option.opts}
    of_llama_cpp = {"--alias"}
    assert documented - of_llama_cpp == {"--help", "--version"} | {name for name in options if name.startswith("--")}


@pytest.mark.parametrize("group", [[], ["queries"], ["judgments"]])
def test_help_cuts_no_commands_summary_short(group):
    listed = CliRunner().invoke(rankgate, [*group, "--help"], terminal_width=78).stdout.partition("Commands:")[2]
    assert listed and "..." not in listed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("judge --endpoint http://model.invalid/v1", "--endpoint works only with --model"),
        ("judge --trust-model", "--trust-model works only with --model"),
        ("judge --model m --assessor me", "--assessor is for grading in a browser"),
        ("init --sample 5", "--sample works only with --from"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(rankgate, arguments.split())
    assert result.exit_code == 2 and message in result.output
