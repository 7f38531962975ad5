"""The encoder of wav2vec 2.0, HuBERT and WavLM, on a batch in which padding changes nothing.

Weights have transformers' names. Each is taken out of its dictionary as it is laid out for the
device, so that a model is never in memory twice.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import Samples
from voxgauge.models.batching import mean_over, padded, within
from voxgauge.models.kernels import Backend, Linear
from voxgauge.models.runtime import Weights

FRAME_MULTIPLE = 16  # oneDNN and cuDNN compile and keep a kernel for every length they meet
_FRAMES_A_BLOCK = 32  # so that the front end's first layers stay in a processor's cache
_BLOCKS_ON_GPU = 128
_NORM_EPS = 1e-5


@dataclass(frozen=True)
class Wav2VecConfig:
    """What the shapes of the weights do not say."""

    heads: int
    norm_first: bool  # before attention and the feed-forward network, not after
    group_norm: bool  # over time in the first convolution, not over channels in each
    mixes_normed: bool = True  # the last layer joins a mix after the final norm, not before
    strides: Sequence[int] = (5, 2, 2, 2, 2, 2, 2)
    eps: float = _NORM_EPS
    farthest_bucket: int = 800  # WavLM's, in frames


class Encoded(NamedTuple):
    states: Tensor  # [pieces, frames, width], in float32
    lengths: list[int]  # in frames

    def real(self) -> Tensor:
        return within(self.lengths, self.states.shape[1], self.states.device)


@dataclass(frozen=True)
class Wav2VecLayerBuilder:
    weights: Weights
    backend: Backend

    def take(self, name: str) -> Tensor:
        return self.weights.pop(name).to(self.backend.device, torch.float32, copy=True)

    def linear(self, name: str) -> Linear:
        """A convolution becomes a product with its taps, laid end to end."""
        weight = self.weights.pop(f"{name}.weight")
        weight = weight.transpose(1, -1).flatten(1)
        return self.backend.linear(weight, self.weights.pop(f"{name}.bias", None))

    def norm(self, name: str, eps: float) -> Callable[[Tensor], Tensor]:
        weight, bias = self.take(f"{name}.weight"), self.take(f"{name}.bias")
        return lambda x: functional.layer_norm(x.float(), weight.shape, weight, bias, eps)


class Wav2Vec:
    def __init__(self, weights: Weights, design: Wav2VecConfig, backend: Backend) -> None:
        parts = Wav2VecLayerBuilder(weights, backend)
        self._design, self._backend = design, backend
        self._front_end = _FrontEnd(parts, design)
        self._feature_norm = parts.norm("feature_projection.layer_norm", design.eps)
        self._projection = parts.linear("feature_projection.projection")
        name = "encoder.pos_conv_embed.conv"
        gain, way = (parts.take(f"{name}.parametrizations.weight.original{n}") for n in (0, 1))
        weight = backend.keep(way * (gain / way.square().sum((0, 1), keepdim=True).sqrt()))
        self._position = weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self._position_bias = backend.keep(parts.take(f"{name}.bias"))
        self._norm = parts.norm("encoder.layer_norm", design.eps)
        name = "encoder.layers.0.attention.rel_attn_embed.weight"
        self._buckets = parts.take(name) if name in weights else None
        depth = sum(name.endswith("output_dense.weight") for name in weights)
        self._layers = [_Layer(parts, f"encoder.layers.{n}", design) for n in range(depth)]
        weights.pop("masked_spec_embed", None)  # for training
        if weights:
            raise ValueError(f"there is no place for {next(iter(weights))}")

    def __call__(self, pieces: Sequence[Samples], shares: Tensor | None = None) -> Encoded:
        """The last layer's output or, by `shares`, a mix of each layer's input and that."""
        layers = self.hidden_states(pieces)
        x, lengths = next(layers)
        mixed = torch.zeros_like(x)
        for number, layer in enumerate(layers):
            if shares is not None:
                mixed.addcmul_(x, shares[number])
            x = layer.states
        if self._design.norm_first and (shares is None or self._design.mixes_normed):
            x = self._norm(x)
        return Encoded(x if shares is None else mixed.addcmul_(x, shares[-1]), lengths)

    def hidden_states(self, pieces: Sequence[Samples]) -> Iterator[Encoded]:
        """Yield the first layer's input, and then each layer's output. Each runs when asked for."""
        features = self._front_end(pieces)
        real, dtype = features.real(), self._backend.dtype
        x = self._projection(self._feature_norm(features.states).to(dtype)).where(real, 0)
        x = x.float() + self._positions(x)
        x = x if self._design.norm_first else self._norm(x)
        yield Encoded(x, features.lengths)
        hidden = x.new_zeros(x.shape[:2], dtype=dtype).masked_fill_(~real[..., 0], -torch.inf)
        distances = self._distances(x.shape[1])
        for layer in self._layers:
            x = layer(x, hidden, distances)
            yield Encoded(x, features.lengths)

    def _positions(self, x: Tensor) -> Tensor:
        weight, bias = self._position, self._position_bias
        padding, groups = (0, weight.shape[3] // 2), len(weight) // weight.shape[1]
        y = functional.conv2d(x[:, None].permute(0, 3, 1, 2), weight, bias, 1, padding, 1, groups)
        return functional.gelu(y[:, :, 0, : x.shape[1]].mT)

    def _distances(self, frames: int) -> Tensor | None:
        """WavLM's bias: [heads, queries, keys]. With the keys reversed, it is views of a vector."""
        if self._buckets is None:
            return None
        offsets, half = torch.arange(frames - 1, -frames, -1), len(self._buckets) // 2
        apart, exact = offsets.abs(), half // 2
        far = torch.log(apart.float() / exact) / math.log(self._design.farthest_bucket / exact)
        far = (exact + far * (half - exact)).long().clamp(max=half - 1)
        buckets = (offsets > 0) * half + apart.where(apart < exact, far)
        biases = self._buckets[buckets.to(self._backend.device)].to(self._backend.dtype)
        return biases.T.contiguous().unfold(1, frames, 1)


