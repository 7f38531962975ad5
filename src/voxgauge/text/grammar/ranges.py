"""Reads two numbers with a sign between them: ranges, scores, subtractions, seasons and ratios."""

from collections.abc import Callable

import regex

from voxgauge.text.grammar.amount_readings import add_sign_and_per, add_unit, say_number
from voxgauge.text.grammar.amounts import Amount, parse_amounts
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import fixed_reading
from voxgauge.text.lattice import SILENT, Reading, either, loose

DASH = regex.compile(r"(?:[-–—~]|--| [-–—~] | ?[–~] ?)(?=-?[\p{Sc}\p{Lu}]{0,3}[\dIVX])")
_RATIO = regex.compile(r"(?<!\d:)(\d{1,7})(?::| : )(0|[1-9]\d{0,6})(?![:.,]?\d)")
_SEASON = regex.compile(r"(?<!\d[-/.])(1[89]\d\d|20\d\d)(?:/| / )(\d{4}|\d\d)(?![-/.,]?\d)")
_PUNCTUATION_DASHES = (" - ", " – ", " — ", "—", "--")  # These may mark only a pause.
_TEMPLATE_WORD = regex.compile(r"(?<![{\w])\w+")
_EQUALS = regex.compile(r" ?=")
_KINDS_OF_ENDS = {"cardinal", "decimal", "fraction", "year", "percent", "unit", "money"}
_KINDS_OF_ENDS |= {"date", "time", "ordinal", "roman"}


def read_range(
    context: ScanContext, left: Span, read_right: Callable[[ScanContext], Span | None]
) -> Span | None:
    """Read the span `left`, a dash, and the span that `read_right` finds after it, as one span."""
    dash = DASH.match(context.text, left.end) if left.kind in _KINDS_OF_ENDS else None
    if not dash:
        return None
    right_context = context.moved_to(dash.end())
    right = read_right(right_context)
    if not right or right.kind not in _KINDS_OF_ENDS:
        return None
    if (left.kind == "roman") != (right.kind == "roman"):
        return None
    pair = _DashedPair(context, left, dash[0], right)
    is_sum = context.has_cue("sum", right.end)
    if is_sum and (not context.is_transcript or _EQUALS.match(context.text, right.end)):
        return Span(right.end, "symbol", pair.as_subtraction, is_exclusive=True)

    options = pair.numeric_readings(right_context)
    if pair.may_be_punctuation:
        options.append((left.reading, right.reading))
    elif context.is_transcript:
        options.append((left.reading, loose(right.reading)))
    if context.is_transcript:
        options.append(pair.as_subtraction if is_sum else loose(pair.as_subtraction))
    return Span(right.end, "range", either(*options))


def read_season(context: ScanContext) -> list[Span]:
    """Read a year and the year after it, such as "2023/24"."""
    match = _SEASON.match(context.text, context.start)
    if not match:
        return []
    next_year = str(int(match[1]) + 1)
    if not next_year.endswith(match[2]):
        return []
    numbers, data, end = context.numbers, context.data, match.end()
    first = numbers.say("year", match[1])
    second = either(numbers.say("year", match[2]), numbers.say("year", next_year))
    as_range = context.fill(data.numbers.range, end, first=first, second=second)
    slash = either(SILENT, fixed_reading(data.address["/"])) if "/" in data.address else SILENT
    may_be_month = int(match[2]) <= 12 and data.dates.order == "ymd"
    reading = either((first, slash, second), as_range)
    return [Span(end, "range", reading, is_exclusive=not may_be_month)]


def read_ratio(context: ScanContext) -> list[Span]:
    """Read two integers with a colon between them, such as "16:9"."""
    match = _RATIO.match(context.text, context.start)
    if not match:
        return []
    end = match.end()
    said = context.fill(context.data.numbers.ratio, end, first=int(match[1]), second=int(match[2]))
    if not said:
        return []
    return [Span(end, "range", said, is_exclusive=context.has_text_cue("ratio", end))]


