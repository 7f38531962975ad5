"""Compares each clip's voice with its own reference, and with the other voices of the run."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from voxgauge.audio.pauses import position_in_clip, speech_spans, total_length
from voxgauge.audio.spectrum import spectrum_of
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.metrics.quarters import LONG_SECONDS
from voxgauge.records.scores import Stretch
from voxgauge.records.setup import Spread

# Past these sizes, a fixed sample is used in place of the whole, so that the time grows linearly.
MAX_OTHER_VOICES = 1000
_MAX_REFERENCES_PAIRED = 300
_MAX_REFERENCES_PAIRED_PER_VOICE = 20

_CLIPS_AT_A_TIME = 512
_DECIMALS = 6  # Rounding hides the last bits, which depend on a clip's row in a matrix product.

DRIFT_WINDOW_SECONDS = 6  # of speech. Shorter windows get a lower similarity even in one voice.

# Speaker models are calibrated on 3 s of speech or more, and give shorter speech a lower
# similarity. For these seconds of speech, the threshold is multiplied by these factors.
_SPEECH_SECONDS = (0, 1, 1.5, 3)
_THRESHOLD_FACTORS = (0, 0.7, 0.87, 1)

Matrix = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class VoiceMatch:
    """How a clip's voice compares with its reference, and with the run's other voices."""

    similarity: float
    # The place of the intended voice, when the run's voices are sorted by similarity to the clip.
    rank: int | None = None  # None if the run has only one voice
    nearest_other: str = ""  # the most similar of the other voices
    nearest_other_similarity: float | None = None
    windows: tuple[Stretch, ...] = ()  # the `drift_windows` of a long clip, or a dialogue's turns
    quarters: tuple[float, ...] = ()  # the similarity of each quarter of a long clip
    strangers: tuple[Stretch, ...] = ()  # stretches in another voice; each label is the reason
    speaker_accuracy: float | None = None  # None unless the clip is a dialogue


@dataclass(frozen=True, slots=True)
class VoiceScale:
    """The similarities among the run's references, which show what a clip's similarity means."""

    n_voices: int
    different_speakers: Spread | None = None
    same_speaker: Spread | None = None
    other_voice_below: float | None = None  # the speaker model's threshold for another person


class VoicedSpan(NamedTuple):
    """A stretch of a clip that holds a voice, with its times in seconds."""

    embedding: Samples
    start: float
    end: float

    @classmethod
    def of_row(cls, row: Samples) -> Self:
        """Read one row of an answer of `Embedder`."""
        return cls(row[2:], float(row[0]), float(row[1]))


@dataclass(frozen=True, slots=True, eq=False)
class ClipVoice:
    """A clip's speaker embeddings, which have unit length, and the voice that it should have."""

    embedding: Samples | None  # of the whole clip; None if it holds no voice
    windows: Sequence[VoicedSpan]  # those of its `drift_windows` that hold a voice
    reference: str  # the digest of its reference
    voice: str  # its `voice_id`, or else that digest


def threshold_for_short_speech(threshold: float, seconds: float) -> float:
    """Return the threshold for another person's voice, lowered if there is little speech."""
    return threshold * float(np.interp(seconds, _SPEECH_SECONDS, _THRESHOLD_FACTORS))


