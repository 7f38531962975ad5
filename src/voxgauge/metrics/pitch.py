"""Intonation: how far the voice's pitch moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.resample import resample
from voxgauge.audio.types import Samples, Waveform
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Plan
from voxgauge.metrics.flagging import FlaggingMetric
from voxgauge.records.scores import Defect, ItemInfo, Scores
from voxgauge.records.setup import Column

_RATE = 8000  # Hz: the harmonics that carry pitch lie well under half of this
_PER_SECOND = 100  # frames
_SHORTEST, _LONGEST = _RATE // 700, _RATE // 55  # periods, in samples
_WIDTH = _RATE // 40  # samples that are compared with those a period later
# On YIN's scale, where 0 is periodic and noise is near 1.
_APERIODIC, _OCTAVE_COST, _STRAY_COST = 0.4, 0.05, 0.1
_FAINT = 1e-3  # of a loud frame's power: hum in a pause is no voice
_FRAMES_PER_BLOCK = 1000

_FEWEST_FRAMES = 10
_PHRASE_FRAMES = 50  # of voice: a syllable or two may well be level
_PASSAGE_FRAMES = 300  # of voice: a flat passage counts, whatever the rest of the clip does

_BESIDE = {"ref_audio": "prompt", "gt_audio": "human"}


def track_pitch(samples: Samples) -> tuple[NDArray[Any], NDArray[Any]]:
    """The time and the pitch in Hz of each voiced frame, by YIN (de Cheveigné and Kawahara)."""
    frames = sliding_window_view(samples, _WIDTH + _LONGEST)[:: _RATE // _PER_SECOND]
    blocks = np.array_split(frames, len(frames) // _FRAMES_PER_BLOCK + 1)
    periods = np.concatenate([_periods(block) for block in blocks])
    voiced = np.flatnonzero(periods)
    return voiced / _PER_SECOND + _WIDTH / 2 / _RATE, _RATE / periods[voiced]


def _periods(frames: Samples) -> NDArray[Any]:
    """Each frame's period, or 0 if it has none."""
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=float)
    whole, start = np.fft.rfft(centred, 384), np.fft.rfft(centred[:, :_WIDTH], 384)
    products = np.fft.irfft(whole * start.conj())[:, 1 : _LONGEST + 1]
    sums = np.cumsum(centred**2, axis=1)
    power = sums[:, _WIDTH - 1]
    difference = power[:, None] + sums[:, _WIDTH:] - sums[:, :_LONGEST] - 2 * products
    lags = np.arange(1, _LONGEST + 1)
    relative = (difference * lags + 1e-12) / (np.cumsum(difference, axis=1) + 1e-12)
    before, at, after = relative[:, :-2], relative[:, 1:-1], relative[:, 2:]
    dips = np.where((at < before) & (at <= after) & (lags[1:-1] >= _SHORTEST), at, np.inf)
    (rows,) = np.nonzero((dips.min(axis=1) < _APERIODIC) & (power > _FAINT * power.max()))
    # Twice the period dips as low as the period does, and a formant may too. So shorter periods
    # are preferred, and then those near the voice's usual one.
    octaves = np.log2(lags[1:-1])
    costs = dips[rows] + _OCTAVE_COST * octaves
    usual = np.median(octaves[costs.argmin(axis=1)]) if len(rows) else 0
    first = (costs + _STRAY_COST * (octaves - usual) ** 2).argmin(axis=1)
    left, low, right = (part[rows, first] for part in (before, at, after))
    periods = np.zeros(len(frames))
    periods[rows] = lags[first + 1] + (left - right) / (2 * (left - 2 * low + right))
    return periods


def _spread(semitones: NDArray[Any]) -> NDArray[Any]:
    """The standard deviation, from percentiles, which frames in the wrong octave do not move."""
    low, high = np.percentile(semitones, [16, 84], axis=-1)
    return np.asarray((high - low) / 2)


class PitchTracker(Probe):
    def examine(self, loaded: None, job: Job) -> dict[str, Any]:
        times, pitch = track_pitch(resample(Waveform(job.samples, job.rate), "soxr", _RATE))
        semitones = 12 * np.log2(pitch)
        if len(pitch) < _PHRASE_FRAMES:
            return {"spread": _spread(semitones)} if len(pitch) >= _FEWEST_FRAMES else {}
        width = min(_PASSAGE_FRAMES, len(pitch))
        firsts = np.linspace(0, len(pitch) - width, len(pitch) // _PHRASE_FRAMES + 1, dtype=int)
        spreads = _spread(sliding_window_view(semitones, width)[firsts])
        passages = np.column_stack([spreads, times[firsts], times[firsts + width - 1]]).round(2)
        return {"spread": _spread(semitones), "passages": passages}


@dataclass(frozen=True, slots=True)
class Intonation:
    spread: float | None = None  # None if the clip has next to no voice, as in a whisper
    passages: tuple[tuple[float, float, float], ...] = ()  # spread, start and end; they overlap
    prompt: float | None = None
    human: float | None = None


@dataclass
class PitchInfo:
    beside: tuple[str, ...] = ()  # the other audio that the items have: "prompt", "human"


class Pitch(FlaggingMetric):
    rank = 60
    Evidence, RunInfo = Intonation, PitchInfo
    flags: ClassVar = {"monotone": "The pitch hardly moves"}
    probes = (PitchTracker(label="pitch"),)

    def prepare(self, plan: Plan) -> None:
        filled = {column for item in plan.items for column in item.sources}
        self.run_info.beside = tuple(whose for column, whose in _BESIDE.items() if column in filled)

    def columns(self) -> list[Column]:
        about = (
            "How far the pitch moves, as a standard deviation in semitones. "
            "Read speech has about 2 to 4, and more is not better."
        )
        described = {"pitch_spread": ("Pitch spread", about)}
        for whose in self.run_info.beside:
            audio = "voice prompt" if whose == "prompt" else "human recording"
            about = f"The pitch spread of the {audio}, to hold the system's against."
            described[f"{whose}_pitch_spread"] = f"{whose.title()} pitch spread", about
        return [
            Column(name, title, "st", limits=(0, None), decimals=1, about=about)
            for name, (title, about) in described.items()
        ]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Intonation]:
        own, prompts, humans = (
            [answer or {} for answer in ask(self.probes[0], map(Request, clips))]
            for clips in (
                [take.clip for take in takes],
                *([take.clips.get(column) for take in takes] for column in _BESIDE),
            )
        )
        return [
            Intonation(
                found.get("spread"),
                tuple(map(tuple, found.get("passages", ()))),
                prompt.get("spread"),
                human.get("spread"),
            )
            for found, prompt, human in zip(own, prompts, humans, strict=True)
        ]

    def score(self, item: ItemInfo, evidence: Intonation, context: Context) -> Scores:
        values = {"pitch_spread": evidence.spread}
        for whose in self.run_info.beside:
            values[f"{whose}_pitch_spread"] = getattr(evidence, whose)
        flat: list[tuple[float, float, float]] = []
        for spread, start, end in evidence.passages:
            if spread < self.limits.pitch_spread_semitones:
                earlier = flat.pop() if flat and start <= flat[-1][2] else (spread, start, end)
                flat.append((max(spread, earlier[0]), earlier[1], end))
        reason = "The pitch hardly moves: its spread here is {:.1f} semitones"
        return Scores(
            values=values,
            defects=tuple(Defect("monotone", a, b, reason.format(s)) for s, a, b in flat),
            unchecked=() if evidence.passages else ("monotone",),
        )


METRIC = Pitch
