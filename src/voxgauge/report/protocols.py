"""Lists the protocols with their models, for `voxgauge protocols`."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console

from voxgauge.metrics.base import ModelMetric
from voxgauge.metrics.registry import check_tables, wanted_metrics
from voxgauge.models import registry
from voxgauge.models.interfaces import ModelSpec
from voxgauge.options import Method
from voxgauge.protocols import Protocol, builtin_names, load_protocol
from voxgauge.report.text_table import TextTable, print_table, say
from voxgauge.text import language_code


def print_protocols(
    names: Sequence[str], languages: Sequence[str], console: Console, *, fetch: bool
) -> None:
    """Print a table of models for each protocol. With `fetch`, download the models too."""
    codes = [language_code(language) for language in languages]
    header = ["metric", "model", "download"]
    if fetch:
        header.append("on disk")
    for protocol in [load_protocol(name) for name in names or builtin_names()]:
        rows = []
        for use, spec in _models(protocol, codes):
            size = "unknown" if spec.download_mb is None else f"{spec.download_mb:,} MB"
            row = [use, spec.name, size]
            if fetch:
                row.append(spec.fetch())
            rows.append(row)
        say(console, f"{protocol.name}: {protocol.description}", style="bold")
        print_table(TextTable(header, rows), console, left_aligned=range(len(header)))
        console.print()


def _models(protocol: Protocol, languages: Sequence[str]) -> Iterator[tuple[str, ModelSpec[Any]]]:
    """Yield each model once, after its first metric and any languages that it is limited to."""
    check_tables(protocol)
    listed = set()
    for metric in wanted_metrics(protocol, Method()):
        if not isinstance(metric, ModelMetric):
            continue
        for name, only_for in metric.listed_models(languages).items():
            if name in listed:
                continue
            listed.add(name)
            use = f"{metric.name} ({only_for})" if only_for else metric.name
            yield use, registry.find(metric.kind, name)
