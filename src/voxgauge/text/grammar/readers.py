"""Calls the readers that may apply at one place in a text, and chooses among their spans."""

import re

import regex

from voxgauge.text.grammar import dates, labels, operators
from voxgauge.text.grammar.abbreviations import read_abbreviation, read_lone_unit
from voxgauge.text.grammar.amount_readings import read_amount
from voxgauge.text.grammar.foreign import foreign_language
from voxgauge.text.grammar.ranges import DASH, read_range, read_ratio, read_season
from voxgauge.text.grammar.roman import read_roman
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import Digits, fixed_reading
from voxgauge.text.grammar.times import read_time
from voxgauge.text.grammar.written_numbers import FRACTION_CHARACTERS
from voxgauge.text.lattice import SILENT, Reading, either, loose
from voxgauge.text.normalise import LETTER

_OPENS_NUMBER = regex.compile(
    rf"[-–+±(]?(?:\p{{Sc}} ?-?\.?)?[\d{FRACTION_CHARACTERS}]|\+ \d\d \d|(?<![{LETTER}\d.])\.\d",
    regex.V1,
)
_SHORT_NUMBER_BEFORE_WORD = re.compile(r"[0-9]{1,5} [^\W\d]")
# This is an elided article before an acronym or an abbreviation: "l'ONU", "l'avv. Rossi".
_ELIDED_ARTICLE = regex.compile(r"(\p{L}\p{Ll}{0,5})'(?=\p{Lu}{2}|[aeiou]\p{Ll}{1,3}\. \S)")
_ELIDED_BEFORE_CAPITAL = regex.compile(r"(\p{L}\p{Ll}{0,5})'(\p{Lu}\p{Ll}++)(?![\w'])")
_MULTIPLICATION = regex.compile(
    r"(?<=\d(?: ?\p{L}{1,2})? ?)(?<!\b0|\d\p{L}{1,2}(?<!m))[xX*](?= ?\d)|(?<=\d)x\b"
)
_NUMBER_AND_CAPITAL = regex.compile(r"\d+[A-Z]")
_NEVER_PART_OF_A_CODE = ("unit", "money", "time", "date", "ordinal", "decimal", "address")
_DOT_IN_NAME = regex.compile(r"(?<=\w)\.\p{Ll}")  # "Node.js"
# These signs count as words even if the language has no name for them.
_NEVER_SILENT = regex.compile(r"[\p{Sc}\p{N}%‰&@§°+×÷=±[∀-⋿--[∗∘∙∣∶∼⋅⋮⋯]]]", regex.V1)
_SILENT_PUNCTUATION = frozenset("!('.")  # The scanner has already skipped the other punctuation.


def read_span(context: ScanContext, word: str | None) -> Span | None:
    """Return the span that starts at this place, or None if there is none.

    `word` is the word that starts there, or None at a digit or a sign. Beside a foreign word, the
    span also gets its readings in that word's language.
    """
    span = _read_in_one_language(context, word)
    other_language = foreign_language(context, span) if span else None
    if span is None or other_language is None:
        return span
    other_context = ScanContext(context.text, context.start, other_language, context.is_transcript)
    other = _read_in_one_language(other_context, word)
    if other and other.end <= span.end and context.text[other.end : span.end] in ("", "."):
        return span._replace(reading=either(span.reading, loose(other.reading)))
    return span


def _read_in_one_language(context: ScanContext, word: str | None) -> Span | None:
    """Return the span at this place in the context's own language, or None."""
    text, start = context.text, context.start
    if text[start] in "xX*" and _MULTIPLICATION.match(text, start):
        return Span(start + 1, "symbol", fixed_reading(context.data.symbols["×"]))
    if text[start] in "-–—~" and context.has_cue("link", start + 1):  # "3天-5天" has no minus.
        link = context.fill(context.data.numbers.range, start + 1, first=SILENT, second=SILENT)
        return Span(start + 1, "range", link or SILENT)
    if word is None:
        number = _read_at_number(context) if _OPENS_NUMBER.match(text, start) else None
        return number or _read_at_symbol(context)
    if elided := _ELIDED_ARTICLE.match(text, start):
        return Span(elided.end(), "", elided[1].lower())
    joined = _ELIDED_BEFORE_CAPITAL.match(text, start)
    if joined and joined[2][0] in context.data.spelling.capitals:  # It may have lost its accent.
        apart = (joined[1].lower(), context.language.spelling.readings(joined[2]))
        return Span(joined.end(), "", either(joined[0].lower(), apart))
    return _read_at_word(context)


