"""Edits of a clip's timing that make it no better. Most need the program `sox`."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import soundfile

Edit = Callable[[str, Path], None]  # It reads the first file and writes the second.


def with_sox(*effect: object) -> Edit:
    def edit(source: str, target: Path) -> None:
        subprocess.run(["sox", "-R", "-V1", source, target, *map(str, effect)], check=True)

    return edit


def cut_pauses(source: str, target: Path) -> None:
    """Keep only the sounding parts, as librosa finds them."""
    samples, rate = soundfile.read(source)
    parts = librosa.effects.split(samples, top_db=35, frame_length=1024, hop_length=256)
    soundfile.write(target, np.concatenate([samples[start:end] for start, end in parts]), rate)
