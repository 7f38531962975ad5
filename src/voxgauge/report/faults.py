"""Short phrases that say what is wrong with a clip, and at what time."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from voxgauge.alignment import Step
from voxgauge.records.scores import ItemScore, Time
from voxgauge.text.normalise import join_words

_LONGEST_QUOTE = 40  # characters


def when(start: Time, end: Time = None) -> str:
    """Return a phrase such as " at 1.2 s" or " at 1.2 to 3.0 s", or "" if the time is unknown."""
    if start is None:
        return ""
    if end is None or f"{end:.1f}" == f"{start:.1f}":
        return f" at {start:.1f} s"
    return f" at {start:.1f} to {end:.1f} s"


def defects_of(score: ItemScore, *, reasons: bool = False) -> Iterator[str]:
    """Yield each defect's name and time and, with `reasons`, why it was flagged."""
    for defect in score.defects:
        reason = f": {defect.reason}" if reasons and defect.reason else ""
        yield defect.name + when(defect.start, defect.end) + reason


def mispronunciations_of(score: ItemScore) -> Iterator[str]:
    """Yield each mispronounced word with how it was said."""
    for word, _, said in score.mispronunciations:
        yield f"{quoted([word])} said as /{said}/"


def wrong_words_of(score: ItemScore) -> Iterator[str]:
    """Yield a phrase for each error span, which is a series of errors with no match between."""
    starts = {error.position: error.start for error in score.word_errors}
    for is_match, group in groupby(score.alignment, lambda step: step.operation == "match"):
        if is_match:
            continue
        steps = list(group)
        times = (time for step in steps for time in (starts.get(step.position), step.start))
        first_time = next((time for time in times if time is not None), None)
        yield _describe_error_span(steps) + when(first_time)


def _describe_error_span(steps: Sequence[Step]) -> str:
    """Return a phrase that says what the transcript has in place of these words of the text."""
    expected = quoted([step.expected for step in steps])
    heard = quoted([step.heard for step in steps])
    if expected and heard:
        return f"{expected} heard as {heard}"
    return f"{expected} not heard" if expected else f"{heard} added"


def quoted(words: Sequence[str]) -> str:
    """Return the words in quotation marks, shortened if they are long, or "" if there are none."""
    text = join_words([word for word in words if word]).strip()
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE].rstrip() + "…"
    return f'"{text}"' if text else ""
