"""Paired tests of every system against every other, on each column, for any set of the items.

Systems, columns and items are given by their numbers. `a` and `b` are two systems, and `col` is a
column.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxgauge.records.setup import Column
from voxgauge.stats.figures import Figure, Series, figures
from voxgauge.stats.intervals import (
    ALPHA,
    MIN_TEXTS,
    Clusters,
    Floats,
    Interval,
    Labels,
    Mask,
    Uncertainty,
    bootstrap_interval,
    difference_uncertainty,
    divide,
    sum_by,
)
from voxgauge.stats.randomisation import holm, p_values_of_a_gap, p_values_of_sums

_ROUNDING = 1e-9  # a gap below this is floating-point noise


class Sample(NamedTuple):
    """One system's clips, in the order of the items."""

    series: Sequence[Series]  # one for each column
    items: Labels  # the number of each clip's item; takes share one
    failed: Mask  # which clips could not be scored


@dataclass(frozen=True)
class Outcomes:
    """The results of the tests on one set of items.

    In each array of systems x systems x columns, [a, b] is about b being worse than a.
    """

    columns: Sequence[Column]
    badness: Floats  # systems x columns: the figures, turned so that higher is worse
    gaps: Floats  # between the values that were tested
    p_worse: Floats  # one-sided, and not corrected
    n_texts: Floats  # for which both systems have a value

    def best(self, col: int) -> list[int]:
        """Return the system with the best figure, or all that share it."""
        badness = self.badness[:, col]
        return np.flatnonzero(badness <= badness.min() + _ROUNDING).tolist()

    def can_test(self, a: int, b: int, col: int) -> bool:
        """Whether there are enough texts for any result to be significant."""
        smallest_p = 2 * 0.5 ** self.n_texts[a, b, col] * (len(self.badness) - 1)
        return bool(self.columns[col].decides and smallest_p < ALPHA)

    def p_value(self, a: int, b: int, col: int) -> float:
        """Return the two-sided p-value, in the direction of the figures that the reader sees."""
        better, worse = (a, b) if self.badness[a, col] <= self.badness[b, col] else (b, a)
        return min(2 * float(self.p_worse[better, worse, col]), 1.0)

    def p_corrected(self, a: int, b: int, col: int) -> float:
        """Return the two-sided p-value after Holm's correction.

        The correction is over the tests of `a` against each other system.
        """
        has_figure = np.isfinite(self.badness[:, col])
        others = [s for s in range(len(self.badness)) if s == b or (s != a and has_figure[s])]
        corrected = holm(np.array([self.p_value(a, other, col) for other in others]))
        return float(corrected[others.index(b)])

    def matters(self, a: int, b: int, col: int) -> bool:
        """Whether `b` is worse than `a` by the column's smallest difference or more."""
        least = max(self.columns[col].smallest_difference - _ROUNDING, _ROUNDING)
        return bool(self.gaps[a, b, col] >= least)

    def beats(self, a: int, b: int, col: int, *, anchor: int | None = None, times: int = 1) -> bool:
        """Whether `a` is clearly better than `b`.

        The correction is over the tests of `anchor`, which is `a` by default. `times` is the number
        of groups in which the same question is asked.
        """
        if not (self.badness[a, col] < self.badness[b, col] and self.matters(a, b, col)):
            return False
        p = self.p_corrected(b, a, col) if anchor == b else self.p_corrected(a, b, col)
        return p * times < ALPHA


