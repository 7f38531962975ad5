"""Gives the sounds of English words, from two pronouncing dictionaries and rules for contractions.

The dictionary "en" is for comparing words. It has one letter for each phoneme, a "/" between a
word's pronunciations, and a leading "." for a word that is said as letters. The dictionary
"en_phonemes" has ARPAbet with stress, for heteronyms and for the pronunciation check.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from voxgauge.text.lattice import Phonemes
from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.accent import Accent, SoundRules, SoundUnit
from voxgauge.text.sounds.dictionary import look_up

_BRITISH_DOUBLE_L = re.compile("(?<=..[aei])ll(?=ed|ing|er)")  # "towelling"
_NEAR_VOWELS = str.maketrans("AOIU", "aaiu")  # The dictionary often has either for one sound.
_FULL_VOWELS = frozenset("aWYeREioQu")
_LONGEST_INITIALS = 4  # An unknown word of up to this many letters may be initials.


class DictionaryEntry(NamedTuple):
    """The pronunciations of an English word."""

    pronunciations: tuple[Phonemes, ...]  # American and British; none for an unknown word
    is_confirmed: bool  # a source besides CMUdict, which lists many rare surnames, has the word


def dictionary_entry(word: str) -> DictionaryEntry:
    """Return every pronunciation of a word in lower case, with its stress."""
    listed = look_up("en_phonemes", without_accents(word))
    variants = listed.removeprefix("?").split(",") if listed else []  # "?" means unconfirmed.
    pronunciations = tuple(tuple(variant.split()) for variant in variants)
    return DictionaryEntry(pronunciations, is_confirmed=listed[:1].isalpha())


def is_said_as_letters(word: str) -> bool:
    """Tell whether the dictionary says a word letter by letter, as it does "fbi"."""
    return look_up("en", word).startswith(".")


def sounds_unlike_its_parts(word: str, parts: Sequence[str]) -> bool:
    """Tell whether a word shares no full vowel with its parts, as "nowhere" with "now here".

    One different vowel is not enough, because that may be an error in the dictionary.
    """
    sound, *part_sounds = (look_up("en", one).translate(_NEAR_VOWELS) for one in (word, *parts))
    vowels = _FULL_VOWELS.intersection(sound)
    return bool(vowels) and all(part_sounds) and vowels.isdisjoint("".join(part_sounds))


class English(Accent):
    """The sounds of English. A contraction also has the sound of its full form."""

    def __init__(self, code: str, region: str) -> None:
        super().__init__(code, region)
        self._full_forms = SoundRules(self.data["contractions"])
        self._word_after_is = re.compile("|".join(self.data["after_is"].split()))
        self._sounds = lru_cache(maxsize=2**15)(self._find_sounds)

    def units(
        self, words: Sequence[str], is_transcript: bool, start: int, stop: int
    ) -> Iterator[SoundUnit]:
        """Yield the sounds of each word from index `start` up to `stop`."""
        for index in range(start, stop):
            # "John's" in a text may be a possessive, which must not be said as "John is".
            may_be_verb = is_transcript or (
                index + 1 < len(words) and bool(self._word_after_is.fullmatch(words[index + 1]))
            )
            yield SoundUnit(index, index + 1, self._sounds(words[index], may_be_verb))

    def is_foreign(self, word: str) -> bool:
        """Tell whether the dictionary lacks a word that is too long to be initials."""
        return len(word) > _LONGEST_INITIALS and not look_up("en", without_accents(word))

    def is_same_name(self, name: str, transcribed: str) -> bool:
        """Compare two names by the dictionary if it has both, and otherwise by their spelling."""
        # The dictionary lists every way in which people called Anna or Stephen say their name.
        first, second = (look_up("en", without_accents(word)) for word in (name, transcribed))
        if first and second:
            return not set(first.split("/")).isdisjoint(second.split("/"))
        return super().is_same_name(name, transcribed)

    def _find_sounds(self, word: str, may_be_verb: bool) -> tuple[str, ...]:
        """Return the sound of a word and, if it is a contraction, that of each full form."""
        # For the rules, a final "_" marks an "'s" that may be a verb. They join words with "+".
        marked = f"{word}_" if may_be_verb and word.endswith("'s") else word
        forms = dict.fromkeys((word, *self._full_forms.results(marked)))
        return tuple("".join(map(_word_sound, form.split("+"))) for form in forms)


def _word_sound(word: str) -> str:
    """Return the sound of one word.

    Several pronunciations, or an unknown word, are put in brackets. They then equal only a word
    with exactly the same pronunciations or spelling.
    """
    word = without_accents(word)
    if not look_up("en", word):
        word = _BRITISH_DOUBLE_L.sub("l", word)
    sound = look_up("en", word).removeprefix(".")
    if not sound:
        return f"[{word}]"
    return f"({sound})" if "/" in sound else sound
