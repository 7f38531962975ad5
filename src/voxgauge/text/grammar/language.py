"""Compiles one language's file and its CLDR data into the tables that the scanner uses."""

import unicodedata
from copy import copy
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import regex
from babel import Locale, localedata
from babel.core import get_global

from voxgauge.text.grammar.numbers import NumberReader
from voxgauge.text.grammar.phrases import PhraseTable
from voxgauge.text.grammar.schema import LanguageData, SpanPattern, common_data, read_language_file
from voxgauge.text.grammar.spelling import Spelling
from voxgauge.text.grammar.templates import fixed_reading, words_reading
from voxgauge.text.grammar.units import UnitTables
from voxgauge.text.lattice import Reading, either, loose, spoken_paths
from voxgauge.text.normalise import LETTER, WORD, tidy

WORD_END = rf"(?![{LETTER}\d])"
# This matches a digit, or a letter of a script with spaces. It is shorter than `LETTER` because it
# is compiled for each `\b` of a language file, and a file has hundreds.
_IN_WORD = r"[\w--[_\u0e00-\u109f\u3005-\u9fff]]"
# This finds an initial, an inner capital, a short word after an elided article, or a Roman numeral.
_UNUSUAL_WORD = regex.compile(
    r"^\p{Lu}$|.\p{Lu}|'[aeiou]\p{Ll}{1,3}$|^[ivx]+$|^[IVX](?:e|er|re|ère|ème|eme)$"
)
# These scripts have a name in CLDR, but not in Unicode.
_CLDR_SCRIPTS = {
    "Hans": r"\p{Han}",
    "Hant": r"\p{Han}",
    "Jpan": r"[\p{Han}\p{Hiragana}\p{Katakana}]",
    "Kore": r"[\p{Han}\p{Hangul}]",
}


class Abbreviation(NamedTuple):
    """What an abbreviation stands for."""

    template: str
    needs_number: bool  # it applies only before a number, as "No." does


@cache
def file_pattern(pattern: str) -> "regex.Pattern[str]":
    """Compile a regular expression of a language file.

    It ignores letter case, and its `\\b` also matches between a Chinese character and a digit.
    """
    boundary = rf"(?-i:(?<!{_IN_WORD})|(?!{_IN_WORD}))"
    return regex.compile(
        "(?-f)" + pattern.replace(r"\b", boundary),  # Full case folding is slow to compile.
        regex.V1 | regex.IGNORECASE,
        cache_pattern=False,
    )


