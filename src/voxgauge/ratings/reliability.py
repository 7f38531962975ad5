"""How well the listeners agree with each other, and each automatic metric with them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxgauge.ratings.model import rounded
from voxgauge.records.setup import Column
from voxgauge.stats.intervals import Floats, Labels

_FEWEST_TO_CORRELATE = 3
_FEWEST_SHARED_CLIPS = 8  # With fewer, a listener's correlation is mostly chance.


class Reliability(NamedTuple):
    """How well the listeners agree. A figure is None if too few clips have two listeners."""

    alpha: float | None  # Krippendorff's, for interval data
    median_correlation: float | None  # of a listener with the mean of the others
    n_correlated: int  # listeners for whom that correlation is known
    n_contrary: int  # those among them for whom it is 0 or less


class MetricAgreement(NamedTuple):
    """How well a metric agrees with the listeners. A positive Spearman correlation is agreement."""

    metric: Column
    by_clip: float | None
    by_system: float | None
    n_pairs: int  # pairs of systems between which the listeners found a clear difference
    n_pairs_in_order: int  # those that the metric puts in the same order


def reliability(values: Floats, listeners: Labels, units: Labels) -> Reliability:
    """Return how well the listeners agree, given each rating's value, listener and unit.

    A unit is what was rated: a clip, or a pair of clips.
    """
    # A listener who rated a unit twice counts once, with the mean.
    cells, cell_of = np.unique(np.column_stack([listeners, units]), axis=0, return_inverse=True)
    values = np.bincount(cell_of.ravel(), values) / np.bincount(cell_of.ravel())
    sizes = np.bincount(cells[:, 1])[cells[:, 1]]
    is_shared = sizes > 1
    if not is_shared.any():
        return Reliability(None, None, 0, 0)
    values, sizes, (listeners, units) = values[is_shared], sizes[is_shared], cells[is_shared].T
    sums = np.bincount(units, values)[units]

    within = ((values - sums / sizes) ** 2 * sizes / (sizes - 1)).mean()
    overall = values.var(ddof=1)
    alpha = rounded(1 - within / overall) if np.ptp(values) else None

    others = (sums - values) / (sizes - 1)
    starts = np.flatnonzero(np.diff(listeners)) + 1
    correlations = [
        _pearson(own, theirs) or 0.0
        for own, theirs in zip(np.split(values, starts), np.split(others, starts), strict=True)
        if len(own) >= _FEWEST_SHARED_CLIPS and np.ptp(theirs)
    ]
    median = float(np.median(correlations)) if correlations else None
    return Reliability(alpha, median, len(correlations), sum(r <= 0 for r in correlations))


def spearman(one: Floats | Sequence[float], other: Floats | Sequence[float]) -> float | None:
    """Return the rank correlation of the entries that both have, or None if it is not defined."""
    table = np.array([one, other], dtype=float)
    table = table[:, np.isfinite(table).all(axis=0)]
    return _pearson(*map(_ranks, table)) if table.shape[1] >= _FEWEST_TO_CORRELATE else None


def _ranks(values: Floats) -> Floats:
    """Return ranks, with equal values sharing their mean. scipy.stats is slow to import."""
    _, which, counts = np.unique(values.round(10), return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[which])


def _pearson(one: Floats, other: Floats) -> float | None:
    return rounded(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else None
