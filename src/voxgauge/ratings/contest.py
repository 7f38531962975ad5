"""The figures and tests of a comparison, with the listeners' ratings as its first column.

Systems and columns are given by their numbers. `items` are the numbers of the items to use.
"""

import math
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from voxgauge.ratings.model import Estimate, Fit, Observations
from voxgauge.stats.contest import Contest, Outcomes
from voxgauge.stats.figures import Figure
from voxgauge.stats.intervals import Interval, Labels, Mask

LISTENERS_AT = 0  # the number of the listeners' column


@dataclass(frozen=True)
class RatedOutcomes(Outcomes):
    """The results of the tests between systems, where some pairs may have too few ratings."""

    is_testable: Mask  # systems x systems, on the listeners' column

    def can_test(self, a: int, b: int, at: int) -> bool:
        return bool(self.is_testable[a, b]) if at == LISTENERS_AT else super().can_test(a, b, at)


@dataclass(frozen=True)
class RatedContest(Contest):
    """A `Contest` whose figures and tests for the first column come from the single ratings.

    For every other column, its methods are those of `Contest`.
    """

    ratings: Observations  # The human recordings are the system after the runs.
    rated_items: Labels  # the item of each rating
    zero: int | None  # for ratings of pairs: the system whose score is 0
    _fits: dict[bytes, Fit | None] = field(default_factory=dict, init=False)

    def fit(self, items: Labels) -> Fit | None:
        """Return the fit to the ratings of these items, or None if they have none."""
        if (key := items.tobytes()) not in self._fits:
            ratings = self.ratings.select(np.isin(self.rated_items, items))
            fit = Fit(ratings, len(self.samples) + 1, self.zero)
            self._fits[key] = fit if len(ratings.values) else None
        return self._fits[key]

    def rated_figure(self, system: int, items: Labels) -> Figure:
        """Return the listeners' score of one system, with its interval."""
        fit = self.fit(items)
        if not (score := fit and fit.score(system)):
            return Figure(None, None, 0, len(items))
        n = len(np.intersect1d(items, self.rated_items[self.ratings.involving(system)]))
        return Figure(score.value, score.interval(*self.columns[LISTENERS_AT].bounds), n, 0)

    def rated_difference(self, a: int, b: int, items: Labels) -> Estimate | None:
        """Return the listeners' score of system `b` minus that of `a`, if both were rated."""
        fit = self.fit(items)
        return fit.difference(a, b) if fit else None

    def figures(self, system: int, items: Labels) -> list[Figure]:
        figures = super().figures(system, items)
        figures[LISTENERS_AT] = self.rated_figure(system, items)
        return figures

    def outcomes(self, items: Labels) -> Outcomes:
        """Test each pair of systems. The first column's results are replaced by the listeners'."""
        usual, fit, at = super().outcomes(items), self.fit(items), LISTENERS_AT
        n_systems = len(self.samples)
        usual.gaps[..., at], usual.p_worse[..., at], usual.n_texts[..., at] = 0, 1, 0
        for system in range(n_systems):
            score = fit.score(system) if fit else None
            usual.badness[system, at] = -score.value if score else math.inf
        is_testable = np.zeros((n_systems, n_systems), bool)
        for a, b in permutations(range(n_systems), 2):
            if fit and (lead := fit.difference(b, a)):
                usual.gaps[a, b, at], usual.p_worse[a, b, at] = lead.value, lead.p_positive
                usual.n_texts[a, b, at], is_testable[a, b] = fit.n_texts(a, b), lead.is_testable
        return RatedOutcomes(**vars(usual), is_testable=is_testable)

    def margin(self, a: int, b: int, at: int, items: Labels, *levels: float) -> float:
        if at != LISTENERS_AT:
            return super().margin(a, b, at, items, *levels)
        difference = self.rated_difference(a, b, items)
        return difference.margin(*levels) if difference and difference.is_testable else 0.0

    def difference_interval(self, a: int, b: int, at: int, items: Labels) -> Interval | None:
        if at != LISTENERS_AT:
            return super().difference_interval(a, b, at, items)
        difference = self.rated_difference(a, b, items)
        return difference.interval() if difference else None
