"""Defines the sources of audio, and the measurements of a clip that need no model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

MODEL_RATE = 16_000  # Hz
MAX_SECONDS = 3600  # This is the length of the longest clip that is accepted.
Samples = NDArray[np.float32]
Resampler = Literal["sinc", "soxr", "fourier"]
Span = tuple[float, float]  # a start and an end, in seconds
PauseDetector = Literal["speech", "energy"]


@dataclass(frozen=True, slots=True, eq=False)
class Waveform:
    """Holds decoded mono audio."""

    samples: Samples
    rate: int  # Hz


AudioSource = Path | bytes | Waveform  # a file, a file's content, or decoded samples


@dataclass(frozen=True, slots=True)
class Silence:
    """Describes the silence in a clip. All values are in seconds."""

    excess: float  # the total beyond what `pauses.py` allows at each end and in each pause
    lead: float  # before the speech
    tail: float  # after the speech
    longest_pause: float
    pauses: tuple[tuple[float, float], ...] = ()  # (start, end) of each pause inside the speech


@dataclass(frozen=True, slots=True)
class Sound:
    """Holds the measurements of a clip that need no model.

    The names of the fields are stored in runs and in the cache, so they must not change.
    """

    status: str  # "ok", or why the clip cannot be scored, such as "silent"
    duration: float = 0.0  # seconds
    silence: Silence | None = None  # A failed clip has its whole duration as excess and as lead.
    loudness: float | None = None  # LUFS
    clipped: float = 0.0  # the share of samples that are flattened at the clip's peak
    envelope: str = ""  # the waveform that reports draw, with a base-36 digit for each peak level
    speech: float | None = None  # the seconds of speech, without the pauses
    # The level of the last 30 ms, in dB against the clip's level. It is near 0 if speech is cut.
    ending: float | None = None
    repetition: float = 0.0  # the highest correlation between two nearby stretches of speech
    # How many dB the faintest voiced speech is below the clip's level. Less than 20 is given as 0.
    fade: float | None = None
    clipped_at: Span | None = None
    faded_at: Span | None = None
    repeated_at: Span | None = None  # the start of each of the two stretches of `repetition`
    peaks: str = ""  # the fingerprint by which `copies.py` recognises the recording

    @property
    def silences(self) -> tuple[tuple[float, float], ...]:
        """Return the start and end of the leading silence, each pause and the trailing silence."""
        silence = self.silence
        if silence is None:
            return ()
        return (0.0, silence.lead), *silence.pauses, (self.duration - silence.tail, self.duration)
