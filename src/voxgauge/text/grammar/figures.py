"""A number as written: an integer with its separators, a decimal or a fraction."""

import unicodedata
from typing import NamedTuple

import regex

from voxgauge.text.grammar.spans import Spot
from voxgauge.text.grammar.templates import Digits, constant
from voxgauge.text.lattice import SILENT, Reading, either, loose

VULGAR = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_WHOLE = r"[1-9]\d{0,2}(?<group>[., '])\d{3}(?:\g<group>\d{3}){0,9}|[1-9]\d?(?:,\d\d){1,6},\d{3}"
_GROUPED = regex.compile(
    rf"(?<whole>{_WHOLE})(?:(?!\g<group>)[.,](?<part>\d+))?(?![.,]?\d|[:/]\d)".replace(
        r"\g<group>", "(?P=group)"
    )
)
_DECIMAL = regex.compile(r"(?<!\d[.,])(?<whole>\d*+)[.,](?<part>\d++)(?![.,]\d)")
_INTEGER = regex.compile(r"\d+")
_BELOW = r"[1-9]\d{0,2}(?:[.,]000){1,3}|\d{1,9}"
_FRACTION = regex.compile(
    rf"(?<!\d/)(?:(?<whole>\d{{1,9}}) ?)?(?<vulgar>[{VULGAR}])"
    rf"|(?<!\d/)(?:(?<whole>\d{{1,4}})[ -](?=\d\d?/))?"
    rf"(?<n>0|[1-9]\d{{0,8}})(?:/| / )(?!0)(?<d>{_BELOW})(?:(?:th|nd|rd)s?\b)?(?![/.,]?\d)"
)


class Figure(NamedTuple):
    end: int
    kind: str
    reading: Reading
    whole: str = ""  # digits; empty for a fraction, unless it is "and a half"
    part: str = ""  # digits after the decimal mark
    plain: bool = False  # nothing but digits

    @property
    def is_one(self) -> bool:
        return self.whole == "1" and not self.part

    @property
    def is_half(self) -> bool:
        return self.part.rstrip("0") == "5"


def figure(spot: Spot) -> Figure | None:
    return _fraction(spot) or _grouped(spot) or _decimal(spot) or _integer(spot)


def _grouped(spot: Spot) -> Figure | None:
    found = _GROUPED.match(spot.text, spot.start)
    if not found:
        return None
    groups = _INTEGER.findall(found["whole"])
    whole, part, end = "".join(groups), found["part"] or "", found.end()
    if part:
        return Figure(end, "decimal", spot.numbers.decimal(whole, part), whole, part)
    reading = spot.numbers.sure("cardinal", whole)
    if not found["group"] and "lakhs" in spot.data.forms:  # grouped as in India
        reading = either(spot.numbers.say("lakhs", whole), reading)
    if len(groups) == 2 and found["group"] == spot.language.decimal_mark:
        decimal = spot.numbers.decimal(*groups)
        if found[0].endswith(",000"):  # more often an English thousand than three zero decimals
            decimal = either(decimal, loose(reading))
        return Figure(end, "decimal", decimal, *groups)
    if found["group"] == " " and not spot.data.numbers.space_groups and " 0" not in found[0]:
        reading = either(reading, tuple(spot.numbers.sure("cardinal", group) for group in groups))
    return Figure(end, "cardinal", reading, whole)


def _decimal(spot: Spot) -> Figure | None:
    found = _DECIMAL.match(spot.text, spot.start)
    if not found or len(found["whole"]) > 18:
        return None
    whole, part = found["whole"] or "0", found["part"]
    reading = spot.numbers.decimal(whole, part)
    if "," in found[0] and spot.language.decimal_mark == ".":  # "1,2" is likelier a list
        reading = either(
            tuple(spot.numbers.sure("group", n) for n in (whole, part)), loose(reading)
        )
        return Figure(found.end(), "cardinal", reading)
    return Figure(found.end(), "decimal", reading, whole, part)


def _integer(spot: Spot) -> Figure | None:
    found = _INTEGER.match(spot.text, spot.start)
    if not found:
        return None
    reading = spot.numbers.sure("cardinal", found[0])
    return Figure(found.end(), "cardinal", reading, found[0], plain=True)


def _fraction(spot: Spot) -> Figure | None:
    found = _FRACTION.match(spot.text, spot.start)
    if not found:
        return None
    if found["vulgar"]:
        n, d = map(int, unicodedata.normalize("NFKC", found["vulgar"]).split("⁄"))
    else:
        n, d = int(found["n"]), int(regex.sub(r"\D", "", found["d"]))
    whole, end = found["whole"], found.end()
    if whole and n >= d:
        return None
    reading = spot.say(spot.data.numbers.fraction, end, n=n, d=d) or SILENT
    if not whole and "÷" in spot.data.symbols and spot.stands("sum", end):
        divided = (spot.numbers.sure("plain", n), constant(spot.data.symbols["÷"]))
        reading = either(reading, (*divided, spot.numbers.sure("cardinal", d)))
    if whole:
        mixed = spot.say(spot.data.numbers.mixed, end, whole=Digits(whole), fraction=reading)
        reading = mixed or reading
    halves = ("0" if whole is None else whole, "5") if (n, d) == (1, 2) else ("", "")
    return Figure(end, "fraction", reading, *halves)
