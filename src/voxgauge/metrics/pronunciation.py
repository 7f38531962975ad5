"""Pronunciation: words that a recogniser writes correctly although they were said wrongly."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pydantic import TypeAdapter

from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Plan
from voxgauge.metrics.flagging import FlaggingMetric
from voxgauge.metrics.wer import WerEvidence
from voxgauge.pronunciation import CHECKERS, SpokenWord, WordCheck, checker_for
from voxgauge.pronunciation.pieces import Piece, examine_in_pieces, pieces_of
from voxgauge.pronunciation.words import TextWord, words_of
from voxgauge.records.scores import Defect, ItemInfo, Mispronunciation, Scores
from voxgauge.records.setup import Column
from voxgauge.text import match
from voxgauge.text.codes import language_name
from voxgauge.transcription.times import timed
from voxgauge.wording import in_words

COLUMN, FLAG = "pronunciation", "mispronounced"
_LEAST_STORED = -2.0  # log odds: a protocol's limit may be set as low as this
_QUESTION = TypeAdapter(tuple[list[SpokenWord], list[Piece]])
_ANSWER = TypeAdapter(list[WordCheck | None])


class PronunciationProbe(Probe):
    """Checks the words that a job's text lists, with the pieces of the clip that hold them."""

    def examine(self, loaded: None, job: Job) -> list[WordCheck | None]:
        words, pieces = _QUESTION.validate_json(job.text)
        checks: list[WordCheck | None] = []
        for start, own in examine_in_pieces(
            checker_for(job.lang).check, job.samples, words, pieces
        ):
            checks += [check and _shifted(check, start) for check in own]
        return checks

    def encode(self, answer: Any) -> bytes:
        return _ANSWER.dump_json(answer)

    def decode(self, encoded: bytes) -> list[WordCheck | None]:
        return _ANSWER.validate_json(encoded)


def _shifted(check: WordCheck, seconds: float) -> WordCheck:
    start, end = round(check.start + seconds, 2), round(check.end + seconds, 2)
    return replace(
        check, start=start, end=end, log_odds=check.log_odds and round(check.log_odds, 2)
    )


@dataclass(frozen=True, slots=True)
class SuspectWord:
    """A word for which a wrong pronunciation comes near to the right ones, or beats them."""

    written: str
    check: WordCheck
    lexicon: tuple[str, ...] = ()  # the lexicon's entry for the word when the clip was measured


@dataclass(frozen=True, slots=True)
class PronunciationEvidence:
    n_checked: int = 0  # words
    suspects: tuple[SuspectWord, ...] = ()
    is_too_long: bool = False  # to be checked without the times of its words


class PronunciationMetric(FlaggingMetric):
    needs, requires, uses = ("audio", "text"), ("wer",), ("wer",)
    rank, scores_failures = 55, True
    Evidence = PronunciationEvidence
    flags: ClassVar = {FLAG: "A word is pronounced wrongly"}
    probes = (PronunciationProbe(label="pronunciation"),)

    def columns(self) -> list[Column]:
        about = (
            "The share of the checked words that were not mispronounced. "
            f"Only {_checked_languages()} is checked."
        )
        column = Column(COLUMN, "Pronunciation", "%", "higher", (0, 1), about=about)
        return [replace(column, role="fault", smallest_difference=0.002, weight=1.0)]

    def prepare(self, plan: Plan) -> None:
        if others := sorted({item.lang for item in plan.items} - set(CHECKERS)):
            plan.notes.append(
                f"Pronunciation is checked only in {_checked_languages()}, "
                f"and not in {in_words([language_name(lang) for lang in others])}."
            )

    def measuring_signature(self) -> dict[str, str]:
        return {"lexicon": self.lexicon.digest} if self.lexicon else {}

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[PronunciationEvidence]:
        all_words = [self._words(take) for take in takes]
        requests = [_request(take, words) for take, words in zip(takes, all_words, strict=True)]
        answers = ask(self.probes[0], requests)
        evidence = []
        for take, words, checks in zip(takes, all_words, answers, strict=True):
            if checks is None:
                evidence.append(PronunciationEvidence(is_too_long=bool(words)))
            else:
                suspects = tuple(self._suspects(take.item.text, words, checks))
                evidence.append(PronunciationEvidence(len(checks) - checks.count(None), suspects))
        return evidence

    def _words(self, take: Take) -> list[TextWord]:
        """Return the words of a clip, by the transcript that is nearest to its text."""
        item, transcribed = take.item, take.evidence.get("wer")
        if item.lang not in CHECKERS or take.sound.status != "ok":
            return []
        if not (isinstance(transcribed, WerEvidence) and transcribed.transcripts):
            return []
        lang, lexicon = item.language_tag, self.lexicon
        transcriptions = [transcribed[label] for label in transcribed.transcripts]
        matches = (
            match(item.text, one.said, lang, text_normalized=item.text_normalized, lexicon=lexicon)
            for one in transcriptions
        )
        nearest = min(matches, key=lambda one: one.wer)
        times = next((one.words for one in transcriptions if one.words), ())
        alignment = timed(nearest.alignment, times, take.sound.duration)
        return words_of(item.text, lang, lexicon, alignment)

    def _suspects(
        self, text: str, words: Sequence[TextWord], checks: Sequence[WordCheck | None]
    ) -> Iterator[SuspectWord]:
        for word, check in zip(words, checks, strict=True):
            if check and check.log_odds is not None and check.log_odds >= _LEAST_STORED:
                yield SuspectWord(word.written, check, self._lexicon_entry(text, word.written))

    def _lexicon_entry(self, text: str, word: str) -> tuple[str, ...]:
        """Return the readings of the lexicon's entries that hold this word of the text."""
        entries = self.lexicon.find(text) if self.lexicon else ()
        own = (readings for start, end, readings in entries if word in text[start:end].lower())
        return tuple(dict.fromkeys(reading for readings in own for reading in readings))

    def score(self, item: ItemInfo, evidence: PronunciationEvidence, context: Context) -> Scores:
        if item.lang in CHECKERS and context.measurement.status != "ok":
            return Scores(values={COLUMN: None}, unchecked=(FLAG,))
        if not evidence.n_checked:
            remark = (
                "pronunciation was not checked: a clip this long needs a recogniser's word times"
            )
            return Scores(unchecked=(FLAG,), remarks=(remark,) if evidence.is_too_long else ())
        # If `rescore` was given another entry for a word, the stored check no longer holds.
        wrong = [
            suspect
            for suspect in evidence.suspects
            if (suspect.check.log_odds or 0) >= self.limits.log_odds_of_a_mispronunciation
            and suspect.lexicon == self._lexicon_entry(item.text, suspect.written)
        ]
        return Scores(
            values={COLUMN: 1 - len(wrong) / evidence.n_checked},
            defects=tuple(map(_defect, wrong)),
            mispronunciations=tuple(
                Mispronunciation(one.written, one.check.expected, one.check.said) for one in wrong
            ),
        )


def _request(take: Take, words: Sequence[TextWord]) -> Request | None:
    pieces = pieces_of([(word.start, word.end) for word in words], take.sound.duration)
    if not pieces:
        return None
    question = json.dumps([[word.spoken for word in words], pieces])
    return Request(take.clip, lang=take.item.lang, text=question)


def _defect(suspect: SuspectWord) -> Defect:
    check = suspect.check
    reason = f'"{suspect.written}" sounds like /{check.said}/, and should be /{check.expected}/'
    return Defect(FLAG, check.start, check.end, reason)


def _checked_languages() -> str:
    return in_words([language_name(lang) for lang in CHECKERS])


METRIC = PronunciationMetric
