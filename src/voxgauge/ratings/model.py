"""Each system's score from ratings, with errors that count both listeners and texts.

The scores are a least-squares fit. For ratings of single clips, that is each system's mean rating.
For ratings of pairs, it is the scores whose differences are nearest to the ratings (Scheffé 1952).

Ratings by one listener are related, and so are ratings of one text. The variance is therefore the
two-way cluster jackknife (MacKinnon, Nielsen and Webb, arXiv:2406.08880): the fit is repeated
without each listener, and without each text. It is read with Student's t, on Satterthwaite's
(1946) degrees of freedom.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit, stdtr, stdtrit

from voxgauge.stats.intervals import ALPHA, MIN_TEXTS, Floats, Interval, Labels, Mask

MIN_LISTENERS = 2
NO_SYSTEM = -1
_ROUNDING_VARIANCE = 1 / 12  # what an answer in whole points adds to an opinion


def rounded(value: float) -> float:
    """Remove floating-point noise, which would make figures depend on the order of the runs."""
    return round(float(value), 10) + 0.0  # The sum turns -0.0 into 0.0.


class Observations(NamedTuple):
    """Ratings as arrays of one length. Listeners, texts and systems are numbers from 0."""

    values: Floats
    listeners: Labels
    texts: Labels
    systems: Labels
    rivals: Labels  # what each system was rated against, or NO_SYSTEM if it was rated alone

    def select(self, rows: Mask) -> "Observations":
        return Observations(self.values[rows], *(labels[rows] for labels in self[1:]))

    def involving(self, system: int) -> Mask:
        """Return which ratings are about this system, on either side of a pair."""
        return np.asarray((self.systems == system) | (self.rivals == system))


class Estimate(NamedTuple):
    """A score, or a difference of two. Its variance is NaN if the ratings are too few."""

    value: float
    variance: float = math.nan
    freedom: float = math.nan  # the degrees of freedom of the variance
    text_variance: float = math.nan  # the part that more listeners on the same texts do not reduce

    @property
    def is_testable(self) -> bool:
        return not math.isnan(self.variance)

    def margin(self, *levels: float) -> float:
        """Return the standard error times the sum of Student's quantiles at these levels."""
        return math.sqrt(self.variance) * float(stdtrit(self.freedom, levels).sum())

    def interval(self, low: float = -math.inf, high: float = math.inf) -> Interval | None:
        """Return the 95% interval, on a scale with these ends, or None if the ratings are too few.

        Ratings spread less near an end, so inside a scale the interval is made on the logit.
        """
        if not self.is_testable:
            return None
        margin, span = self.margin(1 - ALPHA / 2), high - low
        if math.isfinite(span) and low < self.value < high:
            share = (self.value - low) / span
            reach = margin / span / (share * (1 - share))
            ends = low + span * expit(logit(share) + np.array([-reach, reach]))
            return Interval(*map(rounded, ends))
        return Interval(
            rounded(max(self.value - margin, low)), rounded(min(self.value + margin, high))
        )

    @property
    def p_positive(self) -> float:
        """The one-sided p-value of the claim that the true value is above 0."""
        if not self.variance > 0:
            return 1.0
        return float(stdtr(self.freedom, -self.value / math.sqrt(self.variance)))


class _Clustering(NamedTuple):
    """The ratings in clusters, by listener or by text."""

    covariance: Floats  # of the scores
    sizes: Floats  # clusters x systems: the number of ratings

    def freedom(self, systems: list[int]) -> float:
        """Return Kish's effective number of clusters less one, for the system with the fewest."""
        sizes = self.sizes[:, systems]
        return max(float((sizes.sum(axis=0) ** 2 / (sizes**2).sum(axis=0)).min()) - 1, 1.0)

    def count(self, systems: list[int]) -> int:
        """Return the number of clusters with a rating, for the system that has the fewest."""
        return int(np.count_nonzero(self.sizes[:, systems], axis=0).min())


