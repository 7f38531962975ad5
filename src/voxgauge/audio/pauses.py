"""Finds the sound, the speech and the pauses in a clip.

`Spans` is an array with a row of (start, end) for each span, in samples at 16 kHz.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.spectrum import HOP, Frames, Spectrum, decibels
from voxgauge.audio.types import MODEL_RATE, Samples, Silence

Spans = NDArray[np.int64]

# ZeroBench-TTS defines the energy gate and these allowances.
GATE_DB = 35.0
EDGE_ALLOWANCE = 0.1  # seconds of silence at each end of a clip that are not excess
PAUSE_ALLOWANCE = 0.3  # seconds of each pause that are not excess
_GATE_HOP = 256
_GATE_HOPS_PER_FRAME = 4

_WIDE_BANDS = 4  # Noise is steadier in a few wide bands than in many narrow ones.
_BAND_SHARE_DB = 10.0  # A single band may be this far below the gate.
_FLOOR_FRAMES = 51  # The background is the level that a band holds for half a second.
ABOVE_FLOOR_DB = 9.0  # Steady noise rises less than this above its floor.
_HELD_SOUND_DB = 6.0  # A steady sound this near the clip's level is a held vowel, not background.
_FAINT_RMS = 10 ** (-30 / 20)
_SHORTEST_PAUSE_FRAMES = 10  # Shorter gaps are the closures of stop consonants.
_SHORTEST_SPEECH_FRAMES = 6  # Shorter sounds that stand alone are clicks.


def sound_spans(samples: Samples) -> Spans:
    """Return the spans that pass the energy gate.

    The result is that of `librosa.effects.split` with 35 dB, a frame of 1024 and a hop of 256.
    """
    n_frames = 1 + len(samples) // _GATE_HOP
    whole = samples[: (n_frames - 1) * _GATE_HOP].reshape(-1, _GATE_HOP)
    rest = samples[whole.size :]
    # The zeros stand for the half frame of padding that librosa adds at each end.
    hop_energies = np.concatenate([[0, 0], np.einsum("ij,ij->i", whole, whole), [rest @ rest, 0]])
    energy = sliding_window_view(hop_energies, _GATE_HOPS_PER_FRAME).sum(axis=1)
    power = np.maximum(energy / (_GATE_HOP * _GATE_HOPS_PER_FRAME), 1e-10)
    sound = power > power.max() * 10 ** (-GATE_DB / 10)
    return np.minimum(_runs(sound) * _GATE_HOP, len(samples))


def speech_spans(spectrum: Spectrum, gate_db: float = GATE_DB) -> Spans:
    """Return the spans of speech: sound above the background, within `gate_db` of the clip's level.

    Speech keeps changing, while hiss and hum hold their level in every band. All thresholds
    are relative, so the clip's gain does not matter.
    """
    samples, total, level = spectrum.samples, spectrum.total, spectrum.level
    bands = decibels(spectrum.power.reshape(_WIDE_BANDS, -1, len(total)).sum(axis=1))
    changing = (bands > background_level(bands) + ABOVE_FLOOR_DB) & (
        bands > level - gate_db - _BAND_SHARE_DB
    )
    speech = changing.any(axis=0) & (total > level - gate_db)
    if not len(_utterances(speech)) and samples.std() < _FAINT_RMS:
        return np.zeros((0, 2), np.int64)  # The clip holds only background noise.
    speech |= total > level - _HELD_SOUND_DB
    return np.minimum(_utterances(speech) * HOP, len(samples))


def position_in_clip(spans: Spans, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the position in the clip at which each amount of speech, in samples, is reached."""
    passed = np.cumsum(spans[:, 1] - spans[:, 0])
    within = np.minimum(np.searchsorted(passed, lengths), len(spans) - 1)
    return np.asarray(spans[within, 1] - (passed[within] - lengths))


def speech_before(spans: Spans, places: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the number of samples of speech before each position in `places`."""
    lengths = spans[:, 1] - spans[:, 0]
    at_ends = np.cumsum(lengths)
    at_edges = np.column_stack([at_ends - lengths, at_ends])
    return np.asarray(np.interp(places, spans.ravel(), at_edges.ravel()), dtype=np.int64)


def total_length(spans: Spans) -> int:
    return int((spans[:, 1] - spans[:, 0]).sum())


def measure_silence(spans: Spans, n_samples: int) -> Silence:
    """Measure the silence around and between the spans. There must be at least one span."""
    lead = float(spans[0, 0]) / MODEL_RATE
    tail = float(n_samples - spans[-1, 1]) / MODEL_RATE
    pauses = np.column_stack([spans[:-1, 1], spans[1:, 0]])
    lengths = (pauses[:, 1] - pauses[:, 0]) / MODEL_RATE
    excess = max(lead - EDGE_ALLOWANCE, 0.0) + max(tail - EDGE_ALLOWANCE, 0.0)
    excess += float(np.maximum(lengths - PAUSE_ALLOWANCE, 0.0).sum())
    audible = pauses[lengths >= _SHORTEST_PAUSE_FRAMES * HOP / MODEL_RATE] / MODEL_RATE
    return Silence(
        excess=round(excess, 7),  # At 16 kHz, seven decimals hold any number of samples exactly.
        lead=lead,
        tail=tail,
        longest_pause=float(lengths.max(initial=0.0)),
        pauses=tuple((start, end) for start, end in audible.tolist()),
    )


def join_spans(spans: Spans, closer_than: int) -> Spans:
    """Return the spans, with those joined whose gap is shorter than `closer_than`."""
    if not len(spans):
        return spans
    apart = spans[1:, 0] - spans[:-1, 1] >= closer_than
    return np.column_stack([spans[np.r_[True, apart], 0], spans[np.r_[apart, True], 1]])


def background_level(bands: Frames) -> Frames:
    """Return the background level of each band at each frame.

    It takes the minimum in each half second, and then the largest minimum that covers the frame.
    """
    width = min(_FLOOR_FRAMES, bands.shape[1])
    held = sliding_window_view(bands, width, axis=1).min(axis=2)
    padded = np.pad(held, ((0, 0), (width - 1, width - 1)), mode="edge")
    background: Frames = sliding_window_view(padded, width, axis=1).max(axis=2)
    return background


def _runs(flags: NDArray[np.bool_]) -> Spans:
    """Return the start and the end of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _utterances(flags: NDArray[np.bool_]) -> Spans:
    """Return the spans of the flagged frames, with short gaps filled and short sounds dropped."""
    spans = join_spans(_runs(flags), _SHORTEST_PAUSE_FRAMES)
    before = np.r_[0, np.cumsum(flags)]
    enough: Spans = spans[before[spans[:, 1]] - before[spans[:, 0]] >= _SHORTEST_SPEECH_FRAMES]
    return enough
