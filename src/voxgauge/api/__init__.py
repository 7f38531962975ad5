"""Scoring and comparing, from files to run folders: what the command and `voxgauge.score` do."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxgauge.api.outputs import check_comparison_folder
from voxgauge.api.systems import System, find_systems, has_several_systems
from voxgauge.benchmarks.loading import Source
from voxgauge.engine.cache import DiskCache, MemoryCache
from voxgauge.engine.runners.local import LocalRunner, Runner
from voxgauge.engine.session import Tracker
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.gate import Gate
from voxgauge.options import Folders, Names, Readings, ScoreOptions, names
from voxgauge.pipeline import Pipeline
from voxgauge.protocols import Protocol
from voxgauge.records.choices import compared_columns
from voxgauge.records.results import stored_header, without_cycle_search
from voxgauge.records.setup import Setup
from voxgauge.report.comparison import write_comparison
from voxgauge.report.progress import silently, someone_is_watching, with_bar
from voxgauge.report.run_folder import save_run
from voxgauge.run import BriefRun, Run
from voxgauge.stats.comparison import Comparison, compare_runs
from voxgauge.stats.severe import SevereRule

if TYPE_CHECKING:
    from voxgauge.ratings.reading import RatingsSource


def score(
    benchmark: Source,
    *,
    wav_dir: Folders = None,
    takes: bool = False,
    text: str | None = None,
    text_file: str | Path | None = None,
    ref_audio: str | Path | None = None,
    out_dir: str | Path | None = None,
    name: str | None = None,
    protocol: str | Path | None = None,
    lang: str | None = None,
    metrics: Names = None,
    column_metric: Names = None,
    asr: Names = None,
    speaker: str | None = None,
    mos: str | None = None,
    skip_utmos: bool = False,
    lexicon: Readings = None,
    human: bool = False,
    cascade: bool = False,
    group_by: Names = None,
    subsets: Names = None,
    columns: Mapping[str, str] | None = None,
    data: str | Path | None = None,
    allow_missing: bool = False,
    normalized: bool = False,
    device: str | None = None,
    fast: bool = False,
    no_cache: bool = False,
    workers: int = 1,
    ray: str | None = None,
    embed_audio: int = 0,
) -> Run:
    """Score a manifest, a folder, a clip, a benchmark by name, or an iterable of mappings.

    The options are the command's, and are described in `ScoreOptions`. The run folder is written as
    the command writes it; one clip, or items in memory, get one only with `out_dir` or `wav_dir`.
    """
    return score_with(benchmark, ScoreOptions.among(locals()), _tracker())


def score_systems(
    benchmark: Source | None,
    wav_dirs: Sequence[str | Path],
    *,
    baseline: Run | str | Path | None = None,
    primary: str | None = None,
    **options: Any,
) -> Comparison:
    """Score each folder with the options of `score`, loading each model once, and compare them.

    With no `benchmark`, each folder is read as `score` would read it alone, so it needs no texts.
    """
    chosen = ScoreOptions(wav_dir=list(wav_dirs), **options)
    comparison = compare_systems(benchmark, chosen, _tracker(), baseline=baseline, primary=primary)
    if chosen.out_dir is not None:
        folder = Path(chosen.out_dir).expanduser()
        write_comparison(comparison, folder, embed_audio=chosen.embed_audio)
    return comparison


def score_with(
    source: Source | None, options: ScoreOptions, track: Tracker, gate: Gate | None = None
) -> Run:
    if has_several_systems(options):
        raise InputError(
            "Several folders are takes of one system, with takes=True, "
            "or else systems for voxgauge.score_systems."
        )
    protocol, systems = find_systems(source, options)
    (run,) = _scored(protocol, systems, options, track, gate.check_ahead if gate else None)
    return run


def compare_systems(
    source: Source | None,
    options: ScoreOptions,
    track: Tracker,
    gate: Gate | None = None,
    *,
    baseline: Run | str | Path | None = None,
    primary: str | None = None,
) -> Comparison:
    if not has_several_systems(options):
        raise InputError("A comparison needs the folders of two systems or more.")
    protocol, systems = find_systems(source, options)
    given = next((at for at, system in enumerate(systems) if system.is_called(baseline)), None)
    called = [system.name for system in systems]
    other = None if baseline is None or given is not None else _open_baseline(baseline, called)
    check_comparison_folder(options.out_dir, [other, gate.baseline if gate else None])

    def check(folder: Path | None, setup: Setup) -> None:
        if primary:
            compared_columns(setup.metrics, (), primary)
        for one in (gate or Gate(), Gate(baseline=other)):
            one.check_ahead(folder, setup)

    runs = _scored(protocol, systems, options, track, check)
    against = other if given is None else runs[given]
    is_partial = any(system.missing for system in systems)
    return compare_runs(
        runs,
        baseline=against,
        primary=primary,
        common=is_partial,
        severe_rule=(gate or Gate()).severe_rule,
    )


def _scored(
    protocol: Protocol,
    systems: Sequence[System],
    options: ScoreOptions,
    track: Tracker,
    check: Callable[[Path | None, Setup], None] | None,
) -> list[Run]:
    def check_all(setup: Setup) -> None:
        for system in systems:
            if check:
                check(system.folder, setup)

    is_shared, runs = len(systems) > 1, []
    cache = MemoryCache(sys.maxsize * is_shared) if options.no_cache else DiskCache(cache_dir())
    with closing(_runner(options)) as runner:
        pipeline = Pipeline(protocol, options, cache, runner, track)
        if is_shared:  # each model hears every system at once, and the runs then read the cache
            items = tuple(item for system in systems for item in system.benchmark.items)
            pipeline.measure(replace(systems[0].benchmark, items=items), "", check=check_all)
        for system in systems:
            record = pipeline.run(system.benchmark, system.name, system.missing, check_all)
            source, selection = system.origin["source"], system.origin["selection"]
            setup = replace(record.setup, source=source, selection=selection, inputs=system.inputs)
            runs.append(Run(setup, record.items, system.folder))
            if system.destination:
                runs[-1] = save_run(runs[-1], system.destination, options.embed_audio)
    return runs


def _tracker() -> Tracker:
    return with_bar if someone_is_watching() else silently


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
    """Compare runs or run folders; `out_dir` receives comparison.json and comparison.html.

    `ratings` is a listening test's folder, or a table of ratings whose `columns` may be named.
    `baseline` is the run to test the others against: one of them, its name, or another run.
    `primary` is the metric that decides. `metrics` are those to compare, if not all.
    `common` leaves out the items that any run lacks. The `severe_` options set `SevereRule`.
    """
    opened = [run if isinstance(run, Run) else BriefRun.load(run) for run in runs]
    against = None if baseline is None else _find_run(baseline, opened)
    options: dict[str, Any] = {
        "baseline": against,
        "primary": primary,
        "metrics": names(metrics, commas=True),
        "common": common,
        "severe_rule": SevereRule.of(severe_wer, severe_defects, severe_excess),
    }
    inputs: tuple[Path, ...] = ()
    if ratings is not None:
        from voxgauge.ratings.comparison import compare_with_ratings  # Scoring does not need it.

        rated = compare_with_ratings(opened, ratings, columns=columns, **options)
        comparison: Comparison = rated
        inputs = rated.ratings.inputs
    elif columns:
        raise InputError("--column names the columns of a table of ratings. Give --ratings too.")
    else:
        comparison = compare_runs(opened, **options)
    if out_dir is not None:
        check_comparison_folder(out_dir, [*opened, against], inputs)
        write_comparison(comparison, Path(out_dir).expanduser(), embed_audio=embed_audio)
    return comparison


def _find_run(wanted: Run | str | Path, runs: Sequence[Run]) -> Run:
    """One of the runs if it is their folder or name, or else a further run."""
    folder = wanted.folder if isinstance(wanted, Run) else Path(wanted).expanduser()
    for run in runs:
        if folder and run.folder and run.folder.resolve() == folder.resolve():
            return run
    named = [run for run in runs if isinstance(wanted, str | Path) and run.name == str(wanted)]
    if len(named) == 1 and folder and not stored_header(folder):
        return named[0]
    return _open_baseline(wanted, [run.name for run in runs])


def _open_baseline(wanted: Run | str | Path, system_names: Sequence[str]) -> Run:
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


def _runner(options: ScoreOptions) -> Runner:
    if options.ray:
        from voxgauge.engine.runners.cluster import RayRunner

        workers = options.workers if options.workers > 1 else None
        return RayRunner(options.ray, options.device, workers)
    if options.workers > 1:
        from voxgauge.engine.runners.processes import ProcessRunner

        return ProcessRunner(options.device, options.workers)
    return LocalRunner(options.device)
