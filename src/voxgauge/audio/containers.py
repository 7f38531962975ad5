"""The audio streams in a file, each as a well-formed file of its own.

Streaming servers join whole files, and write headers before they know the length. libsndfile
reads one stream, and only as far as its header says. This module finds where streams start and
end, and leaves all decoding to libsndfile.

Every byte is accounted for. A stream ends where one of any format starts, and bytes that no decoder
takes are tags, metadata or padding, or else the file is refused.
"""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from voxgauge.audio import frames, mpeg
from voxgauge.audio.types import MAX_SECONDS
from voxgauge.tables import read_data

Stream = list[bytes | memoryview]  # the parts of a file, in order
_Sizes = tuple[int, Literal["little", "big"]]  # how chunks give theirs: in bytes, and in what order

_pattern = partial(re.compile, flags=re.DOTALL)

_FORMATS = read_data("audio/formats.toml")
_REFUSED = {
    name: _pattern(start.encode())
    for name, start in (_FORMATS["refused"] | _FORMATS["refused_at_a_start"]).items()
}
_REFUSED_IN_WAV = {tag: name for name, tags in _FORMATS["wav_codecs"].items() for tag in tags}
_MPEG_IN_WAV = (0x0050, 0x0055)
_LFS_POINTER = _pattern(rb"version https://git-lfs\.github\.com/spec/")

_WAV = _pattern(rb"RIFF....WAVE|RF64....WAVEds64.{12}\0{8}")  # or an RF64 with no length
_FLAC = _pattern(rb"fLaC[\0\x80]\0\0\x22")
_OGG = _pattern(rb"OggS\0[\x02\x06]")  # the first page of a stream
_OGG_HEADER_BYTES = 27
_OTHER = _pattern("|".join(_FORMATS["decoded"].values()).encode())
_ID3V2 = _pattern(rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}")
_STARTS = (
    *(start.pattern for start in (_WAV, _FLAC, _OGG, _OTHER)),
    *(start.encode() for start in _FORMATS["refused"].values()),
    _ID3V2.pattern + rb"(?<!(?:id3|ID3) .{14})",  # unless a chunk holds it
)
_SIGNED = _pattern(b"|".join(_STARTS))
_LIKELY_START = _pattern(b"|".join([*_STARTS, *frames.SYNCS]))

_APE = _pattern(rb"APETAGEX")
_ID3V1_BYTES, _APE_FOOTER_BYTES = 128, 32
_CHUNK = _pattern(rb"(?!data)[\w ]{4}....")
_RIFF_SIZES: _Sizes = (4, "little")
_CHUNK_SIZES: tuple[_Sizes, ...] = (_RIFF_SIZES, (4, "big"), (8, "big"))  # also AIFF's and CAF's
_METADATA = _pattern(rb"LIST....(INFO|adtl)|(id3|ID3) ....ID3|APETAGEX")
# After a WAV's samples, a few stray bytes, padding to a disk block or text are not more samples.
_FILLER = _pattern(rb".{0,64}|\0{0,4096}|\0?[\t\n\r -~]+\0?")
_PADDING_AND_TEXT = b"\0\xff\t\n\r" + bytes(range(32, 127))
_MOST_STRAY_BYTES = 2048  # besides those: more than an MP3 frame that is cut short has
_INTEGERS = (0x0001, 0xFFFE)  # WAV's codecs that hold them at 16 and 24 bits
# From one sample's top byte to the next's, on average: 85 in random bytes, under 20 in speech.
_STEP_OF_NOISE = 50
_LARGEST_SIZE = 2**32 - 1
_LONGEST_HEADER = 256  # bytes


class Unsupported(Exception):
    """Says what a file is, and how to get one that can be decoded."""


def find_streams(content: bytes) -> Iterator[Stream]:
    """Nothing, if no stream is recognised."""
    if _LFS_POINTER.match(content):
        raise Unsupported("it is a Git LFS pointer. Fetch the audio with `git lfs pull`.")
    position, has_audio, strays = 0, False, []
    while (start := _after_tags(content, position)) < len(content):
        if name := _refused_at(content, start):
            raise _unsupported(f"{'partly ' * has_audio}{name}")
        if _WAV.match(content, start):
            stream, position = _wav(content, start)
        elif _FLAC.match(content, start):
            stream, position = _flac(content, start)
        elif _OGG.match(content, start):
            stream, position = _ogg(content, start)
        elif _OTHER.match(content, start):
            position = _stream_end(content, start + 1)
            stream = [memoryview(content)[start:position]]
        elif frames.format_at(content, start) == frames.MPEG:
            stream, position = _mpeg(content, start)
        else:
            stream, position = [], _next_start(content, start + 1)
            strays.append(slice(start, position))
        if stream:
            has_audio = True
            yield stream
    if has_audio:
        for stray in strays:
            check_undecoded(content[stray])


