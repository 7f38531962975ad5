"""Finds the exact sample at which the speech of a clip starts."""

import numpy as np

from voxgauge.audio.pauses import sound_spans, speech_spans
from voxgauge.audio.resample import resample
from voxgauge.audio.spectrum import spectrum_of
from voxgauge.audio.types import MODEL_RATE, Waveform

# The detectors work on frames, so they place a start up to 30 ms early or 10 ms late.
_BEFORE_SECONDS, _AFTER_SECONDS = 0.01, 0.05
_SHARE_OF_THE_PEAK = 0.1


def onset_of(waveform: Waveform) -> float:
    """Return the seconds before the speech. Hiss, hum or a click does not count as speech.

    The start must be exact: if it were found within a silent chunk, the wait for the next chunk
    would be left out of the time to first audio.
    """
    samples, rate = waveform.samples, waveform.rate
    # Background noise that follows digital silence would look like the start of speech.
    n_zeros = int((samples != 0).argmax())
    samples_16k = resample(Waveform(samples[n_zeros:], rate), "sinc")
    spans = speech_spans(spectrum_of(samples_16k))
    if not len(spans):
        spans = sound_spans(samples_16k)
    rough = spans[0, 0] / MODEL_RATE
    first = n_zeros + max(round((rough - _BEFORE_SECONDS) * rate), 0)
    levels = np.abs(samples[first : n_zeros + round((rough + _AFTER_SECONDS) * rate)])
    return (first + int((levels >= _SHARE_OF_THE_PEAK * levels.max()).argmax())) / rate
