"""Splits a file into its audio streams, and makes each a well-formed file of its own.

Streaming servers join whole files, and write headers before they know the length. libsndfile
reads one stream, and only as far as its header says. This module finds where streams start and
end, and leaves all decoding to libsndfile.

No audio may be lost silently. A stream ends where another of any format starts. Bytes that belong
to no stream must be tags, metadata or padding, or else the file is refused.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from voxgauge.audio import frames, mpeg
from voxgauge.audio.types import MAX_SECONDS
from voxgauge.tables import read_data

Stream = list[bytes | memoryview]  # Joined in order, these parts are one well-formed file.
# A chunk stores its size in a field with this many bytes and this byte order.
_SizeField = tuple[int, Literal["little", "big"]]

_pattern = partial(re.compile, flags=re.DOTALL)

_FORMATS = read_data("audio/formats.toml")
_REFUSED: dict[str, re.Pattern[bytes]] = {
    name: _pattern(start.encode())
    for name, start in (_FORMATS["refused"] | _FORMATS["refused_at_a_start"]).items()
}
_REFUSED_IN_WAV = {tag: name for name, tags in _FORMATS["wav_codecs"].items() for tag in tags}
_MPEG_IN_WAV = (0x0050, 0x0055)
_LFS_POINTER = _pattern(rb"version https://git-lfs\.github\.com/spec/")

# An RF64 file whose header gives no length is repaired in the same way as a WAV file.
_WAV = _pattern(rb"RIFF....WAVE|RF64....WAVEds64.{12}\0{8}")
_FLAC = _pattern(rb"fLaC[\0\x80]\0\0\x22")
_OGG = _pattern(rb"OggS\0[\x02\x06]")  # This matches only the first page of a stream.
_OGG_HEADER_BYTES = 27
_OTHER_DECODED = _pattern("|".join(_FORMATS["decoded"].values()).encode())
_ID3V2 = _pattern(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}")
_STARTS = (
    *(start.pattern for start in (_WAV, _FLAC, _OGG, _OTHER_DECODED)),
    *(start.encode() for start in _FORMATS["refused"].values()),
    _ID3V2.pattern + rb"(?<!(?:id3|ID3) .{14})",  # An ID3 tag inside a chunk starts no file.
)
_MAGIC_NUMBER = _pattern(b"|".join(_STARTS))
_POSSIBLE_START = _pattern(b"|".join([*_STARTS, *frames.SYNC_PATTERNS]))

_APE = _pattern(rb"APETAGEX")
_ID3V2_HEADER_BYTES, _ID3V1_BYTES = 10, 128
_APE_HEADER_BYTES = 32  # The footer of an APE tag has the same size.
_CHUNK = _pattern(rb"(?!data)[\w ]{4}....")
_RIFF_SIZE: _SizeField = (4, "little")
_AIFF_SIZE: _SizeField = (4, "big")
_CAF_SIZE: _SizeField = (8, "big")
_METADATA = _pattern(rb"LIST....(INFO|adtl)|(id3|ID3) ....ID3|APETAGEX")
# After a WAV's samples, a few stray bytes, padding to a disk block or text are not more samples.
_FILLER = _pattern(rb".{0,64}|\0{0,4096}|\0?[\t\n\r -~]+\0?")
_PADDING_AND_TEXT = b"\0\xff\t\n\r" + bytes(range(32, 127))
# So many bytes are ignored besides padding and text. An MP3 frame that is cut short has fewer.
_MOST_STRAY_BYTES = 2048
_INTEGER_CODECS = (0x0001, 0xFFFE)  # At 16 and 24 bits, these WAV codecs hold integer samples.
# The top bytes of neighbouring samples differ by 85 on average in random bytes, and by less than
# 20 in speech.
_STEP_OF_NOISE = 50
_LARGEST_CHUNK_BYTES = 2**32 - 1
_LONGEST_HEADER_BYTES = 256


class UnsupportedFormat(Exception):
    """A file cannot be decoded. The message says what the file is, and what to do about it."""


def find_streams(content: bytes) -> Iterator[Stream]:
    """Yield the audio streams of a file in order. Yield nothing if no stream is recognised.

    Raise UnsupportedFormat if any part of the file is audio that libsndfile cannot decode.
    """
    if _LFS_POINTER.match(content):
        raise UnsupportedFormat("it is a Git LFS pointer. Fetch the audio with `git lfs pull`.")
    position, has_audio = 0, False
    unknown_parts = []
    while (start := _after_tags(content, position)) < len(content):
        if name := _refused_format_at(content, start):
            raise _unsupported(f"partly {name}" if has_audio else name)
        if _WAV.match(content, start):
            stream, position = _wav_stream(content, start)
        elif _FLAC.match(content, start):
            stream, position = _flac_stream(content, start)
        elif _OGG.match(content, start):
            stream, position = _ogg_stream(content, start)
        elif _OTHER_DECODED.match(content, start):
            position = _stream_end(content, start + 1)
            stream = [memoryview(content)[start:position]]
        elif frames.format_at(content, start) == frames.MPEG:
            stream, position = _mpeg_stream(content, start)
        else:
            stream, position = [], _next_start(content, start + 1)
            unknown_parts.append(slice(start, position))
        if stream:
            has_audio = True
            yield stream
    if has_audio:
        for part in unknown_parts:
            check_undecoded(content[part])


def starts_with_header(content: bytes) -> bool:
    """Return whether a file starts with a tag or with any known format, decodable or not."""
    return (
        _after_tags(content, 0) > 0
        or _is_start(content, 0)
        or _refused_format_at(content, 0) is not None
    )


def check_undecoded(rest: bytes) -> None:
    """Raise UnsupportedFormat if bytes that no decoder used could be more of the audio."""
    if len(rest) <= _MOST_STRAY_BYTES:
        return
    end = _before_tags(rest, 0, len(rest))
    # A byte of padding may come before the chunks.
    start = max(
        _after_metadata(rest, padding, end, size_field)
        for size_field in (_RIFF_SIZE, _AIFF_SIZE, _CAF_SIZE)
        for padding in (0, 1)
    )
    if len(rest[start:end].translate(None, _PADDING_AND_TEXT)) > _MOST_STRAY_BYTES:
        raise UnsupportedFormat(
            f"besides its audio it holds {len(rest):,} bytes of no known format or tag, so "
            "some audio may be lost. Save it again as one WAV, FLAC, MP3 or Ogg file."
        )


def _unsupported(name: str) -> UnsupportedFormat:
    return UnsupportedFormat(f"it is {name}. Convert it to WAV, FLAC, MP3 or Ogg Vorbis.")


def _refused_format_at(content: bytes, position: int) -> str | None:
    """Return the name of the format that starts here, if it is one that cannot be decoded."""
    for name, start in _REFUSED.items():
        if start.match(content, position):
            return name
    frame_format = frames.format_at(content, position)
    return None if frame_format == frames.MPEG else frame_format


def _is_start(content: bytes, position: int) -> bool:
    """Return whether a file of any known format starts at this position."""
    if _MAGIC_NUMBER.match(content, position):
        return True
    return frames.format_at(content, position, strict=True) is not None


def _next_start(content: bytes, position: int) -> int:
    """Return where the next file of any known format starts, or else the end of the content."""
    while match := _POSSIBLE_START.search(content, position):
        if _is_start(content, match.start()):
            return match.start()
        position = match.start() + 1
    return len(content)


def _stream_end(content: bytes, inside: int) -> int:
    """Return the end of the stream that holds the position `inside`, before any closing tags."""
    return _before_tags(content, inside, _next_start(content, inside))


def _first_match(pattern: re.Pattern[bytes], content: bytes, start: int, end: int) -> int:
    """Return the position of the first match from `start` on, or `end` if there is none."""
    match = pattern.search(content, start, end)
    return match.start() if match else end


def _integer_at(content: bytes, position: int, width: int = 4) -> int:
    """Return the little-endian integer of `width` bytes at this position."""
    return int.from_bytes(content[position : position + width], "little")


def _after_tags(content: bytes, position: int) -> int:
    """Return the position after the ID3 and APE tags that start at `position`, if any do."""
    while True:
        if _ID3V2.match(content, position):
            size = 0
            for byte in content[position + 6 : position + 10]:  # Each holds 7 bits of the size.
                size = size * 128 + byte
            has_footer = content[position + 5] & 0x10
            position += _ID3V2_HEADER_BYTES + size + (_ID3V2_HEADER_BYTES if has_footer else 0)
        elif _APE.match(content, position):
            is_header = _integer_at(content, position + 20) & (1 << 29)
            size = _integer_at(content, position + 12) if is_header else 0
            position += _APE_HEADER_BYTES + size
        elif content.startswith(b"TAG", position):
            position += _ID3V1_BYTES
        else:
            return position


def _before_tags(content: bytes, start: int, end: int) -> int:
    """Return the position before the ID3v1 and APE tags that end at `end`, if any do."""
    if end - _ID3V1_BYTES >= start and content.startswith(b"TAG", end - _ID3V1_BYTES):
        end -= _ID3V1_BYTES
    footer = end - _APE_HEADER_BYTES
    if footer >= start and _APE.match(content, footer):
        has_header = _integer_at(content, footer + 20) & (1 << 31)
        size = _integer_at(content, footer + 12) + (_APE_HEADER_BYTES if has_header else 0)
        end = max(start, end - size)
    return end


def _mpeg_stream(content: bytes, position: int) -> tuple[Stream, int]:
    """Return the MP3 or MP2 stream that starts here, without the tags in it, and where it ends."""
    sequence = mpeg.FrameSequence(content, position)
    while (end := sequence.extend(position)) > position:
        position = _after_tags(content, end)
    return sequence.parts(), position


def _ogg_stream(content: bytes, start: int) -> tuple[Stream, int]:
    """Return the complete pages of the Ogg stream that starts here, and where the stream ends."""
    limit = _next_start(content, start + 1)
    last_page = max(content.rfind(b"OggS", start, limit - _OGG_HEADER_BYTES + 4), start)
    segment_table = last_page + _OGG_HEADER_BYTES
    n_segments = _integer_at(content, segment_table - 1, 1)
    end = segment_table + n_segments + sum(content[segment_table : segment_table + n_segments])
    n_samples = _integer_at(content, last_page + 6, 8)
    if not n_samples:  # The stream has only its headers.
        return [], min(end, limit)
    if end > limit:  # The last page is cut short.
        return [memoryview(content)[start:last_page]], limit
    return [memoryview(content)[start:end]], end


def _flac_stream(content: bytes, start: int) -> tuple[Stream, int]:
    """Return the FLAC stream that starts here, and where it ends.

    The header's count of samples is set to 0, which means unknown, because a streaming server may
    have counted only its first chunk.
    """
    # Metadata blocks may hold any bytes, so the search for the end starts after them.
    first_frame, is_last_block = start + 4, False
    while not is_last_block and first_frame < len(content):
        is_last_block = content[first_frame] >= 0x80
        first_frame += 4 + int.from_bytes(content[first_frame + 1 : first_frame + 4])
    fields = int.from_bytes(content[start + 18 : start + 26])
    rate, n_samples = fields >> 44, fields % 2**36
    if n_samples <= MAX_SECONDS * rate:  # A longer clip keeps its count, so it is refused unread.
        fields -= n_samples
    end = _stream_end(content, first_frame)
    view = memoryview(content)
    return [view[start : start + 18], fields.to_bytes(8), view[start + 26 : end]], end


def _wav_stream(content: bytes, start: int) -> tuple[Stream, int]:
    """Return the WAV stream that starts here, with the right sizes in its header, and its end."""
    view = memoryview(content)
    data_chunk, codec, bits = _read_wav_header(content, start)
    first, declared_size = data_chunk + 8, _integer_at(content, data_chunk + 4)
    if first > len(content):
        # There is no data chunk. A header that is cut short holds no audio. Anything longer is
        # damaged, and libsndfile decides whether it can be read.
        is_only_header = len(content) - start <= _LONGEST_HEADER_BYTES
        return ([] if is_only_header else [view[start:]]), len(content)
    if codec in _REFUSED_IN_WAV:
        raise _unsupported(f"{_REFUSED_IN_WAV[codec]} in WAV")
    if codec in _MPEG_IN_WAV:  # The frames after the header are read as a stream of their own.
        return [], first
    if len(content) - first in (declared_size, declared_size + declared_size % 2):
        return [view[start:]], len(content)

    samples, end = _wav_samples(content, first, declared_size)
    if len(samples) > 1 and codec in _INTEGER_CODECS and bits in (16, 24):
        _check_surplus(samples[0], b"".join(samples[1:]), bits // 8)
    size = sum(map(len, samples))
    riff_size = _size_field(first - start - 8 + size)
    return [b"RIFF", riff_size, view[start + 8 : first - 4], _size_field(size), *samples], end


def _read_wav_header(content: bytes, start: int) -> tuple[int, int, int]:
    """Return the position of the data chunk, the codec's tag and the bits of a sample."""
    position, codec, bits = start + 12, 0, 0
    while not content.startswith(b"data", position) and position < len(content):
        if content.startswith(b"fmt ", position):
            codec = _integer_at(content, position + 8, 2)
            bits = _integer_at(content, position + 22, 2)
        size = _integer_at(content, position + 4)
        position += 8 + size + size % 2
    return position, codec, bits


