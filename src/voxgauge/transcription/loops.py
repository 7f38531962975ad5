"""Transcripts that cannot fit their audio: a decoder that loses its place goes round in a loop."""

import re
from collections.abc import Sequence

import numpy as np

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.records.scores import Word
from voxgauge.transcription.letters import letters, share_found
from voxgauge.transcription.types import Transcription

# Paces are in `letters` a second, which weighs digits and other scripts. Readers manage 12 to 20.
_IMPOSSIBLE_PACE, USUAL_PACE, SPARSE_PACE = 40, 14, 7
_SLACK_SECONDS = 1  # "a trillion" is short to say, and long in digits
_LONGEST_WORD = 10  # letters that one word counts for, for the same reason
_RUN = re.compile(r"(.{1,200}?)\1{2,}")
_LONGEST_RUN = 64  # letters: over a trillion's zeros, and more than four seconds of one thing


def is_loop(hearing: Transcription, samples: Samples) -> bool:
    """Whether it is too long for the audio or, as when a token cap ends a loop, stuck on a run."""
    return (
        overflows(hearing.transcript, samples)
        or size_of(longest_run(hearing.transcript)[0]) > _LONGEST_RUN
        or _is_crammed(hearing.words)
    )


def sayable_letters(hearing: Transcription) -> float:
    """Its length, less what has no time to be said in."""
    lengths = (
        min(letters([text]), _IMPOSSIBLE_PACE * (end - start)) for text, start, end in hearing.words
    )
    return sum(lengths) if hearing.words else letters([hearing.said])


def _is_crammed(words: Sequence[Word]) -> bool:
    """Whether words come again with a second too little to be said in. They need not be in a run.

    Cramming alone may be the fault of the times, as with a checkpoint that names no good heads.
    """
    if not words:
        return False
    sizes = np.array([min(letters([word.text]), _LONGEST_WORD) for word in words])
    starts, ends = np.array([word[1:] for word in words]).T * _IMPOSSIBLE_PACE
    passed = np.cumsum(sizes)
    before = passed - sizes - starts
    excess = passed - ends - np.minimum.accumulate(before)
    if excess.max() <= USUAL_PACE:
        return False
    stop = int(excess.argmax()) + 1
    first, texts = int(before[:stop].argmin()), [word.text for word in words]
    return share_found("".join(texts[first:stop]), "".join(texts[:first] + texts[stop:])) > 1 / 2


def overflows(transcript: str, samples: Samples) -> bool:
    return letters([transcript]) > _IMPOSSIBLE_PACE * (len(samples) / MODEL_RATE + _SLACK_SECONDS)


def longest_run(transcript: str) -> tuple[str, str]:
    """The longest stretch that is one thing three times or more, and that thing."""
    squeezed = "".join(transcript.casefold().split())
    runs = ((run[0], run[1]) for run in _RUN.finditer(squeezed))
    return max(runs, key=lambda run: size_of(run[0]), default=("", ""))


def size_of(text: str) -> float:
    """In letters, though a loop of punctuation has a size too."""
    return max(letters([text]), len(text))
