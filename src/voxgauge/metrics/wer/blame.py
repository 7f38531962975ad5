"""Tagging each wrong word with its likely cause: the system, or a recogniser.

The tag changes no score. Every wrong word of the transcript that counts is an error in WER.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from voxgauge.alignment import Step
from voxgauge.records.scores import WordError
from voxgauge.text import Match

_MISSED = ("substitution", "deletion")


def word_errors(
    steps: Sequence[Step], matches: Mapping[str, Match], human: Sequence[Match]
) -> tuple[WordError, ...]:
    """Return each word of the text that is wrong or missing in `steps`, with its tag.

    `steps` is the alignment of the transcript that counts. `matches` has each recogniser's
    alignment of the clip, and `human` has each recogniser's alignment of the human recording.
    """
    wrong = [step for step in steps if step.operation in _MISSED]
    if not wrong:
        return ()
    missed_in_clip = _times_missed(list(matches.values()))
    missed_in_human = _times_missed(human)

    def blame(position: int) -> Literal["all", "one", "some", "human", "unknown"]:
        # If even one recogniser got the word in the human recording, the word can be recognised.
        if human and missed_in_human[position] == len(human):
            return "human"
        if len(matches) == 1 and not human:
            return "unknown"
        if missed_in_clip[position] == len(matches):
            return "all"
        return "one" if missed_in_clip[position] == 1 else "some"

    return tuple(
        WordError(
            step.position, step.expected, step.heard, blame(step.position), step.start, step.end
        )
        for step in wrong
    )


def _times_missed(matches: Sequence[Match]) -> Counter[int]:
    """Count the recognisers that missed each position of the text.

    Positions are counted instead of words, because two transcripts may be aligned with different
    readings of one number or date.
    """
    times: Counter[int] = Counter()
    for match in matches:
        times.update({step.position for step in match.alignment if step.operation in _MISSED})
    return times
