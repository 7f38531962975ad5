"""Defines the rows that every manifest format is read into, and the limits on their size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from voxgauge.errors import InputError
from voxgauge.tables import stream_lines

MAX_ROWS = 1_000_000
MAX_FILE_BYTES = 256 * 2**20  # A parquet file may be larger, because it is read in batches.
_LONGEST_NAME_SHOWN = 120  # characters


class ManifestRow(NamedTuple):
    """Holds one row as it was read, before the meaning of its columns is decided."""

    origin: str  # where the row is, for messages: "items.csv, row 3"
    cells: Mapping[str, object]  # by the file's own column names


Row = ManifestRow


@dataclass(frozen=True, slots=True)
class ManifestTable:
    """Holds the rows of a manifest, and says where they came from and how they were laid out."""

    rows: Iterable[ManifestRow]
    roots: tuple[Path, ...]  # the folders that relative paths may start from, likeliest first
    path: Path | None = None  # the file or folder that the rows are in
    n_total: int = 0  # the number of rows in the whole benchmark, if some were not read
    notes: tuple[str, ...] = ()  # messages for the user
    list_columns: tuple[str, ...] = ()  # the columns of each line, in a list without a header
    delimiter: str = ""  # between the cells, in a text file


def is_missing(value: object) -> bool:
    """Return whether a cell is None, NaN, or one of pandas' missing values."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_blank(value: object) -> bool:
    """Return whether a cell is missing or holds only white space."""
    return not value.strip() if isinstance(value, str) else is_missing(value)


def check_row_count(count: int, source: object) -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"{source} has more than {MAX_ROWS:,} rows, which is the limit. "
            "Split it into smaller parts, and score each part."
        )


def check_size(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} holds {size / 2**20:,.0f} MB, and the limit for a manifest is "
            f"{MAX_FILE_BYTES // 2**20} MB. Split it into smaller files, or save it as parquet."
        )


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file, or raise an InputError if the file is too large."""
    check_size(path.stat().st_size, path)
    lines = list(islice(stream_lines(path), MAX_ROWS + 2))
    check_row_count(len(lines) - 1, path)  # One line may be the header.
    return lines


def some(names: Sequence[object], shown: int = 8) -> str:
    """Return the first few names for a message, as in "a, b and 3 more"."""
    listed = ", ".join(_shortened(str(name)) for name in names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"


def _shortened(name: str) -> str:
    """Cut the middle out of a long name. The end is kept, because long paths differ there."""
    return name if len(name) <= _LONGEST_NAME_SHOWN else f"{name[:40]}…{name[-79:]}"
