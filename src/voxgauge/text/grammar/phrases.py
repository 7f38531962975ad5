"""A table that finds which of its written forms start at a given place in a text."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from voxgauge.text.normalise import is_letter

T = TypeVar("T")


class PhraseTable(Generic[T]):
    """Written forms, such as the symbols of units, each with a value.

    A value may be given as a function that builds it, because a text uses few of a table's values.
    """

    def __init__(self) -> None:
        self.exact: dict[str, T | Callable[[], T]] = {}  # every form, in its own letter case
        self._any_case: dict[str, T | Callable[[], T]] = {}
        self._lengths: dict[str, list[int]] = {}  # by a form's first character, longest first

    def add(self, written: str, value: T | Callable[[], T], *, any_case: bool = True) -> None:
        """Add a form with its value. A form that is already there keeps its earlier value."""
        self.exact.setdefault(written, value)
        if any_case:
            self._any_case.setdefault(written.lower(), value)
        lengths = self._lengths.setdefault(written[0].lower(), [])
        if len(written) not in lengths:
            lengths.append(len(written))
            lengths.sort(reverse=True)

    def matches(self, text: str, start: int) -> Iterator[tuple[int, T]]:
        """Yield the end and the value of each form at `start`, longest first.

        A form that would end inside a word does not match.
        """
        for length in self._lengths.get(text[start : start + 1].lower(), ()):
            end = start + length
            written = text[start:end]
            value = self.exact.get(written) or self._any_case.get(written.lower())
            if value is not None and end <= len(text) and not _is_inside_word(text, end):
                yield end, value() if callable(value) else value

    def longest(self, text: str, start: int) -> tuple[int, T] | None:
        """Return the end and the value of the longest form at `start`, or None."""
        return next(self.matches(text, start), None)


def _is_inside_word(text: str, offset: int) -> bool:
    """Tell whether a word or a number goes on across this offset, perhaps after an apostrophe."""
    last, following = text[offset - 1], text[offset : offset + 2].removeprefix("'")[:1]
    if last.isdecimal():
        return following.isdecimal() or is_letter(following)
    return is_letter(last) and is_letter(following)
