"""Fitting a clip of any length to a model, by repeating it, cutting it or choosing windows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from voxgauge.audio.types import MODEL_RATE, Samples

# Longer clips are cut into pieces, because the time for attention grows with the squared length.
WHOLE_SECONDS = 60
EVERY_WINDOW_UP_TO = 120  # A clip with up to this many windows has all of them rated.
MAX_WINDOW_STEP = 4  # At least every fourth window is rated, so those still overlap by half.

_Clip = TypeVar("_Clip")


def repeated_to(length: int, samples: Samples) -> Samples:
    """Return the clip, repeated up to `length` if it is shorter. Padding would add silence."""
    return samples if len(samples) >= length else np.resize(samples, length)


def equal_pieces(samples: Samples, min_length: int) -> list[Samples]:
    """Cut the clip into equal pieces of at most `WHOLE_SECONDS`.

    A clip that is shorter than `min_length` is repeated up to that length.
    """
    samples = repeated_to(min_length, samples)
    return np.array_split(samples, math.ceil(len(samples) / (WHOLE_SECONDS * MODEL_RATE)))


def spread_starts(starts: Sequence[int], fast: bool) -> list[int]:
    """Return the starts of the sliding windows that should be rated, evenly spread.

    A clip of ordinary length keeps them all. A long clip, or any clip with `fast`, keeps fewer.
    """
    fewest = math.ceil((len(starts) - 1) / MAX_WINDOW_STEP) + 1
    count = fewest if fast else max(fewest, min(len(starts), EVERY_WINDOW_UP_TO))
    return [starts[round(at)] for at in np.linspace(0, len(starts) - 1, count)]


def gathered(
    clips: Iterable[_Clip], size: Callable[[_Clip], int], enough: int
) -> Iterator[list[_Clip]]:
    """Yield the clips in groups. A group ends as soon as its total `size` reaches `enough`."""
    group, total = [], 0
    for clip in clips:
        group.append(clip)
        total += size(clip)
        if total >= enough:
            yield group
            group, total = [], 0
    if group:
        yield group
