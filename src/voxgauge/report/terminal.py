"""A run in plain words and tables, for the terminal and `report.txt`."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import WER, Column, Spread
from voxgauge.report.controls import harmless
from voxgauge.report.faults import defects_of, mispronunciations_of, wrong_words_of
from voxgauge.report.ranking import worst_first
from voxgauge.report.wording import (
    BLAME,
    beside,
    full_title,
    percent,
    run_verdict,
    takes_lines,
    where_it_breaks,
)
from voxgauge.stats.figures import Figure, failed, failure_count
from voxgauge.stats.results import Results
from voxgauge.stats.summary import GroupSummary
from voxgauge.stats.takes import causes_of
from voxgauge.wording import counted, in_words

_FILE_WIDTH = 120
_GUTTER, _NAME_WIDTH = 3, 24  # between columns; and of a first one, before it may fold
_LISTED = 6  # examples in one line
_WORST_CLIPS = 3
_FAULTS = 3  # of one clip


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def print_run(run: Results, console: Console) -> None:
    say(console, heading(run), style="bold")
    say(console, *(f"! {label}" for label in run.labels), style="yellow")
    say(console, run_verdict(run), style="bold")
    say(console, *filter(None, [where_it_breaks(run)]))
    headlines, *others = tables(run)
    print_table(headlines, console)
    takes = takes_lines(run.takes, [c for c in run.columns if c.headline]) if run.takes else []
    for lines in filter(None, (takes, list(_worst_clips(run)))):
        say(console, "", *lines)
    for table in others:
        print_table(table, console)
    say(console, "", *caveats(run), *_findings(run), *run.notes)
    say(console, f"Signature: {run.signature}", style="dim")


def as_text(run: Results) -> str:
    text = io.StringIO()
    print_run(run, Console(file=text, width=_FILE_WIDTH, color_system=None, force_jupyter=False))
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def plain(text: str, style: str = "") -> Text:
    """Users' text is neither markup nor a terminal's control codes."""
    return Text(harmless(text), style)


def say(console: Console, *lines: str, style: str = "") -> None:
    for line in lines:
        console.print(plain(line, style), soft_wrap=True)


def print_table(table: Table, console: Console, *, numbers: bool = True) -> None:
    """One that is too wide for its words is printed in parts, each with the first column."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [
        max(map(cell_len, [*title.split(), *cells, ""])) + _GUTTER for title, *cells in columns
    ]
    if (
        numbers
        and len(widths) > 3
        and sum(widths[1:]) + min(widths[0], _NAME_WIDTH) > console.width
    ):
        half = len(widths) // 2 + 1
        for part in (slice(1, half), slice(half, None)):
            header, *rows = ([row[0], *row[part]] for row in (table.header, *table.rows))
            print_table(Table(header, rows), console)
        return
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(table.header):
        is_number = numbers and position > 0
        shown.add_column(plain(title), justify="right" if is_number else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*map(plain, row))
    console.print()
    console.print(shown)


def heading(run: Results) -> str:
    count = f"{len(run.items)} of {run.n_items} "
    count += f"clips in {len(run.takes.names)} takes" if run.takes else "items"
    source = "" if run.setup.benchmark == run.name else f" from {run.setup.benchmark}"
    title = f"{run.name}: {count}{source}, {run.setup.protocol_name} protocol"
    title += f", on {run.setup.device}" if run.setup.device else ""
    return "; ".join(filter(None, [title, failure_count(failed(run.items))]))


def tables(run: Results) -> Iterator[Table]:
    """The headline figures come first."""
    measured = [c for c in run.columns if run.summary.overall.figures[c.name].n]
    headlines = [column for column in run.columns if column.headline]
    leading = [m for c in headlines for m in (c, *(h for h in measured if h.beside == c.name))]
    yield _overall(run, leading or measured)
    if rest := [column for column in measured if leading and column not in leading]:
        yield _overall(run, rest)
    listed = dict.fromkeys(run.setup.layout.table)
    for own in run.setup.metrics:  # one that the protocol did not foresee shows its headlines
        if listed.keys().isdisjoint(column.name for column in own.columns):
            listed |= dict.fromkeys(column.name for column in own.columns if column.headline)
    metrics = [m for name in listed for m in run.columns if name in (m.name, m.beside)]
    titles = [metric.title for metric in metrics]
    for column, groups in run.summary.groups.items():
        rows = [
            [name, str(group.n), *(_cell(m, group) for m in metrics)]
            for name, group in groups.items()
        ]
        if len(rows) > 1:
            yield Table([column.replace("+", " / "), "n", *titles], rows)
    if run.published:
        systems = {run.name: {m.name: run.value(m.name) for m in metrics}}
        systems |= {f"{name} (published)": {**v} for name, v in run.published.items()}
        rows = [[name, *(m.format(v.get(m.name)) for m in metrics)] for name, v in systems.items()]
        yield Table(["system", *titles], rows)


