"""The units, currencies and scale words that stand beside a number, with their names from CLDR."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, cast

import regex
from babel import Locale, localedata
from babel.core import get_global

from voxgauge.errors import RunError
from voxgauge.text.grammar.phrases import PhraseTable
from voxgauge.text.grammar.schema import LanguageData, common_data
from voxgauge.text.grammar.templates import (
    NO_ENVIRONMENT,
    fill_template,
    fixed_reading,
    words_reading,
)
from voxgauge.text.lattice import SPELLED, Graded, Reading, either, loose, spoken_paths
from voxgauge.text.normalise import is_letter, join_words, tidy

_NAME = regex.compile(r"[\p{L}\p{M}' -]+")
_SLOT = regex.compile(r"\{([\w-]+)\}")
_PREFIXES = {"micro": "10p-6", "milli": "10p-3", "kilo": "10p3", "mega": "10p6", "giga": "10p9"}
# CLDR's symbols for these units ("a", "m", "j") usually mean something else, so they are not used.
_OWN_SYMBOLS_ONLY = {"duration-day", "duration-year", "duration-month", "duration-week"}
_FIRST_CJK_CHARACTER = "\u2e80"


@dataclass(frozen=True, slots=True)
class MeasureUnit:
    """A unit of measure, the percent sign or a currency, with the ways to say it."""

    kind: str  # "unit", "percent" or "money"
    key: str  # CLDR's id of a unit, or the ISO code of a currency
    names: Reading  # all its names
    singular: Reading  # the names that agree with 1
    plural: Reading  # the names that agree with other numbers
    per: "Reading | None" = None  # how it is said after a slash, such as "per hour"
    is_in_words: bool = False  # the text has the name itself, not a symbol


class ScaleWord(NamedTuple):
    """A word or symbol that multiplies the number before it, such as "million" or "k"."""

    power: int  # of ten
    names: Reading
    is_in_words: bool  # the text has the name itself, not a symbol


class UnitTables:
    """The tables in which one language's units, currencies and scale words are looked up.

    `units`, `currencies` and `scales` find them by how they are written. The readings of a unit or
    a currency are built only when a text uses it.
    """

    def __init__(self, data: LanguageData) -> None:
        self._data = data
        self._locales = [Locale.parse(name) for name in data.locales]
        self._cases = [(regex.compile(pattern), new) for pattern, new in data.units.cases]
        self._unit, self._compound = cache(self._make_unit), cache(self._make_compound)
        self._currency, self._currency_symbol = (
            cache(self._make_currency),
            cache(self._make_currency_symbol),
        )
        self._long_names = {
            unit: listed
            for unit in dict.fromkeys([*common_data().units, *data.units.names])
            if (listed := self._unit_names(unit)) or unit in data.units.names
        }
        self.units: PhraseTable[MeasureUnit] = PhraseTable()
        self.currencies: PhraseTable[MeasureUnit] = PhraseTable()
        self.scales: PhraseTable[ScaleWord] = PhraseTable()
        self.scale_names = self._scale_names()
        self._add_units()
        self._add_currencies()
        for power, names in self.scale_names.items():
            for path in spoken_paths(names):
                self.scales.add(_joined(path), ScaleWord(power, names, is_in_words=True))
        for symbol, power in data.numbers.scale_symbols.items():
            scale = ScaleWord(power, self.scale_names[power], is_in_words=False)
            self.scales.add(symbol, scale, any_case=len(symbol) > 1)

    @cached_property
    def names(self) -> PhraseTable[MeasureUnit]:
        """The table that finds units and the best-known currencies by their names in words."""
        names: PhraseTable[MeasureUnit] = PhraseTable()
        codes = (*common_data().main_currencies, *self._data.money.names)
        for unit in (*map(self._unit, self._long_names), *map(self._currency, codes)):
            for path in spoken_paths(unit.names):
                names.add(_joined(path), partial(_written_in_words, unit, path))
        return names

    def _scale_names(self) -> dict[int, Reading]:
        """Return the names of each power of ten that has one, such as "million" for 6."""
        names: dict[int, list[Reading]] = {}
        for patterns in self._locales[0].compact_decimal_formats["long"].values():
            for value, pattern in patterns.items():
                # A pattern with one zero, such as "0 million", names the power itself.
                if pattern.pattern.count("0") == 1 and words_reading(pattern.pattern):
                    forms = map(words_reading, self._in_cases(pattern.pattern))
                    names.setdefault(len(value) - 1, []).extend(forms)
        for power, say in self._data.numbers.scale_names.items():
            names.setdefault(power, []).append(fixed_reading(say))
        return {power: either(*names[power]) for power in sorted(names)}

    def _measure_unit(
        self, kind: str, key: str, forms: Mapping[str, list[Reading]], own_names: str | None
    ) -> MeasureUnit:
        """Build a unit or currency from its names.

        `forms` holds CLDR's names by plural category. `own_names` is a template from the language
        file, and those names agree with any number.
        """
        extra = [fixed_reading(own_names)] if own_names else []
        other, one = forms.get("other", []), forms.get("one", [])
        counted = [
            name for count in forms if count not in ("per", "other") for name in forms[count]
        ]
        names = either(*other, *extra, *counted) if one else either(*extra, *other)
        # Agreement is not checked in a language with cases, because CLDR lists too few forms there.
        inflects = bool(one) and "few" not in forms
        units = self._data.units
        return MeasureUnit(
            kind,
            key,
            names,
            singular=either(*one, *extra) if inflects and units.singular_for_one else names,
            plural=either(*other, *extra) if inflects and units.plural_for_many else names,
            per=either(*forms["per"]) if "per" in forms else None,
        )

    def _unit_patterns(
        self, unit: str, width: str, locales: list[Locale]
    ) -> Iterator[tuple[str, str]]:
        """Yield each of CLDR's plural categories for a unit, with its "long" or "short" name."""
        for locale in locales:
            patterns = _cldr_table(locale, "unit_patterns").get(unit, {}).get(width, {})
            for count, pattern in patterns.items():
                if pattern.startswith("{0}"):
                    yield count, tidy(pattern[3:]).strip()

    def _unit_names(self, unit: str) -> list[tuple[str, str]]:
        """Return the plural category and the text of each full name that CLDR has for a unit."""
        patterns = self._unit_patterns(unit, "long", self._locales)
        return [(count, name) for count, name in patterns if _NAME.fullmatch(name)]

    def _make_unit(self, unit: str) -> MeasureUnit:
        """Build the unit that has this id in CLDR."""
        forms: dict[str, list[Reading]] = {}
        for count, name in self._long_names[unit]:
            forms.setdefault(count, []).extend(map(words_reading, self._in_cases(name)))
        kind = "percent" if unit.startswith("concentr-perc") else "unit"
        return self._measure_unit(kind, unit, forms, self._data.units.names.get(unit))

    def _make_compound(self, symbol: str, template: str) -> MeasureUnit:
        """Build a unit that CLDR lacks, from a template such as "{milli} {electric-volt}"."""
        slots = self._prefixes() | {"per": fixed_reading(self._data.units.per_word)}
        named = filter(self._long_names.__contains__, _SLOT.findall(template))
        slots |= {unit: self._unit(unit).names for unit in named}
        names = fill_template(template, NO_ENVIRONMENT, slots) or words_reading(symbol)
        return MeasureUnit("unit", symbol, names, names, names)

    def _add_units(self) -> None:
        """Fill `units` with the symbols from our data files, and then with those from CLDR."""
        units = self._data.units
        # The language's own symbols come first in the order, and their meanings win.
        for symbol, meaning in {
            **units.symbols,
            **common_data().unit_symbols,
            **units.symbols,
        }.items():
            if meaning in self._long_names:
                self.units.add(symbol, partial(self._unit, meaning))
            elif "{" in meaning:
                self.units.add(symbol, partial(self._compound, symbol, meaning))
        names = {name.lower() for names in self._long_names.values() for _, name in names}
        names |= {
            _joined(one) for say in units.names.values() for one in spoken_paths(fixed_reading(say))
        }
        locales = [self._locales[0], Locale("en")]
        for unit in self._long_names:
            make_unit = partial(self._unit, unit)
            for _, symbol in self._unit_patterns(unit, "short", locales):
                # Where CLDR's short form is a whole word ("day"), it reads only as itself.
                is_name = (len(symbol) > 2 and symbol in names) or symbol >= _FIRST_CJK_CHARACTER
                if symbol and symbol[0] != "/" and not is_name and unit not in _OWN_SYMBOLS_ONLY:
                    # Without spaces, only its dot tells a symbol from the start of a word.
                    spaced = is_letter(symbol[0]) or symbol.isascii()
                    self.units.add(symbol.removesuffix(".") if spaced else symbol, make_unit)

    def _in_cases(self, name: str) -> list[str]:
        """Return the name, and the grammatical cases of it that CLDR does not list."""
        cases = (pattern.sub(new, name) for pattern, new in self._cases if pattern.search(name))
        return list(dict.fromkeys((name, *cases)))

    def _prefixes(self) -> dict[str, Reading]:
        """Return the readings of each metric prefix, such as "kilo"."""
        patterns = _cldr_table(self._locales[0], "compound_unit_patterns")
        prefix_forms = {name: patterns[key].get("long", {}) for name, key in _PREFIXES.items()}
        return {
            name: either(name, words_reading(next(iter(forms.values()), name)) or None)
            for name, forms in prefix_forms.items()
        }

    def _add_currencies(self) -> None:
        """Fill `currencies` with their symbols, and with the ISO codes that are in use."""
        money = self._data.money
        in_use = {
            code
            for currencies in get_global("territory_currencies").values()
            for code, _, ended, tender in currencies
            if tender and not ended
        }
        symbols = {**money.symbols, **common_data().currency_symbols, **money.symbols}
        for symbol, codes in symbols.items():
            any_case = len(symbol) > 1 or not is_letter(symbol)
            self.currencies.add(symbol, partial(self._currency_symbol, codes), any_case=any_case)
        for code in dict.fromkeys([*common_data().main_currencies, *sorted(in_use), *money.names]):
            any_case = code.lower() not in common_data().not_currencies
            self.currencies.add(code, partial(self._currency, code), any_case=any_case)

    def _make_currency_symbol(self, codes: str) -> MeasureUnit:
        """Build the currency for a symbol that may mean several ISO codes, the usual one first."""
        first, *others = map(self._currency, codes.split())
        names = [loose(other.names) for other in others]
        return replace(
            first, singular=either(first.singular, *names), plural=either(first.plural, *names)
        )

    def _make_currency(self, code: str) -> MeasureUnit:
        """Build the currency with this ISO code. It has full names and short ones ("dollars")."""
        money = self._data.money
        is_main = code in common_data().main_currencies
        short: dict[str, list[Reading]] = {}
        full: dict[str, list[Reading]] = {}
        for locale in self._locales:
            plurals = _cldr_table(locale, "currency_names_plural").get(code)
            for count, name in (plurals or {"other": locale.currencies.get(code, code)}).items():
                for said in map(words_reading, self._in_cases(tidy(name))):
                    full.setdefault(count, []).append(said)
                    if money.head != "none" and isinstance(said, tuple) and said:
                        # Many currencies are "dollars", so that name is loose for all but the main.
                        head = said[0 if money.head == "first" else -1]
                        short.setdefault(count, []).append(head if is_main else loose(head))
        forms = {}
        for count, full_names in full.items():
            short_names = short.get(count, [])
            forms[count] = short_names + full_names if is_main else full_names + short_names
        return self._measure_unit("money", code, forms, money.names.get(code))


def _joined(path: tuple[str, ...]) -> str:
    return join_words(list(path))


def _written_in_words(unit: MeasureUnit, path: tuple[str, ...]) -> MeasureUnit:
    """Return the unit with only the name that the text has spelled out."""
    # The grade lets "-5 degrees" match a name that -5°C and -5°F share.
    name = Graded(SPELLED, path)
    return replace(unit, names=name, singular=name, plural=name, is_in_words=True)


def _cldr_table(locale: Locale, table: str) -> Mapping[str, Any]:
    """Return one of Babel's internal CLDR tables, because no public call lists all their forms."""
    try:
        return cast("Mapping[str, Any]", localedata.get_locale_data(str(locale))[table])
    except (AttributeError, KeyError):
        raise RunError(
            f"The installed Babel has no table {table}, which is needed to read units and "
            "currencies. Run `pip install babel==2.19.0`."
        ) from None
