"""The mean of the subsets' figures, for protocols that score each subset alone."""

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
    """Return the run with the mean of its subsets, if its protocol asks for that.

    The mean goes into a note and into `summary.json`. It replaces the mean of an earlier scoring.
    """
    setup = record.setup
    setup = replace(setup, notes=tuple(note for note in setup.notes if not note.startswith(_NOTE)))
    if not setup.protocol.get("report", {}).get("mean_of_subsets"):
        return replace(record, setup=setup)

    subsets = defaultdict(list)
    for score in record.items:
        subsets[score.item.subset].append(score)
    benchmark = find_named(setup.benchmark)
    unranked = subsets.keys() & (benchmark.unranked_subsets if benchmark else ())
    if unranked == subsets.keys():  # The user chose only such subsets, so they all count.
        unranked = set()
    ranked = [scores for name, scores in subsets.items() if name not in unranked]

    means = {}
    for column in setup.columns:
        if column.headline and column.per_clip:
            figures = (_figure(column, scores) for scores in ranked)
            if known := [figure for figure in figures if figure is not None]:
                means[column] = fmean(known)

    if len(subsets) > 1:
        listed = ", ".join(f"{c.title} {c.format(mean)}" for c, mean in means.items())
        left_out = f" (without {', '.join(sorted(unranked))})" if unranked else ""
        setup = replace(setup, notes=(*setup.notes, f"{_NOTE}{listed}{left_out}."))
    by_heading = {column.heading: mean for column, mean in means.items()}
    layout = replace(setup.layout, summary=setup.layout.summary | {"mean_of_subsets": by_heading})
    return replace(record, setup=replace(setup, layout=layout))


def _figure(column: Column, scores: Sequence[ItemScore]) -> float | None:
    """Return one subset's pooled rate or mean, or None if none of its clips has a value."""
    counts = [score.counts[column.name] for score in scores if column.name in score.counts]
    if column.pooled and counts:
        return sum(count.errors for count in counts) / max(sum(count.length for count in counts), 1)
    values = [score.values.get(column.name) for score in scores]
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
