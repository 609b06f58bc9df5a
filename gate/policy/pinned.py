"""Settings of the live engine that must keep their values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, field_validator

from gate.model.evidence import Need, Sides
from gate.model.section import flattened
from gate.policy.rule import Violation, WholeRule
from gate.safe_text import quoted
from gate.scoring.comparison import Comparison


@dataclass(frozen=True)
class LiveSettings(Need[Sides[Mapping[str, Any]]]):
    """The settings by dotted name."""


def _words(value: Any) -> list[str | float] | None:
    """Engines give every value as text, spaced as the config has it: 0.30 is "0.3"."""
    if value is None:
        return None
    text = (
        " ".join(map(str, value))
        if isinstance(value, list)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )
    return [float(word) if word.replace(".", "", 1).isdecimal() else word for word in text.split()]


def _shown(value: Any) -> str:
    return "not set" if value is None else quoted(" ".join(map(str, value if isinstance(value, list) else [value])))


class Pinned(WholeRule):
    rule: Literal["pinned"] = "pinned"
    settings: dict[str, Any] = Field(min_length=1)

    @field_validator("settings")
    @classmethod
    def _by_dotted_name(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return dict(flattened(settings))

    @property
    def need(self) -> LiveSettings:
        return LiveSettings()

    def demand(self) -> str:
        return "The engine keeps " + ", ".join(
            f"{quoted(name)} {_shown(value)}" for name, value in self.settings.items()
        )

    def check(self, comparison: Comparison) -> Iterator[Violation]:
        live = comparison.evidence_for(self.need)
        for name, pinned in self.settings.items():
            value = live.candidate.get(name)
            if _words(value) != _words(pinned):
                # A name that neither side has is likely misspelt, and would guard nothing for ever.
                old = value is not None and _words((live.baseline or {}).get(name)) == _words(value)
                message = f"The setting {quoted(name)} is {_shown(value)}, and is pinned as {_shown(pinned)}."
                yield Violation(message, old=old, subject=name)
