"""Mandarin: pinyin with tones."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from voxgauge.text.sounds.accent import Accent, Unit, sound_data
from voxgauge.text.sounds.dictionary import entry

_LONGEST_PHRASE = 4
_TO_SECOND_TONE = str.maketrans("ǎěǐǒǔǚ", "áéíóúǘ")
_TONE_MARK = re.compile("[\u0300\u0301\u0304\u030c]")
_NASAL = re.compile("(?<!u)[īíǐìēéěè]n$")  # "an" and "ang" differ in the vowel too


class Mandarin(Accent):
    def __init__(self, code: str, region: str) -> None:
        super().__init__(code, region)
        self._alone = {one[0]: one[1:] for one in self.data["alone"].split()}

    def units(self, words: Sequence[str], heard: bool, start: int, stop: int) -> Iterator[Unit]:
        ahead = range(start, min(stop + 1, len(words)))
        syllables = [*(self._syllables(words, at, heard) for at in ahead), (" ",)]
        for at, own, following in zip(range(start, stop), syllables, syllables[1:], strict=False):
            sounds = list(own)
            if _is_third_tone(following[0]):  # which turns a third into a second
                sounds += [one.translate(_TO_SECOND_TONE) for one in own]
            if following[0][0] in "gkh":  # before which an n is said as ng
                sounds += [f"{one}g" for one in sounds if _NASAL.search(one)]
            yield Unit(at, at + 1, tuple(f"{one} " for one in dict.fromkeys(sounds)))

    def _syllables(self, words: Sequence[str], at: int, heard: bool) -> tuple[str, ...]:
        word = words[at]
        if word in self.data["fixed"]:
            return (self.data["fixed"][word],)
        readings, phrases = _entry(word)
        if in_phrase := phrases and _in_phrase(words, at, phrases):
            return (in_phrase,)
        # A recogniser picks a character for its usual sound. A text's may have any of its sounds.
        alone = self._alone.get(word)
        if heard:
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
    return "/" not in syllable and syllable != syllable.translate(_TO_SECOND_TONE)


def _in_phrase(words: Sequence[str], at: int, phrases: dict[str, str]) -> str | None:
    for size in range(_LONGEST_PHRASE, 1, -1):
        for first in range(max(at - size + 1, 0), at + 1):
            around = "".join((*words[first:at], "_", *words[at + 1 : first + size]))
            if around in phrases:
                return phrases[around]
    return None


@lru_cache(maxsize=2**14)
def _entry(word: str) -> tuple[list[str], dict[str, str]]:
    """The readings in common use, the usual one first, and the reading in each phrase."""
    readings, _, phrases = entry("zh", word).partition("\t")
    fields = phrases.split()
    return readings.split() or [f"[{word}]"], dict(zip(fields[::2], fields[1::2], strict=True))
