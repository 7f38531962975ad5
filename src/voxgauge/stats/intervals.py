"""95% intervals for ratios of sums, where items that share a voice or a text are related.

The variance comes from the two-way cluster jackknife (MacKinnon, Nielsen and Webb,
arXiv:2406.08880), with Student's t on Kish's effective number of clusters, less one. For a skewed
figure, that variance is turned into an effective sample size, as Korn and Graubard do for surveys.
A share then gets Wilson's interval, and a rate or a duration the gamma interval (Fay and Feuer,
Statistics in Medicine 16, 1997).

Arrays are items x figures. A mean has denominators of 1, and a missing value is 0 over 0.
"""

from collections.abc import Callable, Hashable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxgauge.records.scores import ItemInfo
from voxgauge.records.setup import Column

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]
Mask = NDArray[np.bool_]
Ratios = tuple[Floats, Floats]  # numerators and denominators

ALPHA = 0.05
POWER = 0.8
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# Two clusters leave one degree of freedom, where Student's t has neither a mean nor a variance.
MIN_TEXTS = 3
# With three voices or fewer, t is 4.3 or more, and the interval would say nothing of these either.
FEW_VOICES = 3
_DRAWS = 1000
_ROUNDING = 1e-10  # a spread below this is floating-point noise


class Interval(NamedTuple):
    low: float
    high: float


class Clusters(NamedTuple):
    """Each item's voice and text, as numbers."""

    voices: Labels
    texts: Labels


class Uncertainty(NamedTuple):
    """How uncertain each of several figures is."""

    error: Floats  # the standard error
    freedom: Floats  # its degrees of freedom
    clusters: Floats  # how many clusters have a value

    def margin(self, *levels: float | Floats) -> Floats:
        """Return the standard error times the sum of Student's quantiles at these levels."""
        from scipy.special import stdtrit

        return np.asarray(self.error * sum(stdtrit(self.freedom, level) for level in levels))


def clusters_of(items: Sequence[ItemInfo]) -> Clusters:
    """Give the same number to items with the same voice, and to those with the same text."""
    texts = [" ".join(item.text.casefold().split()) or item.id for item in items]
    # An item whose voice is unknown is related to others through its text alone.
    voices = [item.voice or (text,) for item, text in zip(items, texts, strict=True)]
    return Clusters(_labels(voices), _labels(texts))


def intervals(
    clusters: Clusters, ratios: Ratios, metrics: Sequence[Column], trials: Floats
) -> list[Interval | str]:
    """Return the interval of each `sum(numerators) / sum(denominators)`, or why it has none.

    `trials` are each item's chances of an event: its words for an error rate, or else 1.
    """
    tops, bottoms = ratios
    spread = _two_way(clusters, ratios)
    # Student's t widens the error, so that every kind of interval can use the normal quantile.
    errors = spread.margin(1 - ALPHA / 2) / Z
    takes = np.maximum(sum_by(clusters.texts, np.sign(bottoms)), 1)
    distinct = (sum_by(clusters.texts, trials) / takes).sum(axis=0)  # each text counted once
    sizes, of_clips = trials.sum(axis=0), divide(tops, bottoms)
    values = divide(tops.sum(axis=0), bottoms.sum(axis=0))
    results: list[Interval | str] = []
    for col, metric in enumerate(metrics):
        value, error = float(values[col]), float(errors[col])
        least, most = metric.bounds
        if spread.clusters[col] < MIN_TEXTS:
            results.append(f"fewer than {MIN_TEXTS} different texts")
            continue
        # An interval is never narrower than that of no event in these texts, each read once.
        if (least, most) == (0, 1):
            low, high = _wilson(value, error, sizes[col])
            low = min(low, _wilson(1, 0, distinct[col])[0])
            high = max(high, _wilson(0, 0, distinct[col])[1])
        elif metric.counted and sizes[col]:
            low, high = _gamma(value, error, 1 / sizes[col])
            high = max(high, _gamma(0, 0, 1 / distinct[col])[1])
        elif not error:
            results.append("every text has the same value")
            continue
        elif least == 0:
            low, high = _gamma(value, error, 0)
        else:
            low, high = value - Z * error, value + Z * error
        if metric.better == "lower" and metric.worst is not None:
            most = min(most, max(metric.worst, of_clips[:, col].max()))
        elif metric.better == "higher" and metric.worst is not None:
            least = max(least, min(metric.worst, of_clips[:, col].min()))
        results.append(
            Interval(float(min(value, max(low, least))), float(max(value, min(high, most))))
        )
    return results


def percentile_interval(clusters: Clusters, values: Floats, percentile: int) -> Interval | str:
    """Return Woodruff's (1952) interval: that of the share of values below, read off the values."""
    known = ~np.isnan(values)
    values, clusters = values[known], Clusters(*(labels[known] for labels in clusters))
    is_below = (values <= np.percentile(values, percentile)).astype(float)[:, None]
    spread = _two_way(clusters, (is_below, np.ones_like(is_below)))
    n_texts, error = float(spread.clusters[0]), float(spread.margin(1 - ALPHA / 2)[0]) / Z
    low, high = _wilson(percentile / 100, error, len(values) if error else n_texts)
    if n_texts < MIN_TEXTS or min(low, 1 - high) < 1 / (n_texts + 1):
        return "too few different texts for this percentile"
    return Interval(*np.quantile(values, [low, high], method="weibull").tolist())


