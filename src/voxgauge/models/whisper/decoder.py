"""Whisper's text decoder: one step over several tokens of several rows."""

import math
from collections.abc import Sequence
from itertools import accumulate, chain, islice, pairwise, product, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxgauge.errors import RunError
from voxgauge.models.kernels import Backend
from voxgauge.models.whisper.batches import RIVALS, Batch, Feed, Watch
from voxgauge.models.whisper.checkpoint import Rules, Shape
from voxgauge.models.whisper.layers import Block, Parts
from voxgauge.models.whisper.weights import Weights

# oneDNN compiles and keeps a kernel for every number of rows, so the numbers are rounded up.
_ROW_STEP = 8


class Choices(NamedTuple):
    """What follows a row's settled tokens, and each of its guesses."""

    tokens: list[int]  # the likeliest
    looks: np.ndarray | None = None  # [tokens, frames]: where they look, up to a wrong guess
    chosen_weights: Sequence[float] = ()  # their log-probabilities
    guess_weights: Sequence[float] = ()
    languages: np.ndarray | None = None  # on a first step: the probability of each
    odds: np.ndarray | None = None  # [tokens, rivals]: their log-odds against each choice
    confidence: Sequence[Sequence[float]] = ()  # each choice's probability and entropy


class CrossAttention:
    """Attention to the audio, without projecting the audio.

    q·(Wk a) = (Wkᵀ q)·a, and a weighted mean of Wv a is Wv of the weighted mean. So the key and
    value projections can be applied to a transcript's few tokens, not to 1,500 audio positions.
    A row then keeps only the encoder's output, in place of keys and values for every layer.
    """

    def __init__(self, parts: Parts, heads: int) -> None:
        keep = parts.backend.keep
        self._norm = parts.norm("encoder_attn_layer_norm")
        parts = parts.under("encoder_attn")
        self._query = parts.linear("q_proj")
        self._keys = keep(parts["k_proj.weight"]).unflatten(0, (heads, -1))
        self._keys /= math.sqrt(self._keys.shape[1])
        self._values = keep(parts["v_proj.weight"]).unflatten(0, (heads, -1)).mT
        self._value_bias = keep(parts["v_proj.bias"]).view(heads, 1, -1)
        self._out = parts.linear("out_proj")

    def __call__(
        self, x: Tensor, batch: Batch, fed: int, watch: Watch | None
    ) -> tuple[Tensor, Tensor | None]:
        q = self._query(self._norm(x)).unflatten(1, (len(self._keys), -1)).transpose(0, 1)
        queries = torch.bmm(q[:, :fed], self._keys).transpose(0, 1)
        heard, looks = batch.attend_audio(queries, watch)
        values = torch.baddbmm(self._value_bias, heard.transpose(0, 1), self._values)
        return self._out.add(_fill(values.transpose(0, 1).flatten(1), len(x)), x), looks


