"""Spellings of the same sound."""

import unicodedata
from functools import lru_cache

import regex

from voxgauge.text.grammar.schema import SpellingData
from voxgauge.text.grammar.templates import constant
from voxgauge.text.lattice import Reading, either
from voxgauge.text.normalise import simplified
from voxgauge.text.rewriting import Rewriter

_LONGEST_OLD_WORD = 30
_DRAWN_OUT = regex.compile(r"(\p{Ll})\1{2,}")  # "sooo"
_HANGUL = regex.compile(r"\p{Hangul}")


class Spelling:
    def __init__(self, data: SpellingData) -> None:
        self._data = data
        self._same = Rewriter(data.same).if_needed
        self._old = Rewriter(data.old).if_needed
        self._prepare = Rewriter(data.prepare).if_needed
        self._unaccented = regex.compile(data.unaccented)
        self._is_regular = not (data.capitals or data.old or data.accents)
        self.key = lru_cache(maxsize=2**16)(self._key)
        self.word = lru_cache(maxsize=2**16)(self._word)

    def prepare(self, text: str) -> str:
        """A tidied text in the one way of writing that the grammar reads."""
        return self._prepare(simplified(text) if self._data.simplify else text)

    def _key(self, word: str) -> str:
        """Equal for words that differ only in a spelling convention."""
        word = word.replace("i\u0307", "i")  # what lower() makes of "İ"
        if _HANGUL.match(word):  # the rules see the letters of each syllable
            return unicodedata.normalize("NFC", self._same(unicodedata.normalize("NFD", word)))
        return self._same(word) or word

    def _word(self, written: str) -> Reading:
        """A word, and what it may stand for if drawn out, spelled as of old or unaccented."""
        typed = written.replace("İ", "i").lower()
        word = typed.removesuffix("'")
        if self._is_regular and not _DRAWN_OUT.search(word):
            return word
        options: list[Reading] = [word]
        if written[0] in self._data.capitals and (word[1:] or written == "A"):
            initial = constant(self._data.capitals[written[0]])
            options.append((initial, word[1:]) if word[1:] else initial)
        if _DRAWN_OUT.search(word) and len(set(word)) > 1:
            options += [_DRAWN_OUT.sub(kept, word) for kept in (r"\1", r"\1\1")]
        short = len(word) <= _LONGEST_OLD_WORD
        modern = self._old(typed).removesuffix("'") if short else word
        if modern and (modern != word or (short and self._unaccented.fullmatch(word))):
            # Old spellings left out most accents, so today's may be on any one vowel.
            options += [modern] + [
                modern[:at] + accented + modern[at + 1 :]
                for at, letter in enumerate(modern)
                for accented in self._data.accents.get(letter, "")
            ]
        return either(*options)
