"""The steps that every run goes through: choose the metrics, check, measure and score."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from voxgauge.audio.headerless import check_not_raw_pcm
from voxgauge.engine.cache import Cache
from voxgauge.engine.model_resolver import ModelResolver
from voxgauge.engine.runners.local import Runner
from voxgauge.engine.session import Session, Take, Tracker
from voxgauge.errors import InputError, RunError
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.rows import with_default_region
from voxgauge.metrics.base import Metric, Plan, adapter_for
from voxgauge.metrics.describing import check_names, described
from voxgauge.metrics.needs import Needs
from voxgauge.metrics.registry import check_tables, choose_metrics, named
from voxgauge.metrics.scoring import score_run
from voxgauge.metrics.signatures import measured_with
from voxgauge.models.devices import device_note
from voxgauge.options import Method, names
from voxgauge.protocols import Protocol
from voxgauge.protocols.schema import Section
from voxgauge.records.results import Record
from voxgauge.records.scores import GROUP_COLUMNS, ItemInfo, Measured, Measurement
from voxgauge.records.setup import MetricSetup, Setup
from voxgauge.text import Lexicon


@dataclass
class Pipeline:
    """Scores sets of items with one protocol and one choice of options."""

    protocol: Protocol
    method: Method
    cache: Cache
    runner: Runner
    track: Tracker

    def __post_init__(self) -> None:
        check_tables(self.protocol)
        self._lexicon = Lexicon.of(self.method.lexicon)
        # The pause detector also decides which clips are silent, so every run needs it.
        self._detector = named("silence", self.protocol).settings.detector
        self._device = self.runner.device_kind()
        self._resolver = ModelResolver(self._device, self.method.fast)

    def run(
        self,
        benchmark: Benchmark,
        name: str,
        missing: Sequence[Item] = (),
        check: Callable[[Setup], None] | None = None,
    ) -> Record:
        """Measure and score a benchmark whose clips have been found.

        `missing` are the items without a clip. `check` gets the run's setup before any model is
        loaded, and may refuse the run by raising an error.
        """
        return score_run(*self.measure(benchmark, name, missing, check), self.cache)

    def measure(
        self,
        benchmark: Benchmark,
        name: str,
        missing: Sequence[Item] = (),
        check: Callable[[Setup], None] | None = None,
    ) -> tuple[Setup, list[Measured]]:
        """Return the run's setup and each item's measurements. The arguments are as for `run`."""
        items = with_default_region(benchmark.items, self.method.lang)
        plan = Plan(items, self.protocol, self.method, self._resolver)
        metrics = choose_metrics(plan, self._lexicon)
        _check_columns(plan)
        check_names(metrics)
        needs = Needs.of(metrics, plan)
        # These are the manifest's audio columns that the run needs, besides the clips themselves.
        required = {metric.reference for metric in metrics if metric.reference}
        if self.method.human:
            required.add("gt_audio")
        if "ref_audio" in required:
            required |= {column for item in plan.items for column in item.prompts}
        needs.check(plan, required)
        check_not_raw_pcm(item.audio for item in plan.items)
        session = Session(
            self.protocol.resampler, self._detector, self.cache, self.runner, self.track
        )
        with closing(session):
            takes = [session.take(item, required) for item in plan.items]
            session.check_references(takes, sorted(required))
            with needs.named_after(RunError):
                for place, metric in enumerate(metrics):
                    metric.earlier = {other.name: other for other in metrics[:place]}
                    metric.prepare(plan)
            setup = self._describe(benchmark, name, missing, plan, metrics)
            planned, _ = described(setup)
            if check:
                check(planned)
            measured = _measure(session, takes, metrics, self.method.human)
        return replace(setup, metrics=tuple(map(_setup_of, metrics))), measured

    def _describe(
        self,
        benchmark: Benchmark,
        name: str,
        missing: Sequence[Item],
        plan: Plan,
        metrics: Sequence[Metric],
    ) -> Setup:
        """Return the description of the run that is stored with its scores."""
        has_models = any(probe.model for metric in metrics for probe in metric.probes)
        notes = [*benchmark.notes, *plan.notes]
        if has_models and self._device == "cpu":
            unused_gpu = device_note(self.method.device)
            if unused_gpu:
                notes.append(unused_gpu)
        settings = {
            metric.name: metric.settings.model_dump(mode="json")
            for metric in metrics
            if metric.Settings is not Section
        }
        return Setup(
            name=name,
            benchmark=benchmark.name,
            protocol=self.protocol.model_dump(mode="json") | settings,
            metrics=tuple(map(_setup_of, metrics)),
            n_items=benchmark.n_total,
            device=self._device if has_models else "cpu",
            lexicon=self._lexicon.entries if self._lexicon else {},
            human=self.method.human,
            group_by=tuple(names(self.method.group_by, commas=True)),
            missing=tuple(item.clip_name for item in missing),
            missing_characters=sum(len(item.text) for item in missing),
            departures=self._departures(benchmark, plan),
            notes=tuple(notes),
        )

    def _departures(self, benchmark: Benchmark, plan: Plan) -> tuple[str, ...]:
        """Return a label for each way in which this run differs from what its protocol defines."""
        labels = []
        if others := ", ".join(names(plan.other_models)):
            labels.append(f"other models than the protocol's: {others}")
        labels += [*self.protocol.departures, *plan.departures]
        if benchmark.normalised_input:
            labels.append("synthesised from normalised text (an ablation)")
        if self.method.fast:
            labels.append("fast mode: scores may differ slightly from exact ones")
        return tuple(dict.fromkeys(labels))


def _setup_of(metric: Metric) -> MetricSetup:
    return MetricSetup(
        name=metric.name,
        reference=metric.reference,
        models=metric.models,
        measured_with=measured_with(metric),
        run_info=adapter_for(metric.RunInfo).dump_python(metric.run_info, mode="json"),
    )


def _check_columns(plan: Plan) -> None:
    """Refuse --human and --group-by if the manifest lacks the columns that they need."""
    if plan.method.human and all(item.gt_audio is None for item in plan.items):
        raise InputError("--human scores the recordings in a gt_audio column, and no row has one.")
    columns = [*GROUP_COLUMNS, *dict.fromkeys(name for item in plan.items for name in item.extra)]
    for group in names(plan.method.group_by, commas=True):
        if not set(group.split("+")) <= set(columns):
            raise InputError(f"Cannot group by {group!r}. The columns are {', '.join(columns)}.")


def _measure(
    session: Session, takes: Sequence[Take], metrics: Sequence[Metric], human: bool
) -> list[Measured]:
    """Measure the takes with each metric in turn, and with `human` the human recordings too."""
    recordings = {
        take.item.id: Take(take.item, take.clips, human=True)
        for take in takes
        if human and "gt_audio" in take.clips
    }
    probes = [probe for metric in metrics for probe in metric.probes]
    session.examine((take.clip for take in takes if take.clip), "Reading clips", probes)
    others = (clip for take in takes if take.clip for clip in take.clips.values())
    session.examine(others, "Reading other audio", optional=True)
    for metric in metrics:
        # The system goes last, so that what a metric notes of the whole run is about the system.
        if metric.reference != "gt_audio":  # A recording is not compared with itself.
            _add_evidence(metric, recordings.values(), session)
        _add_evidence(metric, takes, session)

    adapters = {metric.name: adapter_for(metric.Evidence) for metric in metrics}

    def measurement(take: Take) -> Measurement:
        evidence = {
            name: None if value is None else adapters[name].dump_python(value, mode="json")
            for name, value in take.evidence.items()
        }
        sound = take.sound
        return Measurement(sound.status, sound.duration, sound.envelope, sound.silences, evidence)

    measured = []
    for take in takes:
        recording = recordings.get(take.item.id)
        of_recording = measurement(recording) if recording else None
        measured.append(Measured(_item_info(take), measurement(take), of_recording))
    return measured


def _add_evidence(metric: Metric, takes: Iterable[Take], session: Session) -> None:
    """Measure the takes that the metric applies to, and put the evidence into each take."""
    chosen = [take for take in takes if _applies_to(metric, take)]
    if not chosen:
        return
    for take, evidence in zip(chosen, metric.measure(chosen, session.ask), strict=True):
        is_scored = take.sound.status == "ok" or metric.scores_failures
        take.evidence[metric.name] = evidence if is_scored else None


def _applies_to(metric: Metric, take: Take) -> bool:
    """Return whether the take has the clip and the reference audio that the metric needs."""
    has_audio = take.clip is not None or "audio" not in metric.needs
    return has_audio and (not metric.reference or metric.reference in take.clips)


def _item_info(take: Take) -> ItemInfo:
    """Return what the run stores of a take's row in the manifest."""
    item = take.item
    return ItemInfo(
        id=item.id,
        text=item.text,
        lang=item.lang,
        text_normalized=item.text_normalized,
        ref_text=item.ref_text,
        voice_id=item.voice_id,
        subset=item.subset,
        take=item.take,
        turns=item.turns,
        files={column: clip.file for column, clip in take.clips.items()},
        extra=dict(item.extra),
    )
