"""Rows to a file that reads back as a manifest, in the format that its name asks for."""

import base64
import datetime
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.paths import RAW_BYTE

Rows = Sequence[Mapping[str, object]]
_XLSX_CELL_CHARACTERS = 32_767
_XLSX_LARGEST_INTEGER = 10**15  # A spreadsheet keeps 15 digits.


def save_list(path: Path, lines: Iterable[Sequence[str]], delimiter: str) -> None:
    """Write a list without a header. With pipes or tabs it has no quoting, as in LJSpeech."""

    def joined(cells: Sequence[str]) -> str:
        if delimiter in ",;":
            return delimiter.join(_cell(cell, delimiter) for cell in cells)
        if any(delimiter in cell for cell in cells):
            raise InputError(
                f"{cells[0]}: a list without a header cannot hold its separator, {delimiter!r}, "
                "in a text. Write a .jsonl."
            )
        return re.sub(r"[\r\n]+", " ", delimiter.join(cells))

    _write(path, map(joined, lines))


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(line + "\n" for line in lines)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def as_text(value: object) -> str:
    if value is None:
        return ""
    text = _json(value) if isinstance(value, list | dict) else _plain(value)
    if RAW_BYTE.search(text):
        raise InputError(f"The path {text!a} is not UTF-8. Rename it, or write a .jsonl.")
    return text


def _cell(value: object, delimiter: str) -> str:
    text = as_text(value)
    # Trainers split lines at pipes and tabs without unquoting, so there an inner quote mark stays.
    has_quote = '"' in text if delimiter in ",;" else text.startswith('"')
    if has_quote or delimiter in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def delimited_writer(delimiter: str) -> Callable[[Path, Sequence[str], Rows], None]:
    def save(path: Path, names: Sequence[str], rows: Rows) -> None:
        table = [names, *([row.get(name) for name in names] for row in rows)]
        _write(path, (delimiter.join(_cell(cell, delimiter) for cell in cells) for cells in table))

    return save


def _json_lines(path: Path, names: Sequence[str], rows: Rows) -> None:
    _write(path, map(_json, rows))


def _json_array(path: Path, names: Sequence[str], rows: Rows) -> None:
    _write(path, ["[", ",\n".join(map(_json, rows)), "]"])


def _xlsx(path: Path, names: Sequence[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    table = [names, *([row.get(name) for name in names] for row in rows)]
    for text in (as_text(value) for cells in table for value in cells):
        if len(text) > _XLSX_CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
            raise InputError(f"A spreadsheet's cell cannot hold {text[:60]!r}. Write a .jsonl.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if value is None or _fits_a_spreadsheet(value):
            return value
        text = WriteOnlyCell(sheet, as_text(value))
        text.data_type = "s"  # never a formula
        return text

    for cells in table:
        sheet.append([cell(value) for value in cells])
    book.save(path)


def _fits_a_spreadsheet(value: object) -> bool:
    """Return whether a cell can hold this number or time as one, without changing it."""
    if isinstance(value, int):
        return abs(value) < _XLSX_LARGEST_INTEGER
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None
    return isinstance(value, float)


def _parquet(path: Path, names: Sequence[str], rows: Rows) -> None:
    import pyarrow
    import pyarrow.parquet

    def column(name: str) -> object:
        values = [row.get(name) for row in rows]
        if not any(isinstance(value, str) and value for value in values) and any(values):
            values = [None if value == "" else value for value in values]  # a sheet's empty cells
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError, UnicodeError):  # JSON allows any mixture
            return pyarrow.array([as_text(value) for value in values])

    with path.open("wb") as file:
        pyarrow.parquet.write_table(pyarrow.table({name: column(name) for name in names}), file)


WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".csv": delimited_writer(","),
    ".tsv": delimited_writer("\t"),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json_array,
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}
