"""Recognises formats that have no file header, such as MP3 and AAC, by their chain of frames.

Each frame starts with a sync pattern and gives its own size, which says where the next one starts.
"""

import re
from collections.abc import Callable

from voxgauge.audio import mpeg

MPEG = "MP3 or MP2"
# Other data looks like one frame now and then, but not like so many in a row.
_LIKELY_FRAMES, _SURE_FRAMES = 3, 8
_HEADER_BYTES = 6
_AC3_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 576, 640)
_AC3_RATES = (48_000, 44_100, 32_000)  # Hz


def _aac_size(header: bytes) -> int:
    return (int.from_bytes(header[3:]) >> 5) & 0x1FFF


def _latm_size(header: bytes) -> int:
    return 3 + (int.from_bytes(header[1:3]) & 0x1FFF)


def _ac3_size(header: bytes) -> int:
    rate, code = _AC3_RATES[header[4] >> 6], header[4] & 63
    padding = code % 2 if rate == 44_100 else 0
    return 2 * (_AC3_KBPS[code // 2] * 96_000 // rate + padding)


def _eac3_size(header: bytes) -> int:
    return 2 + 2 * (int.from_bytes(header[2:4]) & 0x7FF)


# Each format has a sync pattern, and a function that reads a frame's size in bytes from its header.
_FORMATS: dict[str, tuple[bytes, Callable[[bytes], int]]] = {
    MPEG: (rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd][\x10-\xeb]", mpeg.frame_size),
    "AAC": (rb"\xff[\xf0\xf1\xf8\xf9][\x04-\xb3]", _aac_size),
    "AAC in LATM": (rb"\x56[\xe0-\xe7]", _latm_size),
    "AC-3": (rb"\x0b\x77..[\0-\x25\x40-\x65\x80-\xa5][\x08-\x57]", _ac3_size),
    "E-AC-3": (rb"\x0b\x77...[\x58-\x87]", _eac3_size),
}
_SYNCS = {name: re.compile(sync, re.DOTALL) for name, (sync, _) in _FORMATS.items()}
SYNC_PATTERNS = tuple(sync for sync, _ in _FORMATS.values())


def format_at(content: bytes, start: int, *, strict: bool = False) -> str | None:
    """Return the name of the format whose frames start here, or None.

    `strict` asks for a longer chain of frames, which a search inside other audio needs.
    """
    n_frames = _SURE_FRAMES if strict else _LIKELY_FRAMES
    return next((name for name in _FORMATS if _has_frames(name, content, start, n_frames)), None)


def _has_frames(name: str, content: bytes, position: int, n_frames: int) -> bool:
    """Return whether `n_frames` frames of the named format follow each other from `position`."""
    _, size_of = _FORMATS[name]
    for _ in range(n_frames):
        header = content[position : position + _HEADER_BYTES]
        if not _SYNCS[name].match(header):
            return False
        size = size_of(header)
        if size <= _HEADER_BYTES:
            return False
        # The samples of a steady tone repeat, so they can look like a chain of headers. They then
        # usually repeat inside the supposed frame too.
        if header in content[position + 1 : position + size]:
            return False
        position += size
    return True
