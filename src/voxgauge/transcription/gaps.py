"""Finding and transcribing speech that no word of a transcript covers.

Whisper often writes a repeated sentence once, and omits babble. This leaves a gap: speech that lies
outside the time of every word. Each gap is decoded alone, and so is the clip without its gaps. If
the clip keeps its words that way, the gaps were extra speech, and their words are added.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from voxgauge.audio.pauses import Spans, position_in_clip, speech_before, speech_spans
from voxgauge.audio.spectrum import spectrum_of
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.records.scores import Word
from voxgauge.transcription.letters import letters
from voxgauge.transcription.loops import SPARSE_PACE, is_loop, sayable_letters
from voxgauge.transcription.types import DecodeRequests, Transcription

# This is very slow speech, in letters a second. It bounds the estimate if most words have gaps.
_SLOWEST_PACE = 8
_LENGTHENING = 1.5  # A stressed or final word lasts up to this many times its usual length.
# Less speech than this is no gap, because it may be a breath or an error in the word times.
_SHORTEST_GAP = int(0.5 * MODEL_RATE)
_NEAR_PAUSE = int(0.2 * MODEL_RATE)  # A word's edge moves to a pause that is this near.
_EARLY_START = int(0.06 * MODEL_RATE)  # A word's start may lie this far inside the previous word.
_LONGEST_BREATH_SECONDS = 1.0  # Longer sound without words is reported as wordless speech.
# "WWF" and "www.bbc.co.uk" may be said letter by letter, which takes much longer.
_SPELLABLE = regex.compile(r"\p{Lu}\W?\p{Lu}|\p{L}[.@/:_]+\p{L}")
_LETTERS_IN_A_LETTER_NAME = 4


class _ExtraSpeech(NamedTuple):
    """A gap after it has been decoded alone. Its times are in seconds."""

    start: float
    end: float
    speech_seconds: float
    transcription: Transcription | None  # It is None if the gap holds no real words.


def speech_in(samples: Samples) -> Spans:
    """Return the start and the end of each stretch of speech, in samples."""
    return speech_spans(spectrum_of(samples))


def fit(words: Sequence[Word], spans: Spans) -> tuple[tuple[Word, ...], list[slice]]:
    """Return the words with their times fitted to the `spans` of speech, and the gaps.

    A gap is a slice of the clip's samples. It is found before the first word, or where a word's
    time holds much more speech than a word of that length needs.
    """
    if not words or not len(spans):
        return tuple(words), []
    # These places and lengths count only samples of speech. Pauses are left out.
    starts = speech_before(spans, np.array([round(word.start * MODEL_RATE) for word in words]))
    next_starts = np.r_[starts[1:], speech_before(spans, spans[-1:, 1])]
    lengths = next_starts - starts
    sizes = np.array([max(letters([word.text]), 1) for word in words])
    per_letter = min(float(np.median(lengths / sizes)), MODEL_RATE / _SLOWEST_PACE)
    # A CTC model writes everything in capitals, so its capitals do not show an acronym.
    if any(map(str.islower, "".join(word.text for word in words))):
        may_be_spelt = [bool(_SPELLABLE.search(word.text)) for word in words]
        sizes = np.where(may_be_spelt, sizes * _LETTERS_IN_A_LETTER_NAME, sizes)
    # Half of a number may be said after the next word, as in "99,99 Euro".
    has_digits = [any(map(str.isdigit, word.text)) for word in words]
    carried_over = np.r_[0, np.where(has_digits, sizes, 0)[:-1]] / 2
    has_gap = lengths - _LENGTHENING * per_letter * (sizes + carried_over) > _SHORTEST_GAP
    ends = np.where(has_gap, starts + (per_letter * sizes).astype(int), next_starts)

    edges = list(zip(ends[has_gap], next_starts[has_gap], strict=True))
    if starts[0] > _SHORTEST_GAP:
        edges.insert(0, (0, starts[0]))
    gaps = [slice(_cut_point(spans, first + 1), _cut_point(spans, last)) for first, last in edges]
    long_gaps = [gap for gap in gaps if gap.stop - gap.start >= _SHORTEST_GAP]
    return _without_pauses(words, spans, starts, ends), long_gaps


def _without_pauses(
    words: Sequence[Word], spans: Spans, starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> tuple[Word, ...]:
    """Return the words with times that leave out the pauses around them.

    `starts` and `ends` say how many samples of speech come before each word's two edges.
    """
    given_ends = np.array([word.end for word in words]) * MODEL_RATE
    span_numbers = np.searchsorted(spans[:, 1], given_ends - _NEAR_PAUSE)
    next_pauses = spans[np.minimum(span_numbers, len(spans) - 1), 1]
    new_ends = np.minimum(position_in_clip(spans, ends), next_pauses) / MODEL_RATE
    # A recogniser's word includes the pause before it, and a little of the word before that.
    new_starts = (position_in_clip(spans, starts + _EARLY_START) - _EARLY_START) / MODEL_RATE
    fitted = []
    for (text, start, end), new_start, new_end in zip(words, new_starts, new_ends, strict=True):
        if new_end > start:
            end = round(float(new_end), 2)
        if start < new_start < end:
            start = round(float(new_start), 2)
        fitted.append(Word(text, start, end))
    return tuple(fitted)


def _cut_point(spans: Spans, n_speech: int) -> int:
    """Return the sample at which `n_speech` samples of speech have passed.

    If a pause is near that place, return the middle of the pause instead.
    """
    speech_at_pauses = np.r_[0, np.cumsum(spans[:, 1] - spans[:, 0])]
    nearest = int(np.abs(speech_at_pauses - n_speech).argmin())
    if abs(speech_at_pauses[nearest] - n_speech) > _NEAR_PAUSE:
        return int(position_in_clip(spans, np.array([n_speech]))[0])
    pause_start = spans[nearest - 1, 1] if nearest else spans[0, 0]
    pause_end = spans[nearest, 0] if nearest < len(spans) else spans[-1, 1]
    return int(pause_start + pause_end) // 2


def fill(samples: Samples, first: Transcription, gaps: Sequence[slice]) -> DecodeRequests:
    """Return the transcription `first`, with the words of the gaps added if they are extra speech.

    If the clip loses many words when the gaps are cut out, `first` is returned unchanged. The gaps
    then held its own words, and only their times were wrong.
    """
    pieces = [samples[gap] for gap in gaps]
    covered = np.delete(samples, np.r_[*gaps])
    if len(covered) < _NEAR_PAUSE:
        return first  # Its words were said somewhere, so their times must be wrong.
    without_gaps, *decoded_gaps = yield [covered, *pieces]
    speech = speech_in(samples)
    extras = []
    letters_gained: float = 0
    for gap, piece, (extra, inner_gaps) in zip(gaps, pieces, decoded_gaps, strict=True):
        looped = is_loop(extra, piece)
        if inner_gaps and not looped:  # The sentence may have been said a third time, or more.
            extra = yield from fill(piece, extra, inner_gaps)
        seconds = float(np.ptp(speech_before(speech, np.r_[gap.start, gap.stop]))) / MODEL_RATE
        # Invented words, such as "Thank you" for a cough, either loop or are few for their audio.
        is_real = not looped and sayable_letters(extra) >= SPARSE_PACE * seconds
        start, end = gap.start / MODEL_RATE, gap.stop / MODEL_RATE
        extras.append(_ExtraSpeech(start, end, seconds, extra if is_real else None))
        letters_gained += letters([extra.said]) if is_real else SPARSE_PACE * seconds
    letters_lost = letters([first.said]) - letters([without_gaps.transcription.said])
    if letters_lost >= letters_gained / 2:
        return first
    return _with_extras(first, extras)


def _with_extras(first: Transcription, extras: Sequence[_ExtraSpeech]) -> Transcription:
    """Return `first` with the words of each extra inserted into its spoken form, in time order.

    An extra that has no words is listed in `wordless`, unless it is short enough to be a breath.
    """
    parts: list[tuple[float, Transcription]] = []
    wordless: list[tuple[float, float]] = []
    remaining = list(first.words)
    offset = 0  # The characters of `first.said` before this one are in `parts` already.
    for extra in extras:
        start, end = round(extra.start, 2), round(extra.end, 2)
        if extra.transcription is None:
            if extra.speech_seconds > _LONGEST_BREATH_SECONDS:
                wordless.append((start, end))
            continue
        n_before = sum(word.start < start for word in remaining)
        before = remaining[:n_before]
        # Whisper times its first word at the first sound, even if it omits that sound.
        remaining = [
            Word(word.text, max(word.start, end), max(word.end, end))
            for word in remaining[n_before:]
        ]
        stop = offset
        for word in before:
            stop = first.said.find(word.text, stop) + len(word.text)
        parts.append((0.0, Transcription(first.said[offset:stop].strip(), words=tuple(before))))
        parts.append((extra.start, extra.transcription))
        offset = stop
    parts.append((0.0, Transcription(first.said[offset:].strip(), words=tuple(remaining))))
    whole = Transcription.joined(parts)
    wordless += whole.wordless
    return replace(first, spoken=whole.said, words=whole.words, wordless=tuple(sorted(wordless)))
