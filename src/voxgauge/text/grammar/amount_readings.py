"""Gives the readings of an amount: a bare number, a year, a price or a measurement."""

from voxgauge.text.grammar.amounts import Amount, parse_amounts
from voxgauge.text.grammar.labels import say_in_hundreds, say_letters, say_serial
from voxgauge.text.grammar.numbers import MAX_DIGITS
from voxgauge.text.grammar.spans import ScanContext, Span
from voxgauge.text.grammar.templates import Digits, fixed_reading
from voxgauge.text.lattice import SILENT, Reading, either, loose

_YEARS = range(1000, 2100)


def read_amount(context: ScanContext) -> list[Span]:
    """Return a span for each way to parse an amount at this place."""
    return [
        Span(amount.end, "year" if _may_be_year(amount) else amount.kind, _say(context, amount))
        for amount in parse_amounts(context)
    ]


def say_number(context: ScanContext, amount: Amount) -> Reading:
    """Return the readings of an amount's number and scale word, without its sign and unit.

    "1.5 million" and "1,500,000" can each be read as the other.
    """
    number, value = amount.number, _integer_value(amount)
    scale_names = context.language.unit_tables.scale_names
    as_written = _say_before_noun(context, amount) or number.reading
    options: list[Reading | None]
    if amount.scale:
        options = [(as_written, amount.scale.names)]
        if value is not None:
            options.append(context.numbers.say("cardinal", value))
        if number.ends_in_half:
            every_name = either(amount.scale.names, scale_names[amount.scale.power])
            options.append(_say_and_a_half(context, amount, number.whole, every_name))
        return either(*options)

    options = [as_written]
    if number.ends_in_half:
        options.append(_say_and_a_half(context, amount, number.whole, SILENT))
    if not value:
        return either(*options)
    for power, names in scale_names.items():
        whole, decimals = number.whole[:-power], number.whole[-power:].rstrip("0")
        if 0 < len(whole) <= 4 and 0 < len(decimals) <= min(3, power - 2):
            options.append((context.numbers.decimal(whole, decimals), names))
            if decimals == "5":
                options.append(_say_and_a_half(context, amount, whole, names))
        elif value == 10**power // 2 and power > 4:  # "half a million", but not "half a thousand"
            options.append(_say_and_a_half(context, amount, "0", names))
    return either(*options)


def add_unit(context: ScanContext, amount: Amount, said_number: Reading) -> Reading:
    """Add the amount's unit or currency to the readings of its number, in the form that agrees."""
    data, unit, number = context.data.units, amount.unit, amount.number
    if unit is None:
        return said_number
    template = data.amount
    if amount.scale or number.whole.endswith("00000"):
        template, names = data.large_amount, unit.plural
    elif number.kind == "fraction":
        names = either(unit.singular, unit.plural)
    elif number.is_one:
        names = unit.singular
    elif number.decimals or number.whole.endswith("1"):
        names = either(unit.plural, unit.singular)
    else:
        names = unit.plural
    if not unit.is_in_words:
        template = data.phrases.get(unit.key) or template
    # The slot `one` has no words. It enables the readings that suit exactly one, like "an hour".
    is_exactly_one = (
        number.is_one
        and not amount.scale
        and said_number in (number.reading, _say_before_noun(context, amount))
    )
    one = SILENT if is_exactly_one else None
    said = context.fill(template, amount.end, amount=said_number, unit=names, one=one)
    return said or said_number


def add_sign_and_per(context: ScanContext, amount: Amount, said: Reading) -> Reading:
    """Add the amount's sign and its "per hour" to the readings of the rest of it."""
    data = context.data
    if amount.per:
        said = context.fill(data.units.per, amount.end, amount=said, per=amount.per) or said
    if not amount.sign:
        return said
    signed = (fixed_reading(data.numbers.signs[amount.sign]), said)
    may_be_temperature = not amount.unit or amount.unit.key.startswith(("temperature", "angle"))
    if amount.sign == "-" and may_be_temperature:
        return either(signed, context.fill(data.units.below_zero, amount.end, amount=said))
    return signed


def _may_be_year(amount: Amount) -> bool:
    number = amount.number
    if not (amount.is_bare and number.is_only_digits):
        return False
    return len(number.whole) == 4 and int(number.whole) in _YEARS


def _say(context: ScanContext, amount: Amount) -> Reading:
    """Return all the readings of an amount, with the usual one first."""
    if amount.is_bare and amount.number.is_only_digits:
        return _say_bare_integer(context, amount)
    said_number = say_number(context, amount)
    unit_last = add_unit(context, amount, said_number)
    with_half, with_cents = _say_with_unit_inside(context, amount)
    options: list[Reading | None]
    if amount.kind == "money":
        options = [with_cents, unit_last, with_half]
    else:
        options = [unit_last, with_cents, with_half]
    if amount.currency_letters:  # "USD 5" may be read in the order in which it is written.
        options.append((say_letters(context, amount.currency_letters), said_number))
    return add_sign_and_per(context, amount, either(*options))


