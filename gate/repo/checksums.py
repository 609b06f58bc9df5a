"""Detects a file that is modified between two reads, before any modified byte is returned."""

import io
from collections.abc import Buffer
from hashlib import sha256
from typing import IO, NoReturn

from gate.errors import FileModifiedError

BLOCK_BYTES = 1 << 20


class BlockChecksums:
    """The checksum of each block of one file, from the first read of that block. Threads may share it."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._checksums: dict[int, bytes] = {}
        self._has_mismatch = False

    def verify_block(self, block_index: int, block: bytes) -> None:
        checksum = sha256(block).digest()
        if self._checksums.setdefault(block_index, checksum) != checksum:
            self.raise_mismatch()

    def verify_never_read(self) -> None:
        """For a file that cannot be opened: if an earlier read succeeded, it has since been deleted or replaced."""
        if self._checksums:
            self.raise_mismatch()

    def verify_no_mismatch(self) -> None:
        """Raise `FileModifiedError` again if any read raised it, since that read's caller may have suppressed it."""
        if self._has_mismatch:
            self.raise_mismatch()

    def raise_mismatch(self) -> NoReturn:
        self._has_mismatch = True
        raise FileModifiedError(
            f"{self._file_name} was modified while RankGate was reading it. "
            "Wait until nothing writes to the file, and run RankGate again."
        ) from None


class VerifyingReader(io.RawIOBase):
    """Reads `source` in whole blocks, and verifies each against `checksums` before returning any part of it."""

    def __init__(self, source: IO[bytes], checksums: BlockChecksums) -> None:
        self._source, self._checksums = source, checksums
        self._block_index = 0
        self._unread = memoryview(b"")
        self._is_last_block = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        if not self._unread and not self._is_last_block:
            block = self._source.read(BLOCK_BYTES)
            # The last block is verified even if it is empty, which detects an append or a truncation.
            self._checksums.verify_block(self._block_index, block)
            self._block_index += 1
            self._unread, self._is_last_block = memoryview(block), len(block) < BLOCK_BYTES
        target = memoryview(buffer)
        byte_count = min(len(target), len(self._unread))
        target[:byte_count] = self._unread[:byte_count]
        self._unread = self._unread[byte_count:]
        return byte_count

    def close(self) -> None:
        self._source.close()
        super().close()
