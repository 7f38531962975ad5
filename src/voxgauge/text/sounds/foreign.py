"""Matches a word in Latin letters with the same word in a language's own spelling.

For example, "Schengen" matches the Korean 솅겐. The native words are turned into a rough Latin
spelling. The foreign word matches if some way of saying its letters gives exactly that spelling.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from voxgauge.text.normalise import without_accents
from voxgauge.text.sounds.accent import LONGEST_WORD, SoundRules, sound_data

_MAX_FOREIGN_WORDS = 3  # in one match
_AFTER_LATIN_LETTERS = "ɐ"  # the first character after Unicode's main Latin blocks
_LATIN = re.compile("[a-z]*")
_SCRIPT_NAME = re.compile(r"^\w+ (LETTER|SYLLABLE) ")


class Transliterator:
    """Compares foreign words with native ones, by the `script` table of a language's sound file."""

    def __init__(self, code: str) -> None:
        data = sound_data(code)["script"]
        self._is_native = lru_cache(maxsize=2**14)(re.compile(data["native"]).fullmatch)
        # A bound character, such as a small kana, is part of the syllable before it.
        self._is_bound = re.compile(data.get("bound", "(?!)")).fullmatch
        self._uses_unicode_names = data.get("by_name", False)
        self._roman_rules = SoundRules(data["roman"])
        self._merge_rules = SoundRules(data["merge"])  # merges sounds that the language confuses
        self._padding_vowels = ("", *data.get("padding", ""))  # may be added after a consonant
        table = sound_data("names")["letters"]
        self._letter_groups = re.compile("|".join(f"({pattern})" for pattern in (*table, ".")))
        self._group_sounds = [sounds.replace("-", "").split(" ") for sounds in table.values()]
        self._romanised = lru_cache(maxsize=2**14)(self._romanise)
        self._letter_sounds = lru_cache(maxsize=2**12)(self._find_letter_sounds)

    def matching_ranges(
        self, foreign: Sequence[str], native: Sequence[str]
    ) -> Iterator[tuple[range, range]]:
        """Yield each range of `foreign` words with a range of `native` words that says the same."""
        for start, word in enumerate(foreign):
            if not self._is_foreign(word):
                continue
            for other in range(len(native)):
                for n_foreign, n_native in self._matching_lengths(foreign[start:], native[other:]):
                    yield range(start, start + n_foreign), range(other, other + n_native)

    def _is_foreign(self, word: str) -> bool:
        is_latin = word[0] < _AFTER_LATIN_LETTERS
        return is_latin and len(word) <= LONGEST_WORD and not self._is_native(word)

    def _matching_lengths(
        self, foreign: Sequence[str], native: Sequence[str]
    ) -> Iterator[tuple[int, int]]:
        """Yield how many words at the start of each side say the same."""
        roman, syllable = "", ""
        n_native_at: dict[int, int] = {}  # the number of native words, by their length in `roman`
        for count, word in enumerate(native, 1):
            if not self._is_native(word):
                break
            syllable += word
            if count == len(native) or not self._is_bound(native[count]):
                roman += self._romanised(syllable)
                syllable = ""
                n_native_at[len(roman)] = count
        if not roman:
            return
        offsets = {0}  # the places in `roman` that the foreign letters so far can reach
        for count, word in enumerate(foreign[:_MAX_FOREIGN_WORDS], 1):
            for sounds in self._letter_sounds(word):
                offsets = {
                    offset + len(sound)
                    for offset in offsets
                    for sound in sounds
                    if roman.startswith(sound, offset)
                }
                # A long sound is written twice.
                offsets |= {
                    offset + 1
                    for offset in offsets
                    if offset and roman.startswith(roman[offset - 1], offset)
                }
                if not offsets:
                    return
            yield from ((count, n_native_at[offset]) for offset in offsets if offset in n_native_at)

    def _romanise(self, word: str) -> str:
        """Return a native word's rough spelling in Latin letters."""
        pieces = [word]
        if self._uses_unicode_names:  # The names of kana and Hangul characters spell them out.
            pieces = [_SCRIPT_NAME.sub("", unicodedata.name(one, "?")).lower() for one in word]
        roman = "".join(self._roman_rules.results(piece)[0] for piece in pieces)
        return self._merge_rules.results(roman)[0]

    def _find_letter_sounds(self, word: str) -> list[set[str]]:
        """Return the sounds that each letter of a foreign word, or group of letters, may have."""
        bare = without_accents(word).replace("'", "")
        ending = _LATIN.sub("", bare, 1)  # Korean writes its endings directly after a foreign word.
        # A doubled consonant is said once. "cc" is said as two sounds only before e, i or y.
        latin = re.sub(r"([^aeiouc])\1", r"\1", bare.removesuffix(ending)).replace("cc", "kc")
        latin = re.sub("kc(?![eiy])", "k", latin)
        choices = []
        for group in self._letter_groups.finditer(latin):
            row = (group.lastindex or 0) - 1
            listed = self._group_sounds[row] if row < len(self._group_sounds) else [group[0]]
            sounds = {merged for sound in listed for merged in self._merge_rules.results(sound)}
            consonants = [sound for sound in sounds if sound[-1:] not in "aeiou@"]
            padded = {sound + vowel for sound in consonants for vowel in self._padding_vowels}
            choices.append(sounds | padded)
        return [*choices, {self._romanised(ending)}] if ending else choices
