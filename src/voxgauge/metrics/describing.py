"""Fills in a run's setup with the columns, flags and signatures of the installed metrics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from voxgauge.errors import InputError
from voxgauge.metrics.base import Metric
from voxgauge.metrics.registry import built_in, create, named
from voxgauge.metrics.signatures import scored_with
from voxgauge.protocols import Protocol
from voxgauge.records.setup import CUSTOM, HUMAN, Column, MetricSetup, ReportLayout, Setup
from voxgauge.text import Lexicon

# Conditions and `per_sample.csv` give these names a meaning of their own.
_RESERVED_NAMES = ("defects", "failed", "reward", "listeners", "id", "status", "flags", "text")


def described(setup: Setup) -> tuple[Setup, list[Metric]]:
    """Return the setup with its columns, flags and layout, and the metrics that are installed."""
    protocol = Protocol.read(setup.protocol, "The run's protocol")
    lexicon = Lexicon(setup.lexicon) if setup.lexicon else None
    metrics: list[Metric] = []
    setups: dict[str, MetricSetup] = {}
    for stored in setup.metrics:
        metric = create(stored, protocol, lexicon)
        if metric is None:  # Its plug-in is not installed, so the stored description stays.
            setups[stored.name] = stored
            continue
        metric.earlier = {other.name: other for other in metrics}
        columns, extras = list(metric.columns()), metric.extras()
        # Two kinds of metric do not score the human recordings: one that would compare them with
        # themselves, and one that needs neither audio nor text, such as latency.
        if setup.human and metric.reference != "gt_audio" and metric.needs:
            main_columns = [c for c in columns if c.per_clip and (c.decides or c.headline)]
            columns += [_human_column(column) for column in main_columns]
        setups[stored.name] = replace(
            stored,
            scored_with=scored_with(metric, setups),
            columns=tuple(columns),
            cells=tuple(extras.cells),
            flags=dict(metric.flags),
            scales=dict(extras.scales),
            replaces=tuple(extras.replaces),
        )
        metrics.append(metric)
    check_names(metrics)
    absent = [named(name, protocol) for name in built_in() if name not in setups]
    layout = _layout(protocol, metrics, absent)
    return replace(setup, metrics=tuple(setups.values()), layout=layout), metrics


def check_names(metrics: Sequence[Metric]) -> None:
    """Refuse metrics that use one name for two columns or flags."""
    owners = dict.fromkeys(_RESERVED_NAMES, "voxgauge itself")
    for metric in metrics:
        column_names: list[str] = []
        for column in metric.columns():
            column_names.append(column.name)
            if column.heading != column.name:
                column_names.append(column.heading)
        for name in (*column_names, *metric.flags):
            if name in owners:
                raise InputError(
                    f"The metric {metric.name} has a column or flag named {name!r}, and "
                    f"{owners[name]} already uses that name. Rename it, or leave one metric out."
                )
            owners[name] = f"the metric {metric.name}"


def with_aggregate_functions(setup: Setup) -> Setup:
    """Return a stored run's setup with the aggregate functions of the installed metrics.

    A function cannot be stored, so a stored column has the word `CUSTOM` in its place.
    """
    protocol = Protocol.read(setup.protocol, "The run's protocol")
    metrics = []
    for stored in setup.metrics:
        metric = create(stored, protocol) if stored.custom_figures else None
        # Another version of the function may need other statistics than the stored ones.
        if metric and stored.scored_with["score"] == f"v{metric.version}":
            functions = {column.name: column.aggregate for column in metric.columns()}
            columns = tuple(
                replace(c, aggregate=functions.get(c.name, CUSTOM)) if c.aggregate == CUSTOM else c
                for c in stored.columns
            )
            stored = replace(stored, columns=columns)
        metrics.append(stored)
    return replace(setup, metrics=tuple(metrics))


def _human_column(column: Column) -> Column:
    """Return the column that holds the same figure for the human recordings."""
    return replace(
        column,
        name=HUMAN + column.name,
        heading=HUMAN + column.heading,
        title=f"Human {column.title}",
        about=(
            f"The same figure as “{column.title}”, measured on the human recordings. "
            "It shows what real speech scores on these texts."
        ),
        beside=column.name,
        better=None,
        headline=False,
        role="description",
        weight=0.0,
    )


def _layout(
    protocol: Protocol, metrics: Sequence[Metric], absent: Sequence[Metric]
) -> ReportLayout:
    """Return the layout of the reports, from the protocol's `[report]` table.

    `absent` are the built-in metrics that the run lacks. `summary.json` has their keys too.
    """
    report, published = protocol.report, protocol.report.published
    summary: dict[str, Any] = {}
    for metric in (*absent, *metrics):
        summary.update(metric.extras().summary)
    absent_headings = [column.heading for metric in absent for column in metric.columns()]
    return ReportLayout(
        groups=report.groups,
        table=report.table,
        leading=report.columns,
        missing=report.missing,
        published_items=published.n_items if published else 0,
        published=published.systems if published else {},
        summary=summary,
        unmeasured=tuple(heading for heading in absent_headings if heading in report.columns),
    )
