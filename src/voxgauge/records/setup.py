"""The types that store how a run was made. They are in the first line of `results.jsonl`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import PlainSerializer, WithJsonSchema

HUMAN = "human_"  # starts the name of a column that was measured on the human recordings
WER = "wer"  # the name of the metric, and of its column, that holds the run's transcripts
CUSTOM = "custom"  # stands for a metric's own aggregate function in a stored run
FROM = "from."  # starts a signature field that stands for another metric, which this one reads

# A "fault" column and a "quality" column both decide verdicts and gates. A system that is clearly
# worse on a fault column is also ranked below the systems that are not.
Role = Literal["fault", "quality", "description"]
# This takes an array with a row of statistics for each clip, and returns those clips' figure.
AggregateFunction = Callable[[Any], float]

_PERCENTILE = re.compile(r"p([1-9]\d?)")


def _stored_aggregate(aggregate: str | AggregateFunction) -> str:
    return aggregate if isinstance(aggregate, str) else CUSTOM


Aggregate = Annotated[
    str | AggregateFunction, PlainSerializer(_stored_aggregate), WithJsonSchema({"type": "string"})
]


class Spread(NamedTuple):
    """The mean and the usual range of some values."""

    n: int
    mean: float
    low: float  # 5th percentile
    high: float  # 95th percentile


@dataclass(frozen=True, slots=True)
class Column:
    """The description of one figure that a metric gives.

    The statistics and the reports work from this alone, and know nothing else about the metric.
    """

    name: str  # the same under every protocol: "wer", "similarity", ...
    title: str
    unit: str = ""  # With "%", the values are stored as fractions.
    better: str | None = None  # "lower" or "higher"; None if neither is
    limits: tuple[float | None, float | None] = (None, None)  # (0, 1) marks a share.
    worst: float | None = None  # what a failed clip scores; by default the worse of the limits
    headline: bool = False  # It is shown first, and in the leaderboard.
    role: Role | None = None  # by default "quality" for a headline, and else "description"
    # How the clips' values become one figure: "mean", "pooled" (all errors over all words or
    # characters), a percentile such as "p95", or a function.
    aggregate: Aggregate = field(default="mean", compare=False)
    counted: bool = False  # It is an error rate, and each clip has its `counts`.
    smallest_difference: float = 0.0  # A smaller gap between two systems decides nothing.
    # For the leaderboard's order: how many points of naturalness one unit of this column is worth.
    # Without a weight, a system that clearly loses on this column is ranked after the others.
    weight: float | None = None
    decimals: int = 3
    about: str = ""  # what it measures, for a reader who has not seen the docs
    heading: str = ""  # what this protocol's files call it, if not `name`: "ssim", "utmos"
    beside: str = ""  # If this column is about the human recordings, the system's same column.

    def __post_init__(self) -> None:
        """Fill in the defaults that depend on other fields, and check the fields."""
        object.__setattr__(self, "heading", self.heading or self.name)
        if self.role is None:
            is_ranked = self.headline and self.better is not None
            object.__setattr__(self, "role", "quality" if is_ranked else "description")
        if self.worst is None and self.better:
            low, high = self.limits
            object.__setattr__(self, "worst", high if self.better == "lower" else low)
        if self.better not in (None, "lower", "higher") or (self.decides and not self.better):
            raise ValueError(f'The column {self.name} needs better="lower" or better="higher".')
        if self.per_clip and self.aggregate != "mean" and not (self.pooled and self.counted):
            raise ValueError(
                f'The aggregate of the column {self.name} must be "mean", a percentile such as '
                '"p95", a function, or "pooled" together with counted=True.'
            )

    @property
    def decides(self) -> bool:
        """Whether verdicts and gates test it, when the user names no metrics."""
        return self.role != "description"

    @property
    def pooled(self) -> bool:
        return self.aggregate == "pooled"

    @property
    def percentile(self) -> int | None:
        """The percentile that the figure is, such as 95, or None if it is not a percentile."""
        match = _PERCENTILE.fullmatch(self.aggregate) if isinstance(self.aggregate, str) else None
        return int(match[1]) if match else None

    @property
    def per_clip(self) -> bool:
        """Whether each clip has a value. A percentile, for example, belongs to a set of clips."""
        return not (self.percentile or self.aggregate == CUSTOM or callable(self.aggregate))

    @property
    def source(self) -> str:
        """The name of the clips' values that the figure comes from: "ttfa" for "ttfa_p95"."""
        return self.name.removesuffix(f"_p{self.percentile}")

    @property
    def bounds(self) -> tuple[float, float]:
        """The `limits`, with infinity in place of None."""
        low, high = self.limits
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def sign(self) -> int:
        """1 if lower is better, and else -1. A value times this sign is higher when it is worse."""
        return 1 if self.better == "lower" else -1

    def at_percentile(self, percentile: int) -> "Column":
        """Return the column for a percentile of this column's values."""
        return replace(
            self,
            name=f"{self.name}_p{percentile}",
            heading=f"{self.heading}_p{percentile}",
            title=f"{self.title}, p{percentile}",
            aggregate=f"p{percentile}",
            counted=False,
            weight=None,
            about=f"For {percentile}% of the clips, “{self.title}” is at or below this value.",
        )

    def format(self, value: float | None) -> str:
        """Return the value as reports show it, with its unit."""
        if value is None:
            return "n/a"
        if self.unit == "%":
            return f"{value:.2%}"
        return f"{value:.{self.decimals}f} {self.unit}".strip()


