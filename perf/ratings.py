"""How often the intervals of ratings cover the truth, and how often equal systems are told apart.

python perf/ratings.py [--trials 4000]

Listeners differ in strictness, in how much of the scale they use, in their noise and in their
taste for each system. Texts differ in difficulty, overall and for each system. Ratings are rounded
and cut to the scale. The truth is the mean of two million ratings by new listeners on new texts.
"""

import argparse
from collections.abc import Callable
from itertools import combinations

import numpy as np

from voxgauge.ratings.model import NO_SYSTEM, Fit, Observations
from voxgauge.ratings.planning import StudySize, more_to_find

QUALITY = np.array([3.5, 3.5, 3.9])  # The first two systems are equally good.
N_SYSTEMS = len(QUALITY)
PAIRS = np.array(list(combinations(range(N_SYSTEMS), 2)))
Design = Callable[[np.random.Generator], np.ndarray]  # rows of listener, text, system and rival


def blocks(n_listeners, n_texts, texts_each, *, uneven=False) -> Design:
    """Each listener rates every system on some texts, as in `voxgauge listen` and MUSHRA."""

    def draw(random):
        counts = np.full(n_listeners, texts_each)
        if uneven:
            counts = np.clip(random.geometric(1 / texts_each, n_listeners), 1, n_texts)
        return np.array(
            [
                (listener, text, system, NO_SYSTEM)
                for listener, count in enumerate(counts)
                for text in random.permutation(n_texts)[:count]
                for system in range(N_SYSTEMS)
            ]
        )

    return draw


def scattered(n_listeners, n_texts, clips_each) -> Design:
    """Each listener rates some clips at random, as on a crowdsourcing platform."""

    def draw(random):
        return np.array(
            [
                (listener, *divmod(clip, N_SYSTEMS), NO_SYSTEM)
                for listener in range(n_listeners)
                for clip in random.permutation(n_texts * N_SYSTEMS)[:clips_each]
            ]
        )

    return draw


def pairs(n_listeners, n_texts, pairs_each) -> Design:
    def draw(random):
        rows = scattered(n_listeners, n_texts, pairs_each)(random)
        return np.column_stack([rows[:, :2], random.permuted(PAIRS[rows[:, 2]], axis=1)])

    return draw


DESIGNS = {
    "3 listeners rate all of 30 texts": blocks(3, 30, 30),
    "5 listeners rate all of 12 texts": blocks(5, 12, 12),
    "10 listeners rate all of 10 texts": blocks(10, 10, 10),
    "20 listeners rate all of 12 texts": blocks(20, 12, 12),
    "20 listeners rate 8 of 16 texts": blocks(20, 16, 8),
    "8 listeners rate 25 of 100 texts": blocks(8, 100, 25),
    "30 listeners rate 25 of 100 texts": blocks(30, 100, 25),
    "100 listeners rate 5 of 6 texts": blocks(100, 6, 5),
    "30 listeners rate 1 to 60 texts": blocks(30, 60, 12, uneven=True),
    "40 listeners rate 20 random clips": scattered(40, 40, 20),
    "200 listeners rate 5 random clips": scattered(200, 100, 5),
    "CMOS: 10 listeners, 12 texts": pairs(10, 12, 30),
    "CMOS: 30 listeners, 100 texts": pairs(30, 100, 40),
}


def rate(rows, random, *, strictness=0.5, taste=0.2) -> Observations:
    listeners, texts, systems, rivals = rows.T
    n_listeners, n_texts = listeners.max() + 1, texts.max() + 1
    of_listener = random.normal(0, taste, (n_listeners, N_SYSTEMS))
    of_text = random.normal(0, 1.25 * taste, (n_texts, N_SYSTEMS))
    of_text += random.normal(0, 0.25, (n_texts, 1))
    bias = random.normal(0, strictness, n_listeners)[listeners]
    reach = random.uniform(0.7, 1.3, n_listeners)[listeners]
    noise = random.uniform(0.4, 0.9, n_listeners)[listeners] * random.normal(size=len(rows))

    def opinion(system):
        return (
            QUALITY[system] - 3 + of_listener[listeners, system] + of_text[texts, system]
        ) * reach

    if rivals[0] == NO_SYSTEM:
        values = np.clip(np.round(3 + opinion(systems) + bias + noise), 1, 5)
    else:  # Here the bias is a liking for the clip that is played second.
        values = np.clip(np.round(opinion(systems) - opinion(rivals) + bias / 2 + noise), -3, 3)
    return Observations(values, listeners, texts, systems, rivals)


def truth(random, is_paired, **world) -> np.ndarray:
    each = np.arange(2_000_000)

    def mean(system, rival):
        rows = np.column_stack([each, each, 0 * each + system, 0 * each + rival])
        return rate(rows, random, **world).values.mean()

    if is_paired:
        return np.array([0, 0, mean(2, 0)])
    equal = mean(0, NO_SYSTEM)
    return np.array([equal, equal, mean(2, NO_SYSTEM)])


def settled(random, n_listeners, n_texts, texts_each, trials, **world) -> float:
    """Return how often a test that grows as advised finds the true gap. The aim is 80%."""
    true, found = truth(random, False, **world), []
    while len(found) < trials:
        ratings = rate(blocks(n_listeners, n_texts, texts_each)(random), random, **world)
        size = StudySize(len(ratings.values), n_listeners, n_texts)
        difference = Fit(ratings, N_SYSTEMS).difference(0, 2)
        more = more_to_find(true[2] - true[0], difference, size, 0.05)
        design = blocks(n_listeners + more.listeners, n_texts + more.texts, texts_each)
        larger = Fit(rate(design(random), random, **world), N_SYSTEMS)
        found.append(larger.difference(0, 2).p_positive < 0.025)
    return float(np.mean(found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--strictness", type=float, default=0.5, help="spread of listeners' bias")
    parser.add_argument("--taste", type=float, default=0.2, help="spread of their taste")
    arguments = parser.parse_args()
    world = {"strictness": arguments.strictness, "taste": arguments.taste}
    random = np.random.default_rng(0)
    truths = {is_paired: truth(random, is_paired, **world) for is_paired in (False, True)}
    print(
        "| Design | Score | Difference | Equals told apart | Score, if ratings were independent |"
    )
    print("|---|---|---|---|---|")
    for name, design in DESIGNS.items():
        is_paired, results = name.startswith("CMOS"), []
        true = truths[is_paired]
        for _ in range(arguments.trials):
            ratings = rate(design(random), random, **world)
            fit = Fit(ratings, N_SYSTEMS, 0 if is_paired else None)
            score = fit.score(2).interval(*(() if is_paired else (1, 5)))
            gap = fit.difference(1, 2).interval()
            p = fit.difference(0, 1).p_positive
            own = ratings.values[ratings.systems == 2]
            results.append(
                [
                    score.low <= true[2] <= score.high,
                    gap.low <= true[2] - true[1] <= gap.high,
                    2 * min(p, 1 - p) < 0.05,
                    abs(own.mean() - true[2]) <= 1.96 * own.std(ddof=1) / len(own) ** 0.5,
                ]
            )
        cells = [f"{share:.1%}" for share in np.mean(results, axis=0)]
        print(f"| {name} | {' | '.join(cells[:3])} | {'' if is_paired else cells[3]} |", flush=True)
    for size in ((5, 12, 6), (8, 12, 12), (10, 30, 5)):
        share = settled(random, *size, arguments.trials // 4, strictness=0.5, taste=0.35)
        print(f"Grown as advised from {size[0]} listeners and {size[1]} texts: {share:.1%} settled")


if __name__ == "__main__":
    main()
