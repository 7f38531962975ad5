"""`voxgauge score` and `voxgauge demo`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from voxgauge.cli.compare import compare
from voxgauge.cli.shared import (
    NO_GATE,
    NO_JUDGING,
    Columns,
    CompareFlags,
    GateFlags,
    Several,
    app,
    console,
    exit_code,
    show,
    show_comparison,
    tell,
)
from voxgauge.errors import InputError
from voxgauge.options import ScoreOptions, names

if TYPE_CHECKING:
    from voxgauge.gate import Gate
    from voxgauge.stats.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class _ScoreFlags(ScoreOptions):
    """The options whose flags take less than Python does."""

    wav_dir: Sequence[Path] | None = None
    text: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    metrics: Several = None
    column_metric: Sequence[str] | None = None
    asr: Sequence[str] | None = None
    lexicon: Path | None = None
    group_by: Sequence[str] | None = None
    subsets: Several = None
    columns: Columns = None


@app.command(sort_key=0)
def demo(*, out_dir: Path = Path("voxgauge-demo"), asr: str | None = None) -> None:
    """Score and compare two small systems that ship with voxgauge.

    Args:
        out_dir: Where the runs and their comparison go. Default: voxgauge-demo.
        asr: Another recogniser than the quick protocol's.
    """
    from voxgauge.demo import FOLDER, MANIFEST, SYSTEMS

    folders = [out_dir / f"{system}_quick" for system in SYSTEMS]
    for system, folder in zip(SYSTEMS, folders, strict=True):
        flags = _ScoreFlags(wav_dir=[FOLDER / system], out_dir=folder, asr=names(asr))
        score(str(MANIFEST), options=flags)
        print()
    compare(*folders, out_dir=out_dir)


@app.command(sort_key=1)
def score(
    benchmark: str | None = None,
    *more_wav_dirs: Annotated[Path, Parameter(show=False)],
    options: Annotated[_ScoreFlags, Parameter(name="*")] = _ScoreFlags(),
    judging: Annotated[CompareFlags, Parameter(name="*")] = NO_JUDGING,
    gate: Annotated[GateFlags, Parameter(name="*")] = NO_GATE,
) -> int:
    """Score a system's clips, and write a run folder.

    Args:
        benchmark: A manifest, one clip, a benchmark's name, a folder, or folders to compare.
    """
    from voxgauge.api import compare_systems, score_with
    from voxgauge.api.sources import is_clip, needs_only_clips
    from voxgauge.api.systems import has_several_systems
    from voxgauge.report.clip import print_clip
    from voxgauge.report.progress import with_bar

    is_bare = False  # the folders of clips are all there is
    if benchmark and more_wav_dirs and not options.wav_dir and Path(benchmark).is_dir():
        options = replace(options, wav_dir=[Path(benchmark), *more_wav_dirs])
        is_bare = True
    elif more_wav_dirs:  # --wav-dir step_*, as the shell expands it
        if not options.wav_dir or benchmark is None or Path(benchmark).is_dir():
            raise InputError(
                f"`score` takes one source, not also {more_wav_dirs[0]}. For several systems, give "
                "a manifest and a --wav-dir for each, or only their folders. For several clips, "
                "give their folder."
            )
        options = replace(options, wav_dir=[*options.wav_dir, *more_wav_dirs])
    if benchmark is None:
        benchmark, options = _after_a_list(options)
    names_more = options.data or options.protocol or options.text or options.text_file
    if benchmark is None and options.wav_dirs and not names_more:
        is_bare = options.ref_audio is not None or needs_only_clips(options)
    source = None if is_bare else benchmark or _by_default(options)
    checks = gate.read(allows_fewer_metrics=bool(options.metrics or options.skip_utmos))
    if has_several_systems(options):
        comparison = compare_systems(source, options, with_bar, checks, **asdict(judging))
        return _show_systems(comparison, options, checks)
    if judging != NO_JUDGING:
        raise InputError("--baseline and --primary compare systems: give a --wav-dir for each.")
    run = score_with(source, options, with_bar, checks)
    if source and is_clip(source):
        print_clip(run, console())
    else:
        show(run)
    return exit_code(checks, run)


def _after_a_list(options: _ScoreFlags) -> tuple[str | None, _ScoreFlags]:
    """The source that a flag of several values swallowed, as in `--metrics wer items.csv`."""
    from voxgauge.benchmarks.definition import find_named
    from voxgauge.metrics.registry import metric_names

    *metrics, last = options.metrics or [""]
    if metrics and {*names(last.lower(), commas=True)}.isdisjoint(metric_names()):
        return last, replace(options, metrics=metrics)
    *subsets, last = options.subsets or [""]
    if subsets and (Path(last).is_file() or find_named(last)):
        return last, replace(options, subsets=subsets)
    return None, options


def _by_default(options: ScoreOptions) -> str:
    """The benchmark to score when none is named."""
    from voxgauge.benchmarks import DEFAULT

    is_own = (options.text, options.text_file, options.ref_audio) != (None, None, None)
    if is_own or options.wav_dir is None:
        example = "clip.wav --text 'Good morning.'" if is_own else "items.csv"
        raise InputError(f"Say what to score, for example: voxgauge score {example}")
    folders = " ".join(["FOLDER"] * min(len(options.wav_dirs), 2))
    print(
        f"No manifest was named, so this scores {DEFAULT.title}. "
        f"For clips without texts: voxgauge score {folders}",
        file=sys.stderr,
    )
    return DEFAULT.name


def _show_systems(comparison: "Comparison", options: ScoreOptions, checks: "Gate") -> int:
    from voxgauge.report.comparison import write_comparison

    folder, code = Path(options.out_dir or "").expanduser(), 0
    write_comparison(comparison, folder, embed_audio=options.embed_audio)
    show_comparison(comparison, folder)
    runs = comparison.compared[-len(options.wav_dirs) :]  # without a baseline from elsewhere
    for note in dict.fromkeys(note for run in runs for note in run.setup.notes):
        tell(note)
    tell(f"Runs: {' '.join(str(run.folder) for run in runs)}")
    for run in runs if checks.requirements or checks.baseline else ():
        tell("", run.name)
        code = max(code, exit_code(checks, run))
    return code
