"""Prints the result for one clip: its figures, its transcript against the text, and its defects."""

from collections.abc import Sequence

from rich.console import Console

from voxgauge.report.explain import alignment_lines
from voxgauge.report.faults import defects_of, wrong_words_of
from voxgauge.report.text_table import say
from voxgauge.report.wording import in_reading_order, title_of
from voxgauge.stats.results import Results


def print_clip(run: Results, console: Console, *, verbose: bool) -> None:
    """Print a run of one clip. `verbose` adds the minor figures and the signature."""
    (score,) = run.items
    state = f"{score.measurement.duration:.1f} s" if score.status == "ok" else "failed"
    say(console, f"{score.item.id}: {state}, {run.setup.protocol_name} protocol", style="bold")
    say(console, *(f"! {label}" for label in (*run.labels, *run.notes)), style="yellow")
    figures = [
        f"{title_of(column)} {column.format(score.values[column.name])}"
        for column in in_reading_order(run.columns if verbose else run.setup.clip_columns)
        if score.values.get(column.name) is not None
    ]
    say(console, ", ".join(figures))
    if score.status != "ok":
        message = f"The clip cannot be scored ({score.status}), so it gets the worst scores."
        say(console, message, style="red")
    elif score.alignment:
        for line in alignment_lines(score.alignment, console.width):
            console.print(line)
    console.print()
    if score.status == "ok":
        if score.alignment:
            _print_list("Wrong words", list(wrong_words_of(score)), console)
        _print_list("Defects", list(defects_of(score, reasons=True)), console)
    say(console, *score.remarks)
    if verbose:
        say(console, f"Signature: {run.signature}", style="dim")


def _print_list(title: str, lines: Sequence[str], console: Console) -> None:
    say(console, f"{title}:" if lines else f"{title}: none found.")
    say(console, *(f"  {line}" for line in lines))
