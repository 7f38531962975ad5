"""Turns the chunks of one call into a WAV file, and computes how long a player waits for them."""

import io
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from voxgauge.audio.containers import starts_with_header
from voxgauge.audio.decode import MAX_CHANNELS, MAX_RATE, MIN_RATE, BadAudio, decode
from voxgauge.audio.scale import PCM_16_SCALE
from voxgauge.audio.types import Waveform
from voxgauge.errors import InputError
from voxgauge.manifests.synth_log import Wait
from voxgauge.synthesis.engine import EngineFailure, PcmFormat, Reception, quoted

_UNUSABLE = "the engine sent audio that cannot be used"
_WAV_INTEGERS, _WAV_FLOATS = 1, 3  # format tags
_BYTES_SNIFFED = 2**14
_DECODED_PREFIXES = 16
_SHORTEST_WAIT = 0.0001  # seconds


class ReceivedClip(NamedTuple):
    """Holds the audio of one call as a WAV file, with its timing."""

    wav: bytes
    waits: tuple[Wait, ...]
    elapsed: float  # seconds from the request to the last audio


def as_clip(reception: Reception) -> ReceivedClip:
    """Return the finished clip, or raise an EngineFailure if what arrived is not audio."""
    content = bytes(reception.content)
    if not content:
        raise EngineFailure("the engine sent no audio")
    times, sizes = np.array(reception.arrivals).T
    if reception.is_pcm or not starts_with_header(content[:_BYTES_SNIFFED]):
        wav, duration = _from_pcm(content, reception)
        positions = sizes / len(content) * duration
    else:
        waveform = _decoded(content)
        wav = content if _is_one_finished_wav(content) else _encoded(waveform)
        positions = _positions(content, times, sizes, len(waveform.samples) / waveform.rate)
    # A chunk that holds only a header or a tag gives a player nothing.
    has_audio = np.diff(positions, prepend=0) > 0
    times, positions = times[has_audio].tolist(), positions[has_audio].tolist()
    return ReceivedClip(wav, waits_of(zip(times, positions, strict=True)), round(times[-1], 6))


def waits_of(arrivals: Iterable[Sequence[float]]) -> tuple[Wait, ...]:
    """Return where a player waits and for how long, if it plays each chunk as soon as it can.

    Each arrival is the time since the request, and the seconds of audio received until then.
    """
    waits, waited, position = [], 0.0, 0.0
    for time, received in arrivals:
        wait = time - (position + waited)
        if wait >= _SHORTEST_WAIT:
            waits.append((round(position, 6), round(wait, 6)))
            waited += wait
        position = received
    return tuple(waits)


def _from_pcm(content: bytes, reception: Reception) -> tuple[bytes, float]:
    """Return samples without a header as a WAV file, with their length in seconds."""
    pcm = reception.pcm
    if not reception.is_pcm and (text := _as_text(content)):
        raise EngineFailure("the engine sent text in place of audio", quoted(text))
    if pcm is None:
        raise EngineFailure(
            "the engine sent data with no audio header",
            "if it is 16-bit mono PCM, pass --sample-rate",
        )
    if not (MIN_RATE <= pcm.rate <= MAX_RATE and 1 <= pcm.channels <= MAX_CHANNELS):
        raise EngineFailure(_UNUSABLE, f"it has {pcm.channels} channels at {pcm.rate} Hz")
    n_frames, rest = divmod(len(content), pcm.channels * (4 if pcm.is_float else 2))
    if rest:
        raise EngineFailure("the audio ends in the middle of a sample", is_transient=True)
    if pcm.may_be_big_endian:
        content = _little_endian(content)
    if pcm.is_float:
        wav = _encoded(_decoded(Waveform(np.frombuffer(content, "<f4"), pcm.rate)))
    else:
        wav = _wav_file(content, pcm)
    return wav, n_frames / pcm.rate


