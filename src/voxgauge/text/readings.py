"""Aligns a text with a transcript under our own rules, which accept every reading of both."""

from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from voxgauge.alignment import SpanResult, Step
from voxgauge.text.align import Edit, align, as_matches
from voxgauge.text.lattice import (
    GRADE,
    LOOSE,
    POSITION,
    SILENT,
    SPELLED,
    WORD,
    AlternativeReading,
    Arc,
    Lattice,
    Segment,
    first_path,
)
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.marked import (
    Noises,
    noises_in,
    normalized_segments,
    text_segments,
    transcript_segments,
)
from voxgauge.text.normalise import join_words
from voxgauge.text.segments import is_number_word, spelling_key
from voxgauge.text.sounds.alike import SegmentedPair, accept_same_sounds
from voxgauge.text.sounds.letters import reject_false_joins
from voxgauge.text.transcript import TranscriptLattice


class ReadingAlignment(NamedTuple):
    """An alignment with the nearest reading of a text, and the verdict on each of its spans."""

    steps: tuple[Step, ...]
    spans: tuple[SpanResult, ...]
    first_reading: list[str]  # the words of the usual reading; their number is WER's denominator


class _SegmentedText:
    """The segments of a text or of a transcript, with the words of its first path."""

    def __init__(self, segments: list[Segment]) -> None:
        self.segments = segments
        self.alternatives: list[AlternativeReading] = []
        self.first_arcs: list[Arc] = []  # These belong to no lattice, so each source node is 0.
        for position, segment in enumerate(segments):
            reading = segment.reading
            if isinstance(reading, str):
                self.first_arcs.append((0, reading, SPELLED, position))
            else:
                words = first_path(reading)
                self.first_arcs += [(0, word, grade, position) for word, grade in words]

    @cached_property
    def lattice(self) -> Lattice:
        """The lattice of all readings. It is not needed if the first paths match."""
        return Lattice.of([segment.reading for segment in self.segments], self.alternatives)


class _SharedBoundary(NamedTuple):
    """A place in an alignment where both the text and the normalised text are between segments."""

    n_edits: int  # Each field counts what lies before the place.
    n_text_segments: int
    n_normalized_segments: int


def align_readings(
    text: str, transcript: str, lang: str, text_normalized: str, lexicon: Lexicon | None
) -> ReadingAlignment:
    """Align a transcript with the nearest reading of a text, and accept what sounds the same."""
    noises = noises_in(transcript, text, lang)
    reference = _segmented_text(text, lang, text_normalized, lexicon, noises)
    if transcript == text:
        hypothesis = reference
    else:
        # A bracket in the transcript holds words if either form of the text has those words.
        both_forms = f"{text}\n{text_normalized}" if text_normalized else text
        hypothesis = _SegmentedText(transcript_segments(transcript, both_forms, lang, lexicon))
    pair = SegmentedPair(reference.segments, hypothesis.segments, hypothesis.first_arcs)
    edits = _align_by_spelling(reference, hypothesis, lang)
    edits = accept_same_sounds(edits, text, lang, pair)
    edits = reject_false_joins(edits, lang, pair)
    return ReadingAlignment(
        _steps(edits, hypothesis),
        _judge_spans(reference.segments, hypothesis, edits, lang),
        [arc[WORD] for arc in reference.first_arcs],
    )


@lru_cache(maxsize=16)
def _segmented_text(
    text: str, lang: str, text_normalized: str, lexicon: Lexicon | None, noises: Noises
) -> _SegmentedText:
    """Return the segments of a text, with the further readings that `text_normalized` gives."""
    segmented = _SegmentedText(text_segments(text, lang, lexicon, noises))
    if text_normalized and text_normalized != text:
        normalized = _SegmentedText(normalized_segments(text_normalized, lang, lexicon))
        if normalized.first_arcs:
            if not segmented.segments:  # An alternative needs a segment to replace.
                segmented.segments = [Segment(0, "", "", SILENT)]
            # A copy is aligned, because it caches a lattice that lacks the alternatives.
            copy = _SegmentedText(segmented.segments)
            segmented.alternatives = _normalized_alternatives(copy, normalized, lang)
    return segmented


def _align_by_spelling(
    reference: _SegmentedText, hypothesis: _SegmentedText, lang: str
) -> list[Edit]:
    """Return the fewest edits between any readings of the two, before sounds are compared."""
    if not hypothesis.first_arcs:
        return [Edit("deletion", (arc,), 0, 0) for arc in reference.first_arcs]
    if reference is hypothesis or _first_paths_match(reference, hypothesis):
        return as_matches(reference.first_arcs, 0)
    return align(reference.lattice, TranscriptLattice(hypothesis.lattice, spelling_key(lang)))


def _first_paths_match(reference: _SegmentedText, hypothesis: _SegmentedText) -> bool:
    return len(reference.first_arcs) == len(hypothesis.first_arcs) and all(
        one[WORD] == other[WORD] and one[GRADE] + other[GRADE] <= LOOSE
        for one, other in zip(reference.first_arcs, hypothesis.first_arcs, strict=True)
    )


