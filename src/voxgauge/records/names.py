"""Gives compared runs distinct names, and finds those that are checkpoints of one training."""

import re
from collections import Counter
from collections.abc import Sequence

from voxgauge.records.results import Record

# This matches numbers such as 4000, 0.5 and 20k. After a v, a dot separates two whole numbers, so
# that v1.10 comes after v1.9.
_NUMBER = re.compile(r"((?<![vV\d.])\d{1,15}\.\d{1,15}|\d{1,15})([kKM](?![a-zA-Z]))?", re.ASCII)
_SCALES = {"": 1, "k": 1000, "K": 1000, "M": 1_000_000}


def steps_of(names: Sequence[str]) -> dict[str, float]:
    """Return the training step in each name, such as 4000 for "step4k", in ascending order.

    The result is empty unless the names differ only in their numbers, and those give one order.
    """
    if len({_NUMBER.sub("\0", name) for name in names}) > 1:
        return {}
    numbers = [[float(n) * _SCALES[unit] for n, unit in _NUMBER.findall(name)] for name in names]
    # Each column holds the number that the names have at one place.
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if not varying:
        return {}
    # A name such as "epoch=3-step=4000" counts in two units. The larger numbers are the steps.
    steps = max(varying, key=max)
    order = sorted(range(len(names)), key=lambda index: steps[index])
    all_rise = all([column[index] for index in order] == sorted(column) for column in varying)
    if not all_rise or len(set(steps)) < len(names):
        return {}
    return {names[index]: steps[index] for index in order}


def distinct_names(runs: Sequence[Record]) -> tuple[str, ...]:
    """Return the runs' names. Runs of one name are told apart by their folders or their order."""
    names = [run.setup.name for run in runs]
    folders = [run.folder.absolute().parts if run.folder else () for run in runs]
    for name, count in Counter(names).items():
        if count == 1:
            continue
        indices = [index for index, run in enumerate(runs) if run.setup.name == name]
        # The paths are compared from their ends, to find the last folder in which all differ.
        levels = zip(*(reversed(folders[index]) for index in indices), strict=False)
        distinct = next((level for level in levels if len(set(level)) == count), None)
        for number, index in enumerate(indices):
            names[index] = f"{name} ({distinct[number] if distinct else number + 1})"
    return tuple(names) if len(set(names)) == len(names) else numbered_names(runs)


def numbered_names(runs: Sequence[Record]) -> tuple[str, ...]:
    """Return each run's name with its number in the list, as in "piper (2)"."""
    return tuple(f"{run.setup.name} ({number})" for number, run in enumerate(runs, 1))
