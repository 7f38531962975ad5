"""Two numbers and the mark between them: ranges, scores and ratios."""

from collections.abc import Callable

import regex

from voxgauge.text.grammar.amounts import Amount, amounts, say_number, with_mark, with_sign
from voxgauge.text.grammar.spans import Span, Spot
from voxgauge.text.grammar.templates import constant
from voxgauge.text.lattice import SILENT, Reading, either, loose

DASH = regex.compile(r"(?:[-–—~]|--| [-–—~] | ?[–~] ?)(?=-?[\p{Sc}\p{Lu}]{0,3}[\dIVX])")
_RATIO = regex.compile(r"(?<!\d:)(\d{1,7})(?::| : )(0|[1-9]\d{0,6})(?![:.,]?\d)")
_SEASON = regex.compile(r"(?<!\d[-/.])(1[89]\d\d|20\d\d)(?:/| / )(\d{4}|\d\d)(?![-/.,]?\d)")
_PAUSES = (" - ", " – ", " — ", "—", "--")  # dashes that may be only punctuation
_TEMPLATE_WORD = regex.compile(r"(?<![{\w])\w+")
_EQUALS = regex.compile(r" ?=")
_ENDS = {"cardinal", "decimal", "fraction", "year", "percent", "unit", "money", "date", "time"}
_ENDS |= {"ordinal", "roman"}


def read_range(spot: Spot, left: Span, read: Callable[[Spot], Span | None]) -> Span | None:
    """`left`, a dash, and whatever `read` finds after it."""
    dash = DASH.match(spot.text, left.end) if left.kind in _ENDS else None
    if not dash:
        return None
    other = spot.moved(dash.end())
    right = read(other)
    if not right or right.kind not in _ENDS or (left.kind == "roman") != (right.kind == "roman"):
        return None
    numbers, end = spot.data.numbers, right.end
    subtraction = (left.reading, constant(numbers.minus), right.reading)
    if spot.stands("sum", end) and (not spot.heard or _EQUALS.match(spot.text, end)):
        return Span(end, "symbol", subtraction, only=True)

    def joined(first: Reading, second: Reading) -> Reading:
        link = numbers.between.get(spot.previous_word.lower())
        said = spot.say(numbers.range, end, first=first, second=second)
        return either((first, constant(link), second) if link else None, said)

    low = next((found for found in amounts(spot) if found.end == left.end), None)
    stop = end - (right.kind == "cardinal" and spot.text[end - 1] == ".")  # a sentence's last dot
    high = next((found for found in amounts(other) if stop <= found.end <= end), None)
    options: list[Reading | None] = [joined(left.reading, right.reading)]
    if low and low.is_bare and low.figure.plain and right.kind in ("date", "ordinal"):
        day = spot.numbers.say("ordinal", low.figure.whole)
        options.append(day and joined(day, right.reading))
    if low and high and (shared := _shared_marks(spot, low, high, joined)):
        options.insert(0 if low.mark and not high.mark else 1, shared)
    if low and high and _are_small_integers(low, high):
        first, second = low.figure.whole, high.figure.whole
        if left.kind == "year" and len(second) == 2 and high.is_bare:  # "1939-45"
            options.append(joined(left.reading, spot.numbers.sure("year", first[:2] + second)))
            short = spot.numbers.sure("year", second)
            options += [joined(left.reading, short), (left.reading, loose(short))]
        is_range, is_score = spot.cued("range", end), len(first) < 4 and spot.cued("score", end)
        # Ranges rise. Where a language can tell a score at all, a pair that does not is one.
        falls = int(second) <= int(first) < 200 and "score" in spot.data.cues and not spot.heard
        if high.is_bare and len(first) < 4 and (is_score or falls or not is_range):
            slots = {"first": int(first), "second": int(second), "same": int(first == second)}
            score = spot.say(numbers.score, end, **slots)
            if score and (is_score or falls) and not is_range:
                options = []
            options.append(score)
        if dash[0] in _PAUSES and high.is_bare and falls and not (is_range or is_score):
            options.append(subtraction)
        if (is_score and not is_range) or _dash_can_be_silent(spot, int(first), int(second), high):
            small = len(first + second) == 2
            options.append((left.reading, right.reading if small else loose(right.reading)))
    if dash[0] in _PAUSES or spot.heard:
        second_part = right.reading if dash[0] in _PAUSES else loose(right.reading)
        options.append((left.reading, second_part))
    if spot.heard:
        options.append(subtraction if spot.stands("sum", end) else loose(subtraction))
    return Span(end, "range", either(*options))


def _are_small_integers(low: Amount, high: Amount) -> bool:
    ends = (low.figure, high.figure)
    return low.is_bare and not high.sign and all(end.plain and len(end.whole) <= 4 for end in ends)


def _dash_can_be_silent(spot: Spot, first: int, second: int, high: Amount) -> bool:
    """In a score, a pair of years or "two, three days". Not in "2-4 days"."""
    numbers = spot.data.numbers
    if spot.previous_word.lower() in _TEMPLATE_WORD.findall(numbers.range):
        return False  # "from" needs its "to"
    if first < second < 10 and second - first <= numbers.silent_range_gap:
        return True
    if not high.is_bare:
        return False
    could_be_score = not spot.next_word(high.end) or spot.follows(numbers.score_before)
    return first >= second or not 0 < first < 1000 or (second < 10 and could_be_score)


def _shared_marks(
    spot: Spot, low: Amount, high: Amount, joined: Callable[[Reading, Reading], Reading]
) -> "Reading | None":
    """The unit of "$5-10", "$5-$10" or "5-10%" can be said once, or at both ends."""
    mark = high.mark or low.mark
    if not (mark or high.scale) or (low.mark and high.mark and low.mark.key != high.mark.key):
        return None
    if low.per and low.per != high.per:
        return None
    high = high._replace(mark=mark)
    full_low = low._replace(mark=mark, scale=low.scale or high.scale)
    same_scale = not low.scale or (high.scale and high.scale.power == low.scale.power)
    first = either(say_number(spot, full_low), low.figure.reading if same_scale else None)
    second = say_number(spot, high)
    if not same_scale or not low.scale:
        first = either(say_number(spot, low), first)

    def signed(amount: Amount, said: Reading) -> Reading:
        return with_sign(spot, amount._replace(per=None), said)

    once = with_mark(spot, high, joined(signed(low, first), signed(high, second)))
    twice = joined(
        signed(low, with_mark(spot, full_low, first)), signed(high, with_mark(spot, high, second))
    )
    return with_sign(spot, high._replace(sign=""), either(once, twice))


def read_season(spot: Spot) -> list[Span]:
    """A year and the next: "2023/24"."""
    found = _SEASON.match(spot.text, spot.start)
    if not found or not (following := str(int(found[1]) + 1)).endswith(found[2]):
        return []
    first, *seconds = (spot.numbers.sure("year", year) for year in (*found.groups(), following))
    second, end = either(*seconds), found.end()
    linked = spot.say(spot.data.numbers.range, end, first=first, second=second)
    slash = SILENT
    if "/" in spot.data.address:
        slash = either(SILENT, constant(spot.data.address["/"]))
    may_be_month = int(found[2]) <= 12 and spot.data.dates.order == "ymd"
    return [Span(end, "range", either((first, slash, second), linked), not may_be_month)]


def read_ratio(spot: Spot) -> list[Span]:
    found = _RATIO.match(spot.text, spot.start)
    if not found:
        return []
    said = spot.say(spot.data.numbers.ratio, found.end(), first=int(found[1]), second=int(found[2]))
    return [Span(found.end(), "range", said, spot.cued("ratio", found.end()))] if said else []
