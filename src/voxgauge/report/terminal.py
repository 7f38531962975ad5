"""Describes a run in sentences and tables, for the terminal and for `report.txt`."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Console

from voxgauge.records.scores import ItemScore
from voxgauge.records.setup import WER, Column, Spread
from voxgauge.report.faults import defects_of, mispronunciations_of, wrong_words_of
from voxgauge.report.ranking import worst_first
from voxgauge.report.text_table import TextTable, print_table, say
from voxgauge.report.wording import (
    BLAME,
    beside,
    full_title,
    in_reading_order,
    percent,
    run_verdict,
    takes_lines,
    title_of,
    where_it_breaks,
)
from voxgauge.stats.figures import Figure, failed, failure_count
from voxgauge.stats.results import Results
from voxgauge.stats.summary import GroupSummary
from voxgauge.stats.takes import causes_of
from voxgauge.wording import counted, in_words

_FILE_WIDTH = 120
_EXAMPLES_IN_A_LINE = 6
_WORST_CLIPS = 3
_FAULTS_OF_A_CLIP = 3
# The short report has the tables of these groups, unless a table has more rows than this.
_MAIN_GROUPS, _MOST_GROUP_ROWS = ("lang", "subset"), 12


def print_run(run: Results, console: Console, *, verbose: bool) -> None:
    """Print the main results. `verbose` adds the minor figures, every group and the signature."""
    say(console, heading(run), style="bold")
    say(console, *(f"! {label}" for label in run.labels), style="yellow")
    say(console, run_verdict(run), style="bold")
    if line := where_it_breaks(run):
        say(console, line)
    main_table, *other_tables = tables(run, verbose=verbose)
    print_table(main_table, console)
    if run.takes:
        headlines = [column for column in run.columns if column.headline]
        say(console, "", *takes_lines(run.takes, headlines))
    if worst := _worst_clips(run):
        say(console, "", "Worst clips:", *(f"  {line}" for line in worst))
    for table in other_tables:
        print_table(table, console)
    say(console, "", *caveats(run), *_main_findings(run))
    if verbose:
        say(console, *_minor_findings(run), *run.notes)
        say(console, f"Signature: {run.signature}", style="dim")
    else:
        say(console, *run.notes)
        say(console, "For every figure and the signature, add --verbose.", style="dim")


def print_outline(run: Results, console: Console) -> None:
    """Print how many clips of a run have a fault, and its worst clip. This has no tables."""
    say(console, f"{run.name}: {run_verdict(run)}", style="bold")
    if worst := _worst_clips(run):
        say(console, f"  The worst is {worst[0]}")


def as_text(run: Results) -> str:
    """Return the whole report, as `report.txt` holds it."""
    text = io.StringIO()
    console = Console(file=text, width=_FILE_WIDTH, force_terminal=False, force_jupyter=False)
    print_run(run, console, verbose=True)
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def heading(run: Results) -> str:
    """Return the line that says what was scored, and how."""
    setup = run.setup
    unit = f"clips in {len(run.takes.names)} takes" if run.takes else "items"
    line = f"{run.name}: {len(run.items)} of {run.n_items} {unit}"
    if setup.benchmark != run.name:
        line += f' from "{setup.benchmark}"'
    line += f", scored with the {setup.protocol_name} protocol"
    if setup.device:
        line += f" on {setup.device}"
    if failures := failure_count(failed(run.items)):
        line += f"; {failures}"
    return line


def tables(run: Results, *, verbose: bool = True) -> Iterator[TextTable]:
    """Yield the tables of the main figures, the minor ones, the groups and published results."""
    measured = [column for column in run.columns if run.summary.overall.figures[column.name].n]
    main = []
    for column in in_reading_order(run.columns):
        if column.headline or (column.decides and column in measured):
            main += [column, *(human for human in measured if human.beside == column.name)]
    main = main or measured
    yield _overall_table(run, main)
    minor = [column for column in measured if column not in main]
    if minor and verbose:
        yield _overall_table(run, minor)

    columns = _group_columns(run)
    titles = [title_of(column) for column in columns]
    for grouping, groups in run.summary.groups.items():
        is_main = grouping in _MAIN_GROUPS and len(groups) <= _MOST_GROUP_ROWS
        if len(groups) > 1 and (verbose or is_main or grouping in run.setup.group_by):
            rows = [
                [name, str(group.n), *(_group_cell(column, group) for column in columns)]
                for name, group in groups.items()
            ]
            yield TextTable([grouping.replace("+", " / "), "n", *titles], rows)
    if run.published:
        rows = [[run.name, *(column.format(run.value(column.name)) for column in columns)]]
        for name, values in run.published.items():
            cells = (column.format(values.get(column.name)) for column in columns)
            rows.append([f"{name} (published)", *cells])
        yield TextTable(["system", *titles], rows)


def _group_columns(run: Results) -> list[Column]:
    """Return the columns that the protocol lists for its tables, then other metrics' headlines."""
    names = list(run.setup.layout.table)
    for metric in run.setup.metrics:
        if not any(column.name in names for column in metric.columns):
            names += [column.name for column in metric.columns if column.headline]
    columns = [c for name in names for c in run.columns if name in (c.name, c.beside)]
    return in_reading_order(columns)


