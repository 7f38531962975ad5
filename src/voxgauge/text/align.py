"""Finds the path through a text's lattice with the least edit distance to a transcript.

This is the usual dynamic programme for edit distance, with a row for each node of the lattice and a
column for each place between the transcript's words. The result is exact. A row is one NumPy array,
so the work done in Python grows only with the length of the text.

A cell stores its cost minus the cost of inserting all the transcript's words before it. An
insertion then leaves the stored value unchanged, so all the insertions of a row are found by one
running minimum. Likewise a substitution adds nothing, a deletion adds one error, and a match
subtracts one error for each word of the transcript that it covers.
"""

from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxgauge.alignment import Operation
from voxgauge.text.ends import trim_common_ends
from voxgauge.text.lattice import GRADE, SOURCE, VERBATIM, Arc, Lattice
from voxgauge.text.transcript import (
    FinishedMatches,
    OpenMatches,
    TranscriptIndex,
    TranscriptLattice,
)

_CELLS_AT_ONCE = 2**26  # A larger table is kept one block of rows at a time, and computed twice.
_MAX_JOINED_WORDS = 64  # One match covers at most this many words of the text.
_FEW_MATCHES = 6  # For up to this many matches, a Python loop is quicker than NumPy.
# Among equally good alignments, we prefer one that keeps a gap in one piece. A transcript that is
# cut short then shows as one run of deletions at the end.
_GAP_OPERATIONS: tuple[Operation, ...] = ("deletion", "insertion")


class Edit(NamedTuple):
    """One step of an alignment: arcs of the text, and the transcript's words `start` to `stop`.

    An insertion has no arc, and a deletion has no word. Only a match can have several of either.
    """

    operation: Operation
    arcs: tuple[Arc, ...]
    start: int
    stop: int


_CostRow: TypeAlias = NDArray[np.signedinteger]
# An arc sequence is consecutive arcs of the text, with the row of the node where they begin.
_ArcSequence: TypeAlias = tuple[tuple[Arc, ...], _CostRow]
# These are the matches that end at a node, and those that pass through it. The key of an open
# match is the node where it began, with its state in the transcript.
_EndingMatches: TypeAlias = list[tuple[_ArcSequence, FinishedMatches]]
_PassingMatches: TypeAlias = dict[tuple[int, OpenMatches], _ArcSequence]
_NodeState: TypeAlias = tuple[_CostRow, _EndingMatches, _PassingMatches]


def align(
    text: Lattice, transcript: TranscriptLattice, word_bonus: Fraction = Fraction(0)
) -> list[Edit]:
    """Return the edits of the text's path that has the least `errors - word_bonus * words`."""
    if transcript.spelling_key is None:
        # The ends are not trimmed, because the published protocols break ties over the whole text.
        index = TranscriptIndex(transcript.lattice, None)
        return _CostTable(text, index, word_bonus).backtrace(_GAP_OPERATIONS)
    (head, text_middle, tail), trimmed_transcript = trim_common_ends(text, transcript.lattice)
    index = TranscriptIndex(trimmed_transcript.middle, transcript.spelling_key)
    middle = _CostTable(text_middle, index, word_bonus).backtrace(() if tail else _GAP_OPERATIONS)
    shift = len(head)
    return [
        *as_matches(head, 0),
        *[Edit(kind, arcs, start + shift, stop + shift) for kind, arcs, start, stop in middle],
        *as_matches(tail, shift + index.length),
    ]


def as_matches(arcs: list[Arc], start: int) -> list[Edit]:
    """Return edits that match each arc with one word of the transcript, from word `start` on."""
    return [Edit("match", (arc,), column, column + 1) for column, arc in enumerate(arcs, start)]


def align_by_rate(text: Lattice, transcript: TranscriptLattice) -> list[Edit]:
    """Return the edits of the text's path that has the least `errors / words`.

    This is Dinkelbach's method: align again with the best rate so far as the bonus for each word,
    until the rate stops falling.
    """
    best = align(text, transcript)
    while rate := _error_rate(best):
        edits = align(text, transcript, rate)
        if _error_rate(edits) >= rate:
            break
        best = edits
    return best


def _error_rate(edits: list[Edit]) -> Fraction:
    errors = sum(edit.operation != "match" for edit in edits)
    return Fraction(errors, max(sum(len(edit.arcs) for edit in edits), 1))


