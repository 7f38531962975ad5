"""Misreadings that a transcript still hides, found by their phonemes.

Whisper writes "Louis XIV" for "Louis fourteen" and "Elm St." for "Elm saint", and often keeps to
that when it is asked for words. So each reading that such a span can have is weighed against the
audio, and a wrong one replaces the span if it is clearly what was said.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from pydantic import TypeAdapter

from voxgauge.alignment import Step
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.pronunciation import CHECKERS, checker_for
from voxgauge.pronunciation.pieces import Piece, examine_in_pieces, pieces_of
from voxgauge.text.lattice import Segment, first_path, spoken_paths
from voxgauge.text.rules import MAX_TEXT_CHARACTERS
from voxgauge.text.segments import segments
from voxgauge.transcription import Transcription
from voxgauge.transcription.times import timed

MISREADINGS_VERSION = 1
# Log odds of a wrong reading against the best right one. The readings of a Roman numeral may differ
# in one faint sound, as "eight" and "eighth" do, and a right one has "the" before it as a rule.
_DECISIVE, _DECISIVE_FOR_A_NUMERAL = 3.0, 0.5
_MOST_READINGS = 24  # of each sort. A span with more right ones is left alone
_QUESTION = TypeAdapter(tuple[list[list[str]], list[Piece]])


class _HeardWord(NamedTuple):
    """A word or a span of a transcript."""

    written: str
    kind: str
    place: int  # in the transcript, or -1 if it is not written there in this way
    right: list[str]
    wrong: list[str]


class ReadingProbe(Probe):
    """Weighs the readings that a job's text lists for each word."""

    version = MISREADINGS_VERSION

    def examine(self, loaded: None, job: Job) -> list[dict[str, float]]:
        words, pieces = _QUESTION.validate_json(job.text)
        answers = examine_in_pieces(
            checker_for(job.lang).choose_readings, job.samples, words, pieces
        )
        return [weighed for _, own in answers for weighed in own]


def with_misreadings(
    takes: Sequence[Take], transcriptions: Sequence[Transcription], ask: Ask
) -> list[Transcription]:
    """Return the transcriptions, with the words that were said in place of each misread span."""
    pairs = list(zip(takes, transcriptions, strict=True))
    all_words = [_heard_words(one.said, take.item.lang) for take, one in pairs]
    requests = (_request(*pair, words) for pair, words in zip(pairs, all_words, strict=True))
    answers = ask(ReadingProbe(label="readings"), requests)
    return [
        _with_wrong_readings(transcription, words, answer) if answer else transcription
        for transcription, words, answer in zip(transcriptions, all_words, answers, strict=True)
    ]


def _heard_words(transcript: str, lang: str) -> list[_HeardWord]:
    if lang not in CHECKERS or len(transcript) > MAX_TEXT_CHARACTERS:
        return []
    in_context = segments(transcript, lang, None, heard=False)
    if not any(part.kind for part in in_context):
        return []
    anywhere = {(p.start, p.written): p for p in segments(transcript, lang, None, heard=True)}
    words = []
    for part in in_context:
        place = part.start if transcript.startswith(part.written, part.start) else -1
        right, wrong = _readings(part) if part.kind else [], []
        if right and place >= 0 and len(right) <= _MOST_READINGS:
            others = _readings(anywhere.get((part.start, part.written), part))
            # "st" is a way to write "St.", and not a way to say it.
            unspoken = set(part.written.lower().split()) - set(right[0].split())
            wrong = [one for one in others if one not in right and unspoken.isdisjoint(one.split())]
        if not wrong:
            right = [" ".join(word for word, _ in first_path(part.reading))]
        if all(right):
            words.append(_HeardWord(part.written, part.kind, place, right, wrong))
    return words


def _readings(part: Segment) -> list[str]:
    """Return the readings of a span. There is one more than the limit, if it has too many."""
    paths = islice(spoken_paths(part.reading), _MOST_READINGS + 1)
    readings = [" ".join(path) for path in paths if path]
    return readings if len(readings) > _MOST_READINGS else list(dict.fromkeys(readings))


def _request(take: Take, transcription: Transcription, words: list[_HeardWord]) -> Request | None:
    if not any(word.wrong for word in words):
        return None
    steps = [Step("match", word.written, word.written, -1) for word in words]
    times = [(s.start, s.end) for s in timed(steps, transcription.words, take.sound.duration)]
    if not (pieces := pieces_of(times, take.sound.duration)):
        return None
    question = json.dumps([[word.right + word.wrong for word in words], pieces])
    return Request(take.clip, lang=take.item.lang, text=question)


def _with_wrong_readings(
    transcription: Transcription, words: list[_HeardWord], answer: list[dict[str, float]]
) -> Transcription:
    said = transcription.said
    for word, weighed in reversed(list(zip(words, answer, strict=True))):
        right = [weighed[reading] for reading in word.right if reading in weighed]
        best = max(weighed, key=weighed.__getitem__, default="")
        margin = _DECISIVE_FOR_A_NUMERAL if word.kind == "roman" else _DECISIVE
        if right and weighed[best] - max(right) >= margin:
            said = said[: word.place] + best + said[word.place + len(word.written) :]
    return transcription if said == transcription.said else replace(transcription, spoken=said)
