"""Reads dates, in digits or with the month's name, and abbreviated weekdays and months."""

import regex

from voxgauge.text.grammar.language import file_pattern
from voxgauge.text.grammar.roman import roman_value
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import Digits, Slots
from voxgauge.text.lattice import Reading, either, loose
from voxgauge.text.normalise import WORD

_NOT_INSIDE_NUMBER = r"(?<!\d[/.])(?!(?<=\d,)\d\d?\.)"
_THREE_NUMBERS = regex.compile(
    rf"{_NOT_INSIDE_NUMBER}(\d{{4}}|\d\d?)([-/.·]) ?(\d\d?)\2 ?(\d{{4}}|\d\d?)(?!\2?\d)"
)
_TWO_NUMBERS = regex.compile(rf"{_NOT_INSIDE_NUMBER}(\d\d?)([-/.])(\d\d?)(?![/.,:]?\d)")
_MONTH_AND_YEAR = regex.compile(
    rf"{_NOT_INSIDE_NUMBER}(?:(?<month>\d\d?)[-/.](?<year>[12]\d{{3}})"
    r"|(?<year>[12]\d{3})[-/.](?<month>\d\d?))(?![-/.,]?\d)"
)
_ROMAN_MONTH = regex.compile(r"(\d\d?)[ .](I[VX]|[VX]?I{1,3}|[VX])[ .]([12]\d{3})\b")
_DASH = regex.compile(r"\.? ?[-–] ?")
_DATE_FOLLOWS = regex.compile(r"\.?,? (?:\d|\p{Lu}\p{Ll}+\.? \d)|\.,? \p{Ll}")
_LINK = regex.compile(r"\.? ([\p{L}/&]{1,7}) ")
_WORD_AND_LINK = regex.compile(rf"\p{{L}}+{_LINK.pattern}", regex.REVERSE)
_SENTENCE_GOES_ON = regex.compile(r"\. \p{Ll}")
_SUFFIXED_DAY = regex.compile(r"\d(?:\p{Ll}{2}\b|\.?[º°])")
_EVERYDAY_DENOMINATORS = (2, 3, 4, 5, 8)


def read_date(context: ScanContext) -> list[Span]:
    """Read a date that starts with a digit."""
    span = (
        _read_three_numbers(context)
        or _read_day_and_month_name(context)
        or _read_month_and_year(context)
        or _read_two_numbers(context)
        or _read_roman_month(context)
    )
    return [span] if span else []


def read_month_first(context: ScanContext) -> list[Span]:
    """Read a date that starts with the month's name: "May 2024", "May 5, 2024" or "May 5-7"."""
    match = context.language.months.longest(context.text, context.start)
    if not match:
        return []
    month_end, month = match
    dates = context.data.dates
    one_day = rf"(\d\d?)(?:{dates.day_suffix})?\b(?![.,:]\d)"
    days_pattern = file_pattern(rf"\.?[ -](?:the )?{one_day}(?: ?[-–] ?{one_day})?")
    days = days_pattern.match(context.text, month_end)
    end, year = _parse_year(context, days.end() if days else month_end)
    if not days:
        span = _month_span(context, end, month, year) if year else None
    elif dates.order != "mdy" and not year and days[0][0] != ".":
        span = None
    elif days[2]:
        span = _range_of_days_span(context, end, (int(days[1]), int(days[2])), month, year)
    else:
        span = _date_span(context, end, int(days[1]), month, year, has_month_name=True)
    return [span] if span else []


def read_calendar_word(context: ScanContext) -> list[Span]:
    """Read an abbreviated weekday or month, or a range of them such as "Mon-Fri".

    A lone one may be an ordinary word. It is expanded only beside a dot, a date or another one.
    """
    text = context.text
    match = _parse_calendar_word(context, context.start)
    if not match:
        return []
    end, full_names = match
    written = text[context.start : end].lower()
    dash = _DASH.match(text, end)
    if dash and (last := _parse_calendar_word(context, dash.end())):
        last_end, last_names = last
        first = either(full_names, written)
        second = either(last_names, text[dash.end() : last_end].lower())
        said = context.fill(context.data.numbers.range, last_end, first=first, second=second)
        return [Span(last_end, "range", either(said, (first, second)))]
    if full_names == written or context.has_text_cue("no_date", end):
        return []
    is_dotted = text[context.start].isupper() and text.startswith(".", end)
    if is_dotted or _DATE_FOLLOWS.match(text, end) or _is_linked_to_calendar_word(context, end):
        return [Span(end, "", either(written, loose(full_names)))]
    return []


