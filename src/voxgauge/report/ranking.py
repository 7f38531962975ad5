"""Which items a report puts first."""

from collections.abc import Sequence

import numpy as np

from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.stats.comparison import Comparison
from voxgauge.stats.figures import Series
from voxgauge.stats.intervals import Floats

_DEFECT_AS_ERRORS = 0.25  # in ranking, a defect weighs as much as a quarter of the words wrong
_FAILURE_AS_DEVIATIONS = 1e6

Row = Sequence[ItemScore]  # one item in each run


def worst_first(scores: Sequence[ItemScore], metrics: Sequence[Column]) -> list[ItemScore]:
    """Failed clips, then by wrong words and defects, then by the other headline metrics."""
    headlines = (_badness(Series.of(m, scores).values, m) for m in metrics if _is_ranked(m))
    rest = sum(headlines, np.zeros(len(scores)))

    def rank(at: int) -> tuple[bool, float, float, str]:
        score = scores[at]
        faults = (score.wer or 0.0) + _DEFECT_AS_ERRORS * len(score.flags)
        return score.status == "ok", -faults, -rest[at], score.item.id

    return [scores[at] for at in sorted(range(len(scores)), key=rank)]


def most_different(comparison: Comparison) -> list[Row]:
    """Every row: first where only some runs' clips failed, then by how far the runs differ."""
    places = comparison.paired.places()
    samples = list(zip(comparison.contest.samples, places, strict=True))
    failed = [mask[place] for mask, place in zip(comparison.failed.values(), places, strict=True)]
    gaps = np.ptp(np.array(failed, dtype=float), axis=0) * _FAILURE_AS_DEVIATIONS
    for at, metric in enumerate(comparison.metrics):
        if _is_ranked(metric) or metric is DEFECTIVE:
            table = np.column_stack([sample.series[at].values[place] for sample, place in samples])
            gaps += np.ptp(_badness(table, metric), axis=1)
    return [comparison.items[at] for at in np.argsort(-gaps, kind="stable").tolist()]


def _is_ranked(metric: Column) -> bool:
    return metric.headline and metric.decides and metric.per_clip


def _badness(values: Floats, metric: Column) -> Floats:
    """In standard deviations from the mean; higher is worse."""
    known = values[~np.isnan(values)]
    if not len(known) or not (spread := known.std()):
        return np.zeros_like(values)
    return np.asarray(metric.sign * np.nan_to_num((values - known.mean()) / spread))
