"""English phonemes: what accents do to them, and how far apart two pronunciations are."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from rapidfuzz.distance import Levenshtein

from voxgauge.tables import read_data
from voxgauge.text.lattice import Phonemes
from voxgauge.text.sounds.phonemes import is_vowel, phoneme_table

WEAK_VOWELS = ("AH0", "IH0", "UH0")
# The acoustic model is American, and has no stress. These phonemes may sound like either phone.
_TWO_PHONES = {"AH0": "AH IH", "IH0": "IH AH", "UH0": "UH AH", "ER0": "ER AH", "IY0": "IY IH",
               "ER": "ER AH", "AA": "AA AO", "AO": "AO AA"}  # fmt: skip
_OFTEN_DROPPED = ("R", "Y", "HH", *WEAK_VOWELS, "ER0")
_VOICELESS = {"Z": "S", "D": "T", "DH": "TH", "V": "F", "ZH": "SH"}
_NEAR = 0.25  # the distance between two sounds that listeners hardly tell apart


def english_data() -> dict[str, Any]:
    """Return the weights, spelling rules and word lists of english.toml."""
    return read_data("pronunciation/english/data/english.toml")


def realisations() -> dict[str, list[str]]:
    """Return the acoustic model's phones for each phoneme, with any stress digit or none."""
    return {
        name + digit: (_TWO_PHONES.get(name + digit) or _TWO_PHONES.get(name, name)).split()
        for name in phoneme_table()
        for digit in ("", "0", "1", "2")
    }


def with_accents(pronunciations: Iterable[Phonemes]) -> list[Phonemes]:
    """Return the pronunciations, and each as it is said where r is silent before a consonant."""
    given = list(pronunciations)
    return list(dict.fromkeys([*given, *(tuple(_without_r(one)) for one in given)]))


def _without_r(phonemes: Phonemes) -> Iterator[str]:
    """Yield the phonemes as they are said where an r after a vowel is silent, as in "car"."""
    for before, phoneme, after in zip(("", *phonemes), phonemes, (*phonemes[1:], ""), strict=False):
        if phoneme != "R" or not (before and is_vowel(before)) or (after and is_vowel(after)):
            yield phoneme
        elif before[:2] not in ("AA", "AO", "AH"):
            yield "AH0"


def vowel_places(phonemes: Phonemes) -> list[int]:
    return [place for place, phoneme in enumerate(phonemes) if is_vowel(phoneme)]


def stressed_syllable(phonemes: Phonemes) -> int | None:
    """Return the number of the syllable with the main stress, if exactly one has it."""
    digits = [phoneme[-1] for phoneme in phonemes if is_vowel(phoneme)]
    return digits.index("1") if digits.count("1") == 1 else None


def has_other_stress(first: Phonemes, second: Phonemes) -> bool:
    """Tell whether two pronunciations have the same syllables, and stress different ones."""
    stresses = {stressed_syllable(first), stressed_syllable(second)} - {None}
    return len(stresses) == 2 and len(vowel_places(first)) == len(vowel_places(second))


def has_consonants_of(phonemes: Phonemes, others: Iterable[Phonemes]) -> bool:
    """Tell whether one of the others has the same consonants, voiced or not."""

    def devoiced(one: Phonemes) -> list[str]:
        return [_VOICELESS.get(consonant, consonant) for consonant in _consonants(one)]

    return devoiced(phonemes) in map(devoiced, others)


def _consonants(phonemes: Phonemes) -> list[str]:
    """Return the consonants that every accent says."""
    return [one for one in phonemes if not is_vowel(one) and one not in ("R", "Y")]


def without_stress(phonemes: Phonemes) -> list[str]:
    """Return the phonemes without their digits, and with one name for all the weak vowels."""
    return ["AH" if phoneme in WEAK_VOWELS else phoneme[:2] for phoneme in phonemes]


def is_accent_of(first: Phonemes, second: Phonemes) -> bool:
    """Tell whether two pronunciations differ only as American and British forms do."""
    vowels = {_stressed_vowel(first), _stressed_vowel(second)} - {None}
    return (
        len(vowels) < 2
        and _consonants(first) == _consonants(second)
        and not has_other_stress(first, second)
        and sound_distance(first, second) < 1
    )


def _stressed_vowel(phonemes: Phonemes) -> str | None:
    """Return the vowel with the main stress, under one name for all accents, or None.

    The vowels of "lot" and "thought" count as one, and so do the two vowels of "bath".
    """
    for phoneme, following in zip(phonemes, (*phonemes[1:], ""), strict=True):
        if phoneme == "AO1" or (phoneme == "AE1" and following in ("F", "TH", "S", "N", "M")):
            return "AA1"
        if phoneme == "IY1" and following in ("R", "AH0"):
            return "IH1"
        if phoneme.endswith("1"):
            return phoneme
    return None


@lru_cache(maxsize=2**14)
def sound_distance(first: Phonemes, second: Phonemes) -> float:
    """Return the number of sounds that differ, apart from stress. Near sounds count less."""
    distance = 0.0
    for edit in Levenshtein.editops(without_stress(first), without_stress(second)):
        if edit.tag == "replace":
            distance += _phoneme_distance(first[edit.src_pos], second[edit.dest_pos])
        else:
            extra = first[edit.src_pos] if edit.tag == "delete" else second[edit.dest_pos]
            distance += _NEAR if extra in _OFTEN_DROPPED else 1
    return distance


def _phoneme_distance(first: str, second: str) -> float:
    """Return `_NEAR` for two phonemes that sound nearly the same, and otherwise 1."""
    pair = {first, second}
    if not pair.isdisjoint((*WEAK_VOWELS, "ER0")):
        if first[-1] == second[-1]:
            return _NEAR
        if not pair.isdisjoint(("EY1", "EY2", "IY1", "IY2")):  # "estimate", the verb and the noun
            return 1
    return _NEAR if frozenset((first[:2], second[:2])) in _near_pairs() else 1


@cache
def _near_pairs() -> set[frozenset[str]]:
    return {frozenset(pair.split("-")) for pair in english_data()["near"].split()}


def as_ipa(phonemes: Phonemes) -> str:
    """Write a pronunciation in the IPA, with the stress mark directly before its vowel."""
    has_syllables = len(vowel_places(phonemes)) > 1
    symbols = []
    for phoneme in phonemes:
        symbol = phoneme_table()[phoneme.rstrip("012")]["ipa"].split()[0]
        symbol = {"AH1": "ʌ", "AH2": "ʌ", "ER1": "ɝ"}.get(phoneme, symbol)
        symbols.append("ˈ" + symbol if has_syllables and phoneme.endswith("1") else symbol)
    return "".join(symbols)
