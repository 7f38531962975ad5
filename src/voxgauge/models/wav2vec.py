"""The encoder of wav2vec 2.0, HuBERT and WavLM, for batches in which padding changes no result.

Weights have the names that transformers gives them. Each is removed from its dictionary when it is
copied to the device, so that a model is never in memory twice.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import Samples
from voxgauge.models.batching import mean_over, padded, padding_mask
from voxgauge.models.kernels import Backend, Linear
from voxgauge.models.runtime import Weights

FRAME_MULTIPLE = 16  # oneDNN and cuDNN compile and keep a kernel for every length they meet.
_FRAMES_PER_BLOCK = 32  # A block of this size stays in a CPU's cache in the first layers.
_BLOCKS_ON_GPU = 128
_NORM_EPS = 1e-5


@dataclass(frozen=True)
class Wav2VecConfig:
    """The settings of an encoder that cannot be read from the shapes of its weights."""

    heads: int
    # If true, normalisation comes before attention and the feed-forward network, and not after.
    norm_first: bool
    # If true, the first convolution is normalised over time. If false, all are, over channels.
    group_norm: bool
    mixes_normed: bool = True  # If true, a mix of layers takes the last one after the final norm.
    strides: Sequence[int] = (5, 2, 2, 2, 2, 2, 2)
    eps: float = _NORM_EPS
    farthest_bucket: int = 800  # WavLM's position bias is the same beyond this many frames.


class Wav2VecOutput(NamedTuple):
    """The states of one layer for a padded batch, and the real length of each piece."""

    states: Tensor  # Its shape is [pieces, frames, width], and its type is float32.
    lengths: list[int]  # They count frames.

    def is_real(self) -> Tensor:
        """Return a [pieces, frames, 1] mask that is false on the padding."""
        return padding_mask(self.lengths, self.states.shape[1], self.states.device)


@dataclass(frozen=True)
class Wav2VecLayerBuilder:
    """Builds layers from named weights, and removes those weights from the dictionary."""

    weights: Weights
    backend: Backend

    def take(self, name: str) -> Tensor:
        """Remove a weight, and return it on the device in float32."""
        return self.weights.pop(name).to(self.backend.device, torch.float32, copy=True)

    def linear(self, name: str) -> Linear:
        """Return the named linear layer. A convolution becomes one that takes `stacked_frames`."""
        weight = self.weights.pop(f"{name}.weight")
        weight = weight.transpose(1, -1).flatten(1)
        return self.backend.linear(weight, self.weights.pop(f"{name}.bias", None))

    def norm(self, name: str, eps: float) -> Callable[[Tensor], Tensor]:
        """Return the named layer normalisation, which computes in float32."""
        weight, bias = self.take(f"{name}.weight"), self.take(f"{name}.bias")
        return lambda x: functional.layer_norm(x.float(), weight.shape, weight, bias, eps)


class Wav2Vec:
    """Encodes waveforms into frames of 20 ms, with convolutions and then a transformer."""

    def __init__(self, weights: Weights, config: Wav2VecConfig, backend: Backend) -> None:
        builder = Wav2VecLayerBuilder(weights, backend)
        self._config, self._backend = config, backend
        self._front_end = _FrontEnd(builder, config)
        self._feature_norm = builder.norm("feature_projection.layer_norm", config.eps)
        self._projection = builder.linear("feature_projection.projection")
        name = "encoder.pos_conv_embed.conv"
        gain, direction = (
            builder.take(f"{name}.parametrizations.weight.original{n}") for n in (0, 1)
        )
        weight = backend.keep(
            direction * (gain / direction.square().sum((0, 1), keepdim=True).sqrt())
        )
        self._position_weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self._position_bias = backend.keep(builder.take(f"{name}.bias"))
        self._norm = builder.norm("encoder.layer_norm", config.eps)
        name = "encoder.layers.0.attention.rel_attn_embed.weight"
        self._buckets = builder.take(name) if name in weights else None
        depth = sum(name.endswith("output_dense.weight") for name in weights)
        self._layers = [_Wav2VecLayer(builder, f"encoder.layers.{n}", config) for n in range(depth)]
        weights.pop("masked_spec_embed", None)  # Only training uses it.
        if weights:
            raise ValueError(f"the encoder has no layer for the weight {next(iter(weights))}")

    def __call__(
        self, pieces: Sequence[Samples], layer_weights: Tensor | None = None
    ) -> Wav2VecOutput:
        """Return the last layer's output or, with `layer_weights`, a weighted sum of all layers.

        The sum has one weight for the input of the first layer, and one for the output of each
        layer.
        """
        layers = self.hidden_states(pieces)
        x, lengths = next(layers)
        mixed = torch.zeros_like(x)
        for number, layer in enumerate(layers):
            if layer_weights is not None:
                mixed.addcmul_(x, layer_weights[number])
            x = layer.states
        if self._config.norm_first and (layer_weights is None or self._config.mixes_normed):
            x = self._norm(x)
        if layer_weights is not None:
            x = mixed.addcmul_(x, layer_weights[-1])
        return Wav2VecOutput(x, lengths)

    def hidden_states(self, pieces: Sequence[Samples]) -> Iterator[Wav2VecOutput]:
        """Yield the first layer's input, and then each layer's output. Each runs when asked for."""
        features = self._front_end(pieces)
        is_real, dtype = features.is_real(), self._backend.dtype
        x = self._projection(self._feature_norm(features.states).to(dtype)).where(is_real, 0)
        x = x.float() + self._position_embedding(x)
        x = x if self._config.norm_first else self._norm(x)
        yield Wav2VecOutput(x, features.lengths)
        key_mask = x.new_zeros(x.shape[:2], dtype=dtype).masked_fill_(~is_real[..., 0], -torch.inf)
        position_bias = self._relative_position_bias(x.shape[1])
        for layer in self._layers:
            x = layer(x, key_mask, position_bias)
            yield Wav2VecOutput(x, features.lengths)

    def _position_embedding(self, x: Tensor) -> Tensor:
        """Return the convolutional position embedding of [pieces, frames, width]."""
        weight, bias = self._position_weight, self._position_bias
        padding, groups = (0, weight.shape[3] // 2), len(weight) // weight.shape[1]
        y = functional.conv2d(x[:, None].permute(0, 3, 1, 2), weight, bias, 1, padding, 1, groups)
        return functional.gelu(y[:, :, 0, : x.shape[1]].mT)

    def _relative_position_bias(self, frames: int) -> Tensor | None:
        """Return WavLM's attention bias as [heads, queries, keys], or None for another model.

        The keys are in reverse order, so that all rows can be views of one vector.
        """
        if self._buckets is None:
            return None
        offsets = torch.arange(frames - 1, -frames, -1)
        distance = offsets.abs()
        # Each direction has half of the buckets. Near distances have a bucket each, and far ones
        # share buckets on a logarithmic scale.
        half = len(self._buckets) // 2
        exact = half // 2
        far = torch.log(distance.float() / exact) / math.log(self._config.farthest_bucket / exact)
        far = (exact + far * (half - exact)).long().clamp(max=half - 1)
        buckets = (offsets > 0) * half + distance.where(distance < exact, far)
        biases = self._buckets[buckets.to(self._backend.device)].to(self._backend.dtype)
        return biases.T.contiguous().unfold(1, frames, 1)


def samples_for(frames: int, kernels: Sequence[int], strides: Sequence[int]) -> int:
    """Return the fewest samples from which a stack of convolutions makes this many frames."""
    for kernel, stride in zip(kernels[::-1], strides[::-1], strict=True):
        frames = (frames - 1) * stride + kernel
    return frames


def stacked_frames(x: Tensor, count: int, dilation: int) -> Tensor:
    """Join each frame with the frames after it that a convolution of size `count` sees.

    [pieces, frames, channels] becomes [pieces, frames, count * channels]. Past the end are zeros.
    """
    if count == 1:
        return x
    reach = (count - 1) * dilation
    spans = functional.pad(x, (0, 0, 0, reach)).unfold(1, reach + 1, 1)
    return spans[..., ::dilation].mT.flatten(2)


class _FrontEnd:
    """The convolutions over the waveform, computed as matrix products on blocks of time."""

    def __init__(self, builder: Wav2VecLayerBuilder, config: Wav2VecConfig) -> None:
        self._backend, self._strides = builder.backend, config.strides
        names = [f"feature_extractor.conv_layers.{n}" for n in range(len(config.strides))]
        self._kernels = [builder.weights[f"{name}.conv.weight"].shape[2] for name in names]
        self._group_norm_weights = None
        if config.group_norm:
            first, kept = names.pop(0), ("conv.weight", "layer_norm.weight", "layer_norm.bias")
            builder.weights.pop(f"{first}.conv.bias", None)  # The norm would subtract it again.
            device = "cpu" if builder.backend.device.type == "mps" else builder.backend.device
            self._group_norm_weights = [
                builder.weights.pop(f"{first}.{name}").to(device, torch.float64) for name in kept
            ]
        self._convolutions = [self._convolution(builder, name, config) for name in names]

    def __call__(self, pieces: Sequence[Samples]) -> Wav2VecOutput:
        """Return the last convolution's output for the pieces, as a padded batch."""
        backend, hop = self._backend, math.prod(self._strides)
        receptive_field = samples_for(1, self._kernels, self._strides)
        block_samples = samples_for(_FRAMES_PER_BLOCK, self._kernels, self._strides)
        lengths = [(len(piece) - receptive_field) // hop + 1 for piece in pieces]
        n_blocks = math.ceil(max(lengths) / _FRAMES_PER_BLOCK)
        waves = padded(pieces, n_blocks * _FRAMES_PER_BLOCK * hop + receptive_field, backend.device)
        blocks = waves.unfold(1, block_samples, _FRAMES_PER_BLOCK * hop).flatten(0, 1)
        piece_of_block = torch.arange(len(blocks), device=backend.device) // n_blocks
        first_layer = self._with_group_norm(waves, [len(piece) for piece in pieces])
        blocks_per_call = _BLOCKS_ON_GPU if backend.batched else 1
        outputs = []
        for block, piece_numbers in zip(
            blocks.split(blocks_per_call), piece_of_block.split(blocks_per_call), strict=True
        ):
            x, convolutions = block[..., None], self._convolutions
            if first_layer:
                weights, biases = first_layer
                first = _gelu_convolution(weights[piece_numbers], biases[piece_numbers])
                convolutions = [first, *convolutions]
            for convolution, kernel, stride in zip(
                convolutions, self._kernels, self._strides, strict=True
            ):
                patches = x.flatten(1).unfold(1, kernel * x.shape[2], stride * x.shape[2])
                x = convolution(patches.to(backend.dtype).contiguous())
            outputs.append(x)
        states = torch.cat(outputs).view(len(pieces), n_blocks * _FRAMES_PER_BLOCK, -1)
        n_frames = math.ceil(max(lengths) / FRAME_MULTIPLE) * FRAME_MULTIPLE
        return Wav2VecOutput(states[:, :n_frames].float(), lengths)

    @staticmethod
    def _convolution(
        builder: Wav2VecLayerBuilder, name: str, config: Wav2VecConfig
    ) -> Callable[[Tensor], Tensor]:
        """Return a function that applies one convolution, its norm if it has one, and GELU."""
        linear = builder.linear(f"{name}.conv")
        if config.group_norm:
            return linear.gelu
        norm = builder.norm(f"{name}.layer_norm", _NORM_EPS)
        return lambda patches: functional.gelu(norm(linear(patches)))

    def _with_group_norm(self, waves: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor] | None:
        """Return each piece's weights and bias for the first convolution, with its norm folded in.

        The convolution is linear, so each channel's mean and variance over time follow from those
        of its input. Return None if the model has no such norm.
        """
        if not self._group_norm_weights:
            return None
        weight, gain, shift = self._group_norm_weights
        kernel, stride = self._kernels[0], self._strides[0]
        weight = weight[:, 0].T
        patches = waves.to(weight.device).double().unfold(1, kernel, stride)
        counts = [(size - kernel) // stride + 1 for size in sizes]
        is_real = padding_mask(counts, patches.shape[1], weight.device)
        mean = mean_over(is_real, patches)
        centred = (patches - mean).where(is_real, 0)
        covariance = centred.mT @ centred / is_real.sum(1, keepdim=True)
        variance = (covariance @ weight * weight).sum(1, keepdim=True)
        scaled = weight * gain / (variance + _NORM_EPS).sqrt()
        return self._backend.keep(scaled), self._backend.keep(shift - mean @ scaled)


def _gelu_convolution(weights: Tensor, biases: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a function that applies each block's own weights and bias, and then GELU."""
    return lambda patches: functional.gelu(torch.baddbmm(biases, patches, weights))


class _Wav2VecLayer:
    """One transformer layer. It has WavLM's gated position bias if the weights include that."""

    def __init__(self, builder: Wav2VecLayerBuilder, name: str, config: Wav2VecConfig) -> None:
        self._backend, self._config = builder.backend, config
        weight, bias = (
            torch.cat([builder.weights.pop(f"{name}.attention.{p}_proj.{kind}") for p in "qkv"])
            for kind in ("weight", "bias")
        )
        self._qkv = builder.backend.linear(weight, bias)
        self._out = builder.linear(f"{name}.attention.out_proj")
        self._widen = builder.linear(f"{name}.feed_forward.intermediate_dense")
        self._narrow = builder.linear(f"{name}.feed_forward.output_dense")
        self._first_norm = builder.norm(f"{name}.layer_norm", config.eps)
        self._second_norm = builder.norm(f"{name}.final_layer_norm", config.eps)
        gate = f"{name}.attention.gru_rel_pos"
        if f"{gate}_const" in builder.weights:
            self._gate_gain = builder.take(f"{gate}_const").flatten()
            self._gate_weight, self._gate_bias = (
                builder.take(f"{gate}_linear.{kind}").unflatten(0, (2, 4)).sum(1)
                for kind in ("weight", "bias")
            )

    def __call__(self, x: Tensor, key_mask: Tensor, position_bias: Tensor | None) -> Tensor:
        if self._config.norm_first:
            x = x + self._attend(self._first_norm(x), key_mask, position_bias)
            return x + self._feed_forward(self._second_norm(x))
        x = self._first_norm(x + self._attend(x, key_mask, position_bias))
        return self._second_norm(x + self._feed_forward(x))

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self._narrow(self._widen.gelu(x.to(self._backend.dtype)))

    def _attend(self, x: Tensor, key_mask: Tensor, position_bias: Tensor | None) -> Tensor:
        """Return the output of self-attention. `key_mask` is -inf on the padding."""
        heads, dtype = self._config.heads, self._backend.dtype
        q, k, v = self._qkv(x.to(dtype)).unflatten(2, (3, heads, -1)).unbind(2)
        if position_bias is None:
            return self._out(self._backend.attend_masked(q, k, v, key_mask))
        by_head = x.unflatten(2, (heads, -1))
        gates = functional.linear(by_head, self._gate_weight, self._gate_bias).sigmoid()
        gate = (gates[..., 0] * (gates[..., 1] * self._gate_gain - 1) + 2).to(dtype)
        # The position bias has its keys in reverse order.
        k, v, key_mask = k.flip(1), v.flip(1), key_mask.flip(1)
        return self._out(self._backend.attend_masked(q, k, v, key_mask, (gate, position_bias)))
