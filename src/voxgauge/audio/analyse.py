"""Makes the measurements of a clip that need no model, and finds silent and very short clips."""

import numpy as np

from voxgauge.audio.copies import peaks_of
from voxgauge.audio.fading import fade
from voxgauge.audio.levels import clipped_share, envelope, loudness, near_peak
from voxgauge.audio.loops import repetition
from voxgauge.audio.pauses import GATE_DB, measure_silence, sound_spans, speech_spans, total_length
from voxgauge.audio.spectrum import HOP, spectrum_of
from voxgauge.audio.types import MODEL_RATE, PauseDetector, Samples, Silence, Sound, Span, Waveform

ANALYSIS_VERSION = 4  # This is part of the cache key. Raise it when a clip's `Sound` can change.
MIN_SECONDS = 0.2  # No spoken word is shorter than this.
_DITHER = 4 / 32768  # Silence in a 16-bit file may still vary by this much, from peak to peak.
_ENDING_FRAMES = 3
# This filter keeps what is under about 2 kHz, so a copy at any rate or in any codec has the same
# envelope.
_LOW_PASS = np.hanning(10).astype(np.float32)


def analyse(waveform: Waveform, samples_16k: Samples, detector: PauseDetector) -> Sound:
    """Return the measurements of a clip. `samples_16k` is the same clip at the models' rate.

    Only a clip whose status is "ok" may go to a model, because models hallucinate on the others.
    """
    samples, rate = waveform.samples, waveform.rate
    duration = len(samples) / rate
    if not len(samples) or np.ptp(samples) <= _DITHER:
        return _failed("silent", duration)
    # Zeros at either end are left out of every decision, so that padding only adds silence.
    nonzero = samples != 0
    start, end = int(nonzero.argmax()), len(samples) - int(nonzero[::-1].argmax())
    if end - start < MIN_SECONDS * rate:
        return _failed("too short", duration)
    if np.ptp(samples[start:end]) <= _DITHER:
        return _failed("silent", duration)
    first, last = start * MODEL_RATE // rate, end * MODEL_RATE // rate
    spectrum = spectrum_of(samples_16k[first:last])
    speech = first + speech_spans(spectrum)
    spans = speech if detector == "speech" else sound_spans(samples_16k)
    if not len(spans):
        return _failed("silent", duration)

    def in_clip(span: Span | None) -> Span | None:
        """Convert times in the clip without its leading zeros to times in the whole clip."""
        if span is None:
            return None
        return round(span[0] + start / rate, 2), round(span[1] + start / rate, 2)

    clipped = clipped_share(samples[start:end])
    correlation, repeated_at = repetition(spectrum)
    depth, faded_at = fade(spectrum)
    ending = float(spectrum.total[-_ENDING_FRAMES:].max()) - spectrum.level
    if not len(speech) or speech[-1, 1] < last - _ENDING_FRAMES * HOP:
        # The clip ends in hum or hiss. However loud that is, no speech was cut off.
        ending = min(ending, -GATE_DB)
    return Sound(
        status="ok",
        duration=duration,
        silence=measure_silence(spans, len(samples_16k)),
        loudness=loudness(waveform),
        clipped=clipped,
        envelope=envelope(np.convolve(samples_16k, _LOW_PASS, "same")),
        speech=total_length(speech) / MODEL_RATE,
        ending=round(ending, 1),
        repetition=correlation,
        fade=depth,
        clipped_at=near_peak(waveform) if clipped else None,
        faded_at=in_clip(faded_at),
        repeated_at=in_clip(repeated_at),
        peaks=peaks_of(samples_16k),
    )


def _failed(status: str, duration: float) -> Sound:
    """Return the measurements of a clip that cannot be scored. All of it counts as silence."""
    return Sound(status, duration, Silence(duration, duration, 0.0, 0.0))
