"""Writes some rows of a scored manifest to a new file, with their columns, values and layout."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.files import cache_dir, replacing
from voxgauge.manifests.item import TAKE
from voxgauge.manifests.list_columns import standard_language
from voxgauge.manifests.originals import Original, Originals
from voxgauge.manifests.paths import Finder, Resolver, is_file, names_audio
from voxgauge.manifests.saving import WRITERS, as_text, delimited_writer, save_list
from voxgauge.manifests.shard_rows import CopiedRow, copy_rows, shard_columns
from voxgauge.manifests.structured import shards_in
from voxgauge.records.scores import AudioFile, ItemInfo
from voxgauge.tables import stream_lines

LIST_SUFFIXES = (".txt", ".list", ".lst")
SUFFIXES = tuple(dict.fromkeys([*WRITERS, *LIST_SUFFIXES]))
_NESTING_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet")
_Cells = dict[str, object]


class ChosenRow(NamedTuple):
    original: Original
    item: ItemInfo | None  # None if the row had no clip
    reason: str = ""


def scored_file(row: Original, field: str, file: AudioFile) -> AudioFile:
    """Return where a scored file is now. Embedded audio may have moved to another cache folder."""
    audio = row.sources.get(field)
    if field in row.embedded and isinstance(audio, Path) and audio.name == Path(file.path).name:
        return file._replace(path=str(audio))
    return file


@dataclass(frozen=True)
class Rewriter:
    """Writes rows in the format that a file's name asks for, and as the source has it."""

    source: Path
    originals: Originals
    has_texts: bool

    def write(
        self, partial: Path, path: Path, rows: Sequence[ChosenRow], *, with_reasons: bool = False
    ) -> list[str]:
        """Write to `partial` the file that will be `path`, and return notes for the user."""
        if not with_reasons and self._is_list(path):
            return self._write_list(partial, path, rows)
        suffix = path.suffix.lower()
        is_copy = suffix == ".parquet" and self.originals.is_from_manifest
        shards = shards_in(self.source) if is_copy else []
        keep_embedded = bool(shards) and not any(map(_has_replaced_embedded_audio, rows))
        table = list(_cells(path, rows, keep_embedded=keep_embedded))
        if "lang" in self.originals.listed:  # Only a list may spell Japanese as JP.
            for cells in table:
                cells["lang"] = standard_language(as_text(cells.get("lang")))
        example = self.originals.scored[0].cells
        names = list(dict.fromkeys(name for cells in table or [example] for name in cells))
        if with_reasons:
            names.append(column := _unused_name("reason", names))
            for cells, row in zip(table, rows, strict=True):
                cells[column] = row.reason
        if shards:
            self._copy_from_shards(partial, shards, names, rows, table)
        elif delimiter := self._delimiter(path):
            delimited_writer(delimiter)(partial, names, table)
        elif suffix == ".json" and _is_json_lines(self.source):  # as NeMo's are
            WRITERS[".jsonl"](partial, names, table)
        else:
            WRITERS[suffix](partial, names, table)
        return []

    def _is_like_source(self, path: Path) -> bool:
        """Return whether the name asks for the source's own format, whichever that is."""
        if path.suffix.lower() != self.source.suffix.lower() or not self.originals.delimiter:
            return False
        if self.originals.listed:
            return _is_metadata(path) == _is_metadata(self.source)
        return _is_metadata(self.source) or not _is_metadata(path)

    def _is_list(self, path: Path) -> bool:
        if self._is_like_source(path):
            return bool(self.originals.listed)
        return path.suffix.lower() in LIST_SUFFIXES or (self.has_texts and _is_metadata(path))

    def _delimiter(self, path: Path) -> str:
        """Return the delimiter of a table, unless it is the one that the name's ending implies."""
        if self._is_like_source(path):
            return self.originals.delimiter
        return "|" if path.suffix.lower() in LIST_SUFFIXES else ""

    def _copy_from_shards(
        self,
        partial: Path,
        shards: Sequence[Path],
        names: Sequence[str],
        rows: Sequence[ChosenRow],
        table: Sequence[_Cells],
    ) -> None:
        own = set(shard_columns(shards))
        # The reader makes a column of the shards' split. With only one split, it says nothing.
        read = [row.cells for row in (*self.originals.scored, *self.originals.missing)]
        idle = {n for n in read[0] if n not in own and len({cells.get(n) for cells in read}) == 1}
        added = [name for name in names if name not in own and name not in idle]
        copied = []
        for (original, _, _), cells in zip(rows, table, strict=True):
            changes = {
                name: value
                for name, value in cells.items()
                if name not in own or value is not original.cells.get(name)
            }
            copied.append(CopiedRow(original.position, changes))
        copy_rows(partial, shards, copied, added)

    def _write_list(self, partial: Path, path: Path, rows: Sequence[ChosenRow]) -> list[str]:
        table = list(zip((row.original for row in rows), _cells(path, rows), strict=True))
        clips = [path.parent / as_text(cells.get(row.column("audio"))) for row, cells in table]
        folders = {clip.parent for clip in clips if names_audio(clip.name)}
        keeps_lines = _is_metadata(self.source) or not _is_metadata(path)
        listed = self.originals.listed if keeps_lines else ()
        lines, names_only, notes = [], False, []
        for (row, cells), clip in zip(table, clips, strict=True):
            fields = ("text", "text_normalized", "audio")
            text, spoken, audio = (as_text(cells.get(row.column(field))) for field in fields)
            if not text:
                lines.append([audio])
            elif listed:
                names_only = "audio" not in listed
                lines.append([as_text(cells[name]) for name in listed if name in cells])
            else:  # trainers look for wavs/NAME.wav
                names_only = len(folders) < 2
                name = clip.stem if names_audio(audio) else row.id
                lines.append([name if names_only else audio, text, spoken or text])
                notes = [
                    f"{path.name} is in LJSpeech's format, which has no room for more columns."
                ]
        save_list(partial, lines, self._delimiter(path) or "|")
        away = folders - {path.parent / name for name in ("", "wav", "wavs")}
        if names_only and away:
            home = os.path.commonpath(list(away))
            notes.append(f"Its clips are in {home}: give that as --wav-dir to score it.")
        return notes


