"""Values by key, in one SQLite file of bounded size. Any trouble with it is a miss, and never an error."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

MAX_STORE_BYTES = 256 << 20
MAX_INDEXES_BYTES = 1 << 30
MAX_CORPORA_BYTES = 4 << 30
_DIGEST = "[0-9a-f]" * 64
_KEYS_AT_ONCE = 500
_ROW_OVERHEAD_BYTES = 150
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, seal BLOB, used INTEGER);
"""


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / "rankings.sqlite"
        self.has_news = False  # whether rankings, facts or an index were written

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with suppress(sqlite3.Error, OSError), self._database() as database:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                among = f"key IN ({','.join('?' * len(some))})"
                rows = database.execute(f"SELECT key, value, seal FROM entries WHERE {among}", some)
                found |= {
                    key: value for key, value, seal in rows if isinstance(value, bytes) and seal == _seal(key, value)
                }
                database.execute(f"UPDATE entries SET used = ? WHERE {among}", [time.time_ns(), *some])
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        with suppress(sqlite3.Error, OSError), self._database() as database:
            rows = ((key, value, _seal(key, value), time.time_ns()) for key, value in values.items())
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            self.has_news = True

    def index_file(self, key: str) -> Path:
        return self._folder / f"index-{key}.tar"

    def trim(self) -> None:
        """Drops what was used longest ago."""
        with suppress(sqlite3.Error, OSError):
            if self._file.stat().st_size > MAX_STORE_BYTES:
                with self._database() as database:
                    database.execute(
                        "DELETE FROM entries WHERE key IN (SELECT key FROM (SELECT key, "
                        "SUM(LENGTH(value) + ?) OVER (ORDER BY used DESC, key) AS kept FROM entries) WHERE kept > ?)",
                        (_ROW_OVERHEAD_BYTES, MAX_STORE_BYTES // 2),
                    )
        # The two newest may be this run's, whatever their size.
        _drop_oldest(self._folder / "corpora", _DIGEST, MAX_CORPORA_BYTES, spared=2)
        _drop_oldest(self._folder, f"index-{_DIGEST}.*", MAX_INDEXES_BYTES, spared=0)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._file, timeout=10)) as database, database:
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR"):
                self._file.unlink(missing_ok=True)
            raise
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged schema
            self._file.unlink(missing_ok=True)
            raise sqlite3.DatabaseError from error


def _seal(key: bytes, value: bytes) -> bytes:
    return sha256(key + value).digest()[:16]


def _drop_oldest(folder: Path, pattern: str, most_bytes: int, spared: int) -> None:
    with suppress(OSError):
        files = sorted(folder.glob(pattern), key=lambda path: path.lstat().st_mtime)
        while len(files) > spared and sum(path.lstat().st_size for path in files) > most_bytes:
            files.pop(0).unlink()
