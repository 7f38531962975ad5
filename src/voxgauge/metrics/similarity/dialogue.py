"""A dialogue's voices. Its turns are known, so the words' times cut it, with no diariser."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from voxgauge.audio.types import Samples, Sound, Span
from voxgauge.metrics.similarity.stretches import WINDOW_SECONDS, seconds_of_speech, speech_of
from voxgauge.metrics.similarity.voices import VoiceMatch, cosine, limit_for_short_speech
from voxgauge.records.scores import Stretch, Turn, Word
from voxgauge.text import match
from voxgauge.transcription.times import counterparts

DIALOGUE_VERSION = 2  # raise it when the same dialogue can be judged differently
_SURE_SECONDS = 1.5  # of speech: on less, an encoder may take one voice for another


class Piece(NamedTuple):
    """A turn, or part of a long one: a voice may change within it."""

    turn: int
    span: Span


class _SpokenPiece(NamedTuple):
    turn: int
    speaker: str  # who should be speaking
    span: Span
    seconds: float  # of speech
    voice: Samples  # its embedding


def cut(turns: Sequence[Turn], words: Sequence[Word], lang: str) -> list[Piece]:
    """A turn that was not spoken has no piece."""
    if not words:
        return []
    readings = [match(turn.text, "", lang).reference for turn in turns]
    # Each word goes to the turn that holds its letters.
    owners = [first for first, _ in counterparts([word.text for word in words], readings)]
    pieces = []
    for turn in sorted(set(owners)):
        own = [word for word, owner in zip(words, owners, strict=True) if owner == turn]
        start, end = own[0].start, own[-1].end
        edges = np.linspace(start, end, math.ceil((end - start) / (2 * WINDOW_SECONDS)) + 1)
        pieces += [Piece(turn, span) for span in pairwise(edges.round(2).tolist())]
    return pieces


def judge(
    turns: Sequence[Turn],
    pieces: Sequence[Piece],
    rows: Samples,
    prompts: Mapping[str, Samples],
    sound: Sound,
    other_voice_below: float | None,
) -> VoiceMatch | None:
    """Compare each piece with its speaker's prompt. None if no piece holds a voice.

    `rows` are (start, end, *embedding) for the pieces that hold a voice. `other_voice_below` is
    the speaker model's limit for another person's voice, if it has one.
    """
    voices, speech = {round(float(row[0]), 2): row[2:] for row in rows}, speech_of(sound)
    spoken = [
        _SpokenPiece(turn, turns[turn].speaker, span, seconds, voices[span[0]])
        for turn, span in pieces
        if span[0] in voices and (seconds := seconds_of_speech(speech, span))
    ]
    by_turn: dict[int, list[tuple[Span, float, Samples]]] = {}
    right, strangers = 0.0, []
    for piece in spoken:
        by_turn.setdefault(piece.turn, []).append((piece.span, piece.seconds, piece.voice))
    usual = _usual_similarity(spoken, prompts)
    for piece in spoken:
        likeness = {name: cosine(piece.voice, prompt) for name, prompt in prompts.items()}
        own, nearest = piece.speaker, max(likeness, key=likeness.__getitem__)
        is_sure = piece.seconds >= _SURE_SECONDS
        if likeness[own] < likeness[nearest]:
            reason = f"{own}'s turn is nearer {nearest}'s voice"
        elif is_sure and likeness[own] < _limit(piece, prompts, usual, other_voice_below):
            reason = f"{own}'s turn is in the voice of none of the speakers"
        else:
            right += piece.seconds
            continue
        if is_sure:
            strangers.append(Stretch(likeness[own], *piece.span, reason))
    stretches, lengths = [], []
    for turn, parts in by_turn.items():
        spans, weights, embeddings = zip(*parts, strict=True)
        whole, speaker = np.average(embeddings, axis=0, weights=weights), turns[turn].speaker
        value = cosine(whole / np.linalg.norm(whole), prompts[speaker])
        stretches.append(Stretch(value, spans[0][0], spans[-1][1], speaker))
        lengths.append(sum(weights))
    if not stretches:
        return None
    return VoiceMatch(
        round(float(np.average([one.value for one in stretches], weights=lengths)), 6),
        windows=tuple(stretches),
        strangers=tuple(strangers),
        speaker_accuracy=round(right / sum(lengths), 6),
    )


def _usual_similarity(pieces: Sequence[_SpokenPiece], prompts: Mapping[str, Samples]) -> float:
    """Return the median similarity of the longer pieces to their own speakers' prompts."""
    sure = [piece for piece in pieces if piece.seconds >= _SURE_SECONDS]
    return float(np.median([cosine(piece.voice, prompts[piece.speaker]) for piece in sure] or [0]))


def _limit(
    piece: _SpokenPiece, prompts: Mapping[str, Samples], usual: float, calibrated: float | None
) -> float:
    """Return the similarity under which a piece is taken for a third person's voice.

    A speaker model without a calibrated limit gets the point halfway between what the dialogue's
    turns usually score and what two different speakers' prompts score against each other.
    """
    if calibrated is None:
        own = prompts[piece.speaker]
        others = [cosine(own, prompt) for name, prompt in prompts.items() if name != piece.speaker]
        calibrated = (usual + min(others, default=0.0)) / 2
    return limit_for_short_speech(calibrated, piece.seconds)
