"""The report's folder, which may also hold the user's files. Only our own unedited ones are ever replaced."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from gate.errors import InputError
from gate.model.result import Result
from gate.report.files import VERDICT, files_in_parts, usual_name
from gate.report.locations import HITS_TO_JUDGE, PATCH, Locations
from gate.report.ownership import RECORD, Record, digest_of, is_a_report, read_record, sort_out
from gate.system.interrupts import uninterrupted


class Written(NamedTuple):
    paths: dict[str, Path]  # by each file's usual name
    where: Locations

    @property
    def notes(self) -> list[str]:
        return [
            f"{path.with_name(name)} is not RankGate's to replace, so it stays. This run's is {path}."
            for name, path in self.paths.items()
            if path.name != name
        ]


def refuse_to_overwrite(folder: Path, needed: Path | None) -> None:
    if needed and usual_name(needed.name) and needed.resolve().parent == folder.resolve():
        clear_report(folder, keep=[needed, *folder.glob("*.run")], still_ours=True)
        raise InputError(
            f"The new report would overwrite {needed}. Copy that file elsewhere, or choose another folder."
        )


def clear_report(folder: Path, keep: Collection[Path] = (), *, still_ours: bool = False) -> list[str]:
    """Removes an earlier run's files, so that a run cut short leaves no old verdict. Returns notes for the user.

    A file in `keep` is an input of this run, and is the user's from now on, unless `still_ours`.
    """
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        unedited, doubtful = sort_out(folder)
        inputs = set(map(os.path.realpath, keep))
        kept = [path for path in unedited if os.path.realpath(path) in inputs]
        verdict = folder / VERDICT
        # One that could be taken for this run's verdict cannot stay under this name.
        if verdict not in unedited and (verdict.is_symlink() or is_a_report(verdict)):
            doubtful.append(verdict)
        if os.path.lexists(folder / RECORD) and read_record(folder) is None:
            doubtful.append(folder / RECORD)
        with uninterrupted():
            for path in unedited:
                if path not in kept:
                    path.unlink(missing_ok=True)
            notes = [_move_aside(path) for path in doubtful]
            _write_record(
                folder, Record(files={path.name: digest_of(path.read_bytes()) for path in kept if still_ours})
            )
        if verdict.exists():
            raise InputError(
                f"{verdict} is not a report of RankGate's, so it is not replaced, and nothing was measured. "
                "Choose another folder for the report."
            )
    return notes


def write_report(result: Result, folder: Path, commit: str | None = None, shown_as: Path | None = None) -> Written:
    """`commit` is the one that the verdict is posted on. `shown_as` is the folder's path for the report's reader."""
    clear_report(folder)
    where = Locations(shown_as or folder, _free_path(folder / PATCH).name, _free_path(folder / HITS_TO_JUDGE).name)
    paths, digests = {}, {}
    try:
        with _writing(folder):
            for name, parts in files_in_parts(result, where):
                path, content = _free_path(folder / name), list(map(str.encode, parts))
                with uninterrupted(), path.open("xb") as file:
                    paths[name], digests[path.name] = path, digest_of(*content)
                    _write_record(folder, Record(files=digests, commit=commit))
                    file.writelines(content)
                del content  # or it is held while the next file is rendered
    except BaseException:
        for path in paths.values():
            path.unlink(missing_ok=True)
        raise
    return Written(paths, where)


def _write_record(folder: Path, record: Record) -> None:
    (folder / RECORD).unlink(missing_ok=True)
    with (folder / RECORD).open("x", encoding="utf-8") as file:
        file.write(record.model_dump_json(indent=2) + "\n")


def _move_aside(path: Path) -> str:
    moved = path.rename(_free_path(path.with_stem(f"{path.stem}.old")))
    return f"{path} is not from this run and may have been edited, so it is now {moved}."


def _free_path(wanted: Path) -> Path:
    path, numbers = wanted, count(2)
    while os.path.lexists(path):
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    return path


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {folder}: {error.strerror}. Choose another folder for it."
        ) from None
