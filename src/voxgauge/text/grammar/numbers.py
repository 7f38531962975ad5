"""Turns a string of digits into words: as a quantity, a year, a label, or digit by digit."""

from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import groupby, pairwise

from voxgauge.text.grammar.schema import NumberData, NumberForm
from voxgauge.text.grammar.spellout import IntegerSpeller, rbnf_engine
from voxgauge.text.grammar.templates import (
    Digits,
    Slots,
    TemplateEnvironment,
    fill_template,
    fixed_reading,
)
from voxgauge.text.lattice import SILENT, Reading, either, first_path, loose

MAX_DIGITS = 18  # CLDR has no words for more, so longer numbers are read digit by digit.
_LONGEST_GROUPED_RUN = 4  # People say "double" and "triple" only in runs as short as this.
_MAX_DECIMALS_AS_FRACTION = 6


class NumberReader:
    """Gives the readings of digits in one language, in a form that is chosen by its name.

    The built-in forms are the keys of `_built_in`. The form "plain" is the counting form without
    variants. The language file defines the others, such as "ordinal".
    """

    def __init__(self, data: NumberData, forms: Mapping[str, NumberForm], locale: str) -> None:
        for name, rules in data.rules.items():
            for value, rule in rules.items():
                rbnf_engine(locale).add_rule(str(value), rule, f"spellout-{name}")
        self._data = data
        self._locale = locale
        self._forms = {"plain": NumberForm(), "cardinal": NumberForm(), **forms}
        self._built_in = {
            "cardinal": self._cardinal,
            "digits": self._digits,
            "year": self._year,
            "label": self._label,
            "group": self._group,
            "chunk": self._chunk,
        }
        self._speller = cache(self._make_speller)
        self.try_say = lru_cache(maxsize=8192)(self._try_say)
        self._environment = TemplateEnvironment(self.try_say)

    def _try_say(self, form: str, digits: str) -> "Reading | None":
        """Return the readings of the digits in a form, or None if the form has none for them."""
        if form in self._built_in:
            return self._built_in[form](digits)
        return self._speller(form)(int(digits)) if len(digits) <= MAX_DIGITS else None

    def say(self, form: str, digits: str | int) -> Reading:
        """Return the readings of the digits in a form or, if it has none, digit by digit."""
        return self.try_say(form, str(digits)) or self._digits(str(digits))

    def in_chunks(self, digits: str, size: int) -> Reading:
        """Return the readings in groups of `size` digits. A shorter group is last or first."""
        options = []
        for first_cut in sorted({0, len(digits) % size}):
            cuts = sorted({0, *range(first_cut, len(digits), size), len(digits)})
            chunks = [digits[start:stop] for start, stop in pairwise(cuts)]
            options.append(tuple(self.say("chunk", chunk) for chunk in chunks))
        return either(*options)

    def decimal(self, whole: str, decimals: str) -> Reading:
        """Return the readings of a decimal number. Its trailing zeros may be left out."""
        options: list[Reading | None] = []
        for digits in dict.fromkeys((decimals, decimals.rstrip("0"))):
            if not digits:
                options.append(self.say("cardinal", whole))
                continue
            as_fraction = len(digits) <= _MAX_DECIMALS_AS_FRACTION
            as_number = 1 < len(digits) <= self._data.decimals_as_number
            said = either(
                self.say("digits", digits),
                self.say("group", digits) if as_number else None,
                self.in_chunks(digits, 2) if self._data.decimal_pairs and len(digits) > 2 else None,
            )
            slots: Slots = {
                "whole": Digits(whole),
                "part": said,
                "full_part": said if digits == decimals else None,
                "numerator": int(digits) if as_fraction else None,
                "power": 10 ** len(digits) if as_fraction else None,
            }
            options.append(fill_template(self._data.decimal, self._environment, slots))
        return either(*options)

    def vocabulary(self) -> frozenset[str]:
        """Return the words that cardinal numbers are made of."""
        values = (*range(101), *range(200, 1001, 100), 10**4, 10**6, 2 * 10**6, 10**9, 2 * 10**9)
        return frozenset(
            word for value in values for word, _ in first_path(self.say("plain", value))
        )

    def _make_speller(self, name: str) -> IntegerSpeller:
        form = self._forms[name]
        return IntegerSpeller(form, self._locale, self._forms[form.like or name].variants)

    def _fill_in_hundreds(self, template: str, digits: str) -> "Reading | None":
        """Fill a template that may say the last two digits apart, as in "nineteen oh five"."""
        high, low = divmod(int(digits), 100)
        slots: Slots = {"n": Digits(digits), "high": high, "low": low, "hundreds": high % 10}
        return fill_template(template, self._environment, slots)

    def _cardinal(self, digits: str) -> Reading:
        """Say a quantity. Four digits may also be said in hundreds, as in "fifteen hundred"."""
        spelled = self._speller("cardinal")(int(digits)) if len(digits) <= MAX_DIGITS else None
        if spelled is None:
            return self._digits(digits)
        if len(digits) == 4:
            return either(spelled, self._fill_in_hundreds(self._data.hundreds, digits))
        return spelled

    def _year(self, digits: str) -> Reading:
        template = self._data.short_year if len(digits) == 2 else self._data.year
        return self._fill_in_hundreds(template, digits) or self._cardinal(digits)

    def _digits(self, digits: str) -> Reading:
        """Say the digits one by one."""
        parts: list[Reading] = []
        for digit, run in groupby(digits):
            word = self.try_say("plain", digit) or digit
            if digit in self._data.digits:
                word = either(word, fixed_reading(self._data.digits[digit]))
            parts.append(self._repeated(word, len(list(run))))
        return tuple(parts)

    def _repeated(self, word: Reading, count: int) -> Reading:
        """Say one digit `count` times. "Double" and "triple" may cover any part of a short run."""
        if not 1 < count <= _LONGEST_GROUPED_RUN or not self._data.repeats:
            return word if count == 1 else (word,) * count
        beginnings = {1: word}  # by the number of digits that each covers
        for size, template in self._data.repeats.items():
            beginnings[size] = (fixed_reading(template), word)
        options = [
            (beginning, self._repeated(word, count - size))
            for size, beginning in beginnings.items()
            if size <= count
        ]
        return either(*options)

    def _group(self, digits: str) -> Reading:
        """Say any leading zeros one by one, and the rest as one number."""
        significant = digits.lstrip("0")
        zeros = digits[: len(digits) - len(significant)]
        if not zeros:
            return self.say("cardinal", digits)
        return (self._digits(zeros), self.say("plain", significant) if significant else SILENT)

    def _chunk(self, digits: str) -> Reading:
        """Say two or three digits of a longer number, together or one by one."""
        is_plain = len(digits) < 3 and digits[0] != "0"  # A pair takes no gender or case.
        return either(self.say("plain" if is_plain else "group", digits), self._digits(digits))

    def _label(self, digits: str) -> Reading:
        """Say a number that names something, such as a room or a flight, in any usual way."""
        if len(digits) > MAX_DIGITS:
            return self._digits(digits)
        together, one_by_one = self.say("group", digits), self._digits(digits)
        options = [one_by_one, together] if len(digits) > 4 else [together, one_by_one]
        if digits[0] != "0" and (colloquial := self._fill_in_hundreds(self._data.label, digits)):
            options.append(loose(colloquial))
        if len(digits) > 3:
            options.append(loose(self.in_chunks(digits, 2)))
        return either(*options)
