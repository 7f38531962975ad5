"""Alignment under our own rules: every acceptable reading of the text, and of the transcript."""

from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from voxgauge.alignment import SpanResult, Step
from voxgauge.text.align import Edit, align, as_matches
from voxgauge.text.heard import Heard
from voxgauge.text.lattice import (
    GRADE,
    LOOSE,
    POSITION,
    SILENT,
    SPELLED,
    WORD,
    Arc,
    Detour,
    Lattice,
    Segment,
    first_path,
)
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.marked import Noises, heard_segments, noises_in, text_segments, without_markup
from voxgauge.text.markup import markup_of
from voxgauge.text.normalise import join_words
from voxgauge.text.segments import is_number_word, segments, spelling
from voxgauge.text.sounds.alike import Sides, forgive
from voxgauge.text.sounds.letters import part_letters

_new = tuple.__new__  # twice as quick as a named tuple's own


class Aligned(NamedTuple):
    steps: tuple[Step, ...]
    spans: tuple[SpanResult, ...]
    first_reading: list[str]


class _Side:
    """A text or a transcript. Its lattice is built only if its first reading does not match."""

    def __init__(self, parts: list[Segment]) -> None:
        self.segments = parts
        self.detours: list[Detour] = []
        self.first: list[Arc] = []
        for position, (_, _, _, reading) in enumerate(parts):
            if isinstance(reading, str):
                self.first.append((0, reading, SPELLED, position))
            else:
                self.first += [(0, word, grade, position) for word, grade in first_path(reading)]

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice.of([part.reading for part in self.segments], self.detours)


def align_readings(
    text: str, transcript: str, lang: str, text_normalized: str, lexicon: Lexicon | None
) -> Aligned:
    written = _text_side(text, lang, text_normalized, lexicon, noises_in(transcript, text, lang))
    same = transcript == text
    both = f"{text}\n{text_normalized}" if text_normalized else text  # either's brackets are words
    heard = written if same else _Side(heard_segments(transcript, both, lang, lexicon))
    sides = Sides(written.segments, heard.segments, heard.first)
    edits = part_letters(forgive(_edits(written, heard, lang), text, lang, sides), lang, sides)
    spans = _spans(written.segments, heard, edits, lang)
    return Aligned(_steps(edits, heard), spans, [arc[WORD] for arc in written.first])


@lru_cache(maxsize=16)
def _text_side(
    text: str, lang: str, text_normalized: str, lexicon: Lexicon | None, noises: Noises
) -> _Side:
    side = _Side(text_segments(text, lang, lexicon, noises))
    if text_normalized != text:
        # Read as a transcript is, so that a transcript equal to it is sure to match.
        said = without_markup(text_normalized, markup_of(text_normalized, lang))
        normalized = _Side(segments(said, lang, lexicon, heard=True))
        if normalized.first:
            side.segments = side.segments or [Segment(0, "", "", SILENT)]  # for a detour to span
            side.detours = _detours(_Side(side.segments), normalized, lang)
    return side


def _edits(written: _Side, heard: _Side, lang: str) -> list[Edit]:
    if not heard.first:
        return [Edit("deletion", (arc,), 0, 0) for arc in written.first]
    if written is heard or _same_first_reading(written, heard):
        return as_matches(written.first, 0)
    return align(written.lattice, Heard(heard.lattice, spelling(lang)))


def _same_first_reading(written: _Side, heard: _Side) -> bool:
    return len(written.first) == len(heard.first) and all(
        ours[WORD] == theirs[WORD] and ours[GRADE] + theirs[GRADE] <= LOOSE
        for ours, theirs in zip(written.first, heard.first, strict=True)
    )


def _detours(text: _Side, normalized: _Side, lang: str) -> list[Detour]:
    """Where the normalised text departs from our readings, so that the two can be mixed."""
    edits = _edits(text, normalized, lang)
    # The two are cut wherever both are between segments, except inside a run of errors.
    cuts = [(0, 0, 0)]  # (edits, segments of the text, segments of the normalised text) so far
    last_written = last_normalized = -1
    upcoming = _upcoming_positions(edits, len(text.segments))
    for index, (edit, following) in enumerate(pairwise(edits), 1):
        last_written = edit.arcs[-1][POSITION] if edit.arcs else last_written
        last_normalized = normalized.first[edit.stop - 1][POSITION] if edit.stop else -1
        ahead = normalized.first[edit.stop : edit.stop + 1]
        if (
            "match" in (edit.operation, following.operation)
            and "insertion" not in (following.operation, edit.operation)
            and cuts[-1][1] <= last_written < upcoming[index] < len(text.segments)
            and not (ahead and ahead[0][POSITION] == last_normalized)
        ):
            cuts.append((index, last_written + 1, last_normalized + 1))
    cuts.append((len(edits), len(text.segments), len(normalized.segments)))

    stretches = [
        (start, stop)
        for start, stop in pairwise(cuts)
        if any(edit.operation != "match" for edit in edits[start[0] : stop[0]])
    ]
    if any(start[2] == stop[2] for start, stop in stretches):
        # A word that vanishes may have moved. Taking half of a move would drop or repeat it.
        stretches = [(stretches[0][0], stretches[-1][1])]
    readings = tuple(part.reading for part in normalized.segments)
    return [Detour(start[1], stop[1], readings[start[2] : stop[2]]) for start, stop in stretches]


def _upcoming_positions(edits: list[Edit], end: int) -> list[int]:
    """For each edit, the position of the first word of the text at or after it."""
    positions = [end]
    for edit in reversed(edits):
        positions.append(edit.arcs[0][POSITION] if edit.arcs else positions[-1])
    return positions[::-1]


def _steps(edits: list[Edit], heard: _Side) -> tuple[Step, ...]:
    steps = []
    for operation, arcs, start, stop in edits:
        expected = arcs[0][WORD] if len(arcs) == 1 else join_words([arc[WORD] for arc in arcs])
        if stop == start + 1:
            said = heard.first[start][WORD]
        else:
            said = join_words([arc[WORD] for arc in heard.first[start:stop]])
        if operation == "substitution" and said == expected:
            # The same word from another written value, as "20 5" for "25". Show what differs.
            said = f"{said} ({heard.segments[heard.first[start][POSITION]].written})"
        position = arcs[0][POSITION] if arcs else -1
        steps.append(_new(Step, (operation, expected, said, position, None, None)))
    return tuple(steps)


def _spans(
    parts: list[Segment], heard: _Side, edits: list[Edit], lang: str
) -> tuple[SpanResult, ...]:
    """A span is wrong if a word in it is, or if it gained words at an end: "$1.45" for "$45"."""
    if not any(part.kind for part in parts):
        return ()

    def extends(inserted: int, beside: int) -> bool:
        _, word, _, position = heard.first[inserted]
        same_span = any(arc[POSITION] == position for arc in heard.first[beside : beside + 1])
        return same_span or is_number_word(word, lang)

    wrong = set()
    previous, done = -1, 0  # the last position of the text, and the columns up to it
    end = Edit("match", ((0, "", 0, len(parts)),), len(heard.first), len(heard.first))
    for operation, arcs, start, stop in (*(edit for edit in edits if edit.arcs), end):
        position = arcs[0][POSITION]
        if start > done and (position == previous or extends(done, done - 1)):
            wrong.add(previous)
        if operation != "match" or (start > done and extends(start - 1, start)):
            wrong.add(position)
        previous, done = arcs[-1][POSITION], stop
    return tuple(
        SpanResult(part.kind, part.written, position not in wrong)
        for position, part in enumerate(parts)
        if part.kind
    )
