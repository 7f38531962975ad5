"""The length of a text in letters, and how much of one text occurs in another."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

import regex

# Sizes are in letters, a rough measure of speaking time that does not care where words break.
_DIGIT_LETTERS = 5
_SIGN_LETTERS = 7  # percent, or a currency
_SYLLABLE_LETTERS = 3.5  # a Chinese, Japanese or Korean character
_CONSONANT_LETTERS = 1.5  # Arabic, Hebrew and Indic scripts leave vowels unwritten
_FRAGMENT_LETTERS = 5
_UNSOUNDED = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def letters(words: Iterable[str]) -> float:
    return sum(_size(character) for word in words for character in word)


def plain(text: str) -> str:
    """Only the letters, marks and digits of `text`, so that spacing and case cannot differ."""
    return str(_UNSOUNDED.sub("", unicodedata.normalize("NFKC", text).casefold()))


def share_found(said: str, source: str) -> float:
    """How much of `said` also occurs in `source`, in any order and any number of times."""
    known, fragments = _known_fragments(source), _fragments(said)
    return sum(fragment in known for fragment in fragments) / max(len(fragments), 1)


@lru_cache(maxsize=3)  # the prompt is searched for each slip, in turn with two other sources
def _known_fragments(source: str) -> frozenset[str]:
    return frozenset(_fragments(source))


def _fragments(text: str) -> list[str]:
    text = plain(text)
    return [text[start:stop] for start, stop in _runs(text, _FRAGMENT_LETTERS)]


def _runs(text: str, size: int) -> Iterator[tuple[int, int]]:
    """(start, stop) of the shortest run of `size` letters from each character."""
    before = [*accumulate(map(_size, text), initial=0.0)]
    for start in range(len(text)):
        if (stop := bisect_left(before, before[start] + size, start + 1)) <= len(text):
            yield start, stop


@lru_cache(maxsize=8192)
def _size(character: str) -> float:
    if character == "%" or unicodedata.category(character) == "Sc":
        return _SIGN_LETTERS
    if not plain(character):
        return 0
    if character.isdigit():
        return _DIGIT_LETTERS
    if unicodedata.east_asian_width(character) == "W":
        return _SYLLABLE_LETTERS
    return _CONSONANT_LETTERS if unicodedata.category(character) == "Lo" else 1
