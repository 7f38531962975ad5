"""Lists the words of a clip, with their right pronunciations, from a transcript's alignment."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from voxgauge.alignment import Step
from voxgauge.pronunciation.types import SpokenWord
from voxgauge.text.lattice import Segment
from voxgauge.text.lexicon import Lexicon
from voxgauge.text.marked import text_segments
from voxgauge.text.sounds.heteronyms import HeteronymReading, heteronym_readings

_MOST_PIECES = 3  # a recogniser may write one strange word as this many
_LONGEST_TAIL = 3  # letters
_LEAST_LIKENESS = 0.4  # between the letters of two stretches that are only cut differently
_MOST_SUBSTITUTED = 2  # words in a row; more are garbled, and not mispronounced


class TextWord(NamedTuple):
    """A word of the clip, as the text writes it, and its times from the recogniser."""

    spoken: SpokenWord
    written: str
    start: float | None
    end: float | None


def words_of(
    text: str, lang: str, lexicon: Lexicon | None, alignment: Sequence[Step]
) -> list[TextWord]:
    """Return the words that were said, in order. Words that the transcript lacks are left out."""
    parts = text_segments(text, lang, lexicon)
    if not parts:
        return []
    readings = heteronym_readings(text, parts, lang)
    words = []
    for steps, is_word_of_text in _step_groups(alignment, parts):
        transcribed = " ".join(step.heard for step in steps if step.heard)
        times = steps[0].start, steps[-1].end
        if not is_word_of_text:
            words += [TextWord(SpokenWord(one), one, *times) for one in transcribed.split()]
            continue
        position = max(step.position for step in steps)
        expected = " ".join(step.expected for step in steps if step.expected)
        is_match = all(step.operation == "match" for step in steps)
        spoken = _spoken_word(
            parts[position], readings.get(position), expected, transcribed, is_match
        )
        words.append(TextWord(spoken, expected if spoken.source else transcribed, *times))
    return words


def _step_groups(
    alignment: Sequence[Step], parts: Sequence[Segment]
) -> Iterator[tuple[list[Step], bool]]:
    """Group the steps, and tell of each group whether it stands for one word of the text."""
    sizes = Counter(step.position for step in alignment if step.expected)

    def group_key(step: Step) -> int | str:
        # Several words with one given pronunciation, such as "Des Moines", stay together.
        if sizes[step.position] > 1 and parts[step.position].sounds:
            return step.position
        return "match" if step.operation == "match" else "error"

    for key, group in groupby(_with_tails_joined(alignment), group_key):
        steps = list(group)
        n_expected = sum(bool(step.expected) for step in steps)
        n_transcribed = sum(bool(step.heard) for step in steps)
        is_word_for_word = n_expected == n_transcribed == len(steps) <= _MOST_SUBSTITUTED
        if key == "match" or (key == "error" and is_word_for_word):
            for step in steps:
                yield [step], True
        elif key != "error" or (n_expected == 1 and n_transcribed <= _MOST_PIECES):
            yield steps, n_transcribed > 0
        elif n_expected <= _MOST_PIECES and _is_cut_differently(steps):
            for step in steps:
                if step.expected:
                    yield [step._replace(operation="match", heard=step.expected)], True
        else:
            yield steps, False


def _with_tails_joined(alignment: Sequence[Step]) -> list[Step]:
    """Join a short extra word to the long word before it: "Bordeaux X" is one word."""
    steps: list[Step] = []
    for step in alignment:
        is_tail = step.operation == "insertion" and len(step.heard) <= _LONGEST_TAIL
        if (
            is_tail
            and steps
            and steps[-1].operation == "match"
            and len(steps[-1].heard) > _LONGEST_TAIL + 1
        ):
            transcribed = f"{steps[-1].heard} {step.heard}"
            steps[-1] = steps[-1]._replace(
                operation="substitution", heard=transcribed, end=step.end
            )
        else:
            steps.append(step)
    return steps


def _is_cut_differently(steps: Sequence[Step]) -> bool:
    """Tell whether the transcript cuts nearly the same letters into other words."""
    expected = _letters("".join(step.expected for step in steps))
    transcribed = _letters("".join(step.heard for step in steps))
    return Levenshtein.normalized_similarity(expected, transcribed) >= _LEAST_LIKENESS


def _spoken_word(
    part: Segment, reading: HeteronymReading | None, expected: str, transcribed: str, is_match: bool
) -> SpokenWord:
    """Decide whether a word is checked, and where its right pronunciations come from."""
    other = "" if is_match else transcribed
    required = tuple(sound.arpabet for sound in part.sounds)
    if required and all(required):
        if part.kind == "pronunciation":  # there is no written word, only the transcribed one
            return SpokenWord(transcribed, "given", required, other)
        if _letters(expected) == _letters(part.written):
            return SpokenWord(expected, "given", required, other)
    # A span, a word of the lexicon and phonemes that we cannot read may be said in any way.
    if part.kind or part.sounds or expected != part.written.lower():
        return SpokenWord(transcribed)
    if reading:
        return SpokenWord(expected, "context", reading.accepted, other)
    return SpokenWord(expected, "dictionary", (), other)


def _letters(words: str) -> str:
    return "".join(filter(str.isalnum, words.lower()))
