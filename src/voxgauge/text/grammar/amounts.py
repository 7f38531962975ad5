"""Parses an amount: a number with its sign, scale word, and unit or currency.

amount_readings.py turns the result into words.
"""

from dataclasses import replace
from typing import NamedTuple

import regex

from voxgauge.text.grammar.labels import say_letters
from voxgauge.text.grammar.schema import common_data
from voxgauge.text.grammar.spans import ScanContext
from voxgauge.text.grammar.templates import fixed_reading, words_reading
from voxgauge.text.grammar.units import MeasureUnit, ScaleWord
from voxgauge.text.grammar.written_numbers import WrittenNumber, parse_number
from voxgauge.text.lattice import SPELLED, Graded, Reading, either, loose
from voxgauge.text.normalise import LETTER, WORD, is_letter

_SIGN = regex.compile(rf"(?<![{LETTER}\d%°)\p{{Sc}}+-])[-–+±]|(?<=\p{{Sc}})-", regex.V1)
_NO_CENTS = regex.compile(r"[.,](?:--?|–|—)(?!\d)")  # the end of the price "5,-"
_PER_SLASH = regex.compile(r" ?/ ?(?=\p{L})")
_DOT_BEFORE_UNIT = regex.compile(r"\. ?[\p{L}\p{Sc}]")  # as in "5 Mio. €"
_MAX_PER_UNITS = 2  # as in "mg/kg/h"


class Amount(NamedTuple):
    """The parts of a quantity, such as "-$1.5 million/year"."""

    end: int
    number: WrittenNumber
    sign: str = ""
    scale: ScaleWord | None = None
    unit: MeasureUnit | None = None  # a unit of measure, the percent sign or a currency
    per: "Reading | None" = None  # the readings of what follows a slash
    currency_letters: str = ""  # letters such as "USD", if they come before the number

    @property
    def is_bare(self) -> bool:
        """Whether it is only a number."""
        return not (self.sign or self.scale or self.unit or self.per)

    @property
    def kind(self) -> str:
        return self.unit.kind if self.unit else self.number.kind


def parse_amounts(context: ScanContext) -> list[Amount]:
    """Return each longest way to parse an amount at this place. "5m" can be metres or millions."""
    text = context.text
    sign, offset = _parse_sign(text, context.start)
    currency, letters = None, ""
    if prefix := context.language.unit_tables.currencies.longest(text, offset):
        prefix_end, currency = prefix
        written = text[offset:prefix_end]
        letters = written if written.rstrip(".").isalpha() else ""
        currency = _with_letters(context, currency, written)
        offset = _skip_space(text, prefix_end)
        if not sign:
            sign, offset = _parse_sign(text, offset)
    if is_letter(text[offset : offset + 1]):
        return []
    number = parse_number(context if offset == context.start else context.moved_to(offset))
    if not number or (currency and letters and not _is_currency(letters, currency, number)):
        return []
    no_cents = _NO_CENTS.match(text, number.end)
    end = no_cents.end() if no_cents else number.end
    unscaled = Amount(end, number, sign, unit=currency, currency_letters=letters)
    parses = [unscaled]
    if scaled := _with_scale(context, unscaled):
        parses = [scaled] if context.has_text_cue("scale", scaled.end) else [scaled, unscaled]
    parses = [_with_per(context, _with_unit(context, parse)) for parse in parses]
    longest = max(parse.end for parse in parses)
    return [parse for parse in parses if parse.end == longest]


def is_never_spelled(context: ScanContext, symbol: str) -> bool:
    """Tell whether the language never says this symbol as letters, as English never says "k m"."""
    return symbol.lower() in context.data.units.never_spelled


def _is_currency(letters: str, currency: MeasureUnit, number: WrittenNumber) -> bool:
    """Tell whether letters before a number are a currency. "TOP" and the "F" of "F1" are not."""
    if len(letters) == 1:
        return is_letter(letters) and bool(number.decimals)
    if letters.upper() != currency.key or currency.key in common_data().main_currencies:
        return True
    return letters.isupper() and letters.lower() not in common_data().not_currencies


def _parse_sign(text: str, offset: int) -> tuple[str, int]:
    """Return the sign at `offset`, which may be empty, and the offset after it."""
    match = _SIGN.match(text, offset)
    return (match[0].replace("–", "-"), match.end()) if match else ("", offset)


def _skip_space(text: str, offset: int) -> int:
    return offset + 1 if text.startswith(" ", offset) else offset


