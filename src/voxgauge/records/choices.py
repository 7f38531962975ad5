"""Which columns a comparison or a condition is about, from the names that the user gives."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from voxgauge.errors import InputError
from voxgauge.records.setup import DEFECTIVE, Column, MetricSetup

LISTENERS = "listeners"  # the name of the column that holds listeners' ratings
_PERCENTILE = re.compile(r"(.+)_p([1-9]\d?)")


def find_column(name: str, columns: Sequence[Column]) -> Column | None:
    """Return the column with this name or heading. `NAME_p95` is a percentile of `NAME`."""
    name = name.strip().lower()
    for column in columns:
        if name in (column.name.lower(), column.heading.lower()):
            return column
    if percentile := _PERCENTILE.fullmatch(name):
        whole = find_column(percentile[1], columns)
        if whole and whole.per_clip:
            return whole.at_percentile(int(percentile[2]))
    return None


def compared_columns(
    metrics: Sequence[MetricSetup],
    chosen: Sequence[str],
    primary: str | None,
    left_out: Iterable[str] = (),
) -> list[Column]:
    """Return the columns of a leaderboard, with the primary one first.

    `chosen` are names of columns or metrics. Each column that the user names is tested.
    `left_out` says why other metrics are not compared, for the message about an unknown name.
    """
    replaced = {name for metric in metrics for name in metric.replaces}
    columns = [
        replace(column, role="description") if column.name in replaced else column
        for metric in metrics
        for column in metric.columns
        if column.better
    ]
    if any(metric.flags for metric in metrics):
        columns.append(DEFECTIVE)

    def named(name: str, option: str) -> list[Column]:
        if column := find_column(name, columns):
            matches = [column]
        else:
            own = [c for m in metrics if m.name == name.lower() for c in m.columns if c.better]
            matches = [column for column in own if column.decides] or own
        if not matches and name.lower() == LISTENERS:
            raise InputError(f"{option} {name} needs `compare --ratings PATH`.")
        if not matches:
            raise InputError(
                f"{option} {name}: the runs are not compared on it. "
                f"Choose from {', '.join(column.heading for column in columns)}."
                + "".join(f" Not compared: {reason}." for reason in left_out)
            )
        return [c if c.decides else replace(c, role="quality") for c in matches]

    shown = [column for name in chosen for column in named(name, "--metrics")]
    shown = shown or [column for column in columns if column.decides or column.headline]
    by_name: dict[str, Column] = {}
    for column in (*(named(primary, "--primary")[:1] if primary else ()), *shown):
        by_name.setdefault(column.name, column)
    return list(by_name.values())
