"""Measures the loudness, the clipping and the envelope of a waveform."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.copies import is_cut_from
from voxgauge.audio.types import Samples, Sound, Span, Waveform

# These are the two stages of the K-weighting filter of ITU-R BS.1770 at 48 kHz. Each stage is given
# as (numerator, denominator).
_K_WEIGHTING = (
    (
        (1.53512485958697, -2.69169618940638, 1.19839281085285),
        (1.0, -1.69065929318241, 0.73248077421585),
    ),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)
_K_RATE = 48_000
_LUFS_OFFSET = -0.691
_ABSOLUTE_GATE = 10 ** ((-70 - _LUFS_OFFSET) / 10)
_RELATIVE_GATE = 0.1
_STEPS_PER_BLOCK = 4  # The standard's blocks are 400 ms long, and start in steps of 100 ms.
_STEPS_AT_A_TIME = 100

# Clipping shows as a pile in a histogram of the samples' amplitudes.
_CLIPPING_BINS = 100  # The histogram has so many bins from zero to the peak.
_LOWEST_BIN = 25  # A pile may be this low, as resampling can double a heavily clipped wave's peak.
_PILE_WIDTHS = (3, 10)  # These are in bins. Heavy ripple or a lossy codec makes a pile wider.
_BINS_BELOW = 12
_PILE_RATIO = 2.0
_NEAR_PEAK = 0.8  # This is below 1, because resampling leaves ripples above a flattened peak.
_SMALLEST_PILE = 10  # samples

_SAME_LENGTH_SECONDS = 0.001  # Resampling changes a length by one sample at most.
# Two envelopes match if they differ by at most this share of their own variation. MP3 changes an
# envelope by 0.03 at most, and a vocoder by over 0.1.
_CODEC_SHARE = 0.07
ENVELOPE_LENGTH = 120
_ENVELOPE_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def loudness(waveform: Waveform) -> float | None:
    """Return the gated loudness in LUFS, or None if the clip is all zeros or shorter than 0.1 s.

    A clip that is shorter than the standard's block of 400 ms counts as one block.
    """
    step = waveform.rate // 10
    steps = waveform.samples[: len(waveform.samples) // step * step].reshape(-1, step)
    if not len(steps):
        return None
    # NumPy has no recursive filter, so the K-weighting is applied to the spectrum of each step.
    weights = _k_weights(waveform.rate, step)
    power = np.concatenate(
        [
            (np.abs(np.fft.rfft(steps[first : first + _STEPS_AT_A_TIME])) ** 2 * weights).sum(1)
            for first in range(0, len(steps), _STEPS_AT_A_TIME)
        ]
    )
    width = min(len(steps), _STEPS_PER_BLOCK)
    blocks = np.convolve(power, np.ones(width), "valid") / width
    # The standard gives no loudness to a clip that is all below the absolute gate. The gate is
    # skipped for such a clip, because the quietest clips would otherwise drop out of the mean.
    if blocks.max() > _ABSOLUTE_GATE:
        blocks = blocks[blocks > _ABSOLUTE_GATE]
    if not blocks.any():
        return None
    gated = blocks[blocks > _RELATIVE_GATE * blocks.mean()]
    return round(_LUFS_OFFSET + 10 * float(np.log10(gated.mean())), 2)


@lru_cache(maxsize=8)
def _k_weights(rate: int, n_samples: int) -> NDArray[np.float64]:
    """Return the weight of each bin of a power spectrum in the K-weighted mean square."""
    frequencies = np.minimum(np.fft.rfftfreq(n_samples, 1 / rate), _K_RATE / 2)
    z = np.exp(2j * np.pi * frequencies / _K_RATE)
    weights = np.full(len(z), 2 / n_samples**2)
    for numerator, denominator in _K_WEIGHTING:
        weights *= np.abs(np.polyval(numerator, z) / np.polyval(denominator, z)) ** 2
    return weights


def clipped_share(samples: Samples) -> float:
    """Return the share of samples that are flattened at the clip's peak, whatever that peak is.

    In clean speech, samples get rarer towards the peak. Clipping piles them up at one level,
    and the pile survives a change of gain and the ripple that resampling adds.
    """
    centre = np.float32(samples.mean())
    piles = _pile_size(samples, centre, samples.max()) + _pile_size(samples, centre, samples.min())
    return round(piles / len(samples), 6)


def near_peak(waveform: Waveform) -> Span:
    """Return the first and the last time at which the clip is near its peak."""
    heights = np.abs(waveform.samples - waveform.samples.mean())
    first, last = np.flatnonzero(heights >= _NEAR_PEAK * heights.max())[[0, -1]] / waveform.rate
    return float(first), float(last)


def _pile_size(samples: Samples, centre: np.float32, peak: np.float32) -> int:
    """Return how many more samples than expected lie at one level between `centre` and `peak`."""
    if peak == centre:
        return 0
    inner = centre + (peak - centre) * np.float32(_LOWEST_BIN / _CLIPPING_BINS)
    outer = samples[samples > inner] if peak > centre else samples[samples < inner]
    bins = ((outer - centre) / (peak - centre) * _CLIPPING_BINS).astype(np.int32)
    counts = np.bincount(np.minimum(bins, _CLIPPING_BINS - 1), minlength=_CLIPPING_BINS)
    largest = 0.0
    for width in _PILE_WIDTHS:
        # The count in each band of `width` bins is compared with the mean of the bins below it.
        windows = sliding_window_view(counts[_LOWEST_BIN:], _BINS_BELOW + width)
        expected = windows[:, :_BINS_BELOW].mean(axis=1) * width
        observed = windows[:, _BINS_BELOW:].sum(axis=1)
        is_pile = observed >= _PILE_RATIO * expected + _SMALLEST_PILE
        largest = max(largest, (observed - expected)[is_pile].max(initial=0.0))
    return int(largest)


def envelope(samples: Samples) -> str:
    """Return the clip's envelope, as one base-36 digit for each of up to 120 equal stretches.

    A digit is the stretch's peak-to-peak level, relative to that of the loudest stretch.
    """
    length = min(ENVELOPE_LENGTH, len(samples))
    starts = np.arange(length) * len(samples) // length
    heights = np.maximum.reduceat(samples, starts) - np.minimum.reduceat(samples, starts)
    digits = np.rint(heights / max(heights.max(), 1e-9) * (len(_ENVELOPE_DIGITS) - 1))
    return "".join(_ENVELOPE_DIGITS[digit] for digit in digits.astype(int))


def same_outline(one: Sound, other: Sound) -> bool:
    """Return whether `other` is a copy of `one`, whatever its format, rate, level and padding."""
    has_same_length = abs(one.duration - other.duration) < _SAME_LENGTH_SECONDS
    return (has_same_length and _envelopes_match(one, other)) or is_cut_from(one, other)


def _envelopes_match(one: Sound, other: Sound) -> bool:
    """Return whether two envelopes differ by no more than a codec explains.

    Two separate recordings of one text never agree so closely over their whole length.
    """
    first, second = _normalised_envelope(one), _normalised_envelope(other)
    if not len(first) or len(first) != len(second):
        return False
    return bool(np.abs(first - second).sum() <= _CODEC_SHARE * np.abs(first - first.mean()).sum())


def _normalised_envelope(sound: Sound) -> NDArray[np.float64]:
    """Return the envelope divided by its sum, which a codec changes less than its peak."""
    heights = np.array([int(digit, 36) for digit in sound.envelope])
    return np.asarray(heights / max(heights.sum(), 1))
