"""From clips' values to a figure. The summary, the gate and `compare` all aggregate here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from voxgauge.alignment import ErrorCounts
from voxgauge.records.aggregates import aggregate_statistics, statistics_of
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.stats.intervals import (
    Clusters,
    Floats,
    Interval,
    Labels,
    Mask,
    Ratios,
    bootstrap_interval,
    intervals,
    percentile_interval,
)
from voxgauge.wording import counted


@dataclass(frozen=True, slots=True)
class Figure:
    """One column's result for a set of clips."""

    value: float | None  # the one that counts, such as the pooled rate or the mean
    interval: Interval | None  # 95%
    n: int  # clips that have a value
    n_missing: int
    no_interval: str = ""  # why there is none
    mean: float | None = None
    mean_interval: Interval | None = None
    median: float | None = None
    pooled: float | None = None
    pooled_interval: Interval | None = None
    counts: ErrorCounts | None = None


@dataclass(frozen=True)
class Series:
    """One column's value on each clip."""

    column: Column
    values: Floats  # NaN where there is none; without `column.per_clip`, the first statistic
    statistics: Floats  # clips x the four counts of an error rate, or x an aggregate's statistics

    @classmethod
    def of(cls, column: Column, scores: Sequence[ItemScore]) -> Self:
        """Collect one column's values from the clips' scores."""
        if not column.per_clip:
            statistics = statistics_of(column, scores)
            return cls(column, statistics[:, 0], statistics)
        if column.name == DEFECTIVE.name:
            return cls.of_values(column, [is_defective(score) for score in scores])
        series = cls.of_values(column, [score.values.get(column.name) for score in scores])
        if not column.counted:
            return series
        counts = [count for s in scores for count in s.counts.get(column.name, (0, 0, 0, 0))]
        return replace(series, statistics=np.array(counts, dtype=float).reshape(-1, 4))

    @classmethod
    def of_values(cls, column: Column, values: Sequence[float | None] | Mask) -> Self:
        """Make a series from one plain value for each clip."""
        return cls(column, np.array(values, dtype=float), np.empty((len(values), 0)))

    def select(self, rows: Labels | Mask) -> "Series":
        """Return the series of only these clips."""
        return Series(self.column, self.values[rows], self.statistics[rows])

    def ratios(self, pooled: bool) -> Ratios:
        """Return the numerators and denominators whose sums make the pooled rate or the mean."""
        if pooled and self.column.counted:
            return self.statistics[:, :-1].sum(axis=1), self.statistics[:, -1]
        return np.nan_to_num(self.values), np.isfinite(self.values).astype(float)

    def value(self) -> float | None:
        """Return the figure of these clips, or None if none of them has a value."""
        if self.column.per_clip:
            return ratio_of_sums(*self.ratios(self.column.pooled))
        return aggregate_statistics(self.column, self.statistics)


def is_defective(score: ItemScore, flags: Collection[str] | None = None) -> bool:
    """Whether the clip failed or has a defect. `flags` are those that count, if not all do."""
    is_flagged = any(flags is None or defect.name in flags for defect in score.defects)
    return is_flagged or score.status != "ok"


def ratio_of_sums(tops: Floats, bottoms: Floats) -> float | None:
    """Return the sum of the numerators over that of the denominators, or None if all are 0."""
    return float(tops.sum() / max(bottoms.sum(), 1)) if bottoms.any() or tops.any() else None


def failed(scores: Sequence[ItemScore]) -> Mask:
    """Return which of the clips could not be scored."""
    return np.array([score.status != "ok" for score in scores])


def failure_count(has_failed: Mask) -> str:
    """Return words such as "2 of 50 clips failed", or an empty string if none failed."""
    clips = counted(len(has_failed), "clip")
    return f"{has_failed.sum():,} of {clips} failed" if has_failed.any() else ""


def figures(clusters: Clusters, all_series: Sequence[Series]) -> list[Figure]:
    """Return each column's figure with its interval. `clusters` are those of the clips."""
    # Each column is there twice: its mean, then its pooled rate.
    ratios = [series.ratios(pooled) for series in all_series for pooled in (False, True)]
    tops, bottoms = (np.column_stack(part) for part in zip(*ratios, strict=True))
    columns = [series.column for series in all_series for _ in range(2)]
    ends = intervals(clusters, (tops, bottoms), columns, bottoms[:, 1::2].repeat(2, axis=1))
    return [
        _figure(series, clusters, of_mean, of_pooled)
        for series, of_mean, of_pooled in zip(all_series, ends[0::2], ends[1::2], strict=True)
    ]


def _figure(
    series: Series, clusters: Clusters, of_mean: Interval | str, of_pooled: Interval | str
) -> Figure:
    """Put a figure together. Each of the two intervals may be the reason that there is none."""
    column, known = series.column, series.values[~np.isnan(series.values)]
    if not len(known):
        return Figure(None, None, 0, len(series.values))
    if column.percentile:
        ends = percentile_interval(clusters, series.values, column.percentile)
    elif not column.per_clip:
        ends = bootstrap_interval(clusters.texts, lambda rows: series.select(rows).value())
    else:
        ends = of_pooled if column.pooled else of_mean
    figure = Figure(
        value=series.value(),
        interval=_if_any(ends),
        n=len(known),
        n_missing=len(series.values) - len(known),
        no_interval=ends if isinstance(ends, str) else "",
    )
    if column.per_clip:
        mean, median = ratio_of_sums(*series.ratios(pooled=False)), float(np.median(known))
        figure = replace(figure, mean=mean, mean_interval=_if_any(of_mean), median=median)
    if column.counted:
        counts = ErrorCounts(*series.statistics.sum(axis=0).astype(int).tolist())
        figure = replace(
            figure, pooled=counts.rate, pooled_interval=_if_any(of_pooled), counts=counts
        )
    return figure


def _if_any(ends: Interval | str) -> Interval | None:
    """Return the interval, or None in place of the reason that there is none."""
    return None if isinstance(ends, str) else ends
