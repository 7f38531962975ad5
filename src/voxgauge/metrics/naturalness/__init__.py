"""Naturalness: one figure from several signals, as an estimate of what listeners would say."""

from collections.abc import Sequence

from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Extras, ModelMetric, Plan, checksum
from voxgauge.metrics.fitted import fitted_weights
from voxgauge.metrics.naturalness.formula import naturalness_of, signals_of, timing_penalty
from voxgauge.metrics.speech_probes import SpeechQualityRater, speech_request
from voxgauge.protocols.schema import Section
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column


class Naturalness(ModelMetric):
    """The metric that combines clarity's evidence, Audiobox Aesthetics and Distill-MOS.

    Its own evidence is Distill-MOS's rating of the speech, whichever model `mos` uses.
    """

    kind, rank = "mos", 35
    requires = ("clarity", "aesthetics")
    Evidence = float

    class Settings(Section):
        model: str = "distill-mos"

    def columns(self) -> list[Column]:
        column = Column(
            "naturalness",
            "Naturalness",
            better="higher",
            limits=(1, 5),
            headline=True,
            smallest_difference=0.05,
            weight=1.0,
            decimals=2,
            about=(
                "An estimate, from 1 to 5, of how natural listeners would find the speech. "
                "It combines several models. Compare it only between systems on the same texts."
            ),
        )
        return [column]

    def extras(self) -> Extras:
        return Extras(replaces=["mos"])

    def scoring_signature(self) -> dict[str, str]:
        weights = fitted_weights()
        return {"weights": checksum(repr((weights.signals, weights.offset)))}

    def prepare(self, plan: Plan) -> None:
        model = self.fetch(plan)["model"]
        resampler = plan.protocol.resampler
        self.probes = [SpeechQualityRater(resampler=resampler, model=model, label="naturalness")]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[float | None]:
        return ask(self.probes[0], (speech_request(take.clip) for take in takes))

    def score(self, item: ItemInfo, evidence: float, context: Context) -> Scores:
        confidence = context.evidence["clarity"]
        signals = signals_of(confidence, context.evidence["aesthetics"], evidence)
        penalty = timing_penalty(confidence, context.measurement)
        return Scores(values={"naturalness": naturalness_of(signals, penalty, fitted_weights())})


METRIC = Naturalness
