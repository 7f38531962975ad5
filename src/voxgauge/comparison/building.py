"""Check that runs can be compared, and build their `Comparison`."""

from collections.abc import Sequence

import numpy as np

from voxgauge.comparison.systems import Comparison
from voxgauge.errors import InputError
from voxgauge.records.agreement import agree
from voxgauge.records.choices import compared_columns
from voxgauge.records.names import distinct_names
from voxgauge.records.pairing import pair
from voxgauge.records.setup import CUSTOM, DEFECTIVE
from voxgauge.stats.contest import Contest, Sample
from voxgauge.stats.figures import Series, failed, is_defective
from voxgauge.stats.intervals import clusters_of
from voxgauge.stats.results import Results
from voxgauge.stats.severe import SevereRule
from voxgauge.wording import in_words


def compare_runs(
    runs: Sequence[Results],
    *,
    baseline: Results | None = None,
    primary: str | None = None,
    metrics: Sequence[str] = (),
    common: bool = False,
    severe_rule: SevereRule = SevereRule(),  # noqa: B008 (it is frozen)
    allows_one: bool = False,
) -> Comparison:
    """Compare runs of the same items or, with `common`, on the items that they share.

    `metrics` names the columns to compare, and `primary` the one that alone decides. With
    `allows_one`, a single run is accepted, as it is when listeners have rated it.
    """
    if baseline is not None:
        runs = [baseline, *(run for run in runs if run is not baseline)]
    if len(runs) < (1 if allows_one else 2):
        raise InputError(f"A comparison needs two runs or more, not {len(runs)}.")
    names = distinct_names(runs)
    by_name = dict(zip(names, runs, strict=True))
    agreement = agree({name: run.setup for name, run in by_name.items()})
    checked = agreement.flags.intersection(*(run.checked_flags for run in runs))
    agreement = agreement._replace(flags=checked)
    references = {metric.reference for metric in agreement.metrics} - {""}
    paired = pair({name: run.items for name, run in by_name.items()}, references, common=common)

    table: list[list[Series]] = []  # columns x runs
    for column in compared_columns(agreement.metrics, metrics, primary, agreement.left_out()):
        if column.aggregate == CUSTOM:
            raise InputError(
                f"Comparing on {column.title} needs the plug-in that measured it, in the same "
                "version. Install it, or name the other metrics with --metrics."
            )
        if column is DEFECTIVE:
            flagged = ([is_defective(score, checked) for score in run] for run in paired.scores)
            row = [Series.of_values(column, values) for values in flagged]
        else:
            row = [Series.of(column, scores) for scores in paired.scores]
        if all(series.value() is not None for series in row):
            table.append(row)
        elif metrics or (primary and not table):
            raise InputError(f"Cannot compare on {column.title}: a run has no value for it.")
    columns = tuple(row[0].column for row in table)
    if not any(column.decides for column in columns):
        raise InputError(f"Cannot compare {in_words(names)}: no metric has a value in each.")
    samples = [
        Sample([row[system] for row in table], np.arange(len(takes)).repeat(takes), failed(scores))
        for system, (scores, takes) in enumerate(zip(paired.scores, paired.takes, strict=True))
    ]
    return Comparison(
        compared=tuple(runs),
        names=names,
        baseline=None if baseline is None else names[0],
        primary=columns[0] if primary else None,
        agreement=agreement,
        paired=paired,
        contest=Contest(columns, samples, clusters_of(paired.items)),
        severe_rule=severe_rule,
    )
