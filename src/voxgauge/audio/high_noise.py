"""Measures tones and hiss above 8 kHz. Listeners hear them, but models of 16 kHz audio do not."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgauge.audio.types import MODEL_RATE, Span, Waveform

_HIGHEST_AUDIBLE = 20_000  # Hz
_FRAMES_PER_SECOND = 50
_HELD_FRAMES = 20  # This is 0.4 s, which is longer than any "s" lasts.
_FRAMES_PER_BLOCK = 500
_SAME_NOISE_DB = 6.0
_NO_NOISE_DB = -120.0


def high_noise(waveform: Waveform) -> tuple[float, Span]:
    """Return the level of the loudest steady sound above 8 kHz, and when it starts and ends.

    The level is in dB against the speech below 8 kHz.
    """
    size = waveform.rate // _FRAMES_PER_SECOND
    frames = waveform.samples[: len(waveform.samples) // size * size].reshape(-1, size)
    if waveform.rate <= MODEL_RATE or len(frames) < _HELD_FRAMES:
        return _NO_NOISE_DB, (0.0, 0.0)
    hertz = np.fft.rfftfreq(size, 1 / waveform.rate)
    is_high = hertz > MODEL_RATE / 2
    bands = np.column_stack([~is_high, is_high & (hertz < _HIGHEST_AUDIBLE)])
    blocks = np.array_split(frames, len(frames) // _FRAMES_PER_BLOCK + 1)
    powers = [np.abs(np.fft.rfft(block * np.hanning(size))) ** 2 @ bands for block in blocks]
    low, high = np.concatenate(powers).T + 1e-20
    speech = low[low >= np.percentile(low, 95) / 1000].mean()  # The pauses are left out.
    held = 10 * np.log10(sliding_window_view(high, _HELD_FRAMES).min(axis=1) / speech)
    noisy = np.flatnonzero(held >= held.max() - _SAME_NOISE_DB)
    span = int(noisy[0]) / _FRAMES_PER_SECOND, int(noisy[-1] + _HELD_FRAMES) / _FRAMES_PER_SECOND
    return round(max(float(held.max()), _NO_NOISE_DB), 1), span
