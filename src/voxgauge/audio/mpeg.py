"""Counts the frames of an MP3 or MP2 stream, and gives the decoder the right count.

libsndfile takes the length from a Xing tag in the first frame, or else estimates it from that
frame's size. It stops decoding at that length, even if more frames follow.
"""

from functools import lru_cache
from typing import NamedTuple

_RATES = (44_100, 48_000, 32_000)  # Hz in MPEG-1
_MPEG_1, _MPEG_2, _MPEG_2_5 = 3, 2, 0  # These are the codes of the versions in a header.
_RATE_DIVISORS = {_MPEG_1: 1, _MPEG_2: 2, _MPEG_2_5: 4}
_KBPS_LAYER_2 = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_KBPS_LAYER_3 = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KBPS_LOW_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


class _Frame(NamedTuple):
    """Holds what the header of one frame says."""

    size: int  # bytes
    kind: tuple[int, ...]  # the settings that cannot change within one stream
    tag_offset: int  # where a Xing tag would be, or 0 in layer 2, which has no such tag


@lru_cache(maxsize=1024)
def _parse_header(header: bytes) -> _Frame | None:
    """Return the frame that these four bytes describe, or None if they are no valid header."""
    bits = int.from_bytes(header)
    version, layer = (bits >> 19) & 3, 4 - ((bits >> 17) & 3)
    bitrate_index, rate_index, padding = (bits >> 12) & 15, (bits >> 10) & 3, (bits >> 9) & 1
    if bits >> 21 != 0x7FF or version == 1 or layer not in (2, 3):
        return None
    if bitrate_index in (0, 15) or rate_index == 3:
        return None
    rate = _RATES[rate_index] // _RATE_DIVISORS[version]
    is_mono = (bits >> 6) & 3 == 3
    if version == _MPEG_1:
        kbps = (_KBPS_LAYER_3 if layer == 3 else _KBPS_LAYER_2)[bitrate_index - 1]
        n_samples = 1152
        side_info_bytes = 17 if is_mono else 32
    else:
        kbps = _KBPS_LOW_RATES[bitrate_index - 1]
        n_samples = 576 if layer == 3 else 1152
        side_info_bytes = 9 if is_mono else 17
    size = n_samples * kbps * 125 // rate + padding
    if layer == 2:
        return _Frame(size, (rate, is_mono, kbps), 0)
    return _Frame(size, (rate, is_mono), 4 + side_info_bytes)


def frame_size(header: bytes) -> int:
    """Return the size in bytes of the frame with this header, or 0 if the header is not valid."""
    frame = _parse_header(header[:4])
    return frame.size if frame else 0


class FrameSequence:
    """Collects the frames of one stream. All are of one kind, and only the first may be tagged."""

    def __init__(self, content: bytes, start: int) -> None:
        first = _parse_header(content[start : start + 4])
        assert first
        self._content, self._start, self._first = content, start, first
        self._stretches: list[bytes | memoryview] = []
        self._n_frames = 0

    def extend(self, start: int) -> int:
        """Add the complete frames of this stream from `start` on, and return where they end."""
        content, end = self._content, start
        while frame := _parse_header(content[end : end + 4]):
            if frame.kind != self._first.kind or end + frame.size > len(content):
                break
            if self._n_frames and self._is_tagged(end):  # Another file starts here.
                break
            end += frame.size
            self._n_frames += 1
        if end > start:
            self._stretches.append(memoryview(content)[start:end])
        return end

    def parts(self) -> list[bytes | memoryview]:
        """Return the frames, after a new one that counts them if the decoder would stop early."""
        stretches, first, n_frames = self._stretches, self._first, self._n_frames
        if n_frames < 2:  # The decoder recognises a frame only if another follows it.
            return []
        if self._is_tagged(self._start):
            tag = self._start + first.tag_offset
            n_frames -= 1  # The tagged frame holds no audio.
            has_count = self._content[tag + 7] & 1
            if has_count and int.from_bytes(self._content[tag + 8 : tag + 12]) >= n_frames:
                return stretches
            stretches = [stretches[0][first.size :], *stretches[1:]]
        elif not first.tag_offset or first.size * n_frames <= sum(map(len, stretches)):
            return stretches  # The decoder's estimate of the length covers all frames.
        return [self._counting_frame(n_frames), *stretches]

    def _is_tagged(self, position: int) -> bool:
        """Return whether the frame at this position holds a Xing tag."""
        return self._content.startswith((b"Xing", b"Info"), position + self._first.tag_offset)

    def _counting_frame(self, n_frames: int) -> bytes:
        """Return a frame with no audio, whose Xing tag says that `n_frames` frames follow."""
        header = bytearray(self._content[self._start : self._start + 4])
        header[1] |= 1  # This bit says that the frame has no checksum.
        header[2] = (header[2] & 0x0C) | 0x90  # This bit rate leaves room for the tag.
        frame = _parse_header(bytes(header))
        assert frame
        tag = b"Xing\0\0\0\x01" + n_frames.to_bytes(4)
        return (bytes(header).ljust(frame.tag_offset, b"\0") + tag).ljust(frame.size, b"\0")
