"""Estimates how much speech a transcript leaves out, from the time that its words take.

Words that are missing from a transcript were skipped only if the clip has no speech for them.
"""

from collections.abc import Sequence

import numpy as np

from voxgauge.alignment import Step
from voxgauge.audio.pauses import speech_before
from voxgauge.audio.types import MODEL_RATE, Sound
from voxgauge.metrics.defects.error_spans import ErrorSpan
from voxgauge.metrics.similarity.stretches import speech_of
from voxgauge.transcription.letters import letters


def untranscribed_letters(
    spans: Sequence[ErrorSpan], steps: Sequence[Step], sound: Sound
) -> list[float]:
    """Return, for each error span, how many more letters its speech has time for than it holds.

    The estimate uses the clip's own pace. It is 0 if the words have no times.
    """
    matched = [index for index, step in enumerate(steps) if step.operation == "match" and step.end]
    if not (spans and matched):
        return [0.0] * len(spans)
    speech = speech_of(sound)
    if not len(speech):
        return [0.0] * len(spans)

    # Times become counts of the samples of speech before them, so that pauses do not count.
    # One more row stands for the end of the clip.
    times = [(step.start, step.end) for step in steps] + [(sound.duration, sound.duration)]
    starts, ends = speech_before(speech, (np.array(times, float) * MODEL_RATE).astype(np.int64)).T
    n_letters = np.array([letters([step.heard]) for step in steps])
    paces = (ends - starts)[matched] / np.maximum(n_letters[matched], 1)
    samples_per_letter = max(np.median(paces), 1)
    starts[0] = 0  # Speech before the first word counts too.

    estimates = []
    for span in spans:
        # The recogniser may have given the span's time to the word on either side of it.
        first, stop = max(span.start - 1, 0), min(span.stop + 1, len(steps))
        letters_that_fit = (starts[stop] - starts[first]) / samples_per_letter
        estimates.append(float(letters_that_fit - n_letters[first:stop].sum()))
    return estimates
