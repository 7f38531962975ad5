"""The record of a run, `results.jsonl`: a header line, then one line an item.

`format-3.schema.json` defines it. A test holds the types in this package to that file.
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
class Header:
    format_version: int
    voxgauge: str
    signature: str
    n_scored: int
    folder: str  # where it was written, to follow clips that moved with it
    setup: Setup


@dataclass(frozen=True, repr=False)
class Record:
    setup: Setup
    items: tuple[ItemScore, ...]
    folder: Path | None = None


@dataclass(frozen=True)
class _Named:
    item: ItemInfo


_HEADER, _ITEM, _NAMED = TypeAdapter(Header), TypeAdapter(ItemScore), TypeAdapter(_Named)


def result_lines(record: Record, folder: Path) -> Iterator[str]:
    setup, place = record.setup, str(folder.resolve())
    header = Header(FORMAT_VERSION, __version__, setup.signature, len(record.items), place, setup)
    yield dumped(_HEADER, header)
    yield from (dumped(_ITEM, score) for score in record.items)


def dumped(adapter: TypeAdapter[_Line], line: _Line) -> str:
    try:
        return adapter.dump_json(line).decode() + "\n"
    except ValueError:  # a path that is not UTF-8, which only the slower library escapes
        return json.dumps(adapter.dump_python(line)) + "\n"


def _parsed(adapter: TypeAdapter[_Line], line: bytes) -> _Line:
    try:
        return adapter.validate_json(line)
    except ValidationError:  # as above
        return adapter.validate_python(json.loads(line))


def stored_header(folder: Path) -> dict[str, Any] | None:
    """The header in any format, or None if the folder holds no run of ours."""
    try:
        with (folder / RESULTS).open("rb") as file:
            header = dict(json.loads(file.readline()))
    except (OSError, ValueError, TypeError):
        return None
    return header if {"voxgauge", "format_version", "setup"} <= header.keys() else None


def stored_origin(folder: Path) -> dict[str, str]:
    """Where the items of the run in a folder came from."""
    header = stored_header(folder) or {}
    setup = header["setup"]
    selection = (
        format_1.selection(header) if header["format_version"] == 1 else setup.get("selection")
    )
    return {"source": setup.get("source"), "selection": selection}


def stored_items(folder: Path) -> set[tuple[str, str]]:
    """The id and text of each item of the run in a folder, in any format, up to any damage."""
    items = set()
    with suppress(OSError, ValueError), (folder / RESULTS).open("rb") as file:
        for line in islice(file, 1, None):
            item = _parsed(_NAMED, line).item
            items.add((item.id, item.text))
    return items


@contextmanager
def without_cycle_search() -> Iterator[None]:
    """Large runs are millions of objects with no cycle, and searching them doubles the time."""
    was_searching = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # together, these count every object as old without a search
            gc.freeze()
            gc.unfreeze()
        if was_searching:
            gc.enable()


@without_cycle_search()
def read_record(folder: str | Path) -> Record:
    folder = Path(folder).expanduser()
    folder = folder.parent if folder.name == RESULTS else folder
    path = folder / RESULTS
    if not path.is_file():
        hint = " Run `voxgauge rescore` on it first." if is_imported_run(folder) else ""
        beside = folder.parent.glob(f"{glob.escape(folder.name)}_*/{RESULTS}")
        hint = hint or "".join(f" Did you mean {found.parent}?" for found in sorted(beside)[:1])
        raise InputError(f"{folder} is not a run folder: it has no {RESULTS}.{hint}")
    try:
        header, scores = _read(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(scores) != header.n_scored:
        raise InputError(
            f"{path} is damaged: it has {len(scores)} of {header.n_scored} items. Score it again."
        )
    return Record(*follow_move(header.setup, scores, Path(header.folder), folder.resolve()), folder)


def _read(path: Path) -> tuple[Header, tuple[ItemScore, ...]]:
    with path.open("rb") as file:
        with _naming_the_line(path, 1):
            stored = json.loads(file.readline())
            is_newer = (version := stored["format_version"]) > FORMAT_VERSION
        if is_newer:
            raise InputError(f"{path} was written by a newer voxgauge (format {version}). Upgrade.")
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
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        cause = repr(error)
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()
        raise InputError(f"{path}, line {number} is damaged or not voxgauge's: {cause}.") from None
