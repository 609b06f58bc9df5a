"""Tar files of plain files, read and written as streams."""

import tarfile
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO

from gate.engines.launch import StreamedFile


def streamed(files: Mapping[str, bytes]) -> Iterator[StreamedFile]:
    return (StreamedFile(name, len(content), BytesIO(content)) for name, content in files.items())


def files_in(archive: IO[bytes]) -> Iterator[StreamedFile]:
    """Links and devices are passed over. No name leads out of the folder that it is joined to."""
    with tarfile.open(fileobj=archive, mode="r:") as entries:
        for entry in entries:
            path = PurePosixPath(entry.name)
            if path.is_absolute() or ".." in path.parts:
                raise tarfile.TarError("A path leads out of the archive.")
            if entry.isfile() and (content := entries.extractfile(entry)):
                yield StreamedFile(entry.name, entry.size, content)


def write_archive(target: IO[bytes], files: Iterable[StreamedFile], owner: tuple[int, int] = (0, 0)) -> None:
    """Docker keeps each entry's owner, and gives root any folder that has no entry."""

    def entry(name: str, kind: bytes, mode: int, size: int = 0) -> tarfile.TarInfo:
        made = tarfile.TarInfo(name)
        made.type, made.mode, made.size, (made.uid, made.gid) = kind, mode, size, owner
        return made

    folders: set[PurePosixPath] = set()
    with tarfile.TarFile(fileobj=target, mode="w", copybufsize=1 << 20) as archive:
        for file in files:
            for folder in sorted(set(PurePosixPath(file.name).parents[:-1]) - folders):
                archive.addfile(entry(str(folder), tarfile.DIRTYPE, 0o755))
                folders.add(folder)
            archive.addfile(entry(file.name, tarfile.REGTYPE, 0o644, file.size), file.content)
