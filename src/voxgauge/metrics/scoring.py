"""Turns stored evidence into scores. Nothing here uses audio or a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, cast

from voxgauge.engine.cache import Cache
from voxgauge.engine.remembered import remembered
from voxgauge.metrics.base import Context, Metric, adapter_for
from voxgauge.metrics.describing import described
from voxgauge.metrics.manifest_column import ManifestColumn
from voxgauge.metrics.registry import built_in
from voxgauge.metrics.reward import reward_of
from voxgauge.metrics.subsets import with_mean_of_subsets
from voxgauge.records.aggregates import custom_figure
from voxgauge.records.results import Record
from voxgauge.records.scores import ItemInfo, ItemScore, Measured, Scores
from voxgauge.records.setup import Column, MetricSetup, Setup

_SCORE_FIELDS = [field.name for field in fields(Scores)]


def score_run(
    setup: Setup, measured: Iterable[Measured | ItemScore], cache: Cache | None = None
) -> Record:
    """Score every item with every metric of the run.

    If the items hold earlier scores, those of a metric that is no longer installed are kept. With
    a `cache`, a large run that is repeated does not align its texts again.
    """
    setup, metrics = described(setup)
    setups = {metric.name: metric for metric in setup.metrics}
    installed = {metric.name for metric in metrics}
    uninstalled = [metric for metric in setup.metrics if metric.name not in installed]
    scorers = [_MetricScorer(metric, setups[metric.name].columns) for metric in metrics]

    def score_item(entry: Measured | ItemScore) -> Scores:
        own = Context(entry.measurement, {}, {})
        human = Context(entry.human, {}, {}) if entry.human else None
        parts = []
        if isinstance(entry, ItemScore):
            parts += [_earlier_scores(entry, metric) for metric in uninstalled]
        for scorer in scorers:
            parts += scorer.score(entry.item, own, human)
        return _merged(parts)

    measured = list(measured)
    all_scores: Iterable[Scores] = map(score_item, measured)
    # We cannot tell when a plug-in's code has changed, so scores from plug-ins are not cached.
    ours = (*built_in().values(), ManifestColumn)
    if cache and not uninstalled and all(type(metric) in ours for metric in metrics):
        rules = setup.metrics, setup.protocol, setup.lexicon
        all_scores = remembered(score_item, cast(list[Measured], measured), rules, cache)
    items = tuple(
        ItemScore(
            item=entry.item,
            measurement=entry.measurement,
            human=entry.human,
            reward=reward_of(scores, entry.measurement),
            **_as_keywords(scores),
        )
        for entry, scores in zip(measured, all_scores, strict=True)
    )
    setup = replace(setup, metrics=tuple(_with_custom_figures(m, items) for m in setup.metrics))
    return with_mean_of_subsets(Record(setup, items))


def _as_keywords(scores: Scores) -> dict[str, Any]:
    return {name: getattr(scores, name) for name in _SCORE_FIELDS}


def _with_custom_figures(metric: MetricSetup, items: Sequence[ItemScore]) -> MetricSetup:
    """Return the metric's setup with the results of its own aggregate functions."""
    figures = {c.name: custom_figure(c, items) for c in metric.columns if callable(c.aggregate)}
    return replace(metric, custom_figures=metric.custom_figures | figures)


class _MetricScorer:
    """Scores clips with one metric, and applies the rule for clips that failed."""

    def __init__(self, metric: Metric, columns: Sequence[Column]) -> None:
        self._metric, self._evidence = metric, adapter_for(metric.Evidence)
        self._own_columns = [column for column in columns if column.per_clip and not column.beside]
        self._human_columns = [column for column in columns if column.beside]

    def score(self, item: ItemInfo, own: Context, human: Context | None) -> list[Scores]:
        """Return the metric's scores for the system's clip, and for the human recording."""
        recording = self._score_clip(item, human) if human else None
        if recording:
            own = own._replace(human=recording)
        scores = self._score_clip(item, own)
        if not self._human_columns:
            return [scores]
        recording = recording or Scores()
        values = {
            column.name: recording.values.get(column.beside) for column in self._human_columns
        }
        counts = {
            column.name: recording.counts[column.beside]
            for column in self._human_columns
            if column.beside in recording.counts
        }
        return [scores, Scores(values=values, counts=counts)]

    def _score_clip(self, item: ItemInfo, context: Context) -> Scores:
        """Return the scores of one clip, and add them and its evidence to the context."""
        metric, measurement = self._metric, context.measurement
        stored = measurement.evidence.get(metric.name)
        if stored is None:
            scores = Scores(unchecked=tuple(metric.flags))
        else:
            evidence = self._evidence.validate_python(stored)
            context.evidence[metric.name] = evidence
            scores = metric.score(item, evidence, context)
        # A failed clip gets the worst value of each metric that was asked about it. On any other
        # clip, a missing value means that the column does not apply.
        has_failed = measurement.status != "ok" and metric.name in measurement.evidence
        for column in self._own_columns:
            if scores.values.get(column.name) is not None:
                continue
            # A metric that scored the failed clip itself asks for the worst value by giving None.
            applies = stored is None or column.name in scores.values
            # An error rate gets no worst value, because it would need counts to go with it.
            if has_failed and applies and not column.counted:
                scores.values[column.name] = column.worst
            else:
                scores.values[column.name] = None
        context.scores[metric.name] = scores
        return scores


def _earlier_scores(score: ItemScore, metric: MetricSetup) -> Scores:
    """Return the part of an item's stored scores that came from this metric."""
    names = {*(column.name for column in metric.columns), *metric.cells}

    def own(part: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in part.items() if name in names}

    return Scores(
        values=own(score.values),
        statistics=own(score.statistics),
        counts=own(score.counts),
        stretches=own(score.stretches),
        details=own(score.details),
        defects=tuple(defect for defect in score.defects if defect.name in metric.flags),
        unchecked=tuple(flag for flag in score.unchecked if flag in metric.flags),
    )


def _merged(parts: Sequence[Scores]) -> Scores:
    """Join several metrics' scores of one clip."""
    merged: dict[str, Any] = {}
    for part in parts:
        for name in _SCORE_FIELDS:
            if not (addition := getattr(part, name)):
                continue
            if name not in merged:
                merged[name] = addition
            elif isinstance(addition, dict):
                merged[name] = merged[name] | addition
            else:
                merged[name] = merged[name] + addition
    return Scores(**merged)
