"""Parses one number as it is written: an integer with its separators, a decimal or a fraction."""

import unicodedata
from typing import NamedTuple

import regex

from voxgauge.text.grammar.numbers import MAX_DIGITS
from voxgauge.text.grammar.spans import ScanContext
from voxgauge.text.grammar.templates import Digits, fixed_reading
from voxgauge.text.lattice import SILENT, Reading, either, loose

FRACTION_CHARACTERS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_IN_THOUSANDS = r"[1-9]\d{0,2}(?<separator>[., '])\d{3}(?:(?P=separator)\d{3}){0,9}"
_IN_LAKHS = r"[1-9]\d?(?:,\d\d){1,6},\d{3}"  # as in India: 12,34,567
_GROUPED = regex.compile(
    rf"(?<whole>{_IN_THOUSANDS}|{_IN_LAKHS})"
    r"(?:(?!(?P=separator))[.,](?<decimals>\d+))?(?![.,]?\d|[:/]\d)"
)
_DECIMAL = regex.compile(r"(?<!\d[.,])(?<whole>\d*+)[.,](?<decimals>\d++)(?![.,]\d)")
_INTEGER = regex.compile(r"\d+")
_DENOMINATOR = r"[1-9]\d{0,2}(?:[.,]000){1,3}|\d{1,9}"
_FRACTION = regex.compile(
    rf"(?<!\d/)(?:(?<whole>\d{{1,9}}) ?)?(?<character>[{FRACTION_CHARACTERS}])"
    r"|(?<!\d/)(?:(?<whole>\d{1,4})[ -](?=\d\d?/))?(?<numerator>0|[1-9]\d{0,8})(?:/| / )"
    rf"(?!0)(?<denominator>{_DENOMINATOR})(?:(?:th|nd|rd)s?\b)?(?![/.,]?\d)"
)


class WrittenNumber(NamedTuple):
    """A number in a text, without its sign or unit, and its readings."""

    end: int
    kind: str  # "cardinal", "decimal" or "fraction"
    reading: Reading
    # These hold the digits before and after the decimal mark. A fraction has neither, unless it is
    # a half: "2½" has "2" and "5".
    whole: str = ""
    decimals: str = ""
    is_only_digits: bool = False  # it is written without any separator

    @property
    def is_one(self) -> bool:
        return self.whole == "1" and not self.decimals

    @property
    def ends_in_half(self) -> bool:
        return self.decimals.rstrip("0") == "5"


def parse_number(context: ScanContext) -> WrittenNumber | None:
    """Return the number that starts at this place, or None."""
    return _fraction(context) or _grouped(context) or _decimal(context) or _integer(context)


def _grouped(context: ScanContext) -> WrittenNumber | None:
    """Parse a number with thousands separators. "1,500" is a decimal where a comma marks those."""
    match = _GROUPED.match(context.text, context.start)
    if not match:
        return None
    numbers = context.numbers
    groups = _INTEGER.findall(match["whole"])
    whole, decimals, end = "".join(groups), match["decimals"], match.end()
    if decimals:
        return WrittenNumber(end, "decimal", numbers.decimal(whole, decimals), whole, decimals)
    reading = numbers.say("cardinal", whole)
    separator = match["separator"]
    if not separator and "lakhs" in context.data.forms:
        reading = either(numbers.try_say("lakhs", whole), reading)
    if len(groups) == 2 and separator == context.language.decimal_mark:
        decimal = numbers.decimal(*groups)
        if match[0].endswith(",000"):  # This is more often an English thousand than a decimal.
            decimal = either(decimal, loose(reading))
        return WrittenNumber(end, "decimal", decimal, *groups)
    if separator == " " and not context.data.numbers.space_groups and " 0" not in match[0]:
        # The groups may also be separate numbers.
        reading = either(reading, tuple(numbers.say("cardinal", group) for group in groups))
    return WrittenNumber(end, "cardinal", reading, whole)


def _decimal(context: ScanContext) -> WrittenNumber | None:
    """Parse a number with a decimal point or a decimal comma."""
    match = _DECIMAL.match(context.text, context.start)
    if not match or len(match["whole"]) > MAX_DIGITS:
        return None
    whole, decimals = match["whole"] or "0", match["decimals"]
    reading = context.numbers.decimal(whole, decimals)
    if "," in match[0] and context.language.decimal_mark == ".":  # "1,2" is more likely a list.
        as_list = (context.numbers.say("group", whole), context.numbers.say("group", decimals))
        return WrittenNumber(match.end(), "cardinal", either(as_list, loose(reading)))
    return WrittenNumber(match.end(), "decimal", reading, whole, decimals)


def _integer(context: ScanContext) -> WrittenNumber | None:
    """Parse a row of digits."""
    match = _INTEGER.match(context.text, context.start)
    if not match:
        return None
    reading = context.numbers.say("cardinal", match[0])
    return WrittenNumber(match.end(), "cardinal", reading, match[0], is_only_digits=True)


def _fraction(context: ScanContext) -> WrittenNumber | None:
    """Parse a fraction such as "3/4" or "¾", with any whole number before it."""
    match = _FRACTION.match(context.text, context.start)
    if not match:
        return None
    if match["character"]:
        decomposed = unicodedata.normalize("NFKC", match["character"])
        numerator, denominator = map(int, decomposed.split("⁄"))
    else:
        numerator = int(match["numerator"])
        denominator = int(regex.sub(r"\D", "", match["denominator"]))
    whole, end, data = match["whole"], match.end(), context.data
    if whole and numerator >= denominator:
        return None
    reading = context.fill(data.numbers.fraction, end, n=numerator, d=denominator) or SILENT
    if whole:
        mixed = context.fill(data.numbers.mixed, end, whole=Digits(whole), fraction=reading)
        reading = mixed or reading
    elif "÷" in data.symbols and context.has_cue("sum", end):
        division = (
            context.numbers.say("plain", numerator),
            fixed_reading(data.symbols["÷"]),
            context.numbers.say("cardinal", denominator),
        )
        reading = either(reading, division)
    if (numerator, denominator) == (1, 2):
        return WrittenNumber(end, "fraction", reading, whole or "0", "5")
    return WrittenNumber(end, "fraction", reading)
