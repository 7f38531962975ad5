"""The paired randomisation test, and Holm's correction.

If two systems are equally good, it makes no difference which of them read a text. So the test swaps
the two systems' clips for a random half of the texts, many times, and counts how often the gap
between them is then as wide as the real one (Noreen 1989; Riezler and Maxwell 2005).

The swaps depend only on the number of texts. A p-value can therefore only fall when a clip of the
worse system gets worse still.
"""

from collections.abc import Callable, Iterator

import numpy as np

from voxgauge.stats.intervals import Floats, Mask

TRIALS = 10_000
_TRIALS_OF_A_FUNCTION = 2_000  # each of these calls an aggregate function twice
_SWAPS_AT_ONCE = 4_000_000  # trials times texts; it bounds the memory
_ROUNDING = 1e-6  # sums that differ by less than this share are equal


def swaps(n_texts: int, trials: int) -> Iterator[Mask]:
    """Yield which texts to swap, as blocks of trials x texts.

    With few texts, these are all the ways to swap them. The first trial swaps none, so that a
    p-value is never 0.
    """
    if 2**n_texts <= trials:
        yield (np.arange(2**n_texts)[:, None] >> np.arange(n_texts) & 1).astype(bool)
        return
    random, block_size = np.random.default_rng(0), max(_SWAPS_AT_ONCE // n_texts, 1)
    for first in range(0, trials, block_size):
        shape = min(block_size, trials - first), n_texts // 8 + 1
        block = np.unpackbits(random.integers(256, size=shape, dtype=np.uint8), 1, n_texts)
        if first == 0:
            block[0] = 0
        yield block.view(bool)


def p_values_of_sums(differences: Floats) -> tuple[Floats, Floats]:
    """Test each column of a table of texts x differences, each the second system minus the first.

    Returns the one-sided p-values that the second is higher, and that the first is.
    """
    tolerance = _ROUNDING * np.abs(differences).sum(axis=0)
    counts, trials = np.zeros((2, differences.shape[1])), 0
    for block in swaps(len(differences), TRIALS):
        # The gap stays as wide as it was if the swapped differences add up to 0 or less.
        swapped = block.astype(np.float32) @ differences.astype(np.float32)
        counts += (swapped <= tolerance).sum(axis=0), (swapped >= -tolerance).sum(axis=0)
        trials += len(block)
    p_values = counts / trials
    for direction, sign in enumerate((1, -1)):
        if (unresolved := counts[direction] == 1).any():
            bound = _chernoff_bound(sign * differences[:, unresolved])
            p_values[direction, unresolved] = np.minimum(bound, 1 / trials)
    return p_values[0], p_values[1]


def _chernoff_bound(differences: Floats) -> Floats:
    """Return an upper bound on each column's p-value, for one too small for the trials to show.

    The correction for hundreds of groups needs such p-values. Every slope gives a true bound, and
    a bisection finds the slope that gives the lowest.
    """
    scaled = differences / np.abs(differences).max(axis=0)
    low, high = np.full((2, scaled.shape[1]), [[-10.0], [10.0]])  # logarithms of the slope
    for _ in range(12):
        middle = (low + high) / 2
        is_falling = (scaled * (1 - np.tanh(np.exp(middle) * scaled / 2))).sum(axis=0) >= 0
        low, high = np.where(is_falling, middle, low), np.where(is_falling, high, middle)
    return np.asarray(np.exp((np.logaddexp(0, -np.exp(low) * scaled) - np.log(2)).sum(axis=0)))


def p_values_of_a_gap(gap_after: Callable[[Mask], float], n_texts: int) -> tuple[float, float]:
    """Test a figure that is no sum, such as a percentile, and return both one-sided p-values.

    `gap_after` takes the texts to swap, and returns the gap between the systems after the swap.
    """
    blocks = swaps(n_texts, _TRIALS_OF_A_FUNCTION)
    gaps = np.array([gap_after(swapped) for block in blocks for swapped in block])
    tolerance = _ROUNDING * abs(gaps[0])
    # A trial whose gap is NaN counts as being as wide as the real one.
    return 1 - np.mean(gaps < gaps[0] - tolerance), 1 - np.mean(gaps > gaps[0] + tolerance)


def holm(p_values: Floats) -> Floats:
    """Correct p-values so that the chance of any false finding among them is at most alpha."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * range(len(order), 0, -1))
    return np.minimum(corrected, 1.0)
