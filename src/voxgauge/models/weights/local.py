"""The folder that voxgauge keeps weights in, and digests of a model's files.

A note is a small file in that folder. It remembers a result that is slow to work out again.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError, RunError
from voxgauge.files import cache_dir, write_atomically

REVISION_LENGTH = 12


def models_dir() -> Path:
    """Return the models folder: `VOXGAUGE_MODELS`, or `models` in voxgauge's cache."""
    return Path(os.environ.get("VOXGAUGE_MODELS") or cache_dir() / "models").expanduser()


def note_path(topic: str, *key: object) -> Path:
    """Return the path of the note that has this topic and key."""
    return models_dir() / topic / hashlib.sha256(repr(key).encode()).hexdigest()


def remember(note: Path, text: str) -> None:
    """Write a note. A failure is ignored, so that the models folder may be read-only."""
    with suppress(RunError):
        write_atomically(note, text)


def sha256(path: Path) -> str:
    """Return the file's SHA-256. It is computed again only if the file has changed."""
    try:
        stat = path.stat()
        note = note_path("digests", path.resolve(), stat.st_size, stat.st_mtime, stat.st_ctime_ns)
        with suppress(OSError, UnicodeError):
            if re.fullmatch("[0-9a-f]{64}", known := note.read_text("ascii")):
                return known
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    remember(note, digest)
    return digest


def content_revision(files: Iterable[Path]) -> str:
    """Return a short digest of the names and the content of the files."""
    listing = "".join(f"{sha256(file)} {file.name}\n" for file in sorted(files))
    return hashlib.sha256(listing.encode()).hexdigest()[:REVISION_LENGTH]


def read_json(file: Path) -> dict[str, Any]:
    """Return the JSON object in a file. Raise InputError if the file does not hold one."""
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {file}: {error}.") from error
    if not isinstance(content, dict):
        raise InputError(f"{file} does not hold a JSON object. Replace it with the original file.")
    return content
