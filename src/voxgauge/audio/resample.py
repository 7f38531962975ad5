"""Resamples audio. Resamplers differ enough to change transcripts, so each protocol names one."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgauge.audio.types import MODEL_RATE, Resampler, Samples, Waveform

# These are torchaudio's defaults.
_ZERO_CROSSINGS = 6
_ROLLOFF = 0.99

_OUTPUTS_PER_MATRIX = 64  # The filter is stored as small matrices, each for this many outputs.
_OUTPUTS_PER_BLOCK = 2**18  # About this many output samples are computed at a time.


def resample(waveform: Waveform, resampler: Resampler, target: int = MODEL_RATE) -> Samples:
    """Return the samples at the `target` rate."""
    samples, rate = waveform.samples, waveform.rate
    if rate == target or not len(samples):
        return samples
    methods = {"sinc": _sinc, "soxr": _soxr, "fourier": _fourier}
    return methods[resampler](samples, rate, target)


def _length(n_samples: int, rate: int, target: int) -> int:
    """Return the number of samples after resampling, rounded up."""
    return (n_samples * target + rate - 1) // rate


def _sinc(samples: Samples, rate: int, target: int) -> Samples:
    """Resample with the Hann-windowed sinc filter of `torchaudio.functional.resample`."""
    n_in, n_out, reach, matrices = _sinc_filter(rate, target)
    periods = math.ceil(len(samples) / n_in)
    result = np.empty((periods, n_out), np.float32)
    step = max(1, _OUTPUTS_PER_BLOCK // n_out)
    for first in range(0, periods, step):
        rows = result[first : first + step]
        start, stop = first * n_in - reach, (first + len(rows)) * n_in + reach
        block = np.pad(samples[max(start, 0) : stop], (max(-start, 0), max(stop - len(samples), 0)))
        inputs = sliding_window_view(block, n_in + 2 * reach)[::n_in]
        for phase, offset, matrix in matrices:
            taps = np.ascontiguousarray(inputs[:, offset : offset + len(matrix)])
            rows[:, phase : phase + _OUTPUTS_PER_MATRIX] = taps @ matrix
    return result.reshape(-1)[: _length(len(samples), rate, target)]


@lru_cache(maxsize=4)
def _sinc_filter(rate: int, target: int) -> tuple[int, int, int, list[tuple[int, int, Samples]]]:
    """Return the polyphase filter between two rates, as (n_in, n_out, reach, matrices).

    The filter repeats every `n_in` inputs and `n_out` outputs. An output depends on `reach` inputs
    to each side. `matrices` holds only the weights that are not zero, as (first output, first
    input, weights). The whole matrix would take gigabytes if the rates have no common factor.
    """
    common = math.gcd(rate, target)
    repeat = max(1, _OUTPUTS_PER_MATRIX * common // target)
    n_in, n_out = rate // common * repeat, target // common * repeat
    cutoff = _ROLLOFF * min(rate, target) / rate  # zero crossings per input sample
    reach = math.ceil(_ZERO_CROSSINGS / cutoff)
    matrices = []
    for phase in range(0, n_out, _OUTPUTS_PER_MATRIX):
        centres = reach + np.arange(phase, min(phase + _OUTPUTS_PER_MATRIX, n_out)) * n_in / n_out
        inputs = np.arange(int(centres[0]) - reach, int(centres[-1]) + reach + 1)
        t = np.clip(cutoff * (inputs[:, None] - centres), -_ZERO_CROSSINGS, _ZERO_CROSSINGS)
        weights = cutoff * np.sinc(t) * np.cos(np.pi * t / (2 * _ZERO_CROSSINGS)) ** 2
        # These weights would otherwise be denormal numbers, which are slow to multiply.
        weights[np.abs(t) == _ZERO_CROSSINGS] = 0
        matrices.append((phase, int(inputs[0]), weights.astype(np.float32)))
    return n_in, n_out, reach, matrices


def _soxr(samples: Samples, rate: int, target: int) -> Samples:
    """Resample as `librosa.resample` does, which rounds the length up and pads with zeros."""
    import soxr

    length = _length(len(samples), rate, target)
    result: Samples = soxr.resample(samples, rate, target, quality="HQ")[:length]
    return np.pad(result, (0, length - len(result)))


def _fourier(samples: Samples, rate: int, target: int) -> Samples:
    """Resample as seed-tts-eval does, which works in float64 and rounds the length down."""
    from scipy.signal import resample as fourier_resample

    length = max(1, len(samples) * target // rate)
    return np.asarray(fourier_resample(samples.astype(np.float64), length), dtype=np.float32)
