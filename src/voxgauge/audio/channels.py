"""Mixes several channels down to one."""

import numpy as np

from voxgauge.audio.types import Samples

# Two channels with a lower correlation are in opposite phase. Spaced microphones and stereo effects
# stay above it.
_OPPOSED = -0.9


class PhaseDetector:
    """Finds channels in opposite phase. A listener hears them, but they cancel in an average."""

    def __init__(self, n_channels: int) -> None:
        self._products = np.zeros((n_channels, n_channels))
        self._sums = np.zeros(n_channels)
        self._n_frames = 0

    def add(self, frames: Samples) -> None:
        """Take the next block of audio, which is shaped (time, channels)."""
        if frames.shape[1] > 1:
            with np.errstate(all="ignore"):
                self._products += frames.T @ frames
                self._sums += np.ones(len(frames), np.float32) @ frames
            self._n_frames += len(frames)

    def signs(self) -> Samples | None:
        """Return the factor, 1 or -1, for each channel, or None if no channel must be inverted."""
        with np.errstate(all="ignore"):
            covariance = self._products - np.outer(self._sums, self._sums) / self._n_frames
            power = covariance.diagonal()
            loudest = power.argmax()
            opposed = covariance[loudest] < _OPPOSED * np.sqrt(power * power[loudest])
        if not opposed.any():
            return None
        return np.where(opposed == opposed[0], 1, -1).astype(np.float32)


def mono(frames: Samples, signs: Samples | None) -> Samples:
    """Return the average of the channels, after each is multiplied by its sign if there are signs.

    `frames` is shaped (time, channels).
    """
    channels = frames.shape[1]
    if channels == 1:
        return frames[:, 0]
    with np.errstate(over="ignore", invalid="ignore"):
        if signs is not None:
            frames = frames * signs
        # Adding one channel after another is much faster than `mean(axis=1)`.
        total: Samples = sum(frames.T[1:], start=frames[:, 0])
    return total / np.float32(channels)
