"""Prints lines and tables in a terminal, so that no number is cut or broken."""

from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from voxgauge.report.controls import harmless

_INDENT = "  "
_GAP = 2  # The number of spaces between two columns.
_NAME_WIDTH = 28  # In a table that is too wide, a longer name continues on the next line.


class TextTable(NamedTuple):
    """A table of plain text. The first column names the rows."""

    header: list[str]
    rows: list[list[str]]


# The same with styles. The header is the first row, and a cell may have several lines.
StyledRows = Sequence[Sequence[Text]]


def plain(text: str, style: str = "") -> Text:
    """Return the text in a form that can hold neither rich's markup nor control codes."""
    return Text(harmless(text), style)


def say(console: Console, *lines: str, style: str = "") -> None:
    """Print lines. A terminal gets them wrapped between words, and a file gets them whole."""
    for line in lines:
        if not console.is_terminal:
            console.print(plain(line, style), soft_wrap=True)
        elif line.startswith(_INDENT):  # The lines on which it continues are indented further.
            first, *others = plain(line, style).wrap(console, max(console.width - 4, 1))
            console.print(first, *(Text(2 * _INDENT) + other for other in others), sep="\n")
        else:
            console.print(plain(line, style))


def print_table(table: TextTable, console: Console, *, left_aligned: Container[int] = (0,)) -> None:
    rows = [[plain(cell) for cell in row] for row in (table.header, *table.rows)]
    print_rows(rows, console, left_aligned=left_aligned)


def print_rows(rows: StyledRows, console: Console, *, left_aligned: Container[int] = (0,)) -> None:
    """Print a table. If it is too wide, print it in parts that each repeat the first column."""
    widths = _column_widths(rows, console.width)
    for part in split_columns([width + _GAP for width in widths], console.width + _GAP):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for at in part:
            table.add_column(
                rows[0][at],
                width=widths[at],
                justify="left" if at in left_aligned else "right",
                overflow="fold",
            )
        for row in rows[1:]:
            table.add_row(*(row[at] for at in part))
        console.print()
        console.print(table)


def fits(rows: StyledRows, console: Console) -> bool:
    """Return whether the table can be printed in one part."""
    return _total_width(_column_widths(rows, console.width)) <= console.width


def split_columns(widths: Sequence[float], room: float) -> list[list[int]]:
    """Return the numbers of the columns in each part of a table. Each part starts with column 0.

    The parts are as few as the room allows, and have about equally many columns.
    """
    fewest = len(_fill_parts(widths, room, len(widths)))
    attempts = (_fill_parts(widths, room, most_columns) for most_columns in count(2))
    return next(parts for parts in attempts if len(parts) == fewest)


def _fill_parts(widths: Sequence[float], room: float, most_columns: int) -> list[list[int]]:
    """Put the columns into parts from left to right, and start a new part when one is full."""
    parts = [[0]]
    for at in range(1, len(widths)):
        part = parts[-1]
        is_full = len(part) >= most_columns or sum(widths[n] for n in (*part, at)) > room
        if is_full and len(part) > 1:
            parts.append([0, at])
        else:
            part.append(at)
    return parts


def _column_widths(rows: StyledRows, room: int) -> list[int]:
    """Return each column's width. In a table that is too wide, headings and long names wrap."""
    header, *body = ([cell.plain for cell in row] for row in rows)
    of_cells = [_longest_line([row[at] for row in body]) for at in range(len(header))]
    widths = [max(cell_len(title), width) for title, width in zip(header, of_cells, strict=True)]
    if _total_width(widths) <= room:
        return widths
    first, *others = (
        max(_width_on_two_lines(title), width)
        for title, width in zip(header, of_cells, strict=True)
    )
    if _total_width([first, *others]) > room:
        first = min(first, _NAME_WIDTH, room // 2)
    return [first, *(min(width, room - first - _GAP) for width in others)]


def _longest_line(cells: Sequence[str]) -> int:
    return max((cell_len(line) for cell in cells for line in cell.split("\n")), default=0)


def _width_on_two_lines(title: str) -> int:
    """Return the smallest width in which a heading fits on two lines, with no word broken."""
    words = title.split(" ")
    splits = ([" ".join(words[:at]), " ".join(words[at:])] for at in range(len(words)))
    return min(map(_longest_line, splits))


def _total_width(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)
