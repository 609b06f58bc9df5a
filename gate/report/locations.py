"""Where the files are that a report tells its reader to open."""

from pathlib import Path
from typing import NamedTuple

DEFAULT_FOLDER = Path("rankgate-report")
PATCH = "fix.patch"
HITS_TO_JUDGE = "to-judge.csv"


class Locations(NamedTuple):
    """A file gets a number in its name where one of the user's has the usual name."""

    folder: Path = DEFAULT_FOLDER
    patch: str = PATCH
    to_judge: str = HITS_TO_JUDGE

    @property
    def apply_command(self) -> list[str]:
        return ["git", "apply", str(self.folder / self.patch)]

    def run_command(self, config: str | None) -> list[str]:
        """The command that writes this report in another clone."""
        other_config = ["--config", config] if config and config != "rankgate.yml" else []
        other_folder = ["--out", str(self.folder)] if self.folder != DEFAULT_FOLDER else []
        return ["rankgate", "run", *other_config, *other_folder]


USUAL = Locations()
