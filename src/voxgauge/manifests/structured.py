"""Reads the formats whose cells have types: JSON, xlsx, parquet and Python mappings."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from voxgauge.errors import InputError
from voxgauge.manifests.columns import ColumnChoices, fields_in_header
from voxgauge.manifests.delimited import HEADER_SEARCH_ROWS, header_score, name_cells
from voxgauge.manifests.table import ManifestRow, check_row_count, check_size, some

PARQUET_BATCH_ROWS = 64  # a row may hold megabytes of audio
SHARD_PATTERNS = ("*.parquet", "data/*.parquet")  # The first that matches is the data set.
_MAX_SHEET_COLUMNS = 200
# This matches the split at the start of a shard's name, as in test-00000-of-00001 or dev_clean.
_SPLIT = re.compile(
    r".+(?=-\d{5}-of-\d{5})|(train|test|validation|valid|val|dev|eval|other)(?![a-z]).*?(?=[-_.]\d+$|-|$)"
)
_NOT_SPACE = re.compile(r"\S")
_Records = Iterator[tuple[int, list[object]]]


class Numeral(str):
    """Holds a JSON decimal as it was written, because the transcript 1.250 is not 1.25."""

    __slots__ = ()


_JSON = json.JSONDecoder(parse_float=lambda number: Numeral(number.removesuffix(".0")))


def read_json(path: Path, text: str, choices: ColumnChoices) -> Iterator[ManifestRow]:
    """Return the rows of JSON Lines, or of one JSON document that holds them.

    The content decides which it is, because NeMo gives JSON Lines the extension `.json`.
    """
    values = list(_json_values(path, text))
    if len(values) != 1:
        return (_as_row(f"{path.name}, row {line}", value) for line, value in values)
    records = _rows_in_document(values[0][1], choices)
    check_row_count(len(records), path)
    return (_as_row(f"{path.name}, row {n}", record) for n, record in enumerate(records, 1))


def _json_values(path: Path, text: str) -> Iterator[tuple[int, object]]:
    """Yield each top-level JSON value in the text, with the number of the line where it starts."""
    line, start, end, count = 1, 0, 0, 0
    while next_value := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, next_value.start())
        start = next_value.start()
        count += 1
        check_row_count(count, path)
        try:
            value, end = _JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = text[max(error.pos - 20, start) : error.pos + 20]
            raise InputError(
                f"{path.name}, line {error.lineno}: not valid JSON near {near!r} ({error.msg}). "
                "Remove any comments, code fences and trailing commas, and write each \\ as \\\\."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path.name}, line {line}: not usable JSON ({error}). "
                "Correct or remove the value that starts there."
            ) from error
        yield line, value


def _rows_in_document(document: Any, choices: ColumnChoices) -> Sequence[object]:
    """Return the rows of a JSON document.

    It may be an array of rows, an object of columns, an object that holds one array of rows, or an
    object of rows by id. Anything else is taken as a single row.
    """
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    if "text" in fields_in_header(document, choices):
        if all(isinstance(column, dict) for column in values):  # pandas writes this by default.
            return [{name: cells.get(key) for name, cells in document.items()} for key in values[0]]
        if all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
            return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
        return [document]
    arrays = [value for value in values if isinstance(value, list) and value]
    arrays_of_rows = [array for array in arrays if isinstance(array[0], dict)]
    if len(arrays_of_rows) == 1:  # as in {"version": 2, "items": [...]}
        return arrays_of_rows[0]
    if all(isinstance(value, dict) for value in values):  # by id, as in SpeechBrain
        return [{"id": key, **record} for key, record in document.items()]
    return [document]


def _as_row(origin: str, record: object) -> ManifestRow:
    if not isinstance(record, Mapping):
        raise InputError(
            f'{origin}: a row must have named fields, as in {{"text": "Hello"}}, '
            f"but this one is of type {type(record).__name__}."
        )
    return ManifestRow(origin, record)


def read_mappings(source: Any) -> Iterator[ManifestRow]:
    """Return the rows of an iterable of mappings, or of a pandas, polars or Arrow table."""
    if hasattr(source, "to_dicts"):  # polars
        source = source.to_dicts()
    elif hasattr(source, "to_pylist"):  # Arrow
        source = source.to_pylist()
    elif hasattr(source, "reset_index"):  # pandas
        has_named_index = source.index.name is not None and source.index.name not in source.columns
        source = (source.reset_index() if has_named_index else source).to_dict("records")
    if isinstance(source, Mapping):
        raise InputError(
            f"Expected rows, and got one mapping with the keys {some(list(source))}. "
            "If it is a single row, put it in a list. If it is a data set, pass one of its splits."
        )
    if not isinstance(source, Iterable):
        raise InputError(f"Expected a path or rows to score, and got {type(source).__name__}.")
    return (_as_row(f"row {number}", record) for number, record in enumerate(source, 1))


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """Open a parquet file. An error while it is open becomes an InputError that names it."""
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise InputError(
            f"{path} cannot be read as parquet: {error} "
            "If its download was cut short, download it again."
        ) from error


def shards_in(path: Path) -> list[Path]:
    """Return the parquet files that a path stands for: those in a folder, or the file itself."""
    if not path.is_dir():
        return [path] if path.suffix.lower() == ".parquet" else []
    for pattern in SHARD_PATTERNS:
        if shards := sorted(path.glob(pattern)):
            return shards
    return []


def read_parquet(path: Path) -> Iterator[ManifestRow]:
    with open_parquet(path) as file:
        check_row_count(file.metadata.num_rows, path)
        batches = file.iter_batches(PARQUET_BATCH_ROWS)
        records = (record for batch in batches for record in batch.to_pylist())
        for number, record in enumerate(records, 1):
            yield ManifestRow(f"{path.name}, row {number}", record)


def read_shards(path: Path) -> Iterator[ManifestRow]:
    """Yield the rows of a parquet file, or of all those in a folder.

    In a folder, the split in each file's name becomes the `subset` of its rows. If they have that
    column already, it becomes their `split`.
    """
    for shard in shards_in(path):
        split = None if shard == path else _SPLIT.match(shard.stem)
        for row in read_parquet(shard):
            if split:
                column = "split" if "subset" in fields_in_header(row.cells) else "subset"
                row = ManifestRow(row.origin, {column: split[0], **row.cells})
            yield row


def read_xlsx(path: Path, choices: ColumnChoices) -> Iterator[ManifestRow]:
    """Return the rows of the one visible sheet that has a manifest's header."""
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), path)
        with (
            warnings.catch_warnings(action="ignore"),  # openpyxl warns about styles.
            path.open("rb") as file,
            closing(load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            header = _find_sheet_header(path, book.worksheets, choices)
            records = list(_sheet_records(path, header, choices))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged workbook.
        raise InputError(
            f"{path} cannot be read as an xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    return name_cells(path.name, header.names, records)


class _SheetHeader(NamedTuple):
    sheet: Any
    position: int  # among the sheet's rows, counted from 0
    names: list[str]
    score: int  # the number of fields that it names


def _find_sheet_header(path: Path, sheets: Sequence[Any], choices: ColumnChoices) -> _SheetHeader:
    """Return the manifest's header. Raise an InputError unless exactly one sheet has one."""
    headers = []
    for sheet in sheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # Some programs store a wrong size, which would cut rows off.
        top = islice(sheet.iter_rows(values_only=True), HEADER_SEARCH_ROWS)
        rows = [["" if cell is None else str(cell) for cell in row] for row in top]
        scores = [header_score(row, choices) for row in rows]
        if any(scores):
            position = scores.index(max(scores))
            headers.append(_SheetHeader(sheet, position, rows[position], max(scores)))
    if not headers:
        raise InputError(
            f"{path}: no sheet has a header with a `text` column. "
            "Name the columns in the first row, as in id, text, audio, "
            "or pass --column text=COLUMN."
        )
    # A sheet of notes may have the word "text" in it, so headers with more fields are preferred.
    headers = [header for header in headers if header.score >= 2] or headers
    if len(headers) > 1:
        titles = some([header.sheet.title for header in headers])
        raise InputError(
            f"{path}: the sheets {titles} all hold items. "
            "Hide all but one, or join them into one sheet with a `subset` column."
        )
    return headers[0]


def _sheet_records(path: Path, header: _SheetHeader, choices: ColumnChoices) -> _Records:
    """Yield the number and the values of each row below the header that is not empty."""
    names, first_number = header.names, header.position + 2
    text_fields = {"text", "text_normalized"}
    holds_text = [bool(fields_in_header([name], choices) & text_fields) for name in names]
    rows = header.sheet.iter_rows(min_row=first_number, max_col=min(len(names), _MAX_SHEET_COLUMNS))
    for number, cells in enumerate(rows, first_number):
        values = [_displayed_value(cell) for cell in cells]
        if all(value == "" for value in values):
            continue
        check_row_count(number - first_number + 1, path)
        for cell, value, is_text in zip(cells, values, holds_text, strict=False):
            if is_text and not isinstance(value, str) and cell.number_format != "General":
                raise InputError(
                    f"{path.name}, row {number}: the spreadsheet turned the text into a date or "
                    f"a number ({value}). Format the column as Text and retype it."
                )
        # A cell under no name is a note beside the table, and not part of it.
        pairs = zip(values, names, strict=False)
        yield number, [value if name.strip() else "" for value, name in pairs]


def _displayed_value(cell: Any) -> object:
    """Return a cell's value, with the leading zeros that the sheet shows. Empty is ""."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("0+|@", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # 7 shown as 007
    if isinstance(cell.value, str):
        return cell.value.replace("_x000D_", "")  # how Excel stores a carriage return
    return cell.value
