"""What the commands have in common."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, Token

from voxgauge import __version__
from voxgauge.options import SEVERE_EXCESS, SEVERE_WER, Names, names
from voxgauge.report.controls import harmless

if TYPE_CHECKING:
    from rich.console import Console

    from voxgauge.gate import Gate
    from voxgauge.report.comparison import Format
    from voxgauge.run import Run
    from voxgauge.stats.comparison import Comparison
    from voxgauge.stats.results import Results

GATE_FAILED, BAD_INPUT, OUR_FAILURE, INTERRUPTED = 1, 2, 3, 130


def _pairs(_: object, tokens: Sequence[Token]) -> dict[str, str]:
    if unpaired := [token.value for token in tokens if "=" not in token.value]:
        raise ValueError(f"write FIELD=COLUMN, such as text={unpaired[0]}")
    return dict(token.value.split("=", 1) for token in tokens)


app = App(
    name="voxgauge",
    help="Score text-to-speech: intelligibility, speaker similarity, naturalness and dead air.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
Several = Annotated[Sequence[str] | None, Parameter(consume_multiple=True)]
Columns = Annotated[
    Mapping[str, str] | None,
    Parameter(name="--column", converter=_pairs, accepts_keys=False, n_tokens=-1),
]
Text = Annotated[str, Parameter(allow_leading_hyphen=True)]


@dataclass(frozen=True, kw_only=True)
class SevereFlags:
    severe_wer: float = SEVERE_WER
    """A clip is severely damaged from this WER on. Default: 0.5."""
    severe_defects: Sequence[str] | None = None
    """And with any of these defects. Default: wrong_voice,wrong_language,prompt_leak,copied."""
    severe_excess: float = SEVERE_EXCESS
    """A run has too many such clips at twice the other run's number plus this. Default: 3."""


USUAL_SEVERITY = SevereFlags()


@dataclass(frozen=True, kw_only=True)
class GateFlags(SevereFlags):
    require: Sequence[str] = ()
    """Exit with 1 unless these hold, such as 'wer<0.05' 'similarity>0.8' 'ttfa_p95<0.4'."""
    not_worse_than: Path | None = None
    """Exit with 1 if significantly worse than this run."""

    def read(self, metrics: Names = None, *, allows_fewer_metrics: bool = False) -> "Gate":
        from voxgauge.gate import Gate
        from voxgauge.run import load_run
        from voxgauge.stats.severe import SevereRule

        return Gate.of(
            self.require,
            load_run(self.not_worse_than) if self.not_worse_than else None,
            metrics=names(metrics, commas=True),
            allows_fewer_metrics=allows_fewer_metrics,
            severe_rule=SevereRule.of(self.severe_wer, self.severe_defects, self.severe_excess),
        )


NO_GATE = GateFlags()


@dataclass(frozen=True, kw_only=True)
class CompareFlags:
    baseline: str | None = None
    """The system to test the others against: its folder or its name."""
    primary: str | None = None
    """The metric that decides which system is best, such as wer."""


NO_JUDGING = CompareFlags()


def console() -> "Console":
    from rich.console import Console

    return Console(highlight=False, width=None if sys.stdout.isatty() else 120)


def tell(*lines: str, aside: bool = False) -> None:
    """Lines that may hold users' names and paths, to standard output or else to errors."""
    print(*map(harmless, lines), sep="\n", file=sys.stderr if aside else sys.stdout)


def show(run: "Run") -> None:
    from voxgauge.report.html import REPORT_PAGE
    from voxgauge.report.terminal import print_run

    print_run(run, console())
    if run.folder:
        tell(f"Report: {(run.folder / REPORT_PAGE).absolute()}")


def show_comparison(
    comparison: "Comparison", folder: Path, format: "Format" = "terminal", **details: bool
) -> None:
    from voxgauge.report.comparison import print_comparison
    from voxgauge.report.html import COMPARISON_PAGE

    print_comparison(comparison, format, console(), **details)
    page = (folder / COMPARISON_PAGE).absolute()
    tell(f"Comparison: {page}", aside=format != "terminal")


def exit_code(checks: "Gate", run: "Results") -> int:
    result = checks.check(run)
    for line in result.lines:
        tell(line)
    return 0 if result.passed else GATE_FAILED
