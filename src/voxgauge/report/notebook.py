"""Showing a run in a Jupyter notebook."""

from html import escape

from voxgauge.report.controls import harmless_page
from voxgauge.report.terminal import caveats, heading, tables
from voxgauge.report.wording import run_verdict, where_it_breaks
from voxgauge.stats.results import Results


def as_html(run: Results) -> str:
    """Return the run's verdict, notes, tables and signature as a piece of HTML."""
    parts = [f"<p><b>{escape(heading(run))}</b></p>"]
    lines = (*run.labels, run_verdict(run), where_it_breaks(run), *caveats(run), *run.notes)
    parts += [f"<p>{escape(line)}</p>" for line in lines if line]
    for header, rows in tables(run):
        body = "".join(_table_row("td", cells) for cells in rows)
        head = _table_row("th", header)
        parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    parts.append(f"<p><code>{escape(run.signature)}</code></p>")
    return harmless_page("\n".join(parts))


def _table_row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
