"""Lists without a header: splitting any, and reading LJSpeech's and its descendants'."""

import re
from functools import partial
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.columns import Named, fields_named
from voxgauge.manifests.list_columns import Lines, name_columns
from voxgauge.manifests.paths import Finder, names_audio, parts_of
from voxgauge.manifests.table import Row, Table
from voxgauge.tables import Record, read_records

SAMPLE_LINES = 1000
_NUMBERED_ID = re.compile(r"(?=.*\d)[\w./-]{1,200}")


def split_list(path: Path, lines: list[str]) -> Lines:
    """Return the cells of each line, or nothing if the lines are not such a list."""
    return split_with_delimiter(path, lines)[0]


def split_with_delimiter(path: Path, lines: list[str]) -> tuple[Lines, str]:
    """Return what `split_list` does, and the delimiter that the list uses."""
    sample = [line for line in lines[:SAMPLE_LINES] if line.strip()]
    for delimiter in "|\t;,":
        if 2 * sum(delimiter in line for line in sample) > len(sample):
            fields = _split(path, lines, delimiter)
            if fields and _is_a_list(list(fields.values()), delimiter):
                return fields, delimiter
    return {}, ""


def _split(path: Path, lines: list[str], delimiter: str) -> Lines:
    # These lists have no quoting unless a spreadsheet saved them, and texts do open with a quote.
    try:
        records = list(read_records(path.name, lines, delimiter))
    except InputError:
        records = []
    all_quoted = delimiter in ",;" or lines[0].startswith('"')
    if not records or not (all_quoted or any(_needed_quotes(r, delimiter) for r in records)):
        records = [Record(n, line.split(delimiter)) for n, line in enumerate(lines, 1)]
    fields: Lines = {}
    for number, record in records:
        cells = [str(cell).strip() for cell in record]
        while len(cells) > 2 and not cells[-1]:
            cells.pop()
        if any(cells) and (fields or not _is_title(cells)):
            fields[f"{path.name}, row {number}"] = cells
    return fields


def _is_title(cells: list[str]) -> bool:
    return not any(cells[1:]) and (len(cells) == 1 or " " in cells[0] or cells[0] == "sep=")


def _needed_quotes(record: Record, delimiter: str) -> bool:
    return any(mark in str(cell) for cell in record.cells for mark in (delimiter, '"', "\n"))


def _is_a_list(lines: list[list[str]], delimiter: str) -> bool:
    is_plain = not re.search(r"\d", lines[0][0]) and not re.search(r"[.!?]", "".join(lines[0]))
    if is_plain and fields_named(lines[0]):
        return False  # a header that lacks a text column
    if delimiter in "|\t":
        return True
    # Commas and semicolons also occur in sentences.
    if not all(names_audio(cells[0]) or _NUMBERED_ID.fullmatch(cells[0]) for cells in lines):
        return False
    widths = {len(cells) for cells in lines}
    return widths == {2} or (widths == {3} and any(cells[1] == cells[2] for cells in lines))


def read_list(path: Path, lines: Lines, delimiter: str, named: Named) -> Table:
    """Return the rows of a list such as LJSpeech's or GPT-SoVITS's."""
    listed = name_columns(path, lines, named)
    rows = [Row(origin, dict(zip(listed, cells, strict=False))) for origin, cells in lines.items()]
    folder = path.parent
    if "id" in listed and "audio" not in listed:
        rows = _with_clips_found(rows, folder)
    roots: tuple[Path, ...] = (folder, folder / "wavs", folder / "wav", folder.parent)
    if "lang" in listed:
        # GPT-SoVITS writes output/asr_opt/NAME.list, with paths from the folder above `output`.
        roots += (folder.parent.parent, Path.cwd())
    return Table(rows, roots, path, listed=listed, delimiter=delimiter)


def _with_clips_found(rows: list[Row], folder: Path) -> list[Row]:
    """Give the rows their clips, if one of the usual folders holds any of them."""
    find = partial(Finder().find, bare=True)
    ids = [str(row.cells.get("id", "")) for row in rows]
    for home in (folder / "wavs", folder / "wav", folder):
        clips = [find(home, parts_of(id)) for id in ids]
        if any(clips):
            return [
                Row(row.origin, {**row.cells, "audio": clip or home / f"{id}.wav"})
                for row, id, clip in zip(rows, ids, clips, strict=True)
            ]
    return rows
