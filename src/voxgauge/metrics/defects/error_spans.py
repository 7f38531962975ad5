"""Groups the errors of a word alignment into spans, where the transcript leaves the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from voxgauge.alignment import Step
from voxgauge.transcription.letters import letters

# A short word such as "the" or "de" can match by chance, so it does not end an error span.
_CHANCE_MATCH_LETTERS = 4


@dataclass(frozen=True, slots=True)
class ErrorSpan:
    """Steps `start` to `stop` of an alignment: errors, and any chance matches between them."""

    start: int
    stop: int
    expected: tuple[str, ...]  # the words of the text
    transcribed: tuple[str, ...]  # the words of the transcript

    @property
    def extra_words(self) -> int:
        """How many more words the transcript has than the text. It is negative if fewer."""
        return len(self.transcribed) - len(self.expected)

    @property
    def extra_letters(self) -> float:
        """The same difference, counted in letters."""
        return letters(self.transcribed) - letters(self.expected)


def find_error_spans(alignment: Sequence[Step]) -> list[ErrorSpan]:
    """Return the alignment's error spans, in order.

    Two runs of errors are one span if only a chance match lies between them, and if both add words
    or both drop words.
    """
    bounds: list[tuple[int, int]] = []
    last_extra_words = 0  # of the last span in `bounds`
    start = 0
    for is_match, steps in groupby(alignment, key=lambda step: step.operation == "match"):
        stop = start + len(list(steps))
        if not is_match:
            extra_words = _error_span(alignment, start, stop).extra_words
            between = _error_span(alignment, bounds[-1][1] if bounds else 0, start)
            has_same_sign = last_extra_words * extra_words > 0
            if has_same_sign and letters(between.transcribed) <= _CHANCE_MATCH_LETTERS:
                start, _ = bounds.pop()
                extra_words += last_extra_words + between.extra_words
            bounds.append((start, stop))
            last_extra_words = extra_words
        start = stop
    return [_error_span(alignment, start, stop) for start, stop in bounds]


def _error_span(alignment: Sequence[Step], start: int, stop: int) -> ErrorSpan:
    steps = alignment[start:stop]
    expected = tuple(step.expected for step in steps if step.expected)
    transcribed = tuple(step.heard for step in steps if step.heard)
    return ErrorSpan(start, stop, expected, transcribed)
