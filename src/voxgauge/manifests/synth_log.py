"""Reads the log that `synth` keeps beside its clips: what it wrote, how fast, and what failed.

The log has one JSON line for each call whose result was kept. Lines are only added, so a run that
is killed loses nothing. A file with the log's extension is never taken for a folder's manifest.
"""

import hashlib
import json
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from voxgauge.errors import InputError
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.paths import is_file
from voxgauge.records.files import stamp_of
from voxgauge.tables import stream_lines

LOG_NAME = "voxgauge-timings.ndjson"
FAILURE_COLUMN = "synth_error"  # a key of `Item.extra`

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Wait = tuple[Seconds, Seconds]  # a position in the clip, and how long a player waited there
ClipKey = tuple[str, str]  # an item's name in the log, and its take


def _composed(name: str) -> str:
    """Return the name with its accents composed. Some macOS disks store them apart."""
    return unicodedata.normalize("NFC", name)


def _under_the_folder(name: str) -> str:
    """Return the composed name, or raise a ValueError if it could lead out of the folder."""
    parts = name.replace("\\", "/").split("/")
    if ":" in name or "\0" in name or not {"", ".", ".."}.isdisjoint(parts):
        raise ValueError("it must be a path under the folder")
    return _composed(name)


@dataclass(frozen=True, slots=True)
class Timing:
    """Says how a clip arrived, for a player that starts with the first chunk and has no buffer."""

    waits: tuple[Wait, ...]  # The first is the wait for the first chunk, at position 0.
    elapsed: Seconds  # from the request to the last chunk
    concurrency: Annotated[int, Field(ge=1)]


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEntry:
    """Describes one clip that was written, or one text that the engine failed on."""

    file: Annotated[str, AfterValidator(_under_the_folder)]
    item: Annotated[str, AfterValidator(_composed)]
    take: str = ""
    settings: str  # a hash of the engine's settings
    request: str  # a hash of the text, and of all else that the engine was given for this clip
    sha256: str = ""  # of the file
    timing: Timing | None = None
    retries: int = 0
    error: str = ""  # why there is no file

    @property
    def key(self) -> ClipKey:
        return self.item, self.take

    def as_line(self) -> bytes:
        """Return the entry as a line of ASCII JSON, which is valid text even if cut short."""
        fields = _ENTRY.dump_python(self, mode="json", exclude_defaults=True)
        return f"{json.dumps(fields)}\n".encode()


_ENTRY = TypeAdapter(LogEntry)


class SynthLog:
    """Holds the log entries of one folder, from the oldest to the newest."""

    def __init__(self, folder: Path, entries: Sequence[LogEntry] = ()) -> None:
        self.folder, self.entries = folder, entries
        self.newest = {entry.key: entry for entry in entries}
        self.by_file: dict[str, list[LogEntry]] = {}
        for entry in entries:
            self.by_file.setdefault(entry.file, []).append(entry)

    def entry_of(self, file: str, sha256: str) -> LogEntry | None:
        """Return the entry that wrote these bytes to this file, if one did."""
        newest_first = reversed(self.by_file.get(file, ()))
        return next((entry for entry in newest_first if entry.sha256 == sha256), None)

    def failure_of(self, file: str) -> str:
        """Return why the engine made no such file. It is empty if the engine did not fail."""
        entries = self.by_file.get(file)
        if not entries or os.path.lexists(self.folder / file):
            return ""
        return entries[-1].error


def read_log(folder: Path) -> SynthLog:
    """Return the folder's log, which is empty if `synth` has not written there."""
    path = folder / LOG_NAME
    if not is_file(path):
        return SynthLog(folder)
    try:
        return _parsed(path, stamp_of(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


@lru_cache(maxsize=16)
def _parsed(path: Path, stamp: str) -> SynthLog:
    """Return the entries of a log file. A last line that is cut short is ignored.

    The result is cached by `stamp`, so that a `Scorer` reads the log again only after it changes.
    """
    lines = [(number, line) for number, line in enumerate(stream_lines(path), 1) if line.strip()]
    entries = []
    for number, line in lines:
        try:
            entries.append(_ENTRY.validate_json(line))
        except ValidationError as error:
            problem = error.errors()[0]
            is_cut_short = "EOF while parsing" in problem["msg"] or line.endswith("\0")
            if is_cut_short and number == lines[-1][0]:  # The run ended while it wrote this line.
                break
            cause = ": ".join([*map(str, problem["loc"][:1]), problem["msg"]])
            raise InputError(
                f"{path}, line {number}: this is not a line that `voxgauge synth` wrote ({cause}). "
                "Restore the file or remove the line."
            ) from None
    return SynthLog(path.parent, entries)


class LogFinder:
    """Finds the log of any clip, which is in the clip's folder or in the nearest one above."""

    def __init__(self) -> None:
        self._nearest = cache(self._search)

    def _search(self, folder: Path) -> SynthLog | None:
        if is_file(folder / LOG_NAME):
            return read_log(folder)
        return None if folder.parent == folder else self._nearest(folder.parent)

    def locate(self, clip: Path) -> tuple[SynthLog, str] | None:
        """Return the log, and the name that the clip has or would have in it."""
        log = self._nearest(clip.parent)
        return None if log is None else (log, _composed(clip.relative_to(log.folder).as_posix()))

    def failure_of(self, clip: Path) -> str:
        """Return why the engine made no such clip. It is empty if the engine did not fail."""
        located = self.locate(clip)
        return located[0].failure_of(located[1]) if located else ""


def clip_keys(benchmark: Benchmark) -> Iterator[ClipKey]:
    """Yield the key of each item in a log.

    Rows without an id are known by their content, so that adding a row does not rename the others.
    """
    uses: Counter[ClipKey] = Counter()
    for item in benchmark.items:
        if benchmark.layouts:
            yield item.id, item.take
            continue
        name = short_hash(item.text, item.lang, item.voice_id, item.subset)
        uses[name, item.take] += 1
        n_uses = uses[name, item.take]
        yield name if n_uses == 1 else f"{name}_{n_uses}", item.take


def short_hash(*values: object) -> str:
    """Return 16 hexadecimal digits that identify these values."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def take_folder(folder: Path, take: int) -> Path:
    return folder / f"take{take}"


def take_folders(folder: Path) -> dict[int, Path]:
    """Return the subfolders that `synth --takes` wrote, by the number of the take."""
    logs = folder.glob(f"take[1-9]*/{LOG_NAME}")
    numbers = (log.parent.name.removeprefix("take") for log in logs)
    takes = sorted(int(number) for number in numbers if number.isdecimal())
    return {take: take_folder(folder, take) for take in takes}


def as_failed(item: Item, cause: str) -> Item:
    """Return the item with empty audio, which counts against the system as any broken clip does."""
    return replace(item, audio=b"", transcripts={}, extra={**item.extra, FAILURE_COLUMN: cause})
