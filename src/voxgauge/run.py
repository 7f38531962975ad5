"""A scored run, as users hold it."""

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
    def to_dict(self) -> dict[str, float]:
        """Flat floats for a logger, such as `wer`, `flags/clicks` and `lang/en/wer`."""
        summary = self.summary
        found = {name: figure.value for name, figure in summary.overall.figures.items()}
        if self.items:
            found["reward"] = fmean(score.reward for score in self.items)
            found["failed"] = failed(self.items).mean()
            found[DEFECTIVE.name] = Series.of(DEFECTIVE, self.items).values.mean()
        found |= {f"flags/{name}": figure.value for name, figure in summary.flags.items()}
        found |= {
            f"{by}/{name}/{column.name}": group.figures[column.name].value
            for by, groups in summary.groups.items()
            for name, group in groups.items()
            for column in self.columns
            if column.headline
        }
        return {name: float(value) for name, value in found.items() if value is not None}

    def to_pandas(self) -> "pandas.DataFrame":
        """One row an item, with the columns of `per_sample.csv`."""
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
    """Find the aggregate functions that the run's plug-ins have, which cannot be stored."""
    if not any(metric.custom_figures for metric in record.setup.metrics):
        return record
    from voxgauge.metrics.describing import with_aggregate_functions  # it is slow to import

    return replace(record, setup=with_aggregate_functions(record.setup))


class BriefRun(Run):
    """A run folder opened for a comparison, which needs little of each item."""

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        return cls.of(_with_plug_ins(read_brief(Path(folder).expanduser())))

    def whole(self) -> Run:
        assert self.folder
        run = load_run(self.folder)
        if run.setup != self.setup or [s.values for s in run.items] != [
            s.values for s in self.items
        ]:
            raise InputError(f"{self.folder} has changed since it was compared. Compare it again.")
        return run
