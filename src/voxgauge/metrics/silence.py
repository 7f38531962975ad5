"""The silence before, within and after the speech."""

from collections.abc import Sequence
from dataclasses import replace

from voxgauge.audio.pauses import PAUSE_ALLOWANCE
from voxgauge.audio.types import PauseDetector, Silence, Span
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Metric
from voxgauge.protocols.schema import Section
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column
from voxgauge.text import markup_of

_SILENT_SENTENCE = 5.0  # s: a failed clip counts as a sentence's worth of dead air
_PARTS = {
    "lead_silence": ("Lead silence", "The silence before the first word."),
    "trail_silence": ("Tail silence", "The silence after the last word."),
    "max_mid_silence": ("Longest pause", "The longest silence between two words."),
}


class ExcessSilence(Metric):
    version, rank = 2, 40
    Evidence, scores_failures = Silence, True

    class Settings(Section):
        detector: PauseDetector = "speech"

    def columns(self) -> list[Column]:
        excess = Column(
            "excess_silence",
            "Excess silence",
            "s",
            "lower",
            (0, None),
            worst=_SILENT_SENTENCE,
            headline=True,
            # Listeners do not mind padding or natural pauses. ZeroBench does count them.
            role="quality" if self.settings.detector == "energy" else "description",
            weight=0.0,
            smallest_difference=0.05,
            about="The silence beyond 0.1 s at each end of a clip, and beyond 0.3 s in each pause.",
        )
        parts = (
            Column(name, title, "s", limits=(0, None), about=about)
            for name, (title, about) in _PARTS.items()
        )
        return [excess, *parts]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Silence | None]:
        # The pauses themselves are stored with the clip's outline.
        return [(found := take.sound.silence) and replace(found, pauses=()) for take in takes]

    def score(self, item: ItemInfo, evidence: Silence, context: Context) -> Scores:
        excess = evidence.excess
        # The energy gate is a published definition, which gives a dead clip its duration.
        if context.measurement.status != "ok" and self.settings.detector != "energy":
            excess = max(excess, _SILENT_SENTENCE)
        elif self.settings.detector != "energy":
            excess -= _asked_for(item, context.measurement.silences)
        parts = zip(_PARTS, (evidence.lead, evidence.tail, evidence.longest_pause), strict=True)
        return Scores(values={"excess_silence": max(excess, 0.0), **dict(parts)})


def _asked_for(item: ItemInfo, silences: Sequence[Span]) -> float:
    """The excess that the text's breaks account for: the longest break, of the longest silence."""
    breaks = sorted((tag.seconds for tag in markup_of(item.text, item.lang)), reverse=True)
    spare = (
        sorted((end - start - PAUSE_ALLOWANCE for start, end in silences), reverse=True)
        if breaks
        else ()
    )
    return sum(max(min(pair), 0) for pair in zip(breaks, spare, strict=False))


METRIC = ExcessSilence
