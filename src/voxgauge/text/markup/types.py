"""The types that describe the markup of a text."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeAlias

MarkupKind: TypeAlias = Literal["speaker", "sound", "break", "pronunciation", "tag"]
TextRange: TypeAlias = tuple[int, int]  # from a start to an end, in characters


class Markup(NamedTuple):
    """Characters of a text that direct the synthesiser, and are not to be read aloud."""

    start: int
    end: int
    written: str
    kind: MarkupKind
    seconds: float = 0.0  # the length of a break


class Pronunciation(NamedTuple):
    """A pronunciation that a text asks for.

    `start` and `end` are the place of `word` in the text. Where the phonemes stand in place of a
    word, `word` is empty, and they are the place of the markup.
    """

    start: int
    end: int
    word: str
    phonemes: str  # as the text gives them
    alphabet: str  # docs/markup.md lists the names


class Directive(NamedTuple):
    """One whole piece of markup, such as a tag, or an element together with its content."""

    start: int
    end: int
    kind: MarkupKind = "tag"
    spoken: str = " "  # the text that is read in its place; a space separates two words
    kept: tuple[TextRange, ...] = ()  # the parts of it that are words and not markup
    seconds: float = 0.0  # the length of a break
    speaker: str = ""  # a number, a letter or a name, as written
    pronunciation: Pronunciation | None = None
    is_optional: bool = False  # `spoken` may be left out
    may_be_words: bool = False  # it may also be ordinary text that only looks like markup
    element: str = ""  # the name of an XML tag, after a "/" in an end tag
    attributes: Mapping[str, str] = MappingProxyType({})

    def markup(self, text: str) -> list[Markup]:
        """Return the parts of the directive that lie around its kept words."""
        starts = [self.start, *(end for _, end in self.kept)]
        ends = [*(start for start, _ in self.kept), self.end]
        return [
            Markup(start, end, text[start:end], self.kind, self.seconds)
            for start, end in zip(starts, ends, strict=True)
            if start < end
        ]
