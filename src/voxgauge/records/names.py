"""What runs are called beside each other, and which are checkpoints of one training."""

import re
from collections import Counter
from collections.abc import Sequence

from voxgauge.records.results import Record

# 4000, 0.5 or 20k. After a v, a dot parts two numbers: v1.10 comes after v1.9.
_NUMBER = re.compile(r"((?<![vV\d.])\d{1,15}\.\d{1,15}|\d{1,15})([kKM](?![a-zA-Z]))?", re.ASCII)
_SCALES = {"": 1, "k": 1000, "K": 1000, "M": 1_000_000}


def steps_of(names: Sequence[str]) -> dict[str, float]:
    """Return each name's number in ascending order, if the names differ only by a number."""
    if len({_NUMBER.sub("\0", name) for name in names}) > 1:
        return {}
    numbers = [[float(n) * _SCALES[unit] for n, unit in _NUMBER.findall(name)] for name in names]
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    if not varying:
        return {}
    # "epoch=3-step=4000" is one count in two units.
    steps = max(varying, key=max)
    order = sorted(range(len(names)), key=steps.__getitem__)
    rising = all([column[at] for at in order] == sorted(column) for column in varying)
    return (
        {names[at]: steps[at] for at in order} if rising and len(set(steps)) == len(names) else {}
    )


def distinct_names(runs: Sequence[Record]) -> tuple[str, ...]:
    """Return the runs' names. Runs of one name are told apart by their folders or their order."""
    names = [run.setup.name for run in runs]
    folders = [run.folder.absolute().parts if run.folder else () for run in runs]
    for name, count in Counter(names).items():
        if count > 1:
            alike = [at for at, run in enumerate(runs) if run.setup.name == name]
            parts = zip(*(reversed(folders[at]) for at in alike), strict=False)
            marks = next((part for part in parts if len(set(part)) == count), None)
            for number, at in enumerate(alike):
                names[at] = f"{name} ({marks[number] if marks else number + 1})"
    return tuple(names) if len(set(names)) == len(names) else numbered_names(runs)


def numbered_names(runs: Sequence[Record]) -> tuple[str, ...]:
    return tuple(f"{run.setup.name} ({at})" for at, run in enumerate(runs, 1))
