"""In every language, a value matches its own readings and not those of another value."""

import random

import pytest
from babel import Locale
from unicode_rbnf import RbnfEngine

from voxgauge.text import wer
from voxgauge.text.grammar.schema import language_codes, read_language_file
from voxgauge.text.lattice import VERBATIM, Either, Graded, first_path
from voxgauge.text.segments import segments


def marks(lang):
    symbols = Locale(lang).number_symbols["latn"]
    return symbols["group"], symbols["decimal"]


def number(rng, lang):
    value = rng.randrange(10 ** rng.randint(1, 12))
    return f"{value:,}".replace(",", marks(lang)[0]) if value > 9999 else str(value)


def decimal(rng, lang):
    whole = rng.choice(["", "-"]) + str(rng.randrange(30))
    return f"{whole}{marks(lang)[1]}{rng.randrange(9)}{rng.randint(1, 9)}"


def date(rng, lang):
    day, month, year = rng.randint(1, 28), rng.randint(1, 12), rng.randint(1995, 2012)
    parts = {"d": day, "m": month, "y": year}
    return "/".join(
        f"{parts[part]:02}" for part in read_language_file(lang)["dates"].get("order", "dmy")
    )


def time(rng, lang):
    return f"{rng.randint(1, 12)}:{rng.choice([0, 15, 30, 45, rng.randrange(60)]):02}"


def money(rng, lang):
    return f"{rng.choice('$€£')}{rng.randrange(200)}{marks(lang)[1]}{rng.randint(1, 99):02}"


def measure(rng, lang):
    return f"{rng.randint(2, 40)} {rng.choice(['km', 'kg', 'cm', 'ml', '%', '°C', 'km/h', 'm²'])}"


def random_path(reading, rng):
    if isinstance(reading, str):
        return [reading]
    if isinstance(reading, Graded):
        return random_path(reading.reading, rng)
    if isinstance(reading, Either):
        spoken = [one for one in reading.options if getattr(one, "grade", None) != VERBATIM]
        return random_path(rng.choice(spoken), rng)
    return [word for part in reading for word in random_path(part, rng)]


def reading_of(text, lang):
    return tuple(part.reading for part in segments(text, lang, None, heard=False))


def near_miss(text, rng):
    """One digit changed, and never to or from a zero, which would change the format."""
    places = [at for at, digit in enumerate(text) if digit in "123456789"]
    if not places:
        return text + "1"
    at = rng.choice(places)
    return text[:at] + ("2" if text[at] == "1" else str(int(text[at]) - 1)) + text[at + 1 :]


@pytest.mark.parametrize("lang", language_codes())
@pytest.mark.parametrize("make", [number, decimal, date, time, money, measure])
def test_own_readings_are_accepted_and_another_value_is_an_error(make, lang):
    rng = random.Random(f"{lang} {make.__name__}")
    for _ in range(25):
        text = make(rng, lang)
        reading = reading_of(text, lang)
        first = " ".join(word for word, _ in first_path(reading))
        assert wer(first, text, lang) == 0, (first, text)
        for _ in range(3):
            said = " ".join(random_path(reading, rng))
            assert wer(text, said, lang) == 0, (text, said)
        for other in {make(rng, lang), near_miss(text, rng)} - {text}:
            said = " ".join(random_path(reading_of(other, lang), rng))
            assert wer(text, said, lang) > 0, (text, said)
            assert wer(text, other, lang) > 0, (text, other)


@pytest.mark.parametrize("lang", [*language_codes(), "sv", "hu", "fa"])
def test_integers_against_cldr_itself(lang):
    rng = random.Random(lang)
    spell = RbnfEngine.for_language(lang).format_number
    for _ in range(40):
        value = rng.randrange(10 ** rng.randint(1, 9))
        assert wer(str(value), spell(value).text, lang) == 0, value
        assert wer(spell(value).text, str(value), lang) == 0, value
        for other in {value + 1, value * 10} - {value}:
            assert wer(str(value), spell(other).text, lang) > 0, (value, other)