def caveats(run: Results) -> Iterator[str]:
    """What the overall table cannot say in a cell."""
    overall, reasons = run.summary.overall, defaultdict(list)
    for metric in run.columns:
        figure = overall.figures[metric.name]
        if figure.no_interval and metric.headline:
            reasons[figure.no_interval].append(metric.title)
        if same := beside(metric, overall):
            yield f"{metric.title} {metric.format(figure.value)}, {same}."
    for reason, titles in reasons.items():
        yield f"No interval for {', '.join(titles)}: {reason}."


def _cell(metric: Column, group: GroupSummary) -> str:
    value = metric.format(group.figures[metric.name].value)
    if not beside(metric, group):
        return value
    return f"{value} (system {metric.format(group.on_same_items[metric.name].value)})"


def _overall(run: Results, columns: Sequence[Column]) -> Table:
    rows = [
        [
            full_title(metric),
            metric.format(figure.value),
            " to ".join(map(metric.format, figure.interval or ())),
            _other_average(metric, figure),
            metric.format(figure.median) if metric.per_clip else "",
            str(figure.n_missing or ""),
        ]
        for metric in columns
        for figure in [run.summary.overall.figures[metric.name]]
    ]
    header = ["", "value", "95% interval", "also", "median", "missing"]
    used = [at for at in range(len(header)) if any(row[at] for row in rows)]
    return Table([header[at] for at in used], [[row[at] for at in used] for row in rows])


def _other_average(metric: Column, figure: Figure) -> str:
    if not metric.counted:
        return ""
    name, value = ("mean", figure.mean) if metric.pooled else ("pooled", figure.pooled)
    return f"{name} {metric.format(value)}"


def _findings(run: Results) -> Iterator[str]:
    summary = run.summary
    if (wer := summary.overall.figures.get(WER)) and (counts := wer.counts):
        yield (
            f"Errors: {counts.substitutions} substituted, {counts.deletions} deleted, "
            f"{counts.insertions} inserted, of {counts.length} words."
        )
    if summary.statuses:
        causes = ", ".join(f"{count} {cause}" for cause, count in summary.statuses.items())
        yield f"Failed clips, charged to the system: {causes}."
    if missing := run.setup.missing:
        yield f"Missing clips: {in_words(missing, _LISTED)}."
    defects = [
        f"{name} {percent(figure.mean)} ({round(figure.mean * figure.n)})"
        for name, figure in summary.flags.items()
        if figure.mean
    ]
    yield f"Defects: {', '.join(defects) or 'none found'}."
    if summary.span_kinds:
        kinds = (
            f"{kind} {percent(correct / total)}, {counted(total, 'span')}"
            for kind, (correct, total) in summary.span_kinds.items()
        )
        yield f"Read correctly: {'; '.join(kinds)}."
    if summary.worst_words:
        words = (f"{w.word} ({w.wrong} of {w.total})" for w in summary.worst_words[:_LISTED])
        yield f"Most often wrong: {', '.join(words)}."
    if summary.mispronounced_words:
        words = (
            f"{w.word} as /{w.said}/ for /{w.expected}/ ({w.wrong} of {w.total})"
            for w in summary.mispronounced_words[:_LISTED]
        )
        yield f"Most often mispronounced: {', '.join(words)}."
    if blame := [f"{summary.blame[k]} {says}" for k, says in BLAME.items() if k in summary.blame]:
        yield f"Wrong words: {', '.join(blame)}."
    for column in run.columns:
        if spreads := run.setup.scales.get(column.name):
            scale = "; ".join(_spread(*pair) for pair in spreads.items())
            yield f"{column.title}, for scale: {scale}."


def _worst_clips(run: Results) -> Iterator[str]:
    worst = worst_first(run.items, run.columns)[:_WORST_CLIPS]
    faulty = [score for score in worst if causes_of(score)]
    yield from ["Worst clips:"] * bool(faulty)
    for score in faulty:
        take = f" in take {score.item.take}" if score.item.take else ""
        yield f"  {score.item.id}{take}{_faults(score)}"


def _faults(score: ItemScore) -> str:
    if score.status != "ok":
        return f": {score.status}"
    wrong = f" (WER {score.wer:.0%})" if score.wer else ""
    faults = [
        *dict.fromkeys(defects_of(score)),
        *mispronunciations_of(score),
        *wrong_words_of(score),
    ]
    more = [f"{len(faults) - _FAULTS} more"] * (len(faults) > _FAULTS)
    return f"{wrong}: {'; '.join([*faults[:_FAULTS], *more])}"


def _spread(title: str, spread: Spread) -> str:
    return f"{title.lower()} {spread.mean:.2f} ({spread.low:.2f} to {spread.high:.2f})"
