"""Chooses the clips of the runs that go into a test."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.listening.kinds import KindName
from voxgauge.listening.store import ClipRole
from voxgauge.records.names import distinct_names
from voxgauge.records.pairing import pair
from voxgauge.records.results import Record
from voxgauge.records.scores import AudioFile, ItemInfo, ItemScore
from voxgauge.wording import counted


class ChosenClip(NamedTuple):
    """A system's clip, a human recording or a voice prompt that listeners will hear."""

    role: ClipRole
    system: str
    item: ItemInfo
    file: AudioFile
    has_failed: bool = False


class ChosenClips(NamedTuple):
    """All the clips of a test by the id of their item, with notes on what was left out."""

    systems: tuple[str, ...]
    by_item: dict[str, list[ChosenClip]]
    notes: list[str]


def choose_clips(
    runs: Sequence[Record], kind: KindName, max_items: int, random: Random, *, common: bool
) -> ChosenClips:
    """Choose up to `max_items` items, and for each its clips: one take of every system."""
    names = distinct_names(runs)
    references = ["ref_audio"] if kind == "similarity" else []
    scores = {name: run.items for name, run in zip(names, runs, strict=True)}
    paired = pair(scores, references, common=common)
    takes: list[dict[str, list[ItemScore]]] = [{} for _ in paired.items]
    for name, own, counts in zip(names, paired.scores, paired.takes, strict=True):
        unread = iter(own)
        for by_system, count in zip(takes, counts, strict=True):
            by_system[name] = [next(unread) for _ in range(count)]

    has_human_run = any(all(map(_is_the_recording, own)) for own in paired.scores)
    by_item = {
        item.id: _clips_of(item, by_system, kind, random, with_human=not has_human_run)
        for item, by_system in zip(paired.items, takes, strict=True)
    }
    usable = [item for item in paired.items if _is_usable(by_item[item.id], kind)]
    need = "a voice prompt" if kind == "similarity" else "a human recording"
    if not usable and kind == "similarity":
        raise InputError(
            "A similarity test needs the voice to compare with. "
            "Score the runs with a ref_audio or gt_audio column."
        )
    if not usable:
        raise InputError("A CMOS test compares two clips. Give two runs, or one with gt_audio.")

    notes = []
    if n_left_out := len(paired.items) - len(usable):
        notes.append(f"The test leaves out {counted(n_left_out, 'item')} without {need}.")
    if len(usable) > max_items:
        notes.append(f"The test has {max_items:,} of the {len(usable):,} items, chosen at random.")
    chosen = _stratified_sample(usable, max_items, random)
    return ChosenClips(names, {item.id: by_item[item.id] for item in chosen}, notes)


def _clips_of(
    item: ItemInfo,
    takes: dict[str, list[ItemScore]],
    kind: KindName,
    random: Random,
    *,
    with_human: bool,
) -> list[ChosenClip]:
    """Return one item's clips, given each system's takes of it."""
    clips = []
    for name, scores in takes.items():
        score = random.choice(scores)
        file, has_failed = score.item.file("audio"), score.status != "ok"
        clips.append(ChosenClip("system", name, score.item, file, has_failed))

    def recording(column: str) -> AudioFile | None:
        """Return the first file that any run has for the item in this manifest column."""
        files = (score.item.file(column) for name in sorted(takes) for score in takes[name])
        return next((file for file in files if file.path), None)

    human = recording("gt_audio")
    reference = None  # the voice that listeners compare each clip with
    if kind == "similarity":
        reference = recording("ref_audio") or human
    if reference:
        clips.append(ChosenClip("reference", "", item, reference))
    if with_human and human and not (reference and _is_same_audio(human, reference)):
        clips.append(ChosenClip("human", "", item, human))
    return clips


def _is_usable(clips: Sequence[ChosenClip], kind: KindName) -> bool:
    """Return whether an item has the clips that this kind of test needs."""
    if kind == "similarity":
        return any(clip.role == "reference" for clip in clips)
    return kind == "mos" or len(clips) > 1


def _is_the_recording(score: ItemScore) -> bool:
    """Return whether the scored clip is the item's human recording itself."""
    return _is_same_audio(score.item.file("audio"), score.item.file("gt_audio"))


def _is_same_audio(one: AudioFile, other: AudioFile) -> bool:
    return bool(one.path) and (one.digest or one.path) == (other.digest or other.path)


def _stratified_sample(items: Sequence[ItemInfo], size: int, random: Random) -> list[ItemInfo]:
    """Draw items at random, so that each language, subset and voice keeps its share."""
    shuffled = random.sample(items, len(items))
    if len(items) <= size:
        return shuffled
    shuffled.sort(key=lambda item: (item.lang, item.subset, item.voice))
    start = random.randrange(len(items))
    return [shuffled[(start + at * len(items)) // size] for at in range(size)]
