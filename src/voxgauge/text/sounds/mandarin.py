"""Gives the sounds of Mandarin, as pinyin with tones."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from voxgauge.text.sounds.accent import Accent, SoundUnit, sound_data
from voxgauge.text.sounds.dictionary import look_up

_LONGEST_PHRASE = 4
_TO_SECOND_TONE = str.maketrans("ǎěǐǒǔǚ", "áéíóúǘ")
_TONE_MARK = re.compile("[\u0300\u0301\u0304\u030c]")
_NASAL = re.compile("(?<!u)[īíǐìēéěè]n$")  # "an" and "ang" differ in the vowel too


class Mandarin(Accent):
    """The sounds of Mandarin, in which each character is one syllable."""

    def __init__(self, code: str, region: str) -> None:
        super().__init__(code, region)
        # This gives the reading that some characters have outside any phrase of the dictionary.
        self._alone = {entry[0]: entry[1:] for entry in self.data["alone"].split()}

    def units(
        self, words: Sequence[str], is_transcript: bool, start: int, stop: int
    ) -> Iterator[SoundUnit]:
        """Yield the syllables of each character, also as the next syllable changes them."""
        with_next = range(start, min(stop + 1, len(words)))
        syllables = [self._syllables(words, index, is_transcript) for index in with_next]
        syllables.append((" ",))  # Nothing follows the last word.
        for index in range(start, stop):
            own, following = syllables[index - start], syllables[index - start + 1][0]
            sounds = list(own)
            if _is_third_tone(following):  # A third tone before another becomes a second tone.
                sounds += [syllable.translate(_TO_SECOND_TONE) for syllable in own]
            if following[0] in "gkh":  # Before these, an n is said as ng.
                sounds += [f"{sound}g" for sound in sounds if _NASAL.search(sound)]
            yield SoundUnit(index, index + 1, tuple(f"{sound} " for sound in dict.fromkeys(sounds)))

    def _syllables(self, words: Sequence[str], index: int, is_transcript: bool) -> tuple[str, ...]:
        """Return the syllables that the character at `index` may stand for in its context."""
        word = words[index]
        if word in self.data["fixed"]:
            return (self.data["fixed"][word],)
        readings, phrases = _entry(word)
        in_phrase = _reading_in_phrase(words, index, phrases) if phrases else None
        if in_phrase:
            return (in_phrase,)
        # A recogniser picks a character for its usual sound. In a text, a character with several
        # readings is ambiguous, so it equals only a character with just the same readings.
        alone = self._alone.get(word)
        if is_transcript:
            return (alone or readings[0], readings[0])
        return (alone or "/".join(sorted(readings)),)


def can_be_read_as(character: str, syllable: str) -> bool:
    """Tell whether any reading of a character, alone or in a phrase, is this pinyin syllable."""
    readings, phrases = _entry(character)
    every_reading = {*readings, *phrases.values()}
    is_neutral = not _TONE_MARK.search(unicodedata.normalize("NFD", syllable))
    # Any tone may become the neutral one, and the tones of 一 and 不 change with the next word.
    if is_neutral or character in sound_data("zh")["fixed"]:
        return _without_tone(syllable) in map(_without_tone, every_reading)
    return syllable in every_reading


def _without_tone(syllable: str) -> str:
    return _TONE_MARK.sub("", unicodedata.normalize("NFD", syllable))


def _is_third_tone(syllable: str) -> bool:
    """Tell whether a syllable surely has the third tone. One with a "/" is ambiguous."""
    return "/" not in syllable and syllable != syllable.translate(_TO_SECOND_TONE)


def _reading_in_phrase(words: Sequence[str], index: int, phrases: dict[str, str]) -> str | None:
    """Return a character's reading in the longest listed phrase around it, or None.

    In the keys of `phrases`, a "_" stands for the character itself.
    """
    for size in range(_LONGEST_PHRASE, 1, -1):
        for first in range(max(index - size + 1, 0), index + 1):
            around = "".join((*words[first:index], "_", *words[index + 1 : first + size]))
            if around in phrases:
                return phrases[around]
    return None


@lru_cache(maxsize=2**14)
def _entry(word: str) -> tuple[list[str], dict[str, str]]:
    """Return a character's common readings, the usual one first, and its reading by phrase."""
    readings, _, phrases = look_up("zh", word).partition("\t")
    fields = phrases.split()
    return readings.split() or [f"[{word}]"], dict(zip(fields[::2], fields[1::2], strict=True))
