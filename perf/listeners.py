"""How well each column, and the leaderboard's order, agree with published listening tests.

    python perf/listeners.py TABLES AUDIO [--fast] [--write]

perf/studies.py describes the two folders. Each study is scored under `quick`. Its naturalness is
then worked out again with weights that were fitted without its whole paper, so the figures are
those of unseen papers. `--write` stores the weights that are fitted on every paper.
Scoring takes hours on a small CPU, and resumes from the cache. `--fast` is that of `score`.
"""

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from studies import HUMAN, Study, ranked_studies, rated_studies

import voxgauge
from voxgauge.engine.cache import DiskCache
from voxgauge.engine.model_resolver import ModelResolver
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.engine.session import Session
from voxgauge.files import cache_dir
from voxgauge.manifests.item import Item
from voxgauge.metrics import fitted
from voxgauge.metrics.aesthetics import features_of, ratings_of
from voxgauge.metrics.clarity import Confidence
from voxgauge.metrics.fitted import FittedWeights, fitted_weights
from voxgauge.metrics.naturalness.formula import naturalness_of, signals_of, timing_penalty
from voxgauge.metrics.reward import reward_of
from voxgauge.metrics.speech_probes import AestheticsRater, speech_request
from voxgauge.records.scores import ItemScore
from voxgauge.report.progress import silently
from voxgauge.run import Run

RIDGE = 0.5
# The weight of the differences between items, which human likeness should not respond to.
BETWEEN_ITEMS = 0.01
HUMAN_NATURALNESS = 4.0  # the median of the recordings
WITHOUT_WER = "clarity,similarity,mos,naturalness,distance,silence,pitch,signal"


@dataclass(frozen=True)
class Clip:
    study: Study
    system: str
    score: ItemScore
    vector: np.ndarray  # the answer of Audiobox's probe

    def signals(self, weights: FittedWeights) -> dict[str, float]:
        evidence = self.score.measurement.evidence
        ratings = ratings_of(self.vector, weights)
        return signals_of(Confidence(**evidence["clarity"]), ratings, evidence["naturalness"])

    def penalty(self) -> float:
        measurement = self.score.measurement
        return timing_penalty(Confidence(**measurement.evidence["clarity"]), measurement)

    def rescored(self, weights: FittedWeights) -> ItemScore:
        signals = self.signals(weights)
        values = {
            "naturalness": naturalness_of(signals, self.penalty(), weights),
            "human_likeness": signals["human_likeness"],
        }
        score = replace(self.score, values=self.score.values | values)
        return replace(score, reward=reward_of(score, score.measurement))


def score_study(study: Study, *, with_recordings: bool, fast: bool) -> dict[str, Run]:
    """Score each system or, with `with_recordings`, each synthetic one beside the recordings."""
    recordings = {row["id"]: row["audio"] for row in study.rows.get(HUMAN, ())}
    runs = {}
    for system, rows in study.rows.items():
        if with_recordings and system == HUMAN:
            continue
        if with_recordings:
            rows = [row | {"gt_audio": recordings.get(row["id"])} for row in rows]
        runs[system] = score_system(rows, system, fast)
    return runs


def score_system(rows: list[dict[str, str]], name: str, fast: bool) -> Run:
    score = partial(voxgauge.score, rows, name=name, fast=fast)
    if not any(row["text"] for row in rows):
        return score(metrics=WITHOUT_WER, columns={"text": ""})
    try:
        return score()
    except voxgauge.InputError:  # Whisper lacks the language
        return score(metrics=WITHOUT_WER)


def audiobox_vectors(paths: Sequence[str], fast: bool) -> list[np.ndarray]:
    """Read the probe's answers from the cache, since a run stores only what it made of them."""
    probe = AestheticsRater(
        model=ModelResolver("cpu", fast).fetch("aesthetics", "audiobox-aesthetics")
    )
    session = Session("sinc", "speech", DiskCache(cache_dir()), LocalRunner("cpu"), silently)
    with closing(session):
        clips = [session.take(Item("", "", audio=Path(path)), ()).clip for path in paths]
        session.examine(clips, "Reading clips")
        return session.ask(probe, map(speech_request, clips))


