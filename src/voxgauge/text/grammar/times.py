"""Reads times of day, and durations in minutes and seconds.

The *meridiem* is a written "a.m." or "p.m.". A *period* is a phrase such as "in the morning".
"""

from functools import cache

import regex

from voxgauge.text.grammar.language import Language, file_pattern
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import fixed_reading
from voxgauge.text.lattice import Reading, either, loose, spoken_paths
from voxgauge.text.normalise import join_words

_MERIDIEM = r" ?(?<meridiem>[ap])(?:\. ?m\.?|m)\b"
_WITHOUT_COLON = regex.compile(r"(1?\d|2[0-3])([0-5]\d)(?<!00)(?![.,:]?\d)")


def read_time(context: ScanContext) -> list[Span]:
    """Read a time such as "19:30", "7.30", "7h30" or "7 p.m.", or a duration such as "45:10"."""
    times = context.data.times
    match = _time_pattern(context.language).match(context.text, context.start)
    if not match or not (match["separator"] or match["meridiem"]):
        return _read_time_without_colon(context) if context.is_transcript else []
    hour, minute, end = int(match["hour"]), int(match["minute"] or 0), match.end()
    separator = match["separator"]
    has_one_colon = separator == ":" and not match["second"]
    if hour > 24:
        duration = context.fill(times.duration, end, m=hour, s=minute) if has_one_colon else None
        return [Span(end, "time", duration)] if duration else []

    is_marked = bool(match["meridiem"] or match["suffix"])
    has_cue = context.follows(times.before) or context.has_text_cue("clock", end)
    has_decimal_point = context.language.decimal_mark == "."
    is_doubtful = separator == "." and not (is_marked or has_cue)
    if is_doubtful and has_decimal_point and not context.is_transcript:
        return []
    options = _say_time_of_day(context, match)
    if has_one_colon and not (is_marked or context.is_transcript):
        if context.has_text_cue("elapsed", end):
            options.append(context.fill(times.duration, end, m=hour, s=minute))
        has_cue = has_cue or _is_typical_time(context, end, hour, minute)
    # A cue rules out the other readers, unless the numbers could still be a decimal.
    sure_separators = (":",) if context.is_transcript or has_decimal_point else (":", ".")
    is_exclusive = is_marked or (has_cue and separator in sure_separators)
    return [Span(end, "" if is_doubtful else "time", either(*options), is_exclusive)]


def _say_time_of_day(context: ScanContext, match: "regex.Match[str]") -> list["Reading | None"]:
    """Return the ways to say a time: as written, on the 12-hour clock, and by a name ("noon")."""
    times, end = context.data.times, match.end()
    written_hour, minute = int(match["hour"]), int(match["minute"] or 0)
    meridiem = (match["meridiem"] or "").lower()
    hour = written_hour  # on the 24-hour clock
    if meridiem and 1 <= hour <= 12:
        hour = hour % 12 + 12 if meridiem == "p" else hour % 12

    as_written = _say_clock(context, match, written_hour)
    in_twelve_hours = _say_clock(context, match, _twelve_hour(hour))
    period = _say_period(context, hour % 24)
    with_period = context.fill(times.with_period, end, time=in_twelve_hours, period=period)
    by_name = None
    if not match["second"]:
        by_name = context.fill(times.named, end, h=hour % 24, m=minute, to=60 - minute)

    if meridiem:
        return [(as_written, meridiem, "m") if as_written else as_written, with_period, by_name]
    any_period = _period_pattern(context.language)
    if context.precedes(end, any_period) or context.follows(any_period):
        return [as_written, in_twelve_hours, by_name]
    if hour != _twelve_hour(hour):
        if context.is_transcript or not in_twelve_hours:
            return [as_written, with_period, by_name]
        return [as_written, with_period, by_name, loose(in_twelve_hours)]
    # Where the 12-hour clock is usual, "7:00" does not tell the period, but "07:00" does.
    is_period_known = match["hour"][0] == "0" or not times.twelve_hour
    if is_period_known and not context.is_transcript:
        return [as_written, with_period, by_name]
    return [as_written, by_name]


