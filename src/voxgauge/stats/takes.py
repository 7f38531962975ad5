"""Repeated syntheses of one item: which clips belong together, and how far they vary."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxgauge.records.pairing import item_keys
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.stats.figures import Series

WRONG_WORDS = "wrong words"


class TakeSpread(NamedTuple):
    """Of one figure, worked out for each take alone."""

    values: tuple[float | None, ...]
    low: float
    high: float
    deviation: float  # the standard deviation


class Failing(NamedTuple):
    """An item of which some take failed, has a defect or has a wrong word."""

    id: str
    text: str
    n_failing: int
    n_takes: int
    causes: tuple[str, ...]  # the commonest first


@dataclass(frozen=True, slots=True)
class Takes:
    names: tuple[str, ...]
    n_items: int
    spread: dict[str, TakeSpread]  # by column
    always: tuple[Failing, ...]
    sometimes: tuple[Failing, ...]


def takes_of(scores: Sequence[ItemScore], columns: Sequence[Column]) -> Takes | None:
    """None if no item has more than one."""
    keys = item_keys([score.item for score in scores])
    items, by_take = defaultdict(list), defaultdict(list)
    for row, score in enumerate(scores):
        items[keys[score.item.id]].append(score)
        by_take[score.item.take].append(row)
    if len(items) == len(scores) or len(by_take) < 2:
        return None
    spread = {}
    for column in dict.fromkeys(
        [*(column for column in columns if column.decides or column.headline), DEFECTIVE]
    ):
        series = Series.of(column, scores)
        values = tuple(series.select(np.array(rows)).value() for rows in by_take.values())
        if len(known := [value for value in values if value is not None]) > 1:
            deviation = float(np.std(known, ddof=1))
            spread[column.name] = TakeSpread(values, min(known), max(known), deviation)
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
    )


def _failing(takes: Sequence[ItemScore]) -> Failing | None:
    found = [causes for take in takes if (causes := causes_of(take))]
    if not found:
        return None
    tally = Counter(cause for causes in found for cause in causes).most_common()
    item = takes[0].item
    return Failing(item.id, item.text, len(found), len(takes), tuple(name for name, _ in tally))


def causes_of(clip: ItemScore) -> list[str]:
    """What is wrong with it, if anything: its failure, or its defects and wrong words."""
    if clip.status != "ok":
        return [clip.status]
    return [*clip.flags, WRONG_WORDS] if clip.wer else [*clip.flags]
