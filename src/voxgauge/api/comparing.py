"""Compares runs that have already been scored."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxgauge.api.outputs import check_comparison_folder
from voxgauge.comparison.building import compare_runs
from voxgauge.comparison.systems import Comparison
from voxgauge.errors import InputError
from voxgauge.options import Names, names
from voxgauge.records.results import stored_header, without_cycle_search
from voxgauge.report.comparison import write_comparison
from voxgauge.run import BriefRun, Run
from voxgauge.stats.severe import SevereRule

if TYPE_CHECKING:
    from voxgauge.ratings.reading import RatingsSource


@without_cycle_search()
def compare(
    *runs: Run | str | Path,
    ratings: "RatingsSource | None" = None,
    columns: Mapping[str, str] | None = None,
    baseline: Run | str | Path | None = None,
    primary: str | None = None,
    metrics: Names = None,
    common: bool = False,
    severe_wer: float = SevereRule.wer,
    severe_defects: Names = None,
    severe_excess: float = SevereRule.excess,
    out_dir: str | Path | None = None,
    embed_audio: int = 0,
) -> Comparison:
    """Compare runs or run folders. With `out_dir`, write comparison.json and comparison.html.

    `ratings` is a listening test's folder or a table of ratings. `columns` names its columns.
    `baseline` is the run to test the others against: one of them, its name, or another run.
    `primary` is the metric that decides. `metrics` are those to compare; the default is all.
    `common` leaves out the items that any run lacks. The `severe_` options set `SevereRule`.
    """
    opened = [run if isinstance(run, Run) else BriefRun.load(run) for run in runs]
    baseline_run = None if baseline is None else _find_baseline(baseline, opened)
    options: dict[str, Any] = {
        "baseline": baseline_run,
        "primary": primary,
        "metrics": names(metrics, commas=True),
        "common": common,
        "severe_rule": SevereRule.of(severe_wer, severe_defects, severe_excess),
    }
    comparison: Comparison
    rating_files: tuple[Path, ...] = ()
    if ratings is not None:
        from voxgauge.ratings.comparison import compare_with_ratings  # It is slow to import.

        comparison = compare_with_ratings(opened, ratings, columns=columns, **options)
        rating_files = comparison.ratings.inputs
    elif columns:
        raise InputError("--column names the columns of a table of ratings. Give --ratings too.")
    else:
        comparison = compare_runs(opened, **options)
    if out_dir is not None:
        check_comparison_folder(out_dir, [*opened, baseline_run], rating_files)
        write_comparison(comparison, Path(out_dir).expanduser(), embed_audio=embed_audio)
    return comparison


def _find_baseline(wanted: Run | str | Path, runs: Sequence[Run]) -> Run:
    """Return the run that has this folder or this name. If none has, open a further run."""
    folder = wanted.folder if isinstance(wanted, Run) else Path(wanted).expanduser()
    for run in runs:
        if folder and run.folder and run.folder.resolve() == folder.resolve():
            return run
    named = [run for run in runs if isinstance(wanted, str | Path) and run.name == str(wanted)]
    if len(named) == 1 and folder and not stored_header(folder):
        return named[0]
    return open_baseline(wanted, [run.name for run in runs])


def open_baseline(wanted: Run | str | Path, system_names: Sequence[str]) -> Run:
    """Open a baseline that is none of the compared systems. Their names are for error messages."""
    if isinstance(wanted, Run):
        return wanted
    if system_names.count(str(wanted)) > 1 and not stored_header(Path(wanted)):
        raise InputError(f"--baseline {wanted}: several runs have that name. Give its folder.")
    try:
        return BriefRun.load(wanted)
    except InputError as error:
        raise InputError(
            f"--baseline: {error} The systems are {', '.join(system_names)}."
        ) from None
