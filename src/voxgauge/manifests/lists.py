"""Reads lists without a header, such as those of LJSpeech, VITS and GPT-SoVITS."""

import re
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.columns import ColumnChoices, fields_in_header
from voxgauge.manifests.list_columns import ListLines, name_columns
from voxgauge.manifests.paths import FileFinder, names_audio, parts_of
from voxgauge.manifests.table import ManifestRow, ManifestTable
from voxgauge.tables import CsvRecord, read_records

SAMPLE_LINES = 1000
_NUMBERED_ID = re.compile(r"(?=.*\d)[\w./-]{1,200}")


def split_list(path: Path, lines: list[str]) -> ListLines:
    """Return the cells of each line, or {} if the lines are not a list without a header."""
    return split_with_delimiter(path, lines)[0]


def split_with_delimiter(path: Path, lines: list[str]) -> tuple[ListLines, str]:
    """Return what `split_list` does, and the delimiter that the list uses."""
    sample = [line for line in lines[:SAMPLE_LINES] if line.strip()]
    for delimiter in "|\t;,":
        if 2 * sum(delimiter in line for line in sample) > len(sample):
            fields = _split(path, lines, delimiter)
            if fields and _is_a_list(list(fields.values()), delimiter):
                return fields, delimiter
    return {}, ""


def _split(path: Path, lines: list[str], delimiter: str) -> ListLines:
    """Return the cells of each line. Blank lines and a title at the top are left out."""
    cells_by_origin: ListLines = {}
    for number, record in _records(path, lines, delimiter):
        cells = [str(cell).strip() for cell in record]
        while len(cells) > 2 and not cells[-1]:
            cells.pop()
        is_title = not cells_by_origin and _looks_like_title(cells)
        if any(cells) and not is_title:
            cells_by_origin[f"{path.name}, row {number}"] = cells
    return cells_by_origin


def _records(path: Path, lines: list[str], delimiter: str) -> list[CsvRecord]:
    """Split the lines, as quoted CSV if a spreadsheet saved them and otherwise at each delimiter.

    These lists normally have no quoting, so a quote mark at the start of a text belongs to it.
    """
    try:
        records = list(read_records(path.name, lines, delimiter))
    except InputError:
        records = []
    is_csv = delimiter in ",;" or lines[0].startswith('"')
    if records and (is_csv or any(_needed_quotes(record, delimiter) for record in records)):
        return records
    return [CsvRecord(number, line.split(delimiter)) for number, line in enumerate(lines, 1)]


def _looks_like_title(cells: list[str]) -> bool:
    if any(cells[1:]):
        return False
    return len(cells) <= 1 or " " in cells[0] or cells[0] == "sep="


def _needed_quotes(record: CsvRecord, delimiter: str) -> bool:
    """Return whether a cell holds a character that makes a spreadsheet put it in quotes."""
    return any(mark in str(cell) for cell in record.cells for mark in (delimiter, '"', "\n"))


def _is_a_list(lines: list[list[str]], delimiter: str) -> bool:
    """Return whether these cells are those of a list, and not of a table or of plain sentences."""
    first = lines[0]
    could_be_header = not re.search(r"\d", first[0]) and not re.search(r"[.!?]", "".join(first))
    if could_be_header and fields_in_header(first):
        return False  # This is a table whose header lacks a text column.
    if delimiter in "|\t":
        return True
    # Commas and semicolons also occur in sentences, so each line must start with a clip's name.
    if not all(names_audio(cells[0]) or _NUMBERED_ID.fullmatch(cells[0]) for cells in lines):
        return False
    widths = {len(cells) for cells in lines}
    return widths == {2} or (widths == {3} and any(cells[1] == cells[2] for cells in lines))


def read_list(
    path: Path, lines: ListLines, delimiter: str, choices: ColumnChoices
) -> ManifestTable:
    """Return the rows of a list, with a name for each of its columns."""
    names = name_columns(path, lines, choices)
    rows = [
        ManifestRow(origin, dict(zip(names, cells, strict=False)))
        for origin, cells in lines.items()
    ]
    folder = path.parent
    if "id" in names and "audio" not in names:
        rows = _with_clips(rows, folder)
    roots: tuple[Path, ...] = (folder, folder / "wavs", folder / "wav", folder.parent)
    if "lang" in names:
        # GPT-SoVITS writes output/asr_opt/NAME.list, with paths from the folder above `output`.
        roots += (folder.parent.parent, Path.cwd())
    return ManifestTable(rows, roots, path, list_columns=names, delimiter=delimiter)


def _with_clips(rows: list[ManifestRow], folder: Path) -> list[ManifestRow]:
    """Return the rows with an `audio` column, if one of the usual folders holds any of the ids."""
    finder = FileFinder()
    ids = [str(row.cells.get("id", "")) for row in rows]
    for home in (folder / "wavs", folder / "wav", folder):
        clips = [finder.find(home, parts_of(item_id), any_extension=True) for item_id in ids]
        if any(clips):
            return [
                ManifestRow(row.origin, {**row.cells, "audio": clip or home / f"{item_id}.wav"})
                for row, item_id, clip in zip(rows, ids, clips, strict=True)
            ]
    return rows
