"""How long a listener waited for each clip, from the timings that `synth` left beside it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxgauge.audio.decode import digest
from voxgauge.audio.onset import onset_of
from voxgauge.audio.types import Waveform
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.manifests.item import Item
from voxgauge.manifests.synth_log import FAILURE_COLUMN, LogEntry, LogFinder, Timing
from voxgauge.metrics.base import Context, Metric, Plan
from voxgauge.records.agreement import CONCURRENCY
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column
from voxgauge.wording import counted

_ROUNDING_SECONDS = 0.001  # A wait this near to the first sound comes before it.
_NOTICEABLE_SECONDS = 0.05

_TTFA = Column(
    "ttfa",
    "TTFA",
    "s",
    "lower",
    (0, None),
    headline=True,
    smallest_difference=_NOTICEABLE_SECONDS,
    weight=0.0,  # Speed says nothing about how much listeners like a voice.
    about="The time to first audio: from the request until a listener hears speech.",
)
_RTF = replace(
    _TTFA,
    name="rtf",
    heading="rtf",
    title="RTF",
    unit="",
    headline=False,
    smallest_difference=0.05,
    about="The real-time factor: the time that the engine took, divided by the clip's length.",
)
_UNDERRUN = replace(
    _TTFA,
    name="underrun",
    heading="underrun",
    title="Underrun",
    headline=False,
    about="How long a player had no audio to play, once the speech had begun.",
)


class OnsetProbe(Probe):
    rate = None

    def examine(self, loaded: None, job: Job) -> float:
        return onset_of(Waveform(job.samples, job.rate))


@dataclass(frozen=True, slots=True)
class LatencyEvidence:
    timing: Timing | None = None
    onset: float | None = None  # seconds into the clip; None if the clip cannot be scored
    retries: int = 0
    error: str = ""  # why the engine made no clip


@dataclass
class LatencyInfo:
    concurrency: int = 1


class Latency(Metric):
    """A clip that failed has no latency. It counts in the other metrics, and fails a threshold."""

    needs, rank, scores_failures = (), 80, True
    Evidence, RunInfo = LatencyEvidence, LatencyInfo
    run_info: LatencyInfo
    probes = (OnsetProbe(label="latency"),)

    def columns(self) -> list[Column]:
        # The means decide, because a test of a percentile needs many more clips.
        columns = []
        for mean in (_TTFA, _RTF, _UNDERRUN):
            columns.append(mean)
            for percent in (50, 95):
                about = f"{percent}% of the clips are at or below this value."
                percentile = mean.at_percentile(percent)
                columns.append(replace(percentile, role="description", about=about))
        return columns

    def read_timings(self, plan: Plan) -> bool:
        """Find the timings of the run's clips, and return whether there are any."""
        entries, n_changed = _entries_of(plan.items)
        if n_changed:
            plan.notes.append(
                f"No latency for {counted(n_changed, 'clip')} whose audio changed after synthesis."
            )
        if len({entry.settings for entry in entries.values()}) > 1:
            plan.notes.append(
                "These clips were not all made with the same engine settings. If `voxgauge synth` "
                "was stopped after a change, run it again to finish."
            )
        levels = Counter(e.timing.concurrency for e in entries.values() if e.timing)
        if not levels:
            return False
        concurrency, n_timed = max(sorted(levels.items()), key=lambda level: level[1])
        self.run_info.concurrency = concurrency
        self._entries = {
            clip: entry
            for clip, entry in entries.items()
            if entry.timing and entry.timing.concurrency == concurrency
        }
        if n_others := levels.total() - n_timed:
            plan.notes.append(
                f"Latency is that at a concurrency of {concurrency}. It leaves out "
                f"{counted(n_others, 'clip')} timed at another concurrency."
            )
        return True

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[LatencyEvidence | None]:
        entries = [self._entry_of(take) for take in takes]
        requests = (Request(t.clip) if e else None for t, e in zip(takes, entries, strict=True))
        onsets = ask(self.probes[0], requests)
        evidence: list[LatencyEvidence | None] = []
        for take, entry, onset in zip(takes, entries, onsets, strict=True):
            if entry:
                evidence.append(LatencyEvidence(entry.timing, onset, entry.retries))
            elif take.item.audio == b"" and not take.human:
                evidence.append(LatencyEvidence(error=take.item.extra.get(FAILURE_COLUMN, "")))
            else:
                evidence.append(None)
        return evidence

    def _entry_of(self, take: Take) -> LogEntry | None:
        clip = take.item.audio
        return self._entries.get(clip) if isinstance(clip, Path) and not take.human else None

    def score(self, item: ItemInfo, evidence: LatencyEvidence, context: Context) -> Scores:
        timing, onset, remarks = evidence.timing, evidence.onset, []
        if evidence.error:
            remarks.append(f"The engine made no clip: {evidence.error}")
        if evidence.retries:
            remarks.append(
                f"The engine failed {counted(evidence.retries, 'time')} before this clip"
            )
        if timing is None or onset is None:
            return Scores(remarks=tuple(remarks))
        heard_from = onset + _ROUNDING_SECONDS
        ttfa = onset + sum(seconds for position, seconds in timing.waits if position <= heard_from)
        stalls = [
            (seconds, position) for position, seconds in timing.waits if position > heard_from
        ]
        underrun = sum((seconds for seconds, _ in stalls), 0.0)
        if underrun >= _NOTICEABLE_SECONDS:
            seconds, position = max(stalls)
            remarks.append(f"The longest stall was {seconds:.2f} s, at {position:.2f} s")
        rtf = timing.elapsed / context.measurement.duration
        values: dict[str, float | None] = {"ttfa": ttfa, "rtf": rtf, "underrun": underrun}
        return Scores(values=values, remarks=tuple(remarks))

    def measuring_signature(self) -> dict[str, str]:
        return {CONCURRENCY: str(self.run_info.concurrency)}


def _entries_of(items: Sequence[Item]) -> tuple[dict[Path, LogEntry], int]:
    """Return the log's entry for each clip, and how many clips hold other bytes than were timed."""
    logs, entries, n_changed = LogFinder(), {}, 0
    for clip in dict.fromkeys(item.audio for item in items if isinstance(item.audio, Path)):
        if (located := logs.locate(clip)) is None:
            continue
        log, file = located
        if file not in log.by_file:
            continue
        if entry := log.entry_of(file, digest(clip)):
            entries[clip] = entry
        else:
            n_changed += 1
    return entries, n_changed


METRIC = Latency
