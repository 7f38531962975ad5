"""Chooses the folder of each run, and checks that no output will replace an input."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from voxgauge.api.sources import is_clip
from voxgauge.api.systems import System
from voxgauge.benchmarks.inputs import files_of_runs
from voxgauge.benchmarks.loading import Source
from voxgauge.errors import InputError
from voxgauge.files.guard import RUN_FILES, check_targets
from voxgauge.options import ScoreOptions
from voxgauge.protocols import Protocol
from voxgauge.records.results import Record
from voxgauge.report.comparison import COMPARISON_JSON
from voxgauge.report.destination import (
    Destination,
    RunIdentity,
    check_folder,
    default_destination,
    named_destination,
)
from voxgauge.report.html import COMPARISON_PAGE


def with_destinations(
    systems: Sequence[System], source: Source | None, protocol: Protocol, options: ScoreOptions
) -> list[System]:
    """Return the systems with their run folders. Refuse a folder that cannot take a run.

    A single clip, or items in memory, get a folder only with `out_dir` or `wav_dir`.
    """
    is_set_on_disk = isinstance(source, str | Path) and not is_clip(source)
    placed: list[System] = []
    for system in systems:
        destination = None
        if options.out_dir or system.wav_dir or is_set_on_disk:
            destination = _destination(system, protocol, options, is_alone=len(systems) == 1)
            folder = destination.folder
            if any(str(folder).casefold() == str(other.folder).casefold() for other in placed):
                raise InputError(
                    f"Two systems' runs would be written to {folder}. Rename one folder of clips."
                )
        placed.append(system._replace(destination=destination))
    _check_outputs(placed, options)
    return placed


def _destination(
    system: System, protocol: Protocol, options: ScoreOptions, *, is_alone: bool
) -> Destination:
    """Return one system's run folder: --out-dir, a folder inside it, or the default folder."""
    items = system.benchmark.items
    run = RunIdentity(
        name=system.name,
        protocol=protocol.name,
        source=system.source,
        selection=system.selection,
        items={(item.id, item.text) for item in (*items, *system.missing)},
        clips={(item.id, item.take): item.audio for item in items if isinstance(item.audio, Path)},
        has_wav_dir=system.wav_dir is not None,
    )
    if options.out_dir:
        out_dir = Path(options.out_dir).expanduser()
        return named_destination(out_dir, run) if is_alone else default_destination(out_dir, run)
    if system.wav_dir:
        # Unlike `resolve`, `abspath` does not follow links.
        parent = Path(os.path.abspath(system.wav_dir)).parent  # noqa: PTH100
        return default_destination(parent, run)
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


def check_comparison_folder(
    out_dir: str | Path | None, runs: Iterable[Record | None], inputs: Iterable[str | Path] = ()
) -> None:
    """Refuse a comparison that would replace `inputs` or a file that a run was read from."""
    folder = Path(out_dir or "").expanduser()
    targets = [folder / COMPARISON_JSON, folder / COMPARISON_PAGE]
    check_targets(targets, chain(inputs, files_of_runs(filter(None, runs), targets)))
