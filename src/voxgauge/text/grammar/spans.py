"""The input and the output of a reader: a place in a text, and the span that starts there."""

from functools import cache, cached_property, partial
from typing import NamedTuple

import regex

from voxgauge.text.grammar.language import Language, file_pattern
from voxgauge.text.grammar.templates import SlotValue, TemplateEnvironment, fill_template
from voxgauge.text.lattice import Reading
from voxgauge.text.normalise import CHARACTER, LETTER

_CONTEXT_CHARACTERS = 40  # how far from a span its neighbouring words are looked for
_NEXT_WORD = regex.compile(rf" ?({LETTER}+|{CHARACTER})", regex.V1)
_LAST_WORD = regex.compile(rf"({LETTER}+|{CHARACTER})[.:]? ?", regex.V1 | regex.REVERSE)


class Span(NamedTuple):
    """The readings of the text from a `ScanContext`'s start up to the offset `end`."""

    end: int
    kind: str  # such as "date"; empty if the reader is not sure what the span is
    reading: Reading
    is_exclusive: bool = False  # it rules out the readings of other spans with the same end


class ScanContext:
    """A place in a text or a transcript where a span may start, and the words around it."""

    def __init__(self, text: str, start: int, language: Language, is_transcript: bool) -> None:
        self.text = text
        self.start = start
        self.language = language
        self.is_transcript = is_transcript
        self.data = language.data
        self.numbers = language.numbers
        self._environments: dict[int, TemplateEnvironment] = {}  # by the end of the span

    def moved_to(self, start: int) -> "ScanContext":
        """Return the context of another place in the same text."""
        return ScanContext(self.text, start, self.language, self.is_transcript)

    @cached_property
    def previous_word(self) -> str:
        """The word before the span, as written. It is empty after most punctuation."""
        match = _LAST_WORD.match(self.text, max(self.start - _CONTEXT_CHARACTERS, 0), self.start)
        return match[1] if match else ""

    @property
    def opens_sentence(self) -> bool:
        """Whether the span is the first word of a sentence."""
        before = self.text[max(self.start - _CONTEXT_CHARACTERS, 0) : self.start]
        before = before.rstrip(" \"'“«(¿¡-–—")
        return not before or before[-1] in ".!?:…\n"

    def next_word(self, end: int) -> str:
        """Return the word directly after a span that stops at `end`, or an empty string."""
        match = _NEXT_WORD.match(self.text, end, end + _CONTEXT_CHARACTERS)
        return match[1] if match else ""

    def follows(self, pattern: str) -> bool:
        """Tell whether the words directly before the span match a language file's pattern."""
        return bool(_words_behind(pattern).match(self.text, self.start))

    def precedes(self, end: int, pattern: str) -> bool:
        """Tell whether the words directly after `end` match a language file's pattern."""
        return bool(_words_ahead(pattern).match(self.text, end))

    def has_cue(self, cue: str, end: int) -> bool:
        """Tell whether the span up to `end` is in one of the places that are listed for a cue."""
        for before, after in self.language.cues.get(cue, ()):
            if after and not file_pattern(after).match(self.text, end):
                continue
            if not before or file_pattern(before).match(self.text, self.start):
                return True
        return False

    def has_text_cue(self, cue: str, end: int) -> bool:
        """Tell the same as `has_cue` in a text, but always return False in a transcript.

        A recogniser writes "Dr." or "250" however it was said, so its context proves nothing.
        """
        return not self.is_transcript and self.has_cue(cue, end)

    def fill(self, template: str, end: int, **slots: SlotValue) -> "Reading | None":
        """Return the readings that a template gives for the span up to `end`, or None."""
        if end not in self._environments:
            self._environments[end] = TemplateEnvironment(
                self.numbers.try_say,
                self.is_transcript,
                words_before=self.language.meanings(self.previous_word),
                words_after=self.language.meanings(self.next_word(end)),
                has_cue=None if self.is_transcript else partial(self.has_cue, end=end),
            )
        return fill_template(template, self._environments[end], slots)


@cache
def _words_behind(words: str) -> "regex.Pattern[str]":
    return file_pattern(rf"(?<=\b(?:{words})[.:,]? ?)")


@cache
def _words_ahead(words: str) -> "regex.Pattern[str]":
    return file_pattern(rf" ?(?:{words})\b")