def _say_bare_integer(context: ScanContext, amount: Amount) -> Reading:
    """Say a row of digits as a quantity, a year or a label, as far as its context allows each."""
    digits, numbers, end = amount.number.whole, context.numbers, amount.end
    if len(digits) > MAX_DIGITS:
        return numbers.say("digits", digits)
    if digits[0] == "0" and len(digits) > 1:
        if len(digits) > 2:
            return numbers.say("label", digits)
        return either(amount.number.reading, numbers.say("digits", digits))
    cardinal = say_number(context, amount)
    if len(digits) < 3:
        return cardinal

    def has_cue(cue: str) -> bool:
        return context.has_text_cue(cue, end)

    if has_cue("serial") or (len(digits) > 8 and has_cue("phone")):
        return say_serial(context, digits)
    year = numbers.say("year", digits) if _may_be_year(amount) and not has_cue("no_year") else None
    may_be_label = (
        context.is_transcript
        or has_cue("label")
        or context.follows(context.data.numbers.label_before)
    )
    if not may_be_label:
        if has_cue("quantity"):
            casual = say_in_hundreds(context, digits) if has_cue("casual") else None
            return either(year, cardinal, casual)
        if year and has_cue("year"):
            return year
        if has_cue("no_label"):
            return either(year, cardinal)
        if _is_in_prose(context, end):
            return either(year, cardinal, say_in_hundreds(context, digits))
    label = numbers.say("label", digits)
    if context.is_transcript and len(digits) < 5:
        label = loose(label)  # A transcript's "506" must not match the "5, 0, 6" of a text.
    return either(year, cardinal, label)


def _is_in_prose(context: ScanContext, end: int) -> bool:
    """Tell whether a number is among ordinary words, with no word such as "room" near it."""
    labelling = context.data.numbers.label_before
    return (
        context.has_text_cue("prose", end)
        and not context.follows(rf"(?:{labelling})\b[^.;!?]{{0,30}}")
        and not context.precedes(end, labelling)
    )


def _integer_value(amount: Amount) -> int | None:
    """Return the number multiplied by its scale, or None if that is no integer or is too long."""
    power = amount.scale.power if amount.scale else 0
    whole, decimals = amount.number.whole, amount.number.decimals.rstrip("0")
    if not whole or len(decimals) > power or len(whole) + power > MAX_DIGITS:
        return None
    return int(whole + decimals.ljust(power, "0"))


def _say_and_a_half(
    context: ScanContext, amount: Amount, whole: str, unit: Reading
) -> "Reading | None":
    """Say `whole` and a half of a unit or scale word, which may be silent."""
    template = context.data.numbers.half
    return context.fill(template, amount.end, whole=Digits(whole), unit=unit, name=unit or None)


def _say_before_noun(context: ScanContext, amount: Amount) -> "Reading | None":
    """Return the form that a small integer has before a noun, or None if that does not apply.

    German says "eine Stunde", and never "eins Stunde".
    """
    data, digits = context.data, amount.number.whole
    if context.is_transcript or "attributive" not in data.forms or amount.number.kind != "cardinal":
        return None
    has_noun = (amount.scale or amount.kind in ("unit", "money")) and not amount.sign
    if not has_noun and context.has_text_cue("noun", amount.end):
        ends_pair = context.follows(r"\d+ ?[-–:]")
        has_noun = not ends_pair and not context.follows(data.numbers.label_before)
    if has_noun and 0 < len(digits) < 4:
        return context.numbers.try_say("attributive", digits)
    return None


def _say_with_unit_inside(
    context: ScanContext, amount: Amount
) -> tuple["Reading | None", "Reading | None"]:
    """Return the readings like "un metro y medio", and those like "three euros eighty".

    Each is None if the amount cannot be said in that way.
    """
    unit, number, money = amount.unit, amount.number, context.data.money
    if unit is None or amount.scale or not number.decimals or unit.kind == "percent":
        return None, None
    names = unit.singular if number.whole == "1" else unit.plural
    with_half = None
    if number.ends_in_half:
        with_half = _say_and_a_half(context, amount, number.whole, either(names, unit.singular))
    cents = number.decimals.rstrip("0").ljust(2, "0")
    has_hundredths = unit.kind == "money" or unit.key == "length-meter"
    template = money.cents if unit.kind == "money" else context.data.units.metres
    if not (has_hundredths and template and number.kind == "decimal"):
        return with_half, None
    if len(cents) > 2 or cents == "00":
        return with_half, None
    with_cents = context.fill(
        template,
        amount.end,
        whole=Digits(number.whole),
        unit=names,
        cents=Digits(cents),
        tenths=int(cents[0]),
        hundredths=int(cents[1]),
        subunit=fixed_reading(money.subunits.get(unit.key, money.subunits["other"])),
    )
    return with_half, with_cents
