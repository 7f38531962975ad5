"""Reads text files, and tables such as CSV and TSV, one line at a time."""

import csv
import json
import re
import tomllib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from voxgauge.errors import InputError

# With errors="surrogateescape", a byte that cannot be decoded becomes one of these characters.
_UNDECODED = re.compile("[\udc80-\udcff]")


class CsvRecord(NamedTuple):
    """One row of a table in a text file."""

    number: int  # The row starts on this line of the file.
    cells: list[str]


@cache
def read_data(name: str) -> dict[str, Any]:
    """Return the content of a TOML file, given its path inside the voxgauge package."""
    return tomllib.loads((Path(__file__).parent / name).read_text("utf-8"))


def stream_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a file without their line breaks. It may be UTF-8, or Excel's UTF-16."""
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    number = 1
    with path.open(encoding=encoding, errors="surrogateescape") as file:
        try:
            for line in file:
                if not line.isascii() and _UNDECODED.search(line):
                    raise UnicodeError
                yield line.removesuffix("\n")
                number += 1
        except UnicodeError:
            raise InputError(
                f"{path}, line {number}: this is not UTF-8 text. "
                'Save it as UTF-8 ("CSV UTF-8" in Excel).'
            ) from None


def read_records(
    source: str, lines: Iterable[str], delimiter: str, *, width: int | None = None, start: int = 1
) -> Iterator[CsvRecord]:
    """Yield each row of a table. `source` names the file in error messages.

    `width` is the number of columns, if it is known. A line whose quote marks are not valid CSV
    quoting is refused, unless it has that many cells when the marks are read as ordinary text.
    `start` is the number of the first line.
    """
    unread, number = iter(lines), start
    put_back: deque[str] = deque()

    def next_line() -> str | None:
        return put_back.popleft() if put_back else next(unread, None)

    def lines_for_csv(taken: list[str]) -> Iterator[str]:
        """Yield the row's first line, and more while a quote is open. Add those to `taken`."""
        yield taken[0].rstrip(" ") + "\n"
        while (line := next_line()) is not None:
            taken.append(line)
            yield line + "\n"

    while (line := next_line()) is not None:
        taken = [line]
        cells: list[str] | None
        if '"' in line:
            cells = _parse_csv_row(lines_for_csv(taken), delimiter)
        else:
            cells = line.split(delimiter)
        if cells is None or (len(taken) > 1 and _has_joined_rows(taken, cells, delimiter, width)):
            cells = line.split(delimiter)
            if width is None or len(cells) < width:
                raise InputError(
                    f"{source}, row {number}: a quote mark is not closed, or is out of place. "
                    'Put texts in quotes, and double each quote mark inside them ("").'
                )
            put_back.extendleft(reversed(taken[1:]))
            taken = [line]
        yield CsvRecord(number, [cell.strip() for cell in cells])
        number += len(taken)


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line. Quote marks that are not valid CSV quoting stay as text."""
    cells = _parse_csv_row([line.rstrip(" ")], delimiter) or line.split(delimiter)
    return [cell.strip() for cell in cells]


def _parse_csv_row(lines: Iterable[str], delimiter: str) -> list[str] | None:
    """Return the cells of the first row, or None if its quoting is not valid."""
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:
        return None


def _has_joined_rows(
    lines: Sequence[str], cells: Sequence[str], delimiter: str, width: int | None
) -> bool:
    """Return whether two stray quote marks have joined several rows into one cell."""
    spanning = "".join(cell for cell in cells if "\n" in cell)
    if delimiter in "\t|":
        return delimiter in spanning
    if not all(line.count(delimiter) >= (width or 2) - 1 for line in lines if line.strip()):
        return False
    # In a real text of several lines, a space follows each comma, and no audio file is named.
    return bool(re.search(rf"{re.escape(delimiter)}\S|\.(wav|flac|mp3|ogg|opus)\b", spanning))
