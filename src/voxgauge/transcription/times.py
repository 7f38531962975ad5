"""Where an alignment's words are: in the clip, and in the text."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from voxgauge.alignment import Step
from voxgauge.records.scores import Word
from voxgauge.transcription.letters import plain


def counterparts(pieces: Sequence[str], others: Sequence[str]) -> list[tuple[int, int]]:
    """For each piece, the first and last of `others` that it stands for.

    The two spell much the same words, cut in any way, so they are aligned letter by letter.
    """
    ours, theirs = ([plain(piece) for piece in side] for side in (pieces, others))
    edges = np.cumsum([0, *map(len, ours)])
    opcodes = Levenshtein.opcodes("".join(ours), "".join(theirs))
    blocks = [block for block in opcodes if block.src_end > block.src_start]
    # Each block maps its letters' middles evenly onto those of its counterpart.
    knots = [at for b in blocks for at in (b.src_start + 0.25, b.src_end - 0.25)]
    targets = [
        at
        for b in blocks
        for at in (b.dest_start + 0.25, max(b.dest_end - 0.25, b.dest_start + 0.25))
    ]
    letters = np.column_stack([edges[:-1] + 0.5, np.maximum(edges[1:] - 0.5, edges[:-1] + 0.5)])
    places = np.interp(letters, knots, targets) if knots else np.zeros_like(letters)
    found = np.searchsorted(np.cumsum([*map(len, theirs)]), places).clip(max=len(others) - 1)
    return [(first, last) for first, last in found.tolist()]


def timed(steps: Sequence[Step], words: Sequence[Word], duration: float) -> tuple[Step, ...]:
    """Each step with its times. A word that was not said lies between its neighbours."""
    heard = [at for at, step in enumerate(steps) if step.heard]
    if not (words and heard):
        return tuple(steps)
    found = counterparts([steps[at].heard for at in heard], [word.text for word in words])
    times = {at: (words[a].start, words[b].end) for at, (a, b) in zip(heard, found, strict=True)}
    times |= {-1: (0.0, 0.0), len(steps): (round(duration, 2),) * 2}
    for before, after in pairwise([-1, *heard, len(steps)]):
        gap = min(times[before][1], times[after][0]), times[after][0]
        times |= dict.fromkeys(range(before + 1, after), gap)
    return tuple(Step(*step[:4], *times[at]) for at, step in enumerate(steps))
