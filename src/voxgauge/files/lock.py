"""Locks a folder briefly, so that two processes never replace its files at the same moment."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK_NAME = ".voxgauge.lock"
_ABANDONED_AFTER_SECONDS = 30
_POLL_SECONDS = 0.02


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which is meant only for the time that a few renames take.

    The lock is a subfolder, because making one is atomic even on disks where file locks fail. If
    it is not released in time, its process was killed, and it is taken over.
    """
    lock = folder / _LOCK_NAME
    deadline = time.monotonic() + _ABANDONED_AFTER_SECONDS
    while time.monotonic() < deadline:
        try:
            lock.mkdir()
        except FileExistsError:
            time.sleep(_POLL_SECONDS)
        else:
            break
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
