"""Compares a clip's pauses with its text, to find those that are too long or missing."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from voxgauge.alignment import Step
from voxgauge.audio.types import Span
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import Defect
from voxgauge.text import markup_of, pronunciations_of
from voxgauge.text.normalise import CHARACTER, LETTER
from voxgauge.transcription.times import counterparts

_WORD = regex.compile(rf"{CHARACTER}|[{LETTER}\d]+(?:[-'’.,:/][{LETTER}\d]+)*", regex.V1)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…\n]")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}\p{Pd}\p{Ps}\p{Pe}]")
_TIME_ERROR = 0.15  # The times of most words are right to within this many seconds.
_LONGEST_PHRASE = 20  # A text with more words and no punctuation has probably lost its punctuation.
_SHORTEST_BREAK = 0.3  # seconds. A shorter pause cannot be told from the rhythm of speech.


class _Gap(NamedTuple):
    """A place between two words of the text, or before the first or after the last.

    The greatest of several gaps is the one that allows the longest silence.
    """

    too_long: float  # A silence of this many seconds is dead air here.
    description: str
    asked_for: float = 0.0  # the seconds of the `<break>` tags that the text has here


class PauseChecker:
    """Finds the gap of the text that each silence of a clip lies in, and checks its length.

    Gap number N comes before word number N of the text. The first and the last of the `silences`
    are those before and after the speech.
    """

    def __init__(
        self,
        silences: Sequence[Span],
        steps: Sequence[Step],
        text: str,
        lang: str,
        thresholds: DefectThresholds,
    ) -> None:
        self._silences, self._thresholds = silences, thresholds
        self._text, self._lang = text, lang
        # These are the words of the text that were said, correctly or not.
        self._said = [step for step in steps if step.heard and step.expected]
        self._starts = [step.start for step in self._said if step.start is not None]

    def dead_air(self) -> Iterator[tuple[Defect, float]]:
        """Yield each silence that is too long for its place, and by how many seconds."""
        shortest = min(self._thresholds.silence_at_an_end, self._thresholds.pause_in_a_phrase)
        for number, (start, end) in enumerate(self._silences):
            if end - start < shortest:
                continue
            gap = max(self._gaps[index] for index in self._possible_gaps(number))
            is_inner = 0 < number < len(self._silences) - 1
            if is_inner and not self._text.strip():  # Without a text, it may end a sentence.
                gap = self._gap_with(".")
            elif is_inner:
                gap = max(gap, self._gap_with(""))
            where = "within the speech" if is_inner and not self._starts else gap.description
            if end - start >= gap.too_long:
                defect = Defect("dead_air", start, end, f"{end - start:.1f} s of silence {where}")
                yield defect, end - start - gap.too_long

    def missing_pauses(self) -> Iterator[Defect]:
        """Yield each break of the text at which the speech does not pause for long enough."""
        if not any(tag.kind == "break" for tag in markup_of(self._text, self._lang)):
            return
        breaks = [index for index, gap in enumerate(self._gaps) if gap.asked_for >= _SHORTEST_BREAK]
        unused = dict(enumerate(self._silences))
        start: float | None
        end: float | None
        # The longest break takes the longest silence that may lie in its gap, and so on.
        for index in sorted(breaks, key=lambda index: -self._gaps[index].asked_for):
            candidates = [number for number in unused if index in self._possible_gaps(number)]
            if candidates:
                longest = max(candidates, key=lambda number: unused[number][1] - unused[number][0])
                start, end = unused.pop(longest)
                seconds = end - start
            else:
                start, end = self._time_of(index)
                seconds = 0.0
            asked_for = self._gaps[index].asked_for
            if seconds < self._thresholds.share_of_a_break * asked_for and self._was_reached(index):
                reason = (
                    f"The text asks for a pause of {asked_for:g} s, and it lasts {seconds:.1f} s"
                )
                yield Defect("missing_pause", start, end, reason)

    def _possible_gaps(self, number: int) -> range:
        """Return the numbers of the gaps in which the silence with this number may lie."""
        last_gap = len(self._gaps) - 1
        if number == 0:
            return range(1)
        if number == len(self._silences) - 1:
            return range(last_gap, last_gap + 1)
        if not self._starts:  # Without the times of the words, it may lie in any inner gap.
            return range(1, last_gap) if last_gap > 1 else range(1)
        start, end = self._silences[number]
        # A word that seems to start at the pause's edge may lie on either side of it.
        before = bisect_left(self._starts, start - _TIME_ERROR)
        after = bisect_left(self._starts, (start + end) / 2)
        first = self._written_words[before - 1][1] + 1 if before else 0
        last = self._written_words[after][0] if after < len(self._written_words) else last_gap
        return range(min(first, last), max(first, last) + 1)

    def _was_reached(self, gap: int) -> bool:
        """Return whether the speech gets as far as this gap.

        If it does not, the clip is truncated, and the pause is not reported as missing too.
        """
        if not self._starts:
            return True
        _, last_word_said = self._written_words[-1]
        last_word = len(self._gaps) - 2
        return last_word_said >= min(gap, last_word)

    def _time_of(self, gap: int) -> tuple[float | None, float | None]:
        """Return the start of the word before a gap and the end of the word after it, if known."""
        if not self._starts:
            return None, None
        after = bisect_left([first for first, _ in self._written_words], gap)
        return self._said[max(after - 1, 0)].start, self._said[min(after, len(self._said) - 1)].end

    @cached_property
    def _text_without_markup(self) -> str:
        """The text with spaces in place of its markup."""
        letters = list(self._text)
        for tag in markup_of(self._text, self._lang):
            letters[tag.start : tag.end] = " " * (tag.end - tag.start)
        for given in pronunciations_of(self._text, self._lang):
            if not given.word:  # Phonemes that are given without a word count as one word.
                letters[given.start] = "x"
        return "".join(letters)

    @cached_property
    def _written_words(self) -> list[tuple[int, int]]:
        """For each word that was said, the numbers of the first and last written word it is from.

        The two can differ, because a reading does not split words as the text does.
        """
        written = _WORD.findall(self._text_without_markup) or [""]
        return counterparts([step.expected for step in self._said], written)

    @cached_property
    def _gaps(self) -> list[_Gap]:
        """The gap before each word of the text, and the gap after the last word."""
        thresholds = self._thresholds
        inner = [self._gap_with(marks) for marks in _WORD.split(self._text_without_markup)[1:-1]]
        if len(inner) >= _LONGEST_PHRASE and set(inner) == {self._gap_with("")}:
            unmarked = _Gap(thresholds.pause_between_clauses, "in a text without punctuation")
            inner = [unmarked] * len(inner)
        gaps = [
            _Gap(thresholds.silence_at_an_end, "before the speech"),
            *inner,
            _Gap(thresholds.silence_at_an_end, "after the speech"),
        ]
        starts = [word.start() for word in _WORD.finditer(self._text_without_markup)]
        for tag in markup_of(self._text, self._lang):
            index = bisect_left(starts, tag.start)
            gap = gaps[index]
            is_change_of_speaker = tag.kind == "speaker" and index > 0
            if tag.kind == "break":
                where = f"at a break of {tag.seconds:g} s"
                gaps[index] = _Gap(gap.too_long + tag.seconds, where, gap.asked_for + tag.seconds)
            elif tag.kind == "sound" or is_change_of_speaker:  # A faint sigh looks like silence.
                at_tag = _Gap(
                    thresholds.pause_between_sentences, f"at {tag.written}", gap.asked_for
                )
                gaps[index] = max(gap, at_tag)
        return gaps

    def _gap_with(self, marks: str) -> _Gap:
        """Return the kind of gap that has these punctuation marks in it."""
        if _SENTENCE_END.search(marks):
            return _Gap(self._thresholds.pause_between_sentences, "between sentences")
        if _CLAUSE_END.search(marks):
            return _Gap(self._thresholds.pause_between_clauses, "between clauses")
        return _Gap(self._thresholds.pause_in_a_phrase, "within a phrase")