class Decoder:
    def __init__(self, weights: Weights, shape: Shape, rules: Rules, backend: Backend) -> None:
        parts = Parts(weights, backend, "decoder")
        self._shape, self.device = shape, backend.device
        self._row_step = _ROW_STEP if backend.onednn else 1
        self._embeddings = backend.keep(parts["embed_tokens.weight"])
        self._positions = backend.keep(parts["embed_positions.weight"])
        untied = "proj_out.weight" in weights
        self._logits = backend.linear(weights["proj_out.weight"] if untied else self._embeddings)
        layers = [parts.under(f"layers.{n}") for n in range(shape.decoder_layers)]
        self._layers = [(Block(p), CrossAttention(p, shape.decoder_heads)) for p in layers]
        self._norm = parts.norm("layer_norm")
        self._suppressed = self._known(rules.suppressed)
        self._suppressed_at_start = self._known(rules.suppressed_at_start)
        self.languages = sorted({prompt[1] for prompt in rules.prompts.values() if len(prompt) > 2})
        self._languages = self._indices(self.languages)
        # A fine-tune may name no heads, or those of a deeper model that it was distilled from.
        late = range(len(layers) // 2, len(layers))
        heads = rules.alignment_heads
        if not heads or any(n >= len(layers) or h >= shape.decoder_heads for n, h in heads):
            heads = tuple(product(late, range(shape.decoder_heads)))
        self._watched = {n: self._indices([h for m, h in heads if m == n]) for n, _ in heads}

    def step(self, batch: Batch, feeds: Sequence[Feed]) -> list[Choices]:
        """A device waits for every transfer, so there are few, however many rows there are."""
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        openings: dict[int, int] = {}  # for each row that starts, the place of its first token
        own: list[range] = []  # each row's part of `wanted`
        weighed: list[int] = []
        guesses: list[int] = []  # that follow the `weighed` tokens
        rivals: list[int] = []
        for number, (feed, padded) in enumerate(zip(feeds, batch.lay_out(feeds), strict=True)):
            if feed.start == 0:
                openings[number] = len(tokens)
            first = len(wanted)
            wanted += range(len(tokens) + feed.settled - 1, len(tokens) + len(feed.tokens))
            own.append(range(first, len(wanted)))
            tokens += padded.tokens
            positions += range(feed.start, feed.start + len(padded.tokens))
            rivals += chain(*feed.rivals or [(0,) * RIVALS] * len(own[-1]))
            if feed.weighed:
                weighed += own[-1]
                guesses += [*feed.tokens[feed.settled :], 0]
        # What follows the very first token is the language.
        rounded = map(self._round_up, (tokens, positions, [*wanted, *openings.values()]))
        lists = (*rounded, [own[number].start for number in openings], weighed, guesses, rivals)
        fed, places, rows, opening_rows, weighed_rows, guessed, rivalled = self._indices(
            list(chain(*lists))
        ).split(list(map(len, lists)))

        frames = max(feed.frames for feed in feeds)
        x, looks = self._layers_on(batch, fed, places, len(tokens), frames)
        logits = self._logits(self._norm(x[rows]))
        spoken = logits[len(wanted) : len(wanted) + len(openings), self._languages]
        logits = logits[: len(wanted)]
        table = logits[weighed_rows].float().log_softmax(1)
        logits.index_fill_(1, self._suppressed, -torch.inf)
        logits[opening_rows[:, None], self._suppressed_at_start] = -torch.inf
        for feed, part in zip(feeds, own, strict=True):
            if feed.avoided is not None:
                logits[part.start : part.stop].index_fill_(1, feed.avoided, -torch.inf)
        top, chosen = logits.max(1)
        both = table.gather(1, torch.stack([chosen[weighed_rows], guessed], 1))
        behind = logits.gather(1, rivalled.view(-1, RIVALS)) - top[:, None]
        tops, best, weights, odds, chances, confidence = _fetched(
            top, chosen, both, behind, spoken.float().softmax(1), _confidence(logits, top)
        )
        if not np.isfinite(tops).all():
            raise RunError(f"The Whisper model gave NaN or Inf in {logits.dtype} for a valid clip.")

        languages = dict(zip(openings, chances.copy(), strict=True))
        likeliest, pairs, choices = best.astype(int).tolist(), iter(weights.tolist()), []
        for number, (feed, part) in enumerate(zip(feeds, own, strict=True)):
            found = Choices(likeliest[part.start : part.stop], languages=languages.get(number))
            found = found._replace(confidence=confidence[part.start : part.stop].tolist())
            if feed.rivals:
                found = found._replace(odds=odds[part.start : part.stop])
            if feed.weighed:
                of_choices, of_guesses = zip(*islice(pairs, len(part)), strict=True)
                found = found._replace(chosen_weights=of_choices, guess_weights=of_guesses[:-1])
            choices.append(found)
        if looks is None:
            return choices
        return self._with_looks(choices, feeds, looks, [wanted[part.start] for part in own])

    def _with_looks(
        self, choices: list[Choices], feeds: Sequence[Feed], looks: Tensor, starts: list[int]
    ) -> list[Choices]:
        """Padding, and what follows a wrong guess, stay on the device."""
        kept = []
        for found, feed, start in zip(choices, feeds, starts, strict=True):
            right = sum(takewhile(bool, map(eq, found.tokens, feed.tokens[feed.settled :])))
            kept.append(range(start, start + (len(found.tokens) if feed.weighed else right + 1)))
        seen = looks[self._indices(list(chain(*kept)))].cpu().numpy()
        spans = pairwise(accumulate(map(len, kept), initial=0))
        return [
            found._replace(looks=seen[first:stop, : feed.frames])
            for found, feed, (first, stop) in zip(choices, feeds, spans, strict=True)
        ]

    def _layers_on(
        self, batch: Batch, tokens: Tensor, positions: Tensor, fed: int, frames: int
    ) -> tuple[Tensor, Tensor | None]:
        """The last layer's output, and where in the first `frames` the `fed` tokens look."""
        x = self._embeddings[tokens]
        x += self._positions[positions.clamp(max=self._shape.text_positions - 1)]
        looks = None
        for number, (block, cross_attention) in enumerate(self._layers):
            qkv = block.qkv(block.attention_norm(x))[:fed]
            mixed = batch.attend_text(number, qkv.unflatten(1, (3, self._shape.decoder_heads, -1)))
            x = block.attention_out.add(_fill(mixed, len(x)), x)
            watched = frames and number in self._watched
            watch = Watch(self._watched[number], frames) if watched else None
            x, weights = cross_attention(x, batch, fed, watch)
            x = block.feed_forward(x)
            if weights is not None:
                looks = weights if looks is None else looks.add_(weights)
        return x, looks

    def _round_up(self, numbers: list[int]) -> list[int]:
        return numbers + [0] * (-len(numbers) % self._row_step)

    def _indices(self, numbers: Sequence[int]) -> Tensor:
        return torch.from_numpy(np.array(numbers, np.int64)).to(self.device)

    def _known(self, tokens: Sequence[int]) -> Tensor:
        return self._indices([token for token in tokens if 0 <= token < len(self._embeddings)])


def _confidence(logits: Tensor, top: Tensor) -> Tensor:
    """Return each row's highest probability, and the entropy of its probabilities."""
    # The floor turns -inf into a number, and keeps the exponential off the slow denormal numbers.
    below_top = (logits.float() - top[:, None]).clamp_(min=-50)
    odds = below_top.exp()
    total = odds.sum(1)
    return torch.stack([1 / total, total.log() - odds.mul_(below_top).sum(1) / total], 1)


def _fill(x: Tensor, rows: int) -> Tensor:
    return x if len(x) == rows else functional.pad(x, (0, 0, 0, rows - len(x)))


def _fetched(*tensors: Tensor) -> list[np.ndarray]:
    """In one transfer, as float32, which holds any token's number exactly."""
    joined = torch.cat([tensor.flatten().float() for tensor in tensors]).cpu().numpy()
    parts = np.split(joined, np.cumsum([tensor.numel() for tensor in tensors[:-1]]))
    return [part.reshape(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]
