"""Computes a coarse spectrogram, which all the searches for speech share."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.types import MODEL_RATE, Samples

HOP = MODEL_RATE // 100  # Frames are 10 ms apart.
_FRAME = 512
# The window is periodic, so that a DC offset leaks into no band.
_WINDOW = np.hanning(_FRAME + 1)[:-1].astype(np.float32)
# There are sixteen bands from 125 Hz to 7.5 kHz. Their edges are FFT bins of 31.25 Hz.
_BAND_EDGES = (4, 8, 12, 18, 24, 30, 38, 46, 56, 68, 82, 100, 120, 144, 172, 204, 240)
_FRAMES_PER_BLOCK = 512
_LOUDEST_FRAMES = 10

Frames = NDArray[np.float32]


@dataclass(frozen=True, slots=True, eq=False)
class Spectrum:
    """Holds a clip's spectrogram. Frame i is centred on the `HOP` samples from i * HOP."""

    samples: Samples
    power: Frames  # shaped (band, frame)
    total: Frames  # the level of each frame over all bands, in dB
    level: float  # The clip's level is that of its tenth loudest frame, so a click does not set it.


def spectrum_of(samples: Samples) -> Spectrum:
    """Return the spectrogram of samples at 16 kHz."""
    # On float32, SciPy's FFT is several times faster than NumPy's, but it is slow to import.
    from scipy.fft import rfft

    margin = (_FRAME - HOP) // 2
    padded = np.pad(samples, (margin, margin + -len(samples) % HOP), mode="reflect")
    frames = sliding_window_view(padded, _FRAME)[::HOP]
    power = np.empty((len(_BAND_EDGES) - 1, len(frames)), np.float32)
    for first in range(0, len(frames), _FRAMES_PER_BLOCK):
        block = slice(first, first + _FRAMES_PER_BLOCK)
        bins = rfft(frames[block] * _WINDOW)
        power[:, block] = np.add.reduceat(bins.real**2 + bins.imag**2, _BAND_EDGES, 1)[:, :-1].T
    total = decibels(power.sum(axis=0))
    return Spectrum(samples, power, total, float(np.sort(total)[-_LOUDEST_FRAMES:][0]))


def decibels(power: Frames) -> Frames:
    return np.asarray(10 * np.log10(power + 1e-20), dtype=np.float32)
