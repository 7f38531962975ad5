"""Decoding a clip again after the recogniser looped, so that the loop does not count as errors.

A decoder is less likely to lose its place in shorter audio, so the clip is cut at its pauses.
"""

from dataclasses import replace
from itertools import accumulate

from voxgauge.audio.pauses import total_length
from voxgauge.audio.split import split_at_pauses
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.records.scores import Word
from voxgauge.transcription.gaps import fill, speech_in
from voxgauge.transcription.letters import letters, plain
from voxgauge.transcription.loops import (
    SPARSE_PACE,
    USUAL_PACE,
    is_loop,
    is_too_long,
    longest_run,
    size_of,
)
from voxgauge.transcription.types import DecodeRequests, Transcription

# A piece has at most this share of the audio that is cut. This leaves room to find a pause.
_PIECE_SHARE = 0.75
_SHORTEST_CUT_SECONDS = 1.5  # Shorter audio is not cut, because its pieces would not hold a word.
_WORD_SECONDS = 0.5  # Less sound than this may be a breath.


def redecode_loop(samples: Samples, first: Transcription) -> DecodeRequests:
    """Decode the audio again in pieces, and return that transcription, marked as `looped`.

    Return `first` instead if its repetition was really said. That is so if it fits the audio, and
    the second decoding has at least two thirds of the repetition too.
    """
    run, unit = map(plain, longest_run(first.transcript))
    second = yield from _decode_in_pieces(samples, first.transcript)
    n_confirmed = len(unit) * plain(second.transcript).count(unit)
    is_confirmed = bool(run) and 3 * n_confirmed >= 2 * len(run)
    if is_confirmed and not is_too_long(first.transcript, samples):
        return first
    return replace(second, looped=True, foreign=first.foreign)


def _decode_in_pieces(samples: Samples, loop: str) -> DecodeRequests:
    """Return a transcription of the audio that is joined from those of its pieces.

    A piece is cut again if its transcript is a loop or has too few words. A piece that is too short
    to cut keeps as much of its own loop as fits its speech. If it has speech and no words, it gets
    that much from the end of `loop`, the original transcript. Without this, babble that the
    recogniser omits would leave no error, and bad speech could get a perfect score.
    """
    cuts = split_at_pauses(samples, _PIECE_SHARE * _seconds(samples))
    pieces = [samples[cut] for cut in cuts]
    answers = yield pieces
    results = [answer.transcription for answer in answers]
    for index, piece in enumerate(pieces):
        transcription, gaps = answers[index]
        looped = is_loop(transcription, piece)
        n_letters = letters([transcription.transcript])
        speech_seconds = total_length(speech_in(piece)) / MODEL_RATE
        if _seconds(piece) >= _SHORTEST_CUT_SECONDS:
            if looped or n_letters < SPARSE_PACE * speech_seconds:
                results[index] = yield from _decode_in_pieces(piece, loop)
            elif gaps:
                results[index] = yield from fill(piece, transcription, gaps)
        elif looped or (speech_seconds >= _WORD_SECONDS and not n_letters):
            if looped:
                text = _start_that_fits(transcription.transcript, speech_seconds)
            else:
                text = _end_that_fits(loop, speech_seconds)
            has_times = any(result.words for result in results)
            words = (Word(text, 0.0, _seconds(piece)),) if has_times else ()
            results[index] = Transcription(text, words=words)
    starts = [cut.start / MODEL_RATE for cut in cuts]
    return Transcription.joined(zip(starts, results, strict=True))


def _start_that_fits(text: str, seconds: float) -> str:
    """Return as much of the start of the text as can be said in this time, at the usual pace."""
    n_characters = sum(size <= USUAL_PACE * seconds for size in accumulate(map(size_of, text)))
    return text[:n_characters].strip()


def _end_that_fits(text: str, seconds: float) -> str:
    """Return as much of the end of the text as can be said in this time, at the usual pace."""
    return _start_that_fits(text[::-1], seconds)[::-1]


def _seconds(samples: Samples) -> float:
    return len(samples) / MODEL_RATE
