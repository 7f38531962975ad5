"""Turns the words of one language into sounds, by the rules in that language's sound file.

A *sound* here is a string that is equal for words that are pronounced alike. It need not be IPA.
"""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.resources import files
from itertools import islice, product
from typing import Any, NamedTuple

from voxgauge.text.rewriting import RuleRewriter, parse_rules

DATA = files("voxgauge.text.sounds") / "data"
LONGEST_WORD = 40  # A longer word sounds only like itself.
_MAX_SOUNDS_PER_WORD = 8
_DIGIT = re.compile(r"\d")


class SoundUnit(NamedTuple):
    """The words from `start` up to `stop`, which are said together with any of these sounds."""

    start: int
    stop: int
    sounds: tuple[str, ...]


class WordSequence(NamedTuple):
    """The aligned words of a text or of a transcript."""

    words: Sequence[str]
    is_transcript: bool
    error_places: Sequence[int]  # Sounds are needed only for the words near these indexes.
    touches_previous: Callable[[int], bool]  # whether nothing separates a word from the one before


class SequenceSounds(NamedTuple):
    """The sounds of a `WordSequence`."""

    units: Callable[[int, int], Iterator[SoundUnit]]  # yields the units between two indexes
    inner_places: Container[int] = ()  # the indexes of words that continue a unit


@cache
def sound_data(name: str) -> dict[str, Any]:
    """Return the content of `data/<name>.toml`, or an empty table if there is no such file."""
    file = DATA / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


class SoundRules:
    """Rewrite rules that turn a word into its sounds. "{a|b}" in a result means "a" or "b"."""

    def __init__(self, *sources: str) -> None:
        self._rewrite = RuleRewriter(parse_rules("\n".join(sources)), re.compile)
        self.results = lru_cache(maxsize=2**15)(self._results)

    def _results(self, word: str) -> tuple[str, ...]:
        """Return each way in which the word may sound."""
        if len(word) > LONGEST_WORD or _DIGIT.search(word):
            return (word,)
        sound = self._rewrite(word)
        if "{" not in sound:
            return (sound,)
        choices = [piece.split("|") for piece in re.split("[{}]", sound)]
        return tuple("".join(pieces) for pieces in islice(product(*choices), _MAX_SOUNDS_PER_WORD))


class Accent:
    """How a language sounds in one region. Without a sound file, a word sounds only like itself.

    A language that needs a dictionary has a subclass, which overrides `units` or `sounds_of`.
    """

    def __init__(self, code: str, region: str) -> None:
        self.data = data = sound_data(code)
        has_mergers = region not in data.get("regions_without_mergers", ())
        mergers = data.get("mergers", "") if has_mergers else ""
        self.rules = SoundRules(data.get("sounds", ""), mergers)
        self._foreign_spelling = re.compile(data.get("foreign", "(?!)"))
        self._liaison_marks = {
            mark: re.compile(next_word) for mark, next_word in data.get("before", {}).items()
        }

    @cached_property
    def _name_rules(self) -> SoundRules:
        return SoundRules(self.data["names"], sound_data("names")["names"])

    def sounds_of(self, sequence: WordSequence) -> SequenceSounds:
        """Prepare to give the sounds of any part of a sequence of words."""
        return SequenceSounds(partial(self.units, sequence.words, sequence.is_transcript))

    def units(
        self, words: Sequence[str], is_transcript: bool, start: int, stop: int
    ) -> Iterator[SoundUnit]:
        """Yield the sounds of each word from index `start` up to `stop`."""
        for index in range(start, stop):
            word = words[index]
            if self._liaison_marks and index + 1 < len(words):
                word += self._mark_before(words[index + 1])
            if "decompose" in self.data:
                word = unicodedata.normalize("NFD", word)
            yield SoundUnit(index, index + 1, self.rules.results(word))

    def is_foreign(self, word: str) -> bool:
        """Tell whether a word is spelled as none of the language's own words is."""
        return bool(self._foreign_spelling.search(word))

    def is_same_name(self, name: str, transcribed: str) -> bool:
        """Tell whether a recogniser that does not know a name may have spelled it in this way."""
        is_foreign = self.is_foreign(name) or self.is_foreign(transcribed)
        if "nouns_have_capitals" in self.data and not is_foreign:
            return False
        sounds = self._name_rules.results
        return not set(sounds(name)).isdisjoint(sounds(transcribed))

    def _mark_before(self, next_word: str) -> str:
        """Return the mark that tells the rules how the next word begins, or an empty string."""
        for mark, pattern in self._liaison_marks.items():
            if pattern.match(next_word):
                return str(mark)
        return ""