def starts_with_header(content: bytes) -> bool:
    """Return whether a file starts with a tag or with any known format, decodable or not."""
    return (
        _after_tags(content, 0) > 0 or _is_start(content, 0) or _refused_at(content, 0) is not None
    )


def check_undecoded(rest: bytes) -> None:
    """Refuses bytes that no decoder took, if they could be more of the audio."""
    if len(rest) <= _MOST_STRAY_BYTES:
        return
    end = _before_tags(rest, 0, len(rest))
    # A byte of padding may come before the chunks.
    start = max(_after_metadata(rest, pad, end, sizes) for sizes in _CHUNK_SIZES for pad in (0, 1))
    if len(rest[start:end].translate(None, _PADDING_AND_TEXT)) > _MOST_STRAY_BYTES:
        raise Unsupported(
            f"besides its audio it holds {len(rest):,} bytes of no known format or tag, so it "
            "may not be heard whole. Save it again as one WAV, FLAC, MP3 or Ogg file."
        )


def _unsupported(name: str) -> Unsupported:
    return Unsupported(f"it is {name}. Convert it to WAV, FLAC, MP3 or Ogg Vorbis.")


def _refused_at(content: bytes, position: int) -> str | None:
    names = (name for name, start in _REFUSED.items() if start.match(content, position))
    name = next(names, None) or frames.format_at(content, position)
    return None if name == frames.MPEG else name


def _is_start(content: bytes, position: int) -> bool:
    """Of a file in any format."""
    return bool(
        _SIGNED.match(content, position) or frames.format_at(content, position, surely=True)
    )


def _next_start(content: bytes, position: int) -> int:
    while found := _LIKELY_START.search(content, position):
        if _is_start(content, found.start()):
            return found.start()
        position = found.start() + 1
    return len(content)


def _stream_end(content: bytes, inside: int) -> int:
    return _before_tags(content, inside, _next_start(content, inside))


def _find(pattern: re.Pattern[bytes], content: bytes, start: int, end: int) -> int:
    found = pattern.search(content, start, end)
    return found.start() if found else end


def _size_at(content: bytes, position: int, width: int = 4) -> int:
    return int.from_bytes(content[position : position + width], "little")


def _after_tags(content: bytes, position: int) -> int:
    while True:
        if _ID3V2.match(content, position):
            digits = content[position + 6 : position + 10]
            footer = 10 if content[position + 5] & 0x10 else 0
            position += 10 + sum(d << 7 * (3 - i) for i, d in enumerate(digits)) + footer
        elif _APE.match(content, position):
            is_header = _size_at(content, position + 20) & 1 << 29
            position += 32 + (_size_at(content, position + 12) if is_header else 0)
        elif content.startswith(b"TAG", position):
            position += _ID3V1_BYTES
        else:
            return position


def _before_tags(content: bytes, start: int, end: int) -> int:
    """Before the tags that end at `end`. An APE tag may have only a footer."""
    if end - _ID3V1_BYTES >= start and content.startswith(b"TAG", end - _ID3V1_BYTES):
        end -= _ID3V1_BYTES
    if (footer := end - _APE_FOOTER_BYTES) >= start and _APE.match(content, footer):
        header = _APE_FOOTER_BYTES * (_size_at(content, footer + 20) >> 31)
        end = max(start, end - _size_at(content, footer + 12) - header)
    return end


def _mpeg(content: bytes, position: int) -> tuple[Stream, int]:
    """Frames of one kind, across any tags between them."""
    run = mpeg.Run(content, position)
    while (end := run.extend(position)) > position:
        position = _after_tags(content, end)
    return run.parts(), position


