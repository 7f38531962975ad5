"""How many clips, and how many guessed tokens, the Whisper engine processes at once."""

import os
from dataclasses import dataclass, replace

import torch

from voxgauge.models.kernels import Backend
from voxgauge.models.whisper.checkpoint import WhisperDimensions
from voxgauge.models.whisper.encoder import POSITIONS


@dataclass(frozen=True, slots=True)
class DecodeLimits:
    """The sizes of the encoder's and the decoder's batches."""

    rows: int  # The decoder's batch holds at most this many clips.
    encoded_together: int  # The encoder takes at most this many clips in one call.
    # Up to about this many tokens, a step takes a fixed time, for reading the weights and launching
    # the kernels. Beyond that, a wrong guess loses as much time as a right one saves.
    tokens_per_step: int
    max_guesses: int = 15

    def guesses_per_row(self, rows: int) -> int:
        """Return how many tokens each row may guess in a step that has this many rows."""
        return max(1, min(self.max_guesses, self.tokens_per_step // rows - 1))

    def with_rows(self, rows: int) -> "DecodeLimits":
        """Return the limits for another number of rows, with the encoder's batch in proportion."""
        together = max(1, self.encoded_together * rows // self.rows)
        return replace(self, rows=rows, encoded_together=together)


_PACKED = DecodeLimits(rows=16, encoded_together=1, tokens_per_step=48)
_PADDED = DecodeLimits(rows=160, encoded_together=16, tokens_per_step=1280)


def choose_limits(dims: WhisperDimensions, backend: Backend) -> DecodeLimits:
    """Return the limits for this backend. The rows must fit in half of the spare memory."""
    limits = _PADDED if backend.batched else _PACKED
    text_values = 2 * dims.decoder_layers * dims.text_positions * dims.width
    audio_values = 4 * POSITIONS * dims.width  # This includes the row's working space.
    row_bytes = (text_values + audio_values) * backend.dtype.itemsize
    spare = _spare_bytes(backend.device)
    if spare is None:
        return limits
    return limits.with_rows(max(1, min(limits.rows, spare // 2 // row_bytes)))


def _spare_bytes(device: torch.device) -> int | None:
    """Return an estimate of the memory that the device can spare, or None if it is unknown."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    if hasattr(os, "sysconf"):
        # The count of free pages leaves out the file cache, so assume a quarter of all memory.
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
    return None
