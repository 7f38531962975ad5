"""Finds speech that is much fainter than the rest of its clip.

By its level alone, such speech looks like a pause with a breath in it. The difference is that it
is voiced: it has evenly spaced harmonics, and its pitch changes little from frame to frame.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.pauses import ABOVE_FLOOR_DB, background_level
from voxgauge.audio.spectrum import HOP, Frames, Spectrum
from voxgauge.audio.types import MODEL_RATE, Samples, Span

_NATURAL_DB = 20  # Soft syllables are this far below the clip's level, so only fainter ones count.
_SYLLABLE_FRAMES = 8  # A syllable reaches this far to each side of its peak.
# So many voiced frames must be close together, so that stray frames of a long clip do not add up.
_VOICED_FRAMES, _WITHIN_FRAMES = 6, 100

_FRAME, _FFT = 640, 1024
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_BINS = np.arange(4, 80)  # These cover 60 Hz to 1.25 kHz, where harmonics are clearest.
_PERIODS = np.arange(MODEL_RATE // 400, MODEL_RATE // 70)  # pitch periods, in samples
_COMBS = (np.cos(2 * np.pi * np.outer(_BINS, _PERIODS) / _FFT) * 2 / len(_BINS)).astype(np.float32)
_HARMONIC_DB = 5.0  # Harmonics make a ripple of at least this amplitude in a spectrum.
_PITCH_STEP = 0.08  # A steady pitch changes by less than this share from frame to frame.
_FRAMES_PER_BLOCK = 512


def fade(spectrum: Spectrum) -> tuple[float, Span | None]:
    """Return how many dB the faintest voiced speech is below the clip's level, and where it is.

    Return (0.0, None) if no speech is fainter than a soft syllable.
    """
    total = spectrum.total
    peaks = sliding_window_view(np.pad(total, _SYLLABLE_FRAMES, "edge"), 2 * _SYLLABLE_FRAMES + 1)
    # A low level counts only if it lasts, so a murmur between two words is ignored.
    depth = background_level(spectrum.level - peaks.max(axis=1)[None])[0]
    # Speech rises above the background. Hum or a dying echo does not.
    changing = total > background_level(total[None])[0] + ABOVE_FLOOR_DB
    voiced = _voiced(spectrum.samples, np.flatnonzero(changing & (depth > _NATURAL_DB)))
    if len(voiced) < _VOICED_FRAMES:
        return 0.0, None
    groups = sliding_window_view(voiced, _VOICED_FRAMES)
    groups = groups[groups[:, -1] - groups[:, 0] < _WITHIN_FRAMES]
    if not len(groups):
        return 0.0, None
    depths = depth[groups].min(axis=1)
    # The faint stretch reaches to the nearest sound of ordinary level on each side.
    deepest = groups[depths.argmax(), 0]
    loud = np.flatnonzero(depth <= _NATURAL_DB)
    start = loud[loud < deepest].max(initial=0)
    end = loud[loud > deepest].min(initial=len(total))
    return round(float(depths.max()), 1), (start * HOP / MODEL_RATE, end * HOP / MODEL_RATE)


def _voiced(samples: Samples, frames: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the numbers of those `frames` that are the last of four with a steady pitch."""
    periods = np.zeros(len(samples) // HOP + 1)
    for first in range(0, len(frames), _FRAMES_PER_BLOCK):
        block = frames[first : first + _FRAMES_PER_BLOCK]
        ripples = _cepstra(samples, block)
        has_harmonics = ripples.max(axis=1) > _HARMONIC_DB
        periods[block] = np.where(has_harmonics, _PERIODS[ripples.argmax(axis=1)], 0)
    steady = np.abs(np.diff(periods, prepend=0)) < _PITCH_STEP * periods
    return np.flatnonzero(sliding_window_view(np.pad(steady, (2, 0)), 3).all(axis=1))


def _cepstra(samples: Samples, frames: NDArray[np.int64]) -> Frames:
    """Return each frame's cepstrum: the ripple in its spectrum, in dB, for each pitch period."""
    places = frames[:, None] * HOP + np.arange(_FRAME) - (_FRAME - HOP) // 2
    bins = np.fft.rfft(samples.take(places, mode="clip") * _WINDOW, _FFT)[:, _BINS]
    levels = 20 * np.log10(np.abs(bins) + 1e-12)
    return np.asarray((levels - levels.mean(axis=1, keepdims=True)) @ _COMBS)
