"""Whisper's audio encoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.audio.types import Samples
from voxgauge.models.kernels import Backend
from voxgauge.models.whisper.checkpoint import WhisperDimensions
from voxgauge.models.whisper.features import FRAMES, LogMel, clip_frames
from voxgauge.models.whisper.layers import Block, WhisperLayerBuilder
from voxgauge.models.whisper.weights import CheckpointTensors

FRAMES_PER_POSITION = 2
POSITIONS = FRAMES // FRAMES_PER_POSITION
# States are clamped to this value so that they do not overflow, as in transformers.
_FLOAT16_LIMIT = torch.finfo(torch.float16).max - 1000
# The following constants count audio positions, of 20 ms each.
_CONVOLUTION_REACH = 4  # This far past a clip, the last two outputs depend only on silence.
_LENGTH_MULTIPLE = 64  # oneDNN compiles and keeps a kernel for every length that it meets.
_SILENCE_KEPT = 32  # The short window keeps at least this much of the silence after a clip.
_SILENCE_SAMPLED = 192  # It takes this many evenly spaced positions from the rest.


@dataclass(frozen=True, slots=True)
class AudioWindow:
    """The 30 s that the encoder takes: a clip from `first_frame` on, and then silence."""

    samples: Samples
    first_frame: int = 0

    @property
    def clip_positions(self) -> int:
        """The number of audio positions that the clip itself reaches."""
        return math.ceil(clip_frames(self.samples) / FRAMES_PER_POSITION)


@dataclass(frozen=True, slots=True)
class EncoderOutput:
    """The encoded audio of one window."""

    states: Tensor  # Its shape is [positions, width].
    # With the short window, it is the log of how many original positions each state stands for.
    bias: Tensor | None


class Encoder:
    """Two convolutions and a transformer, which turn windows of audio into states."""

    def __init__(
        self, weights: CheckpointTensors, dims: WhisperDimensions, backend: Backend
    ) -> None:
        builder = WhisperLayerBuilder(weights, backend, "encoder")
        self._backend, self._heads = backend, dims.encoder_heads
        self._log_mel = LogMel(dims.mel_bins, backend.device)
        self._convolutions = [
            backend.linear(builder[f"{name}.weight"].flatten(1), builder[f"{name}.bias"])
            for name in ("conv1", "conv2")
        ]
        self._positions = backend.keep(builder["embed_positions.weight"])
        self._blocks = [Block(builder.under(f"layers.{n}")) for n in range(dims.encoder_layers)]
        self._norm = builder.norm("layer_norm")

    def __call__(self, windows: Sequence[AudioWindow]) -> list[EncoderOutput]:
        """Return the encoded audio of each window. With the short window, pass only one."""
        x = self._convolve(windows).add_(self._positions)
        bias = None
        if self._backend.short_window:
            (window,) = windows
            x, bias = _shorten_silence(x, window)
        for block in self._blocks:
            qkv = block.qkv(block.attention_norm(x)).unflatten(2, (3, self._heads, -1))
            x = block.feed_forward(block.attention_out.add(self._backend.attend(qkv, bias), x))
            if x.dtype == torch.float16:
                x.clamp_(-_FLOAT16_LIMIT, _FLOAT16_LIMIT)
        return [EncoderOutput(states, bias) for states in self._norm(x)]

    def _convolve(self, windows: Sequence[AudioWindow]) -> Tensor:
        """Return the two convolutions' output for the spectrograms, as [windows, positions, width].

        Over the silence after a clip, the output is one repeated row, which a CPU computes only
        once. A GPU computes all rows, so that one clip's length cannot affect the rounding for
        another.
        """
        positions = _round_up(max(window.clip_positions for window in windows) + _CONVOLUTION_REACH)
        if self._backend.batched or any(window.first_frame for window in windows):
            positions = POSITIONS
        frames = min(FRAMES, positions * FRAMES_PER_POSITION)
        x = self._log_mel([window.samples for window in windows], frames).to(self._backend.dtype)
        for row, window in zip(x, windows, strict=True):
            if window.first_frame:
                row[:] = functional.pad(row[window.first_frame :], (0, 0, 0, window.first_frame))
        for convolution, stride in zip(self._convolutions, (1, FRAMES_PER_POSITION), strict=True):
            x = convolution.gelu(functional.pad(x, (0, 0, 1, 1)).unfold(1, 3, stride).flatten(2))
        n_missing = POSITIONS - x.shape[1]
        if not n_missing:
            return x
        silence = x[:, -2:-1].expand(-1, n_missing, -1)
        return torch.cat([x[:, :-1], silence, x[:, -1:]], 1)


def _shorten_silence(x: Tensor, window: AudioWindow) -> tuple[Tensor, Tensor | None]:
    """Return the clip's positions and an even sample of the silence, with an attention bias.

    This is the short window. Whisper was trained on full windows, and cutting the silence off
    changes its transcripts. The bias gives each sampled position the weight of all the positions
    that it stands for. If the window has too little silence, `x` is returned unchanged, with no
    bias.
    """
    n_kept = _round_up(window.clip_positions + _SILENCE_KEPT)
    stride = (POSITIONS - n_kept) / _SILENCE_SAMPLED
    if stride <= 1 or window.first_frame:
        return x, None
    sampled = [n_kept + int((n + 0.5) * stride) for n in range(_SILENCE_SAMPLED)]
    bias = x.new_zeros(n_kept + _SILENCE_SAMPLED)
    bias[n_kept:] = math.log(stride)
    return torch.cat([x[:, :n_kept], x[:, sampled]], 1), bias


def _round_up(positions: int) -> int:
    return math.ceil(positions / _LENGTH_MULTIPLE) * _LENGTH_MULTIPLE
