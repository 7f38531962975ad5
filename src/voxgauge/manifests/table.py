"""What every format is read into, and the limits on its size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.tables import stream_lines

MAX_ROWS = 1_000_000
MAX_FILE_BYTES = 256 * 2**20  # a parquet file is mostly audio and is streamed, so it may be larger


class Row(NamedTuple):
    origin: str  # "items.csv, row 3"
    cells: Mapping[str, object]  # by the file's own column names


@dataclass(frozen=True, slots=True)
class Table:
    rows: Iterable[Row]
    roots: tuple[Path, ...]  # the folders that relative paths may start from, likeliest first
    path: Path | None = None  # the file or folder that the rows are in
    n_total: int = 0  # in the whole benchmark, if some of its rows were left unread
    notes: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()  # the columns of each line, if it is a list without a header
    delimiter: str = ""  # between the cells, if it is a table or a list in a text file


def is_missing(value: object) -> bool:
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own


def is_blank(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else is_missing(value)


def check_row_count(count: int, source: object) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} has more than {MAX_ROWS:,} rows, the limit. Split it.")


def check_size(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} holds {size / 2**20:,.0f} MB; the limit for a manifest is "
            f"{MAX_FILE_BYTES // 2**20} MB. Split it."
        )


def read_lines(path: Path) -> list[str]:
    check_size(path.stat().st_size, path)
    lines = list(islice(stream_lines(path), MAX_ROWS + 2))
    check_row_count(len(lines) - 1, path)
    return lines


def some(names: Sequence[object], shown: int = 8) -> str:
    """The first few names, for a message."""
    whole = map(str, names[:shown])
    # A long path is told from the others by its end.
    listed = ", ".join(name if len(name) <= 120 else f"{name[:40]}…{name[-79:]}" for name in whole)
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"
