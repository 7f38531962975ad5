"""Finds faults of the waveform: a narrow band, clicks, and noise above 8 kHz."""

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

_FRAME_MS = 32
_FRAMES_PER_BLOCK = 500

_BAND_HZ = 250  # the width of each band
_EMPTY_BAND_DB = 52  # A band that is further under the strongest band is empty.
_SPEECH_RISE_DB = 11  # Speech lifts a band this far over its own floor. Steady hiss does not.
# These are half of the sample rates at which speech is usually synthesised, in Hz.
_NYQUIST_FREQUENCIES = (4000.0, 5512.5, 8000.0, 11025.0, 12000.0)
_MIRROR_CORRELATION = 0.7  # Real speech stays under 0.25.
_MIRROR_FRAMES = 30  # The test for mirroring looks at this many of the loudest frames.
_MIN_SECONDS_FOR_BANDWIDTH = 0.7  # Less sound may have no consonant with high frequencies.

# Lips and tongues click too, but faintly and seldom. So one faint click is no defect, and the sizes
# of the clicks within this time of each other are added up.
_CLICK_REACH_SECONDS = 5.0
_BURST_GAP_SECONDS = 1.0  # Clicks that are no further apart are reported as one defect.


def bandwidth(samples: Samples, rate: int) -> float:
    """Return the upper edge of the highest band that carries speech, in Hz."""
    size = rate * _FRAME_MS // 1000
    window = np.kaiser(size, 12).astype(np.float32)  # Its leakage is under `_EMPTY_BAND_DB`.
    first_bins = np.arange(0, rate / 2 - _BAND_HZ / 2, _BAND_HZ) * size // rate
    frames = sliding_window_view(samples, size)[:: size // 2]
    band_powers = []
    for start in range(0, len(frames), _FRAMES_PER_BLOCK):
        block = frames[start : start + _FRAMES_PER_BLOCK]
        spectra = np.fft.rfft((block - block.mean(axis=1, keepdims=True)) * window)
        band_powers.append(np.add.reduceat(np.abs(spectra) ** 2, first_bins.astype(int), axis=1))
    power = np.concatenate(band_powers)
    # Frames of digital silence are left out, so that padding does not lower a band's floor.
    sounding = power[power.sum(axis=1) >= 1e-9 * power.max()]
    floor, peak = 10 * np.log10(np.percentile(sounding, [10, 98], axis=0) + 1e-20)
    is_filled = peak >= peak.max() - _EMPTY_BAND_DB
    has_speech = is_filled & (peak > floor + _SPEECH_RISE_DB)
    highest = np.flatnonzero(has_speech if has_speech.any() else is_filled)[-1]
    upper_edge = float(min((highest + 1) * _BAND_HZ, rate / 2))
    return _without_mirror_images(samples, rate, upper_edge)


def _without_mirror_images(samples: Samples, rate: int, upper_edge: float) -> float:
    """Return the frequency above which the spectrum only mirrors lower ones, or else `upper_edge`.

    Crude upsampling, which repeats samples or interpolates linearly, fills the high bands with a
    mirror image of the low ones. That adds no speech.
    """
    size = rate * _FRAME_MS // 1000
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    energies = np.einsum("ij,ij->i", frames, frames)
    loudest = frames[np.argsort(-energies)[:_MIRROR_FRAMES]]
    levels = np.log(np.abs(np.fft.rfft(loudest * np.kaiser(size, 12))) + 1e-9)
    for nyquist in _NYQUIST_FREQUENCIES:
        # The spectrum is read outwards from this frequency, at the same offsets on both sides.
        largest_offset = min(nyquist - 2 * _BAND_HZ, rate / 2 - nyquist)
        offsets = np.arange(2 * _BAND_HZ, largest_offset, rate / size)
        if nyquist >= upper_edge or len(offsets) * rate / size < 4 * _BAND_HZ:
            continue
        bins = np.rint((nyquist + np.outer([-1, 1], offsets)) * size / rate).astype(int)
        below, above = (np.diff(levels[:, side]) for side in bins)
        least_product = _MIRROR_CORRELATION * np.linalg.norm(below) * np.linalg.norm(above)
        if (below * above).sum() > least_product:
            return nyquist
    return upper_edge


@dataclass(frozen=True, slots=True)
class SignalEvidence:
    """What was measured on one clip's waveform."""

    bandwidth: float  # Hz
    clicks: tuple[tuple[float, float], ...]  # the time of each, and its size over the speech's RMS
    high_noise: tuple[float, Span] | None = None  # its level in dB and its time; old runs lack it


class Inspector(Probe):
    """Measures the bandwidth, the clicks and the noise above 8 kHz, at the clip's own rate."""

    version = 3
    rate = None

    def examine(self, loaded: None, job: Job) -> dict[str, Any]:
        waveform = Waveform(job.samples, job.rate)
        hertz = bandwidth(job.samples, job.rate)
        clicks = find_clicks(waveform, hertz)
        return {"bandwidth": hertz, "clicks": clicks, "high_noise": high_noise(waveform)}


class Signal(FlaggingMetric):
    """The bandwidth of each clip, and the flags for faults of its waveform."""

    rank = 70
    Evidence = SignalEvidence
    flags: ClassVar = {
        "narrowband": "The high frequencies are missing, as on a telephone",
        "clicks": "There are clicks or short dropouts in the sound",
        "high_noise": "There is a steady tone or hiss above 8 kHz",
    }
    probes = (Inspector(label="signal"),)

    def columns(self) -> list[Column]:
        about = (
            "The highest frequency that carries speech, whatever the file's sample rate. "
            "A telephone has 4,000 Hz, and a 16 kHz recording up to 8,000 Hz."
        )
        limits = 0, None
        return [Column("bandwidth", "Bandwidth", "Hz", "higher", limits, decimals=0, about=about)]

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[SignalEvidence | None]:
        answers = ask(self.probes[0], (Request(take.clip) for take in takes))
        adapter = adapter_for(SignalEvidence)
        return [None if answer is None else adapter.validate_python(answer) for answer in answers]

    def score(self, item: ItemInfo, evidence: SignalEvidence, context: Context) -> Scores:
        measurement, thresholds = context.measurement, self.thresholds
        defects = list(_click_defects(evidence.clicks, thresholds.size_of_clicks))
        unchecked = []
        if measurement.sounding < _MIN_SECONDS_FOR_BANDWIDTH:
            unchecked.append("narrowband")
        elif evidence.bandwidth < thresholds.bandwidth_hz:
            reason = f"No speech can be heard above {evidence.bandwidth:,.0f} Hz"
            defects.append(Defect("narrowband", 0.0, measurement.duration, reason))
        if evidence.high_noise is None:
            unchecked.append("high_noise")
        else:
            level, (start, end) = evidence.high_noise
            if level > thresholds.high_noise_db:
                reason = f"Noise above 8 kHz is at {level:+.0f} dB against the speech"
                defects.append(Defect("high_noise", start, end, reason))
        return Scores(
            values={"bandwidth": evidence.bandwidth},
            defects=tuple(defects),
            unchecked=tuple(unchecked),
        )


def _click_defects(clicks: Sequence[tuple[float, float]], threshold: float) -> Iterator[Defect]:
    """Yield a defect for each burst of clicks.

    A click counts only if its size and the sizes of the clicks near it add up to over `threshold`.
    """
    times, sizes = np.reshape(clicks, (-1, 2)).T
    size_before = np.concatenate([[0], np.cumsum(sizes)])
    first = np.searchsorted(times, times - _CLICK_REACH_SECONDS)
    stop = np.searchsorted(times, times + _CLICK_REACH_SECONDS)
    times = times[size_before[stop] - size_before[first] > threshold]
    if not len(times):
        return
    for burst in np.split(times, np.flatnonzero(np.diff(times) > _BURST_GAP_SECONDS) + 1):
        reason = f"There are {len(burst)} clicks" if len(burst) > 1 else "There is a click"
        yield Defect("clicks", float(burst[0]), round(float(burst[-1]) + 0.001, 3), reason)


METRIC = Signal