def centred(values: np.ndarray, groups: Sequence[object]) -> np.ndarray:
    """Return the values less the mean of their group."""
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        rows[group].append(row)
    result = values.astype(float)
    for members in rows.values():
        result[members] -= result[members].mean(axis=0)
    return result


def fit_likeness(clips: Sequence[Clip]) -> tuple[np.ndarray, float]:
    """Fit, by ridge regression, what sets a recording apart from syntheses of the same text.

    It reads no listener's rating.
    """
    features = np.array([features_of(clip.vector) for clip in clips], dtype=float)
    is_human = np.array([clip.system == HUMAN for clip in clips])
    items = [(clip.study.name, clip.score.item.id) for clip in clips]
    within, targets = centred(features, items), centred(is_human, items)
    between = features - within - features.mean(axis=0)
    papers = [clip.study.paper for clip in clips]
    shares = np.array(
        [papers.count(paper) ** -0.5 for paper in papers]
    )  # a large paper weighs less
    shares /= shares.mean()
    paired = shares * (targets != 0)
    size = (within**2).sum(axis=1).mean()
    normal = (within.T * paired) @ within + BETWEEN_ITEMS * (between.T * shares) @ between
    weights = np.linalg.solve(
        normal + RIDGE * size * np.eye(len(normal)), within.T @ (paired * targets)
    )
    values = features @ weights
    gap = values[is_human].mean() - values[~is_human].mean()
    return weights / gap, -values[~is_human].mean() / gap


def fit(clips: Sequence[Clip]) -> FittedWeights:
    """Give each signal the same weight, in units of its spread within a study.

    The ratings only set the scale, so that a gap in naturalness is about that gap in MOS.
    """
    likeness, offset = fit_likeness(clips)
    changes = {"likeness": likeness.round(5).tolist(), "likeness_offset": round(offset, 5)}
    weights = fitted_weights().model_copy(update=changes)
    names = list(clips[0].signals(weights))
    signals = np.array([list(clip.signals(weights).values()) for clip in clips])
    studies = np.array([clip.study.name for clip in clips])
    spreads = np.median([signals[studies == name].std(axis=0) for name in set(studies)], axis=0)
    totals = signals @ (1 / spreads)

    by_system = defaultdict(list)
    for clip, total in zip(clips, totals, strict=True):
        if clip.study.kind.startswith(("MOS", "CMOS")):
            by_system[clip.study.name, clip.study.scores[clip.system], clip.system].append(total)
    groups = [study for study, *_ in by_system]
    opinions = centred(np.array([score for _, score, _ in by_system]), groups)
    ours = centred(np.array([np.mean(own) for own in by_system.values()]), groups)
    share = (HUMAN_NATURALNESS - 1) / 4
    slope = (ours @ opinions) / (ours @ ours) / (4 * share * (1 - share))  # of the logistic curve
    human = [
        slope * total - c.penalty()
        for c, total in zip(clips, totals, strict=True)
        if c.system == HUMAN
    ]
    changes = {
        "signals": dict(zip(names, (slope / spreads).round(4).tolist(), strict=True)),
        "offset": round(math.log(share / (1 - share)) - float(np.median(human)), 4),
    }
    return weights.model_copy(update=changes)


class Tally:
    """For each way to rank, whether it orders each clear pair as listeners did. A tie is a half."""

    def __init__(self) -> None:
        self.results = defaultdict(lambda: defaultdict(list))

    def add(self, title: str, study: Study, liking: dict[str, float | None], kind: str) -> None:
        for better, worse in study.clear_pairs():
            if worse != HUMAN and liking.get(better) is not None and liking.get(worse) is not None:
                agreement = (np.sign(liking[better] - liking[worse]) + 1) / 2
                self.results[title]["human" if better == HUMAN else kind].append(agreement)

    def add_runs(self, study: Study, runs: dict[str, Run], kind: str) -> None:
        for column in next(iter(runs.values())).columns:
            if column.better and not column.name.startswith("wer_"):
                values = {name: run.value(column.name) for name, run in runs.items()}
                liking = {name: v and -column.sign * v for name, v in values.items()}
                self.add(f"{column.title} (`{column.name}`)", study, liking, kind)
        for key, sign, title in (("defects", -1, "Defect rate"), ("reward", 1, "The reward")):
            self.add(title, study, {n: sign * r.to_dict()[key] for n, r in runs.items()}, kind)
        rows = voxgauge.compare(*runs.values(), common=True).leaderboard.rows
        self.add("**The leaderboard**", study, {row.name: -at for at, row in enumerate(rows)}, kind)

    def print(self) -> None:
        print("| Column | Synthetic pairs | The same, given recordings | Human ahead |")
        print("|---|---|---|---|")
        for title, by_kind in self.results.items():
            kinds = (by_kind[kind] for kind in ("alone", "with recordings", "human"))
            cells = [f"{np.mean(one):.0%} of {len(one)}" if one else "" for one in kinds]
            print(f"| {title} | {' | '.join(cells)} |")


