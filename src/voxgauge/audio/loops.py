"""Finds a stutter: speech that comes twice in a row, too briefly to leave a gap between words."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgauge.audio.spectrum import HOP, Spectrum, decibels
from voxgauge.audio.types import MODEL_RATE, Span

STRETCH_SECONDS = 0.6  # Stretches of this length are compared. They hold two or three syllables.

_RANGE_DB = 45  # Sound that is further below the clip's level counts as silence.
_STEP = 2  # The spectrum is averaged in steps of this many frames.
_STEPS_PER_SECOND = MODEL_RATE // (HOP * _STEP)
_DELTA_STEPS = 3  # A delta is the change of the spectrum over this many steps.
_SMALL_DELTA_DB = 15  # Steady sound and noise change by less than this, over all bands together.
_STRETCH = int(STRETCH_SECONDS * _STEPS_PER_SECOND)
_SHORTEST_LAG, _LONGEST_LAG = int(0.4 * _STEPS_PER_SECOND), int(1.5 * _STEPS_PER_SECOND)
# A stretch with a smaller share of large deltas is mostly a pause, so its correlation is reduced.
_LEAST_ACTIVITY = 0.5


def repetition(spectrum: Spectrum) -> tuple[float, Span | None]:
    """Return the highest correlation between two nearby stretches, and when each of them starts.

    The stretches are compared by their deltas, that is, by how the spectrum changes in them.
    """
    n_steps = len(spectrum.total) // _STEP
    if n_steps <= _DELTA_STEPS + _STRETCH + _SHORTEST_LAG:
        return 0.0, None
    levels = np.maximum(decibels(spectrum.power), spectrum.level - _RANGE_DB)
    steps = levels[:, : n_steps * _STEP].reshape(-1, n_steps, _STEP).mean(axis=2).T
    deltas = steps[_DELTA_STEPS:] - steps[:-_DELTA_STEPS]
    # Large deltas are scaled to unit length, so that one sharp onset cannot dominate a stretch.
    deltas /= np.maximum(np.linalg.norm(deltas, axis=1, keepdims=True), _SMALL_DELTA_DB)
    activity = sliding_window_view((deltas**2).sum(axis=1), _STRETCH).sum(axis=1)
    scale = np.maximum(activity, _LEAST_ACTIVITY * _STRETCH) ** -0.5

    best, starts = 0.0, None
    for lag in range(_SHORTEST_LAG, min(_LONGEST_LAG, len(activity))):
        products = np.einsum("ij,ij->i", deltas[:-lag], deltas[lag:])
        running = np.r_[0, np.cumsum(products, dtype=float)]
        correlations = (running[_STRETCH:] - running[:-_STRETCH]) * scale[:-lag] * scale[lag:]
        first = int(correlations.argmax())
        if correlations[first] > best:
            best = float(correlations[first])
            starts = (first / _STEPS_PER_SECOND, (first + lag) / _STEPS_PER_SECOND)
    return round(best, 3), starts
