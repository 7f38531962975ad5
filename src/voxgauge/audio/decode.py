"""Decodes files, bytes and arrays to mono float32 samples."""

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

from voxgauge.audio.channels import PhaseDetector, mono
from voxgauge.audio.containers import Stream, UnsupportedFormat, check_undecoded, find_streams
from voxgauge.audio.scale import PCM_16_SCALE, at_full_scale
from voxgauge.audio.types import MAX_SECONDS, AudioSource, Samples, Waveform
from voxgauge.errors import InputError, RunError, VoxgaugeError

DECODER_VERSION = 3  # This is part of the cache key. Raise it when a file can give other samples.
MAX_SAMPLES = MAX_SECONDS * 48_000  # Above 48 kHz, this limit is reached before MAX_SECONDS.
MIN_RATE, MAX_RATE = 4_000, 768_000  # Hz
MAX_CHANNELS = 8  # An array with more channels is probably a batch or a spectrogram.

_BLOCK_SAMPLES = 2**20  # So many samples are read at a time, over all channels together.
_LARGE_FILE_BYTES = 64 * 2**20
_UNSUPPORTED_ENCODING = 4  # This is one of libsndfile's error codes.
_FLAC_FRAME_STARTS = (b"\xff\xf8", b"\xff\xf9")
_LIBSNDFILE_VERSION = tuple(map(int, re.findall(r"\d+", soundfile.__libsndfile_version__)))


class BadAudio(VoxgaugeError):
    """The audio itself is broken. `status` names the cause in a few stable words."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.status = status


class _ForwardReader(soundfile.SoundFile):
    """Reads a sound file from its start to its end, and never seeks."""

    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which upsets the MP3 decoder and fails on
        # a streamed FLAC.
        return False


@contextmanager
def memory_for(source: AudioSource) -> Iterator[None]:
    """Turn a MemoryError into a RunError that names the clip, so it is never the clip's failure."""
    try:
        yield
    except MemoryError as error:
        raise RunError(
            f"Out of memory while reading {_name(source)}. Free some memory and run again."
        ) from error


def decode(source: AudioSource) -> Waveform:
    """Return all the samples of `source` at their own rate, with the channels averaged.

    Raise BadAudio if the audio is broken, which counts against the TTS system. Raise an InputError
    if the file is absent or its format is not supported, which stops the run.
    """
    with memory_for(source):
        return _checked(source if isinstance(source, Waveform) else _read(source))


def _checked(waveform: Waveform) -> Waveform:
    """Return the waveform at full scale, or raise BadAudio if its samples cannot be scored."""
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
    """Return the SHA-256 hash of the content, which is the same for a file and for its bytes."""
    if isinstance(source, Waveform):
        hashed = hashlib.sha256(f"float32 at {source.rate} Hz\n".encode())
        hashed.update(np.ascontiguousarray(source.samples, dtype=np.float32).data)
        return hashed.hexdigest()
    with _opened(source) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_waveform(audio: Any, rate: float) -> Waveform:
    """Return a mono copy of a NumPy array or a torch tensor.

    The shape may be (time,), (channels, time) or (time, channels). Broken samples, such as NaN, are
    kept, so that `decode` reports them as the clip's failure.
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
    samples = _as_float32(np.atleast_1d(array.squeeze()))
    if samples.size == 0:
        return Waveform(samples.reshape(0), int(rate))
    if samples.ndim == 2 and min(samples.shape) <= MAX_CHANNELS:
        frames = samples if samples.shape[0] >= samples.shape[1] else samples.T
        phases = PhaseDetector(frames.shape[1])
        phases.add(frames)
        samples = mono(frames, phases.signs())
    if samples.ndim != 1:
        raise InputError(
            f"One clip is shaped (time,), (channels, time) or (time, channels), with at most "
            f"{MAX_CHANNELS} channels. This one is shaped {array.shape}."
        )
    return Waveform(samples, int(rate))


def _as_float32(array: Any) -> Samples:
    """Return a float32 copy of the array. Integer PCM is scaled to the range -1 to 1."""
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
    """Open a file or its bytes for reading, and turn an OSError into an error that names it."""
    try:
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb", 0) as file:
            yield file
    except OSError as error:
        message = f"Cannot read {_name(source)}: {error.strerror or error}."
        if isinstance(error, FileNotFoundError | IsADirectoryError | PermissionError):
            raise InputError(message) from error
        raise RunError(message) from error


def _read(source: Path | bytes) -> Waveform:
    """Decode every audio stream in a file, and return them joined as one waveform."""
    with _opened(source) as file:
        size = file.seek(0, os.SEEK_END)
        if not size:
            raise BadAudio("empty file")
        if size > _LARGE_FILE_BYTES and isinstance(source, Path):
            # Opening a reader checks the header, so a clip that is too long is refused before it
            # fills the memory.
            with suppress(soundfile.LibsndfileError), _reader(file):
                pass
        file.seek(0)
        content = file.read()
        try:
            streams = list(find_streams(content)) or [[content]]
            is_one_whole_stream = [len(part) for part in streams[0]] == [size]
            if isinstance(source, Path) and is_one_whole_stream:
                del content, streams  # The file needs no repair, so libsndfile reads it directly.
                return _read_file(file)
            return _joined(map(_read_stream, streams))
        except UnsupportedFormat as reason:
            raise InputError(f"Cannot decode {_name(source)}: {reason}") from None
        except soundfile.LibsndfileError as error:
            if "malloc" in error.error_string:
                raise MemoryError from error
            if error.code == _UNSUPPORTED_ENCODING:
                raise InputError(
                    f"Cannot decode {_name(source)}: libsndfile does not support its encoding. "
                    "Convert it to WAV, FLAC, MP3 or Ogg Vorbis."
                ) from None
            raise BadAudio("unreadable") from error


def _joined(parts: Iterator[Waveform]) -> Waveform:
    """Return the parts one after another, at the highest of their sample rates."""
    kept, seconds, rate = [], 0.0, 0
    for part in parts:
        kept.append(part)
        seconds += len(part.samples) / part.rate
        rate = max(rate, part.rate)
        _check_size(round(seconds * rate), rate)
    if len(kept) == 1:
        return kept[0]
    import soxr

    stretches = []
    for own_rate, same_rate in groupby(kept, lambda part: part.rate):
        samples = np.concatenate([part.samples for part in same_rate])
        stretches.append(samples if own_rate == rate else soxr.resample(samples, own_rate, rate))
    return Waveform(stretches[0] if len(stretches) == 1 else np.concatenate(stretches), rate)


def _read_stream(stream: Stream) -> Waveform:
    with _as_file(stream) as file:
        return _read_file(file)


@contextmanager
def _as_file(stream: Stream) -> Iterator[IO[bytes]]:
    """Write a stream to a temporary file, and yield that file.

    libsndfile needs a real file. With Python callbacks it would take a Ctrl-C for the end of the
    audio, and the shortened clip would be scored and cached.
    """
    with tempfile.TemporaryFile() as file:
        file.writelines(stream)
        file.flush()
        yield file


@contextmanager
def _reader(file: IO[bytes]) -> Iterator[soundfile.SoundFile]:
    """Open a reader at the start of the file, and check the rate and the length in the header."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    with _open_descriptor(file.fileno()) as reader:
        # A stream of unknown length reports the largest possible count, and the count of an MP3
        # may be an estimate. The length of these is checked while they are read.
        has_known_length = reader.frames < 2**62 and reader.format != "MP3"
        _check_size(reader.frames if has_known_length else 0, reader.samplerate)
        yield reader


