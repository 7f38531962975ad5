"""Measures how far the pitch of the voice moves, and flags speech that is monotone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.resample import resample
from voxgauge.audio.types import Samples, Waveform
from voxgauge.engine.clips import Clip
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Plan
from voxgauge.metrics.flagging import FlaggingMetric
from voxgauge.records.scores import Defect, ItemInfo, Scores
from voxgauge.records.setup import Column

_RATE = 8000  # Hz. The harmonics that carry the pitch lie well under half of this rate.
_FRAMES_PER_SECOND = 100
_SHORTEST_PERIOD = _RATE // 700  # samples, for a pitch of 700 Hz
_LONGEST_PERIOD = _RATE // 55  # samples, for a pitch of 55 Hz
_WINDOW = _RATE // 40  # This many samples are compared with the samples one period later.
_FFT_SIZE = 384  # It must be at least `_WINDOW + _LONGEST_PERIOD`.
_FRAMES_PER_BLOCK = 1000

# These three are on the scale of YIN's difference function: 0 is periodic, and noise is near 1.
_MAX_APERIODICITY = 0.4  # of a voiced frame
_LONG_PERIOD_PENALTY = 0.05  # for each octave
_UNUSUAL_PERIOD_PENALTY = 0.1  # for each squared octave away from the voice's usual period
_MIN_POWER = 1e-3  # as a share of the loudest frame's power, so that hum in a pause is not voiced

# These three count voiced frames.
_MIN_FRAMES_FOR_SPREAD = 10
_MIN_FRAMES_FOR_FLAG = 50  # One or two syllables may have a level pitch in good speech too.
_PASSAGE_FRAMES = 300  # A flat passage of this length is flagged, even in a lively clip.

# For each manifest column with other audio, its field in `PitchEvidence` and the words for it.
_FIELD_OF_COLUMN = {"ref_audio": "prompt", "gt_audio": "human"}
_AUDIO_OF_FIELD = {"prompt": "voice prompt", "human": "human recording"}


def track_pitch(samples: Samples) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the time in seconds and the pitch in Hz of each voiced frame.

    The method is YIN (de Cheveigné and Kawahara, 2002). The samples must be at 8 kHz.
    """
    frames = sliding_window_view(samples, _WINDOW + _LONGEST_PERIOD)[:: _RATE // _FRAMES_PER_SECOND]
    blocks = np.array_split(frames, len(frames) // _FRAMES_PER_BLOCK + 1)
    periods = np.concatenate([_periods(block) for block in blocks])
    voiced = np.flatnonzero(periods)
    return voiced / _FRAMES_PER_SECOND + _WINDOW / 2 / _RATE, _RATE / periods[voiced]


def _periods(frames: Samples) -> NDArray[Any]:
    """Return each frame's period in samples, or 0 for a frame that is not voiced."""
    # YIN's difference function says how much the window differs from itself at each lag.
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=float)
    frame_spectra = np.fft.rfft(centred, _FFT_SIZE)
    window_spectra = np.fft.rfft(centred[:, :_WINDOW], _FFT_SIZE)
    correlations = np.fft.irfft(frame_spectra * window_spectra.conj())[:, 1 : _LONGEST_PERIOD + 1]
    energy = np.cumsum(centred**2, axis=1)
    power = energy[:, _WINDOW - 1]
    difference = (
        power[:, None] + energy[:, _WINDOW:] - energy[:, :_LONGEST_PERIOD] - 2 * correlations
    )
    lags = np.arange(1, _LONGEST_PERIOD + 1)
    normalised = (difference * lags + 1e-12) / (np.cumsum(difference, axis=1) + 1e-12)

    # Each local minimum is a candidate for the period. A frame with a low one is voiced.
    before, centre, after = normalised[:, :-2], normalised[:, 1:-1], normalised[:, 2:]
    is_minimum = (centre < before) & (centre <= after) & (lags[1:-1] >= _SHORTEST_PERIOD)
    minima = np.where(is_minimum, centre, np.inf)
    is_loud = power > _MIN_POWER * power.max()
    (voiced,) = np.nonzero((minima.min(axis=1) < _MAX_APERIODICITY) & is_loud)

    # Twice the period has a minimum as low as the period's, and a formant may have one too. So
    # shorter periods are preferred, and then those near the voice's usual period.
    octaves = np.log2(lags[1:-1])
    penalised = minima[voiced] + _LONG_PERIOD_PENALTY * octaves
    usual = np.median(octaves[penalised.argmin(axis=1)]) if len(voiced) else 0
    best = (penalised + _UNUSUAL_PERIOD_PENALTY * (octaves - usual) ** 2).argmin(axis=1)

    # A parabola through the minimum and its two neighbours gives the period between two samples.
    left, lowest, right = before[voiced, best], centre[voiced, best], after[voiced, best]
    periods = np.zeros(len(frames))
    periods[voiced] = lags[best + 1] + (left - right) / (2 * (left - 2 * lowest + right))
    return periods


def _spread(semitones: NDArray[Any]) -> NDArray[Any]:
    """Return the standard deviation along the last axis.

    It is estimated from percentiles, so that a few frames in the wrong octave do not change it.
    """
    low, high = np.percentile(semitones, [16, 84], axis=-1)
    return np.asarray((high - low) / 2)


class PitchTracker(Probe):
    """Measures the pitch spread of a whole clip, and of overlapping passages of it.

    The answer lacks "passages", or "spread" too, if the clip has too few voiced frames.
    """

    def examine(self, loaded: None, job: Job) -> dict[str, Any]:
        times, pitch = track_pitch(resample(Waveform(job.samples, job.rate), "soxr", _RATE))
        semitones = 12 * np.log2(pitch)
        if len(pitch) < _MIN_FRAMES_FOR_SPREAD:
            return {}
        if len(pitch) < _MIN_FRAMES_FOR_FLAG:
            return {"spread": _spread(semitones)}
        width = min(_PASSAGE_FRAMES, len(pitch))
        n_passages = len(pitch) // _MIN_FRAMES_FOR_FLAG + 1
        starts = np.linspace(0, len(pitch) - width, n_passages, dtype=int)
        spreads = _spread(sliding_window_view(semitones, width)[starts])
        passages = np.column_stack([spreads, times[starts], times[starts + width - 1]]).round(2)
        return {"spread": _spread(semitones), "passages": passages}


@dataclass(frozen=True, slots=True)
class PitchEvidence:
    """The pitch spreads of a clip and of its item's other audio, in semitones."""

    spread: float | None = None  # None if almost no frame is voiced, as in whispered speech
    passages: tuple[tuple[float, float, float], ...] = ()  # the spread, start and end of each
    prompt: float | None = None  # the spread of the voice prompt
    human: float | None = None  # the spread of the human recording


@dataclass
class PitchInfo:
    """What the metric notes about the whole run."""

    beside: tuple[str, ...] = ()  # the other audio that the items have: "prompt", "human"


class Pitch(FlaggingMetric):
    """The pitch spread of each clip, of its voice prompt and of its human recording."""

    rank = 60
    Evidence, RunInfo = PitchEvidence, PitchInfo
    flags: ClassVar = {"monotone": "The pitch hardly moves, so the voice sounds flat"}
    probes = (PitchTracker(label="pitch"),)

    def prepare(self, plan: Plan) -> None:
        filled = {column for item in plan.items for column in item.sources}
        self.run_info.beside = tuple(
            field for column, field in _FIELD_OF_COLUMN.items() if column in filled
        )

    def columns(self) -> list[Column]:
        about = (
            "How far the pitch moves, as a standard deviation in semitones (st). "
            "Read speech has about 2 to 4, and more is not better."
        )
        columns = [_spread_column("pitch_spread", "Pitch spread", about)]
        for field in self.run_info.beside:
            audio = _AUDIO_OF_FIELD[field]
            title = f"Pitch spread of the {audio}"
            about = f"How far the pitch moves in the {audio}. Compare the system's figure with it."
            columns.append(_spread_column(f"{field}_pitch_spread", title, about))
        return columns

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[PitchEvidence]:
        def track(clips: Iterable[Clip | None]) -> list[dict[str, Any]]:
            return [answer or {} for answer in ask(self.probes[0], map(Request, clips))]

        of_clips = track(take.clip for take in takes)
        of_prompts = track(take.clips.get("ref_audio") for take in takes)
        of_humans = track(take.clips.get("gt_audio") for take in takes)
        return [
            PitchEvidence(
                spread=own.get("spread"),
                passages=tuple(map(tuple, own.get("passages", ()))),
                prompt=prompt.get("spread"),
                human=human.get("spread"),
            )
            for own, prompt, human in zip(of_clips, of_prompts, of_humans, strict=True)
        ]

    def score(self, item: ItemInfo, evidence: PitchEvidence, context: Context) -> Scores:
        values = {"pitch_spread": evidence.spread}
        for field in self.run_info.beside:
            values[f"{field}_pitch_spread"] = getattr(evidence, field)
        defects = []
        for spread, start, end in _flat_passages(evidence, self.thresholds.pitch_spread_semitones):
            reason = f"The pitch hardly moves: its spread here is {spread:.1f} semitones"
            defects.append(Defect("monotone", start, end, reason))
        return Scores(
            values=values,
            defects=tuple(defects),
            unchecked=() if evidence.passages else ("monotone",),
        )


def _spread_column(name: str, title: str, about: str) -> Column:
    return Column(name, title, "st", limits=(0, None), decimals=1, about=about)


def _flat_passages(evidence: PitchEvidence, threshold: float) -> list[tuple[float, float, float]]:
    """Return the passages whose spread is under the threshold. Those that overlap are joined."""
    flat: list[tuple[float, float, float]] = []
    for spread, start, end in evidence.passages:
        if spread >= threshold:
            continue
        if flat:
            last_spread, last_start, last_end = flat[-1]
            if start <= last_end:
                flat[-1] = (max(spread, last_spread), last_start, end)
                continue
        flat.append((spread, start, end))
    return flat


METRIC = Pitch
