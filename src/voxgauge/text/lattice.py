"""Readings as expressions, and the word graph that they compile to.

A reading is a word, a tuple (one part after another), an `Either` or a `Graded`. Its *first* path
takes the first option of every `Either`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, TypeAlias

# How far a word is from what was written. Two words can match only if their grades add up to at
# most LOOSE, so "seven twenty five" reads both "$7.25" and "725", yet those two do not match.
VERBATIM = -1  # a span as written: it can match, but errors are counted on spoken words
SPELLED = 0  # written out in letters, even inside a span
FIRM = 1  # part of a reading that pins the value down
LOOSE = 2  # part of a reading that other values share


# Neither is ever changed, but a frozen class takes three times as long to make.
@dataclass(unsafe_hash=True, slots=True)
class Either:
    options: tuple["Reading", ...]


@dataclass(unsafe_hash=True, slots=True)
class Graded:
    grade: int
    reading: "Reading"


Reading: TypeAlias = "str | tuple[Reading, ...] | Either | Graded"
SILENT: Reading = ()


def either(*options: "Reading | None") -> Reading:
    """Any one of the options that are not None."""
    kept: list[Reading] = []
    for option in options:
        if option is not None and option not in kept:
            kept.append(option)
    return kept[0] if len(kept) == 1 else Either(tuple(kept))


def loose(reading: Reading) -> Reading:
    return Graded(LOOSE, reading)


def voiced(reading: Reading) -> "Reading | None":
    """Without the option of saying nothing."""
    if not isinstance(reading, Either):
        return reading or None
    options = [option for option in map(voiced, reading.options) if option]
    return either(*options) if options else None


def first_path(reading: Reading, grade: int = SPELLED) -> list[tuple[str, int]]:
    """The words of the first path, with their grades."""
    if isinstance(reading, str):
        return [(reading, grade)]
    if isinstance(reading, Either):
        return first_path(reading.options[0], grade)
    if isinstance(reading, Graded):
        own = SPELLED if reading.grade == SPELLED else max(grade, reading.grade)
        return first_path(reading.reading, own)
    return [word for part in reading for word in first_path(part, grade)]


def spoken_paths(reading: Reading) -> Iterator[tuple[str, ...]]:
    """Every path, lazily. For showing examples and for tests: scoring never lists them."""
    if isinstance(reading, str):
        yield (reading,)
    elif isinstance(reading, Either):
        for option in reading.options:
            yield from spoken_paths(option)
    elif isinstance(reading, Graded):
        if reading.grade != VERBATIM:
            yield from spoken_paths(reading.reading)
    elif len(reading) > 1:
        half = len(reading) // 2
        for head in spoken_paths(reading[:half]):
            for tail in spoken_paths(reading[half:]):
                yield head + tail
    else:
        yield from spoken_paths(reading[0]) if reading else [()]


Phonemes: TypeAlias = tuple[str, ...]  # of one word, in ARPAbet


class GivenSound(NamedTuple):
    """The sound that a text's markup gives for one word. At most one of its forms is filled."""

    arpabet: Phonemes = ()
    pinyin: str = ""  # one syllable, with its tone mark
    may_drop_r: bool = False  # the phonemes may be British, with no r after a vowel

    @property
    def is_known(self) -> bool:
        """Whether a word can be checked against it."""
        return bool(self.arpabet or self.pinyin)


class Segment(NamedTuple):
    """A word or a span of a text."""

    start: int
    written: str
    kind: str  # empty for a plain word
    reading: Reading
    sounds: tuple[GivenSound, ...] = ()  # any word with one of these sounds is accepted too

    @property
    def end(self) -> int:
        return self.start + len(self.written)


# (source node, word, grade, position). A plain tuple, because a chapter makes 100,000 of them.
Arc: TypeAlias = tuple[int, str, int, int]
SOURCE: Final = 0
WORD: Final = 1
GRADE: Final = 2
POSITION: Final = 3


class Detour(NamedTuple):
    """Another way to read the segments from `start` up to `stop`."""

    start: int
    stop: int
    reading: Reading


_MOST_SKIPPED = 8


def _narrowed(frontier: list[int]) -> list[int]:
    """Each of a row of signs that may be silent would need an arc from every earlier one. A path
    may skip them all, or a few at a time."""
    if len(frontier) <= _MOST_SKIPPED:
        return frontier
    return list(dict.fromkeys((frontier[0], min(frontier), *sorted(frontier)[-_MOST_SKIPPED:])))


@dataclass(slots=True)
class Lattice:
    """A word graph from node 0 to any final node. Every arc leads to a later node."""

    incoming: list[list[Arc]] = field(default_factory=lambda: [[]])
    finals: list[int] = field(default_factory=lambda: [0])

    @classmethod
    def of(cls, segments: Sequence[Reading], detours: Iterable[Detour] = ()) -> "Lattice":
        """Chain the segments. An arc's position is the index of its segment."""
        lattice = cls()
        ending_at = {detour.stop: detour for detour in detours}
        frontiers, incoming = [[0]], lattice.incoming
        for position, reading in enumerate(segments):
            detour = ending_at.get(position + 1)
            if isinstance(reading, str) and not detour and len(frontiers[-1]) == 1:
                incoming.append([(frontiers[-1][0], reading, SPELLED, position)])
                frontiers.append([len(incoming) - 1])
                continue
            arcs = lattice._extend(frontiers[-1], reading, SPELLED, position)
            if detour:
                start = detour.start
                arcs += lattice._extend(frontiers[start], detour.reading, SPELLED, start)
            frontiers.append(_narrowed(lattice._close(arcs, position)))
        lattice.finals = frontiers[-1]
        return lattice

    def add_node(self, arcs: list[Arc]) -> int:
        self.incoming.append(arcs)
        return len(self.incoming) - 1

    def first_path(self) -> list[Arc]:
        path = []
        node = self.finals[0]
        while node:
            path.append(arc := self.incoming[node][0])
            node = arc[SOURCE]
        return path[::-1]

    def _extend(self, sources: list[int], reading: Reading, grade: int, position: int) -> list[Arc]:
        """The last arcs of `reading`, still without a target. An empty word stands for a skip."""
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
        """Give the arcs one target. Returns the nodes to go on from, the first path's first."""
        if len(arcs) == 1 and arcs[0][WORD]:
            return [self.add_node(arcs)]
        spoken = [arc for arc in arcs if arc[WORD]]
        if all(arc[GRADE] == VERBATIM for arc in spoken):  # errors need a way into every node
            return list(dict.fromkeys(arc[SOURCE] for arc in arcs if not arc[WORD]))
        target = self.add_node(spoken)
        return list(dict.fromkeys(target if arc[WORD] else arc[SOURCE] for arc in arcs))

    def _close(self, arcs: list[Arc], position: int) -> list[int]:
        """Like `_join`, but the paths that skip a segment's last words end on its target too."""
        closed = []
        for arc in arcs:
            earlier = () if arc[WORD] else self.incoming[arc[SOURCE]]
            closed += earlier if earlier and earlier[0][POSITION] == position else [arc]
        return self._join(closed)
