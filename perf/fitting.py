"""Fit the weights of naturalness, for perf/listeners.py."""

import math
import random
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from edits import cut_pauses, with_sox
from studies import HUMAN, Study

from voxgauge.engine.cache import DiskCache
from voxgauge.engine.model_resolver import ModelResolver
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.engine.session import Session
from voxgauge.files import cache_dir
from voxgauge.manifests.item import Item
from voxgauge.metrics.aesthetics import features_of, ratings_of
from voxgauge.metrics.clarity import Confidence
from voxgauge.metrics.fitted import FittedWeights, fitted_weights
from voxgauge.metrics.naturalness.formula import naturalness_of, signals_of, timing_penalty
from voxgauge.metrics.reward import reward_of
from voxgauge.metrics.speech_probes import AestheticsRater, speech_request
from voxgauge.records.scores import ItemScore
from voxgauge.report.progress import silently

# Human likeness is fitted with three penalties: on large weights, on a response to the differences
# between items, and on a response to edits of timing.
RIDGE_PENALTY, ITEM_PENALTY, EDIT_PENALTY = 0.5, 0.01, 0.1
SHRINKAGE = 0.25  # A larger value brings the signals' weights nearer to equal.
HUMAN_NATURALNESS = 4.0  # The median human recording gets this score.
N_EDITED_CLIPS = 150
LONGEST_EDITED = 12.0  # seconds
FASTER_SPEEDS, SLOWER_SPEED = (1.15, 1.3, 1.45), 0.85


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


class Shift(NamedTuple):
    """How an edit of one clip's timing changed its features."""

    paper: str
    change: np.ndarray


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


def timing_shifts(studies: Sequence[Study], fast: bool) -> list[Shift]:
    """Draw clips from the studies, edit the timing of each in four ways, and compare features."""
    randomness = random.Random(1)
    candidates = [
        (study.paper, row["audio"])
        for study in studies
        for rows in study.rows.values()
        for row in rows
        if row["audio"].endswith(".wav") and _is_short_mono(row["audio"])
    ]
    papers, originals, edited = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for paper, path in randomness.sample(candidates, N_EDITED_CLIPS):
            speed = randomness.choice(FASTER_SPEEDS)
            faster = with_sox("speed", speed), with_sox("tempo", "-s", speed)
            for edit in (*faster, with_sox("speed", SLOWER_SPEED), cut_pauses):
                target = Path(folder, f"{len(edited)}.wav")
                edit(path, target)
                papers.append(paper)
                originals.append(path)
                edited.append(str(target))
        after = audiobox_vectors(edited, fast)
    before = audiobox_vectors(originals, fast)
    return [
        Shift(paper, features_of(new) - features_of(old))
        for paper, old, new in zip(papers, before, after, strict=True)
    ]


def _is_short_mono(path: str) -> bool:
    info = soundfile.info(path)
    return info.channels == 1 and info.duration < LONGEST_EDITED


def centred(values: np.ndarray, groups: Sequence[object]) -> np.ndarray:
    """Return the values less the mean of their group."""
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        rows[group].append(row)
    result = values.astype(float)
    for members in rows.values():
        result[members] -= result[members].mean(axis=0)
    return result


def fit_likeness(clips: Sequence[Clip], shifts: Sequence[Shift]) -> tuple[np.ndarray, float]:
    """Fit, by ridge regression, what sets a recording apart from syntheses of the same text.

    It reads no listener's rating.
    """
    features = np.array([features_of(clip.vector) for clip in clips], dtype=float)
    is_human = np.array([clip.system == HUMAN for clip in clips])
    items = [(clip.study.name, clip.score.item.id) for clip in clips]
    within, targets = centred(features, items), centred(is_human, items)
    between = features - within - features.mean(axis=0)
    papers = [clip.study.paper for clip in clips]
    # Each clip of a large paper weighs less.
    shares = np.array([papers.count(paper) ** -0.5 for paper in papers])
    shares /= shares.mean()
    paired = shares * (targets != 0)
    size = (within**2).sum(axis=1).mean()
    normal = (within.T * paired) @ within + ITEM_PENALTY * (between.T * shares) @ between
    changes = np.array([shift.change for shift in shifts], dtype=float)
    normal += EDIT_PENALTY * changes.T @ changes
    weights = np.linalg.solve(
        normal + RIDGE_PENALTY * size * np.eye(len(normal)), within.T @ (paired * targets)
    )
    values = features @ weights
    gap = values[is_human].mean() - values[~is_human].mean()
    return weights / gap, -values[~is_human].mean() / gap


def signal_weights(signals: np.ndarray, studies: np.ndarray) -> np.ndarray:
    """Weigh the signals by their inverse correlation, in units of their spread within a study.

    This is O'Brien's generalised least squares index (Biometrics, 1984). Signals that repeat each
    other share a weight. `signals` has a row for each clip, and `studies` has each clip's study.
    """
    n_signals = signals.shape[1]
    spreads = np.median([signals[studies == name].std(axis=0) for name in set(studies)], axis=0)
    correlation = np.corrcoef(centred(signals, studies).T)
    shrunk = correlation + SHRINKAGE * np.eye(n_signals)
    return np.linalg.solve(shrunk, np.ones(n_signals)) / spreads


def fit_scale(clips: Sequence[Clip], totals: np.ndarray) -> tuple[float, float]:
    """Return the slope and the offset that turn the clips' weighted sums into naturalness.

    The slope makes a gap in naturalness about as large as the listeners' gap in MOS.
    """
    by_system = defaultdict(list)
    for clip, total in zip(clips, totals, strict=True):
        if clip.study.kind.startswith(("MOS", "CMOS")):
            by_system[clip.study.name, clip.study.scores[clip.system], clip.system].append(total)
    groups = [study for study, *_ in by_system]
    opinions = centred(np.array([score for _, score, _ in by_system]), groups)
    ours = centred(np.array([np.mean(own) for own in by_system.values()]), groups)
    # The logistic curve goes from 1 to 5. Its steepness is taken where human recordings lie.
    share = (HUMAN_NATURALNESS - 1) / 4
    steepness = 4 * share * (1 - share)
    slope = (ours @ opinions) / (ours @ ours) / steepness
    human = [
        slope * total - clip.penalty()
        for clip, total in zip(clips, totals, strict=True)
        if clip.system == HUMAN
    ]
    return slope, math.log(share / (1 - share)) - float(np.median(human))


def fit(clips: Sequence[Clip], shifts: Sequence[Shift]) -> FittedWeights:
    """Fit all the weights of naturalness. Only the scale uses listeners' ratings."""
    likeness, likeness_offset = fit_likeness(clips, shifts)
    weights = fitted_weights().model_copy(
        update={
            "likeness": likeness.round(5).tolist(),
            "likeness_offset": round(likeness_offset, 5),
        }
    )
    names = list(clips[0].signals(weights))
    signals = np.array([list(clip.signals(weights).values()) for clip in clips])
    unscaled = signal_weights(signals, np.array([clip.study.name for clip in clips]))
    slope, offset = fit_scale(clips, signals @ unscaled)
    scaled = dict(zip(names, (slope * unscaled).round(4).tolist(), strict=True))
    return weights.model_copy(update={"signals": scaled, "offset": round(offset, 4)})