def samples_for(frames: int, kernels: Sequence[int], strides: Sequence[int]) -> int:
    """The fewest samples from which a stack of convolutions makes so many frames."""
    for kernel, stride in zip(kernels[::-1], strides[::-1], strict=True):
        frames = (frames - 1) * stride + kernel
    return frames


def taps(x: Tensor, count: int, dilation: int) -> Tensor:
    """Each frame with those that follow it, as a convolution sees them. Past the end are zeros."""
    if count == 1:
        return x
    reach = (count - 1) * dilation
    spans = functional.pad(x, (0, 0, 0, reach)).unfold(1, reach + 1, 1)
    return spans[..., ::dilation].mT.flatten(2)


class _FrontEnd:
    """The convolutions over the waveform, as matrix products over blocks of time."""

    def __init__(self, parts: Wav2VecLayerBuilder, design: Wav2VecConfig) -> None:
        self._backend, self._strides = parts.backend, design.strides
        names = [f"feature_extractor.conv_layers.{n}" for n in range(len(design.strides))]
        self._kernels = [parts.weights[f"{name}.conv.weight"].shape[2] for name in names]
        self._grouped = None
        if design.group_norm:
            first, kept = names.pop(0), ("conv.weight", "layer_norm.weight", "layer_norm.bias")
            parts.weights.pop(f"{first}.conv.bias", None)  # the norm takes it off again
            device = "cpu" if parts.backend.device.type == "mps" else parts.backend.device
            self._grouped = [
                parts.weights.pop(f"{first}.{name}").to(device, torch.float64) for name in kept
            ]
        self._steps = [self._step(parts, name, design) for name in names]

    def __call__(self, pieces: Sequence[Samples]) -> Encoded:
        backend, hop = self._backend, math.prod(self._strides)
        field, span = (samples_for(n, self._kernels, self._strides) for n in (1, _FRAMES_A_BLOCK))
        lengths = [(len(piece) - field) // hop + 1 for piece in pieces]
        count = math.ceil(max(lengths) / _FRAMES_A_BLOCK)
        waves = padded(pieces, count * _FRAMES_A_BLOCK * hop + field, backend.device)
        blocks = waves.unfold(1, span, _FRAMES_A_BLOCK * hop).flatten(0, 1)
        owners = torch.arange(len(blocks), device=backend.device) // count
        normed = self._with_group_norm(waves, [len(piece) for piece in pieces])
        together, outputs = _BLOCKS_ON_GPU if backend.batched else 1, []
        for block, owner in zip(blocks.split(together), owners.split(together), strict=True):
            x, steps = block[..., None], self._steps
            if normed:
                steps = [_gelu_by_row(normed[0][owner], normed[1][owner]), *steps]
            for step, kernel, stride in zip(steps, self._kernels, self._strides, strict=True):
                patches = x.flatten(1).unfold(1, kernel * x.shape[2], stride * x.shape[2])
                x = step(patches.to(backend.dtype).contiguous())
            outputs.append(x)
        states = torch.cat(outputs).view(len(pieces), count * _FRAMES_A_BLOCK, -1)
        return Encoded(states[:, : max(lengths) + -max(lengths) % FRAME_MULTIPLE].float(), lengths)

    @staticmethod
    def _step(
        parts: Wav2VecLayerBuilder, name: str, design: Wav2VecConfig
    ) -> Callable[[Tensor], Tensor]:
        linear = parts.linear(f"{name}.conv")
        if design.group_norm:
            return linear.gelu
        norm = parts.norm(f"{name}.layer_norm", _NORM_EPS)
        return lambda patches: functional.gelu(norm(linear(patches)))

    def _with_group_norm(self, waves: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor] | None:
        """For each piece, the first convolution with its normalisation over time folded in.

        It is linear, so each channel's mean and variance follow from those of the input patches.
        """
        if not self._grouped:
            return None
        (weight, gain, shift), kernel, stride = self._grouped, self._kernels[0], self._strides[0]
        weight = weight[:, 0].T
        patches = waves.to(weight.device).double().unfold(1, kernel, stride)
        counts = [(size - kernel) // stride + 1 for size in sizes]
        real = within(counts, patches.shape[1], weight.device)
        mean = mean_over(real, patches)
        centred = (patches - mean).where(real, 0)
        covariance = centred.mT @ centred / real.sum(1, keepdim=True)
        variance = (covariance @ weight * weight).sum(1, keepdim=True)
        scaled = weight * gain / (variance + _NORM_EPS).sqrt()
        return self._backend.keep(scaled), self._backend.keep(shift - mean @ scaled)


def _gelu_by_row(weights: Tensor, biases: Tensor) -> Callable[[Tensor], Tensor]:
    return lambda patches: functional.gelu(torch.baddbmm(biases, patches, weights))


class _Layer:
    def __init__(self, parts: Wav2VecLayerBuilder, name: str, design: Wav2VecConfig) -> None:
        self._backend, self._design = parts.backend, design
        weight, bias = (
            torch.cat([parts.weights.pop(f"{name}.attention.{p}_proj.{kind}") for p in "qkv"])
            for kind in ("weight", "bias")
        )
        self._qkv = parts.backend.linear(weight, bias)
        self._out = parts.linear(f"{name}.attention.out_proj")
        self._widen = parts.linear(f"{name}.feed_forward.intermediate_dense")
        self._narrow = parts.linear(f"{name}.feed_forward.output_dense")
        self._first_norm = parts.norm(f"{name}.layer_norm", design.eps)
        self._second_norm = parts.norm(f"{name}.final_layer_norm", design.eps)
        if (gate := f"{name}.attention.gru_rel_pos") + "_const" in parts.weights:
            self._gate_gain = parts.take(f"{gate}_const").flatten()
            self._gate_weight, self._gate_bias = (
                parts.take(f"{gate}_linear.{kind}").unflatten(0, (2, 4)).sum(1)
                for kind in ("weight", "bias")
            )

    def __call__(self, x: Tensor, hidden: Tensor, distances: Tensor | None) -> Tensor:
        if self._design.norm_first:
            x = x + self._attend(self._first_norm(x), hidden, distances)
            return x + self._feed_forward(self._second_norm(x))
        x = self._first_norm(x + self._attend(x, hidden, distances))
        return self._second_norm(x + self._feed_forward(x))

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self._narrow(self._widen.gelu(x.to(self._backend.dtype)))

    def _attend(self, x: Tensor, hidden: Tensor, distances: Tensor | None) -> Tensor:
        heads, dtype = self._design.heads, self._backend.dtype
        q, k, v = self._qkv(x.to(dtype)).unflatten(2, (3, heads, -1)).unbind(2)
        if distances is None:
            return self._out(self._backend.attend_masked(q, k, v, hidden))
        by_head = x.unflatten(2, (heads, -1))
        gates = functional.linear(by_head, self._gate_weight, self._gate_bias).sigmoid()
        gate = (gates[..., 0] * (gates[..., 1] * self._gate_gain - 1) + 2).to(dtype)
        k, v, hidden = k.flip(1), v.flip(1), hidden.flip(1)
        return self._out(self._backend.attend_masked(q, k, v, hidden, (gate, distances)))
