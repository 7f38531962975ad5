"""Locates the cache folder, and writes files so that none is ever left half written."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from voxgauge.errors import RunError

PARTIAL_SUFFIX = ".partial"


def cache_dir() -> Path:
    """Return the folder in `VOXGAUGE_CACHE`, or else the system's cache folder for voxgauge."""
    return Path(os.environ.get("VOXGAUGE_CACHE") or user_cache_path("voxgauge"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file replaces `path` if the block ends without an error."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: Path, text: str | Iterable[str]) -> None:
    """Write a UTF-8 text file. If that fails, any earlier file at the path stays as it was."""
    write_together({path: text})


def write_together(
    files: Mapping[Path, str | Iterable[str]],
    while_replacing: AbstractContextManager[object] | None = None,
) -> None:
    """Replace the files in order, and none until all are written.

    `while_replacing` is entered when all are written, and left when all have been replaced.
    """
    with ExitStack() as outer, ExitStack() as stack:
        for path, text in reversed(list(files.items())):
            partial = stack.enter_context(replacing(path))
            with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines([text] if isinstance(text, str) else text)
                # This is the slow step on a busy disk, so it must come before any lock is taken.
                file.flush()
                os.fsync(file.fileno())
        if while_replacing:
            outer.enter_context(while_replacing)
