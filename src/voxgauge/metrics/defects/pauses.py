"""Pauses against the text: one that is too long for its place, and one that is missing."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from voxgauge.alignment import Step
from voxgauge.audio.types import Span
from voxgauge.protocols.thresholds import DefectThresholds
from voxgauge.records.scores import Defect
from voxgauge.text import markup_of
from voxgauge.text.normalise import CHARACTER, LETTER
from voxgauge.transcription.times import counterparts

_WORD = regex.compile(rf"{CHARACTER}|[{LETTER}\d]+(?:[-'’.,:/][{LETTER}\d]+)*", regex.V1)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…\n]")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}\p{Pd}\p{Ps}\p{Pe}]")
_TIME_ERROR = 0.15  # s: how far off most words' times may be
_LONGEST_PHRASE = 20  # words: more with no mark between them have lost their marks
_SHORTEST_BREAK = 0.3  # s: the pause for a shorter break cannot be told from the rhythm of speech


class _Gap(NamedTuple):
    """A place between two words of the text, or before the first or after the last."""

    too_long: float  # the seconds of silence that are dead air here
    name: str
    asked_for: float = 0.0  # the seconds of a break that the text has here


class Pauses:
    """A clip's silences, each with the gaps of the text where it may lie."""

    def __init__(
        self,
        silences: Sequence[Span],
        steps: Sequence[Step],
        text: str,
        lang: str,
        limits: DefectThresholds,
    ) -> None:
        self._silences, self._limits = silences, limits
        self._text, self._lang = text, lang
        self._said = [step for step in steps if step.heard and step.expected]
        self._starts = [step.start for step in self._said if step.start is not None]

    def dead_air(self) -> Iterator[tuple[Defect, float]]:
        """Yield each silence that is too long for its place, with the seconds that it is over."""
        shortest = min(self._limits.silence_at_an_end, self._limits.pause_in_a_phrase)
        for number, (start, end) in enumerate(self._silences):
            if end - start < shortest:
                continue
            gap = max(self._gaps[at] for at in self._possible_gaps(number))
            is_inner = 0 < number < len(self._silences) - 1
            if is_inner and not self._text.strip():  # without a text, it may end a sentence
                gap = self._gap_at(".")
            elif is_inner:
                gap = max(gap, self._gap_at(""))
            name = "within the speech" if is_inner and not self._starts else gap.name
            if end - start >= gap.too_long:
                defect = Defect("dead_air", start, end, f"{end - start:.1f} s of silence {name}")
                yield defect, end - start - gap.too_long

    def missing(self) -> Iterator[Defect]:
        """Yield each break of the text at which the speech does not pause for long enough."""
        if not any(tag.kind == "break" for tag in markup_of(self._text, self._lang)):
            return
        breaks = [at for at, gap in enumerate(self._gaps) if gap.asked_for >= _SHORTEST_BREAK]
        unused = dict(enumerate(self._silences))
        # The longest break takes the longest silence that may be its own, and so on.
        for at in sorted(breaks, key=lambda at: -self._gaps[at].asked_for):
            near = [number for number in unused if at in self._possible_gaps(number)]
            longest = max(near, key=lambda n: unused[n][1] - unused[n][0], default=None)
            start, end = self._time_of(at) if longest is None else unused.pop(longest)
            seconds = 0.0 if longest is None or start is None or end is None else end - start
            asked_for = self._gaps[at].asked_for
            if seconds < self._limits.share_of_a_break * asked_for and self._was_reached(at):
                reason = (
                    f"The text asks for a pause of {asked_for:g} s, and it lasts {seconds:.1f} s"
                )
                yield Defect("missing_pause", start, end, reason)

    def _possible_gaps(self, number: int) -> range:
        """Return the gaps of the text in which this silence may lie."""
        last_gap = len(self._gaps) - 1
        if number == 0:
            return range(1)
        if number == len(self._silences) - 1:
            return range(last_gap, last_gap + 1)
        if not self._starts:
            return range(1, last_gap) or range(1)
        start, end = self._silences[number]
        # A word that seems to start at the pause's edge may lie on either side of it.
        before = bisect_left(self._starts, start - _TIME_ERROR)
        after = bisect_left(self._starts, (start + end) / 2)
        first = self._written_words[before - 1][1] + 1 if before else 0
        last = self._written_words[after][0] if after < len(self._written_words) else last_gap
        return range(min(first, last), max(first, last) + 1)

    def _was_reached(self, gap: int) -> bool:
        """Whether the speech gets as far as this gap. If not, it is truncated and no more."""
        return not self._starts or self._written_words[-1][1] >= min(gap, len(self._gaps) - 2)

    def _time_of(self, gap: int) -> tuple[float | None, float | None]:
        """Return when the words on both sides of a gap are said, if that is known."""
        if not self._starts:
            return None, None
        after = bisect_left([first for first, _ in self._written_words], gap)
        return self._said[max(after - 1, 0)].start, self._said[min(after, len(self._said) - 1)].end

    @cached_property
    def _blanked(self) -> str:
        """The text with spaces in place of its markup."""
        letters = list(self._text)
        for tag in markup_of(self._text, self._lang):
            letters[tag.start : tag.end] = " " * (tag.end - tag.start)
        return "".join(letters)

    @cached_property
    def _written_words(self) -> list[tuple[int, int]]:
        """For each word that was said, the first and the last word of the text that it reads."""
        written = _WORD.findall(self._blanked) or [""]
        return counterparts([step.expected for step in self._said], written)

    @cached_property
    def _gaps(self) -> list[_Gap]:
        """What lies before each word of the text, and after the last."""
        limits = self._limits
        inner = [self._gap_at(marks) for marks in _WORD.split(self._blanked)[1:-1]]
        if len(inner) >= _LONGEST_PHRASE and set(inner) == {self._gap_at("")}:
            unmarked = _Gap(limits.pause_between_clauses, "in a text without punctuation")
            inner = [unmarked] * len(inner)
        gaps = [
            _Gap(limits.silence_at_an_end, "before the speech"),
            *inner,
            _Gap(limits.silence_at_an_end, "after the speech"),
        ]
        starts = [word.start() for word in _WORD.finditer(self._blanked)]
        for tag in markup_of(self._text, self._lang):
            at = bisect_left(starts, tag.start)
            if tag.kind == "break":
                too_long, _, asked_for = gaps[at]
                name = f"at a break of {tag.seconds:g} s"
                gaps[at] = _Gap(too_long + tag.seconds, name, asked_for + tag.seconds)
            elif tag.kind == "sound" or (tag.kind == "speaker" and at):  # a sigh may be faint
                at_tag = _Gap(
                    limits.pause_between_sentences, f"at {tag.written}", gaps[at].asked_for
                )
                gaps[at] = max(gaps[at], at_tag)
        return gaps

    def _gap_at(self, marks: str) -> _Gap:
        if _SENTENCE_END.search(marks):
            return _Gap(self._limits.pause_between_sentences, "between sentences")
        if _CLAUSE_END.search(marks):
            return _Gap(self._limits.pause_between_clauses, "between clauses")
        return _Gap(self._limits.pause_in_a_phrase, "within a phrase")