def bootstrap_interval(
    texts: Labels, figure_of: Callable[[Labels], float | None]
) -> Interval | str:
    """Return the interval of any figure, by drawing texts again with replacement (Efron 1979).

    `figure_of` takes row numbers. The interval is moved so that the draws' median lies on the
    figure, because a distance between sets is larger on a draw that holds some texts twice.
    """
    numbers, texts = np.unique(texts, return_inverse=True)
    rows, random = np.arange(len(texts)), np.random.default_rng(0)
    if len(numbers) < MIN_TEXTS:
        return f"fewer than {MIN_TEXTS} different texts"
    if (value := figure_of(rows)) is None:
        return "the metric's own function gives no figure"
    times_drawn = (
        np.bincount(random.integers(len(numbers), size=len(numbers)), minlength=len(numbers))
        for _ in range(_DRAWS)
    )
    draws = np.array([figure_of(rows.repeat(times[texts])) for times in times_drawn], dtype=float)
    low, middle, high = np.nanquantile(draws, [ALPHA / 2, 0.5, 1 - ALPHA / 2]).tolist()
    return Interval(value + low - middle, value + high - middle)


def difference_uncertainty(clusters: Clusters, first: Ratios, second: Ratios) -> Uncertainty:
    """Return the uncertainty of `second` minus `first`, on other texts in the same voices."""
    return _jackknife(clusters.texts, (-first[0], first[1]), second)


def sampling_note(items: Sequence[ItemInfo]) -> str | None:
    """Return a note for the reader if the voices are too few to stand for other voices."""
    sizes = np.bincount(_labels([item.voice for item in items if item.voice]))
    if len(sizes) < 2 or _effective_count(sizes) > FEW_VOICES:
        return None
    return f"The intervals hold for these {len(sizes)} voices, and say nothing of others."


def sum_by(labels: Labels, values: Floats) -> Floats:
    """Add up the rows that have the same label. The sums are in the order of the labels."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.add.reduceat(values.take(order, 0), starts, axis=0)


def divide(tops: Floats, bottoms: Floats) -> Floats:
    """Divide element by element. A division by 0 gives 0."""
    return tops / np.where(bottoms > 0, bottoms, np.inf)


def _two_way(clusters: Clusters, ratios: Ratios) -> Uncertainty:
    """Return the uncertainty over other texts and, if there are enough voices, other voices."""
    voices, texts = clusters
    by_voice, by_text, by_both = (
        _jackknife(labels, ratios) for labels in (voices, texts, voices * len(texts) + texts)
    )
    # Each grouping holds the noise of a text in a voice, which must count once.
    variance = by_voice.error**2 + by_text.error**2 - by_both.error**2
    error = np.sqrt(np.maximum(variance, np.minimum(by_voice.error, by_text.error) ** 2))
    has_few_voices = by_voice.freedom + 1 <= FEW_VOICES
    return Uncertainty(
        np.where(has_few_voices, by_text.error, error),
        np.where(has_few_voices, by_text.freedom, np.minimum(by_voice.freedom, by_text.freedom)),
        by_text.clusters,
    )


def _jackknife(labels: Labels, *terms: Ratios) -> Uncertainty:
    """Return the uncertainty of a sum of ratios, by leaving out each cluster in turn."""
    moves = sizes = np.zeros(())
    for numerators, denominators in terms:
        tops, bottoms = sum_by(labels, numerators), sum_by(labels, denominators)
        total = bottoms.sum(axis=0)
        moves = moves + divide(tops - divide(tops.sum(axis=0), total) * bottoms, total - bottoms)
        sizes = np.maximum(sizes, sum_by(labels, np.sign(denominators)))
    count = np.sign(sizes).sum(axis=0)
    error = np.sqrt((moves**2).sum(axis=0) * divide(count - 1, count))
    freedom = np.maximum(_effective_count(sizes), MIN_TEXTS) - 1
    return Uncertainty(np.where(error > _ROUNDING, error, 0.0), freedom, count)


def _effective_count(sizes: Floats | Labels) -> Floats:
    """Return Kish's effective number of clusters, given the size of each."""
    return divide(sizes.sum(axis=0) ** 2, (sizes**2).sum(axis=0))


def _wilson(share: float, error: float, n: float) -> tuple[float, float]:
    """Return Wilson's interval of a share.

    `n` is lowered to the number of independent items that would give this standard error.
    """
    pull = Z**2 / (min(n, share * (1 - share) / error**2) if error else n)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def _gamma(value: float, error: float, least_step: float) -> tuple[float, float]:
    """Return the gamma interval, which treats the figure as a Poisson count of equal steps.

    The size of a step follows from the standard error, and is at least `least_step`.
    """
    from scipy.special import gammaincinv

    step = max(error**2 / value if value else 0, least_step)
    low = gammaincinv(value / step, ALPHA / 2) if value else 0
    return step * low, step * gammaincinv(value / step + 1, 1 - ALPHA / 2)


def _labels(keys: Sequence[Hashable]) -> Labels:
    """Number the keys from 0, so that equal keys get the same number."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
