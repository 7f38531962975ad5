"""Writes rows to a file that can be read as a manifest. `WRITERS` has a writer per extension."""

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
            return delimiter.join(_quoted_if_needed(cell, delimiter) for cell in cells)
        if any(delimiter in cell for cell in cells):
            raise InputError(
                f"{cells[0]}: a list without a header cannot hold its separator, {delimiter!r}, "
                "in a text. Write a .jsonl file instead."
            )
        return re.sub(r"[\r\n]+", " ", delimiter.join(cells))

    _write_lines(path, map(joined, lines))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(line + "\n" for line in lines)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_as_string)


def _as_string(value: object) -> str:
    """Return bytes as base64, and any other value as `str` does."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def as_text(value: object) -> str:
    """Return any cell as text. Lists and mappings become JSON, and None becomes ""."""
    if value is None:
        return ""
    text = _as_json(value) if isinstance(value, list | dict) else _as_string(value)
    if RAW_BYTE.search(text):
        raise InputError(f"The path {text!a} is not UTF-8. Rename it, or write a .jsonl.")
    return text


def _quoted_if_needed(value: object, delimiter: str) -> str:
    """Return a cell for a delimited file, in CSV quotes if it would be misread without them."""
    text = as_text(value)
    # Trainers split lines at pipes and tabs without unquoting, so there an inner quote mark stays.
    has_quote = '"' in text if delimiter in ",;" else text.startswith('"')
    if has_quote or delimiter in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def delimited_writer(delimiter: str) -> Callable[[Path, Sequence[str], Rows], None]:
    """Return a function that writes a header and rows with this delimiter."""

    def save(path: Path, names: Sequence[str], rows: Rows) -> None:
        table = [names, *([row.get(name) for name in names] for row in rows)]
        _write_lines(
            path,
            (
                delimiter.join(_quoted_if_needed(cell, delimiter) for cell in cells)
                for cells in table
            ),
        )

    return save


def _save_json_lines(path: Path, names: Sequence[str], rows: Rows) -> None:
    _write_lines(path, map(_as_json, rows))


def _save_json_array(path: Path, names: Sequence[str], rows: Rows) -> None:
    _write_lines(path, ["[", ",\n".join(map(_as_json, rows)), "]"])


def _save_xlsx(path: Path, names: Sequence[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    table = [names, *([row.get(name) for name in names] for row in rows)]
    for text in (as_text(value) for cells in table for value in cells):
        if len(text) > _XLSX_CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
            raise InputError(
                f"A spreadsheet's cell cannot hold {text[:60]!r}, which is too long or has "
                "control characters. Write a .jsonl file instead."
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if value is None or _fits_a_spreadsheet(value):
            return value
        text = WriteOnlyCell(sheet, as_text(value))
        text.data_type = "s"  # Otherwise, a text that starts with "=" would be a formula.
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


def _save_parquet(path: Path, names: Sequence[str], rows: Rows) -> None:
    import pyarrow
    import pyarrow.parquet

    def column(name: str) -> object:
        values = [row.get(name) for row in rows]
        has_text = any(isinstance(value, str) and value for value in values)
        if any(values) and not has_text:  # In a column of numbers, "" is a sheet's empty cell.
            values = [None if value == "" else value for value in values]
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError, UnicodeError):
            # The values have several types, which JSON allows and parquet does not.
            return pyarrow.array([as_text(value) for value in values])

    with path.open("wb") as file:
        pyarrow.parquet.write_table(pyarrow.table({name: column(name) for name in names}), file)


WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".csv": delimited_writer(","),
    ".tsv": delimited_writer("\t"),
    ".jsonl": _save_json_lines,
    ".ndjson": _save_json_lines,
    ".json": _save_json_array,
    ".xlsx": _save_xlsx,
    ".parquet": _save_parquet,
}
