"""One clip in the terminal: its figures, its words against the text, and its defects."""

from rich.console import Console

from voxgauge.report.explain import alignment_lines
from voxgauge.report.faults import defects_of, wrong_words_of
from voxgauge.report.html import REPORT_PAGE
from voxgauge.report.terminal import say
from voxgauge.stats.results import Results


def print_clip(run: Results, console: Console) -> None:
    (score,) = run.items
    state = f"{score.measurement.duration:.1f} s" if score.status == "ok" else "failed"
    say(console, f"{score.item.id}: {state}, {run.setup.protocol_name} protocol", style="bold")
    say(console, *(f"! {label}" for label in (*run.labels, *run.notes)), style="yellow")
    values = ((column, score.values.get(column.name)) for column in run.setup.clip_columns)
    say(
        console,
        ", ".join(f"{c.title} {c.format(value)}" for c, value in values if value is not None),
    )
    if score.status != "ok":
        say(
            console,
            f"The clip cannot be scored, and takes the worst figures: {score.status}.",
            style="red",
        )
    elif score.alignment:
        for line in alignment_lines(score.alignment, console.width):
            console.print(line)
    console.print()
    if score.status == "ok":
        lists = {"Wrong words": [*wrong_words_of(score)]} if score.alignment else {}
        for title, lines in (lists | {"Defects": [*defects_of(score, reasons=True)]}).items():
            say(console, f"{title}:" if lines else f"{title}: none found.")
            say(console, *(f"  {text}" for text in lines))
    say(console, *score.remarks)
    say(console, f"Signature: {run.signature}", style="dim")
    if run.folder:
        say(console, f"Report: {(run.folder / REPORT_PAGE).absolute()}")
