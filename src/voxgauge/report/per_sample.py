"""Builds a run's table with one row for each clip: `per_sample.csv`, or a pandas frame."""

import csv
import io
import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from voxgauge.errors import InputError
from voxgauge.records.scores import ItemScore
from voxgauge.stats.results import Results

if TYPE_CHECKING:
    import pandas

CellValue = str | float | None
CellReader = Callable[[ItemScore], CellValue]  # It returns one column's cell for a clip.

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_lines(run: Results) -> Iterator[str]:
    columns, missing = _columns(run), run.setup.layout.missing
    line = io.StringIO()
    writer = csv.writer(line)

    def format_row(cells: Iterator[CellValue]) -> str:
        line.seek(0)
        line.truncate()
        writer.writerow(missing if cell is None else _as_text(cell) for cell in cells)
        return line.getvalue()

    yield format_row(iter(columns))
    for score in run.items:
        yield format_row(read(score) for read in columns.values())


def as_frame(run: Results) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise InputError("to_pandas needs pandas. Install it with: pip install pandas") from None
    table = {}
    for name, read in _columns(run).items():
        table[name] = [math.nan if cell is None else cell for cell in map(read, run.items)]
    return pandas.DataFrame(table)


def _as_text(cell: str | float) -> str | float:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _columns(run: Results) -> dict[str, CellReader]:
    """Return each column's heading, with the function that reads its cell from a clip."""
    setup, labels = run.setup, run.setup.recognisers
    columns: dict[str, CellReader] = {
        "id": attrgetter("item.id"),
        "status": attrgetter("status"),
        "flags": lambda score: ";".join(score.flags),
    }
    for name in ("subset", "voice_id", "lang", "text", "text_normalized"):
        columns[name] = attrgetter(f"item.{name}")
    columns |= {f"transcript_{label}": _transcript(label) for label in labels}
    columns |= {
        column.heading: _metric_cell(column.name) for column in run.columns if column.per_clip
    }
    columns |= {name: _metric_cell(name) for metric in setup.metrics for name in metric.cells}
    if setup.human:
        columns |= {f"human_transcript_{label}": _transcript(label, human=True) for label in labels}
    columns["duration_sec"] = attrgetter("measurement.duration")
    columns["wav_path"] = attrgetter("item.audio")
    columns["note"] = lambda score: "; ".join(score.remarks)
    for name in dict.fromkeys(name for score in run.items for name in score.item.extra):
        heading = name
        while heading in columns:
            heading = f"manifest_{heading}"
        columns[heading] = _manifest_cell(name)

    return _leading_columns(run) | columns


def _leading_columns(run: Results) -> dict[str, CellReader]:
    """Return the columns that the protocol puts first, even those that were not measured."""
    layout, columns = run.setup.layout, {}
    for pattern in layout.leading:
        names = [pattern]
        if "{asr}" in pattern:
            names = [pattern.replace("{asr}", label) for label in run.setup.recognisers]
        for name in names:
            columns[name] = _manifest_cell(name) if name in layout.groups else _metric_cell(name)
    return columns


def _metric_cell(name: str) -> CellReader:
    return lambda score: score.values.get(name, score.details.get(name))


def _manifest_cell(name: str) -> CellReader:
    return lambda score: score.item.extra.get(name, "")


def _transcript(label: str, *, human: bool = False) -> CellReader:
    def read(score: ItemScore) -> str:
        measurement = score.human if human else score.measurement
        return measurement.transcripts.get(label, "") if measurement else ""

    return read
