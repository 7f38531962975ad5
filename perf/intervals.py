"""How often intervals cover the truth.

python perf/intervals.py [--trials 10000]
"""

import argparse
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from voxgauge.records.scores import ItemInfo
from voxgauge.records.setup import Column
from voxgauge.stats.intervals import Floats, Labels, clusters_of, intervals

Design = tuple[Labels, Labels]  # each item's voice and text

TRUE_WER = 0.06
TRUE_SIMILARITY = 0.8
TRUE_DEFECTS = 0.15
SIMILARITY = Column("similarity", "", "", limits=(-1, 1))
WER = Column("wer", "", "", aggregate="pooled", counted=True, limits=(0, None))
DEFECTS = Column("defects", "", "", limits=(0, 1))
_AT_A_TIME = 500  # trials


def own_texts(*sizes: int) -> Design:
    return np.repeat(np.arange(len(sizes)), sizes), np.arange(sum(sizes))


def same_texts(voices: int, texts: int) -> Design:
    return np.repeat(np.arange(voices), texts), np.tile(np.arange(texts), voices)


DESIGNS = {
    "30 independent items": own_texts(*[1] * 30),
    "200 independent items": own_texts(*[1] * 200),
    "5 voices of 20 items": own_texts(*[20] * 5),
    "10 voices of 10 items": own_texts(*[10] * 10),
    "59 voices of 2 or 3 items": own_texts(*[2] * 40, *[3] * 19),
    "5 voices of 5 to 40 items": own_texts(5, 10, 15, 30, 40),
    "10 voices of 2 to 50 items": own_texts(2, 3, 4, 6, 8, 10, 15, 20, 30, 50),
    "5 voices read the same 30 texts": same_texts(5, 30),
    "10 voices read the same 20 texts": same_texts(10, 20),
    "30 voices read the same 30 texts": same_texts(30, 30),
    "10 texts in 5 takes of one voice": (np.zeros(50, int), np.tile(np.arange(10), 5)),
}


class Simulation:
    """Scores with a voice's effect, a text's effect and noise. Each column is one trial."""

    def __init__(self, design: Design, trials: int, voice_spread: float, seed: int) -> None:
        self.voices, self.texts = design
        self.items = [
            ItemInfo(str(at), f"text {text}", voice_id=f"voice {voice}")
            for at, (voice, text) in enumerate(zip(*design, strict=True))
        ]
        self.ones = np.ones((len(self.items), trials))
        self.voice_spread = voice_spread if self.voices.any() else 0  # one voice is taken as given
        self.random = np.random.default_rng(seed)
        lengths = self.random.integers(5, 25, (self.texts.max() + 1, trials))
        self.words = lengths[self.texts].astype(float)

    def effect(self, labels: Labels) -> Floats:
        return self.random.normal(size=(labels.max() + 1, self.ones.shape[1]))[labels]

    def similarity(self) -> tuple[Floats, Floats]:
        shifts = 2 * self.voice_spread * self.effect(self.voices) + 0.7 * self.effect(self.texts)
        return TRUE_SIMILARITY + 0.02 * (shifts + self.random.normal(size=shifts.shape)), self.ones

    def wer(self) -> tuple[Floats, Floats]:
        """Skewed: effects multiply the rate, and about half of the items have no error."""
        logarithm = self.voice_spread * self.effect(self.voices) + 0.6 * self.effect(self.texts)
        rates = TRUE_WER * np.exp(logarithm - (self.voice_spread**2 + 0.6**2) / 2)
        return self.random.poisson(self.words * rates).astype(float), self.words

    def defects(self) -> tuple[Floats, Floats]:
        shifts = self.voice_spread * self.effect(self.voices) + 0.5 * self.effect(self.texts)
        risk = NormalDist(sigma=(self.voice_spread**2 + 0.5**2 + 1) ** 0.5)
        flagged = shifts + self.random.normal(size=shifts.shape) < risk.inv_cdf(TRUE_DEFECTS)
        return flagged.astype(float), self.ones

    def covered(self, scores: tuple[Floats, Floats], truth: float, metric: Column) -> float:
        metrics = [metric] * self.ones.shape[1]
        low, high = np.array(intervals(clusters_of(self.items), scores, metrics, scores[1])).T
        return float(np.mean((low <= truth) & (truth <= high)))


def simulate(design: Design, trials: int, voice_spread: float) -> list[float]:
    """Coverage of similarity, WER and a defect's rate."""

    def batches() -> Iterator[tuple[float, ...]]:
        for seed in range(max(trials // _AT_A_TIME, 1)):
            world = Simulation(design, _AT_A_TIME, voice_spread, seed)
            yield (
                world.covered(world.similarity(), TRUE_SIMILARITY, SIMILARITY),
                world.covered(world.wer(), TRUE_WER, WER),
                world.covered(world.defects(), TRUE_DEFECTS, DEFECTS),
            )

    return np.mean(list(batches()), axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--voice-spread", type=float, default=0.5, help="of the log of the WER")
    arguments = parser.parse_args()
    print("| Items | Similarity | WER | Defect rate |\n|---|---|---|---|")
    for name, design in DESIGNS.items():
        shares = simulate(design, arguments.trials, arguments.voice_spread)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
