"""Finds all the markup of a text or of a transcript.

The parsers of XML and Markdown are slow to import, so each loads when a text first needs it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from voxgauge.text.codes import language_code
from voxgauge.text.markup.brackets import (
    OPENING_BRACKETS,
    Bracket,
    find_brackets,
    is_recogniser_note,
    judge_bracket,
)
from voxgauge.text.markup.forms import find_forms, forms_of
from voxgauge.text.markup.types import Directive, Markup, Pronunciation
from voxgauge.text.normalise import decode_entities

# Markdown has one of these characters, or a mark at the very start of the text.
_MARKDOWN_CHARACTERS = "*_`~]\\\r\n"
_LINE_MARK = r"[^\S\r\n]*+(?:\d+[.)] )?(?:[>#=]|[-+](?:\s|-))"
_STARTS_WITH_MARK = re.compile(_LINE_MARK)
_MAY_BE_MARKDOWN = re.compile(rf"[*_`]|~~|\]\(|\\[#\[]|(?:^|[\r\n]){_LINE_MARK}")


class ParsedText(NamedTuple):
    """A text with its directives, which are in order and do not overlap."""

    text: str
    directives: tuple[Directive, ...] = ()
    bracketed_words: frozenset[str] = frozenset()  # those in brackets that are not markup
    is_xml: bool = False

    def pieces(self) -> Iterator[str | Directive]:
        """Yield the whole text, as the directives and the plain text between them."""
        copied_up_to = 0
        for directive in self.directives:
            yield self._plain(copied_up_to, directive.start)
            yield directive
            copied_up_to = directive.end
        yield self._plain(copied_up_to, len(self.text))

    def _plain(self, start: int, end: int) -> str:
        plain = self.text[start:end]
        return decode_entities(plain) if self.is_xml else plain


def markup_of(text: str, lang: str) -> list[Markup]:
    """Return the markup of a text, in order. Brackets that hold words are not markup."""
    directives = parse_text(text, lang).directives
    return [markup for directive in directives for markup in directive.markup(text)]


def pronunciations_of(text: str, lang: str) -> list[Pronunciation]:
    """Return the pronunciations that a text asks for, in SSML or inline, in order."""
    directives = parse_text(text, lang).directives
    return [directive.pronunciation for directive in directives if directive.pronunciation]


@lru_cache(maxsize=16)
def parse_text(text: str, lang: str) -> ParsedText:
    """Find the markup of a text that a synthesiser was given."""
    lang = language_code(lang) if lang else ""  # an item needs no language for its pauses
    if not _may_have_markup(text, lang):
        return ParsedText(text)
    directives, brackets = _find_directives(text, lang)
    words = frozenset(word for bracket in brackets for word in bracket.words)
    return _complete_parse(text, directives)._replace(bracketed_words=words)


def parse_transcript(transcript: str, text: str, lang: str) -> ParsedText:
    """Find the markup of a transcript of `text`.

    A recogniser puts in brackets the sounds that are not words. A bracket stays words only if it
    repeats a bracket that holds words in the text.
    """
    code = language_code(lang)
    if not _may_have_markup(transcript, code):
        return ParsedText(transcript)
    directives, brackets = _find_directives(transcript, code)
    if not directives and not brackets:
        return _complete_parse(transcript, [])
    parsed = parse_text(text, lang)
    text_markup = {text[directive.start : directive.end] for directive in parsed.directives}
    has_speakers = any(directive.speaker for directive in parsed.directives)

    def was_said(directive: Directive) -> bool:
        bracket = Bracket(transcript, directive.start, directive.end, code)
        if directive.speaker and bracket.written[0].isalpha():  # "Speaker 1:" was read aloud
            return has_speakers
        if directive.element or bracket.written in text_markup:
            return False
        return not parsed.bracketed_words.isdisjoint(bracket.words)

    notes = [Directive(one.start, one.end) for one in brackets if is_recogniser_note(one)]
    unspoken = [directive for directive in (*directives, *notes) if not was_said(directive)]
    return _complete_parse(transcript, _leftmost(unspoken))


def _may_have_markup(text: str, lang: str) -> bool:
    """Tell quickly whether a text needs a closer look. Most texts do not."""
    return bool(_markup_characters(lang).search(text) or _STARTS_WITH_MARK.match(text))


@cache
def _markup_characters(lang: str) -> re.Pattern[str]:
    """Return a pattern for the characters of which any markup has at least one."""
    needed = "".join(form.needs for form in forms_of(lang))
    characters = sorted(set(needed + OPENING_BRACKETS + _MARKDOWN_CHARACTERS))
    return re.compile(f"[{re.escape(''.join(characters))}]")


def _find_directives(text: str, lang: str) -> tuple[list[Directive], list[Bracket]]:
    """Return the forms, tags and brackets that are markup, and the brackets that hold words."""
    forms = list(find_forms(text, lang))
    tags: list[Directive] = []
    if "<" in text:
        from voxgauge.text.markup.elements import find_tags

        tags = list(find_tags(text))
    brackets = find_brackets(text, lang)
    if not (forms or tags or brackets):
        return [], []

    def directives_given(directing_brackets: set[str]) -> list[Directive]:
        judged = [judge_bracket(bracket, directing_brackets) for bracket in brackets]
        # At one place a form wins over a bracket, and a bracket such as "<sigh>" over a tag.
        return _leftmost([*forms, *filter(None, judged), *tags])

    directives = directives_given(set())
    # Where one bracket is surely a direction, doubtful ones of its shape are directions too.
    directing_brackets = {text[one.start] for one in directives if one.kind in ("sound", "break")}
    if directing_brackets:
        directives = directives_given(directing_brackets)
    covered = {place for one in directives for place in range(one.start, one.end)}
    return directives, [bracket for bracket in brackets if bracket.start not in covered]


def _complete_parse(text: str, directives: list[Directive]) -> ParsedText:
    """Return the parsed text, after joining whole elements and adding the marks of Markdown."""
    is_xml = any(one.attributes or one.element.startswith("/") for one in directives)
    if is_xml:
        from voxgauge.text.markup.elements import join_elements

        directives = join_elements(text, directives)
    if _MAY_BE_MARKDOWN.search(text):
        from voxgauge.text.markup.markdown import find_markdown

        directives = _leftmost([*directives, *find_markdown(text, directives)])
    return ParsedText(text, tuple(directives), is_xml=is_xml)


def _leftmost(directives: Iterable[Directive]) -> list[Directive]:
    """Put directives in order. Of two that overlap, keep the one that starts or is listed first."""
    kept: list[Directive] = []
    for directive in sorted(directives, key=lambda directive: directive.start):
        if not kept or directive.start >= kept[-1].end:
            kept.append(directive)
    return kept
