"""Caches of finished measurements. A key is a hash of everything that can change the value."""

import hashlib
import logging
import sqlite3
import threading
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, TypeVar

from voxgauge.errors import RunError

_Result = TypeVar("_Result")
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_KEYS_PER_QUERY = 500
_LOCK_WAIT_SECONDS = 5  # This is generous, because a write holds the lock for milliseconds.
_GROUP_SECONDS = 0.5  # A run that is killed loses at most this much of its finished work.
_LOG = logging.getLogger("voxgauge")


def cache_key(*parts: object) -> bytes:
    """Return a 16-byte hash of the `repr` of the parts."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).digest()


class Cache(Protocol):
    """A store of bytes by key."""

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the stored value of each key. Keys that have no value are left out."""

    def write(self, values: Mapping[bytes, bytes]) -> None:
        """Store the values, and replace any that have the same keys."""


class GroupedWrites:
    """Collects values, and writes them to a cache twice a second from a background thread."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._waiting: deque[tuple[bytes, bytes]] = deque()
        self._closed = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._writing = self._thread.submit(self._write_until_closed)

    def add(self, key_and_value: tuple[bytes, bytes]) -> None:
        self._waiting.append(key_and_value)

    def check(self) -> None:
        """Raise the error of the background thread, if a write has failed."""
        if self._writing.done():
            self._writing.result()

    def close(self) -> None:
        """Write the values that are still waiting, and stop the thread."""
        self._closed.set()
        self._thread.shutdown()
        self.check()

    def _write_until_closed(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closed.wait(_GROUP_SECONDS)
            values = dict(self._waiting.popleft() for _ in range(len(self._waiting)))
            if values:
                self._cache.write(values)


class MemoryCache:
    """A cache in memory that keeps the `capacity` most recently used values.

    With it, a training loop embeds each voice prompt only once.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[bytes, bytes] = OrderedDict()

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        values = {key: self._values[key] for key in keys if key in self._values}
        for key in values:
            self._values.move_to_end(key)
        return values

    def write(self, values: Mapping[bytes, bytes]) -> None:
        self._values.update(values)
        while len(self._values) > self._capacity:
            self._values.popitem(last=False)


class DiskCache:
    """A cache in one SQLite file. It uses the rollback journal, as WAL fails on network disks."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "measurements.sqlite"
        self._unwritten: dict[bytes, bytes] = {}
        self._lock_wait_seconds = _LOCK_WAIT_SECONDS

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the stored values that are intact. Return none if another program has the lock."""
        wanted = sorted(keys)
        if not wanted:
            return {}

        def select(database: sqlite3.Connection) -> dict[bytes, bytes]:
            database.text_factory = bytes  # Damage can turn a blob into invalid text.
            values = {}
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                batch = wanted[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(batch))
                query = f"SELECT key, value, checksum FROM measurements WHERE key IN ({marks})"
                for key, value, checksum in database.execute(query, batch):
                    # SQLite notices a broken page, but not a changed byte inside a value.
                    are_bytes = isinstance(key, bytes) and isinstance(value, bytes)
                    if are_bytes and zlib.crc32(key + value) == checksum:
                        values[key] = value
            return values

        return self._try_transaction(select) or {}

    def write(self, values: Mapping[bytes, bytes]) -> None:
        """Store the values. If another program has the lock, they wait for the next write."""
        self._unwritten |= values
        rows = ((key, value, zlib.crc32(key + value)) for key, value in self._unwritten.items())
        insert = "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?)"
        if self._try_transaction(lambda database: database.executemany(insert, rows)):
            self._unwritten.clear()

    def _try_transaction(self, action: Callable[[sqlite3.Connection], _Result]) -> _Result | None:
        """Return the action's result, or None if another program has the lock.

        If the file is damaged, it is deleted and the action runs on a new one.
        """
        try:
            try:
                return self._run_transaction(action)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code == sqlite3.SQLITE_BUSY:
                    self._stop_waiting()
                    return None
                if code not in _DAMAGE_CODES:
                    raise
                # A damaged cache holds nothing that cannot be measured again.
                self._path.unlink(missing_ok=True)
                return self._run_transaction(action)
        except (sqlite3.Error, OSError) as error:
            raise RunError(
                f"Cannot use the cache {self._path}: {error}. Free some space there, "
                "set VOXGAUGE_CACHE to another folder, or pass --no-cache."
            ) from error

    def _stop_waiting(self) -> None:
        """Warn once that the cache is locked, and do not wait for the lock from now on."""
        if self._lock_wait_seconds:
            _LOG.warning(
                "The cache %s is locked by another program. The run continues, and stores its "
                "measurements when that program releases the lock.",
                self._path,
            )
        self._lock_wait_seconds = 0

    def _run_transaction(self, action: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Open the database, creating it if needed, and return the action's result."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with (
            closing(sqlite3.connect(self._address, self._lock_wait_seconds, uri=True)) as database,
            database,
        ):
            database.execute(
                "CREATE TABLE IF NOT EXISTS measurements "
                "(key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)"
            )
            return action(database)

    @cached_property
    def _address(self) -> str:
        """The database's URI. It switches locking off if locks do not work in the folder.

        On such a disk SQLite reports every file as busy. So a new, private file is opened as a
        test.
        """
        address = self._path.absolute().as_uri()
        with TemporaryDirectory(dir=self._path.parent) as private:
            try:
                with closing(sqlite3.connect(Path(private, "trial"), 0)) as trial:
                    trial.execute("PRAGMA schema_version")
            except sqlite3.OperationalError:
                _LOG.warning(
                    "File locks do not work in %s, as on some network disks. The cache is used "
                    "without them. If you start several runs at once, give each its own "
                    "VOXGAUGE_CACHE folder.",
                    self._path.parent,
                )
                return f"{address}?nolock=1"
        return address
