"""Resemblyzer 0.1.4's speaker embedding, as its `preprocess_wav` and `embed_utterance` give it.

A clip is embedded in overlapping windows of 1.6 s. A run is a stretch of audio that holds several
consecutive windows.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import webrtcvad
from torch import nn

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.batching import Batches, mean_direction, padded
from voxgauge.models.interfaces import BatchEncoder, ModelOptions
from voxgauge.models.mel import mel_filters
from voxgauge.models.runtime import as_tensor, read_weights, under, with_weights

MIN_RMS = 10 ** (-30 / 20)  # Quieter clips are raised to -30 dBFS.
VAD_FRAME = MODEL_RATE * 30 // 1000
FFT_SIZE = MODEL_RATE * 25 // 1000
HOP = MODEL_RATE * 10 // 1000
BANDS = 40
WIDTH = 256
WINDOW_FRAMES = 160
STEP_FRAMES = 77  # This gives 1.3 windows a second.
MIN_COVERAGE = 0.75  # The last window is dropped if less than this share of it is audio.
WINDOWS_PER_RUN = 64


class Resemblyzer(BatchEncoder):
    """Embeds a voice with Resemblyzer's three-layer LSTM."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        weights = read_weights(file, "model_state")
        self._device = options.device
        lstm = nn.LSTM(BANDS, WIDTH, num_layers=3, batch_first=True)
        self._lstm = with_weights(lstm, under("lstm.", weights), self._device)
        self._linear = with_weights(
            nn.Linear(WIDTH, WIDTH), under("linear.", weights), self._device
        )
        self._filters = as_tensor(mel_filters(BANDS, FFT_SIZE).T, self._device)
        self._hann_window = torch.hann_window(FFT_SIZE, device=self._device)
        self._batches = Batches(self._embed_windows, self._device)
        self.gathered = self._batches.gathered

    def embed_all(self, clips: Sequence[Samples]) -> list[Samples | None]:
        """Return a unit vector for each clip, or None for a clip in which no speech is found."""
        speech = (_without_pauses(_raised_to_min_level(clip)) for clip in clips)
        embedded = self._batches([_runs_of_windows(samples) for samples in speech])
        return [mean_direction([window for run in runs for window in run]) for runs in embedded]

    def _embed_windows(self, runs: list[Samples]) -> list[Samples]:
        """Return, for each run, the embeddings of its windows as [windows, width]."""
        frames = padded(runs, len(runs[0]), self._device).unfold(1, FFT_SIZE, HOP)
        spectra = torch.fft.rfft(frames * self._hann_window)
        mel = (spectra.real.square() + spectra.imag.square()) @ self._filters
        windows = mel.unfold(1, WINDOW_FRAMES, STEP_FRAMES).mT
        _, (hidden, _) = self._lstm(windows.flatten(0, 1))
        vectors = self._linear(hidden[-1]).relu().unflatten(0, (len(runs), -1)).cpu().numpy()
        counts = ((len(run) - _samples_for(1)) // (STEP_FRAMES * HOP) + 1 for run in runs)
        return [rows[:count] for rows, count in zip(vectors, counts, strict=True)]


def _runs_of_windows(voiced: Samples) -> list[Samples]:
    """Cut the speech into overlapping runs that each hold up to `WINDOWS_PER_RUN` windows."""
    count = _window_count(len(voiced)) if voiced.any() else 0
    wave = np.pad(voiced, (FFT_SIZE // 2, WINDOW_FRAMES * HOP + FFT_SIZE))
    return [
        wave[first * STEP_FRAMES * HOP :][: _samples_for(min(WINDOWS_PER_RUN, count - first))]
        for first in range(0, count, WINDOWS_PER_RUN)
    ]


def _samples_for(windows: int) -> int:
    """Return the length of a run that holds this many windows."""
    return ((windows - 1) * STEP_FRAMES + WINDOW_FRAMES - 1) * HOP + FFT_SIZE


def _raised_to_min_level(samples: Samples) -> Samples:
    rms = float(np.sqrt(np.mean(np.square(samples)))) if len(samples) else 0.0
    return samples * np.float32(MIN_RMS / rms) if 0 < rms < MIN_RMS else samples


def _without_pauses(samples: Samples) -> Samples:
    """Return the clip without its long pauses, which WebRTC's voice activity detector finds."""
    frames = samples[: len(samples) // VAD_FRAME * VAD_FRAME].reshape(-1, VAD_FRAME)
    if not len(frames):
        return frames.ravel()
    vad = webrtcvad.Vad(3)
    with np.errstate(invalid="ignore"):  # Samples over full scale wrap round, as in Resemblyzer.
        pcm = np.round(frames * 32767).astype(np.int16)
    flags = [vad.is_speech(frame.tobytes(), MODEL_RATE) for frame in pcm]
    # A frame is speech if 5 of the 8 around it are. Three more frames are kept on each side.
    speech = np.convolve(flags, np.ones(8))[4 : 4 + len(frames)] >= 5
    widened = np.convolve(speech, np.ones(7))[3 : 3 + len(frames)] > 0
    return frames[widened].ravel()


def _window_count(length: int) -> int:
    """Return the number of windows in a clip of this many samples, which is at least one."""
    frames = length // HOP + 1
    starts = range(0, max(1, frames - WINDOW_FRAMES + STEP_FRAMES + 1), STEP_FRAMES)
    coverage = (length / HOP - starts[-1]) / WINDOW_FRAMES
    if coverage < MIN_COVERAGE and len(starts) > 1:
        return len(starts) - 1
    return len(starts)
