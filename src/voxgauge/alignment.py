"""The types that describe an alignment of a transcript with a text.

Both the text package and the stored records use them, so this module imports nothing slow.
"""

from typing import Literal, NamedTuple, TypeAlias

Operation: TypeAlias = Literal["match", "substitution", "deletion", "insertion"]


class ErrorCounts(NamedTuple):
    """The edits that turn a reference of `length` words or characters into a transcript."""

    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    length: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """The errors divided by the length. An empty reference has a length of one."""
        return self.errors / max(self.length, 1)

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":  # type: ignore[override]
        """Add the counts field by field. A plain tuple would join the two instead."""
        return ErrorCounts(
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
            self.length + other.length,
        )


class Step(NamedTuple):
    """One column of an alignment: a word of the text, a word of the transcript, or both."""

    operation: Operation
    # Runs store these fields, so their names cannot change.
    expected: str  # the word of the text; empty for an insertion
    heard: str  # the word of the transcript; empty for a deletion
    position: int  # the index of the text's word or span that gave `expected`; -1 if inserted
    start: float | None = None  # seconds into the clip; None if unknown
    end: float | None = None


class SpanResult(NamedTuple):
    """The verdict on a span, which is a part of a text with several readings, such as a date."""

    kind: str
    text: str
    correct: bool
