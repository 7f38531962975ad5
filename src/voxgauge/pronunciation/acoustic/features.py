"""The mel cepstra that CMU Sphinx's wideband models were trained on."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from voxgauge.audio.types import MODEL_RATE, Samples

Floats: TypeAlias = NDArray[np.float32]

FRAMES_PER_SECOND = 100
N_CEPSTRA = 13
_WINDOW, _FFT_SIZE, _PRE_EMPHASIS = 410, 512, 0.97
_BANDS, _LOWEST_HZ, _HIGHEST_HZ, _LIFTER = 25, 130, 6800, 22
# The model was not trained on digital silence, so each band gets this share of its mean power.
_NOISE_FLOOR = 1e-4
_SPEECH_SHARE = 1e-3  # of a loud frame's power: quieter frames are pauses


def mel_power(samples: Samples) -> Floats:
    """Return the power in each mel band, with one row for each frame."""
    emphasised = np.append(samples[:1], samples[1:] - _PRE_EMPHASIS * samples[:-1])
    padded = np.pad(emphasised, (0, _WINDOW)).astype(np.float32)
    frames = sliding_window_view(padded, _WINDOW)[:: MODEL_RATE // FRAMES_PER_SECOND]
    spectrum = fft.rfft(frames * np.hamming(_WINDOW).astype(np.float32), _FFT_SIZE)
    power: Floats = (spectrum.real**2 + spectrum.imag**2) @ _mel_filters()
    return power


def features_of(power: Floats) -> Floats:
    """Return [stream, frame, coefficient]: the cepstra, and their first and second differences."""
    coefficients = _cepstra(power)
    padded = np.pad(coefficients, ((3, 3), (0, 0)), mode="edge")
    first = padded[4:] - padded[:-4]
    return np.stack([coefficients, first[1:-1], first[2:] - first[:-2]])


def warped(power: Floats, factor: float) -> Floats:
    """Return the mel power with every frequency divided by the factor."""
    centres = _corners()[1:-1]
    mixing = np.array([np.interp(centres * factor, centres, band) for band in np.eye(_BANDS)])
    return np.asarray(np.exp(np.log(power + 1e-12) @ mixing.astype(np.float32)))


def _cepstra(power: Floats) -> Floats:
    """Return each frame's cepstrum, less the mean cepstrum of the speech."""
    total = power.sum(axis=1)
    is_speech = total >= _SPEECH_SHARE * np.percentile(total, 95)
    floor = _NOISE_FLOOR * power[is_speech].mean(axis=0) + 1e-12
    coefficients = fft.dct(np.log(power + floor), norm="ortho")[:, :N_CEPSTRA]
    coefficients *= 1 + _LIFTER / 2 * np.sin(np.arange(N_CEPSTRA) * np.pi / _LIFTER)
    return np.asarray(coefficients - coefficients[is_speech].mean(axis=0), np.float32)


def _corners() -> NDArray[np.float64]:
    """Return the frequencies in Hz, evenly spaced in mel, at which the filters meet."""
    return np.asarray(np.geomspace(700 + _LOWEST_HZ, 700 + _HIGHEST_HZ, _BANDS + 2) - 700, float)


@cache
def _mel_filters() -> Floats:
    """Return [FFT bin, band]: triangles of equal area, with their corners on the bins."""
    corners = np.round(_corners() * _FFT_SIZE / MODEL_RATE)
    low, centre, high = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(_FFT_SIZE // 2 + 1)[:, None]
    slopes = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
    return np.asarray(np.maximum(slopes, 0) * 2 / (high - low), np.float32)
