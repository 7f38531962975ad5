"""Giving times to the steps of an alignment, from the times of the recogniser's words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from voxgauge.alignment import Step
from voxgauge.records.scores import Word
from voxgauge.transcription.letters import plain


def counterparts(pieces: Sequence[str], others: Sequence[str]) -> list[tuple[int, int]]:
    """Return, for each of `pieces`, the indices of the first and last of `others` that it overlaps.

    The two lists spell nearly the same text, but may divide it differently. So they are aligned
    letter by letter.
    """
    source, target = [plain(piece) for piece in pieces], [plain(other) for other in others]
    # Each block of the alignment maps its letters evenly onto the letters of the other side. Its
    # two anchors lie just inside it, so that the anchors of neighbouring blocks never coincide.
    source_anchors: list[float] = []
    target_anchors: list[float] = []
    for block in Levenshtein.opcodes("".join(source), "".join(target)):
        if block.src_end > block.src_start:
            source_anchors += [block.src_start + 0.25, block.src_end - 0.25]
            target_start = block.dest_start + 0.25
            target_anchors += [target_start, max(block.dest_end - 0.25, target_start)]
    # A piece is represented by the middles of its first and last letters.
    edges = np.cumsum([0, *map(len, source)])
    middles = np.column_stack([edges[:-1] + 0.5, np.maximum(edges[1:] - 0.5, edges[:-1] + 0.5)])
    if source_anchors:
        places = np.interp(middles, source_anchors, target_anchors)
    else:
        places = np.zeros_like(middles)
    indices = np.searchsorted(np.cumsum([*map(len, target)]), places).clip(max=len(others) - 1)
    return [(first, last) for first, last in indices.tolist()]


def timed(steps: Sequence[Step], words: Sequence[Word], duration: float) -> tuple[Step, ...]:
    """Return the alignment's steps with a start and an end, taken from the recogniser's `words`.

    A deleted word gets the time between its neighbours. Without `words`, nothing is changed.
    """
    said = [index for index, step in enumerate(steps) if step.heard]
    if not (words and said):
        return tuple(steps)
    overlaps = counterparts([steps[index].heard for index in said], [word.text for word in words])
    clip_end = round(duration, 2)
    times = {-1: (0.0, 0.0), len(steps): (clip_end, clip_end)}  # These are the clip's two ends.
    for index, (first, last) in zip(said, overlaps, strict=True):
        times[index] = words[first].start, words[last].end
    for before, after in pairwise([-1, *said, len(steps)]):
        previous_end, next_start = times[before][1], times[after][0]
        for deleted in range(before + 1, after):
            times[deleted] = min(previous_end, next_start), next_start
    return tuple(Step(*step[:4], *times[index]) for index, step in enumerate(steps))