def _normalized_alternatives(
    text: _SegmentedText, normalized: _SegmentedText, lang: str
) -> list[AlternativeReading]:
    """Return each part of the normalised text that differs from all our readings of the text.

    Each part is a separate alternative, so a transcript may mix the two forms of the text.
    """
    edits = _align_by_spelling(text, normalized, lang)
    differences = [
        (start, stop)
        for start, stop in pairwise(_shared_boundaries(edits, text, normalized))
        if any(edit.operation != "match" for edit in edits[start.n_edits : stop.n_edits])
    ]
    if any(
        start.n_normalized_segments == stop.n_normalized_segments for start, stop in differences
    ):
        # A word that is missing in one place may have moved to another. A path that took only one
        # of the two changes would drop or repeat the word, so all the differences become one.
        differences = [(differences[0][0], differences[-1][1])]
    readings = tuple(segment.reading for segment in normalized.segments)
    return [
        AlternativeReading(
            start.n_text_segments,
            stop.n_text_segments,
            readings[start.n_normalized_segments : stop.n_normalized_segments],
        )
        for start, stop in differences
    ]


def _shared_boundaries(
    edits: list[Edit], text: _SegmentedText, normalized: _SegmentedText
) -> list[_SharedBoundary]:
    """Return the places where both texts are between segments, except inside a run of errors."""
    boundaries = [_SharedBoundary(0, 0, 0)]
    next_positions = _next_text_positions(edits, len(text.segments))
    text_position = -1
    for n_edits, (edit, following) in enumerate(pairwise(edits), 1):
        if edit.arcs:
            text_position = edit.arcs[-1][POSITION]
        operations = (edit.operation, following.operation)
        if "match" not in operations or "insertion" in operations:
            continue
        ends_text_segment = (
            boundaries[-1].n_text_segments
            <= text_position
            < next_positions[n_edits]
            < len(text.segments)
        )
        normalized_position = normalized.first_arcs[edit.stop - 1][POSITION] if edit.stop else -1
        ends_normalized_segment = (
            edit.stop == len(normalized.first_arcs)
            or normalized.first_arcs[edit.stop][POSITION] != normalized_position
        )
        if ends_text_segment and ends_normalized_segment:
            boundaries.append(_SharedBoundary(n_edits, text_position + 1, normalized_position + 1))
    boundaries.append(_SharedBoundary(len(edits), len(text.segments), len(normalized.segments)))
    return boundaries


def _next_text_positions(edits: list[Edit], n_segments: int) -> list[int]:
    """Return, for each edit, the position of the first word of the text at or after that edit."""
    positions = [n_segments]
    for edit in reversed(edits):
        positions.append(edit.arcs[0][POSITION] if edit.arcs else positions[-1])
    return positions[::-1]


def _steps(edits: list[Edit], hypothesis: _SegmentedText) -> tuple[Step, ...]:
    """Turn the edits into steps, which hold the words of both sides as text."""
    steps = []
    for operation, arcs, start, stop in edits:
        expected = arcs[0][WORD] if len(arcs) == 1 else join_words([arc[WORD] for arc in arcs])
        if stop == start + 1:
            transcribed = hypothesis.first_arcs[start][WORD]
        else:
            transcribed = join_words([arc[WORD] for arc in hypothesis.first_arcs[start:stop]])
        if operation == "substitution" and transcribed == expected:
            # The word is the same, but it reads another written value, as with "20 5" for "25".
            # The written value is added, so that the user can see what differs.
            segment = hypothesis.segments[hypothesis.first_arcs[start][POSITION]]
            transcribed = f"{transcribed} ({segment.written})"
        position = arcs[0][POSITION] if arcs else -1
        steps.append(Step(operation, expected, transcribed, position))
    return tuple(steps)


def _judge_spans(
    segments: list[Segment], hypothesis: _SegmentedText, edits: list[Edit], lang: str
) -> tuple[SpanResult, ...]:
    """Return, for each span of the text, whether it was read correctly.

    A span is wrong if one of its words is wrong, or if words were inserted inside it. It is also
    wrong if an insertion at one of its ends changes its value, as with "$1.45" for "$45".
    """
    if not any(segment.kind for segment in segments):
        return ()
    transcript_arcs = hypothesis.first_arcs

    def changes_value(inserted: int, neighbour: int) -> bool:
        """Tell whether an inserted word is a number, or is in one segment with its neighbour."""
        _, word, _, position = transcript_arcs[inserted]
        if any(arc[POSITION] == position for arc in transcript_arcs[neighbour : neighbour + 1]):
            return True
        return is_number_word(word, lang)

    # The loop sees insertions as gaps between edits. This last edit reveals a gap at the very end.
    n_words = len(transcript_arcs)
    end_marker = Edit("match", ((0, "", 0, len(segments)),), n_words, n_words)
    without_insertions = [edit for edit in edits if edit.arcs]
    wrong_positions = set()
    previous_position, previous_stop = -1, 0
    for operation, arcs, start, stop in (*without_insertions, end_marker):
        position = arcs[0][POSITION]
        if operation != "match":
            wrong_positions.add(position)
        if start > previous_stop:
            if position == previous_position or changes_value(previous_stop, previous_stop - 1):
                wrong_positions.add(previous_position)
            if changes_value(start - 1, start):
                wrong_positions.add(position)
        previous_position, previous_stop = arcs[-1][POSITION], stop
    return tuple(
        SpanResult(segment.kind, segment.written, position not in wrong_positions)
        for position, segment in enumerate(segments)
        if segment.kind
    )
