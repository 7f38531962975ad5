"""Puts the scores of several runs in one order of items, so that they can be compared."""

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
    """The scores of several runs, in the same order of items. An item's takes are adjacent."""

    items: list[ItemInfo]  # each item once, however many takes it has
    scores: list[list[ItemScore]]  # for each run, in the order of the items
    takes: list[Labels]  # for each run, how many of its scores belong to each item

    def places(self) -> list[Labels]:
        """Return, for each run, the index of its score for each take of each item.

        All the arrays have the same length. A run with fewer takes of an item repeats its own.
        """
        most_takes = np.max(self.takes, axis=0)
        items = np.arange(len(most_takes)).repeat(most_takes)
        take_numbers = np.arange(len(items)) - _starts_of(most_takes)[items]
        return [_starts_of(takes)[items] + take_numbers % takes[items] for takes in self.takes]


def pair(
    runs: Mapping[str, Sequence[ItemScore]], references: Collection[str], *, common: bool = False
) -> Paired:
    """Return the runs' scores in one order. Raise InputError if their items differ.

    With `common`, the items that any run lacks are left out first. `references` are the manifest
    columns whose audio must be the same in every run.
    """
    if common:
        shared = set.intersection(*({score.item.id for score in run} for run in runs.values()))
        if not shared:
            raise InputError(f"No item is in all of {', '.join(runs)}: they share no id.")
        runs = {name: [s for s in run if s.item.id in shared] for name, run in runs.items()}
    clips = {name: [score.item for score in run] for name, run in runs.items()}
    check_items(clips, references)
    # One run may have take numbers or voice ids that another lacks. The best informed run counts.
    best_informed = max(
        clips.values(),
        key=lambda infos: (any(i.take for i in infos), sum(bool(i.voice_id) for i in infos)),
    )
    keys = item_keys(best_informed)
    items: dict[Hashable, ItemInfo] = {}
    for info in sorted(best_informed, key=lambda info: info.id):
        items.setdefault(keys[info.id], info)
    index_of_key = {key: index for index, key in enumerate(items)}
    index_of_id = {id: index_of_key[key] for id, key in keys.items()}

    def order(score: ItemScore) -> tuple[int, str]:
        return index_of_id[score.item.id], score.item.id

    return Paired(
        items=list(items.values()),
        scores=[sorted(run, key=order) for run in runs.values()],
        takes=[np.bincount([index_of_id[info.id] for info in infos]) for infos in clips.values()],
    )


def item_keys(clips: Sequence[ItemInfo]) -> dict[str, Hashable]:
    """Return a key for each id. All the takes of one item get the same key.

    The key is usually the id itself. Where each take has an id of its own, the key is the text,
    the language, the subset and the voice.
    """
    n_uses = Counter(clip.id for clip in clips)
    keys: dict[str, Hashable] = {}
    for clip in clips:
        if clip.take and clip.text and n_uses[clip.id] == 1:
            keys[clip.id] = (clip.text, clip.lang, clip.subset, clip.voice)
        else:
            keys[clip.id] = clip.id
    return keys


def _starts_of(sizes: Labels) -> Labels:
    """Return the index at which each group starts, for adjacent groups of these sizes."""
    return np.cumsum(sizes) - sizes
