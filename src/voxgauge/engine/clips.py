"""Clips known by their content, and decoded once."""

import os
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxgauge.audio.analyse import analyse
from voxgauge.audio.decode import BadAudio, decode, digest, memory_for
from voxgauge.audio.resample import resample
from voxgauge.audio.types import MODEL_RATE, AudioSource, PauseDetector, Resampler, Sound, Waveform
from voxgauge.errors import InputError, RunError
from voxgauge.records.files import stamp_of
from voxgauge.records.scores import AudioFile

_UNEXAMINED = Sound("not examined")
_KEPT_IN_MEMORY = 16 * 2**20  # bytes
_KEPT_ON_DISK = 2 * 2**30  # bytes: nine hours of audio. Clips past it are decoded again.


class SampleFormat(NamedTuple):
    """How a probe wants its samples."""

    rate: int | None  # None: the clip's own
    resampler: Resampler

    def of(self, waveform: Waveform) -> Waveform:
        rate = self.rate or waveform.rate
        return Waveform(resample(waveform, self.resampler, rate), rate)


@dataclass(slots=True, eq=False)
class Clip:
    """Audio, known by a digest of its content."""

    source: AudioSource
    file: AudioFile
    sound: Sound = _UNEXAMINED

    @property
    def digest(self) -> str:
        return self.file.digest

    @property
    def is_examined(self) -> bool:
        return self.sound is not _UNEXAMINED

    @property
    def n_bytes(self) -> int:
        """Of its file; 0 for samples that were never in one."""
        if isinstance(self.source, Path):
            return int(self.file.stamp.partition("-")[0])
        return len(self.source) if isinstance(self.source, bytes) else 0

    def decode(self) -> Waveform:
        try:
            return decode(self.source)
        finally:
            # Otherwise the new content would be cached under the old content's key.
            if _stamp(self.source) != self.file.stamp:
                raise RunError(f"{self.source!s} changed while it was being scored. Run again.")


def _stamp(source: AudioSource) -> str:
    try:
        return stamp_of(source) if isinstance(source, Path) else ""
    except OSError as error:
        raise InputError(f"cannot read {source!s}: {error.strerror}") from None


class ClipStore:
    """Hands out samples. What several probes need waits in a nameless temporary file."""

    def __init__(self, *, keeps: bool = True) -> None:
        self._identified: dict[AudioSource, Clip] = {}
        self._spool = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        self._places: dict[
            tuple[str, SampleFormat], tuple[int, int, int]
        ] = {}  # offset, size, rate
        self._room = _KEPT_ON_DISK if keeps else 0
        self._lock = threading.Lock()

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails the last flush of data that nobody needs
            self._spool.close()

    def identify(self, source: AudioSource) -> Clip:
        if (clip := self._identified.get(source)) is None:
            path, stamp = str(source.absolute()) if isinstance(source, Path) else "", _stamp(source)
            clip = self._identified[source] = Clip(source, AudioFile(path, digest(source), stamp))
        return clip

    def examine(
        self,
        clip: Clip,
        resampler: Resampler,
        detector: PauseDetector,
        keep: Iterable[SampleFormat],
    ) -> Sound:
        """Analyse a clip, and set its samples aside for the probes that follow."""
        try:
            waveform = clip.decode()
        except BadAudio as bad:
            return Sound(status=bad.status)
        with memory_for(clip.source):
            analysed = (usual := SampleFormat(MODEL_RATE, resampler)).of(waveform)
            sound = analyse(waveform, analysed.samples, detector)
            for form in keep if sound.status == "ok" else ():
                self._keep(clip, form, analysed if form == usual else form.of(waveform))
        return sound

    def waveform(self, clip: Clip, form: SampleFormat) -> Waveform:
        with memory_for(clip.source):
            with self._lock:
                if place := self._places.get((clip.digest, form)):
                    offset, size, rate = place
                    self._spool.seek(offset)
                    kept = np.frombuffer(bytearray(self._spool.read(size)), np.float32)
                    return Waveform(kept, rate)
            waveform = form.of(clip.decode())
            self._keep(clip, form, waveform)
        return waveform

    def _keep(self, clip: Clip, form: SampleFormat, waveform: Waveform) -> None:
        size = waveform.samples.nbytes
        with self._lock:
            if size > self._room:
                return
            try:
                offset = self._spool.seek(0, os.SEEK_END)
                self._spool.write(waveform.samples.tobytes())
                self._spool.flush()
            except OSError:  # no space: the clips themselves are still there
                self._places.clear()
                self._room = 0
                self.close()
            else:
                self._places[clip.digest, form] = offset, size, waveform.rate
                self._room -= size
