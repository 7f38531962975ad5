"""Whisper's text decoder. One step processes several tokens for each of several rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.errors import RunError
from voxgauge.models.kernels import Backend
from voxgauge.models.whisper.batches import REPEAT_TOKENS, AlignmentHeads, DecoderBatch, StepInput
from voxgauge.models.whisper.checkpoint import DecodingConfig, WhisperDimensions
from voxgauge.models.whisper.layers import Block, WhisperLayerBuilder
from voxgauge.models.whisper.weights import CheckpointTensors

# oneDNN compiles and keeps a kernel for every number of tokens, so that number is rounded up.
_TOKEN_MULTIPLE = 8


class StepOutput(NamedTuple):
    """One row's result of a step.

    The decoder makes one choice after the row's certain tokens, and one more after each guess.
    """

    tokens: list[int]  # These are the choices: the most likely token at each place.
    # Its shape is [choices, audio positions]. It ends with the choice that refutes a guess.
    cross_attention: np.ndarray | None = None
    chosen_log_probs: Sequence[float] = ()
    guess_log_probs: Sequence[float] = ()
    language_probs: np.ndarray | None = None  # It is set on a row's first step.
    # These are the log-odds of `StepInput.repeat_tokens` against each choice.
    repeat_log_odds: np.ndarray | None = None
    confidence: Sequence[Sequence[float]] = ()  # It holds each choice's probability and entropy.


@dataclass
class _StepIndices:
    """The inputs of all rows, joined end to end into flat lists that can index tensors."""

    tokens: list[int] = field(default_factory=list)  # They include any padding.
    positions: list[int] = field(default_factory=list)  # Each token has one, in its row's text.
    # A choice is made after each of these indices into `tokens`.
    choice_places: list[int] = field(default_factory=list)
    choices_by_row: list[range] = field(default_factory=list)  # They index `choice_places`.
    # For each row that starts in this step, this has the index of its first token.
    first_tokens: dict[int, int] = field(default_factory=dict)
    scored_choices: list[int] = field(default_factory=list)  # They need log-probabilities.
    scored_guesses: list[int] = field(default_factory=list)  # Each scored choice has one.
    repeat_tokens: list[int] = field(default_factory=list)  # Each choice has `REPEAT_TOKENS`.

    def add_row(self, step_input: StepInput, padded_tokens: list[int]) -> None:
        """Append the input of the next row."""
        offset, first_choice = len(self.tokens), len(self.choice_places)
        if step_input.start == 0:
            self.first_tokens[len(self.choices_by_row)] = offset
        last_certain = offset + step_input.n_certain - 1
        self.choice_places += range(last_certain, offset + len(step_input.tokens))
        choices = range(first_choice, len(self.choice_places))
        self.choices_by_row.append(choices)
        self.tokens += padded_tokens
        self.positions += range(step_input.start, step_input.start + len(padded_tokens))
        if step_input.repeat_tokens:
            self.repeat_tokens += chain(*step_input.repeat_tokens)
        else:
            self.repeat_tokens += [0] * (REPEAT_TOKENS * len(choices))
        if step_input.wants_log_probs:
            self.scored_choices += choices
            self.scored_guesses += [*step_input.guesses, 0]  # The last choice has no guess.


class CrossAttention:
    """One layer's attention to the audio, computed without projecting the audio.

    q·(Wk a) = (Wkᵀ q)·a, and a weighted mean of Wv a is Wv of the weighted mean. So the key and
    value projections can be applied to a transcript's few tokens, not to 1,500 audio positions.
    A row then keeps only the encoder's output, in place of keys and values for every layer.
    """

    def __init__(self, builder: WhisperLayerBuilder, heads: int) -> None:
        keep = builder.backend.keep
        self._norm = builder.norm("encoder_attn_layer_norm")
        builder = builder.under("encoder_attn")
        self._query = builder.linear("q_proj")
        self._keys = keep(builder["k_proj.weight"]).unflatten(0, (heads, -1))
        self._keys /= math.sqrt(self._keys.shape[1])
        self._values = keep(builder["v_proj.weight"]).unflatten(0, (heads, -1)).mT
        self._value_bias = keep(builder["v_proj.bias"]).view(heads, 1, -1)
        self._out = builder.linear("out_proj")

    def __call__(
        self, x: Tensor, batch: DecoderBatch, n_tokens: int, alignment_heads: AlignmentHeads | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return `x` plus the attention's output, and the attention of any alignment heads.

        Only the first `n_tokens` entries of `x` belong to the batch. The rest are padding.
        """
        q = self._query(self._norm(x)).unflatten(1, (len(self._keys), -1)).transpose(0, 1)
        queries = torch.bmm(q[:, :n_tokens], self._keys).transpose(0, 1)
        audio, weights = batch.attend_audio(queries, alignment_heads)
        values = torch.baddbmm(self._value_bias, audio.transpose(0, 1), self._values)
        return self._out.add(_padded_to(len(x), values.transpose(0, 1).flatten(1)), x), weights


