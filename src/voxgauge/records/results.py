"""Reads and writes `results.jsonl`, which stores a run: a header line, then a line for each item.

`format-3.schema.json` defines the format. A test checks that the types in this package match it.
"""

import gc
import glob
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from voxgauge import __version__
from voxgauge.errors import InputError
from voxgauge.records import format_1, format_2
from voxgauge.records.files import follow_move
from voxgauge.records.imported import is_imported_run
from voxgauge.records.scores import ItemInfo, ItemScore
from voxgauge.records.setup import Setup

RESULTS = "results.jsonl"
FORMAT_VERSION = 3
_Line = TypeVar("_Line")


@dataclass(frozen=True)
class RunHeader:
    """The first line of `results.jsonl`."""

    format_version: int
    voxgauge: str  # the release that wrote the run
    signature: str
    n_scored: int  # the number of lines that follow
    folder: str  # where the run was written, so that clips which move with it can be found
    setup: Setup


@dataclass(frozen=True, repr=False)
class Record:
    """All that a run stores: how it was made, and the scores of each item."""

    setup: Setup
    items: tuple[ItemScore, ...]
    folder: Path | None = None


@dataclass(frozen=True)
class _ItemOnly:
    """The part of an item's line that every format has."""

    item: ItemInfo


_HEADER = TypeAdapter(RunHeader)
_ITEM = TypeAdapter(ItemScore)
_ITEM_ONLY = TypeAdapter(_ItemOnly)


def result_lines(record: Record, folder: Path) -> Iterator[str]:
    """Yield the lines of `results.jsonl` for a run that is written to this folder."""
    setup, place = record.setup, str(folder.resolve())
    header = RunHeader(
        FORMAT_VERSION, __version__, setup.signature, len(record.items), place, setup
    )
    yield dumped(_HEADER, header)
    yield from (dumped(_ITEM, score) for score in record.items)


def dumped(adapter: TypeAdapter[_Line], line: _Line) -> str:
    """Return the value as one line of JSON, with its line break."""
    try:
        return adapter.dump_json(line).decode() + "\n"
    except ValueError:  # Pydantic cannot write a path that is not UTF-8. The json module can.
        return json.dumps(adapter.dump_python(line)) + "\n"


def _parsed(adapter: TypeAdapter[_Line], line: bytes) -> _Line:
    """Return the value that one line of JSON holds."""
    try:
        return adapter.validate_json(line)
    except ValidationError:  # Pydantic cannot read such a path either.
        return adapter.validate_python(json.loads(line))


def stored_header(folder: Path) -> dict[str, Any] | None:
    """Return the run's header as it is stored, or None if the folder holds no run of ours."""
    try:
        with (folder / RESULTS).open("rb") as file:
            header = dict(json.loads(file.readline()))
    except (OSError, ValueError, TypeError):
        return None
    return header if {"voxgauge", "format_version", "setup"} <= header.keys() else None


def stored_origin(folder: Path) -> dict[str, str]:
    """Return the manifest of the run in a folder, and what selected its items from it."""
    header = stored_header(folder) or {}
    setup = header["setup"]
    if header["format_version"] == 1:
        selection = format_1.selection(header)
    else:
        selection = setup.get("selection")
    return {"source": setup.get("source"), "selection": selection}


def stored_items(folder: Path) -> set[tuple[str, str]]:
    """Return the id and text of each item of the run in a folder, up to any damaged line."""
    items = set()
    with suppress(OSError, ValueError), (folder / RESULTS).open("rb") as file:
        for line in islice(file, 1, None):
            item = _parsed(_ITEM_ONLY, line).item
            items.add((item.id, item.text))
    return items


@contextmanager
def without_cycle_search() -> Iterator[None]:
    """Pause Python's garbage collector, which searches for reference cycles.

    A large run is millions of objects with no cycle. Searching them doubles the time to read it.
    """
    was_searching = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Freezing and unfreezing moves all objects to the oldest generation, so that they are not
        # searched straight afterwards. It is skipped if the caller has frozen objects of its own.
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if was_searching:
            gc.enable()


@without_cycle_search()
def read_record(folder: str | Path) -> Record:
    """Read the run in a folder, and convert it if it has an older format."""
    folder = Path(folder).expanduser()
    if folder.name == RESULTS:
        folder = folder.parent
    path = folder / RESULTS
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RESULTS}.{_hint(folder)}")
    try:
        header, scores = _read(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(scores) != header.n_scored:
        raise InputError(
            f"{path} is damaged: it has {len(scores)} of {header.n_scored} items. Score it again."
        )
    setup, scores = follow_move(header.setup, scores, Path(header.folder), folder.resolve())
    return Record(setup, scores, folder)


def _hint(folder: Path) -> str:
    """Return a sentence of advice for a folder that holds no run, or "" if there is none."""
    if is_imported_run(folder):
        return " Run `voxgauge rescore` on it first."
    # The user may have named the folder of clips. Its run is beside it, as in `clips_quick`.
    runs_beside = sorted(folder.parent.glob(f"{glob.escape(folder.name)}_*/{RESULTS}"))
    return f" Did you mean {runs_beside[0].parent}?" if runs_beside else ""


def _read(path: Path) -> tuple[RunHeader, tuple[ItemScore, ...]]:
    """Return the header and the items of a `results.jsonl`, in the present format."""
    with path.open("rb") as file:
        with _naming_the_line(path, 1):
            stored = json.loads(file.readline())
            version = stored["format_version"]
            is_newer = version > FORMAT_VERSION
        if is_newer:
            raise InputError(
                f"{path} was written by a newer voxgauge (format {version}). "
                "Upgrade voxgauge to open it."
            )
        scores = []
        for number, line in enumerate(file, 2):
            with _naming_the_line(path, number):
                if line.strip():
                    scores.append(_read_item(line, stored))
    with _naming_the_line(path, 1):
        if version == 1:
            stored = format_1.header(stored, scores)
        if version <= 2:
            stored = format_2.header(stored)
        return _HEADER.validate_python(stored), tuple(scores)


def _read_item(line: bytes, header: dict[str, Any]) -> ItemScore:
    """Parse an item's line. One in an older format passes through each later format in turn."""
    if header["format_version"] == FORMAT_VERSION:
        return _parsed(_ITEM, line)
    stored = json.loads(line)
    if header["format_version"] == 1:
        stored = format_1.item(stored, header)
    return _ITEM.validate_python(format_2.item(stored))


@contextmanager
def _naming_the_line(path: Path, number: int) -> Iterator[None]:
    """Turn an error in reading a line into an InputError that names the file and the line."""
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        cause = repr(error)
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()
        raise InputError(f"{path}, line {number} is damaged or not voxgauge's: {cause}.") from None
