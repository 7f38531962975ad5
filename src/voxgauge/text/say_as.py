"""The readings that SSML's `say-as` element asks for."""

import re
from collections.abc import Mapping
from datetime import date

from voxgauge.text.codes import cldr_code, language_code
from voxgauge.text.lattice import VERBATIM, Graded, Reading, either
from voxgauge.text.markup import Directive
from voxgauge.text.markup.tables import element_table
from voxgauge.text.segments import grammar_of, reading_of

_LEAP_YEAR = 2000  # A date without a year may be 29 February.


def unambiguous_text(directive: Directive, lang: str) -> str:
    """Return the text that is read for a directive, with a fraction or a date in a plain form."""
    manner = directive.attributes.get("interpret-as")
    if directive.element != "say-as":
        return directive.spoken
    if manner == "fraction":
        return directive.spoken.replace("+", " ")
    if manner == "date":
        return _unambiguous_date(directive.spoken, directive.attributes, lang)
    return directive.spoken


def required_reading(directive: Directive, lang: str) -> "Reading | None":
    """Return the only reading that the element allows, or None if the usual readings apply."""
    if directive.element == "spell":
        manner = "characters"
    elif directive.element == "say-as":
        manner = directive.attributes.get("interpret-as", "")
    else:
        return None
    table = element_table()["say_as"]
    written = directive.spoken.strip()
    grammar = grammar_of(lang)
    reading: Reading | None = None
    if manner in table["spelled"] or (manner == "telephone" and written.isdecimal()):
        reading = tuple(_character_reading(character, lang) for character in written)
    elif grammar and manner in table["number_forms"] and written.isdecimal():
        reading = grammar.numbers.try_say(table["number_forms"][manner], written)
    if reading and written.isdecimal():
        # Digits in a transcript do not tell how they were said, so they are accepted.
        return either(reading, Graded(VERBATIM, written))
    return reading or None


def _character_reading(character: str, lang: str) -> Reading:
    """Return the readings of one letter, digit or sign that is said by its name."""
    grammar = grammar_of(lang)
    if grammar and character.isdecimal():
        return grammar.numbers.say("digits", character)
    return reading_of(character.upper(), lang)


def _unambiguous_date(written: str, attributes: Mapping[str, str], lang: str) -> str:
    """Return a date in ISO form, or with its month's name if it has no year.

    A date that does not fit the element's `format` is returned as it is.
    """
    order = list(dict.fromkeys(re.findall("[dmy]", attributes.get("format", "").lower())))
    if "d" not in order or "m" not in order:
        return written
    separated = "[-/.]".join(r"(\d{4})" if field == "y" else r"(\d\d?)" for field in order)
    joined = "".join(r"(\d{4})" if field == "y" else r"(\d\d)" for field in order)
    match = re.fullmatch(separated, written.strip()) or re.fullmatch(joined, written.strip())
    if match is None:
        return written
    fields = dict(zip(order, map(int, match.groups()), strict=True))
    try:
        day = date(fields.get("y", _LEAP_YEAR), fields["m"], fields["d"])
    except ValueError:
        return written
    if "y" in fields:
        return day.isoformat()
    if grammar_of(lang) is None:
        return written
    from babel.dates import format_skeleton

    return format_skeleton("MMMMd", day, locale=cldr_code(language_code(lang)))
