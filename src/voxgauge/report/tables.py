"""A comparison's tables as cells, which the terminal, Markdown and LaTeX each set in their way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from voxgauge.records.setup import Column
from voxgauge.report.listeners import listener_lines
from voxgauge.report.terminal import Table
from voxgauge.report.wording import (
    gap,
    p_value,
    signed,
    signed_interval,
    take_differences,
    takes_lines,
    verdict,
)
from voxgauge.stats.comparison import Comparison
from voxgauge.stats.differences import Difference
from voxgauge.stats.figures import failure_count
from voxgauge.stats.leaderboard import Board, Cell, Row
from voxgauge.stats.verdicts import by_system_and_group
from voxgauge.wording import counted

_LISTED = 3  # groups under a table


class Entry(NamedTuple):
    """A leaderboard's cell in its column's unit, with rates in percent."""

    value: str
    low: str = ""  # the interval's ends
    high: str = ""
    below: str = ""  # and their distances from the value
    above: str = ""
    bold: bool = False
    change: str = ""  # "better" or "worse" than the baseline


class Line(NamedTuple):
    name: str
    entries: list[Entry]
    is_human: bool = False


def lines_of(board: Board) -> list[Line]:
    def entries(row: Row) -> list[Entry]:
        return [_entry(m, row.cells.get(m.name), board.tested) for m in board.metrics]

    rows = [*board.rows, *filter(None, [board.human])]
    return [Line(row.name, entries(row), row is board.human) for row in rows]


def _entry(metric: Column, cell: Cell | None, tested: bool) -> Entry:
    if cell is None or cell.value is None:
        return Entry("")

    def number(value: float) -> str:
        return f"{value * 100:.2f}" if metric.unit == "%" else f"{value:.{metric.decimals}f}"

    value, ends = cell.value, cell.interval
    spread = (*ends, value - ends.low, ends.high - value) if ends else ()
    entry = Entry(*map(number, (value, *spread)))  # type: ignore[arg-type]
    return entry._replace(bold=tested and cell.tied_with_best, change=cell.against_baseline)


def group_boards(comparison: Comparison) -> Iterator[tuple[str, Board]]:
    """Each with its title."""
    for column, boards in comparison.by_group.items():
        for name, board in boards.items():
            size = (
                counted(board.n, "item") + _heard(board) + ", too few to rank" * (not board.tested)
            )
            yield f"{column.replace('+', ' / ')} {name} ({size})", board


def legend(comparison: Comparison, bold: str, intervals: str, better: str, worse: str) -> str:
    """Given how a format marks each thing."""
    parts = [counted(comparison.n_items, "item") + _heard(comparison.leaderboard), intervals]
    if comparison.leaderboard.tested:
        parts.append(f"{bold}: not clearly worse than the best")
    if comparison.baseline:
        parts.append(f"{better}, {worse}: clearly better, worse than {comparison.baseline}")
    return ". ".join(parts) + "."


def _heard(board: Board) -> str:
    human = board.human
    return f", {human.n:,} in the human row" if human and human.n < board.n else ""


def remarks(comparison: Comparison) -> Iterator[str]:
    """What stands under the leaderboard."""
    yield from listener_lines(comparison)
    counts = ((name, failure_count(failed)) for name, failed in comparison.failed.items())
    if failures := [f"In {name}, {count}." for name, count in counts if count]:
        yield " ".join(failures)
    losses = [first for first, *_ in by_system_and_group(comparison.regressions)]
    yield from (f"{loss}." for loss in losses[:_LISTED])
    if more := losses[_LISTED:]:
        yield f"comparison.json has {counted(len(more), 'more such regression')}."
    for name, takes in comparison.takes.items():
        first = comparison.automatic_metrics[:1]
        spread, *_ = takes_lines(takes, first)
        failing = f"{len(takes.always):,} always, {len(takes.sometimes):,} sometimes"
        yield f"{name}: {spread} Texts that fail: {failing}."
        yield from (f"{name}: {line}" for line in take_differences(takes, first))
    yield from comparison.notes


def pair_table(differences: Sequence[Difference]) -> Table:
    first, second = differences[0].first, differences[0].second
    header = ["Metric", first, second, "Difference", "95% interval", "p", "Detectable", "Verdict"]
    rows = [
        [
            d.metric.title,
            d.metric.format(d.first_value),
            d.metric.format(d.second_value),
            signed(d.metric, d.difference),
            signed_interval(d),
            p_value(d),
            gap(d),
            verdict(d),
        ]
        for d in differences
    ]
    return Table(header, rows)
