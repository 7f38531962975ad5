"""What a run needs and this machine lacks, so that one message can name all of it."""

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
    # Each metric with its models, and the only languages that need a model, if not all do.
    metrics: Sequence[tuple[ModelMetric, dict[str, str]]] = ()

    @classmethod
    def of(cls, metrics: Sequence[Metric], plan: Plan) -> Self:
        with_models = (metric for metric in metrics if isinstance(metric, ModelMetric))
        return cls([(m, dict.fromkeys(m.model_names(plan), "")) for m in with_models])

    @classmethod
    def before_reading(cls, source: object, protocol: Protocol | None, method: Method) -> Self:
        """Of a benchmark by name, whose data may turn out to be missing too."""
        if not (isinstance(source, str) and (benchmark := find_named(source))):
            return cls()
        needs = []
        for metric in wanted_metrics(protocol or load_protocol(benchmark.protocol), method):
            if isinstance(metric, ModelMetric):
                chosen = dict.fromkeys(metric.chosen_models(method), "")
                needs.append((metric, chosen or metric.listed_models(())))
        return cls(needs)

    def check(self, plan: Plan, references: Collection[str]) -> None:
        """Refuse unknown models, missing packages and missing recordings, without a download."""
        problems = list(dict.fromkeys(self._problems()))
        files = (audio for i in plan.items for c, audio in i.sources.items() if c in references)
        paths = dict.fromkeys(file for file in files if isinstance(file, Path))
        absent = [path for path in paths if not is_file(path)]
        if absent and len(absent) + len(problems) > 1:  # or the session names its row
            problems.append(f"Reference recordings are missing: {some(absent, 5)}.")
        if problems:
            raise InputError("\n".join([*problems, *self._downloads()]))
        for metric, models in self.metrics:
            for name in models:
                plan.resolver.find(metric.kind, name)  # It checks the device too.

    @contextmanager
    def named_after(self, *failures: type[VoxgaugeError]) -> Iterator[None]:
        try:
            yield
        except failures as error:
            raise type(error)(
                "\n".join([str(error), *dict.fromkeys(self._problems()), *self._downloads()])
            ) from error

    def _problems(self) -> Iterator[str]:
        for metric, models in self.metrics:
            for name, only_for in models.items():
                try:
                    registry.find(metric.kind, name).check_packages()
                except InputError as error:
                    yield f"For {only_for}: {error}" if only_for else str(error)
            try:
                for rules in metric.settings.rules.values() if isinstance(metric, Wer) else ():
                    check_packages(rules.normalise)
            except InputError as error:
                yield str(error)

    def _downloads(self) -> Iterator[str]:
        pending = []
        for metric, models in self.metrics:
            for name, only_for in models.items():
                try:
                    spec = registry.find(metric.kind, name)
                except InputError:
                    continue
                if isinstance(spec, BuiltInSpec | CheckpointSpec) and not spec.is_downloaded():
                    size = f" ({spec.download_mb:,} MB)" if spec.download_mb else ""
                    pending.append(name + size + f" for {only_for}" * bool(only_for))
        if pending:
            yield f"Still to be downloaded: {', '.join(dict.fromkeys(pending))}."
