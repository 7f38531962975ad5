"""Finds three kinds of click: isolated spikes, dropouts and integer overflows.

The size of a click is its amplitude divided by the RMS level of the clip's speech.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.resample import resample
from voxgauge.audio.types import MODEL_RATE, Samples, Waveform

_FULL_BAND = 0.9  # Audio that fills less of its rate's band may have been upsampled.
_FRAME_MS = 32
_FRAMES_PER_BLOCK = 500
_PREDICTION_ORDER = 16

_AUDIBLE_SIZE = 0.25
_AROUND_MS = 20  # This is longer than the time between two pitch pulses of any voice.
# A spike that reaches so many ms to either side must be so many times higher than all around it.
_PROMINENCE_BY_WIDTH = {3: 4, 5: 6}
# The release of a stop consonant starts as sharply as a click, but sound follows it.
_RELEASE_RISE = 2  # After a release, the sound is over this many times what it was before.
_LARGEST_RELEASE = 3
_RELEASE_PROMINENCE = 12  # A spike that may be a release needs this prominence to be a click.

# In a dropout, the level falls from `_EDGE_LEVEL` to `_DROPOUT_LEVEL` and later rises as fast.
# Both are shares of the speech's level.
_DROPOUT_LEVEL, _EDGE_LEVEL = 0.01, 0.5
_SHORTEST_DROPOUT_MS = 5
_EDGE_MS = 2  # A voice takes longer than this to die away.

# These are differences between neighbouring samples, as multiples of the clip's peak.
_OVERFLOW_STEP, _SMOOTH_STEP, _CLIMBING_STEP = 1.5, 0.2, 0.02
_STEPS_AROUND = 8


def find_clicks(waveform: Waveform, bandwidth: float) -> NDArray[Any]:
    """Return a row of (seconds, size) for each click. `bandwidth` is the clip's own, in Hz."""
    clicks = _clicks_at(waveform, waveform.rate)
    # Upsampling smooths a click, so a clip that may have been upsampled is searched at 16 kHz too.
    if waveform.rate > MODEL_RATE and bandwidth < _FULL_BAND * waveform.rate / 2:
        at_16k = _clicks_at(waveform, MODEL_RATE)
        windows = at_16k[:, 0] + np.array([[-_AROUND_MS], [_AROUND_MS]]) / 1000
        n_before_start, n_before_end = np.searchsorted(clicks[:, 0], windows)
        is_new = n_before_start == n_before_end
        clicks = np.unique(np.concatenate([clicks, at_16k[is_new]]), axis=0)
    return clicks


