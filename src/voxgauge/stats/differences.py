"""One run against another, on each column."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxgauge.records.setup import Column
from voxgauge.stats.contest import Contest
from voxgauge.stats.intervals import (
    ALPHA,
    MIN_TEXTS,
    Clusters,
    Interval,
    Labels,
    Uncertainty,
    bootstrap_interval,
    difference_uncertainty,
)


class GroupDifference(NamedTuple):
    """A language, subset or voice in which one of the two runs is clearly better."""

    group: str
    n: int
    first_value: float
    second_value: float
    better: str
    p_corrected: float


@dataclass(frozen=True, slots=True)
class Difference:
    metric: Column
    first: str
    second: str
    n: int  # texts for which both runs have a value
    first_value: float
    second_value: float
    difference: float  # second minus first
    interval: Interval | None  # 95%, for this difference alone; None with too few texts
    p_value: float | None  # None if the column is not tested, or the texts are too few
    p_corrected: float | None
    better: str | None  # the name of the run that is clearly better, if one is
    detectable_gap: float | None  # None if the texts do not vary
    identical: bool  # on every item
    groups: tuple[GroupDifference, ...]

    @property
    def leader(self) -> str:
        """The run with the better figure."""
        return self.first if self.difference * self.metric.sign > 0 else self.second

    @property
    def exceptions(self) -> list[GroupDifference]:
        """The groups that go against the overall result, the clearest first."""
        against = (group for group in self.groups if group.better != self.better)
        return sorted(against, key=lambda group: group.p_corrected)

    @property
    def verdict(self) -> str:
        if self.better and self.exceptions:
            return f"{self.better} is better, but not in every group"
        if self.better:
            return f"{self.better} is better"
        if self.exceptions:
            return "differs by group"
        if self.identical:
            return "identical"
        if not self.metric.decides:
            return "not tested"
        return "too few items" if self.p_value is None else "no clear difference"


def uncertainty_of(contest: Contest, a: int, b: int, at: int, items: Labels) -> Uncertainty:
    """Return the standard error of b's mean or pooled rate minus a's, over other texts."""
    tops, bottoms = contest.by_item[:2, :, :, at][:, items]
    clusters = Clusters(*(labels[items] for labels in contest.clusters))
    return difference_uncertainty(clusters, *((tops[:, s], bottoms[:, s]) for s in (a, b)))


def difference_interval(
    contest: Contest, a: int, b: int, at: int, items: Labels
) -> Interval | None:
    """Return the 95% interval of b's figure minus a's on these items."""
    column = contest.columns[at]

    def difference(chosen: Labels) -> float | None:
        values = []
        for series, owners in (
            (contest.samples[s].series[at], contest.samples[s].items) for s in (a, b)
        ):
            times_chosen = np.bincount(items[chosen], minlength=len(contest.clusters.texts))[owners]
            values.append(series.select(np.arange(len(owners)).repeat(times_chosen)).value())
        old, new = values
        return None if old is None or new is None else new - old

    if not column.per_clip:
        ends = bootstrap_interval(contest.clusters.texts[items], difference)
        return ends if isinstance(ends, Interval) else None
    uncertainty, change = (
        uncertainty_of(contest, a, b, at, items),
        difference(np.arange(len(items))),
    )
    if change is None or uncertainty.clusters < MIN_TEXTS:
        return None
    margin = float(uncertainty.margin(1 - ALPHA / 2))
    widest = max(column.bounds[1] - column.bounds[0], abs(change))
    return Interval(max(change - margin, -widest), min(change + margin, widest))