class _DashedPair:
    """Two spans with a dash between them. `low` and `high` are the same two ends as amounts."""

    def __init__(self, context: ScanContext, left: Span, dash: str, right: Span) -> None:
        self._context = context
        self._left = left
        self._right = right
        self.may_be_punctuation = dash in _PUNCTUATION_DASHES
        minus = fixed_reading(context.data.numbers.minus)
        self.as_subtraction: Reading = (left.reading, minus, right.reading)

    def numeric_readings(self, right_context: ScanContext) -> list["Reading | None"]:
        """Return the readings as a range or a score, with the usual one first."""
        context, left, right = self._context, self._left, self._right
        options: list[Reading | None] = [self._as_range(left.reading, right.reading)]
        low = next((amount for amount in parse_amounts(context) if amount.end == left.end), None)
        if low is None:
            return options
        if low.is_bare and low.number.is_only_digits and right.kind in ("date", "ordinal"):
            day = context.numbers.try_say("ordinal", low.number.whole)  # "3-5 May"
            options.append(self._as_range(day, right.reading) if day else None)

        high_ends = {right.end}
        if right.kind == "cardinal" and context.text[right.end - 1] == ".":
            high_ends.add(right.end - 1)  # The span took in the last dot of a sentence.
        high = next((one for one in parse_amounts(right_context) if one.end in high_ends), None)
        if high is None:
            return options
        if shared := self._with_shared_unit(low, high):
            options.insert(0 if low.unit and not high.unit else 1, shared)
        if _are_small_integers(low, high):
            options += self._as_short_year_range(low, high)
            options = self._with_scores(options, low, high)
        return options

    def _as_range(self, first: Reading, second: Reading) -> Reading:
        """Join two readings with "to", or with "and" after a word such as "between"."""
        context, numbers = self._context, self._context.data.numbers
        link = numbers.between.get(context.previous_word.lower())
        said = context.fill(numbers.range, self._right.end, first=first, second=second)
        return either((first, fixed_reading(link), second) if link else None, said)

    def _as_short_year_range(self, low: Amount, high: Amount) -> list[Reading]:
        """Return the readings of years such as "1939-45", or an empty list for any other pair."""
        first, second = low.number.whole, high.number.whole
        if self._left.kind != "year" or len(second) != 2 or not high.is_bare:
            return []
        numbers, first_year = self._context.numbers, self._left.reading
        short_year = numbers.say("year", second)
        return [
            self._as_range(first_year, numbers.say("year", first[:2] + second)),
            self._as_range(first_year, short_year),
            (first_year, loose(short_year)),
        ]

    def _with_scores(
        self, ranges: list["Reading | None"], low: Amount, high: Amount
    ) -> list["Reading | None"]:
        """Add the readings of two small integers as a score, a subtraction, or without the dash.

        If the pair is surely a score, its readings as a range are dropped.
        """
        context, end = self._context, self._right.end
        first, second = int(low.number.whole), int(high.number.whole)
        is_short = len(low.number.whole) < 4
        is_range = context.has_text_cue("range", end)
        is_score = is_short and context.has_text_cue("score", end)
        # A range rises. In a language that has cues for scores, a pair that does not is a score.
        falls = second <= first < 200 and "score" in context.data.cues and not context.is_transcript

        options = list(ranges)
        if high.is_bare and is_short and (is_score or falls or not is_range):
            template = context.data.numbers.score
            score = context.fill(
                template, end, first=first, second=second, same=int(first == second)
            )
            if score and (is_score or falls) and not is_range:
                options = []
            options.append(score)
        if self.may_be_punctuation and high.is_bare and falls and not (is_range or is_score):
            options.append(self.as_subtraction)
        if (is_score and not is_range) or _dash_may_be_silent(context, first, second, high):
            are_single_digits = len(low.number.whole) == len(high.number.whole) == 1
            right = self._right.reading
            options.append((self._left.reading, right if are_single_digits else loose(right)))
        return options

    def _with_shared_unit(self, low: Amount, high: Amount) -> "Reading | None":
        """Say "$5-10", "$5-$10" or "5-10%" with the unit once, and with it at both ends.

        Return None if the two ends share no unit or scale word.
        """
        context, unit = self._context, high.unit or low.unit
        if not (unit or high.scale) or (low.unit and high.unit and low.unit.key != high.unit.key):
            return None
        if low.per and low.per != high.per:
            return None
        high = high._replace(unit=unit)
        full_low = low._replace(unit=unit, scale=low.scale or high.scale)
        is_same_scale = not low.scale or (high.scale and high.scale.power == low.scale.power)
        first = either(say_number(context, full_low), low.number.reading if is_same_scale else None)
        if not is_same_scale or not low.scale:
            first = either(say_number(context, low), first)
        second = say_number(context, high)

        def signed(amount: Amount, said: Reading) -> Reading:
            return add_sign_and_per(context, amount._replace(per=None), said)

        once = add_unit(context, high, self._as_range(signed(low, first), signed(high, second)))
        twice = self._as_range(
            signed(low, add_unit(context, full_low, first)),
            signed(high, add_unit(context, high, second)),
        )
        return add_sign_and_per(context, high._replace(sign=""), either(once, twice))


def _are_small_integers(low: Amount, high: Amount) -> bool:
    """Tell whether both ends have at most four digits and no sign, and the first has no unit."""
    if not low.is_bare or high.sign:
        return False
    return all(end.is_only_digits and len(end.whole) <= 4 for end in (low.number, high.number))


def _dash_may_be_silent(context: ScanContext, first: int, second: int, high: Amount) -> bool:
    """Tell whether the dash may be left out, as in a score, two years or "two, three days"."""
    numbers = context.data.numbers
    if context.previous_word.lower() in _TEMPLATE_WORD.findall(numbers.range):
        return False  # "From" needs its "to".
    if first < second < 10 and second - first <= numbers.silent_range_gap:
        return True
    if not high.is_bare:
        return False
    may_be_score = not context.next_word(high.end) or context.follows(numbers.score_before)
    return first >= second or not 0 < first < 1000 or (second < 10 and may_be_score)
