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
# Words with lower log odds are not stored. A protocol's threshold may be set as low as this.
_LOWEST_STORED_LOG_ODDS = -2.0
_QUESTION = TypeAdapter(tuple[list[SpokenWord], list[Piece]])
_ANSWER = TypeAdapter(list[WordCheck | None])


class PronunciationProbe(Probe):
    """Checks the pronunciation of each word of a clip.

    The job's `text` is JSON that lists the words, and the pieces of the clip that hold them.
    """

    def examine(self, loaded: None, job: Job) -> list[WordCheck | None]:
        words, pieces = _QUESTION.validate_json(job.text)
        checks: list[WordCheck | None] = []
        checker = checker_for(job.lang)
        for start, piece_checks in examine_in_pieces(checker.check, job.samples, words, pieces):
            checks += [None if check is None else _shifted(check, start) for check in piece_checks]
        return checks

    def encode(self, answer: Any) -> bytes:
        return _ANSWER.dump_json(answer)

    def decode(self, encoded: bytes) -> list[WordCheck | None]:
        return _ANSWER.validate_json(encoded)


def _shifted(check: WordCheck, seconds: float) -> WordCheck:
    """Return the check with its times moved later by these seconds, and its numbers rounded."""
    start, end = round(check.start + seconds, 2), round(check.end + seconds, 2)
    log_odds = None if check.log_odds is None else round(check.log_odds, 2)
    return replace(check, start=start, end=end, log_odds=log_odds)


@dataclass(frozen=True, slots=True)
class SuspectWord:
    """A word whose audio fits a wrong pronunciation nearly as well as a right one, or better."""

    written: str
    check: WordCheck
    lexicon: tuple[str, ...] = ()  # the lexicon's entry for the word when the clip was measured


@dataclass(frozen=True, slots=True)
class PronunciationEvidence:
    """What the checker found in one clip."""

    n_checked: int = 0  # the number of words that it checked
    suspects: tuple[SuspectWord, ...] = ()
    is_too_long: bool = False  # The clip is long, and the recogniser gave no times to cut it by.


class PronunciationMetric(FlaggingMetric):
    """The share of a clip's words that were pronounced correctly, and a flag for each other."""

    needs = ("audio", "text")
    requires = ("wer",)
    uses = ("wer",)
    rank = 55
    scores_failures = True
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
                n_checked = len(checks) - checks.count(None)
                evidence.append(PronunciationEvidence(n_checked, suspects))
        return evidence

    def _words(self, take: Take) -> list[TextWord]:
        """Return the words to check, from the alignment with the transcript of lowest WER."""
        item, transcribed = take.item, take.evidence.get("wer")
        if item.lang not in CHECKERS or take.sound.status != "ok":
            return []
        if not (isinstance(transcribed, WerEvidence) and transcribed.transcripts):
            return []
        lang, lexicon = item.language_tag, self.lexicon
        transcriptions = [transcribed[label] for label in transcribed.transcripts]
        normalised = item.text_normalized
        matches = (
            match(item.text, transcription.said, lang, text_normalized=normalised, lexicon=lexicon)
            for transcription in transcriptions
        )
        nearest = min(matches, key=lambda matched: matched.wer)
        times = next((each.words for each in transcriptions if each.words), ())
        alignment = timed(nearest.alignment, times, take.sound.duration)
        return words_of(item.text, lang, lexicon, alignment)

    def _suspects(
        self, text: str, words: Sequence[TextWord], checks: Sequence[WordCheck | None]
    ) -> Iterator[SuspectWord]:
        """Yield the words that some threshold could flag as mispronounced."""
        for word, check in zip(words, checks, strict=True):
            if check and check.log_odds is not None and check.log_odds >= _LOWEST_STORED_LOG_ODDS:
                yield SuspectWord(word.written, check, self._lexicon_entry(text, word.written))

    def _lexicon_entry(self, text: str, word: str) -> tuple[str, ...]:
        """Return the readings of the lexicon's entries that hold this word of the text."""
        entries = self.lexicon.find(text) if self.lexicon else ()
        all_readings: list[str] = []
        for start, end, readings in entries:
            if word in text[start:end].lower():
                all_readings += readings
        return tuple(dict.fromkeys(all_readings))

    def score(self, item: ItemInfo, evidence: PronunciationEvidence, context: Context) -> Scores:
        if item.lang in CHECKERS and context.measurement.status != "ok":
            return Scores(values={COLUMN: None}, unchecked=(FLAG,))
        if not evidence.n_checked:
            remark = (
                "pronunciation was not checked: a clip this long needs a recogniser's word times"
            )
            return Scores(unchecked=(FLAG,), remarks=(remark,) if evidence.is_too_long else ())
        # If `rescore` was given another lexicon entry for a word, its stored check is out of date.
        wrong = [
            suspect
            for suspect in evidence.suspects
            if (suspect.check.log_odds or 0) >= self.thresholds.log_odds_of_a_mispronunciation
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
    """Return the probe's request, or None if the clip has no words or cannot be cut up."""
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
