"""Prints a comparison in a terminal, in a layout that suits the terminal's width."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from voxgauge.comparison.leaderboard import Board
from voxgauge.comparison.systems import Comparison
from voxgauge.records.setup import Column
from voxgauge.report.listeners import AGREEMENT_TITLE, agreement_table, dropped_line, method
from voxgauge.report.tables import (
    BASELINE_MARKS,
    FormattedCell,
    columns_of,
    formatted_rows,
    group_boards,
    legend,
    pair_table,
    remarks,
)
from voxgauge.report.text_table import StyledRows, fits, plain, print_rows, print_table, say
from voxgauge.report.wording import arrow, title_of
from voxgauge.wording import in_words, mid_sentence

_TIED_MARK = "*"  # Bold type is lost in a pipe or a log.
_MOST_SYSTEMS_ON_TWO_LINES = 5  # With more, two lines for each do not fit one screen.


class _IntervalStyle(NamedTuple):
    template: str  # It takes the two ends of the interval.
    legend: str


_BESIDE = _IntervalStyle(" ({} to {})", "The 95% intervals are in brackets.")
_BELOW = _IntervalStyle("\n{} to {}", "The 95% intervals are under the figures.")
_HIDDEN = _IntervalStyle("", "For the intervals, add --verbose.")


class _BoardLayout(NamedTuple):
    columns: Sequence[Column]
    intervals: _IntervalStyle


def print_leaderboards(
    comparison: Comparison, console: Console, *, pairs: bool, groups: bool, verbose: bool
) -> None:
    """Print the verdict and the leaderboard, and then the groups and the pairs if they are wanted.

    Without `verbose`, the leaderboard has only the columns that decide the verdict.
    """
    board = comparison.leaderboard
    layout = _choose_layout(comparison, board, console, verbose)
    say(console, comparison.verdict, style="bold")
    print_rows(_styled_rows(board, layout), console)
    say(console, legend(comparison, _TIED_MARK, layout.intervals.legend))
    say(console, *_equal_figures(comparison, board, layout), *remarks(comparison))
    if dropped := dropped_line(comparison):
        say(console, dropped)
    if agreement := agreement_table(comparison):
        say(console, "", AGREEMENT_TITLE, style="bold")
        print_table(agreement, console)
        console.print()
    if groups:
        _print_groups(comparison, console, verbose)
    if pairs:
        _print_pairs(comparison, console)
    if verbose:
        say(console, f"Signature: {comparison.signature}", style="dim")
    if hint := _hint(comparison, pairs=pairs, groups=groups, verbose=verbose):
        say(console, hint, style="dim")


def _choose_layout(
    comparison: Comparison, board: Board, console: Console, verbose: bool
) -> _BoardLayout:
    """Return the fullest layout that fits in one part. If none fits, return the narrowest."""
    layouts = _layouts(comparison, board, verbose)
    return next((one for one in layouts if fits(_styled_rows(board, one), console)), layouts[-1])


def _layouts(comparison: Comparison, board: Board, verbose: bool) -> list[_BoardLayout]:
    """Return the possible layouts of a leaderboard, with the preferred one first."""
    columns = columns_of(comparison)
    if verbose:
        return [_BoardLayout(columns, _BESIDE), _BoardLayout(columns, _BELOW)]
    deciding = [column for column in columns if column.decides]
    varying = [c for c in deciding if c == comparison.primary or not _is_constant(board, c)]
    choices = [deciding, varying or deciding]
    styles = [_BESIDE, _BELOW] if len(board.rows) <= _MOST_SYSTEMS_ON_TWO_LINES else [_BESIDE]
    with_intervals = [_BoardLayout(chosen, style) for chosen in choices for style in styles]
    return [*with_intervals, *(_BoardLayout(chosen, _HIDDEN) for chosen in choices)]


def _is_constant(board: Board, column: Column) -> bool:
    """Return whether several systems are compared, and every row shows the same figure."""
    values = {row.cells[0].value for row in formatted_rows(board, [column])}
    if board.human and column.name not in board.human.cells:
        values.discard("")
    return len(board.rows) > 1 and len(values) == 1


def _equal_figures(comparison: Comparison, board: Board, layout: _BoardLayout) -> Iterator[str]:
    """Yield a sentence with the deciding figures that the layout leaves out, if there are any."""
    figures = [
        f"{mid_sentence(title_of(column))} {column.format(board.rows[0].cells[column.name].value)}"
        for column in columns_of(comparison)
        if column.decides and column not in layout.columns
    ]
    if figures:
        yield f"The same for every system: {in_words(figures)}."


def _styled_rows(board: Board, layout: _BoardLayout) -> StyledRows:
    titles = [
        " ".join(filter(None, [title_of(column), column.unit, arrow(column)]))
        for column in layout.columns
    ]
    rows = [[plain(title) for title in ("System", *titles)]]
    for row in formatted_rows(board, layout.columns):
        cells = (_styled_cell(cell, layout.intervals) for cell in row.cells)
        rows.append([plain(row.name), *cells])
    return rows


def _styled_cell(cell: FormattedCell, intervals: _IntervalStyle) -> Text:
    figure = BASELINE_MARKS[cell.against_baseline] + cell.value
    text = Text()
    if cell.tied_with_best:
        text.append(_TIED_MARK + figure, "bold")
    else:
        text.append(figure)
    if cell.low:
        text.append(intervals.template.format(cell.low, cell.high), "dim")
    return text


def _print_groups(comparison: Comparison, console: Console, verbose: bool) -> None:
    for title, board in group_boards(comparison):
        layout = _choose_layout(comparison, board, console, verbose)
        say(console, "", title, style="bold")
        print_rows(_styled_rows(board, layout), console)
        say(console, *_equal_figures(comparison, board, layout))


def _print_pairs(comparison: Comparison, console: Console) -> None:
    """Print a table for each pair of systems. The rows with a clear difference are bold."""
    for differences, verdict in zip(comparison.pairs.values(), comparison.verdicts, strict=True):
        header, rows = pair_table(differences)
        styled = [[plain(title) for title in header]]
        for row, difference in zip(rows, differences, strict=True):
            styled.append([plain(cell, "bold" if difference.better else "") for cell in row])
        say(console, "", verdict, style="bold")
        print_rows(styled, console, left_aligned=(0, len(header) - 1))
    say(console, "", method(comparison))


def _hint(comparison: Comparison, *, pairs: bool, groups: bool, verbose: bool) -> str:
    """Return the sentences that name the options which would print more."""
    sentences = []
    if not verbose:
        untested = [mid_sentence(title_of(c)) for c in columns_of(comparison) if not c.decides]
        sentences.append(f"--verbose adds {in_words([*untested, 'the signature'])}.")
    if not pairs and comparison.pairs:
        sentences.append("`compare --pairs` tests each pair.")
    if not groups and comparison.by_group:
        sentences.append("`compare --groups` ranks within each group.")
    return " ".join(sentences)
