"""Loads a `Benchmark` from whatever the user names: a benchmark, a file, a folder or rows."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from voxgauge.benchmarks.definition import (
    BenchmarkRequest,
    Definition,
    all_names,
    built_in,
    find_named,
)
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.manifests.columns import check_choices
from voxgauge.manifests.formats import find_manifest, read_table
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.marks import read_marks
from voxgauge.manifests.paths import absolute, is_file
from voxgauge.manifests.rows import check_unique_ids, read_items, with_default_region
from voxgauge.manifests.structured import read_mappings
from voxgauge.manifests.table import ManifestTable, some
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
    `protocol` decides how to read a file that could be of several kinds. `columns` names the column
    of any field, as in `{"text": "words"}`. `seed` and `sentences` are for a benchmark that draws
    its sentences. Embedded audio is written to `store`. Without one, that of a file goes to the
    cache, and that of rows in memory stays there.
    """
    names = [subsets] if isinstance(subsets, str) else subsets or ()
    request = BenchmarkRequest(
        store=store or cache_dir().absolute() / "audio",
        data=None if data is None else _existing(data),
        lang=language_code(lang) if lang else "",
        subsets=tuple(unicodedata.normalize("NFC", name) for name in names),
        protocol=protocol,
        columns=check_choices(columns),
        seed=seed,
        sentences=sentences,
    )
    try:
        if isinstance(source, str | os.PathLike):
            benchmark = _read(os.fspath(source), request)
        else:
            table = ManifestTable(read_mappings(source), (Path.cwd(),))
            benchmark = read_items(table, request.lang, store, request.columns)
        benchmark = _keep_chosen_subsets(read_marks(benchmark), request)
        benchmark = _apply_definition(benchmark, request)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror or error}.") from error
    check_unique_ids(benchmark.items)
    return replace(benchmark, items=with_default_region(benchmark.items, lang))


def _existing(source: str | Path, advice: str = "Check the path.") -> Path:
    """Return the absolute path, or raise an InputError with this advice if nothing is there."""
    path = absolute(source)
    if not os.path.exists(path):  # noqa: PTH110 (Path raises on a name that is too long)
        raise InputError(f"{source} does not exist. {advice}")
    return path


def _read(source: str, request: BenchmarkRequest) -> Benchmark:
    """Return the items of a benchmark's name, or of a path."""
    path, definition = absolute(source), find_named(source)
    # A file or a copy of the benchmark wins over the name. A folder of clips does not.
    if definition and (request.data or not (is_file(path) or definition.owns(path, request))):
        return _read_defined(definition, request.data, request)
    path = _existing(
        source, f"Give a manifest, a folder, or a benchmark's name: {', '.join(all_names())}."
    )
    if owner := _owner(path, request):
        return _read_defined(owner, path, request)
    manifest = find_manifest(path)
    if owner := _owner(manifest, request):
        return _read_defined(owner, manifest, request)
    table = read_table(manifest, request.columns)
    return read_items(table, request.lang, request.store, request.columns)


def _read_defined(
    definition: Definition, data: Path | None, request: BenchmarkRequest
) -> Benchmark:
    """Return the items that a benchmark's own reader gives. `data` is its local copy, if any."""
    table = definition.read(replace(request, data=data))
    if not isinstance(table, ManifestTable):
        table = ManifestTable(read_mappings(table), (data or Path.cwd(),))
    benchmark = read_items(table, request.lang, request.store, request.columns)
    return replace(benchmark, known_as=definition.name, data=data)


def _owner(path: Path, request: BenchmarkRequest) -> Definition | None:
    """Return the built-in benchmark whose layout of files the path has, or None."""
    return next((known for known in built_in() if known.owns(path, request)), None)


def _apply_definition(benchmark: Benchmark, request: BenchmarkRequest) -> Benchmark:
    """Apply the title, protocol and layouts of the benchmark that the items are from, if any."""
    for known in built_in():
        if not benchmark.known_as:
            benchmark = known.review(benchmark, request)
    name = benchmark.known_as
    if not name:
        if request.data:
            raise InputError(
                "--data gives the local copy of a published benchmark, but this manifest names "
                "none. Leave --data out. To give the folder of the clips, use --wav-dir."
            )
        return benchmark
    definition, data = find_named(name), request.data or benchmark.data
    if definition is None:  # The manifest may name its benchmark by the path of a copy.
        definition, data = _owner(absolute(name), request), request.data or absolute(name)
    if definition is None:
        raise InputError(
            f"{benchmark.path or 'The data'} is a list of {name}, which is neither installed nor "
            "a copy on this machine. Install the package that adds it, or write the list again."
        )
    layouts = benchmark.layouts + definition.layouts
    if len({item.subset for item in benchmark.items}) == 1:
        layouts += definition.lone_layouts
    benchmark = replace(
        benchmark,
        layouts=layouts,
        name=definition.title or definition.name,
        protocol=str(definition.protocol),
        known_as=definition.name,
        data=data,
    )
    return definition.finish(benchmark, replace(request, data=data))


def _keep_chosen_subsets(benchmark: Benchmark, request: BenchmarkRequest) -> Benchmark:
    """Return the benchmark with only the subsets that the user, or else the protocol, asks for."""
    definition = find_named(benchmark.known_as) if benchmark.known_as else None
    group_column = definition.subset_groups if definition else ""

    def names_of(item: Item) -> tuple[str, str]:
        return item.subset, item.extra.get(group_column, "")

    known = {name for item in benchmark.items for name in names_of(item)} - {""}
    _check_subsets(request.subsets, known)
    items = tuple(item for item in benchmark.items if request.wants(*names_of(item)))
    notes = benchmark.notes
    if definition and request.lang and any(item.lang != request.lang for item in items):
        notes += (
            "--lang does not choose rows. It only gives a language to the rows that have none. "
            "Choose with --subsets.",
        )
    benchmark = replace(benchmark, items=items, notes=notes)
    if definition and _ranks_by_mean_of_subsets(request.protocol):
        return _without_subsets(benchmark, set(definition.unranked_subsets) - set(request.subsets))
    return benchmark


def _check_subsets(asked_for: Iterable[str], known: set[str]) -> None:
    unknown = sorted(set(asked_for) - known)
    if not unknown:
        return
    if known:
        advice = f"Choose from: {some(sorted(known), 60)}."
    else:
        advice = "There are none, so leave --subsets out or add a `subset` column."
    if any("," in name for name in unknown):
        advice += " Separate several names with spaces, not commas."
    raise InputError(f"Unknown subset {some(unknown)}. {advice}")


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
