"""What a run was made with: the first line of `results.jsonl`."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

HUMAN = "human_"  # starts the name of a column that was measured on the human recordings


class Spread(NamedTuple):
    n: int
    mean: float
    low: float  # 5th percentile
    high: float  # 95th percentile


@dataclass(frozen=True, slots=True)
class Column:
    """One figure that a metric gives for every item. Statistics and views know no more of it."""

    name: str  # the same under every protocol: "wer", "similarity", ...
    title: str
    unit: str = ""  # "%" values are stored as fractions
    better: str | None = None  # "lower" or "higher"; None if it only describes
    limits: tuple[float | None, float | None] = (None, None)  # of its values; (0, 1) is a share
    worst: float | None = None  # what a failed clip scores; by default the worse of the limits
    headline: bool = False
    tested: bool = False  # by `compare` and against a baseline, as every headline is
    counted: bool = False  # items have `counts`, so there is a pooled rate as well as a mean
    pooled: bool = False  # the pooled rate is the figure that counts
    capped: bool = False  # items' values are, and their counts are not
    decimals: int = 3
    about: str = ""  # what it measures, for a reader who has not seen the docs
    heading: str = ""  # what this protocol's files call it, if not `name`: "ssim", "utmos"
    on_items: bool = False  # shown beside each clip, as every headline is
    same_as: str = ""  # the column that it repeats under another name
    see_also: str = ""  # a column to show under this one's figure
    beside: str = ""  # the system's own column, if this one measures other audio for comparison
    scale: dict[str, Spread] = field(default_factory=dict, compare=False)  # what others score

    def __post_init__(self) -> None:
        object.__setattr__(self, "heading", self.heading or self.name)
        object.__setattr__(self, "tested", self.tested or self.headline)
        if self.worst is None and self.better:
            object.__setattr__(self, "worst", self.limits[self.better == "lower"])
        if self.tested and (self.better is None or self.worst is None):
            raise ValueError(f"The column {self.name} needs `better`, and `worst` or `limits`.")

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.limits
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def sign(self) -> int:
        """Times this, a higher value is a worse one."""
        return 1 if self.better == "lower" else -1

    @property
    def is_main_rate(self) -> bool:
        """Of wrong words."""
        return self.headline and self.counted

    def format(self, value: float | None) -> str:
        if value is None:
            return "n/a"
        if self.unit == "%":
            return f"{value:.2%}"
        return f"{value:.{self.decimals}f} {self.unit}".strip()


class ModelUsed(NamedTuple):
    kind: str  # "asr", "speaker" or "mos"
    label: str
    name: str
    revision: str = ""  # empty if the measurements were made elsewhere

    def __str__(self) -> str:
        return f"{self.label}@{self.revision}" if self.revision else self.label


@dataclass(frozen=True, kw_only=True)
class MetricSetup:
    """A metric as one run had it: enough to show and compare the run without the metric's code."""

    name: str
    reference: str = ""  # the manifest column whose audio each clip was held against
    models: tuple[ModelUsed, ...] = ()
    measured_with: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # found while measuring, for the whole run
    # `rescore` renews the rest.
    scored_with: dict[str, str] = field(default_factory=dict)
    columns: tuple[Column, ...] = ()
    cells: tuple[str, ...] = ()  # keys of `values` or `details` that the CSV has besides
    flags: dict[str, str] = field(default_factory=dict)  # each defect that it names, in words

    @property
    def signature(self) -> dict[str, str]:
        """Runs compare on the metrics for which this is equal."""
        return self.measured_with | self.scored_with

    def __str__(self) -> str:
        return f"{self.name}[{'|'.join(f'{key}:{value}' for key, value in self.signature.items())}]"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the protocol asks of the views."""

    groups: tuple[str, ...] = ()  # manifest columns to break results down by
    table: tuple[str, ...] = ()  # columns of those tables, besides other metrics' headlines
    leading: tuple[str, ...] = ()  # the CSV starts with these, measured or not
    missing: str = ""  # how the CSV spells a number that was not measured
    published_items: int = 0
    published: dict[str, dict[str, float]] = field(default_factory=dict)  # by system and column
    summary: dict[str, Any] = field(default_factory=dict)  # further keys of `summary.json`
    unmeasured: tuple[str, ...] = ()  # headings that `summary.json` has all the same


@dataclass(frozen=True, kw_only=True)
class Setup:
    name: str
    benchmark: str
    protocol: dict[str, Any]  # its file's keys, which only `rescore` reads
    metrics: tuple[MetricSetup, ...]
    n_items: int  # in the whole benchmark, scored or not
    source: str = ""  # the manifest's path
    selection: str = ""  # what chose these items from it, if anything
    inputs: tuple[str, ...] = ()  # other files that it was read from, such as a lexicon
    device: str = ""
    lexicon: dict[str, list[str]] = field(default_factory=dict)
    human: bool = False
    group_by: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # ids without a clip
    missing_characters: int = 0  # in their texts
    departures: tuple[str, ...] = ()  # how this differs from the protocol's own evaluation
    notes: tuple[str, ...] = ()
    layout: Layout = Layout()

    @property
    def protocol_name(self) -> str:
        return str(self.protocol["name"])

    @property
    def signature(self) -> str:
        return " ".join([f"protocol:{self.protocol_name}", *map(str, self.metrics)])

    @property
    def columns(self) -> tuple[Column, ...]:
        columns = [column for metric in self.metrics for column in metric.columns]
        return tuple(sorted(columns, key=lambda column: bool(column.beside)))

    @property
    def flags(self) -> dict[str, str]:
        return {name: words for metric in self.metrics for name, words in metric.flags.items()}

    @property
    def recognisers(self) -> list[str]:
        """The label of each source of transcripts."""
        return [m.label for metric in self.metrics for m in metric.models if m.kind == "asr"]
