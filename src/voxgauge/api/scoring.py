"""Scores one system or several, from what the user names to the written run folders."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxgauge.api.comparing import open_baseline
from voxgauge.api.outputs import check_comparison_folder, with_destinations
from voxgauge.api.systems import System, find_systems, has_several_systems
from voxgauge.benchmarks.loading import Source
from voxgauge.comparison.building import compare_runs
from voxgauge.comparison.systems import Comparison
from voxgauge.engine.cache import Cache, DiskCache, MemoryCache
from voxgauge.engine.runners.local import LocalRunner, Runner
from voxgauge.engine.session import Tracker
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.gate import Gate
from voxgauge.options import Folders, Names, Readings, ScoreOptions
from voxgauge.pipeline import Pipeline
from voxgauge.protocols import Protocol
from voxgauge.records.choices import compared_columns
from voxgauge.records.setup import Setup
from voxgauge.report.comparison import write_comparison
from voxgauge.report.progress import silently, someone_is_watching, with_bar
from voxgauge.report.run_folder import save_run
from voxgauge.run import Run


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
    """Score a manifest, a folder, a clip, a benchmark by its name, or an iterable of mappings.

    The options are those of the command, and `ScoreOptions` describes them. A run folder is
    written, but for one clip or for items in memory only if `out_dir` or `wav_dir` is given.
    """
    return score_with(benchmark, ScoreOptions.among(locals()), _default_tracker())


def score_systems(
    benchmark: Source | None,
    wav_dirs: Sequence[str | Path],
    *,
    baseline: Run | str | Path | None = None,
    primary: str | None = None,
    **options: Any,
) -> Comparison:
    """Score each folder with the options of `score`, and return the comparison of the runs.

    Each model is loaded only once. If `benchmark` is None, each folder is read as `score` would
    read it alone, so no texts are needed. The comparison's files are written only with `out_dir`.
    """
    chosen = ScoreOptions(wav_dir=list(wav_dirs), **options)
    comparison = compare_systems(
        benchmark, chosen, _default_tracker(), baseline=baseline, primary=primary
    )
    if chosen.out_dir is not None:
        folder = Path(chosen.out_dir).expanduser()
        write_comparison(comparison, folder, embed_audio=chosen.embed_audio)
    return comparison


def score_with(
    source: Source | None, options: ScoreOptions, track: Tracker, gate: Gate | None = None
) -> Run:
    """Score one system, and write its run folder. `track` shows the progress.

    The gate is not applied here. It only refuses, before any model loads, a run that it could
    not judge afterwards.
    """
    if has_several_systems(options):
        raise InputError(
            "wav_dir has several folders. If they are takes of one system, pass takes=True. "
            "If they are different systems, call voxgauge.score_systems."
        )
    protocol, systems = find_systems(source, options)
    systems = with_destinations(systems, source, protocol, options)
    (run,) = _score_all(protocol, systems, options, track, (gate or Gate()).check_ahead)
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
    """Score several systems, write their run folders, and return their comparison.

    `baseline` is one of these systems, or a run that was stored earlier. The other arguments are
    as for `score_with`.
    """
    if not has_several_systems(options):
        raise InputError("A comparison needs two systems or more. Give a folder of clips for each.")
    gate = gate or Gate()
    protocol, systems = find_systems(source, options)
    systems = with_destinations(systems, source, protocol, options)
    baseline_index = next((at for at, one in enumerate(systems) if one.is_called(baseline)), None)
    stored_baseline = None
    if baseline is not None and baseline_index is None:
        stored_baseline = open_baseline(baseline, [system.name for system in systems])
    check_comparison_folder(options.out_dir, [stored_baseline, gate.baseline])

    def check_setup(folder: Path | None, setup: Setup) -> None:
        if primary:
            compared_columns(setup.metrics, (), primary)  # It refuses a metric that is not there.
        gate.check_ahead(folder, setup)
        Gate(baseline=stored_baseline).check_ahead(folder, setup)

    runs = _score_all(protocol, systems, options, track, check_setup)
    return compare_runs(
        runs,
        baseline=stored_baseline if baseline_index is None else runs[baseline_index],
        primary=primary,
        common=any(system.missing for system in systems),
        severe_rule=gate.severe_rule,
    )


def _score_all(
    protocol: Protocol,
    systems: Sequence[System],
    options: ScoreOptions,
    track: Tracker,
    check_setup: Callable[[Path | None, Setup], None],
) -> list[Run]:
    """Score each system, and write the runs that have a folder.

    `check_setup` gets each run's folder and setup before any model loads, and may raise an error.
    """

    def check_all(setup: Setup) -> None:
        for system in systems:
            check_setup(system.folder, setup)

    runs = []
    cache = _cache(options, len(systems))
    with closing(_runner(options)) as runner:
        pipeline = Pipeline(protocol, options, cache, runner, track)
        if len(systems) > 1:
            # Measure all clips together, so that each model loads once. The runs read the cache.
            items = tuple(item for system in systems for item in system.benchmark.items)
            pipeline.measure(replace(systems[0].benchmark, items=items), "", check=check_all)
        for system in systems:
            record = pipeline.run(system.benchmark, system.name, system.missing, check_all)
            setup = replace(
                record.setup, source=system.source, selection=system.selection, inputs=system.inputs
            )
            run = Run(setup, record.items, system.folder)
            if system.destination:
                run = save_run(run, system.destination, options.embed_audio)
            runs.append(run)
    return runs


def _cache(options: ScoreOptions, n_systems: int) -> Cache:
    """Return the cache on disk. With --no-cache, several systems still share one in memory."""
    if not options.no_cache:
        return DiskCache(cache_dir())
    return MemoryCache(sys.maxsize if n_systems > 1 else 0)


def _runner(options: ScoreOptions) -> Runner:
    """Return what runs the models: a Ray cluster, several processes, or this process."""
    if options.ray:
        from voxgauge.engine.runners.cluster import RayRunner

        workers = options.workers if options.workers > 1 else None
        return RayRunner(options.ray, options.device, workers)
    if options.workers > 1:
        from voxgauge.engine.runners.processes import ProcessRunner

        return ProcessRunner(options.device, options.workers)
    return LocalRunner(options.device)


def _default_tracker() -> Tracker:
    """Return a progress bar in a terminal or a notebook, and elsewhere a silent tracker."""
    return with_bar if someone_is_watching() else silently
