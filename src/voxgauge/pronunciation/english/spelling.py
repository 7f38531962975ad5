"""The ways in which someone who does not know an English word may read it."""

from collections.abc import Iterator, Sequence
from functools import cache
from heapq import nsmallest

import regex

from voxgauge.pronunciation.english.phonemes import (
    WEAK_VOWELS,
    english_data,
    stressed_syllable,
    vowel_places,
)
from voxgauge.text.lattice import Phonemes
from voxgauge.text.sounds.phonemes import is_vowel

_MOST_SYLLABLES = 5  # that may get the stress
_VOWEL_LETTERS = regex.compile("(?<!q)[aeiou]+|(?<=q)u\\K[aeio]+|(?<=.)y(?![aeiou])")
_SILENT_E = regex.compile("(?<=[aeiouy].*[^aeiouy])e(?=[sd]?$|ly$|ment$)")


def as_spelt(word: str, for_each_stress: int = 8) -> dict[Phonemes, int]:
    """Return the likeliest readings of the letters, with the stress on each syllable in turn.

    With each comes its oddness: the number of steps away from the first choices for its letters.
    """
    pattern, all_choices = _rules()
    parts = [all_choices[(match.lastindex or 1) - 1] for match in pattern.finditer(word)]
    nuclei = [place for place, choices in enumerate(parts) if _can_be_stressed(choices[0])]
    if word.startswith("un"):  # stress on this prefix is emphasis, and no error
        nuclei = nuclei[1:]
    readings: dict[Phonemes, int] = {}
    for stressed in nuclei[:_MOST_SYLLABLES] or [-1]:
        best: list[tuple[int, Phonemes]] = [(0, ())]
        for place, choices in enumerate(parts):
            options = list(enumerate(_with_stress(choices, place == stressed)))
            longer = (
                (oddness + rank, head + tail) for oddness, head in best for rank, tail in options
            )
            best = nsmallest(for_each_stress, longer)
        readings |= {phonemes: oddness for oddness, phonemes in reversed(best) if phonemes}
    return readings


def with_other_stress(word: str, phonemes: Phonemes) -> Iterator[Phonemes]:
    """Yield the pronunciation with its stress on each other syllable.

    A weak vowel that gains the stress takes a sound of its letter. The vowel that loses the stress
    may become weak.
    """
    places, stressed = vowel_places(phonemes), stressed_syllable(phonemes)
    if stressed is None:
        return
    letters = _VOWEL_LETTERS.findall(word)
    if len(letters) != len(places):
        letters = _VOWEL_LETTERS.findall(_SILENT_E.sub("", word))
    for syllable, place in enumerate(places[:_MOST_SYLLABLES]):
        # Speakers move the stress to an earlier strong syllable or to "un-": "thirteen men".
        is_strong = phonemes[place].endswith("2") or (place == 0 and word.startswith("un"))
        if syllable == stressed or (syllable < stressed and is_strong):
            continue
        vowels = [phonemes[place][:2]]
        if phonemes[place] in WEAK_VOWELS:
            letter = letters[syllable][-1] if len(letters) == len(places) else "e"
            vowels = english_data()["stressed"][letter].split()[:2]
        for vowel in vowels:
            for former in ("AH0", phonemes[places[stressed]][:2] + "2"):
                changed = list(phonemes)
                changed[place], changed[places[stressed]] = vowel + "1", former
                yield tuple(changed)


def _can_be_stressed(choice: Sequence[str]) -> bool:
    """Tell whether these phonemes can take the stress. Endings like "-tion" and "-ed" cannot.

    A choice in lower case is a vowel letter, whose sound depends on the stress.
    """
    return len(choice) in (1, 2) and (
        choice[0].islower() or (is_vowel(choice[0]) and choice[-1] not in ("L", "S", "D", "Z"))
    )


def _with_stress(choices: Sequence[Phonemes], is_stressed: bool) -> list[Phonemes]:
    """Return the choices for some letters, with a stress digit on each vowel."""
    if choices[0] and choices[0][0].islower():
        full = english_data()["stressed"][choices[0][0]].split()
        if is_stressed:
            return [(vowel + "1",) for vowel in full]
        return [("AH0",), *((vowel + "0",) for vowel in full[:2])]
    marked = []
    for choice in choices:
        stressed = vowel_places(choice)[:1] if is_stressed else []
        digits = ["1" if place in stressed else "0" for place in range(len(choice))]
        marked.append(
            tuple(
                phoneme + digit if is_vowel(phoneme) else phoneme
                for phoneme, digit in zip(choice, digits, strict=True)
            )
        )
    return marked


@cache
def _rules() -> tuple[regex.Pattern[str], list[list[Phonemes]]]:
    """Return one pattern with a group for each rule, and each rule's choices."""
    rules = english_data()["spelling"]
    choices = [
        [() if choice == "-" else tuple(choice.split("+")) for choice in listed.split()]
        for listed in rules.values()
    ]
    return regex.compile("|".join(f"({pattern})" for pattern in rules)), choices
