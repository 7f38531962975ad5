"""A run as a table with one row an item: `per_sample.csv`, or a pandas frame."""

import csv
import io
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from voxgauge.errors import InputError
from voxgauge.records.scores import ItemScore
from voxgauge.stats.results import Results

if TYPE_CHECKING:
    import pandas

Cell = str | float | None
Reader = Callable[[ItemScore], Cell]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_lines(run: Results) -> Iterator[str]:
    columns, missing = _columns(run), run.setup.layout.missing
    line = io.StringIO()
    writer = csv.writer(line)

    def format_row(cells: Iterator[Cell]) -> str:
        line.seek(0)
        line.truncate()
        writer.writerow(missing if cell is None else _as_text(cell) for cell in cells)
        return line.getvalue()

    yield format_row(iter(columns))
    for score in run.items:
        yield format_row(column(score) for column in columns.values())


def as_frame(run: Results) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise InputError('A frame needs pandas: pip install ".[pandas]" in the clone.') from None
    nan = float("nan")
    return pandas.DataFrame(
        {
            name: [nan if (cell := column(score)) is None else cell for score in run.items]
            for name, column in _columns(run).items()
        }
    )


def _as_text(cell: str | float) -> str | float:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _columns(run: Results) -> dict[str, Reader]:
    setup, labels = run.setup, run.setup.recognisers
    columns: dict[str, Reader] = {
        "id": attrgetter("item.id"),
        "status": attrgetter("status"),
        "flags": lambda score: ";".join(score.flags),
    }
    for name in ("subset", "voice_id", "lang", "text", "text_normalized"):
        columns[name] = attrgetter(f"item.{name}")
    columns |= {f"transcript_{label}": _transcript(label, "measurement") for label in labels}
    columns |= {column.heading: _cell(column.name) for column in run.columns if column.per_clip}
    columns |= {name: _cell(name) for metric in setup.metrics for name in metric.cells}
    if setup.human:
        columns |= {f"human_transcript_{label}": _transcript(label, "human") for label in labels}
    columns["duration_sec"] = attrgetter("measurement.duration")
    columns["wav_path"] = attrgetter("item.audio")
    columns["note"] = lambda score: "; ".join(score.remarks)
    for name in dict.fromkeys(name for score in run.items for name in score.item.extra):
        heading = name
        while heading in columns:
            heading = f"manifest_{heading}"
        columns[heading] = _extra(name)

    leading = [
        name.replace("{asr}", label)
        for name in setup.layout.leading
        for label in (labels if "{asr}" in name else [""])
    ]
    return {n: _extra(n) if n in setup.layout.groups else _cell(n) for n in leading} | columns


def _cell(name: str) -> Reader:
    return lambda score: score.values.get(name, score.details.get(name))


def _extra(name: str) -> Reader:
    return lambda score: score.item.extra.get(name, "")


def _transcript(label: str, take: str) -> Reader:
    return lambda score: m.transcripts.get(label, "") if (m := getattr(score, take)) else ""
