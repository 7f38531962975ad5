"""The places where a clip says less or more than its text, read from the word alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from voxgauge.alignment import Step
from voxgauge.transcription.letters import letters

_CHANCE_MATCH_LETTERS = 4  # "the" or "de" turns up anywhere, and does not end an error span


@dataclass(frozen=True, slots=True)
class ErrorSpan:
    """Steps `start` to `stop` of an alignment: errors, and any chance matches between them."""

    start: int
    stop: int
    expected: tuple[str, ...]
    heard: tuple[str, ...]

    @property
    def extra_words(self) -> int:
        return len(self.heard) - len(self.expected)

    @property
    def extra_letters(self) -> float:
        return letters(self.heard) - letters(self.expected)


def find_error_spans(alignment: Sequence[Step]) -> list[ErrorSpan]:
    spans: list[tuple[int, int]] = []
    start = 0
    extra_words = 0  # of the last span
    for matched, steps in groupby(alignment, key=lambda step: step.operation == "match"):
        stop = start + len(list(steps))
        if not matched:
            extra = _error_span(alignment, start, stop).extra_words
            between = _error_span(alignment, spans[-1][1] if spans else 0, start)
            if extra_words * extra > 0 and letters(between.heard) <= _CHANCE_MATCH_LETTERS:
                start, extra = spans.pop()[0], extra_words + between.extra_words + extra
            spans.append((start, stop))
            extra_words = extra
        start = stop
    return [_error_span(alignment, *span) for span in spans]


def _error_span(alignment: Sequence[Step], start: int, stop: int) -> ErrorSpan:
    steps = alignment[start:stop]
    expected = tuple(step.expected for step in steps if step.expected)
    return ErrorSpan(start, stop, expected, tuple(step.heard for step in steps if step.heard))
