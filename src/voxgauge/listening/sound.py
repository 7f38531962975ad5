"""The audio of a test: one format and one loudness for all clips, and damaged copies for checks."""

import wave
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxgauge.audio.decode import decode
from voxgauge.audio.levels import loudness
from voxgauge.audio.resample import resample
from voxgauge.audio.types import Samples, Waveform

MAX_SECONDS = 30  # A longer clip is cut here, so that a runaway one cannot fill a session.
_USUAL_LOUDNESS = -26.0  # LUFS. ITU-T P.800 puts speech 26 dB under the overload point.
_LOWEST_LOUDNESS = -36.0  # Below this, one click would make the whole test too quiet to hear.
_HEADROOM = 1.0  # dB, since resampling can raise a peak
_RATES = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)  # Hz; every browser plays these
_SILENCE_SECONDS = 2
_DROPOUT_SECONDS = 0.07
_VOICE_SHIFT = 1.7  # of pitch, formants and speed together


class Level(NamedTuple):
    """The sample rate, the length and the levels of one audio file."""

    rate: int
    seconds: float  # before any cut
    loudness: float | None  # LUFS; None for digital silence
    peak: float  # dB of full scale


class Playback(NamedTuple):
    """What all clips of a test have in common."""

    rate: int
    loudness: float


def measure(path: Path) -> Level:
    """Return the file's rate and length, and the levels of the part that listeners will hear."""
    whole = decode(path)
    played = _cut(whole)
    peak = 20 * np.log10(max(float(np.abs(played.samples).max()), 1e-9))
    return Level(whole.rate, len(whole.samples) / whole.rate, loudness(played), float(peak))


def common_playback(levels: Sequence[Level]) -> Playback:
    """Return a rate that keeps every clip's high frequencies, and a loudness that clips no peak."""
    highest_rate = max(level.rate for level in levels)
    rate = next((rate for rate in _RATES if rate >= highest_rate), _RATES[-1])
    limits = [one.loudness - one.peak - _HEADROOM for one in levels if one.loudness is not None]
    return Playback(rate, round(max(min([_USUAL_LOUDNESS, *limits]), _LOWEST_LOUDNESS), 1))


def prepared(path: Path, playback: Playback) -> Samples:
    """Return the file's samples as listeners hear them: cut, resampled and set to one loudness."""
    return _matched(resample(_cut(decode(path)), "soxr", playback.rate), playback)


def silence(playback: Playback) -> Samples:
    """Return what listeners hear for a clip that the system failed to make."""
    return np.zeros(_SILENCE_SECONDS * playback.rate, np.float32)


def with_noise_and_dropouts(samples: Samples, playback: Playback) -> Samples:
    """Return a copy with loud noise and many gaps, which any attentive listener rates as poor."""
    random = np.random.default_rng()
    frames = np.arange(len(samples)) // int(_DROPOUT_SECONDS * playback.rate)
    noise = _matched(random.standard_normal(len(samples), np.float32), playback)
    return _matched((samples + noise) * (frames % 3 > 0), playback)


def in_another_voice(samples: Samples, playback: Playback) -> Samples:
    """Return a copy that is played faster and higher, so that it sounds like another speaker."""
    faster = Waveform(samples, round(playback.rate * _VOICE_SHIFT))
    return _matched(resample(faster, "soxr", playback.rate), playback)


def write_wav(path: Path, samples: Samples, rate: int) -> None:
    """Write 16-bit mono audio, with nothing in its header but the rate and the length."""
    with path.open("wb") as file, wave.open(file, "wb") as output:
        output.setparams((1, 2, rate, len(samples), "NONE", ""))
        output.writeframes(np.rint(samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())


def _cut(waveform: Waveform) -> Waveform:
    return Waveform(waveform.samples[: MAX_SECONDS * waveform.rate], waveform.rate)


def _matched(samples: Samples, playback: Playback) -> Samples:
    """Return the samples at the test's loudness."""
    own = loudness(Waveform(samples, playback.rate))
    gain = 1.0 if own is None else 10 ** ((playback.loudness - own) / 20)
    return np.asarray(samples * gain, dtype=np.float32)