def _read_three_numbers(context: ScanContext) -> Span | None:
    """Read a date such as "31/12/2025" or "2025-12-31"."""
    match = _THREE_NUMBERS.match(context.text, context.start)
    if not match:
        return None
    first, separator, second, third = match.groups()
    has_short_year_first = context.data.dates.order == "ymd" and len(first) == 2 and len(third) < 4
    if len(first) == 4 or has_short_year_first:
        day, month, year = int(third), int(second), first
    else:
        day, month = _day_and_month(context, int(first), int(second), separator)
        year = third
    span = _date_span(context, match.end(), day, month, year) if len(year) > 1 else None
    if span is None:
        return None
    return span._replace(is_exclusive=len(year) == 4 or separator == "/")


def _read_day_and_month_name(context: ScanContext) -> Span | None:
    """Read a date such as "5th of May", with or without a year."""
    dates, text = context.data.dates, context.text
    pattern = rf"(\d\d?)(?:{dates.day_suffix})?(?: (?:{dates.link}) |[ -]?)"
    day = file_pattern(pattern).match(text, context.start)
    match = context.language.months.longest(text, day.end()) if day else None
    if not day or not match:
        return None
    month_end, month = match
    end, year = _parse_year(context, month_end)
    span = _date_span(context, end, int(day[1]), month, year, has_month_name=True)
    name = text[day.end() : month_end]
    if span is None or year or not name.islower() or name in context.language.full_months:
        return span
    # In "5 mar" and "3 set", what looks like a month may be an ordinary word.
    as_words = (context.numbers.say("cardinal", day[1]), name)
    return span._replace(reading=either(span.reading, as_words))


def _read_month_and_year(context: ScanContext) -> Span | None:
    """Read a month and a year in digits, such as "12/2025" or "2025-03"."""
    match = _MONTH_AND_YEAR.match(context.text, context.start)
    if not match or not 1 <= int(match["month"]) <= 12:
        return None
    has_unusual_order = match.start("year") == context.start and context.data.dates.order != "ymd"
    if has_unusual_order and (match["month"][0] != "0" or "." in match[0]):
        return None
    return _month_span(context, match.end(), int(match["month"]), match["year"])


def _read_two_numbers(context: ScanContext) -> Span | None:
    """Read "3/4", "24.12" or "05-06" as a day and a month, if the context allows that.

    The same characters may be a fraction, a decimal or a range. A sure date may rule those out, and
    a doubtful one gets no kind, so that their readings come first.
    """
    match = _TWO_NUMBERS.match(context.text, context.start)
    if not match:
        return None
    first, separator, second = int(match[1]), match[2], int(match[3])
    dates, end, is_text = context.data.dates, match.end(), not context.is_transcript
    day, month = _day_and_month(context, first, second, separator)
    is_portion = context.has_text_cue("portion", end)
    is_sure = context.follows(dates.surely_before) or (
        context.has_text_cue("date", end) and not is_portion
    )
    has_cue = is_sure or context.follows(dates.maybe_before)
    is_padded = match[1][0] == "0" or match[3][0] == "0"
    may_be_fraction = first < second and second in _EVERYDAY_DENOMINATORS and not is_padded
    # German and some other languages end a date with a dot: "24.12."
    has_final_dot = context.text.startswith(".", end) and r"\." in dates.day_suffix.split("|")

    if separator == "/":
        is_possible = has_cue or not is_text or not may_be_fraction
    elif separator == ".":
        is_section_number = has_final_dot and context.follows(context.data.numbers.label_before)
        if has_final_dot and not is_section_number:
            is_sure = has_cue or bool(_SENTENCE_GOES_ON.match(context.text, end))
        is_possible = (
            context.language.decimal_mark != "."
            and (has_cue or has_final_dot or is_text)
            and (day, month) == (first, second)
        )
    else:
        is_possible = (
            (has_cue or is_padded) and context.language.date_order != "mdy" and second <= 12
        )
    if not is_possible or (is_portion and not (is_sure or is_padded)):
        return None

    span = _date_span(context, end, day, month, None)
    if span is None:
        return None
    if is_sure:
        return span._replace(is_exclusive=is_text and (separator == "/" or has_final_dot))
    if separator == "/":
        return span._replace(kind="") if may_be_fraction else span
    return span if has_cue or is_padded else span._replace(kind="", reading=loose(span.reading))


