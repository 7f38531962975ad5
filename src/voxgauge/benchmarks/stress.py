"""The stress set: sentences that synthesisers get wrong, with values drawn from a seed.

`stress_sentences/en.toml` explains the notation. The expected readings come from those files and
CLDR alone, so that they can be held against our grammar.
"""

import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from voxgauge.benchmarks.definition import Definition, Request
from voxgauge.errors import InputError
from voxgauge.tables import read_data

_FOLDER = "stress_sentences"
_PER_SUBSET, _PER_PRONUNCIATION_SUBSET = 6, 10
_BULLETINS = (8, 14)  # sentences in each of the long texts that are put together from others
_RANGES = {
    "digit": (2, 9),
    "teen": (12, 20),
    "n": (12, 99),
    "cents": (11, 99),
    "hundreds": (101, 999),
    "thousands": (2_100, 9_999),
    "big": (10_100, 999_999),
    "year": (1911, 2029),
    "month": (1, 12),
    "day": (13, 28),  # never a month as well
    "hour": (2, 11),
    "evening": (13, 23),
    "minute": (11, 59),
}
_CHOICE = re.compile(r"<([^<>]*)>")
_READING = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")
_VALUE = re.compile(r"\{([a-z]+)(?::([^}]*))?\}")


def languages() -> list[str]:
    return sorted(file.stem for file in (Path(__file__).parent / _FOLDER).glob("*.toml"))


def _read(request: Request) -> Iterator[dict[str, object]]:
    lang = request.lang
    if lang not in languages():
        raise InputError(f"The stress set needs --lang, one of {', '.join(languages())}.")
    data = read_data(f"benchmarks/{_FOLDER}/{lang}.toml")
    writer = _Writer(lang, data, random.Random(f"{lang} {request.seed}"))
    for subset, texts in writer.subsets():
        for number, (text, spoken) in enumerate(texts, 1):
            yield {
                # The seed keeps one set's clips from being taken for another's.
                "id": f"{lang}{request.seed}_{subset}_{number}",
                "subset": subset,
                "lang": lang,
                "text": text,
                "text_normalized": spoken,
            }


class _Writer:
    def __init__(self, lang: str, data: dict[str, Any], generator: random.Random) -> None:
        self._lang, self._data, self._random = lang, data, generator

    def subsets(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        spans = self._data["spans"]
        for subset, patterns in (spans | self._data["sentences"]).items():
            yield subset, self._sample(patterns, _PER_SUBSET)
        kinds = [self._shuffled(list(spans))[:length] for length in _BULLETINS]
        gap = self._data.get("space", " ")
        bulletins = (gap.join(self._shuffled(spans[kind])[0] for kind in some) for some in kinds)
        yield "long", [self._fill(text) for text in (*self._data["paragraphs"], *bulletins)]
        # These are drawn last, so that a seed's other texts do not depend on them.
        for subset, patterns in self._data.get("pronunciations", {}).items():
            yield subset, self._sample(patterns, _PER_PRONUNCIATION_SUBSET)

    def _sample(self, patterns: list[str], size: int) -> list[tuple[str, str]]:
        order = self._shuffled(patterns)
        texts = dict(self._fill(order[n % len(order)]) for n in range(3 * size))
        return list(texts.items())[:size]

    def _below(self, limit: int) -> int:
        return int(self._random.random() * limit)  # the one method that Python keeps stable

    def _shuffled(self, values: list[str]) -> list[str]:
        return sorted(values, key=lambda _: self._random.random())

    def _fill(self, pattern: str) -> tuple[str, str]:
        """The text and its reading."""
        chosen = _CHOICE.sub(lambda found: self._shuffled(found[1].split(";"))[0], pattern)
        first, *rest = _READING.split(chosen)
        text = spoken = first
        for written, said, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            written, said = self._with_values(written, said)
            text, spoken = text + written + after, spoken + said + after
        return text, spoken

    def _with_values(self, written: str, said: str) -> tuple[str, str]:
        value = cache(self._draw)
        return (
            _VALUE.sub(lambda found: self._write(value(found[1]), found[2] or ""), written),
            _VALUE.sub(lambda found: self._say(value(found[1]), found[2] or "cardinal"), said),
        )

    def _draw(self, name: str) -> int:
        low, high = _RANGES[name]
        while True:
            value = low + self._below(high - low + 1)
            if name == "month" or value % 10 not in self._data.get("never_ends_in", ()):
                return value

    def _write(self, value: int, form: str) -> str:
        if form == "name":
            return self._say(value, form)
        return format(value, form).replace(",", self._data["thousands_mark"])

    def _say(self, value: int, form: str) -> str:
        from babel.dates import get_month_names

        if form == "name":
            return str(get_month_names(locale=self._lang)[value])
        if form == "digits":
            gap = self._data.get("space", " ")
            return str(gap.join(self._say(int(digit), "cardinal") for digit in str(value)))
        ruleset = "spellout-" + self._data.get("rulesets", {}).get(form, form)
        words: str = _engine(self._lang).format_number(value, ruleset_names=[ruleset]).text
        for old, new in self._data.get("respell", {}).items():
            words = words.replace(old, new)
        return words


@cache
def _engine(lang: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(lang)


BENCHMARK = Definition(read=_read, protocol="quick")
