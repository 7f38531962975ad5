"""Audiobox Aesthetics' ratings, and how like a human recording the sound is."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from voxgauge.audio.types import Samples
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, ModelMetric, Plan, checksum
from voxgauge.metrics.fitted import FittedWeights, fitted_weights
from voxgauge.metrics.speech_probes import AestheticsRater, speech_request
from voxgauge.protocols.schema import Section
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column

_N_RATINGS = 2  # at the start of the probe's answer; the features follow


@dataclass(frozen=True, slots=True)
class AestheticRatings:
    enjoyment: float
    production_quality: float
    human_likeness: float


class Aesthetics(ModelMetric):
    """The metric that runs Audiobox Aesthetics on the speech of each clip."""

    kind, rank = "aesthetics", 32
    Evidence = AestheticRatings

    class Settings(Section):
        model: str = "audiobox-aesthetics"

    def columns(self) -> list[Column]:
        from_audiobox = "from 1 to 10, as predicted by Audiobox Aesthetics."
        return [
            Column(
                "enjoyment",
                "Predicted enjoyment",
                better="higher",
                limits=(1, 10),
                decimals=2,
                about=f"How much listeners would enjoy the clip, {from_audiobox}",
            ),
            Column(
                "production_quality",
                "Predicted production quality",
                better="higher",
                limits=(1, 10),
                decimals=2,
                about=f"How well recorded the clip sounds, {from_audiobox}",
            ),
            Column(
                "human_likeness",
                "Likeness to human speech",
                better="higher",
                decimals=2,
                about=(
                    "How much the sound has of what sets recordings apart from synthetic speech. "
                    "Recordings score about 1, and synthetic speech about 0. Noise raises it too."
                ),
            ),
        ]

    def measuring_signature(self) -> dict[str, str]:
        weights = fitted_weights()
        return {"likeness": checksum(repr((weights.likeness, weights.likeness_offset)))}

    def prepare(self, plan: Plan) -> None:
        self.probes = [AestheticsRater(resampler=plan.protocol.resampler, **self.fetch(plan))]
        self._plan = plan

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[AestheticRatings | None]:
        requests = [speech_request(take.clip) for take in takes]
        vectors = self._plan.ask_once(self.probes[0], requests, ask)
        return [None if one is None else ratings_of(one, fitted_weights()) for one in vectors]

    def score(self, item: ItemInfo, evidence: AestheticRatings, context: Context) -> Scores:
        return Scores(values=asdict(evidence))


def features_of(vector: Samples) -> Samples:
    """Return the speech model's features, from an answer of the probe."""
    return vector[_N_RATINGS:]


def ratings_of(vector: Samples, weights: FittedWeights) -> AestheticRatings:
    """Take the two ratings from the probe's answer, and compute the likeness from its features."""
    likeness = features_of(vector) @ weights.likeness + weights.likeness_offset
    return AestheticRatings(*(round(float(x), 5) for x in (*vector[:_N_RATINGS], likeness)))


METRIC = Aesthetics
