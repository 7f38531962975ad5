"""How often `--not-worse-than` fails a second sample of one system, and worse systems.

python perf/gate.py [--trials 1000]
"""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxgauge.alignment import ErrorCounts
from voxgauge.comparison.building import compare_runs
from voxgauge.gate import Gate
from voxgauge.metrics.describing import described
from voxgauge.protocols import load_protocol
from voxgauge.records.scores import Defect, ItemInfo, ItemScore, Measurement
from voxgauge.records.setup import MetricSetup, Setup
from voxgauge.run import Run

# Items, voices, languages.
DESIGNS = {
    "12 items in 1 voice": (12, 1, 1),
    "30 items in 1 voice": (30, 1, 1),
    "200 items in 1 voice": (200, 1, 1),
    "200 items in 4 voices": (200, 4, 1),
    "200 items in 25 voices and 4 languages": (200, 25, 4),
    "600 items in 60 voices and 10 languages": (600, 60, 10),
}
RUNAWAY_WORDS = 400
ERRATIC = 2.0  # severely damaged clips in an average run: about where the rule errs most
DAMAGED = 6
_LETTERS = 5  # in a word
_METRICS = (
    MetricSetup(name="wer", run_info={"languages": []}),
    *(MetricSetup(name=name) for name in ("similarity", "mos", "silence", "defects")),
)
_PROTOCOL = load_protocol("quick").model_dump(mode="json")
_SETUP, _ = described(Setup(name="", benchmark="", protocol=_PROTOCOL, metrics=_METRICS, n_items=0))
_MEASUREMENT = Measurement()


class World:
    """A set of texts and voices of uneven difficulty, from which runs are drawn."""

    def __init__(self, design: tuple[int, int, int], seed: int) -> None:
        n, n_voices, n_languages = design
        self.random = np.random.default_rng(seed)
        voices = np.arange(n) % n_voices
        self.items = [
            ItemInfo(f"{at:04}", f"text {at}", f"l{voice % n_languages}", voice_id=f"v{voice}")
            for at, voice in enumerate(voices)
        ]
        self.words = self.random.integers(5, 25, n)
        self.effect = 0.5 * self.random.normal(size=n_voices)[voices] + 0.6 * self.random.normal(
            size=n
        )

    def run(self, name: str, wer: float, *, runaway: bool = False, damaged: int = 0) -> Run:
        random, n = self.random, len(self.items)
        expected = self.words * np.exp(self.effect)
        errors = random.poisson(expected * wer * self.words.sum() / expected.sum())
        errors[0] += RUNAWAY_WORDS * runaway
        lost = random.choice(n, damaged, replace=False) if damaged else []
        errors[lost] = self.words[lost]
        letters = errors + random.binomial(errors * (_LETTERS - 1), 0.4)
        others = {
            "similarity": 0.8 + 0.02 * (random.normal(size=n) - self.effect),
            "mos": 4 + 0.2 * (random.normal(size=n) - self.effect),
            "excess_silence": np.maximum(random.normal(0, 0.2, n), 0),
        }
        flagged = random.random(n) < 0.05
        flagged[lost] = True
        scores = []
        for at, (item, words) in enumerate(zip(self.items, self.words.tolist(), strict=True)):
            counts = {
                "wer": ErrorCounts(int(errors[at]), 0, 0, words),
                "cer": ErrorCounts(int(letters[at]), 0, 0, words * _LETTERS),
            }
            values = {key: count.errors / count.length for key, count in counts.items()}
            values |= {key: float(column[at]) for key, column in others.items()}
            defects = (Defect("skipped"),) if flagged[at] else ()
            scores.append(
                ItemScore(
                    item=item,
                    measurement=_MEASUREMENT,
                    values=values,
                    counts=counts,
                    defects=defects,
                )
            )
        return Run(replace(_SETUP, name=name, n_items=n), tuple(scores))


class Shares(NamedTuple):
    """How often `compare` separates two samples of one system, and how often the gate fails."""

    different: float  # on any metric
    same: float
    erratic: float
    doubled: float
    runaway: float
    damaged: float


def simulate(design: tuple[int, int, int], trials: int, wer: float) -> Shares:
    outcomes = []
    for seed in range(trials):
        world = World(design, seed)
        baseline, same = world.run("baseline", wer), world.run("same", wer)
        doubled = [world.run("doubled", 2 * wer, runaway=runaway) for runaway in (False, True)]
        different = any(d.better for d in compare_runs([baseline, same]).differences)
        counts = world.random.binomial(design[0], ERRATIC / design[0], 2)
        erratic = [world.run("erratic", wer, damaged=count) for count in counts]
        worse = [*doubled, world.run("damaged", wer, damaged=DAMAGED)]
        pairs = [(baseline, same), erratic, *((baseline, run) for run in worse)]
        outcomes.append([different, *(not Gate(baseline=a).check(b).passed for a, b in pairs)])
    return Shares(*np.mean(outcomes, axis=0).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--wer", type=float, default=0.03, help="of the baseline")
    arguments = parser.parse_args()
    print("| Items | Called different | Same | Erratic | Doubled | And a runaway | Damaged |")
    print("|---|---|---|---|---|---|---|")
    for name, design in DESIGNS.items():
        shares = simulate(design, arguments.trials, arguments.wer)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