def _say_clock(context: ScanContext, match: "regex.Match[str]", hour: int) -> "Reading | None":
    """Say the minutes and seconds of the matched time together with this hour."""
    times, end, minute = context.data.times, match.end(), int(match["minute"] or 0)
    slots = {
        "h": hour,
        "h12": _twelve_hour(hour),
        "next": hour + 1,
        "next12": _twelve_hour(hour + 1),
        "m": minute,
        "to": 60 - minute,
        "from_half": abs(minute - 30),
        "suffixed": int(bool(match["suffix"])),
        "padded": int(match["hour"][0] == "0"),
    }
    if match["second"] is None:
        return context.fill(times.clock, end, **slots)
    with_seconds = context.fill(times.seconds, end, s=int(match["second"]), **slots)
    without_seconds = context.fill(times.clock, end, **slots) if match["second"] == "00" else None
    return either(with_seconds, without_seconds)


def _is_typical_time(context: ScanContext, end: int, hour: int, minute: int) -> bool:
    """Tell whether two numbers look so much like a time that they are no ratio or score."""
    may_be_score = hour > 12 and minute <= hour
    is_round = minute in (15, 30, 45) or (minute % 5 == 0 and not may_be_score)
    if hour <= 1 or not (is_round or (context.data.times.twelve_hour and hour <= 12)):
        return False
    return not any(context.has_text_cue(cue, end) for cue in ("ratio", "score", "no_clock"))


def _read_time_without_colon(context: ScanContext) -> list[Span]:
    """Read a transcript's "745" as 7:45, if a word beside it marks it as a time."""
    match = _WITHOUT_COLON.match(context.text, context.start)
    if not match:
        return []
    times = context.data.times
    time_words = rf"(?:{_MERIDIEM}|{times.suffix}|{_period_pattern(context.language)})"
    if not (context.follows(times.before) or context.precedes(match.end(), time_words)):
        return []
    with_colon = ScanContext(f"{match[1]}:{match[2]}", 0, context.language, is_transcript=True)
    return [Span(match.end(), "", span.reading) for span in read_time(with_colon)]


def _twelve_hour(hour: int) -> int:
    """Return an hour as the 12-hour clock shows it."""
    return hour % 12 or 12


def _say_period(context: ScanContext, hour: int) -> Reading:
    """Return the names of the periods of the day that this hour belongs to."""
    names = []
    for hours, template in context.data.times.periods.items():
        first, last = map(int, hours.split("-"))
        if first <= hour <= last:
            names.append(fixed_reading(template))
    return either(*names)


@cache
def _time_pattern(language: Language) -> "regex.Pattern[str]":
    """Return a pattern for an hour, with any minutes, seconds, meridiem or suffix after it."""
    times = language.data.times
    # In German, "am" after a number is a preposition.
    not_a_word = "(?! am )" if "am" in language.data.units.words and not times.twelve_hour else ""
    return file_pattern(
        r"(?<!\d[:.,])(?<hour>\d\d?)"
        r"(?:(?<separator>[:.])(?<minute>[0-5]\d)(?::(?<second>[0-5]\d))?"
        rf"|(?<separator>(?: (?=h))?(?:{times.separator}))"
        r"(?: ?(?<minute>[0-5]\d)(?: ?(?:min|ph|p|m|')\b)?|\b))?"
        rf"(?![:.,]?\d)(?:{not_a_word}{_MERIDIEM}| ?(?<suffix>{times.suffix})\b|\b)"
    )


@cache
def _period_pattern(language: Language) -> str:
    """Return a pattern for the name of any period of the day."""
    periods = map(fixed_reading, language.data.times.periods.values())
    names = {join_words(list(path)) for period in periods for path in spoken_paths(period)}
    return "|".join(sorted(names))
