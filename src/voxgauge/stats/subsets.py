"""The subsets on which a system fails, though it does better on others."""

import numpy as np

from voxgauge.records.setup import DEFECTIVE, WER, Column
from voxgauge.stats.figures import Figure
from voxgauge.stats.results import Results

_LEAST_RATES = {WER: 0.05, DEFECTIVE.name: 0.25}  # a subset under both does not fail
_TIMES = 2


def failing_subsets(run: Results) -> dict[str, tuple[Column, float]]:
    """Return each subset that fails, with the rate that shows it. The worst come first.

    A subset fails if its WER or its defect rate is high, and is clearly over twice that of the
    better subsets: the lower end of its interval is over twice their lower quartile.
    """
    groups = run.summary.groups["subset"]
    failing: dict[str, tuple[Column, float]] = {}
    for column in (c for c in (*run.columns, DEFECTIVE) if c.name in _LEAST_RATES):
        figures: dict[str, Figure] = {
            name: group.defects if column is DEFECTIVE else group.figures[column.name]
            for name, group in groups.items()
        }
        rates = {name: figure.value for name, figure in figures.items() if figure.value is not None}
        usual = np.percentile([*rates.values()] or [0], 25, method="lower")
        for name in sorted(rates, key=lambda name: -rates[name]):
            lowest = interval.low if (interval := figures[name].interval) else rates[name]
            if rates[name] >= _LEAST_RATES[column.name] and lowest > _TIMES * usual:
                failing.setdefault(name, (column, rates[name]))
    return failing
