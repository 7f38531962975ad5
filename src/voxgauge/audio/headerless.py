"""Recognises a set of clips that were all saved as raw PCM, with no header."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from voxgauge.audio.containers import starts_with_header
from voxgauge.audio.decode import BadAudio, decode
from voxgauge.audio.types import AudioSource, Waveform
from voxgauge.errors import InputError

_BYTES_READ = 2**18
_FEWEST_BYTES = 4000  # With fewer, random bytes may pass for samples.
# The width of a sample in bytes, and the byte that holds its sign. These cover 8-bit audio, 16-bit
# audio in either byte order, 24-bit audio, and 32-bit integers and floats.
_SIGN_BYTES = ((1, 0), (2, 0), (2, 1), (3, 2), (4, 3))
_RAREST_SIGN = 0.05  # Each sign occurs in at least this share of a waveform's samples.
_MOST_CROSSINGS = 0.9  # This is a share of the zero crossings that chance would give.


def check_not_raw_pcm(clips: Iterable[AudioSource | None]) -> None:
    """Raise an InputError if no clip has a header and most of them hold raw samples.

    That is a mistake in how the clips were saved, so it must not count against the system. The
    check ends at the first clip that has a header, which is usually the first of all.
    """
    raw_clips: list[Path | bytes] = []
    n_others = 0
    for clip in clips:
        if clip is None:
            continue
        if isinstance(clip, Waveform):
            return
        start = _read_start(clip)
        if starts_with_header(start):
            return
        if _looks_like_samples(start):
            raw_clips.append(clip)
        elif start:
            n_others += 1
    if raw_clips and len(raw_clips) >= n_others and not all(map(_is_decodable, raw_clips)):
        example = raw_clips[0] if isinstance(raw_clips[0], Path) else "The audio given as bytes"
        raise InputError(
            f"{example} has no audio header, and no other clip has one. The clips are probably "
            "raw PCM, which some speech APIs return, so their sample rate is unknown. Ask the API "
            "for WAV, or add a header. For 16-bit mono at 24 kHz: "
            "ffmpeg -f s16le -ar 24000 -ac 1 -i raw.wav fixed.wav"
        )


def _read_start(clip: Path | bytes) -> bytes:
    """Return the first bytes of a clip, or nothing if its file cannot be read."""
    if isinstance(clip, bytes):
        return clip[:_BYTES_READ]
    try:
        with clip.open("rb") as file:
            return file.read(_BYTES_READ)
    except OSError:  # The decoder reports this, with the row.
        return b""


def _is_decodable(clip: Path | bytes) -> bool:
    """Return whether the clip decodes. Some formats, such as HTK, have no fixed first bytes."""
    try:
        decode(clip)
    except (BadAudio, InputError):
        return False
    return True


def _looks_like_samples(content: bytes) -> bool:
    """Return whether the bytes look like raw PCM in one of the usual sample formats.

    Speech changes sign less often than compressed or random bytes do.
    """
    if len(content) < _FEWEST_BYTES or _is_text(content):
        return False
    high_bits = np.frombuffer(content, np.int8) < 0
    for width, position in _SIGN_BYTES:
        signs = high_bits[position::width]
        share = signs.mean()
        crossings = (signs[1:] != signs[:-1]).mean()
        by_chance = 2 * share * (1 - share)
        if min(share, 1 - share) >= _RAREST_SIGN and crossings < _MOST_CROSSINGS * by_chance:
            return True
    return False


def _is_text(content: bytes) -> bool:
    """Return whether this is UTF-8, as a server's error page is. Its end may be cut short."""
    return "\ufffd" not in content.decode(errors="replace")[:-1]