def _clicks_at(waveform: Waveform, rate: int) -> NDArray[Any]:
    """Return a row of (seconds, size) for each click that shows at this sample rate."""
    samples = resample(waveform, "soxr", rate)
    step = rate // 1000  # The arrays of sizes below have one value for each step of about 1 ms.
    n_steps = len(samples) // step
    hop = _FRAME_MS * step
    padded = np.pad(samples, (hop // 2, hop // 2 + -len(samples) % hop), mode="reflect")
    frames = sliding_window_view(padded, 2 * hop)[::hop]
    blocks = np.array_split(frames, len(frames) // _FRAMES_PER_BLOCK + 1)

    # The speech's level is that of its louder frames, with the silent frames left out.
    levels = np.concatenate([block.std(axis=1) for block in blocks])
    level = max(float(np.percentile(levels[levels >= levels.max() / 100], 90)), 1e-9)

    errors = (_prediction_errors(block / level).reshape(-1, step) for block in blocks)
    sizes = _spikes(np.concatenate([error.max(axis=1) for error in errors])[:n_steps])
    heights = np.maximum.reduceat(np.abs(samples), np.arange(n_steps) * step)
    sizes = np.maximum(sizes, _dropouts(heights / level))
    positions, jumps = _overflows(waveform.samples)
    sizes[np.minimum(positions * rate // (waveform.rate * step), n_steps - 1)] = jumps / level

    audible = np.flatnonzero(sizes > _AUDIBLE_SIZE)
    return np.column_stack([audible * step / rate, sizes[audible]]).round(3)


def _spikes(errors: NDArray[Any]) -> NDArray[Any]:
    """Return the prediction error of each ms that holds an isolated spike, and 0 for the others.

    Pitch pulses and consonants are hard to predict too, but they have similar peaks near them.
    """
    candidates = np.flatnonzero(errors > _AUDIBLE_SIZE)
    heights = errors[candidates]
    around = sliding_window_view(np.pad(errors, _AROUND_MS), 2 * _AROUND_MS + 1)[candidates]
    offsets = np.arange(-_AROUND_MS, _AROUND_MS + 1)
    before = np.median(around[:, (offsets <= -3) & (offsets > -15)], axis=1)
    after = np.median(around[:, (offsets >= 3) & (offsets < 15)], axis=1)
    may_be_release = (after > _RELEASE_RISE * before) & (heights < _LARGEST_RELEASE)
    is_isolated = np.zeros(len(candidates), bool)
    for width, prominence in _PROMINENCE_BY_WIDTH.items():
        needed = np.where(may_be_release, _RELEASE_PROMINENCE, prominence)
        is_isolated |= heights > needed * around[:, abs(offsets) >= width].max(axis=1)
    is_highest = around.argmax(axis=1) == _AROUND_MS
    sizes = np.zeros(len(errors))
    sizes[candidates] = np.where(is_isolated & is_highest, heights, 0)
    return sizes


def _dropouts(heights: NDArray[Any]) -> NDArray[Any]:
    """Return the size of the dropout that starts at each ms, or 0 where none starts.

    In a dropout, sound stops and starts again abruptly, as when a stream's buffer is empty. Its
    size is the lower of the levels just before and just after it.
    """
    starts, ends = np.flatnonzero(np.diff(np.pad(heights < _DROPOUT_LEVEL, 1))).reshape(-1, 2).T
    edges = sliding_window_view(np.pad(heights, _EDGE_MS), _EDGE_MS).max(axis=1)
    lower_edges = np.minimum(edges[starts], edges[ends + _EDGE_MS])
    sizes = np.zeros(len(heights))
    sizes[starts] = np.where(ends - starts >= _SHORTEST_DROPOUT_MS, lower_edges, 0)
    return np.where(sizes > _EDGE_LEVEL, sizes, 0.0)


def _overflows(samples: Samples) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the position and the height of each jump that an integer overflow caused.

    Such a jump goes from one extreme to the other, in a wave that would be smooth without it.
    """
    peak = max(samples.max(), -samples.min())
    steps = np.diff(samples)
    jumps = np.flatnonzero(np.abs(steps) > _OVERFLOW_STEP * peak)
    around = jumps[:, None] + np.arange(-_STEPS_AROUND, _STEPS_AROUND + 1)
    # The signs are set so that a step towards the extreme before the jump is positive.
    near = steps.take(around, mode="clip") * -np.sign(steps[jumps, None])
    # A wave that overflows climbs until the jump. A clipped wave is flat or noisy there.
    is_climbing = near[:, _STEPS_AROUND - 2 : _STEPS_AROUND].min(axis=1) > _CLIMBING_STEP * peak
    # The two largest steps are left out, as they may be the jump and the jump back.
    is_smooth = np.sort(np.abs(near), axis=1)[:, :-2].mean(axis=1) < _SMOOTH_STEP * peak
    overflows = jumps[is_climbing & is_smooth]
    return overflows, np.abs(steps[overflows])


def _prediction_errors(frames: Samples) -> NDArray[Any]:
    """Return the absolute error of two-sided linear prediction in the middle half of each frame."""
    size, order = frames.shape[1], _PREDICTION_ORDER
    lags = np.arange(order + 1)
    correlations = _autocorrelation(frames * np.hanning(size))
    correlations[:, 0] += 5e-6 * size  # Without this noise floor, an empty band would be amplified.
    toeplitz = correlations[:, abs(lags[:, None] - lags)]
    taps = _autocorrelation(np.linalg.inv(toeplitz)[:, 0])
    filters = (taps / taps[:, :1])[:, abs(np.arange(-order, order + 1))].astype(np.float32)
    middles = frames[:, size // 4 - order : size * 3 // 4 + order]
    return np.abs(list(map(np.correlate, middles, filters)))


def _autocorrelation(rows: NDArray[Any]) -> NDArray[Any]:
    """Return the autocorrelation of each row, at the lags from 0 to the prediction order."""
    size = rows.shape[1]
    lags = range(_PREDICTION_ORDER + 1)
    return np.column_stack([np.einsum("ij,ij->i", rows[:, k:], rows[:, : size - k]) for k in lags])
