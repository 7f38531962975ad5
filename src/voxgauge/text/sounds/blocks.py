"""Blocks, which pair words of a text with words of its transcript, and the best chain of them."""

from collections.abc import Iterator
from typing import NamedTuple

_MAX_DRIFT = 4  # words by which a block may lie off the diagonal of its window


class WordBlock(NamedTuple):
    """A range of the text's words, and the range of the transcript's words that goes with it."""

    text_start: int
    text_stop: int
    transcript_start: int
    transcript_stop: int

    @property
    def text_range(self) -> range:
        return range(self.text_start, self.text_stop)

    @property
    def transcript_range(self) -> range:
        return range(self.transcript_start, self.transcript_stop)

    @property
    def end(self) -> "WordBlock":
        """The empty block at the end of this one."""
        return self._replace(text_start=self.text_stop, transcript_start=self.transcript_stop)


def transcript_stretches(window: WordBlock, max_words: int) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of every run of up to `max_words` transcript words in a window."""
    for start in window.transcript_range:
        for stop in range(start + 1, min(start + max_words, window.transcript_stop) + 1):
            yield start, stop


def is_near_diagonal(block: WordBlock, window: WordBlock) -> bool:
    """Tell whether a block has about the same place on both sides, counted from either end."""
    shifts = window.transcript_start - window.text_start, window.transcript_stop - window.text_stop
    shift = block.transcript_start - block.text_start
    return min(shifts) - _MAX_DRIFT <= shift <= max(shifts) + _MAX_DRIFT


def best_chain(blocks: list[WordBlock], window: WordBlock) -> tuple[int, list[WordBlock]]:
    """Choose sorted blocks that do not cross, so that the fewest errors are left between them.

    Return that number of errors and the blocks. In a tie, the chain with more blocks wins.
    """
    # For each block so far: the errors of the best chain to its end, where that is, and the chain.
    chains: list[tuple[int, int, int, list[WordBlock]]] = [
        (0, window.text_start, window.transcript_start, [])
    ]
    for block in (*blocks, window.end):
        extensions = []
        for n_errors, text_stop, transcript_stop, chain in chains:
            gaps = block.text_start - text_stop, block.transcript_start - transcript_stop
            if min(gaps) >= 0:
                extensions.append((n_errors + max(gaps), -len(chain), chain))
        n_errors, _, chain = min(extensions)
        chains.append((n_errors, block.text_stop, block.transcript_stop, [*chain, block]))
    return n_errors, chain
