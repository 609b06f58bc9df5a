"""A measurement and its report, as `run`, `compare`, `demo` and the action all make them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gate.config.rankgate_yml import Config, ExamConfig
from gate.errors import GateError, catching
from gate.model.result import Result
from gate.repo.files import loose_file
from gate.report.folder import clear_report, write_report
from gate.report.locations import Locations


class Saved(NamedTuple):
    result: Result
    comment: Path  # report.md, unless that name was taken
    notes: list[str]
    where: Locations


def measure_and_save(
    measure: Callable[[], Result],
    folder: Path,
    *,
    keep: Collection[Path] = (),
    commit: str | None = None,
    shown_as: Path | None = None,
) -> Saved:
    """A crash while measuring or rendering is saved as an error. It raises if not even that can be written."""
    notes = clear_report(folder, keep)

    def save(result: Result) -> Saved:
        written = write_report(result, folder, commit, shown_as)
        return Saved(result, written.paths["report.md"], notes + written.notes, written.where)

    return catching(lambda: save(measure()), lambda message: save(Result.of_error(message)))


def judgments_in_report(config: Path | None, folder: Path) -> list[Path]:
    """The config's judgments, if one of them could be the folder's to-judge.csv."""
    if config and any(folder.glob("to-judge*")):
        with suppress(GateError, OSError):  # the run itself reports a broken config
            return [config.parent / listed.path for listed in Config(loose_file(config)).part(ExamConfig).judgments]
    return []
