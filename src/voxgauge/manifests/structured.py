"""Formats that name and type their own cells: JSON, xlsx, parquet and Python mappings."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError
from voxgauge.manifests.columns import Named, fields_named
from voxgauge.manifests.delimited import HEADER_SEARCH_ROWS, header_score, name_cells
from voxgauge.manifests.table import Row, check_row_count, check_size, some

PARQUET_BATCH_ROWS = 64  # a row may hold megabytes of audio
SHARD_PATTERNS = ("*.parquet", "data/*.parquet")  # The first that matches is the data set.
_MAX_SHEET_COLUMNS = 200
_SPLIT = re.compile(
    r".+(?=-\d{5}-of-\d{5})|(train|test|validation|valid|val|dev|eval|other)(?![a-z]).*?(?=[-_.]\d+$|-|$)"
)
_SPACE = re.compile(r"\s*")
_Records = Iterator[tuple[int, list[object]]]


class Numeral(str):
    """A JSON number as it was written: the transcript 1.250 is not 1.25."""

    __slots__ = ()


_JSON = json.JSONDecoder(parse_float=lambda number: Numeral(number.removesuffix(".0")))


def read_json(path: Path, text: str, named: Named) -> Iterator[Row]:
    """JSON Lines, or one document that holds the rows. NeMo saves the former as `.json`."""
    values = list(_json_values(path, text))
    if len(values) != 1:
        return (_row(f"{path.name}, row {line}", value) for line, value in values)
    records = _records(values[0][1], named)
    check_row_count(len(records), path)
    return (_row(f"{path.name}, row {n}", record) for n, record in enumerate(records, 1))


def _json_values(path: Path, text: str) -> Iterator[tuple[int, object]]:
    line, end, start, count = 1, 0, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start, count = space.end(), count + 1
        check_row_count(count, path)
        try:
            value, end = _JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = text[max(error.pos - 20, start) : error.pos + 20]
            raise InputError(
                f"{path.name}, line {error.lineno}: not valid JSON near {near!r} ({error.msg}). "
                "JSON allows no comments, code fences or trailing commas, and \\ is written \\\\."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path.name}, line {line}: not usable JSON ({error}).") from error
        yield line, value


def _records(document: Any, named: Named) -> Sequence[object]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    if "text" in fields_named(document, named):
        if all(isinstance(column, dict) for column in values):  # pandas' default
            return [{name: cells.get(key) for name, cells in document.items()} for key in values[0]]
        if all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
            return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
        return [document]
    lists = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:  # {"version": 2, "items": [...]}
        return lists[0]
    if all(isinstance(value, dict) for value in values):  # by id, as in SpeechBrain
        return [{"id": key, **record} for key, record in document.items()]
    return [document]


def _row(origin: str, record: object) -> Row:
    if not isinstance(record, Mapping):
        raise InputError(
            f'{origin}: a row must have named fields, as in {{"text": "Hello"}}; '
            f"got {type(record).__name__}."
        )
    return Row(origin, record)


def read_mappings(source: Any) -> Iterator[Row]:
    if hasattr(source, "to_dicts"):  # polars
        source = source.to_dicts()
    elif hasattr(source, "to_pylist"):  # Arrow
        source = source.to_pylist()
    elif hasattr(source, "reset_index"):  # pandas
        named = source.index.name is not None and source.index.name not in source.columns
        source = (source.reset_index() if named else source).to_dict("records")
    if isinstance(source, Mapping):
        raise InputError(
            f"Expected rows, and got one mapping with the keys {some(list(source))}. "
            "Put a single row in a list; of a data set with splits, pass one split."
        )
    if not isinstance(source, Iterable):
        raise InputError(f"Expected a path or rows to score, and got {type(source).__name__}.")
    return (_row(f"row {number}", record) for number, record in enumerate(source, 1))


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file)
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise InputError(
            f"{path} cannot be read as parquet: {error} Was its download cut short?"
        ) from error


def shards_in(path: Path) -> list[Path]:
    if path.is_dir():
        return next(filter(None, (sorted(path.glob(pattern)) for pattern in SHARD_PATTERNS)), [])
    return [path] if path.suffix.lower() == ".parquet" else []


def read_parquet(path: Path) -> Iterator[Row]:
    with open_parquet(path) as file:
        check_row_count(file.metadata.num_rows, path)
        records = (r for batch in file.iter_batches(PARQUET_BATCH_ROWS) for r in batch.to_pylist())
        yield from (Row(f"{path.name}, row {n}", record) for n, record in enumerate(records, 1))


def read_shards(path: Path) -> Iterator[Row]:
    """In a folder, the split in a file's name is its rows' subset, or else their `split`."""
    for shard in shards_in(path):
        split = shard != path and _SPLIT.match(shard.stem)
        for row in read_parquet(shard):
            column = "split" if "subset" in fields_named(row.cells) else "subset"
            yield Row(row.origin, {column: split[0], **row.cells}) if split else row


def read_xlsx(path: Path, named: Named) -> Iterator[Row]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), path)
        with (
            warnings.catch_warnings(action="ignore"),  # about styles
            path.open("rb") as file,
            closing(load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            sheet, position, header = _find_table(path, book.worksheets, named)
            records = list(_sheet_records(path, sheet, position, header, named))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged workbook
        raise InputError(f"{path} cannot be read as an xlsx workbook: {error}") from error
    return name_cells(path.name, header, records)


def _find_table(path: Path, sheets: Sequence[Any], named: Named) -> tuple[Any, int, list[str]]:
    found = []
    for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
        top = islice(sheet.iter_rows(values_only=True), HEADER_SEARCH_ROWS)
        rows = [["" if cell is None else str(cell) for cell in row] for row in top]
        if scores := [header_score(row, named) for row in rows]:
            position = scores.index(max(scores))
            found.append((max(scores), sheet, position, rows[position]))
    top_score = max((score for score, *_ in found), default=0)
    if not top_score:
        raise InputError(
            f"{path}: no sheet has a header with a `text` column. "
            "Name the columns in the first row, as in id, text, audio, "
            "or pass --column text=COLUMN."
        )
    tables = [table[1:] for table in found if table[0] >= min(top_score, 2)]
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {some([sheet.title for sheet, *_ in tables])} all hold items. "
            "Hide the others, or join them into one sheet with a `subset` column."
        )
    return tables[0]


def _sheet_records(path: Path, sheet: Any, top: int, header: list[str], named: Named) -> _Records:
    is_text = [bool(fields_named([name], named) & {"text", "text_normalized"}) for name in header]
    rows = sheet.iter_rows(min_row=top + 2, max_col=min(len(header), _MAX_SHEET_COLUMNS))
    for number, cells in enumerate(rows, top + 2):
        values = [_shown(cell) for cell in cells]
        if not any(value != "" for value in values):
            continue
        check_row_count(number - top - 1, path)
        for cell, value, wants_text in zip(cells, values, is_text, strict=False):
            if wants_text and not isinstance(value, str) and cell.number_format != "General":
                raise InputError(
                    f"{path.name}, row {number}: the spreadsheet turned the text into a date or "
                    f"a number ({value}). Format the column as Text and retype it."
                )
        # Notes to the right of the table are not part of it.
        yield (number, [v if name.strip() else "" for v, name in zip(values, header, strict=False)])


def _shown(cell: Any) -> object:
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("0+|@", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # 7 shown as 007
    if isinstance(cell.value, str):
        return cell.value.replace("_x000D_", "")  # how Excel stores a carriage return
    return cell.value
