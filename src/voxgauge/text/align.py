"""The exact least edit distance between a lattice of readings and a transcript.

Each node of the lattice gets one NumPy row with a cell for each column of the transcript, so
Python's share of the work is linear in the text. A cell holds its cost minus that of inserting
all the words before it, which turns "insert any number of words" into a running minimum.
"""

from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxgauge.alignment import Operation
from voxgauge.text.ends import cut_ends
from voxgauge.text.heard import Finished, Heard, Index, Partial
from voxgauge.text.lattice import GRADE, SOURCE, VERBATIM, Arc, Lattice

_CELLS_AT_ONCE = 2**26  # beyond this, rows are kept a block at a time and computed twice
MAX_JOINED_WORDS = 64  # of the text, that one unbroken stretch of the transcript can match
_FEW_MATCHES = 6  # up to here a Python loop beats building arrays
# Among equal alignments a gap is kept in one piece, so that a transcript cut short shows as one run
# of deletions at the end.
_GAPS: tuple[Operation, ...] = ("deletion", "insertion")

Row = NDArray[np.signedinteger]
_minimum, _running_minimum = np.minimum, np.minimum.accumulate
_new = tuple.__new__  # twice as quick as a named tuple's own


class Edit(NamedTuple):
    """Arcs of the lattice set against the transcript's columns from `start` to `stop`."""

    operation: Operation
    arcs: tuple[Arc, ...]
    start: int
    stop: int


_Run: TypeAlias = tuple[tuple[Arc, ...], Row]  # consecutive arcs, and the row where they begin
# A node's row, the matches that end there, and those that have begun at a node and go on.
_Node: TypeAlias = tuple[Row, list[tuple[_Run, Finished]], dict[tuple[int, Partial], _Run]]


def align(lattice: Lattice, heard: Heard, reward: Fraction = Fraction(0)) -> list[Edit]:
    """The edits of the path with the least `errors - reward * words`."""
    if heard.spelling is None:  # published protocols break ties over the whole text
        return _Table(lattice, Index(*heard), reward).trace(_GAPS)
    (head, ours, tail), (_, theirs, _) = cut_ends(lattice, heard.lattice)
    index = Index(theirs, heard.spelling)
    middle = _Table(ours, index, reward).trace(() if tail else _GAPS)
    shift = len(head)
    return [
        *as_matches(head, 0),
        *[Edit(kind, arcs, start + shift, stop + shift) for kind, arcs, start, stop in middle],
        *as_matches(tail, shift + index.length),
    ]


def as_matches(arcs: list[Arc], start: int) -> list[Edit]:
    """Each arc as a match of one column, from `start` on."""
    return [_new(Edit, ("match", (arc,), at, at + 1)) for at, arc in enumerate(arcs, start)]


def align_by_rate(lattice: Lattice, heard: Heard) -> list[Edit]:
    """The edits of the path with the least `errors / words` (Dinkelbach's method)."""
    best = align(lattice, heard)
    while rate := _rate(best):
        edits = align(lattice, heard, rate)
        if _rate(edits) >= rate:
            break
        best = edits
    return best


def _rate(edits: list[Edit]) -> Fraction:
    errors = sum(edit.operation != "match" for edit in edits)
    return Fraction(errors, max(sum(len(edit.arcs) for edit in edits), 1))


