"""Follows the voice through a long clip: in each quarter, and where it is another person's."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from voxgauge.audio.pauses import Spans, position_in_clip, speech_before, total_length
from voxgauge.audio.types import MODEL_RATE, Samples, Sound, Span
from voxgauge.metrics.quarters import QUARTERS
from voxgauge.metrics.similarity.voices import VoicedSpan, cosine
from voxgauge.records.scores import Stretch

WINDOW_SECONDS = 3  # of speech. Speaker models are calibrated on this much or more.
# Windows overlap, so that each moment is in this many. One sentence in another voice fills as many.
_OVERLAP = 2
# A window is in another voice if it is this many times further from the clip's own voice than the
# clip's windows usually are.
_OTHER_VOICE_FACTOR = 4


def speech_of(sound: Sound) -> Spans:
    """Return the start and end of each stretch between two silences, in samples at 16 kHz."""
    return np.asarray(np.ravel(sound.silences)[1:-1].reshape(-1, 2) * MODEL_RATE, dtype=np.int64)


def seconds_of_speech(speech: Spans, span: Span) -> float:
    """Return how many seconds of speech lie within the span, which is in seconds too."""
    edges = (np.array(span) * MODEL_RATE).astype(np.int64)
    return float(np.ptp(speech_before(speech, edges))) / MODEL_RATE


def speech_windows(sound: Sound) -> tuple[Span, ...]:
    """Return overlapping windows over the clip, each with about `WINDOW_SECONDS` of speech."""
    speech = speech_of(sound)
    n_hops = round(total_length(speech) / MODEL_RATE / WINDOW_SECONDS * _OVERLAP)
    amounts = np.linspace(1, total_length(speech), max(n_hops, _OVERLAP) + 1).astype(np.int64)
    edges = (position_in_clip(speech, amounts) / MODEL_RATE).round(2).tolist()
    return tuple(zip(edges, edges[_OVERLAP:], strict=False))


def quarter_spans(sound: Sound) -> tuple[Span, ...]:
    """Return the start and end of each quarter of the clip's duration."""
    return tuple(pairwise(np.linspace(0, sound.duration, len(QUARTERS) + 1).tolist()))


def similarity_by_quarter(rows: Samples, reference: Samples, sound: Sound) -> tuple[float, ...]:
    """Return the similarity of each quarter to the reference. A quarter with no voice gets 0.

    `rows` is the answer of `Embedder` for the `quarter_spans`.
    """
    similarities = dict.fromkeys(QUARTERS, 0.0)
    for span in map(VoicedSpan.of_row, rows):
        quarter = round(span.start / sound.duration * len(QUARTERS)) + 1
        similarities[quarter] = cosine(span.embedding, reference)
    return tuple(similarities.values())


def other_voice_stretches(rows: Samples, reference: Samples) -> Iterator[Stretch]:
    """Yield each stretch of the clip that is in another voice than the rest of it.

    `rows` is the answer of `Embedder` for the `speech_windows`. The windows are compared with the
    clip's own voice, so the speaker model needs no threshold.
    """
    times, embeddings = rows[:, :2].tolist(), rows[:, 2:]
    similarity = embeddings @ reference
    # The other voice may fill half of the clip. So the clip's own voice is taken from the half of
    # the windows that is nearer to the reference.
    is_own = similarity >= np.median(similarity)
    own_voice = embeddings[is_own].sum(axis=0)
    distance = 1 - embeddings @ own_voice / np.linalg.norm(own_voice)
    is_other = (distance > _OTHER_VOICE_FACTOR * np.median(distance[is_own])) & ~is_own
    for first, stop in _runs_of_true(is_other):
        if stop - first < _OVERLAP:
            continue
        # A window counts once about half of it is in the other voice. So the voice changes between
        # the middle of such a window and the middle of its neighbour.
        start = times[first][0] if first == 0 else _middle(times[first - 1 : first + 1])
        end = times[-1][1] if stop == len(times) else _middle(times[stop - 1 : stop + 1])
        value = float(similarity[first:stop].mean())
        usual = float(np.median(similarity[~is_other]))
        reason = f"Similarity falls from {usual:.2f} to {value:.2f}"
        yield Stretch(round(value, 6), start, end, reason)


def _runs_of_true(mask: NDArray[np.bool_]) -> list[list[int]]:
    """Return the first index and the stop index of each unbroken run of True values."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    runs: list[list[int]] = changes.reshape(-1, 2).tolist()
    return runs


def _middle(spans: Sequence[Sequence[float]]) -> float:
    return round(float(np.mean(spans)), 2)
