"""What a benchmark's file declares, and how it is found by name."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.columns import Named
from voxgauge.manifests.item import Benchmark
from voxgauge.manifests.table import Table
from voxgauge.plugins import load_plugin, plugin_names


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What the user asked for."""

    store: Path  # where embedded audio is written
    data: Path | None = None  # a local copy
    lang: str = ""
    subsets: tuple[str, ...] = ()  # the loader chooses them, so `read` may ignore this
    protocol: str | None = None
    columns: Named = ()
    seed: int = 0  # of a benchmark that draws its sentences
    sentences: int = 1000

    def wants(self, *names: object) -> bool:
        """Whether the subset that has any of these names is among those asked for."""
        return not self.subsets or any(name in self.subsets for name in names)

    def local_copy(self, home: str = "") -> Path:
        if self.data is None:
            raise InputError(
                "This benchmark is not downloaded for you. Pass --data with a copy"
                + (f" of {home}." if home else ".")
            )
        return self.data


@dataclass(frozen=True, slots=True, kw_only=True)
class Definition:
    """A benchmark. Its file calls this `BENCHMARK`."""

    read: Callable[[Request], Table | Iterable[Mapping[str, object]]]  # with a manifest's columns
    protocol: str | Path  # a built-in name, or a TOML file
    title: str = ""  # in results; by default, its name
    name: str = ""  # filled in from the name of its file or its entry point
    # The only columns that `manifest` lists, if some would give answers away.
    listed: tuple[str, ...] = ()
    # Where its own scripts put clips, besides the usual places: see `Benchmark.layouts`.
    layouts: tuple[str, ...] = ()
    lone_layouts: tuple[str, ...] = ()  # those that tell clips apart only within one subset
    subset_groups: str = ""  # a column whose values `--subsets` also takes, for several at once
    # A protocol that ranks by the mean of the subsets leaves these out, unless they are named.
    unranked_subsets: tuple[str, ...] = ()
    # The last word on its items, whether they were read from its data or from a marked manifest.
    finish: Callable[[Benchmark, Request], Benchmark] = lambda benchmark, request: benchmark
    # The rest is for built-in ones, as a plug-in must not change how other files are read.
    is_default: bool = False
    owns: Callable[[Path, Request], bool] = lambda path, request: False  # a layout only it has
    # A look at a manifest that no benchmark owns or marked. It may claim it by setting `known_as`.
    review: Callable[[Benchmark, Request], Benchmark] = lambda benchmark, request: benchmark


@cache
def built_in() -> tuple[Definition, ...]:
    files = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = {file.replace("_", "-"): import_module(f"{__package__}.{file}") for file in files}
    return tuple(
        replace(module.BENCHMARK, name=name)
        for name, module in modules.items()
        if hasattr(module, "BENCHMARK")
    )


def all_names() -> list[str]:
    return sorted({*(known.name for known in built_in()), *plugin_names("benchmark")})


def find_named(name: str) -> Definition | None:
    for definition in built_in():
        if name.lower() in (definition.name, definition.title.lower()) and name:
            return definition
    plugin: Definition | None = load_plugin("benchmark", name, Definition, instance=True)
    return plugin and replace(plugin, name=name)
