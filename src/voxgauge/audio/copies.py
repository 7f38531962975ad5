"""Recognises a clip that is a copy of another recording, even if padded, trimmed or re-encoded.

A clip's fingerprint holds the exact times of its highest peaks. Two recordings of one text never
have their pitch pulses on the same samples for long, and neither do a recording and its vocoding.
"""

from base64 import b64decode, b64encode
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxgauge.audio.types import MODEL_RATE, Samples, Sound

# This filter keeps the band around 1 kHz, which no sample rate, codec or rumble filter changes.
_BAND_PASS = np.convolve(np.hanning(12), [1, 0, 0, 0, -1]).astype(np.float32)
_BLOCK, _BLOCKS_AROUND = MODEL_RATE // 200, 8  # A peak is the highest sample within 40 ms.
_MOST_PEAKS, _FEWEST_PEAKS = 48, 6
_RANGE_DB, _STEPS_PER_DB = 21, 3
_DEPTH_BITS = 6  # A peak has 32 bits. The other 26 hold its time, and are enough for an hour.

_JITTER = 2  # Two peaks match exactly if they are at most this many samples apart.
# Only this share of the peaks must match exactly. A codec moves the others to a nearby pitch pulse
# that was almost as high.
_EXACT_SHARE = 0.5
_NEARBY = MODEL_RATE // 20  # samples
_SAME_LEVEL_DB = 2.0
_MOST_NEW_SHARE = 0.15


def peaks_of(samples: Samples) -> str:
    """Return the fingerprint of a clip at 16 kHz, as base64.

    For each of the highest peaks, it holds the time and the depth in dB below the highest one.
    """
    heights = np.abs(np.convolve(samples, _BAND_PASS, "same"))
    blocks = heights[: len(heights) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    tops = blocks.max(axis=1)
    around = sliding_window_view(np.pad(tops, _BLOCKS_AROUND), 2 * _BLOCKS_AROUND + 1)
    depths = 20 * np.log10((tops.max() + 1e-12) / (tops + 1e-12))
    peaks = np.flatnonzero((around.argmax(axis=1) == _BLOCKS_AROUND) & (depths < _RANGE_DB))
    highest = np.sort(peaks[np.argsort(depths[peaks], kind="stable")[:_MOST_PEAKS]])
    times = highest * _BLOCK + blocks[highest].argmax(axis=1)
    packed = (times << _DEPTH_BITS) | np.rint(depths[highest] * _STEPS_PER_DB).astype(int)
    return b64encode(packed.astype("<u4").tobytes()).decode()


def _unpacked(peaks: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the times (in samples) and the depths (in dB) of a fingerprint's peaks."""
    times, steps = np.divmod(np.frombuffer(b64decode(peaks), "<u4").astype(int), 2**_DEPTH_BITS)
    return times, steps / _STEPS_PER_DB


def is_cut_from(original: Sound, clip: Sound) -> bool:
    """Return whether `clip` is a copy of all or part of `original`, with no speech of its own."""
    times, depths = _unpacked(clip.peaks)
    original_times, original_depths = _unpacked(original.peaks)
    if min(len(times), len(original_times)) < _FEWEST_PEAKS:
        return False

    # Each pair of peaks votes for one delay between the recordings.
    delays = times[:, None] - original_times
    ordered = np.sort(delays, axis=None)
    votes = np.searchsorted(ordered, ordered + _JITTER, "right") - np.arange(len(ordered))
    if votes.max() < max(_FEWEST_PEAKS, _EXACT_SHARE * len(times)):
        return False
    delay = ordered[votes.argmax()]
    if times[0] - delay < -_JITTER or times[-1] - delay > original.duration * MODEL_RATE + _JITTER:
        return False

    # A peak is new if the original has none of that level nearby.
    gains = depths[:, None] - original_depths
    gain = np.median(gains[(delays >= delay) & (delays <= delay + _JITTER)])
    matches = (abs(delays - delay) <= _NEARBY) & (abs(gains - gain) <= _SAME_LEVEL_DB)
    is_new = ~matches.any(axis=1)
    # A lower peak may be in the original without being in its fingerprint.
    is_new &= depths - gain < original_depths.max()
    # A cut can make a new peak at either end of the clip.
    is_new &= np.minimum(times, clip.duration * MODEL_RATE - times) > _NEARBY
    # The clip's own speech shows as two new peaks in a row, or as a new first or last peak.
    in_a_row = np.convolve(np.pad(is_new, 1, constant_values=True), [1, 1], "valid") > 1
    return bool(is_new.mean() <= _MOST_NEW_SHARE and not in_a_row.any())
