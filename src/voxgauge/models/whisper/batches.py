"""The decoder's cache for each row of a batch, and attention over that cache.

There are two implementations of `DecoderBatch`. `PackedBatch` suits a CPU, where every padding
token takes time. `PaddedBatch` suits a GPU, where every call takes time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.models.kernels import Backend, Linear
from voxgauge.models.whisper.checkpoint import WhisperDimensions
from voxgauge.models.whisper.encoder import POSITIONS, EncoderOutput

_SPARE_TEXT_POSITIONS = 32
# These tokens would start a repetition: the first token of each of the last three words, both as
# it was written and in lower case.
REPEAT_TOKENS = 6


@dataclass(frozen=True, slots=True)
class StepInput:
    """One row's input for a decoder step. It replaces the row's cached tokens from `start` on."""

    start: int
    tokens: list[int]
    # This many leading tokens are certain: the prompt, or the last token that was chosen. The
    # tokens after them are guesses.
    n_certain: int
    audio_positions: int = 0  # The step reports cross-attention over this many audio positions.
    wants_log_probs: bool = False  # If true, it reports how likely each guess and each choice is.
    forbidden: Tensor | None = None  # These tokens may not be chosen.
    # For each choice, the step reports the log-odds of these `REPEAT_TOKENS` tokens.
    repeat_tokens: Sequence[tuple[int, ...]] = ()

    @property
    def guesses(self) -> list[int]:
        return self.tokens[self.n_certain :]


class AlignmentHeads(NamedTuple):
    """The cross-attention heads of one layer that show when each token was said."""

    heads: Tensor
    audio_positions: int

    def summed(self, weights: Tensor) -> Tensor:
        """Sum [tokens, all heads, positions] over these heads, giving [tokens, audio_positions]."""
        return weights[:, self.heads, : self.audio_positions].sum(1, dtype=torch.float32)


class DecoderBatch(Protocol):
    """Holds each row's encoder output and self-attention cache. Rows are numbered from 0."""

    def add(self, encoded: EncoderOutput) -> None:
        """Append a row for this audio."""

    def remove(self, row: int) -> None:
        """Remove a row. The last row takes its number."""

    def begin_step(self, inputs: Sequence[StepInput]) -> list[StepInput]:
        """Prepare for a step, and return the inputs with any padding that this batch needs.

        The two `attend` methods then take the returned tokens of all rows, joined end to end.
        """

    def attend_text(self, layer: int, qkv: Tensor) -> Tensor:
        """Cache the keys and values, and apply causal self-attention.

        It takes [tokens, 3, heads, size] and returns [tokens, width].
        """

    def attend_audio(
        self, queries: Tensor, alignment_heads: AlignmentHeads | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return a weighted mean of the row's audio for each query in [tokens, heads, width].

        The second result is the attention of the alignment heads, if any are given.
        """


@dataclass(slots=True)
class _PackedRow:
    """What a `PackedBatch` keeps for one row."""

    score_audio: Linear  # It turns queries into a score for each audio position.
    mix_audio: Linear  # It turns attention weights into a weighted mean of the audio.
    text_cache: Tensor  # Its shape is [layers, positions, 2, heads, size], and it grows as needed.


class PackedBatch:
    """A `DecoderBatch` without padding. It computes attention for one row at a time."""

    def __init__(self, dims: WhisperDimensions, backend: Backend) -> None:
        self._dims, self._backend = dims, backend
        self._rows: list[_PackedRow] = []

    def add(self, encoded: EncoderOutput) -> None:
        audio, dims, linear = encoded.states, self._dims, self._backend.linear
        heads = dims.decoder_heads
        text_cache = audio.new_empty(
            (dims.decoder_layers, 0, 2, heads, dims.width // heads),
            dtype=torch.float32,  # For a few tokens, attention is faster in this than in bfloat16.
        )
        self._rows.append(_PackedRow(linear(audio, encoded.bias), linear(audio.T), text_cache))

    def remove(self, row: int) -> None:
        self._rows[row] = self._rows[-1]
        self._rows.pop()

    def begin_step(self, inputs: Sequence[StepInput]) -> list[StepInput]:
        self._token_counts: list[int] = []
        self._causal_masks: list[Tensor] = []
        for row, step_input in zip(self._rows, inputs, strict=True):
            start, count = step_input.start, len(step_input.tokens)
            if start + count > row.text_cache.shape[1]:
                more = count + _SPARE_TEXT_POSITIONS
                row.text_cache = functional.pad(row.text_cache, (0, 0, 0, 0, 0, 0, 0, more))
            self._token_counts.append(count)
            mask = torch.full((count, start + count), -torch.inf).triu_(start + 1).float()
            self._causal_masks.append(mask)
        return list(inputs)

    def attend_text(self, layer: int, qkv: Tensor) -> Tensor:
        mixed = []
        by_row = qkv.float().split(self._token_counts)
        for row, row_qkv, mask in zip(self._rows, by_row, self._causal_masks, strict=True):
            count, length = mask.shape
            cache = row.text_cache[layer, :length]
            cache[-count:] = row_qkv[:, 1:]
            k, v = cache[None].permute(2, 0, 3, 1, 4)
            q = row_qkv[None, :, 0].transpose(1, 2)
            mixed.append(functional.scaled_dot_product_attention(q, k, v, mask))
        return torch.cat(mixed, 2)[0].transpose(0, 1).flatten(1).to(qkv.dtype)

    def attend_audio(
        self, queries: Tensor, alignment_heads: AlignmentHeads | None
    ) -> tuple[Tensor, Tensor | None]:
        mixed, cross_attention = [], []
        for row, row_queries in zip(self._rows, queries.split(self._token_counts), strict=True):
            weights = row.score_audio(row_queries).softmax(-1)
            mixed.append(row.mix_audio(weights))
            if alignment_heads:
                summed = alignment_heads.summed(weights)
                # With the short window, this row may have fewer positions than another one.
                missing = alignment_heads.audio_positions - summed.shape[1]
                cross_attention.append(functional.pad(summed, (0, missing)))
        return torch.cat(mixed), torch.cat(cross_attention) if cross_attention else None


class PaddedBatch:
    """A `DecoderBatch` that pads all rows to one length, and attends for all in one call."""

    def __init__(
        self, dims: WhisperDimensions, backend: Backend, rows: int, max_step_tokens: int
    ) -> None:
        heads, device, dtype = dims.decoder_heads, backend.device, backend.dtype
        # A step's padding may reach past the model's last text position.
        length = _round_up_to_8(dims.text_positions + max_step_tokens)
        self._text_cache = torch.zeros(
            (dims.decoder_layers, rows, length, 2, heads, dims.width // heads),
            device=device,
            dtype=dtype,
        )
        # Tensor cores need a multiple of 8 positions. The extra positions are masked out.
        self._audio = self._text_cache.new_zeros(rows, _round_up_to_8(POSITIONS), dims.width)
        self._audio_mask = self._text_cache.new_zeros(self._audio.shape[1])
        self._audio_mask[POSITIONS:] = -torch.inf
        self._row_numbers = torch.arange(rows, device=device)[:, None]
        self._positions = torch.arange(length, device=device)
        self._n_rows = 0
        self._used = [0] * rows  # Each row's text cache is zero from this position on.

    def add(self, encoded: EncoderOutput) -> None:
        row = self._n_rows
        self._audio[row, :POSITIONS] = encoded.states
        if self._used[row]:  # A mask would not hide a NaN that an earlier row left here.
            self._text_cache[:, row, : self._used[row]] = 0
        self._used[row] = 0
        self._n_rows += 1

    def remove(self, row: int) -> None:
        self._n_rows -= 1
        last = self._n_rows
        if row != last:
            used = max(self._used[row], self._used[last])
            self._audio[row] = self._audio[last]
            self._text_cache[:, row, :used] = self._text_cache[:, last, :used]
            self._used[row] = self._used[last]

    def begin_step(self, inputs: Sequence[StepInput]) -> list[StepInput]:
        # Padding follows a row's tokens, so causality hides it and the next step overwrites it.
        count = max(len(step_input.tokens) for step_input in inputs)
        starts = [step_input.start for step_input in inputs]
        for row, start in enumerate(starts):
            self._used[row] = max(self._used[row], start + count)
        self._step_positions = self._positions.new_tensor(starts)[:, None] + self._positions[:count]
        # Without this rounding, torch would pad the mask to a multiple of 8 in every layer.
        key_positions = self._positions[: _round_up_to_8(max(starts) + count)]
        is_future = key_positions > self._step_positions[:, None, :, None]
        self._causal_mask = torch.zeros_like(is_future, dtype=self._text_cache.dtype)
        self._causal_mask.masked_fill_(is_future, -torch.inf)
        return [
            replace(step_input, tokens=step_input.tokens + [0] * (count - len(step_input.tokens)))
            for step_input in inputs
        ]

    def attend_text(self, layer: int, qkv: Tensor) -> Tensor:
        qkv = qkv.unflatten(0, (self._n_rows, -1))
        cache = self._text_cache[layer]
        cache[self._row_numbers[: self._n_rows], self._step_positions] = qkv[:, :, 1:]
        k, v = cache[: self._n_rows, : self._causal_mask.shape[-1]].permute(2, 0, 3, 1, 4)
        q = qkv[:, :, 0].transpose(1, 2)
        mixed = functional.scaled_dot_product_attention(q, k, v, self._causal_mask)
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1)

    def attend_audio(
        self, queries: Tensor, alignment_heads: AlignmentHeads | None
    ) -> tuple[Tensor, Tensor | None]:
        audio = self._audio[: self._n_rows]
        by_row = queries.reshape(self._n_rows, -1, queries.shape[-1])
        weights = torch.baddbmm(self._audio_mask, by_row, audio.mT).softmax(-1)
        cross_attention = None
        if alignment_heads:
            cross_attention = alignment_heads.summed(weights.view(*queries.shape[:2], -1))
        return torch.bmm(weights, audio).view(queries.shape), cross_attention


def _round_up_to_8(positions: int) -> int:
    return (positions + 7) // 8 * 8
