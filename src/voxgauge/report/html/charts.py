"""Working out where the parts of the pages' charts go.

Every place and size is a percentage of the chart's width or height. The templates draw the charts.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxgauge.comparison.leaderboard import Board
from voxgauge.records.setup import Column, Spread
from voxgauge.stats.differences import Difference
from voxgauge.stats.results import Results
from voxgauge.stats.summary import GroupSummary

_MOST_BARS = 20
_GRID_LINES = 4  # A curve has about this many horizontal lines.
_LABEL_WIDTH = 19  # the least distance between two labels under a curve
_ROUNDING = 1e-9  # This keeps a value such as 0.3 / 0.1 from falling just under a whole number.


class Axis(NamedTuple):
    """The values at the two ends of an axis."""

    low: float
    high: float

    def place(self, value: float) -> float:
        """Return where a value lies, from 0 to 100. A value beyond an end is put at that end."""
        share = (value - self.low) / ((self.high - self.low) or 1.0)
        return round(100 * min(max(float(share), 0.0), 1.0), 2)


class HistogramBar(NamedTuple):
    label: str  # its range of values
    size: int  # its number of clips
    height: float


class Histogram(NamedTuple):
    bars: list[HistogramBar]
    ticks: list[str]  # the labels at the left, in the middle and at the right


class CurvePoint(NamedTuple):
    label: str
    x: float
    y: float
    ends: list[float]  # the y of each end of its interval, if it has one
    is_tied: bool  # It is the best, or tied with the best.


class Curve(NamedTuple):
    """One metric over a series of checkpoints."""

    points: list[CurvePoint]
    levels: list[tuple[float, str]]  # the y and the label of each horizontal line
    steps: list[tuple[float, str]]  # the x and the text of each label along the bottom


def axis_over(values: Sequence[float], margin: float = 0.0) -> Axis:
    """Return an axis that holds all the values. `margin` adds a share of their range below."""
    low, high = min(values, default=0.0), max(values, default=0.0)
    return Axis(low - margin * (high - low), high)


def group_axes(groups: Sequence[GroupSummary], metrics: Sequence[Column]) -> dict[str, Axis]:
    """Return an axis for each metric, which holds every group's value and most of the intervals.

    The outermost tenth of the intervals may run off the axis, so that they do not squeeze the rest.
    """
    axes = {}
    for metric in metrics:
        figures = [group.figures[metric.name] for group in groups]
        values = [figure.value for figure in figures if figure.value is not None]
        if intervals := [figure.interval for figure in figures if figure.interval]:
            lows, highs = zip(*intervals, strict=True)
            values.append(np.quantile(lows, 0.1, method="lower"))
            values.append(np.quantile(highs, 0.9, method="higher"))
        axes[metric.name] = axis_over(values)
    return axes


def histogram(metric: Column, run: Results) -> Histogram | None:
    """Return a histogram of the clips' values, or None if no clip has a value."""
    values = np.array([score.values.get(metric.name) for score in run.items], dtype=float)
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    # The outer bars also hold the rare extremes, which would squeeze all else into one bar.
    low = 0.0 if metric.better == "lower" else float(np.quantile(values, 0.005, method="lower"))
    high = float(np.quantile(values, 0.99, method="higher"))
    width = _round_up(max(high - low, 0.1) / (_MOST_BARS - 2))
    first = math.floor(low / width)  # The first bar starts at this multiple of `width`.
    n_bars = math.floor(high / width + _ROUNDING) - first + 1
    n_bars = max(n_bars + n_bars % 2, _MOST_BARS // 2)  # An even number has an edge in the middle.
    bar_of_each_clip = np.floor(values / width + _ROUNDING).astype(int) - first
    sizes = np.bincount(np.clip(bar_of_each_clip, 0, n_bars - 1), minlength=n_bars)
    edges = [_tick_label(metric, (first + n) * width) for n in range(n_bars + 1)]
    if values.min() < first * width:
        edges[0] += " or less"
    if values.max() > (first + n_bars) * width:
        edges[-1] += " or more"
    bars = [
        HistogramBar(f"{edges[n]} to {edges[n + 1]}", int(size), round(100 * size / sizes.max(), 1))
        for n, size in enumerate(sizes)
    ]
    return Histogram(bars, [edges[0], edges[n_bars // 2], edges[-1]])


def spreads(metric: Column, run: Results) -> dict[str, Spread]:
    """Return the metric's scale, such as what different speakers score, and then the run's clips.

    The result is empty if the metric has no scale, or if no clip has a value.
    """
    scale = run.setup.scales.get(metric.name)
    all_values = (score.values.get(metric.name) for score in run.items if score.status == "ok")
    values = [value for value in all_values if value is not None]
    if not scale or not values:
        return {}
    low, high = np.percentile(values, [5, 95]).tolist()
    return scale | {"These clips": Spread(len(values), float(np.mean(values)), low, high)}


def difference_axis(differences: Sequence[Difference], metric: Column) -> Axis:
    """Return an axis with 0 in the middle, which holds the metric's difference in every pair."""
    own = [one for one in differences if one.metric == metric]
    largest = max(abs(value) for one in own for value in (one.difference, *(one.interval or ())))
    reach = 1.08 * largest or 1.0
    return Axis(-reach, reach)


def curve(board: Board, metric: Column, steps: Mapping[str, float]) -> Curve:
    """Return a metric's curve. `steps` has the number of each checkpoint, by its name."""
    cells = {row.name: row.cells[metric.name] for row in board.rows}
    values = {name: value for name in steps if (value := cells[name].value) is not None}
    interval_ends = [end for name in values for end in cells[name].interval or ()]
    levels = _round_levels(axis_over([*values.values(), *interval_ends]))
    y_axis = Axis(levels[-1], levels[0])  # On a screen, y grows downwards.
    first, last = axis_over(list(steps.values()))
    margin = 0.05 * (last - first)
    x_axis = Axis(first - margin, last + margin)
    points = [
        CurvePoint(
            label=f"{name}: {metric.format(value)}",
            x=x_axis.place(steps[name]),
            y=y_axis.place(value),
            ends=[y_axis.place(end) for end in cells[name].interval or ()],
            is_tied=cells[name].tied_with_best and board.tested,
        )
        for name, value in values.items()
    ]
    x_labels: list[tuple[float, str]] = []
    for number in steps.values():
        x = x_axis.place(number)
        if not x_labels or x - x_labels[-1][0] >= _LABEL_WIDTH:
            x_labels.append((x, f"{number:,.10g}"))
    y_labels = [(y_axis.place(level), _tick_label(metric, level)) for level in levels]
    return Curve(points, y_labels, x_labels)


def _round_levels(axis: Axis) -> list[float]:
    """Return two or more evenly spaced round values that reach over the whole axis."""
    step = _round_up(max(axis.high - axis.low, 0.01) / _GRID_LINES)
    first = math.floor(axis.low / step + _ROUNDING)
    last = max(math.ceil(axis.high / step - _ROUNDING), first + 1)
    return [n * step for n in range(first, last + 1)]


def _round_up(least: float) -> float:
    """Return the smallest round number, such as 0.2, 2.5 or 50, that is not under `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)


def _tick_label(metric: Column, value: float) -> str:
    if metric.unit == "%":
        return f"{100 * value:g}%"
    return f"{value:g} {metric.unit}".strip()
