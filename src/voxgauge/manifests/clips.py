"""Finding the clip that each item's synthesiser made."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.audio.types import AudioSource
from voxgauge.errors import InputError
from voxgauge.manifests.item import TAKE, Benchmark, Item
from voxgauge.manifests.parts import check_whole
from voxgauge.manifests.paths import Finder, absolute, is_file, names_audio, parts_of, stem_of
from voxgauge.manifests.synth_log import (
    ClipKey,
    LogFinder,
    as_failed,
    clip_keys,
    read_log,
    take_folders,
)
from voxgauge.manifests.table import some

_Place = tuple[str, ...]  # a path under the wav folder
_TAKE_LAYOUTS = (
    *("{take}/{id}", "{id}/{take}", "{id}_{take}"),
    *("take{take}/{id}", "take_{take}/{id}", "{id}_take{take}"),
)
_MAX_DEPTH = 4  # how much of a manifest's own path may recur under the wav folder
_TRANSCRIPTS_SET_ASIDE = (
    "Nothing says that the manifest's transcripts are of these clips, so they are not used. "
    "If they are, pass --column transcript_LABEL=COLUMN."
)


def find_clips(
    benchmark: Benchmark, wav_dir: Path | None, *, allow_missing: bool = False
) -> tuple[Benchmark, tuple[Item, ...]]:
    """Return the benchmark with each item's clip in `audio`, and the items dropped as missing.

    An item on which `synth` saw the engine fail is not missing: it gets empty audio.
    """
    searches = _searches(benchmark, wav_dir)
    found: list[Item] = []
    missing: list[Item] = []
    notes = dict.fromkeys(benchmark.notes)
    owners: dict[Path, Item] = {}
    explanation = ""
    for search, key, row, item in _clips_to_find(benchmark, searches):
        if cause := search.failure_of(row, key):
            found.append(as_failed(item, cause))
            continue
        clip = search.find(row, key)
        if clip is None:
            if item.transcripts and item.audio is None and wav_dir is None:
                found.append(item)
            else:
                missing.append(item)
                explanation = explanation or search.explain(row)
            continue
        if isinstance(clip, Path):
            _check_not_shared(clip, item, owners.setdefault(clip, item))
        if _is_own(clip, item.audio):
            check_whole(item, clip)
        elif item.transcripts and not benchmark.transcripts_named:
            notes[_TRANSCRIPTS_SET_ASIDE] = None
            item = replace(item, transcripts={})
        found.append(item if clip is item.audio else replace(item, audio=clip))
    if missing and not (allow_missing and found):
        advice = " Pass --allow-missing to score the rest." if found else ""
        listed = some([item.clip_name for item in missing], 20)
        raise InputError(
            f"{len(missing):,} of {len(found) + len(missing):,} clips are missing: "
            f"{listed}. {explanation}{advice}"
        )
    n_total = benchmark.n_total * len(searches)
    benchmark = replace(benchmark, items=tuple(found), notes=tuple(notes), n_total=n_total)
    return benchmark, tuple(missing)


def _searches(benchmark: Benchmark, wav_dir: Path | None) -> dict[str, "_Search"]:
    """Return a search for each take that `synth --takes` wrote, or else one with no take."""
    has_own_takes = any(item.take for item in benchmark.items)
    folders = take_folders(absolute(wav_dir)) if wav_dir and not has_own_takes else {}
    by_take = {str(take): _Search(benchmark, folder) for take, folder in folders.items()}
    return by_take or {"": _Search(benchmark, wav_dir)}


def _clips_to_find(
    benchmark: Benchmark, searches: dict[str, "_Search"]
) -> Iterator[tuple["_Search", ClipKey, Item, Item]]:
    """Yield the search, the key in a log, the manifest's row, and that row with its take."""
    for take, search in searches.items():
        for key, row in zip(clip_keys(benchmark), benchmark.items, strict=True):
            yield search, key, row, replace(row, extra={**row.extra, TAKE: take}) if take else row


def _check_not_shared(clip: Path, item: Item, owner: Item) -> None:
    on_purpose = isinstance(item.audio, Path) and item.audio == owner.audio
    on_purpose = on_purpose and (_is_own(clip, item.audio) or item.text == owner.text)
    if owner is not item and not on_purpose:
        raise InputError(
            f"{clip} would be the clip of both {owner.clip_name!r} and {item.clip_name!r}. "
            "Give each item a file of its own."
        )


def _is_own(clip: AudioSource, own: AudioSource | None) -> bool:
    if isinstance(clip, Path) and isinstance(own, Path) and clip is not own:
        return is_file(own) and clip.samefile(own)
    return clip is own


