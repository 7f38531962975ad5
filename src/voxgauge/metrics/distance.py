"""The distance to real speech: to the human recording of the text, or else to the voice prompt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxgauge.audio.types import Sound
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.aesthetics import Aesthetics, features_of
from voxgauge.metrics.base import Context, Metric, Plan
from voxgauge.metrics.speech_probes import AestheticsRater, speech_request
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column
from voxgauge.transcription.letters import letters

_REFERENCES = {"gt_audio": "human recording", "ref_audio": "voice prompt"}  # the better one first
_PITCH_OF = {"gt_audio": "human", "ref_audio": "prompt"}  # fields of the pitch metric's evidence
# A voice prompt says other words than the clip, so its first seconds are enough.
_SECONDS_COMPARED = {"gt_audio": math.inf, "ref_audio": 3.0}
_WEIGHT = 0.4  # in the leaderboard's order; between systems, it varies half as much as naturalness
_FAILED_DISTANCE = 3.0  # about that between speech and noise


@dataclass(frozen=True, slots=True)
class Distances:
    """How far one clip is from real speech: in features, in the share of pauses and in rate."""

    features: float
    pauses: float
    rate: float | None  # None against a prompt whose text is unknown


class Distance(Metric):
    """The metric that compares each clip with real speech.

    Items without a human recording or a voice prompt have no value. A run without any has no
    columns.
    """

    rank = 65
    requires, uses = ("aesthetics",), ("pitch",)
    Evidence = Distances

    def columns(self) -> list[Column]:
        if not self.reference:
            return []
        whose = _REFERENCES[self.reference]
        # Listeners agree with the distance to a recording of the text, and little with the other.
        decides = self.reference == "gt_audio"
        features = Column(
            "distance",
            f"Distance to the {whose.split()[-1]}",
            better="lower",
            limits=(0, None),
            worst=_FAILED_DISTANCE,
            headline=decides,
            smallest_difference=0.02,
            weight=_WEIGHT if decides else 0.0,
            about=f"How different the sound is from the {whose}, in a speech model's features.",
        )
        parts = [
            ("rate", "%", f"How much faster or slower the speech is than the {whose}."),
            ("pause", "%", f"How far the share of time in pauses is from that of the {whose}."),
            ("pitch", "st", f"How far the pitch spread is from that of the {whose}, in semitones."),
        ]
        return [
            features,
            *(
                Column(
                    f"{name}_distance",
                    f"{name.title()} distance",
                    unit,
                    "lower",
                    (0, None),
                    about=about,
                )
                for name, unit, about in parts
            ),
        ]

    def prepare(self, plan: Plan) -> None:
        """Choose the real speech to compare with: the human recordings if there are any."""
        filled = {column for item in plan.items for column in item.sources}
        self.reference = next((column for column in _REFERENCES if column in filled), "")
        self._plan = plan

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Distances | None]:
        aesthetics = self.earlier["aesthetics"]
        if not self.reference or not isinstance(aesthetics, Aesthetics):
            return [None] * len(takes)
        (rater,) = aesthetics.probes
        assert isinstance(rater, AestheticsRater)
        own = self._plan.ask_once(rater, [speech_request(take.clip) for take in takes], ask)
        describer = replace(rater, with_ratings=False, label=f"{rater.label} real speech")
        seconds = _SECONDS_COMPARED[self.reference]
        requests = [speech_request(take.clips[self.reference], seconds) for take in takes]
        references = self._plan.ask_once(describer, requests, ask)
        distances: list[Distances | None] = []
        for take, vector, reference in zip(takes, own, references, strict=True):
            if vector is None or reference is None:
                distances.append(None)
                continue
            real = take.clips[self.reference].sound
            distances.append(
                Distances(
                    features=round(float(np.linalg.norm(features_of(vector) - reference)), 4),
                    pauses=abs(_share_of_pauses(take.sound) - _share_of_pauses(real)),
                    rate=self._rate_distance(take, real),
                )
            )
        return distances

    def _rate_distance(self, take: Take, real: Sound) -> float | None:
        """Return by what share the clip is faster or slower than the real speech.

        A voice prompt says other words, so its rate is known only if its text is.
        """
        speed_up = _sounding_seconds(real) / _sounding_seconds(take.sound)
        if self.reference == "gt_audio":
            return abs(speed_up - 1)
        own_letters, real_letters = letters([take.item.text]), letters([take.item.ref_text])
        if not (own_letters and real_letters):
            return None
        return abs(speed_up * own_letters / real_letters - 1)

    def score(self, item: ItemInfo, evidence: Distances, context: Context) -> Scores:
        values = {
            "distance": evidence.features,
            "rate_distance": evidence.rate,
            "pause_distance": evidence.pauses,
        }
        if pitch := context.evidence.get("pitch"):
            real = getattr(pitch, _PITCH_OF[self.reference])
            if pitch.spread is not None and real is not None:
                values["pitch_distance"] = abs(pitch.spread - real)
        return Scores(values=values)


def _sounding_seconds(sound: Sound) -> float:
    """Return the time from the first sound to the last."""
    return sound.silences[-1][0] - sound.silences[0][1]


def _share_of_pauses(sound: Sound) -> float:
    """Return the share of the time from the first sound to the last that is silent."""
    return sum(end - start for start, end in sound.silences[1:-1]) / _sounding_seconds(sound)


METRIC = Distance
