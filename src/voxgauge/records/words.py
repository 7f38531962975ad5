"""Counting which words of a run's texts are most often wrong or mispronounced."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from voxgauge.records.scores import NOT_THE_SYSTEMS, ItemScore

_MOST_WORDS = 20  # in each list
_Key = TypeVar("_Key", str, tuple[str, str])


@dataclass(frozen=True, slots=True)
class WordTally:
    """How often one word is wrong in the transcripts."""

    word: str
    wrong: int
    total: int  # the times that the word is in the texts
    heard: str  # what the transcripts most often have instead; empty if the word is dropped


class MispronouncedWord(NamedTuple):
    """How often one word is mispronounced."""

    word: str
    wrong: int
    total: int  # the times that the word is in the texts that were checked
    expected: str  # the right pronunciation, in the IPA
    said: str  # the most common wrong pronunciation, in the IPA


def system_errors(score: ItemScore) -> list[tuple[str, str]]:
    """Return a clip's wrong words, each with what the transcript has instead.

    The errors that are probably a recogniser's are left out, and a failed clip has none.
    """
    if score.status != "ok":
        return []
    return [(e.word, e.heard) for e in score.word_errors if e.blame not in NOT_THE_SYSTEMS]


def worst_words(scores: Sequence[ItemScore]) -> tuple[WordTally, ...]:
    """Return the words that are most often among the `system_errors`, the most frequent first."""
    totals: Counter[str] = Counter()
    written_instead: dict[str, Counter[str]] = defaultdict(Counter)
    for score in scores:
        if score.status == "ok":
            totals.update(step.expected for step in score.alignment)
        for word, written in system_errors(score):
            written_instead[word][written] += 1
    tallies = [
        WordTally(word, written.total(), totals[word], _most_common(written))
        for word, written in written_instead.items()
    ]
    return tuple(sorted(tallies, key=_order)[:_MOST_WORDS])


def mispronounced_words(scores: Sequence[ItemScore]) -> tuple[MispronouncedWord, ...]:
    """Return the words that are most often mispronounced, the most frequent first."""
    pronunciations: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for score in scores:
        for word, expected, said in score.mispronunciations:
            pronunciations[word][expected, said] += 1
    if not pronunciations:
        return ()
    totals: Counter[str] = Counter()
    for score in scores:
        if score.status == "ok":
            # A name of several words is not one step of the alignment. So that its total is not 0,
            # each word counts at least as often as it is mispronounced.
            wrong = Counter(one.word for one in score.mispronunciations)
            totals.update(Counter(step.expected for step in score.alignment) | wrong)
    tallies = [
        MispronouncedWord(word, ways.total(), totals[word], *_most_common(ways))
        for word, ways in pronunciations.items()
    ]
    return tuple(sorted(tallies, key=_order)[:_MOST_WORDS])


def _order(tally: WordTally | MispronouncedWord) -> tuple[int, int, str]:
    """Sort by the times wrong. Among equals, the word that is rarer in the texts comes first."""
    return -tally.wrong, tally.total, tally.word


def _most_common(counts: Counter[_Key]) -> _Key:
    return min(counts, key=lambda key: (-counts[key], key))  # A tie goes by alphabetical order.
