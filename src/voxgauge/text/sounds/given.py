"""Tells whether words of a transcript can have the sound that a text gives as phonemes."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import product

from voxgauge.text.lattice import GivenSound
from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.accent import LONGEST_WORD
from voxgauge.text.sounds.dictionary import look_up
from voxgauge.text.sounds.mandarin import can_be_read_as
from voxgauge.text.sounds.phonemes import is_vowel, phoneme_table

MAX_WORDS_FOR_SOUND = 3  # A recogniser may write an unknown word as this many words.
_DOUBLED_CONSONANT = re.compile(r"([^aeiou])\1")
_SOFT_C = re.compile("c(?=[eiy])")
_WEAK_VOWELS = ("AH", "IH", "UH")
_WEAK_SPELLINGS = ("a", "e", "i", "o", "u", "y", "ou", "ia", "io", "ai", "")
_VOWELS_BEFORE_SILENT_R = ("AA", "AO", "AH")


@lru_cache(maxsize=2**12)
def can_sound_like(sound: GivenSound, words: tuple[str, ...]) -> bool:
    """Tell whether these words, said together, can have the given sound.

    Where the sound is in an alphabet or a language that we cannot check, any one word can.
    """
    if sound.pinyin:
        return len(words) == 1 and can_be_read_as(words[0], sound.pinyin)
    if not sound.arpabet:
        return len(words) == 1
    words = tuple(map(without_accents, words))
    if len(words) > 1 and any(len(word) == 1 for word in words):  # the phonemes were spelled out
        return False
    entries = [look_up("en", word).removeprefix(".") for word in words]
    for variants in product(*(one.split("/") for one in entries)):
        phonemes = "".join(variants).replace("'", "").replace("R", "Vr")
        if all(variants) and _is_made_of(phonemes, _dictionary_choices(sound)):
            return True
    # Phonemes are given where a word is said in an unusual way, as in "Houston Street", and a
    # recogniser still writes the usual spelling. But "bit" is never a way to write "bite".
    if all(entries) and _count_syllables(sound) < 2:
        return False
    spelling = _SOFT_C.sub("s", "".join(words)).replace("'", "").replace("x", "ks")
    return _is_made_of(_DOUBLED_CONSONANT.sub(r"\1", spelling), _spelling_choices(sound))


def _count_syllables(sound: GivenSound) -> int:
    return sum(map(is_vowel, sound.arpabet))


def _is_weak(phoneme: str, sound: GivenSound) -> bool:
    """Tell whether a phoneme is one of the unstressed vowels that speakers do not keep apart."""
    return phoneme[:2] in _WEAK_VOWELS and not phoneme.endswith("1") and _count_syllables(sound) > 1


def _dictionary_choices(sound: GivenSound) -> list[list[str]]:
    """Return, for each phoneme, the letters that the dictionary may have for it."""
    choices = []
    for phoneme, following in zip(sound.arpabet, (*sound.arpabet[1:], ""), strict=True):
        name = phoneme.rstrip("012")
        letters = phoneme_table()[name]["dictionary"].split()
        if _is_weak(phoneme, sound):
            letters += ["V", "i"]
        if following == "R" and name in ("IH", "IY"):  # "near" is written with either
            letters += ["i", "I"]
        if sound.may_drop_r:
            letters += _british_letters(name, letters)
        choices.append(letters)
    return choices


def _british_letters(name: str, letters: Sequence[str]) -> list[str]:
    """Return what the American dictionary has for a phoneme of a British transcription."""
    if name in _VOWELS_BEFORE_SILENT_R:
        with_r = [f"{letter}r" for letter in letters]
        return [*with_r, "r"] if name == "AH" else with_r
    return []


def _spelling_choices(sound: GivenSound) -> list[list[str]]:
    """Return, for each phoneme, the letters that may spell it."""
    choices = []
    for phoneme, following in zip(sound.arpabet, (*sound.arpabet[1:], ""), strict=True):
        name = phoneme.rstrip("012")
        letters = phoneme_table()[name]["spellings"].split()
        if _is_weak(phoneme, sound):
            letters += _WEAK_SPELLINGS
        if name == "Y" and following[:2] in ("UW", "UH", "AH"):  # "cute" has no letter for it
            letters.append("")
        if not is_vowel(name):  # a silent e may follow
            letters += [f"{letter}e" for letter in letters]
        if sound.may_drop_r and name in _VOWELS_BEFORE_SILENT_R:
            letters += [f"{letter}r" for letter in letters]
        choices.append(letters)
    return choices


def _is_made_of(word: str, choices: Sequence[Collection[str]]) -> bool:
    """Tell whether a word is one choice from each collection, in their order."""
    if len(word) > LONGEST_WORD:
        return False
    places = {0}
    for letters in choices:
        places = {
            place + len(choice)
            for place in places
            for choice in letters
            if word.startswith(choice, place)
        }
    return len(word) in places
