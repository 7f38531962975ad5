"""A comparison as files, and in the terminal."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from voxgauge.files import write_together
from voxgauge.report.comparison_json import comparison_json
from voxgauge.report.documents import MARKS, latex, markdown
from voxgauge.report.html import COMPARISON_PAGE, render_comparison
from voxgauge.report.listeners import AGREEMENT_TITLE, agreement_table, dropped_line, method
from voxgauge.report.tables import Entry, group_boards, legend, lines_of, pair_table, remarks
from voxgauge.report.terminal import plain, print_table, say
from voxgauge.report.wording import arrow
from voxgauge.stats.comparison import Comparison
from voxgauge.stats.leaderboard import Board

COMPARISON_JSON = "comparison.json"

Format = Literal["terminal", "markdown", "latex"]

_WIDE = 110  # columns that a pair's whole table needs in a terminal
_STACKED = [[0, 7], [1], [2], [3, 4], [5, 6]]
_TIED = "*"  # as bold is lost in a pipe or a log
_SHORT = 6  # rows, which fit a screen at two lines each


class _IntervalStyle(NamedTuple):
    legend: str
    template: str = ""  # for the two ends

    def shown(self, entry: Entry) -> str:
        return self.template.format(entry.low, entry.high) if entry.low else ""


_STYLES = (  # the widest first
    _IntervalStyle("The 95% intervals are in brackets", " ({} to {})"),
    _IntervalStyle("The 95% intervals are under the figures", "\n{}-{}"),
    _IntervalStyle("The 95% intervals are in comparison.html, or in a wider terminal"),
)


def write_comparison(comparison: Comparison, out_dir: Path, *, embed_audio: int = 0) -> None:
    page = render_comparison(comparison, out_dir, embed_audio=embed_audio)
    document = json.dumps(
        comparison_json(comparison), indent=2, ensure_ascii=False, allow_nan=False
    )
    write_together({out_dir / COMPARISON_JSON: document + "\n", out_dir / COMPARISON_PAGE: page})


def print_comparison(
    comparison: Comparison,
    format: Format,
    console: Console,
    *,
    pairs: bool = False,
    groups: bool = False,
) -> None:
    """The leaderboard, then with `pairs` each pair's table. A document always has the groups."""
    if format != "terminal":
        lines = (markdown if format == "markdown" else latex)(comparison, pairs=pairs)
        console.out("\n".join(lines), highlight=False)
        return
    boards = [("", comparison.leaderboard), *(group_boards(comparison) if groups else ())]
    is_short = len(comparison.names) < _SHORT
    ways = [way for way in _STYLES if is_short or "\n" not in way.template]
    way = next((way for way in ways if all(_fits(b, way, console) for _, b in boards)), ways[-1])
    say(console, comparison.verdict, "", style="bold")
    console.print(_board(comparison.leaderboard, way))
    key = legend(comparison, _TIED, way.legend, MARKS["better"], MARKS["worse"])
    say(console, key, *remarks(comparison), *filter(None, [dropped_line(comparison)]))
    if agreement := agreement_table(comparison):
        print_table(agreement._replace(header=[AGREEMENT_TITLE, *agreement.header[1:]]), console)
        say(console, "")
    for title, board in boards[1:]:
        say(console, "", title, style="bold")
        console.print(_board(board, way))
    if pairs:
        _print_pairs(comparison, console)
        say(console, "", method(comparison))
        say(console, f"Signature: {comparison.signature}", style="dim")
    else:
        more = "--groups shows each group, and " * (bool(comparison.by_group) and not groups)
        console.print(plain(f"With compare, {more}--pairs tests each pair.", "dim"))


def _columns(board: Board, way: _IntervalStyle) -> Iterator[tuple[Text, Sequence[Text]]]:
    """Each column's heading and cells."""
    lines = lines_of(board)
    yield plain("System"), [plain(line.name) for line in lines]
    for at, metric in enumerate(board.metrics):
        entries = [line.entries[at] for line in lines]
        marks = [_TIED * entry.bold + MARKS[entry.change] for entry in entries]
        cells = [
            plain(mark + entry.value, "bold" * entry.bold) + Text(way.shown(entry), "dim")
            for entry, mark in zip(entries, marks, strict=True)
        ]
        room, unit = (
            max(cell_len(line) for cell in cells for line in cell.plain.split("\n")),
            f"{metric.unit} {arrow(metric)}".strip(),
        )
        first, _, rest = metric.title.partition(" ")
        fits = cell_len(metric.title) <= room
        heading = (metric.title, unit) if fits else (first, f"{rest} {unit}".strip())
        yield Text("\n").join(map(plain, heading)), cells


def _fits(board: Board, way: _IntervalStyle, console: Console) -> bool:
    roomy = console.options.update_width(console.width + 1)
    return console.measure(_board(board, way), options=roomy).maximum <= console.width


def _board(board: Board, way: _IntervalStyle) -> RichTable:
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    headings, columns = zip(*_columns(board, way), strict=True)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in zip(*columns, strict=True):
        table.add_row(*row)
    return table


def _print_pairs(comparison: Comparison, console: Console) -> None:
    for differences, verdict in zip(comparison.pairs.values(), comparison.verdicts, strict=True):
        header, rows = pair_table(differences)
        # Which cells each column holds: a narrow terminal stacks them, so that no number breaks.
        layout = [[at] for at in range(len(header))] if console.width >= _WIDE else _STACKED
        table = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for cells, title in zip(layout, _stack(header, layout), strict=True):
            is_number = 0 < cells[0] < len(header) - 1
            table.add_column(title, justify="right" if is_number else "left", overflow="fold")
        for row, difference in zip(rows, differences, strict=True):
            table.add_row(*_stack(row, layout), style="bold" if difference.better else "")
        say(console, "", verdict, "", style="bold")
        console.print(table)


def _stack(row: list[str], layout: list[list[int]]) -> list[Text]:
    return [Text("\n").join(plain(row[at]) for at in cells) for cells in layout]
