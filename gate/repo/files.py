"""A file, on disk or in git, as bytes or as text."""

import gzip
import hashlib
import io
import json
import posixpath
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from gate.errors import InputError, MissingFileError
from gate.repo.checksums import BlockChecksums, VerifyingReader
from gate.repo.git import Repository
from gate.safe_text import one_line, quoted

MAX_WHOLE_FILE_BYTES = 512 << 20
LFS_POINTER_START = "version https://git-lfs"


class File(ABC):
    name: str  # from the repository's root
    size: int

    @abstractmethod
    def open(self) -> AbstractContextManager[IO[bytes]]: ...

    @property
    @abstractmethod
    def digest(self) -> str:
        """git's id for the content, which a commit gives for free."""

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name.lower().removesuffix(".gz"))[1]

    @contextmanager
    def open_unpacked(self) -> Iterator[IO[bytes]]:
        with self.open() as stream:
            try:
                yield cast(IO[bytes], gzip.open(stream)) if self.name.lower().endswith(".gz") else stream  # noqa: SIM115
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                if self.size < 1024:
                    refuse_lfs_pointer(self.name, self.read().decode("latin-1"))
                raise InputError(f"{self.name} cannot be unpacked: {error}. Pack it again with gzip.") from None

    def read(self) -> bytes:
        return self._whole(self.open())

    def _whole(self, opened: AbstractContextManager[IO[bytes]]) -> bytes:
        content = bytearray()
        with opened as stream:
            while chunk := stream.read(1 << 20):
                content += chunk
                self._refuse_too_large(len(content))
        return bytes(content)

    def _refuse_too_large(self, read: int) -> None:
        if max(read, self.size) > MAX_WHOLE_FILE_BYTES:
            raise InputError(f"{self.name} is over the limit of {MAX_WHOLE_FILE_BYTES >> 20} MiB.")

    def text(self) -> str:
        content = self._whole(self.open_unpacked())
        try:
            text = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"{self.name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
        refuse_lfs_pointer(self.name, text)
        return text

    def text_blocks(self) -> Iterator[str]:
        """As `text`, some whole lines at a time, and with "\\n" for each kind of line end."""
        read = 0
        try:
            with self.open_unpacked() as stream:
                buffered = io.BufferedReader(cast(io.RawIOBase, stream))
                text = io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]))
                while block := text.read(1 << 18) + text.readline(MAX_WHOLE_FILE_BYTES):
                    refuse_lfs_pointer(self.name, block)
                    self._refuse_too_large(read := read + len(block))
                    yield block
        except UnicodeDecodeError:
            self.text()  # its error names the line
            raise


def refuse_lfs_pointer(name: str, start: str) -> None:
    if start.startswith(LFS_POINTER_START):
        raise InputError(
            f"{name} is a Git LFS pointer, not the file. Run `git lfs pull`, or give actions/checkout `lfs: true`."
        )


@dataclass
class DiskFile(File):
    """Every read returns the bytes that `digest` covers, or raises `FileModifiedError`."""

    name: str
    path: Path
    hash_name: str = "sha1"

    def __post_init__(self) -> None:
        self.size = self.path.stat().st_size
        self.checksums = BlockChecksums(self.name)

    def open(self) -> IO[bytes]:
        try:
            source = self.path.open("rb")
        except OSError as error:
            self.checksums.verify_never_read()
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from None
        return io.BufferedReader(VerifyingReader(source, self.checksums))

    @cached_property
    def digest(self) -> str:
        return self.hashed(self.hash_name, b"blob %d\0" % self.size)

    def hashed(self, algorithm: str, header: bytes = b"") -> str:
        digest = hashlib.new(algorithm, header)
        byte_count = 0
        with self.open() as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
                byte_count += len(chunk)
        if byte_count != self.size:
            self.checksums.raise_mismatch()
        return digest.hexdigest()


@dataclass
class GitFile(File):
    name: str
    size: int
    repository: Repository
    blob: str

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.repository.stream("cat-file", "blob", self.blob) as stream:
            yield stream

    @property
    def digest(self) -> str:
        return self.blob


def loose_file(path: Path) -> DiskFile:
    """One that the user names on the command line, which may be anywhere."""
    if not path.is_file():
        raise MissingFileError(f"There is no file {quoted(str(path))}.")
    return DiskFile(str(path), path)


@dataclass
class UnwrittenFile(File):
    name: str
    size: int
    content: bytes

    def open(self) -> IO[bytes]:
        return io.BufferedReader(io.BytesIO(self.content))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def unzipped(file: File) -> File:
    """The one file in a .zip archive, as Quepid exports a book. Any other file as it is."""
    if file.suffix != ".zip":
        return file
    content = file.read()
    refuse_lfs_pointer(file.name, content[:100].decode("latin-1"))
    try:
        archive = ZipFile(io.BytesIO(content))
        # macOS adds hidden files to the archives that it makes.
        parts = [part for part in archive.infolist() if posixpath.basename(part.filename)[:1] not in ("", ".")]
        if len(parts) != 1:
            raise InputError(f"{file.name} holds {len(parts)} files. Unpack it, and name the one to read.")
        if parts[0].file_size > MAX_WHOLE_FILE_BYTES:
            raise InputError(f"{file.name} unpacks to more than the limit of {MAX_WHOLE_FILE_BYTES >> 20} MiB.")
        with archive.open(parts[0]) as stream:
            content = stream.read(parts[0].file_size)
    except BadZipFile, EOFError, zlib.error, RuntimeError, OSError, ValueError:
        raise InputError(f"{file.name} cannot be unpacked. Export it again, with no password.") from None
    return UnwrittenFile(f"{file.name}/{one_line(parts[0].filename, 200)}", len(content), content)
