"""The base classes of all metrics.

A metric works in two steps. First it asks probes about the audio, and stores their answers as its
evidence. Then it turns that evidence into scores, without any audio or model.
"""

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
    """The run that is about to be measured.

    Metrics add to its three lists, which are shown with the run's results.
    """

    items: Sequence[Item]
    protocol: Protocol
    method: Method
    resolver: ModelResolver
    notes: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)  # how the run differs from its protocol
    other_models: list[str] = field(default_factory=list)  # used in place of the protocol's models
    _answers: dict[Hashable, Any] = field(default_factory=dict)

    def ask_once(self, probe: Probe, requests: Sequence[Request | None], ask: Ask) -> list[Any]:
        """Return the answers of a probe that several metrics share.

        The answers are kept for the run, so the probe gets each request once even with no cache.
        """
        identity = probe.identity

        def key_of(request: Request | None) -> Hashable:
            if request is None or request.clip is None:
                return None
            return identity, request.clip.digest, request.lang, request.text, request.parts

        keys = [key_of(request) for request in requests]
        unanswered = {
            key: request
            for key, request in zip(keys, requests, strict=True)
            if key not in self._answers
        }
        self._answers.update(zip(unanswered, ask(probe, unanswered.values()), strict=True))
        return [self._answers[key] for key in keys]


class Context(NamedTuple):
    """What `Metric.score` may read about a clip, besides the metric's own evidence."""

    measurement: Measurement
    evidence: dict[str, Any]  # of the metrics that were scored before this one, by name
    scores: dict[str, Scores]  # of the same metrics
    human: Scores | None = None  # this metric's scores of the human recording


@dataclass(frozen=True)
class NoRunInfo:
    """The `RunInfo` of a metric that stores nothing about the run as a whole."""


class Extras(NamedTuple):
    """What a metric adds to the reports, besides its columns."""

    cells: Sequence[str] = ()  # keys of `Scores.values` or `.details` that `per_sample.csv` gets
    summary: Mapping[str, Any] = {}  # further keys of `summary.json`
    # By column, the values that other audio gets, such as the similarity of different speakers.
    scales: Mapping[str, dict[str, Spread]] = {}
    # Other metrics' columns that decide no verdict when the run has this metric too.
    replaces: Sequence[str] = ()


class Metric(ABC):
    """The base class of a metric. A subclass must define `columns`, `measure` and `score`."""

    # These say what the metric reads.
    needs: ClassVar[Collection[str]] = ("audio",)  # "audio", "text", both or neither
    # The manifest columns with audio that a clip can be compared with. The first one that any item
    # fills is used, and its name is in `self.reference`.
    references: Sequence[str] = ()
    requires: Sequence[str] = ()  # metrics whose evidence it needs; they are measured with it
    uses: Sequence[str] = ()  # metrics whose evidence or scores it reads, if the run has them
    rank: ClassVar[int] = 50  # Metrics are measured, scored and shown in the order of their ranks.
    probes: Sequence[Probe] = ()  # the probes that `measure` asks; they are part of the signature

    # These say what the metric stores. Pydantic must be able to store each of the types.
    Settings: ClassVar[type[Section]] = Section  # its table in a protocol file
    Evidence: ClassVar[Any] = Any  # what `measure` returns for one take
    RunInfo: ClassVar[Any] = NoRunInfo  # a dataclass with what it notes about the whole run
    flags: ClassVar[dict[str, str]] = {}  # the description of each defect that it can flag

    # If this is True, `score` is called for failed clips too. If it is False, a failed clip gets
    # the `worst` value of each column.
    scores_failures: ClassVar[bool] = False
    version: ClassVar[int] = 1  # Raise it when the same evidence can get other scores.
    evidence_version: ClassVar[int] = 1  # Raise it when `measure` changes. Probes have their own.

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
        """Get ready for a run. A metric whose `probes` depend on the run sets them here."""

    @abstractmethod
    def measure(self, takes: Sequence[Take], ask: Ask) -> Sequence[Any]:
        """Return each take's evidence, or None where the metric does not apply.

        `ask` gives a probe's answers. They are cached, batched and spread over the workers.
        """

    @abstractmethod
    def score(self, item: ItemInfo, evidence: Any, context: Context) -> Scores:
        """Turn one clip's evidence into its scores. This is all that `rescore` calls."""

    def measuring_signature(self) -> dict[str, str]:
        """Return the settings that can change the evidence.

        By default these are all of `Settings`, except the names of models and columns.
        """
        settings = self.settings.model_dump(exclude={"model", "against", "column", "title"})
        return {key: str(value) for key, value in settings.items() if value is not None}

    def scoring_signature(self) -> dict[str, str]:
        """Return the settings that can change the scores of the same evidence."""
        return {}

    def extras(self) -> Extras:
        """Return what the metric adds to the reports, besides its columns."""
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

        Each model's name maps to the languages that use it, or to "" if all languages do.
        """
        return {self.settings.model: ""}

    def model_names(self, plan: Plan) -> Sequence[str]:
        """Return the models that `prepare` will fetch. Their names are checked before that."""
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
    """Return six hexadecimal digits that stand for the text in a signature."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
