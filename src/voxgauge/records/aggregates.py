"""Computes the figures that are no mean or ratio: percentiles, and a metric's own functions."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import Column


def statistics_of(column: Column, scores: Sequence[ItemScore]) -> NDArray[np.float64]:
    """Return one row of statistics for each clip. The row of a clip that has none is NaN."""
    if column.percentile:
        return np.array([[score.values.get(column.source)] for score in scores], dtype=float)
    rows = [score.statistics.get(column.name) for score in scores]
    no_row = (math.nan,) * max((len(row) for row in rows if row), default=1)
    return np.array([row or no_row for row in rows], dtype=float)


def aggregate_statistics(column: Column, statistics: NDArray[np.float64]) -> float | None:
    """Return the column's figure for these rows, or None if it cannot be worked out."""
    known = statistics[~np.isnan(statistics[:, 0])]
    if not len(known):
        return None
    if column.percentile:
        return float(np.percentile(known, column.percentile))
    if not callable(column.aggregate):  # The metric that has the function is not installed.
        return None
    figure = float(column.aggregate(known))
    return figure if math.isfinite(figure) else None


def custom_figure(column: Column, scores: Sequence[ItemScore]) -> float | None:
    """Return the result of the column's own aggregate function for these clips."""
    return aggregate_statistics(column, statistics_of(column, scores))