def _ogg(content: bytes, start: int) -> tuple[Stream, int]:
    limit = _next_start(content, start + 1)
    last_page = max(content.rfind(b"OggS", start, limit - _OGG_HEADER_BYTES + 4), start)
    table = last_page + _OGG_HEADER_BYTES
    n_segments = _size_at(content, table - 1, 1)
    end = table + n_segments + sum(content[table : table + n_segments])
    only_headers = not _size_at(content, last_page + 6, 8)  # no sample has been counted
    whole_pages = memoryview(content)[start : end if end <= limit else last_page]
    return [] if only_headers else [whole_pages], min(end, limit)


def _flac(content: bytes, start: int) -> tuple[Stream, int]:
    view, first, is_last = memoryview(content), start + 4, False
    while not is_last and first < len(content):  # blocks of metadata may hold any bytes
        is_last = content[first] >= 0x80
        first += 4 + int.from_bytes(content[first + 1 : first + 4])
    fields = int.from_bytes(content[start + 18 : start + 26])
    rate, n_samples = fields >> 44, fields % 2**36
    if n_samples <= MAX_SECONDS * rate:  # a runaway clip keeps its count, to be refused by it
        fields -= n_samples  # it may count only the first chunk
    end = _stream_end(content, first)
    return [view[start : start + 18], fields.to_bytes(8), view[start + 26 : end]], end


def _wav(content: bytes, start: int) -> tuple[Stream, int]:
    view, position, codec, bits = memoryview(content), start + 12, 0, 0
    while not content.startswith(b"data", position) and position < len(content):
        if content.startswith(b"fmt ", position):
            codec, bits = (_size_at(content, position + at, 2) for at in (8, 22))
        size = _size_at(content, position + 4)
        position += 8 + size + size % 2
    first, size = position + 8, _size_at(content, position + 4)
    if first > len(content):  # a header that is cut short, or damage for libsndfile to judge
        return [view[start:]] if len(content) - start > _LONGEST_HEADER else [], len(content)
    if codec in _REFUSED_IN_WAV:
        raise _unsupported(f"{_REFUSED_IN_WAV[codec]} in WAV")
    if codec in _MPEG_IN_WAV:
        return [], first
    if len(content) - first in (size, size + size % 2):
        return [view[start:]], len(content)

    position, end = first + size, len(content)
    # An odd size may be followed by a byte of padding, or by the rest of the stream.
    if size % 2 and _after_metadata(content, position + 1, end) > position + 1:
        position += 1
    if position > end or _after_metadata(content, position, end) < end:
        end = _stream_end(content, first)
    samples = [view[first : first + size]] if size and first + size <= end else []
    position = position if samples else first
    while (position := _after_metadata(content, position, end)) < end:
        if _METADATA.match(content, position):  # a chunk that is cut short
            break
        if _refused_at(content, position):
            end = position
            break
        stop = _find(_METADATA, content, position + 1, end)
        if not (samples and _FILLER.fullmatch(content, position, stop)):
            samples.append(view[position:stop])
        position = stop
    if len(samples) > 1 and codec in _INTEGERS and bits in (16, 24):
        _check_alike(samples[0], b"".join(samples[1:]), bits // 8)
    size = sum(map(len, samples))
    riff_size, data_size = (
        min(n, _LARGEST_SIZE).to_bytes(4, "little") for n in (first - start - 8 + size, size)
    )
    return [b"RIFF", riff_size, view[start + 8 : first - 4], data_size, *samples], end


def _check_alike(counted: memoryview, surplus: bytes, width: int) -> None:
    """What follows the samples that a header counts is more of them, unless only it is noise."""

    def is_noise(samples: memoryview | bytes, offset: int) -> bool:
        tops = np.frombuffer(samples, np.int8)[(-1 - offset) % width :: width].astype(np.int16)
        return bool(np.abs(np.diff(tops)).sum() > _STEP_OF_NOISE * len(tops))

    if is_noise(surplus, len(counted)) and not is_noise(counted, 0):
        check_undecoded(surplus)


def _after_metadata(content: bytes, position: int, end: int, sizes: _Sizes = _RIFF_SIZES) -> int:
    """Past the tags and chunks that start at `position`."""
    width, order = sizes
    while (position := _after_tags(content, position)) < end:
        body = position + 4 + width
        size = int.from_bytes(content[position + 4 : body], order)
        fits = _CHUNK.match(content, position) and body + size <= end
        if not fits or _is_start(content, position):
            return position
        position = body + size
        if size % 2 and content.startswith(b"\0", position):  # not every writer pads
            position += 1
    return end
