"""A comparison as `comparison.json`."""

from typing import Any

from voxgauge.records.setup import CUSTOM
from voxgauge.report.listeners import listeners_json
from voxgauge.report.summary_json import takes_json
from voxgauge.stats.comparison import Comparison
from voxgauge.stats.intervals import ALPHA, POWER
from voxgauge.stats.leaderboard import Board, Row


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "verdict": comparison.verdict,
        "leaderboard": _rows(comparison.leaderboard),
        "human": _human(comparison.leaderboard),
        **listeners_json(comparison),
        **{
            f"by_{column.replace('+', '_')}": {name: _rows(board) for name, board in boards.items()}
            for column, boards in comparison.by_group.items()
        },
        "regressions": [
            {key: value for key, value in r._asdict().items() if key != "keys"}
            | {"metric": r.metric.heading}
            for r in comparison.regressions
        ],
        "better": {metric.heading: metric.better for metric in comparison.metrics},
        "primary": comparison.primary and comparison.primary.heading,
        "baseline": comparison.baseline,
        "steps": comparison.steps,
        "takes": {name: takes_json(t, comparison.metrics) for name, t in comparison.takes.items()},
        "signature": comparison.signature,
        "n_items": comparison.n_items,
        "alpha": ALPHA,
        "power": POWER,
        "test": "paired randomisation over texts, two-sided",
        "correction": "holm",
        "corrected_over": "the systems, for each metric alone",
        "smallest_difference": {m.heading: m.smallest_difference for m in comparison.metrics},
        "decides": [metric.heading for metric in comparison.metrics if metric.decides],
        "verdicts": comparison.verdicts,
        "notes": comparison.notes,
        "runs": [
            {
                "name": name,
                "folder": run.folder and str(run.folder),
                "labels": run.labels,
                "n_failed": int(comparison.failed[name].sum()),
                "n_severely_damaged": comparison.severe[name],
                "values": {m.heading: comparison.values[m.name][at] for m in comparison.metrics},
            }
            for at, (name, run) in enumerate(
                zip(comparison.names, comparison.compared, strict=True)
            )
        ],
        "differences": [
            {
                "metric": d.metric.heading,
                "average": CUSTOM if callable(d.metric.aggregate) else d.metric.aggregate,
                "first": d.first,
                "second": d.second,
                "n": d.n,
                "first_value": d.first_value,
                "second_value": d.second_value,
                "difference": d.difference,
                "ci": d.interval,
                "p_value": d.p_value,
                "p_corrected": d.p_corrected,
                "significant": d.better is not None,
                "better": d.better,
                "verdict": d.verdict,
                "detectable_gap": d.detectable_gap,
                "groups": [group._asdict() for group in d.groups],
            }
            for d in comparison.differences
        ],
    }


def _rows(board: Board) -> list[dict[str, Any]]:
    return [_row(board, row) for row in board.rows]


def _human(board: Board) -> dict[str, Any] | None:
    return board.human and _row(board, board.human)


def _row(board: Board, row: Row) -> dict[str, Any]:
    cells = {m.heading: row.cells[m.name] for m in board.metrics if m.name in row.cells}
    return {
        "name": row.name,
        "n": row.n,
        "n_failed": row.n_failed,
        "values": {name: cell.value for name, cell in cells.items()},
        "ci": {name: cell.interval for name, cell in cells.items()},
        "tied_with_best": [name for name, cell in cells.items() if cell.tied_with_best],
        "against_baseline": {n: c.against_baseline for n, c in cells.items() if c.against_baseline},
    }
