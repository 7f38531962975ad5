"""The right pronunciations of an English word, and the wrong ones that it is weighed against."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from voxgauge.pronunciation.english.phonemes import (
    english_data,
    has_consonants_of,
    has_other_stress,
    is_accent_of,
    sound_distance,
    vowel_places,
    with_accents,
)
from voxgauge.pronunciation.english.spelling import as_spelt, with_other_stress
from voxgauge.pronunciation.types import RivalKind, SpokenWord
from voxgauge.text.lattice import Phonemes
from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.english import dictionary_entry

_FEWEST_LETTERS, _MOST_LETTERS = 4, 30
_MOST_COMBINATIONS = 8  # of the pronunciations of several words
_INFLECTION = re.compile("('?s|es|ed|ing|ers?)$")
_NEUTRAL_VOWEL = ("AH0",)  # stands for a word that has no English letters


class Rival(NamedTuple):
    """What is known about one wrong pronunciation."""

    kind: RivalKind
    oddness: int = 0  # how unusual a reading of the letters it is; see `as_spelt`


class Candidates(NamedTuple):
    """The pronunciations of one word that are compared on the audio."""

    accepted: list[Phonemes]
    rivals: dict[Phonemes, Rival]
    transcribed: list[Phonemes]  # of what the recogniser wrote, if that is another word
    is_checked: bool

    @property
    def likely(self) -> list[Phonemes]:
        """The pronunciations with which the word is first looked for in the clip."""
        readings = [phonemes for phonemes, rival in self.rivals.items() if rival.kind == "reading"]
        return list(dict.fromkeys([*self.accepted[:6], *readings[:3], *self.transcribed[:2]]))


@lru_cache(maxsize=2**13)
def candidates_of(word: SpokenWord) -> Candidates:
    """Return a word's right and wrong pronunciations. An unchecked word gets no wrong ones."""
    spelling = without_accents(word.spelling)[:_MOST_LETTERS]
    listed = pronunciations_of_words(spelling, may_guess=False)
    required = [
        _with_monosyllable_stressed(one) for one in word.required if len(one) <= _MOST_LETTERS
    ]
    is_listed = word.source == "dictionary" and listed and _is_worth_checking(spelling)
    if not (required or is_listed):
        said = pronunciations_of_words(word.heard or word.spelling) or [_NEUTRAL_VOWEL]
        return Candidates(with_accents(said), {}, [], False)

    transcribed = pronunciations_of_words(word.heard)
    if word.source == "given":
        # British dictionaries write the vowel of "bed" as e, which others use for that of "bay".
        meant = [*required, *(tuple(p.replace("EY", "EH") for p in one) for one in required)]
        required += [one for one in listed if _has_an_accent_among(one, meant)]
    accepted = with_accents(required or listed)
    rivals: dict[Phonemes, Rival] = {}
    for phonemes, rival in _wrong_pronunciations(word, spelling, required or listed, listed):
        forms = with_accents([phonemes])
        if all(_is_distinct(form, rival.kind, right) for form in forms for right in accepted):
            for form in forms:
                rivals.setdefault(form, rival)
    return Candidates(accepted, rivals, transcribed, True)


def pronunciations_of_words(words: str, *, may_guess: bool = True) -> list[Phonemes]:
    """Return some pronunciations of one or more words. An unknown word may go by its spelling."""
    combined: list[Phonemes] = [()]
    for word in without_accents(words).split():
        own: Sequence[Phonemes] = dictionary_entry(word).pronunciations
        if may_guess and not own:
            own = list(as_spelt(word[:_MOST_LETTERS], for_each_stress=1)) or [_NEUTRAL_VOWEL]
        combined = [head + tail for tail in own for head in combined]
        if " " in words:
            del combined[_MOST_COMBINATIONS:]
    return [phonemes for phonemes in combined if phonemes]


def _has_an_accent_among(phonemes: Phonemes, others: Sequence[Phonemes]) -> bool:
    """Tell whether one of the others is the same pronunciation in another accent."""
    return any(is_accent_of(form, other) for form in with_accents([phonemes]) for other in others)


def _with_monosyllable_stressed(phonemes: Phonemes) -> Phonemes:
    """Stress the vowel of a word with one syllable, which is often given without a stress mark."""
    vowels = vowel_places(phonemes)
    if len(vowels) != 1:
        return phonemes
    return tuple(p[:2] + "1" if place in vowels else p for place, p in enumerate(phonemes))


def _is_worth_checking(spelling: str) -> bool:
    """Tell whether a word is long enough, and is no contraction or function word."""
    stem, _, ending = spelling.partition("'")
    return len(stem) >= _FEWEST_LETTERS and ending in ("", "s") and stem not in _unchecked_words()


@cache
def _unchecked_words() -> frozenset[str]:
    return frozenset(english_data()["unchecked"].split())


def _wrong_pronunciations(
    word: SpokenWord, spelling: str, right: Sequence[Phonemes], listed: Sequence[Phonemes]
) -> Iterator[tuple[Phonemes, Rival]]:
    """Yield the ways to mispronounce a word. Some may turn out to be right, or nearly so.

    `right` holds its right pronunciations here, and `listed` all that the dictionary has.
    """
    if word.source != "dictionary":
        for phonemes in listed:
            yield phonemes, Rival("reading")
    if word.source == "context":
        return
    # The dictionary may have "leads" and "bowed" in only one of their stems' readings.
    if (
        word.source == "dictionary"
        and _INFLECTION.sub("", spelling) in english_data()["two_vowels"]
    ):
        return
    # People who have one surname say its vowels and its stress in more ways than CMUdict lists.
    may_be_surname = word.source == "dictionary" and not dictionary_entry(spelling).is_confirmed
    if not may_be_surname:
        for own in right[:2]:
            for phonemes in with_other_stress(spelling, own):
                yield phonemes, Rival("stress")
    for phonemes, oddness in as_spelt(spelling.replace(" ", "")).items():
        if not (may_be_surname and has_consonants_of(phonemes, right)):
            yield phonemes, Rival("spelling", oddness)


def _is_distinct(rival: Phonemes, kind: RivalKind, right: Phonemes) -> bool:
    """Tell whether a listener would take a rival for an error, and not for an accent."""
    if kind == "reading":
        return not is_accent_of(rival, right)
    return sound_distance(rival, right) >= 1 or (
        kind == "stress" and has_other_stress(rival, right)
    )