class _Search:
    """With a wav folder, a clip is under it or is missing. Without, it is where the row says."""

    def __init__(self, benchmark: Benchmark, wav_dir: Path | None) -> None:
        path = benchmark.path or Path.cwd()
        self._folder = absolute(wav_dir) if wav_dir else path if path.is_dir() else path.parent
        if not os.path.isdir(self._folder):  # noqa: PTH112
            raise InputError(f"The folder of clips, {self._folder}, is not a folder that exists.")
        self._find, self._layouts, self._by_row = Finder().find, benchmark.layouts, not wav_dir
        self._logs = LogFinder()
        self._log = read_log(self._folder) if wav_dir else None
        self._uses = Counter(item.id for item in benchmark.items)
        own_clips = {i.audio for i in benchmark.items if wav_dir and isinstance(i.audio, Path)}
        self._tails = Counter(_bare(tail) for clip in own_clips for tail in _tails(clip))
        self._take_layouts: tuple[str, ...] = _TAKE_LAYOUTS if self._layouts else ()
        if wav_dir and self._layouts:
            self._choose_take_layout([item for item in benchmark.items if item.take])

    def _choose_take_layout(self, takes: Sequence[Item]) -> None:
        """Keep the layout that finds the most clips. With numbers, 1/2.wav fits two layouts."""
        clips = {layout: self._clips_in(layout, takes) for layout in _TAKE_LAYOUTS}
        most = max(map(len, clips.values()))
        if not most:
            return
        best, *others = (layout for layout in clips if len(clips[layout]) == most)
        for other in others:
            if any(clips[best].get(at, clip) != clip for at, clip in clips[other].items()):
                raise InputError(
                    f"The clips in {self._folder} could be named {best} or {other}. "
                    "Give the path of each take in an `output_wav` column."
                )
        self._take_layouts = (best,)

    def _clips_in(self, layout: str, takes: Sequence[Item]) -> dict[int, Path]:
        """Return the clips that a layout finds, by position, for takes that name no path."""
        clips = {}
        for at, item in enumerate(takes):
            if item.output_wav and self._find(self._folder, parts_of(item.output_wav)):
                continue
            place = tuple(parts_of(layout.format(id=item.id, take=item.take)))
            if clip := self._find(self._folder, _bare(place), bare=True):
                clips[at] = clip
        return clips

    def _logged_file(self, item: Item, key: ClipKey) -> str:
        """Return the file that `synth` chose for the item. It is empty if there is none."""
        if self._log is None:
            return ""
        entry = self._log.newest.get(key)
        if entry is None and self._uses[item.id] == 1:  # Scoring numbers a list's repeated rows.
            entry = self._log.newest.get((key[0], ""))
        return entry.file if entry else ""

    def failure_of(self, item: Item, key: ClipKey) -> str:
        """Return why the engine made no clip for the item. It is empty if it did not fail."""
        if file := self._logged_file(item, key):
            return self._logs.failure_of(self._folder / file)
        if self._by_row and isinstance(item.audio, Path):
            return self._logs.failure_of(item.audio)
        if self._by_row and item.audio is None and item.output_wav:
            return self._logs.failure_of(absolute(self._folder / item.output_wav))
        return ""

    def find(self, item: Item, key: ClipKey) -> AudioSource | None:
        file = self._logged_file(item, key)
        if file and (clip := self._find(self._folder, parts_of(file))):
            return clip
        if self._by_row and item.audio is None and item.output_wav:
            path = absolute(self._folder / item.output_wav)
            return path if is_file(path) else self._find(self._folder, parts_of(item.output_wav))
        if self._by_row:
            return None if isinstance(item.audio, Path) and not is_file(item.audio) else item.audio
        for place in self._places(item):
            exact = names_audio(place[-1]) and self._find(self._folder, place)
            if clip := exact or self._find(self._folder, _bare(place), bare=True):
                return clip
        return None

    def _places(self, item: Item) -> Iterator[_Place]:
        own = item.audio if isinstance(item.audio, Path) else None
        own_tails = _tails(own) if own else []
        flat_id = "_".join(item.id.replace("\\", "/").split("/"))
        names = {"id": item.id, "flat_id": flat_id, "subset": item.subset}
        names["name"] = item.id.rpartition("/")[2]
        layouts = self._layouts
        if item.take and self._uses[item.id] > 1:  # an id that takes share cannot name a clip alone
            layouts = self._take_layouts
        elif item.take:
            layouts = (*layouts, *self._take_layouts)
        written = [one.format(voice_id=item.voice_id, take=item.take, **names) for one in layouts]
        if item.output_wav and self._uses[item.id] > 1:  # a list's rows, copied for each take
            written = [f"{item.take}/{item.output_wav}", item.output_wav, *written]
        else:
            written = [item.output_wav, *written]
        for name in written:
            place = tuple(parts_of(name))
            # With ids 1, 2 and clips 0.wav, 1.wav, the id 1 names the other item's clip.
            taken = _bare(place) in self._tails and _bare(place) not in map(_bare, own_tails)
            if place and ".." not in place and not taken:
                yield place
        yield from (tail for tail in own_tails if self._tails[_bare(tail)] == 1)
        if own and own.is_relative_to(self._folder) and own != self._folder:
            yield own.relative_to(self._folder).parts

    def explain(self, item: Item) -> str:
        if self._by_row and isinstance(item.audio, Path):
            return f"Looked for {item.audio} ({item.origin})."
        if self._by_row:
            looked = f"Looked for {self._folder / item.output_wav}. " if item.output_wav else ""
            return f"{looked}Name the folder of clips with --wav-dir, or fill in an `audio` column."
        if self._log and self._log.entries:
            return f"`voxgauge synth` has not made them in {self._folder}. Run it again to do so."
        places = dict.fromkeys("/".join(_bare(place)) + ".wav" for place in self._places(item))
        if not places:
            return "Nothing in the manifest names them: add an `id` column of file names."
        held = sorted(entry.name for entry in self._folder.iterdir())
        return (
            f"For {item.id!r}, looked in {self._folder} for {some(list(places))}, "
            "and for the same names with other audio extensions. "
            f"The folder holds {some(held, 3) or 'nothing'}."
        )


def _tails(clip: Path) -> list[_Place]:
    parts = clip.parts[1:] if clip.anchor else clip.parts
    return [parts[-depth:] for depth in range(min(len(parts), _MAX_DEPTH), 0, -1)]


def _bare(place: _Place) -> _Place:
    return (*place[:-1], *map(stem_of, place[-1:]))
