"""What a language file may hold. docs/languages.md explains each key."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from voxgauge.text.grammar.templates import parse

FOLDER = files("voxgauge.text") / "languages"


def _checked(source: str) -> str:
    parse(source)
    return source


Say = Annotated[
    str,
    BeforeValidator(lambda value: " | ".join(value) if isinstance(value, list) else value),
    AfterValidator(_checked),
]


def _places(value: object) -> object:
    places = [value] if isinstance(value, str) else value
    if isinstance(places, list) and not all("_" in str(place) for place in places):
        raise ValueError("a cue needs a _ where the span stands")
    return places


def _with_keys(*required: str) -> AfterValidator:
    """Return a check that a table has the keys which the grammar cannot do without."""

    def check(table: dict[str, object]) -> dict[str, object]:
        missing = [key for key in required if key not in table]
        if missing:
            raise ValueError(f"this table also needs an entry for {', '.join(map(repr, missing))}")
        return table

    return AfterValidator(check)


Cue = Annotated[list[str], BeforeValidator(_places)]  # regular expressions: "before_after"
Rewrites = list[tuple[str, str]]  # (regular expression, replacement), applied in order
NEVER = "{never}"  # a slot that nothing fills
NOWHERE = "(?!)"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Form(Section):
    """One way to put an integer into words: cardinal, ordinal, denominator and so on."""

    rulesets: list[str] = ["numbering"]
    like: str | None = None  # another form, whose variants this one shares
    below: int = 10**18
    rewrite: Rewrites = []
    endings: list[dict[str, str]] = []
    variants: Rewrites = []


class NumberData(Section):
    rules: dict[str, dict[int, str]] = {}  # rule sets that CLDR lacks, in its RBNF notation
    hundreds: Say = NEVER
    year: Say = "{n}"
    short_year: Say = "{n}"
    label: Say = NEVER
    label_before: str = NOWHERE
    digits: dict[str, Say] = {}
    repeats: dict[int, Say] = {}
    decimal: Say
    decimal_pairs: bool = False
    decimals_as_number: int = 6
    space_groups: bool = False
    half: Say = NEVER
    fraction: Say
    mixed: Say
    signs: Annotated[dict[str, Say], _with_keys("-", "+", "±")]
    scale_symbols: dict[str, int] = {}
    scale_names: dict[int, Say] = {}
    range: Say
    between: dict[str, Say] = {}
    silent_range_gap: int = 1
    minus: Say
    power: Say = NEVER
    foreign: str = NOWHERE
    score: Say
    score_before: str = NOWHERE
    ratio: Say
    roman: Say = "{n:ordinal} | {unless monarch} {n}"
    roman_suffix: str = NOWHERE
    roman_before: str = NOWHERE
    roman_after: str = NOWHERE
    pronoun_i: bool = False


class UnitData(Section):
    amount: Say = "{amount} {unit}"
    large_amount: Say = "{amount} {unit}"
    per: Say = "{amount} {per}"
    per_word: Say
    below_zero: Say = NEVER
    metres: Say = NEVER
    singular_for_one: bool = True
    plural_for_many: bool = False
    words: list[str] = []
    never_spelled: list[str] = []
    symbols: dict[str, str] = {}
    names: dict[str, Say] = {}
    phrases: dict[str, Say] = {}
    cases: Rewrites = []


class MoneyData(Section):
    head: Literal["first", "last", "none"]
    cents: Say
    symbols: dict[str, str] = {}
    names: dict[str, Say] = {}
    subunits: Annotated[dict[str, Say], _with_keys("other")]


class DateData(Section):
    order: Literal["dmy", "mdy", "ymd"] = "dmy"
    day: Say
    day_alone: Say = "{d}"
    with_year: Say = "{date} {year}"
    month_year: Say = "{month} {year}"
    month_names: bool = True
    weekday_cases: Rewrites = []
    day_suffix: str = ""
    link: str = NOWHERE
    surely_before: str = NOWHERE
    maybe_before: str = NOWHERE


class TimeData(Section):
    separator: str = "h"
    suffix: str = NOWHERE
    before: str = NOWHERE
    clock: Say
    named: Say = NEVER
    seconds: Say
    duration: Say = NEVER
    with_period: Say = "{time} {period}"
    periods: dict[str, Say]
    twelve_hour: bool = False


class Pattern(Section):
    match: str
    say: Say
    kind: str
    only: bool = False
    side: Literal["text", "transcript", "both"] = "both"


class SpellingData(Section):
    simplify: bool = False
    prepare: Rewrites = []  # on the whole text, before it is scanned
    same: Rewrites = []
    old: Rewrites = []
    unaccented: str = NOWHERE
    accents: dict[str, str] = {}
    capitals: dict[str, Say] = {}


class LanguageData(Section):
    version: int
    locales: list[str]
    cues: dict[str, Cue] = {}
    forms: Annotated[dict[str, Form], _with_keys("ordinal")]
    numbers: NumberData
    units: UnitData
    money: MoneyData
    dates: DateData
    times: TimeData
    patterns: list[Pattern] = []
    symbols: Annotated[dict[str, Say], _with_keys("×", "&")]
    address: Annotated[dict[str, Say], _with_keys(".", "//", "www")]
    letters: dict[str, Say] = {}
    letter_sounds: dict[str, Say] = {}
    abbreviations: dict[str, Say] = {}
    before_numbers: dict[str, Say] = {}
    spelling: SpellingData = SpellingData()


class CommonData(Section):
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
    """The languages that have a file."""
    names = (file.name.removesuffix(".toml") for file in FOLDER.iterdir())
    return sorted(name for name in names if len(name) <= 3)


@cache
def read(name: str) -> dict[str, object]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8"))