def _open_descriptor(descriptor: int) -> soundfile.SoundFile:
    """Open a reader that leaves the descriptor open, even if the file is not audio."""
    if _LIBSNDFILE_VERSION < (1, 2, 1):
        # Some Linux systems have these versions, which close a file that they cannot read.
        return _ForwardReader(os.dup(descriptor))
    # On Windows, libsndfile closes only the handle behind a descriptor, so a copy would leak.
    return _ForwardReader(descriptor, closefd=False)


def _read_file(file: IO[bytes], signs: Samples | None = None) -> Waveform:
    """Decode a file of one stream to mono. `signs` says which channels to invert first.

    If some channels turn out to be in opposite phase, the file is read again with their signs.
    """
    samples = bytearray()  # This grows in place. Joining blocks would need twice the memory.
    n_samples = 0
    with _reader(file) as reader:
        rate, phases = reader.samplerate, PhaseDetector(reader.channels)
        for frames in _blocks(reader, file):
            n_samples += len(frames)
            _check_size(n_samples, rate)
            phases.add(frames)
            samples += mono(frames, signs).tobytes()
    if signs is None and phases.signs() is not None:
        del samples
        return _read_file(file, phases.signs())
    return Waveform(np.frombuffer(samples, np.float32), rate)


def _blocks(reader: soundfile.SoundFile, file: IO[bytes]) -> Iterator[Samples]:
    """Yield the audio in blocks shaped (time, channels), and check the bytes that are left over.

    All blocks share one buffer, so each is valid only until the next is read.
    """
    length = max(1, min(_BLOCK_SAMPLES // reader.channels, reader.frames))
    block, n_read = np.empty((length, reader.channels), np.float32), 0
    try:
        while len(frames := reader.read(out=block)):
            n_read += len(frames)
            yield frames
    except soundfile.LibsndfileError:
        # The FLAC decoder also fails on a last frame that is cut short, and on bytes after the
        # last frame. The audio up to there is kept. Damage in the middle remains an error.
        if reader.format != "FLAC" or reader.tell() <= 0:
            raise
        is_all_read = not _unread(file)
        rest = _after_flac_frames(file, reader.tell())
        if not rest.startswith(_FLAC_FRAME_STARTS):
            check_undecoded(rest)
        elif not is_all_read:
            raise
        yield block[: reader.tell() - n_read]
    else:
        check_undecoded(_unread(file))


def _unread(file: IO[bytes]) -> bytes:
    """Return the bytes from where the decoder stopped, which Python's own buffer does not know."""
    return FileIO(file.fileno(), closefd=False).readall()


def _after_flac_frames(file: IO[bytes], n_frames: int) -> bytes:
    """Return the bytes of a FLAC file after those that hold its first `n_frames` samples.

    The decoder reads ahead, so its position in the file does not tell. A binary search finds the
    shortest start of the file that decodes to so many samples.
    """

    def n_decoded(size: int) -> int:
        with (
            suppress(soundfile.LibsndfileError),
            _as_file([memoryview(content)[:size]]) as start,
            _reader(start) as reader,
        ):
            with suppress(soundfile.LibsndfileError):
                while len(reader.read(_BLOCK_SAMPLES // reader.channels, "int16")):
                    pass
            return int(reader.tell())
        return 0

    os.lseek(file.fileno(), 0, os.SEEK_SET)
    content = _unread(file)
    return content[bisect_left(range(len(content)), n_frames, key=n_decoded) :]