class Language:
    """The grammar of one language: its numbers, units, calendar, abbreviations and cues."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.data = data = LanguageData.model_validate(read_language_file(code))
        locale = Locale.parse(data.locales[0])
        self.decimal_mark: str = locale.number_symbols["latn"]["decimal"]
        self.date_order: str = data.dates.order
        self.numbers = NumberReader(data.numbers, data.forms, data.locales[0])
        self.spelling = Spelling(data.spelling)
        self.plain_word_reading = lru_cache(maxsize=2**16)(self._plain_word_reading)
        self.meanings = lru_cache(maxsize=2**12)(self._meanings)
        self.patterns_starting_with = cache(self._patterns_starting_with)
        common_cues = common_data().cues
        self.cues = {
            name: list(map(_split_cue, common_cues.get(name, []) + data.cues.get(name, [])))
            for name in common_cues | data.cues
        }
        self.letter_names = {letter: fixed_reading(name) for letter, name in data.letters.items()}
        self.months: PhraseTable[int] = PhraseTable()  # finds a month's number by any of its names
        self.month_names: dict[int, Reading] = {}
        self.full_months: set[str] = set()  # the unabbreviated names, in lower case
        self.weekdays: PhraseTable[Reading] = PhraseTable()
        if data.dates.month_names:
            self._add_months(locale)
            self._add_weekdays(locale)
        self.abbreviations: PhraseTable[Abbreviation] = PhraseTable()
        for written, template in data.before_numbers.items():
            self._add_abbreviation(written, Abbreviation(template, needs_number=True))
        for written, template in data.abbreviations.items():
            self._add_abbreviation(written, Abbreviation(template, needs_number=False))

    def in_region(self, region: str) -> "Language":
        """Return a copy with a region's order of day and month, month names and decimal mark."""
        name = f"{self.data.locales[0].partition('_')[0]}_{region}"
        regional = copy(self)
        if localedata.exists(name):
            locale = Locale.parse(name)
            pattern = locale.date_formats["short"].pattern.lower()
            order = "".join(sorted("dmy", key=pattern.find))
            if order in ("dmy", "mdy"):  # A date that starts with its year is clear in any region.
                regional.date_order = order
            regional.month_names = {
                month: either(words_reading(locale.months["format"]["wide"][month]), names)
                for month, names in self.month_names.items()
            }
            regional.decimal_mark = locale.number_symbols["latn"]["decimal"]
        return regional

    @cached_property
    def unit_tables(self) -> UnitTables:
        return UnitTables(self.data)

    @cached_property
    def script(self) -> str:
        """A pattern for the letters that the language is written in."""
        likely_tag = get_global("likely_subtags")[self.data.locales[0].partition("_")[0]]
        script = likely_tag.split("_")[1]
        return _CLDR_SCRIPTS.get(script, rf"\p{{Script={script}}}")

    @cached_property
    def number_words(self) -> frozenset[str]:
        """The words that cardinal numbers are made of."""
        return self.numbers.vocabulary()

    def word_reading(self, word: str) -> Reading:
        """Return the readings of a word that is not part of a span.

        A lone "x", or a lone letter of another script, may also be said by its name.
        """
        if word in self.letter_names and (word == "x" or not file_pattern(self.script).match(word)):
            return either(word, loose(self.letter_names[word]))
        return self.spelling.readings(word)

    def _plain_word_reading(self, word: str, is_before_word: bool) -> "Reading | None":
        """Return the readings of a word, or None if it may begin a span and needs the readers."""
        anywhere, not_before_words = self._span_openers
        lowered = word.lower()
        if lowered in anywhere or (lowered in not_before_words and not is_before_word):
            return None
        if (word != lowered or word[0] in "ivx" or "'" in word) and _UNUSUAL_WORD.search(word):
            return None
        return self.word_reading(word)

    @cached_property
    def _span_openers(self) -> tuple[set[str], set[str]]:
        """The words that can begin a span anywhere, and those that can unless a word follows."""
        tables = self.unit_tables
        anywhere = [
            written
            for written in self.data.abbreviations
            if "." not in written
            and written not in self.data.before_numbers
            and not _may_spell_word(written)
        ]
        anywhere += [*self.months.exact, *(day for day in self.weekdays.exact if len(day) > 1)]
        anywhere += [
            unit for unit in tables.units.exact if unit.lower() not in self.data.units.words
        ]
        anywhere += [symbol for symbol in tables.currencies.exact if not symbol.isupper()]
        anywhere += common_data().main_currencies
        others = [*self.abbreviations.exact, *self.weekdays.exact, *tables.units.exact]
        return _first_words(anywhere), _first_words(others)

    @cached_property
    def _patterns(self) -> list[tuple["regex.Pattern[str]", SpanPattern]]:
        return [(file_pattern(pattern.match), pattern) for pattern in self.data.patterns]

    def _patterns_starting_with(
        self, character: str
    ) -> list[tuple["regex.Pattern[str]", SpanPattern]]:
        """Return the file's patterns that may begin with this character, each compiled.

        A pattern that looks behind cannot be tested on one character, so it is always returned.
        """
        return [
            (expression, pattern)
            for expression, pattern in self._patterns
            if "(?<=" in pattern.match or expression.match(character, partial=True)
        ]

    def _meanings(self, word: str) -> frozenset[str]:
        """Return the word, and any words that it is short for, such as "godzina" for "godz"."""
        meanings = {word.lower()}
        if match := self.abbreviations.longest(f"{word.lower()}.", 0):
            _, abbreviation = match
            meanings.update(path[0] for path in spoken_paths(fixed_reading(abbreviation.template)))
        return frozenset(meanings)

    def _add_months(self, locale: Locale) -> None:
        """Add the full and the abbreviated names of the months."""
        for month in range(1, 13):
            names = [locale.months[use]["wide"][month] for use in ("format", "stand-alone")]
            self.month_names[month] = either(*map(words_reading, names))
            self.full_months.update(name.lower() for name in names)
            short = locale.months["format"]["abbreviated"][month].removesuffix(".")
            for written in (*names, short):
                self.months.add(written, month)
        for size in (3, 4):  # A beginning that only one month has, such as "Sept", names it too.
            beginnings = [locale.months["format"]["wide"][month][:size] for month in range(1, 13)]
            for month, beginning in enumerate(beginnings, 1):
                if beginnings.count(beginning) == 1:
                    self.months.add(beginning, month)

    def _add_weekdays(self, locale: Locale) -> None:
        """Add the names of the weekdays. An abbreviation may be read in any grammatical case."""
        for day, name in locale.days["format"]["wide"].items():
            short = tidy(locale.days["format"]["abbreviated"][day]).removesuffix(".")
            cases = (regex.sub(old, new, name) for old, new in self.data.dates.weekday_cases)
            in_any_case = either(*map(words_reading, (name, *cases)))
            forms = [name, short, name[:3], name[:4]]
            if name[4:5] == "s":  # "Thurs"
                forms.append(name[:5])
            for written in forms:
                self.weekdays.add(written, words_reading(name) if written == name else in_any_case)

    def _add_abbreviation(self, written: str, abbreviation: Abbreviation) -> None:
        """Add an abbreviation, with and without a space after each of its inner dots."""
        pieces = regex.split(r"\. ?(?=.)", written)
        any_case = not _may_spell_word(written) and written.lower() not in self.data.units.words
        for dots in product((".", ". "), repeat=len(pieces) - 1):
            form = "".join(piece + dot for piece, dot in zip(pieces, (*dots, ""), strict=True))
            self.abbreviations.add(form, abbreviation, any_case=any_case)


@cache
def load_language(code: str) -> Language:
    """Return the grammar of a language that has a file. It is built once in each process."""
    return Language(code)


def _may_spell_word(written: str) -> bool:
    """Tell whether these are capitals with a vowel, like "OR", and so may be a word too."""
    return written.isupper() and not set("AEIOUY").isdisjoint(unicodedata.normalize("NFD", written))


def _split_cue(place: str) -> tuple[str, str]:
    """Split a cue's "before_after" into a look-behind pattern and the pattern after the span."""
    before, after = place.split("_", 1)
    return f"(?<={before})" if before else "", after


def _first_words(forms: list[str]) -> set[str]:
    """Return the first word, in lower case, of each written form that begins with a word."""
    return {word[0].lower() for word in map(WORD.match, forms) if word}