def _read_roman_month(context: ScanContext) -> Span | None:
    """Read a date whose month is a Roman numeral, such as "3 V 1791"."""
    match = _ROMAN_MONTH.match(context.text, context.start)
    if not match:
        return None
    return _date_span(context, match.end(), int(match[1]), roman_value(match[2]), match[3])


def _day_and_month(
    context: ScanContext, first: int, second: int, separator: str
) -> tuple[int, int]:
    """Return two numbers as (day, month). Only a number above 12 overrides the language's order."""
    order = context.language.date_order
    month_first = order == "ymd" or (order == "mdy" and separator != ".")
    day, month = (second, first) if month_first else (first, second)
    return (month, day) if month > 12 else (day, month)


def _date_span(
    context: ScanContext,
    end: int,
    day: int,
    month: int,
    year: str | None,
    *,
    has_month_name: bool = False,
) -> Span | None:
    """Return the span for a day of a month, or None if the numbers are no date.

    If the text has the month's name, the month may not be read as a number.
    """
    if not (1 <= day <= 31 and 1 <= month <= 12):
        return None
    dates = context.data.dates
    is_suffixed = bool(_SUFFIXED_DAY.search(context.text, context.start, end))
    said = context.fill(
        dates.day,
        end,
        d=day,
        m=None if has_month_name else month,
        month=context.language.month_names.get(month),
        suffixed=int(is_suffixed and not context.is_transcript),
    )
    if year:
        said = context.fill(dates.with_year, end, date=said, **_year_slots(context, year))
    return Span(end, "date", said) if said else None


def _month_span(context: ScanContext, end: int, month: int, year: str) -> Span | None:
    """Return the span for a month of a year."""
    name, slots = context.language.month_names.get(month), _year_slots(context, year)
    said = context.fill(context.data.dates.month_year, end, m=month, month=name, **slots)
    return Span(end, "date", said) if said else None


def _range_of_days_span(
    context: ScanContext, end: int, days: tuple[int, int], month: int, year: str | None
) -> Span | None:
    """Return the span for the first and the last of some days in one month, as in "May 5-7"."""
    dates = context.data.dates
    first, last = (_date_span(context, end, day, month, None, has_month_name=True) for day in days)
    if not first or not last:
        return None
    second = either(context.fill(dates.day_alone, end, d=days[1]), last.reading)
    said = context.fill(context.data.numbers.range, end, first=first.reading, second=second)
    if year:
        said = context.fill(dates.with_year, end, date=said, **_year_slots(context, year))
    return Span(end, "range", said) if said else None


def _year_slots(context: ScanContext, digits: str) -> Slots:
    """Return the template slots for a year. Two digits may also be read with their century."""
    said = context.numbers.say("year", digits)
    if len(digits) == 2:
        century = "20" if int(digits) < 50 else "19"
        said = either(said, context.numbers.say("year", century + digits))
    return {"year": said, "y": Digits(digits)}


def _parse_year(context: ScanContext, offset: int) -> tuple[int, str | None]:
    """Return the end and the digits of a year after a month or a day, or `offset` and None."""
    link = context.data.dates.link
    pattern = rf"\.?(?:(?:,? |[-/])(?:(?:{link}) )?([12]\d{{3}})|(?: '|-)(\d\d))\b(?![.,:]\d)"
    match = file_pattern(pattern).match(context.text, offset)
    return (match.end(), match[1] or match[2]) if match else (offset, None)


def _parse_calendar_word(context: ScanContext, offset: int) -> tuple[int, Reading] | None:
    """Return the end and the full names of a weekday or month. The Spanish "mar" is both."""
    language = context.language
    matches = list(language.weekdays.matches(context.text, offset))
    for end, month in language.months.matches(context.text, offset):
        matches.append((end, language.month_names[month]))
    if not matches:
        return None
    return matches[0][0], either(*(names for _, names in matches))


def _is_linked_to_calendar_word(context: ScanContext, end: int) -> bool:
    """Tell whether "to" or "and" links the span to a weekday or month, as in "Mo bis Fr"."""

    def is_link(word: str) -> bool:
        link_words = WORD.findall(f"{context.data.numbers.range} {context.data.symbols['&']}")
        return not word.isalpha() or word in link_words

    ahead = _LINK.match(context.text, end)
    if ahead and is_link(ahead[1]) and _parse_calendar_word(context, ahead.end()):
        return True
    behind = _WORD_AND_LINK.match(context.text, max(context.start - 20, 0), context.start)
    return bool(behind and is_link(behind[1]) and _parse_calendar_word(context, behind.start()))