def _as_text(content: bytes) -> str:
    """Return the content as text if it is a message, such as an error in JSON, or else ""."""
    text = content[:_BYTES_SNIFFED].decode(errors="replace")
    if len(content) > _BYTES_SNIFFED:  # The cut may have split the last character.
        text = text[:-1]
    return text if "\ufffd" not in text and "".join(text.split()).isprintable() else ""


def _little_endian(content: bytes) -> bytes:
    """Return 16-bit samples in the byte order in which they are smoother.

    The standard for audio/L16 says big-endian, and many servers send little-endian all the same.
    """

    def roughness(samples: np.ndarray) -> int:
        return int(np.abs(np.diff(samples.astype(np.int32))).sum(dtype=np.int64))

    as_sent = np.frombuffer(content, "<i2")
    return min(as_sent, as_sent.byteswap(), key=roughness).tobytes()


def _decoded(source: bytes | Waveform) -> Waveform:
    """Return the decoded audio. Broken audio becomes an EngineFailure."""
    try:
        return decode(source)
    except BadAudio as bad:
        raise EngineFailure(_UNUSABLE, bad.status) from None
    except InputError as error:
        cause = str(error).partition(": ")[2]
        raise InputError(f"Cannot decode what the engine sent: {cause}") from None


def _is_one_finished_wav(content: bytes) -> bool:
    """Return whether this is one WAV file whose header has the right length.

    A streamed WAV file does not know its length, and other programs would misread it.
    """
    return (
        content.startswith(b"RIFF") and int.from_bytes(content[4:8], "little") == len(content) - 8
    )


def _encoded(waveform: Waveform) -> bytes:
    """Return a WAV file with exactly these samples: 16-bit if that holds them, or else floats."""
    scaled = waveform.samples * PCM_16_SCALE
    integers = np.clip(scaled, -PCM_16_SCALE, PCM_16_SCALE - 1).astype("<i2")
    if np.array_equal(integers, scaled):
        return _wav_file(integers.tobytes(), PcmFormat(waveform.rate))
    floats = waveform.samples.astype("<f4")
    return _wav_file(floats.tobytes(), PcmFormat(waveform.rate, is_float=True))


def _wav_file(samples: bytes, pcm: PcmFormat) -> bytes:
    """Return the samples with a WAV header before them."""
    tag, width = (_WAV_FLOATS, 4) if pcm.is_float else (_WAV_INTEGERS, 2)
    frame = width * pcm.channels
    layout = struct.pack("<HHIIHH", tag, pcm.channels, pcm.rate, pcm.rate * frame, frame, 8 * width)
    file = io.BytesIO()
    file.write(struct.pack("<4sI4s", b"RIFF", 20 + len(layout) + len(samples), b"WAVE"))
    file.write(struct.pack("<4sI", b"fmt ", len(layout)) + layout)
    file.write(struct.pack("<4sI", b"data", len(samples)))
    file.write(samples)
    return file.getvalue()


def _positions(content: bytes, times: np.ndarray, sizes: np.ndarray, duration: float) -> np.ndarray:
    """Return the seconds of audio that had arrived with each chunk of a file.

    In a compressed file, bytes are no measure of time. The start of the file is therefore decoded
    up to each of the longest gaps between chunks, and the positions between those are interpolated.
    """
    known = {0: 0.0, len(content): duration}
    if content.startswith(b"RIFF") and content.count(b"WAVEfmt ") == 1:
        known[content.find(b"data") + 8] = 0.0
    else:
        for before_gap in np.argsort(-np.diff(times))[:_DECODED_PREFIXES]:
            size = int(sizes[before_gap])
            try:
                start = decode(content[:size])
            except (BadAudio, InputError):
                known[size] = 0.0
            else:
                known[size] = min(len(start.samples) / start.rate, duration)
    known_sizes = sorted(known)
    seconds = np.maximum.accumulate([known[size] for size in known_sizes])
    return np.asarray(np.interp(sizes, known_sizes, seconds))
