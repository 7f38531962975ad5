"""Reads the rows of a file of ratings: CSV and its relatives, JSON, xlsx or parquet."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.delimited import HEADER_SEARCH_ROWS, name_cells
from voxgauge.manifests.structured import read_json, read_parquet
from voxgauge.manifests.table import MAX_ROWS, Row, check_row_count, check_size, read_lines, some
from voxgauge.ratings.columns import RATING_NAMES, Fields, header_score
from voxgauge.tables import read_records, split_line

_JSON = (".json", ".jsonl", ".ndjson")
_XLSX = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *_JSON, *_XLSX)
_DELIMITERS = ",\t;|"


def read_rows(path: Path, chosen: Fields) -> list[Row]:
    """Return the file's rows. The columns that the user has `chosen` help to find the header."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save this spreadsheet as .xlsx or as CSV.")
    rows: Iterable[Row]
    try:
        if suffix == ".parquet":
            rows = read_parquet(path)
        elif suffix in _XLSX:
            rows = _read_xlsx(path, chosen)
        elif suffix in _JSON:
            # The reader knows a mapping of columns by its `text` column. Here that is the rating.
            named = tuple(("text", name) for name in (*RATING_NAMES, *chosen.values()))
            rows = read_json(path, "\n".join(read_lines(path)), named)
        else:
            rows = _read_delimited(path, chosen)
        return list(rows)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _read_delimited(path: Path, chosen: Fields) -> Iterator[Row]:
    """Return the rows under the header. The header and the delimiter are found by trying each."""
    lines = read_lines(path)
    filled = islice((at for at, line in enumerate(lines) if line.strip()), HEADER_SEARCH_ROWS)
    headers = [(split_line(lines[at], mark), at, mark) for at in filled for mark in _DELIMITERS]
    if not headers:
        raise InputError(f"{path} is empty.")
    names, position, delimiter = max(headers, key=lambda one: _likeness(one[0], chosen))
    if not header_score(names, chosen):
        raise _no_header(path)
    body = lines[position + 1 :]
    records = read_records(path.name, body, delimiter, width=len(names), start=position + 2)
    return name_cells(path.name, names, records)


def _read_xlsx(path: Path, chosen: Fields) -> Iterator[Row]:
    """Return the rows of the one visible sheet that has a header of ratings."""
    from openpyxl import load_workbook

    sheets: dict[str, list[list[object]]] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), path)
        with (
            warnings.catch_warnings(action="ignore"),  # about styles
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # Some programs store a wrong size, which cuts rows off.
                rows = islice(sheet.iter_rows(values_only=True), MAX_ROWS + 2)
                sheets[sheet.title] = [["" if c is None else c for c in row] for row in rows]
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged workbook
        raise InputError(f"{path} cannot be read as an xlsx workbook: {error}") from error

    headers = [
        (header_score([*map(str, row)], chosen), title, at)
        for title, rows in sheets.items()
        for at, row in enumerate(rows[:HEADER_SEARCH_ROWS])
    ]
    best, title, position = max(headers, key=lambda header: header[0], default=(0, "", 0))
    if not best:
        raise _no_header(path)
    if len(alike := sorted({other for score, other, _ in headers if score == best})) > 1:
        raise InputError(f"{path}: the sheets {some(alike)} all hold ratings. Hide all but one.")
    header, *body = sheets[title][position:]
    check_row_count(len(body), path)
    # Notes to the right of the table are not part of it.
    records = ((number, row[: len(header)]) for number, row in enumerate(body, position + 2))
    return name_cells(path.name, [*map(str, header)], records)


def _likeness(cells: list[str], chosen: Fields) -> tuple[bool, int]:
    """Return a key that is highest for the line most like a header. One cell alone is a title."""
    score = header_score(cells, chosen)
    return score > 0 and len(cells) > 1, score


def _no_header(path: Path) -> InputError:
    return InputError(
        f"{path}: found no header. Name the columns in the first row, as in listener,audio,rating, "
        "or pass --column listener=COLUMN --column audio=COLUMN --column rating=COLUMN."
    )
