"""Distinguishes the gates on one pull request, so that none overwrites another's comment or status."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

DEFAULT_CONFIG_PATH = "rankgate.yml"

_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9_./-]")
_MAX_LABEL_LENGTH = 60


@dataclass(frozen=True)
class GateIdentity:
    """A gate is identified by its `name` input, or by `config_path` if it has no name."""

    name: str | None = None
    config_path: str = DEFAULT_CONFIG_PATH  # relative to the workspace; untrusted if it is from a fork's report

    @property
    def config_digest(self) -> str:
        return sha256(self.config_path.encode(errors="backslashreplace")).hexdigest()[:12]

    @property
    def config_label(self) -> str | None:
        """`config_path` in a form that is valid in a status. None for a named gate and for the default path."""
        if self.name or self.config_path == DEFAULT_CONFIG_PATH:
            return None
        label = _UNSAFE_CHARACTER.sub("_", self.config_path)[-_MAX_LABEL_LENGTH:]
        # GitHub compares status contexts case-insensitively.
        return label if label.lower() == self.config_path else f"{label} {self.config_digest}"


def normalize_config_path(workspace: Path, config_input: str) -> str:
    """Return one spelling for inputs such as `./rankgate.yml` and `rankgate.yml`."""
    return os.path.relpath(workspace / config_input, workspace)
