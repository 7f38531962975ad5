"""The cells of a comparison's tables and the remarks under them, for every output format."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from voxgauge.comparison.leaderboard import Board, Cell
from voxgauge.comparison.systems import Comparison
from voxgauge.comparison.verdicts import by_system_and_group
from voxgauge.records.setup import Column
from voxgauge.report.listeners import listener_lines
from voxgauge.report.text_table import TextTable
from voxgauge.report.wording import (
    gap,
    in_reading_order,
    p_value,
    signed,
    signed_interval,
    take_differences,
    takes_lines,
    title_of,
    verdict,
)
from voxgauge.stats.differences import Difference
from voxgauge.stats.figures import failure_count
from voxgauge.wording import counted

# These marks say that a system is clearly better or worse than the baseline.
BASELINE_MARKS = {"better": "✓", "worse": "✗", "": ""}
_REGRESSIONS_LISTED = 3


class FormattedCell(NamedTuple):
    """A leaderboard's cell as text, without its unit. Rates are in percent."""

    value: str  # It is empty if the system has no value.
    low: str = ""  # `low` and `high` are the ends of the interval, if there is one.
    high: str = ""
    tied_with_best: bool = False
    against_baseline: str = ""  # This is a key of `BASELINE_MARKS`.


class FormattedRow(NamedTuple):
    name: str
    cells: list[FormattedCell]
    is_human: bool


def columns_of(comparison: Comparison) -> list[Column]:
    """Return the leaderboard's columns in the order in which the tables show them."""
    return in_reading_order(comparison.metrics, comparison.primary)


def formatted_rows(board: Board, columns: Sequence[Column]) -> list[FormattedRow]:
    """Return a row for each system, and then one for the human recordings if they were scored."""
    rows = []
    for row in (*board.rows, board.human):
        if row:
            cells = [_formatted(c, row.cells.get(c.name), board.tested) for c in columns]
            rows.append(FormattedRow(row.name, cells, is_human=row is board.human))
    return rows


def _formatted(column: Column, cell: Cell | None, is_tested: bool) -> FormattedCell:
    if cell is None or cell.value is None:
        return FormattedCell("")
    low = high = ""
    if cell.interval:
        low, high = (bare_number(column, end) for end in cell.interval)
    is_tied = is_tested and cell.tied_with_best
    return FormattedCell(bare_number(column, cell.value), low, high, is_tied, cell.against_baseline)


def bare_number(column: Column, value: float) -> str:
    """Return a value as the column formats it, but without the unit."""
    return column.format(value).removesuffix(column.unit).strip()


def group_boards(comparison: Comparison) -> Iterator[tuple[str, Board]]:
    """Yield the title and the leaderboard of each language, subset or other group."""
    for grouping, boards in comparison.by_group.items():
        for name, board in boards.items():
            size = board_size(board)
            if not board.tested:
                size += ", too few to rank"
            yield f"{grouping.replace('+', ' / ')} {name} ({size})", board


def board_size(board: Board) -> str:
    """Return the number of items, and that of the human recordings if they are fewer."""
    size = counted(board.n, "item")
    if board.human and board.human.n < board.n:
        size += f", {board.human.n:,} in the human row"
    return size


def legend(comparison: Comparison, tied_mark: str, about_intervals: str) -> str:
    """Return the sentences that explain a leaderboard's marks, in the terminal or in Markdown."""
    sentences = [f"{board_size(comparison.leaderboard)}.", about_intervals]
    if comparison.leaderboard.tested:
        sentences.append(f"{tied_mark} marks the best, and any system that is not clearly worse.")
    if comparison.baseline:
        better, worse = BASELINE_MARKS["better"], BASELINE_MARKS["worse"]
        sentences.append(
            f"{better} is clearly better than {comparison.baseline}, and {worse} is clearly worse."
        )
    return " ".join(sentences)


def remarks(comparison: Comparison) -> Iterator[str]:
    """Yield the lines under the leaderboard: on listeners, failures, groups, takes and the rest."""
    yield from listener_lines(comparison)
    if failures := failure_counts(comparison):
        yield " ".join(f"In {name}, {count}." for name, count in failures.items())
    regressions = [first for first, *_ in by_system_and_group(comparison.regressions)]
    yield from (f"{regression}." for regression in regressions[:_REGRESSIONS_LISTED])
    if others := regressions[_REGRESSIONS_LISTED:]:
        yield f"comparison.json has {counted(len(others), 'more such regression')}."
    first_column = comparison.automatic_metrics[:1]
    for name, takes in comparison.takes.items():
        spread, *_ = takes_lines(takes, first_column)
        failing = f"{len(takes.always):,} always, {len(takes.sometimes):,} sometimes"
        yield f"{name}: {spread} Texts that fail: {failing}."
        yield from (f"{name}: {line}" for line in take_differences(takes, first_column))
    yield from comparison.notes


def failure_counts(comparison: Comparison) -> dict[str, str]:
    """Return words such as "2 of 12 clips failed", for each system that has failed clips."""
    return {name: failure_count(mask) for name, mask in comparison.failed.items() if mask.any()}


def pair_table(differences: Sequence[Difference]) -> TextTable:
    """Return the table of two systems, with a row for each metric."""
    first, second = differences[0].first, differences[0].second
    header = ["Metric", first, second, "Difference", "95% interval", "p", "Detectable", "Verdict"]
    rows = [
        [
            title_of(difference.metric),
            difference.metric.format(difference.first_value),
            difference.metric.format(difference.second_value),
            signed(difference.metric, difference.difference),
            signed_interval(difference),
            p_value(difference),
            gap(difference),
            verdict(difference),
        ]
        for difference in differences
    ]
    return TextTable(header, rows)
