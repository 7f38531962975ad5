"""Cuts a long clip into overlapping pieces, because aligning takes memory per frame and word."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from voxgauge.audio.types import MODEL_RATE, Samples

_Word = TypeVar("_Word")
_Answer = TypeVar("_Answer")

_LONGEST_WHOLE = 60.0  # seconds
_MOST_WORDS = 400  # in one piece; more in a minute is a recogniser's loop
_PIECE_SECONDS = 20.0
_OVERLAP = 3  # words on each side, since the recogniser's times are rough
_EDGE_SECONDS = 1  # of audio that is kept before the clip's first word and after its last


class Piece(NamedTuple):
    """Some seconds of a clip. They hold the words from `first` up to `stop`."""

    start: float
    end: float
    first: int
    stop: int
    own_first: int  # the words outside these two belong to the neighbouring pieces
    own_stop: int


def pieces_of(times: Sequence[tuple[float | None, float | None]], duration: float) -> list[Piece]:
    """Return the pieces of a clip, given its words' times. A long clip without times has none."""
    n_words = len(times)
    spans = [(start, end) for start, end in times if start is not None and end is not None]
    has_times = len(spans) == n_words
    longest_uncut = 1.5 * _PIECE_SECONDS if has_times else _LONGEST_WHOLE
    if not n_words or duration <= longest_uncut:
        return [Piece(0.0, duration, 0, n_words, 0, n_words)] if 0 < n_words <= _MOST_WORDS else []
    if not has_times:
        return []
    cuts = [0]
    for number, (_, end) in enumerate(spans):
        is_full = end - spans[cuts[-1]][0] > _PIECE_SECONDS or number - cuts[-1] > _MOST_WORDS
        if is_full and number > cuts[-1]:
            cuts.append(number)
    pieces = []
    for own_first, own_stop in zip(cuts, [*cuts[1:], n_words], strict=True):
        first, stop = max(own_first - _OVERLAP, 0), min(own_stop + _OVERLAP, n_words)
        start, end = spans[first][0], spans[stop - 1][1]
        if first == 0:
            start -= _EDGE_SECONDS
        if stop == n_words:
            end += _EDGE_SECONDS
        start = max(start, spans[own_first][0] - _PIECE_SECONDS, 0)
        pieces.append(
            Piece(start, min(end, start + _LONGEST_WHOLE), first, stop, own_first, own_stop)
        )
    return pieces


def examine_in_pieces(
    examine: Callable[[Samples, Sequence[_Word]], list[_Answer]],
    samples: Samples,
    words: Sequence[_Word],
    pieces: Sequence[Piece],
) -> Iterator[tuple[float, list[_Answer]]]:
    """Call `examine` on each piece. Yield the piece's start, and the answers for its own words."""
    for piece in pieces:
        own_samples = samples[round(piece.start * MODEL_RATE) : round(piece.end * MODEL_RATE)]
        answers = examine(own_samples, words[piece.first : piece.stop])
        yield piece.start, answers[piece.own_first - piece.first : piece.own_stop - piece.first]