def distance_between_sets(own: Sequence[Clip], real: Sequence[Clip]) -> float:
    """Return the Fréchet distance of two sets' features, with diagonal covariances."""
    one, other = (np.array([features_of(clip.vector) for clip in clips]) for clips in (own, real))
    gaps = np.r_[one.mean(axis=0) - other.mean(axis=0), one.std(axis=0) - other.std(axis=0)]
    return float(np.linalg.norm(gaps))


def print_by_clip(studies: Sequence[Study], runs: dict[str, dict[str, Run]]) -> None:
    print(f"\n| Spearman by clip | {' | '.join(study.name for study in studies)} |")
    for name in (
        "naturalness",
        "mos",
        "clarity",
        "enjoyment",
        "production_quality",
        "human_likeness",
    ):
        cells = []
        for study in studies:
            pairs = [
                (score.values[name], study.ratings[system, score.item.id])
                for system, run in runs[study.name].items()
                for score in run.items
            ]
            cells.append(f"{spearmanr(pairs).statistic:.2f} on {len(pairs)}")
        print(f"| `{name}` | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    ranked = ranked_studies(arguments.tables, arguments.audio)
    rated = list(rated_studies(arguments.audio))
    scored = partial(score_study, fast=arguments.fast)
    runs = {study.name: scored(study, with_recordings=False) for study in (*ranked, *rated)}
    listed = [
        (study, system, score)
        for study in (*ranked, *rated)
        for system, run in runs[study.name].items()
        for score in run.items
    ]
    vectors = audiobox_vectors([score.item.audio for *_, score in listed], arguments.fast)
    clips = [Clip(*one, vector) for one, vector in zip(listed, vectors, strict=True)]
    vector_of = {clip.score.item.audio: clip.vector for clip in clips}
    papers = {clip.study.paper for clip in clips}
    without = {paper: fit([c for c in clips if c.study.paper != paper]) for paper in papers}

    def held_out(study: Study, by_system: dict[str, Run]) -> dict[str, Run]:
        def again(score: ItemScore) -> ItemScore:
            return Clip(study, "", score, vector_of[score.item.audio]).rescored(
                without[study.paper]
            )

        return {
            name: replace(run, items=tuple(map(again, run.items)))
            for name, run in by_system.items()
        }

    runs = {study.name: held_out(study, runs[study.name]) for study in (*ranked, *rated)}
    tally = Tally()
    for study in ranked:
        tally.add_runs(study, runs[study.name], "alone")
        if HUMAN in study.rows and len(study.rows) > 2:
            beside = held_out(study, scored(study, with_recordings=True))
            tally.add_runs(study, beside, "with recordings")
            sets = {s: [c for c in clips if c.study is study and c.system == s] for s in study.rows}
            real = sets.pop(HUMAN)
            liking = {system: -distance_between_sets(own, real) for system, own in sets.items()}
            tally.add("Distance between the sets", study, liking, "with recordings")
    tally.print()
    print_by_clip(rated, runs)
    recordings = [c.score for c in clips if c.system == HUMAN and not c.study.ratings]
    flags = [flag for score in recordings for flag in score.flags]
    print(
        f"\nFlags on {len(recordings)} recordings:",
        {flag: flags.count(flag) for flag in set(flags)},
    )
    if arguments.write:
        path = Path(fitted.__file__).with_name(fitted.WEIGHTS_FILE)
        path.write_text(json.dumps(fit(clips).model_dump()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
