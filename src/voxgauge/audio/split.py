"""Splits a long clip at its pauses into pieces that a recogniser can transcribe."""

import numpy as np

from voxgauge.audio.pauses import Spans, join_spans, speech_spans
from voxgauge.audio.spectrum import HOP, Spectrum, spectrum_of
from voxgauge.audio.types import MODEL_RATE, Samples

# A piece holds a sentence or two. Given 20 s or more at once, Whisper sometimes skips a sentence.
_PIECE_SECONDS = 12.0
# A pause of this length is always cut out, because Whisper stops or hallucinates in it.
_LONG_PAUSE = int(1.5 * MODEL_RATE)
_MARGIN = int(0.25 * MODEL_RATE)  # So much silence is kept on each side of a piece.
# This gate is lower than the one for excess silence, because what it drops is never transcribed.
_GATE_DB = 50.0


def split_at_pauses(samples: Samples, max_seconds: float) -> list[slice]:
    """Return slices of `samples` (at 16 kHz) in order, of which none is longer than `max_seconds`.

    A clip that fits is one slice. A longer clip keeps only its speech, so it may give no slice.
    """
    if len(samples) <= max_seconds * MODEL_RATE:
        return [slice(0, len(samples))]
    limit = int(min(max_seconds, _PIECE_SECONDS) * MODEL_RATE)
    margin = min(_MARGIN, limit // 8)
    spectrum = spectrum_of(samples)
    spans = speech_spans(spectrum, _GATE_DB)
    pauses = np.column_stack([spans[:-1, 1], spans[1:, 0]])
    pieces = []
    for start, end in join_spans(spans, _LONG_PAUSE).tolist():
        start, end = max(start - margin, 0), min(end + margin, len(samples))
        while end - start > limit:
            # Neither this piece nor the rest may be very short, because recognisers need context.
            earliest, latest = start + limit // 3, min(start + limit, end - limit // 4)
            pause_start, pause_end = _best_pause(spectrum, pauses, earliest, latest - margin)
            middle = (pause_start + pause_end) // 2
            pieces.append(slice(start, min(pause_start + margin, middle)))
            start = max(pause_end - margin, middle)
        pieces.append(slice(start, end))
    return pieces


def _best_pause(spectrum: Spectrum, pauses: Spans, earliest: int, latest: int) -> tuple[int, int]:
    """Return the longest pause that starts in the range, or else the range's quietest moment."""
    first, last = np.searchsorted(pauses[:, 0], [earliest, latest])
    candidates = pauses[first:last]
    if len(candidates):
        start, end = candidates[np.argmax(candidates[:, 1] - candidates[:, 0])]
        return int(start), int(end)
    power = spectrum.power[:, earliest // HOP : latest // HOP].sum(axis=0)
    quietest = earliest + HOP * int(np.convolve(power, np.ones(5), "valid").argmin() + 2)
    return quietest, quietest