def _read_at_number(context: ScanContext) -> Span | None:
    """Return the best span that starts with a digit, or with a sign or currency before one."""
    spans = _with_ranges(context, _read_values(context))
    if _SHORT_NUMBER_BEFORE_WORD.match(context.text, context.start):
        return _best(spans)  # It cannot be a phone number, a version or a code.
    for phone in labels.read_phone(context):
        date_spans = [span for span in spans if span.kind == "date"]
        if not any(date.is_exclusive or date.end == phone.end for date in date_spans):
            spans.insert(0, phone)
    spans += labels.read_version(context)
    spans += operators.read_scientific(context)
    spans += read_season(context)
    return _span_or_code(context, _best(spans))


def _read_at_word(context: ScanContext) -> Span | None:
    """Return the best span that starts with a letter."""
    spans = [
        *labels.read_address(context),
        *dates.read_month_first(context),
        *read_abbreviation(context),
        *_with_ranges(context, _read_values(context)),
        *dates.read_calendar_word(context),
        *labels.read_acronym(context),
        *read_lone_unit(context),
    ]
    return _span_or_code(context, _best(spans))


def _read_at_symbol(context: ScanContext) -> Span | None:
    """Return the span that starts with a sign, or None if the sign is silent."""
    text, start = context.text, context.start
    symbol = text[start]
    if symbol == "." and _DOT_IN_NAME.match(text, start):
        return Span(start + 1, "", either(SILENT, fixed_reading(context.data.address["."])))
    if digraph := operators.read_digraph(context):
        return digraph
    if symbol in _SILENT_PUNCTUATION:
        return None
    span = (
        _best(_read_file_patterns(context) + read_abbreviation(context))
        or operators.read_symbol(context)
        or _best(read_lone_unit(context))
    )
    if span is None and _NEVER_SILENT.match(symbol):
        return Span(start + 1, "", symbol)
    return span


def _read_values(context: ScanContext) -> list[Span]:
    """Return the spans for one value at this place, such as a date, a time or an amount."""
    spans = _read_file_patterns(context)
    if context.text[context.start].isdecimal():
        spans += dates.read_date(context) + read_time(context)
        return spans + read_amount(context) + read_ratio(context)
    return spans + read_amount(context) + read_roman(context)


def _with_ranges(context: ScanContext, spans: list[Span]) -> list[Span]:
    """Return the spans, and the ranges that begin with one of them."""
    ranges = []
    for end in {span.end for span in spans if DASH.match(context.text, span.end)}:
        left = _best([span for span in spans if span.end == end])
        if left and (whole_range := read_range(context, left, _read_best_value)):
            ranges.append(whole_range)
    return spans + ranges


def _read_best_value(context: ScanContext) -> Span | None:
    return _best(_read_values(context))


def _read_file_patterns(context: ScanContext) -> list[Span]:
    """Return a span for each of the language file's `patterns` that matches at this place."""
    spans = []
    other_side = "text" if context.is_transcript else "transcript"
    text, start = context.text, context.start
    for expression, pattern in context.language.patterns_starting_with(text[start]):
        match = expression.match(text, start)
        if not match or pattern.side == other_side:
            continue
        slots = {
            name: _slot_value(context, captured)
            for name, captured in match.groupdict().items()
            if captured is not None
        }
        if said := context.fill(pattern.say, match.end(), **slots):
            spans.append(Span(match.end(), pattern.kind, said, pattern.only))
    return spans


def _slot_value(context: ScanContext, captured: str) -> "Reading | Digits":
    """Turn what a pattern's group captured into a slot's value: its digits, or else its letters."""
    digits = "".join(filter(str.isdecimal, captured))
    if digits:
        return Digits(digits)
    return labels.say_letters(context, captured) if captured else SILENT


def _best(spans: list[Span]) -> Span | None:
    """Merge the longest spans into one span that has all their readings.

    If one of them is exclusive, it alone is kept. Spans without a kind come last.
    """
    if len(spans) < 2:
        return spans[0] if spans else None
    end = max(span.end for span in spans)
    longest = [span for span in spans if span.end == end]
    longest.sort(key=lambda span: not span.kind)
    for span in longest:
        if span.is_exclusive:
            return span
    return Span(end, longest[0].kind, either(*(span.reading for span in longest)))


def _span_or_code(context: ScanContext, span: Span | None) -> Span | None:
    """Choose between a span and a code at the same place, such as "5G" or "A4".

    The code usually wins if the span would end in the middle of it.
    """
    if span and _MULTIPLICATION.match(context.text, span.end):
        return span
    code = _best(labels.read_code(context))
    if span is None or code is None:
        return span or code
    if code.end < span.end:
        return span
    if context.has_text_cue("code", code.end):
        return code
    if code.end == span.end:
        # "221B" may be a house, or 221 billion.
        is_unsure = not span.kind or _NUMBER_AND_CAPITAL.fullmatch(
            context.text, context.start, span.end
        )
        return _best([span, code]) if is_unsure else span
    is_complete = context.text.startswith("-", span.end) and span.kind in _NEVER_PART_OF_A_CODE
    return span if is_complete else code
