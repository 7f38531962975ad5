"""English: a pronouncing dictionary, and contractions."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from voxgauge.text.lattice import Phonemes
from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.accent import Accent, SoundRules, Unit
from voxgauge.text.sounds.dictionary import entry

_BRITISH_L = re.compile("(?<=..[aei])ll(?=ed|ing|er)")  # "towelling"
_NEAR_VOWELS = str.maketrans("AOIU", "aaiu")  # the dictionary often has either for one sound
_FULL_VOWELS = frozenset("aWYeREioQu")
_SHORT = 4  # letters; an unknown word of no more may be initials
_entry = partial(entry, "en")


class DictionaryEntry(NamedTuple):
    pronunciations: tuple[Phonemes, ...]  # American and British; none for an unknown word
    is_confirmed: bool  # more than CMUdict has the word, which also lists surnames by the thousand


def dictionary_entry(word: str) -> DictionaryEntry:
    """Return every pronunciation of a word in lower case, with its stress."""
    listed = entry("en_phonemes", without_accents(word))
    variants = listed.removeprefix("?").split(",") if listed else []
    return DictionaryEntry(tuple(tuple(one.split()) for one in variants), listed[:1].isalpha())


def is_said_as_letters(word: str) -> bool:
    return _entry(word).startswith(".")


def sounds_unlike_its_parts(word: str, parts: Sequence[str]) -> bool:
    """Whether they share no vowel, as "nowhere" and "now here". One may be a dictionary's slip."""
    sound, *apart = (_entry(one).translate(_NEAR_VOWELS) for one in (word, *parts))
    vowels = _FULL_VOWELS.intersection(sound)
    return bool(vowels) and all(apart) and vowels.isdisjoint("".join(apart))


class English(Accent):
    def __init__(self, code: str, region: str) -> None:
        super().__init__(code, region)
        self._full_forms = SoundRules(self.data["contractions"])
        self._after_is = re.compile("|".join(self.data["after_is"].split())).fullmatch
        self._sounds = lru_cache(maxsize=2**15)(self._said)

    def units(self, words: Sequence[str], heard: bool, start: int, stop: int) -> Iterator[Unit]:
        for at in range(start, stop):
            # "John's" in a text may be a possessive, which must not be said as "John is".
            is_verb = heard or (at + 1 < len(words) and bool(self._after_is(words[at + 1])))
            yield Unit(at, at + 1, self._sounds(words[at], is_verb))

    def _said(self, word: str, is_verb: bool) -> tuple[str, ...]:
        forms = self._full_forms.results(word + "_" * (is_verb and word.endswith("'s")))
        return tuple(
            "".join(map(self._sound, form.split("+"))) for form in dict.fromkeys((word, *forms))
        )

    def _sound(self, word: str) -> str:
        """A word with several pronunciations is equal only to one that has just the same."""
        word = without_accents(word)
        word = word if _entry(word) else _BRITISH_L.sub("l", word)
        if sound := _entry(word).removeprefix("."):
            return f"({sound})" if "/" in sound else sound
        return f"[{word}]"

    def is_foreign(self, word: str) -> bool:
        return len(word) > _SHORT and not _entry(without_accents(word))

    def is_same_name(self, name: str, heard: str) -> bool:
        # The dictionary lists every way in which people called Anna or Stephen say their name.
        ours, theirs = (_entry(without_accents(word)) for word in (name, heard))
        if ours and theirs:
            return not set(ours.split("/")).isdisjoint(theirs.split("/"))
        return super().is_same_name(name, heard)
