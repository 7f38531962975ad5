"""The types of option, and the groups of options, that several subcommands take.

The docstring under each field is its help text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, Token

from voxgauge.options import SEVERE_EXCESS, SEVERE_WER, Names, names

if TYPE_CHECKING:
    from voxgauge.gate import Gate


def _parse_columns(_type: object, tokens: Sequence[Token]) -> dict[str, str]:
    """Turn the values of --column, each FIELD=COLUMN, into a mapping from field to column."""
    if unpaired := [token.value for token in tokens if "=" not in token.value]:
        raise ValueError(f"write FIELD=COLUMN, such as text={unpaired[0]}")
    return dict(token.value.split("=", 1) for token in tokens)


# An option of this type takes all the words that follow it, as in `--subsets dates plain`.
Several = Annotated[Sequence[str] | None, Parameter(consume_multiple=True)]
Columns = Annotated[
    Mapping[str, str] | None,
    Parameter(name="--column", converter=_parse_columns, accepts_keys=False, n_tokens=-1),
]
# A text to speak may start with a hyphen, as in "-5 degrees".
MAY_START_WITH_HYPHEN = Parameter(allow_leading_hyphen=True)
# With this, each field of a dataclass is an option of its own.
AS_OPTIONS = Parameter(name="*")


@dataclass(frozen=True, kw_only=True)
class SevereFlags:
    """The options of the rule on severely damaged clips."""

    severe_wer: float = SEVERE_WER
    """A clip with this WER or more is severely damaged. Default: 0.5."""
    severe_defects: Sequence[str] | None = None
    """A clip with any of these defects is severely damaged. Default: wrong_voice, wrong_language,
    prompt_leak and copied."""
    severe_excess: float = SEVERE_EXCESS
    """A run has too many severely damaged clips if it has twice as many as the other run, plus
    this number. Default: 3."""


@dataclass(frozen=True, kw_only=True)
class GateFlags(SevereFlags):
    """The options that say what a run must achieve for the exit code to be 0."""

    require: Sequence[str] = ()
    """Exit with code 1 unless these conditions hold, such as 'wer<0.05' 'similarity>0.8'."""
    not_worse_than: Path | None = None
    """Exit with code 1 if the run is significantly worse than the run in this folder."""

    def as_gate(self, metrics: Names = None, *, allows_fewer_metrics: bool = False) -> "Gate":
        """Parse the conditions, open the baseline run, and return the gate that they define."""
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


@dataclass(frozen=True, kw_only=True)
class CompareFlags:
    """The options that say how several systems are ranked."""

    baseline: str | None = None
    """The system to test the others against, by its folder or its name."""
    primary: str | None = None
    """The metric that decides which system is best, such as wer."""


DEFAULT_SEVERE_FLAGS = SevereFlags()
DEFAULT_GATE_FLAGS = GateFlags()
DEFAULT_COMPARE_FLAGS = CompareFlags()
