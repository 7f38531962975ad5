"""How often the leaderboard is right: with takes, and about a language that regresses.

python perf/leaderboard.py [--trials 400] [--only takes|groups]
"""

import argparse
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from gate import _SETUP

from voxgauge.alignment import ErrorCounts
from voxgauge.comparison.building import compare_runs
from voxgauge.records.scores import Defect, ItemInfo, ItemScore, Measurement
from voxgauge.run import Run

WER, MOS, DEFECTS = 0.03, 4.0, 0.15
SYSTEMS, LANGUAGES = 4, 4
TAKES = {  # texts, and each system's takes
    "30 texts in 5 takes": (30, [5] * SYSTEMS),
    "100 texts in 3 takes": (100, [3] * SYSTEMS),
    "50 texts in 1, 2, 3 and 5 takes": (50, [1, 2, 3, 5]),
}
GROUPS = (40, 60, 150)  # items in each language
_HAIR = 1.01  # the best system's lead: the hardest case in which there is one
_TEXT, _QUIRK = 0.6, 0.4  # spreads of a text's difficulty: for all systems, and for one
_MEASUREMENT = Measurement()


class World:
    """Texts of uneven difficulty. Each system finds some hard, in all of its takes."""

    def __init__(self, n: int, seed: int, languages: int = 1) -> None:
        self.random = np.random.default_rng(seed)
        self.items = [ItemInfo(f"{at:04}", f"text {at}", f"l{at % languages}") for at in range(n)]
        self.words = self.random.integers(5, 25, n)
        self.effect = _TEXT * self.random.normal(size=n)

    def run(self, name: str, takes: int = 1, worse: float = 1, in_l0: float = 1) -> Run:
        random, n, variance = self.random, len(self.items), _TEXT**2 + _QUIRK**2
        effect = self.effect + _QUIRK * random.normal(size=n)
        rates = WER * worse * np.exp(effect - variance / 2)
        rates *= [in_l0 if item.lang == "l0" else 1 for item in self.items]
        limit = NormalDist(sigma=(variance + 1) ** 0.5).inv_cdf(1 - DEFECTS * worse)
        scores = []
        for take in range(takes):
            errors = random.poisson(self.words * rates)
            letters = errors + random.binomial(errors * 4, 0.4)
            noise = random.normal(size=(4, n))
            columns = {
                "mos": MOS / worse**0.1 + 0.2 * (noise[0] - effect),
                "similarity": 0.8 + 0.02 * (noise[1] - effect),
                "excess_silence": np.maximum(0.2 * noise[2], 0),
                "wer": errors / self.words,
                "cer": letters / self.words / 5,
            }
            rows = np.column_stack(list(columns.values())).tolist()
            counts = np.column_stack([errors, letters, self.words, effect + noise[3] > limit])
            for item, row, (wrong, misspelt, words, flagged) in zip(
                self.items, rows, counts.tolist(), strict=True
            ):
                edits = {
                    "wer": ErrorCounts(wrong, 0, 0, words),
                    "cer": ErrorCounts(misspelt, 0, 0, 5 * words),
                }
                scores.append(
                    ItemScore(
                        item=replace(item, take=str(take)) if takes > 1 else item,
                        measurement=_MEASUREMENT,
                        values=dict(zip(columns, row, strict=True)),
                        counts=edits,
                        defects=(Defect("skipped"),) * flagged,
                    )
                )
        return Run(replace(_SETUP, name=name, n_items=len(scores)), tuple(scores))


def with_takes(n: int, takes: list[int], seed: int) -> list[float]:
    world, worse = World(n, seed), {f"{chr(97 + at)}": _HAIR**at for at in range(SYSTEMS)}
    runs = [world.run(name, k, worse[name]) for name, k in zip(worse, takes, strict=True)]
    rows = {row.name: row for row in compare_runs(runs, primary="wer").leaderboard.rows}
    covered = [
        [
            low <= truth <= high
            for metric, truth in (
                ("wer", WER * by),
                ("mos", MOS / by**0.1),
                ("defects", DEFECTS * by),
            )
            for low, high in [rows[name].cells[metric].interval]
        ]
        for name, by in worse.items()
    ]
    best = rows["a"].tied_with_best
    return [*np.mean(covered, axis=0), "wer" in best, len(best) == len(rows["a"].cells)]


def in_groups(n: int, seed: int) -> list[float]:
    world = World(n * LANGUAGES, seed, LANGUAGES)
    alike = [world.run(chr(97 + at)) for at in range(SYSTEMS)]
    damaged = compare_runs([*alike[1:], world.run("damaged", in_l0=3)])
    named = {(loss.system, loss.group) for loss in damaged.regressions}
    row = next(row for row in damaged.by_group["lang"]["l0"].rows if row.name == "damaged")
    return [
        "wer" not in row.tied_with_best,
        ("damaged", "language l0") in named,
        bool(named - {("damaged", "language l0")}),
        bool(compare_runs(alike).regressions),
    ]


def print_row(title: str, outcomes: list[list[float]]) -> None:
    print(f"| {title} | {' | '.join(f'{x:.1%}' for x in np.mean(outcomes, axis=0))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--only", choices=["takes", "groups"])
    arguments = parser.parse_args()
    seeds = range(arguments.trials)
    if arguments.only != "groups":
        print("| Items | WER | MOS | Defect rate | Best is bold on WER | And on all six |")
        for title, design in TAKES.items():
            print_row(title, [with_takes(*design, seed) for seed in seeds])
    if arguments.only != "takes":
        print("| Items a language | Not bold there | Named | Another named | Named, all alike |")
        for n in GROUPS:
            print_row(str(n), [in_groups(n, seed) for seed in seeds])


if __name__ == "__main__":
    main()
