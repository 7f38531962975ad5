"""The geometry of the pages' charts. Places and sizes are percentages of a chart."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from voxgauge.records.setup import Column, Spread
from voxgauge.stats.differences import Difference
from voxgauge.stats.leaderboard import Board
from voxgauge.stats.results import Results
from voxgauge.stats.summary import GroupSummary

_BINS = 20
_LEVELS = 4  # about as many lines across a curve
_LABEL_WIDTH = 19


class Axis(NamedTuple):
    low: float
    high: float

    def place(self, value: float) -> float:
        share = (value - self.low) / ((self.high - self.low) or 1.0)
        return round(100 * min(max(float(share), 0.0), 1.0), 2)


class Bar(NamedTuple):
    label: str
    size: int  # items
    height: float


class Histogram(NamedTuple):
    metric: Column
    bars: list[Bar]
    ticks: list[str]  # left, middle and right


class Point(NamedTuple):
    label: str
    x: float
    y: float
    ends: list[float]  # of its interval, if it has one
    is_tied: bool


class Curve(NamedTuple):
    points: list[Point]
    levels: list[tuple[float, str]]  # places and labels, down the side
    steps: list[tuple[float, str]]  # and along the bottom


def axis_over(values: Sequence[float], margin: float = 0.0) -> Axis:
    low, high = min(values, default=0.0), max(values, default=0.0)
    return Axis(low - margin * (high - low), high)


def group_axes(groups: Sequence[GroupSummary], metrics: Sequence[Column]) -> dict[str, Axis]:
    """Each metric's axis. Among many groups, the widest tenth of the intervals run off it."""
    axes = {}
    for metric in metrics:
        figures = [group.figures[metric.name] for group in groups]
        values = [figure.value for figure in figures if figure.value is not None]
        if ends := [figure.interval for figure in figures if figure.interval]:
            lows, highs = zip(*ends, strict=True)
            values += [
                np.quantile(lows, 0.1, method="lower"),
                np.quantile(highs, 0.9, method="higher"),
            ]
        axes[metric.name] = axis_over(values)
    return axes


def histogram(metric: Column, run: Results) -> Histogram | None:
    values = np.array([score.values.get(metric.name) for score in run.items], dtype=float)
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    # The outer bars take in the rare extremes, which would squeeze all else into one bar.
    low = 0.0 if metric.better == "lower" else float(np.quantile(values, 0.005, method="lower"))
    high = float(np.quantile(values, 0.99, method="higher"))
    step = _round_step(max(high - low, 0.1) / (_BINS - 2))
    first = math.floor(low / step)
    count = math.floor(high / step + 1e-9) - first + 1
    count = max(count + count % 2, _BINS // 2)
    bins = np.clip(np.floor(values / step + 1e-9).astype(int) - first, 0, count - 1)
    sizes = np.bincount(bins, minlength=count)
    edges = [_tick(metric, (first + at) * step) for at in range(count + 1)]
    if values.min() < first * step:
        edges[0] += " or less"
    if values.max() > (first + count) * step:
        edges[-1] += " or more"
    bars = [
        Bar(f"{edges[at]} to {edges[at + 1]}", int(size), round(100 * size / sizes.max(), 1))
        for at, size in enumerate(sizes)
    ]
    return Histogram(metric, bars, [edges[0], edges[count // 2], edges[-1]])


def spreads(metric: Column, run: Results) -> dict[str, Spread]:
    """The run's values after what they should be read against, if anything is."""
    values = (score.values.get(metric.name) for score in run.items if score.status == "ok")
    scale = run.setup.scales.get(metric.name)
    if not scale or not (own := [value for value in values if value is not None]):
        return {}
    low, high = np.percentile(own, [5, 95]).tolist()
    return scale | {"These clips": Spread(len(own), float(np.mean(own)), low, high)}


def difference_axis(differences: Sequence[Difference], metric: Column) -> Axis:
    """Centred on no difference, and the same for every pair."""
    own = [d for d in differences if d.metric == metric]
    reach = 1.08 * max(abs(end) for d in own for end in (d.difference, *(d.interval or ()))) or 1.0
    return Axis(-reach, reach)


def curve(board: Board, metric: Column, steps: Mapping[str, float]) -> Curve:
    """A metric against each checkpoint's number."""
    cells = {row.name: row.cells[metric.name] for row in board.rows}
    known = {name: value for name in steps if (value := cells[name].value) is not None}
    reach = [end for name, value in known.items() for end in (value, *(cells[name].interval or ()))]
    low, high = axis_over(reach)
    step = _round_step(max(high - low, 0.01) / _LEVELS)
    first = math.floor(low / step + 1e-9)
    levels = [at * step for at in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
    down = Axis(levels[-1], levels[0])
    low, high = axis_over(list(steps.values()))
    across = Axis(low - 0.05 * (high - low), high + 0.05 * (high - low))
    points = [
        Point(
            f"{name}: {metric.format(value)}",
            across.place(steps[name]),
            down.place(value),
            [down.place(end) for end in cells[name].interval or ()],
            cells[name].tied_with_best and board.tested,
        )
        for name, value in known.items()
    ]
    labelled: list[tuple[float, str]] = []
    for number in steps.values():
        if not labelled or across.place(number) - labelled[-1][0] >= _LABEL_WIDTH:
            labelled.append((across.place(number), f"{number:,.10g}"))
    return Curve(points, [(down.place(level), _tick(metric, level)) for level in levels], labelled)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)


def _tick(metric: Column, value: float) -> str:
    if metric.unit == "%":
        return f"{100 * value:g}%"
    return f"{value:g} {metric.unit}".strip()
