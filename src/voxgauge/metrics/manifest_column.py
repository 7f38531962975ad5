"""A numeric column of the user's manifest as a metric, for `--column-metric NAME:lower|higher`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from voxgauge.engine.session import Ask, Take
from voxgauge.errors import InputError
from voxgauge.manifests.item import Item
from voxgauge.metrics.base import Context, Metric, Plan
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column, MetricSetup

PREFIX = "column:"  # The name of each such metric starts with this.
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "none", "null")
_DIGITS_SHOWN = 3


@dataclass
class ManifestColumnInfo:
    """Which column of the manifest the metric reads, and how its values are shown."""

    heading: str = ""  # as the manifest spells it
    better: str = "lower"
    decimals: int = _DIGITS_SHOWN
    is_never_negative: bool = False


class ManifestColumn(Metric):
    """A metric whose values the user measured elsewhere, and wrote into the manifest."""

    needs = ()
    rank = 90
    scores_failures = True
    Evidence, RunInfo = float, ManifestColumnInfo
    run_info: ManifestColumnInfo

    def columns(self) -> list[Column]:
        info = self.run_info
        column = Column(
            self.name.removeprefix(PREFIX),
            info.heading,
            better=info.better,
            limits=(0, None) if info.is_never_negative and info.better == "lower" else (None, None),
            headline=True,
            decimals=info.decimals,
            about=f"The values in the manifest's own column “{info.heading}”.",
        )
        return [column]

    def prepare(self, plan: Plan) -> None:
        """Refuse a value that is not a number, and choose how many decimals to show."""
        values = [value for item in plan.items if (value := self._value(item)) is not None]
        if not values:
            raise InputError(f"--column-metric: no row has a number in {self.run_info.heading!r}.")
        self.run_info.is_never_negative = min(values) >= 0
        if largest := max(map(abs, values)):
            zeros_after_the_point = -math.floor(math.log10(largest)) - 1
            self.run_info.decimals = _DIGITS_SHOWN + max(zeros_after_the_point, 0)

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[float | None]:
        return [None if take.human else self._value(take.item) for take in takes]

    def score(self, item: ItemInfo, evidence: float, context: Context) -> Scores:
        return Scores(values={self.name.removeprefix(PREFIX): evidence})

    def scoring_signature(self) -> dict[str, str]:
        return {"better": self.run_info.better}

    def _value(self, item: Item) -> float | None:
        """Return the number in the item's cell, or None if the cell has no value."""
        heading = self.run_info.heading
        cell = item.extra.get(heading, "").strip()
        if cell.lower() in _NO_VALUE:
            return None
        try:
            value = float(cell)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{item.origin or item.id}: {heading} is {cell!r}, which is not a number. Write it "
                "like 0.25, with a decimal point and no unit, or leave the cell empty."
            )
        return value


def manifest_column_setup(option: str, items: Sequence[Item]) -> MetricSetup:
    """Return the setup of the metric that one value of `--column-metric` asks for."""
    wanted, _, better = option.rpartition(":")
    if not wanted or better.lower() not in ("lower", "higher"):
        raise InputError(
            f"--column-metric {option}: write the column's name, a colon, and whether lower or "
            "higher is better. For example: --column-metric wait:lower"
        )
    headings = dict.fromkeys(heading for item in items for heading in item.extra)
    matching = [heading for heading in headings if _as_name(heading) == _as_name(wanted)]
    if not matching:
        raise InputError(
            f"--column-metric {option}: the manifest has no column {wanted!r}. "
            f"Its own columns are: {', '.join(headings) or 'none'}."
        )
    heading = wanted if wanted in matching else matching[0]
    run_info = {"heading": heading, "better": better.lower()}
    return MetricSetup(name=PREFIX + _as_name(heading), run_info=run_info)


def _as_name(heading: str) -> str:
    """Return the name by which conditions refer to a column: `Wait (s)` is `wait_s`."""
    return re.sub(r"\W+", "_", heading.lower()).strip("_")