class _CostTable:
    """The table of the dynamic programme. Creating it computes every row."""

    def __init__(self, text: Lattice, transcript: TranscriptIndex, word_bonus: Fraction) -> None:
        self._text = text
        self._transcript = transcript
        # All costs are multiplied by the denominator of the bonus, so that they are integers.
        self._error_cost = word_bonus.denominator
        self._word_bonus = word_bonus.numerator
        n_nodes, n_columns = len(text.incoming), transcript.length + 1
        largest_cost = (n_nodes + n_columns) * (self._error_cost + self._word_bonus)
        dtype = np.min_scalar_type(-max(largest_cost, 2**15))
        # NumPy adds an array more quickly than it adds a Python integer.
        self._error_row = np.full(n_columns, self._error_cost, dtype)
        self._block_size = max(_CELLS_AT_ONCE // n_columns, 1)
        self._states: dict[int, _NodeState] = {0: (np.zeros(n_columns, dtype), [], {})}
        self._checkpoints = [self._states]  # for each block, the earlier states that it needs
        self._current_block = -1
        self._compute_block(0)
        if n_nodes > self._block_size:
            self._compute_later_blocks()

    def backtrace(self, preferred: tuple[Operation, ...]) -> list[Edit]:
        """Return the edits of a cheapest path. In a tie, its last edit is one of `preferred`."""
        column = self._transcript.length
        node = min(self._text.finals, key=lambda final: self._states[final][0].item(column))
        edits = []
        while node:
            if node // self._block_size != self._current_block:
                self._compute_block(node // self._block_size)
            for operation in (*preferred, "match", "substitution", "deletion", "insertion"):
                if edit := self._last_edit(operation, node, column):
                    break
            assert edit is not None
            edits.append(edit)
            preferred = (operation,) if operation in _GAP_OPERATIONS else ()
            column = edit.start
            if edit.arcs:
                node = edit.arcs[0][SOURCE]
        edits += [Edit("insertion", (), start, start + 1) for start in reversed(range(column))]
        return edits[::-1]

    def _compute_later_blocks(self) -> None:
        """Compute each block after the first, and save what is needed to compute it again."""
        n_nodes = len(self._text.incoming)
        last_use = {
            arc[SOURCE]: node for node, arcs in enumerate(self._text.incoming) for arc in arcs
        }
        last_use |= dict.fromkeys(self._text.finals, n_nodes)
        for first in range(self._block_size, n_nodes, self._block_size):
            needed = {
                node: state
                for node, state in self._states.items()
                if last_use.get(node, 0) >= first
            }
            self._checkpoints.append(needed)
            self._compute_block(first // self._block_size)

    def _compute_block(self, block: int) -> None:
        """Compute the states of one block of nodes from its checkpoint, and drop all others."""
        self._current_block = block
        self._states = dict(self._checkpoints[block])
        first = block * self._block_size
        for node in range(max(first, 1), min(first + self._block_size, len(self._text.incoming))):
            self._states[node] = self._compute_state(self._text.incoming[node])

    def _compute_state(self, arcs: list[Arc]) -> _NodeState:
        """Return the row and the matches of the node that these arcs lead to."""
        advance = self._transcript.advance
        ending: _EndingMatches = []
        passing: _PassingMatches = {}
        source_rows = {}
        for arc in arcs:
            source, word, grade, _ = arc
            source_row, _, passing_source = self._states[source]
            if grade != VERBATIM:
                source_rows[source] = source_row
            # The word may begin a match.
            if progress := advance(self._transcript.at_every_column, word, grade):
                finished, still_open = progress
                if finished:
                    ending.append((((arc,), source_row), finished))
                if still_open:
                    passing.setdefault((source, still_open), ((arc,), source_row))
            # It may also continue a match that earlier words began.
            for (origin, open_matches), (earlier_arcs, origin_row) in passing_source.items():
                if progress := advance(open_matches, word, grade):
                    finished, still_open = progress
                    sequence = ((*earlier_arcs, arc), origin_row)
                    if finished:
                        ending.append((sequence, finished))
                    if still_open and len(earlier_arcs) + 1 < _MAX_JOINED_WORDS:
                        passing.setdefault((origin, still_open), sequence)

        cheapest_source = reduce(np.minimum, source_rows.values())
        row = cheapest_source + self._error_row  # The word is deleted,
        after_first = row[1:]
        np.minimum(after_first, cheapest_source[:-1], out=after_first)  # or it is substituted.
        if self._word_bonus:
            row -= self._word_bonus
        if ending:
            self._apply_matches(row, ending)
        return row, ending, passing

    def _apply_matches(self, row: _CostRow, matches: _EndingMatches) -> None:
        """Lower the cells of `row` that a match reaches more cheaply, and the cells after them."""
        for (arcs, origin_row), finished in matches:
            bonus = len(arcs) * self._word_bonus
            if len(finished) > _FEW_MATCHES:
                all_starts, all_stops = finished.arrays
                costs = origin_row[all_starts] - (all_stops - all_starts) * self._error_cost - bonus
                np.minimum.at(row, all_stops, costs.astype(row.dtype))
                continue
            for stop, starts in finished.items():
                for start in starts:
                    cost = origin_row.item(start) - (stop - start) * self._error_cost - bonus
                    if cost < row.item(stop):
                        row[stop] = cost
        np.minimum.accumulate(row, out=row)  # Any number of insertions may follow.

    def _match_cost(self, sequence: _ArcSequence, start: int, stop: int) -> int:
        """Return the stored cost of the path that ends with this match."""
        arcs, origin_row = sequence
        cost_before: int = origin_row.item(start)
        return cost_before - (stop - start) * self._error_cost - len(arcs) * self._word_bonus

    def _last_edit(self, operation: Operation, node: int, column: int) -> Edit | None:
        """Return an edit of this operation that ends a cheapest path to the cell, or None."""
        row, matches, _ = self._states[node]
        cost = row.item(column)
        if operation == "match":
            for sequence, finished in matches:
                for start in finished.get(column, ()):
                    if self._match_cost(sequence, start, column) == cost:
                        return Edit(operation, sequence[0], start, column)
            return None
        if operation == "insertion":
            if column and row.item(column - 1) == cost:
                return Edit(operation, (), column - 1, column)
            return None
        if operation == "deletion":
            start, cost_before = column, cost + self._word_bonus - self._error_cost
        elif column:
            start, cost_before = column - 1, cost + self._word_bonus
        else:
            return None
        for arc in self._text.incoming[node]:
            if arc[GRADE] != VERBATIM and self._states[arc[SOURCE]][0].item(start) == cost_before:
                return Edit(operation, (arc,), start, column)
        return None
