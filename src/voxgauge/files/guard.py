"""Checks, before a command writes, that it replaces no input and no other run.

A command lists the files that it will write and the files that it read:

    check_targets([out], files_of_benchmark(benchmark))
    check_targets([out], files_of_runs(runs, [out]))

Those two functions are in `voxgauge.benchmarks.inputs`.
"""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from voxgauge.errors import InputError

RUN_FILES = ("results.jsonl", "per_sample.csv", "summary.json", "report.txt", "report.html")
ORIGINALS = "original"  # This subfolder of a run keeps the files that another scorer wrote.
_RECORD, _TABLE, _SUMMARY = RUN_FILES[:3]
_HEADER_BYTES = 4096


def check_targets(
    targets: Sequence[Path],
    inputs: Iterable[str | Path],
    *,
    own_run: Path | None = None,
    called: str = "the input",
) -> None:
    """Raise an InputError if writing the targets would replace an input or a file of a run.

    `own_run` is the one run folder whose files may be replaced, and `called` names the inputs in
    the message. Links are followed, and letter case is ignored on every system, so that a command
    that works on Linux destroys nothing on Windows.
    """
    by_path: dict[str, Path] = {}
    for target in targets:
        path_key = _comparable_path(target)
        if path_key in by_path:
            raise InputError(
                f"{by_path[path_key]} and {target} are the same file. Give each its own name."
            )
        by_path[path_key] = target
        _check_not_in_run(target, own_run)

    by_identity = {identity: target for target in targets if (identity := _identity(target))}
    names = {_folded(target.name) for target in targets}
    for path in filter(None, inputs):
        # The disk is read only where a match is possible, as a run may have a million clips.
        identity = _identity(path) if by_identity else None
        clash = by_identity.get(identity) if identity else None
        name = _folded(os.path.basename(path))  # noqa: PTH119 (speed)
        if clash is None and name in names and _identity(path):
            clash = by_path.get(_comparable_path(path))
        if clash is not None:
            raise InputError(
                f"Writing {clash} would replace {path}, which is part of {called}. "
                "Choose another place for the output."
            )


def _check_not_in_run(target: Path, own_run: Path | None) -> None:
    """Raise an InputError if the target, or the file that it links to, belongs to another run."""
    for path in (target, Path(os.path.realpath(target))):
        if path.name.lower() not in RUN_FILES:
            continue
        folder = path.parent
        is_own = own_run is not None and _comparable_path(folder) == _comparable_path(own_run)
        if not is_own and _holds_run(folder):
            raise InputError(
                f"{target} is part of the run in {folder}. Choose another place for the output."
            )


def _holds_run(folder: Path) -> bool:
    """Return whether the folder holds a run of ours, in any format, or another scorer's run."""
    if all(_identity(folder / name) for name in (_TABLE, _SUMMARY)):
        return True
    try:
        with (folder / _RECORD).open("rb") as file:
            return b'"format_version"' in file.readline(_HEADER_BYTES)
    except OSError:
        return folder.name == ORIGINALS and _holds_run(folder.parent)


def _identity(path: str | Path) -> tuple[int, int] | None:
    """Return what every name and link of one file has in common, or None if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of many files is slow)
    except (OSError, ValueError):
        return None
    # Some network disks number no files. The hash of the real path then stands in for the number.
    return status.st_dev, status.st_ino or hash(_comparable_path(path))


def _comparable_path(path: str | Path) -> str:
    """Return the real path, in a form that ignores letter case and how accents are encoded."""
    return _folded(os.path.realpath(path))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
