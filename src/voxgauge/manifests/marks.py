"""Reads the marks in a manifest that `voxgauge manifest` wrote.

A mark is a column whose name starts with `voxgauge_`. It tells `score` where the rows came from.
"""

from dataclasses import replace
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.item import Benchmark, Item

NAME = "voxgauge_benchmark"  # the name of the benchmark
DATA = "voxgauge_data"  # the local copy that holds the columns that were left out
TOTAL = "voxgauge_total"  # the number of items in the whole benchmark
WRITTEN_TEXT = "voxgauge_written_text"  # the original text, if `text` is the normalised one
_PROTOCOL = "voxgauge_protocol"  # Lists from version 0.1 name their benchmark in this column.
_MARKS = frozenset({NAME, DATA, TOTAL, WRITTEN_TEXT, _PROTOCOL})


def read_marks(benchmark: Benchmark) -> Benchmark:
    """Return the benchmark with what its marks say applied, and with the marks removed."""
    marked = [item for item in benchmark.items if not _MARKS.isdisjoint(item.extra)]
    if not marked:
        return benchmark
    first, name = marked[0], _benchmark_name(marked[0])
    for item in marked:
        if _benchmark_name(item) != name:
            raise InputError(
                f"{item.origin}: this row is from another benchmark than {first.origin}. "
                "Keep each benchmark in a manifest of its own."
            )
    total = first.extra.get(TOTAL) or "0"
    if not total.isdecimal() or len(total) >= 10:
        raise InputError(
            f"{first.origin}: `{TOTAL}` must be a number of items, not {total!r}. "
            "Write the list again with `voxgauge manifest`."
        )
    return replace(
        benchmark,
        items=tuple(map(_without_marks, benchmark.items)),
        n_total=max(int(total), len(benchmark.items)),
        known_as=name or benchmark.known_as,
        data=Path(first.extra[DATA]) if first.extra.get(DATA) else benchmark.data,
        normalised_input=any(item.extra.get(WRITTEN_TEXT) for item in marked),
    )


def _benchmark_name(item: Item) -> str:
    return item.extra.get(NAME) or item.extra.get(_PROTOCOL, "")


def _without_marks(item: Item) -> Item:
    """Return the item without its marks, and with its original text if a mark holds that."""
    if written := item.extra.get(WRITTEN_TEXT):
        item = replace(item, text=written, text_normalized=item.text)
    extra = {name: value for name, value in item.extra.items() if name not in _MARKS}
    return replace(item, extra=extra)
