"""Detecting a loop: a transcript in which the decoder lost its place and repeated itself."""

import re
from collections.abc import Sequence

import numpy as np

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.records.scores import Word
from voxgauge.transcription.letters import letters, share_found
from voxgauge.transcription.types import Transcription

# A pace is in letters a second, as `letters` counts them. People read aloud at 12 to 20.
_IMPOSSIBLE_PACE = 40
USUAL_PACE = 14
SPARSE_PACE = 7  # A transcript that is slower than this does not account for its speech.
_SLACK_SECONDS = 1  # This allows for "a trillion", which is quick to say and long in digits.
_LONGEST_WORD = 10  # For the same reason, one word counts as at most this many letters.
_RUN = re.compile(r"(.{1,200}?)\1{2,}")
# A longer run is a loop. This many letters exceed the zeros of a trillion, and 4 s of speech.
_LONGEST_RUN = 64


def is_loop(transcription: Transcription, samples: Samples) -> bool:
    """Return whether the recogniser looped when it made this transcription of the samples.

    It did if the transcript is too long for the audio, repeats one thing at great length, or
    repeats words faster than anyone can speak.
    """
    return (
        is_too_long(transcription.transcript, samples)
        or size_of(longest_run(transcription.transcript)[0]) > _LONGEST_RUN
        or _repeats_too_fast(transcription.words)
    )


def sayable_letters(transcription: Transcription) -> float:
    """Return its length in letters. A word counts only as far as it can be said in its time."""
    if not transcription.words:
        return letters([transcription.said])
    return sum(
        min(letters([word.text]), _IMPOSSIBLE_PACE * (word.end - word.start))
        for word in transcription.words
    )


def _repeats_too_fast(words: Sequence[Word]) -> bool:
    """Return whether some stretch of words is too fast to be speech, and repeats other words.

    Speed alone is not enough. It may come from wrong times, as with poor alignment heads.
    """
    if not words:
        return False
    sizes = np.array([min(letters([word.text]), _LONGEST_WORD) for word in words])
    # These are the most letters that anyone could have said by each word's start and end.
    sayable_at_start = np.array([word.start for word in words]) * _IMPOSSIBLE_PACE
    sayable_at_end = np.array([word.end for word in words]) * _IMPOSSIBLE_PACE
    written_at_end = np.cumsum(sizes)
    surplus_at_start = written_at_end - sizes - sayable_at_start
    # This is the largest number of surplus letters in any stretch that ends with each word.
    surplus = written_at_end - sayable_at_end - np.minimum.accumulate(surplus_at_start)
    if surplus.max() <= USUAL_PACE:  # That is no more than one second of usual speech.
        return False
    stop = int(surplus.argmax()) + 1
    first = int(surplus_at_start[:stop].argmin())
    texts = [word.text for word in words]
    return share_found("".join(texts[first:stop]), "".join(texts[:first] + texts[stop:])) > 1 / 2


def is_too_long(transcript: str, samples: Samples) -> bool:
    """Return whether the transcript has more letters than anyone could say in this audio."""
    return letters([transcript]) > _IMPOSSIBLE_PACE * (len(samples) / MODEL_RATE + _SLACK_SECONDS)


def longest_run(transcript: str) -> tuple[str, str]:
    """Return the longest stretch that repeats one unit at least three times, and that unit.

    Both are in lower case and without spaces. They are empty if there is no such stretch.
    """
    squeezed = "".join(transcript.casefold().split())
    runs = ((run[0], run[1]) for run in _RUN.finditer(squeezed))
    return max(runs, key=lambda run: size_of(run[0]), default=("", ""))


def size_of(text: str) -> float:
    """Return the text's length in letters, or in characters if that is more.

    A loop of punctuation has no letters, but it must still have a size.
    """
    return max(letters([text]), len(text))
