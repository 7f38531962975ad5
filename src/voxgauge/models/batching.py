"""Running a network on pieces of audio in batches, which are sorted by length and padded."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.runtime import inference, is_out_of_memory

Result = TypeVar("Result")


@dataclass(frozen=True)
class BatchLimits:
    """How much audio is processed together, in samples."""

    padded_batch: int  # One batch holds at most this much, including its padding.
    # Clips are collected up to this much, and then sorted into batches. A killed run loses them.
    gathered: int


# Batching gains little on a CPU. So each clip runs alone, and other clips cannot affect its score.
ON_CPU = BatchLimits(16 * MODEL_RATE, 0)
ON_GPU = BatchLimits(400 * MODEL_RATE, 1600 * MODEL_RATE)
# This share of a full batch may be padding. More would take longer than starting another batch.
_PADDING_SHARE = 1 / 32


class Batches(Generic[Result]):
    """Applies `run` to pieces of audio in batches, and halves a batch that runs out of memory.

    `run` takes a batch, whose first piece is its longest, and gives one result for each piece.
    """

    def __init__(self, run: Callable[[list[Samples]], Iterable[Result]], device: str) -> None:
        limits = ON_CPU if device == "cpu" else ON_GPU
        self._run, self._device = run, device
        self._max_samples, self.gathered = limits.padded_batch, limits.gathered

    def __call__(self, clips: Sequence[Sequence[Samples]]) -> list[list[Result]]:
        """Take each clip as a list of pieces, and return the results of each clip's pieces."""
        pieces = [piece for clip in clips for piece in clip]
        waiting = sorted(range(len(pieces)), key=lambda n: -len(pieces[n]))
        results: dict[int, Result] = {}
        while waiting:
            batch = waiting[: self._batch_size(len(pieces[n]) for n in waiting)]
            try:
                with inference(self._device):
                    results.update(zip(batch, self._run([pieces[n] for n in batch]), strict=True))
            except (MemoryError, RuntimeError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self._max_samples = len(batch) // 2 * len(pieces[batch[0]])
            else:
                del waiting[: len(batch)]
        in_order = (results[n] for n in range(len(pieces)))
        return [list(islice(in_order, len(clip))) for clip in clips]

    def _batch_size(self, lengths: Iterable[int]) -> int:
        """Return how many pieces go in the next batch, given their lengths from longest down."""
        remaining = iter(lengths)
        longest = next(remaining)
        count, padding = 1, 0
        for length in remaining:
            padding += longest - length
            is_too_large = (count + 1) * longest > self._max_samples
            if is_too_large or padding > _PADDING_SHARE * self._max_samples:
                break
            count += 1
        return count


def padded(pieces: Sequence[Samples], length: int, device: torch.device | str) -> Tensor:
    """Return the pieces as one [pieces, length] tensor on the device, padded with zeros."""
    rows = np.zeros((len(pieces), length), np.float32)
    for row, piece in zip(rows, pieces, strict=True):
        row[: len(piece)] = piece
    return torch.from_numpy(rows).to(device)


def padding_mask(lengths: Sequence[int], total: int, device: torch.device | str) -> Tensor:
    """Return a [pieces, total, 1] mask that is true within each length, and false on padding."""
    return torch.from_numpy(np.arange(total)[:, None] < np.array(lengths)[:, None, None]).to(device)


def mean_over(is_real: Tensor, x: Tensor) -> Tensor:
    """Return the mean over time of [pieces, frames, channels], as [pieces, 1, channels].

    Only the frames where `is_real` is true are counted.
    """
    return x.where(is_real, 0).sum(1, keepdim=True) / is_real.sum(1, keepdim=True)


def mean_direction(vectors: Sequence[Samples]) -> Samples | None:
    """Return the unit vector along the mean of the normalised vectors.

    Return None if there are no vectors, or if they cancel out.
    """
    if not len(vectors):
        return None
    rows = np.asarray(vectors)
    total = (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)).sum(0)
    length = np.linalg.norm(total)
    return total / length if length else None
