"""From whatever the user names to a `Benchmark`."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.definition import Definition, Request, all_names, built_in, find_named
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.manifests.columns import check_named
from voxgauge.manifests.formats import find_manifest, read_table
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.marks import read_marks
from voxgauge.manifests.paths import absolute, is_file
from voxgauge.manifests.rows import check_unique_ids, read_items, with_default_region
from voxgauge.manifests.structured import read_mappings
from voxgauge.manifests.table import Table, some
from voxgauge.protocols import builtin_names, load_protocol
from voxgauge.text import language_code

Source = str | Path | Iterable[Mapping[str, object]]


def load_benchmark(
    source: Source,
    *,
    data: str | Path | None = None,
    lang: str | None = None,
    subsets: Iterable[str] | None = None,
    protocol: str | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    sentences: int = 1000,
    store: Path | None = None,
) -> Benchmark:
    """Read a benchmark by its name, a manifest file, a folder or rows in memory.

    `data` is a local copy of the named benchmark. `lang` fills the rows that have no language.
    `protocol` settles an ambiguous file. `columns` names the column of any field, as in
    `{"text": "words"}`. `seed` and `sentences` are for a benchmark that draws its sentences.
    Embedded audio is written to `store`, or else to the cache.
    """
    names = [subsets] if isinstance(subsets, str) else subsets or ()
    request = Request(
        store=store or cache_dir().absolute() / "audio",
        data=None if data is None else _existing(data),
        lang=language_code(lang) if lang else "",
        subsets=tuple(unicodedata.normalize("NFC", name) for name in names),
        protocol=protocol,
        columns=check_named(columns),
        seed=seed,
        sentences=sentences,
    )
    try:
        if isinstance(source, str | os.PathLike):
            benchmark = _read(os.fspath(source), request)
        else:  # its audio may stay in memory
            table = Table(read_mappings(source), (Path.cwd(),))
            benchmark = read_items(table, request.lang, store, request.columns)
        benchmark = _finish(_choose(read_marks(benchmark), request), request)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror or error}.") from error
    check_unique_ids(benchmark.items)
    return replace(benchmark, items=with_default_region(benchmark.items, lang))


def _existing(source: str | Path, advice: str = "") -> Path:
    if not os.path.exists(path := absolute(source)):  # noqa: PTH110 (Path raises on a long name)
        raise InputError(f"{source} does not exist.{advice}")
    return path


def _read(source: str, request: Request) -> Benchmark:
    path, definition, data = absolute(source), find_named(source), request.data
    # A local copy of the same name wins, but not a folder of clips that happens to have it.
    if not definition or (not data and (is_file(path) or definition.owns(path, request))):
        names = ", ".join(all_names())
        data = _existing(source, f" Give a manifest, a folder, or a benchmark's name: {names}.")
        definition = _owner(data, request) or _owner(data := find_manifest(data), request)
        if definition is None:
            table = read_table(data, request.columns)
            return read_items(table, request.lang, request.store, request.columns)
    rows = definition.read(replace(request, data=data))
    table = rows if isinstance(rows, Table) else Table(read_mappings(rows), (data or Path.cwd(),))
    benchmark = read_items(table, request.lang, request.store, request.columns)
    return replace(benchmark, known_as=definition.name, data=data)


def _owner(path: Path, request: Request) -> Definition | None:
    return next((known for known in built_in() if known.owns(path, request)), None)


def _finish(benchmark: Benchmark, request: Request) -> Benchmark:
    for known in built_in():
        benchmark = benchmark if benchmark.known_as else known.review(benchmark, request)
    if not (name := benchmark.known_as):
        if request.data:
            raise InputError("--data is a copy of a named benchmark, and this manifest names none.")
        return benchmark
    definition, data = find_named(name), request.data or benchmark.data
    if definition is None:  # the mark may be the path of a copy
        definition, data = _owner(absolute(name), request), request.data or absolute(name)
    if definition is None:
        raise InputError(f"This manifest is of {name}, which is neither installed nor a copy here.")
    is_lone = len({item.subset for item in benchmark.items}) == 1
    benchmark = replace(
        benchmark,
        layouts=benchmark.layouts + definition.layouts + definition.lone_layouts * is_lone,
        name=definition.title or definition.name,
        protocol=str(definition.protocol),
        known_as=definition.name,
        data=data,
    )
    return definition.finish(benchmark, replace(request, data=data))


def _choose(benchmark: Benchmark, request: Request) -> Benchmark:
    definition = find_named(benchmark.known_as) if benchmark.known_as else None
    group = definition.subset_groups if definition else ""
    names = [(item.subset, item.extra.get(group, "")) for item in benchmark.items]
    choices = {name for pair in names for name in pair} - {""}
    if unknown := sorted(set(request.subsets) - choices):
        advice = f"Choose from: {some(sorted(choices), 60)}" if choices else "There are none"
        spaces = " Part several by spaces." * any("," in name for name in unknown)
        raise InputError(f"Unknown subset {some(unknown)}. {advice}.{spaces}")
    items = tuple(i for i, own in zip(benchmark.items, names, strict=True) if request.wants(*own))
    notes = benchmark.notes
    if definition and request.lang and any(item.lang != request.lang for item in items):
        notes += ("--lang chooses no rows: it fills those that name none. Choose with --subsets.",)
    benchmark = replace(benchmark, items=items, notes=notes)
    if definition and _ranks_by_mean_of_subsets(request.protocol):
        return _without_subsets(benchmark, set(definition.unranked_subsets) - set(request.subsets))
    return benchmark


def _ranks_by_mean_of_subsets(protocol: str | None) -> bool:
    if protocol is None or protocol not in builtin_names():
        return False
    return load_protocol(protocol).report.mean_of_subsets


def _without_subsets(benchmark: Benchmark, subsets: set[str]) -> Benchmark:
    """Return the benchmark as if it lacked these subsets, unless it has no others."""
    kept = tuple(item for item in benchmark.items if item.subset not in subsets)
    n_left_out = len(benchmark.items) - len(kept)
    if not (kept and n_left_out):
        return benchmark
    left_out = ", ".join(sorted(subsets.intersection(item.subset for item in benchmark.items)))
    note = (
        f"Left out, because this protocol does not rank by them: {left_out}. "
        "To score them, name them with --subsets."
    )
    return replace(
        benchmark,
        items=kept,
        n_total=benchmark.n_total - n_left_out,
        notes=(*benchmark.notes, note),
    )
