"""The length of a text in letters, and how much of one text occurs in another.

A length in letters is a rough measure of speaking time that does not depend on where words break. A
Latin letter counts as 1, and characters that take longer to say count as more.
"""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import regex

_DIGIT_LETTERS = 5
_SIGN_LETTERS = 7  # It is the size of a percent sign or a currency sign.
_SYLLABLE_LETTERS = 3.5  # It is the size of a Chinese, Japanese or Korean character.
_CONSONANT_LETTERS = 1.5  # Arabic, Hebrew and Indic scripts leave vowels unwritten.
_FRAGMENT_LETTERS = 5
_UNSOUNDED = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def letters(words: Iterable[str]) -> float:
    """Return the total length of the words, in letters. Spaces and punctuation count as 0."""
    return sum(_size(character) for word in words for character in word)


def plain(text: str) -> str:
    """Return only the letters, marks and digits of `text`, in lower case."""
    return str(_UNSOUNDED.sub("", unicodedata.normalize("NFKC", text).casefold()))


def share_found(said: str, source: str) -> float:
    """Return the share of the five-letter fragments of `said` that also occur in `source`."""
    known, fragments = _known_fragments(source), _fragments(said)
    return sum(fragment in known for fragment in fragments) / max(len(fragments), 1)


# The voice prompt's text is searched for each error span, in turn with two other sources.
@lru_cache(maxsize=3)
def _known_fragments(source: str) -> frozenset[str]:
    return frozenset(_fragments(source))


def _fragments(text: str) -> list[str]:
    """Return the shortest run of `_FRAGMENT_LETTERS` letters that starts at each character."""
    text = plain(text)
    letters_before = [*accumulate(map(_size, text), initial=0.0)]
    fragments = []
    for start in range(len(text)):
        stop = bisect_left(letters_before, letters_before[start] + _FRAGMENT_LETTERS, start + 1)
        if stop <= len(text):
            fragments.append(text[start:stop])
    return fragments


@lru_cache(maxsize=8192)
def _size(character: str) -> float:
    """Return how many letters one character counts as."""
    if character == "%" or unicodedata.category(character) == "Sc":
        return _SIGN_LETTERS
    if not plain(character):
        return 0
    if character.isdigit():
        return _DIGIT_LETTERS
    if unicodedata.east_asian_width(character) == "W":
        return _SYLLABLE_LETTERS
    return _CONSONANT_LETTERS if unicodedata.category(character) == "Lo" else 1
