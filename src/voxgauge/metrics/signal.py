"""Faults of the waveform that a predicted MOS does not name: a narrow band, clicks, noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgauge.audio.clicks import find_clicks
from voxgauge.audio.high_noise import high_noise
from voxgauge.audio.types import Samples, Span, Waveform
from voxgauge.engine.probes import Job, Probe, Request
from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, adapter_for
from voxgauge.metrics.flagging import FlaggingMetric
from voxgauge.records.scores import Defect, ItemInfo, Scores
from voxgauge.records.setup import Column

_MS = 32  # of a frame
_FRAMES_PER_BLOCK = 500

_BAND = 250  # Hz
_DEPTH = 52  # dB under the strongest band, past which a band is empty
_SWING = 11  # dB that a band with speech in it rises over its own floor, as hiss does not
_HALF_RATES = (4000.0, 5512.5, 8000.0, 11025.0, 12000.0)  # Hz, of the rates that speech is made at
_MIRRORED, _MIRRORED_FRAMES = 0.7, 30  # correlation: real speech stays under 0.25
_WORD = 0.7  # s of sound: less may have no consonant that reaches high

# Lips and tongues click too, faintly and seldom. So the clicks within this time are added up.
_WITHIN_SECONDS = 5.0
_ONE_BURST = 1.0  # s between clicks that are reported together


def _blocks(frames: Samples) -> Iterator[Samples]:
    return (frames[at : at + _FRAMES_PER_BLOCK] for at in range(0, len(frames), _FRAMES_PER_BLOCK))


def bandwidth(samples: Samples, rate: int) -> float:
    """The top of the highest band that carries speech, in Hz."""
    size = rate * _MS // 1000
    window = np.kaiser(size, 12).astype(np.float32)  # leaks less than `_DEPTH`
    edges = np.arange(0, rate / 2 - _BAND / 2, _BAND) * size // rate
    bands = []
    for block in _blocks(sliding_window_view(samples, size)[:: size // 2]):
        bins = np.fft.rfft((block - block.mean(axis=1, keepdims=True)) * window)
        bands.append(np.add.reduceat(np.abs(bins) ** 2, edges.astype(int), axis=1))
    power = np.concatenate(bands)
    sounding = power[power.sum(axis=1) >= 1e-9 * power.max()]  # padding is no floor
    floor, peak = 10 * np.log10(np.percentile(sounding, [10, 98], axis=0) + 1e-20)
    is_filled = peak >= peak.max() - _DEPTH
    has_speech = is_filled & (peak > floor + _SWING)
    highest = np.flatnonzero(has_speech if has_speech.any() else is_filled)[-1]
    return _mirror_line(samples, rate, float(min((highest + 1) * _BAND, rate / 2)))


def _mirror_line(samples: Samples, rate: int, top: float) -> float:
    """The frequency above which the spectrum only mirrors what is below, or else `top`.

    Repeating samples, or drawing lines between them, fills the high bands with no more speech.
    """
    size = rate * _MS // 1000
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    loudest = frames[np.argsort(-np.einsum("ij,ij->i", frames, frames))[:_MIRRORED_FRAMES]]
    levels = np.log(np.abs(np.fft.rfft(loudest * np.kaiser(size, 12))) + 1e-9)
    for line in _HALF_RATES:
        distances = np.arange(2 * _BAND, min(line - 2 * _BAND, rate / 2 - line), rate / size)
        if line < top and len(distances) * rate / size >= 4 * _BAND:
            bins = np.rint((line + np.outer([-1, 1], distances)) * size / rate).astype(int)
            below, above = (np.diff(levels[:, side]) for side in bins)
            if (below * above).sum() > _MIRRORED * np.linalg.norm(below) * np.linalg.norm(above):
                return line
    return top


@dataclass(frozen=True, slots=True)
class Inspection:
    bandwidth: float
    clicks: tuple[tuple[float, float], ...]  # the time and size of each
    high_noise: tuple[float, Span] | None = None  # its level in dB; older runs lack it


class Inspector(Probe):
    version, rate = 3, None

    def examine(self, loaded: None, job: Job) -> dict[str, Any]:
        top, waveform = bandwidth(job.samples, job.rate), Waveform(job.samples, job.rate)
        clicks = find_clicks(waveform, top)
        return {"bandwidth": top, "clicks": clicks, "high_noise": high_noise(waveform)}


class Signal(FlaggingMetric):
    rank = 70
    Evidence = Inspection
    flags: ClassVar = {
        "narrowband": "The high frequencies are missing, as on a telephone",
        "clicks": "There are clicks",
        "high_noise": "There is a steady tone or hiss above 8 kHz",
    }
    probes = (Inspector(label="signal"),)

    def columns(self) -> list[Column]:
        about = (
            "The highest frequency that carries speech, whatever the file's sample rate. "
            "A telephone has 4,000 Hz, and a 16 kHz recording up to 8,000."
        )
        limits = 0, None
        return [Column("bandwidth", "Bandwidth", "Hz", "higher", limits, decimals=0, about=about)]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Inspection | None]:
        answers = ask(self.probes[0], (Request(take.clip) for take in takes))
        return [answer and adapter_for(Inspection).validate_python(answer) for answer in answers]

    def score(self, item: ItemInfo, evidence: Inspection, context: Context) -> Scores:
        clip, defects = (
            context.measurement,
            list(_clicks(evidence.clicks, self.limits.size_of_clicks)),
        )
        if evidence.bandwidth < self.limits.bandwidth_hz and clip.sounding >= _WORD:
            reason = f"No speech can be heard above {evidence.bandwidth:,.0f} Hz"
            defects.append(Defect("narrowband", 0.0, clip.duration, reason))
        if evidence.high_noise and evidence.high_noise[0] > self.limits.high_noise_db:
            level, (start, end) = evidence.high_noise
            reason = f"Noise above 8 kHz is at {level:+.0f} dB against the speech"
            defects.append(Defect("high_noise", start, end, reason))
        is_checked = {"narrowband": clip.sounding >= _WORD, "high_noise": evidence.high_noise}
        return Scores(
            values={"bandwidth": evidence.bandwidth},
            defects=tuple(defects),
            unchecked=tuple(flag for flag, checked in is_checked.items() if not checked),
        )


def _clicks(clicks: Sequence[tuple[float, float]], least_size: float) -> Iterator[Defect]:
    times, sizes = np.reshape(clicks, (-1, 2)).T
    total = np.concatenate([[0], np.cumsum(sizes)])
    first, last = np.searchsorted(times, [times - _WITHIN_SECONDS, times + _WITHIN_SECONDS])
    times = times[total[last] - total[first] > least_size]
    for burst in np.split(times, np.flatnonzero(np.diff(times) > _ONE_BURST) + 1):
        if count := len(burst):
            reason = f"There are {count} clicks" if count > 1 else "There is a click"
            yield Defect("clicks", float(burst[0]), round(float(burst[-1]) + 0.001, 3), reason)


METRIC = Signal
