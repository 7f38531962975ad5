"""Making a test's folder from runs, or opening the test that is already in it."""

import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import SystemRandom
from tempfile import TemporaryDirectory

from voxgauge import __version__
from voxgauge.audio.decode import BadAudio
from voxgauge.audio.types import Samples
from voxgauge.benchmarks.inputs import files_of_runs
from voxgauge.errors import InputError, RunError
from voxgauge.files import PARTIAL_SUFFIX, write_atomically
from voxgauge.files.guard import check_targets
from voxgauge.listening import sound
from voxgauge.listening.folder import (
    CLIPS,
    DATABASE,
    SETTINGS,
    WORDING,
    ListeningSettings,
    clip_path,
    holds_test,
    read_settings,
    write_settings,
)
from voxgauge.listening.kinds import KindName
from voxgauge.listening.selection import ChosenClip, ChosenClips, choose_clips
from voxgauge.listening.store import Stimulus, create_database
from voxgauge.listening.wording import default_wording
from voxgauge.records.files import verified
from voxgauge.records.results import Record
from voxgauge.wording import counted, in_words

USUAL_ITEMS = 100
USUAL_MINUTES = 10.0
_CHECK_CLIPS = 8  # damaged copies for each language


def open_or_build(
    folder: Path,
    runs: Sequence[Record],
    kind: KindName | None,
    *,
    max_items: int | None = None,
    common: bool = False,
) -> ListeningSettings:
    """Return the settings of the folder's test, after building the test if there is none."""
    if holds_test(folder):
        settings = read_settings(folder)
        _check_is_the_same(folder, settings, runs, kind, max_items)
        return settings
    if not runs or kind is None:
        raise InputError(
            f"{folder} holds no test yet. To build one, name the runs and the kind of test: "
            "voxgauge listen RUN... --test mos|similarity|cmos --out-dir DIR"
        )
    targets = [folder / name for name in (CLIPS, DATABASE, SETTINGS)]
    check_targets(targets, files_of_runs(runs, targets))
    if taken := [str(target) for target in targets if os.path.lexists(target)]:
        raise InputError(
            f"{folder} holds no whole test, and a new one would replace {in_words(taken)}. "
            "Choose another --out-dir."
        )
    max_items = max_items or USUAL_ITEMS
    chosen = choose_clips(runs, kind, max_items, SystemRandom(), common=common)
    levels = _levels(chosen)
    playback = sound.common_playback(list(levels.values()))
    settings = ListeningSettings(
        voxgauge=__version__,
        kind=kind,
        systems=chosen.systems,
        runs_digest=_digest_of(runs),
        max_items=max_items,
        minutes=USUAL_MINUTES,
        sample_rate=playback.rate,
        loudness=playback.loudness,
        secret=secrets.token_hex(16),
        completion_code=secrets.token_hex(4).upper(),
        notes=(*chosen.notes, *_notes_on_clips(chosen, levels)),
    )
    _write(folder, settings, chosen, playback)
    return settings


def _check_is_the_same(
    folder: Path,
    settings: ListeningSettings,
    runs: Sequence[Record],
    kind: KindName | None,
    max_items: int | None,
) -> None:
    """Raise InputError if the folder's test differs from the one that the user now asks for."""
    if kind not in (None, settings.kind):
        difference = f"it is a {settings.kind} test"
    elif runs and _digest_of(runs) != settings.runs_digest:
        difference = f"it was built from other clips, of {in_words(settings.systems)}"
    elif max_items not in (None, settings.max_items):
        difference = f"it was built with --items {settings.max_items}"
    else:
        return
    raise InputError(
        f"{folder} already holds another test: {difference}. Choose another --out-dir. "
        f"To serve that test again, run: voxgauge listen --out-dir {folder}"
    )


def _digest_of(runs: Sequence[Record]) -> str:
    """Return a hash of the runs' audio, whatever their order, names and scores."""
    clips = (
        sorted((s.item.id, s.item.file("audio").digest or s.item.audio) for s in run.items)
        for run in runs
    )
    return hashlib.sha256(json.dumps(sorted(clips)).encode()).hexdigest()


