"""From the options to the runs to make: each system's clips, its name and its folder."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from voxgauge.api.outputs import check_comparison_folder
from voxgauge.api.sources import is_clip, read_source
from voxgauge.audio.headerless import check_not_raw_pcm
from voxgauge.benchmarks.inputs import files_of_benchmark, option_files
from voxgauge.benchmarks.loading import Source
from voxgauge.errors import InputError
from voxgauge.files.guard import RUN_FILES, check_targets
from voxgauge.manifests.clips import find_clips
from voxgauge.manifests.item import TAKE, Benchmark, Item
from voxgauge.manifests.table import some
from voxgauge.metrics.base import checksum
from voxgauge.options import ScoreOptions, names
from voxgauge.protocols import Protocol, load_protocol
from voxgauge.report.destination import (
    Destination,
    RunIdentity,
    check_folder,
    default_destination,
    named_destination,
)

_TAKE_MARK = re.compile(r"(?i)([\W_]|^)(seed|take|run)?[\W_\d]*$|\d+$")


class System(NamedTuple):
    name: str
    benchmark: Benchmark  # with its clips found
    missing: tuple[Item, ...]
    origin: dict[str, str]  # by default, a run replaces only one with the same
    wav_dir: Path | None = None
    inputs: tuple[str, ...] = ()  # what it is read from, besides its source and its audio
    destination: Destination | None = None

    @property
    def folder(self) -> Path | None:
        """The folder of its run, if it gets one."""
        return self.destination.folder if self.destination else None

    def files(self) -> Iterator[str | Path]:
        """Yield every file that it is read from."""
        yield from files_of_benchmark(self.benchmark)
        yield from self.inputs

    def is_called(self, wanted: object) -> bool:
        """By its name, or by either of its folders."""
        if not isinstance(wanted, str | Path):
            return False
        own = {folder.resolve() for folder in (self.wav_dir, self.folder) if folder}
        return str(wanted) == self.name or Path(wanted).expanduser().resolve() in own


def has_several_systems(options: ScoreOptions) -> bool:
    return len(options.wav_dirs) > 1 and not options.takes


def find_systems(source: Source | None, options: ScoreOptions) -> tuple[Protocol, list[System]]:
    """Refuses missing clips, and folders that cannot take a run.

    With no source, each folder of clips is its own.
    """
    _check(options)
    chosen = load_protocol(options.protocol) if options.protocol else None
    systems = _each_alone(options, chosen) if source is None else _of(source, options, chosen)
    if len(systems) > 1:  # They are measured together, where one good folder would hide another.
        for system in systems:
            check_not_raw_pcm(item.audio for item in system.benchmark.items)
    first = systems[0].benchmark
    protocol = chosen or load_protocol(first.protocol or "quick")
    if options.takes and len(systems) < 2 and not any(item.take for item in first.items):
        raise InputError("--takes needs a --wav-dir for each take, or a `take` column.")
    if options.takes and len(systems) > 1:
        systems = [_as_takes(systems)]

    is_on_disk = isinstance(source, str | Path) and not is_clip(source)
    for at, system in enumerate(systems):
        inputs = (
            *system.inputs,
            *option_files(options.lexicon, options.text_file, options.protocol),
        )
        system = system._replace(name=options.name or system.name, inputs=inputs)
        if options.out_dir or system.wav_dir or is_on_disk:
            destination = _destination(system, protocol, options, is_alone=len(systems) == 1)
            folder = destination.folder
            if any(str(folder).casefold() == str(s.folder).casefold() for s in systems[:at]):
                raise InputError(f"Two systems' runs would be written to {folder}. Rename one.")
            system = system._replace(destination=destination)
        systems[at] = system
    _check_outputs(systems, options)
    return protocol, systems


def _destination(
    system: System, protocol: Protocol, options: ScoreOptions, *, is_alone: bool
) -> Destination:
    items = system.benchmark.items
    run = RunIdentity(
        name=system.name,
        protocol=protocol.name,
        source=system.origin["source"],
        selection=system.origin["selection"],
        items={(item.id, item.text) for item in (*items, *system.missing)},
        clips={(item.id, item.take): item.audio for item in items if isinstance(item.audio, Path)},
        has_wav_dir=system.wav_dir is not None,
    )
    if options.out_dir:
        out_dir = Path(options.out_dir).expanduser()
        return named_destination(out_dir, run) if is_alone else default_destination(out_dir, run)
    if system.wav_dir:
        beside = Path(os.path.abspath(system.wav_dir)).parent  # noqa: PTH100 (keeps links)
        return default_destination(beside, run)
    return default_destination(Path(), run)


def _check_outputs(systems: Sequence[System], options: ScoreOptions) -> None:
    """Refuse folders in which the runs or their comparison would replace the user's files."""
    for system in systems:
        if folder := system.folder:
            clips = (item.audio for item in system.benchmark.items)
            check_folder(folder, (clip for clip in clips if isinstance(clip, Path)))
            check_targets([folder / name for name in RUN_FILES], system.files(), own_run=folder)
    if len(systems) > 1:
        inputs = (file for system in systems for file in system.files())
        check_comparison_folder(options.out_dir, [], inputs)


