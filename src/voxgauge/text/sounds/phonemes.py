"""Parses the phonemes that a text or a lexicon gives, and converts them to ARPAbet or pinyin."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

from voxgauge.text.codes import language_code
from voxgauge.text.lattice import GivenSound
from voxgauge.text.markup import Pronunciation
from voxgauge.text.sounds.accent import sound_data

SPELLED_ALPHABETS = ("kana", "words")  # these are read as ordinary text

_NUMBERED_SYLLABLE = re.compile(r"([a-zü]+) ?([0-5])")
_TONE_MARKS = {"1": "\u0304", "2": "\u0301", "3": "\u030c", "4": "\u0300"}
# The tone mark stands on a or e, on the o of "ou", and otherwise on the last vowel.
_TONE_VOWEL = re.compile("[ae]|o(?=u)|[iouü](?![aeiouü])")
_STRESS_DIGITS = {"ˈ": "1", "'": "1", "ˌ": "2"}
_IGNORED_IN_IPA = re.compile("[\\s.ːˑʰ:‿\u200d\u0300-\u036f-]")
_SYLLABIC_CONSONANT = re.compile("(.)\u0329")
_LONGEST_PHONEME = 2  # letters
# Phonemes stand in slashes or brackets, have a stress digit, or have a letter of the IPA.
_LEXICON_PHONEMES = re.compile(
    r"[/{\[]+ ?(?P<enclosed>[^/{}\[\]]+?) ?[/}\]]+|(?:[A-Z]+ )*[A-Z]{2}[012](?: [A-Z]+[012]?)*"
    "|.*[\u0250-\u02b0ˈˌː].*"
)


class PhonemeWord(NamedTuple):
    """One word, or one syllable of Mandarin, that is given as phonemes."""

    written: str  # as an alignment shows it
    sound: GivenSound


def phoneme_words(pronunciation: Pronunciation, lang: str) -> list[PhonemeWord]:
    """Cut a pronunciation into its words. Their sound is known for English and for pinyin."""
    phonemes, alphabet = pronunciation.phonemes, pronunciation.alphabet
    if alphabet == "pinyin":
        return [PhonemeWord(one, GivenSound(pinyin=one)) for one in _pinyin_syllables(phonemes)]
    if alphabet == "arpabet":
        arpabet = arpabet_of(phonemes, alphabet)
        shown = "".join(map(_ipa_symbol, arpabet)) or phonemes
        return [PhonemeWord(f"/{shown}/", GivenSound(arpabet=arpabet))]

    words = phonemes.split()
    # Some front ends put a space after each phoneme, and others after each word.
    if all(len(word.strip("ˈˌː")) <= _LONGEST_PHONEME for word in words):
        words = ["".join(words)]
    if language_code(lang) != "en":
        return [PhonemeWord(f"/{word}/", GivenSound()) for word in words]
    return [
        PhonemeWord(f"/{word}/", GivenSound(arpabet_of(word, alphabet), may_drop_r=True))
        for word in words
    ]


def whole_sound(pronunciation: Pronunciation, lang: str) -> GivenSound:
    """Return the sound of all the words of an English pronunciation together."""
    sounds = [word.sound for word in phoneme_words(pronunciation, lang)]
    if not (sounds and all(sound.arpabet for sound in sounds)):
        return GivenSound()
    return sounds[0]._replace(arpabet=tuple(one for sound in sounds for one in sound.arpabet))


def lexicon_sound(reading: str, lang: str) -> GivenSound | None:
    """Return the sound of a lexicon's reading that is written in phonemes, or None for words."""
    marked = _LEXICON_PHONEMES.fullmatch(reading)
    if marked is None:
        return None
    phonemes = marked["enclosed"] or reading
    alphabets = ("arpabet", "ipa", "misaki") if language_code(lang) == "en" else ()
    for alphabet in alphabets:
        sound = whole_sound(Pronunciation(0, 0, "", phonemes, alphabet), lang)
        if sound.is_known and (alphabet != "arpabet" or phonemes.isupper()):
            return sound
    # Slashes hold phonemes even if we cannot read them. Anything else may be ordinary words.
    return GivenSound() if reading.startswith("/") else None


def arpabet_of(phonemes: str, alphabet: str) -> tuple[str, ...]:
    """Return English phonemes in ARPAbet, or nothing if their alphabet or a symbol is unknown.

    A vowel ends in its stress digit. It has none where the phonemes do not mark any stress.
    """
    if alphabet == "arpabet":
        names = tuple(phonemes.upper().replace("AX", "AH").replace(".", " ").split())
        is_valid = all(name.rstrip("012") in phoneme_table() for name in names)
        return names if is_valid else ()
    own_symbols = sound_data("phonemes")["as_ipa"].get(alphabet)
    if own_symbols is None:
        return ()
    return _ipa_as_arpabet(phonemes.translate(str.maketrans(own_symbols)))


def phoneme_table() -> dict[str, Any]:
    """Return the symbols and spellings of each English phoneme, by its ARPAbet name."""
    table: dict[str, Any] = sound_data("phonemes")["phonemes"]
    return table


def is_vowel(phoneme: str) -> bool:
    """Tell whether an ARPAbet phoneme is a vowel."""
    return phoneme[0] in "AEIOU"


def _ipa_as_arpabet(ipa: str) -> tuple[str, ...]:
    """Convert IPA, moving each stress mark to the digit of the next vowel."""
    ipa = _IGNORED_IN_IPA.sub("", _SYLLABIC_CONSONANT.sub(r"ə\1", ipa))
    ipa = ipa.replace("eə", "ɛə")  # the British vowel of "square"
    names_by_symbol = _names_by_symbol()
    no_stress = "0" if any(mark in ipa for mark in _STRESS_DIGITS) else ""
    stress = no_stress
    names = []
    place = 0
    while place < len(ipa):
        symbol = ipa[place : place + 2]
        if symbol not in names_by_symbol:
            symbol = ipa[place]
        place += len(symbol)
        if symbol in _STRESS_DIGITS:
            stress = _STRESS_DIGITS[symbol]
        elif symbol not in names_by_symbol:
            return ()
        elif is_vowel(names_by_symbol[symbol]):
            names.append(names_by_symbol[symbol] + stress)
            stress = no_stress
        else:
            names.append(names_by_symbol[symbol])
    return tuple(names)


@cache
def _names_by_symbol() -> dict[str, str]:
    table = phoneme_table()
    return {symbol: name for name in table for symbol in table[name]["ipa"].split()}


def _ipa_symbol(phoneme: str) -> str:
    """Return the usual IPA symbol of an ARPAbet phoneme."""
    symbols: str = phoneme_table()[phoneme.rstrip("012")]["ipa"]
    return symbols.split()[0]


def _pinyin_syllables(pinyin: str) -> list[str]:
    """Return the syllables with tone marks, as the dictionary writes them: "lv4" as "lǜ"."""
    pinyin = pinyin.lower().replace("v", "ü")
    pinyin = re.sub("(?<=[jqxy])ü", "u", re.sub("(?<=[nl])ue", "üe", pinyin))
    syllables = []
    for letters, tone in _NUMBERED_SYLLABLE.findall(pinyin):
        marked = _TONE_VOWEL.sub(r"\g<0>" + _TONE_MARKS.get(tone, ""), letters, count=1)
        syllables.append(unicodedata.normalize("NFC", marked))
    return syllables or pinyin.split()
