"""Sets aside the words at the start and at the end that a text and a transcript have in common.

Most of a typical sentence is right, so only a short middle part is left for the aligner. The
alignment is the same as without this step.
"""

from collections.abc import Iterable
from typing import NamedTuple

from voxgauge.text.lattice import GRADE, LOOSE, SOURCE, WORD, Arc, Lattice

_MAX_ANCHOR_TRIES = 8  # Each try reads the whole lattice, so their number is limited.


class TrimmedLattice(NamedTuple):
    """The arcs that match at the start, the lattice of the middle, and the arcs at the end."""

    head: list[Arc]
    middle: Lattice
    tail: list[Arc]


def trim_common_ends(text: Lattice, transcript: Lattice) -> tuple[TrimmedLattice, TrimmedLattice]:
    """Split the lattices of a text and of its transcript where their common ends stop.

    The innermost word of each end must be an anchor on both sides. No match can reach across an
    anchor, so the split cannot hide a better alignment.
    """
    text_path, transcript_path = _FirstPath(text), _FirstPath(transcript)

    def is_anchor(index: int) -> bool:
        return text_path.is_anchor(index) and transcript_path.is_anchor(index)

    n_common = _count_common_words(text_path.arcs, transcript_path.arcs)
    lengths = range(n_common, 0, -1)[:_MAX_ANCHOR_TRIES]
    n_head = next((length for length in lengths if is_anchor(length - 1)), 0)

    n_common = _count_common_words(
        reversed(text_path.arcs[n_head:]), reversed(transcript_path.arcs[n_head:])
    )
    lengths = range(n_common, 0, -1)[:_MAX_ANCHOR_TRIES]
    n_tail = next((length for length in lengths if is_anchor(-length)), 0)
    return text_path.trim(n_head, n_tail), transcript_path.trim(n_head, n_tail)


def _count_common_words(first: Iterable[Arc], second: Iterable[Arc]) -> int:
    """Return how many arcs match before the first pair that does not."""
    count = 0
    for one, other in zip(first, second, strict=False):
        if one[WORD] != other[WORD] or one[GRADE] + other[GRADE] > LOOSE:
            break
        count += 1
    return count


class _FirstPath:
    """The first path of a lattice, along which the lattice can be trimmed."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice = lattice
        self.arcs = lattice.first_path()
        self._all_letters = "".join([arc[WORD] for arcs in lattice.incoming for arc in arcs])

    def is_anchor(self, index: int) -> bool:
        """Tell whether every path has the word at `index`, and its letters occur nowhere else."""
        arc = self.arcs[index]
        source, word, _, _ = arc
        incoming = self._lattice.incoming
        if not word.isalpha() or self._all_letters.count(word) != 1:
            return False
        if incoming[source + 1] != [arc] or min(self._lattice.finals) <= source:
            return False
        bypasses = [one for arcs in incoming[source + 2 :] for one in arcs if one[SOURCE] <= source]
        return not bypasses

    def trim(self, n_head: int, n_tail: int) -> TrimmedLattice:
        """Split off this many words at each end. The middle's nodes are numbered from 0 again."""
        arcs, incoming, finals = self.arcs, self._lattice.incoming, self._lattice.finals
        if n_tail:
            finals = [arcs[-n_tail][SOURCE]]
            incoming = incoming[: finals[0] + 1]
        if n_head:
            first = arcs[n_head - 1][SOURCE] + 1
            finals = [final - first for final in finals]
            incoming = [[]] + [
                [(source - first, word, grade, position) for source, word, grade, position in into]
                for into in incoming[first + 1 :]
            ]
        return TrimmedLattice(arcs[:n_head], Lattice(incoming, finals), arcs[len(arcs) - n_tail :])
