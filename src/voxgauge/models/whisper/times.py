"""The time at which each token was said, from the cross-attention of Whisper's alignment heads."""

import numpy as np

POSITION_SECONDS = 0.02
# The alignment gives every pause to some token. So a token starts and ends where these shares of
# its attention have passed, and not at the edges of its part of the alignment.
_START_SHARE, _END_SHARE = 0.15, 0.85


def token_times(cross_attention: np.ndarray) -> list[tuple[float, float]]:
    """Return each token's start and end in seconds, given [tokens, audio positions] attention."""
    n_positions = cross_attention.shape[1]
    attention = cross_attention.astype(np.float64) + 1e-12
    attention /= attention.sum(axis=1, keepdims=True)
    starts = np.array(_align(attention / np.linalg.norm(attention, axis=0)))[:, None]
    stops = np.maximum(np.append(starts[1:], [[n_positions]], axis=0), starts + 1)
    positions = np.arange(n_positions)
    passed = np.cumsum(attention * ((starts <= positions) & (positions < stops)), axis=1)
    first = (passed < passed[:, -1:] * _START_SHARE).sum(axis=1)
    last = (passed < passed[:, -1:] * _END_SHARE).sum(axis=1)
    start_times, end_times = first * POSITION_SECONDS, (last + 1) * POSITION_SECONDS
    return list(zip(start_times.tolist(), end_times.tolist(), strict=True))


def _align(scores: np.ndarray) -> list[int]:
    """Return the position at which each token starts, by dynamic time warping.

    `scores` is [tokens, positions]. The path through it never goes back, and has the highest sum.
    """
    sums = np.cumsum(scores, axis=1)
    best = sums[0].copy()  # It is the score of the best path that has the token at each position.
    # For each later token, this becomes the score of starting at each position, less a constant.
    entry_scores = (scores - sums)[1:]
    for entry, token_sums in zip(entry_scores, sums[1:], strict=True):
        best[1:] = np.maximum(best[1:], best[:-1])
        entry += best
        best = token_sums + np.maximum.accumulate(entry)
    starts = [scores.shape[1]]  # The path is traced back from its end.
    for entry in entry_scores[::-1]:
        latest = max(starts[-1] - 1, 0)
        starts.append(latest - int(entry[latest::-1].argmax()))
    return [0, *reversed(starts[1:])]
