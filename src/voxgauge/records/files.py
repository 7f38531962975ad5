"""Whether a file still holds the audio that a run scored."""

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
    status = os.stat(path)  # noqa: PTH116 (a Path for each of many files is slow)
    return f"{status.st_size}-{status.st_mtime_ns}"


def verified(file: AudioFile) -> AudioFile | None:
    """The file with today's stamp, or None if it is gone or holds other audio."""
    try:
        return _restamped(file)
    except OSError:
        return None


def is_replaced(file: AudioFile) -> bool:
    """Whether it holds other audio. One that is gone may yet come back."""
    try:
        return not _restamped(file)
    except OSError:
        return False


def _restamped(file: AudioFile) -> AudioFile | None:
    if (stamp := stamp_of(file.path)) == file.stamp or not file.digest:
        return file
    with Path(file.path).open("rb") as content:
        same = hashlib.file_digest(content, "sha256").hexdigest() == file.digest
    return file._replace(stamp=stamp) if same else None


def prompt_names(prompts: Mapping[str, AudioFile]) -> dict[str, str]:
    """What to call voices with no `voice_id`, by digest. `prompts` are by the id of an item."""
    first = {
        file.digest: (PurePath(file.path).name, id) for id, file in reversed([*prompts.items()])
    }
    uses = Counter(name for name, _ in first.values())
    return {
        digest: name if name and uses[name] == 1 else f"the prompt of {id}"
        for digest, (name, id) in first.items()
    }


def follow_move(
    setup: Setup, scores: tuple[ItemScore, ...], old: Path, new: Path
) -> tuple[Setup, tuple[ItemScore, ...]]:
    """Point at the manifest and the audio that were moved or copied along with a run folder."""
    if old == new:
        return setup, scores

    def moved(path: str) -> str:
        # A path on another drive, or a relative one, has no way from the old folder.
        has_way = Path(path).anchor == old.anchor
        return os.path.normpath(new / os.path.relpath(path, old)) if has_way else path

    @cache
    def follow(file: AudioFile) -> AudioFile:
        return verified(file._replace(path=moved(file.path))) or file

    with suppress(OSError):
        source, there = Path(setup.source), Path(moved(setup.source))
        if there.exists() and (not source.exists() or filecmp.cmp(source, there, shallow=False)):
            setup = replace(setup, source=str(there))
    followed = filter(os.path.exists, map(moved, setup.inputs))
    setup = replace(setup, inputs=tuple(dict.fromkeys([*setup.inputs, *followed])))
    return setup, tuple(
        replace(s, item=replace(s.item, files={c: follow(f) for c, f in s.item.files.items()}))
        for s in scores
    )