class _Table:
    def __init__(self, lattice: Lattice, heard: Index, reward: Fraction) -> None:
        self.lattice, self.heard = lattice, heard
        self.error, self.reward = reward.denominator, reward.numerator
        size, columns = len(lattice.incoming), heard.length + 1
        dtype = np.min_scalar_type(-max((size + columns) * (self.error + self.reward), 2**15))
        self.block = max(_CELLS_AT_ONCE // columns, 1)
        self.one_error = np.full(columns, self.error, dtype)  # quicker to add than an int
        self.nodes: dict[int, _Node] = {0: (np.zeros(columns, dtype), [], {})}
        self.checkpoints = [self.nodes]
        self.loaded = -1
        self._load(0)
        if size > self.block:
            last_use = {
                arc[SOURCE]: node for node, arcs in enumerate(lattice.incoming) for arc in arcs
            } | dict.fromkeys(lattice.finals, size)
            for first in range(self.block, size, self.block):
                self.checkpoints.append(
                    {
                        node: kept
                        for node, kept in self.nodes.items()
                        if last_use.get(node, 0) >= first
                    }
                )
                self._load(first // self.block)

    def _load(self, block: int) -> None:
        self.loaded, self.nodes = block, dict(self.checkpoints[block])
        first = block * self.block
        for node in range(max(first, 1), min(first + self.block, len(self.lattice.incoming))):
            self.nodes[node] = self._fill(self.lattice.incoming[node])

    def _fill(self, arcs: list[Arc]) -> _Node:
        follow, anywhere = self.heard.follow, self.heard.anywhere
        matches: list[tuple[_Run, Finished]] = []
        unfinished: dict[tuple[int, Partial], _Run] = {}
        sources = {}
        for arc in arcs:
            source, word, grade, _ = arc
            before, _, begun = self.nodes[source]
            if grade != VERBATIM:
                sources[source] = before
            if found := follow(anywhere, word, grade):
                if found[0]:
                    matches.append((((arc,), before), found[0]))
                if found[1]:
                    unfinished.setdefault((source, found[1]), ((arc,), before))
            for (origin, partial), (earlier, origin_row) in begun.items():
                if found := follow(partial, word, grade):
                    run = ((*earlier, arc), origin_row)
                    if found[0]:
                        matches.append((run, found[0]))
                    if found[1] and len(earlier) + 1 < MAX_JOINED_WORDS:
                        unfinished.setdefault((origin, found[1]), run)

        least = reduce(_minimum, sources.values())
        row = least + self.one_error  # a deletion
        tail = row[1:]
        _minimum(tail, least[:-1], out=tail)  # or a substitution
        if self.reward:
            row -= self.reward
        if matches:
            self._take_matches(row, matches)
        return row, matches, unfinished

    def _take_matches(self, row: Row, matches: list[tuple[_Run, Finished]]) -> None:
        for (arcs, origin), finished in matches:
            reward = len(arcs) * self.reward
            if len(finished) > _FEW_MATCHES:
                begins, stops = finished.arrays
                costs = origin[begins] - (stops - begins) * self.error - reward
                np.minimum.at(row, stops, costs.astype(row.dtype))
                continue
            for stop, starts in finished.items():
                for start in starts:
                    cost = origin.item(start) - (stop - start) * self.error - reward
                    if cost < row.item(stop):
                        row[stop] = cost
        _running_minimum(row, 0, None, row)

    def _match_cost(self, run: _Run, start: int, stop: int) -> int:
        arcs, origin = run
        before: int = origin.item(start)
        return before - (stop - start) * self.error - len(arcs) * self.reward

    def trace(self, gaps: tuple[Operation, ...]) -> list[Edit]:
        column = self.heard.length
        node = min(self.lattice.finals, key=lambda final: self.nodes[final][0].item(column))
        edits = []
        while node:
            if node // self.block != self.loaded:
                self._load(node // self.block)
            for operation in (*gaps, "match", "substitution", "deletion", "insertion"):
                if edit := self._last_edit(operation, node, column):
                    break
            assert edit is not None
            edits.append(edit)
            gaps = (operation,) if operation in _GAPS else ()
            node, column = edit.arcs[0][SOURCE] if edit.arcs else node, edit.start
        edits += [Edit("insertion", (), at, at + 1) for at in reversed(range(column))]
        return edits[::-1]

    def _last_edit(self, operation: Operation, node: int, column: int) -> Edit | None:
        """An edit of this kind that ends a cheapest path to the cell, if there is one."""
        row, matches, _ = self.nodes[node]
        cost = row.item(column)
        if operation == "match":
            for run, finished in matches:
                for start in finished.get(column, ()):
                    if self._match_cost(run, start, column) == cost:
                        return Edit(operation, run[0], start, column)
        elif operation == "insertion":
            if column and row.item(column - 1) == cost:
                return Edit(operation, (), column - 1, column)
        elif operation == "deletion" or column:
            start = column if operation == "deletion" else column - 1
            wanted = cost + self.reward - (self.error if operation == "deletion" else 0)
            for arc in self.lattice.incoming[node]:
                if arc[GRADE] != VERBATIM and self.nodes[arc[SOURCE]][0].item(start) == wanted:
                    return Edit(operation, (arc,), start, column)
        return None
