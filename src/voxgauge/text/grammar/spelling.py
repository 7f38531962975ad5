"""Treats different spellings of one word, such as "colour" and "color", as equal."""

import unicodedata
from functools import lru_cache

import regex

from voxgauge.text.grammar.schema import SpellingData
from voxgauge.text.grammar.templates import fixed_reading
from voxgauge.text.lattice import Reading, either
from voxgauge.text.normalise import simplified
from voxgauge.text.rewriting import RuleRewriter

_LONGEST_OLD_WORD = 30
_DRAWN_OUT = regex.compile(r"(\p{Ll})\1{2,}")  # "sooo"
_HANGUL = regex.compile(r"\p{Hangul}")


class Spelling:
    """The spelling conventions of one language, from its file's `spelling` table."""

    def __init__(self, data: SpellingData) -> None:
        self._data = data
        self._same = RuleRewriter(data.same).if_needed
        self._old = RuleRewriter(data.old).if_needed
        self._prepare = RuleRewriter(data.prepare).if_needed
        self._unaccented = regex.compile(data.unaccented)
        self._is_regular = not (data.capitals or data.old or data.accents)
        self.key = lru_cache(maxsize=2**16)(self._key)
        self.readings = lru_cache(maxsize=2**16)(self._readings)

    def prepare(self, text: str) -> str:
        """Rewrite a whole tidied text into the one way of writing that the grammar reads."""
        return self._prepare(simplified(text) if self._data.simplify else text)

    def _key(self, word: str) -> str:
        """Return a key that is equal for words that differ only in a spelling convention."""
        word = word.replace("i\u0307", "i")  # `str.lower` turns "İ" into these two.
        if _HANGUL.match(word):  # The rules apply to the letters inside each syllable.
            return unicodedata.normalize("NFC", self._same(unicodedata.normalize("NFD", word)))
        return self._same(word) or word

    def _readings(self, written: str) -> Reading:
        """Return a word in lower case, with the other words that it may stand for.

        It may be drawn out, be in an old spelling, or lack an accent.
        """
        typed = written.replace("İ", "i").lower()
        word = typed.removesuffix("'")
        if self._is_regular and not _DRAWN_OUT.search(word):
            return word
        options: list[Reading] = [word]
        # Writers often leave out the accent of a capital.
        if written[0] in self._data.capitals and (word[1:] or written == "A"):
            initial = fixed_reading(self._data.capitals[written[0]])
            options.append((initial, word[1:]) if word[1:] else initial)
        if _DRAWN_OUT.search(word) and len(set(word)) > 1:
            options += [_DRAWN_OUT.sub(kept, word) for kept in (r"\1", r"\1\1")]
        if len(word) <= _LONGEST_OLD_WORD:
            modern = self._old(typed).removesuffix("'")
            if modern and (modern != word or self._unaccented.fullmatch(word)):
                # Old spellings left out most accents, so today's may be on any one vowel.
                options += [modern, *self._with_one_accent(modern)]
        return either(*options)

    def _with_one_accent(self, word: str) -> list[str]:
        """Return every word that results from adding an accent to one letter."""
        return [
            word[:index] + accented + word[index + 1 :]
            for index, letter in enumerate(word)
            for accented in self._data.accents.get(letter, "")
        ]
