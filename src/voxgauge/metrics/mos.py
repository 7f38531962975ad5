"""Predicted MOS: the mean opinion score that a model expects listeners to give."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Extras, ModelMetric, Plan
from voxgauge.models.windows import gathered
from voxgauge.protocols.schema import Identifier, Section
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column


class Rater(Probe):
    """Predicts the MOS of each clip, in batches if the model can take them."""

    clips_per_chunk: ClassVar = {"cuda": 200}

    def examine_all(self, loaded: Any, jobs: Iterable[Job]) -> Iterator[tuple[bytes, float]]:
        predict_all = getattr(loaded, "predict_all", lambda clips: map(loaded.predict, clips))
        samples_per_batch = getattr(loaded, "gathered", 0)
        for group in gathered(jobs, lambda job: len(job.samples), samples_per_batch):
            scores = predict_all([job.samples for job in group])
            yield from zip((job.key for job in group), map(float, scores), strict=True)


class Mos(ModelMetric):
    """The predicted MOS of each clip. The protocol names the model and the column."""

    kind = "mos"
    option = "mos"
    rank = 30
    Evidence = float

    class Settings(Section):
        model: str = "distill-mos"
        column: Identifier = "mos"
        title: str = "Predicted MOS"

    def columns(self) -> list[Column]:
        column = Column(
            "mos",
            self.settings.title,
            better="higher",
            limits=(1, 5),
            headline=True,
            smallest_difference=0.05,
            weight=1.0,
            heading=self.settings.column,
            about=(
                "A model's prediction of the mean opinion score (MOS) that listeners would give, "
                "from 1 to 5. It is not the result of a listening test."
            ),
        )
        return [column]

    def prepare(self, plan: Plan) -> None:
        self.probes = [Rater(resampler=plan.protocol.resampler, **self.fetch(plan))]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[float | None]:
        return ask(self.probes[0], (Request(take.clip) for take in takes))

    def score(self, item: ItemInfo, evidence: float, context: Context) -> Scores:
        return Scores(values={"mos": evidence})

    def extras(self) -> Extras:
        model = self.models[0].name if self.models else None
        return Extras(summary={"mos_model": model, f"{self.settings.column}_scored": bool(model)})


METRIC = Mos
