"""A scored item's row, under the column names and with the values that its manifest had."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from voxgauge.audio.types import AudioSource
from voxgauge.errors import InputError
from voxgauge.files import cache_dir
from voxgauge.manifests.columns import NAMES, Columns, Named
from voxgauge.manifests.formats import read_table
from voxgauge.manifests.item import TAKE, Item
from voxgauge.manifests.list_columns import for_table
from voxgauge.manifests.roles import ColumnRoles
from voxgauge.manifests.rows import read_items
from voxgauge.manifests.structured import Numeral
from voxgauge.manifests.table import Row, Table
from voxgauge.records.scores import ItemInfo
from voxgauge.records.setup import Setup

_AUDIO_FIELDS = ("audio", "ref_audio", "gt_audio")


@dataclass(frozen=True, slots=True)
class Original:
    id: str
    cells: dict[str, object]  # without embedded audio, which is in `sources`
    fields: Mapping[str, str] = field(default_factory=dict)  # its column for each field
    sources: Mapping[str, AudioSource] = field(default_factory=dict)
    embedded: frozenset[str] = frozenset()  # the fields whose audio is inside the manifest
    position: int = 0  # among all the rows of the manifest, counted from 0

    def column(self, name: str) -> str:
        return self.fields.get(name, name)


class Originals(NamedTuple):
    """The rows of a run, and how its manifest is laid out."""

    scored: list[Original]  # one for each item
    missing: list[Original]  # the rows that had no clip
    is_from_manifest: bool  # If not, the rows are as the run stored them.
    delimiter: str = ""
    listed: tuple[str, ...] = ()  # the columns of each line, if it is a list without a header


def find_originals(setup: Setup, items: Sequence[ItemInfo], *, keep_binary: bool) -> Originals:
    """Return the manifest's own rows, or the run's if the manifest no longer has them all.

    Without `keep_binary`, cells that hold bytes are None, so that they do not fill the memory.
    """
    pairs = (choice.partition("=") for choice in setup.selection.split(","))
    named = tuple((key, column) for key, mark, column in pairs if mark and key in (*NAMES, TAKE))
    if not setup.source:
        return _as_stored(setup, items, "")
    try:
        table = read_table(Path(setup.source), named)
        read = _read(table, named, keep_binary)
    except (InputError, OSError):
        return _as_stored(setup, items, "")
    rows = {(item.id, item.text, item.take): row for item, row in read}
    scored = [rows.get((i.id, i.text, i.take)) or rows.get((i.id, i.text, "")) for i in items]
    if not all(scored):
        return _as_stored(setup, items, table.delimiter)
    missing_names = set(setup.missing)
    missing = [row for item, row in read if item.clip_name in missing_names]
    return Originals(list(filter(None, scored)), missing, True, table.delimiter, table.listed)


def _read(table: Table, named: Named, keep_binary: bool) -> list[tuple[Item, Original]]:
    roles = ColumnRoles(for_table(named, table))
    by_origin: dict[str, Original] = {}

    def noting() -> Iterator[Row]:
        for position, row in enumerate(table.rows):
            by_origin[row.origin] = _original(row, roles.columns_of(row), position, keep_binary)
            yield row

    store = cache_dir().absolute() / "audio"
    items = read_items(replace(table, rows=noting()), "", store, named).items
    return [(i, replace(by_origin[i.origin], id=i.id, sources=i.sources)) for i in items]


def _original(row: Row, columns: Columns, position: int, keep_binary: bool) -> Original:
    cells = dict(row.cells)
    embedded = frozenset(
        name
        for name, column in columns.fields.items()
        if name.startswith(_AUDIO_FIELDS) and _is_embedded(cells[column])
    )
    for name in embedded:
        cells[columns.fields[name]] = None
    carried = set(columns.extra.values())
    for column, value in cells.items():
        if not keep_binary and _holds_bytes(value):
            cells[column] = None
        elif column in carried or _is_exact_float(value):
            cells[column] = _with_numbers(value)
    return Original("", cells, columns.fields, embedded=embedded, position=position)


def _is_embedded(audio: object) -> bool:
    if isinstance(audio, Mapping):
        return audio.get("bytes") is not None or audio.get("array") is not None
    return isinstance(audio, bytes | list)


def _holds_bytes(value: object) -> bool:
    parts = value.values() if isinstance(value, Mapping) else [value]
    return any(isinstance(part, bytes) for part in parts)


def _is_exact_float(value: object) -> bool:
    """An id or a transcript such as 1.250 would read differently as a float, so it stays text."""
    return isinstance(value, Numeral) and repr(float(value)).removesuffix(".0") == value


def _with_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return float(value) if isinstance(value, Numeral) else value


def _as_stored(setup: Setup, items: Sequence[ItemInfo], delimiter: str) -> Originals:
    """Return the rows as the run stored them, under our own column names."""
    fields = ("id", "text", "text_normalized", "lang", "voice_id", "subset", "ref_text")
    scored = []
    for item in items:
        cells: dict[str, object] = {
            name: value for name in fields if (value := getattr(item, name))
        }
        scored.append(Original(item.id, cells | item.extra))
    missing = [Original(id, {"id": id}) for id in setup.missing]
    return Originals(scored, missing, False, delimiter)
