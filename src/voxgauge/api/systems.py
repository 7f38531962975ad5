"""Works out from the options which systems to score, and finds the clips and the name of each."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from voxgauge.api.sources import read_source
from voxgauge.audio.headerless import check_not_raw_pcm
from voxgauge.benchmarks.inputs import files_of_benchmark, option_files
from voxgauge.benchmarks.loading import Source
from voxgauge.errors import InputError
from voxgauge.manifests.clips import find_clips
from voxgauge.manifests.item import TAKE, Benchmark, Item
from voxgauge.manifests.table import some
from voxgauge.metrics.base import checksum
from voxgauge.options import ScoreOptions, names
from voxgauge.protocols import Protocol, load_protocol
from voxgauge.report.destination import Destination

# This matches the end of a folder's name that only numbers a take, as in "_seed1" or "2".
_TAKE_NUMBER = re.compile(r"(?i)([\W_]|^)(seed|take|run)?[\W_\d]*$|\d+$")
_MISSING_CLIPS_LISTED = 20


class System(NamedTuple):
    """Everything that is needed to score one system's clips and to write its run."""

    name: str
    benchmark: Benchmark  # Its items are those whose clips were found.
    missing: tuple[Item, ...]
    # By default, a run replaces only a stored run that has the same `source` and `selection`.
    source: str  # This is the manifest's path. It is empty for items in memory.
    selection: str  # It says which items of the source were chosen.
    wav_dir: Path | None = None
    inputs: tuple[str, ...] = ()  # These files are read besides the source and the audio.
    destination: Destination | None = None

    @property
    def folder(self) -> Path | None:
        """The folder of its run, or None if no run is written."""
        return self.destination.folder if self.destination else None

    def files(self) -> Iterator[str | Path]:
        """Yield every file that is read to score this system."""
        yield from files_of_benchmark(self.benchmark)
        yield from self.inputs

    def is_called(self, wanted: object) -> bool:
        """Return whether `wanted` is this system's name, its folder of clips or its run folder."""
        if not isinstance(wanted, str | Path):
            return False
        folders = {folder.resolve() for folder in (self.wav_dir, self.folder) if folder}
        return str(wanted) == self.name or Path(wanted).expanduser().resolve() in folders


def has_several_systems(options: ScoreOptions) -> bool:
    return len(options.wav_dirs) > 1 and not options.takes


def find_systems(source: Source | None, options: ScoreOptions) -> tuple[Protocol, list[System]]:
    """Return the protocol, and the systems without their run folders. Refuse missing clips.

    If `source` is None, each folder of clips is read as its own source.
    """
    _check_options(options)
    chosen_protocol = load_protocol(options.protocol) if options.protocol else None
    if source is None:
        systems = _systems_of_folders(options, chosen_protocol)
    else:
        systems = _systems_of_source(source, options, chosen_protocol)
    # Several systems are measured together, and then one good folder would pass this check for all.
    if len(systems) > 1:
        for system in systems:
            check_not_raw_pcm(item.audio for item in system.benchmark.items)
    benchmark = systems[0].benchmark
    protocol = chosen_protocol or load_protocol(benchmark.protocol or "quick")
    if options.takes and len(systems) > 1:
        systems = [_joined_as_takes(systems)]
    elif options.takes and not any(item.take for item in benchmark.items):
        raise InputError("--takes needs a --wav-dir for each take, or a `take` column.")

    files = tuple(option_files(options.lexicon, options.text_file, options.protocol))
    return protocol, [
        system._replace(name=options.name or system.name, inputs=(*system.inputs, *files))
        for system in systems
    ]


def _check_options(options: ScoreOptions) -> None:
    if options.workers < 1:
        raise InputError(f"--workers must be 1 or more, not {options.workers}.")
    if options.embed_audio < 0:
        raise InputError(f"--embed-audio must be 0 or more, not {options.embed_audio}.")
    if options.name and has_several_systems(options):
        raise InputError(
            "--name is for one system. Leave it out: several systems are named after their folders."
        )
    folders = [folder.resolve() for folder in options.wav_dirs]
    if repeated := [folder for folder in folders if folders.count(folder) > 1]:
        raise InputError(f"--wav-dir names {repeated[0]} twice. Give each folder once.")


def _systems_of_source(
    source: Source, options: ScoreOptions, protocol: Protocol | None
) -> list[System]:
    """Return a system for each --wav-dir, or else one for the clips that the source names."""
    benchmark = read_source(source, options, protocol)
    if options.normalized:
        benchmark = replace(benchmark, normalised_input=True)
    path, selection = _source_and_selection(benchmark, options)
    inputs = (str(benchmark.data.resolve()),) if benchmark.data else ()
    # A folder's name has no suffix, though it may have a dot, as "model 1.5" does.
    is_folder = benchmark.path is not None and benchmark.path.is_dir()
    own_name = Path(benchmark.name).name if is_folder else Path(benchmark.name).stem
    wav_dirs: dict[str, Path | None] = {own_name: None}
    if options.wav_dirs:
        wav_dirs = dict(zip(_system_names(options.wav_dirs), options.wav_dirs, strict=True))
    systems = []
    for name, wav_dir in wav_dirs.items():
        with_clips, missing = find_clips(benchmark, wav_dir, allow_missing=options.allow_missing)
        systems.append(System(name, with_clips, missing, path, selection, wav_dir, inputs))
    return systems


