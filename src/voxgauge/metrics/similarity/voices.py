"""Speaker similarity with a scale: each clip's voice against its reference and the others."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from voxgauge.audio.pauses import after_speech, speech_spans, total_length
from voxgauge.audio.spectrum import spectrum_of
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.metrics.quarters import LONG_SECONDS
from voxgauge.records.scores import Stretch
from voxgauge.records.setup import Spread

# Past these sizes a fixed sample stands in for the whole, so that time grows linearly.
MAX_RIVALS = 1000
_MAX_REFERENCES_PAIRED = 300
_MAX_REFERENCES_PAIRED_PER_VOICE = 20

_CLIPS_AT_A_TIME = 512
_DECIMALS = 6  # hides the last bits, which depend on a clip's place in a matrix product

DRIFT_WINDOW_SECONDS = 6  # of speech: with less, similarity falls for want of evidence

# Speaker models are calibrated on 3 s of speech or more, and give less of it a lower similarity.
_SPEECH_SECONDS, _SHARE_OF_THE_LIMIT = (0, 1, 1.5, 3), (0, 0.7, 0.87, 1)

Matrix = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class VoiceMatch:
    """A clip's voice against its reference, and against the run's other voices."""

    similarity: float
    rank: int | None = None  # of the intended voice; None if the run has only one
    nearest_other: str = ""
    nearest_other_similarity: float | None = None
    windows: tuple[Stretch, ...] = ()  # of a long clip, or the turns of a dialogue
    quarters: tuple[float, ...] = ()  # of a long clip
    strangers: tuple[Stretch, ...] = ()  # in another voice, each with the reason as its label
    speaker_accuracy: float | None = None  # of a dialogue


@dataclass(frozen=True, slots=True)
class VoiceScale:
    """What similarity values mean for this encoder on this run's references."""

    n_voices: int
    different_speakers: Spread | None = None
    same_speaker: Spread | None = None
    other_voice_below: float | None = None  # the encoder's own calibration


@dataclass(frozen=True, slots=True, eq=False)
class ClipVoice:
    """Unit-length embeddings of a clip, and whose voice it should be."""

    embedding: Samples | None
    windows: Sequence[tuple[Samples, float, float]]  # `drift_windows` that hold a voice, and when
    reference: str  # the digest of its reference audio
    voice: str  # `voice_id`, else that digest


def limit_for_short_speech(limit: float, seconds: float) -> float:
    """Lower the similarity limit for another person's voice, if there is little speech."""
    return limit * float(np.interp(seconds, _SPEECH_SECONDS, _SHARE_OF_THE_LIMIT))


def drift_windows(samples: Samples) -> list[slice]:
    """Stretches of a long clip (16 kHz) with equal amounts of speech; none for a short clip."""
    if len(samples) < LONG_SECONDS * MODEL_RATE:
        return []
    spans = speech_spans(spectrum_of(samples))
    speech = total_length(spans)
    count = speech // (DRIFT_WINDOW_SECONDS * MODEL_RATE)
    if count < 2:
        return []
    edges = after_speech(spans, np.arange(count + 1) * speech // count)
    return [slice(start, end) for start, end in pairwise(edges.tolist())]


def place_voices(
    clips: Sequence[ClipVoice | None],
    references: Mapping[str, Samples],
    other_voice_below: float | None,
) -> tuple[list[VoiceMatch | None], VoiceScale]:
    """A match for each clip that has an embedding and a reference, and the scale to read it on."""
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
    heard = [
        (index, clip, clip.embedding)
        for index, clip in enumerate(clips)
        if clip and clip.embedding is not None and clip.reference in references
    ]
    if not heard:
        return matches, scale

    rivals = _sample(voices, MAX_RIVALS)
    columns = {voice: column for column, voice in enumerate(rivals)}
    # The mean, not the best, of a rival's references: having many must be no advantage.
    centres = _stack(_stack(references[d] for d in voices[voice]).mean(axis=0) for voice in rivals)
    for first in range(0, len(heard), _CLIPS_AT_A_TIME):
        batch = heard[first : first + _CLIPS_AT_A_TIME]
        table = (_stack(embedding for _, _, embedding in batch) @ centres.T).round(_DECIMALS)
        for (index, clip, embedding), others in zip(batch, table, strict=True):
            reference = references[clip.reference]
            similarity = cosine(embedding, reference)
            windows = tuple(
                Stretch(cosine(w, reference), start, end) for w, start, end in clip.windows
            )
            if len(voices) == 1:
                matches[index] = VoiceMatch(similarity, windows=windows)
                continue
            if clip.voice in columns:
                others[columns[clip.voice]] = -np.inf
            nearest = int(others.argmax())
            rank = 1 + int(np.count_nonzero(others > similarity))
            matches[index] = VoiceMatch(
                similarity, rank, rivals[nearest], float(others[nearest]), windows
            )
    return matches, scale


def _different_speakers(
    voices: Mapping[str, list[str]], references: Mapping[str, Samples]
) -> Spread | None:
    if len(voices) < 2:
        return None
    chosen = _sample(voices, _MAX_REFERENCES_PAIRED)
    each = _MAX_REFERENCES_PAIRED // len(chosen)
    owners = {digest: voice for voice in chosen for digest in voices[voice][:each]}
    vectors, names = _stack(references[d] for d in owners), np.array(list(owners.values()))
    return _spread((vectors @ vectors.T)[np.triu(names[:, None] != names)])


def _same_speaker(
    voices: Mapping[str, list[str]], references: Mapping[str, Samples]
) -> Spread | None:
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
    """Up to `size` of `names`, the same whatever their order."""
    return sorted(names, key=lambda name: hashlib.sha256(ascii(name).encode()).digest())[:size]


def _stack(vectors: Iterable[Samples | Matrix]) -> Matrix:
    return np.array(list(vectors), dtype=np.float64)


def cosine(one: Samples, other: Samples) -> float:
    return float((one.astype(np.float64) @ other).round(_DECIMALS))