@dataclass(frozen=True)
class Fit:
    """The least-squares fit of the systems' scores to some ratings."""

    ratings: Observations
    n_systems: int
    zero: int | None = None  # for ratings of pairs: the system whose score is 0

    def score(self, system: int) -> Estimate | None:
        """Return a system's score, or None if the ratings say nothing about it."""
        if self.zero is not None:
            return self.difference(self.zero, system)
        return self._estimate({system: 1.0}) if self._is_rated[system] else None

    def difference(self, first: int, second: int) -> Estimate | None:
        """Return the second system's score minus the first's."""
        if not (self._is_rated[first] and self._is_rated[second]):
            return None
        if first == second:
            return Estimate(0.0, 0.0, 1.0, 0.0)
        return self._estimate({first: -1.0, second: 1.0})

    def n_texts(self, *systems: int) -> int:
        """Return the number of rated texts, for the system that has the fewest."""
        return self._by_text.count(list(systems))

    def _estimate(self, weights_by_system: dict[int, float]) -> Estimate:
        """Return a weighted sum of the systems' scores, with its variance if there is one."""
        systems = list(weights_by_system)
        weights = np.zeros(self.n_systems)
        weights[systems] = list(weights_by_system.values())
        value = rounded(float(weights @ self._scores))
        listeners, texts = self._by_listener, self._by_text
        if listeners.count(systems) < MIN_LISTENERS or texts.count(systems) < MIN_TEXTS:
            return Estimate(value)

        of_listeners, of_texts, of_both, of_unit_noise = (
            max(float(weights @ matrix @ weights), 0.0)
            for matrix in (listeners.covariance, texts.covariance, self._by_both, self._inverse)
        )
        # Each clustering holds the noise of one listener on one text, which must count once.
        variance = max(of_listeners + of_texts - of_both, min(of_listeners, of_texts))
        freedoms = listeners.freedom(systems), texts.freedom(systems)
        freedom = min(freedoms)
        # Listeners who all choose the same point of a scale still do not hold the same opinion.
        least = of_unit_noise * _ROUNDING_VARIANCE if self._has_whole_points else 0.0
        if variance > least:
            instability = of_listeners**2 / freedoms[0] + of_texts**2 / freedoms[1]
            freedom = max(variance**2 / instability, freedom)
        variance = max(variance, least)
        return Estimate(value, variance, freedom, min(max(of_texts - of_both, 0.0), variance))

    @cached_property
    def _has_whole_points(self) -> bool:
        """Whether every rating is a whole number."""
        return not (self.ratings.values % 1).any()

    @cached_property
    def _design(self) -> sparse.csr_array:
        """Ratings x systems: 1 for the system that was rated, and -1 for its rival."""
        ratings, rows = self.ratings, np.arange(len(self.ratings.values))
        has_rival = ratings.rivals != NO_SYSTEM
        signs = np.concatenate([np.ones(len(rows)), -np.ones(has_rival.sum())])
        places = (
            np.concatenate([rows, rows[has_rival]]),
            np.concatenate([ratings.systems, ratings.rivals[has_rival]]),
        )
        return sparse.csr_array((signs, places), shape=(len(rows), self.n_systems))

    @cached_property
    def _gram(self) -> Floats:
        """Systems x systems: the design matrix, transposed, times itself."""
        return np.asarray((self._design.T @ self._design).toarray())

    @cached_property
    def _is_rated(self) -> Mask:
        """Which systems have a score. In pairs, a chain of comparisons must lead to the zero."""
        is_rated = np.diag(self._gram) > 0
        if self.zero is not None:
            _, component = connected_components(self._gram != 0)
            is_rated &= component == component[self.zero]
        return np.asarray(is_rated)

    @cached_property
    def _inverse(self) -> Floats:
        return _inverted(self._gram)

    @cached_property
    def _scores(self) -> Floats:
        return np.asarray(self._inverse @ (self._design.T @ self.ratings.values))

    @cached_property
    def _residuals(self) -> Floats:
        return np.asarray(self.ratings.values - self._design @ self._scores)

    @cached_property
    def _by_listener(self) -> _Clustering:
        return self._jackknife(self.ratings.listeners)

    @cached_property
    def _by_text(self) -> _Clustering:
        return self._jackknife(self.ratings.texts)

    @cached_property
    def _by_both(self) -> Floats:
        """The covariance if each listener on each text were a cluster.

        These clusters are many and small, so the usual sandwich formula stands for the jackknife.
        """
        texts = self.ratings.texts
        cells = self.ratings.listeners * (texts.max() + 1) + texts
        sums = _summing(cells, self._residuals) @ self._design
        return np.asarray(self._inverse @ (sums.T @ sums).toarray() @ self._inverse)

    def _jackknife(self, labels: Labels) -> _Clustering:
        """Return the covariance of the scores, from leaving out each cluster in turn.

        `labels` gives the cluster of each rating.
        """
        design, summing = self._design, _summing(labels, np.ones(len(labels)))
        columns = (design[:, [system]].toarray() for system in range(self.n_systems))
        grams = np.stack([(summing @ design.multiply(c)).toarray() for c in columns], axis=1)
        residual_sums = (_summing(labels, self._residuals) @ design).toarray()
        # This is how far the scores move when a cluster is left out.
        moves = (_inverted(self._gram - grams) @ residual_sums[..., None])[..., 0]
        n_clusters = len(moves)
        covariance = moves.T @ moves * (n_clusters - 1) / n_clusters
        return _Clustering(covariance, np.diagonal(grams, axis1=1, axis2=2))


def _summing(labels: Labels, weights: Floats) -> sparse.csr_array:
    """Return the matrix of clusters x ratings that sums each cluster's rows, with these weights."""
    _, clusters = np.unique(labels, return_inverse=True)
    return sparse.csr_array((weights, (clusters, np.arange(len(labels)))))


def _inverted(grams: Floats) -> Floats:
    """Return pseudo-inverses, since pairs fix only differences and a system may have no rating."""
    return np.asarray(np.linalg.pinv(grams, 1e-10, hermitian=True), dtype=float)