def _wav_samples(content: bytes, first: int, declared_size: int) -> tuple[list[memoryview], int]:
    """Return the parts that hold a WAV stream's samples, and where the stream ends.

    The samples start at `first`. The size that the header declares may be too small or too large,
    and there may be metadata between the parts.
    """
    view = memoryview(content)
    position, end = first + declared_size, len(content)
    # An odd size may be followed by a byte of padding, or by the rest of the stream.
    if declared_size % 2 and _after_metadata(content, position + 1, end) > position + 1:
        position += 1
    if position > end or _after_metadata(content, position, end) < end:
        end = _stream_end(content, first)
    samples = []
    if declared_size and first + declared_size <= end:
        samples.append(view[first : first + declared_size])
    else:
        position = first
    while (position := _after_metadata(content, position, end)) < end:
        if _METADATA.match(content, position):  # This chunk of metadata is cut short.
            break
        if _refused_format_at(content, position):
            return samples, position
        stop = _first_match(_METADATA, content, position + 1, end)
        if not (samples and _FILLER.fullmatch(content, position, stop)):
            samples.append(view[position:stop])
        position = stop
    return samples, end


def _size_field(size: int) -> bytes:
    return min(size, _LARGEST_CHUNK_BYTES).to_bytes(4, "little")


def _check_surplus(counted: memoryview, surplus: bytes, width: int) -> None:
    """Refuse the bytes after a WAV's declared samples if they look random and the samples do not.

    Such bytes are probably audio in another codec. `width` is the size of a sample in bytes.
    """

    def is_noise(samples: memoryview | bytes, offset: int) -> bool:
        tops = np.frombuffer(samples, np.int8)[(-1 - offset) % width :: width].astype(np.int16)
        return bool(np.abs(np.diff(tops)).sum() > _STEP_OF_NOISE * len(tops))

    if is_noise(surplus, len(counted)) and not is_noise(counted, 0):
        check_undecoded(surplus)


def _after_metadata(
    content: bytes, position: int, end: int, size_field: _SizeField = _RIFF_SIZE
) -> int:
    """Return the position after the tags and the complete chunks that start at `position`."""
    width, order = size_field
    while (position := _after_tags(content, position)) < end:
        body = position + 4 + width
        size = int.from_bytes(content[position + 4 : body], order)
        is_complete_chunk = _CHUNK.match(content, position) and body + size <= end
        if not is_complete_chunk or _is_start(content, position):
            return position
        position = body + size
        if size % 2 and content.startswith(b"\0", position):  # Not every writer adds the padding.
            position += 1
    return end
