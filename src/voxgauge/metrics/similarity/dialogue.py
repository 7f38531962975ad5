"""Compares each turn of a dialogue with the voice prompt of its speaker.

The text gives the turns, and the transcript gives the times of their words. So no diariser is used.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxgauge.audio.types import Samples, Sound, Span
from voxgauge.metrics.similarity.stretches import WINDOW_SECONDS, seconds_of_speech, speech_of
from voxgauge.metrics.similarity.voices import (
    VoicedSpan,
    VoiceMatch,
    cosine,
    threshold_for_short_speech,
)
from voxgauge.records.scores import Stretch, Turn, Word
from voxgauge.text import match
from voxgauge.transcription.times import counterparts

DIALOGUE_VERSION = 2  # Raise it when the same dialogue can get other scores.
_RELIABLE_SECONDS = 1.5  # With less speech, a speaker model may take one voice for another.
_LONGEST_PART_SECONDS = 2 * WINDOW_SECONDS


class TurnPart(NamedTuple):
    """A whole turn, or a part of a long turn. The voice may change within a long one."""

    turn: int  # its index in the dialogue's turns
    span: Span


class _VoicedPart(NamedTuple):
    """A `TurnPart` in which the speaker model found a voice."""

    turn: int
    speaker: str  # who should be speaking
    span: Span
    seconds: float  # of speech
    embedding: Samples


def split_turns(turns: Sequence[Turn], words: Sequence[Word], lang: str) -> list[TurnPart]:
    """Return when each turn is spoken, in parts of up to 6 s. A skipped turn has no part."""
    if not words:
        return []
    readings = [match(turn.text, "", lang).reference for turn in turns]
    # Each word of the transcript belongs to the turn that its first letter is aligned with.
    turn_of_word = [first for first, _ in counterparts([word.text for word in words], readings)]
    parts = []
    for turn in sorted(set(turn_of_word)):
        own_words = [word for word, own in zip(words, turn_of_word, strict=True) if own == turn]
        start, end = own_words[0].start, own_words[-1].end
        edges = np.linspace(start, end, math.ceil((end - start) / _LONGEST_PART_SECONDS) + 1)
        parts += [TurnPart(turn, span) for span in pairwise(edges.round(2).tolist())]
    return parts


def match_dialogue(
    turns: Sequence[Turn],
    parts: Sequence[TurnPart],
    rows: Samples,
    prompts: Mapping[str, Samples],
    sound: Sound,
    other_voice_below: float | None,
) -> VoiceMatch | None:
    """Compare each part with its speaker's voice prompt. Return None if no part holds a voice.

    `rows` is the answer of `Embedder` for the parts. `prompts` holds the embedding of each
    speaker's voice prompt. `other_voice_below` is the speaker model's threshold for another
    person's voice, if it has one.
    """
    voiced = _voiced_parts(turns, parts, rows, sound)
    if not voiced:
        return None
    usual = _usual_similarity(voiced, prompts)
    correct_seconds = 0.0
    wrong_stretches = []
    for part in voiced:
        similarities = {name: cosine(part.embedding, prompt) for name, prompt in prompts.items()}
        own = similarities[part.speaker]
        nearest = max(similarities, key=lambda name: similarities[name])
        is_reliable = part.seconds >= _RELIABLE_SECONDS
        if own < similarities[nearest]:
            reason = f"{part.speaker}'s turn sounds more like {nearest}'s voice prompt"
        elif is_reliable and own < _third_voice_threshold(part, prompts, usual, other_voice_below):
            reason = f"{part.speaker}'s turn is in the voice of none of the speakers"
        else:
            correct_seconds += part.seconds
            continue
        # A short part in the wrong voice lowers the speaker accuracy, but is not flagged.
        if is_reliable:
            wrong_stretches.append(Stretch(own, *part.span, reason))

    by_turn: dict[int, list[_VoicedPart]] = {}
    for part in voiced:
        by_turn.setdefault(part.turn, []).append(part)
    stretches = [_turn_similarity(turn_parts, prompts) for turn_parts in by_turn.values()]
    seconds = [sum(part.seconds for part in turn_parts) for turn_parts in by_turn.values()]
    similarity = np.average([stretch.value for stretch in stretches], weights=seconds)
    return VoiceMatch(
        round(float(similarity), 6),
        windows=tuple(stretches),
        strangers=tuple(wrong_stretches),
        speaker_accuracy=round(correct_seconds / sum(seconds), 6),
    )


def _voiced_parts(
    turns: Sequence[Turn], parts: Sequence[TurnPart], rows: Samples, sound: Sound
) -> list[_VoicedPart]:
    """Return the parts that have an embedding and some speech."""
    by_start = {round(span.start, 2): span.embedding for span in map(VoicedSpan.of_row, rows)}
    speech = speech_of(sound)
    voiced = []
    for turn, span in parts:
        if span[0] not in by_start:
            continue
        if seconds := seconds_of_speech(speech, span):
            voiced.append(_VoicedPart(turn, turns[turn].speaker, span, seconds, by_start[span[0]]))
    return voiced


def _turn_similarity(parts: Sequence[_VoicedPart], prompts: Mapping[str, Samples]) -> Stretch:
    """Return the similarity of one whole turn, from the weighted mean of its parts' embeddings."""
    seconds = [part.seconds for part in parts]
    mean = np.average([part.embedding for part in parts], axis=0, weights=seconds)
    speaker = parts[0].speaker
    similarity = cosine(mean / np.linalg.norm(mean), prompts[speaker])
    return Stretch(similarity, parts[0].span[0], parts[-1].span[1], speaker)


def _usual_similarity(parts: Sequence[_VoicedPart], prompts: Mapping[str, Samples]) -> float:
    """Return the median similarity of the longer parts to their own speakers' prompts."""
    similarities = [
        cosine(part.embedding, prompts[part.speaker])
        for part in parts
        if part.seconds >= _RELIABLE_SECONDS
    ]
    return float(np.median(similarities)) if similarities else 0.0


def _third_voice_threshold(
    part: _VoicedPart, prompts: Mapping[str, Samples], usual: float, threshold: float | None
) -> float:
    """Return the similarity under which a part is taken for a third person's voice.

    A speaker model without a `threshold` gets the point halfway between what the dialogue's turns
    usually score and what two different speakers' prompts score against each other.
    """
    if threshold is None:
        own = prompts[part.speaker]
        others = [cosine(own, prompt) for name, prompt in prompts.items() if name != part.speaker]
        threshold = (usual + min(others, default=0.0)) / 2
    return threshold_for_short_speech(threshold, part.seconds)
