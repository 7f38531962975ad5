"""One number from 0 to 1 for a clip, to train with or to choose among takes.

It is a product, so that no merit can make up for a fault. Every factor is a rate, so a long
reading gets the same reward as a short one of the same quality.
"""

import math
from collections import defaultdict

from voxgauge.records.scores import Measurement, Scores

_PER_WER = 3  # exp(-3 x WER) still falls past 100%, where training may start
_PER_SHARE_OF_DEAD_AIR = 3
_PER_FLAG = 0.5
_SENTENCE_SECONDS = 10.0  # A defect counts as affecting at least this much of a clip.


def reward_of(scores: Scores, measurement: Measurement) -> float:
    """Return the reward of a clip. A metric that was not measured is left out."""
    if measurement.status != "ok":
        return 0.0
    values = {name: value for name, value in scores.values.items() if value is not None}
    share_of_dead_air = values.get("dead_air_seconds", 0.0) / (measurement.duration or 1.0)
    factors = [
        math.exp(-_PER_WER * values.get("wer", 0.0)),
        values.get("similarity", 1.0),
        values.get("speaker_accuracy", 1.0),
        values.get("naturalness", values.get("mos", 5.0)) / 5,
        math.exp(-_PER_SHARE_OF_DEAD_AIR * share_of_dead_air),
        _PER_FLAG ** _weight_of_defects(scores, measurement.duration),
    ]
    return math.prod(min(max(factor, 0.0), 1.0) for factor in factors)


def _weight_of_defects(scores: Scores, duration: float) -> float:
    """Add up, over the flags, the share of the clip that each one affects.

    In a clip of one sentence, that is the number of flags.
    """
    duration = max(duration, _SENTENCE_SECONDS)
    affected: dict[str, float] = defaultdict(float)
    for name, start, end, _ in scores.defects:
        seconds = duration if start is None or end is None else end - start
        affected[name] += max(seconds, _SENTENCE_SECONDS)
    return sum(min(seconds / duration, 1.0) for seconds in affected.values())