def _source_and_selection(benchmark: Benchmark, options: ScoreOptions) -> tuple[str, str]:
    """Return the manifest's path with the chosen subsets and columns.

    Items in memory have no path, so they are told apart by a checksum of their ids and texts.
    """
    if not benchmark.path:
        return "", checksum(repr([(item.id, item.text) for item in benchmark.items]))
    columns = [f"{field}={column}" for field, column in sorted((options.columns or {}).items())]
    return str(benchmark.path.resolve()), ",".join([*sorted(names(options.subsets)), *columns])


def _systems_of_folders(options: ScoreOptions, protocol: Protocol | None) -> list[System]:
    """Return a system for each folder of clips, when there is no manifest.

    Each folder must have every clip that any of them has. A clip that it lacks is missing.
    """
    systems = []
    first_seen: dict[str, tuple[Item, Path]] = {}  # The item and the folder, by the clip's name.
    for name, folder in zip(_system_names(options.wav_dirs), options.wav_dirs, strict=True):
        if not folder.is_dir():
            raise InputError(f"The folder of clips, {folder}, is not a folder that exists.")
        (system,) = _systems_of_source(folder, replace(options, wav_dir=None), protocol)
        systems.append(system._replace(name=name, wav_dir=folder))
        for item in (*system.benchmark.items, *system.missing):
            first_item, first_folder = first_seen.setdefault(item.clip_name, (item, folder))
            if first_item.text != item.text:
                raise InputError(
                    f"{first_folder} and {folder} do not have the same text for {item.id!r}. "
                    "Give one manifest, and each folder as a --wav-dir."
                )
    all_items = [item for item, _ in first_seen.values()]
    return [_with_missing(system, all_items, options.allow_missing) for system in systems]


def _with_missing(system: System, all_items: Sequence[Item], allow_missing: bool) -> System:
    """Return the system with the items for which it has no clip marked as missing."""
    own_clips = {item.clip_name for item in system.benchmark.items}
    missing = tuple(item for item in all_items if item.clip_name not in own_clips)
    if missing and not allow_missing:
        raise InputError(
            f"{system.wav_dir} lacks {len(missing):,} of the folders' {len(all_items):,} clips: "
            f"{some([item.clip_name for item in missing], _MISSING_CLIPS_LISTED)}. "
            "Pass --allow-missing to compare the rest."
        )
    n_total = system.benchmark.n_total + len(missing) - len(system.missing)
    return system._replace(benchmark=replace(system.benchmark, n_total=n_total), missing=missing)


def _system_names(folders: Sequence[Path]) -> list[str]:
    """Return the folders' own names if these differ, or else the parts of their paths that do."""
    paths = [folder.resolve().parts for folder in folders]
    real_names = [path[-1] for path in paths]
    given_names = [folder.name for folder in folders]  # step_1 may be a link to some_run/wavs.
    for candidates in (real_names, given_names):
        if len(set(candidates) - {"", ".."}) == len(paths):
            return candidates
    start = _common_prefix_length(paths)
    end = _common_prefix_length([path[start:][::-1] for path in paths])
    middles = ["/".join(path[start : len(path) - end]) for path in paths]
    if all(middles):
        return middles
    # One path has no part of its own, so each name starts at the last folder that all share.
    return ["/".join(path[max(start - 1, 1) :]) for path in paths]


def _common_prefix_length(sequences: Sequence[Sequence[str]]) -> int:
    length = 0
    for elements in zip(*sequences, strict=False):
        if len(set(elements)) > 1:
            break
        length += 1
    return length


def _joined_as_takes(takes: Sequence[System]) -> System:
    """Join the systems of several folders into one system, in which each folder is a take."""

    def in_take(item: Item, take: str) -> Item:
        label = "/".join(filter(None, [take, item.take]))
        return replace(item, extra={**item.extra, TAKE: label})

    first = takes[0]
    benchmark = replace(
        first.benchmark,
        items=tuple(in_take(item, take.name) for take in takes for item in take.benchmark.items),
        n_total=first.benchmark.n_total * len(takes),
        notes=tuple(dict.fromkeys(note for take in takes for note in take.benchmark.notes)),
    )
    missing = tuple(in_take(item, take.name) for take in takes for item in take.missing)
    selection = ",".join(filter(None, [first.selection, *sorted(take.name for take in takes)]))
    files = {path for take in takes for path in (take.source, *take.inputs)}
    inputs = tuple(sorted(files - {first.source}))
    name = _name_of_takes(takes)
    return System(name, benchmark, missing, first.source, selection, first.wav_dir, inputs)


def _name_of_takes(takes: Sequence[System]) -> str:
    """Return "model" for the takes model_seed1 and model_seed2, and for model/1 and model/2."""
    labels = [take.name for take in takes]
    shared_start = labels[0][: _common_prefix_length(labels)]
    parent = Path(os.path.commonpath([take.wav_dir.resolve() for take in takes if take.wav_dir]))
    return _TAKE_NUMBER.sub("", shared_start, count=1) or parent.name or "takes"
