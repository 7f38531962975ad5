"""What is wrong with a clip, and when, in words."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from voxgauge.alignment import Step
from voxgauge.records.scores import ItemScore, Time
from voxgauge.text.normalise import join_words

_QUOTED = 40  # characters


def when(start: Time, end: Time = None) -> str:
    """Such as " at 1.2 s"; empty if the time is unknown."""
    if start is None:
        return ""
    ends = dict.fromkeys(f"{time:.1f}" for time in (start, end) if time is not None)
    return f" at {' to '.join(ends)} s"


def defects_of(score: ItemScore, *, reasons: bool = False) -> Iterator[str]:
    for defect in score.defects:
        reason = f": {defect.reason}" if reasons and defect.reason else ""
        yield defect.name + when(defect.start, defect.end) + reason


def mispronunciations_of(score: ItemScore) -> Iterator[str]:
    for word, _, said in score.mispronunciations:
        yield f"{_quoted([word])} said as /{said}/"


def wrong_words_of(score: ItemScore) -> Iterator[str]:
    """Each stretch of the alignment that is not a match."""
    starts = {error.position: error.start for error in score.word_errors}
    for is_right, stretch in groupby(score.alignment, lambda step: step.operation == "match"):
        if not is_right:
            steps = list(stretch)
            times = (time for s in steps for time in (starts.get(s.position), s.start))
            yield _change(steps) + when(next((time for time in times if time is not None), None))


def _change(steps: Sequence[Step]) -> str:
    expected = _quoted([step.expected for step in steps])
    heard = _quoted([step.heard for step in steps])
    if expected and heard:
        return f"{expected} heard as {heard}"
    return f"{expected} not heard" if expected else f"{heard} added"


def _quoted(words: Sequence[str]) -> str:
    text = join_words(list(filter(None, words))).strip()
    return text and f'"{text if len(text) <= _QUOTED else text[:_QUOTED].rstrip() + "…"}"'
