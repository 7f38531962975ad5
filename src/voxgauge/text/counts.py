"""The result of comparing a transcript with a text."""

from dataclasses import dataclass

from voxgauge.alignment import ErrorCounts, SpanResult, Step


@dataclass(frozen=True, slots=True)
class Match:
    """A transcript aligned with the nearest acceptable reading of a text."""

    wer: float  # `words.rate`, capped and rounded where the rules say so
    words: ErrorCounts
    characters: ErrorCounts
    reference: str  # the reading of the text that is nearest to the transcript
    alignment: tuple[Step, ...]
    spans: tuple[SpanResult, ...] = ()
