"""Cuts a text into segments in a language that has no language file.

Each word reads only as itself. An integer may also be read in words, if CLDR can spell it.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

import regex
from babel import Locale, localedata
from unicode_rbnf import RbnfEngine

from voxgauge.text.codes import cldr_code
from voxgauge.text.grammar.schema import NumberForm
from voxgauge.text.grammar.spellout import IntegerSpeller, rbnf_engine
from voxgauge.text.lattice import FIRM, VERBATIM, Graded, Reading, Segment, either
from voxgauge.text.normalise import LITERAL_WORD, lower

# "5%" and "5 %" are the same two words, and an ending may be glued to a number.
_PIECE = regex.compile(r"-?\.?\d+(?:[-–.,:/]\d+)*|[\p{L}\p{M}]+(?:'[\p{L}\p{M}]+)*|[^']")


@cache
def integer_speller(lang: str) -> IntegerSpeller | None:
    """Return a speller with all of CLDR's cardinal forms, or None if CLDR lacks the language."""
    code = cldr_code(lang)
    if code not in RbnfEngine.get_supported_languages():
        return None
    names = [
        name.removeprefix("spellout-")
        for name, rules in rbnf_engine(code).rulesets.items()
        if regex.match("spellout-(cardinal|numbering(?!-year|-days))", name)
        and not rules.is_private
    ]
    names.sort(key=lambda name: name != "numbering")  # The counting form is the first reading.
    return IntegerSpeller(NumberForm(rulesets=names, below=10**15), code, [])


@cache
def _integer_pattern(lang: str) -> "regex.Pattern[str]":
    """Return a pattern for an integer, with or without the language's thousands separator."""
    code = cldr_code(lang)
    symbols = Locale.parse(code if localedata.exists(code) else "en").number_symbols["latn"]
    group = regex.escape(symbols["group"] if symbols["group"] in ".,'’" else " ")
    return regex.compile(
        rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}}){{1,4}}|0|[1-9]\d{{0,14}})(?![-–.,:/]?\d)"
    )


@lru_cache(maxsize=8192)
def _in_words(lang: str, value: int) -> "Reading | None":
    """Return the readings of an integer, or None if CLDR cannot spell it."""
    spell = integer_speller(lang)
    return spell(value) if spell else None


def scan(text: str, lang: str) -> Iterator[Segment]:
    """Yield the words and integers of a tidied text, in order."""
    scanned_up_to = 0
    for word in LITERAL_WORD.finditer(text):
        # An integer such as "1 000" may already have covered this word, or the start of it.
        resume_at = max(word.start(), min(scanned_up_to, word.end()))
        for piece in _PIECE.finditer(text, resume_at, word.end()):
            start, scanned_up_to = piece.span()
            integer = _integer_pattern(lang).match(text, start)
            if not integer:
                yield Segment(start, text[start:scanned_up_to], "", lower(piece[0], lang))
                continue
            digits, scanned_up_to = regex.sub(r"\D", "", integer[0]), integer.end()
            if spelled := _in_words(lang, int(digits)):
                reading = either(Graded(FIRM, spelled), Graded(VERBATIM, digits))
                yield Segment(start, text[start:scanned_up_to], "cardinal", reading)
            else:
                yield Segment(start, text[start:scanned_up_to], "", digits)
