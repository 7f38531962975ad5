"""Finding the misreadings that a transcript hides, by the phonemes in the audio.

Whisper writes "Louis XIV" when a system says "Louis fourteen", and "Elm St." when it says "Elm
saint". It often does so even when it is asked to write words. So the pronunciation checker scores
each reading of such a span against the audio. If a wrong reading is clearly what was said, it
replaces the span in the transcript.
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
# A wrong reading is taken if its log odds against the best right reading are at least this.
_MARGIN = 3.0
# A Roman numeral needs a smaller margin. Its readings may differ in one faint sound, as "eight" and
# "eighth" do, and a right reading usually also has "the" before it.
_MARGIN_FOR_A_ROMAN_NUMERAL = 0.5
_MOST_READINGS = 24  # A span with more right readings than this is not checked.
# A request's text is JSON: the readings of each word, and the pieces that the clip is cut into.
_REQUEST_TEXT = TypeAdapter(tuple[list[list[str]], list[Piece]])


class _TranscriptWord(NamedTuple):
    """A word of a transcript, or a span such as "XIV", with the ways to say it."""

    written: str
    kind: str  # such as "roman"; empty for an ordinary word
    offset: int  # of `written` in the transcript, or -1 if it is spelled differently there
    right: list[str]  # the readings that fit the context
    wrong: list[str]  # the readings that fit only other contexts


class ReadingProbe(Probe):
    """Scores each reading that a job's text lists for each word, against the audio."""

    version = MISREADINGS_VERSION

    def examine(self, loaded: None, job: Job) -> list[dict[str, float]]:
        words, pieces = _REQUEST_TEXT.validate_json(job.text)
        answers = examine_in_pieces(
            checker_for(job.lang).choose_readings, job.samples, words, pieces
        )
        return [scores for _, piece_scores in answers for scores in piece_scores]


def with_misreadings(
    takes: Sequence[Take], transcriptions: Sequence[Transcription], ask: Ask
) -> list[Transcription]:
    """Return the transcriptions, with the words that were said in place of each misread span."""
    all_words = [
        _transcript_words(transcription.said, take.item.lang)
        for take, transcription in zip(takes, transcriptions, strict=True)
    ]
    requests = map(_request, takes, transcriptions, all_words)
    answers = ask(ReadingProbe(label="readings"), requests)
    return [
        _with_wrong_readings(transcription, words, answer) if answer else transcription
        for transcription, words, answer in zip(transcriptions, all_words, answers, strict=True)
    ]


def _transcript_words(transcript: str, lang: str) -> list[_TranscriptWord]:
    """Return a transcript's words with their readings, or nothing if it has no span to check."""
    if lang not in CHECKERS or len(transcript) > MAX_TEXT_CHARACTERS:
        return []
    in_context = segments(transcript, lang, None, heard=False)
    if not any(part.kind for part in in_context):
        return []
    in_any_context = {
        (part.start, part.written): part for part in segments(transcript, lang, None, heard=True)
    }
    words = []
    for part in in_context:
        offset = part.start if transcript.startswith(part.written, part.start) else -1
        right = _readings(part) if part.kind else []
        wrong = []
        if right and offset >= 0 and len(right) <= _MOST_READINGS:
            others = _readings(in_any_context.get((part.start, part.written), part))
            # "st" is a way to write "St.", and not a way to say it.
            unspoken = set(part.written.lower().split()) - set(right[0].split())
            wrong = [one for one in others if one not in right and unspoken.isdisjoint(one.split())]
        if not wrong:  # There is nothing to choose, so one reading is enough.
            right = [" ".join(word for word, _ in first_path(part.reading))]
        if all(right):
            words.append(_TranscriptWord(part.written, part.kind, offset, right, wrong))
    return words


def _readings(part: Segment) -> list[str]:
    """Return the readings of a span. If it has too many, stop at one more than the limit."""
    paths = islice(spoken_paths(part.reading), _MOST_READINGS + 1)
    readings = [" ".join(path) for path in paths if path]
    return readings if len(readings) > _MOST_READINGS else list(dict.fromkeys(readings))


def _request(
    take: Take, transcription: Transcription, words: list[_TranscriptWord]
) -> Request | None:
    """Return the request for one clip, or None if none of its words could have been misread."""
    if not any(word.wrong for word in words):
        return None
    steps = [Step("match", word.written, word.written, -1) for word in words]
    timed_steps = timed(steps, transcription.words, take.sound.duration)
    times = [(step.start, step.end) for step in timed_steps]
    if not (pieces := pieces_of(times, take.sound.duration)):
        return None
    text = json.dumps([[word.right + word.wrong for word in words], pieces])
    return Request(take.clip, lang=take.item.lang, text=text)


def _with_wrong_readings(
    transcription: Transcription, words: list[_TranscriptWord], answer: list[dict[str, float]]
) -> Transcription:
    """Replace each span for which a wrong reading scores clearly higher than every right one."""
    said = transcription.said
    # The last word comes first, so that a replacement does not move the offsets still to be used.
    for word, scores in reversed(list(zip(words, answer, strict=True))):
        right = [scores[reading] for reading in word.right if reading in scores]
        best = max(scores, key=scores.__getitem__, default="")
        margin = _MARGIN_FOR_A_ROMAN_NUMERAL if word.kind == "roman" else _MARGIN
        if right and scores[best] - max(right) >= margin:
            said = said[: word.offset] + best + said[word.offset + len(word.written) :]
    return transcription if said == transcription.said else replace(transcription, spoken=said)
