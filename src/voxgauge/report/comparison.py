"""Writes a comparison's files, and prints it in the format that the user chose."""

import json
from pathlib import Path
from typing import Literal

from rich.console import Console

from voxgauge.comparison.systems import Comparison
from voxgauge.files import write_together
from voxgauge.report.comparison_json import comparison_json
from voxgauge.report.html import COMPARISON_PAGE, render_comparison
from voxgauge.report.latex import latex
from voxgauge.report.markdown import markdown
from voxgauge.report.terminal_comparison import print_leaderboards

COMPARISON_JSON = "comparison.json"

OutputFormat = Literal["terminal", "markdown", "latex"]


def write_comparison(comparison: Comparison, out_dir: Path, *, embed_audio: int = 0) -> None:
    """Write comparison.json and comparison.html. Neither is replaced unless both can be."""
    page = render_comparison(comparison, out_dir, embed_audio=embed_audio)
    document = json.dumps(
        comparison_json(comparison), indent=2, ensure_ascii=False, allow_nan=False
    )
    write_together({out_dir / COMPARISON_JSON: document + "\n", out_dir / COMPARISON_PAGE: page})


def print_comparison(
    comparison: Comparison,
    format: OutputFormat,
    console: Console,
    *,
    pairs: bool = False,
    groups: bool = False,
    verbose: bool = False,
) -> None:
    """Print the leaderboard, and with `pairs` a table for each pair of systems.

    `groups` adds a leaderboard for each group, which Markdown always has. `verbose` is only for the
    terminal, because Markdown and LaTeX always have every column and the signature.
    """
    if format == "terminal":
        print_leaderboards(comparison, console, pairs=pairs, groups=groups, verbose=verbose)
    elif format == "markdown":
        console.out("\n".join(markdown(comparison, pairs=pairs)), highlight=False)
    else:
        console.out("\n".join(latex(comparison, pairs=pairs, groups=groups)), highlight=False)
