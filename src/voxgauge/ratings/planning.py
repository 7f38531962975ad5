"""Estimates how many more ratings would decide between two tied systems."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtrit

from voxgauge.ratings.model import Estimate
from voxgauge.stats.intervals import POWER, Floats

_GROWTHS = np.geomspace(1, 1e5, 2000)  # the factors by which the test may grow
# A running test can keep its texts, so that is advised unless it takes this many times the ratings.
_MOST_EFFORT_FOR_THE_SAME_TEXTS = 4


class StudySize(NamedTuple):
    ratings: int
    listeners: int
    texts: int


class Tie(NamedTuple):
    """Two systems that the ratings do not separate, and what a test would need to do so."""

    first: str
    second: str
    gap: float  # the true difference that the larger test would find
    more: StudySize  # what to add; all 0 if the test could already find that gap


def more_to_find(gap: float, difference: Estimate, size: StudySize, alpha: float) -> StudySize:
    """Return how many more ratings, listeners and texts are needed to detect a true gap.

    `difference` is the present estimate, from a test of this `size`. `alpha` is the significance
    level. More listeners reduce all of the variance but the texts' part, and more texts reduce that
    too. A small test often underestimates the variance, so the plan uses its upper confidence limit
    (Browne, Statistics in Medicine 14, 1995).
    """
    freedom = difference.freedom * _GROWTHS
    reach = stdtrit(freedom, 1 - alpha / 2) + stdtrit(freedom, POWER)

    def growth(variances: Floats) -> float:
        """Return the smallest growth that detects the gap, given the variance at each growth."""
        return float(_GROWTHS[reach**2 * variances <= gap**2].min(initial=math.inf))

    caution = difference.freedom / float(chdtri(difference.freedom, POWER))
    variance, of_texts = caution * difference.variance, caution * difference.text_variance
    with_same_texts = growth(of_texts + (variance - of_texts) / _GROWTHS)
    with_new_texts = min(growth(variance / _GROWTHS), float(_GROWTHS[-1]))
    keeps_texts = with_same_texts <= _MOST_EFFORT_FOR_THE_SAME_TEXTS * with_new_texts
    share = (with_same_texts if keeps_texts else with_new_texts) - 1
    listeners = math.ceil(share * size.listeners)
    ratings = math.ceil(listeners * size.ratings / size.listeners)
    return StudySize(ratings, listeners, 0 if keeps_texts else math.ceil(share * size.texts))
