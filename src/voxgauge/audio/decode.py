"""Files, bytes and arrays to mono float32 samples."""

import hashlib
import os
import re
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO, FileIO
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import IO, Any

import numpy as np
import soundfile

from voxgauge.audio.channels import Phases, mono
from voxgauge.audio.containers import Stream, Unsupported, check_undecoded, find_streams
from voxgauge.audio.scale import PCM_16_SCALE, at_full_scale
from voxgauge.audio.types import MAX_SECONDS, AudioSource, Samples, Waveform
from voxgauge.errors import InputError, RunError, VoxgaugeError

DECODER_VERSION = 3  # keys the cache: raise it when a file can give other samples
MAX_SAMPLES = MAX_SECONDS * 48_000  # so above 48 kHz the longest clip is shorter
MIN_RATE, MAX_RATE = 4_000, 768_000  # Hz
MAX_CHANNELS = 8  # of an array; more means that it is a batch or a spectrogram

_BLOCK = 1 << 20  # samples read at a time, over all channels
_LARGE_FILE = 64 * 2**20  # bytes
_UNSUPPORTED_ENCODING = 4  # libsndfile's error code
_FLAC_FRAME = (b"\xff\xf8", b"\xff\xf9")
_LIBSNDFILE_VERSION = tuple(map(int, re.findall(r"\d+", soundfile.__libsndfile_version__)))


