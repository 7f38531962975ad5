"""Speech that no word covers. Whisper writes a repetition once, and passes over babble.

Such a stretch is heard on its own, and so is the clip without it. If that loses no words, the
stretch was more than the transcript holds, and its words are added.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex

from voxgauge.audio.pauses import Spans, after_speech, speech_before, speech_spans
from voxgauge.audio.spectrum import spectrum_of
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.records.scores import Word
from voxgauge.transcription.letters import letters
from voxgauge.transcription.loops import SPARSE_PACE, is_loop, sayable_letters
from voxgauge.transcription.types import DecodeRequests, Transcription

_SLOWEST_PACE = 8  # letters a second: a drawl, and a bound where most words have gaps in them
_DRAWN_OUT = 1.5  # a stressed or last word lasts up to this many times the clip's usual
_SHORTEST_GAP = int(0.5 * MODEL_RATE)  # of speech: times err by less, and a breath is shorter
_SNAP = int(0.2 * MODEL_RATE)  # a pause this near a word's edge is that edge
_SPILL = int(0.06 * MODEL_RATE)
_LONGEST_BREATH = 1.0  # s of sound in which a recogniser finds no words
# "WWF" and "www.bbc.co.uk" may be said letter by letter, and a letter's name is a syllable.
_SPELLABLE = regex.compile(r"\p{Lu}\W?\p{Lu}|\p{L}[.@/:_]+\p{L}")
_NAME_LETTERS = 4


class _Extra(NamedTuple):
    start: float
    end: float
    speech: float  # seconds
    hearing: Transcription | None  # None if it holds no words


def speech_in(samples: Samples) -> Spans:
    return speech_spans(spectrum_of(samples))


def fit(words: Sequence[Word], spans: Spans) -> tuple[tuple[Word, ...], list[slice]]:
    """The words, fitted to the speech and its pauses; and the speech that none can cover."""
    if not words or not len(spans):
        return tuple(words), []
    # All lengths are in samples of speech, pauses left out.
    starts = speech_before(spans, np.array([round(word.start * MODEL_RATE) for word in words]))
    stops = np.r_[starts[1:], speech_before(spans, spans[-1:, 1])]
    sizes = np.array([max(letters([word.text]), 1) for word in words])
    usual = min(float(np.median((stops - starts) / sizes)), MODEL_RATE / _SLOWEST_PACE)
    if any(map(str.islower, "".join(word.text for word in words))):  # CTC writes all in capitals
        sizes = sizes * [_NAME_LETTERS if _SPELLABLE.search(word.text) else 1 for word in words]
    # Half of a number may be said after the next word, as "99,99 Euro" is.
    lent = np.r_[0, sizes[:-1] * [any(map(str.isdigit, word.text)) for word in words[:-1]]] / 2
    is_gap = stops - starts - _DRAWN_OUT * usual * (sizes + lent) > _SHORTEST_GAP
    ends = np.where(is_gap, starts + (usual * sizes).astype(int), stops)
    edges = [(0, starts[0])] * int(starts[0] > _SHORTEST_GAP)
    edges += zip(ends[is_gap], stops[is_gap], strict=True)
    missed = [slice(_edge(spans, first + 1), _edge(spans, last)) for first, last in edges]

    own_ends = np.array([word.end for word in words]) * MODEL_RATE
    pauses = spans[np.minimum(np.searchsorted(spans[:, 1], own_ends - _SNAP), len(spans) - 1), 1]
    finishes = np.minimum(after_speech(spans, ends), pauses) / MODEL_RATE
    # A word takes the pause before it, and a little of the word before that.
    onsets = (after_speech(spans, starts + _SPILL) - _SPILL) / MODEL_RATE
    fitted = []
    for (text, start, end), onset, finish in zip(words, onsets, finishes, strict=True):
        end = round(float(finish), 2) if finish > start else end
        fitted.append(Word(text, round(float(onset), 2) if start < onset < end else start, end))
    return tuple(fitted), [gap for gap in missed if gap.stop - gap.start >= _SHORTEST_GAP]


def _edge(spans: Spans, speech: int) -> int:
    """Where that much speech has passed, or else a pause that is near."""
    passed = np.r_[0, np.cumsum(spans[:, 1] - spans[:, 0])]
    if abs(passed[nearest := int(np.abs(passed - speech).argmin())] - speech) > _SNAP:
        return int(after_speech(spans, np.array([speech]))[0])
    before = spans[nearest - 1, 1] if nearest else spans[0, 0]
    after = spans[nearest, 0] if nearest < len(spans) else spans[-1, 1]
    return int(before + after) // 2


def fill(samples: Samples, first: Transcription, missed: Sequence[slice]) -> DecodeRequests:
    """The hearing with the words of the `missed` stretches, if they are not its own."""
    pieces = [samples[gap] for gap in missed]
    if len(covered := np.delete(samples, np.r_[*missed])) < _SNAP:
        return first  # its words were said somewhere, so the times are wrong
    (rest, _), *heard = yield [covered, *pieces]
    speech, extras = speech_in(samples), []
    for gap, piece, (extra, deeper) in zip(missed, pieces, heard, strict=True):
        is_real = not is_loop(extra, piece)
        if is_real and deeper:  # the third time that a sentence is said, and the fourth
            extra = yield from fill(piece, extra, deeper)
        seconds = float(np.ptp(speech_before(speech, np.r_[gap.start, gap.stop]))) / MODEL_RATE
        # Made-up words, such as "Thank you" for a cough, are few for their audio or never end.
        is_real = is_real and sayable_letters(extra) >= SPARSE_PACE * seconds
        extras.append(
            _Extra(
                gap.start / MODEL_RATE, gap.stop / MODEL_RATE, seconds, extra if is_real else None
            )
        )
    gained = sum(
        letters([one.said]) if one else SPARSE_PACE * seconds for *_, seconds, one in extras
    )
    lost = letters([first.said]) - letters([rest.said])
    return first if lost >= gained / 2 else _with(first, extras)


def _with(first: Transcription, extras: Sequence[_Extra]) -> Transcription:
    parts, wordless, words, done = [], [], list(first.words), 0
    for start, end, seconds, extra in extras:
        if extra is None:
            wordless += [(round(start, 2), round(end, 2))] * (seconds > _LONGEST_BREATH)
            continue
        count = sum(word.start < round(start, 2) for word in words)
        before, stop = words[:count], done
        # Whisper's first word looks at the first sound, even if it passes over that sound.
        after = round(end, 2)
        words = [Word(w.text, max(w.start, after), max(w.end, after)) for w in words[count:]]
        for word in before:
            stop = first.said.find(word.text, stop) + len(word.text)
        parts += [
            (0.0, Transcription(first.said[done:stop].strip(), "", tuple(before))),
            (start, extra),
        ]
        done = stop
    whole = Transcription.joined(
        [*parts, (0.0, Transcription(first.said[done:].strip(), "", tuple(words)))]
    )
    wordless += whole.wordless
    return replace(first, spoken=whole.said, words=whole.words, wordless=tuple(sorted(wordless)))
