"""Finds the files that a run refers to, and checks that they still hold the same audio."""

import filecmp
import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from voxgauge.records.scores import AudioFile, ItemScore
from voxgauge.records.setup import Setup


def stamp_of(path: str | Path) -> str:
    """Return the file's size and time of change, which show quickly whether it has changed."""
    status = os.stat(path)  # noqa: PTH116 (a Path for each of many files is slow)
    return f"{status.st_size}-{status.st_mtime_ns}"


def verified(file: AudioFile) -> AudioFile | None:
    """Return the file with its present stamp, or None if it is gone or holds other audio."""
    try:
        return _restamped(file)
    except OSError:
        return None


def is_replaced(file: AudioFile) -> bool:
    """Return whether the file now holds other audio. A file that is gone is not replaced."""
    try:
        return not _restamped(file)
    except OSError:
        return False


def _restamped(file: AudioFile) -> AudioFile | None:
    """Return the file with its present stamp, or None if its content has changed."""
    stamp = stamp_of(file.path)
    if stamp == file.stamp or not file.digest:
        return file
    with Path(file.path).open("rb") as content:
        same = hashlib.file_digest(content, "sha256").hexdigest() == file.digest
    return file._replace(stamp=stamp) if same else None


def prompt_names(prompts: Mapping[str, AudioFile]) -> dict[str, str]:
    """Return a name for each voice prompt, by its digest, for voices that have no `voice_id`.

    `prompts` holds each item's prompt by the item's id. The name is the file's name. If that is
    not unique, the prompt is named after the first item that uses it.
    """
    first_uses: dict[str, tuple[str, str]] = {}
    for item_id, file in prompts.items():
        first_uses.setdefault(file.digest, (PurePath(file.path).name, item_id))
    n_prompts_named = Counter(name for name, _ in first_uses.values())
    return {
        digest: name if name and n_prompts_named[name] == 1 else f"the voice prompt of {item_id}"
        for digest, (name, item_id) in first_uses.items()
    }


def follow_move(
    setup: Setup, scores: tuple[ItemScore, ...], old: Path, new: Path
) -> tuple[Setup, tuple[ItemScore, ...]]:
    """Return the setup and the scores with their paths updated, if the run folder has moved.

    The folder was written at `old` and is now at `new`. A path changes only if its file was moved
    or copied along with the folder.
    """
    if old == new:
        return setup, scores

    def moved(path: str) -> str:
        """Return where the file is now, if it has kept its place relative to the run folder."""
        if Path(path).anchor != old.anchor:  # The path is relative, or on another drive.
            return path
        return os.path.normpath(new / os.path.relpath(path, old))

    @cache
    def follow(file: AudioFile) -> AudioFile:
        return verified(file._replace(path=moved(file.path))) or file

    with suppress(OSError):
        source, moved_source = Path(setup.source), Path(moved(setup.source))
        if moved_source.exists() and (
            not source.exists() or filecmp.cmp(source, moved_source, shallow=False)
        ):
            setup = replace(setup, source=str(moved_source))
    moved_inputs = filter(os.path.exists, map(moved, setup.inputs))
    setup = replace(setup, inputs=tuple(dict.fromkeys([*setup.inputs, *moved_inputs])))
    updated = []
    for score in scores:
        files = {column: follow(file) for column, file in score.item.files.items()}
        updated.append(replace(score, item=replace(score.item, files=files)))
    return setup, tuple(updated)
