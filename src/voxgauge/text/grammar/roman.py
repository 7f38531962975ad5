"""Reads Roman numerals, and tells them from the words and initials that look like them."""

from functools import cache

import regex

from voxgauge.text.grammar.language import WORD_END
from voxgauge.text.grammar.schema import common_data
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.lattice import either

_NUMERAL = regex.compile(r"M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_RANGE_FOLLOWS = regex.compile(r"[-–][IVX]+\b")
_NAME_FOLLOWS = regex.compile(r"\.? ?\p{Lu}")
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_OFTEN_LETTERS = ("IV", "XXX")
_ALSO_WORDS = ("vi", "xi")


def roman_value(numeral: str) -> int:
    """Return the value of a well-formed Roman numeral in capitals."""
    values = [_VALUES[letter] for letter in numeral]
    pairs = zip(values, [*values[1:], 0], strict=True)
    return sum(-value if value < following else value for value, following in pairs)


def read_roman(context: ScanContext) -> list[Span]:
    """Read a Roman numeral. Where it may be a word or letters, it may be read as those too."""
    data = context.data.numbers
    token = _token_pattern(data.roman_suffix).match(context.text, context.start)
    if not token or not _NUMERAL.fullmatch(token["numeral"].upper()):
        return []
    numeral, suffix, end = token["numeral"], token["suffix"], token.end()
    has_cue = context.follows(data.roman_before) or context.precedes(end, data.roman_after)
    if not _may_be_numeral(context, token, has_cue) or context.has_text_cue("no_numeral", end):
        return []
    value = roman_value(numeral.upper())
    said = context.fill("{n:ordinal}" if suffix else data.roman, end, n=value)
    if value > 1000:
        said = either(context.numbers.say("year", value), said)
    if said is None:
        return []
    if token["possessive"]:
        said = (said, "s")
    if numeral.islower():
        return [Span(end, "", either(token[0], said))]

    # "XIV" is surely a number, but "CD" and the "X" of "Malcolm X" may well be letters.
    is_sure = has_cue
    if not is_sure and _is_small(numeral):
        is_initial = len(numeral) == 1 and _NAME_FOLLOWS.match(context.text, end)
        is_monarch = not is_initial and context.has_text_cue("monarch", end)
        is_sure = is_monarch or (len(numeral) > 1 and numeral not in _OFTEN_LETTERS)
    if is_sure or suffix or len(numeral) > 4:
        return [Span(end, "roman", said, is_exclusive=is_sure)]
    return [Span(end, "", either(token[0].lower(), said))]


def _may_be_numeral(context: ScanContext, token: "regex.Match[str]", has_cue: bool) -> bool:
    """Tell whether letters that form a valid numeral can be meant as one in this place."""
    numeral, suffix = token["numeral"], token["suffix"]
    if numeral.islower():
        return has_cue or (len(numeral) > 1 and numeral not in _ALSO_WORDS)
    if len(numeral) == 1:
        is_pronoun = numeral == "I" and context.data.numbers.pronoun_i
        follows_name = context.previous_word[:1].isupper() and not context.opens_sentence
        opens_range = _RANGE_FOLLOWS.match(context.text, token.end())
        has_evidence = has_cue or suffix or opens_range or (follows_name and not is_pronoun)
        return _is_small(numeral) and bool(has_evidence)
    if numeral in common_data().not_numerals:
        return has_cue or context.is_transcript
    return _is_small(numeral) or not suffix  # With a suffix, "Le" and "Ce" are French words.


def _is_small(numeral: str) -> bool:
    """Tell whether a numeral in capitals has only the letters I, V and X."""
    return set(numeral) <= set("IVX")


@cache
def _token_pattern(suffix: str) -> "regex.Pattern[str]":
    """Return a pattern for the letters of a numeral, with any ordinal suffix or "'s" after them."""
    return regex.compile(
        r"(?<numeral>[MDCLXVI]{1,15}|[xvi]{1,7})"
        rf"(?<suffix>{suffix})?(?<possessive>'s)?{WORD_END}(?!'\p{{L}})",
        regex.V1,
    )
