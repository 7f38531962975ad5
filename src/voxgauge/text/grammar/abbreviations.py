"""Reads abbreviations, and the symbols of units and currencies that stand without digits."""

import regex

from voxgauge.text.grammar.amounts import is_never_spelled
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import words_reading
from voxgauge.text.lattice import VERBATIM, Graded, either
from voxgauge.text.normalise import is_letter

_NUMBER_FOLLOWS = regex.compile(r"\.? ?\d|\.? [IVX]{2,}\b")


def read_abbreviation(context: ScanContext) -> list[Span]:
    """Read the longest abbreviation at this place: in full, or as it is written."""
    for end, abbreviation in context.language.abbreviations.matches(context.text, context.start):
        if abbreviation.needs_number and not _NUMBER_FOLLOWS.match(context.text, end):
            continue
        in_full = context.fill(abbreviation.template, end)
        if not in_full:
            continue
        if context.has_text_cue("expanded", end):
            return [Span(end, "abbreviation", in_full, is_exclusive=True)]
        written = context.text[context.start : end]
        as_written = words_reading(written)
        if isinstance(as_written, str) and not written.isupper() and not context.is_transcript:
            as_written = Graded(VERBATIM, as_written)  # "e.g." may be spelled out, but not "Mr".
        return [Span(end, "abbreviation", either(in_full, as_written))]
    return []


def read_lone_unit(context: ScanContext) -> list[Span]:
    """Read a unit or currency that has no digits before it, as in "five km" or "prices in €"."""
    tables, text, start = context.language.unit_tables, context.text, context.start
    matches = [*tables.units.matches(text, start), *tables.currencies.matches(text, start)]
    if not matches:
        return []
    end, unit = max(matches, key=lambda match: match[0])
    if context.has_text_cue("no_unit", end):
        return []
    written = text[start:end]
    names = either(unit.plural, unit.singular)
    if not written.replace(".", "").isalpha():
        as_word = written.lower() if written.isalnum() else None
        return [Span(end, "symbol", either(names, as_word))]

    # A recogniser writes "9 h" for "neuf heures". It writes "neuf h" or "九kw" only if the letters
    # themselves were said.
    follows_character = bool(context.previous_word) and not is_letter(context.previous_word[-1])
    was_said_as_letters = context.is_transcript and (len(written) == 1 or follows_character)
    if was_said_as_letters and is_never_spelled(context, written):
        return []
    if written.lower() in context.data.units.words:
        return []
    if _follows_number_word(context) or _cannot_be_word(context, written):
        return [Span(end, "", either(words_reading(written), names))]
    return []


def _follows_number_word(context: ScanContext) -> bool:
    """Tell whether the word before is a number, or ends in one, as "hundertzwanzig" does."""
    previous = context.previous_word.lower()
    starts = (0, *range(3, len(previous) - 3))
    return any(previous[start:] in context.language.number_words for start in starts)


def _cannot_be_word(context: ScanContext, written: str) -> bool:
    """Tell whether these are several letters without a vowel, and not a title such as "Ms"."""
    if written.istitle() and written in context.data.abbreviations:
        return False
    return len(written) > 1 and set("aeiouy").isdisjoint(written)
