"""Names the clips in a folder, and writes them and their log without replacing other files."""

import hashlib
import os
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from voxgauge.audio.decode import digest
from voxgauge.benchmarks.writing import safe_name
from voxgauge.errors import InputError, RunError
from voxgauge.files import PARTIAL_SUFFIX, replacing
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.synth_log import (
    LOG_NAME,
    ClipKey,
    LogEntry,
    Timing,
    clip_keys,
    read_log,
    short_hash,
    take_folder,
    take_folders,
)
from voxgauge.synthesis.engine import Inputs


class ClipFolder:
    """Manages one folder of clips and its log. Several threads may write to it at once."""

    def __init__(self, path: Path) -> None:
        self.path, self.log = path, read_log(path)
        self._lock = threading.Lock()

    def file_names(self, benchmark: Benchmark) -> Iterator[tuple[ClipKey, str]]:
        """Yield each item's key and file. No two share a file, even if letter case is ignored."""
        owners = {_folded(entry.file): entry.key for entry in self.log.entries}
        for key, item in zip(clip_keys(benchmark), benchmark.items, strict=True):
            name = safe_name(item.output_wav or _usual_name(key, item, benchmark))
            # A name that starts with a dot would be hidden, and scoring would skip it.
            name = "/".join(
                f"_{part}" if part.startswith(".") else part for part in name.split("/")
            )
            if not name or owners.setdefault(_folded(f"{name}.wav"), key) != key:
                name += f"_{short_hash(key)}"
            try:
                os.fsencode(name)
            except UnicodeEncodeError:
                raise InputError(
                    f"{item.origin or item.id}: this system's locale cannot name a file {name!a}. "
                    "Set PYTHONUTF8=1, or change the id."
                ) from None
            yield key, f"{name}.wav"

    def entry_on_disk(self, file: str) -> LogEntry | None:
        """Return the log entry of the clip at `file`, or None if there is no clip.

        Raise an InputError if a file is there that the log does not know.
        """
        path = self.path / file
        if not os.path.lexists(path):
            return None
        if is_file(path) and (entry := self.log.entry_of(file, digest(path))):
            return entry
        if file in self.log.by_file and is_file(path) and not path.stat().st_size:
            return None  # A power cut leaves the newest clips empty.
        raise InputError(
            f"{path} is in the way: `voxgauge synth` did not write it, or it has been changed "
            "since. Move it, or choose another --wav-dir."
        )

    def open(self) -> None:
        """Make the log ready to be added to. A run that was killed may have left half a line."""
        path = self.path / LOG_NAME
        if is_file(path):
            content = path.read_bytes()
            if not content or content.endswith(b"}\n"):
                return
        with replacing(path) as partial:
            partial.write_bytes(b"".join(entry.as_line() for entry in self.log.entries))

    def write_clip(self, entry: LogEntry, wav: bytes, timing: Timing, retries: int) -> None:
        """Write the clip whole or not at all, and log it.

        This does not wait for the disk, which would take longer than all else that a request needs.
        """
        path, sha256 = self.path / entry.file, hashlib.sha256(wav).hexdigest()
        partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(wav)
            self.entry_on_disk(entry.file)
            # The entry comes first, so that a kill never leaves a file that the log does not know.
            self._append(replace(entry, sha256=sha256, timing=timing, retries=retries))
            partial.replace(path)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error

    def write_failure(self, entry: LogEntry, error: str) -> None:
        """Log the failure, and remove our clip of an earlier text or engine, if there is one."""
        try:
            if self.entry_on_disk(entry.file):
                (self.path / entry.file).unlink()
            self._append(replace(entry, error=error))
        except OSError as problem:
            raise RunError(f"Cannot write in {self.path}: {problem.strerror}.") from problem

    def _append(self, entry: LogEntry) -> None:
        with self._lock, (self.path / LOG_NAME).open("ab") as file:
            file.write(entry.as_line())


@dataclass(frozen=True, slots=True, eq=False)
class PlannedClip:
    """Describes one clip of a run: what the engine is given, and where the result goes."""

    label: str  # the item and its take, for messages
    inputs: Inputs
    folder: ClipFolder
    entry: LogEntry  # It has a result only if the clip is up to date.
    has_failed_before: bool  # with the same text and settings


def folders_for_takes(wav_dir: Path, takes: int | None) -> list[Path]:
    """Return the folder of each take. By default, there are as many as the folder already has."""
    existing = take_folders(wav_dir)
    if takes is None:
        takes = max(existing, default=1)
    if surplus := [folder for take, folder in existing.items() if take > takes]:
        raise InputError(
            f"{wav_dir} holds more than --takes {takes}, and `score` would read them all. "
            f"Remove {surplus[-1]}, or choose another --wav-dir."
        )
    if takes == 1 and not existing:
        return [wav_dir]
    return [take_folder(wav_dir, take) for take in range(1, takes + 1)]


def move_into_first_take(wav_dir: Path, first: Path) -> int:
    """Make the clips of a run without takes the first take, and return how many were moved.

    Each step leaves every clip beside a log that knows it, so a killed run can go on.
    """
    source, target = ClipFolder(wav_dir), ClipFolder(first)
    if not source.log.entries:
        return 0
    files = [file for file in source.log.by_file if source.entry_on_disk(file)]
    for file in files:
        target.entry_on_disk(file)
    entries = [*source.log.entries, *target.log.entries]
    with replacing(first / LOG_NAME) as partial:
        partial.write_bytes(b"".join(entry.as_line() for entry in entries))
    for file in files:
        (first / file).parent.mkdir(parents=True, exist_ok=True)
        (wav_dir / file).replace(first / file)
    (wav_dir / LOG_NAME).unlink()
    return len(files)


def _usual_name(key: ClipKey, item: Item, benchmark: Benchmark) -> str:
    """Return the name under which `score` would find the clip even without the log."""
    layout = next(iter(benchmark.layouts), "{id}")
    name = layout.format(id=key[0], subset=item.subset, voice_id=item.voice_id)
    return f"take{item.take}/{name}" if item.take else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
