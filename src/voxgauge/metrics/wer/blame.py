"""Whose error a wrong word is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from voxgauge.alignment import Step
from voxgauge.records.scores import WordError
from voxgauge.text.counts import Match

_MISSED = ("substitution", "deletion")


def word_errors(
    steps: Sequence[Step], matches: Mapping[str, Match], human: Sequence[Match]
) -> tuple[WordError, ...]:
    """Each wrong word of `steps`, with what the other evidence says of it.

    `matches` holds every recogniser's hearing of the clip, and `human` of the human recording.
    """
    wrong = [step for step in steps if step.operation in _MISSED]
    if not wrong:
        return ()
    missed = _times_missed(list(matches.values()))
    missed_in_human = _times_missed(human)

    def blame(position: int) -> Literal["all", "one", "some", "human", "unknown"]:
        if human and missed_in_human[position] == len(human):
            return "human"
        if len(matches) == 1 and not human:
            return "unknown"
        if missed[position] == len(matches):
            return "all"
        return "one" if missed[position] == 1 else "some"

    return tuple(
        WordError(s.position, s.expected, s.heard, blame(s.position), s.start, s.end) for s in wrong
    )


def _times_missed(matches: Sequence[Match]) -> Counter[int]:
    """By position in the text, because recognisers may match different readings of a span."""
    return Counter(
        p
        for match in matches
        for p in {s.position for s in match.alignment if s.operation in _MISSED}
    )