@dataclass(frozen=True)
class Contest:
    """The values of several systems on the same items, from which tests are computed."""

    columns: tuple[Column, ...]
    samples: Sequence[Sample]
    clusters: Clusters  # of the items

    def series(self, system: int, col: int, items: Labels) -> Series:
        """Return one system's clips of these items, on one column."""
        return self.samples[system].series[col].select(self.clips(system, items))

    def clips(self, system: int, items: Labels) -> Mask:
        """Return which of one system's clips belong to these items."""
        chosen = np.zeros(len(self.clusters.texts), bool)
        chosen[items] = True
        return np.asarray(chosen[self.samples[system].items])

    def figures(self, system: int, items: Labels) -> list[Figure]:
        """Return one system's figure and interval for each column, on these items."""
        sample, clips = self.samples[system], self.clips(system, items)
        clusters = Clusters(*(labels[sample.items[clips]] for labels in self.clusters))
        return figures(clusters, [series.select(clips) for series in sample.series])

    def margin(self, a: int, b: int, col: int, items: Labels, *levels: float) -> float:
        """Return the standard error of a difference, times Student's quantiles at these levels."""
        return float(self._uncertainty(a, b, col, items).margin(*levels))

    def difference_interval(self, a: int, b: int, col: int, items: Labels) -> Interval | None:
        """Return the 95% interval of b's figure minus a's on these items."""
        column = self.columns[col]

        def difference(chosen: Labels) -> float | None:
            """Return the difference on a sample of the items, in which an item may repeat."""
            times_chosen = np.bincount(items[chosen], minlength=len(self.clusters.texts))
            values = []
            for all_series, owners, _ in (self.samples[a], self.samples[b]):
                clips = np.arange(len(owners)).repeat(times_chosen[owners])
                values.append(all_series[col].select(clips).value())
            old, new = values
            return None if old is None or new is None else new - old

        if not column.per_clip:
            ends = bootstrap_interval(self.clusters.texts[items], difference)
            return ends if isinstance(ends, Interval) else None
        uncertainty, change = self._uncertainty(a, b, col, items), difference(np.arange(len(items)))
        if change is None or uncertainty.clusters < MIN_TEXTS:
            return None
        margin = float(uncertainty.margin(1 - ALPHA / 2))
        widest = max(column.bounds[1] - column.bounds[0], abs(change))
        return Interval(max(change - margin, -widest), min(change + margin, widest))

    def _uncertainty(self, a: int, b: int, col: int, items: Labels) -> Uncertainty:
        """Return the standard error of b's mean or pooled rate minus a's, over other texts."""
        tops, bottoms = self.by_item[:2, :, :, col][:, items]
        clusters = Clusters(*(labels[items] for labels in self.clusters))
        return difference_uncertainty(clusters, *((tops[:, s], bottoms[:, s]) for s in (a, b)))

    def outcomes(self, items: Labels) -> Outcomes:
        """Test every pair of systems on every column, using only these items."""
        n_systems, signs = len(self.samples), [column.sign for column in self.columns]
        tops, bottoms, values, sizes = (table[items] for table in self.by_item)
        badness = divide(tops.sum(axis=0), bottoms.sum(axis=0)) * signs
        badness[~bottoms.any(axis=0)] = math.inf

        # Each pair of systems is tested on the items for which both have a value.
        first, second = np.triu_indices(n_systems, 1)
        shared = (sizes[:, first] > 0) & (sizes[:, second] > 0)  # items x pairs x columns
        texts = self.clusters.texts[items]
        differences = sum_by(texts, (values[:, second] - values[:, first]) * shared * signs)
        size = (np.maximum(sizes[:, first], sizes[:, second]) * shared).sum(axis=0)
        gaps, n_texts = np.zeros((2, n_systems, n_systems, len(signs)))
        gaps[first, second] = divide(differences.sum(axis=0), size)
        n_texts[first, second] = np.sign(sum_by(texts, shared.astype(float))).sum(axis=0)

        # All means and pooled rates are tested in one pass.
        p_worse = np.ones_like(gaps)
        tested = [col for col, c in enumerate(self.columns) if c.decides and c.per_clip]
        of_second, of_first = p_values_of_sums(
            differences[..., tested].reshape(len(differences), -1)
        )
        shape = len(first), len(tested)
        p_worse[first[:, None], second[:, None], tested] = of_second.reshape(shape)
        p_worse[second[:, None], first[:, None], tested] = of_first.reshape(shape)

        # A percentile or a metric's own aggregate is no sum, so each is tested separately.
        for col, column in enumerate(self.columns):
            if column.per_clip:
                continue
            for system in range(n_systems):
                value = self.series(system, col, items).value()
                badness[system, col] = math.inf if value is None else value * signs[col]
            for pair, (a, b) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
                if column.decides and shared[:, pair, col].any():
                    result = self._test_a_function(a, b, col, items[shared[:, pair, col]])
                    gaps[a, b, col], p_worse[a, b, col], p_worse[b, a, col] = result
        gaps, n_texts = gaps - gaps.swapaxes(0, 1), n_texts + n_texts.swapaxes(0, 1)
        return Outcomes(self.columns, badness, gaps, p_worse, n_texts)

    def _test_a_function(
        self, a: int, b: int, col: int, items: Labels
    ) -> tuple[float, float, float]:
        """Return the gap on a percentile or on a metric's own aggregate, and both p-values."""
        one, other = self.series(a, col, items), self.series(b, col, items)
        statistics = np.concatenate([one.statistics, other.statistics])
        both = Series(one.column, statistics[:, 0], statistics)
        owners = np.concatenate([self.samples[s].items[self.clips(s, items)] for s in (a, b)])
        numbers, texts = np.unique(self.clusters.texts[owners], return_inverse=True)
        is_of_b = np.arange(len(owners)) >= len(one.values)

        def gap_after(swapped: Mask) -> float:
            now_of_b = is_of_b ^ swapped[texts]
            old, new = both.select(~now_of_b).value(), both.select(now_of_b).value()
            return math.nan if old is None or new is None else (new - old) * one.column.sign

        gap = gap_after(np.zeros(len(numbers), bool))
        return gap, *p_values_of_a_gap(gap_after, len(numbers))

    @cached_property
    def by_item(self) -> Floats:
        """Four tables of items x systems x columns.

        The first two hold the numerators and denominators of the figures. The last two hold what is
        tested: the same for an item's average take.
        """
        tables = np.zeros((4, len(self.clusters.texts), len(self.samples), len(self.columns)))
        for system, (all_series, items, failed) in enumerate(self.samples):
            for col, series in enumerate(all_series):
                tops, bottoms = series.ratios(series.column.pooled)
                tested = _as_tested(series.column, tops, bottoms, failed)
                parts = np.column_stack([tops, bottoms, tested, bottoms, bottoms > 0])
                sums = sum_by(items, parts).T
                tables[:, :, system, col] = *sums[:2], *divide(sums[2:4], sums[4])
        return tables


def _as_tested(column: Column, tops: Floats, bottoms: Floats, failed: Mask) -> Floats:
    """Return the clips' numerators as the test uses them.

    An error rate is capped at 100%, and a failed clip gets at least the column's worst value.
    """
    if column.counted:
        # At most 100%, or one runaway transcript of the better system would hide all other errors.
        return np.minimum(tops, bottoms)
    if column.worst is None:
        return tops
    # ZeroBench gives a failed clip its duration as excess silence, which may be next to nothing.
    return np.where(failed & (tops * column.sign < column.worst * column.sign), column.worst, tops)
