"""Filling in the templates of the report and of the comparison."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from voxgauge import __version__
from voxgauge.comparison.systems import Comparison
from voxgauge.comparison.verdicts import by_system_and_group
from voxgauge.records.setup import DEFECTIVE, WER, Column
from voxgauge.report import listeners, wording
from voxgauge.report.controls import harmless_page
from voxgauge.report.html import charts, terms
from voxgauge.report.html.items import item_lines, tag
from voxgauge.report.html.links import GroupFilters, link_to_report
from voxgauge.report.html.sources import AudioSources
from voxgauge.report.ranking import ItemClips, most_different, orders_items, worst_first
from voxgauge.stats.figures import failed, failure_count, is_defective
from voxgauge.stats.groups import Regression
from voxgauge.stats.intervals import sampling_note
from voxgauge.stats.results import Results
from voxgauge.stats.takes import WRONG_WORDS, causes_of
from voxgauge.wording import counted

REPORT_PAGE = "report.html"
COMPARISON_PAGE = "comparison.html"
MAX_GROUPS = 200  # A table has at most this many rows. The JSON files have all groups.
_COLUMN_TITLES = {"lang": "language", "voice_id": "voice"}


def render_report(run: Results, folder: Path, *, embed_audio: int = 0) -> str:
    """Return the HTML of a run's report, with links that work if it is saved in `folder`.

    The audio of the `embed_audio` worst items is put inside the page.
    """
    figures = run.summary.overall.figures
    measured = {metric.name: metric for metric in run.columns if figures[metric.name].n}
    rows = [[score] for score in worst_first(run.items, run.columns)]
    clip_metrics = [metric for metric in run.setup.clip_columns if metric.name in measured]
    faults_by_clip = [causes_of(score) for score in run.items]
    notes = list(run.notes)
    if note := sampling_note([score.item for score in run.items]):
        notes.append(note)
    template = _environment().get_template(REPORT_PAGE)
    page = template.render(
        _list_variables({run.name: run}, rows, clip_metrics, folder, embed_audio),
        run=run,
        setup=run.setup,
        summary=run.summary,
        scales=run.setup.scales,
        figures=figures,
        measured=measured,
        headlines=[metric for metric in measured.values() if metric.headline],
        every_column=[*run.columns, DEFECTIVE],
        n_faulty=sum(bool(faults) for faults in faults_by_clip),
        n_with_wrong_words=sum(WRONG_WORDS in faults for faults in faults_by_clip),
        n_defective=sum(map(is_defective, run.items)),
        failures=failure_count(failed(run.items)),
        defect_rates={name: rate for name, rate in run.summary.flags.items() if rate.mean},
        notes=notes,
    )
    return harmless_page(page)


def render_comparison(comparison: Comparison, folder: Path, *, embed_audio: int = 0) -> str:
    """Return the HTML of a comparison, with links that work if it is saved in `folder`.

    The audio of the `embed_audio` items on which the systems differ most is put inside the page.
    """
    runs = dict(zip(comparison.names, comparison.compared, strict=True))
    clip_metrics = [metric for metric in comparison.metrics if metric.headline and metric.per_clip]
    regressions_by_group: dict[tuple[str, str], list[Regression]] = {}
    for regression in comparison.regressions:
        for column_and_value in regression.keys:
            regressions_by_group.setdefault(column_and_value, []).append(regression)
    reports = {
        name: link_to_report(run.folder / REPORT_PAGE, folder / COMPARISON_PAGE)
        for name, run in runs.items()
        if run.folder and (run.folder / REPORT_PAGE).is_file()
    }
    variables = _list_variables(runs, most_different(comparison), clip_metrics, folder, embed_audio)
    variables["data"]["reports"] = [reports.get(name) for name in runs]
    group_boards = [board for boards in comparison.by_group.values() for board in boards.values()]
    template = _environment().get_template(COMPARISON_PAGE)
    page = template.render(
        variables,
        comparison=comparison,
        setup=comparison.compared[0].setup,
        reports=reports,
        regressions_by_group=regressions_by_group,
        losses=by_system_and_group(comparison.regressions),
        has_tested_groups=any(board.tested for board in group_boards),
        axes={
            metric.name: charts.difference_axis(comparison.differences, metric)
            for metric in comparison.metrics
            if any(difference.metric == metric for difference in comparison.differences)
        },
        listener_lines=list(listeners.listener_lines(comparison)),
        agreement=listeners.agreement_table(comparison),
    )
    return harmless_page(page)


def _list_variables(
    runs: dict[str, Results],
    rows: Sequence[ItemClips],
    clip_metrics: Sequence[Column],
    folder: Path,
    embed_audio: int,
) -> dict[str, Any]:
    """Return the template variables for the list of items, which both pages have."""
    columns = _filter_columns(list(runs.values()), rows)
    sources = AudioSources(folder)
    lines, phrases = item_lines(rows, clip_metrics, columns, sources, embed_audio)
    every_metric = [column for run in runs.values() for column in run.columns]
    defects = {name: text for run in runs.values() for name, text in run.setup.flags.items()}
    return {
        "lines": lines,
        "clip_metrics": clip_metrics,
        "defects": defects,
        "filters": GroupFilters([row[0].item for row in rows]),
        "data": {
            "systems": list(runs),
            "reports": [],
            "metrics": [_for_the_script(metric) for metric in clip_metrics],
            "metricsByName": {metric.name: _for_the_script(metric) for metric in every_metric},
            "columns": [[column, _column_title(column)] for column in columns],
            "defects": defects,
            "blame": terms.BLAME_RULES,
            "failedClip": terms.FAILED_CLIP,
            "sources": sources.addresses,
            "phrases": phrases,
        },
    }


def _for_the_script(metric: Column) -> dict[str, Any]:
    """Return what the page's script needs to know about a column."""
    return {
        "name": metric.name,
        "title": metric.title,
        "unit": metric.unit,
        "decimals": metric.decimals,
        "better": metric.better,
        "meaning": terms.meaning(metric),
        "ordersItems": orders_items(metric),
    }


