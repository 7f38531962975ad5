"""The figure of a recipe that scores each subset alone, and then takes their plain mean."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from voxgauge.benchmarks.definition import find_named
from voxgauge.records.results import Record
from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import Column

_NOTE = "Mean of the subsets, which this protocol ranks by: "


def with_mean_of_subsets(record: Record) -> Record:
    """If its protocol asks: as a note and a key of `summary.json`, in place of any earlier."""
    setup, subsets = record.setup, defaultdict(list)
    notes = tuple(note for note in setup.notes if not note.startswith(_NOTE))
    if setup.protocol.get("report", {}).get("mean_of_subsets"):
        for score in record.items:
            subsets[score.item.subset].append(score)
        benchmark = find_named(setup.benchmark)
        unranked = subsets.keys() & (benchmark.unranked_subsets if benchmark else ())
        ranked = [scores for name, scores in subsets.items() if name not in unranked]
        left_out = f" (without {', '.join(sorted(unranked))})" if ranked and unranked else ""
        means = {}
        for column in (column for column in setup.columns if column.headline and column.per_clip):
            figures = (_figure(column, scores) for scores in ranked or subsets.values())
            if known := [figure for figure in figures if figure is not None]:
                means[column] = fmean(known)
        if len(subsets) > 1:
            listed = ", ".join(f"{c.title} {c.format(v)}" for c, v in means.items())
            notes += (f"{_NOTE}{listed}{left_out}.",)
        keys = {"mean_of_subsets": {column.heading: mean for column, mean in means.items()}}
        setup = replace(setup, layout=replace(setup.layout, summary=setup.layout.summary | keys))
    return replace(record, setup=replace(setup, notes=notes))


def _figure(column: Column, scores: Sequence[ItemScore]) -> float | None:
    if column.pooled and (
        counts := [s.counts[column.name] for s in scores if column.name in s.counts]
    ):
        return sum(count.errors for count in counts) / max(sum(count.length for count in counts), 1)
    values = [value for s in scores if (value := s.values.get(column.name)) is not None]
    return fmean(values) if values else None