def _levels(chosen: ChosenClips) -> dict[str, sound.Level]:
    """Measure each file that will be played, by its path."""
    levels = {}
    clips = [clip for clips in chosen.by_item.values() for clip in clips if not clip.has_failed]
    for clip in clips:
        path, owner = clip.file.path, clip.system or f"the {clip.role} recordings"
        if path in levels:
            continue
        if not path:
            raise InputError(
                f"{owner} has no audio file for the item {clip.item.id!r}. "
                "A listening test needs runs that were scored from files."
            )
        if not verified(clip.file):
            raise InputError(
                f"{path}, a clip of {owner}, is missing or has changed since it was scored. "
                "Put it back, or score the run again."
            )
        try:
            levels[path] = sound.measure(Path(path))
        except BadAudio as error:
            raise InputError(f"Cannot play {path}, a clip of {owner}: {error.status}.") from None
    if not any(clip.role == "system" for clip in clips):
        raise InputError("Every clip of these runs has failed, so there is nothing to listen to.")
    return levels


def _notes_on_clips(chosen: ChosenClips, levels: dict[str, sound.Level]) -> Iterator[str]:
    """Yield a note on the clips that are replaced by silence, and one on those that are cut."""
    failed = Counter(c.system for clips in chosen.by_item.values() for c in clips if c.has_failed)
    if failed:
        counts = [f"{counted(n, 'clip')} of {name}" for name, n in sorted(failed.items())]
        yield f"Listeners hear silence in place of a failed clip: {in_words(counts)}."
    if n_long := sum(level.seconds > sound.MAX_SECONDS for level in levels.values()):
        yield f"Listeners hear only the first {sound.MAX_SECONDS} s of {counted(n_long, 'clip')}."


def _write(
    folder: Path, settings: ListeningSettings, chosen: ChosenClips, playback: sound.Playback
) -> None:
    """Build the test in a hidden subfolder, and move it into place when it is whole."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(PARTIAL_SUFFIX, ".", folder) as name:
            draft = Path(name)
            (draft / CLIPS).mkdir()
            create_database(draft / DATABASE, _write_clips(draft, chosen, settings.kind, playback))
            write_settings(draft, settings)
            if not os.path.lexists(folder / WORDING):
                write_atomically(folder / WORDING, default_wording(settings.kind))
            # If another command has built a test here meanwhile, the first of these fails.
            for part in (CLIPS, DATABASE, SETTINGS):
                (draft / part).rename(folder / part)
    except OSError as error:
        raise RunError(f"Cannot write the test to {folder}: {error.strerror or error}.") from error


def _write_clips(
    folder: Path, chosen: ChosenClips, kind: KindName, playback: sound.Playback
) -> list[Stimulus]:
    """Write each clip as a WAV file, with damaged copies for the checks, and return their rows."""
    stimuli: list[Stimulus] = []

    def add(item: str, clip: ChosenClip, samples: Samples, original: int | None = None) -> int:
        number, info = len(stimuli) + 1, clip.item
        sound.write_wav(clip_path(folder, number), samples, playback.rate)
        path = clip.file.path.encode(errors="backslashreplace").decode()  # SQLite holds only UTF-8.
        source = info.id, info.take, info.lang, path, clip.file.digest
        seconds = len(samples) / playback.rate
        stimuli.append(Stimulus(number, clip.role, clip.system, item, *source, seconds, original))
        return number

    damage = sound.in_another_voice if kind == "similarity" else sound.with_noise_and_dropouts
    random, n_copies = SystemRandom(), Counter[str]()
    for item, clips in random.sample(list(chosen.by_item.items()), len(chosen.by_item)):
        for_check = _clip_for_a_check(clips, kind)
        for clip in clips:
            if clip.has_failed:
                add(item, clip, sound.silence(playback))
                continue
            samples = sound.prepared(Path(clip.file.path), playback)
            number = add(item, clip, samples)
            if clip is for_check and n_copies[clip.item.lang] < _CHECK_CLIPS:
                n_copies[clip.item.lang] += 1
                copy = clip._replace(role="damaged", system="")
                add(item, copy, damage(samples, playback), number)
    return stimuli


def _clip_for_a_check(clips: Sequence[ChosenClip], kind: KindName) -> ChosenClip | None:
    """Return the clip of an item that a check may use, or None if all have failed.

    A recording is preferred, because it is surest to sound better than its damaged copy.
    """
    role = "reference" if kind == "similarity" else "human"
    recordings = [clip for clip in clips if clip.role == role]
    candidates = recordings or [clip for clip in clips if not clip.has_failed]
    return SystemRandom().choice(candidates) if candidates else None
