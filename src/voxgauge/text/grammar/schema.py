"""Reads the language files, and defines their tables. docs/languages.md explains each key."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from voxgauge.text.grammar.templates import parse_template

FOLDER = files("voxgauge.text") / "languages"


def _checked_template(source: str) -> str:
    """Return a template unchanged, or raise a `ValueError` if its notation is wrong."""
    parse_template(source)
    return source


def _joined_alternatives(value: object) -> object:
    """Turn a list of templates into one template that means any of them."""
    return " | ".join(value) if isinstance(value, list) else value


TemplateSource = Annotated[
    str, BeforeValidator(_joined_alternatives), AfterValidator(_checked_template)
]


def _cue_places(value: object) -> object:
    """Return the patterns of a cue as a list, and check that each has a "_" for the span."""
    places = [value] if isinstance(value, str) else value
    if isinstance(places, list) and not all("_" in str(place) for place in places):
        raise ValueError("each pattern of a cue must mark the place of the span; add a _ there")
    return places


def _with_keys(*required: str) -> AfterValidator:
    """Return a check that a table has the keys which the grammar cannot do without."""

    def check(table: dict[str, object]) -> dict[str, object]:
        missing = [key for key in required if key not in table]
        if missing:
            raise ValueError(f"this table also needs an entry for {', '.join(map(repr, missing))}")
        return table

    return AfterValidator(check)


Cue = Annotated[list[str], BeforeValidator(_cue_places)]  # patterns of the form "before_after"
Rewrites = list[tuple[str, str]]  # (regular expression, replacement), applied in order
NEVER = "{never}"  # This template gives no reading, because nothing fills its slot.
NOWHERE = "(?!)"  # This regular expression never matches.


class LanguageTable(BaseModel):
    """The base of every table in a language file. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class NumberForm(LanguageTable):
    """One way to put an integer into words, such as the cardinal or the ordinal."""

    rulesets: list[str] = ["numbering"]
    like: str | None = None  # another form, whose variants this one shares
    below: int = 10**18
    rewrite: Rewrites = []
    endings: list[dict[str, str]] = []
    variants: Rewrites = []


class NumberData(LanguageTable):
    """The `numbers` table: years, decimals, fractions, ranges and Roman numerals."""

    rules: dict[str, dict[int, str]] = {}  # rule sets that CLDR lacks, in its RBNF notation
    hundreds: TemplateSource = NEVER
    year: TemplateSource = "{n}"
    short_year: TemplateSource = "{n}"
    label: TemplateSource = NEVER
    label_before: str = NOWHERE
    digits: dict[str, TemplateSource] = {}
    repeats: dict[int, TemplateSource] = {}
    decimal: TemplateSource
    decimal_pairs: bool = False
    decimals_as_number: int = 6
    space_groups: bool = False
    half: TemplateSource = NEVER
    fraction: TemplateSource
    mixed: TemplateSource
    signs: Annotated[dict[str, TemplateSource], _with_keys("-", "+", "±")]
    scale_symbols: dict[str, int] = {}
    scale_names: dict[int, TemplateSource] = {}
    range: TemplateSource
    between: dict[str, TemplateSource] = {}
    silent_range_gap: int = 1
    minus: TemplateSource
    power: TemplateSource = NEVER
    foreign: str = NOWHERE
    score: TemplateSource
    score_before: str = NOWHERE
    ratio: TemplateSource
    roman: TemplateSource = "{n:ordinal} | {unless monarch} {n}"
    roman_suffix: str = NOWHERE
    roman_before: str = NOWHERE
    roman_after: str = NOWHERE
    pronoun_i: bool = False


class UnitData(LanguageTable):
    """The `units` table: how a number is said together with its unit."""

    amount: TemplateSource = "{amount} {unit}"
    large_amount: TemplateSource = "{amount} {unit}"
    per: TemplateSource = "{amount} {per}"
    per_word: TemplateSource
    below_zero: TemplateSource = NEVER
    metres: TemplateSource = NEVER
    singular_for_one: bool = True
    plural_for_many: bool = False
    words: list[str] = []
    never_spelled: list[str] = []
    symbols: dict[str, str] = {}
    names: dict[str, TemplateSource] = {}
    phrases: dict[str, TemplateSource] = {}
    cases: Rewrites = []


