"""`voxgauge compare` and `voxgauge gate`."""

import atexit
import gc
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from voxgauge.cli.shared import (
    NO_GATE,
    NO_JUDGING,
    USUAL_SEVERITY,
    Columns,
    CompareFlags,
    GateFlags,
    Several,
    SevereFlags,
    app,
    exit_code,
    show_comparison,
)
from voxgauge.errors import InputError


@app.command(sort_key=2)
def compare(
    *runs: Path,
    ratings: Path | None = None,
    columns: Columns = None,
    judging: Annotated[CompareFlags, Parameter(name="*")] = NO_JUDGING,
    metrics: Sequence[str] | None = None,
    severe: Annotated[SevereFlags, Parameter(name="*")] = USUAL_SEVERITY,
    common: bool = False,
    groups: bool = False,
    pairs: bool = False,
    out_dir: Path = Path(),
    format: Literal["terminal", "markdown", "latex"] = "terminal",
    embed_audio: int = 0,
) -> None:
    """Rank runs, and say whether one is really better than another.

    Args:
        runs: Two or more run folders of the same items. With --ratings, one is enough.
        ratings: A listening test's folder, webMUSHRA's results, or a table of ratings. They decide.
        columns: FIELD=COLUMN in that table, for listener, rating, audio, system or item.
        metrics: Compare only on these, such as wer,similarity,ttfa_p95. Default: all that decide.
        common: Compare on the items that all runs have.
        groups: Also print the leaderboard of each language and subset.
        pairs: Also print the differences and tests of each pair of runs.
        out_dir: Where comparison.json and comparison.html go. Default: here.
        format: How to print the table.
        embed_audio: Put the audio of this many items inside the page.
    """
    from voxgauge import api

    comparison = api.compare(
        *runs,
        ratings=ratings,
        columns=columns,
        **asdict(judging),
        **asdict(severe),
        metrics=metrics,
        common=common,
        out_dir=out_dir,
        embed_audio=embed_audio,
    )
    show_comparison(comparison, out_dir, format, pairs=pairs, groups=groups)
    # Freeing large runs one object at a time takes a second. A frozen cycle ends with the process.
    cycle: list[object] = [comparison]
    cycle.append(cycle)
    atexit.register(gc.freeze)


@app.command(sort_key=4)
def gate(
    run: Path,
    /,
    *,
    metrics: Several = None,
    checks: Annotated[GateFlags, Parameter(name="*")] = NO_GATE,
) -> int:
    """Check a finished run against thresholds or another run.

    Args:
        run: A run folder.
        metrics: Test only these against the baseline. Default: all that the baseline has.
    """
    from voxgauge.run import load_run

    if not (checks.require or checks.not_worse_than):
        raise InputError("Give --require or --not-worse-than.")
    return exit_code(checks.read(metrics), load_run(run))