def _with_scale(context: ScanContext, amount: Amount) -> Amount | None:
    """Return the amount with the scale word that follows it, or None if none follows."""
    text, tables = context.text, context.language.unit_tables
    start = _skip_space(text, amount.end)
    match = tables.scales.longest(text, start)
    if not match:
        return None
    end, scale = match
    written = text[start:end]
    if scale.is_in_words:
        return amount._replace(end=end, scale=scale._replace(names=words_reading(written)))
    if text[end : end + 1].isdecimal():
        return None
    # A symbol that is also a unit, such as "m", is a scale only for money or where a cue says so.
    is_money = amount.unit or tables.currencies.longest(text, _skip_space(text, end))
    if written in tables.units.exact and not (is_money or context.has_cue("scale", end)):
        return None
    if context.is_transcript or len(written) == 1 or not is_never_spelled(context, written):
        scale = scale._replace(names=either(scale.names, say_letters(context, written)))
    scaled = amount._replace(end=end, scale=scale)
    if len(written) > 1 and _DOT_BEFORE_UNIT.match(text, end):
        # The dot belongs to the symbol only if a unit follows. Otherwise it ends the sentence.
        dotted = scaled._replace(end=end + 1)
        if _with_unit(context, dotted).end > dotted.end:
            return dotted
    return scaled


def _with_letters(context: ScanContext, unit: MeasureUnit, written: str) -> MeasureUnit:
    """Return the unit with the letters of its symbol as one more name, where that is allowed."""
    if written == "°" and context.is_transcript:  # The sign tells no more than "degrees" does.
        singular, plural = Graded(SPELLED, unit.singular), Graded(SPELLED, unit.plural)
        return replace(unit, singular=singular, plural=plural)
    if not (is_letter(written[0]) and written.replace(".", "").isalnum()):
        return unit
    if is_never_spelled(context, written) and not context.is_transcript:
        return unit
    letters = say_letters(context, written)
    in_other_case = written[0].swapcase() + written[1:]
    if len(written) > 1 and in_other_case in context.language.unit_tables.units.exact:
        letters = loose(letters)  # "mW" must not match "MW".
    return _with_name(unit, letters)


def _with_name(unit: MeasureUnit, name: Reading) -> MeasureUnit:
    """Return the unit with one more name, which agrees with any number."""
    return replace(unit, singular=either(unit.singular, name), plural=either(unit.plural, name))


def _with_unit(context: ScanContext, amount: Amount) -> Amount:
    """Return the amount with the unit or currency that follows it, or unchanged if none does."""
    text, tables = context.text, context.language.unit_tables
    start = _skip_space(text, amount.end)
    currency = tables.currencies.longest(text, start)
    if amount.unit:
        if currency:
            end, named = currency
            code = text[start:end]
            if len(code) == 3 and code.isalpha():  # "$5 USD" names its currency twice.
                both = (amount.unit.names, say_letters(context, code))
                unit = _with_name(_with_letters(context, named, code), both)
                return amount._replace(end=end, unit=unit)
        return amount
    if start == amount.end and text.startswith("-", start):  # "a 5-km run"
        start += 1
    candidates = list(tables.units.matches(text, start))
    if currency:
        candidates.append(currency)
    if amount.number.decimals or amount.sign:
        # Here even a name in words may move when it is read: "3,80 Euro" is "drei Euro achtzig".
        candidates += tables.names.matches(text, start)
    for end, unit in sorted(candidates, key=lambda candidate: -candidate[0]):
        if unit.is_in_words:
            return amount._replace(end=end, unit=unit)
        if not _only_looks_like_unit(context, amount, start, end, unit):
            return amount._replace(end=end, unit=_with_letters(context, unit, text[start:end]))
    return amount


def _only_looks_like_unit(
    context: ScanContext, amount: Amount, start: int, end: int, unit: MeasureUnit
) -> bool:
    """Tell whether a symbol is really a word, part of a code, or the next number's currency."""
    written, following = context.text[start:end], context.text[end : end + 1]
    is_apart = start > amount.end
    if following.isdecimal():
        return is_letter(written[-1]) or (is_apart and unit.kind == "money")
    if not written.isalpha():
        return False
    if context.has_cue("no_unit", end):
        return True
    is_in_wrong_case = written not in context.language.unit_tables.units.exact
    if len(written) == 1 and unit.kind == "unit" and is_in_wrong_case:
        # "220v" is in volts, but "5G" is not in grams.
        return written.lower() not in "vwl" or (is_apart and written != "L")
    is_word = is_apart and written.lower() in context.data.units.words and following not in ".,;)"
    return is_word and not context.has_cue("unit", end)


def _with_per(context: ScanContext, amount: Amount) -> Amount:
    """Return the amount with any "/h" or "/person" that follows it. The slash must be said."""
    text, end = context.text, amount.end
    parts: list[Reading] = []
    while len(parts) < _MAX_PER_UNITS and (slash := _PER_SLASH.match(text, end)):
        per_word = fixed_reading(context.data.units.per_word)
        if match := context.language.unit_tables.units.longest(text, slash.end()):
            end, unit = match
            unit = _with_letters(context, unit, text[slash.end() : end])
            parts.append(either(unit.per, (per_word, either(unit.singular, unit.names))))
        elif amount.unit and (word := WORD.match(text, slash.end())):
            end = word.end()
            parts.append((per_word, word[0].lower()))
        else:
            break
    return amount._replace(end=end, per=tuple(parts)) if parts else amount
