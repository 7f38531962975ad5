"""Writes some rows of a scored manifest to a new file, with their columns, values and layout."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.files import cache_dir, replacing
from voxgauge.manifests.item import TAKE
from voxgauge.manifests.list_columns import standard_language
from voxgauge.manifests.originals import Original, Originals
from voxgauge.manifests.paths import FileFinder, PathResolver, is_file, names_audio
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
    """Holds a row to write, with its scored item and the reason why it was rejected, if any."""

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
class ManifestRewriter:
    """Writes rows of `source` to a new manifest, in the format that the new name asks for.

    If the new file has the source's extension, it also gets the source's delimiter and layout.
    """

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
        table = list(_rewritten_rows(path, rows, keep_embedded=keep_embedded))
        if "lang" in self.originals.list_columns:  # Only a list may spell Japanese as JP.
            for cells in table:
                cells["lang"] = standard_language(as_text(cells.get("lang")))
        example = self.originals.scored[0].cells
        names = list(dict.fromkeys(name for cells in table or [example] for name in cells))
        if with_reasons:
            column = _unused_name("reason", names)
            names.append(column)
            for cells, row in zip(table, rows, strict=True):
                cells[column] = row.reason
        if shards:
            self._copy_from_shards(partial, shards, names, rows, table)
        elif delimiter := self._delimiter(path):
            delimited_writer(delimiter)(partial, names, table)
        elif suffix == ".json" and _is_json_lines(self.source):  # NeMo names its files so.
            WRITERS[".jsonl"](partial, names, table)
        else:
            WRITERS[suffix](partial, names, table)
        return []

    def _is_like_source(self, path: Path) -> bool:
        """Return whether the name asks for the source's own format, whichever that is."""
        if path.suffix.lower() != self.source.suffix.lower() or not self.originals.delimiter:
            return False
        if self.originals.list_columns:
            return _is_metadata(path) == _is_metadata(self.source)
        return _is_metadata(self.source) or not _is_metadata(path)

    def _is_list(self, path: Path) -> bool:
        """Return whether the new file is to be a list without a header."""
        if self._is_like_source(path):
            return bool(self.originals.list_columns)
        return path.suffix.lower() in LIST_SUFFIXES or (self.has_texts and _is_metadata(path))

    def _delimiter(self, path: Path) -> str:
        """Return the delimiter for the new file, or "" if its extension decides the format."""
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
        """Write a parquet file by copying the rows from the source's, with any changed cells."""
        own = set(shard_columns(shards))
        all_rows = [row.cells for row in (*self.originals.scored, *self.originals.missing)]

        def is_only_split(name: str) -> bool:
            """The reader adds a column for the shards' split, which is useless if there is one."""
            return name in all_rows[0] and len({cells.get(name) for cells in all_rows}) == 1

        added = [name for name in names if name not in own and not is_only_split(name)]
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
        """Write a list without a header, and return notes for the user.

        A source that is such a list keeps its columns. Any other is written in LJSpeech's format.
        """
        table = list(zip((row.original for row in rows), _rewritten_rows(path, rows), strict=True))
        clips = [path.parent / as_text(cells.get(row.column("audio"))) for row, cells in table]
        folders = {clip.parent for clip in clips if names_audio(clip.name)}
        keeps_lines = _is_metadata(self.source) or not _is_metadata(path)
        list_columns = self.originals.list_columns if keeps_lines else ()
        lines, names_only, notes = [], False, []
        for (row, cells), clip in zip(table, clips, strict=True):
            fields = ("text", "text_normalized", "audio")
            text, spoken, audio = (as_text(cells.get(row.column(field))) for field in fields)
            if not text:
                lines.append([audio])
            elif list_columns:
                names_only = "audio" not in list_columns
                lines.append([as_text(cells[name]) for name in list_columns if name in cells])
            else:  # Trainers expect a name here, and look for the clip at wavs/NAME.wav.
                names_only = len(folders) < 2
                name = clip.stem if names_audio(audio) else row.id
                lines.append([name if names_only else audio, text, spoken or text])
                notes = [
                    f"{path.name} is in LJSpeech's format, which has no room for more columns."
                ]
        save_list(partial, lines, self._delimiter(path) or "|")
        other_folders = folders - {path.parent / name for name in ("", "wav", "wavs")}
        if names_only and other_folders:
            home = os.path.commonpath(list(other_folders))
            notes.append(f"To score {path.name}, give the folder of its clips: --wav-dir {home}")
        return notes


