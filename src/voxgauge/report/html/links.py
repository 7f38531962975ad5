"""The links of a page: to a filtered list of its items, and from a comparison to a report."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from voxgauge.records.scores import ItemInfo
from voxgauge.report.html.items import tag
from voxgauge.report.html.sources import address_of
from voxgauge.stats.groups import Regression
from voxgauge.stats.summary import NO_GROUP, group_of

# The filters and the order of the list, by the keys that `address.js` describes.
ListChoices = dict[str, str]


class GroupFilters:
    """Finds the filters that narrow the list to one group, such as a language or a voice."""

    def __init__(self, items: Sequence[ItemInfo]) -> None:
        self._items = items
        self._examples: dict[str, dict[str, ItemInfo]] = {}  # by columns, then by group

    def of_group(self, columns: str, group: str) -> ListChoices:
        """Return the filters for a group. `columns` is one column, or several joined by +."""
        if columns not in self._examples:
            self._examples[columns] = self._one_item_of_each_group(columns)
        item = self._examples[columns].get(group or NO_GROUP)
        if item is None:
            return {}
        return {f"in.{column}": tag(item, column) or NO_GROUP for column in columns.split("+")}

    def of_regression(self, regression: Regression) -> ListChoices:
        """Return the filters for a regression's group, with the system's worst clips first."""
        metric = regression.metric
        choices = self.of_group(*regression.keys[0]) | {"system": regression.system}
        if metric.headline:
            worst_end = "high" if metric.better == "lower" else "low"
            choices["sort"] = f"{metric.name}.{worst_end}"
        return choices

    def _one_item_of_each_group(self, columns: str) -> dict[str, ItemInfo]:
        examples = {}
        for item in self._items:
            examples[group_of(item, columns) or NO_GROUP] = item
            if columns == "voice_id":  # A regression names a voice without an id by its digest.
                examples[item.voice or NO_GROUP] = item
        return examples


def link_to_report(report: Path, comparison: Path) -> str:
    """Return the link from a comparison's page to a report's page.

    The link holds the way back, because a run may be part of many comparisons.
    """
    way_back = urlencode({"from": address_of(comparison, report.parent)})
    return f"{address_of(report, comparison.parent)}#{way_back}"
