"""`Run`, the result of scoring as Python programs get it, and the ways to open a stored one."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Self

from voxgauge.errors import InputError
from voxgauge.records.brief import read_brief
from voxgauge.records.results import Record, read_record
from voxgauge.records.setup import DEFECTIVE
from voxgauge.stats.figures import Series, failed
from voxgauge.stats.results import Results

if TYPE_CHECKING:
    import pandas


class Run(Results):
    """The scores of one system on a set of items. docs/python.md lists its attributes."""

    def to_dict(self) -> dict[str, float]:
        """Return the figures for a logger, by keys such as `wer` and `lang/en/wer`."""
        summary = self.summary
        values = {name: figure.value for name, figure in summary.overall.figures.items()}
        if self.items:
            values["reward"] = fmean(score.reward for score in self.items)
            values["failed"] = failed(self.items).mean()
            values[DEFECTIVE.name] = Series.of(DEFECTIVE, self.items).values.mean()
        values |= {f"flags/{name}": figure.value for name, figure in summary.flags.items()}
        values |= {
            f"{by}/{name}/{column.name}": group.figures[column.name].value
            for by, groups in summary.groups.items()
            for name, group in groups.items()
            for column in self.columns
            if column.headline
        }
        return {name: float(value) for name, value in values.items() if value is not None}

    def to_pandas(self) -> "pandas.DataFrame":
        """Return a frame with one row for each clip, and the columns of `per_sample.csv`."""
        from voxgauge.report.per_sample import as_frame

        return as_frame(self)

    def __str__(self) -> str:
        from voxgauge.report.terminal import as_text

        return as_text(self)

    def __repr__(self) -> str:
        headlines = (column for column in self.columns if column.headline)
        figures = ", ".join(f"{c.title} {c.format(self.value(c.name))}" for c in headlines)
        return f"<Run {self.name!r}: {len(self.items)} items, {figures}>"

    def _repr_html_(self) -> str:
        from voxgauge.report.notebook import as_html

        return as_html(self)


def load_run(folder: str | Path) -> Run:
    """Open a run folder as it was scored."""
    return Run.of(_with_plug_ins(read_record(folder)))


def _with_plug_ins(record: Record) -> Record:
    """Return the record with its plug-ins' aggregate functions, which a file cannot store."""
    if not any(metric.custom_figures for metric in record.setup.metrics):
        return record
    from voxgauge.metrics.describing import with_aggregate_functions  # It is slow to import.

    return replace(record, setup=with_aggregate_functions(record.setup))


class BriefRun(Run):
    """A run that was opened quickly, with only the fields that a comparison needs."""

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        return cls.of(_with_plug_ins(read_brief(Path(folder).expanduser())))

    def whole(self) -> Run:
        """Open the run again with all its fields. Refuse it if its folder has changed."""
        assert self.folder
        run = load_run(self.folder)
        has_same_values = [s.values for s in run.items] == [s.values for s in self.items]
        if run.setup != self.setup or not has_same_values:
            raise InputError(f"{self.folder} has changed since it was compared. Compare it again.")
        return run