Rewriter = ManifestRewriter


def _is_metadata(path: Path) -> bool:
    """Return whether the file is named like LJSpeech's metadata.csv, which has no header."""
    return path.suffix.lower() == ".csv" and "metadata" in path.stem.lower()


def _is_json_lines(path: Path) -> bool:
    """Return whether a file named .json really holds one object on each line."""
    if path.suffix.lower() != ".json" or not is_file(path):
        return False
    lines = (line.strip() for line in stream_lines(path) if line.strip())
    first, second = next(lines, ""), next(lines, "")
    return first.endswith("}") and second.startswith("{")


def _unused_name(name: str, names: Sequence[str]) -> str:
    """Return the name, with "filter_" before it as often as it takes to differ from `names`."""
    while name in names:
        name = f"filter_{name}"
    return name


def _audio_files(row: ChosenRow) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the audio of each field, and the manifest's own audio that --wav-dir replaced."""
    original, item = row.original, row.item
    files = {field: audio for field, audio in original.sources.items() if isinstance(audio, Path)}
    if item is None:
        return files, {}
    replaced = {}
    for field, file in item.files.items():
        scored = scored_file(original, field, file).path
        if not scored:
            continue
        in_manifest = files.get(field)
        if in_manifest and is_file(in_manifest) and not _is_same_file(in_manifest, scored):
            replaced[field] = in_manifest
        files[field] = Path(scored)
    if item.turns:  # A dialogue's `ref_audio` only repeats the prompt of its first speaker.
        files.pop("ref_audio", None)
    return files, replaced


def _has_replaced_embedded_audio(row: ChosenRow) -> bool:
    return not row.original.embedded.isdisjoint(_audio_files(row)[1])


def _rewritten_rows(
    path: Path, rows: Sequence[ChosenRow], *, keep_embedded: bool = False
) -> Iterator[_Cells]:
    """Yield each row, with paths that lead from the new file to the audio that was scored."""
    folder, suffix = path.parent, path.suffix.lower()
    # The readers of these formats also look in `clips`, where Common Voice keeps its audio.
    roots = (folder, folder / "clips") if suffix in (".csv", ".tsv", ".xlsx") else (folder,)
    finder = FileFinder()
    resolvers: dict[str, PathResolver] = defaultdict(lambda: PathResolver(roots, finder))
    for row in rows:
        original, item = row.original, row.item
        cells = dict(original.cells)
        files, replaced = _audio_files(row)
        for field, audio in replaced.items():
            cells[f"unused_{original.column(field)}"] = _path_to_write(audio, path)
        for field, audio in files.items():
            if keep_embedded and field in original.embedded:
                continue
            column = original.column(field)
            value = cells.get(column)
            if isinstance(value, Mapping) and suffix in _NESTING_SUFFIXES:
                if not _resolves_to(resolvers[field], value.get("path"), audio):
                    cells[column] = {**value, "path": _path_to_write(audio, path)}
            elif not _resolves_to(resolvers[field], value, audio):
                cells[column] = _path_to_write(audio, path)
        if item and item.take and TAKE not in cells:
            cells[TAKE] = item.take
        yield cells


def _resolves_to(resolver: PathResolver, written: object, audio: Path) -> bool:
    """Return whether a cell, read from the new file, would still lead to this audio."""
    try:
        return isinstance(written, str) and _is_same_file(resolver.resolve(written), audio)
    except InputError:  # It starts from another folder than the rows before it.
        return False


def _is_same_file(first: Path, second: str | Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def _path_to_write(audio: Path, manifest: Path) -> str:
    """Return the audio's path for the new manifest, relative if it is under the same folder.

    Audio that the source embedded is first copied out of the cache, which may be emptied.
    """
    if audio.parent == cache_dir().absolute() / "audio" and is_file(audio):
        copy = manifest.with_name(f"{manifest.stem}_audio") / audio.name
        with replacing(copy) as partial:
            shutil.copyfile(audio, partial)
        audio = copy
    folder = manifest.parent
    return audio.relative_to(folder).as_posix() if audio.is_relative_to(folder) else str(audio)
