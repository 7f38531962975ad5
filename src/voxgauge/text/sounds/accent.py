"""How one language's words sound, by the rules in its file."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.resources import files
from itertools import islice, product
from typing import Any, NamedTuple

from voxgauge.text.rewriting import Rewriter, parse_rules

DATA = files("voxgauge.text.sounds") / "data"
LONGEST_WORD = 40  # past this a word is only ever equal to itself
_MOST_SOUNDS = 8
_DIGIT = re.compile(r"\d")


class Unit(NamedTuple):
    """Words from `start` to `stop` that are said as one, in any of these ways."""

    start: int
    stop: int
    sounds: tuple[str, ...]


class Side(NamedTuple):
    """The words of a text or of a transcript."""

    words: Sequence[str]
    heard: bool
    errors: Sequence[int]  # only the words near these are asked about
    touches: Callable[[int], bool]  # whether a word is written right after the one before


class Speech(NamedTuple):
    """How a row of words sounds."""

    units: Callable[[int, int], Iterator[Unit]]  # those between two places
    inside: Container[int] = ()  # the places that fall inside a unit


@cache
def sound_data(name: str) -> dict[str, Any]:
    file = DATA / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


class SoundRules:
    """Rewrite rules that turn a word into its sounds. "{a|b}" in a result means "a" or "b"."""

    def __init__(self, *sources: str) -> None:
        self._rewrite = Rewriter(parse_rules("\n".join(sources)), re.compile)
        self.results = lru_cache(maxsize=2**15)(self._results)

    def _results(self, word: str) -> tuple[str, ...]:
        """Return each way in which the word may sound."""
        if len(word) > LONGEST_WORD or _DIGIT.search(word):
            return (word,)
        sound = self._rewrite(word)
        if "{" not in sound:
            return (sound,)
        choices = [piece.split("|") for piece in re.split("[{}]", sound)]
        return tuple("".join(pieces) for pieces in islice(product(*choices), _MOST_SOUNDS))


class Accent:
    """A language as a region speaks it. With no file, a word sounds only like itself."""

    def __init__(self, code: str, region: str) -> None:
        self.data = data = sound_data(code)
        merged = (
            "" if region in data.get("regions_without_mergers", ()) else data.get("mergers", "")
        )
        self.rules = SoundRules(data.get("sounds", ""), merged)
        self._is_foreign = re.compile(data.get("foreign", "(?!)")).search
        self._marks = [(mark, re.compile(on).match) for mark, on in data.get("before", {}).items()]

    @cached_property
    def _names(self) -> SoundRules:
        return SoundRules(self.data["names"], sound_data("names")["names"])

    def speech(self, side: Side) -> Speech:
        return Speech(partial(self.units, side.words, side.heard))

    def units(self, words: Sequence[str], heard: bool, start: int, stop: int) -> Iterator[Unit]:
        for at in range(start, stop):
            word = words[at]
            if self._marks and at + 1 < len(words):
                word += next((mark for mark, fits in self._marks if fits(words[at + 1])), "")
            if "decompose" in self.data:
                word = unicodedata.normalize("NFD", word)
            yield Unit(at, at + 1, self.rules.results(word))

    def is_foreign(self, word: str) -> bool:
        """Whether it is spelled as none of the language's own words is."""
        return bool(self._is_foreign(word))

    def is_same_name(self, name: str, heard: str) -> bool:
        """Whether a recogniser that does not know a name may have spelled it so."""
        if "nouns_have_capitals" in self.data and not any(map(self.is_foreign, (name, heard))):
            return False
        return not set(self._names.results(name)).isdisjoint(self._names.results(heard))
