"""The subcommands `voxgauge compare` and `voxgauge gate`, which work on stored runs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from voxgauge.cli.flags import (
    AS_OPTIONS,
    DEFAULT_COMPARE_FLAGS,
    DEFAULT_GATE_FLAGS,
    DEFAULT_SEVERE_FLAGS,
    Columns,
    CompareFlags,
    GateFlags,
    Several,
    SevereFlags,
)
from voxgauge.cli.shared import app, apply_gate, show_comparison
from voxgauge.errors import InputError


@app.command(sort_key=2)
def compare(
    *runs: Path,
    ratings: Path | None = None,
    columns: Columns = None,
    compare_flags: Annotated[CompareFlags, AS_OPTIONS] = DEFAULT_COMPARE_FLAGS,
    metrics: Sequence[str] | None = None,
    severe_flags: Annotated[SevereFlags, AS_OPTIONS] = DEFAULT_SEVERE_FLAGS,
    common: bool = False,
    groups: bool = False,
    pairs: bool = False,
    verbose: bool = False,
    out_dir: Path = Path(),
    format: Literal["terminal", "markdown", "latex"] = "terminal",
    embed_audio: int = 0,
) -> None:
    """Rank runs, and say whether one is really better than another.

    Args:
        runs: Two or more run folders of the same items. With --ratings, one is enough.
        ratings: The folder of a listening test, webMUSHRA's results, or a table of ratings. The
            listeners then decide which system is best.
        columns: Which column of the ratings holds a field, as in listener=worker_id. The fields
            are listener, rating, audio, system and item. You can repeat this option.
        metrics: Compare only these metrics, such as wer,similarity,ttfa_p95. Default: all.
        common: Leave out the items that any run lacks.
        groups: Also print the leaderboard of each language and subset. Markdown always has them.
        pairs: Also print the differences and the tests for each pair of runs.
        verbose: Also print the metrics that do not decide, all intervals, and the signature.
        out_dir: The folder for comparison.json and comparison.html. Default: the working folder.
        format: The format of the printed tables. latex gives tables with captions, for a paper.
        embed_audio: Put the audio of this many items inside comparison.html.
    """
    from voxgauge import api

    comparison = api.compare(
        *runs,
        ratings=ratings,
        columns=columns,
        **asdict(compare_flags),
        **asdict(severe_flags),
        metrics=metrics,
        common=common,
        out_dir=out_dir,
        embed_audio=embed_audio,
    )
    show_comparison(comparison, out_dir, format, pairs=pairs, groups=groups, verbose=verbose)


@app.command(sort_key=4)
def gate(
    run: Path,
    /,
    *,
    metrics: Several = None,
    gate_flags: Annotated[GateFlags, AS_OPTIONS] = DEFAULT_GATE_FLAGS,
) -> int:
    """Check a stored run against thresholds or against another run.

    Args:
        run: A run folder.
        metrics: Test only these metrics for --not-worse-than. Default: all that its run has.
    """
    from voxgauge.run import load_run

    if not (gate_flags.require or gate_flags.not_worse_than):
        raise InputError("There is nothing to check. Give --require or --not-worse-than.")
    return apply_gate(gate_flags.as_gate(metrics), load_run(run))
