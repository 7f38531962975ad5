"""3D-Speaker's ERes2Net (Chen et al. 2023), the speaker model of CV3-Eval."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.batching import mean_direction
from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.runtime import NamedLayers, as_tensor, inference, read_weights
from voxgauge.models.windows import equal_pieces

BANDS, FRAME, HOP, FFT_SIZE, LOWEST_HZ = 80, 400, 160, 512, 20
PRE_EMPHASIS = 0.97
# The network halves the frames three times, and a standard deviation needs two that are left.
MIN_SAMPLES = FRAME + 8 * HOP
FUSIONS = ("fuse_mode12", "fuse_mode123", "fuse_mode1234")


class ERes2Net:
    """Embeds a voice with ERes2Net, one clip at a time."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        weights = read_weights(file)
        self._names, self._device = set(weights), options.device
        self._layers = NamedLayers(weights, options.device)
        self._filters = _kaldi_filters().to(options.device)
        self._window = torch.hann_window(FRAME, periodic=False, device=options.device) ** 0.85
        self._embed(np.ones(MIN_SAMPLES, np.float32))  # The weights of another model fail here.

    def embed(self, samples: Samples) -> Samples | None:
        """Return a unit vector for the clip, or None if it is all zeros."""
        audible = [piece for piece in equal_pieces(samples, MIN_SAMPLES) if piece.any()]
        return mean_direction([self._embed(piece) for piece in audible])

    def _embed(self, samples: Samples) -> Samples:
        """Run the network on one piece of audio, and return its embedding."""
        with inference(self._device):
            features = self._filter_banks(as_tensor(samples, self._device))
            x = self._conv_norm("conv1", "bn1", features.T[None, None]).relu()
            x = fused = self._stage(1, x)
            for stage, fusion in enumerate(FUSIONS, 2):
                x = self._stage(stage, x)
                fused = self._fuse(fusion, x, self._conv(f"layer{stage - 1}_downsample", fused, 2))
            pooled = torch.cat([fused.mean(-1).flatten(), (fused.var(-1) + 1e-8).sqrt().flatten()])
            return self._layers.linear("seg_1", pooled).cpu().numpy()

    def _filter_banks(self, samples: torch.Tensor) -> torch.Tensor:
        """Return Kaldi's log-mel filter banks, without dither, less their mean over time."""
        frames = samples.unfold(0, FRAME, HOP)
        frames = frames - frames.mean(1, keepdim=True)
        frames = frames - PRE_EMPHASIS * torch.cat([frames[:, :1], frames[:, :-1]], 1)
        power = torch.fft.rfft(frames * self._window, FFT_SIZE).abs() ** 2
        banks: torch.Tensor = (power @ self._filters).clamp(torch.finfo(torch.float32).eps).log()
        return banks - banks.mean(0)

    def _stage(self, number: int, x: torch.Tensor) -> torch.Tensor:
        """Apply all the blocks that the checkpoint has for one of the four stages."""
        block = 0
        while f"layer{number}.{block}.bn1.bias" in self._names:
            halves = number > 1 and block == 0
            x = self._block(f"layer{number}.{block}", x, stride=2 if halves else 1)
            block += 1
        return x

    def _block(self, name: str, x: torch.Tensor, stride: int) -> torch.Tensor:
        """Apply one residual Res2Net block, which processes its channels in two halves."""

        def conv_norm(conv: str, norm: str, x: torch.Tensor, stride: int = 1) -> torch.Tensor:
            return self._conv_norm(f"{name}.{conv}", f"{name}.{norm}", x, stride)

        first, second = _clipped_relu(conv_norm("conv1", "bn1", x, stride)).chunk(2, 1)
        first = _clipped_relu(conv_norm("convs.0", "bns.0", first))
        fuses = f"{name}.fuse_models.0.local_att.0.bias" in self._names
        second = self._fuse(f"{name}.fuse_models.0", first, second) if fuses else first + second
        second = _clipped_relu(conv_norm("convs.1", "bns.1", second))
        if f"{name}.shortcut.0.weight" in self._names:
            x = conv_norm("shortcut.0", "shortcut.1", x, stride)
        return _clipped_relu(conv_norm("conv3", "bn3", torch.cat([first, second], 1)) + x)

    def _fuse(self, name: str, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        """Return a mix of `x` and `y`, with weights that a small attention network computes."""
        name += ".local_att"
        hidden = functional.silu(self._conv_norm(f"{name}.0", f"{name}.1", torch.cat([x, y], 1)))
        preference = self._conv_norm(f"{name}.3", f"{name}.4", hidden).tanh()
        return x * (1 + preference) + y * (1 - preference)

    def _conv_norm(self, conv: str, norm: str, x: torch.Tensor, stride: int = 1) -> torch.Tensor:
        channels_last = self._conv(conv, x, stride).movedim(1, -1).contiguous()
        return self._layers.batch_norm(norm, channels_last).movedim(-1, 1)

    def _conv(self, name: str, x: torch.Tensor, stride: int) -> torch.Tensor:
        weight = self._layers[f"{name}.weight"]
        bias = self._layers[f"{name}.bias"] if f"{name}.bias" in self._names else None
        return functional.conv2d(x, weight, bias, stride, padding=weight.shape[-1] // 2)


def _clipped_relu(x: torch.Tensor) -> torch.Tensor:
    return x.clamp(0, 20)


def _kaldi_filters() -> torch.Tensor:
    """[FFT bins, bands]: triangles of equal height, evenly spaced on HTK's mel scale."""
    hertz = torch.tensor([LOWEST_HZ, *range(0, FFT_SIZE // 2 + 1)], dtype=torch.float64)
    hertz[1:] *= MODEL_RATE / FFT_SIZE
    mels = (hertz / 700).log1p()
    positions = (mels[1:] - mels[0]) / (mels[-1] - mels[0]) * (BANDS + 1)
    return (1 - (positions[:, None] - torch.arange(1, BANDS + 1)).abs()).clamp(0).float()