class BadAudio(VoxgaugeError):
    """The audio itself is broken. `status` names the cause in a few stable words."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.status = status


class _ForwardReader(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which upsets the MP3 decoder and fails on
        # a streamed FLAC.
        return False


@contextmanager
def memory_for(source: AudioSource) -> Iterator[None]:
    """Running out of memory stops the run, and is never charged to the clip."""
    try:
        yield
    except MemoryError as error:
        raise RunError(
            f"Out of memory while reading {_name(source)}. Free some memory and run again."
        ) from error


def decode(source: AudioSource) -> Waveform:
    """All the samples of `source` at their own rate, with channels averaged."""
    with memory_for(source):
        return _checked(source if isinstance(source, Waveform) else _read(source))


def _checked(waveform: Waveform) -> Waveform:
    samples = waveform.samples
    _check_size(len(samples), waveform.rate)
    if not len(samples):
        raise BadAudio("no samples")
    peak = np.maximum(samples.max(), -samples.min())
    if not np.isfinite(peak):
        raise BadAudio("NaN or Inf samples")
    if peak > PCM_16_SCALE:
        raise BadAudio("samples out of range")
    return Waveform(at_full_scale(samples, float(peak)), waveform.rate)


def digest(source: AudioSource) -> str:
    """A hash of the content: the same for a file and for its bytes."""
    if isinstance(source, Waveform):
        hashed = hashlib.sha256(f"float32 at {source.rate} Hz\n".encode())
        hashed.update(np.ascontiguousarray(source.samples, dtype=np.float32).data)
        return hashed.hexdigest()
    with _opened(source) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_waveform(audio: Any, rate: float) -> Waveform:
    """A copy of a NumPy array or torch tensor shaped (time), (channels, time) or (time, channels).

    Broken samples pass through, so that `decode` can charge them to the clip.
    """
    if not isinstance(rate, Real) or not MIN_RATE <= float(rate) <= MAX_RATE or rate % 1:
        raise InputError(
            f"The sample rate must be a whole number of Hz from {MIN_RATE} to {MAX_RATE}, "
            f"not {rate!r}."
        )
    if hasattr(audio, "detach"):
        audio = audio.detach().cpu()
        # NumPy has no bfloat16.
        audio = (audio.float() if audio.is_floating_point() else audio).numpy()
    try:
        array = np.asarray(audio)
    except ValueError as error:
        raise InputError(f"The audio is not an array of samples: {error}") from error
    samples = _full_scale(np.atleast_1d(array.squeeze()))
    if samples.size == 0:
        return Waveform(samples.reshape(0), int(rate))
    if samples.ndim == 2 and min(samples.shape) <= MAX_CHANNELS:
        frames = samples if samples.shape[0] >= samples.shape[1] else samples.T
        phases = Phases(frames.shape[1])
        phases.add(frames)
        samples = mono(frames, phases.signs())
    if samples.ndim != 1:
        raise InputError(
            f"One clip is shaped (time,), (channels, time) or (time, channels), with at most "
            f"{MAX_CHANNELS} channels. This one is shaped {array.shape}."
        )
    return Waveform(samples, int(rate))


def _full_scale(array: Any) -> Samples:
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(array, dtype=np.float32, order="C")
    if array.dtype.kind not in "iu" or array.dtype.itemsize > 4:
        raise InputError(
            f"Audio must be floats from -1 to 1, or PCM of 8, 16 or 32 bits, not {array.dtype}."
        )
    half_range = 2.0 ** (8 * array.dtype.itemsize - 1)
    zero = half_range if array.dtype.kind == "u" else 0.0
    samples = np.array(array, dtype=np.float32, order="C")
    samples -= zero
    samples /= half_range
    return samples


def _check_size(n_samples: int, rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadAudio("sample rate out of range")
    if n_samples > min(MAX_SECONDS * rate, MAX_SAMPLES):
        raise BadAudio("too long")


def _name(source: AudioSource) -> str:
    return str(source) if isinstance(source, Path) else "audio held in memory"


@contextmanager
def _opened(source: Path | bytes) -> Iterator[BytesIO | FileIO]:
    try:
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb", 0) as file:
            yield file
    except OSError as error:
        misplaced = isinstance(error, FileNotFoundError | IsADirectoryError | PermissionError)
        failure = InputError if misplaced else RunError
        raise failure(f"Cannot read {_name(source)}: {error.strerror or error}.") from error


def _read(source: Path | bytes) -> Waveform:
    with _opened(source) as file:
        size = file.seek(0, os.SEEK_END)
        if not size:
            raise BadAudio("empty file")
        if size > _LARGE_FILE and isinstance(source, Path):
            with suppress(soundfile.LibsndfileError), _reader(file):
                pass  # a runaway clip is refused by its header, before it fills the memory
        file.seek(0)
        content = file.read()
        try:
            streams = list(find_streams(content)) or [[content]]
            if isinstance(source, Path) and [*map(len, streams[0])] == [size]:
                del content, streams
                return _read_file(file)
            return _joined(map(_read_stream, streams))
        except Unsupported as what:
            raise InputError(f"Cannot decode {_name(source)}: {what}") from None
        except soundfile.LibsndfileError as error:
            if "malloc" in error.error_string:
                raise MemoryError from error
            if error.code == _UNSUPPORTED_ENCODING:
                raise InputError(
                    f"Cannot decode {_name(source)}: its encoding is one that libsndfile lacks. "
                    "Convert it to WAV, FLAC, MP3 or Ogg Vorbis."
                ) from None
            raise BadAudio("unreadable") from error


def _joined(parts: Iterator[Waveform]) -> Waveform:
    """One part after another, at the highest of their rates."""
    kept, seconds, rate = [], 0.0, 0
    for part in parts:
        kept.append(part)
        seconds, rate = seconds + len(part.samples) / part.rate, max(rate, part.rate)
        _check_size(round(seconds * rate), rate)
    if len(kept) == 1:
        return kept[0]
    import soxr

    stretches = []
    for own_rate, alike in groupby(kept, lambda part: part.rate):
        samples = np.concatenate([part.samples for part in alike])
        stretches.append(samples if own_rate == rate else soxr.resample(samples, own_rate, rate))
    return Waveform(stretches[0] if len(stretches) == 1 else np.concatenate(stretches), rate)


def _read_stream(stream: Stream) -> Waveform:
    with _as_file(stream) as file:
        return _read_file(file)


@contextmanager
def _as_file(stream: Stream) -> Iterator[IO[bytes]]:
    # libsndfile gets a real file: with Python callbacks it would take a Ctrl-C for the end of
    # the audio, and the short clip would be scored and cached.
    with tempfile.TemporaryFile() as file:
        file.writelines(stream)
        file.flush()
        yield file


@contextmanager
def _reader(file: IO[bytes]) -> Iterator[soundfile.SoundFile]:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    with _open_descriptor(file.fileno()) as reader:
        # A stream of unknown length claims the largest count there is, and an MP3's may be a
        # guess. These are counted as they are read.
        known = reader.frames < 2**62 and reader.format != "MP3"
        _check_size(reader.frames if known else 0, reader.samplerate)
        yield reader


def _open_descriptor(descriptor: int) -> soundfile.SoundFile:
    """Open a reader that leaves the descriptor open, even if the file is not audio."""
    if _LIBSNDFILE_VERSION < (1, 2, 1):
        # Some Linux systems have these versions, which close a file that they cannot read.
        return _ForwardReader(os.dup(descriptor))
    # On Windows, libsndfile closes only the handle behind a descriptor, so a copy would leak.
    return _ForwardReader(descriptor, closefd=False)


def _read_file(file: IO[bytes], signs: Samples | None = None) -> Waveform:
    samples, n_samples = bytearray(), 0  # grows in place; joining blocks would double the memory
    with _reader(file) as reader:
        rate, phases = reader.samplerate, Phases(reader.channels)
        for frames in _blocks(reader, file):
            n_samples += len(frames)
            _check_size(n_samples, rate)
            phases.add(frames)
            samples += mono(frames, signs).tobytes()
    if signs is None and (signs := phases.signs()) is not None:
        del samples
        return _read_file(file, signs)
    return Waveform(np.frombuffer(samples, np.float32), rate)


def _blocks(reader: soundfile.SoundFile, file: IO[bytes]) -> Iterator[Samples]:
    """Each block is valid until the next is read."""
    length = max(1, min(_BLOCK // reader.channels, reader.frames))
    block, n_read = np.empty((length, reader.channels), np.float32), 0
    try:
        while len(frames := reader.read(out=block)):
            n_read += len(frames)
            yield frames
    except soundfile.LibsndfileError:
        # The FLAC decoder reports as damage a last frame that is cut short, and whatever follows.
        if reader.format != "FLAC" or reader.tell() <= 0:
            raise
        is_all_read = not _unread(file)
        rest = _after_flac_frames(file, reader.tell())
        if not rest.startswith(_FLAC_FRAME):
            check_undecoded(rest)
        elif not is_all_read:
            raise
        yield block[: reader.tell() - n_read]
    else:
        check_undecoded(_unread(file))


def _unread(file: IO[bytes]) -> bytes:
    """From where the decoder stopped, which Python's own buffer does not know."""
    return FileIO(file.fileno(), closefd=False).readall()


def _after_flac_frames(file: IO[bytes], n_frames: int) -> bytes:
    """The decoder reads ahead, so what it used is the least of the file that gives as much."""

    def n_decoded(size: int) -> int:
        with (
            suppress(soundfile.LibsndfileError),
            _as_file([memoryview(content)[:size]]) as start,
            _reader(start) as reader,
        ):
            with suppress(soundfile.LibsndfileError):
                while len(reader.read(_BLOCK // reader.channels, "int16")):
                    pass
            return int(reader.tell())
        return 0

    os.lseek(file.fileno(), 0, os.SEEK_SET)
    content = _unread(file)
    return content[bisect_left(range(len(content)), n_frames, key=n_decoded) :]
