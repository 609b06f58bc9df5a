"""The step's `with:` block. The runner passes it on as text, and checks none of it."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from gate.errors import InputError, suggestion
from gate.github.identity import DEFAULT_CONFIG_PATH
from gate.model.engine_kinds import RUNTIME_NAMES
from gate.report.locations import DEFAULT_FOLDER
from gate.safe_text import quoted

# A name becomes part of a path, of a status and of a marker in an HTML comment.
_NAME = re.compile(r"(?=.{1,50}$)[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Inputs:
    config: str
    token: str = field(repr=False)
    base: str | None
    baseline_run: str | None
    runtime: str | None
    engine_url: str | None = field(repr=False)
    comment: bool
    status: bool
    enforce: bool
    cache_dir: str | None
    name: str | None
    out: str  # this gate's own folder
    publish: str | None  # the report to post, in place of measuring

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        """An empty input, which is what an unset variable or secret becomes, counts as absent."""

        def text(name: str) -> str:
            variable = f"INPUT_{name.upper()}"
            # A shell cannot name a variable with a hyphen.
            return (variables.get(variable) or variables.get(variable.replace("-", "_"), "")).strip()

        def choice(name: str, known: Collection[str]) -> str | None:
            given = text(name)
            if given and given.lower() not in known:
                raise InputError(
                    f"The workflow's input {quoted(name)} cannot be {quoted(given)}. " + suggestion(given, known)
                )
            return given.lower() or None

        token = text("github-token")
        if not re.fullmatch("[!-~]*", token):
            raise InputError(
                'The workflow\'s input "github-token" has a space, a line break or another character that '
                "no token has. Check the secret, or leave the input out to use the workflow's own token."
            )
        name = text("name")
        if name and not _NAME.fullmatch(name):
            raise InputError(
                f'The workflow\'s input "name" cannot be {quoted(name)}. Use up to 50 letters and digits, '
                'with single dots, hyphens or underscores between them, such as "products-en".'
            )
        out = text("out") or str(DEFAULT_FOLDER)
        if name:
            out = posixpath.join(out, name)
        publish = text("publish")
        return cls(
            config=text("config") or DEFAULT_CONFIG_PATH,
            token=token,
            base=text("base") or None,
            baseline_run=text("baseline-run") or None,
            runtime=choice("runtime", RUNTIME_NAMES),
            engine_url=text("engine-url") or None,
            comment=choice("comment", ("true", "false")) != "false",
            status=choice("status", ("true", "false")) != "false",
            enforce=choice("enforce", ("true", "false")) != "false",
            cache_dir=text("cache-dir") or None,
            name=name or None,
            out=out,
            publish={"": None, "false": None, "true": out}.get(publish.lower(), publish),
        )
