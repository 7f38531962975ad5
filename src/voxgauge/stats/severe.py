"""The rule that catches a rare collapse, which a test of the average would miss."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from voxgauge.errors import InputError
from voxgauge.options import SEVERE_EXCESS, SEVERE_WER, Names, names
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import WER
from voxgauge.stats.intervals import clusters_of

_FEWEST_ERRORS = 3  # Otherwise, one wrong word could be half of a short text.


@dataclass(frozen=True)
class SevereRule:
    """Which clips are severely damaged, and how many of them are too many."""

    wer: float = SEVERE_WER
    defects: Collection[str] = ("wrong_voice", "wrong_language", "prompt_leak", "copied")
    excess: float = SEVERE_EXCESS  # too many is twice the other system's number, plus this

    @classmethod
    def of(cls, wer: float, defects: Names, excess: float) -> Self:
        """Return the rule for the user's options. With `defects` of None, it has the usual ones."""
        return cls(wer, cls.defects if defects is None else names(defects, commas=True), excess)

    def __post_init__(self) -> None:
        if not (0 < self.wer <= 1 and self.excess > 0):
            raise InputError(
                "--severe-wer must be above 0 and at most 1, such as 0.5 for half of the words. "
                "--severe-excess must be above 0."
            )

    def count(self, scores: Sequence[ItemScore], *, by_wer: bool, flags: Collection[str]) -> float:
        """Count the severely damaged clips. The takes of one text in one voice count as one clip.

        Only what every run measured may count: WER if `by_wer`, and the defects among `flags`.
        """
        severe_flags = set(self.defects) & set(flags)

        def is_severe(score: ItemScore) -> bool:
            if score.status != "ok" or not severe_flags.isdisjoint(score.flags):
                return True
            *edits, _ = score.counts.get(WER, (0, 0))
            return by_wer and (score.wer or 0) >= self.wer and sum(edits) >= _FEWEST_ERRORS

        voices, texts = clusters_of([score.item for score in scores])
        _, cells = np.unique(voices * len(texts) + texts, return_inverse=True)
        shares = np.bincount(cells, [is_severe(score) for score in scores]) / np.bincount(cells)
        return round(float(shares.sum()), 2)

    def is_too_many(self, count: float, other_count: float) -> bool:
        """Whether `count` severely damaged clips are too many beside another system's number."""
        return count >= 2 * other_count + self.excess
