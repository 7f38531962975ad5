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

_ROUNDING_SECONDS = 0.001  # A wait this near to the first sound counts as a wait before it.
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
    about="The time to first audio: the seconds from the request until a listener hears speech.",
)
_RTF = replace(
    _TTFA,
    name="rtf",
    heading="rtf",
    title="RTF",
    unit="",
    headline=False,
    smallest_difference=0.05,
    about=(
        "The real-time factor: the time that the engine took, divided by the clip's length. "
        "Under 1, the engine is faster than speech."
    ),
)
_UNDERRUN = replace(
    _TTFA,
    name="underrun",
    heading="underrun",
    title="Underrun",
    headline=False,
    about="The seconds for which a player had no audio to play, after the speech had begun.",
)


class OnsetProbe(Probe):
    """Finds the second at which a clip's speech begins."""

    rate = None

    def examine(self, loaded: None, job: Job) -> float:
        return onset_of(Waveform(job.samples, job.rate))


@dataclass(frozen=True, slots=True)
class LatencyEvidence:
    """What the log of `synth` says about one clip, and when the clip's speech begins."""

    timing: Timing | None = None
    onset: float | None = None  # seconds into the clip; None if the clip cannot be scored
    retries: int = 0
    error: str = ""  # why the engine made no clip


@dataclass
class LatencyInfo:
    """What the metric notes about the whole run."""

    concurrency: int = 1  # how many requests the engine had at once while it was timed


class Latency(Metric):
    """The time to first audio, the real-time factor and the underrun of each clip.

    A failed clip has no latency. It still counts in the other metrics, and a run that has one meets
    no limit on latency.
    """

    needs = ()
    rank = 80
    scores_failures = True
    Evidence, RunInfo = LatencyEvidence, LatencyInfo
    run_info: LatencyInfo
    probes = (OnsetProbe(label="latency"),)

    def columns(self) -> list[Column]:
        # The means decide, because a test of a percentile needs many more clips.
        columns = []
        for mean in (_TTFA, _RTF, _UNDERRUN):
            columns.append(mean)
            for percent in (50, 95):
                columns.append(replace(mean.at_percentile(percent), role="description"))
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
        clips_by_concurrency = Counter(e.timing.concurrency for e in entries.values() if e.timing)
        if not clips_by_concurrency:
            return False
        # The most common concurrency counts. In a tie, the lowest one does.
        concurrency, n_timed = max(sorted(clips_by_concurrency.items()), key=lambda pair: pair[1])
        self.run_info.concurrency = concurrency
        self._entries = {
            clip: entry
            for clip, entry in entries.items()
            if entry.timing and entry.timing.concurrency == concurrency
        }
        if n_others := clips_by_concurrency.total() - n_timed:
            plan.notes.append(
                f"Latency is given for a concurrency of {concurrency}. It leaves out "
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
            elif take.item.audio == b"" and not take.human:  # The engine made no clip.
                evidence.append(LatencyEvidence(error=take.item.extra.get(FAILURE_COLUMN, "")))
            else:
                evidence.append(None)
        return evidence

    def _entry_of(self, take: Take) -> LogEntry | None:
        clip = take.item.audio
        return self._entries.get(clip) if isinstance(clip, Path) and not take.human else None

    def score(self, item: ItemInfo, evidence: LatencyEvidence, context: Context) -> Scores:
        timing, onset = evidence.timing, evidence.onset
        remarks = []
        if evidence.error:
            remarks.append(f"The engine made no clip: {evidence.error}")
        if evidence.retries:
            remarks.append(
                f"The engine failed {counted(evidence.retries, 'time')} before this clip"
            )
        if timing is None or onset is None:
            return Scores(remarks=tuple(remarks))
        # Each wait is a position in the clip, and the seconds for which the player stood there.
        speech_start = onset + _ROUNDING_SECONDS
        ttfa = onset + sum(
            seconds for position, seconds in timing.waits if position <= speech_start
        )
        stalls = [
            (seconds, position) for position, seconds in timing.waits if position > speech_start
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
    """Return the log's entry for each clip, and the number of clips that changed after timing."""
    logs = LogFinder()
    entries = {}
    n_changed = 0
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
