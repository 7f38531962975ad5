"""From items' scores to the figures of a run and of its groups."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxgauge.records.scores import NOT_THE_SYSTEMS, ItemInfo, ItemScore
from voxgauge.records.setup import DEFECTIVE, Column, share_of_clips
from voxgauge.stats.figures import Figure, Series, figures
from voxgauge.stats.intervals import Mask, clusters_of

NO_GROUP = "(none)"
_WORST_WORDS = 20


@dataclass(frozen=True, slots=True)
class GroupSummary:
    n: int
    figures: dict[str, Figure]  # by metric name
    # For a metric that stands `beside` the system's: the system's figure on the items that it has.
    on_same_items: dict[str, Figure]
    defects: Figure  # the share of clips that have any defect, or failed


@dataclass(frozen=True, slots=True)
class WordTally:
    word: str
    wrong: int
    total: int
    heard: str  # the commonest mishearing; empty if that is nothing at all


class MispronouncedWord(NamedTuple):
    word: str
    wrong: int
    total: int
    expected: str  # in the IPA, as is the next
    said: str  # the commonest wrong pronunciation


class SpanAccuracy(NamedTuple):
    correct: int
    total: int


@dataclass(frozen=True, slots=True)
class Summary:
    overall: GroupSummary
    groups: dict[str, dict[str, GroupSummary]]  # by column, then by its value
    flags: dict[str, Figure]  # the share of items with each defect
    statuses: dict[str, int]  # clips that could not be scored, by cause
    span_kinds: dict[str, SpanAccuracy]
    worst_words: tuple[WordTally, ...]
    mispronounced_words: tuple[MispronouncedWord, ...]
    blame: dict[str, int]


def summarise(
    scores: Sequence[ItemScore],
    metrics: Sequence[Column],
    flags: Sequence[str],
    group_by: Sequence[str],
) -> Summary:
    shares = _figures(scores, [defect_series(flag, scores) for flag in flags])
    spans = Counter((span.kind, span.correct) for score in scores for span in score.spans)
    return Summary(
        overall=_summarise_group(scores, metrics),
        groups={column: _summarise_groups(scores, metrics, column) for column in group_by},
        flags=dict(zip(flags, shares, strict=True)),
        statuses=dict(Counter(score.status for score in scores if score.status != "ok")),
        span_kinds={
            kind: SpanAccuracy(spans[kind, True], spans[kind, True] + spans[kind, False])
            for kind in sorted({kind for kind, _ in spans})
        },
        worst_words=_worst_words(scores),
        mispronounced_words=_mispronounced_words(scores),
        blame=dict(Counter(error.blame for score in scores for error in score.word_errors)),
    )


def _figures(scores: Sequence[ItemScore], all_series: Sequence[Series]) -> list[Figure]:
    return figures(clusters_of([score.item for score in scores]), all_series)


def defect_series(flag: str, scores: Sequence[ItemScore]) -> Series:
    measured = could_show(flag, scores).any()
    flagged = [flag in score.flags if measured else None for score in scores]
    return Series.of_values(share_of_clips(flag), flagged)


def could_show(flag: str, scores: Sequence[ItemScore]) -> Mask:
    return np.array([flag not in score.unchecked for score in scores])


def _worst_words(items: Sequence[ItemScore]) -> tuple[WordTally, ...]:
    """The words that the system itself gets wrong most often.

    Left out are broken clips, which say nothing about any one word, and errors that the
    evidence puts down to a recogniser.
    """
    totals: Counter[str] = Counter()
    mishearings: dict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        if item.status == "ok":
            totals.update(step.expected for step in item.alignment)
            for error in item.word_errors:
                if error.blame not in NOT_THE_SYSTEMS:
                    mishearings[error.word][error.heard] += 1
    tallies = [
        WordTally(word, heard.total(), totals[word], max(sorted(heard), key=heard.__getitem__))
        for word, heard in mishearings.items()
    ]
    return tuple(sorted(tallies, key=lambda t: (-t.wrong, t.total, t.word))[:_WORST_WORDS])


def _mispronounced_words(items: Sequence[ItemScore]) -> tuple[MispronouncedWord, ...]:
    """Return the words that are most often mispronounced."""
    ways: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for item in items:
        for word, expected, said in item.mispronunciations:
            ways[word][expected, said] += 1
    if not ways:
        return ()
    totals: Counter[str] = Counter()
    for item in items:
        if item.status == "ok":
            # A name of several words is one mispronunciation, and several steps of the alignment.
            wrong = Counter(one.word for one in item.mispronunciations)
            totals.update(Counter(step.expected for step in item.alignment) | wrong)
    tallies = [
        MispronouncedWord(word, own.total(), totals[word], *max(sorted(own), key=own.__getitem__))
        for word, own in ways.items()
    ]
    return tuple(sorted(tallies, key=lambda t: (-t.wrong, t.total, t.word))[:_WORST_WORDS])


def group_of(item: ItemInfo, columns: str) -> str:
    """The item's group under one column, or several joined by +. Empty if it lacks them all."""
    values = [item.column(column) for column in columns.split("+")]
    return " / ".join(value or NO_GROUP for value in values) if any(values) else ""


def _summarise_groups(
    scores: Sequence[ItemScore], metrics: Sequence[Column], columns: str
) -> dict[str, GroupSummary]:
    groups = defaultdict(list)
    for score in scores:
        groups[group_of(score.item, columns)].append(score)
    if list(groups) == [""]:
        return {}
    return {name or NO_GROUP: _summarise_group(groups[name], metrics) for name in sorted(groups)}


def _summarise_group(scores: Sequence[ItemScore], metrics: Sequence[Column]) -> GroupSummary:
    by_name = {metric.name: metric for metric in metrics}
    *found, defects = _figures(scores, [Series.of(m, scores) for m in (*metrics, DEFECTIVE)])
    on_same_items = {}
    for metric in filter(lambda metric: metric.beside, metrics):
        if same := [score for score in scores if score.values.get(metric.name) is not None]:
            (on_same_items[metric.name],) = _figures(
                same, [Series.of(by_name[metric.beside], same)]
            )
    return GroupSummary(len(scores), dict(zip(by_name, found, strict=True)), on_same_items, defects)
