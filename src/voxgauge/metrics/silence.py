"""Measures the silence before, within and after the speech."""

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

_FAILED_CLIP_SECONDS = 5.0  # A failed clip counts as this much silence, about one sentence.
# The title and the description of each column besides the excess.
_LENGTH_COLUMNS = {
    "lead_silence": ("Lead silence", "The seconds of silence before the first word."),
    "trail_silence": ("Tail silence", "The seconds of silence after the last word."),
    "max_mid_silence": ("Longest pause", "The longest silence between two words of a clip."),
}


class ExcessSilence(Metric):
    """The silence that is beyond a short allowance, at each end of a clip and in each pause."""

    version = 2
    rank = 40
    scores_failures = True
    Evidence = Silence

    class Settings(Section):
        detector: PauseDetector = "speech"

    def columns(self) -> list[Column]:
        excess = Column(
            "excess_silence",
            "Excess silence",
            "s",
            "lower",
            (0, None),
            worst=_FAILED_CLIP_SECONDS,
            headline=True,
            # Listeners do not mind padding or natural pauses, so this column only describes.
            # It does decide in ZeroBench, which is the protocol with the energy detector.
            role="quality" if self.settings.detector == "energy" else "description",
            weight=0.0,
            smallest_difference=0.05,
            about="The silence beyond 0.1 s at each end of a clip, and beyond 0.3 s in each pause.",
        )
        lengths = (
            Column(name, title, "s", limits=(0, None), about=about)
            for name, (title, about) in _LENGTH_COLUMNS.items()
        )
        return [excess, *lengths]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Silence | None]:
        # The list of pauses is left out, because `Measurement.silences` already stores it.
        silences = (take.sound.silence for take in takes)
        return [None if silence is None else replace(silence, pauses=()) for silence in silences]

    def score(self, item: ItemInfo, evidence: Silence, context: Context) -> Scores:
        excess = evidence.excess
        # The energy detector follows a published definition, so its result is never adjusted.
        # It gives a silent clip its whole duration.
        if self.settings.detector != "energy":
            if context.measurement.status == "ok":
                excess -= _excess_in_breaks(item, context.measurement.silences)
            else:
                excess = max(excess, _FAILED_CLIP_SECONDS)
        return Scores(
            values={
                "excess_silence": max(excess, 0.0),
                "lead_silence": evidence.lead,
                "trail_silence": evidence.tail,
                "max_mid_silence": evidence.longest_pause,
            }
        )


def _excess_in_breaks(item: ItemInfo, silences: Sequence[Span]) -> float:
    """Return the seconds of excess silence that the text's `<break>` tags ask for.

    The longest break is paired with the longest silence, the next with the next, and so on.
    """
    breaks = sorted((tag.seconds for tag in markup_of(item.text, item.lang)), reverse=True)
    if not breaks:
        return 0
    excesses = sorted((end - start - PAUSE_ALLOWANCE for start, end in silences), reverse=True)
    return sum(max(min(asked, excess), 0) for asked, excess in zip(breaks, excesses, strict=False))


METRIC = ExcessSilence
