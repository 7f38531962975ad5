"""The subcommand `voxgauge score`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from voxgauge.cli.flags import (
    AS_OPTIONS,
    DEFAULT_COMPARE_FLAGS,
    DEFAULT_GATE_FLAGS,
    MAY_START_WITH_HYPHEN,
    Columns,
    CompareFlags,
    GateFlags,
    Several,
)
from voxgauge.cli.shared import app, apply_gate, console, print_lines, show_comparison, show_run
from voxgauge.errors import InputError
from voxgauge.options import ScoreOptions, names

if TYPE_CHECKING:
    from voxgauge.comparison.systems import Comparison
    from voxgauge.gate import Gate


@dataclass(frozen=True, kw_only=True)
class _ScoreFlags(ScoreOptions):
    """`ScoreOptions`, with narrower types for the options that take several forms in Python."""

    wav_dir: Sequence[Path] | None = None
    text: Annotated[str | None, MAY_START_WITH_HYPHEN] = None
    metrics: Several = None
    column_metric: Sequence[str] | None = None
    asr: Sequence[str] | None = None
    lexicon: Path | None = None
    group_by: Sequence[str] | None = None
    subsets: Several = None
    columns: Columns = None


_DEFAULT_SCORE_FLAGS = _ScoreFlags()


@app.command(sort_key=1)
def score(
    benchmark: str | None = None,
    *more_wav_dirs: Annotated[Path, Parameter(show=False)],
    options: Annotated[_ScoreFlags, AS_OPTIONS] = _DEFAULT_SCORE_FLAGS,
    compare_flags: Annotated[CompareFlags, AS_OPTIONS] = DEFAULT_COMPARE_FLAGS,
    gate_flags: Annotated[GateFlags, AS_OPTIONS] = DEFAULT_GATE_FLAGS,
    verbose: bool = False,
) -> int:
    """Score a system's clips, and write a run folder.

    Args:
        benchmark: What to score: a manifest, a benchmark's name, one clip, a folder of clips, or
            several folders to compare.
        verbose: Also print the minor figures, the table of every group, and the signature.
    """
    from voxgauge.api import compare_systems, score_with
    from voxgauge.api.sources import is_clip
    from voxgauge.api.systems import has_several_systems
    from voxgauge.report.clip import print_clip
    from voxgauge.report.progress import with_bar

    source, options = _source_and_options(benchmark, more_wav_dirs, options)
    gate = gate_flags.as_gate(allows_fewer_metrics=bool(options.metrics or options.skip_utmos))
    if has_several_systems(options):
        comparison = compare_systems(source, options, with_bar, gate, **asdict(compare_flags))
        return _report_systems(comparison, options, gate, verbose)
    if compare_flags != DEFAULT_COMPARE_FLAGS:
        raise InputError("--baseline and --primary compare systems: give a --wav-dir for each.")
    run = score_with(source, options, with_bar, gate)
    if source and is_clip(source):
        print_clip(run, console(), verbose=verbose)
    else:
        show_run(run, verbose=verbose)
    return apply_gate(gate, run)


def _source_and_options(
    benchmark: str | None, more_wav_dirs: Sequence[Path], options: _ScoreFlags
) -> tuple[str | None, _ScoreFlags]:
    """Work out from the arguments what to score. Return it, with options that have every folder.

    The source is None if there are only folders of clips, and no manifest or benchmark.
    """
    from voxgauge.api.sources import needs_only_clips

    if more_wav_dirs:
        is_folder = benchmark is not None and Path(benchmark).is_dir()
        if benchmark and is_folder and not options.wav_dir:  # As in `score old new`.
            return None, replace(options, wav_dir=[Path(benchmark), *more_wav_dirs])
        if benchmark is None or is_folder or not options.wav_dir:
            raise InputError(
                f"`score` takes one source, not also {more_wav_dirs[0]}. For several systems, give "
                "a manifest and a --wav-dir for each, or only their folders. For several clips, "
                "give their folder."
            )
        # The shell has expanded a pattern, as in `score items.csv --wav-dir step_*`.
        options = replace(options, wav_dir=[*options.wav_dir, *more_wav_dirs])
    if benchmark is None:
        benchmark, options = _source_from_end_of_list(options)
    if benchmark:
        return benchmark, options
    implies_texts = options.data or options.protocol or options.text or options.text_file
    has_only_folders = benchmark is None and options.wav_dirs and not implies_texts
    if has_only_folders and (options.ref_audio is not None or needs_only_clips(options)):
        return None, options
    return _default_benchmark(options), options


def _source_from_end_of_list(options: _ScoreFlags) -> tuple[str | None, _ScoreFlags]:
    """Find a source that was parsed as the last value of a list, as in `--metrics wer items.csv`.

    Return it, and the options without it. The source is None if neither list ends with one.
    """
    from voxgauge.benchmarks.definition import find_named
    from voxgauge.metrics.registry import metric_names

    *metrics, last = options.metrics or [""]
    if metrics and set(names(last.lower(), commas=True)).isdisjoint(metric_names()):
        return last, replace(options, metrics=metrics)
    *subsets, last = options.subsets or [""]
    if subsets and (Path(last).is_file() or find_named(last)):
        return last, replace(options, subsets=subsets)
    return None, options


def _default_benchmark(options: ScoreOptions) -> str:
    """Tell the user that the default benchmark will be scored, and return its name.

    Refuse if the options cannot be meant for that benchmark.
    """
    from voxgauge.benchmarks import DEFAULT

    is_for_one_clip = (options.text, options.text_file, options.ref_audio) != (None, None, None)
    if is_for_one_clip or options.wav_dir is None:
        example = "clip.wav --text 'Good morning.'" if is_for_one_clip else "items.csv"
        raise InputError(f"Say what to score, for example: voxgauge score {example}")
    folders = "FOLDER FOLDER" if len(options.wav_dirs) > 1 else "FOLDER"
    print_lines(
        f"No manifest was named, so this scores {DEFAULT.title}. "
        f"For clips without texts: voxgauge score {folders}",
        to_stderr=True,
    )
    return DEFAULT.name


def _report_systems(
    comparison: "Comparison", options: ScoreOptions, gate: "Gate", verbose: bool
) -> int:
    """Write and print the comparison, apply the gate to each system, and return the exit code."""
    from voxgauge.report.comparison import write_comparison

    folder = Path(options.out_dir or "").expanduser()
    write_comparison(comparison, folder, embed_audio=options.embed_audio)
    show_comparison(comparison, folder, verbose=verbose)
    # A baseline that was stored earlier comes first. It is not gated.
    runs = comparison.compared[-len(options.wav_dirs) :]
    for note in dict.fromkeys(note for run in runs for note in run.setup.notes):
        print_lines(note)
    print_lines(f"Runs: {' '.join(str(run.folder) for run in runs)}")
    exit_code = 0
    if gate.requirements or gate.baseline:
        for run in runs:
            print_lines("", run.name)
            exit_code = max(exit_code, apply_gate(gate, run))
    return exit_code
