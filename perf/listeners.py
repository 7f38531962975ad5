"""How well each column, and the leaderboard's order, agree with published listening tests.

    python perf/listeners.py TABLES AUDIO [--fast] [--write]

perf/studies.py describes the two folders. Each study is scored under `quick`. Its naturalness is
then worked out again with weights that were fitted without its whole paper, so the figures are
those of unseen papers. `--write` stores the weights that are fitted on every paper.
`--fast` is passed to `score`. With it, scoring takes about an hour on one core, and an interrupted
run resumes from the cache. The script needs the program `sox`.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from fitting import Clip, audiobox_vectors, fit, timing_shifts
from scipy.stats import spearmanr
from studies import HUMAN, Study, ranked_studies, rated_studies

import voxgauge
from voxgauge.metrics import fitted
from voxgauge.metrics.aesthetics import features_of
from voxgauge.records.scores import ItemScore
from voxgauge.run import Run

WITHOUT_WER = "clarity,similarity,mos,naturalness,distance,silence,pitch,signal"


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
    shifts = timing_shifts(ranked, arguments.fast)
    without = {
        paper: fit(
            [clip for clip in clips if clip.study.paper != paper],
            [shift for shift in shifts if shift.paper != paper],
        )
        for paper in papers
    }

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
        path.write_text(json.dumps(fit(clips, shifts).model_dump()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
