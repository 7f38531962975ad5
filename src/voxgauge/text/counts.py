"""What comparing a transcript with a text returns."""

from dataclasses import dataclass

from voxgauge.alignment import ErrorCounts, SpanResult, Step


@dataclass(frozen=True, slots=True)
class Match:
    """A transcript aligned with the nearest acceptable reading of a text."""

    wer: float  # `words.rate`, capped and rounded where the rules say so
    words: ErrorCounts
    characters: ErrorCounts
    reference: str  # the reading that won
    alignment: tuple[Step, ...]
    spans: tuple[SpanResult, ...] = ()
