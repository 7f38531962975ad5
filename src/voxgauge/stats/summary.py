"""Working out the figures of a run, and of its groups, from the scores of its clips."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxgauge.records.scores import ItemInfo, ItemScore
from voxgauge.records.setup import DEFECTIVE, Column, share_of_clips
from voxgauge.records.words import MispronouncedWord, WordTally, mispronounced_words, worst_words
from voxgauge.stats.figures import Figure, Series, figures
from voxgauge.stats.intervals import Mask, clusters_of

NO_GROUP = "(none)"


@dataclass(frozen=True, slots=True)
class GroupSummary:
    """The figures of one set of clips: a whole run, or a group such as a language."""

    n: int  # clips
    figures: dict[str, Figure]  # by metric name
    # By column of the human recordings: the system's figure on the items that have a recording.
    on_same_items: dict[str, Figure]
    defects: Figure  # the share of clips that have any defect, or failed


class SpanAccuracy(NamedTuple):
    """How many of the texts' spans of one kind, such as dates, were read correctly."""

    correct: int
    total: int


@dataclass(frozen=True, slots=True)
class Summary:
    """All the figures and counts that the reports of one run show."""

    overall: GroupSummary
    groups: dict[str, dict[str, GroupSummary]]  # by column, then by its value
    flags: dict[str, Figure]  # the share of items with each defect
    statuses: dict[str, int]  # clips that could not be scored, by cause
    span_kinds: dict[str, SpanAccuracy]  # by kind, such as "date" or "money"
    worst_words: tuple[WordTally, ...]
    mispronounced_words: tuple[MispronouncedWord, ...]
    blame: dict[str, int]  # the number of wrong words with each `WordError.blame`


def summarise(
    scores: Sequence[ItemScore],
    metrics: Sequence[Column],
    flags: Sequence[str],
    group_by: Sequence[str],
) -> Summary:
    """Summarise the clips on these columns and defects, as a whole and by each of `group_by`."""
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
        worst_words=worst_words(scores),
        mispronounced_words=mispronounced_words(scores),
        blame=dict(Counter(error.blame for score in scores for error in score.word_errors)),
    )


def _figures(scores: Sequence[ItemScore], all_series: Sequence[Series]) -> list[Figure]:
    return figures(clusters_of([score.item for score in scores]), all_series)


def defect_series(flag: str, scores: Sequence[ItemScore]) -> Series:
    """Return whether each clip has the defect. It has no values if no clip was checked for it."""
    is_checked = could_show(flag, scores).any()
    flagged = [flag in score.flags if is_checked else None for score in scores]
    return Series.of_values(share_of_clips(flag), flagged)


def could_show(flag: str, scores: Sequence[ItemScore]) -> Mask:
    """Return which clips were checked for the defect."""
    return np.array([flag not in score.unchecked for score in scores])


def group_of(item: ItemInfo, columns: str) -> str:
    """Return the item's group under one column, or several joined by +; "" if it has no value."""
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
    *results, defects = _figures(scores, [Series.of(m, scores) for m in (*metrics, DEFECTIVE)])
    on_same_items = {}
    for human in filter(lambda metric: metric.beside, metrics):
        if same := [score for score in scores if score.values.get(human.name) is not None]:
            on_same_items[human.name] = _figures(same, [Series.of(by_name[human.beside], same)])[0]
    by_column = dict(zip(by_name, results, strict=True))
    return GroupSummary(len(scores), by_column, on_same_items, defects)
