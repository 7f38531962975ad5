"""The list of protocols and their models."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console

from voxgauge.metrics.base import ModelMetric
from voxgauge.metrics.registry import check_tables, named
from voxgauge.models import registry
from voxgauge.models.interfaces import ModelSpec
from voxgauge.protocols import Protocol, builtin_names, load_protocol
from voxgauge.report.terminal import Table, plain, print_table
from voxgauge.text import language_code


def print_protocols(
    names: Sequence[str], languages: Sequence[str], console: Console, *, fetch: bool
) -> None:
    codes = [language_code(language) for language in languages]
    for protocol in [load_protocol(name) for name in names or builtin_names()]:
        rows = []
        for job, spec in _models(protocol, codes):
            size = "unknown" if spec.download_mb is None else f"{spec.download_mb:,} MB"
            rows.append([job, spec.name, size, *([spec.fetch()] if fetch else [])])
        console.print(plain(f"{protocol.name}: {protocol.description}", "bold"))
        header = ["metric", "model", "download", *(["on disk"] if fetch else [])]
        print_table(Table(header, rows), console, numbers=False)
        console.print()


def _models(protocol: Protocol, languages: Sequence[str]) -> Iterator[tuple[str, ModelSpec[Any]]]:
    check_tables(protocol)
    for metric in (named(name, protocol) for name in protocol.metrics):
        if not isinstance(metric, ModelMetric):
            continue
        for name, only_for in metric.listed_models(languages).items():
            job = f"{metric.name} ({only_for})" if only_for else metric.name
            yield job, registry.find(metric.kind, name)
