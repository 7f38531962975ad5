"""Pieces of audio through a network, many a pass: sorted by length, padded and masked."""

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
    """In samples."""

    a_pass: int  # with the padding
    gathered: int  # of clips that are sorted together, and lost together if the run is killed


# Sharing a pass gains a CPU little. So clips go alone, and score the same in any company.
ON_CPU = BatchLimits(16 * MODEL_RATE, 0)
ON_GPU = BatchLimits(400 * MODEL_RATE, 1600 * MODEL_RATE)
_PADDING_SHARE = 1 / 32  # of a full pass: about what starting another one costs


class Batches(Generic[Result]):
    """`run` gives a result for each piece of a batch, whose first piece is its longest."""

    def __init__(self, run: Callable[[list[Samples]], Iterable[Result]], device: str) -> None:
        appetite = ON_CPU if device == "cpu" else ON_GPU
        self._run, self._device = run, device
        self._room, self.gathered = appetite.a_pass, appetite.gathered

    def __call__(self, clips: Sequence[Sequence[Samples]]) -> list[list[Result]]:
        """For each clip, the results of its pieces."""
        pieces = [piece for clip in clips for piece in clip]
        waiting = sorted(range(len(pieces)), key=lambda n: -len(pieces[n]))
        results: dict[int, Result] = {}
        while waiting:
            batch = waiting[: self._count(len(pieces[n]) for n in waiting)]
            try:
                with inference(self._device):
                    results.update(zip(batch, self._run([pieces[n] for n in batch]), strict=True))
            except (MemoryError, RuntimeError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self._room = len(batch) // 2 * len(pieces[batch[0]])
            else:
                del waiting[: len(batch)]
        in_order = (results[n] for n in range(len(pieces)))
        return [list(islice(in_order, len(clip))) for clip in clips]

    def _count(self, lengths: Iterable[int]) -> int:
        longest, count, padding = next(rest := iter(lengths)), 1, 0
        for length in rest:
            padding += longest - length
            if (count + 1) * longest > self._room or padding > _PADDING_SHARE * self._room:
                break
            count += 1
        return count


def padded(pieces: Sequence[Samples], length: int, device: torch.device | str) -> Tensor:
    """[pieces, length], filled up with zeros, in one transfer."""
    rows = np.zeros((len(pieces), length), np.float32)
    for row, piece in zip(rows, pieces, strict=True):
        row[: len(piece)] = piece
    return torch.from_numpy(rows).to(device)


def within(lengths: Sequence[int], total: int, device: torch.device | str) -> Tensor:
    """[pieces, total, 1]: true where there is no padding."""
    return torch.from_numpy(np.arange(total)[:, None] < np.array(lengths)[:, None, None]).to(device)


def mean_over(real: Tensor, x: Tensor) -> Tensor:
    """[pieces, 1, channels]: the mean over time, without the padding."""
    return x.where(real, 0).sum(1, keepdim=True) / real.sum(1, keepdim=True)


def mean_direction(vectors: Sequence[Samples]) -> Samples | None:
    """The unit vector along the mean of the vectors' directions, if they have one."""
    if not len(vectors):
        return None
    rows = np.asarray(vectors)
    total = (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)).sum(0)
    length = np.linalg.norm(total)
    return total / length if length else None
