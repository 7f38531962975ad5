"""Repeated syntheses of one item: which clips belong together, and how far they vary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxgauge.records.pairing import item_keys
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.stats.figures import Series

WRONG_WORDS = "wrong words"


class TakeSpread(NamedTuple):
    """How one figure varies when it is worked out for each take alone."""

    values: tuple[float | None, ...]
    low: float
    high: float
    deviation: float  # the standard deviation of those values
    per_item: float | None  # that between the takes of one item, on average over the items


class Failing(NamedTuple):
    """An item of which some take failed, has a defect or has a wrong word."""

    id: str
    text: str
    n_failing: int
    n_takes: int
    causes: tuple[str, ...]  # the commonest first


@dataclass(frozen=True, slots=True)
class Takes:
    """How a run's takes differ, and which items fail in all takes or in some."""

    names: tuple[str, ...]
    n_items: int
    spread: dict[str, TakeSpread]  # by column
    always: tuple[Failing, ...]
    sometimes: tuple[Failing, ...]
    identical: tuple[str, ...]  # the ids of the items that have the same audio in two takes
    duration_deviation: float | None  # in seconds, between the takes of one item


def takes_of(scores: Sequence[ItemScore], columns: Sequence[Column]) -> Takes | None:
    """Return how the takes differ, or None if no item has more than one take."""
    keys = item_keys([score.item for score in scores])
    items, by_take = defaultdict(list), defaultdict(list)
    for row, score in enumerate(scores):
        items[keys[score.item.id]].append(score)
        by_take[score.item.take].append(row)
    if len(items) == len(scores) or len(by_take) < 2:
        return None
    spread = {}
    main_columns = [column for column in columns if column.decides or column.headline]
    for column in dict.fromkeys([*main_columns, DEFECTIVE]):
        series = Series.of(column, scores)
        values = tuple(series.select(np.array(rows)).value() for rows in by_take.values())
        if len(known := [value for value in values if value is not None]) > 1:
            deviation = float(np.std(known, ddof=1))
            per_item = _usual_deviation(
                [take.values.get(column.name) for take in takes] for takes in items.values()
            )
            spread[column.name] = TakeSpread(values, min(known), max(known), deviation, per_item)
    failing = sorted(
        filter(None, (_failing(takes) for takes in items.values())),
        key=lambda item: (-item.n_failing, item.causes == (WRONG_WORDS,), item.id),
    )
    return Takes(
        names=tuple(by_take),
        n_items=len(items),
        spread=spread,
        always=tuple(item for item in failing if item.n_failing == item.n_takes),
        sometimes=tuple(item for item in failing if item.n_failing < item.n_takes),
        identical=tuple(takes[0].item.id for takes in items.values() if _has_a_copy(takes)),
        duration_deviation=_usual_deviation(
            [take.measurement.duration for take in takes if take.status == "ok"]
            for takes in items.values()
        ),
    )


def _usual_deviation(groups: Iterable[Sequence[float | None]]) -> float | None:
    """Return the root of the mean variance within the groups that have two values or more."""
    known = ([value for value in group if value is not None] for group in groups)
    variances = [np.var(values, ddof=1) for values in known if len(values) > 1]
    return float(np.sqrt(np.mean(variances))) if variances else None


def _has_a_copy(takes: Sequence[ItemScore]) -> bool:
    """Whether two takes have the same length and waveform, even if their files differ."""
    clips = [take.measurement for take in takes if take.measurement.envelope]
    return len({(clip.duration, clip.envelope, clip.silences) for clip in clips}) < len(clips)


def _failing(takes: Sequence[ItemScore]) -> Failing | None:
    """Describe what is wrong with an item's takes, or return None if nothing is."""
    by_take = [causes for causes in map(causes_of, takes) if causes]
    if not by_take:
        return None
    tally = Counter(cause for causes in by_take for cause in causes).most_common()
    item = takes[0].item
    return Failing(item.id, item.text, len(by_take), len(takes), tuple(name for name, _ in tally))


def causes_of(clip: ItemScore) -> list[str]:
    """Return what is wrong with a clip: why it failed, or else its defects and wrong words."""
    if clip.status != "ok":
        return [clip.status]
    return [*clip.flags, WRONG_WORDS] if clip.wer else [*clip.flags]