def caveats(run: Results) -> Iterator[str]:
    """Yield the remarks on the overall figures that do not fit into a table's cell."""
    overall, titles_by_reason = run.summary.overall, defaultdict(list)
    for column in run.columns:
        figure = overall.figures[column.name]
        if figure.no_interval and column.headline:
            titles_by_reason[figure.no_interval].append(title_of(column))
        if of_the_system := beside(column, overall):
            yield f"{title_of(column)} {column.format(figure.value)}, {of_the_system}."
    for reason, titles in titles_by_reason.items():
        yield f"No interval for {', '.join(titles)}: {reason}."


def _group_cell(column: Column, group: GroupSummary) -> str:
    value = column.format(group.figures[column.name].value)
    if not beside(column, group):
        return value
    return f"{value} (system {column.format(group.on_same_items[column.name].value)})"


def _overall_table(run: Results, columns: Sequence[Column]) -> TextTable:
    """Return a row for each column of the run. The table's empty columns are left out."""
    header = ["", "value", "95% interval", "other average", "median", "no value"]
    rows = []
    for column in columns:
        figure = run.summary.overall.figures[column.name]
        rows.append(
            [
                full_title(column) if column.counted else title_of(column),
                column.format(figure.value),
                " to ".join(map(column.format, figure.interval or ())),
                _other_average(column, figure),
                column.format(figure.median) if column.per_clip else "",
                counted(figure.n_missing, "clip") if figure.n_missing else "",
            ]
        )
    used = [at for at in range(len(header)) if at == 0 or any(row[at] for row in rows)]
    return TextTable([header[at] for at in used], [[row[at] for at in used] for row in rows])


def _other_average(column: Column, figure: Figure) -> str:
    """Return the mean of an error rate that is pooled, and the pooled value of one that is not."""
    if not column.counted:
        return ""
    if column.pooled:
        return f"mean {column.format(figure.mean)}"
    return f"pooled {column.format(figure.pooled)}"


def _main_findings(run: Results) -> Iterator[str]:
    """Yield a line each on the failed and missing clips, the defects and the worst words."""
    summary = run.summary
    if summary.statuses:
        causes = ", ".join(f"{count} {cause}" for cause, count in summary.statuses.items())
        yield f"Failed clips, which get the worst scores: {causes}."
    if run.setup.missing:
        yield f"Missing clips: {in_words(run.setup.missing, _EXAMPLES_IN_A_LINE)}."
    defects = [
        f"{name} {percent(figure.mean)} ({round(figure.mean * figure.n)})"
        for name, figure in summary.flags.items()
        if figure.mean
    ]
    yield f"Defects: {', '.join(defects) or 'none found'}."
    if summary.worst_words:
        words = (
            f"{word.word} ({word.wrong} of {word.total})"
            for word in summary.worst_words[:_EXAMPLES_IN_A_LINE]
        )
        yield f"Most often wrong: {', '.join(words)}."
    if summary.mispronounced_words:
        words = (
            f"{word.word} as /{word.said}/ for /{word.expected}/ ({word.wrong} of {word.total})"
            for word in summary.mispronounced_words[:_EXAMPLES_IN_A_LINE]
        )
        yield f"Most often mispronounced: {', '.join(words)}."


def _minor_findings(run: Results) -> Iterator[str]:
    """Yield a line each on the kinds of word error, the spans, and what other audio scores."""
    summary = run.summary
    wer = summary.overall.figures.get(WER)
    if wer and wer.counts:
        yield (
            f"Errors: {wer.counts.substitutions} substituted, {wer.counts.deletions} deleted, "
            f"{wer.counts.insertions} inserted, of {wer.counts.length} words."
        )
    blamed = [f"{summary.blame[key]} {BLAME[key]}" for key in BLAME if key in summary.blame]
    if blamed:
        yield f"Wrong words: {', '.join(blamed)}."
    if summary.span_kinds:
        kinds = (
            f"{kind} {correct:,} of {total:,}"
            for kind, (correct, total) in summary.span_kinds.items()
        )
        yield f"Read correctly: {'; '.join(kinds)}."
    for column in run.columns:
        if spreads := run.setup.scales.get(column.name):
            scale = "; ".join(_describe_spread(title, spread) for title, spread in spreads.items())
            yield f"{column.title} of other audio, to compare with: {scale}."


def _describe_spread(title: str, spread: Spread) -> str:
    return f"{title.lower()} {spread.mean:.2f} ({spread.low:.2f} to {spread.high:.2f})"


def _worst_clips(run: Results) -> list[str]:
    """Return a line for each of the worst clips. Clips without a fault are left out."""
    lines = []
    for score in worst_first(run.items, run.columns)[:_WORST_CLIPS]:
        if causes_of(score):
            take = f" in take {score.item.take}" if score.item.take else ""
            wer = f" (WER {score.wer:.0%})" if score.wer and score.status == "ok" else ""
            lines.append(f"{score.item.id}{take}{wer}: {_faults(score)}")
    return lines


def _faults(score: ItemScore) -> str:
    """Return why the clip failed, or else its first defects and wrong words."""
    if score.status != "ok":
        return score.status
    faults = [
        *dict.fromkeys(defects_of(score)),
        *mispronunciations_of(score),
        *wrong_words_of(score),
    ]
    if len(faults) > _FAULTS_OF_A_CLIP:
        faults = [*faults[:_FAULTS_OF_A_CLIP], f"{len(faults) - _FAULTS_OF_A_CLIP} more"]
    return "; ".join(faults)
