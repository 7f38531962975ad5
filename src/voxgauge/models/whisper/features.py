"""Whisper's log-mel spectrogram."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.batching import padded
from voxgauge.models.mel import mel_filters

WINDOW_SECONDS = 30
FFT_SIZE = 400
HOP = 160
FRAMES = WINDOW_SECONDS * MODEL_RATE // HOP
_POWER_FLOOR = 1e-10


def clip_frames(samples: Samples) -> int:
    """Return how many spectrogram frames overlap the clip. All later frames are pure silence."""
    return min(FRAMES, math.ceil((len(samples) + FFT_SIZE // 2) / HOP))


class LogMel:
    """Computes the log-mel features that Whisper's own feature extractor gives."""

    def __init__(self, bins: int, device: torch.device) -> None:
        self._filters = torch.from_numpy(mel_filters(bins, FFT_SIZE)).to(device)
        self._window = torch.hann_window(FFT_SIZE, dtype=torch.float32, device=device)

    def __call__(self, clips: Sequence[Samples], frames: int = FRAMES) -> Tensor:
        """Return the features as [clips, frames, bins]. Each clip is padded with silence.

        Every clip must end within the first `frames` frames.
        """
        waves = padded(clips, max(map(len, clips)), self._window.device)
        length = min(FRAMES * HOP, frames * HOP + FFT_SIZE)
        waves = functional.pad(waves, (0, length - waves.shape[1]))
        spectra = torch.stft(waves, FFT_SIZE, HOP, window=self._window, return_complex=True)
        power = self._filters @ spectra[..., :frames].abs().square()
        level = power.clamp_(min=_POWER_FLOOR).log10_().mT
        return (torch.maximum(level, level.amax((1, 2), keepdim=True) - 8) + 4) / 4
