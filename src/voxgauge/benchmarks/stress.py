"""Generates the stress set: sentences that TTS systems get wrong, with values drawn by a seed.

`stress_sentences/en.toml` explains the notation of the sentence patterns. The expected readings
come only from those files and from CLDR, so they are an independent check of our grammar.
"""

import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from voxgauge.benchmarks.definition import BenchmarkRequest, Definition
from voxgauge.errors import InputError
from voxgauge.tables import read_data

_FOLDER = "stress_sentences"
_PER_SUBSET, _PER_PRONUNCIATION_SUBSET = 6, 10  # A subset has at most so many texts.
_JOINED_LENGTHS = (8, 14)  # sentences in each of the long texts that are put together from others
_RANGES = {  # the lowest and the highest number for each name that a pattern can use
    "digit": (2, 9),
    "teen": (12, 20),
    "n": (12, 99),
    "cents": (11, 99),
    "hundreds": (101, 999),
    "thousands": (2_100, 9_999),
    "big": (10_100, 999_999),
    "year": (1911, 2029),
    "month": (1, 12),
    "day": (13, 28),  # A smaller day could be taken for a month.
    "hour": (2, 11),
    "evening": (13, 23),
    "minute": (11, 59),
}
_CHOICE = re.compile(r"<([^<>]*)>")
_READING = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")
_VALUE = re.compile(r"\{([a-z]+)(?::([^}]*))?\}")


def languages() -> list[str]:
    return sorted(file.stem for file in (Path(__file__).parent / _FOLDER).glob("*.toml"))


def _read(request: BenchmarkRequest) -> Iterator[dict[str, object]]:
    """Yield the rows of the set for the request's language and seed."""
    lang = request.lang
    if lang not in languages():
        raise InputError(
            f"The stress set exists only in {', '.join(languages())}. Choose one with --lang."
        )
    data = read_data(f"benchmarks/{_FOLDER}/{lang}.toml")
    generator = _TextGenerator(lang, data, random.Random(f"{lang} {request.seed}"))
    for subset, texts in generator.subsets():
        for number, (text, spoken) in enumerate(texts, 1):
            yield {
                # The seed keeps one set's clips from being taken for another's.
                "id": f"{lang}{request.seed}_{subset}_{number}",
                "subset": subset,
                "lang": lang,
                "text": text,
                "text_normalized": spoken,
            }


class _TextGenerator:
    """Fills in one language's patterns. A text comes as (written form, expected reading).

    Every random draw comes from one generator, so the order of the draws defines a seed's set.
    """

    def __init__(self, lang: str, data: dict[str, Any], generator: random.Random) -> None:
        self._lang, self._data, self._random = lang, data, generator
        self._space: str = data.get("space", " ")

    def subsets(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        """Yield the name and the texts of each subset."""
        for subset, patterns in (self._data["spans"] | self._data["sentences"]).items():
            yield subset, self._sample(patterns, _PER_SUBSET)
        long_patterns = [*self._data["paragraphs"], *self._joined_patterns()]
        yield "long", [self._fill(pattern) for pattern in long_patterns]
        # These are drawn last, so that a seed's other texts do not depend on them.
        for subset, patterns in self._data.get("pronunciations", {}).items():
            yield subset, self._sample(patterns, _PER_PRONUNCIATION_SUBSET)

    def _joined_patterns(self) -> list[str]:
        """Return long patterns, each made of sentences with different kinds of span."""
        spans = self._data["spans"]
        kinds_of_texts = [self._shuffled(list(spans))[:length] for length in _JOINED_LENGTHS]
        return [
            self._space.join(self._shuffled(spans[kind])[0] for kind in kinds)
            for kinds in kinds_of_texts
        ]

    def _sample(self, patterns: list[str], size: int) -> list[tuple[str, str]]:
        """Return up to `size` different texts, made from the patterns in turn."""
        order = self._shuffled(patterns)
        texts = dict(self._fill(order[n % len(order)]) for n in range(3 * size))
        return list(texts.items())[:size]

    def _shuffled(self, values: list[str]) -> list[str]:
        # `random()` is the only method whose results are the same in every version of Python.
        return sorted(values, key=lambda _: self._random.random())

    def _fill(self, pattern: str) -> tuple[str, str]:
        """Return the text and its reading, with the pattern's choices and values drawn."""
        chosen = _CHOICE.sub(lambda match: self._shuffled(match[1].split(";"))[0], pattern)
        # After its first part, the split repeats: a written span, its reading, the plain text.
        first, *rest = _READING.split(chosen)
        text = reading = first
        for written, spoken, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            written, spoken = self._with_values(written, spoken)
            text += written + after
            reading += spoken + after
        return text, reading

    def _with_values(self, written: str, spoken: str) -> tuple[str, str]:
        """Return both sides of a span, with the same number drawn for each `{name}` in them."""
        value_of = cache(self._draw)
        return (
            _VALUE.sub(lambda match: self._write(value_of(match[1]), match[2] or ""), written),
            _VALUE.sub(lambda match: self._say(value_of(match[1]), match[2] or "cardinal"), spoken),
        )

    def _draw(self, name: str) -> int:
        """Return a random number in the named range, whose last digit the language allows."""
        low, high = _RANGES[name]
        while True:
            value = low + int(self._random.random() * (high - low + 1))
            if name == "month" or value % 10 not in self._data.get("never_ends_in", ()):
                return value

    def _write(self, value: int, form: str) -> str:
        """Return the number as it is written. `form` is "name" or one of Python's format codes."""
        if form == "name":
            return self._say(value, form)
        return format(value, form).replace(",", self._data["thousands_mark"])

    def _say(self, value: int, form: str) -> str:
        """Return the number in words. `form` is "name" (of a month), "digits" or a rule set."""
        from babel.dates import get_month_names

        if form == "name":
            return str(get_month_names(locale=self._lang)[value])
        if form == "digits":
            return self._space.join(self._say(int(digit), "cardinal") for digit in str(value))
        ruleset = "spellout-" + self._data.get("rulesets", {}).get(form, form)
        words: str = _number_speller(self._lang).format_number(value, ruleset_names=[ruleset]).text
        for old, new in self._data.get("respell", {}).items():
            words = words.replace(old, new)
        return words


@cache
def _number_speller(lang: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(lang)


BENCHMARK = Definition(read=_read, protocol="quick")
