"""Microsoft's Distill-MOS (variant 7): six convolutions, a transformer and attention pooling."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.batching import Batches, padded
from voxgauge.models.interfaces import BatchPredictor, ModelOptions
from voxgauge.models.kernels import Backend
from voxgauge.models.precision import FULL
from voxgauge.models.runtime import NamedLayers, backend_for, read_weights, under
from voxgauge.models.windows import spread_starts

WINDOW = 122_880  # The network rates windows of this many samples, which is 7.68 s.
FFT_SIZE = 320
HOP = 160
# Each convolution has a stride in frequency and one in time.
STRIDES = ((1, 1), (2, 1), (2, 1), (2, 1), (2, 1), (2, 2))
LEAKY_RELU_SLOPE = 0.1
LAYERS = 7
HEADS = 8


class DistillMos(BatchPredictor):
    """Predicts MOS as the distillmos package does, which pads a short clip with zeros."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        weights = read_weights(file, "model")
        self._backend, self._fast = backend_for(options), options.fast
        cnn = under("cnn.cnn.", weights)
        self._convolutions = [
            self._backend.convolution(
                cnn[f"{2 * n}.weight"], cnn[f"{2 * n}.bias"], stride, LEAKY_RELU_SLOPE
            )
            for n, stride in enumerate(STRIDES)
        ]
        self._head = NamedLayers(under("transformer_pool_attn.", weights), options.device)
        exact = backend_for(options, FULL)
        self._projection = exact.linear(
            self._head["transformer.linear_proj.weight"], self._head["transformer.linear_proj.bias"]
        )
        self._layers = [
            _DistillMosLayer(self._head, f"transformer.transformer_encoder.layers.{n}", exact)
            for n in range(LAYERS)
        ]
        self._hann_window = torch.hann_window(FFT_SIZE, device=options.device)
        self._batches = Batches(self._qualities, options.device)
        self.gathered = self._batches.gathered

    def predict_all(self, clips: Sequence[Samples]) -> list[float]:
        """Return each clip's MOS, from 1 to 5, as the mean over its windows."""
        rated = self._batches([self._windows(clip) for clip in clips])
        return [1 + 4 * fmean(qualities) for qualities in rated]

    def _windows(self, samples: Samples) -> list[Samples]:
        """Return the windows to rate: one padded window, or windows about a second apart."""
        if len(samples) < WINDOW:
            return [np.pad(samples, (0, WINDOW - len(samples)))]
        last_start = len(samples) - WINDOW
        shares = np.linspace(0, 1, math.ceil(last_start / MODEL_RATE) + 1)
        starts = spread_starts([int(share * last_start) for share in shares], self._fast)
        return [samples[at : at + WINDOW] for at in starts]

    def _features(self, waves: Tensor) -> Tensor:
        """Return the convolutions' output for each window, as [windows, frames, features]."""
        waves = waves / (waves.abs().amax(1, keepdim=True) + 1e-8)
        waves = functional.pad(waves, ((FFT_SIZE - HOP) // 2,) * 2, mode="reflect")
        spectra = torch.fft.rfft(waves.unfold(1, FFT_SIZE, HOP) * self._hann_window)
        power = spectra.real.square() + spectra.imag.square()
        compressed = torch.view_as_real(spectra) * power.clamp_(min=1e-24)[..., None] ** -0.35
        x = compressed.permute(0, 3, 2, 1).to(self._backend.dtype)
        x = x.contiguous(memory_format=torch.channels_last)
        for convolution in self._convolutions:
            x = convolution(x)
        features: Tensor = x.permute(0, 3, 1, 2).flatten(2).float()
        return features

    def _qualities(self, windows: list[Samples]) -> list[float]:
        """Return the network's rating of each window, between 0 and 1."""
        head, waves = self._head, padded(windows, WINDOW, self._backend.device)
        # A CPU's cache can hold the convolutions of only one window.
        windows_per_call = len(waves) if self._backend.batched else 1
        x = torch.cat([self._features(part) for part in waves.split(windows_per_call)])
        x = head.batch_norm("transformer.norm", head.batch_norm("norm_input", x))
        x = self._projection(x) + head["transformer.position_encoding.pe"]
        for layer in self._layers:
            x = layer(x)
        x = head.batch_norm("norm_trans", x)
        attention = head.linear("pool.linear2", head.linear("pool.linear1", x).relu()).softmax(1)
        return head.linear("pool.linear3", attention.mT @ x).sigmoid().flatten().tolist()


class LoopedDistillMos(DistillMos):
    """Distill-MOS, with a short clip repeated to fill the window.

    The network rates padding as a fault, so padding would lower the score of a short clip.
    """

    def _windows(self, samples: Samples) -> list[Samples]:
        if not 0 < len(samples) < WINDOW:
            return super()._windows(samples)
        # A window's edges affect its score. So one starts with the clip, and one ends with it.
        loop = np.tile(samples, math.ceil(WINDOW / len(samples)))
        return [loop[:WINDOW], loop[-WINDOW:]]


class _DistillMosLayer:
    """One transformer layer, in which a normalisation follows each of the two parts."""

    def __init__(self, head: NamedLayers, name: str, backend: Backend) -> None:
        self._head, self._name, self._backend = head, name, backend
        self._qkv, self._out, self._widen, self._narrow = (
            backend.linear(head[f"{name}.{part}weight"], head[f"{name}.{part}bias"])
            for part in ("self_attn.in_proj_", "self_attn.out_proj.", "linear1.", "linear2.")
        )

    def __call__(self, x: Tensor) -> Tensor:
        mixed = self._backend.attend(self._qkv(x).unflatten(2, (3, HEADS, -1)), None)
        x = self._head.layer_norm(f"{self._name}.norm1", self._out.add(mixed, x))
        x = self._narrow.add(self._widen(x).relu_(), x)
        return self._head.layer_norm(f"{self._name}.norm2", x)
