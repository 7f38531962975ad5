"""Turning the times of a recogniser's tokens into the times of its words."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex

from voxgauge.models.interfaces import TimedWord

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
# This matches a word with its punctuation. In a script without spaces, each character is a word.
_WORD = regex.compile(
    rf"\p{{P}}*[{_UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{_UNSPACED}]+(?:\s+\p{{P}}+(?!\S))?"
)
_WITHOUT_PUNCTUATION = regex.compile(r"[\w\p{S}%&@#](?:.*[\w\p{S}%&@#])?", regex.S)


def timed_words(
    text: str, ends: Sequence[int], times: Sequence[tuple[float, float]]
) -> tuple[TimedWord, ...]:
    """Split `text` into words, and return each with its start and end.

    Token i of `text` ends at byte `ends[i]`, and was said during `times[i]`. The times of the
    punctuation around a word are not counted.
    """
    words, last = [], len(times) - 1
    for word in _WORD.finditer(text):
        core = _WITHOUT_PUNCTUATION.search(text, *word.span()) or word
        first, stop = (len(text[:at].encode()) for at in core.span())
        start = times[min(bisect_right(ends, first), last)][0]
        end = times[min(bisect_left(ends, stop), last)][1]
        words.append((word[0], round(start, 2), round(end, 2)))
    return tuple(words)