def share_of_clips(name: str, title: str = "the share of clips") -> Column:
    """Return a column for the share of clips that have some fault."""
    return Column(name, title, "%", "lower", (0, 1))


DEFECTIVE = replace(
    share_of_clips("defects", "Defect rate"),
    role="fault",
    smallest_difference=0.005,
    about="The share of clips that have any defect, or could not be scored.",
)


class ModelUsed(NamedTuple):
    """A model that a run was measured with."""

    kind: str  # such as "asr", "speaker" or "mos"
    label: str  # its short name, for columns and signatures
    name: str  # as the user or the protocol gave it
    revision: str = ""  # empty if the measurements were made elsewhere

    def __str__(self) -> str:
        return f"{self.label}@{self.revision}" if self.revision else self.label


@dataclass(frozen=True, kw_only=True)
class MetricSetup:
    """What a run stores about one metric. It is enough to show the run without the metric."""

    name: str
    reference: str = ""  # the manifest column whose audio each clip was compared with
    models: tuple[ModelUsed, ...] = ()
    measured_with: dict[str, str] = field(default_factory=dict)  # the first part of the signature
    run_info: dict[str, Any] = field(default_factory=dict)  # the metric's `RunInfo`, as JSON
    # `rescore` renews the fields from here on.
    scored_with: dict[str, str] = field(default_factory=dict)  # the second part of the signature
    columns: tuple[Column, ...] = ()
    # `Metric.flags` and `Extras`, in metrics/base.py, explain these four.
    cells: tuple[str, ...] = ()
    flags: dict[str, str] = field(default_factory=dict)
    scales: dict[str, dict[str, Spread]] = field(default_factory=dict)
    replaces: tuple[str, ...] = ()
    # The results of its own aggregate functions, for the case that the metric is uninstalled.
    custom_figures: dict[str, float | None] = field(default_factory=dict)

    @property
    def signature(self) -> dict[str, str]:
        """Everything that can change the metric's scores. Compared runs must agree on it."""
        return self.measured_with | self.scored_with

    def __str__(self) -> str:
        return f"{self.name}[{'|'.join(f'{key}:{value}' for key, value in self.signature.items())}]"


@dataclass(frozen=True, kw_only=True)
class ReportLayout:
    """How the protocol wants the reports of a run to be laid out."""

    groups: tuple[str, ...] = ()  # manifest columns to break results down by
    table: tuple[str, ...] = ()  # columns of those tables, besides other metrics' headlines
    leading: tuple[str, ...] = ()  # the CSV's first columns, whether measured or not
    missing: str = ""  # how the CSV spells a number that was not measured
    published_items: int = 0  # the number of items behind the published results
    published: dict[str, dict[str, float]] = field(default_factory=dict)  # by system and column
    summary: dict[str, Any] = field(default_factory=dict)  # further keys of `summary.json`
    unmeasured: tuple[str, ...] = ()  # headings that `summary.json` has although not measured
    # The columns that are shown beside each clip, after the headlines.
    on_items: tuple[str, ...] = ("speaking_rate", "voice_drift", "loudness")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """How a run was made: its items' source, its protocol, its metrics and its options."""

    name: str  # of the system
    benchmark: str
    protocol: dict[str, Any]  # the keys of the protocol's file, for scoring the run again
    metrics: tuple[MetricSetup, ...]
    n_items: int  # in the whole benchmark, scored or not
    source: str = ""  # the manifest's path
    selection: str = ""  # what chose these items from it, if anything
    inputs: tuple[str, ...] = ()  # other files that it was read from, such as a lexicon
    device: str = ""
    lexicon: dict[str, list[str]] = field(default_factory=dict)
    human: bool = False  # The human recordings were scored too.
    group_by: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # ids without a clip
    missing_characters: int = 0  # the length of those items' texts
    departures: tuple[str, ...] = ()  # how this differs from the protocol's own evaluation
    notes: tuple[str, ...] = ()
    layout: ReportLayout = ReportLayout()

    @property
    def protocol_name(self) -> str:
        return str(self.protocol["name"])

    @property
    def signature(self) -> str:
        return " ".join([f"protocol:{self.protocol_name}", *map(str, self.metrics)])

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every metric's columns, with those of the human recordings last."""
        columns = [column for metric in self.metrics for column in metric.columns]
        return tuple(sorted(columns, key=lambda column: bool(column.beside)))

    @property
    def clip_columns(self) -> tuple[Column, ...]:
        """The columns to show beside a single clip."""
        headlines = [column for column in self.columns if column.headline and column.per_clip]
        others = [column for column in self.columns if column.name in self.layout.on_items]
        return (*headlines, *others)

    @property
    def flags(self) -> dict[str, str]:
        """The description of each defect that the run's metrics can flag."""
        return {name: words for metric in self.metrics for name, words in metric.flags.items()}

    @property
    def scales(self) -> dict[str, dict[str, Spread]]:
        """By column, the values that other audio gets, such as different speakers' similarity."""
        return {name: scale for metric in self.metrics for name, scale in metric.scales.items()}

    @property
    def recognisers(self) -> list[str]:
        """The label of each source of the transcripts that WER was scored on."""
        return [m.label for metric in self.metrics if metric.name == WER for m in metric.models]
