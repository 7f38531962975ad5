"""Refuses a row that asks for only a part of its recording.

A manifest does not say in which unit its times are, so voxgauge never cuts a clip.
"""

import io
import re
from collections.abc import Mapping

from voxgauge.audio.types import AudioSource, Waveform
from voxgauge.errors import InputError
from voxgauge.manifests.columns import plain
from voxgauge.manifests.item import Item

# This matches the plain name of a column of times, such as `start_ms` or `segment_end`.
_TIME_COLUMN = re.compile(
    "(?:seg|segment|audio|clip|time|t)?"
    "(?:(?P<start>start|begin|offset|onset)|(?P<end>end|stop)|(?P<duration>duration|dur))"
    "(?:time|timestamp)?(?:in)?(?:s|secs?|seconds|ms|samples?|frames?)?"
)
_TIME = re.compile(r"(\d{1,3}:){0,2}(\d{1,15}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?")
_ROUNDING_SECONDS = 0.1
_SURELY_SECONDS = 100  # A smaller number is too few milliseconds or samples for an utterance.


def check_whole(item: Item, clip: AudioSource) -> None:
    """Raise an InputError if the row has a start or an end that selects only part of its clip."""
    description, times = _times_in(item.extra)
    if times.keys() <= {"duration"}:  # A duration alone only describes the clip.
        return
    if not _cover_the_clip(times, clip):
        raise InputError(
            f"{item.origin}: {description} asks for part of a recording, but voxgauge scores only "
            "whole clips. Cut the segments into files of their own, or rename the columns."
        )


def _cover_the_clip(times: Mapping[str, float], clip: AudioSource) -> bool:
    """Return whether the times span the whole clip, in seconds, milliseconds or samples."""
    start = times.get("start", 0.0)
    span = times["end"] - start if times.get("end") else times.get("duration")
    length = _length(clip) if span else None
    if not span or not length:
        return start == 0
    seconds, rate = length
    # A clip that was cut already may keep the times that it had in the longer recording.
    if any(abs(span / per_second - seconds) <= _ROUNDING_SECONDS for per_second in (1, 1000, rate)):
        return True
    return start == 0 and seconds < span < _SURELY_SECONDS


def _times_in(extra: Mapping[str, str]) -> tuple[str, dict[str, float]]:
    """Return a description of the row's times, and those of "start", "end" and "duration"."""
    descriptions, times = [], {}
    for column, value in extra.items():
        kind = _TIME_COLUMN.fullmatch(plain(column))
        if not kind:
            continue
        if time := _TIME.fullmatch(value.replace(",", ".").removesuffix("s").strip()):
            descriptions.append(f"`{column}` {value}")
            parts = reversed(time[0].split(":"))  # seconds, minutes and hours
            times[str(kind.lastgroup)] = sum(float(part) * 60**n for n, part in enumerate(parts))
    return ", ".join(descriptions), times


def _length(clip: AudioSource) -> tuple[float, int] | None:
    """Return the clip's length in seconds and its sample rate, or None if it is broken."""
    import soundfile

    if isinstance(clip, Waveform):
        return len(clip.samples) / clip.rate, clip.rate
    try:
        with io.BytesIO(clip) if isinstance(clip, bytes) else clip.open("rb") as file:
            header = soundfile.info(file)
    except (soundfile.SoundFileError, OSError, TypeError):
        return None
    return header.duration, header.samplerate