def _filter_columns(runs: Sequence[Results], rows: Sequence[ItemClips]) -> list[str]:
    """Return the manifest's columns that get a filter, because the items differ in them."""
    grouped = [name for run in runs for name in (*run.setup.layout.groups, *run.setup.group_by)]
    single = [column for name in grouped for column in name.split("+")]
    columns = dict.fromkeys(["lang", "subset", *single, "voice_id", "take"])
    return [column for column in columns if len({tag(row[0].item, column) for row in rows}) > 1]


def _column_title(columns: str) -> str:
    """Return a title such as "language and voice" for manifest columns such as "lang+voice_id"."""
    titles = (_COLUMN_TITLES.get(name, name).replace("_", " ") for name in columns.split("+"))
    return " and ".join(titles)


def _breakable(name: str) -> Markup:
    """Return a system's name as HTML that may wrap after each _ and /."""
    parts = re.split(r"(?<=[_/])(?=.)", name)
    return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(parts))


def _plain_number(value: float | None, metric: Column) -> str:
    """Return a value as the page shows it but without its unit, for a spreadsheet."""
    if value is None:
        return ""
    return metric.format(value).removesuffix(metric.unit).strip()


def _asset(name: str) -> Markup:
    """Return the text of one of the page's styles or scripts."""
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
    environment.filters |= {
        "breakable": _breakable,
        "column_title": _column_title,
        "counted": counted,
        "plain_number": _plain_number,
    }
    environment.globals |= {
        "asset": _asset,
        "charts": charts,
        "listeners": listeners,
        "terms": terms,
        "wording": wording,
        "version": __version__,
        "MAX_GROUPS": MAX_GROUPS,
        "WER": WER,
    }
    return environment