def _of(source: Source, options: ScoreOptions, protocol: Protocol | None) -> list[System]:
    benchmark = read_source(source, options, protocol)
    if options.normalized:
        benchmark = replace(benchmark, normalised_input=True)
    origin, systems = _origin(benchmark, options), []
    inputs = (str(benchmark.data.resolve()),) if benchmark.data else ()
    # A folder's name has no suffix, though it may have a dot, as "model 1.5" does.
    is_folder = benchmark.path is not None and benchmark.path.is_dir()
    own_name = Path(benchmark.name).name if is_folder else Path(benchmark.name).stem
    folders: dict[str, Path | None] = {own_name: None}
    if options.wav_dirs:
        folders = dict(zip(_names_of(options.wav_dirs), options.wav_dirs, strict=True))
    for name, wav_dir in folders.items():
        found = find_clips(benchmark, wav_dir, allow_missing=options.allow_missing)
        systems.append(System(name, *found, origin, wav_dir, inputs))
    return systems


def _each_alone(options: ScoreOptions, protocol: Protocol | None) -> list[System]:
    """The items are those of any folder, so one that made fewer clips has some missing."""
    systems, alone = [], replace(options, wav_dir=None)
    known: dict[str, tuple[Item, Path]] = {}
    for name, folder in zip(_names_of(options.wav_dirs), options.wav_dirs, strict=True):
        if not folder.is_dir():
            raise InputError(f"The folder of clips, {folder}, is not a folder that exists.")
        (system,) = _of(folder, alone, protocol)
        systems.append(system._replace(name=name, wav_dir=folder))
        for item in (*system.benchmark.items, *system.missing):
            other, place = known.setdefault(item.clip_name, (item, folder))
            if other.text != item.text:
                raise InputError(
                    f"{place} and {folder} do not have the same text for {item.id!r}. "
                    "Give one manifest, and each folder as a --wav-dir."
                )
    for at, system in enumerate(systems):
        own = {item.clip_name for item in system.benchmark.items}
        missing = tuple(item for name, (item, _) in known.items() if name not in own)
        if missing and not options.allow_missing:
            raise InputError(
                f"{system.wav_dir} lacks {len(missing):,} of the folders' {len(known):,} clips: "
                f"{some([item.clip_name for item in missing], 20)}. "
                "Pass --allow-missing to compare the rest."
            )
        n_total = system.benchmark.n_total + len(missing) - len(system.missing)
        benchmark = replace(system.benchmark, n_total=n_total)
        systems[at] = system._replace(benchmark=benchmark, missing=missing)
    return systems


def _check(options: ScoreOptions) -> None:
    if options.workers < 1 or options.embed_audio < 0:
        raise InputError("--workers must be 1 or more, and --embed-audio 0 or more.")
    if options.name and has_several_systems(options):
        raise InputError("--name is for one system. Several are named after their folders.")
    places = [folder.resolve() for folder in options.wav_dirs]
    if repeated := [place for place in places if places.count(place) > 1]:
        raise InputError(f"--wav-dir names {repeated[0]} twice.")


def _origin(benchmark: Benchmark, options: ScoreOptions) -> dict[str, str]:
    chosen = [
        *sorted(names(options.subsets)),
        *map("=".join, sorted((options.columns or {}).items())),
    ]
    if path := benchmark.path:
        return {"source": str(path.resolve()), "selection": ",".join(chosen)}
    return {"source": "", "selection": checksum(repr([(i.id, i.text) for i in benchmark.items]))}


def _names_of(folders: Sequence[Path]) -> list[str]:
    """Their own if these differ, or else the parts of their paths that do."""
    paths = [folder.resolve().parts for folder in folders]
    links = [folder.name for folder in folders]  # step_1 may stand for some_run/wavs
    for own in ([path[-1] for path in paths], links):
        if len(set(own) - {"", ".."}) == len(paths):
            return own
    start = _alike(paths)
    end = _alike([path[start:][::-1] for path in paths])
    short = ["/".join(path[start : len(path) - end]) for path in paths]
    return short if all(short) else ["/".join(path[max(start - 1, 1) :]) for path in paths]


def _alike(sequences: Sequence[Sequence[str]]) -> int:
    """How many of their first elements are the same."""
    places = zip(*sequences, strict=False)
    return len(list(takewhile(lambda place: len(set(place)) == 1, places)))


def _as_takes(takes: Sequence[System]) -> System:
    def marked(item: Item, take: str) -> Item:
        return replace(item, extra={**item.extra, TAKE: "/".join(filter(None, [take, item.take]))})

    first, labels = takes[0], [take.name for take in takes]
    benchmark = replace(
        first.benchmark,
        items=tuple(marked(item, take.name) for take in takes for item in take.benchmark.items),
        n_total=first.benchmark.n_total * len(takes),
        notes=tuple(dict.fromkeys(note for take in takes for note in take.benchmark.notes)),
    )
    missing = tuple(marked(item, take.name) for take in takes for item in take.missing)
    # model_seed1 and model_seed2 are takes of model; model/1 and model/2 are too.
    shared = _TAKE_MARK.sub("", labels[0][: _alike(labels)], count=1)
    parent = Path(os.path.commonpath([take.wav_dir.resolve() for take in takes if take.wav_dir]))
    selection = ",".join(filter(None, [first.origin["selection"], *sorted(labels)]))
    origin = first.origin | {"selection": selection}
    sources = {path for take in takes for path in (take.origin["source"], *take.inputs)}
    inputs = tuple(sorted(sources - {origin["source"]}))
    name = shared or parent.name or "takes"
    return System(name, benchmark, missing, origin, first.wav_dir, inputs)
