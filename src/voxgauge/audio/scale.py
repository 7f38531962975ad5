"""Finds 16-bit sample values that were saved in a wider type without being scaled."""

import numpy as np

from voxgauge.audio.types import Samples

PCM_16_SCALE = 2**15
_MAX_AMPLITUDE = 64  # Full scale is 1, and no overdriven speech goes this far beyond it.
_PCM_16_IN_32 = 2**16  # 16-bit values that are read as 32-bit PCM are this many times too small.
_AVERAGING_BITS = 3  # The average of up to eight channels has steps that are eight times finer.


def at_full_scale(samples: Samples, peak: float) -> Samples:
    """Return the samples scaled to the range -1 to 1 if they are 16-bit values, or else unchanged.

    16-bit values in a 24-bit file are left as they are. They cannot be told from a recording that
    is 48 dB too quiet, so the models get them at that level.
    """
    if peak > _MAX_AMPLITUDE or (peak > 1 and _are_multiples(samples, 1)):
        return samples / np.float32(PCM_16_SCALE)
    if peak <= 1 / _PCM_16_IN_32 and _fit_pcm(samples, bits=32) and not _fit_pcm(samples, bits=24):
        return samples * np.float32(_PCM_16_IN_32)
    return samples


def _fit_pcm(samples: Samples, bits: int) -> bool:
    """Return whether integer PCM of this width holds every sample exactly."""
    return _are_multiples(samples, 2.0 ** -(bits - 1 + _AVERAGING_BITS))


def _are_multiples(samples: Samples, step: float) -> bool:
    return not np.fmod(samples, np.float32(step)).any()
