"""The order in which a report or a comparison lists its items."""

from collections.abc import Sequence

import numpy as np

from voxgauge.comparison.systems import Comparison
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.stats.figures import Series
from voxgauge.stats.intervals import Floats

_WER_OF_A_DEFECT = 0.25  # For the order, one defect is as bad as a WER of 25%.
_GAP_OF_A_FAILURE = 1e6  # in standard deviations, so that it outweighs any other gap

ItemClips = Sequence[ItemScore]  # one item's clip in each run


def worst_first(scores: Sequence[ItemScore], metrics: Sequence[Column]) -> list[ItemScore]:
    """Sort clips: failed ones first, then by wrong words and defects, then by the other metrics."""
    badness = np.zeros(len(scores))
    for metric in filter(orders_items, metrics):
        badness += _standardised(Series.of(metric, scores).values, metric)

    def sort_key(index: int) -> tuple[bool, float, float, str]:
        score = scores[index]
        faults = (score.wer or 0.0) + _WER_OF_A_DEFECT * len(score.flags)
        return score.status == "ok", -faults, -badness[index], score.item.id

    return [scores[index] for index in sorted(range(len(scores)), key=sort_key)]


def most_different(comparison: Comparison) -> list[ItemClips]:
    """Sort the items by how much the systems differ on them.

    The items on which only some systems failed come first. The page's `filters.js` follows this
    rule for the systems that the reader chooses.
    """
    # For each run, the index of its clip for each item.
    clip_indices = comparison.paired.places()
    failures = zip(comparison.failed.values(), clip_indices, strict=True)
    has_failed = np.array([mask[indices] for mask, indices in failures], dtype=float)
    gaps = np.ptp(has_failed, axis=0) * _GAP_OF_A_FAILURE
    samples = list(zip(comparison.contest.samples, clip_indices, strict=True))
    for column, metric in enumerate(comparison.metrics):
        if orders_items(metric) or metric is DEFECTIVE:
            by_run = [sample.series[column].values[indices] for sample, indices in samples]
            gaps += np.ptp(_standardised(np.column_stack(by_run), metric), axis=1)
    return [comparison.items[index] for index in np.argsort(-gaps, kind="stable").tolist()]


def orders_items(metric: Column) -> bool:
    """Whether this column takes part in the order of the items."""
    return metric.headline and metric.decides and metric.per_clip


def _standardised(values: Floats, metric: Column) -> Floats:
    """Return each value in standard deviations from the mean, so that higher is worse.

    A missing value counts as the mean.
    """
    known = values[~np.isnan(values)]
    if len(known) == 0 or known.std() == 0:
        return np.zeros_like(values)
    return np.asarray(metric.sign * np.nan_to_num((values - known.mean()) / known.std()))
