"""Filling in a run's setup with what today's metrics say about themselves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from voxgauge.errors import InputError
from voxgauge.metrics.base import Metric
from voxgauge.metrics.registry import built_in, create, named
from voxgauge.metrics.signatures import scored_with
from voxgauge.protocols import Protocol
from voxgauge.records.setup import CUSTOM, HUMAN, Column, Layout, MetricSetup, Setup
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
        if metric is None:
            setups[stored.name] = stored
            continue
        metric.earlier = {other.name: other for other in metrics}
        columns, extras = list(metric.columns()), metric.extras()
        # A recording is trivially like itself, and a column of the manifest is not about it.
        if setup.human and metric.reference != "gt_audio" and metric.needs:
            shown = [c for c in columns if c.per_clip and (c.decides or c.headline)]
            columns += map(_of_the_human_recordings, shown)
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
        columns = [name for c in metric.columns() for name in dict.fromkeys([c.name, c.heading])]
        for name in (*columns, *metric.flags):
            if name in owners:
                raise InputError(
                    f"The metric {metric.name} has a column or flag named {name!r}, and "
                    f"{owners[name]} already uses that name. Rename it, or leave one metric out."
                )
            owners[name] = f"the metric {metric.name}"


def with_aggregate_functions(setup: Setup) -> Setup:
    """Give a stored run's columns their aggregate functions back, where the metric is installed."""
    protocol, metrics = Protocol.read(setup.protocol, "The run's protocol"), []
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


def _of_the_human_recordings(column: Column) -> Column:
    return replace(
        column,
        name=HUMAN + column.name,
        heading=HUMAN + column.heading,
        title=f"Human {column.title}",
        about=f"{column.title} of the human recordings, to compare the system's figure with.",
        beside=column.name,
        better=None,
        headline=False,
        role="description",
        weight=0.0,
    )


def _layout(protocol: Protocol, metrics: Sequence[Metric], absent: Sequence[Metric]) -> Layout:
    """Return the layout. A built-in metric that is absent still has its keys in the summary."""
    report, published = protocol.report, protocol.report.published
    summary: dict[str, Any] = {}
    for metric in (*absent, *metrics):
        summary.update(metric.extras().summary)
    return Layout(
        groups=report.groups,
        table=report.table,
        leading=report.columns,
        missing=report.missing,
        published_items=published.n_items if published else 0,
        published=published.systems if published else {},
        summary=summary,
        unmeasured=tuple(
            c.heading for m in absent for c in m.columns() if c.heading in report.columns
        ),
    )
