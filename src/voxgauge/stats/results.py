"""A stored run with its figures: what the comparison, the gate and the views read."""

from dataclasses import replace
from functools import cached_property
from typing import Self

from voxgauge.errors import InputError
from voxgauge.records.choices import find_column
from voxgauge.records.results import Record
from voxgauge.records.setup import Column
from voxgauge.stats.figures import Series
from voxgauge.stats.human import beats_the_human, human_warnings
from voxgauge.stats.summary import Summary, summarise
from voxgauge.stats.takes import Takes, takes_of


class Results(Record):
    """A run, with its summary figures computed when they are first used."""

    @classmethod
    def of(cls, record: Record) -> Self:
        """Wrap a stored run."""
        return cls(record.setup, record.items, record.folder)

    def whole(self) -> "Results":
        """Return the run with all that was stored. A subclass may have opened only a part."""
        return self

    @property
    def signature(self) -> str:
        return self.setup.signature

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.setup.columns

    @property
    def name(self) -> str:
        return self.setup.name

    @property
    def n_items(self) -> int:
        return self.setup.n_items

    @property
    def complete(self) -> bool:
        """Whether every item of the run has been scored."""
        return len(self.items) == self.n_items

    @property
    def labels(self) -> tuple[str, ...]:
        """The caveats that must be stated wherever these numbers are quoted."""
        partial = [] if self.complete else [f"partial: {len(self.items)} of {self.n_items} items"]
        return (*partial, *self.setup.departures)

    @property
    def notes(self) -> tuple[str, ...]:
        """The run's notes, with a warning if it scores better than the human recordings."""
        if not self.setup.human:
            return self.setup.notes
        overall, by_name = self.summary.overall, {column.name: column for column in self.columns}
        wins = []
        for name, own in overall.on_same_items.items():
            column = by_name[by_name[name].beside]
            if beats_the_human(column, own.value, overall.figures[name].value):
                wins.append((self.name, column))
        return (*self.setup.notes, *human_warnings(wins))

    @property
    def published(self) -> dict[str, dict[str, float]]:
        """The protocol's published results, if this run may stand beside them."""
        layout, takes = self.setup.layout, len(self.takes.names) if self.takes else 1
        is_whole = layout.published_items * takes == self.n_items and not self.labels
        return layout.published if is_whole else {}

    @cached_property
    def summary(self) -> Summary:
        """The figures of the run, overall and by group."""
        group_by = dict.fromkeys([*self.setup.layout.groups, *self.setup.group_by])
        summary = summarise(self.items, self.columns, list(self.setup.flags), list(group_by))
        overall = summary.overall.figures
        for metric in self.setup.metrics:  # a plug-in that is gone has left its figures behind
            for name, value in metric.custom_figures.items():
                overall[name] = replace(overall[name], value=value)
        return summary

    @cached_property
    def checked_flags(self) -> frozenset[str]:
        """The defects that some clip was checked for."""
        scored = {score.unchecked for score in self.items if score.status == "ok"}
        never = set.intersection(*map(set, scored)) if scored else set()
        return frozenset(self.setup.flags) - never

    @cached_property
    def takes(self) -> Takes | None:
        """How repeated syntheses differ; None if each item has one."""
        return takes_of(self.items, self.columns)

    def value(self, name: str) -> float | None:
        """Return a column's overall figure, averaged as the protocol says."""
        if column := find_column(name, self.columns):
            figure = self.summary.overall.figures.get(column.name)
            return figure.value if figure else Series.of(column, self.items).value()
        choices = ", ".join(column.heading for column in self.columns)
        raise InputError(f"{self.name} has no metric {name!r}. It has {choices}.")
