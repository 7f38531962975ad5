"""Lining runs up: the same items in the same order, each with its takes together."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxgauge.errors import InputError
from voxgauge.records.agreement import check_items
from voxgauge.records.scores import ItemInfo, ItemScore

Labels = NDArray[np.intp]


class Paired(NamedTuple):
    items: list[ItemInfo]  # each once, however many takes it has
    scores: list[list[ItemScore]]  # for each run, in the order of the items
    takes: list[Labels]  # for each run, how many of its scores belong to each item

    def places(self) -> list[Labels]:
        """For each run, its score for each take of each item. One with fewer repeats its own."""
        most = np.max(self.takes, axis=0)
        items = np.arange(len(most)).repeat(most)
        nth_take = np.arange(len(items)) - _starts_of(most)[items]
        return [_starts_of(takes)[items] + nth_take % takes[items] for takes in self.takes]


def pair(
    runs: Mapping[str, Sequence[ItemScore]], references: Collection[str], *, common: bool = False
) -> Paired:
    """Refuses runs whose items differ. With `common`, items that any run lacks are left out."""
    if common:
        shared = set.intersection(*({score.item.id for score in run} for run in runs.values()))
        if not shared:
            raise InputError(f"No item is in all of {', '.join(runs)}: they share no id.")
        runs = {name: [s for s in run if s.item.id in shared] for name, run in runs.items()}
    clips = {name: [score.item for score in run] for name, run in runs.items()}
    check_items(clips, references)
    # One run may know takes or voices of which another says nothing.
    known = max(
        clips.values(),
        key=lambda infos: (any(i.take for i in infos), sum(bool(i.voice_id) for i in infos)),
    )
    keys = item_keys(known)
    items: dict[Hashable, ItemInfo] = {}
    for info in sorted(known, key=lambda info: info.id):
        items.setdefault(keys[info.id], info)
    numbers = {key: number for number, key in enumerate(items)}
    place = {id: numbers[key] for id, key in keys.items()}
    return Paired(
        list(items.values()),
        [sorted(run, key=lambda s: (place[s.item.id], s.item.id)) for run in runs.values()],
        [np.bincount([place[info.id] for info in infos]) for infos in clips.values()],
    )


def item_keys(clips: Sequence[ItemInfo]) -> dict[str, Hashable]:
    """For each id, what the takes of one item have in common.

    That is the id itself or, where each take has an id of its own, what was asked for.
    """
    uses = Counter(clip.id for clip in clips)
    return {
        c.id: (c.text, c.lang, c.subset, c.voice) if c.take and c.text and uses[c.id] == 1 else c.id
        for c in clips
    }


def _starts_of(sizes: Labels) -> Labels:
    return np.cumsum(sizes) - sizes