def drift_windows(samples: Samples) -> list[slice]:
    """Cut a long clip at 16 kHz into windows with equal amounts of speech. A short one has none."""
    if len(samples) < LONG_SECONDS * MODEL_RATE:
        return []
    spans = speech_spans(spectrum_of(samples))
    speech = total_length(spans)
    count = speech // (DRIFT_WINDOW_SECONDS * MODEL_RATE)
    if count < 2:
        return []
    edges = position_in_clip(spans, np.arange(count + 1) * speech // count)
    return [slice(start, end) for start, end in pairwise(edges.tolist())]


def match_voices(
    clips: Sequence[ClipVoice | None],
    references: Mapping[str, Samples],
    other_voice_below: float | None,
) -> tuple[list[VoiceMatch | None], VoiceScale]:
    """Return each clip's match, and the run's voice scale.

    `references` holds the embedding of each reference, by digest. A clip that has no embedding or
    no reference gets None.
    """
    digests: dict[str, set[str]] = defaultdict(set)
    for clip in clips:
        if clip and clip.reference in references:
            digests[clip.voice].add(clip.reference)
    voices = {voice: sorted(digests[voice]) for voice in sorted(digests)}
    scale = VoiceScale(
        n_voices=len(voices),
        different_speakers=_different_speakers(voices, references),
        same_speaker=_same_speaker(voices, references),
        other_voice_below=other_voice_below,
    )
    matches: list[VoiceMatch | None] = [None] * len(clips)
    voiced = [
        (index, clip, clip.embedding)
        for index, clip in enumerate(clips)
        if clip and clip.embedding is not None and clip.reference in references
    ]
    if not voiced:
        return matches, scale

    compared = _sample(voices, MAX_OTHER_VOICES)
    column_of = {voice: column for column, voice in enumerate(compared)}
    # A voice is the mean of its references. With the nearest one instead, a voice that has many
    # references would be ranked first too often.
    means = _stack(_stack(references[d] for d in voices[voice]).mean(axis=0) for voice in compared)
    for first in range(0, len(voiced), _CLIPS_AT_A_TIME):
        batch = voiced[first : first + _CLIPS_AT_A_TIME]
        table = (_stack(embedding for _, _, embedding in batch) @ means.T).round(_DECIMALS)
        for (index, clip, embedding), to_others in zip(batch, table, strict=True):
            reference = references[clip.reference]
            similarity = cosine(embedding, reference)
            windows = tuple(
                Stretch(cosine(window, reference), start, end)
                for window, start, end in clip.windows
            )
            if len(voices) == 1:
                matches[index] = VoiceMatch(similarity, windows=windows)
                continue
            if clip.voice in column_of:  # The clip's own voice is not one of the others.
                to_others[column_of[clip.voice]] = -np.inf
            nearest = int(to_others.argmax())
            rank = 1 + int(np.count_nonzero(to_others > similarity))
            matches[index] = VoiceMatch(
                similarity, rank, compared[nearest], float(to_others[nearest]), windows
            )
    return matches, scale


def _different_speakers(
    voices: Mapping[str, list[str]], references: Mapping[str, Samples]
) -> Spread | None:
    """Return the spread of the similarity between references of different voices."""
    if len(voices) < 2:
        return None
    chosen = _sample(voices, _MAX_REFERENCES_PAIRED)
    per_voice = _MAX_REFERENCES_PAIRED // len(chosen)
    voice_of = {digest: voice for voice in chosen for digest in voices[voice][:per_voice]}
    embeddings = _stack(references[digest] for digest in voice_of)
    names = np.array(list(voice_of.values()))
    is_different_pair = np.triu(names[:, None] != names)  # The upper triangle has each pair once.
    return _spread((embeddings @ embeddings.T)[is_different_pair])


def _same_speaker(
    voices: Mapping[str, list[str]], references: Mapping[str, Samples]
) -> Spread | None:
    """Return the spread of the similarity between references of the same voice."""
    pairs = [np.zeros(0)]
    for digests in voices.values():
        if len(digests) > 1:
            vectors = _stack(references[d] for d in digests[:_MAX_REFERENCES_PAIRED_PER_VOICE])
            pairs.append((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])
    return _spread(np.concatenate(pairs))


def _spread(similarities: Matrix) -> Spread | None:
    if not len(similarities):
        return None
    figures = [similarities.mean(), *np.percentile(similarities, [5, 95])]
    return Spread(len(similarities), *(round(float(value), _DECIMALS) for value in figures))


def _sample(names: Iterable[str], size: int) -> list[str]:
    """Return up to `size` of the names. The same ones are chosen, whatever their order."""
    return sorted(names, key=lambda name: hashlib.sha256(ascii(name).encode()).digest())[:size]


def _stack(vectors: Iterable[Samples | Matrix]) -> Matrix:
    return np.array(list(vectors), dtype=np.float64)


def cosine(one: Samples, other: Samples) -> float:
    """Return the cosine similarity of two embeddings of unit length."""
    return float((one.astype(np.float64) @ other).round(_DECIMALS))
