"""The types that hold the difference between two runs on one column."""

from dataclasses import dataclass
from typing import NamedTuple

from voxgauge.records.setup import Column
from voxgauge.stats.intervals import Interval


class GroupDifference(NamedTuple):
    """A language, subset or voice in which one of the two runs is clearly better."""

    group: str
    n: int
    first_value: float
    second_value: float
    better: str
    p_corrected: float


@dataclass(frozen=True, slots=True)
class Difference:
    """The difference between two runs on one column, with its interval and its test."""

    metric: Column
    first: str
    second: str
    n: int  # texts for which both runs have a value
    first_value: float
    second_value: float
    difference: float  # second minus first
    interval: Interval | None  # 95%, for this difference alone; None with too few texts
    p_value: float | None  # None if the column is not tested, or the texts are too few
    p_corrected: float | None
    better: str | None  # the name of the run that is clearly better, if one is
    detectable_gap: float | None  # None if the texts do not vary
    identical: bool  # on every item
    groups: tuple[GroupDifference, ...]

    @property
    def leader(self) -> str:
        """The run with the better figure."""
        return self.first if self.difference * self.metric.sign > 0 else self.second

    @property
    def exceptions(self) -> list[GroupDifference]:
        """The groups that go against the overall result, the clearest first."""
        against = (group for group in self.groups if group.better != self.better)
        return sorted(against, key=lambda group: group.p_corrected)

    @property
    def verdict(self) -> str:
        """The result in a few words, such as "new is better" or "no clear difference"."""
        if self.better and self.exceptions:
            return f"{self.better} is better, but not in every group"
        if self.better:
            return f"{self.better} is better"
        if self.exceptions:
            return "differs by group"
        if self.identical:
            return "identical"
        if not self.metric.decides:
            return "not tested"
        return "too few items" if self.p_value is None else "no clear difference"
