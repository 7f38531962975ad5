"""How many more letters the speech around a slip has room for, at the clip's own pace."""

from collections.abc import Sequence

import numpy as np

from voxgauge.alignment import Step
from voxgauge.audio.pauses import speech_before
from voxgauge.audio.types import MODEL_RATE, Sound
from voxgauge.metrics.defects.error_spans import ErrorSpan
from voxgauge.metrics.similarity.stretches import speech_of
from voxgauge.transcription.letters import letters


def spare_letters(slips: Sequence[ErrorSpan], steps: Sequence[Step], sound: Sound) -> list[float]:
    """0 where there are no times to tell by."""
    right = [at for at, step in enumerate(steps) if step.operation == "match" and step.end]
    if not (slips and right and len(speech := speech_of(sound))):
        return [0.0] * len(slips)
    times = np.array([*((s.start, s.end) for s in steps), (sound.duration,) * 2], float)
    starts, ends = speech_before(speech, (times * MODEL_RATE).astype(np.int64)).T
    sizes = np.array([letters([step.heard]) for step in steps])
    pace = max(np.median((ends - starts)[right] / np.maximum(sizes[right], 1)), 1)
    starts[0] = 0
    # The recogniser may have given the time to the word on either side.
    around = [(max(slip.start - 1, 0), min(slip.stop + 1, len(steps))) for slip in slips]
    return [float((starts[b] - starts[a]) / pace - sizes[a:b].sum()) for a, b in around]
