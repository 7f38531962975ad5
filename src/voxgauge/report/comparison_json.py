"""Builds the content of `comparison.json`. docs/comparing.md describes its keys."""

from typing import Any

from voxgauge.comparison.leaderboard import Board, Row
from voxgauge.comparison.systems import Comparison
from voxgauge.records.setup import CUSTOM
from voxgauge.report.listeners import listeners_json
from voxgauge.report.summary_json import takes_json
from voxgauge.stats.differences import Difference
from voxgauge.stats.intervals import ALPHA, POWER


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
            {key: value for key, value in regression._asdict().items() if key != "keys"}
            | {"metric": regression.metric.heading}
            for regression in comparison.regressions
        ],
        "better": {metric.heading: metric.better for metric in comparison.metrics},
        "primary": comparison.primary.heading if comparison.primary else None,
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
                "folder": str(run.folder) if run.folder else None,
                "labels": run.labels,
                "n_failed": int(comparison.failed[name].sum()),
                "n_severely_damaged": comparison.severe[name],
                "values": {m.heading: comparison.values[m.name][at] for m in comparison.metrics},
            }
            for at, (name, run) in enumerate(
                zip(comparison.names, comparison.compared, strict=True)
            )
        ],
        "differences": [_difference(difference) for difference in comparison.differences],
    }


def _difference(difference: Difference) -> dict[str, Any]:
    metric = difference.metric
    return {
        "metric": metric.heading,
        "average": CUSTOM if callable(metric.aggregate) else metric.aggregate,
        "first": difference.first,
        "second": difference.second,
        "n": difference.n,
        "first_value": difference.first_value,
        "second_value": difference.second_value,
        "difference": difference.difference,
        "ci": difference.interval,
        "p_value": difference.p_value,
        "p_corrected": difference.p_corrected,
        "significant": difference.better is not None,
        "better": difference.better,
        "verdict": difference.verdict,
        "detectable_gap": difference.detectable_gap,
        "groups": [group._asdict() for group in difference.groups],
    }


def _rows(board: Board) -> list[dict[str, Any]]:
    return [_row(board, row) for row in board.rows]


def _human(board: Board) -> dict[str, Any] | None:
    return _row(board, board.human) if board.human else None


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
