"""Builds the content of `summary.json`. docs/runs.md describes its keys."""

import json
from collections.abc import Sequence
from typing import Any

from voxgauge.records.setup import Column
from voxgauge.stats.figures import Figure
from voxgauge.stats.results import Results
from voxgauge.stats.summary import GroupSummary
from voxgauge.stats.takes import Takes


def summary_json(run: Results) -> str:
    setup, summary, layout = run.setup, run.summary, run.setup.layout

    def describe(group: GroupSummary) -> dict[str, Any]:
        """Return the figures of one group of items, or of the whole run."""
        keys: dict[str, Any] = {"n": group.n}
        for metric in run.columns:
            keys |= _figure_keys(metric, group.figures[metric.name])
            if of_the_system := group.on_same_items.get(metric.name):
                keys[f"{metric.heading}_system"] = of_the_system.value
        # A published protocol's file has the keys of its metrics even if they were not measured.
        return keys | {
            f"{name}_{key}": None for name in layout.unmeasured for key in ("mean", "median")
        }

    document: dict[str, Any] = {
        "system": run.name,
        "benchmark": setup.benchmark,
        "protocol": setup.protocol_name,
        "signatures": {metric.name: metric.signature for metric in setup.metrics},
        "signature": run.signature,
        "n_items": run.n_items,
        "n_scored": len(run.items),
        "complete": run.complete,
        "labels": run.labels,
        "notes": run.notes,
        "missing": setup.missing,
        "device": setup.device or None,
        **layout.summary,
        "overall": describe(summary.overall),
        **{
            f"by_{column.replace('+', '_')}": {name: describe(g) for name, g in groups.items()}
            for column, groups in summary.groups.items()
        },
        **({"takes": takes_json(run.takes, run.columns)} if run.takes else {}),
        "n_failed": sum(summary.statuses.values()),
        "failed_clips": summary.statuses,
        "flags": {name: _share(figure) for name, figure in summary.flags.items()},
        "spans": {kind: accuracy._asdict() for kind, accuracy in summary.span_kinds.items()},
        "worst_words": [
            {"word": w.word, "wrong": w.wrong, "total": w.total, "heard": w.heard}
            for w in summary.worst_words
        ],
        "mispronounced_words": [word._asdict() for word in summary.mispronounced_words],
        "word_errors": summary.blame,
    }
    for column in run.columns:
        if column.unit == "%" and column.limits == (0, 1) and column.per_clip:
            # A clip's own value may be a share too, so count the clips whose value is 100%.
            count = sum(score.values.get(column.name) == 1 for score in run.items)
            figure = summary.overall.figures[column.name]
            document[column.heading] = _share(figure) | {"count": count}
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def takes_json(takes: Takes, columns: Sequence[Column]) -> dict[str, Any]:
    headings = {column.name: column.heading for column in columns}
    return {
        "names": takes.names,
        "n_items": takes.n_items,
        "spread": {headings.get(name, name): s._asdict() for name, s in takes.spread.items()},
        "duration_deviation": takes.duration_deviation,
        "identical": takes.identical,
        "always": [item._asdict() for item in takes.always],
        "sometimes": [item._asdict() for item in takes.sometimes],
    }


def _figure_keys(metric: Column, figure: Figure) -> dict[str, Any]:
    """Return a figure's parts under keys such as `wer_mean` and `wer_mean_ci`."""
    if not metric.per_clip:
        return {metric.heading: figure.value, f"{metric.heading}_ci": figure.interval}
    keys: dict[str, Any] = {
        "mean": figure.mean,
        "median": figure.median,
        "mean_ci": figure.mean_interval,
        "missing": figure.n_missing,
    }
    if metric.counted:
        keys |= {"pooled": figure.pooled, "pooled_ci": figure.pooled_interval}
        if figure.counts:
            keys |= figure.counts._asdict()
    return {f"{metric.heading}_{key}": value for key, value in keys.items()}


def _share(figure: Figure) -> dict[str, Any]:
    """Return a share of the clips as a count, a rate and an interval."""
    count = round((figure.mean or 0) * figure.n)
    return {"count": count, "rate": figure.mean, "ci": figure.interval}
