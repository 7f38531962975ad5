"""Writes the files of a run folder."""

import filecmp
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from voxgauge.errors import RunError
from voxgauge.files import PARTIAL_SUFFIX, replacing, write_together
from voxgauge.files.guard import ORIGINALS, RUN_FILES
from voxgauge.files.lock import locked
from voxgauge.records.results import result_lines
from voxgauge.report.destination import Destination
from voxgauge.report.html import render_report
from voxgauge.report.per_sample import csv_lines
from voxgauge.report.summary_json import summary_json
from voxgauge.report.terminal import as_text
from voxgauge.stats.results import Results

_Run = TypeVar("_Run", bound=Results)
_LOG = logging.getLogger("voxgauge")


class FolderTakenError(RunError):
    """Another run was written to the folder after the folder was chosen."""


def save_run(run: _Run, destination: Destination, embed_audio: int = 0) -> _Run:
    """Write a new run, and return it with the folder that it went to.

    If another run has arrived in the chosen folder, this one goes to a numbered folder beside it.
    """
    chosen = destination.folder
    while True:
        try:
            write_run(run, destination, embed_audio)
        except FolderTakenError:
            destination = destination.next_free()
            run = replace(run, folder=destination.folder)
        else:
            break
    if destination.folder != chosen:
        _LOG.warning(
            "Another run was written to %r in the meantime, so this one is in %r.",
            str(chosen),
            str(destination.folder),
        )
    return run


def write_run(run: Results, where: Path | Destination, embed_audio: int = 0) -> None:
    """Write the five files, or raise a FolderTakenError and change nothing."""
    destination = Destination.at(where) if isinstance(where, Path) else where
    folder, started = destination.folder, time.time()
    contents = (
        result_lines(run, folder),
        csv_lines(run),
        summary_json(run),
        as_text(run),
        render_report(run, folder, embed_audio=embed_audio),
    )
    files = {folder / name: text for name, text in zip(RUN_FILES, contents, strict=True)}
    write_together(files, while_replacing=_claimed(destination))
    # A run that was killed may have left half-written files.
    for name in RUN_FILES:
        for leftover in folder.glob(f".{name}.*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                if leftover.stat().st_mtime < started:
                    leftover.unlink()


@contextmanager
def _claimed(destination: Destination) -> Iterator[None]:
    """Lock the folder, and check that no other run has arrived in it."""
    with locked(destination.folder):
        if not destination.is_unchanged():
            raise FolderTakenError(
                f"Another run was written to {destination.folder} in the meantime, and was left "
                "as it is. Run the command again."
            )
        if destination.stamp is None:
            _keep_originals(destination.folder)
        yield


def _keep_originals(folder: Path) -> None:
    """Copy another scorer's files into a subfolder, because ours have the same names."""
    for name in RUN_FILES:
        file, copy, number = folder / name, folder / ORIGINALS / name, 1
        if not file.is_file():
            continue
        while copy.exists() and not filecmp.cmp(file, copy, shallow=False):
            number += 1
            copy = copy.with_stem(f"{file.stem}_{number}")
        with replacing(copy) as partial:
            shutil.copy2(file, partial)
