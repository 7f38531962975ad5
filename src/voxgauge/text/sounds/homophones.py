"""Finds the words of a text and of its transcript that sound the same when they are joined."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from voxgauge.text.sounds.accent import SoundUnit
from voxgauge.text.sounds.blocks import WordBlock

_MAX_JOINED_UNITS = 8  # units that may be added to the first pair, to make both sides sound equal

# This holds the index where a unit stops, and the part of its sound that is not yet matched.
_PendingSound: TypeAlias = tuple[int, str]
_SoundsByStart: TypeAlias = dict[int, list[_PendingSound]]


def homophone_blocks(
    text_units: Iterator[SoundUnit], transcript_units: Iterator[SoundUnit]
) -> Iterator[WordBlock]:
    """Yield the blocks whose units join to the same sound on both sides."""
    text, transcript = _by_start(text_units), _by_start(transcript_units)
    by_first_letter = defaultdict(list)
    for start, sounds in transcript.items():
        for stop, sound in sounds:
            by_first_letter[sound[:1]].append((start, (stop, sound)))
    for text_start, sounds in text.items():
        for stop, sound in sounds:
            for transcript_start, other in by_first_letter.get(sound[:1], ()):
                stops = _common_stops(text, transcript, (stop, sound), other, _MAX_JOINED_UNITS)
                for text_stop, transcript_stop in stops:
                    yield WordBlock(text_start, text_stop, transcript_start, transcript_stop)


def _by_start(units: Iterator[SoundUnit]) -> _SoundsByStart:
    """Group the units' sounds by the index of the word where they start."""
    table: _SoundsByStart = {}
    for start, stop, sounds in units:
        table.setdefault(start, []).extend((stop, sound) for sound in sounds if sound)
    return table


def _common_stops(
    text: _SoundsByStart,
    transcript: _SoundsByStart,
    in_text: _PendingSound,
    in_transcript: _PendingSound,
    units_left: int,
) -> Iterator[tuple[int, int]]:
    """Yield the indexes where both sides first end a unit together, after the same sounds.

    While one side's sound is a prefix of the other's, that side goes on with its next unit.
    """
    text_stop, text_sound = in_text
    transcript_stop, transcript_sound = in_transcript
    if text_sound == transcript_sound:
        yield text_stop, transcript_stop
    elif units_left and text_sound.startswith(transcript_sound):
        rest = (text_stop, text_sound.removeprefix(transcript_sound))
        for following in transcript.get(transcript_stop, ()):
            yield from _common_stops(text, transcript, rest, following, units_left - 1)
    elif units_left and transcript_sound.startswith(text_sound):
        rest = (transcript_stop, transcript_sound.removeprefix(text_sound))
        for following in text.get(text_stop, ()):
            yield from _common_stops(text, transcript, following, rest, units_left - 1)
