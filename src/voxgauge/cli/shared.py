"""The argument parser, the exit codes, and the printing that the subcommands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App, Parameter

from voxgauge import __version__
from voxgauge.report.controls import harmless

if TYPE_CHECKING:
    from rich.console import Console

    from voxgauge.comparison.systems import Comparison
    from voxgauge.gate import Gate
    from voxgauge.report.comparison import OutputFormat
    from voxgauge.run import Run
    from voxgauge.stats.results import Results

GATE_FAILED, BAD_INPUT, RUN_FAILED, INTERRUPTED = 1, 2, 3, 130
_WIDTH_IN_A_PIPE = 120

app = App(
    name="voxgauge",
    help="Score text-to-speech: intelligibility, speaker similarity, naturalness and dead air.",
    version=__version__,
    help_format="markdown",
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)


def console() -> "Console":
    """Return a console for standard output. It has the terminal's width, if there is one."""
    from rich.console import Console

    return Console(highlight=False, width=None if sys.stdout.isatty() else _WIDTH_IN_A_PIPE)


def print_lines(*lines: str, to_stderr: bool = False) -> None:
    """Print the lines without control characters, which users' names and paths may hold."""
    print(*map(harmless, lines), sep="\n", file=sys.stderr if to_stderr else sys.stdout)


def show_run(run: "Run", *, verbose: bool) -> None:
    """Print a run's results, and the path of its page."""
    from voxgauge.report.html import REPORT_PAGE
    from voxgauge.report.terminal import print_run

    print_run(run, console(), verbose=verbose)
    if run.folder:
        print_lines(f"Report: {(run.folder / REPORT_PAGE).absolute()}")


def show_comparison(
    comparison: "Comparison",
    folder: Path,
    format: "OutputFormat" = "terminal",
    *,
    pairs: bool = False,
    groups: bool = False,
    verbose: bool,
) -> None:
    """Print a comparison, and the path of its page in `folder`."""
    from voxgauge.report.comparison import print_comparison
    from voxgauge.report.html import COMPARISON_PAGE

    print_comparison(comparison, format, console(), pairs=pairs, groups=groups, verbose=verbose)
    page = (folder / COMPARISON_PAGE).absolute()
    # Markdown and LaTeX are often redirected to a file, which must not get this line.
    print_lines(f"Comparison: {page}", to_stderr=format != "terminal")


def apply_gate(gate: "Gate", run: "Results") -> int:
    """Check the run, print a line for each condition, and return the exit code."""
    result = gate.check(run)
    for line in result.lines:
        print_lines(line)
    return 0 if result.passed else GATE_FAILED