class MoneyData(LanguageTable):
    """The `money` table: the names of currencies, and how cents are said."""

    head: Literal["first", "last", "none"]
    cents: TemplateSource
    symbols: dict[str, str] = {}
    names: dict[str, TemplateSource] = {}
    subunits: Annotated[dict[str, TemplateSource], _with_keys("other")]


class DateData(LanguageTable):
    """The `dates` table: how a date is written and said."""

    order: Literal["dmy", "mdy", "ymd"] = "dmy"
    day: TemplateSource
    day_alone: TemplateSource = "{d}"
    with_year: TemplateSource = "{date} {year}"
    month_year: TemplateSource = "{month} {year}"
    month_names: bool = True
    weekday_cases: Rewrites = []
    day_suffix: str = ""
    link: str = NOWHERE
    surely_before: str = NOWHERE
    maybe_before: str = NOWHERE


class TimeData(LanguageTable):
    """The `times` table: how a time of day is written and said."""

    separator: str = "h"
    suffix: str = NOWHERE
    before: str = NOWHERE
    clock: TemplateSource
    named: TemplateSource = NEVER
    seconds: TemplateSource
    duration: TemplateSource = NEVER
    with_period: TemplateSource = "{time} {period}"
    periods: dict[str, TemplateSource]
    twelve_hour: bool = False


class SpanPattern(LanguageTable):
    """A regular expression for a span that no reader knows, with a template for its readings."""

    match: str
    say: TemplateSource
    kind: str
    only: bool = False
    side: Literal["text", "transcript", "both"] = "both"


class SpellingData(LanguageTable):
    """The `spelling` table: which spellings of a word count as the same word."""

    simplify: bool = False
    prepare: Rewrites = []  # on the whole text, before it is scanned
    same: Rewrites = []
    old: Rewrites = []
    unaccented: str = NOWHERE
    accents: dict[str, str] = {}
    capitals: dict[str, TemplateSource] = {}


class LanguageData(LanguageTable):
    """The whole file of one language."""

    version: int
    locales: list[str]
    cues: dict[str, Cue] = {}
    forms: Annotated[dict[str, NumberForm], _with_keys("ordinal")]
    numbers: NumberData
    units: UnitData
    money: MoneyData
    dates: DateData
    times: TimeData
    patterns: list[SpanPattern] = []
    symbols: Annotated[dict[str, TemplateSource], _with_keys("×", "&")]
    address: Annotated[dict[str, TemplateSource], _with_keys(".", "//", "www")]
    letters: dict[str, TemplateSource] = {}
    letter_sounds: dict[str, TemplateSource] = {}
    abbreviations: dict[str, TemplateSource] = {}
    before_numbers: dict[str, TemplateSource] = {}
    spelling: SpellingData = SpellingData()


class CommonData(LanguageTable):
    """The file common.toml, which holds what all languages share."""

    units: list[str]
    unit_symbols: dict[str, str]
    currency_symbols: dict[str, str]
    main_currencies: list[str]
    not_currencies: list[str]
    not_numerals: list[str]
    english: list[str]
    scripts: dict[str, str]
    cues: dict[str, Cue]
    domains: list[str]


def language_codes() -> list[str]:
    """Return the codes of the languages that have a file."""
    names = (file.name.removesuffix(".toml") for file in FOLDER.iterdir())
    return sorted(name for name in names if len(name) <= 3)


@cache
def read_language_file(name: str) -> dict[str, object]:
    """Return the content of `<name>.toml`, before it is validated."""
    return tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8"))


@cache
def common_data() -> CommonData:
    """Return the data that all languages share."""
    return CommonData.model_validate(read_language_file("common"))