class Decoder:
    """The decoder's weights. The state of the rows is in the `DecoderBatch` that `step` takes."""

    def __init__(
        self,
        weights: CheckpointTensors,
        dims: WhisperDimensions,
        config: DecodingConfig,
        backend: Backend,
    ) -> None:
        builder = WhisperLayerBuilder(weights, backend, "decoder")
        self._dims, self.device = dims, backend.device
        self._token_multiple = _TOKEN_MULTIPLE if backend.onednn else 1
        self._embeddings = backend.keep(builder["embed_tokens.weight"])
        self._positions = backend.keep(builder["embed_positions.weight"])
        untied = "proj_out.weight" in weights
        self._logits = backend.linear(weights["proj_out.weight"] if untied else self._embeddings)
        layers = [builder.under(f"layers.{n}") for n in range(dims.decoder_layers)]
        self._layers = [(Block(one), CrossAttention(one, dims.decoder_heads)) for one in layers]
        self._norm = builder.norm("layer_norm")
        self._suppressed = self._valid_tokens(config.suppressed)
        self._suppressed_at_start = self._valid_tokens(config.suppressed_at_start)
        # The prompt of an English-only model has two tokens, and no language among them.
        self.language_tokens = sorted(
            {prompt[1] for prompt in config.prompts.values() if len(prompt) > 2}
        )
        self._language_tokens = self._to_device(self.language_tokens)
        self._alignment_heads = {
            layer: self._to_device(heads) for layer, heads in _heads_by_layer(config, dims).items()
        }

    def step(self, batch: DecoderBatch, inputs: Sequence[StepInput]) -> list[StepOutput]:
        """Run the decoder on one input for each row of the batch, and return an output for each.

        A GPU waits for every transfer, so the data of all rows is sent and fetched together.
        """
        indices = _StepIndices()
        for step_input, padded in zip(inputs, batch.begin_step(inputs), strict=True):
            indices.add_row(step_input, padded.tokens)
        n_choices, n_starting = len(indices.choice_places), len(indices.first_tokens)
        tokens, positions, output_places, first_choices, scored, guesses, repeat_tokens = (
            self._all_to_device(
                self._round_up(indices.tokens),
                self._round_up(indices.positions),
                # The logits after a row's first token give the probabilities of the languages.
                self._round_up([*indices.choice_places, *indices.first_tokens.values()]),
                [indices.choices_by_row[row].start for row in indices.first_tokens],
                indices.scored_choices,
                indices.scored_guesses,
                indices.repeat_tokens,
            )
        )

        audio_positions = max(step_input.audio_positions for step_input in inputs)
        x, cross_attention = self._run_layers(
            batch, tokens, positions, len(indices.tokens), audio_positions
        )
        logits = self._logits(self._norm(x[output_places]))
        language_logits = logits[n_choices : n_choices + n_starting, self._language_tokens]
        logits = logits[:n_choices]
        log_probs = logits[scored].float().log_softmax(1)  # They are taken before any suppression.
        logits.index_fill_(1, self._suppressed, -torch.inf)
        logits[first_choices[:, None], self._suppressed_at_start] = -torch.inf
        for step_input, choices in zip(inputs, indices.choices_by_row, strict=True):
            if step_input.forbidden is not None:
                row_logits = logits[choices.start : choices.stop]
                row_logits.index_fill_(1, step_input.forbidden, -torch.inf)
        top, chosen = logits.max(1)
        top_logits, chosen_ids, log_prob_pairs, repeat_log_odds, language_probs, confidence = (
            _all_to_numpy(
                top,
                chosen,
                log_probs.gather(1, torch.stack([chosen[scored], guesses], 1)),
                logits.gather(1, repeat_tokens.view(-1, REPEAT_TOKENS)) - top[:, None],
                language_logits.float().softmax(1),
                _confidence(logits, top),
            )
        )
        if not np.isfinite(top_logits).all():
            raise RunError(
                f"The Whisper model gave NaN or Inf in {logits.dtype} for a valid clip. Check its "
                "weights, or run it in float32: use --device cpu, without --fast."
            )

        languages_by_row = dict(zip(indices.first_tokens, language_probs.copy(), strict=True))
        chosen_tokens = chosen_ids.astype(int).tolist()
        unread_pairs = iter(log_prob_pairs.tolist())
        outputs = []
        for row, choices in enumerate(indices.choices_by_row):
            own = slice(choices.start, choices.stop)
            output = StepOutput(
                chosen_tokens[own],
                language_probs=languages_by_row.get(row),
                repeat_log_odds=repeat_log_odds[own] if inputs[row].repeat_tokens else None,
                confidence=confidence[own].tolist(),
            )
            if inputs[row].wants_log_probs:
                of_choices, of_guesses = zip(*islice(unread_pairs, len(choices)), strict=True)
                output = output._replace(
                    chosen_log_probs=of_choices, guess_log_probs=of_guesses[:-1]
                )
            outputs.append(output)
        if cross_attention is None:
            return outputs
        starts = [indices.choice_places[choices.start] for choices in indices.choices_by_row]
        return self._with_cross_attention(outputs, inputs, cross_attention, starts)

    def _with_cross_attention(
        self,
        outputs: list[StepOutput],
        inputs: Sequence[StepInput],
        cross_attention: Tensor,
        starts: list[int],
    ) -> list[StepOutput]:
        """Return the outputs, each with its part of `cross_attention`, which begins at `starts`.

        The parts for padding, and for what follows a wrong guess, are not fetched from the device.
        """
        needed = []
        for output, step_input, start in zip(outputs, inputs, starts, strict=True):
            if step_input.wants_log_probs:
                count = len(output.tokens)
            else:
                count = common_prefix_length(output.tokens, step_input.guesses) + 1
            needed.append(range(start, start + count))
        fetched = cross_attention[self._to_device(list(chain(*needed)))].cpu().numpy()
        completed, first = [], 0
        for output, step_input, places in zip(outputs, inputs, needed, strict=True):
            own = fetched[first : first + len(places), : step_input.audio_positions]
            completed.append(output._replace(cross_attention=own))
            first += len(places)
        return completed

    def _run_layers(
        self,
        batch: DecoderBatch,
        tokens: Tensor,
        positions: Tensor,
        n_tokens: int,
        audio_positions: int,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the last layer's output, and the summed attention of all alignment heads.

        The attention has the shape [n_tokens, audio_positions]. It is None if no position is asked.
        """
        x = self._embeddings[tokens]
        x += self._positions[positions.clamp(max=self._dims.text_positions - 1)]
        total = None
        for layer, (block, attend_audio) in enumerate(self._layers):
            qkv = block.qkv(block.attention_norm(x))[:n_tokens]
            mixed = batch.attend_text(layer, qkv.unflatten(1, (3, self._dims.decoder_heads, -1)))
            x = block.attention_out.add(_padded_to(len(x), mixed), x)
            heads = None
            if audio_positions and layer in self._alignment_heads:
                heads = AlignmentHeads(self._alignment_heads[layer], audio_positions)
            x, weights = attend_audio(x, batch, n_tokens, heads)
            x = block.feed_forward(x)
            if weights is not None:
                total = weights if total is None else total.add_(weights)
        return x, total

    def _round_up(self, numbers: list[int]) -> list[int]:
        """Return the list with zeros added, up to a length that suits the backend."""
        return numbers + [0] * (-len(numbers) % self._token_multiple)

    def _to_device(self, numbers: Sequence[int]) -> Tensor:
        return torch.from_numpy(np.array(numbers, np.int64)).to(self.device)

    def _all_to_device(self, *lists: list[int]) -> Sequence[Tensor]:
        """Return a tensor on the device for each list, using a single transfer."""
        return torch.split(self._to_device(list(chain(*lists))), [len(one) for one in lists])

    def _valid_tokens(self, tokens: Sequence[int]) -> Tensor:
        """Return those of the tokens that are in this model's vocabulary."""
        return self._to_device([token for token in tokens if 0 <= token < len(self._embeddings)])


def common_prefix_length(first: Sequence[int], second: Sequence[int]) -> int:
    """Return how many leading tokens the two sequences share."""
    for length, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return length
    return min(len(first), len(second))


def _heads_by_layer(config: DecodingConfig, dims: WhisperDimensions) -> dict[int, list[int]]:
    """Return the alignment heads of each layer that has some.

    A fine-tuned model may name no heads, or those of a deeper model that it was distilled from.
    All heads of the second half of the layers are used then.
    """
    n_layers, n_heads, pairs = dims.decoder_layers, dims.decoder_heads, config.alignment_heads
    if not pairs or any(layer >= n_layers or head >= n_heads for layer, head in pairs):
        pairs = tuple(product(range(n_layers // 2, n_layers), range(n_heads)))
    by_layer: dict[int, list[int]] = {}
    for layer, head in pairs:
        by_layer.setdefault(layer, []).append(head)
    return by_layer


def _confidence(logits: Tensor, top: Tensor) -> Tensor:
    """Return the probability and the entropy of each choice. `top` holds their highest logits."""
    # The floor turns -inf into a number, and keeps the exponential off the slow denormal numbers.
    below_top = (logits.float() - top[:, None]).clamp_(min=-50)
    odds = below_top.exp()
    total = odds.sum(1)
    return torch.stack([1 / total, total.log() - odds.mul_(below_top).sum(1) / total], 1)


def _padded_to(length: int, x: Tensor) -> Tensor:
    """Return the matrix with zeros added along its first axis, up to `length`."""
    return x if len(x) == length else functional.pad(x, (0, 0, 0, length - len(x)))


def _all_to_numpy(*tensors: Tensor) -> list[np.ndarray]:
    """Fetch the tensors in a single transfer, as float32, which holds any token id exactly."""
    joined = torch.cat([tensor.flatten().float() for tensor in tensors]).cpu().numpy()
    parts = np.split(joined, np.cumsum([tensor.numel() for tensor in tensors[:-1]]))
    return [part.reshape(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]
