"""What a metric is: it asks probes for evidence, and scores that evidence by a pure function."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath
from typing import Any, ClassVar, NamedTuple

from pydantic import TypeAdapter

from voxgauge.engine.model_resolver import ModelResolver
from voxgauge.engine.probes import Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.manifests.item import Item
from voxgauge.options import Method, names
from voxgauge.protocols.schema import Protocol, Section
from voxgauge.records.scores import ItemInfo, Measurement, Scores
from voxgauge.records.setup import Column, MetricSetup, ModelUsed, Spread
from voxgauge.text import Lexicon


@dataclass
class Plan:
    """The run that is about to be measured. Metrics add what its reader must be told."""

    items: Sequence[Item]
    protocol: Protocol
    method: Method
    resolver: ModelResolver
    notes: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)  # from the protocol's own evaluation
    other_models: list[str] = field(default_factory=list)  # than the protocol's
    _answers: dict[Hashable, Any] = field(default_factory=dict)

    def ask_once(self, probe: Probe, requests: Sequence[Request | None], ask: Ask) -> list[Any]:
        """Ask a probe that several metrics share. Even with no cache, it sees each request once."""
        identity = probe.identity
        keys = [
            (identity, r.clip.digest, r.lang, r.text, r.parts) if r and r.clip else None
            for r in requests
        ]
        new = {key: r for key, r in zip(keys, requests, strict=True) if key not in self._answers}
        self._answers.update(zip(new, ask(probe, new.values()), strict=True))
        return [self._answers[key] for key in keys]


class Context(NamedTuple):
    """What else is known of the clip that is being scored."""

    measurement: Measurement
    evidence: dict[str, Any]  # by metric, for those that come earlier
    scores: dict[str, Scores]  # likewise
    human: Scores | None = None  # this metric's scores of the human recording


@dataclass(frozen=True)
class NoRunInfo:
    """The `RunInfo` of a metric that stores nothing about the run as a whole."""


class Extras(NamedTuple):
    """What a metric adds to the views, besides its columns."""

    cells: Sequence[str] = ()  # keys of `values` or `details`, for `per_sample.csv`
    summary: Mapping[str, Any] = {}  # keys of `summary.json`
    scales: Mapping[str, dict[str, Spread]] = {}  # by column: what other audio scores on it
    replaces: Sequence[str] = ()  # other metrics' columns, which beside this one only describe


class Metric(ABC):
    """A metric must define `columns`, `measure` and `score`. The rest has defaults."""

    # What it reads.
    needs: ClassVar[Collection[str]] = ("audio",)  # of "audio" and "text"
    references: Sequence[str] = ()  # a clip is compared with the first such column that items fill
    requires: Sequence[str] = ()  # metrics whose evidence it needs; they are measured with it
    uses: Sequence[str] = ()  # metrics whose evidence or scores it reads, if the run has them
    rank: ClassVar[int] = 50  # metrics are measured, scored and shown in this order
    probes: Sequence[Probe] = ()  # those that `measure` asks; they are part of its signature

    # What it stores. Pydantic must be able to store each of these types.
    Settings: ClassVar[type[Section]] = Section  # its table in a protocol file
    Evidence: ClassVar[Any] = Any  # what `measure` gives for one take
    RunInfo: ClassVar[Any] = NoRunInfo  # a dataclass that it fills in while measuring, for the run
    flags: ClassVar[dict[str, str]] = {}  # each defect that it can name, in words

    scores_failures: ClassVar[bool] = False  # if not, a failed clip gets each column's `worst`
    version: ClassVar[int] = 1  # raise it when the same evidence can score differently
    evidence_version: ClassVar[int] = 1  # and this when `measure` changes; probes have their own

    def __init__(self, setup: MetricSetup, protocol: Protocol, lexicon: Lexicon | None) -> None:
        self.name, self.reference, self.models = setup.name, setup.reference, setup.models
        self.protocol, self.lexicon = protocol, lexicon
        self.settings: Any = protocol.table(setup.name, self.Settings)
        self.run_info: Any = adapter_for(self.RunInfo).validate_python(setup.run_info)
        self.earlier: dict[str, Metric] = {}  # the run's metrics that come before this one

    @abstractmethod
    def columns(self) -> Sequence[Column]:
        """Describe each figure that the metric gives."""

    def prepare(self, plan: Plan) -> None:  # noqa: B027 (optional)
        """Set `probes`, if they depend on the run."""

    @abstractmethod
    def measure(self, takes: Sequence[Take], ask: Ask) -> Sequence[Any]:
        """Return each take's evidence, or None where the metric does not apply.

        `ask` gives a probe's answers. They are cached, batched and spread over the workers.
        """

    @abstractmethod
    def score(self, item: ItemInfo, evidence: Any, context: Context) -> Scores:
        """Turn one clip's evidence into its scores. This is all that `rescore` calls."""

    def measuring_signature(self) -> dict[str, str]:
        """Return the settings that can change the evidence: by default, all but names."""
        settings = self.settings.model_dump(exclude={"model", "against", "column", "title"})
        return {key: str(value) for key, value in settings.items() if value is not None}

    def scoring_signature(self) -> dict[str, str]:
        """Return the settings that can change the scores of the same evidence."""
        return {}

    def extras(self) -> Extras:
        return Extras()


class ModelMetric(Metric):
    """A metric that needs weights. Its `Settings` name the model in a field `model`."""

    kind: ClassVar[str]  # of the model: "speaker", "mos", or any word of the metric's own
    option: ClassVar[str] = ""  # the option of `score` that chooses another model, if one does

    def chosen_models(self, method: Method) -> list[str]:
        """Return the models that the user named for this metric, if any."""
        return names(getattr(method, self.option)) if self.option else []

    def listed_models(self, languages: Sequence[str]) -> dict[str, str]:
        """Return the protocol's models for these languages, or for all if none is given.

        With each model come the languages that it is used for, unless it is used for all.
        """
        return {self.settings.model: ""}

    def model_names(self, plan: Plan) -> Sequence[str]:
        """Return the models that `prepare` will fetch, so that a wrong name is refused first."""
        return self.chosen_models(plan.method) or [self.settings.model]

    def fetch(self, plan: Plan) -> dict[str, Any]:
        """Download the model if necessary, and return the `model` and `label` for a probe."""
        (name,) = self.model_names(plan)
        model = plan.resolver.fetch(self.kind, name)
        self.models = (ModelUsed(self.kind, label_of(name), name, model.revision),)
        if not model.spec.is_copy_of(self.settings.model):
            plan.other_models.append(name)
        return {"model": model, "label": label_of(name)}


@cache
def adapter_for(stored_type: Any) -> TypeAdapter[Any]:
    """Return the converter between a metric's `Evidence` or `RunInfo` and JSON."""
    return TypeAdapter(stored_type)


def label_of(name: str) -> str:
    """Return a model's name as it stands in columns: `openai/whisper-base` is `whisper_base`."""
    last_part = PurePath(name.partition("@")[0] or name).name
    return re.sub(r"\W+", "_", last_part.lower()).strip("_") or "model"


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
