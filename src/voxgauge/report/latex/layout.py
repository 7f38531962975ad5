"""Arranges tables in floats, so that each float fits the width and the height of a page.

LaTeX cannot break a float, and it cannot shrink a table without further packages. So the sizes are
estimated here, for a page as small as that of the `article` class.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from voxgauge.report.latex.text import escaped, escaped_paragraph, width_of, wrapped
from voxgauge.report.text_table import split_columns

# Widths are in em of the table's font, and heights are in lines of the table.
_PAGE_WIDTH, _PAGE_HEIGHT = 40.0, 48.0
_NAME_WIDTH = 12.0  # A longer name continues on the next line.
_HEADING_WIDTH = 7.0  # So does a longer heading, unless the column is wider anyway.
_COLUMN_GAP = 0.75
_BOLD_SCALE, _INTERVAL_SCALE, _CAPTION_SCALE = 1.15, 0.88, 1.2  # These scale the table's font.
_ROW_GAP = 0.2
_RULES_HEIGHT = 2.5  # This is the space for a table's rules, and for the gap after it.
_MOST_ROWS_HEIGHT = 24.0  # It leaves room for a heading and a long caption.


class LatexCell(NamedTuple):
    """A figure, with the interval that is printed under it. Neither is escaped yet."""

    value: str
    interval: tuple[str, str] | None = None
    is_bold: bool = False


class LatexRow(NamedTuple):
    name: str
    cells: Sequence[LatexCell]
    has_rule_above: bool = False


class Tabular(NamedTuple):
    """A table, or a part of one, that is small enough for a page."""

    title: str  # It stands above the table, and may be empty.
    n_columns: int
    lines: list[str]  # This is the LaTeX source of the rows and the rules.
    height: float


def tabulars(header: Sequence[str], rows: Sequence[LatexRow], title: str = "") -> list[Tabular]:
    """Return a table in as many parts as it needs. Each part repeats the names of the rows."""
    names = [line for row in rows for line in wrapped(row.name, _NAME_WIDTH)]
    widths = [max(map(width_of, [header[0], *names]))]
    headings = [[header[0]]]
    for at, heading in enumerate(header[1:]):
        of_cells = max(_cell_width(row.cells[at]) for row in rows)
        headings.append(wrapped(heading, max(of_cells, _HEADING_WIDTH)))
        widths.append(max(of_cells, *map(width_of, headings[-1])) + _COLUMN_GAP)

    parts: list[Tabular] = []
    for columns in split_columns(widths, _PAGE_WIDTH):
        chosen = [row._replace(cells=[row.cells[at - 1] for at in columns[1:]]) for row in rows]
        for some_rows in _split_rows(chosen):
            part_title = "" if parts else title
            parts.append(_tabular([headings[at] for at in columns], some_rows, part_title))
    return parts


def _cell_width(cell: LatexCell) -> float:
    of_value = width_of(cell.value) * _BOLD_SCALE
    if not cell.interval:
        return of_value
    return max(of_value, width_of("[{}, {}]".format(*cell.interval)) * _INTERVAL_SCALE)


def _split_rows(rows: Sequence[LatexRow]) -> list[list[LatexRow]]:
    """Split the rows into groups that are each short enough for a page."""
    parts: list[list[LatexRow]] = [[]]
    for row in rows:
        if parts[-1] and _rows_height([*parts[-1], row]) > _MOST_ROWS_HEIGHT:
            parts.append([])
        parts[-1].append(row)
    return parts


def _rows_height(rows: Sequence[LatexRow]) -> float:
    return sum(len(_row_lines(row)) + _ROW_GAP for row in rows)


def _tabular(headings: Sequence[list[str]], rows: Sequence[LatexRow], title: str) -> Tabular:
    """Return one table's source and height. Each heading is given as its lines."""
    # The headings are aligned at the bottom, so their lines are matched from the end.
    from_the_end = zip_longest(*map(reversed, headings), fillvalue="")
    heading_lines = [_joined([escaped(text) for text in line]) for line in from_the_end][::-1]
    lines = [r"\toprule", *heading_lines]
    for at, row in enumerate(rows):
        if at == 0 or row.has_rule_above:
            lines.append(r"\midrule")
        elif any(cell.interval for cell in rows[at - 1].cells):
            lines.append(r"\addlinespace[2pt]")
        lines += _row_lines(row)
    lines.append(r"\bottomrule")
    height = len(heading_lines) + _rows_height(rows) + _RULES_HEIGHT + _paragraph_height(title)
    return Tabular(title, len(headings), lines, height)


def _row_lines(row: LatexRow) -> list[str]:
    """Return the line of a row's figures, that of its intervals, and any more for a long name."""
    columns = [[escaped(line) for line in wrapped(row.name, _NAME_WIDTH)]]
    for cell in row.cells:
        value = escaped(cell.value)
        column = [rf"\textbf{{{value}}}" if cell.is_bold else value]
        if cell.interval:
            low, high = map(escaped, cell.interval)
            column.append(rf"{{\scriptsize [{low}, {high}]}}")
        columns.append(column)
    return [_joined(line) for line in zip_longest(*columns, fillvalue="")]


def _joined(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _paragraph_height(text: str, scale: float = 1.0) -> float:
    return math.ceil(width_of(text) * scale / _PAGE_WIDTH) * scale


def floats(parts: Sequence[Tabular], name: str, caption: str, label: str) -> Iterator[list[str]]:
    """Yield the lines of as many floats as the parts need. `name` is the caption's short form."""
    pages: list[list[Tabular]] = [[]]
    room = _PAGE_HEIGHT - _paragraph_height(caption, _CAPTION_SCALE)
    for part in parts:
        if pages[-1] and part.height > room:
            pages.append([])
            room = _PAGE_HEIGHT - 2 * _CAPTION_SCALE
        pages[-1].append(part)
        room -= part.height

    for number, page in enumerate(pages):
        # In a document with one column, `table*` is the same as `table`.
        lines = [r"\begin{table*}[tp]"]
        if number == 0:
            lines.append(rf"\caption[{name}]{{{escaped_paragraph(caption)}}}")
            lines.append(rf"\label{{{label}}}")
        else:
            lines.append(rf"\caption[{name}]{{{name}, continued from Table~\ref{{{label}}}.}}")
        lines.append(r"\centering\footnotesize\setlength{\tabcolsep}{3pt}")
        for part in page:
            lines += _environment(part, fills_the_line=len(parts) > 1)
        yield [*lines, r"\end{table*}"]


def _environment(part: Tabular, *, fills_the_line: bool) -> Iterator[str]:
    """Yield the lines of one tabular. Those that stand together get the same width."""
    yield r"\par\medskip"
    if part.title:
        yield rf"\textit{{{escaped_paragraph(part.title)}}}\par\smallskip"
    alignments = "l" + "c" * (part.n_columns - 1)
    if fills_the_line:
        yield rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{alignments}@{{}}}}"
        yield from (*part.lines, r"\end{tabular*}")
    else:
        yield rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}"
        yield from (*part.lines, r"\end{tabular}")
