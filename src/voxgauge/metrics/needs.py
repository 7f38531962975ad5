"""Finds the models, packages and recordings that a run lacks, to name them in one message."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from voxgauge.benchmarks.definition import find_named
from voxgauge.errors import InputError, VoxgaugeError
from voxgauge.manifests.paths import is_file
from voxgauge.manifests.table import some
from voxgauge.metrics.base import Metric, ModelMetric, Plan
from voxgauge.metrics.registry import wanted_metrics
from voxgauge.metrics.wer import Wer
from voxgauge.models import registry
from voxgauge.models.specs import BuiltInSpec, CheckpointSpec
from voxgauge.options import Method
from voxgauge.protocols import Protocol, load_protocol
from voxgauge.text.published import check_packages


@dataclass(frozen=True)
class Needs:
    """The models that a run needs."""

    # Each metric with its models. A model's name maps to the languages that use it, or to "" if all
    # languages do.
    metrics: Sequence[tuple[ModelMetric, dict[str, str]]] = ()

    @classmethod
    def of(cls, metrics: Sequence[Metric], plan: Plan) -> Self:
        """Return the needs of a run whose items have been read."""
        with_models = (metric for metric in metrics if isinstance(metric, ModelMetric))
        return cls([(m, dict.fromkeys(m.model_names(plan), "")) for m in with_models])

    @classmethod
    def before_reading(cls, source: object, protocol: Protocol | None, method: Method) -> Self:
        """Return the needs of a named benchmark whose data has not been read yet.

        If the data turns out to be missing, the error can then name these needs too.
        """
        benchmark = find_named(source) if isinstance(source, str) else None
        if benchmark is None:
            return cls()
        needs = []
        for metric in wanted_metrics(protocol or load_protocol(benchmark.protocol), method):
            if isinstance(metric, ModelMetric):
                chosen = dict.fromkeys(metric.chosen_models(method), "")
                needs.append((metric, chosen or metric.listed_models(())))
        return cls(needs)

    def check(self, plan: Plan, references: Collection[str]) -> None:
        """Refuse unknown models, missing packages and missing recordings. Nothing is downloaded.

        `references` are the manifest columns whose audio the clips are compared with.
        """
        problems = list(dict.fromkeys(self._problems()))
        paths = dict.fromkeys(
            audio
            for item in plan.items
            for column, audio in item.sources.items()
            if column in references and isinstance(audio, Path)
        )
        absent = [path for path in paths if not is_file(path)]
        # If one missing file is the only problem, the session reports it later, with its row.
        if absent and len(absent) + len(problems) > 1:
            problems.append(
                f"These voice prompts or human recordings are missing: {some(absent, 5)}. "
                "Correct their paths in the manifest."
            )
        if problems:
            raise InputError("\n".join([*problems, *self._downloads()]))
        for metric, models in self.metrics:
            for name in models:
                plan.resolver.find(metric.kind, name)  # It checks the device too.

    @contextmanager
    def named_after(self, *failures: type[VoxgaugeError]) -> Iterator[None]:
        """Add what the run lacks to the message of any of these errors that the block raises."""
        try:
            yield
        except failures as error:
            raise type(error)(
                "\n".join([str(error), *dict.fromkeys(self._problems()), *self._downloads()])
            ) from error

    def _problems(self) -> Iterator[str]:
        """Yield a message for each unknown model and each missing package."""
        for metric, models in self.metrics:
            for name, languages in models.items():
                try:
                    registry.find(metric.kind, name).check_packages()
                except InputError as error:
                    yield f"For {languages}: {error}" if languages else str(error)
            if isinstance(metric, Wer):
                try:
                    for rules in metric.settings.rules.values():
                        check_packages(rules.normalise)
                except InputError as error:
                    yield str(error)

    def _downloads(self) -> Iterator[str]:
        """Yield one line that names the models which are not on disk yet, if there are any."""
        pending = []
        for metric, models in self.metrics:
            for name, languages in models.items():
                try:
                    spec = registry.find(metric.kind, name)
                except InputError:
                    continue
                if isinstance(spec, BuiltInSpec | CheckpointSpec) and not spec.is_downloaded():
                    size = f" ({spec.download_mb:,} MB)" if spec.download_mb else ""
                    purpose = f" for {languages}" if languages else ""
                    pending.append(name + size + purpose)
        if pending:
            yield f"Still to be downloaded: {', '.join(dict.fromkeys(pending))}."
