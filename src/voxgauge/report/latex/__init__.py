"""Writes a comparison as LaTeX tables that can go into a paper as they are."""

from collections.abc import Iterator, Sequence

from voxgauge.comparison.leaderboard import Board
from voxgauge.comparison.systems import Comparison
from voxgauge.records.setup import Column
from voxgauge.report.controls import harmless
from voxgauge.report.latex.caption import BASELINE_MARKS, TEST, leaderboard_caption, paper_title
from voxgauge.report.latex.layout import LatexCell, LatexRow, Tabular, floats, tabulars
from voxgauge.report.listeners import (
    AGREEMENT_LEGEND,
    AGREEMENT_TITLE,
    RATINGS_TEST,
    agreement_table,
    has_ratings,
)
from voxgauge.report.tables import bare_number, columns_of, formatted_rows, group_boards, remarks
from voxgauge.report.wording import arrow, p_value
from voxgauge.stats.differences import Difference
from voxgauge.stats.intervals import POWER

_LABEL = "tab:voxgauge"
_NO_VALUE = "n/a"
_NO_BREAK_SPACE = "\u00a0"
# LaTeX stops with an error if too many floats are waiting for a page. Old versions hold 18.
_MOST_WAITING_FLOATS = 12


def latex(comparison: Comparison, *, pairs: bool, groups: bool) -> Iterator[str]:
    """Yield the lines of the floats. The verdict and the remarks are comments for the author."""
    comments = [
        r"Needs \usepackage{booktabs} and no other package.",
        comparison.verdict,
        *remarks(comparison),
        f"Signature: {comparison.signature}",
    ]
    yield from (f"% {harmless(comment)}" for comment in comments)
    for number, lines in enumerate(_all_floats(comparison, pairs, groups)):
        if number and number % _MOST_WAITING_FLOATS == 0:
            yield r"\clearpage"
        yield ""
        yield from lines


def _all_floats(comparison: Comparison, pairs: bool, groups: bool) -> Iterator[list[str]]:
    """Yield the lines of each float: the results, the listeners, the groups and the pairs."""
    columns = columns_of(comparison)
    parts = _leaderboard(comparison.leaderboard, columns)
    yield from floats(parts, "Results", leaderboard_caption(comparison), _LABEL)

    if agreement := agreement_table(comparison):
        rows = [LatexRow(name, [LatexCell(c) for c in cells]) for name, *cells in agreement.rows]
        caption = f"{AGREEMENT_TITLE}. {AGREEMENT_LEGEND}"
        parts = tabulars(agreement.header, rows)
        yield from floats(parts, AGREEMENT_TITLE, caption, f"{_LABEL}-agreement")

    if groups and comparison.by_group:
        parts = []
        for title, board in group_boards(comparison):
            parts += _leaderboard(board, columns, title)
        caption = (
            "Results by group. The models, intervals and marks are those of the overall results. "
            "Each group is tested by itself."
        )
        yield from floats(parts, "Results by group", caption, f"{_LABEL}-groups")

    if pairs and comparison.pairs:
        parts = [part for pair in comparison.pairs.values() for part in _pair(pair, columns)]
        name = "Differences between systems"
        yield from floats(parts, name, f"{name}. {_about_pairs(comparison)}", f"{_LABEL}-pairs")


def _heading(column: Column) -> str:
    """Return a column's title, unit and arrow. The arrow never stands alone on a line."""
    unit = f" ({column.unit})" if column.unit else ""
    return f"{paper_title(column)}{unit}{_NO_BREAK_SPACE}{arrow(column)}"


def _leaderboard(board: Board, columns: Sequence[Column], title: str = "") -> list[Tabular]:
    """Return the table of a leaderboard, with a row for each system."""
    # Where all systems are tied, bold type would tell the reader nothing.
    has_loser = [any(row.behind_on([column]) for row in board.rows) for column in columns]
    rows = []
    for row in formatted_rows(board, columns):
        cells = [
            LatexCell(
                (cell.value or _NO_VALUE) + BASELINE_MARKS[cell.against_baseline],
                interval=(cell.low, cell.high) if cell.low else None,
                is_bold=cell.tied_with_best and is_telling,
            )
            for cell, is_telling in zip(row.cells, has_loser, strict=True)
        ]
        rows.append(LatexRow(row.name, cells, has_rule_above=row.is_human))
    return tabulars(["System", *map(_heading, columns)], rows, title)


def _pair(differences: Sequence[Difference], columns: Sequence[Column]) -> list[Tabular]:
    """Return the table of two systems' differences, with a row for each metric."""
    header = ["Metric", "Difference", "95% interval", "p", "Detectable"]
    in_order = sorted(differences, key=lambda difference: columns.index(difference.metric))
    title = f"{differences[0].second} minus {differences[0].first}"
    return tabulars(header, [_difference_row(difference) for difference in in_order], title)


def _difference_row(difference: Difference) -> LatexRow:
    column = difference.metric

    def signed(value: float) -> str:
        return ("+" if value > 0 else "") + bare_number(column, value)

    gap = difference.detectable_gap
    cells = [
        LatexCell(signed(difference.difference), is_bold=difference.better is not None),
        LatexCell(" to ".join(map(signed, difference.interval or ())) or _NO_VALUE),
        LatexCell(p_value(difference)),
        LatexCell(_NO_VALUE if gap is None else bare_number(column, gap)),
    ]
    return LatexRow(_heading(column), cells)


def _about_pairs(comparison: Comparison) -> str:
    """Return the sentences of the caption that explain the tables of the pairs."""
    test = TEST
    if has_ratings(comparison):
        test += f" (for the listeners' ratings, from a {RATINGS_TEST})"
    return (
        "Differences of rates are in percentage points. Bold marks a significant difference. "
        f"The p-values come from a {test}. The intervals have no correction. A true difference of "
        f"the detectable size would be found about {POWER:.0%} of the time."
    )
