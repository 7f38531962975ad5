"""Chooses the folder of a run, so that it never replaces another run or the user's files."""

import filecmp
import logging
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from voxgauge.errors import InputError
from voxgauge.files.guard import RUN_FILES
from voxgauge.manifests.table import some
from voxgauge.records.brief import read_brief
from voxgauge.records.files import verified
from voxgauge.records.imported import is_imported_run
from voxgauge.records.results import (
    FORMAT_VERSION,
    RESULTS,
    Record,
    stored_header,
    stored_items,
    stored_origin,
)
from voxgauge.report.controls import harmless

_CORRECTED_SHARE = 0.1  # If more of its items have changed, a manifest counts as another one.
_LOG = logging.getLogger("voxgauge")
_Items = Set[tuple[str, str]]  # These are the id and the text of each item.


@dataclass(frozen=True, kw_only=True)
class RunIdentity:
    """The facts about a new run that show whether it repeats a stored run."""

    name: str
    protocol: str
    source: str
    selection: str
    items: _Items
    clips: Mapping[tuple[str, str], Path] = field(default_factory=dict)  # by (id, take)
    has_wav_dir: bool = False


class Destination(NamedTuple):
    """A run folder, and the state of the run that was in it when the folder was chosen."""

    folder: Path
    stamp: tuple[int, int, int] | None  # None if it held no run
    base: Path  # Numbers are added to this name if another run takes the folder first.

    @classmethod
    def at(cls, folder: Path, base: Path | None = None) -> Self:
        return cls(folder, _stamp_of_run(folder), base or folder)

    def is_unchanged(self) -> bool:
        return _stamp_of_run(self.folder) == self.stamp

    def next_free(self) -> "Destination":
        """Return the first numbered folder beside this one that does not exist yet."""
        base = self.base.resolve() if self.base.name in ("", "..") else self.base
        folder = next(folder for folder in _numbered(base) if not os.path.lexists(folder))
        return Destination(folder, None, base)


def _stamp_of_run(folder: Path) -> tuple[int, int, int] | None:
    """Return numbers that change whenever the folder's run is written, or None if it has none."""
    try:
        status = (folder / RESULTS).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _numbered(base: Path) -> Iterator[Path]:
    yield base
    yield from (base.with_name(f"{base.name}_{number}") for number in count(2))


def default_destinations(parent: Path, name: str) -> Iterator[Destination]:
    """Yield the folders NAME, NAME_2, NAME_3 and so on, without end."""
    base = parent / re.sub(r'[/\\:*?"<>|\x00-\x1f]', "_", name).lstrip(".")
    return (Destination.at(folder, base) for folder in _numbered(base))


def default_destination(parent: Path, run: RunIdentity) -> Destination:
    """Return the first of NAME_PROTOCOL, NAME_PROTOCOL_2, ... that holds no other run."""
    candidates = default_destinations(parent, f"{run.name}_{run.protocol}")
    return next(one for one in candidates if _may_use_by_default(one.folder, run))


def _may_use_by_default(folder: Path, run: RunIdentity) -> bool:
    """Return whether the folder holds no run, or an earlier version of this run."""
    if stored_header(folder) is None:
        return True
    if _header_difference(folder, run):
        return False
    origin = {"source": run.source, "selection": run.selection}
    return stored_origin(folder) == origin and _has_same_items(folder, stored_items(folder), run)


def named_destination(folder: Path, run: RunIdentity) -> Destination:
    """Return the folder that the user named, or raise an InputError if it holds another run."""
    destination = Destination.at(folder)
    if stored_header(folder):
        difference = _header_difference(folder, run) or _content_difference(folder, run)
        if difference:
            raise another_run(folder, difference)
    return destination


def another_run(folder: Path, difference: str) -> InputError:
    """Return the error for a folder that holds another run."""
    return InputError(
        f"{folder} holds another run: {difference}. "
        "Choose another --out-dir, or delete that run first."
    )


def _header_difference(folder: Path, run: RunIdentity) -> str:
    """Return how the stored run's header differs from the new run, or "" if it does not."""
    header = stored_header(folder) or {}
    if header.get("format_version", 0) > FORMAT_VERSION:
        return "a newer voxgauge wrote it"
    setup = header.get("setup", {})
    if (name := setup.get("name")) != run.name:
        return f"its system is {name!r}, not {run.name!r}"
    if (protocol := setup.get("protocol", {}).get("name")) != run.protocol:
        return f"its protocol is {protocol}, not {run.protocol}"
    return ""


def _content_difference(folder: Path, run: RunIdentity) -> str:
    """Return how the stored run's manifest, clips or items differ, or "" if they do not.

    Files at different paths are compared by content, because a project may have been moved.
    """
    try:
        stored = read_brief(folder)
    except InputError:  # A damaged run is repaired by scoring it again.
        return ""
    source = stored.setup.source
    if source != run.source and _is_other_file(source, run.source):
        return f"it was scored from {source}"
    if run.has_wav_dir or source != run.source:
        clip = _other_clip(stored, run)
        if clip:
            return f"it scored other clips, such as {clip}"
    items = {(score.item.id, score.item.text) for score in stored.items}
    is_other_selection = bool(source) and stored.setup.selection != run.selection
    if (is_other_selection and not items <= run.items) or not _has_same_items(folder, items, run):
        return "it has items that this run lacks"
    return ""


def _is_other_file(stored: str, new: str) -> bool:
    """Return whether the stored run's manifest still exists, and differs from the new one."""
    if not stored or not Path(stored).exists():
        return False
    return not (Path(new).is_file() and filecmp.cmp(stored, new, shallow=False))


def _other_clip(stored: Record, run: RunIdentity) -> str:
    """Return a clip of the stored run for which the new run has other audio in another place."""
    for score in stored.items:
        old, new = score.item.file("audio"), run.clips.get((score.item.id, score.item.take))
        if new is None or not old.path or old.path == str(new):
            continue
        is_same_place = Path(old.path).parent.resolve() == new.parent.resolve()
        if not is_same_place and not verified(old._replace(path=str(new), stamp="")):
            return old.path
    return ""


def _has_same_items(folder: Path, earlier: _Items, run: RunIdentity) -> bool:
    """Return whether the new run has the earlier items, apart from a few corrected ones.

    It logs a warning that names those few. New items make no difference.
    """
    gone = sorted(id for id, _ in earlier - run.items)
    if not gone:
        return True
    if len(gone) > math.ceil(len(earlier) * _CORRECTED_SHARE) or 2 * len(gone) >= len(earlier):
        return False
    _LOG.warning(
        "The run in %r will be replaced. The manifest has changed or dropped %d of its items: %s.",
        str(folder),
        len(gone),
        harmless(some(gone)),
    )
    return True


def check_folder(folder: Path, clips: Iterable[Path]) -> None:
    """Refuse a folder that cannot be written, or that holds something other than a run."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write the run to {folder}. Choose another --out-dir.")
    if existing != folder:
        return
    # The files are listed before the header is read, as another run may be arriving just now.
    files = sorted(p.name for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))
    if stored_header(folder) or (is_imported_run(folder) and RESULTS not in files):
        return
    in_the_way = [name for name in files if name.lower() in RUN_FILES]
    # A synthesis script may keep its clips and its scores in one folder.
    place = folder.resolve()
    if files and not in_the_way and not any(clip.resolve().is_relative_to(place) for clip in clips):
        in_the_way = files
    if in_the_way:
        raise InputError(
            f"{folder} is not a run folder, and holds {in_the_way[0]}. "
            "Choose a new or empty --out-dir."
        )
