"""Filling the templates."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from voxgauge import __version__
from voxgauge.records.scores import ItemInfo
from voxgauge.records.setup import DEFECTIVE, Column
from voxgauge.report import listeners, wording
from voxgauge.report.controls import harmless_page
from voxgauge.report.html import charts
from voxgauge.report.html.items import listing, tag
from voxgauge.report.html.sources import Sources, address_of
from voxgauge.report.ranking import Row, most_different, worst_first
from voxgauge.stats.comparison import Comparison
from voxgauge.stats.figures import failed, failure_count, is_defective
from voxgauge.stats.groups import Regression
from voxgauge.stats.intervals import sampling_note
from voxgauge.stats.results import Results
from voxgauge.stats.summary import NO_GROUP, group_of
from voxgauge.stats.takes import causes_of
from voxgauge.wording import counted

REPORT_PAGE = "report.html"
COMPARISON_PAGE = "comparison.html"
MAX_GROUPS = 200  # rows of a table; the run's other files hold them all
_COLUMN_TITLES = {"lang": "language", "voice_id": "voice"}
_DESCRIBED = ("name", "title", "unit", "decimals", "better")  # what the script knows of a column

View = dict[str, str]  # of the list of items, as `list.js` reads it from the address


def render_report(run: Results, folder: Path, *, embed_audio: int = 0) -> str:
    """The page of a run, to be saved in `folder`, with the audio of its worst items inside."""
    figures = run.summary.overall.figures
    measured = {metric.name: metric for metric in run.columns if figures[metric.name].n}
    headlines = [metric for metric in measured.values() if metric.headline]
    rows = [[score] for score in worst_first(run.items, run.columns)]
    shown = [metric for metric in run.setup.clip_columns if metric.name in measured]
    template = _environment().get_template(REPORT_PAGE)
    page = template.render(
        _list_of({run.name: run}, rows, shown, folder, embed_audio),
        run=run,
        summary=run.summary,
        scales=run.setup.scales,
        figures=figures,
        measured=measured,
        headlines=headlines,
        every_column=[*run.columns, DEFECTIVE],
        n_defective=sum(map(is_defective, run.items)),
        failures=failure_count(failed(run.items)),
        is_misread=any(causes_of(score) for score in run.items),
        found={name: figure for name, figure in run.summary.flags.items() if figure.mean},
        notes=[*run.notes, *filter(None, [sampling_note([s.item for s in run.items])])],
    )
    return harmless_page(page)


def render_comparison(comparison: Comparison, folder: Path, *, embed_audio: int = 0) -> str:
    """The page of a comparison, with the audio of the items that differ most inside."""
    runs = dict(zip(comparison.names, comparison.compared, strict=True))
    shown = [metric for metric in comparison.metrics if metric.headline and metric.per_clip]
    regressed: dict[tuple[str, str], list[Regression]] = {}
    losses: dict[tuple[str, str], list[Regression]] = {}
    for regression in comparison.regressions:
        losses.setdefault((regression.system, regression.group), []).append(regression)
        for key in regression.keys:
            regressed.setdefault(key, []).append(regression)
    template = _environment().get_template(COMPARISON_PAGE)
    page = template.render(
        _list_of(runs, most_different(comparison), shown, folder, embed_audio),
        comparison=comparison,
        reports={
            name: _report_address(run.folder, folder)
            for name, run in runs.items()
            if run.folder and (run.folder / REPORT_PAGE).is_file()
        },
        regressed=regressed,
        losses=list(losses.values()),
        has_tested_groups=any(b.tested for by in comparison.by_group.values() for b in by.values()),
        axes={
            metric.name: charts.difference_axis(comparison.differences, metric)
            for metric in comparison.metrics
            if any(difference.metric == metric for difference in comparison.differences)
        },
        listener_lines=list(listeners.listener_lines(comparison)),
        agreement=listeners.agreement_table(comparison),
    )
    return harmless_page(page)


def _list_of(
    runs: dict[str, Results],
    rows: Sequence[Row],
    shown: Sequence[Column],
    folder: Path,
    embed_audio: int,
) -> dict[str, Any]:
    """What both pages need for their list of items."""
    columns, sources = _columns(list(runs.values()), rows), Sources(folder)
    described = {
        column.name: {key: getattr(column, key) for key in _DESCRIBED}
        for columns_of_one in (*(run.columns for run in runs.values()), shown)
        for column in columns_of_one
    }
    lines, phrases = listing(rows, shown, columns, sources, embed_audio)
    return {
        "lines": lines,
        "data": {
            "systems": list(runs),
            "metrics": [described[metric.name] for metric in shown],
            "measured": described,
            "columns": [[column, _in_words(column)] for column in columns],
            "defects": {name: text for r in runs.values() for name, text in r.setup.flags.items()},
            "sources": sources.addresses,
            "phrases": phrases,
        },
        "views": _Views([row[0].item for row in rows]),
    }


def _columns(runs: Sequence[Results], rows: Sequence[Row]) -> list[str]:
    """The manifest's columns that tell items apart."""
    grouped = [name for run in runs for name in (*run.setup.layout.groups, *run.setup.group_by)]
    columns = dict.fromkeys(["lang", "subset", *"+".join(grouped).split("+"), "voice_id", "take"])
    return [column for column in columns if len({tag(row[0].item, column) for row in rows}) > 1]


class _Views:
    """The views of the list that the tables link to."""

    def __init__(self, items: Sequence[ItemInfo]) -> None:
        self._items = items
        self._members: dict[str, dict[str, ItemInfo]] = {}

    def of_group(self, columns: str, group: str) -> View:
        if columns not in self._members:
            self._members[columns] = {
                name or NO_GROUP: item
                for item in self._items
                for name in (group_of(item, columns), *[item.voice] * (columns == "voice_id"))
            }
        if (item := self._members[columns].get(group or NO_GROUP)) is None:
            return {}
        return {f"in.{column}": tag(item, column) or NO_GROUP for column in columns.split("+")}

    def of_regression(self, regression: Regression) -> View:
        """The group's items, with those that the system does worst first."""
        metric = regression.metric
        view = self.of_group(*regression.keys[0]) | {"system": regression.system}
        if not metric.headline:
            return view
        return view | {"sort": f"{metric.name}.{'high' if metric.better == 'lower' else 'low'}"}


def _report_address(run_folder: Path, folder: Path) -> str:
    """It carries the way back, since a run may be in many comparisons."""
    back = urlencode({"from": address_of(folder / COMPARISON_PAGE, run_folder)})
    return f"{address_of(run_folder / REPORT_PAGE, folder)}#{back}"


def _in_words(columns: str) -> str:
    names = (_COLUMN_TITLES.get(name, name).replace("_", " ") for name in columns.split("+"))
    return " and ".join(names)


def _breakable(name: str) -> Markup:
    """A name that may wrap between its parts, so that none is split or cut."""
    return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(re.split(r"(?<=[_/])(?=.)", name)))


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("voxgauge.report.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"breakable": _breakable, "counted": counted, "in_words": _in_words}
    environment.globals |= {
        "asset": _asset,
        "charts": charts,
        "listeners": listeners,
        "wording": wording,
        "version": __version__,
        "BLAME": wording.BLAME,
        "MAX_GROUPS": MAX_GROUPS,
    }
    return environment
