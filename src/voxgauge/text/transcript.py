"""An index of a transcript, which finds where a sequence of the text's words occurs in it.

A *column* is a place between two words of the transcript's first path: column 0 is before the
first word. A match starts and stops at columns.

Spaces usually do not count, so "wood cutters" matches "woodcutters". A match can therefore take
several words of either side, and the aligner extends it by one word of the text at a time.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxgauge.text.lattice import LOOSE, SOURCE, VERBATIM, Lattice

# A cursor is a match that has begun and is not finished. It holds the column where it began, the
# unmatched letters of the transcript's current word, that word's grade, and the node after it.
Cursor: TypeAlias = tuple[int, str, int, int]


@dataclass(eq=False, slots=True)
class OpenMatches:
    """All the matches that a sequence of the text's words has begun and not finished."""

    # The key is the next unmatched letter or, where spaces count, the whole next word.
    cursors: dict[str, list[Cursor]]
    # This caches the results of `TranscriptIndex.advance`, by the text's word and its grade.
    results: dict[tuple[str, int], "MatchProgress"] = field(default_factory=dict)


class FinishedMatches(dict[int, set[int]]):
    """Complete matches. Each column where a match stops maps to the columns where those start."""

    @cached_property
    def arrays(self) -> NDArray[np.int64]:
        """The same matches as an array with two rows: the starts and the stops."""
        return np.array([(start, stop) for stop in self for start in self[stop]]).T.copy()


# The matches that a word finishes and those that it leaves open, or None if there are neither.
MatchProgress: TypeAlias = tuple[FinishedMatches, OpenMatches | None] | None


class TranscriptLattice(NamedTuple):
    """The readings of a transcript, with the rule by which its words match those of a text.

    Errors are counted on the words of the first path. Another path, such as "1987" read as a year
    and not as a cardinal, can replace them wherever it matches the text exactly.

    With a `spelling_key`, a word also matches by the key that this function gives it, and spaces
    count only beside digits. Without one, only equal words match.
    """

    lattice: Lattice
    spelling_key: Callable[[str], str] | None = None


class TranscriptIndex:
    """A transcript's lattice, arranged so that the words of a text can be looked up in it."""

    def __init__(self, lattice: Lattice, spelling_key: Callable[[str], str] | None) -> None:
        path_nodes = [*[arc[SOURCE] for arc in lattice.first_path()], lattice.finals[0]]
        self.length = len(path_nodes) - 1  # the number of words on the first path
        self._spelling_key = spelling_key
        self._column_of_node = {node: column for column, node in enumerate(path_nodes)}
        # For each node, this lists the word, the grade and the target of each arc that leaves it.
        self._outgoing: list[list[tuple[str, int, int]]] = [[] for _ in lattice.incoming]
        for target, arcs in enumerate(lattice.incoming):
            for source, word, grade, _ in arcs:
                self._outgoing[source].append((word, grade, target))
                key = spelling_key(word) if spelling_key else word
                if key != word:
                    self._outgoing[source].append((key, grade, target))
        self._known_open_matches: dict[frozenset[Cursor], OpenMatches] = {}
        first_cursors = [
            (column, *arc)
            for node, column in self._column_of_node.items()
            for arc in self._outgoing[node]
        ]
        self.at_every_column = self._open_matches(first_cursors)  # a new match starts from these

    def advance(self, matches: OpenMatches, word: str, grade: int) -> MatchProgress:
        """Extend the open matches by the text's next word. Return None if it fits none of them."""
        cursors = matches.cursors
        candidates = []
        if self._spelling_key is None:
            if word in cursors:
                candidates.append((word, cursors[word]))
        else:
            if word[0] in cursors:
                candidates.append((word, cursors[word[0]]))
            key = self._spelling_key(word)
            if key != word and key[0] in cursors:
                candidates.append((key, cursors[key[0]]))
        if not candidates:
            return None
        if (word, grade) not in matches.results:
            matches.results[word, grade] = self._match_letters(candidates, grade)
        return matches.results[word, grade]

    def _match_letters(self, pending: list[tuple[str, list[Cursor]]], grade: int) -> MatchProgress:
        """Match the letters of one word of the text, in each spelling, against its cursors."""
        finished = FinishedMatches()
        unfinished: list[Cursor] = []
        visited = set()
        while pending:
            wanted, cursors = pending.pop()
            for start, letters, transcript_grade, target in cursors:
                if letters == wanted:  # Both words end here.
                    if grade + transcript_grade > LOOSE:
                        continue
                    if target in self._column_of_node:
                        finished.setdefault(self._column_of_node[target], set()).add(start)
                    else:
                        unfinished += [(start, *arc) for arc in self._outgoing[target]]
                elif letters.startswith(wanted):  # The transcript's word is longer.
                    if _may_be_split(letters, grade, transcript_grade):
                        unfinished.append((start, letters[len(wanted) :], transcript_grade, target))
                elif wanted.startswith(letters) and _may_be_split(wanted, grade, transcript_grade):
                    # The text's word is longer, so its rest must match the transcript's next word.
                    rest = wanted[len(letters) :]
                    if (start, target, rest) not in visited:
                        visited.add((start, target, rest))
                        pending.append((rest, self._next_cursors(start, target, rest)))
        if not unfinished:
            return (finished, None) if finished else None
        # Readings that leave the same cursors share one object, so the work does not multiply.
        identity = frozenset(unfinished)
        if identity not in self._known_open_matches:
            self._known_open_matches[identity] = self._open_matches(list(dict.fromkeys(unfinished)))
        return finished, self._known_open_matches[identity]

    def _next_cursors(self, start: int, node: int, rest: str) -> list[Cursor]:
        """Return a cursor for each word after `node` in which the `rest` of a word may continue.

        The word may not end on the name of a sign that can also be silent. Otherwise, in the
        Spanish "1/1/1/…", each "uno" would match "un" and "o", and every match would stay open.
        """
        arcs = self._outgoing[node]
        cursors = []
        for word, grade, target in arcs:
            ends_on_optional_word = (
                word == rest
                and target not in self._column_of_node
                and any(following in arcs for following in self._outgoing[target][:1])
            )
            if not ends_on_optional_word:
                cursors.append((start, word, grade, target))
        return cursors

    def _open_matches(self, cursors: list[Cursor]) -> OpenMatches:
        """Group the cursors by what the text's next word must begin with."""
        grouped = defaultdict(list)
        for cursor in cursors:
            letters = cursor[1]
            grouped[letters[0] if self._spelling_key else letters].append(cursor)
        return OpenMatches(grouped)


def _may_be_split(word: str, *grades: int) -> bool:
    """Tell whether a word may match several words of the other side. "23" may not match "2 3"."""
    if VERBATIM in grades or sum(grades) > LOOSE:
        return False
    return word.isalpha() or not any(map(str.isdigit, word))
