"""Workflow commands: what the action tells the runner, through the log and through files."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from gate.safe_text import for_log

# GitHub drops a summary over 1 MiB whole instead of cutting it.
SUMMARY_LIMIT = 1_000_000
# Of each level, for one step. The runner drops the rest.
ANNOTATION_LIMIT = 10


def annotate(level: Literal["error", "warning"], message: str, file: str | None = None) -> None:
    """`file` starts at the repository's root, wherever in the workspace that is checked out."""
    place = f",file={_escaped_property(for_log(file))},line=1" if file else ""
    print(f"::{level} title=RankGate{place}::{_escaped(for_log(message))}", flush=True)


def mask(secret: str) -> None:
    print(f"::add-mask::{_escaped(secret)}", flush=True)


def add_summary(variables: Mapping[str, str], markdown: str) -> None:
    _append(variables.get("GITHUB_STEP_SUMMARY"), f"{markdown}\n")


def set_outputs(variables: Mapping[str, str], outputs: Mapping[str, str]) -> None:
    _append(variables.get("GITHUB_OUTPUT"), "".join(_output(*pair) for pair in outputs.items()))


def save_state(variables: Mapping[str, str], name: str, value: str) -> None:
    """The post step gets it as the variable STATE_<name>."""
    _append(variables.get("GITHUB_STATE"), _output(name, value))


def _output(name: str, value: str) -> str:
    if "\n" not in value:
        return f"{name}={value}\n"
    delimiter = secrets.token_hex(16)
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def _escaped(message: str) -> str:
    return message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escaped_property(value: str) -> str:
    return _escaped(value).replace(":", "%3A").replace(",", "%2C")


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
