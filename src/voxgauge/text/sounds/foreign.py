"""A word in Latin letters against the same word in a language's own script: Schengen and 솅겐."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.accent import LONGEST_WORD, SoundRules, sound_data

_MOST_WORDS = 3  # in Latin letters and after, that end together with one of the other side's
_LATIN = re.compile("[a-z]*")
_SCRIPT_NAME = re.compile(r"^\w+ (LETTER|SYLLABLE) ")


class Script:
    def __init__(self, code: str) -> None:
        data = sound_data(code)["script"]
        self.is_native = lru_cache(maxsize=2**14)(re.compile(data["native"]).fullmatch)
        self._is_bound = re.compile(data.get("bound", "(?!)")).fullmatch
        self._by_name = data.get("by_name", False)
        self._romanise, self._merge = SoundRules(data["roman"]), SoundRules(data["merge"])
        self._padding = ("", *data.get("padding", ""))
        table = sound_data("names")["letters"]
        self._groups = re.compile("|".join(f"({pattern})" for pattern in (*table, ".")))
        self._sounds = [sounds.replace("-", "").split(" ") for sounds in table.values()]
        self._roman = lru_cache(maxsize=2**14)(self._romanised)
        self._letters = lru_cache(maxsize=2**12)(self._letters_of)

    def is_foreign(self, word: str) -> bool:
        return word[0] < "ɐ" and len(word) <= LONGEST_WORD and not self.is_native(word)

    def matches(self, foreign: Sequence[str], native: Sequence[str]) -> Iterator[tuple[int, int]]:
        """How many words of each side say the same, counted from the start of both."""
        said, syllable, ends = "", "", {}
        for count, word in enumerate(native, 1):
            if not self.is_native(word):
                break
            syllable += word
            if not (native[count:] and self._is_bound(native[count])):
                said, syllable = said + self._roman(syllable), ""
                ends[len(said)] = count
        places = {0}
        for count, word in enumerate(foreign[:_MOST_WORDS] if said else (), 1):
            for sounds in self._letters(word):
                places = {
                    at + len(one) for at in places for one in sounds if said.startswith(one, at)
                }
                # A long sound is written twice.
                places |= {at + 1 for at in places if at and said[at - 1] == said[at : at + 1]}
                if not places:
                    return
            yield from ((count, ends[at]) for at in places if at in ends)

    def _romanised(self, word: str) -> str:
        pieces = [word]
        if self._by_name:  # Unicode's names spell out kana and Hangul
            pieces = [_SCRIPT_NAME.sub("", unicodedata.name(one, "?")).lower() for one in word]
        roman = "".join(self._romanise.results(piece)[0] for piece in pieces)
        return self._merge.results(roman)[0]

    def _letters_of(self, word: str) -> list[set[str]]:
        """For each letter or group of them, the sounds that it may have."""
        bare = without_accents(word).replace("'", "")
        ending = _LATIN.sub("", bare, 1)  # Korean writes its own right after a foreign word
        latin = re.sub(r"([^aeiouc])\1", r"\1", bare.removesuffix(ending)).replace("cc", "kc")
        letters = []
        for group in self._groups.finditer(re.sub("kc(?![eiy])", "k", latin)):
            listed = self._sounds[(group.lastindex or 0) - 1 :][:1] or [[group[0]]]
            sounds = {one for sound in listed[0] for one in self._merge.results(sound)}
            padded = (
                one + pad for one in sounds if one[-1:] not in "aeiou@" for pad in self._padding
            )
            letters.append({*sounds, *padded})
        return [*letters, {self._roman(ending)}] if ending else letters