def _is_metadata(path: Path) -> bool:
    return path.suffix.lower() == ".csv" and "metadata" in path.stem.lower()


def _is_json_lines(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not is_file(path):
        return False
    first, second, *_ = [*islice(filter(None, map(str.strip, stream_lines(path))), 2), "", ""]
    return first.endswith("}") and second.startswith("{")


def _unused_name(name: str, names: Sequence[str]) -> str:
    while name in names:
        name = f"filter_{name}"
    return name


def _audio_files(row: ChosenRow) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the audio of each field, and the manifest's own audio that --wav-dir replaced."""
    original, item = row.original, row.item
    files = {field: audio for field, audio in original.sources.items() if isinstance(audio, Path)}
    replaced = {}
    for field, file in item.files.items() if item else ():
        if not (scored := scored_file(original, field, file).path):
            continue
        if (own := files.get(field)) and is_file(own) and not _same(own, scored):
            replaced[field] = own
        files[field] = Path(scored)
    if item and item.turns:
        files.pop("ref_audio", None)  # its first speaker's
    return files, replaced


def _has_replaced_embedded_audio(row: ChosenRow) -> bool:
    return not row.original.embedded.isdisjoint(_audio_files(row)[1])


def _cells(
    path: Path, rows: Sequence[ChosenRow], *, keep_embedded: bool = False
) -> Iterator[_Cells]:
    """Yield each row, with paths that lead from the new file to the audio that was scored."""
    folder, suffix = path.parent, path.suffix.lower()
    is_common_voice = suffix in (".csv", ".tsv", ".xlsx")
    roots = (folder, folder / "clips") if is_common_voice else (folder,)
    finder = Finder()
    resolvers: dict[str, Resolver] = defaultdict(lambda: Resolver(roots, finder))
    for row in rows:
        original, item = row.original, row.item
        cells = dict(original.cells)
        files, replaced = _audio_files(row)
        for field, audio in replaced.items():
            cells[f"unused_{original.column(field)}"] = _spelt(audio, path)
        for field, audio in files.items():
            if keep_embedded and field in original.embedded:
                continue
            column = original.column(field)
            value = cells.get(column)
            if isinstance(value, Mapping) and suffix in _NESTING_SUFFIXES:
                if not _leads_to(resolvers[field], value.get("path"), audio):
                    cells[column] = {**value, "path": _spelt(audio, path)}
            elif not _leads_to(resolvers[field], value, audio):
                cells[column] = _spelt(audio, path)
        if item and item.take and TAKE not in cells:
            cells[TAKE] = item.take
        yield cells


def _leads_to(resolver: Resolver, written: object, audio: Path) -> bool:
    try:
        return isinstance(written, str) and _same(resolver.resolve(written), audio)
    except InputError:  # It starts from another folder than the rows before it.
        return False


def _same(first: Path, second: str | Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _spelt(audio: Path, manifest: Path) -> str:
    """Audio that a manifest embedded is copied out of the cache, which may be emptied."""
    if audio.parent == cache_dir().absolute() / "audio" and is_file(audio):
        copy = manifest.with_name(f"{manifest.stem}_audio") / audio.name
        with replacing(copy) as partial:
            shutil.copyfile(audio, partial)
        audio = copy
    folder = manifest.parent
    return audio.relative_to(folder).as_posix() if audio.is_relative_to(folder) else str(audio)
