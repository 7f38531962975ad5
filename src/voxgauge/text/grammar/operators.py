"""Reads symbols, powers and scientific notation. A symbol between operands must be said."""

import unicodedata

import regex

from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import Digits, fixed_reading
from voxgauge.text.lattice import SILENT, Reading, either, first_path, without_silence

_DIGRAPHS = {"<=": "≤", ">=": "≥", "!=": "≠", "==": "="}
_POWER = regex.compile(
    r"\^(?<sign>-?)(?<exponent>\d{1,6})(?![.,]?\d)|(?<sign>⁻?)(?<exponent>[⁰¹²³⁴-⁹]{1,6})"
)
_SCIENTIFIC = regex.compile(
    r"(\d{1,3})(?:[.,](\d{1,18}))?(?:[eE]([-+])|(?<=[.,]\d+)[eE])(\d{1,3})\b"
)


def read_digraph(context: ScanContext) -> Span | None:
    """Read an operator that is typed as two signs, such as "<="."""
    end = context.start + 2
    symbol = _DIGRAPHS.get(context.text[context.start : end])
    if symbol is None:
        return None
    template = context.data.symbols.get(symbol)
    return Span(end, "symbol", fixed_reading(template) if template else symbol)


def read_symbol(context: ScanContext) -> Span | None:
    """Read one symbol by its name, as an operator, or as the start of a power such as "^8".

    Return None if the language has no reading for it.
    """
    text, start = context.text, context.start
    symbol, end = text[start], start + 1
    template = context.data.symbols.get(symbol)
    said = context.fill(template, end) if template else None
    # The cue "operands" holds where a symbol stands between numbers or variables.
    if symbol in "-–*<>^#/" and context.has_cue("operands", end):
        said = _say_operator(context, symbol, said)
    power = _POWER.match(text, start)
    if power and text[start - 1 : start] not in ("", " "):
        exponent = unicodedata.normalize("NFKC", power["exponent"])
        power_reading = _say_power(context, power.end(), power["sign"], exponent)
        own_name = said if power.end() == end else None  # such as "squared" for "²"
        may_mark_a_footnote = (
            symbol.isdigit() and not own_name and not context.has_cue("operands", power.end())
        )
        if power_reading and not may_mark_a_footnote:
            return Span(power.end(), "symbol", either(own_name, power_reading))
    if said is None:
        return None
    # The first reading is the usual one. A symbol that is usually silent gets no kind of span.
    is_usually_said = bool(first_path(said))
    return Span(end, "symbol" if is_usually_said else "", said)


def read_scientific(context: ScanContext) -> list[Span]:
    """Read a number such as "1.5e-3", as a power of ten or with the letter e.

    The span is exclusive: no other reading of these characters is accepted.
    """
    match = _SCIENTIFIC.match(context.text, context.start)
    if not match:
        return []
    whole, decimals, sign, exponent = match.groups()
    numbers = context.numbers
    power_reading = _say_power(context, match.end(), (sign or "").strip("+"), exponent)
    if power_reading is None:
        return []
    said_sign = fixed_reading(context.data.numbers.signs[sign]) if sign else SILENT
    said_exponent = either(
        (fixed_reading(context.data.symbols["×"]), numbers.say("plain", 10), power_reading),
        ("e", said_sign, numbers.say("plain", exponent)),
    )
    reading = (numbers.decimal(whole, decimals or ""), said_exponent)
    return [Span(match.end(), "decimal", reading, is_exclusive=True)]


def _say_operator(context: ScanContext, symbol: str, usual: "Reading | None") -> Reading:
    """Return the readings of a symbol between operands, given its `usual` readings elsewhere."""
    if symbol in "-–":
        minus = fixed_reading(context.data.numbers.minus)
        # A recogniser may write a dash as punctuation.
        return either(minus, SILENT) if context.is_transcript else minus
    if symbol == "*":
        return fixed_reading(context.data.symbols["×"])
    spoken = without_silence(usual) if usual else None
    return spoken or symbol


def _say_power(context: ScanContext, end: int, sign: str, exponent: str) -> "Reading | None":
    """Return readings like "to the minus three", or None if the language has none.

    The power ends at the offset `end`. The language's template may choose its words by what follows
    there, and by whether the exponent has a sign.
    """
    numbers = context.data.numbers
    minus = fixed_reading(numbers.signs["-"]) if sign else SILENT
    return context.fill(numbers.power, end, n=Digits(exponent), sign=minus, signed=int(bool(sign)))
