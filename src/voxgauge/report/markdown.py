"""Writes a comparison as Markdown, to paste into a document."""

import re
from collections.abc import Iterable, Iterator, Sequence

from voxgauge.comparison.leaderboard import Board
from voxgauge.comparison.systems import Comparison
from voxgauge.records.setup import Column
from voxgauge.report.controls import harmless
from voxgauge.report.listeners import AGREEMENT_LEGEND, AGREEMENT_TITLE, agreement_table, method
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
from voxgauge.report.wording import arrow, title_of

_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&~$#]")
# A line that starts with "- ", "+ ", "1. " or "1) " would become a list.
_LIST_MARK = re.compile(r"^(\d*)((?<!\d)[-+]|(?<=\d)[.)])(?= )")
_LEFT, _RIGHT = "---", "---:"


def markdown(comparison: Comparison, *, pairs: bool) -> Iterator[str]:
    """Yield the lines of the verdict, the leaderboards and, with `pairs`, each pair's table."""
    columns = columns_of(comparison)
    yield _title(comparison.verdict)
    yield from _leaderboard(comparison.leaderboard, columns)
    explanation = legend(comparison, "Bold", "The 95% intervals are in brackets.")
    yield from (f"{_escaped(line)}\n" for line in (explanation, *remarks(comparison)))
    if agreement := agreement_table(comparison):
        yield _title(AGREEMENT_TITLE)
        yield from _table(agreement.header, (map(_escaped, row) for row in agreement.rows))
        yield AGREEMENT_LEGEND + "\n"
    for title, board in group_boards(comparison):
        yield _title(title)
        yield from _leaderboard(board, columns)
    if pairs:
        for pair, verdict in zip(comparison.pairs.values(), comparison.verdicts, strict=True):
            header, rows = pair_table(pair)
            yield _title(verdict)
            yield from _table(header, (map(_escaped, row) for row in rows), last_alignment=_LEFT)
        yield method(comparison) + "\n"
    yield _escaped(f"Signature: {comparison.signature}")


def _escaped(text: str) -> str:
    """Return the text in a form that Markdown shows as it is."""
    escaped = _SPECIAL_CHARACTER.sub(r"\\\g<0>", harmless(text).strip())
    return _LIST_MARK.sub(r"\1\\\2", escaped)


def _title(text: str) -> str:
    return f"**{_escaped(text)}**\n"


def _leaderboard(board: Board, columns: Sequence[Column]) -> Iterator[str]:
    header = ["System"]
    for column in columns:
        unit = f" ({column.unit})" if column.unit else ""
        header.append(f"{title_of(column)}{unit} {arrow(column)}")
    rows = ([_escaped(row.name), *map(_cell, row.cells)] for row in formatted_rows(board, columns))
    return _table(header, rows)


def _cell(cell: FormattedCell) -> str:
    parts = [f"**{cell.value}**" if cell.tied_with_best else cell.value]
    if cell.low:
        parts.append(f"({cell.low} to {cell.high})")
    if cell.against_baseline:
        parts.append(BASELINE_MARKS[cell.against_baseline])
    return " ".join(parts)


def _table(
    header: Sequence[str], escaped_rows: Iterable[Iterable[str]], last_alignment: str = _RIGHT
) -> Iterator[str]:
    alignments = [_LEFT, *(_RIGHT for _ in header[1:-1]), last_alignment]
    for row in (map(_escaped, header), alignments, *escaped_rows):
        yield f"| {' | '.join(row)} |"
    yield ""
