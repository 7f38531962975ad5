"""Defines what a benchmark's file declares, and finds a benchmark by its name."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.columns import ColumnChoices
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.table import ManifestTable
from voxgauge.plugins import load_plugin, plugin_names


@dataclass(frozen=True, slots=True, kw_only=True)
class BenchmarkRequest:
    """Holds the user's options for loading a benchmark."""

    store: Path  # the folder that embedded audio is written to
    data: Path | None = None  # a local copy of the benchmark's data
    lang: str = ""
    subsets: tuple[str, ...] = ()  # The loader keeps only these, so `read` may ignore them.
    protocol: str | None = None
    columns: ColumnChoices = ()
    # These two are for a benchmark that draws its sentences at random.
    seed: int = 0
    sentences: int = 1000

    def wants(self, *names: object) -> bool:
        """Return whether the user asked for any of these subsets, or for the whole benchmark."""
        return not self.subsets or any(name in self.subsets for name in names)

    def local_copy(self, home: str = "") -> Path:
        """Return `data`, or raise an InputError that says where the data is: at `home`."""
        if self.data is None:
            what = home or "its data"
            raise InputError(
                f"voxgauge cannot download this benchmark. Pass --data with a copy of {what}."
            )
        return self.data


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition:
    """Says how to read and score a benchmark. Its file stores this under the name `BENCHMARK`."""

    # This returns the benchmark's rows, which have a manifest's columns.
    read: Callable[[BenchmarkRequest], ManifestTable | Iterable[Mapping[str, object]]]
    protocol: str | Path  # the name of a built-in protocol, or a TOML file
    title: str = ""  # its name in results; by default, `name`
    name: str = ""  # This is filled in from the name of its file or its entry point.
    # If this is set, `voxgauge manifest` writes only these columns, as others give answers away.
    listed: tuple[str, ...] = ()
    # These say where its own scripts put clips, besides the usual places: see `Benchmark.layouts`.
    layouts: tuple[str, ...] = ()
    lone_layouts: tuple[str, ...] = ()  # more layouts, which are used only for a single subset
    subset_groups: str = ""  # a column whose values `--subsets` also takes, for several at once
    # A protocol that ranks by the mean of the subsets leaves these out, unless they are named.
    unranked_subsets: tuple[str, ...] = ()
    # This makes any last changes to the items, whether they were read from the benchmark's data or
    # from a list that `voxgauge manifest` wrote.
    finish: Callable[[Benchmark, BenchmarkRequest], Benchmark] = lambda benchmark, _: benchmark

    # The rest is only for built-in benchmarks, as a plug-in must not change how files are read.
    is_default: bool = False  # whether a command uses it when the user names no source
    # This says whether a path has a layout of files that only this benchmark has.
    owns: Callable[[Path, BenchmarkRequest], bool] = lambda path, _: False
    # This sees each manifest that belongs to no benchmark, and may claim it by setting `known_as`.
    review: Callable[[Benchmark, BenchmarkRequest], Benchmark] = lambda benchmark, _: benchmark


@cache
def built_in() -> tuple[Definition, ...]:
    """Return the `BENCHMARK` of each module in this package, named after its file."""
    definitions = []
    for file in pkgutil.iter_modules([str(Path(__file__).parent)]):
        module = import_module(f"{__package__}.{file.name}")
        if hasattr(module, "BENCHMARK"):
            definitions.append(replace(module.BENCHMARK, name=file.name.replace("_", "-")))
    return tuple(definitions)


def all_names() -> list[str]:
    """Return the names of the built-in benchmarks and of those that plug-ins add."""
    return sorted({*(known.name for known in built_in()), *plugin_names("benchmark")})


def find_named(name: str) -> Definition | None:
    """Return the built-in benchmark with this name or title, or else a plug-in's, or None."""
    for definition in built_in():
        if name and name.lower() in (definition.name, definition.title.lower()):
            return definition
    plugin: Definition | None = load_plugin("benchmark", name, Definition, instance=True)
    return None if plugin is None else replace(plugin, name=name)
