"""From a clip's evidence to its naturalness."""

import math
from collections.abc import Mapping
from itertools import pairwise

from voxgauge.metrics.aesthetics import AestheticRatings
from voxgauge.metrics.clarity import SLOW_PACE, Confidence
from voxgauge.metrics.fitted import FittedWeights
from voxgauge.records.scores import Measurement

_LEAST_ENTROPY = 0.01  # nats; below it, differences are noise

# The models hardly notice rushing or missing pauses. Three human recordings in four stay under
# these two limits. The penalties are per natural logarithm of the ratio to the limit.
_FAST_PACE = 15.0  # letters a second
_LONG_PHRASE = 3.0  # seconds of speech without a pause
_PACE_PENALTY, _PHRASE_PENALTY = 1.0, 0.15


def signals_of(confidence: Confidence, ratings: AestheticRatings, mos: float) -> dict[str, float]:
    """Return the signals that naturalness adds up. None of them needs the text."""
    return {
        "confidence": -math.log(confidence.entropy + _LEAST_ENTROPY),
        "mos": mos,
        "enjoyment": ratings.enjoyment,
        "human_likeness": ratings.human_likeness,
    }


def timing_penalty(confidence: Confidence, measurement: Measurement) -> float:
    """Return what is taken off for speech that is rushed, very slow, or lacks its pauses."""
    pace = confidence.pace(measurement.sounding)
    phrases = [after[0] - before[1] for before, after in pairwise(measurement.silences)]
    # The length of the phrase that a moment of speech is in, on average.
    usual_phrase = sum(seconds**2 for seconds in phrases) / sum(phrases)
    off_pace = max(pace / _FAST_PACE, SLOW_PACE / max(pace, SLOW_PACE / 2), 1.0)
    too_long = max(usual_phrase / _LONG_PHRASE, 1.0)
    return _PACE_PENALTY * math.log(off_pace) + _PHRASE_PENALTY * math.log(too_long)


def naturalness_of(signals: Mapping[str, float], penalty: float, weights: FittedWeights) -> float:
    """Return the signals' weighted sum, brought to the scale of 1 to 5 by a logistic curve."""
    total = sum(weights.signals[name] * value for name, value in signals.items())
    return 3 + 2 * math.tanh((total + weights.offset - penalty) / 2)
