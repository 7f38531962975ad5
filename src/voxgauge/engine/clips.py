"""Audio clips, identified by a digest of their content, and a store that decodes each once."""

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
# These limits are in bytes.
_KEPT_IN_MEMORY = 16 * 2**20
_KEPT_ON_DISK = 2 * 2**30  # This holds nine hours of audio. Further clips are decoded again.


class SampleFormat(NamedTuple):
    """The sample rate that a probe needs, and the resampler that must produce it."""

    rate: int | None  # None means the clip's own rate.
    resampler: Resampler

    def convert(self, waveform: Waveform) -> Waveform:
        """Return the waveform resampled to this format."""
        rate = self.rate or waveform.rate
        return Waveform(resample(waveform, self.resampler, rate), rate)


@dataclass(slots=True, eq=False)
class Clip:
    """One piece of audio. Its `sound`, with its status and pauses, is set when it is examined."""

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
        """The size of its file. It is 0 for samples that did not come from a file."""
        if isinstance(self.source, Path):
            return int(self.file.stamp.partition("-")[0])
        return len(self.source) if isinstance(self.source, bytes) else 0

    def decode(self) -> Waveform:
        """Return its samples. Raise RunError if its file has changed since it was identified."""
        try:
            return decode(self.source)
        finally:
            # Otherwise the new content would be cached under the old content's key.
            if _stamp(self.source) != self.file.stamp:
                raise RunError(f"{self.source!s} changed while it was being scored. Run again.")


def _stamp(source: AudioSource) -> str:
    """Return a text that changes when the file changes, or "" if the source is not a file."""
    try:
        return stamp_of(source) if isinstance(source, Path) else ""
    except OSError as error:
        raise InputError(f"cannot read {source!s}: {error.strerror}") from None


class ClipStore:
    """Identifies, analyses and decodes clips.

    With `keeps`, decoded samples are kept in a temporary file, so that later probes need not decode
    them again.
    """

    def __init__(self, *, keeps: bool = True) -> None:
        self._identified: dict[AudioSource, Clip] = {}
        self._spool = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        # For a clip's digest and a format, this has the offset, size and rate of the kept samples.
        self._locations: dict[tuple[str, SampleFormat], tuple[int, int, int]] = {}
        self._bytes_left = _KEPT_ON_DISK if keeps else 0
        self._lock = threading.Lock()

    def close(self) -> None:
        with suppress(OSError):  # On a full disk the last flush fails, but nobody needs that data.
            self._spool.close()

    def identify(self, source: AudioSource) -> Clip:
        """Return the clip for a source. The same source always gives the same object."""
        if source not in self._identified:
            path = str(source.absolute()) if isinstance(source, Path) else ""
            stamp = _stamp(source)  # It is taken first, so that a change during the digest shows.
            self._identified[source] = Clip(source, AudioFile(path, digest(source), stamp))
        return self._identified[source]

    def examine(
        self,
        clip: Clip,
        resampler: Resampler,
        detector: PauseDetector,
        keep: Iterable[SampleFormat],
    ) -> Sound:
        """Return a clip's analysis. If it is usable, keep its samples in the `keep` formats."""
        try:
            waveform = clip.decode()
        except BadAudio as bad:
            return Sound(status=bad.status)
        with memory_for(clip.source):
            usual_format = SampleFormat(MODEL_RATE, resampler)
            usual = usual_format.convert(waveform)
            sound = analyse(waveform, usual.samples, detector)
            if sound.status == "ok":
                for wanted in keep:
                    converted = usual if wanted == usual_format else wanted.convert(waveform)
                    self._keep(clip, wanted, converted)
        return sound

    def waveform(self, clip: Clip, sample_format: SampleFormat) -> Waveform:
        """Return the clip's samples in this format. They are decoded only if they were not kept."""
        with memory_for(clip.source):
            with self._lock:
                if place := self._locations.get((clip.digest, sample_format)):
                    offset, size, rate = place
                    self._spool.seek(offset)
                    kept = np.frombuffer(bytearray(self._spool.read(size)), np.float32)
                    return Waveform(kept, rate)
            waveform = sample_format.convert(clip.decode())
            self._keep(clip, sample_format, waveform)
        return waveform

    def _keep(self, clip: Clip, sample_format: SampleFormat, waveform: Waveform) -> None:
        """Append the samples to the temporary file, if there is room for them."""
        size = waveform.samples.nbytes
        with self._lock:
            if size > self._bytes_left:
                return
            try:
                offset = self._spool.seek(0, os.SEEK_END)
                self._spool.write(waveform.samples.tobytes())
                self._spool.flush()
            except OSError:  # The disk is full. From now on, clips are decoded every time.
                self._locations.clear()
                self._bytes_left = 0
                self.close()
            else:
                self._locations[clip.digest, sample_format] = offset, size, waveform.rate
                self._bytes_left -= size
