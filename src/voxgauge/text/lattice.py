"""Readings as expressions, and the lattice (word graph) that they are compiled to.

A `Reading` stands for a set of word sequences, which are called its paths. It is one of:

- a string, which is one word;
- a tuple of readings, which are said one after another (the empty tuple is silence);
- an `Either`, which is a choice among readings;
- a `Graded`, which gives the words of a reading a grade.

The *first path* takes the first option of every `Either`. It is the usual way to say the text.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, TypeAlias

# A word's grade tells how far the word is from what was written. A word of the text matches a word
# of the transcript only if their grades add up to at most LOOSE. For example, "seven twenty five"
# is a LOOSE reading of both "$7.25" and "725". Each of the two matches those words where they are
# SPELLED, but the two do not match each other.
VERBATIM = -1  # a span as it is written; it can match, but it cannot be substituted or deleted
SPELLED = 0  # a word that is written out in letters, even inside a span
FIRM = 1  # a word of a reading that only this written value has
LOOSE = 2  # a word of a reading that other written values have too

_MAX_SKIPPED_NODES = 8


# These two classes are never changed. They are not frozen, because a frozen dataclass takes three
# times as long to create.
@dataclass(unsafe_hash=True, slots=True)
class Either:
    """A choice among readings. The first option is the usual one."""

    options: tuple["Reading", ...]


@dataclass(unsafe_hash=True, slots=True)
class Graded:
    """A reading whose words have a grade, such as FIRM or LOOSE."""

    grade: int
    reading: "Reading"


Reading: TypeAlias = "str | tuple[Reading, ...] | Either | Graded"
SILENT: Reading = ()


def either(*options: "Reading | None") -> Reading:
    """Return a choice among the options, without duplicates and without those that are None."""
    kept: list[Reading] = []
    for option in options:
        if option is not None and option not in kept:
            kept.append(option)
    return kept[0] if len(kept) == 1 else Either(tuple(kept))


def loose(reading: Reading) -> Reading:
    """Return the reading with the grade LOOSE, so that it matches only words in letters."""
    return Graded(LOOSE, reading)


def without_silence(reading: Reading) -> "Reading | None":
    """Return the reading without its option of saying nothing, or None if it has no other."""
    if not isinstance(reading, Either):
        return reading or None
    options = [option for option in map(without_silence, reading.options) if option]
    return either(*options) if options else None


def first_path(reading: Reading, grade: int = SPELLED) -> list[tuple[str, int]]:
    """Return the words of the first path, each with its grade."""
    if isinstance(reading, str):
        return [(reading, grade)]
    if isinstance(reading, Either):
        return first_path(reading.options[0], grade)
    if isinstance(reading, Graded):
        inner_grade = SPELLED if reading.grade == SPELLED else max(grade, reading.grade)
        return first_path(reading.reading, inner_grade)
    return [word for part in reading for word in first_path(part, grade)]


def spoken_paths(reading: Reading) -> Iterator[tuple[str, ...]]:
    """Yield the words of every path that is not VERBATIM.

    A long text has far too many paths to list, so the aligner uses a `Lattice` instead.
    """
    if isinstance(reading, str):
        yield (reading,)
    elif isinstance(reading, Either):
        for option in reading.options:
            yield from spoken_paths(option)
    elif isinstance(reading, Graded):
        if reading.grade != VERBATIM:
            yield from spoken_paths(reading.reading)
    elif len(reading) > 1:
        half = len(reading) // 2  # Halving keeps the recursion shallow.
        for head in spoken_paths(reading[:half]):
            for tail in spoken_paths(reading[half:]):
                yield head + tail
    elif reading:
        yield from spoken_paths(reading[0])
    else:
        yield ()


Phonemes: TypeAlias = tuple[str, ...]  # the phonemes of one word, in ARPAbet


class GivenSound(NamedTuple):
    """The pronunciation that markup or a lexicon gives for one word.

    It is in ARPAbet or in pinyin. Both are empty if we cannot read its alphabet.
    """

    arpabet: Phonemes = ()
    pinyin: str = ""  # one syllable, with its tone mark
    may_drop_r: bool = False  # the phonemes may be British, with no r after a vowel

    @property
    def is_known(self) -> bool:
        """Whether a word can be checked against this pronunciation."""
        return bool(self.arpabet or self.pinyin)


class Segment(NamedTuple):
    """A plain word of a text, or a span such as a date or a price, with its readings."""

    start: int  # in characters
    written: str
    kind: str  # the kind of span, such as "date"; empty for a plain word
    reading: Reading
    sounds: tuple[GivenSound, ...] = ()  # any word with one of these sounds is accepted too

    @property
    def end(self) -> int:
        return self.start + len(self.written)


# An arc is an edge of a lattice: the node that it leaves, its word, the word's grade, and the
# position (index) of the segment that it reads. It is a plain tuple, because the lattice of a
# chapter has 100,000 arcs. The constants below are the indexes of its fields.
Arc: TypeAlias = tuple[int, str, int, int]
SOURCE: Final = 0
WORD: Final = 1
GRADE: Final = 2
POSITION: Final = 3


class AlternativeReading(NamedTuple):
    """Another way to read the segments from position `start` up to position `stop`."""

    start: int
    stop: int
    reading: Reading


@dataclass(slots=True)
class Lattice:
    """A word graph, whose paths lead from node 0 to any final node.

    Every arc leads to a node with a higher number. A node's first arc is on the first path.
    """

    incoming: list[list[Arc]] = field(default_factory=lambda: [[]])  # the arcs into each node
    finals: list[int] = field(default_factory=lambda: [0])

    @classmethod
    def of(
        cls, readings: Sequence[Reading], alternatives: Iterable[AlternativeReading] = ()
    ) -> "Lattice":
        """Build the lattice that says the readings of a text's segments one after another."""
        lattice = cls()
        incoming = lattice.incoming
        alternative_ending_at = {alternative.stop: alternative for alternative in alternatives}
        frontiers = [[0]]  # for each position, the nodes where that segment can begin
        for position, reading in enumerate(readings):
            alternative = alternative_ending_at.get(position + 1)
            if isinstance(reading, str) and not alternative and len(frontiers[-1]) == 1:
                # Most segments are one plain word, which needs one arc and one node.
                incoming.append([(frontiers[-1][0], reading, SPELLED, position)])
                frontiers.append([len(incoming) - 1])
                continue
            arcs = lattice._extend(frontiers[-1], reading, SPELLED, position)
            if alternative:
                start = alternative.start
                arcs += lattice._extend(frontiers[start], alternative.reading, SPELLED, start)
            frontiers.append(_limit_frontier(lattice._end_segment(arcs, position)))
        lattice.finals = frontiers[-1]
        return lattice

    def add_node(self, arcs: list[Arc]) -> int:
        """Add a node that these arcs lead to, and return its number."""
        self.incoming.append(arcs)
        return len(self.incoming) - 1

    def first_path(self) -> list[Arc]:
        """Return the arcs of the first path, in order."""
        path = []
        node = self.finals[0]
        while node:
            arc = self.incoming[node][0]
            path.append(arc)
            node = arc[SOURCE]
        return path[::-1]

    def _extend(self, sources: list[int], reading: Reading, grade: int, position: int) -> list[Arc]:
        """Add a reading after the nodes `sources`, and return its last arcs.

        Those arcs have no target node yet. An arc with an empty word stands for silence.
        """
        if isinstance(reading, str):
            if len(sources) == 1:
                return [(sources[0], reading, grade, position)]
            return [(source, reading, grade, position) for source in sources]
        if isinstance(reading, Either):
            arcs = []
            for option in reading.options:
                arcs += self._extend(sources, option, grade, position)
            return arcs
        if isinstance(reading, Graded):
            grade = reading.grade if reading.grade <= SPELLED else max(grade, reading.grade)
            return self._extend(sources, reading.reading, grade, position)
        for part in reading[:-1]:
            sources = self._join(self._extend(sources, part, grade, position))
        return self._extend(sources, reading[-1] if reading else "", grade, position)

    def _join(self, arcs: list[Arc]) -> list[int]:
        """Lead the arcs to one new node, and return the nodes where the next word can begin.

        Those are the new node and the source of each silent arc. The first path's node is first.
        """
        if len(arcs) == 1 and arcs[0][WORD]:
            return [self.add_node(arcs)]
        spoken = [arc for arc in arcs if arc[WORD]]
        if all(arc[GRADE] == VERBATIM for arc in spoken):
            # No node is added, because every node needs an arc that can be substituted or deleted.
            return list(dict.fromkeys(arc[SOURCE] for arc in arcs if not arc[WORD]))
        target = self.add_node(spoken)
        return list(dict.fromkeys(target if arc[WORD] else arc[SOURCE] for arc in arcs))

    def _end_segment(self, arcs: list[Arc], position: int) -> list[int]:
        """Join the last arcs of a segment, and return the nodes where the next one can begin.

        If a path ends in silence, its last spoken word in this segment leads to the new node too.
        """
        last_arcs = []
        for arc in arcs:
            before_silence = () if arc[WORD] else self.incoming[arc[SOURCE]]
            if before_silence and before_silence[0][POSITION] == position:
                last_arcs.extend(before_silence)
            else:
                last_arcs.append(arc)
        return self._join(last_arcs)


def _limit_frontier(frontier: list[int]) -> list[int]:
    """Return a limited number of the nodes where the next segment can begin.

    In a long row of signs that may be silent, each would need an arc from every earlier one. With
    the nodes that are kept, a path can skip the whole row, or a few signs at a time.
    """
    if len(frontier) <= _MAX_SKIPPED_NODES:
        return frontier
    latest = sorted(frontier)[-_MAX_SKIPPED_NODES:]
    return list(dict.fromkeys((frontier[0], min(frontier), *latest)))
