"""A row for each system: its figures, whether it is tied with the best, and its place."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from voxgauge.records.setup import Column
from voxgauge.stats.contest import Outcomes
from voxgauge.stats.figures import Figure
from voxgauge.stats.intervals import Interval

HUMAN_ROW = "Human"


class Cell(NamedTuple):
    """One system's figure on one column."""

    value: float | None
    interval: Interval | None  # 95%
    tied_with_best: bool = False  # it is the best, or not clearly worse than the best
    against_baseline: str = ""  # "better" or "worse", if clearly so


class Row(NamedTuple):
    """One system's figures. `n` is the number of items, and `n_failed` that of failed clips."""

    name: str
    cells: dict[str, Cell]  # by column name
    n: int
    n_failed: int = 0

    @property
    def tied_with_best(self) -> list[str]:
        """The names of the columns on which the system is not clearly worse than the best."""
        return [name for name, cell in self.cells.items() if cell.tied_with_best]

    def behind_on(self, columns: Sequence[Column]) -> list[Column]:
        """Return those of the columns on which the system is clearly worse than the best."""
        scored = (c for c in columns if c.decides and self.cells[c.name].value is not None)
        return [column for column in scored if not self.cells[column.name].tied_with_best]


class Board(NamedTuple):
    """A leaderboard: the compared columns, the number of items, and a row for each system."""

    metrics: tuple[Column, ...]
    n: int
    rows: tuple[Row, ...]  # in our best estimate of the listeners' order
    human: Row | None
    tested: bool  # if not, the texts are too few, and every system ties


def cell_of(
    figure: Figure, outcomes: Outcomes, system: int, col: int, baseline: int | None
) -> Cell:
    """Return a system's cell. It is tested against the best, and against any baseline."""
    change = ""
    if baseline is not None and outcomes.beats(baseline, system, col):
        change = "worse"
    # In both directions, the p-value is corrected over the baseline's tests against all systems.
    elif baseline is not None and outcomes.beats(system, baseline, col, anchor=baseline):
        change = "better"
    is_beaten = change == "worse" or any(outcomes.beats(b, system, col) for b in outcomes.best(col))
    is_tied = outcomes.columns[col].decides and figure.value is not None and not is_beaten
    return Cell(figure.value, figure.interval, is_tied, change)


def preference(row: Row, column: Column) -> float:
    """Return what one column adds to the estimate of how much listeners like the system."""
    # The sign is 1 where lower values are better.
    return -column.sign * (column.weight or 0.0) * (row.cells[column.name].value or 0.0)


def ranked(
    rows: Sequence[Row],
    columns: Sequence[Column],
    primary: Column | None,
    too_damaged: Collection[str],
) -> list[Row]:
    """Sort the rows by `primary`, or else by our estimate of the listeners' order.

    In that estimate, the systems that are clearly more faulty than another come last. Among them
    are those in `too_damaged`, which have too many severely damaged clips.
    """
    deciding = [column for column in columns if column.decides]

    def place(row: Row) -> tuple[object, ...]:
        """Return the key to sort by. A lower key ranks higher."""
        figures = [(row.cells[c.name].value or 0.0) * c.sign for c in deciding]
        if primary:
            has_none = row.cells[primary.name].value is None
            return has_none, figures[deciding.index(primary)], row.name
        behind = row.behind_on(columns)
        is_faulty = row.name in too_damaged or any(column.role == "fault" for column in behind)
        # A column without a weight, such as a plug-in's, matters only if the system is behind.
        n_losses = sum(column.role == "quality" and column.weight is None for column in behind)
        liking = round(sum(preference(row, column) for column in deciding), 9)
        return is_faulty, n_losses, -liking, len(behind), figures, row.name

    return sorted(rows, key=place)
