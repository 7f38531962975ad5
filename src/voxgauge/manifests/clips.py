"""Finds the clip of each item, under --wav-dir or at the path in the item's row."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.audio.types import AudioSource
from voxgauge.errors import InputError
from voxgauge.manifests.item import TAKE, Benchmark, Item
from voxgauge.manifests.parts import check_whole
from voxgauge.manifests.paths import FileFinder, absolute, is_file, names_audio, parts_of, stem_of
from voxgauge.manifests.synth_log import (
    ClipKey,
    LogFinder,
    as_failed,
    clip_keys,
    read_log,
    take_folders,
)
from voxgauge.manifests.table import some

_Place = tuple[str, ...]  # the parts of a path under the folder of clips
_TAKE_LAYOUTS = (
    *("{take}/{id}", "{id}/{take}", "{id}_{take}"),
    *("take{take}/{id}", "take_{take}/{id}", "{id}_take{take}"),
)
_MAX_DEPTH = 4  # At most this many parts of a row's path are looked for under --wav-dir.
_TRANSCRIPTS_SET_ASIDE = (
    "The manifest's transcripts are not used, because they may be of other clips than these. "
    "If they are of these clips, pass --column transcript_LABEL=COLUMN."
)


def find_clips(
    benchmark: Benchmark, wav_dir: Path | None, *, allow_missing: bool = False
) -> tuple[Benchmark, tuple[Item, ...]]:
    """Return the benchmark with each item's clip in `audio`, and the items that have no clip.

    Raise an InputError if any clip is missing or, with `allow_missing`, if all are. An item on
    which `synth` saw the engine fail is not missing: it gets empty audio.
    """
    searches = _searches_by_take(benchmark, wav_dir)
    present: list[Item] = []
    missing: list[Item] = []
    notes = list(benchmark.notes)
    first_users: dict[Path, Item] = {}
    explanation = ""
    for search, key, row, item in _clips_to_find(benchmark, searches):
        if cause := search.failure_of(row, key):
            present.append(as_failed(item, cause))
            continue
        clip = search.find(row, key)
        if clip is None:
            if item.transcripts and item.audio is None and wav_dir is None:
                present.append(item)  # Its supplied transcripts are scored without a clip.
            else:
                missing.append(item)
                explanation = explanation or search.explain(row)
            continue
        if isinstance(clip, Path):
            _check_not_shared(clip, item, first_users.setdefault(clip, item))
        if _is_same_audio(clip, item.audio):
            check_whole(item, clip)
        elif item.transcripts and not benchmark.transcripts_named:
            notes.append(_TRANSCRIPTS_SET_ASIDE)
            item = replace(item, transcripts={})
        present.append(item if clip is item.audio else replace(item, audio=clip))
    if missing and not (allow_missing and present):
        advice = " Pass --allow-missing to score the rest." if present else ""
        names = some([item.clip_name for item in missing], 20)
        raise InputError(
            f"{len(missing):,} of {len(present) + len(missing):,} clips are missing: "
            f"{names}. {explanation}{advice}"
        )
    benchmark = replace(
        benchmark,
        items=tuple(present),
        notes=tuple(dict.fromkeys(notes)),
        n_total=benchmark.n_total * len(searches),
    )
    return benchmark, tuple(missing)


def _searches_by_take(benchmark: Benchmark, wav_dir: Path | None) -> dict[str, "_ClipSearch"]:
    """Return a search for each take that `synth --takes` wrote, or else one under the key ""."""
    has_own_takes = any(item.take for item in benchmark.items)
    folders = take_folders(absolute(wav_dir)) if wav_dir and not has_own_takes else {}
    if not folders:
        return {"": _ClipSearch(benchmark, wav_dir)}
    return {str(take): _ClipSearch(benchmark, folder) for take, folder in folders.items()}


def _clips_to_find(
    benchmark: Benchmark, searches: dict[str, "_ClipSearch"]
) -> Iterator[tuple["_ClipSearch", ClipKey, Item, Item]]:
    """Yield for each clip its search, its key in `synth`'s log, its row, and its item.

    The item is the manifest's row with the label of the search's take added.
    """
    for take, search in searches.items():
        for key, row in zip(clip_keys(benchmark), benchmark.items, strict=True):
            item = replace(row, extra={**row.extra, TAKE: take}) if take else row
            yield search, key, row, item


def _check_not_shared(clip: Path, item: Item, first_user: Item) -> None:
    """Raise an InputError if two items would get one clip, unless both of their rows name it."""
    if item is first_user:
        return
    rows_name_one_file = isinstance(item.audio, Path) and item.audio == first_user.audio
    if rows_name_one_file and (_is_same_audio(clip, item.audio) or item.text == first_user.text):
        return
    raise InputError(
        f"{item.origin}: {clip} would be the clip of both {first_user.clip_name!r} and "
        f"{item.clip_name!r}. Give each item a file of its own."
    )


def _is_same_audio(clip: AudioSource, in_row: AudioSource | None) -> bool:
    """Return whether the clip that was found is the audio that its row names or holds."""
    if clip is in_row:
        return True
    if isinstance(clip, Path) and isinstance(in_row, Path):
        return is_file(in_row) and clip.samefile(in_row)
    return False


class _ClipSearch:
    """Looks for clips. With a `wav_dir` it looks only there, and otherwise where each row says."""

    def __init__(self, benchmark: Benchmark, wav_dir: Path | None) -> None:
        if wav_dir:
            self._folder = absolute(wav_dir)
        else:
            path = benchmark.path or Path.cwd()
            self._folder = path if path.is_dir() else path.parent
        if not os.path.isdir(self._folder):  # noqa: PTH112 (Path raises on a name that is too long)
            raise InputError(
                f"The folder of clips, {self._folder}, is not a folder that exists. "
                "Check the path that --wav-dir gives."
            )
        self._has_wav_dir = bool(wav_dir)
        self._files = FileFinder()
        self._logs = LogFinder()
        self._log = read_log(self._folder) if wav_dir else None
        self._id_counts = Counter(item.id for item in benchmark.items)

        # This counts how many of the rows' paths end in each way, such as "anna/1" or "1".
        self._tail_counts: Counter[_Place] = Counter()
        if wav_dir:
            paths = {item.audio for item in benchmark.items if isinstance(item.audio, Path)}
            self._tail_counts.update(_stem(tail) for path in paths for tail in _tails(path))

        self._layouts = benchmark.layouts
        self._take_layouts: tuple[str, ...] = _TAKE_LAYOUTS if self._layouts else ()
        if wav_dir and self._layouts:
            self._choose_take_layout([item for item in benchmark.items if item.take])

    def _choose_take_layout(self, takes: Sequence[Item]) -> None:
        """Keep only the layout of takes that finds the most clips.

        Raise an InputError if another layout finds as many but different clips. This happens when
        ids are numbers: 1/2.wav may be take 1 of item 2, or take 2 of item 1.
        """
        clips = {layout: self._clips_in(layout, takes) for layout in _TAKE_LAYOUTS}
        most = max(map(len, clips.values()))
        if not most:
            return
        best, *others = (layout for layout in clips if len(clips[layout]) == most)
        for other in others:
            in_both = clips[best].keys() & clips[other].keys()
            if any(clips[best][index] != clips[other][index] for index in in_both):
                raise InputError(
                    f"The clips in {self._folder} could be named {best} or {other}. "
                    "Give the path of each take in an `output_wav` column."
                )
        self._take_layouts = (best,)

    def _clips_in(self, layout: str, takes: Sequence[Item]) -> dict[int, Path]:
        """Return the clips that a layout finds, by the index in `takes`.

        A take whose `output_wav` exists needs no layout, so it is left out.
        """
        clips = {}
        for index, item in enumerate(takes):
            if item.output_wav and self._file_at(item.output_wav):
                continue
            place = tuple(parts_of(layout.format(id=item.id, take=item.take)))
            if clip := self._files.find(self._folder, _stem(place), any_extension=True):
                clips[index] = clip
        return clips

    def _file_at(self, relative_path: str) -> Path | None:
        return self._files.find(self._folder, parts_of(relative_path))

    def _logged_file(self, item: Item, key: ClipKey) -> str:
        """Return the name of the file that `synth` chose for the item, or "" if there is none."""
        if self._log is None:
            return ""
        entry = self._log.newest.get(key)
        if entry is None and self._id_counts[item.id] == 1:
            # Scoring gives a take to each repeated row of a list, which `synth` logged without one.
            entry = self._log.newest.get((key[0], ""))
        return entry.file if entry else ""

    def failure_of(self, item: Item, key: ClipKey) -> str:
        """Return why the engine made no clip for the item, or "" if it did not fail."""
        if self._has_wav_dir:
            file = self._logged_file(item, key)
            return self._logs.failure_of(self._folder / file) if file else ""
        if isinstance(item.audio, Path):
            return self._logs.failure_of(item.audio)
        if item.audio is None and item.output_wav:
            return self._logs.failure_of(absolute(self._folder / item.output_wav))
        return ""

    def find(self, item: Item, key: ClipKey) -> AudioSource | None:
        """Return the item's clip, or None if it is missing."""
        return self._find_in_wav_dir(item, key) if self._has_wav_dir else self._find_by_row(item)

    def _find_by_row(self, item: Item) -> AudioSource | None:
        if item.audio is None and item.output_wav:
            path = absolute(self._folder / item.output_wav)
            return path if is_file(path) else self._file_at(item.output_wav)
        if isinstance(item.audio, Path) and not is_file(item.audio):
            return None
        return item.audio

    def _find_in_wav_dir(self, item: Item, key: ClipKey) -> Path | None:
        logged = self._logged_file(item, key)
        if logged and (clip := self._file_at(logged)):
            return clip
        for place in self._places(item):
            if names_audio(place[-1]) and (clip := self._files.find(self._folder, place)):
                return clip
            if clip := self._files.find(self._folder, _stem(place), any_extension=True):
                return clip
        return None

    def _places(self, item: Item) -> Iterator[_Place]:
        """Yield the paths under the folder at which the item's clip may be, best first."""
        row_path = item.audio if isinstance(item.audio, Path) else None
        row_tails = _tails(row_path) if row_path else []
        row_stems = [_stem(tail) for tail in row_tails]
        for name in self._names(item):
            place = tuple(parts_of(name))
            # With ids 1, 2 and clips 0.wav, 1.wav, the id 1 would find the other item's clip.
            is_of_other_row = _stem(place) in self._tail_counts and _stem(place) not in row_stems
            if place and ".." not in place and not is_of_other_row:
                yield place
        yield from (tail for tail in row_tails if self._tail_counts[_stem(tail)] == 1)
        if row_path and row_path.is_relative_to(self._folder) and row_path != self._folder:
            yield row_path.relative_to(self._folder).parts

    def _names(self, item: Item) -> list[str]:
        """Return the names that the item's `output_wav` and the layouts give to its clip."""
        shares_id = self._id_counts[item.id] > 1
        if not item.take:
            layouts = self._layouts
        elif shares_id:  # The id alone would find the same clip for every take.
            layouts = self._take_layouts
        else:
            layouts = (*self._layouts, *self._take_layouts)
        values = {
            "id": item.id,
            "flat_id": item.id.replace("\\", "_").replace("/", "_"),
            "name": item.id.rpartition("/")[2],
            "subset": item.subset,
            "voice_id": item.voice_id,
            "take": item.take,
        }
        names = [item.output_wav, *(layout.format(**values) for layout in layouts)]
        if item.output_wav and shares_id:  # The rows of a list were copied for each take.
            names.insert(0, f"{item.take}/{item.output_wav}")
        return names

    def explain(self, item: Item) -> str:
        """Return sentences that say where a missing clip was looked for, and what to do."""
        if not self._has_wav_dir:
            if isinstance(item.audio, Path):
                return (
                    f"Looked for {item.audio} ({item.origin}). "
                    "Correct the path, or name the folder of clips with --wav-dir."
                )
            looked = f"Looked for {self._folder / item.output_wav}. " if item.output_wav else ""
            return f"{looked}Name the folder of clips with --wav-dir, or fill in an `audio` column."
        if self._log and self._log.entries:
            return f"`voxgauge synth` has not made them in {self._folder}. Run it again to do so."
        places = dict.fromkeys("/".join(_stem(place)) + ".wav" for place in self._places(item))
        if not places:
            return "The manifest does not name the clips, so add an `id` column of file names."
        entries = sorted(entry.name for entry in self._folder.iterdir())
        return (
            f"For {item.id!r}, looked in {self._folder} for {some(list(places))}, "
            "and for the same names with other audio extensions. "
            f"The folder holds {some(entries, 3) or 'nothing'}. Check the folder and the names."
        )


def _tails(clip: Path) -> list[_Place]:
    """Return the ends of a path, longest first: a/b.wav gives ("a", "b.wav") and ("b.wav",)."""
    parts = clip.parts[1:] if clip.anchor else clip.parts
    return [parts[-depth:] for depth in range(min(len(parts), _MAX_DEPTH), 0, -1)]


def _stem(place: _Place) -> _Place:
    """Return the path without its audio extension."""
    return (*place[:-1], stem_of(place[-1])) if place else ()
